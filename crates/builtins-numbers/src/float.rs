//! The methods of `float`.
//!
//! Invariant: arithmetic rounds an int operand to a float first, but comparison is exact.

use krait_numeric::float::{self, Power};
use krait_numeric::{Error, compare, hash, int};
use krait_object::class::Slot;
use krait_object::prelude::*;
use krait_text::format::{FloatRepr, format_float};

use crate::text::{format_number, literal_text};
use crate::{as_instance_of, operators};

/// The value of a float or an int.
#[inline(always)]
pub fn operand(value: &Obj) -> PyResult<Option<f64>> {
    value.float_value().map_or_else(|| value.int_view().map(IntView::to_f64).transpose(), |value| Ok(Some(value)))
}

#[inline(always)]
fn dividing<T: IntoObj>(divide: impl Fn(f64, f64) -> T) -> impl Fn(f64, f64) -> PyResult<Obj> {
    move |a, b| if b == 0.0 { Err(Error::DIVISION_BY_ZERO.into()) } else { Ok(divide(a, b).into_obj()) }
}

#[inline(always)]
fn plain(function: impl Fn(f64, f64) -> f64) -> impl Fn(f64, f64) -> PyResult<Obj> {
    move |a, b| Ok(Obj::float(function(a, b)))
}

operators! {
    Float, FloatOperators, operand:
    __add__ __radd__ = plain(|a, b| a + b);
    __sub__ __rsub__ = plain(|a, b| a - b);
    __mul__ __rmul__ = plain(|a, b| a * b);
    __truediv__ __rtruediv__ = dividing(|a, b| a / b);
    __floordiv__ __rfloordiv__ = dividing(float::floor_div);
    __mod__ __rmod__ = dividing(float::floor_mod);
    __divmod__ __rdivmod__ = dividing(|a, b| (float::floor_div(a, b), float::floor_mod(a, b)));
}

pub fn power(base: f64, exponent: f64) -> PyResult<Obj> {
    Ok(match float::pow(base, exponent)? {
        Power::Real(power) => power.into_obj(),
        Power::Complex(power) => power.into_obj(),
    })
}

/// `int(value)`.
#[inline]
pub fn truncate(value: f64) -> PyResult<Obj> {
    int::f64_to_i64(value).map_or_else(|| Ok(float::truncate(value)?.into_obj()), |small| Ok(Obj::int(small)))
}

/// `math.floor(value)` if the direction is -1, and `math.ceil(value)` if it is 1.
#[inline]
pub fn to_whole(value: f64, direction: i64) -> PyResult<Obj> {
    // Baseline x86-64 has no rounding instruction, but converts to an integer in one.
    let Some(inner) = int::f64_to_i64(value) else { return truncate(value) };
    let falls_short = (value - inner as f64) * direction as f64 > 0.0;
    Ok(Obj::int(inner + direction * i64::from(falls_short)))
}

pub fn round(value: f64, digits: Option<&Obj>) -> PyResult<Obj> {
    match digits {
        None => truncate(value.round_ties_even()),
        Some(digits) => Ok(float::round(value, digits.to_clamped()? as i64)?.into_obj()),
    }
}

/// The hash of a float, or of one part of a complex number. A NaN takes its owner's identity.
pub fn hash_part(value: f64, owner: &Obj) -> i64 {
    if value.is_nan() { owner.identity_hash() } else { hash::hash_f64(value) }
}

/// Compares exactly with a float or an int.
pub fn compare_with(value: f64, other: &Obj, op: CompareOp) -> Obj {
    match (other.float_value(), other.int_view()) {
        (Some(other), _) => Obj::bool(op.apply(value, other)),
        (_, Some(IntView::Small(other))) => Obj::bool(op.swapped().holds(compare::i64_with_f64(other, value))),
        (_, Some(IntView::Big(other))) => Obj::bool(op.swapped().holds(compare::big_with_f64(other, value))),
        _ => not_implemented(),
    }
}

/// Whether `__float__` or `__index__` can convert it.
pub fn is_real(value: &Obj) -> bool {
    value.class().slots().has(Slot::Float) || value.has_index()
}

/// `float(value)`.
fn convert(value: &Obj) -> PyResult<f64> {
    if let Some(int) = value.small_int() {
        return Ok(int as f64);
    }
    if is_real(value) {
        return value.float_by_class();
    }
    let refuse = || type_error!("float() argument must be a string or a real number, not '{}'", value.class().name());
    match float::parse::parse(&literal_text(value).ok_or_else(refuse)?) {
        Some(parsed) => Ok(parsed),
        None => Err(value_error!("could not convert string to float: {}", value.repr()?)),
    }
}

/// The object itself if it is an exact float, so that a NaN keeps its identity.
fn exact(this: &Obj) -> PyResult<Obj> {
    // Malformed bytecode can pass the null of a call, which claims this class and has no value.
    let value = this.float_value().ok_or_else(|| type_error!("a float is required"))?;
    Ok(if this.exact_float().is_some() { this.clone() } else { Obj::float(value) })
}

