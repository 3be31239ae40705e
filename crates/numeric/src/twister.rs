//! MT19937, Matsumoto and Nishimura's Mersenne Twister, behind the `random` module.
//!
//! Invariant: a seed gives the same stream as in CPython, and `position` never exceeds [`STATE_WORDS`].

use crate::int::big::{bit_length, check_size};
use crate::{IBig, Result, UBig};

pub const STATE_WORDS: usize = 624;
const MIDDLE: usize = 397;

#[derive(Clone, Debug)]
pub struct Twister {
    state: [u32; STATE_WORDS],
    position: usize,
}

impl Twister {
    /// Seeds from the 32-bit words of an integer's absolute value.
    pub fn from_seed(seed: &IBig) -> Self {
        let (_, words) = seed.as_sign_words();
        let mut key: Vec<u32> = words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect();
        key.resize(bit_length(seed).div_ceil(32).max(1), 0);

        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut state = [19_650_218_u32; STATE_WORDS];
        for at in 1..STATE_WORDS {
            state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let keyed_steps = key.len().max(STATE_WORDS);
        for step in 0..keyed_steps + STATE_WORDS - 1 {
            let (at, index) = (step % (STATE_WORDS - 1) + 1, step % key.len());
            state[at] = if step < keyed_steps {
                (state[at] ^ spread(state[at - 1], 1_664_525)).wrapping_add(key[index]).wrapping_add(index as u32)
            } else {
                (state[at] ^ spread(state[at - 1], 1_566_083_941)).wrapping_sub(at as u32)
            };
            if at == STATE_WORDS - 1 {
                state[0] = state[at];
            }
        }
        state[0] = 1 << 31;
        Self { state, position: STATE_WORDS }
    }

    /// Restores what [`Self::state`] returned; `None` if the position is out of range.
    pub fn from_state(state: [u32; STATE_WORDS], position: usize) -> Option<Self> {
        (position <= STATE_WORDS).then_some(Self { state, position })
    }

    pub fn state(&self) -> (&[u32; STATE_WORDS], usize) {
        (&self.state, self.position)
    }

    #[inline(never)]
    fn twist(&mut self) {
        let state = &mut self.state;
        let mut step = |at: usize, next: usize, far: usize| {
            let joined = state[at] & 0x8000_0000 | state[next] & 0x7fff_ffff;
            state[at] = state[far] ^ joined >> 1 ^ (joined & 1).wrapping_neg() & 0x9908_b0df;
        };
        // Three ranges, so that no index wraps and the loops vectorise.
        (0..STATE_WORDS - MIDDLE).for_each(|at| step(at, at + 1, at + MIDDLE));
        (STATE_WORDS - MIDDLE..STATE_WORDS - 1).for_each(|at| step(at, at + 1, at + MIDDLE - STATE_WORDS));
        step(STATE_WORDS - 1, 0, MIDDLE - 1);
        self.position = 0;
    }

    #[inline]
    fn next_word(&mut self) -> u32 {
        if self.position >= STATE_WORDS {
            self.twist();
        }
        let mut word = self.state[self.position];
        self.position += 1;
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// A multiple of `2**-53` in `[0, 1)`.
    #[inline]
    pub fn next_f64(&mut self) -> f64 {
        let (high, low) = (self.next_word() >> 5, self.next_word() >> 6);
        (i64::from(high) << 26 | i64::from(low)) as f64 / (1_u64 << 53) as f64
    }

    /// `count` random bits, or 64 if it is larger.
    #[inline]
    pub fn next_bits(&mut self, count: u64) -> u64 {
        let mut take = |count: u64| if count == 0 { 0 } else { u64::from(self.next_word()) >> (32 - count.min(32)) };
        take(count) | take(count.saturating_sub(32)) << 32
    }

    pub fn next_big(&mut self, bits: u64) -> Result<UBig> {
        check_size(bits as f64)?;
        let words: Vec<u64> = (0..bits.div_ceil(64)).map(|word| self.next_bits(bits - word * 64)).collect();
        Ok(UBig::from_words(&words))
    }
}
