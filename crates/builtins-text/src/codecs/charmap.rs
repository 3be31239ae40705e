//! The codecs that a table or a mapping defines, as most single-byte encodings are.

use krait_object::prelude::*;
use krait_text::MAX_CHAR;
use krait_text::codec::{self, Fault, UNMAPPED, UNMAPPED_REASON, decode_charmap};

use super::driver::Repairer;
use crate::string::translate::look_up;

/// The inverse of a decoding table, which charmap_build makes.
#[py_class("EncodingMap")]
pub struct EncodingMap(pub codec::EncodingMap);

#[py_methods]
impl EncodingMap {
    /// The size of the map in memory, in bytes.
    fn size(&self) -> usize {
        self.0.size()
    }
}

pub fn decode(bytes: &[u8], mapping: &Obj, errors: &str) -> PyResult<TextBuf> {
    let mut out = TextBuf::new();
    Repairer::named("charmap", errors).decode(bytes, 0, &mut out, &mut |input, start, out| {
        if let Some(table) = mapping.exact::<Str>() {
            return Ok(decode_charmap(input, start, table.text(), out));
        }
        for (index, &byte) in input.iter().enumerate().skip(start) {
            if !decode_byte(mapping, byte, out)? {
                return Ok(Err(Fault { start: index, end: index + 1, reason: UNMAPPED_REASON }));
            }
        }
        Ok(Ok(input.len()))
    })?;
    Ok(out)
}

/// Appends what a byte stands for, and says whether it stands for anything.
fn decode_byte(mapping: &Obj, byte: u8, out: &mut TextBuf) -> PyResult<bool> {
    let value = look_up(mapping, byte.into())?.unwrap_or_default();
    match (value.int_view().map(|code| u32::try_from(code.clamped())), value.cast::<Str>()) {
        (Some(Ok(UNMAPPED)), _) => return Ok(false),
        (Some(Ok(c @ ..=MAX_CHAR)), _) => out.push(c),
        (Some(_), _) => return Err(type_error!("character mapping must be in range(0x110000)")),
        (_, Some(string)) if string.text() == Text::Ucs4(&[UNMAPPED]) => return Ok(false),
        (_, Some(string)) => out.try_push_text(string.text())?,
        _ if value.is_none() => return Ok(false),
        _ => return Err(type_error!("character mapping must return integer, None or str")),
    }
    Ok(true)
}

pub fn encode(string: &Ref<Str>, mapping: &Obj, errors: &str) -> PyResult<Ref<Bytes>> {
    let mut out = Vec::new();
    Repairer::named("charmap", errors).encode(string, &mut out, &mut |text, start, out| {
        if let Some(map) = mapping.exact::<EncodingMap>() {
            return Ok(map.0.encode(text, start, out));
        }
        for (start, c) in (start..).zip(text.slice(start..)) {
            if !encode_char(mapping, c, out)? {
                let mut end = start + 1;
                while let Some(c) = text.get(end)
                    && !encode_char(mapping, c, &mut Vec::new())?
                {
                    end += 1;
                }
                return Ok(Err(Fault { start, end, reason: UNMAPPED_REASON }));
            }
        }
        Ok(Ok(()))
    })?;
    Ok(Bytes::new(&out))
}

/// Appends the bytes for a code point, and says whether there are any.
fn encode_char(mapping: &Obj, c: u32, out: &mut Vec<u8>) -> PyResult<bool> {
    let value = look_up(mapping, c)?.unwrap_or_default();
    match (value.int_view(), value.cast::<Bytes>()) {
        (Some(byte), _) => {
            out.push(byte.clamped().try_into().map_err(|_| type_error!("character mapping must be in range(256)"))?)
        }
        (_, Some(bytes)) => out.try_reserve(bytes.len()).map(|()| out.extend(bytes.as_slice()))?,
        _ if value.is_none() => return Ok(false),
        _ => {
            return Err(type_error!(
                "character mapping must return integer, bytes or None, not {}",
                value.class().name()
            ));
        }
    }
    Ok(true)
}
