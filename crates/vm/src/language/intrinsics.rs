//! The operations that bytecode selects by number.

use krait_bytecode::flags;
use krait_bytecode::oparg::{CommonConstant, Intrinsic1, Intrinsic2};
use krait_object::prelude::*;

use super::{At, Rule, handling, import};
use crate::Function;

pub fn from_typing(function: &Ref<Str>, operands: &[Obj]) -> PyResult<Obj> {
    interpreter().import_from("_typing", function)?.call(operands)
}

pub fn interpolation(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let conversion = ["s", "r", "a"].get((at.arg as usize >> 2).wrapping_sub(1)).copied();
    let spec = operands.get(2).cloned().unwrap_or_else(|| Str::empty().into());
    from_typing(name!("_make_interpolation"), &[operands[0].clone(), operands[1].clone(), conversion.into_obj(), spec])
}

/// The original `all` and `any`, which the compiler has inlined behind a test for them.
pub fn common_constant(arg: u32) -> Obj {
    match CommonConstant::from_arg(arg) {
        Some(CommonConstant::AssertionError) => exc::AssertionError.class().to_obj(),
        Some(CommonConstant::NotImplementedError) => exc::NotImplementedError.class().to_obj(),
        Some(CommonConstant::All) => interpreter().original_builtin(name!("all")).unwrap_or_default(),
        Some(CommonConstant::Any) => interpreter().original_builtin(name!("any")).unwrap_or_default(),
        _ => Tuple::class().to_obj(),
    }
}

/// A generator may not end by raising the exception that says it is exhausted.
fn hide_stop(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (error, code) = (operands[0].parse::<Exc>()?, at.frame.code());
    let message = match code.flags & (flags::COROUTINE | flags::ASYNC_GENERATOR) {
        flags::ASYNC_GENERATOR if error.matches(&exc::StopAsyncIteration) => {
            "async generator raised StopAsyncIteration"
        }
        _ if !error.matches(&exc::StopIteration) => return Ok(error.into()),
        0 => "generator raised StopIteration",
        flags::COROUTINE => "coroutine raised StopIteration",
        _ => "async generator raised StopIteration",
    };
    Ok(exc::RuntimeError.with(message).caused_by(error).into())
}

pub fn with_one_operand(intrinsic: Intrinsic1) -> Rule {
    match intrinsic {
        Intrinsic1::Print => |_, operands| {
            interpreter()
                .sys
                .get_name(name!("displayhook"))
                .ok_or_else(|| error!(RuntimeError, "lost sys.displayhook"))?
                .call(operands)
        },
        Intrinsic1::ImportStar => import::import_star,
        Intrinsic1::StopIterationError => hide_stop,
        Intrinsic1::AsyncGenWrap => |_, operands| Ok(operands[0].clone()),
        Intrinsic1::UnaryPositive => |_, operands| operands[0].positive(),
        Intrinsic1::ListToTuple => |_, operands| operands[0].to_tuple().map(Obj::from),
        Intrinsic1::TypeVar => |_, operands| from_typing(name!("_make_typevar"), operands),
        Intrinsic1::ParamSpec => |_, operands| from_typing(name!("_make_paramspec"), operands),
        Intrinsic1::TypeVarTuple => |_, operands| from_typing(name!("_make_typevartuple"), operands),
        Intrinsic1::SubscriptGeneric => |_, operands| from_typing(name!("_subscript_generic"), operands),
        Intrinsic1::TypeAlias => |_, operands| from_typing(name!("_make_type_alias"), operands),
    }
}

pub fn with_two_operands(intrinsic: Intrinsic2) -> Rule {
    match intrinsic {
        Intrinsic2::PrepReraiseStar => handling::combine_for_reraise,
        Intrinsic2::TypeVarWithBound => |_, operands| from_typing(name!("_make_bound_typevar"), operands),
        Intrinsic2::TypeVarWithConstraints => |_, operands| from_typing(name!("_make_constrained_typevar"), operands),
        Intrinsic2::SetTypeParamDefault => |_, operands| from_typing(name!("_set_default"), operands),
        Intrinsic2::SetFunctionTypeParams => |_, operands| {
            operands[0].parse::<&Function>()?.type_params.set(Some(operands[1].clone()));
            Ok(operands[0].clone())
        },
    }
}
