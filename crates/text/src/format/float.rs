//! Turns floats into decimal digits.
//!
//! Invariant: digits are correctly rounded from the float's exact value, with ties to even.

use std::fmt;
use std::io::Write;

use super::small_digits;
use crate::NoMemory;

/// No float has a nonzero digit beyond this many, before or after the point.
const EXACT_DIGITS: usize = 1100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// The fewest digits that read back as the same float.
    Shortest,
    /// This many digits after the point, as `f` gives.
    Fixed(usize),
    /// This many digits after the point and an exponent, as `e` gives.
    Scientific(usize),
    /// This many significant digits, as `g` gives.
    General(usize),
}

/// How to write a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatStyle {
    pub notation: Notation,
    /// Keep the point, and trailing zeros.
    pub alternate: bool,
    /// Never look like an integer.
    pub point_zero: bool,
    pub uppercase: bool,
}

impl FloatStyle {
    pub const REPR: Self = Self { notation: Notation::Shortest, alternate: false, point_zero: true, uppercase: false };
}

/// Python's `repr` of a float, held without allocating in the common case.
pub struct FloatRepr {
    value: f64,
    buffer: zmij::Buffer,
    spill: Vec<u8>,
}

impl FloatRepr {
    #[inline]
    pub fn new(value: f64) -> Self {
        Self { value, buffer: zmij::Buffer::new(), spill: Vec::new() }
    }

    pub fn as_str(&mut self) -> &str {
        let value = self.value;
        // In this range the library lays the digits out just as Python does.
        if (1e-4..1e16).contains(&value.abs()) || value == 0.0 {
            return self.buffer.format_finite(value);
        }
        self.spill.clear();
        if value < 0.0 {
            self.spill.push(b'-');
        }
        write_magnitude(&mut self.spill, value, FloatStyle::REPR);
        str::from_utf8(&self.spill).unwrap_or_default()
    }
}

impl fmt::Display for FloatRepr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::new(self.value).as_str())
    }
}

/// The magnitude of `value` in ASCII, without a sign.
pub fn float_digits(value: f64, style: FloatStyle) -> Result<Vec<u8>, NoMemory> {
    let precision = match style.notation {
        Notation::Shortest => 0,
        Notation::General(precision) if !style.alternate => precision.min(EXACT_DIGITS),
        Notation::Fixed(precision) | Notation::Scientific(precision) | Notation::General(precision) => precision,
    };
    let mut out = crate::buf::with_room(precision.saturating_add(if precision < 32 { 32 } else { 320 }))?;
    write_magnitude(&mut out, value, style);
    if style.uppercase {
        out.make_ascii_uppercase();
    }
    Ok(out)
}

fn write_magnitude(out: &mut Vec<u8>, value: f64, style: FloatStyle) {
    let value = value.abs();
    if !value.is_finite() {
        return out.extend(if value.is_nan() { b"nan" } else { b"inf" });
    }
    match style.notation {
        Notation::Fixed(places) => {
            write_fixed(out, value, places);
            if places == 0 && style.alternate {
                out.push(b'.');
            }
        }
        Notation::Scientific(places) => Decimal::rounded(value, places + 1).write_scientific(out, places + 1, style),
        Notation::Shortest if (1e-4..1e16).contains(&value) && !style.alternate => {
            let mut buffer = zmij::Buffer::new();
            let text = buffer.format_finite(value);
            out.extend(text.strip_suffix(".0").filter(|_| !style.point_zero).unwrap_or(text).as_bytes());
        }
        Notation::Shortest => Decimal::shortest(value).write_general(out, 16, 0, style),
        Notation::General(count) => {
            let count = count.max(1);
            let limit = count - usize::from(style.point_zero);
            Decimal::rounded(value, count).write_general(out, limit, if style.alternate { count } else { 0 }, style);
        }
    }
}

fn write_fixed(out: &mut Vec<u8>, value: f64, places: usize) {
    if let Some(scaled) = scale_and_round(value, places) {
        let mut buffer = [0; 64];
        let digits = small_digits(&mut buffer, scaled, 10);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        out.extend(if whole.is_empty() { b"0" } else { whole });
        if places > 0 {
            out.push(b'.');
            push_zeros(out, places - fraction.len());
            out.extend(fraction);
        }
    } else {
        let exact = places.min(EXACT_DIGITS);
        // Writing to a vector cannot fail.
        _ = write!(out, "{value:.exact$}");
        push_zeros(out, places - exact);
    }
}

