//! One line of uuencoded data.
//!
//! Invariant: a space and a backtick both stand for zero, and so does whatever is missing at the end of a line.

use super::{octets, sextets};
use crate::Error;

pub fn encode(data: &[u8], backtick: bool) -> Result<Vec<u8>, Error> {
    if data.len() > 45 {
        return Error::value("At most 45 bytes at once");
    }
    let values = [data.len() as u8].into_iter().chain(data.chunks(3).flat_map(sextets));
    Ok(values.map(|value| if backtick && value == 0 { b'`' } else { b' ' + value }).chain([b'\n']).collect())
}

pub fn decode(line: &[u8]) -> Result<Vec<u8>, Error> {
    let value_of = |byte: u8| byte.wrapping_sub(b' ') & 63;
    let Some((&len, rest)) = line.split_first() else { return Error::value("Missing length byte") };
    let len = usize::from(value_of(len));
    let (letters, trailer) = rest.split_at(rest.len().min((len * 4).div_ceil(3)));
    let mut values = [0; 84];
    for (value, &letter) in values.iter_mut().zip(letters) {
        match letter {
            b'\n' | b'\r' => {}
            b' '..=b'`' => *value = value_of(letter),
            _ => return Error::value("Illegal char"),
        }
    }
    if !trailer.iter().all(|byte| b" `\n\r".contains(byte)) {
        return Error::value("Trailing garbage");
    }
    Ok(values.as_chunks().0.iter().copied().flat_map(octets).take(len).collect())
}
