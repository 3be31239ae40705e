//! Counts, adds and removes the decimal digits of binary integers.
//!
//! Invariant: no integer is made here that memory cannot hold; asking for one gives [`TooLarge`].

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use dashu_int::UBig;
use dashu_int::ops::{BitTest, DivRem};

#[derive(Debug, PartialEq)]
pub struct TooLarge;

pub type Result<T> = std::result::Result<T, TooLarge>;

const MOST_DIGITS: i64 = 4_000_000_000;

pub static POWERS: [u128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < 39 {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// Checks that there is room to work on numbers of so many digits, since the library cannot recover if there is not.
pub fn check_room(digits: i64) -> Result<()> {
    let fits =
        digits < 1 << 22 || (digits <= MOST_DIGITS && Vec::<u8>::new().try_reserve_exact(3 * digits as usize).is_ok());
    if fits { Ok(()) } else { Err(TooLarge) }
}

/// Ten to a power that there is room for. A calculation uses the same few again and again.
pub fn power_of_ten(count: i64) -> Rc<UBig> {
    const SLOTS: usize = 128;
    type Slot = Option<(i64, Rc<UBig>)>;
    thread_local!(static RECENT: RefCell<Vec<Slot>> = RefCell::new(vec![None; SLOTS]));
    let make = || Rc::new(UBig::from(5u8).pow(count as usize) << count as usize);
    if count > 250_000 {
        return make();
    }
    RECENT.with_borrow_mut(|recent| {
        let slot = &mut recent[count as usize % SLOTS];
        slot.take_if(|(known, _)| *known != count);
        slot.get_or_insert_with(|| (count, make())).1.clone()
    })
}

/// The decimal logarithm of a positive integer, to about the precision of a float.
pub fn log10(value: &UBig) -> f64 {
    let dropped = value.bit_len().saturating_sub(64);
    (u64::try_from(value >> dropped).unwrap_or(1) as f64).log10() + dropped as f64 * std::f64::consts::LOG10_2
}

/// The number of digits. Zero has one.
#[inline]
pub fn count(value: &UBig) -> i64 {
    match *value.as_words() {
        [] => 1,
        [word] => count_wide(word.into()),
        [low, high] => count_wide(u128::from(high) << 64 | u128::from(low)),
        _ => count_long(value),
    }
}

#[inline]
pub fn count_wide(value: u128) -> i64 {
    let guess = (((128 - (value | 1).leading_zeros()) * 1233) >> 12) as usize;
    guess as i64 + i64::from((value | 1) >= POWERS[guess])
}

fn count_long(value: &UBig) -> i64 {
    let logarithm = log10(value);
    let nearest = logarithm.round();
    if (logarithm - nearest).abs() > logarithm * 1e-14 {
        return logarithm as i64 + 1;
    }
    nearest as i64 + i64::from(*value >= *power_of_ten(nearest as i64))
}

/// The value with so many more zeros.
#[inline]
pub fn scale(value: &UBig, zeros: i64) -> Result<UBig> {
    match POWERS.get(zeros as usize) {
        _ if zeros == 0 || value.is_zero() => Ok(value.clone()),
        Some(&power) => Ok(value * UBig::from(power)),
        None => check_room(zeros).map(|()| value * &*power_of_ten(zeros)),
    }
}

/// The value without its last digits, and how those compare with half a unit, unless they are all zero.
#[inline]
pub fn shorten(value: &UBig, dropped: i64) -> (UBig, Option<Ordering>) {
    if dropped > count(value) {
        return (UBig::ZERO, (!value.is_zero()).then_some(Ordering::Less));
    }
    let split = |unit: &UBig| {
        let (kept, rest) = value.div_rem(unit);
        (kept, (!rest.is_zero()).then(|| (rest << 1).cmp(unit)))
    };
    POWERS.get(dropped as usize).map_or_else(|| split(&power_of_ten(dropped)), |&unit| split(&unit.into()))
}

/// The last so many digits.
pub fn last(value: &UBig, kept: i64) -> UBig {
    if kept >= count(value) { value.clone() } else { value % &*power_of_ten(kept) }
}

/// The value without up to `most` trailing zeros, and how many it lost.
pub fn trim(value: &UBig, most: i64) -> (UBig, i64) {
    let most = most.clamp(0, value.trailing_zeros().unwrap_or(0) as i64);
    if most == 0 || value % 5u8 != 0 {
        return (value.clone(), 0);
    }
    let (mut value, mut zeros) = (value.clone(), 0);
    for step in (0..=most.ilog2()).rev().map(|bit| 1 << bit) {
        if zeros + step <= most
            && let (shorter, None) = shorten(&value, step)
        {
            (value, zeros) = (shorter, zeros + step);
        }
    }
    (value, zeros)
}
