//! The builtin functions on numbers.

use krait_object::prelude::*;

use crate::{float, int};

#[inline(always)]
fn with_prefix(number: &Obj, prefix: &str, radix: u32) -> PyResult<Obj> {
    let index = number.to_index()?;
    let value = index.parse::<IntView>()?;
    if let IntView::Small(small) = value {
        let (mut digits, mut text) = ([0; 64], [b'-'; 67]);
        let digits = krait_text::format::small_digits(&mut digits, small.unsigned_abs(), radix);
        text[1..3].copy_from_slice(prefix.as_bytes());
        text[3..3 + digits.len()].copy_from_slice(digits);
        return Ok(Text::Latin1(&text[usize::from(small >= 0)..3 + digits.len()]).into_obj());
    }
    // The digits are copied twice on their way into a string.
    int::make_room_for(value, 3 * 8usize.div_ceil(radix.ilog2() as usize))?;
    Ok([if value.is_negative() { "-" } else { "" }, prefix, &int::int_digits(value, radix)?].concat().into_obj())
}

#[py_functions]
impl NumberFunctions {
    /// The absolute value of a number.
    fn abs(x: &Obj) -> PyResult<Obj> {
        match (x.small_int(), x.exact_float()) {
            (Some(int), _) => Ok(Obj::int(int.abs())),
            (_, Some(float)) => Ok(Obj::float(float.abs())),
            _ => x.absolute(),
        }
    }

    /// An integer in binary, after "0b".
    ///
    /// ```text
    /// >>> bin(-6)
    /// '-0b110'
    /// ```
    fn bin(integer: &Obj) -> PyResult<Obj> {
        with_prefix(integer, "0b", 2)
    }

    /// An integer in octal, after "0o".
    ///
    /// ```text
    /// >>> oct(493)
    /// '0o755'
    /// ```
    fn oct(integer: &Obj) -> PyResult<Obj> {
        with_prefix(integer, "0o", 8)
    }

    /// An integer in hexadecimal, after "0x".
    ///
    /// ```text
    /// >>> hex(255)
    /// '0xff'
    /// ```
    fn hex(integer: &Obj) -> PyResult<Obj> {
        with_prefix(integer, "0x", 16)
    }

    /// The pair (x // y, x % y).
    fn divmod(x: &Obj, y: &Obj) -> PyResult<Obj> {
        x.divmod(y)
    }

    /// base ** exp, or with a modulus, base ** exp % mod computed without the huge power.
    fn pow(#[arg(named)] base: &Obj, exp: &Obj, #[arg(none)] r#mod: Option<Obj>) -> PyResult<Obj> {
        base.power(exp, &r#mod.unwrap_or_default())
    }

    /// Round to ndigits decimal places, or to an int if ndigits is None. Ties go to the even choice.
    fn round(#[arg(named)] number: &Obj, #[arg(none)] ndigits: Option<&Obj>) -> PyResult<Obj> {
        if let Some(value) = number.exact_float() {
            return float::round(value, ndigits);
        }
        let result = number.call_special(name!("__round__"), ndigits.map_or(&[], std::slice::from_ref))?;
        result.ok_or_else(|| type_error!("type {} doesn't define __round__ method", number.class().name()))
    }
}
