//! Calls of Python functions and classes, and returns.
//!
//! A callee's frame is first pushed as a state. It is then inlined, or written out and run by a machine call.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::isa::CallConv;
use krait_bytecode::flags;
use krait_object::class::shape::Shape;
use krait_object::types::BoundMethod;
use krait_vm::Function;
use krait_vm::register::{Body, OWNS_B};

use super::containers::MOST_PARTS;
use super::prelude::*;
use super::slot_count;
use crate::profile::Target;
use crate::runtime::{self, preserving};

/// The most statements that have run in a callee that is inlined, and in one that is inlined into a large unit.
const SMALL: usize = 60;
const TINY: usize = 12;
/// The size of a unit that counts as large, and of one that inlines no more. They bound the memory that compiling takes.
const LARGE_UNIT: usize = 170;
const FULL_UNIT: usize = 280;
const DEEPEST: usize = 7;

/// A function to call, and what comes before the statement's own arguments.
pub struct Callee {
    pub function: Val,
    pub target: Target,
    pub body: &'static Body,
    pub first: Option<Val>,
    /// A class, whose new instance comes first.
    pub class: Option<(Value, u32)>,
    pub after: After,
}

impl Callee {
    pub fn of(builder: &mut Builder<'_>, case: &Case) -> Option<Self> {
        let target = case.target.clone()?;
        builder.keep(target.code.as_obj());
        // SAFETY: the unit keeps the code object, and so its body.
        let body = unsafe { &*std::ptr::from_ref(target.code.translated()?) };
        Some(Self {
            function: builder.constant(NONE.word()),
            target,
            body,
            first: None,
            class: None,
            after: After::Link,
        })
    }

    pub fn makes_generator(&self) -> bool {
        self.target.code.has(flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR)
    }
}

/// Where a parameter gets its value.
#[derive(Clone)]
enum Argument {
    First,
    Input(usize),
    Default(usize),
    KeywordDefault(u64),
    /// `*args`.
    Rest(Vec<Argument>),
    /// `**kwargs`, which gets nothing.
    NoKeywords,
}

/// Binds a call that is a correct one.
fn bind(callee: &Callee, inputs: &[usize], keywords: &[Obj]) -> Option<Vec<Argument>> {
    let (code, names) = (&callee.target.code, callee.target.code.local_names());
    let (most, all) = (code.argcount as usize, (code.argcount + code.kwonlyargcount) as usize);
    let (positional, by_name) = inputs.split_at(inputs.len() - keywords.len());
    let first = (callee.first.is_some() || callee.class.is_some()).then_some(Argument::First);
    let mut given: Vec<_> = first.into_iter().chain(positional.iter().copied().map(Argument::Input)).collect();
    let rest = given.split_off(most.min(given.len()));
    if rest.len() > if code.has(flags::VARARGS) { MOST_PARTS } else { 0 } {
        return None;
    }
    let mut bound: Vec<_> = given.into_iter().map(Some).collect();
    bound.resize(all, None);
    for (keyword, &input) in keywords.iter().zip(by_name) {
        let parameter = (code.posonlyargcount as usize..all)
            .find(|&parameter| names[parameter].is(keyword) && bound[parameter].is_none())?;
        bound[parameter] = Some(Argument::Input(input));
    }
    bound.extend(code.has(flags::VARARGS).then_some(Some(Argument::Rest(rest))));
    bound.extend(code.has(flags::VARKEYWORDS).then_some(Some(Argument::NoKeywords)));
    let default = |parameter: usize| match parameter < most {
        true => (parameter + callee.target.defaults).checked_sub(most).map(Argument::Default),
        false => callee
            .target
            .keyword_defaults
            .1
            .iter()
            .find(|known| known.0 == parameter)
            .map(|known| Argument::KeywordDefault(known.1)),
    };
    bound.into_iter().enumerate().map(|(parameter, argument)| argument.or_else(|| default(parameter))).collect()
}

