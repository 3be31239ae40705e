//! Register instructions in one form: what each reads and writes, and the interpreter's general way to do it.

use krait_bytecode::Opcode;
use krait_object::prelude::*;
use krait_object::value::Word;
use krait_vm::register::*;
use krait_vm::run::context::Cx;
use krait_vm::run::{
    arithmetic, attribute, branch, call, containers, iteration, names, resume, rules, store_attribute, unwind,
};
use krait_vm::tiering::{Arrival, Role};

pub type Work = unsafe fn(Cx) -> PyResult<Next>;

/// Each comment lists the inputs.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Op {
    Counter(Arrival),
    Move,
    Swap,
    Discard,
    TakeLocal,
    CheckBound,
    MakeCell,
    CopyClosure,
    LoadCell,
    /// The cell, the value.
    StoreCell,
    /// The namespace, if one comes first.
    LoadGlobal,
    /// The value, then the namespace if one comes first.
    StoreGlobal,
    LoadAttr,
    /// `super`, the class, the receiver.
    LoadSuper,
    /// The object, the value.
    StoreAttr,
    Binary,
    Negate,
    Subscript,
    /// The container, the key, the value.
    StoreSubscript,
    Compare,
    Identity,
    /// The item, the container.
    Membership,
    Truth,
    BuildTuple,
    BuildList,
    /// The list, the item.
    Append,
    Unpack,
    GetIter,
    Step,
    /// The callable, the receiver's register if there is one, the arguments.
    Call,
    Jump,
    Return,
    MakeGenerator,
    Yield,
    /// The delegate, the value.
    Send,
    Rule(Opcode),
    /// It has only its general way.
    Other,
    /// It is left to the interpreter.
    Leave,
}

#[derive(Clone, Copy)]
pub struct Input {
    pub register: Register,
    pub owned: bool,
    pub constant: Option<Word>,
}

pub struct Statement {
    pub op: Op,
    /// As it was before it ran.
    pub instr: Instr,
    /// The argument of its bytecode instruction.
    pub arg: u32,
    pub inputs: Box<[Input]>,
    pub outputs: Box<[Register]>,
    /// The statement that it may jump to.
    pub target: Option<usize>,
    pub work: Option<Work>,
}

fn borrowed(register: Register) -> Input {
    Input { register, owned: false, constant: None }
}

fn owned(register: Register) -> Input {
    Input { owned: true, ..borrowed(register) }
}

/// A run of operands that starts at a register.
fn run(instr: &Instr, start: Register, count: u16) -> impl Iterator<Item = Input> {
    let sources = *instr.sources();
    (0..count).map(move |index| match sources.registers.get(usize::from(index)) {
        Some(&register) => Input { owned: sources.borrowed >> index & 1 == 0, ..borrowed(register) },
        None => owned(start + index),
    })
}

