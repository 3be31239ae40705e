//! UTF-8, UTF-16 and UTF-32.
//!
//! Invariant: surrogates are faults in both directions; only an error handler lets them through.

use super::{Codec, Endian, Fault, ascii_prefix_len, fault, unencodable_run};
use crate::{MAX_CHAR, Text, TextBuf, Unit, is_surrogate, join_surrogates, split_surrogates, with_units};

const NO_SURROGATES: &str = "surrogates not allowed";

impl Codec {
    fn is_big_endian(self) -> bool {
        matches!(self.or_endian(Endian::NATIVE), Self::Utf16(Some(Endian::Big)) | Self::Utf32(Some(Endian::Big)))
    }

    /// Appends one code unit of UTF-16 or UTF-32.
    #[inline]
    pub(super) fn push_unit(self, out: &mut Vec<u8>, unit: u32) {
        match (self, self.is_big_endian()) {
            (Self::Utf16(_), true) => out.extend((unit as u16).to_be_bytes()),
            (Self::Utf16(_), false) => out.extend((unit as u16).to_le_bytes()),
            (_, true) => out.extend(unit.to_be_bytes()),
            (_, false) => out.extend(unit.to_le_bytes()),
        }
    }

    /// The code unit of UTF-16 or UTF-32 at `position`.
    #[inline]
    pub(super) fn read_unit(self, input: &[u8], position: usize) -> Option<u32> {
        let rest = input.get(position..)?;
        Some(match (self, self.is_big_endian()) {
            (Self::Utf16(_), true) => u16::from_be_bytes(*rest.first_chunk()?).into(),
            (Self::Utf16(_), false) => u16::from_le_bytes(*rest.first_chunk()?).into(),
            (_, true) => u32::from_be_bytes(*rest.first_chunk()?),
            (_, false) => u32::from_le_bytes(*rest.first_chunk()?),
        })
    }
}

/// The outcome for input that stops in the middle of a character at `position`, or cleanly there.
fn cut_short(input: &[u8], position: usize, is_final: bool, reason: &'static str) -> Result<usize, Fault> {
    if is_final && position < input.len() { fault(position, input.len(), reason) } else { Ok(position) }
}

pub(super) fn decode_utf8(input: &[u8], start: usize, is_final: bool, out: &mut TextBuf) -> Result<usize, Fault> {
    let error = match simdutf8::compat::from_utf8(&input[start..]) {
        Ok(text) => {
            out.push_str(text);
            return Ok(input.len());
        }
        Err(error) => error,
    };
    let end = start + error.valid_up_to();
    out.push_str(simdutf8::basic::from_utf8(&input[start..end]).unwrap_or_default());
    match (error.error_len(), &input[end..]) {
        (None, _) => cut_short(input, end, is_final, "unexpected end of data"),
        // The rest of a surrogate may yet arrive, for `surrogatepass` to accept.
        (_, [0xED, 0xA0..=0xBF]) if !is_final => Ok(end),
        (Some(len), [0xC2..=0xF4, ..]) => fault(end, end + len, "invalid continuation byte"),
        (Some(len), _) => fault(end, end + len, "invalid start byte"),
    }
}

/// Appends the UTF-8 form of any code point, even a surrogate.
#[inline(always)]
pub(super) fn push_utf8(out: &mut Vec<u8>, c: u32) {
    let tail = |shift: u32| 0x80 | (c >> shift) as u8 & 0x3F;
    match c {
        0..0x80 => out.push(c as u8),
        0x80..0x800 => out.extend([0xC0 | (c >> 6) as u8, tail(0)]),
        0x800..0x1_0000 => out.extend([0xE0 | (c >> 12) as u8, tail(6), tail(0)]),
        _ => out.extend([0xF0 | (c >> 18) as u8, tail(12), tail(6), tail(0)]),
    }
}

pub(super) fn encode_utf8(text: Text<'_>, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    if let Text::Latin1(mut rest) = text.slice(start..) {
        loop {
            let (ascii, others) = rest.split_at(ascii_prefix_len(rest));
            out.extend_from_slice(ascii);
            let Some((&byte, others)) = others.split_first() else { return Ok(()) };
            push_utf8(out, byte.into());
            rest = others;
        }
    }
    let stop = with_units!(text, units => encode_wide_as_utf8(&units[start..], out));
    stop.map_or(Ok(()), |index| Err(unencodable_run(text, start + index, NO_SURROGATES, is_surrogate)))
}

