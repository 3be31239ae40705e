//! Checks the arithmetic against identities and independent computations, on seeded random operands.

use fastrand::Rng;
use krait_numeric::binary::ByteOrder;
use krait_numeric::binary::format::Format;
use krait_numeric::int::{big, bytes, combinatorics, parse};
use krait_numeric::math::sums::{ExactSum, norm};
use krait_numeric::twister::Twister;
use krait_numeric::{Error, IBig, UBig, compare, complex, float, hash, int};

fn check(property: impl Fn(&mut Rng)) {
    let mut rng = Rng::with_seed(314);
    (0..3000).for_each(|_| property(&mut rng));
}

/// Up to five words, rich in the all-zero and all-one words where carries go wrong.
fn any_int(rng: &mut Rng) -> IBig {
    let words: Vec<u64> = (0..rng.usize(..6)).map(|_| [0, u64::MAX, rng.u64(..)][rng.usize(..3)]).collect();
    IBig::from(UBig::from_words(&words) >> rng.usize(..64)) * if rng.bool() { 1 } else { -1 }
}

fn any_finite(rng: &mut Rng) -> f64 {
    let value = if rng.bool() { f64::from_bits(rng.u64(..)) } else { f64::from(rng.i32(..)) / 1024.0 };
    if value.is_finite() { value } else { 0.0 }
}

#[test]
fn division_recombines_and_rounds_down() {
    check(|rng| {
        let b = any_int(rng);
        let a = if rng.bool() { any_int(rng) } else { &b * rng.i16(..) + rng.i8(-1..=1) };
        let Ok((quotient, remainder)) = big::div_mod(&a, &b) else { return assert!(b.is_zero()) };
        assert_eq!(&quotient * &b + &remainder, a);
        assert!((IBig::ZERO..b.clone()).contains(&remainder) || (&b + 1..IBig::ONE).contains(&remainder));
        assert_eq!(big::floor_div(&a, &b), Ok(quotient), "{a} // {b}");
        assert_eq!(big::floor_mod(&a, &b), Ok(remainder));
    });
}

#[test]
fn word_paths_agree_with_big_ones() {
    check(|rng| {
        let [a, b, c] = [(); 3].map(|()| rng.i64(..) >> rng.u32(..64));
        let [big_a, big_b, big_c] = [a, b, c].map(IBig::from);
        let agree =
            |word: Option<i64>, wide: Result<IBig, Error>| assert!(word.is_none_or(|word| wide == Ok(word.into())));
        agree(int::floor_div(a, b), big::floor_div(&big_a, &big_b));
        agree(int::floor_mod(a, b), big::floor_mod(&big_a, &big_b));
        agree(int::pow_mod(a, b, c), big::pow_mod(&big_a, &big_b, &big_c));
        agree(int::shift_left(a, b % 99), big::shift_left(&big_a, &(b % 99).into()));
        agree(int::shift_right(a, b), big::shift_right(&big_a, &big_b));
        assert_eq!(UBig::from(int::gcd(a.unsigned_abs(), b.unsigned_abs())), big::gcd(&big_a, &big_b));
        assert_eq!(hash::hash_i64(a), hash::hash_big(&big_a));
        assert_eq!(compare::i64_with_f64(a, a as f64), compare::big_with_f64(&big_a, a as f64));
    });
}

#[test]
fn true_division_matches_float_division() {
    check(|rng| {
        let (x, y) = (any_finite(rng), any_finite(rng));
        let ((a, b), (c, d)) = (float::as_integer_ratio(x).unwrap(), float::as_integer_ratio(y).unwrap());
        assert_eq!(big::true_div(&(a * d), &(b * c)).ok(), Some(x / y).filter(|ratio| ratio.is_finite()));
    });
}

