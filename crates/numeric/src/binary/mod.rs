//! Numbers as C stores them, for `struct`, `array` and `memoryview`.
//!
//! Invariant: a slice's length is the size of the number in it: 1 to 8 bytes for an integer, and
//! 2, 4 or 8 for a float.

pub mod format;

use crate::float::{decompose, shift_rounding};
use crate::math::libm::ldexp;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub const NATIVE: Self = if cfg!(target_endian = "little") { Self::Little } else { Self::Big };

    #[inline]
    pub fn read_unsigned(self, bytes: &[u8]) -> u64 {
        let push = |high: u64, byte: &u8| high << 8 | u64::from(*byte);
        match self {
            Self::Little => bytes.iter().rev().fold(0, push),
            Self::Big => bytes.iter().fold(0, push),
        }
    }

    #[inline]
    pub fn read_signed(self, bytes: &[u8]) -> i64 {
        let spare = u64::BITS.wrapping_sub(8 * bytes.len() as u32);
        (self.read_unsigned(bytes) as i64).wrapping_shl(spare).wrapping_shr(spare)
    }

    /// Stores as many low bytes of `bits` as fit.
    #[inline]
    pub fn write_bits(self, bits: u64, bytes: &mut [u8]) {
        bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(place, byte)| *place = byte);
        if self == Self::Big {
            bytes.reverse();
        }
    }

    pub fn read_float(self, bytes: &[u8]) -> f64 {
        let bits = self.read_unsigned(bytes);
        match bytes.len() {
            2 => from_half(bits as u16),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Stores the nearest float of the slice's size, unless that turns a finite value into infinity.
    pub fn write_float(self, value: f64, bytes: &mut [u8]) -> Result<()> {
        let bits = match bytes.len() {
            2 => to_half(value).ok_or(Error::Overflow("float too large to pack with e format"))?.into(),
            4 if value.is_finite() && (value as f32).is_infinite() => {
                return Err(Error::Overflow("float too large to pack with f format"));
            }
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.write_bits(bits, bytes);
        Ok(())
    }
}

/// The least and greatest integers of `size` bytes.
#[inline]
pub fn integer_range(size: usize, signed: bool) -> (i128, i128) {
    let span = 1_i128 << (8 * size.min(8));
    if signed { (-span / 2, span / 2 - 1) } else { (0, span - 1) }
}

const HALF_INFINITY: u16 = 0x7c00;
const HALF_FRACTION: u16 = 0x3ff;

fn from_half(bits: u16) -> f64 {
    let fraction = bits & HALF_FRACTION;
    let magnitude = match bits >> 10 & 0x1f {
        0 => ldexp(fraction.into(), -24),
        0x1f => f64::from_bits(f64::INFINITY.to_bits() | u64::from(fraction) << 42),
        biased => ldexp((fraction | 0x400).into(), i32::from(biased) - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

fn to_half(value: f64) -> Option<u16> {
    let sign = u16::from(value.is_sign_negative()) << 15;
    if !value.is_finite() {
        let payload = (value.to_bits() >> 42) as u16 & HALF_FRACTION;
        return Some(sign | HALF_INFINITY | if value.is_nan() && payload == 0 { 0x200 } else { payload });
    }
    let (mantissa, exponent) = decompose(value);
    let lowest = (exponent + 42).max(-24);
    // The leading one, and any carry from rounding, add themselves to the exponent field.
    let bits = shift_rounding(mantissa.into(), (lowest - exponent) as u32) as i32 + ((lowest + 24) << 10);
    (bits < HALF_INFINITY.into()).then_some(sign | bits as u16)
}
