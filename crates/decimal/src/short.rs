//! Products and quotients of the usual precisions, worked out in machine words.
//!
//! Invariant: each function gives what the general code would, or `None` without having changed anything.

use crate::context::Operation;
use crate::context::condition::{INEXACT, ROUNDED};
use crate::digits::{POWERS, count_wide};
use crate::number::Decimal;

/// The most digits that always fit 128 bits.
const WIDE_DIGITS: i64 = 38;

impl Decimal {
    /// The coefficient of a finite number that is not zero, if it fits two words.
    #[inline]
    fn wide(&self) -> Option<u128> {
        u128::try_from(&self.coefficient).ok().filter(|&wide| wide != 0 && self.is_finite())
    }
}

/// The words of a product, lowest first.
fn long_product(a: u128, b: u128) -> [u64; 4] {
    let mut words = [0; 4];
    for (i, x) in [a as u64, (a >> 64) as u64].into_iter().enumerate() {
        let mut carry = 0;
        for (j, y) in [b as u64, (b >> 64) as u64].into_iter().enumerate() {
            let sum = u128::from(x) * u128::from(y) + u128::from(words[i + j]) + carry;
            (words[i + j], carry) = (sum as u64, sum >> 64);
        }
        words[i + 2] = carry as u64;
    }
    words
}

/// Divides in place, and says whether anything is left over.
fn divide_words(words: &mut [u64; 4], divisor: u64) -> bool {
    let mut rest = 0;
    for word in words.iter_mut().rev().skip_while(|word| **word == 0) {
        let part = u128::from(rest) << 64 | u128::from(*word);
        *word = (part / u128::from(divisor)) as u64;
        rest = (part as u64).wrapping_sub(word.wrapping_mul(divisor));
    }
    rest != 0
}

impl Operation {
    /// Rounds a coefficient that has too many digits, and lies a little below the true one if `is_cut`.
    #[inline]
    fn round_words(&mut self, negative: bool, words: [u64; 4], is_cut: bool, exponent: i64) -> Option<Decimal> {
        let [low, high, 0, 0] = words else { return None };
        let (value, context) = (u128::from(high) << 64 | u128::from(low), &self.context);
        let dropped = count_wide(value) - context.precision;
        if dropped < 1 || !(context.min_exponent..context.top_exponent()).contains(&(exponent + dropped)) {
            return None;
        }
        let unit = POWERS[dropped as usize];
        let kept = value / unit;
        let rest = value - kept * unit;
        let (is_inexact, half) = (rest != 0 || is_cut, rest.cmp(&(unit / 2)).then(is_cut.cmp(&false)));
        // 2⁶⁴ ends in a six.
        let last_digit = || ((kept as u64 % 10 + (kept >> 64) as u64 % 10 * 6) % 10) as u8;
        let kept = kept + u128::from(is_inexact && context.rounding.goes_up(half, negative, last_digit));
        if kept == POWERS[context.precision as usize] {
            return None;
        }
        self.conditions |= if is_inexact { ROUNDED | INEXACT } else { ROUNDED };
        Some(Decimal::finite(negative, kept, exponent + dropped))
    }

    /// A product that has to be rounded.
    pub(crate) fn short_product(&mut self, a: &Decimal, b: &Decimal) -> Option<Decimal> {
        let (x, y) = (a.wide()?, b.wide()?);
        let (mut words, excess, mut is_cut) =
            (long_product(x, y), (count_wide(x) + count_wide(y) - WIDE_DIGITS).max(0), false);
        for step in
            [excess.min(19), (excess - 19).clamp(0, 19), (excess - 38).max(0)].into_iter().filter(|&step| step > 0)
        {
            is_cut |= divide_words(&mut words, POWERS[step as usize] as u64);
        }
        self.round_words(a.negative != b.negative, words, is_cut, a.exponent + b.exponent + excess)
    }

    /// A quotient that does not end, by a divisor of one word.
    pub(crate) fn short_quotient(&mut self, a: &Decimal, b: &Decimal) -> Option<Decimal> {
        let (x, y) = (a.wide()?, b.word().filter(|&word| word != 0)?);
        let shift = (count_wide(y.into()) - count_wide(x) + self.context.precision + 1).max(0);
        let mut words = long_product(x, *POWERS.get(shift as usize)?);
        divide_words(&mut words, y)
            .then(|| self.round_words(a.negative != b.negative, words, true, a.exponent - b.exponent - shift))?
    }
}
