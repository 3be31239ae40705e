//! The methods of `int`.
//!
//! Invariant: results are exact ints, whatever subclass the receiver has.

mod convert;
mod operators;

pub use convert::{int_digits, to_int};
use krait_numeric::binary::ByteOrder;
use krait_numeric::int::{big, bytes};
use krait_object::prelude::*;
use krait_object::types::ByteArray;
use krait_text::format::{format_float, format_int, format_small_int};
pub use operators::IntOperators;

use crate::as_instance_of;
use crate::text::format_number;

fn exact(this: &Obj) -> PyResult<Obj> {
    this.to_index()
}

fn byte_order(name: &str) -> PyResult<ByteOrder> {
    match name {
        "big" => Ok(ByteOrder::Big),
        "little" => Ok(ByteOrder::Little),
        _ => Err(value_error!("byteorder must be either 'little' or 'big'")),
    }
}

fn parse_in_base(source: &Obj, base: &Obj) -> PyResult<Obj> {
    let base = u32::try_from(base.to_clamped()?).ok().filter(|base| matches!(base, 0 | 2..=36));
    let base = base.ok_or_else(|| value_error!("int() base must be >= 2 and <= 36, or 0"))?;
    let is_text = source.is_a::<Str>() || source.is_a::<Bytes>() || source.is_a::<ByteArray>();
    let parsed = if is_text { convert::from_literal(source, base) } else { None };
    parsed.unwrap_or_else(|| Err(type_error!("int() can't convert non-string with explicit base")))
}

/// The contents of `bytes(source)`, except that an int is no length here.
fn bytes_of(source: &Obj) -> PyResult<Vec<u8>> {
    let class = source.class();
    if class.lookup(name!("__bytes__")).is_none()
        && (source.is_a::<Str>() || !source.is_iterable() && !source.has_buffer())
    {
        return Err(type_error!("cannot convert '{}' object to bytes", class.name()));
    }
    Ok(Bytes::class().as_obj().call1(source)?.parse::<&Bytes>()?.to_vec())
}

#[py_methods(Int)]
impl IntMethods {
    fn __new__(class: &Type, x: Option<&Obj>, #[arg(named)] base: Option<&Obj>) -> PyResult<Obj> {
        let value = match (x, base) {
            (Some(x), None) => to_int(x)?,
            (Some(x), Some(base)) => parse_in_base(x, base)?,
            (None, None) => Obj::int(0),
            (None, Some(_)) => return Err(type_error!("int() missing string argument")),
        };
        if class.is_exactly::<Int>() { Ok(value) } else { Int::new_of(class, value.parse()?) }
    }

    fn __repr__(this: IntView<'_>) -> PyResult<Obj> {
        convert::repr(this)
    }

    fn __hash__(this: IntView<'_>) -> i64 {
        this.hash()
    }

    fn __richcmp__(this: IntView<'_>, other: &Obj, op: CompareOp) -> Obj {
        match (this, other.int_view()) {
            (IntView::Small(a), Some(IntView::Small(b))) => Obj::bool(op.apply(a, b)),
            (IntView::Big(a), Some(IntView::Big(b))) => Obj::bool(op.holds(a.cmp(b))),
            (_, Some(other)) => Obj::bool(op.apply(this.to_big(), other.to_big())),
            (_, None) => not_implemented(),
        }
    }

    fn __bool__(this: IntView<'_>) -> bool {
        this != IntView::Small(0)
    }

    fn __neg__(this: IntView<'_>) -> PyResult<Obj> {
        make_room_for(this, 1)?;
        Ok(this.to_i64().and_then(i64::checked_neg).map_or_else(|| Obj::big_int(-&*this.to_big()), Obj::int))
    }

    fn __invert__(this: IntView<'_>) -> PyResult<Obj> {
        make_room_for(this, 1)?;
        Ok(this.to_i64().map_or_else(|| Obj::big_int(!&*this.to_big()), |value| Obj::int(!value)))
    }

    fn __abs__(this: &Obj) -> PyResult<Obj> {
        let value = this.parse::<IntView>()?;
        if value.is_negative() { Self::__neg__(value) } else { exact(this) }
    }

    fn __pos__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    fn __int__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    fn __index__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    fn __float__(this: IntView<'_>) -> PyResult<f64> {
        this.to_f64()
    }

    fn __pow__(this: &Obj, exponent: &Obj, modulus: &Obj) -> PyResult<Obj> {
        operators::power(this, exponent, modulus)
    }

    fn __rpow__(this: &Obj, base: &Obj, modulus: &Obj) -> PyResult<Obj> {
        operators::power(base, this, modulus)
    }