#[py_methods(Float)]
impl FloatMethods {
    fn __new__(class: &Type, x: Option<&Obj>) -> PyResult<Obj> {
        match x {
            Some(x) if x.exact_float().is_some() && class.is_exactly::<Float>() => Ok(x.clone()),
            _ => Float::new_of(class, x.map_or(Ok(0.0), convert)?),
        }
    }

    fn __repr__(this: f64) -> Ref<Str> {
        Str::new(FloatRepr::new(this).as_str())
    }

    fn __hash__(this: &Obj) -> PyResult<i64> {
        Ok(hash_part(this.to_f64()?, this))
    }

    fn __richcmp__(this: f64, other: &Obj, op: CompareOp) -> Obj {
        compare_with(this, other, op)
    }

    fn __bool__(this: f64) -> bool {
        this != 0.0
    }

    fn __neg__(this: f64) -> f64 {
        -this
    }

    fn __pos__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    fn __abs__(this: f64) -> f64 {
        this.abs()
    }

    fn __int__(this: f64) -> PyResult<Obj> {
        truncate(this)
    }

    fn __float__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    fn __pow__(this: &Obj, exponent: &Obj, modulus: &Obj) -> PyResult<Obj> {
        if !modulus.is_none() {
            return Err(type_error!("pow() 3rd argument not allowed unless all arguments are integers"));
        }
        operand(this)?.zip(operand(exponent)?).map_or(Ok(not_implemented()), |(base, exponent)| power(base, exponent))
    }

    fn __rpow__(this: &Obj, base: &Obj, modulus: &Obj) -> PyResult<Obj> {
        Self::__pow__(base, this, modulus)
    }

    /// The nearest integer towards zero.
    fn __trunc__(this: f64) -> PyResult<Obj> {
        truncate(this)
    }

    /// The greatest integer that is not larger.
    fn __floor__(this: f64) -> PyResult<Obj> {
        to_whole(this, -1)
    }

    /// The least integer that is not smaller.
    fn __ceil__(this: f64) -> PyResult<Obj> {
        to_whole(this, 1)
    }

    /// Round to ndigits decimal places, or to an int if ndigits is None. Ties go to the even choice.
    fn __round__(this: f64, #[arg(none)] ndigits: Option<&Obj>) -> PyResult<Obj> {
        round(this, ndigits)
    }

    fn __getnewargs__(this: f64) -> (f64,) {
        (this,)
    }

    /// Format the float as the spec says.
    fn __format__(this: &Obj, format_spec: Text<'_>) -> PyResult<Obj> {
        format_number(this, format_spec, '\0', |out, spec, locale| Ok(format_float(out, this.to_f64()?, spec, locale)?))
    }

    /// How this machine stores a C "double" or "float".
    #[py(classmethod)]
    fn __getformat__(_: &Type, typestr: &str) -> PyResult<&'static str> {
        if !matches!(typestr, "double" | "float") {
            return Err(value_error!("__getformat__() argument 1 must be 'double' or 'float'"));
        }
        Ok(if cfg!(target_endian = "little") { "IEEE, little-endian" } else { "IEEE, big-endian" })
    }

    /// Convert a real number; unlike the constructor, this refuses text.
    #[py(classmethod)]
    fn from_number(class: &Type, number: &Obj) -> PyResult<Obj> {
        let value = if number.exact_float().is_some() { number.clone() } else { Obj::float(number.to_f64()?) };
        as_instance_of::<Float>(class, value)
    }

    /// The float itself, which is its own complex conjugate.
    fn conjugate(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// The exact value as a numerator and a positive denominator, in lowest terms.
    ///
    /// ```text
    /// >>> (2.75).as_integer_ratio()
    /// (11, 4)
    /// ```
    fn as_integer_ratio(this: f64) -> PyResult<Obj> {
        Ok(float::as_integer_ratio(this)?.into_obj())
    }

    /// Whether the float is finite and has no fractional part.
    fn is_integer(this: f64) -> bool {
        this.fract() == 0.0
    }

    /// The exact value in hexadecimal.
    ///
    /// ```text
    /// >>> (3.0).hex()
    /// '0x1.8000000000000p+1'
    /// ```
    fn hex(this: f64) -> String {
        float::hex::to_hex(this)
    }

    /// Read a float written in hexadecimal.
    ///
    /// ```text
    /// >>> float.fromhex('0x1.4p3')
    /// 10.0
    /// ```
    #[py(classmethod)]
    fn fromhex(class: &Type, string: &str) -> PyResult<Obj> {
        as_instance_of::<Float>(class, float::hex::from_hex(string.as_bytes())?.into_obj())
    }

    /// The real part: the float itself.
    #[py(getter)]
    fn real(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// The imaginary part: 0.0.
    #[py(getter)]
    fn imag(_: &Obj) -> f64 {
        0.0
    }
}
