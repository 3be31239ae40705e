//! The functions of `math` that take floats.

use krait_builtins_numbers::{to_whole, truncate};
use krait_numeric::Error;
use krait_numeric::math::{self, check_binary, gamma, libm};
use krait_object::prelude::*;
use krait_text::format::FloatRepr;

use super::check_tolerances;

/// What it means when a function of a finite number gives an infinity.
#[derive(Clone, Copy)]
enum Infinity {
    Pole,
    Overflow,
}

#[inline(always)]
fn check(x: f64, result: f64, infinity: Infinity, domain: &str) -> PyResult<f64> {
    #[cold]
    fn diagnose(x: f64, result: f64, infinity: Infinity, domain: &str) -> PyResult<f64> {
        match infinity {
            _ if x.is_nan() || (x.is_infinite() && result.is_infinite()) => Ok(result),
            Infinity::Overflow if result.is_infinite() => Err(Error::RANGE.into()),
            _ => Err(value_error!("expected {domain}, got {}", FloatRepr::new(x).as_str())),
        }
    }
    if result.is_finite() { Ok(result) } else { diagnose(x, result, infinity, domain) }
}

const ANY: &str = "a real number";
const FINITE: &str = "a finite input";
const UNIT_RANGE: &str = "a number in range from -1 up to 1";
const NOT_A_POLE: &str = "a noninteger or positive integer";

macro_rules! elementary {
    ($($name:ident = $function:path, $infinity:ident, $domain:expr, $doc:tt;)*) => {
        #[py_functions]
        impl Elementary {
            $(
                #[doc = $doc]
                fn $name(x: f64) -> PyResult<f64> {
                    check(x, $function(x), Infinity::$infinity, $domain)
                }
            )*
        }
    };
}

elementary! {
    sqrt = f64::sqrt, Pole, "a nonnegative input", "The square root.";
    cbrt = f64::cbrt, Pole, ANY, "The cube root.";
    fabs = f64::abs, Pole, ANY, "The absolute value, as a float.";
    exp = f64::exp, Overflow, ANY, "e to the power x.";
    exp2 = f64::exp2, Overflow, ANY, "2 to the power x.";
    expm1 = f64::exp_m1, Overflow, ANY, "exp(x) - 1, accurate even for small x.";
    log1p = f64::ln_1p, Pole, "argument value > -1", "log(1 + x), accurate even for small x.";
    sin = f64::sin, Pole, FINITE, "The sine of x radians.";
    cos = f64::cos, Pole, FINITE, "The cosine of x radians.";
    tan = f64::tan, Pole, FINITE, "The tangent of x radians.";
    asin = f64::asin, Pole, UNIT_RANGE, "The inverse sine, from -pi/2 to pi/2.";
    acos = f64::acos, Pole, UNIT_RANGE, "The inverse cosine, from 0 to pi.";
    atan = f64::atan, Pole, ANY, "The inverse tangent, from -pi/2 to pi/2.";
    sinh = f64::sinh, Overflow, ANY, "The hyperbolic sine.";
    cosh = f64::cosh, Overflow, ANY, "The hyperbolic cosine.";
    tanh = f64::tanh, Pole, ANY, "The hyperbolic tangent.";
    asinh = libm::asinh, Pole, ANY, "The inverse hyperbolic sine.";
    acosh = libm::acosh, Pole, "argument value not less than 1", "The inverse hyperbolic cosine.";
    atanh = libm::atanh, Pole, "a number between -1 and 1", "The inverse hyperbolic tangent.";
    erf = libm::erf, Pole, ANY, "The error function.";
    erfc = libm::erfc, Pole, ANY, "1 - erf(x), accurate even for large x.";
    gamma = gamma::gamma, Overflow, NOT_A_POLE, "The gamma function.";
    lgamma = gamma::ln_gamma, Overflow, NOT_A_POLE, "The natural logarithm of the absolute value of gamma(x).";
}

#[inline]
fn logarithm(x: &Obj, log: fn(f64) -> f64) -> PyResult<f64> {
    match x.int_view() {
        Some(IntView::Small(int @ 1..)) => Ok(log(int as f64)),
        Some(int) => Ok(math::log_of_int(&int.to_big(), log)?),
        None => x.to_f64().and_then(|x| check(x, log(x), Infinity::Pole, "a positive input")),
    }
}

#[inline]
fn round_towards(x: &Obj, method: &Ref<Str>, direction: i64) -> PyResult<Obj> {
    match x.exact_float() {
        Some(x) => to_whole(x, direction),
        None => x.call_special(method, &[])?.map_or_else(|| to_whole(x.to_f64()?, direction), Ok),
    }
}

