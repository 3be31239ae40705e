//! Steps builtin iterators that are objects, as if their fields were the parts of virtual ones.
//!
//! No field is stored until every source has been found to have an item, so a step can leave at any guard.

use cranelift_codegen::ir::condcodes::IntCC;
use krait_builtins_containers::KeyIterator;

use super::prelude::*;
use crate::profile::Source;

struct Step {
    exhausted: Block,
    stores: Vec<(Value, Address)>,
    /// The iterators that draw on no other.
    plain: Vec<Value>,
}

/// Where the position and the container lie.
fn fields(form: Form) -> [i32; 2] {
    match form {
        Form::DictIterator(_) => [0, 1].map(|part| PAYLOAD + KeyIterator::OFFSETS[part] as i32),
        _ => [ITERATOR_INDEX, ITERATOR_SEQUENCE],
    }
}

impl Builder<'_> {
    pub fn next_of_real(&mut self, iterator: &mut Val, source: &Source, at_end: impl FnOnce(&mut Self) -> Flow) -> Val {
        let object = self.instance_of(iterator, source.0.class());
        let mut step = Step { exhausted: self.asm.new_block(), stores: Vec::new(), plain: Vec::new() };
        let before = self.state.clone();
        let item = self.look_ahead(iterator, source, &mut step);
        let after = std::mem::replace(&mut self.state, before);
        self.build_end(step.exhausted, |this| {
            this.exhaust(object, source.0);
            at_end(this)
        });
        self.state = after;
        step.stores.into_iter().for_each(|(value, address)| self.asm.store(value, address));
        item
    }

    /// At its end an iterator lets go of its container.
    fn exhaust(&mut self, object: Value, form: Form) {
        if form == Form::RangeIterator {
            return;
        }
        self.secure(path::ITEMS);
        if matches!(form, Form::Enumerate | Form::Zip) {
            self.asm.call(attempts::exhaust as _, &[object]);
            self.state.may_have_postponed = true;
            return;
        }
        let address = (object, fields(form)[1]);
        let (word, null) = (Self::nullable(&mut self.asm, address), self.asm.int(0));
        self.asm.store(null, address);
        let container = self.value(word, Kind::Any, Hold::Owned);
        self.let_go(container);
    }

    /// The next item, with the stores that taking it needs.
    fn look_ahead(&mut self, iterator: &mut Val, Source(form, sources): &Source, step: &mut Step) -> Val {
        let object = self.instance_of(iterator, form.class());
        let items = match form {
            Form::Enumerate => {
                let (word, one) = (self.asm.load(object, ENUMERATE_COUNT), self.asm.int(2));
                let mut count = self.value(word, Kind::Any, Hold::Free);
                self.int(&mut count);
                let next = self.asm.ins().sadd_overflow(word, one);
                step.stores.push((self.checked(next), (object, ENUMERATE_COUNT)));
                let mut inner = self.load_field(iterator, (0, 0), |asm| asm.load(object, ENUMERATE_SOURCE));
                vec![count, self.look_ahead(&mut inner, &sources[0], step)]
            }
            Form::Zip => {
                let (all, is_strict) = (self.asm.load(object, ZIP_SOURCES), self.asm.load_byte((object, ZIP_STRICT)));
                let length = self.asm.load(all, LENGTH);
                for holds in [self.asm.equals(is_strict, 0), self.asm.equals(length, sources.len() as i64)] {
                    self.guard(holds);
                }
                let item = |(source, index): (&Source, i32)| {
                    let mut inner =
                        self.load_field(iterator, (index as u64, 0), |asm| asm.load(all, TUPLE_ITEMS + 8 * index));
                    self.look_ahead(&mut inner, source, step)
                };
                sources.iter().zip(0..).map(item).collect()
            }
            _ => {
                // One iterator can be zipped with itself.
                for other in step.plain.clone() {
                    let differs = self.asm.ins().icmp(IntCC::NotEqual, object, other);
                    self.guard(differs);
                }
                step.plain.push(object);
                return match form {
                    Form::RangeIterator => self.look_at_range(object, step),
                    _ => self.look_at_container(iterator, object, *form, step),
                };
            }
        };
        self.virtual_value(Form::Tuple, items)
    }

    fn look_at_range(&mut self, object: Value, step: &mut Step) -> Val {
        let remaining = self.asm.load(object, RANGE_REMAINING);
        self.asm.unless(remaining, step.exhausted, &[]);
        let (item, stride) = (self.asm.load(object, RANGE_NEXT), self.asm.load(object, RANGE_STEP));
        let doubled = self.asm.ins().sadd_overflow(item, item);
        let doubled = self.checked(doubled);
        let (next, fewer) = (self.asm.ins().iadd(item, stride), self.asm.add(remaining, -1));
        step.stores.extend([(next, (object, RANGE_NEXT)), (fewer, (object, RANGE_REMAINING))]);
        let word = self.asm.add(doubled, 1);
        self.int_value(word)
    }

    fn look_at_container(&mut self, iterator: &Val, object: Value, form: Form, step: &mut Step) -> Val {
        let (word, is_dict) = (self.asm.load(object, fields(form)[1]), matches!(form, Form::DictIterator(_)));
        self.asm.unless(word, step.exhausted, &[]);
        let mut container =
            self.value(word, if is_dict { Kind::of::<Dict>() } else { Kind::Pointer }, iterator.lend(path::ITEMS));
        let mut offsets = fields(form).to_vec();
        if is_dict {
            self.expect_entries(&mut container);
            offsets.extend([2, 3].map(|part| PAYLOAD + KeyIterator::OFFSETS[part] as i32));
        }
        let load = |(part, &offset): (usize, &i32)| {
            if part == 1 {
                return container.clone();
            }
            let number = self.asm.load(object, offset);
            let word = self.asm.tag(number);
            self.int_value(word)
        };
        let parts = offsets.iter().enumerate().map(load).collect();
        let mut copy = self.virtual_value(form, parts);
        self.test_virtual(&mut copy, step.exhausted);
        let item = self.advance(&mut copy);
        for (part, &offset) in offsets.iter().enumerate().filter(|(part, _)| matches!(part, 0 | 3)) {
            let word = self.part_word(&copy, part);
            step.stores.push((self.asm.untag(word), (object, offset)));
        }
        item
    }
}
