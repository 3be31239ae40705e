//! The methods of `complex`.
//!
//! Invariant: a real operand stays real, rather than gaining a zero imaginary part that could turn an
//! infinity into NaN or flip the sign of a zero.

use krait_numeric::complex::{Complex as Number, ParseError, parse};
use krait_numeric::hash::hash_complex;
use krait_object::native::Signature;
use krait_object::prelude::*;
use krait_object::protocol::warn_of_subclass;
use krait_object::types::Complex;
use krait_text::format::{complex_repr, format_complex};

use self::Operand::{Full, Real};
use crate::text::{format_number, to_ascii};
use crate::{as_instance_of, float, operators};

#[derive(Clone, Copy)]
enum Operand {
    Real(f64),
    Full(Number),
}

impl Operand {
    fn widened(self) -> Number {
        match self {
            Real(value) => value.into(),
            Full(value) => value,
        }
    }
}

fn number(complex: &Complex) -> Number {
    Number::new(complex.real, complex.imag)
}

#[inline]
fn operand(value: &Obj) -> PyResult<Option<Operand>> {
    value.cast::<Complex>().map_or_else(|| Ok(float::operand(value)?.map(Real)), |value| Ok(Some(Full(number(value)))))
}

fn add(a: Operand, b: Operand) -> PyResult<Obj> {
    let sum = match (a, b) {
        (Full(a), Real(b)) | (Real(b), Full(a)) => Number::new(a.re + b, a.im),
        _ => a.widened() + b.widened(),
    };
    Ok(sum.into_obj())
}

fn subtract(a: Operand, b: Operand) -> PyResult<Obj> {
    let difference = match (a, b) {
        (Real(a), Full(b)) => Number::new(a - b.re, -b.im),
        _ => a.widened() - b.widened(),
    };
    Ok(difference.into_obj())
}

fn multiply(a: Operand, b: Operand) -> PyResult<Obj> {
    let product = match (a, b) {
        (Full(a), Real(b)) | (Real(b), Full(a)) => a.scale(b),
        _ => a.widened() * b.widened(),
    };
    Ok(product.into_obj())
}

fn divide(a: Operand, b: Operand) -> PyResult<Obj> {
    let quotient = match (a, b) {
        (_, Real(b)) => a.widened().divide_by_real(b),
        (Real(a), Full(b)) => b.divide_real(a),
        (Full(a), Full(b)) => a.divide(b),
    };
    Ok(quotient?.into_obj())
}

operators! {
    Complex, ComplexOperators, operand:
    __add__ __radd__ = add;
    __sub__ __rsub__ = subtract;
    __mul__ __rmul__ = multiply;
    __truediv__ __rtruediv__ = divide;
}

/// What `__complex__` gives, if there is such a method.
fn by_special_method(value: &Obj) -> PyResult<Option<Number>> {
    let Some(result) = value.call_special(name!("__complex__"), &[])? else { return Ok(None) };
    let complaint = || format!("__complex__ returned non-complex (type {})", result.class().name());
    let complex = result.cast::<Complex>().ok_or_else(|| exc::TypeError.with(complaint()))?;
    if result.exact::<Complex>().is_none() {
        warn_of_subclass(&complaint(), "complex")?;
    }
    Ok(Some(number(complex)))
}

/// Converts any number: through `__complex__`, or else as a real.
pub fn to_complex(value: &Obj) -> PyResult<Number> {
    match value.cast::<Complex>() {
        Some(complex) => Ok(number(complex)),
        None => by_special_method(value)?.map_or_else(|| value.to_f64().map(Number::from), Ok),
    }
}

/// `complex(value)`.
fn convert(value: &Obj) -> PyResult<Number> {
    if let Some(string) = value.cast::<Str>() {
        return parse(&to_ascii(string)).or_else(|error| match error {
            ParseError::Malformed => Err(value_error!("complex() arg is a malformed string")),
            ParseError::MisplacedUnderscore => {
                Err(value_error!("could not convert string to complex: {}", value.repr()?))
            }
        });
    }
    match by_special_method(value)? {
        Some(converted) => Ok(converted),
        None if float::is_real(value) => value.float_by_class().map(Number::from),
        None => Err(type_error!("complex() argument must be a string or a number, not {}", value.class().name())),
    }
}

/// One part of `complex(real, imag)`. A complex value is deprecated there, but still works.
fn part(value: &Obj, name: &str) -> PyResult<Operand> {
    if !value.word().is_pointer() {
        return value.to_f64().map(Real);
    }
    let complaint = || format!("complex() argument '{name}' must be a real number, not {}", value.class().name());
    let complex =
        if name == "real" { by_special_method(value)? } else { value.cast::<Complex>().map(|value| number(value)) };
    match complex {
        Some(complex) if name == "real" && float::is_real(value) => Ok(Full(complex)),
        Some(complex) => interpreter().warn(&exc::DeprecationWarning, &complaint()).map(|()| Full(complex)),
        None if float::is_real(value) => value.float_by_class().map(Real),
        None => Err(exc::TypeError.with(complaint())),
    }
}

