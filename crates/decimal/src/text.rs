//! Reads and writes numbers as text.

use std::fmt::Write;

use dashu_int::UBig;

use crate::context::{Context, MAX_EXPONENT};
use crate::number::{Decimal, Kind};

/// Beyond this, a written exponent is out of range however many digits go with it.
const FARTHEST_EXPONENT: i64 = 4 * MAX_EXPONENT;

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Scientific,
    /// The exponent is a multiple of three.
    Engineering,
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// The text before a mark in either case, and the text after it if it is there.
fn split(text: &[u8], mark: u8) -> (&[u8], Option<&[u8]>) {
    let found = text.iter().position(|byte| byte.to_ascii_lowercase() == mark);
    found.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

/// The integer that two runs of digits spell.
fn read_digits(first: &[u8], second: &[u8]) -> Option<UBig> {
    let mut digits = first.iter().chain(second);
    if first.len() + second.len() < 20 {
        return digits
            .try_fold(0u64, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0')))
            .map(UBig::from);
    }
    digits.map(|&byte| byte.is_ascii_digit().then_some(char::from(byte))).collect::<Option<String>>()?.parse().ok()
}

impl Decimal {
    /// A finite number whose exponent may be far out of range; it must be fitted before any other use.
    pub fn unfitted(negative: bool, coefficient: UBig, exponent: i64) -> Self {
        Self::finite(negative, coefficient, exponent.clamp(-FARTHEST_EXPONENT, FARTHEST_EXPONENT))
    }

    /// Reads a number exactly. The result is [`Self::unfitted`].
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (negative, text) = split_sign(text);
        if text.first()?.is_ascii_alphabetic() {
            let word = text.to_ascii_lowercase();
            let (kind, payload) = match word.strip_prefix(b"s") {
                _ if word == b"inf" || word == b"infinity" => return Some(Self::infinity(negative)),
                Some(rest) => (Kind::SignalingNan, rest.strip_prefix(b"nan")?),
                None => (Kind::Nan, word.strip_prefix(b"nan")?),
            };
            return Some(Self { coefficient: read_digits(payload, &[])?, exponent: 0, negative, kind });
        }
        let (digits, power) = split(text, b'e');
        let (whole, fraction) = split(digits, b'.');
        let (fraction, (is_below, power)) = (fraction.unwrap_or_default(), split_sign(power.unwrap_or(b"0")));
        if power.is_empty() || whole.len() + fraction.len() == 0 {
            return None;
        }
        let append = |sum: i64, byte: &u8| {
            byte.is_ascii_digit().then(|| sum.saturating_mul(10).saturating_add((byte - b'0').into()))
        };
        let power = power.iter().try_fold(0, append)?;
        let exponent = if is_below { -power } else { power }.saturating_sub(fraction.len() as i64);
        Some(Self::unfitted(negative, read_digits(whole, fraction)?, exponent))
    }

    /// Whether a NaN's payload is short enough for a context.
    pub fn has_room_in(&self, context: &Context) -> bool {
        !self.is_nan() || self.coefficient.is_zero() || self.digits() <= context.precision - i64::from(context.clamps)
    }

    /// Appends the digits of the coefficient.
    pub fn write_digits(&self, out: &mut String) {
        let Ok(wide) = u128::try_from(&self.coefficient) else { return out.push_str(&self.coefficient.to_string()) };
        const BLOCK: u128 = 10u128.pow(19);
        let (mut rest, mut digits) = (wide, [0; 39]);
        let digits = &mut digits[..self.digits() as usize];
        for block in digits.rchunks_mut(19) {
            let mut word;
            (rest, word) = if rest < BLOCK { (0, rest as u64) } else { (rest / BLOCK, (rest % BLOCK) as u64) };
            block.iter_mut().rev().for_each(|digit| (*digit, word) = (b'0' + (word % 10) as u8, word / 10));
        }
        out.push_str(std::str::from_utf8(digits).unwrap_or_default());
    }

    pub fn to_text(&self, notation: Notation, capitals: bool) -> String {
        let mut out = String::with_capacity(32);
        if self.negative {
            out.push('-');
        }
        if !self.is_finite() {
            out.push_str(["Infinity", "sNaN", "NaN"][self.kind as usize - 1]);
            if !self.coefficient.is_zero() {
                self.write_digits(&mut out);
            }
            return out;
        }
        let start = out.len();
        self.write_digits(&mut out);
        let length = (out.len() - start) as i64;
        // How many digits lie before the point, when no exponent is written and when one is.
        let natural = self.exponent + length;
        let before = match notation {
            _ if self.exponent <= 0 && natural > -6 => natural,
            Notation::Scientific => 1,
            Notation::Engineering if self.is_zero() => (natural + 1).rem_euclid(3) - 1,
            Notation::Engineering => (natural - 1).rem_euclid(3) + 1,
        };
        match before {
            ..=0 => out.insert_str(start, &"0.00000"[..2 + -before as usize]),
            _ if before < length => out.insert(start + before as usize, '.'),
            _ => out.push_str(&"00"[..(before - length) as usize]),
        }
        if before != natural {
            _ = write!(out, "{}{:+}", if capitals { 'E' } else { 'e' }, natural - before);
        }
        out
    }
}
