//! The operations that are methods of both `Decimal` and `Context`, each listed once.

use std::cmp::Ordering;

use krait_decimal::{Brief, Context as Settings, Decimal, Kind, Notation, Operation, Outcome, Result};
use krait_object::prelude::*;

use crate::context::{Context, parse_rounding};
use crate::convert::{find_operand, operand};
use crate::number::Number;
use crate::{chosen, current, recent};

pub fn install() {
    extend::<Number, NumberOperations>();
    extend::<Context, ContextOperations>();
}

fn ordinal(order: Ordering) -> Obj {
    Number::wrap((order as i64).into())
}

/// Runs an operation of a number, with the rounding and in the context that it was given.
#[inline]
fn with_rounding(
    rounding: Option<&Obj>,
    context: Option<&Obj>,
    work: impl FnOnce(&mut Operation) -> Result<Decimal>,
) -> PyResult<Obj> {
    let (context, rounding) = (chosen(context)?, rounding.map(parse_rounding).transpose()?);
    context.run(|operation| operation.rounding(rounding.unwrap_or(operation.context.rounding), work))
}

type Work = fn(&mut Operation, &Decimal, &Decimal) -> Result<Decimal>;

#[inline(always)]
fn brief(value: &Obj) -> Option<Brief> {
    value.small_int().map_or_else(|| value.exact::<Number>()?.0.brief(), |small| Some(small.into()))
}

/// The result of an operation, if its operands and its result are short enough for `quick`.
#[inline(always)]
fn briefly(
    context: &Context,
    a: &Obj,
    b: &Obj,
    quick: impl FnOnce(Brief, Brief, &Settings) -> Outcome,
) -> Option<PyResult<Obj>> {
    let (result, conditions) = quick(brief(a)?, brief(b)?, &context.settings.get())?;
    Some(context.signal(conditions).map(|()| Number::wrap(result.into())))
}

#[inline(always)]
fn operator(a: &Obj, b: &Obj, quick: impl FnOnce(Brief, Brief, &Settings) -> Outcome, work: Work) -> PyResult<Obj> {
    #[inline(never)]
    fn in_general(a: &Obj, b: &Obj, work: Work) -> PyResult<Obj> {
        let (Some(a), Some(b)) = (find_operand(a), find_operand(b)) else { return Ok(not_implemented()) };
        current()?.run(|operation| work(operation, &a, &b))
    }
    recent().and_then(|context| briefly(&context, a, b, quick)).unwrap_or_else(|| in_general(a, b, work))
}

#[inline(never)]
fn binary_in(context: &Context, x: &Obj, y: &Obj, work: Work) -> PyResult<Obj> {
    let (x, y) = (operand(x)?, operand(y)?);
    context.run(|operation| work(operation, &x, &y))
}