fn from_parts(real: Option<&Obj>, imag: Option<&Obj>) -> PyResult<Number> {
    let real = real.map_or(Ok(Real(0.0)), |real| part(real, "real"))?;
    let Some(imag) = imag.map(|imag| part(imag, "imag")).transpose()? else { return Ok(real.widened()) };
    let mut result = Number::new(real.widened().re, imag.widened().re);
    if let Full(imag) = imag {
        result.re -= imag.im;
    }
    if let Full(real) = real {
        result.im += real.im;
    }
    Ok(result)
}

fn exact(this: &Obj) -> PyResult<Obj> {
    if this.exact::<Complex>().is_some() { Ok(this.clone()) } else { to_complex(this).map(IntoObj::into_obj) }
}

#[py_methods(Complex)]
impl ComplexMethods {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Obj> {
        const SIGNATURE: Signature = Signature {
            names: "complex real imag",
            class: None,
            positional_only: 0,
            positional: 2,
            required: 0,
            takes_rest: false,
            takes_keywords: false,
            position_of: |name| [b"real", b"imag"].iter().position(|known| name == *known),
        };
        // One positional argument is a conversion; the same value given by name is a real part.
        let value = match (SIGNATURE.bind(args)?, args.names()) {
            ([Some(only), None], None) if only.exact::<Complex>().is_some() && class.is_exactly::<Complex>() => {
                return Ok(only.clone());
            }
            ([Some(only), None], None) => convert(only)?,
            ([real, imag], _) => from_parts(real, imag)?,
        };
        Ok(Ref::new_of(class, Complex { real: value.re, imag: value.im })?.into())
    }

    fn __repr__(this: &Complex) -> PyResult<TextBuf> {
        Ok(complex_repr(this.real, this.imag)?)
    }

    fn __hash__(this: &Ref<Complex>) -> i64 {
        hash_complex(float::hash_part(this.real, this.as_obj()), float::hash_part(this.imag, this.as_obj()))
    }

    fn __richcmp__(this: &Complex, other: &Obj, op: CompareOp) -> Obj {
        match other.cast::<Complex>() {
            _ if !op.is_equality() => not_implemented(),
            Some(other) => Obj::bool((number(this) == number(other)) == (op == CompareOp::Eq)),
            None => float::compare_with(if this.imag == 0.0 { this.real } else { f64::NAN }, other, op),
        }
    }

    fn __bool__(this: &Complex) -> bool {
        !number(this).is_zero()
    }

    fn __neg__(this: &Complex) -> Number {
        -number(this)
    }

    fn __pos__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    fn __abs__(this: &Complex) -> PyResult<f64> {
        Ok(number(this).abs()?)
    }

    fn __pow__(this: &Obj, exponent: &Obj, modulus: &Obj) -> PyResult<Obj> {
        let Some((base, exponent)) = operand(this)?.zip(operand(exponent)?) else { return Ok(not_implemented()) };
        if !modulus.is_none() {
            return Err(value_error!("complex modulo"));
        }
        Ok(base.widened().pow(exponent.widened())?.into_obj())
    }

    fn __rpow__(this: &Obj, base: &Obj, modulus: &Obj) -> PyResult<Obj> {
        Self::__pow__(base, this, modulus)
    }

    /// The value as an exact complex.
    fn __complex__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    fn __getnewargs__(this: &Complex) -> (f64, f64) {
        (this.real, this.imag)
    }

    /// Format the number as the spec says.
    fn __format__(this: &Ref<Complex>, format_spec: Text<'_>) -> PyResult<Obj> {
        format_number(this.as_obj(), format_spec, '\0', |out, spec, locale| {
            Ok(format_complex(out, (this.real, this.imag), spec, locale, &this.as_obj().class().name())?)
        })
    }

    /// Convert a number; unlike the constructor, this refuses text.
    #[py(classmethod)]
    fn from_number(class: &Type, number: &Obj) -> PyResult<Obj> {
        as_instance_of::<Complex>(class, exact(number)?)
    }

    /// The number with the sign of its imaginary part reversed.
    fn conjugate(this: &Complex) -> Number {
        number(this).conjugate()
    }

    /// The real part.
    #[py(member)]
    fn real(this: &Complex) -> f64 {
        this.real
    }

    /// The imaginary part.
    #[py(member)]
    fn imag(this: &Complex) -> f64 {
        this.imag
    }
}