/// `value * 10**places` rounded to an integer, where 128 bits are enough to work it out exactly.
fn scale_and_round(value: f64, places: usize) -> Option<u64> {
    if value == 0.0 {
        return Some(0);
    }
    let bits = value.to_bits();
    let shift = 1075_u32.checked_sub((bits >> 52) as u32).filter(|shift| (1..128).contains(shift))?;
    let power = 10_u64.checked_pow(places.try_into().ok()?)?;
    let product = u128::from(bits & ((1 << 52) - 1) | 1 << 52) * u128::from(power);
    let (whole, rest, half) = (product >> shift, product & ((1 << shift) - 1), 1 << (shift - 1));
    (whole + u128::from(rest > half || (rest == half && whole & 1 == 1))).try_into().ok()
}

fn push_zeros(out: &mut Vec<u8>, count: usize) {
    out.resize(out.len() + count, b'0');
}

/// A number `0.digits * 10**point`. The digits have no zeros at either end, and are empty for zero.
struct Decimal {
    digits: Vec<u8>,
    point: isize,
}

impl Decimal {
    fn shortest(value: f64) -> Self {
        Self::parse(zmij::Buffer::new().format_finite(value))
    }

    fn rounded(value: f64, count: usize) -> Self {
        Self::rounded_in_words(value, count)
            .unwrap_or_else(|| Self::parse(&format!("{value:.*e}", count.min(EXACT_DIGITS) - 1)))
    }

    /// `None` unless the digits fit a word, and the place of the point was guessed rightly.
    fn rounded_in_words(value: f64, count: usize) -> Option<Self> {
        let guess = Some(value).filter(|value| (1e-18..1e15).contains(value))?.log10().floor() as isize + 1;
        let places = usize::try_from(count.min(EXACT_DIGITS) as isize - guess).ok()?;
        let (scaled, limit) = (scale_and_round(value, places)?, 10_u64.checked_pow(count.try_into().ok()?)?);
        // A smaller value that rounds up to the least number of this length has one more digit to show.
        let is_long_enough = scaled > limit / 10 || (guess > 0 && value >= 10_u64.pow(guess as u32 - 1) as f64);
        (is_long_enough && scaled <= limit).then(|| {
            let mut digits = small_digits(&mut [0; 64], scaled, 10).to_vec();
            let point = digits.len() as isize - places as isize;
            while digits.pop_if(|digit| *digit == b'0').is_some() {}
            Self { digits, point }
        })
    }

    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).skip_while(|&digit| digit == b'0').collect();
        let point = digits.len() as isize - fraction.len() as isize + exponent.parse::<isize>().unwrap_or(0);
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        Self { point: if digits.is_empty() { 1 } else { point }, digits }
    }

    /// Writes at least `count` digits, with an exponent if more than `limit` would stand before the point.
    fn write_general(&self, out: &mut Vec<u8>, limit: usize, count: usize, style: FloatStyle) {
        if self.point <= -4 || self.point > limit as isize {
            return self.write_scientific(out, count, style);
        }
        let whole_len = self.point.max(0) as usize;
        let (whole, fraction) = self.digits.split_at(whole_len.min(self.digits.len()));
        out.extend(whole);
        push_zeros(out, whole_len.max(1) - whole.len());
        let places = fraction.len().max(count.saturating_sub(whole_len)).max(style.point_zero.into());
        if places > 0 || style.alternate {
            out.push(b'.');
            push_zeros(out, (-self.point).max(0) as usize);
            out.extend(fraction);
            push_zeros(out, places - fraction.len());
        }
    }

    fn write_scientific(&self, out: &mut Vec<u8>, count: usize, style: FloatStyle) {
        let (first, rest) = self.digits.split_first().unwrap_or((&b'0', &[]));
        out.push(*first);
        let places = rest.len().max(count.saturating_sub(1));
        if places > 0 || style.alternate {
            out.push(b'.');
            out.extend(rest);
            push_zeros(out, places - rest.len());
        }
        let exponent = (self.point - 1).unsigned_abs();
        out.extend(if self.point > 0 { b"e+" } else { b"e-" });
        push_zeros(out, usize::from(exponent < 10));
        out.extend(small_digits(&mut [0; 64], exponent as u64, 10));
    }
}
