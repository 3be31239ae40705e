//! The constant pool, and the rewrites of instructions whose operands are all constants.
//!
//! Invariant: a constant keeps its index until the unused ones are dropped. The first is never dropped, since it may
//! be a docstring.

use indexmap::IndexSet;
use krait_bytecode::Location;
use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::BinaryOperator;
use rustc_hash::FxBuildHasher;

use super::graph::{Graph, Instruction, Op, Pseudo, Real};
use crate::Arena;
use crate::ast::UnaryOperator;
use crate::codegen::STACK_GUIDELINE;
use crate::constant::{Constant, fold};

/// Shorter list and set displays are built item by item.
const MIN_CONSTANT_DISPLAY: usize = 3;

#[derive(Default)]
pub(crate) struct ConstantPool<'a>(IndexSet<Constant<'a>, FxBuildHasher>);

impl<'a> ConstantPool<'a> {
    pub(crate) fn add(&mut self, constant: Constant<'a>) -> u32 {
        self.0.insert_full(constant).0 as u32
    }

    fn loaded_by(&self, instruction: &Instruction) -> Option<Constant<'a>> {
        match instruction.op {
            Real(LoadConst) => Some(self.0[instruction.arg as usize]),
            Real(LoadSmallInt) => Some(Constant::Int(instruction.arg.into())),
            _ => None,
        }
    }

    fn make_load(&mut self, instruction: &mut Instruction, constant: Constant<'a>) {
        match constant {
            Constant::Int(small @ 0..=255) => instruction.set(LoadSmallInt, small as u32),
            _ => instruction.set(LoadConst, self.add(constant)),
        }
    }
}

/// Folds the last instruction of `code` with the constant loads before it.
pub(super) struct Folder<'f, 'a> {
    pub arena: &'a Arena,
    pub pool: &'f mut ConstantPool<'a>,
    pub code: &'f mut [Instruction],
}

