//! Packs Python values into the fields of a format, and unpacks them.
//!
//! Invariant: bytes that no value fills are zero.

use krait_builtins_numbers::to_complex;
use krait_numeric::binary::format::{Field, Format, Kind};
use krait_numeric::binary::{ByteOrder, integer_range};
use krait_numeric::complex::Complex;
use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray};

use super::struct_error;

fn integer_bits(field: &Field, size: usize, value: &Obj) -> PyResult<u64> {
    let integer = match value.small_int() {
        Some(small) => Some(small.into()),
        None if value.has_index() => i128::try_from(value.parse::<krait_numeric::IBig>()?).ok(),
        None => return Err(struct_error("required argument is not an integer")),
    };
    // A pointer may be given signed or unsigned.
    let (least, greatest) =
        (integer_range(size, field.kind != Kind::Unsigned).0, integer_range(size, field.kind == Kind::Signed).1);
    integer.filter(|integer| (least..=greatest).contains(integer)).map(|integer| integer as u64).ok_or_else(|| {
        match field.kind {
            Kind::Pointer => struct_error("int too large to convert"),
            _ => struct_error(format!("'{}' format requires {least} <= number <= {greatest}", char::from(field.code))),
        }
    })
}

/// Copies as much of a bytes or bytearray value as fits, and returns how much that was.
fn pack_bytes(field: &Field, value: &Obj, place: &mut [u8]) -> PyResult<usize> {
    if !value.is_a::<Bytes>() && !value.is_a::<ByteArray>() {
        return Err(struct_error(format!("argument for '{}' must be a bytes object", char::from(field.code))));
    }
    let data = Buffer::of(value)?;
    let length = data.len().min(place.len());
    place[..length].copy_from_slice(&data[..length]);
    Ok(length)
}

#[inline]
fn pack_value(order: ByteOrder, field: &Field, value: &Obj, place: &mut [u8]) -> PyResult<()> {
    match field.kind {
        // A small natural number fits whichever the sign.
        Kind::Signed | Kind::Unsigned
            if let Some(natural @ 0..) = value.small_int()
                && natural >> (8 * place.len() - 1).min(63) == 0 =>
        {
            order.write_bits(natural as u64, place)
        }
        Kind::Signed | Kind::Unsigned | Kind::Pointer => {
            order.write_bits(integer_bits(field, place.len(), value)?, place)
        }
        Kind::Bool => order.write_bits(value.is_true()?.into(), place),
        Kind::Float => {
            order.write_float(value.to_f64().map_err(|_| struct_error("required argument is not a float"))?, place)?
        }
        Kind::Complex => {
            let value = to_complex(value).map_err(|_| struct_error("required argument is not a complex"))?;
            let size = place.len() / 2;
            for (part, place) in [value.re, value.im].into_iter().zip(place.chunks_mut(size)) {
                order.write_float(if size == 4 { (part as f32).into() } else { part }, place)?;
            }
        }
        Kind::Char => match value.cast::<Bytes>().filter(|bytes| bytes.len() == 1) {
            Some(bytes) => place.copy_from_slice(bytes),
            None => return Err(struct_error("char format requires a bytes object of length 1")),
        },
        Kind::Bytes => drop(pack_bytes(field, value, place)?),
        Kind::PascalBytes => {
            let (count, data) = place.split_at_mut(place.len().min(1));
            count.fill(pack_bytes(field, value, data)?.min(u8::MAX.into()) as u8);
        }
        Kind::Padding => {}
    }
    Ok(())
}

pub fn check_count(format: &Format, function: &str, values: &[Obj]) -> PyResult<()> {
    let (expected, given) = (format.value_count, values.len());
    if expected == given {
        Ok(())
    } else {
        Err(struct_error(format!("{function} expected {expected} items for packing (got {given})")))
    }
}

/// The caller has checked the number of values.
pub fn pack(format: &Format, values: &[Obj]) -> PyResult<Ref<Bytes>> {
    let mut outcome = Ok(());
    let packed = Bytes::build(format.size, |bytes| {
        outcome = format
            .places()
            .zip(values)
            .try_for_each(|((field, place), value)| pack_value(format.order, field, value, &mut bytes[place]));
    })?;
    outcome.map(|()| packed)
}

fn unpack_value(order: ByteOrder, kind: Kind, bytes: &[u8]) -> Obj {
    match (kind, bytes) {
        (Kind::Signed, _) => order.read_signed(bytes).into_obj(),
        (Kind::Unsigned | Kind::Pointer, _) => order.read_unsigned(bytes).into_obj(),
        (Kind::Bool, _) => Obj::bool(order.read_unsigned(bytes) != 0),
        (Kind::Float, _) => order.read_float(bytes).into_obj(),
        (Kind::Complex, _) => {
            let (re, im) = bytes.split_at(bytes.len() / 2);
            Complex::new(order.read_float(re), order.read_float(im)).into_obj()
        }
        (Kind::PascalBytes, [count, data @ ..]) => Bytes::new(&data[..data.len().min((*count).into())]).into(),
        (Kind::Char | Kind::Bytes | Kind::PascalBytes | Kind::Padding, _) => Bytes::new(bytes).into(),
    }
}

/// The caller has checked that there are enough bytes.
pub fn unpack(format: &Format, bytes: &[u8]) -> Ref<Tuple> {
    let mut values = format.places().map(|(field, place)| unpack_value(format.order, field.kind, &bytes[place]));
    Tuple::from_fn(format.value_count, |_| values.next().unwrap_or_default())
}
