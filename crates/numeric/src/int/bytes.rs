//! `int.to_bytes` and `int.from_bytes`.
//!
//! Invariant: signed values are in two's complement.

use super::big::{bit_length, is_negative};
use crate::binary::ByteOrder;
use crate::{Error, IBig, Result, UBig};

pub fn from_bytes(bytes: &[u8], order: ByteOrder, signed: bool) -> IBig {
    match (order, signed) {
        (ByteOrder::Little, true) => IBig::from_le_bytes(bytes),
        (ByteOrder::Big, true) => IBig::from_be_bytes(bytes),
        (ByteOrder::Little, false) => UBig::from_le_bytes(bytes).into(),
        (ByteOrder::Big, false) => UBig::from_be_bytes(bytes).into(),
    }
}

pub fn to_bytes(value: &IBig, length: usize, order: ByteOrder, signed: bool) -> Result<Vec<u8>> {
    let negative = is_negative(value);
    if negative && !signed {
        return Err(Error::Overflow("can't convert negative int to unsigned"));
    }
    // A negative value's bytes are the complement of those of `!value`, which is not negative.
    let (complement, fill) = if negative { (Some(!value), u8::MAX) } else { (None, 0) };
    let plain = complement.as_ref().unwrap_or(value);
    if (bit_length(plain) + usize::from(signed && !value.is_zero())).div_ceil(8) > length {
        return Err(Error::Overflow("int too big to convert"));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length).map_err(|_| Error::Memory)?;
    bytes.extend(
        plain.as_sign_words().1.iter().flat_map(|word| word.to_le_bytes()).take(length).map(|byte| byte ^ fill),
    );
    bytes.resize(length, fill);
    if order == ByteOrder::Big {
        bytes.reverse();
    }
    Ok(bytes)
}