#[test]
fn equal_numbers_hash_equally() {
    check(|rng| {
        let whole = any_finite(rng).trunc();
        let integer = int::f64_to_big(whole).unwrap();
        assert_eq!(int::big_to_f64(&integer), Some(whole));
        assert_eq!(hash::hash_f64(whole), hash::hash_big(&integer));
    });
    assert_eq!([hash::hash_i64(-1), hash::hash_f64(0.5)], [-2, 1 << 60]);
}

#[test]
fn conversions_round_trip() {
    check(|rng| {
        let (value, radix, x) = (any_int(rng), rng.u8(2..=36), any_finite(rng));
        assert_eq!(parse::parse(value.in_radix(radix).to_string().as_bytes(), radix.into(), 0), Ok(value.clone()));
        let packed = bytes::to_bytes(&value, 41, ByteOrder::Big, true).unwrap();
        assert_eq!(bytes::from_bytes(&packed, ByteOrder::Big, true), value);
        assert_eq!(float::hex::from_hex(float::hex::to_hex(x).as_bytes()), Ok(x));
        assert_eq!(complex::parse(format!(" ({x:e}{x:+e}j) ").as_bytes()), Ok(complex::Complex::new(x, x)));
    });
}

#[test]
fn every_half_float_round_trips() {
    for bits in 0..=u16::MAX {
        let mut packed = [0; 2];
        ByteOrder::Big.write_float(ByteOrder::Big.read_float(&bits.to_be_bytes()), &mut packed).unwrap();
        assert_eq!(packed, bits.to_be_bytes());
    }
}

#[test]
fn rounding_matches_decimal_formatting() {
    check(|rng| {
        let (x, digits) = (any_finite(rng), rng.usize(..30));
        assert_eq!(float::round(x, digits as i64), Ok(format!("{x:.digits$}").parse().unwrap()));
    });
}

#[test]
fn exact_sums_round_once() {
    check(|rng| {
        let terms: Vec<i128> = (0..8).map(|_| i128::from(rng.i8(..)) << rng.u32(..110)).collect();
        let mut sum = ExactSum::default();
        terms.iter().for_each(|&term| sum.add(term as f64).unwrap());
        assert_eq!(sum.total(), Ok(terms.iter().sum::<i128>() as f64));
        let scale = 2.0_f64.powi(rng.i32(-1000..1000));
        assert_eq!(norm(&[3.0 * scale, -4.0 * scale, 12.0 * scale]), 13.0 * scale);
    });
}

#[test]
fn binomials_follow_from_factorials() {
    let factorial = |n: u32| combinatorics::factorial(&n.into()).unwrap();
    assert_eq!(factorial(300), (1..=300_u32).map(UBig::from).product::<UBig>());
    for k in 0..=300 {
        assert_eq!(combinatorics::comb(&300.into(), &k.into()), Ok(factorial(300) / factorial(k) / factorial(300 - k)));
    }
}

#[test]
fn huge_results_are_refused() {
    let huge = IBig::from(10_u64.pow(12));
    assert_eq!(big::shift_left(&IBig::ONE, &huge), Err(Error::Memory));
    assert_eq!(big::pow(&3.into(), &huge), Err(Error::Memory));
    assert_eq!(combinatorics::factorial(&huge), Err(Error::Memory));
    assert_eq!(big::pow(&IBig::NEG_ONE, &huge), Ok(IBig::ONE));
}

#[test]
fn the_twister_matches_its_published_output() {
    let seed = IBig::from(0x456_u128 << 96 | 0x345 << 64 | 0x234 << 32 | 0x123);
    let mut twister = Twister::from_seed(&seed);
    assert_eq!([(); 3].map(|()| twister.next_bits(32)), [1_067_595_299, 955_945_823, 477_289_528]);
}

#[test]
fn only_native_formats_are_aligned() {
    let places = |text: &[u8]| Format::parse(text).unwrap().places().map(|(_, place)| place).collect::<Vec<_>>();
    assert_eq!(places(b"b 2i 3s"), [0..1, 4..8, 8..12, 12..15]);
    assert_eq!(places(b"<b 2x i"), [0..1, 3..7]);
}
