//! `Decimal`: its construction, its comparison with other numbers, and its conversions.

use std::borrow::Cow;

use krait_decimal::condition::{FLOAT_OPERATION, INVALID_OPERATION};
use krait_decimal::{Decimal, Kind, Notation, Rounding, UBig};
use krait_numeric::IBig;
use krait_object::prelude::*;
use krait_object::types::Complex;

use crate::convert::{self, find_operand, operand};
use crate::{chosen, current, state};

/// The modulus of the hashes of all numbers.
const HASH_PRIME: u64 = (1 << 61) - 1;

/// A decimal floating-point number, made exactly from a string, an int, a float or a tuple.
#[py_class("decimal.Decimal", subclassable)]
pub struct Number(pub Decimal);

impl Number {
    #[inline(always)]
    pub fn wrap(number: Decimal) -> Obj {
        Ref::new(Self(number)).into()
    }

    fn convert_for(class: &Type, number: Decimal) -> PyResult<Obj> {
        if class.is_exactly::<Self>() { Ok(Self::wrap(number)) } else { class.as_obj().call1(&Self::wrap(number)) }
    }

    fn signed(&self, magnitude: UBig) -> Obj {
        let magnitude = IBig::from(magnitude);
        Obj::big_int(if self.0.negative { -magnitude } else { magnitude })
    }

    fn check_finite(&self, target: &str) -> PyResult<()> {
        match self.0.kind {
            Kind::Finite => Ok(()),
            Kind::Infinite => Err(error!(OverflowError, "cannot convert Infinity to {target}")),
            _ => Err(value_error!("cannot convert NaN to {target}")),
        }
    }

    fn to_int(&self, rounding: Rounding) -> PyResult<Obj> {
        self.check_finite("integer")?;
        Ok(self.signed(self.0.rescaled(0, rounding).map_err(|_| memory_error())?.0.coefficient))
    }

    /// Two decimals that compare as this number and another of any kind do.
    #[cold]
    fn comparable(&self, other: &Obj, op: CompareOp) -> PyResult<Option<(Decimal, Decimal)>> {
        let complex = other.cast::<Complex>().filter(|complex| op.is_equality() && complex.imag == 0.0);
        if let Some(real) = other.float_value().or(complex.map(|complex| complex.real)) {
            let context = current()?;
            if op.is_equality() {
                context.flags.update(|flags| flags | FLOAT_OPERATION)
            } else {
                context.signal(FLOAT_OPERATION)?
            }
            return Ok(Some((self.0.clone(), real.into())));
        }
        if !state().rational.get().map_or(Ok(false), |rational| other.is_instance(rational))? {
            return Ok(None);
        }
        let part = |name| Ok::<_, Exc>(operand(&other.get_attr(name)?)?.into_owned());
        let coefficient = &self.0.coefficient * part(name!("denominator"))?.coefficient;
        Ok(Some((Decimal { coefficient, ..self.0 }, part(name!("numerator"))?)))
    }

    pub fn power(a: &Obj, b: &Obj, modulus: &Obj) -> PyResult<Obj> {
        match (find_operand(a), find_operand(b), find_operand(modulus)) {
            (Some(a), Some(b), found) if found.is_some() || modulus.is_none() => {
                current()?.raise_to(&a, &b, found.as_deref())
            }
            _ => Ok(not_implemented()),
        }
    }
}

#[py_methods]
impl Number {
    fn __new__(class: &Type, #[arg(named)] value: Option<&Obj>, #[arg(none)] context: Option<&Obj>) -> PyResult<Obj> {
        if context.is_some() {
            chosen(context)?;
        }
        let number = match value {
            Some(value) if class.is_exactly::<Self>() && value.exact::<Self>().is_some() => return Ok(value.clone()),
            Some(value) if let Some(small) = value.small_int() => small.into(),
            Some(value) => convert::exact(value, context)?,
            None => Decimal::default(),
        };
        if class.is_exactly::<Self>() {
            Ok(Self::wrap(number))
        } else {
            Ref::new_of(class, Self(number)).map(Obj::from)
        }
    }

    /// The exact value of a float or an int.
    #[py(classmethod)]
    fn from_float(class: &Type, f: &Obj) -> PyResult<Obj> {
        Self::convert_for(class, convert::from_real(f).ok_or_else(|| type_error!("argument must be int or float"))?)
    }

    /// The exact value of a float, an int or a Decimal.
    #[py(classmethod)]
    fn from_number(class: &Type, number: &Obj) -> PyResult<Obj> {
        if class.is_exactly::<Self>() && number.exact::<Self>().is_some() {
            return Ok(number.clone());
        }
        Self::convert_for(class, convert::from_real(number).map_or_else(|| operand(number).map(Cow::into_owned), Ok)?)
    }