impl<'a> Folder<'_, 'a> {
    /// The instructions before the last, nearest first, without the `NOP`s.
    fn preceding(&self) -> impl Iterator<Item = (usize, &Instruction)> {
        self.code.iter().enumerate().rev().skip(1).filter(|(_, instruction)| instruction.op != Real(Nop))
    }

    /// The values of the last instruction's operands, and where their loads start, if all are constants.
    fn operands(&self, count: usize) -> Option<(Vec<Constant<'a>>, usize)> {
        let mut values = Vec::new();
        let mut start = self.code.len() - 1;
        for (index, instruction) in self.preceding().take(count) {
            values.push(self.pool.loaded_by(instruction)?);
            start = index;
        }
        values.reverse();
        (values.len() == count).then_some((values, start))
    }

    /// Replaces everything from `start` on by a load of `result`.
    fn replace(&mut self, start: usize, result: Constant<'a>) -> Option<()> {
        let (last, loads) = self.code[start..].split_last_mut()?;
        for load in loads.iter_mut().filter(|load| load.op != Real(Nop)) {
            load.erase();
            load.location = Location::NONE;
        }
        self.pool.make_load(last, result);
        Some(())
    }

    fn frozen(&self, ordered: bool, items: &[Constant<'a>]) -> Constant<'a> {
        if ordered {
            Constant::Tuple(self.arena.alloc_slice_copy(items))
        } else {
            Constant::frozen_set(self.arena, items)
        }
    }

    pub fn unary(&mut self, operator: UnaryOperator) -> Option<()> {
        let (operands, start) = self.operands(1)?;
        self.replace(start, fold::unary(self.arena, operator, operands[0])?)
    }

    pub fn binary(&mut self, arg: u32) -> Option<()> {
        let (operands, start) = self.operands(2)?;
        self.replace(start, fold::binary(self.arena, BinaryOperator::from_arg(arg)?, operands[0], operands[1])?)
    }

    pub fn tuple(&mut self, length: usize) -> Option<()> {
        let (items, start) = self.operands(length).filter(|_| length <= STACK_GUIDELINE)?;
        self.replace(start, self.frozen(true, &items))
    }

    /// A long tuple, list or set, which was built one item at a time; the last instruction adds the last item, or
    /// converts the list to a tuple.
    pub fn appended(&mut self) -> Option<()> {
        let last = self.code.last()?;
        let (build, add) = if last.op == Real(SetAdd) { (BuildSet, SetAdd) } else { (BuildList, ListAppend) };
        let mut items = Vec::new();
        let mut preceding = (last.op == Real(add)).then_some((0, last)).into_iter().chain(self.preceding());
        let start = loop {
            match preceding.next()? {
                (start, &Instruction { op, arg: 0, .. }) if op == Real(build) => break start,
                (_, &Instruction { op, arg: 1, .. }) if op == Real(add) => {
                    items.push(self.pool.loaded_by(preceding.next()?.1)?);
                }
                _ => return None,
            }
        };
        drop(preceding);
        items.reverse();
        if let Some(adding) = self.code.last_mut().filter(|last| last.op == Real(add)) {
            adding.location = Location::NONE;
        }
        self.replace(start, self.frozen(build == BuildList, &items))
    }

    /// A list or set display. One that is `only_read`, by a loop or by `in`, need not be mutable.
    pub fn display(&mut self, only_read: bool) -> Option<()> {
        let end = self.code.len() - 1;
        let build = self.code[end];
        let (length, is_list) = (build.arg as usize, build.op == Real(BuildList));
        if length > STACK_GUIDELINE || length < MIN_CONSTANT_DISPLAY && !only_read {
            return None;
        }
        let Some((items, start)) = self.operands(length) else {
            return (only_read && is_list).then(|| self.code[end].op = Real(BuildTuple));
        };
        self.replace(start, self.frozen(is_list, &items))?;
        if !only_read {
            let constant = self.code[end].arg;
            self.code[end - 2].location = build.location;
            self.code[end - 2].set(build.op, 0);
            self.code[end - 1].set(LoadConst, constant);
            self.code[end].set(if is_list { ListExtend } else { SetUpdate }, 1);
        }
        Some(())
    }
}

/// Rewrites `x is None` followed by a branch; `code` starts at the load of `None`.
fn branch_on_none(code: &mut [Instruction]) {
    let [load, test, rest @ ..] = code else { return };
    let branch = match rest {
        [conversion, branch, ..] if conversion.op == Real(ToBool) => {
            conversion.erase();
            branch
        }
        [branch, ..] => branch,
        [] => return,
    };
    let jumps_if_none = match branch.op {
        Real(PopJumpIfTrue) => test.arg == 0,
        Real(PopJumpIfFalse) => test.arg != 0,
        _ => return,
    };
    branch.op = Real(if jumps_if_none { PopJumpIfNone } else { PopJumpIfNotNone });
    load.erase();
    test.erase();
}

impl Graph {
    /// Decides the tests and branches whose operand is a constant.
    pub fn simplify_constant_uses(&mut self, pool: &mut ConstantPool) {
        for code in self.blocks.iter_mut().map(|block| &mut block.instructions) {
            let mut on_top = None;
            for index in 0..code.len() {
                let instruction = &mut code[index];
                if (instruction.op, instruction.arg) != (Real(Copy), 1) {
                    on_top = pool.loaded_by(instruction);
                    if let Some(small @ Constant::Int(0..=255)) = on_top {
                        pool.make_load(instruction, small);
                    }
                }
                let (Some(constant), [load, next, ..]) = (on_top, &mut code[index..]) else { continue };
                match next.op {
                    op @ (Real(PopJumpIfFalse | PopJumpIfTrue) | Pseudo(JumpIfFalse | JumpIfTrue)) => {
                        if matches!(op, Real(_)) {
                            load.erase();
                        }
                        if constant.is_true() == matches!(op, Real(PopJumpIfTrue) | Pseudo(JumpIfTrue)) {
                            next.op = Op::from(Jump);
                        } else {
                            next.erase();
                        }
                    }
                    Real(IsOp) if constant == Constant::None => branch_on_none(&mut code[index..]),
                    Real(ToBool) => {
                        load.erase();
                        pool.make_load(next, Constant::Bool(constant.is_true()));
                    }
                    _ => {}
                }
            }
        }
    }

    pub fn remove_unused_constants<'a>(&mut self, pool: ConstantPool<'a>) -> Vec<Constant<'a>> {
        let mut new_index: Vec<Option<u32>> = (0..pool.0.len()).map(|index| (index == 0).then_some(0)).collect();
        for load in self.instructions_mut().filter(|each| each.op == Real(LoadConst)) {
            new_index[load.arg as usize] = Some(0);
        }
        let mut used = Vec::new();
        for (constant, slot) in pool.0.into_iter().zip(&mut new_index).filter(|(_, slot)| slot.is_some()) {
            *slot = Some(used.len() as u32);
            used.push(constant);
        }
        for load in self.instructions_mut().filter(|each| each.op == Real(LoadConst)) {
            load.arg = new_index[load.arg as usize].unwrap_or_default();
        }
        used
    }
}
