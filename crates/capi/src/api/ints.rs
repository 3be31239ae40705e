//! Ints and bools.

use krait_numeric::IBig;
use krait_numeric::binary::ByteOrder;
use krait_numeric::int::bytes::{from_bytes, to_bytes};
use krait_numeric::ops::BitTest;

use crate::prelude::*;

fn required(value: &Obj) -> PyResult<IntView<'_>> {
    value.int_view().ok_or_else(|| type_error!("an integer is required"))
}

fn unsigned(value: &Obj, when_negative: &str, when_large: &str) -> PyResult<u64> {
    let view = required(value)?;
    let fitting = view.to_i64().map_or_else(|| u64::try_from(&*view.to_big()).ok(), |small| small.try_into().ok());
    fitting.ok_or_else(|| exc::OverflowError.with(if view.is_negative() { when_negative } else { when_large }))
}

fn long_long(value: &Obj) -> PyResult<i64> {
    required(&value.to_index()?)?.to_i64().ok_or_else(|| error!(OverflowError, "int too big to convert"))
}

pub fn low_bits(value: &Obj) -> PyResult<u64> {
    Ok(match required(&value.to_index()?)? {
        IntView::Small(small) => small as u64,
        IntView::Big(big) => krait_numeric::int::big::low_bits(big),
    })
}

unsafe fn with_overflow(value: &Obj, overflow: *mut c_int) -> PyResult<i64> {
    overflow.write(0);
    let index = value.to_index()?;
    let view = required(&index)?;
    Ok(view.to_i64().unwrap_or_else(|| {
        overflow.write(if view.is_negative() { -1 } else { 1 });
        -1
    }))
}

fn order(is_little: bool) -> ByteOrder {
    if is_little { ByteOrder::Little } else { ByteOrder::Big }
}

/// The flags of the functions on native bytes.
mod native {
    pub const DEFAULTS: i32 = -1;
    pub const UNSIGNED: i32 = 4;
    pub const REJECT_NEGATIVE: i32 = 8;
    pub const ALLOW_INDEX: i32 = 16;

    pub fn order(flags: i32) -> super::ByteOrder {
        if flags & 2 != 0 { super::ByteOrder::NATIVE } else { super::order(flags & 1 != 0) }
    }
}

