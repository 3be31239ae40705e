//! Loading and storing attributes.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I16, I32, I64};
use krait_object::class::shape::Shape;
use krait_object::types::MethodDescriptor;
use krait_vm::language::Super;
use krait_vm::run::attribute_cache::Access;

use super::calls::Callee;
use super::prelude::*;
use crate::profile::Guard;
use crate::runtime;

impl Builder<'_> {
    /// The cases that what is known of a value leaves possible.
    pub fn cases_for(&self, value: &Val) -> Vec<Case> {
        let mut cases = self.cases();
        let certain = cases
            .iter()
            .position(|case| matches!(case.how, How::Instance(_)) && Self::decided(value, case.guard) == Some(true));
        match certain {
            Some(index) => cases = vec![cases.swap_remove(index)],
            None if cases.len() > 1 => {
                cases.retain(|case| case.how == How::Name || Self::decided(value, case.guard).is_none_or(|holds| holds))
            }
            None => {}
        }
        cases
    }

    /// The field of the current statement's attribute, and its path.
    fn attribute_field(&self) -> (u64, u64) {
        let name = self.program().name(self.statement()).as_obj().word().0;
        (name, path::attribute(name))
    }

    /// Ends a load with the attribute, or with a function and its receiver.
    fn finish_load(&mut self, value: Val, receiver: Option<usize>) -> Flow {
        let receiver = match receiver {
            Some(input) => self.take(input),
            None => self.constant(Word::EMPTY),
        };
        self.finish(value);
        self.statement().outputs.get(1).into_iter().for_each(|&register| self.set(register, receiver.clone()));
        Flow::Next
    }

    /// An attribute of a class, which a guard that has just been checked keeps alive.
    pub fn class_attribute(&mut self, object: &Val, case: &Case) -> Val {
        if let Some(kept) = &case.kept {
            let word = self.keep(kept);
            return self.constant(word);
        }
        let word = Word(case.detail);
        if !word.is_pointer() || [NONE.word(), TRUE.word(), FALSE.word()].contains(&word) {
            return self.constant(word);
        }
        let mut value = self.load_field(object, (case.detail, path::SETTINGS), |asm| asm.int(word.0 as i64));
        self.learn(&mut value, |facts| {
            facts.constant = Some(word);
            facts.kind = if facts.kind == Kind::Any { Kind::Pointer } else { facts.kind };
        });
        value
    }

    /// The function inside a property, a class method or a static method.
    pub fn wrapped(&mut self, object: &Val, case: &Case, offset: i32) -> Val {
        let wrapper = self.asm.int(case.detail as i64);
        self.load_field(object, (case.detail + 1, path::SETTINGS), |asm| Self::nullable(asm, (wrapper, offset)))
    }

    /// A method of an int or of a float.
    fn load_from_number(&mut self, number: &mut Val, seen: Seen) -> Option<Flow> {
        let class = if seen.only(Seen::INT) { Int::class() } else { Float::class() };
        let is_wanted = self.is_trusted() && self.statement().outputs.len() == 2;
        let method = class
            .lookup(self.program().name(self.statement()))
            .filter(|found| is_wanted && found.exact::<MethodDescriptor>().is_some())?;
        self.narrow(number, seen);
        matches!(number.facts.kind, Kind::Int | Kind::Float).then_some(())?;
        let word = self.keep(&method);
        let method = self.constant(word);
        Some(self.finish_load(method, Some(0)))
    }

    pub fn load_attribute(&mut self) -> Option<Flow> {
        let (mut object, seen) = self.described(0);
        if seen.only(Seen::INT) || seen.only(Seen::FLOAT) {
            return self.load_from_number(&mut object, seen);
        }
        let cases = self.cases_for(&object);
        let [case] = &cases[..] else { return self.load_from_several(&cases) };
        let (field, word) = (self.attribute_field(), self.pointer(&mut object));
        match case.how {
            How::Name => {
                self.exact::<Module>(&mut object);
                let dict = self.asm.load(word, OWN_DICT);
                if object.facts.own_version != case.guard.other {
                    self.guard(dict);
                    let holds = self.asm.field_is((dict, DICT_VERSION), case.guard.other);
                    self.guard(holds);
                    self.learn(&mut object, |facts| facts.own_version = case.guard.other);
                }
            }
            How::Class(_) => _ = self.expect_class(&mut object, case.guard),
            _ => _ = self.expect_guard(&mut object, case.guard),
        }
        let value = match case.how {
            How::Name => {
                let address = self.asm.int(case.detail as i64);
                self.load_field(&object, (case.detail, path::NAMES), |asm| asm.load(address, 0))
            }
            How::Instance(Access::Own) => self.load_field(&object, field, |asm| {
                let values = asm.load(word, OWN_VALUES);
                asm.load(values, 8 * case.detail as i32)
            }),
            How::Instance(Access::Member) => self.load_present(&object, field, (word, case.detail as i32)),
            How::Instance(Access::Item) => {
                let (length, index) = (self.asm.load(word, LENGTH), i32::from(u16::try_from(case.detail).ok()?));
                let is_within = self.asm.compare(IntCC::UnsignedGreaterThan, length, index.into());
                self.guard(is_within);
                self.load_field(&object, (case.detail, 0), |asm| asm.load(word, TUPLE_ITEMS + 8 * index))
            }
            How::Instance(Access::Method) => {
                let method = self.class_attribute(&object, case);
                return Some(self.finish_load(method, Some(0)));
            }
            How::Instance(Access::Property) => {
                let getter = self.wrapped(&object, case, PROPERTY_GETTER);
                let callee = Callee { function: getter, ..Callee::of(self, case)? };
                return self.call_function(callee, &[0]);
            }
            How::Instance(Access::Getter) => {
                self.escape(runtime::call_getter as _, |asm| vec![asm.int(case.detail as i64), word])
            }
            How::Class(Access::Method) => {
                let mut function = self.wrapped(&object, case, WRAPPED_FUNCTION);
                self.exact::<krait_vm::Function>(&mut function);
                return Some(self.finish_load(function, Some(0)));
            }
            How::Class(Access::Property) => self.wrapped(&object, case, WRAPPED_FUNCTION),
            _ => self.class_attribute(&object, case),
        };
        Some(self.finish_load(value, None))
    }

    /// Tests the guards of some cases in turn. For the one that holds, `pass` gives the values of the block in which they meet.
    fn choose(&mut self, object: &mut Val, cases: &[Case], mut pass: impl FnMut(&mut Self, &Case) -> Value) -> Value {
        self.pointer(object);
        let (exit, joined) = (self.guard_exit(), self.asm.new_block());
        let result = self.asm.parameter(joined, I64);
        for (index, case) in cases.iter().enumerate() {
            let next = if index + 1 == cases.len() { exit } else { self.asm.new_block() };
            self.test_guard(object, case.guard, next);
            let value = pass(self, case);
            self.asm.jump(joined, &[value]);
            self.asm.block = next;
        }
        self.asm.block = joined;
        if let Some(first) = cases.first().filter(|first| {
            cases.iter().all(|case| case.guard.version == first.guard.version && case.guard.class.is_none())
        }) {
            self.assume_guard(object, Guard { shape: None, ..first.guard });
        }
        result
    }

    fn load_from_several(&mut self, cases: &[Case]) -> Option<Flow> {
        let is_method = |case: &Case| case.how == How::Instance(Access::Method);
        let is_stored = |case: &Case| matches!(case.how, How::Instance(Access::Own | Access::Member | Access::Value));
        if cases.is_empty() || !(cases.iter().all(is_method) || cases.iter().all(is_stored)) {
            return self.attempt_load();
        }
        let (mut object, (_, path)) = (self.input(0), self.attribute_field());
        let pointer = self.pointer(&mut object);
        let word = self.choose(&mut object, cases, |this, case| match case.how {
            How::Instance(Access::Own) => {
                let values = this.asm.load(pointer, OWN_VALUES);
                this.asm.load(values, 8 * case.detail as i32)
            }
            How::Instance(Access::Member) => {
                let word = this.asm.load(pointer, case.detail as i32);
                this.guard(word);
                word
            }
            _ => {
                case.kept.iter().for_each(|kept| _ = this.keep(kept));
                this.asm.int(case.detail as i64)
            }
        });
        let mut value = self.value(
            word,
            if is_method(&cases[0]) { Kind::Pointer } else { Kind::Any },
            object.lend(path | path::SETTINGS),
        );
        if cases.iter().all(|case| is_method(case) && case.detail == cases[0].detail) {
            value = self.class_attribute(&object, &cases[0]);
        }
        Some(self.finish_load(value, is_method(&cases[0]).then_some(0)))
    }

    /// For a statement that has seen many classes, all of which store the attribute, or all of which have it as a method.
    fn attempt_load(&mut self) -> Option<Flow> {
        let (mut object, (name, path)) = (self.input(0), self.attribute_field());
        let (is_method, feedback) = (self.statement().outputs.len() == 2, self.feedback().clone());
        let suits = |case: &Case| match case.how {
            How::Instance(Access::Method) => is_method,
            how => {
                !is_method
                    && matches!(
                        how,
                        How::Instance(Access::Own | Access::Member | Access::Item | Access::Value)
                            | How::Class(Access::Value)
                    )
            }
        };
        if feedback.setbacks > 0 || feedback.cases.len() < 2 || !feedback.cases.iter().all(suits) {
            return None;
        }
        let arguments = [self.pointer(&mut object), self.asm.int(name as i64)];
        let word = self.asm.call(if is_method { attempts::method as _ } else { attempts::attribute as _ }, &arguments);
        self.guard_present(word);
        // The attribute may lie in a dict.
        let hold = object.lend(path | path::SETTINGS | path::ITEMS);
        let value = self.value(word, if is_method { Kind::Pointer } else { Kind::Any }, hold);
        Some(self.finish_load(value, is_method.then_some(0)))
    }

    /// `__enter__`, `__exit__` and their like.
    pub fn load_context_method(&mut self) -> Option<Flow> {
        let mut manager = self.input(0);
        let [case] = <[Case; 1]>::try_from(self.cases_for(&manager)).ok()?;
        self.expect_guard(&mut manager, case.guard);
        let method = self.class_attribute(&manager, &case);
        Some(self.finish_load(method, Some(0)))
    }

    pub fn load_super(&mut self) -> Option<Flow> {
        let [mut builtin, mut class, mut receiver] = [0, 1, 2].map(|index| self.input(index));
        let cases = self.cases_for(&receiver);
        let first = cases.first().filter(|first| {
            cases.iter().all(|case| (case.detail, case.guard.other) == (first.detail, first.guard.other))
        })?;
        self.expect_constant(&mut builtin, Super::class().as_obj().word());
        if class.facts.own_version != first.guard.other {
            let word = self.of_family::<Type>(&mut class);
            let holds = self.asm.field_is((word, CLASS_VERSION), first.guard.other);
            self.guard(holds);
            self.learn(&mut class, |facts| facts.own_version = first.guard.other);
        }
        match &cases[..] {
            [only] => _ = self.expect_guard(&mut receiver, only.guard),
            _ => _ = self.choose(&mut receiver, &cases, |this, _| this.asm.int(0)),
        }
        let method = self.class_attribute(&receiver, first);
        Some(self.finish_load(method, Some(2)))
    }

    pub fn store_attribute(&mut self) -> Option<Flow> {
        let (mut object, field) = (self.input(0), self.attribute_field());
        let cases = self.cases_for(&object);
        if cases.iter().any(|case| case.how == How::Special) {
            return self.call_special(After::Store, &[0, 1]);
        }
        let first = cases.first()?;
        self.pointer(&mut object);
        self.prepare_to_store(1);
        if cases.iter().any(|case| case.how != first.how || case.how == How::Instance(Access::Add)) {
            for case in &cases[1..] {
                let next = self.asm.new_block();
                self.test_guard(&mut object, case.guard, next);
                self.aside(next, |this| {
                    this.assume_guard(&mut object.clone(), case.guard);
                    this.store_by(std::slice::from_ref(case), field)
                });
            }
            return Some(self.store_by(&cases[..1], field));
        }
        Some(self.store_by(&cases, field))
    }

    /// Stores by cases that all replace a value, or by one that adds an attribute.
    fn store_by(&mut self, cases: &[Case], field: (u64, u64)) -> Flow {
        let (mut object, case) = (self.input(0), &cases[0]);
        let word =
            if let [only] = cases { self.expect_guard(&mut object, only.guard) } else { self.pointer(&mut object) };
        let locate = |asm: &mut Asm, case: &Case| match case.how {
            How::Instance(Access::Member) => (word, case.detail as i32),
            How::Instance(Access::Own) => (asm.load(word, OWN_VALUES), 8 * case.detail as i32),
            _ => (asm.load(word, OWN_VALUES), 8 * (Shape(case.detail as u32).length() as i32 - 1)),
        };
        let address = match cases {
            [only] => locate(&mut self.asm, only),
            _ => (
                self.choose(&mut object, cases, |this, case| {
                    let (base, offset) = locate(&mut this.asm, case);
                    this.asm.add(base, offset.into())
                }),
                0,
            ),
        };
        if case.how == How::Instance(Access::Add) {
            let (capacity, shape) = (self.asm.load_as(I16, (word, OWN_CAPACITY)), Shape(case.detail as u32));
            let has_room = self.asm.compare(IntCC::UnsignedGreaterThanOrEqual, capacity, shape.length() as i64);
            self.guard(has_room);
            self.asm.store_constant(I32, shape.0.into(), (word, SHAPE));
            // The same object may be known under another id.
            let forget = |facts: &mut Facts| _ = facts.shape.take_if(|known| Some(*known) == case.guard.shape);
            self.state.each(|value| forget(&mut value.facts));
            self.state.loaded.iter_mut().for_each(|loaded| forget(&mut loaded.facts));
            self.learn(&mut object, |facts| facts.shape = Some(shape.0));
            self.store_field(1, address, None, (object.id, field));
            return Flow::Next;
        }
        let (seen, is_member) = (self.feedback().seen[REPLACED], case.how == How::Instance(Access::Member));
        let old = if is_member && seen.only(Seen::EMPTY) {
            let old = self.asm.load_as(I64, address);
            let is_unset = self.asm.equals(old, 0);
            self.guard(is_unset);
            None
        } else {
            let mut old = self.load_field(&object, field, |asm| {
                if is_member { Self::nullable(asm, address) } else { asm.load_as(I64, address) }
            });
            self.narrow(&mut old, seen);
            Some(old)
        };
        self.store_field(1, address, old, (object.id, field));
        Flow::Next
    }
}
