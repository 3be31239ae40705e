//! Special methods that are Python functions, inlined into the statement that calls them.
//!
//! A method that gives anything but the usual kind of result is left to the interpreter at its `return`.

use cranelift_codegen::ir::condcodes::IntCC;

use super::calls::Callee;
use super::prelude::*;
use super::tests::Outcome;
use crate::profile::Guard;

impl Builder<'_> {
    /// Calls the method that the statement has always found in the class of the first of some inputs.
    pub fn call_special(&mut self, after: After, inputs: &[usize]) -> Option<Flow> {
        let [case] =
            <[Case; 1]>::try_from(self.cases()).ok().filter(|[case]| matches!(case.how, How::Special | How::Length))?;
        let (mut object, callee) = (self.input(inputs[0]), Callee::of(self, &case)?);
        self.inlinable(callee.body, false).map(drop).or((after == After::Link).then_some(()))?;
        self.expect_guard(&mut object, Guard { other: 0, ..case.guard });
        if case.guard.other != 0 {
            self.expect_other_operand(case.guard.other);
        }
        let after = if case.how == How::Length { After::Length } else { after };
        let function = match self.statement().op {
            Op::StoreAttr => self.wrapped(&object, &case, PROPERTY_SETTER),
            _ => self.class_attribute(&object, &Case { kept: None, ..case }),
        };
        self.call_function(Callee { function, after, ..callee }, inputs)
    }

    fn expect_other_operand(&mut self, version: u32) {
        let mut right = self.input(1);
        if version != u32::MAX {
            self.expect_guard(&mut right, Guard { version, ..Guard::default() });
        } else if !matches!(right.facts.kind, Kind::Int | Kind::Float) {
            let word = self.word(&mut right);
            let is_number = self.asm.has(word, 7);
            self.guard(is_number);
        }
    }

    /// Checks what the innermost frame is about to return. If its caller makes a test, this gives the flag for that.
    pub fn expect_result(&mut self, after: After) -> Option<Value> {
        let mut value = self.input(0);
        let may_be_any =
            value.facts.version == 0 && matches!(value.facts.kind, Kind::Any | Kind::Pointer | Kind::Exact(_));
        let (holds, flag) = match after {
            After::Operator if may_be_any && !value.is_virtual() => {
                let word = self.word(&mut value);
                (self.asm.differs(word, not_implemented().word().0 as i64), None)
            }
            After::Test => {
                let word = self.word(&mut value);
                let [is_true, is_false] =
                    [TRUE.word(), FALSE.word()].map(|truth| self.asm.equals(word, truth.0 as i64));
                if value.facts.kind == Kind::Bool {
                    return Some(is_true);
                }
                (self.asm.ins().bor(is_true, is_false), Some(is_true))
            }
            After::Length => {
                let word = self.word(&mut value);
                let (is_int, is_natural) = (self.asm.has(word, 1), self.asm.compare(IntCC::SignedGreaterThan, word, 0));
                (self.asm.ins().band(is_int, is_natural), Some(self.asm.differs(word, Word::small(0).0 as i64)))
            }
            _ => return None,
        };
        self.guard_for(Reason::Planned, holds);
        if flag.is_some() {
            self.learn(&mut value, |facts| facts.kind = if after == After::Test { Kind::Bool } else { Kind::Int });
        }
        flag
    }

    /// Ends the statement with what its special method has returned.
    pub fn end_special(&mut self, after: After, result: Val, flag: Option<Value>) -> Flow {
        match (after, flag.filter(|_| self.statement().op != Op::Call)) {
            (_, Some(flag)) => self.decide(Outcome::Flag(flag)),
            (After::Store, _) => {
                self.let_go(result);
                self.drop_inputs();
                Flow::Next
            }
            _ => self.finish(result),
        }
    }
}