macro_rules! operations {
    (
        unary { $($unary:ident $unary_doc:literal,)* }
        binary { $($binary:ident $binary_doc:literal,)* }
        integral { $($integral:ident $integral_work:ident $integral_doc:literal,)* }
        signs { $($sign:ident $sign_slot:ident $sign_doc:literal,)* }
        operators { $($operator:ident $operator_work:ident $slot:ident $reflected:ident $operator_doc:literal,)* }
        facts { $($fact:ident |$x:ident| $fact_body:expr, $fact_doc:literal,)* }
        facts_in_context { $($judged:ident |$y:ident, $context:ident| $judged_body:expr, $judged_doc:literal,)* }
        relations { $($relation:ident |$a:ident, $b:ident| $relation_body:expr, $relation_doc:literal,)* }
    ) => {
        #[py_methods(Number)]
        impl NumberOperations {
            $(#[doc = $unary_doc]
            fn $unary(this: &Number, #[arg(named, none)] context: Option<&Obj>) -> PyResult<Obj> {
                chosen(context)?.run(|operation| operation.$unary(&this.0))
            })*

            $(#[doc = $binary_doc]
            fn $binary(this: &Number, #[arg(named)] other: &Obj, #[arg(none)] context: Option<&Obj>) -> PyResult<Obj> {
                let (context, other) = (chosen(context)?, operand(other)?);
                context.run(|operation| operation.$binary(&this.0, &other))
            })*

            $(#[doc = $integral_doc]
            fn $integral(this: &Number, #[arg(named, none)] rounding: Option<&Obj>, #[arg(none)] context: Option<&Obj>) -> PyResult<Obj> {
                with_rounding(rounding, context, |operation| operation.$integral_work(&this.0))
            })*

            $(fn $sign_slot(this: &Number) -> PyResult<Obj> {
                current()?.run(|operation| operation.$sign(&this.0))
            })*

            $(fn $slot(this: &Obj, other: &Obj) -> PyResult<Obj> {
                operator(this, other, Brief::$operator_work, Operation::$operator_work)
            }

            fn $reflected(this: &Obj, other: &Obj) -> PyResult<Obj> {
                Self::$slot(other, this)
            })*

            $(#[doc = $fact_doc]
            fn $fact(this: &Number) -> Obj {
                let $x = &this.0;
                IntoObj::into_obj($fact_body)
            })*

            $(#[doc = $judged_doc]
            fn $judged(this: &Number, #[arg(named, none)] context: Option<&Obj>) -> PyResult<Obj> {
                let ($y, $context) = (&this.0, chosen(context)?);
                Ok(IntoObj::into_obj($judged_body))
            })*

            $(#[doc = $relation_doc]
            fn $relation(this: &Number, #[arg(named)] other: &Obj, #[arg(none)] context: Option<&Obj>) -> PyResult<Obj> {
                let (_, $a, $b) = (chosen(context)?, &this.0, operand(other)?);
                Ok(IntoObj::into_obj($relation_body))
            })*

            /// The number, rounded to the exponent of another.
            fn quantize(
                this: &Ref<Number>,
                #[arg(named)] exp: &Obj,
                #[arg(none)] rounding: Option<&Obj>,
                #[arg(none)] context: Option<&Obj>,
            ) -> PyResult<Obj> {
                if let Some(context) = context.map_or_else(recent, |context| context.exact().cloned())
                    && let Ok(rounding) = rounding.map_or(Ok(context.settings.get().rounding), parse_rounding)
                    && let Some(result) =
                        briefly(&context, this.as_obj(), exp, |a, like, usual| a.quantize(like, &Settings { rounding, ..*usual }))
                {
                    return result;
                }
                let like = operand(exp)?;
                with_rounding(rounding, context, |operation| operation.quantize(&this.0, &like))
            }
        }

        context_operations! {
            unary { $($unary $unary $unary_doc,)* $($integral $integral_work $integral_doc,)* $($sign $sign $sign_doc,)* }
            binary { $($binary $binary_doc,)* }
            common {
                $($operator $operator_work $operator_doc,)*
                quantize quantize "The first number, rounded to the exponent of the second.",
            }
            {
                $(#[doc = $fact_doc]
                fn $fact(_: &Context, x: &Obj) -> PyResult<Obj> {
                    let $x = operand(x)?;
                    Ok(IntoObj::into_obj($fact_body))
                })*

                $(#[doc = $judged_doc]
                fn $judged($context: &Context, x: &Obj) -> PyResult<Obj> {
                    let $y = operand(x)?;
                    Ok(IntoObj::into_obj($judged_body))
                })*

                $(#[doc = $relation_doc]
                fn $relation(_: &Context, x: &Obj, y: &Obj) -> PyResult<Obj> {
                    let ($a, $b) = (operand(x)?, operand(y)?);
                    Ok(IntoObj::into_obj($relation_body))
                })*
            }
        }
    };
}

macro_rules! context_operations {
    (
        unary { $($unary:ident $unary_work:ident $unary_doc:literal,)* }
        binary { $($binary:ident $binary_doc:literal,)* }
        common { $($common:ident $common_work:ident $common_doc:literal,)* }
        { $($others:tt)* }
    ) => {
        #[py_methods(Context)]
        impl ContextOperations {
            $(#[doc = $unary_doc]
            fn $unary(this: &Context, x: &Obj) -> PyResult<Obj> {
                operand(x).and_then(|x| this.run(|operation| operation.$unary_work(&x)))
            })*

            $(#[doc = $binary_doc]
            fn $binary(this: &Context, x: &Obj, y: &Obj) -> PyResult<Obj> {
                binary_in(this, x, y, Operation::$binary)
            })*

            $(#[doc = $common_doc]
            fn $common(this: &Context, x: &Obj, y: &Obj) -> PyResult<Obj> {
                briefly(this, x, y, Brief::$common_work).unwrap_or_else(|| binary_in(this, x, y, Operation::$common_work))
            })*

            $($others)*
        }
    };
}

