//! The `_opcode` module, which describes the instruction set.
//!
//! Invariant: `co_code` is never specialised in place, so no specialised opcode is valid.

use krait_bytecode::oparg::{BinaryOperator, Intrinsic1, Intrinsic2, SpecialMethod};
use krait_bytecode::{Opcode, PseudoOpcode};
use krait_object::prelude::*;

pub(crate) const MODULE: ModuleDef =
    ModuleDef { name: "_opcode", doc: "Facts about the bytecode's instructions.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.set("ENABLE_SPECIALIZATION", 0)?;
    module.set("ENABLE_SPECIALIZATION_FT", 0)?;
    module.add_functions::<Functions>()
}

/// Calls a method of whichever kind of opcode has the number.
macro_rules! ask {
    ($number:expr, $($call:tt)*) => {
        (u8::try_from($number).ok().and_then(Opcode::from_u8).map(|opcode| opcode.$($call)*))
            .or_else(|| u16::try_from($number).ok().and_then(PseudoOpcode::from_u16).map(|opcode| opcode.$($call)*))
    };
}

macro_rules! with_predicates {
    ($($(#[$doc:meta])* $predicate:ident)*; $($rest:tt)*) => {
        #[py_functions]
        impl Functions {
            $($(#[$doc])*
            fn $predicate(#[arg(named)] opcode: i32) -> bool {
                ask!(opcode, $predicate()) == Some(true)
            })*

            $($rest)*
        }
    };
}

with_predicates! {
    /// Return whether the opcode uses its argument.
    has_arg
    /// Return whether the opcode loads a constant.
    has_const
    /// Return whether the opcode's argument is a name.
    has_name
    /// Return whether the opcode's argument is a jump target.
    has_jump
    /// Return whether the opcode uses a cell or a free variable.
    has_free
    /// Return whether the opcode uses a local variable.
    has_local
    /// Return whether the opcode opens an exception handler.
    has_exc;

    /// Return whether there is an opcode with this number.
    fn is_valid(#[arg(named)] opcode: i32) -> bool {
        ask!(opcode, name()).is_some()
    }

    /// Return by how much an instruction changes the depth of the stack.
    fn stack_effect(opcode: i32, #[arg(none)] oparg: Option<i32>, #[arg(keyword, none)] jump: Option<&Obj>) -> PyResult<i64> {
        let jump = jump.map_or(Some(true), Obj::as_bool).ok_or_else(|| value_error!("stack_effect: jump must be False, True or None"))?;
        let stack_use = ask!(opcode, nominal_stack_use(oparg.unwrap_or(0) as u32));
        let (popped, pushed) = stack_use.ok_or_else(|| value_error!("invalid opcode or oparg"))?;
        Ok(if Self::has_exc(opcode) && !jump { 0 } else { pushed as i64 - popped as i64 })
    }

    /// Return the name and the symbol of each operator of BINARY_OP.
    fn get_nb_ops() -> Vec<(String, &'static str)> {
        let words = |letter: char| letter.is_uppercase().then_some('_').into_iter().chain([letter.to_ascii_uppercase()]);
        let name = |operator| "NB".chars().chain(format!("{operator:?}").chars().flat_map(words)).collect();
        BinaryOperator::ALL.iter().map(|operator| (name(operator), operator.text())).collect()
    }

    /// Return the names of the functions of CALL_INTRINSIC_1.
    fn get_intrinsic1_descs() -> Vec<&'static str> {
        ["INTRINSIC_1_INVALID"].into_iter().chain(Intrinsic1::ALL.iter().map(|each| each.text())).collect()
    }

    /// Return the names of the functions of CALL_INTRINSIC_2.
    fn get_intrinsic2_descs() -> Vec<&'static str> {
        ["INTRINSIC_2_INVALID"].into_iter().chain(Intrinsic2::ALL.iter().map(|each| each.text())).collect()
    }

    /// Return the names of the methods that LOAD_SPECIAL loads.
    fn get_special_method_names() -> Vec<&'static str> {
        SpecialMethod::ALL.iter().map(|each| each.text()).collect()
    }

    /// Return None, since no statistics are kept.
    fn get_specialization_stats() {}

    /// Raise RuntimeError, since bytecode has no executors.
    fn get_executor(#[arg(named, name = "code")] _code: &Obj, #[arg(name = "offset")] _offset: i32) -> PyResult<()> {
        Err(error!(RuntimeError, "Executors not available in this build"))
    }
}