impl Builder<'_> {
    pub fn call(&mut self) -> Option<Flow> {
        // After one setback a builtin is still called directly, though no longer inline.
        let is_direct = self.feedback().setbacks == 1
            && !self.feedback().is_varied
            && self.feedback().cases.iter().all(|case| case.target.is_none());
        let (mut cases, mut callable) =
            (if is_direct { self.feedback().cases.clone() } else { self.cases() }, self.input(0));
        let address = |case: &Case| case.kept.as_ref().map_or(Word(case.detail), Obj::word);
        if let Some(index) = cases.iter().position(|case| callable.facts.constant == Some(address(case))) {
            cases = vec![cases.swap_remove(index)];
        }
        // A builtin that is given several generators is still one builtin.
        cases.dedup_by(|later, earlier| later.kept.is_some() && address(later) == address(earlier));
        let (first, others) = cases.split_first()?;
        if others.is_empty() {
            return self.call_as(first);
        }
        if cases.iter().any(|case| case.how != How::Function || case.has_receiver != first.has_receiver) {
            return self.call_any_builtin(&cases);
        }
        let function = self.exact::<Function>(&mut callable);
        let body = self.asm.load(function, FUNCTION_BODY);
        for case in others {
            let is_this = self.asm.equals(body, std::ptr::from_ref(case.target.as_ref()?.code.translated()?) as i64);
            self.fork(is_this, |this| this.call_as(case).unwrap_or_else(|| this.general()));
        }
        self.call_as(first)
    }

    /// Checks the receiver's register, and returns the inputs that are arguments, the receiver first if there is one.
    pub fn arguments(&mut self, has_receiver: bool) -> Vec<usize> {
        let (statement, mut first) = (self.statement(), 1);
        if statement.instr.has(OWNS_B) {
            let mut receiver = self.input(1);
            if !has_receiver {
                first = 2;
                self.expect_constant(&mut receiver, Word::EMPTY);
            } else if receiver.facts.kind == Kind::Any {
                let word = self.word(&mut receiver);
                self.guard_present(word);
            }
        }
        (first..statement.inputs.len()).collect()
    }

    fn call_as(&mut self, case: &Case) -> Option<Flow> {
        if let (How::Length, Some(builtin)) = (case.how, &case.kept) {
            let (mut callable, word) = (self.input(0), self.keep(builtin));
            self.expect_constant(&mut callable, word);
            return self.call_special(After::Length, &[1]).or_else(|| self.call_builtin(case));
        }
        if matches!(case.how, How::Known | How::BoundNative | How::Resume) {
            return self.call_builtin(case);
        }
        let (mut callable, callee) = (self.input(0), Callee::of(self, case)?);
        let callee = match case.how {
            How::Function => Callee { function: callable, ..callee },
            How::Bound => {
                let method = self.exact::<BoundMethod>(&mut callable);
                let [function, first] = [BOUND_FUNCTION, BOUND_RECEIVER]
                    .map(|field| self.load_field(&callable, (field as u64, 0), |asm| asm.load(method, field)));
                Callee { function, first: Some(first), ..callee }
            }
            How::Instantiate => {
                let class = self.expect_class(&mut callable, case.guard);
                Callee {
                    function: self.class_attribute(&callable, case),
                    class: Some((class, case.guard.other)),
                    ..callee
                }
            }
            _ => {
                self.expect_guard(&mut callable, case.guard);
                Callee { function: self.class_attribute(&callable, case), first: Some(callable.alias()), ..callee }
            }
        };
        let inputs = self.arguments(case.has_receiver);
        self.call_function(callee, &inputs)
    }

    /// The program of a callee that is worth inlining here.
    pub fn inlinable(&self, body: &Body, is_resumed: bool) -> Option<&'static Program> {
        let program =
            Program::of(body).filter(|program| !program.is_inspected.get() && self.state.frames.len() < DEEPEST)?;
        let weight = program.weight(0..program.statements.len());
        let repeats = self.state.frames.iter().filter(|frame| std::ptr::eq(frame.body, body)).count();
        let has_loop = !is_resumed
            && (0..program.statements.len())
                .any(|index| program.weight(index..program.loop_ends[index] as usize) > TINY);
        let is_in_loop = self.state.frames.iter().any(|frame| {
            frame
                .program()
                .is_some_and(|own| own.loop_ends[..frame.index].iter().any(|&end| end as usize > frame.index))
        });
        let most = match self.size {
            _ if repeats > 1 || (repeats > 0 && is_resumed) => 0,
            FULL_UNIT.. => 0,
            LARGE_UNIT.. => TINY,
            _ if repeats > 0 || has_loop => 2 * TINY,
            _ if is_in_loop || is_resumed => SMALL,
            _ => SMALL / 4,
        };
        (1..=most).contains(&weight).then_some(program)
    }

    /// Checks that a value is a function with a body.
    pub fn expect_function(&mut self, function: &mut Val, body: &Body) -> Value {
        let word = self.exact::<Function>(function);
        let mut own =
            self.load_field(function, (FUNCTION_BODY as u64, path::SETTINGS), |asm| asm.load(word, FUNCTION_BODY));
        let address = Word(std::ptr::from_ref(body) as u64);
        if own.facts.constant != Some(address) {
            let own_word = self.word(&mut own);
            let is_right = self.asm.equals(own_word, address.0 as i64);
            self.guard(is_right);
            self.learn(&mut own, |facts| facts.constant = Some(address));
        }
        word
    }

    fn default_value(&mut self, callee: &Callee, function: Value, argument: &Argument) -> Option<Val> {
        let (container, field) = match *argument {
            Argument::Default(index) => (self.asm.load(function, FUNCTION_DEFAULTS), 1 << 32 | index as u64),
            Argument::KeywordDefault(address) => (self.asm.load(function, FUNCTION_KEYWORD_DEFAULTS), address),
            _ => return None,
        };
        let (exit, target) = (self.guard_exit(), &callee.target);
        Some(self.load_field(&callee.function, (field, path::SETTINGS), |asm| {
            asm.unless(container, exit, &[]);
            let (holds, address) = if let Argument::Default(index) = *argument {
                let length = asm.load(container, LENGTH);
                (asm.equals(length, target.defaults as i64), (container, TUPLE_ITEMS + 8 * index as i32))
            } else {
                (asm.field_is((container, DICT_VERSION), target.keyword_defaults.0), (asm.int(field as i64), 0))
            };
            asm.unless(holds, exit, &[]);
            asm.load_as(I64, address)
        }))
    }

    /// Calls a function with some of the statement's inputs, and gives the result to its output.
    pub fn call_function(&mut self, mut callee: Callee, inputs: &[usize]) -> Option<Flow> {
        let (statement, body) = (self.statement(), callee.body);
        let bound = bind(&callee, inputs, if statement.op == Op::Call { statement.keywords() } else { &[] })?;
        let makes_generator = callee.makes_generator();
        let is_inlined = if makes_generator {
            Program::of(body).is_some() && slot_count(body) <= objects::MOST_REGISTERS
        } else {
            self.inlinable(body, false).is_some()
        };
        if (callee.after != After::Link && !is_inlined)
            || (makes_generator && (callee.class.is_some() || callee.after != After::Link))
        {
            return None;
        }
        if !is_inlined {
            self.poll(true);
        }
        let is_unmade = callee.function.form == Form::Function
            && statement.inputs[0].owned
            && callee.target.defaults == 0
            && bound.iter().all(|argument| matches!(argument, Argument::Input(_)))
            && callee.function.parts[1].facts.constant == Some(body.code);
        let function = if is_unmade { self.top } else { self.expect_function(&mut callee.function, body) };
        let keeps_inputs = callee.after != After::Link;
        for &input in inputs {
            if keeps_inputs
                && statement.inputs[input].owned
                && self.input(input).form == Form::Tuple
                && !self.input(input).parts.iter().any(Val::is_virtual)
                && self.is_only_unpacked(body, &bound, input)
            {
            } else if keeps_inputs && self.input(input).is_virtual() {
                self.input_word(input);
            }
            self.prepare_to_take(input);
        }
        let defaults: Vec<_> = bound.iter().map(|argument| self.default_value(&callee, function, argument)).collect();
        let mut slots = vec![None; slot_count(body)];
        if let Some((class, version)) = callee.class {
            let word = self.asm.call(attempts::instance as _, &[class]);
            self.guard_present(word);
            let mut instance = self.value(word, Kind::Pointer, Hold::Owned);
            (instance.facts.version, instance.facts.shape) = (version, Some(Shape::EMPTY.0));
            callee.first = Some(instance.alias());
            slots[INSTANCE_SLOT] = Some(instance);
        }
        for (slot, (argument, default)) in bound.iter().zip(defaults).enumerate() {
            slots[FIRST_REGISTER + slot] = default.or_else(|| self.take_argument(&mut callee, argument));
        }
        (FIRST_REGISTER + bound.len()..FIRST_REGISTER + body.locals)
            .for_each(|slot| slots[slot] = Some(self.constant(Word::EMPTY)));
        slots[FUNCTION_SLOT] = Some(if is_unmade { self.take(0) } else { callee.function.alias() });
        if !keeps_inputs {
            self.drop_inputs();
        }
        let link = match callee.after {
            After::Link if callee.class.is_some() => Link::Init,
            After::Link => Link::Call,
            _ => Link::Native,
        };
        let (offset, end) = (self.state.top().end, self.state.top().end + body.frame_size as i32);
        let base = self.asm.add(self.top, offset.into());
        let frame = Frame {
            body,
            place: Place::Stack(offset),
            base,
            link,
            after: callee.after,
            consumer: None,
            is_linked: false,
            index: 0,
            previous: 0,
            end,
            slots,
        };
        (self.extent, self.depth) = (self.extent.max(end), self.depth.max(self.state.frames.len()));
        if is_inlined {
            return Some(self.inline(|this| {
                this.state.frames.push(frame);
                this.go_to(0);
            }));
        }
        self.state.frames.push(frame);
        Some(self.call_out())
    }

    /// The value of a parameter that gets no default.
    fn take_argument(&mut self, callee: &mut Callee, argument: &Argument) -> Option<Val> {
        Some(match argument {
            &Argument::Input(input) if callee.after != After::Link => self.lend_input(input),
            &Argument::Input(input) => self.take(input),
            Argument::Rest(rest) if rest.is_empty() => {
                let word = self.keep(Tuple::empty().as_obj());
                self.constant(word)
            }
            Argument::Rest(rest) => {
                let parts = rest.iter().map(|argument| self.take_argument(callee, argument)).collect::<Option<_>>()?;
                self.virtual_value(Form::Tuple, parts)
            }
            Argument::NoKeywords => {
                let word = self.asm.call(objects::dict as _, &[self.top]);
                self.value(word, Kind::of::<Dict>(), Hold::Owned)
            }
            _ => callee.first.take()?,
        })
    }

    /// Whether a function does nothing with the parameter for an input but unpack it, so that a copy of a tuple will do.
    fn is_only_unpacked(&self, body: &Body, bound: &[Argument], input: usize) -> bool {
        let parameter = bound.iter().position(|argument| matches!(argument, Argument::Input(own) if *own == input));
        let uses = |statement: &crate::profile::Statement| {
            statement.inputs.iter().any(|own| own.constant.is_none() && Some(own.register.into()) == parameter)
        };
        Program::of(body).filter(|_| parameter.is_some()).is_some_and(|program| {
            program.statements.iter().all(|statement| statement.op == Op::Unpack || !uses(statement))
        })
    }

    /// An input for a callee, while the statement keeps its own.
    fn lend_input(&mut self, index: usize) -> Val {
        let value = self.input(index);
        if value.form != Form::Tuple {
            return value.alias();
        }
        let parts = (0..value.parts.len()).map(|index| value.parts[index].alias()).collect();
        self.virtual_value(Form::Tuple, parts)
    }

    /// Runs the frame that has just been pushed, by a machine call.
    fn call_out(&mut self) -> Flow {
        self.settle();
        self.check_flags();
        self.flush_visible();
        self.state.top_mut().link = Link::Native;
        self.link(self.state.frames.len());
        let mut frame = self.state.frames.remove(self.state.frames.len() - 1);
        let instance = frame.slots[INSTANCE_SLOT].take().map(|instance| Val {
            home: Home::Stale,
            facts: instance.facts.lasting(),
            ..instance
        });
        self.before_changes();
        let entry = self.asm.address(frame.body.entry);
        let handler = self.asm.load(entry, 0);
        let [ip, value] = self.asm.call_with(CallConv::SystemV, handler, &[entry, frame.base], &[I64; 2])[..] else {
            return Flow::Done;
        };
        let has_returned = self.asm.equals(ip, 0);
        let outcome = self.asm.or_else(has_returned, value, |asm| asm.call(runtime::finish_call as _, &[ip, value]));
        self.after_escape();
        let result = match instance {
            Some(instance) => {
                let is_none = self.asm.equals(outcome, NONE.word().0 as i64);
                self.raise_unless(is_none, outcome, Some(instance.clone()));
                instance
            }
            None => self.unless_raised(outcome),
        };
        self.finish(result)
    }

    /// Takes the value that the innermost frame returns. A local gives its own up.
    fn take_result(&mut self) -> Val {
        let input = self.statement().inputs[0];
        if input.owned
            || input.constant.is_some()
            || !self.state.top().visible().contains(&(FIRST_REGISTER + usize::from(input.register)))
        {
            return self.take(0);
        }
        let value = self.input(0);
        self.state.top_mut().slots[FIRST_REGISTER + usize::from(input.register)] = None;
        Val { home: Home::Stale, ..value }
    }

    pub fn return_value(&mut self) -> Flow {
        let Frame { place, link, after, base, .. } = *self.state.top();
        if place == Place::Root {
            return self.return_from_root();
        }
        if link == Link::Step {
            return self.leave(Reason::Planned);
        }
        self.expect_plain_frame(Reason::Inspected);
        if link == Link::Init {
            let mut value = self.input(0);
            self.expect_constant(&mut value, NONE.word());
        }
        let flag = self.expect_result(after);
        let (value, mut frame) = (self.take_result(), self.pop_frame());
        let result = frame.slots[INSTANCE_SLOT].take().map_or(value, |mut instance| {
            instance.fetch(&mut self.asm);
            instance
        });
        frame.slots.rotate_left(FIRST_REGISTER);
        frame.slots.into_iter().flatten().for_each(|value| self.let_go(value));
        match place {
            Place::Generator(_) => self.set_state(base, krait_vm::frame::State::Finished),
            Place::Unmade(register) => {
                self.state.top_mut().slots[FIRST_REGISTER + usize::from(register)] = Some(self.constant(NONE.word()))
            }
            _ => {}
        }
        let (statement, next) = (self.statement(), self.state.top().index + 1);
        match (link, after) {
            (_, After::Consumed) => {
                self.let_go(result);
                self.end_consuming();
            }
            (Link::Loop, _) => {
                self.let_go(result);
                self.drop_inputs();
            }
            _ if after != After::Link => {
                let flow = self.end_special(after, result, flag);
                return self.conclude(flow);
            }
            _ => self.set(statement.outputs[0], result),
        }
        self.go_to(statement.target.unwrap_or(next))
    }

    fn return_from_root(&mut self) -> Flow {
        if self.root.code().has(flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR) {
            return self.hand_over();
        }
        self.input_word(0);
        let (base, result) = (self.state.top().base, self.input(0));
        let (flags, link) = (self.asm.load_as(I8, (base, FRAME_FLAGS)), self.asm.load_as(I8, (base, FRAME_LINK)));
        let exit = self.exit(Reason::Planned, None);
        let is_plain = self.asm.equals(flags, 0);
        self.asm.unless(is_plain, exit, &[]);
        if result.facts.constant != Some(NONE.word()) {
            let is_usual = self.asm.differs(link, Link::Init as i64);
            self.asm.unless(is_usual, exit, &[]);
        }
        let result = self.take_result();
        let word = self.give_away(result);
        let mut slots = std::mem::take(&mut self.state.top_mut().slots);
        slots.rotate_left(FIRST_REGISTER);
        slots.into_iter().flatten().for_each(|value| self.let_go(value));
        let back = self.asm.load(base, FRAME_BACK);
        self.asm.store(back, (self.thread, THREAD_FRAME));
        self.asm.bump(I64, (self.thread, THREAD_CALLS_LEFT), 1);
        std::mem::take(&mut self.state.dying)
            .into_iter()
            .for_each(|value| self.release(value, preserving::destroy as _));
        self.asm.store(base, (self.thread, THREAD_TOP));
        let (is_native, interpreted) =
            (self.asm.compare(IntCC::Equal, link, Link::Native as i64), self.asm.new_block());
        self.asm.unless(is_native, interpreted, &[]);
        let null = self.asm.int(0);
        self.asm.ins().return_(&[null, word]);
        self.asm.within(interpreted, |asm| asm.return_through(runtime::hand_back as _, &[base, word]));
        Flow::Done
    }
}