    fn __str__(&self) -> PyResult<Obj> {
        if let Some(text) = self.0.brief().and_then(|brief| Str::from_ascii(brief.plain_text(&mut [0; 32])?)) {
            return Ok(text.into());
        }
        let may_have_exponent = !(-6..=0).contains(&self.0.exponent);
        Ok(Text::ascii(&self.0.to_text(Notation::Scientific, may_have_exponent && current()?.capitals.get()))
            .into_obj())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("Decimal('{}')", self.0.to_text(Notation::Scientific, current()?.capitals.get())))
    }

    fn __format__(&self, specification: &Obj, locale: Option<&Obj>) -> PyResult<TextBuf> {
        let specification = specification.cast::<Str>().ok_or_else(|| type_error!("format arg must be str"))?;
        crate::format::format(&self.0, specification.text(), locale)
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        if let Some(order) = other.exact::<Self>().and_then(|other| self.0.compare(&other.0)) {
            return Ok(Obj::bool(op.holds(order)));
        }
        let (a, b) = match find_operand(other) {
            Some(other) => (Cow::Borrowed(&self.0), other),
            None if let Some((a, b)) = self.comparable(other, op)? => (Cow::Owned(a), Cow::Owned(b)),
            None => return Ok(not_implemented()),
        };
        let order = a.compare(&b);
        if order.is_none() && (!op.is_equality() || a.kind == Kind::SignalingNan || b.kind == Kind::SignalingNan) {
            current()?.signal(INVALID_OPERATION)?;
        }
        Ok(Obj::bool(op.holds(order)))
    }

    fn __hash__(this: &Ref<Self>) -> PyResult<i64> {
        let magnitude = match this.0.kind {
            Kind::Finite => this.0.residue(HASH_PRIME) as i64,
            Kind::Infinite => krait_numeric::hash::hash_f64(f64::INFINITY),
            Kind::Nan => return Ok(this.as_obj().identity_hash()),
            Kind::SignalingNan => return Err(type_error!("Cannot hash a signaling NaN value")),
        };
        Ok(krait_numeric::hash::hash_i64(if this.0.negative { -magnitude } else { magnitude }))
    }

    fn __bool__(&self) -> bool {
        !self.0.is_zero()
    }

    fn __divmod__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        let (Some(a), Some(b)) = (find_operand(this), find_operand(other)) else { return Ok(not_implemented()) };
        current()?.divide_with_remainder(&a, &b)
    }

    fn __rdivmod__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__divmod__(other, this)
    }

    fn __pow__(this: &Obj, other: &Obj, modulus: &Obj) -> PyResult<Obj> {
        Self::power(this, other, modulus)
    }

    fn __rpow__(this: &Obj, other: &Obj, modulus: &Obj) -> PyResult<Obj> {
        Self::power(other, this, modulus)
    }

    /// The number times other plus third, rounded once.
    fn fma(&self, #[arg(named)] other: &Obj, third: &Obj, #[arg(none)] context: Option<&Obj>) -> PyResult<Obj> {
        let (context, other, third) = (chosen(context)?, operand(other)?, operand(third)?);
        context.run(|operation| operation.fma(&self.0, &other, &third))
    }

    fn __int__(&self) -> PyResult<Obj> {
        self.to_int(Rounding::Down)
    }

    fn __trunc__(&self) -> PyResult<Obj> {
        self.to_int(Rounding::Down)
    }

    fn __floor__(&self) -> PyResult<Obj> {
        self.to_int(Rounding::Floor)
    }

    fn __ceil__(&self) -> PyResult<Obj> {
        self.to_int(Rounding::Ceiling)
    }

    fn __round__(&self, ndigits: Option<&Obj>) -> PyResult<Obj> {
        let Some(places) = ndigits else { return self.to_int(Rounding::HalfEven) };
        if !places.is_a::<Int>() {
            return Err(type_error!("optional arg must be an integer"));
        }
        let like = Decimal::unfitted(false, UBig::ONE, (places.parse::<isize>()? as i64).saturating_neg());
        current()?.run(|operation| operation.quantize(&self.0, &like))
    }

    fn __float__(&self) -> PyResult<f64> {
        if self.0.kind == Kind::SignalingNan {
            Err(value_error!("cannot convert signaling NaN to float"))
        } else {
            Ok(self.0.to_f64())
        }
    }

    fn __complex__(&self) -> PyResult<Ref<Complex>> {
        Ok(Ref::new(Complex { real: self.__float__()?, imag: 0.0 }))
    }

    /// The numerator and the positive denominator of the value, in lowest terms.
    fn as_integer_ratio(&self) -> PyResult<(Obj, UBig)> {
        self.check_finite("integer ratio")?;
        self.0.ratio().map(|(numerator, denominator)| (self.signed(numerator), denominator)).map_err(|_| memory_error())
    }

    /// The sign, the digits and the exponent.
    fn as_tuple(&self) -> PyResult<Obj> {
        let (number, mut text) = (&self.0, String::new());
        if !number.is_nan() || !number.coefficient.is_zero() {
            number.write_digits(&mut text);
        }
        let digits = Tuple::from_fn(text.len(), |index| (text.as_bytes()[index] - b'0').into_obj());
        let exponent = if number.is_finite() {
            number.exponent.into_obj()
        } else {
            ["F", "N", "n"][number.kind as usize - 1].into_obj()
        };
        state().tuple_class.get().into_obj().call(&[Obj::int(number.negative.into()), digits.into(), exponent])
    }

    /// The exponent of the leading digit.
    fn adjusted(&self) -> i64 {
        if self.0.is_finite() { self.0.adjusted() } else { 0 }
    }

    /// The number itself.
    fn canonical(this: Obj) -> Obj {
        this
    }

    /// The number itself.
    fn conjugate(this: Obj) -> Obj {
        this
    }

    /// True, since every number is.
    fn is_canonical(&self) -> bool {
        true
    }

    /// Ten.
    fn radix(&self) -> Obj {
        Self::wrap(10.into())
    }

    #[py(getter)]
    fn real(this: Obj) -> Obj {
        this
    }

    #[py(getter)]
    fn imag(&self) -> Obj {
        Self::wrap(Decimal::default())
    }

    fn __copy__(this: Obj) -> Obj {
        this
    }

    fn __deepcopy__(this: Obj, _memo: &Obj) -> Obj {
        this
    }

    fn __reduce__(this: &Ref<Self>) -> PyResult<Obj> {
        Ok((this.as_obj().class(), Tuple::new([this.__str__()?])).into_obj())
    }

    fn __sizeof__(this: &Ref<Self>) -> usize {
        this.as_obj().class().basic_size()
            + Some(size_of_val(this.0.coefficient.as_words())).filter(|&size| size > 16).unwrap_or(0)
    }
}