    /// The integer itself.
    fn __trunc__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// The integer itself.
    fn __floor__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// The integer itself.
    fn __ceil__(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// The nearest multiple of 10 ** -ndigits; ties go to the even one.
    fn __round__(this: &Obj, #[arg(none)] ndigits: Option<&Obj>) -> PyResult<Obj> {
        match ndigits.map_or(Ok(0), Obj::to_clamped)? {
            0.. => exact(this),
            digits => Ok(big::round(&this.parse()?, digits as i64)?.into_obj()),
        }
    }

    fn __getnewargs__(this: &Obj) -> PyResult<(Obj,)> {
        Ok((exact(this)?,))
    }

    /// Format the integer as the spec says.
    fn __format__(this: &Obj, format_spec: Text<'_>) -> PyResult<Obj> {
        let value = this.parse::<IntView>()?;
        format_number(this, format_spec, 'd', |out, spec, locale| {
            Ok(match (value, spec.radix()) {
                (IntView::Small(value), _) => format_small_int(out, value, spec, locale),
                (_, Some(radix)) => {
                    format_int(out, value.is_negative(), int_digits(value, radix)?.as_bytes(), spec, locale)
                }
                (_, None) => format_float(out, value.to_f64()?, spec, locale),
            }?)
        })
    }

    /// The size in bytes, with the digits counted as sys.int_info describes them.
    fn __sizeof__(this: &Obj) -> PyResult<usize> {
        Ok(this.class().basic_size() + 4 * Self::bit_length(this.parse()?).div_ceil(30).max(1))
    }

    /// The integer itself, which is its own complex conjugate.
    fn conjugate(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// How many binary digits the absolute value has.
    ///
    /// ```text
    /// >>> (255).bit_length(), (-256).bit_length()
    /// (8, 9)
    /// ```
    fn bit_length(this: IntView<'_>) -> usize {
        match this {
            IntView::Small(value) => (u64::BITS - value.unsigned_abs().leading_zeros()) as usize,
            IntView::Big(value) => big::bit_length(value),
        }
    }

    /// How many binary digits of the absolute value are ones.
    ///
    /// ```text
    /// >>> (0b10110).bit_count()
    /// 3
    /// ```
    fn bit_count(this: IntView<'_>) -> usize {
        match this {
            IntView::Small(value) => value.unsigned_abs().count_ones() as usize,
            IntView::Big(value) => big::bit_count(value),
        }
    }

    /// The pair (self, 1).
    ///
    /// ```text
    /// >>> (-7).as_integer_ratio()
    /// (-7, 1)
    /// ```
    fn as_integer_ratio(this: &Obj) -> PyResult<(Obj, i64)> {
        Ok((exact(this)?, 1))
    }

    /// Always True; floats have this method too.
    fn is_integer(_: &Obj) -> bool {
        true
    }

    /// The integer as exactly length bytes, in two's complement if signed.
    fn to_bytes(
        this: IntView<'_>,
        #[arg(named, default = 1)] length: isize,
        #[arg(default = "big")] byteorder: &str,
        #[arg(keyword, default = false)] signed: bool,
    ) -> PyResult<Ref<Bytes>> {
        let order = byte_order(byteorder)?;
        let length = usize::try_from(length).map_err(|_| value_error!("length argument must be non-negative"))?;
        if let (IntView::Small(value), 1..=16) = (this, length) {
            let (value, unused) = (i128::from(value), 128 - 8 * length as u32);
            let fits =
                if signed { value << unused >> unused == value } else { value >= 0 && value.leading_zeros() >= unused };
            match order {
                ByteOrder::Little if fits => return Ok(Bytes::new(&value.to_le_bytes()[..length])),
                ByteOrder::Big if fits => return Ok(Bytes::new(&value.to_be_bytes()[16 - length..])),
                _ => {}
            }
        }
        Bytes::new_of(Bytes::class(), &bytes::to_bytes(&this.to_big(), length, order, signed)?)
    }

    /// The integer that some bytes stand for, in two's complement if signed.
    #[py(classmethod)]
    fn from_bytes(
        class: &Type,
        #[arg(named)] bytes: &Obj,
        #[arg(default = "big")] byteorder: &str,
        #[arg(keyword, default = false)] signed: bool,
    ) -> PyResult<Obj> {
        let order = byte_order(byteorder)?;
        let convert =
            |bytes: &[u8]| krait_object::ensure_room(2 * bytes.len()).map(|()| bytes::from_bytes(bytes, order, signed));
        let value = match bytes.exact::<Bytes>() {
            Some(bytes) => convert(bytes)?,
            None => convert(&bytes_of(bytes)?)?,
        };
        as_instance_of::<Int>(class, value.into_obj())
    }

    /// The real part: the integer itself.
    #[py(getter)]
    fn real(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// The imaginary part: 0.
    #[py(getter)]
    fn imag(_: &Obj) -> i64 {
        0
    }

    /// The numerator in lowest terms: the integer itself.
    #[py(getter)]
    fn numerator(this: &Obj) -> PyResult<Obj> {
        exact(this)
    }

    /// The denominator in lowest terms: 1.
    #[py(getter)]
    fn denominator(_: &Obj) -> i64 {
        1
    }
}

/// Raises `MemoryError` unless there is room for a result some times the size of an int.
pub(crate) fn make_room_for(value: IntView<'_>, times: usize) -> PyResult<()> {
    match value {
        IntView::Small(_) => Ok(()),
        IntView::Big(value) => krait_object::ensure_room(times * size_of_val(value.as_sign_words().1)),
    }
}