api! {
    fn PyBool_FromLong(value: i64) -> Obj { Obj::bool(value != 0) }
    fn PyLong_FromLong(value: i64) -> Obj { Obj::int(value) }
    fn PyLong_FromLongLong(value: i64) -> Obj { Obj::int(value) }
    fn PyLong_FromSsize_t(value: i64) -> Obj { Obj::int(value) }
    fn PyLong_FromInt64(value: i64) -> Obj { Obj::int(value) }
    fn PyLong_FromInt32(value: i32) -> Obj { value.into_obj() }
    fn PyLong_FromUInt32(value: u32) -> Obj { value.into_obj() }
    fn PyLong_FromUInt64(value: u64) -> Obj { value.into_obj() }
    fn PyLong_FromUnsignedLong(value: u64) -> Obj { value.into_obj() }
    fn PyLong_FromUnsignedLongLong(value: u64) -> Obj { value.into_obj() }
    fn PyLong_FromSize_t(value: u64) -> Obj { value.into_obj() }
    fn PyLong_FromVoidPtr(value: u64) -> Obj { value.into_obj() }
    fn PyLong_FromDouble(value: f64) -> Obj { krait_builtins_numbers::truncate(value)? }
    fn PyLong_FromUnicodeObject(text: Obj, base: c_int) -> Obj { Int::class().as_obj().call2(&text, &base.into_obj())? }
    fn _PyLong_Copy(value: Obj) -> Obj { required(&value)?.to_obj() }

    fn PyLong_FromString(text: Chars, end: *mut Chars, base: c_int) -> Obj {
        store(end, text.add(c_bytes(text).len()));
        Int::class().as_obj().call2(&(*c_text(text)).into_obj(), &base.into_obj())?
    }

    fn PyLong_AsLong(value: Obj) -> i64 { value.parse()? }
    fn PyLong_AsInt(value: Obj) -> i32 { value.parse()? }
    fn PyLong_AsLongLong(value: Obj) -> i64 { long_long(&value)? }
    fn PyLong_AsSsize_t(value: Obj) -> isize { required(&value).and_then(|_| value.parse())? }
    fn PyLong_AsDouble(value: Obj) -> f64 { required(&value)?.to_f64()? }
    fn PyLong_AsUnsignedLongMask(value: Obj) -> u64 { low_bits(&value)? }
    fn PyLong_AsUnsignedLongLongMask(value: Obj) -> u64 { low_bits(&value)? }
    fn PyLong_AsLongAndOverflow(value: Obj, overflow: *mut c_int) -> i64 { with_overflow(&value, overflow)? }
    fn PyLong_AsLongLongAndOverflow(value: Obj, overflow: *mut c_int) -> i64 { with_overflow(&value, overflow)? }
    fn PyLong_AsInt32(value: Obj, result: *mut i32) { result.write(value.parse()?) }
    fn PyLong_AsInt64(value: Obj, result: *mut i64) { result.write(value.parse()?) }
    fn PyLong_AsUInt32(value: Obj, result: *mut u32) { result.write(value.parse()?) }
    fn PyLong_AsUInt64(value: Obj, result: *mut u64) { result.write(value.parse()?) }
    fn _PyLong_Sign(value: Obj) -> c_int { required(&value)?.clamped().signum() as c_int }
    fn PyLong_GetSign(value: Obj, sign: *mut c_int) { sign.write(required(&value)?.clamped().signum() as c_int) }
    fn PyLong_IsZero(value: Obj) -> bool { required(&value)?.clamped() == 0 }
    fn PyLong_IsPositive(value: Obj) -> bool { required(&value)?.clamped() > 0 }
    fn PyLong_IsNegative(value: Obj) -> bool { required(&value)?.is_negative() }
    fn _PyLong_NumBits(value: Obj) -> i64 { call_own::<Int>(name!("bit_length"), &[value])?.parse()? }

    fn PyLong_AsUnsignedLong(value: Obj) -> u64 {
        unsigned(&value, "can't convert negative value to unsigned int", "Python int too large to convert to C unsigned long")?
    }

    fn PyLong_AsSize_t(value: Obj) -> u64 {
        unsigned(&value, "can't convert negative value to size_t", "Python int too large to convert to C size_t")?
    }

    fn PyLong_AsUnsignedLongLong(value: Obj) -> u64 {
        unsigned(&value, "can't convert negative int to unsigned", "int too big to convert")?
    }

    fn PyLong_AsVoidPtr(value: Obj) -> *mut c_void {
        if required(&value)?.is_negative() { value.parse::<i64>()? as _ } else { value.parse::<u64>()? as _ }
    }

    fn _PyLong_FromByteArray(bytes: *const u8, length: isize, is_little: bool, is_signed: bool) -> Obj {
        from_bytes(array(bytes, length)?, order(is_little), is_signed).into_obj()
    }

    fn PyLong_FromNativeBytes(bytes: *const u8, length: isize, flags: c_int) -> Obj {
        let is_signed = flags == native::DEFAULTS || flags & native::UNSIGNED == 0;
        from_bytes(array(bytes, length)?, native::order(flags), is_signed).into_obj()
    }

    fn PyLong_FromUnsignedNativeBytes(bytes: *const u8, length: isize, flags: c_int) -> Obj {
        from_bytes(array(bytes, length)?, native::order(flags), false).into_obj()
    }

    fn _PyLong_AsByteArray(value: Obj, place: *mut u8, length: usize, is_little: bool, is_signed: bool, raises: bool) -> c_int {
        match to_bytes(&required(&value)?.to_big(), length, order(is_little), is_signed) {
            Ok(bytes) => (place.copy_from(bytes.as_ptr(), length), 0).1,
            Err(error) if raises => return Err(error.into()),
            Err(_) => -1,
        }
    }

    /// Writes the low bytes, and returns how many the whole value needs.
    fn PyLong_AsNativeBytes(value: Obj, place: *mut u8, length: usize, flags: c_int) -> usize {
        let asks = |flag| flags != native::DEFAULTS && flags & flag != 0;
        let value = if asks(native::ALLOW_INDEX) { value.to_index()? } else { value };
        let view = value.int_view().ok_or_else(|| type_error!("expect int, got {}", value.class().full_name()))?;
        if view.is_negative() && asks(native::REJECT_NEGATIVE) {
            return Err(value_error!("Cannot convert negative int"));
        }
        let big = view.to_big().into_owned();
        if length > 0 {
            let low = &big & ((IBig::ONE << (8 * length)) - 1);
            place.copy_from(to_bytes(&low, length, native::order(flags), false)?.as_ptr(), length);
        }
        let needs_sign = view.is_negative() || flags & native::UNSIGNED == 0;
        (if view.is_negative() { !big } else { big }.bit_len() + usize::from(needs_sign)).div_ceil(8).max(1)
    }
}