impl Statement {
    pub fn decode(body: &Body, index: usize, role: Role) -> Self {
        use Opcode::*;
        // SAFETY: this is an instruction of the body.
        let instr = unsafe { *body.instr(index) };
        let operand = |register, owns, constant| Input {
            register,
            owned: instr.has(owns),
            constant: instr.has(constant).then_some(Word(instr.x)),
        };
        let (a, b, c) = (instr.a, operand(instr.b, OWNS_B, CONSTANT_B), operand(instr.c, OWNS_C, CONSTANT_C));
        let in_order = |consumed: u16| {
            (0..instr.c).map(|at| Input { owned: at + consumed >= instr.c, ..borrowed(instr.b + at) }).collect()
        };
        let from_a = |count: u16| (0..count).map(|at| a.wrapping_add(at)).collect::<Vec<_>>();
        let (tested, loaded) =
            (from_a((!instr.has(BRANCHES)).into()), from_a(1 + u16::from(instr.n & attribute::AS_METHOD)));
        let (op, inputs, outputs, work): (Op, Vec<Input>, Vec<Register>, Option<Work>) = match role {
            Role::Counter(arrival) => (Op::Counter(arrival), vec![], vec![], None),
            Role::Copy => (Op::Move, vec![b], vec![a], None),
            Role::Constant => (Op::Move, vec![Input { constant: Some(Word(instr.x)), ..b }], vec![a], None),
            Role::Swap => (Op::Swap, vec![], vec![], None),
            Role::Discard => (Op::Discard, vec![owned(instr.b)], vec![], None),
            Role::CheckBound => (Op::CheckBound, vec![b], vec![], None),
            Role::Operation(opcode) => match opcode {
                LoadFastAndClear => (Op::TakeLocal, vec![b], vec![a, instr.b], None),
                MakeCell => (Op::MakeCell, vec![borrowed(a)], vec![a], None),
                CopyFreeVars => (Op::CopyClosure, vec![], from_a(instr.c), None),
                LoadDeref => (Op::LoadCell, vec![b], vec![a], None),
                StoreDeref => (Op::StoreCell, vec![borrowed(a), b], vec![], None),
                LoadGlobal => (Op::LoadGlobal, vec![], vec![a], Some(names::find_name::work)),
                LoadName => (Op::LoadGlobal, vec![b], vec![a], Some(names::find_name::work)),
                StoreGlobal => (Op::StoreGlobal, vec![b], vec![], Some(names::assign_name::work)),
                StoreName => (Op::StoreGlobal, vec![b, borrowed(a)], vec![], Some(names::assign_name::work)),
                LoadAttr => (Op::LoadAttr, vec![b], loaded, Some(attribute::load_from_any::work)),
                LoadSuperAttr => (Op::LoadSuper, vec![owned(a), c, b], loaded, Some(attribute::find_in_super::work)),
                StoreAttr => (Op::StoreAttr, vec![b, c], vec![], Some(store_attribute::assign_by_name::work)),
                BinaryOp if body.sites[index].arg as usize == 2 * krait_object::prelude::BinaryOp::ALL.len() => {
                    (Op::Subscript, vec![b, c], vec![a], Some(containers::subscript::work))
                }
                BinaryOp => (Op::Binary, vec![b, c], vec![a], Some(arithmetic::operate::work)),
                UnaryNegative => (Op::Negate, vec![b], vec![a], Some(arithmetic::negate_slowly::work)),
                StoreSubscr => {
                    (Op::StoreSubscript, vec![b, c, operand(a, OWNS_A, 0)], vec![], Some(containers::store_item::work))
                }
                CompareOp => (Op::Compare, vec![b, c], tested, Some(branch::compare_slowly::work)),
                IsOp | PopJumpIfNone | PopJumpIfNotNone => (Op::Identity, vec![b, c], tested, None),
                ContainsOp => (Op::Membership, vec![b, c], tested, Some(branch::test_membership::work)),
                ToBool | UnaryNot | PopJumpIfTrue | PopJumpIfFalse => {
                    (Op::Truth, vec![b], tested, Some(branch::test_truth::work))
                }
                BuildTuple => (
                    Op::BuildTuple,
                    run(&instr, instr.b, instr.c).collect(),
                    vec![a],
                    Some(containers::build_tuple::work),
                ),
                BuildList => (
                    Op::BuildList,
                    run(&instr, instr.b, instr.c).collect(),
                    vec![a],
                    Some(containers::build_list::work),
                ),
                ListAppend => (Op::Append, vec![borrowed(a), b], vec![], Some(containers::grow_and_append::work)),
                SetAdd => (Op::Other, vec![borrowed(a), b], vec![], Some(containers::add_to_set::work)),
                MapAdd => (Op::Other, vec![borrowed(a), b, c], vec![], Some(containers::add_to_dict::work)),
                UnpackSequence if usize::from(a) < body.locals => {
                    let targets = (0..instr.y).map(|at| (instr.x >> (16 * at)) as Register).collect();
                    (Op::Unpack, vec![b], targets, Some(iteration::unpack_slowly::work))
                }
                UnpackSequence => (
                    Op::Unpack,
                    vec![b],
                    (a..a + instr.y as u16).rev().collect(),
                    Some(iteration::unpack_iterable::work),
                ),
                GetIter => (Op::GetIter, vec![b], vec![a], Some(iteration::get_iterator::work)),
                ForIter => (Op::Step, vec![b], vec![a], Some(Cx::take_next)),
                Call | CallKw => {
                    let receiver = instr.has(OWNS_B).then_some(owned(instr.b + 1));
                    let inputs = [c].into_iter().chain(receiver).chain(run(&instr, instr.b + 2, instr.n.into()));
                    (Op::Call, inputs.collect(), vec![a], Some(call::call_in_general))
                }
                CallFunctionEx => (Op::Other, in_order(4), vec![a], Some(call::call_unpacked::work)),
                PushExcInfo => (Op::Other, in_order(1), from_a(2), Some(unwind::begin_handling::work)),
                PopExcept => (Op::Other, in_order(1), vec![], Some(unwind::end_handling::work)),
                JumpForward | JumpBackward | JumpBackwardNoInterrupt => (Op::Jump, vec![], vec![], None),
                ReturnValue => (Op::Return, vec![b], vec![], None),
                ReturnGenerator => (Op::MakeGenerator, vec![], vec![], None),
                YieldValue => (Op::Yield, vec![b], vec![], None),
                Send => (Op::Send, vec![borrowed(a - 1), b], vec![a], Some(resume::send_slowly::work)),
                RaiseVarargs | Reraise | EndAsyncFor | CleanupThrow => (Op::Leave, vec![], vec![], None),
                _ => (
                    Op::Rule(opcode),
                    in_order((instr.x >> 32) as u16),
                    from_a((instr.x >> 48) as u16),
                    Some(rules::apply::work),
                ),
            },
        };
        let is_test = matches!(op, Op::Compare | Op::Identity | Op::Membership | Op::Truth);
        let jumps = matches!(op, Op::Jump | Op::Step | Op::Send) || (is_test && instr.has(BRANCHES));
        let target = jumps.then(|| body.index_of(instr.y as *const Instr));
        Self { op, instr, arg: body.sites[index].arg, inputs: inputs.into(), outputs: outputs.into(), target, work }
    }

    /// Whether the next statement can follow it, at once or after a resumption.
    pub fn falls_through(&self) -> bool {
        !matches!(self.op, Op::Jump | Op::Return | Op::Leave)
    }

    /// Whether it is compiled the same way whatever it has seen, and even if it has never run.
    pub fn needs_no_profile(&self) -> bool {
        use Op::*;
        matches!(
            self.op,
            Counter(_) | Move | Swap | Discard | TakeLocal | CheckBound | MakeCell | CopyClosure | Jump | MakeGenerator
        )
    }

    pub fn comparison(&self) -> CompareOp {
        CompareOp::ALL[usize::from(self.instr.n % 8)]
    }

    /// The keyword names of a call.
    pub fn keywords(&self) -> &[Obj] {
        // SAFETY: a call's `y` is null or a tuple, which its code object keeps alive.
        unsafe { krait_vm::language::quick::exact::<Tuple>(Word(if self.instr.y == 0 { 1 } else { self.instr.y })) }
            .map_or(&[], Tuple::as_slice)
    }
}