/// Encodes up to the first surrogate, and returns its index.
fn encode_wide_as_utf8<U: Unit>(units: &[U], out: &mut Vec<u8>) -> Option<usize> {
    const BLOCK: usize = 64;
    let mut bytes = [0; 4 * BLOCK];
    for (number, block) in units.chunks(BLOCK).enumerate() {
        if block.iter().fold(0, |bits, unit| bits | unit.code()) < 0x80 {
            out.extend(block.iter().map(|unit| unit.code() as u8));
            continue;
        }
        let mut length = 0;
        for (index, unit) in block.iter().enumerate() {
            let (c, place) = (unit.code(), &mut bytes[length & (4 * BLOCK - 1)..]);
            if c < 0x80 {
                (place[0], length) = (c as u8, length + 1);
            } else if let Some(character) = char::from_u32(c) {
                length += character.encode_utf8(place).len();
            } else {
                out.extend_from_slice(&bytes[..length]);
                return Some(number * BLOCK + index);
            }
        }
        out.extend_from_slice(&bytes[..length]);
    }
    None
}

pub(super) fn decode_utf16(
    codec: Codec,
    input: &[u8],
    mut position: usize,
    is_final: bool,
    out: &mut TextBuf,
) -> Result<usize, Fault> {
    let mut block = [0u16; 128];
    for pairs in input.get(position..).unwrap_or_default().as_chunks().0.chunks(block.len()) {
        let block = &mut block[..pairs.len()];
        block.iter_mut().zip(pairs).for_each(|(unit, &pair)| *unit = u16::from_le_bytes(pair));
        if codec.is_big_endian() {
            block.iter_mut().for_each(|unit| *unit = unit.swap_bytes());
        }
        if block.iter().fold(false, |any, &unit| any | is_surrogate(unit.into())) {
            break;
        }
        out.push_text(Text::Ucs2(block));
        position += 2 * block.len();
    }
    while let Some(unit) = codec.read_unit(input, position) {
        match unit {
            0xD800..0xDC00 => match codec.read_unit(input, position + 2) {
                Some(low @ 0xDC00..0xE000) => {
                    out.push(join_surrogates(unit, low));
                    position += 2;
                }
                Some(_) => return fault(position, position + 2, "illegal UTF-16 surrogate"),
                None => return cut_short(input, position, is_final, "unexpected end of data"),
            },
            0xDC00..0xE000 => return fault(position, position + 2, "illegal encoding"),
            _ => out.push(unit),
        }
        position += 2;
    }
    cut_short(input, position, is_final, "truncated data")
}

pub(super) fn decode_utf32(
    codec: Codec,
    input: &[u8],
    mut position: usize,
    is_final: bool,
    out: &mut TextBuf,
) -> Result<usize, Fault> {
    while let Some(c) = codec.read_unit(input, position) {
        if is_surrogate(c) {
            return fault(position, position + 4, "code point in surrogate code point range(0xd800, 0xe000)");
        }
        if c > MAX_CHAR {
            return fault(position, position + 4, "code point not in range(0x110000)");
        }
        out.push(c);
        position += 4;
    }
    cut_short(input, position, is_final, "truncated data")
}

/// Encodes the first blocks whose code points each take one unit, and returns how many code points those hold.
fn encode_plain<U: Unit, const N: usize>(
    units: &[U],
    most: u32,
    out: &mut Vec<u8>,
    bytes: impl Fn(u32) -> [u8; N],
) -> usize {
    let is_plain =
        |block: &&[U]| block.iter().fold(true, |all, unit| all & (unit.code() <= most) & !is_surrogate(unit.code()));
    let count = if U::MAX == 0xFF { units.len() } else { units.chunks(256).take_while(is_plain).map(<[U]>::len).sum() };
    out.extend(units[..count].iter().flat_map(|unit| bytes(unit.code())));
    count
}

pub(super) fn encode_wide(codec: Codec, text: Text<'_>, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    let (rest, is_big_endian) = (text.slice(start..), codec.is_big_endian());
    let done = with_units!(rest, units => match codec {
        Codec::Utf16(_) if is_big_endian => encode_plain(units, 0xFFFF, out, |c| (c as u16).to_be_bytes()),
        Codec::Utf16(_) => encode_plain(units, 0xFFFF, out, |c| (c as u16).to_le_bytes()),
        _ if is_big_endian => encode_plain(units, MAX_CHAR, out, u32::to_be_bytes),
        _ => encode_plain(units, MAX_CHAR, out, u32::to_le_bytes),
    });
    for (index, c) in (start + done..).zip(rest.slice(done..)) {
        if is_surrogate(c) {
            return fault(index, index + 1, NO_SURROGATES);
        }
        match split_surrogates(c).filter(|_| codec.unit_size() == 2) {
            Some(pair) => pair.into_iter().for_each(|unit| codec.push_unit(out, unit)),
            None => codec.push_unit(out, c),
        }
    }
    Ok(())
}
