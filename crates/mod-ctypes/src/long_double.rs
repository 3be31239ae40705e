//! Converts between `f64` and C's `long double`: x87's 80 bits, or elsewhere IEEE's 128.
//!
//! Invariant: widening is exact, and narrowing rounds to nearest for results in the normal range.

const IS_X87: bool = cfg!(target_arch = "x86_64");
/// The position of the exponent, and of the significand's leading bit.
const EXPONENT_AT: u32 = if IS_X87 { 64 } else { 112 };
const LEADING_AT: u32 = if IS_X87 { 63 } else { 112 };
const BIAS: i32 = 16383;
const SPECIAL: i32 = 0x7fff;

pub fn widen(value: f64) -> u128 {
    let (exponent, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
    let (exponent, significand) = match exponent {
        0 if fraction == 0 => (0, 0),
        0 => (BIAS - 1022 - (fraction.leading_zeros() as i32 - 11), fraction << (fraction.leading_zeros() - 11)),
        0x7ff => (SPECIAL, fraction | 1 << 52),
        _ => (exponent - 1023 + BIAS, fraction | 1 << 52),
    };
    let significand = (u128::from(significand) << (LEADING_AT - 52)) & ((1 << EXPONENT_AT) - 1);
    (u128::from(value.is_sign_negative()) << 15 | exponent as u128) << EXPONENT_AT | significand
}

pub fn narrow(bits: u128) -> f64 {
    let (exponent, fraction) = ((bits >> EXPONENT_AT) as i32 & SPECIAL, bits & ((1 << LEADING_AT) - 1));
    let magnitude = match exponent {
        0 => 0.0,
        SPECIAL if fraction == 0 => f64::INFINITY,
        SPECIAL => f64::NAN,
        _ => {
            // In two steps, since one factor alone could overflow or vanish.
            let power = (exponent - BIAS).clamp(-2000, 2000);
            let unit = (fraction | 1 << LEADING_AT) as f64 / (1_u128 << LEADING_AT) as f64;
            unit * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2)
        }
    };
    if bits >> (EXPONENT_AT + 15) & 1 == 1 { -magnitude } else { magnitude }
}

#[test]
fn every_kind_of_float_comes_back() {
    let mut bits = 0x9e37_79b9_7f4a_7c15_u64;
    let random = std::iter::repeat_with(|| {
        bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        f64::from_bits(bits)
    });
    let edges = [0.0, -0.0, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::NEG_INFINITY];
    for value in random.take(10_000).chain(edges).filter(|value| !value.is_nan()) {
        assert_eq!(narrow(widen(value)).to_bits(), value.to_bits());
    }
    assert!(narrow(widen(f64::NAN)).is_nan());
}
