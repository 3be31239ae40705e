//! Applies one of the plain functions in `language`.

use super::prelude::*;
use crate::language::{At, Rule};

slow! {
    /// The rule is in `y`, and sees the `c` registers from `b` on. `x` holds the bytecode's argument,
    /// then how many of the operands are consumed, then the number of results.
    pub fn apply(cx) {
        let Instr { b, c, x, y, .. } = *cx.ip;
        let (consumed, results) = (usize::from((x >> 32) as u16), (x >> 48) as usize);
        let operands: &[Obj] = std::slice::from_raw_parts(cx.register(b).cast(), c.into());
        let result = std::mem::transmute::<u64, Rule>(y)(At::new(cx.frame(), x as u32), operands);
        operands[operands.len() - consumed..].iter().rev().for_each(|operand| operand.word().release());
        match (results, result?) {
            (0, _) => {}
            (1, result) => return Ok(cx.store(result)),
            (_, several) => {
                let values = several.exact::<Tuple>().map_or(&[][..], |values| values);
                (0..results).for_each(|index| cx.a().add(index).write(values.get(index).map_or(Word::EMPTY, |value| value.word().retain())));
            }
        }
        Ok(cx.following())
    }
}
