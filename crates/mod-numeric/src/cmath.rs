//! `cmath`.
//!
//! Invariant: any number is accepted, and the result is complex even when it has no imaginary part.

use krait_builtins_numbers::to_complex;
use krait_numeric::Error;
use krait_numeric::complex::{Complex, functions};
use krait_numeric::math::within_tolerance;
use krait_object::prelude::*;

use crate::math::{add_constants, check_tolerances};

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Elementary>()?;
    module.add_functions::<Cmath>()?;
    module.set("infj", Complex::new(0.0, f64::INFINITY))?;
    module.set("nanj", Complex::new(0.0, f64::NAN))?;
    add_constants(module)
}

macro_rules! elementary {
    ($($name:ident $doc:tt)*) => {
        #[py_functions]
        impl Elementary {
            $(
                #[doc = $doc]
                fn $name(z: &Obj) -> PyResult<Complex> {
                    Ok(functions::$name(to_complex(z)?)?)
                }
            )*
        }
    };
}

elementary! {
    sqrt "The square root."
    exp "e to the power z."
    log10 "The logarithm to base 10."
    sin "The sine."
    cos "The cosine."
    tan "The tangent."
    asin "The inverse sine."
    acos "The inverse cosine."
    atan "The inverse tangent."
    sinh "The hyperbolic sine."
    cosh "The hyperbolic cosine."
    tanh "The hyperbolic tangent."
    asinh "The inverse hyperbolic sine."
    acosh "The inverse hyperbolic cosine."
    atanh "The inverse hyperbolic tangent."
}

#[py_functions]
impl Cmath {
    /// The logarithm to a base, which is e by default.
    fn log(z: &Obj, base: Option<&Obj>) -> PyResult<Complex> {
        let log = functions::log(to_complex(z)?)?;
        let Some(base) = base else { return Ok(log) };
        Ok(log.divide(functions::log(to_complex(base)?)?).map_err(|_| Error::DOMAIN)?)
    }

    /// The angle of z, from -pi to pi.
    fn phase(z: &Obj) -> PyResult<f64> {
        Ok(to_complex(z)?.phase())
    }

    /// The pair (abs(z), phase(z)).
    fn polar(z: &Obj) -> PyResult<(f64, f64)> {
        let z = to_complex(z)?;
        Ok((z.abs().map_err(|_| Error::RANGE)?, z.phase()))
    }

    /// The number at distance r from zero, at the angle phi.
    fn rect(r: f64, phi: f64) -> PyResult<Complex> {
        Ok(functions::rect(r, phi)?)
    }

    /// Whether both parts are finite.
    fn isfinite(z: &Obj) -> PyResult<bool> {
        to_complex(z).map(Complex::is_finite)
    }

    /// Whether either part is an infinity.
    fn isinf(z: &Obj) -> PyResult<bool> {
        to_complex(z).map(Complex::is_infinite)
    }

    /// Whether either part is a NaN.
    fn isnan(z: &Obj) -> PyResult<bool> {
        to_complex(z).map(Complex::is_nan)
    }

    /// Whether a and b differ by at most rel_tol times the larger, or by at most abs_tol.
    fn isclose(
        #[arg(named)] a: &Obj,
        b: &Obj,
        #[arg(keyword, default = 1e-09)] rel_tol: f64,
        #[arg(default = 0.0)] abs_tol: f64,
    ) -> PyResult<bool> {
        let (a, b) = (to_complex(a)?, to_complex(b)?);
        check_tolerances(rel_tol, abs_tol)?;
        Ok(a == b
            || a.is_finite()
                && b.is_finite()
                && within_tolerance((a - b).norm(), [a.norm(), b.norm()], rel_tol, abs_tol))
    }
}