operations! {
    unary {
        exp "e to the power of the number.",
        ln "The natural logarithm.",
        log10 "The logarithm to base ten.",
        logb "The exponent of the leading digit.",
        logical_invert "The number with its zeros and ones exchanged.",
        next_minus "The next smaller number that the context can hold.",
        next_plus "The next greater number that the context can hold.",
        normalize "The number without trailing zeros.",
        sqrt "The square root.",
    }
    binary {
        compare "-1, 0 or 1 as the first number is less, equal or greater; or NaN.",
        compare_signal "Like compare(), but any NaN is an invalid operation.",
        logical_and "The digitwise and of two numbers of zeros and ones.",
        logical_or "The digitwise or of two numbers of zeros and ones.",
        logical_xor "The digitwise exclusive or of two numbers of zeros and ones.",
        max "The greater number.",
        max_mag "The number that is further from zero.",
        min "The lesser number.",
        min_mag "The number that is nearer to zero.",
        next_toward "The first number's neighbour in the direction of the second.",
        remainder_near "The remainder after the nearest whole quotient.",
        rotate "The first number with its digits rotated left by the second.",
        scaleb "The first number with the second added to its exponent.",
        shift "The first number with its digits shifted left by the second.",
    }
    integral {
        to_integral to_integral_value "The number, rounded to a whole one without any signal.",
        to_integral_value to_integral_value "The number, rounded to a whole one without any signal.",
        to_integral_exact to_integral_exact "The number, rounded to a whole one, with the signals of rounding.",
    }
    signs {
        abs __abs__ "The absolute value.",
        minus __neg__ "The negated number.",
        plus __pos__ "The number, rounded.",
    }
    operators {
        add add __add__ __radd__ "The sum.",
        subtract subtract __sub__ __rsub__ "The difference.",
        multiply multiply __mul__ __rmul__ "The product.",
        divide divide __truediv__ __rtruediv__ "The quotient.",
        divide_int divide_whole __floordiv__ __rfloordiv__ "The whole part of the quotient.",
        remainder remainder __mod__ __rmod__ "The remainder, with the sign of the dividend.",
    }
    facts {
        is_finite |x| x.is_finite(), "Whether the number is neither infinite nor NaN.",
        is_infinite |x| x.is_infinite(), "Whether the number is infinite.",
        is_nan |x| x.is_nan(), "Whether the number is a NaN of either kind.",
        is_qnan |x| x.kind == Kind::Nan, "Whether the number is a quiet NaN.",
        is_snan |x| x.kind == Kind::SignalingNan, "Whether the number is a signaling NaN.",
        is_signed |x| x.negative, "Whether the number has a minus sign.",
        is_zero |x| x.is_zero(), "Whether the number is zero.",
        copy_abs |x| Number::wrap(x.with_sign(false)), "The number without its sign, unrounded.",
        copy_negate |x| Number::wrap(x.with_sign(!x.negative)), "The number with the other sign, unrounded.",
    }
    facts_in_context {
        is_normal |x, context| x.is_normal(&context.settings.get()), "Whether the number is finite, and neither zero nor subnormal.",
        is_subnormal |x, context| x.is_subnormal(&context.settings.get()), "Whether the number is too small to have all its digits.",
        number_class |x, context| x.class(&context.settings.get()), "The sign and the kind of the number, as text.",
        to_eng_string |x, context| x.to_text(Notation::Engineering, context.capitals.get()), "The number as text, with any exponent a multiple of three.",
    }
    relations {
        compare_total |a, b| ordinal(a.compare_total(&b)), "Compare representations, so that even NaNs have an order.",
        compare_total_mag |a, b| ordinal(a.compare_total_magnitudes(&b)), "Like compare_total(), without the signs.",
        copy_sign |a, b| Number::wrap(a.with_sign(b.negative)), "The first number with the sign of the second.",
        same_quantum |a, b| a.has_same_quantum(&b), "Whether two numbers have the same exponent.",
    }
}