#[py_functions]
impl Reals {
    /// The greatest integer that is not larger than x.
    fn floor(x: &Obj) -> PyResult<Obj> {
        round_towards(x, name!("__floor__"), -1)
    }

    /// The least integer that is not smaller than x.
    fn ceil(x: &Obj) -> PyResult<Obj> {
        round_towards(x, name!("__ceil__"), 1)
    }

    /// The nearest integer towards zero.
    fn trunc(x: &Obj) -> PyResult<Obj> {
        let refuse = || type_error!("type {} doesn't define __trunc__ method", x.class().name());
        x.exact_float().map_or_else(|| x.call_special(name!("__trunc__"), &[])?.ok_or_else(refuse), truncate)
    }

    /// The logarithm to a base, which is e by default.
    fn log(x: &Obj, base: Option<&Obj>) -> PyResult<f64> {
        let (log, divisor) = (logarithm(x, f64::ln)?, base.map_or(Ok(1.0), |base| logarithm(base, f64::ln))?);
        if divisor == 0.0 { Err(Error::DIVISION_BY_ZERO.into()) } else { Ok(log / divisor) }
    }

    /// The logarithm to base 2.
    fn log2(x: &Obj) -> PyResult<f64> {
        logarithm(x, f64::log2)
    }

    /// The logarithm to base 10.
    fn log10(x: &Obj) -> PyResult<f64> {
        logarithm(x, f64::log10)
    }

    /// x to the power y, as a float.
    fn pow(x: f64, y: f64) -> PyResult<f64> {
        Ok(math::pow(x, y)?)
    }

    /// The angle of the point (x, y), from -pi to pi.
    fn atan2(y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    /// The size of x with the sign of y.
    fn copysign(x: f64, y: f64) -> f64 {
        x.copysign(y)
    }

    /// The remainder of x / y with the sign of x, as in C.
    fn fmod(x: f64, y: f64) -> PyResult<f64> {
        Ok(check_binary(x, y, x % y)?)
    }

    /// x minus the nearest multiple of y.
    fn remainder(x: f64, y: f64) -> PyResult<f64> {
        Ok(check_binary(x, y, libm::remainder(x, y))?)
    }

    /// x * y + z, rounded once.
    fn fma(x: f64, y: f64, z: f64) -> PyResult<f64> {
        Ok(math::fma(x, y, z)?)
    }

    /// The pair (m, e) with x == m * 2**e and 0.5 <= abs(m) < 1, or (x, 0) if there is none.
    fn frexp(x: f64) -> (f64, i32) {
        math::frexp(x)
    }

    /// x * 2**i.
    fn ldexp(x: f64, i: &Obj) -> PyResult<f64> {
        let exponent = i.int_view().ok_or_else(|| type_error!("Expected an int as second argument to ldexp."))?;
        Ok(math::ldexp(x, exponent.clamped())?)
    }

    /// The fractional and integer parts, as floats with the sign of x.
    fn modf(x: f64) -> (f64, f64) {
        math::modf(x)
    }

    /// Convert radians to degrees.
    fn degrees(x: f64) -> f64 {
        x.to_degrees()
    }

    /// Convert degrees to radians.
    fn radians(x: f64) -> f64 {
        x.to_radians()
    }

    /// Whether x is neither an infinity nor a NaN.
    fn isfinite(x: f64) -> bool {
        x.is_finite()
    }

    /// Whether x is an infinity of either sign.
    fn isinf(x: f64) -> bool {
        x.is_infinite()
    }

    /// Whether x is a NaN.
    fn isnan(x: f64) -> bool {
        x.is_nan()
    }

    /// Whether a and b differ by at most rel_tol times the larger, or by at most abs_tol.
    fn isclose(
        #[arg(named)] a: f64,
        b: f64,
        #[arg(keyword, default = 1e-09)] rel_tol: f64,
        #[arg(default = 0.0)] abs_tol: f64,
    ) -> PyResult<bool> {
        check_tolerances(rel_tol, abs_tol)?;
        Ok(a == b
            || a.is_finite()
                && b.is_finite()
                && math::within_tolerance((a - b).abs(), [a.abs(), b.abs()], rel_tol, abs_tol))
    }

    /// The float that lies so many steps, by default one, after x on the way to y.
    fn nextafter(x: f64, y: f64, #[arg(keyword, none)] steps: Option<krait_numeric::IBig>) -> PyResult<f64> {
        let Some(steps) = steps else { return Ok(math::next_after(x, y, None)) };
        let steps = steps.as_ubig().ok_or_else(|| value_error!("steps must be a non-negative integer"))?;
        Ok(math::next_after(x, y, Some(steps.try_into().unwrap_or(u64::MAX))))
    }

    /// The value of the least significant bit of x.
    fn ulp(x: f64) -> f64 {
        math::ulp(x)
    }
}
