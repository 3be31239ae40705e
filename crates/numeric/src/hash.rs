//! Hashes of numbers: the value reduced modulo a Mersenne prime.
//!
//! Invariant: equal numbers hash equally whatever their type, and no hash is -1.

use crate::float::decompose;
use crate::{IBig, Sign};

/// The number of bits in [`MODULUS`].
pub const BITS: u32 = 61;
/// `sys.hash_info.modulus`.
pub const MODULUS: u64 = (1 << BITS) - 1;
/// `sys.hash_info.inf`.
pub const INFINITY: i64 = 314_159;
/// `sys.hash_info.imag`.
pub const IMAGINARY: i64 = 1_000_003;

#[inline]
fn avoid_minus_one(hash: i64) -> i64 {
    if hash == -1 { -2 } else { hash }
}

#[inline]
fn signed(residue: u64, negative: bool) -> i64 {
    avoid_minus_one(if negative { -(residue as i64) } else { residue as i64 })
}

#[inline]
fn reduce(value: u64) -> u64 {
    let folded = (value & MODULUS) + (value >> BITS);
    if folded >= MODULUS { folded - MODULUS } else { folded }
}

/// Multiplies a residue by `2**power`, which is a rotation because `2**BITS` is 1.
#[inline]
fn scale(residue: u64, power: u32) -> u64 {
    ((residue << power) & MODULUS) | (residue >> (BITS - power))
}

#[inline]
pub fn hash_i64(value: i64) -> i64 {
    signed(reduce(value.unsigned_abs()), value < 0)
}

pub fn hash_big(value: &IBig) -> i64 {
    let (sign, words) = value.as_sign_words();
    let residue = words.iter().rev().fold(0, |high, &word| reduce(scale(high, u64::BITS - BITS) + reduce(word)));
    signed(residue, sign == Sign::Negative)
}

/// The hash of any float but NaN, which hashes by identity.
#[inline]
pub fn hash_f64(value: f64) -> i64 {
    if value.is_infinite() {
        return signed(INFINITY as u64, value < 0.0);
    }
    let (mantissa, exponent) = decompose(value);
    signed(scale(mantissa, exponent.rem_euclid(BITS as i32) as u32), value < 0.0)
}

/// The hash of a complex number, from the hashes of its parts.
#[inline]
pub fn hash_complex(real_hash: i64, imag_hash: i64) -> i64 {
    avoid_minus_one(real_hash.wrapping_add(imag_hash.wrapping_mul(IMAGINARY)))
}
