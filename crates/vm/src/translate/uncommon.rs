//! Translates the instructions that need no fast path. Each becomes a call of a plain function
//! in `language` on operands that lie in order on the stack.

use krait_bytecode::oparg::{CommonConstant, FunctionAttribute, Intrinsic1, Intrinsic2, SpecialMethod};
use krait_bytecode::{Malformed, Opcode};
use krait_object::prelude::*;

use super::flow::Op;
use super::{Entry, Translated, Translator};
use crate::language::{Rule, building, handling, import, intrinsics, iterating, namespaces, patterns, slices};
use crate::register::{Handler, Instr};
use crate::run::{call, resume, rules, unwind};

impl Translator<'_> {
    /// Emits an instruction that sees the top `kept + consumed` values, from `b` on, and leaves `results`.
    fn emit_in_order(&mut self, instr: Instr, kept: u32, consumed: u32, results: u32) {
        self.settle_below(0);
        self.materialize_top((kept + consumed) as usize);
        self.stack.truncate(self.stack.len() - consumed as usize);
        let instr = Instr { b: self.top() - kept as u16, c: (kept + consumed) as u16, ..instr };
        if results == 1 {
            return self.emit_value(|_| instr);
        }
        self.emit(Instr { a: self.top(), ..instr });
        (0..results).for_each(|_| _ = self.push_owned());
    }

    fn emit_handler(&mut self, handler: Handler, op: Op, kept: u32) -> Translated {
        let (popped, pushed) = op.opcode.stack_use(op.arg, false);
        let instr = Instr { x: op.arg.into(), ..Instr::new(handler) };
        self.emit_in_order(instr, kept, popped as u32 - kept, pushed as u32 - kept);
        Ok(())
    }

    /// The rule's result is pushed if the instruction has one, and spread if it has several.
    fn emit_rule(&mut self, rule: Rule, op: Op, kept: u32) -> Translated {
        let (popped, pushed) = op.opcode.stack_use(op.arg, false);
        let (consumed, results) = (popped as u32 - kept, pushed as u32 - kept);
        if op.opcode.has_name() {
            self.name(op.arg)?;
        }
        if op.opcode.has_free() {
            self.variable(op.arg)?;
        }
        let x = u64::from(op.arg) | u64::from(consumed) << 32 | u64::from(results) << 48;
        let handler = match op.opcode {
            Opcode::GetAwaitable => resume::own_iterator::<true>,
            Opcode::GetYieldFromIter => resume::own_iterator::<false>,
            Opcode::GetAnext if self.mode != super::Mode::Probes => resume::own_step,
            _ => rules::apply,
        };
        self.emit_in_order(Instr { x, y: rule as usize as u64, ..Instr::new(handler) }, kept, consumed, results);
        Ok(())
    }

    /// The local that the next ops pass as `**local`, with no other keywords.
    fn lone_keywords(&self) -> Option<u32> {
        let [load, merge, call] = [1, 2, 3].map(|ahead| self.upcoming(ahead));
        let is_passed = (merge?.opcode, merge?.arg, call?.opcode) == (Opcode::DictMerge, 1, Opcode::CallFunctionEx);
        load.filter(|load| load.opcode == Opcode::LoadFast && is_passed).map(|load| load.arg)
    }

    pub(super) fn lower_uncommon(&mut self, op: Op) -> Translated {
        use Opcode::*;
        let unknown = Malformed("an instruction's argument means nothing");
        let (rule, kept): (Rule, u32) = match op.opcode {
            RaiseVarargs if op.arg <= 2 => return self.emit_handler(unwind::raise, op, 0),
            Reraise => return self.emit_handler(unwind::reraise, op, op.arg),
            EndAsyncFor => return self.emit_handler(unwind::end_async_for, op, 0),
            CleanupThrow => return self.emit_handler(unwind::finish_throw, op, 0),
            PushExcInfo => return self.emit_handler(unwind::begin_handling, op, 0),
            PopExcept => return self.emit_handler(unwind::end_handling, op, 0),
            CallFunctionEx if self.mode == super::Mode::Probes => {
                return self.emit_handler(crate::run::probe::call_unpacked_announced, op, 0);
            }
            CallFunctionEx => return self.emit_handler(call::call_unpacked, op, 0),
            CheckExcMatch => (handling::matches, 1),
            CheckEgMatch => (handling::split_group, 0),
            WithExceptStart => (handling::exit_with_exception, 5),
            LoadSpecial if SpecialMethod::from_arg(op.arg).is_some() => (handling::context_method, 0),
            BinarySlice => (slices::take, 0),
            StoreSlice => (slices::assign, 0),
            DeleteSubscr => (|_, operands| operands[0].del_item(&operands[1]).map(|()| none()), 0),
            DeleteAttr => (|at, operands| operands[0].del_attr(at.name()).map(|()| none()), 0),
            UnaryInvert => (|_, operands| operands[0].invert(), 0),
            GetLen => (|_, operands| operands[0].length().map(IntoObj::into_obj), 1),
            FormatSimple => (|_, operands| operands[0].format(&Str::empty()).map(Obj::from), 0),
            FormatWithSpec => (|_, operands| operands[0].format(operands[1].parse()?).map(Obj::from), 0),
            ConvertValue => (building::convert, 0),
            BuildString => (building::string, 0),
            BuildSlice if (2..=3).contains(&op.arg) => (|_, operands| Ok(slices::slice_of(operands)), 0),
            BuildSet => (building::set, 0),
            BuildMap
                if op.arg == 0
                    && let Some(mapping) = self.lone_keywords() =>
            {
                self.push(Entry::Borrowed(self.variable(mapping)?));
                self.consumed += 2;
                return Ok(());
            }
            BuildMap => (building::dict, 0),
            BuildTemplate => (|_, operands| intrinsics::from_typing(name!("_make_template"), operands), 0),
            BuildInterpolation => (intrinsics::interpolation, 0),
            ListExtend | SetUpdate | DictUpdate | DictMerge if op.arg == 0 => return Err(unknown),
            ListExtend => (building::extend_list, op.arg),
            SetUpdate => (building::update_set, op.arg),
            DictUpdate => (building::update_dict, op.arg),
            DictMerge => (building::merge_keywords, op.arg + 3),
            MakeFunction
                if let Some(closure) = self.upcoming(1).filter(|next| {
                    next.opcode == SetFunctionAttribute && next.arg == FunctionAttribute::Closure as u32
                }) =>
            {
                self.consumed += 1;
                return self.emit_rule(building::function, closure, 0);
            }
            MakeFunction => (building::function, 0),
            SetFunctionAttribute => (building::set_function_attribute, 0),
            UnpackEx => (iterating::unpack_with_star, 0),
            GetYieldFromIter => (iterating::yield_from_iterator, 0),
            GetAwaitable => (iterating::awaitable, 0),
            GetAiter => (iterating::async_iterator, 0),
            GetAnext => (iterating::async_next, 1),
            ImportName => (import::import_name, 0),
            ImportFrom => (import::import_from, 1),
            LoadBuildClass => (namespaces::class_builder, 0),
            LoadLocals => (|at, _| Ok(at.namespace()), 0),
            LoadFromDictOrGlobals => (|at, operands| namespaces::load_name(at.function(), &operands[0], at.name()), 0),
            LoadFromDictOrDeref => (namespaces::load_from_class_or_cell, 0),
            DeleteName => (|at, _| namespaces::delete(&at.namespace(), at.name()), 0),
            DeleteGlobal => (|at, _| namespaces::delete(at.function().globals.as_obj(), at.name()), 0),
            DeleteDeref => (namespaces::empty_cell, 0),
            SetupAnnotations => (namespaces::set_up_annotations, 0),
            MatchClass => (patterns::class, 0),
            MatchKeys => (patterns::keys, 2),
            MatchMapping => {
                (|_, operands| Ok(Obj::bool(operands[0].class().has(krait_object::class::flags::MAPPING))), 1)
            }
            MatchSequence => {
                (|_, operands| Ok(Obj::bool(operands[0].class().has(krait_object::class::flags::SEQUENCE))), 1)
            }
            LoadCommonConstant if CommonConstant::from_arg(op.arg).is_some() => {
                (|at, _| Ok(intrinsics::common_constant(at.arg)), 0)
            }
            CallIntrinsic1 => (intrinsics::with_one_operand(Intrinsic1::from_arg(op.arg).ok_or(unknown)?), 0),
            CallIntrinsic2 => (intrinsics::with_two_operands(Intrinsic2::from_arg(op.arg).ok_or(unknown)?), 0),
            _ => return Err(Malformed("an instruction is out of place, or its argument means nothing")),
        };
        self.emit_rule(rule, op, kept)
    }
}
