//! The 64-bit word that every value is, and the header that every object starts with.
//!
//! | Low bits | Meaning |
//! | --- | --- |
//! | `..1` | a 63-bit integer |
//! | `.10` | a float, offset and rotated |
//! | `000` | a pointer to a [`Header`] |
//! | `100` | no value (an unbound register or attribute) |

use std::cell::Cell;

use crate::class::Type;

/// CPython's `PyObject`.
///
/// Counts are changed without testing for immortality. An immortal object's count may drift, so
/// code may skip its increments; if the count ever reaches zero, it is reset.
#[repr(C)]
pub struct Header {
    pub(crate) count: Cell<u32>,
    pub(crate) immortal: Cell<u32>,
    pub(crate) class: Cell<*const Header>,
}

impl Header {
    pub(crate) const IMMORTAL_COUNT: u32 = 3 << 30;

    pub(crate) const fn immortal(class: *const Header) -> Self {
        Self { count: Cell::new(Self::IMMORTAL_COUNT), immortal: Cell::new(5 << 16), class: Cell::new(class) }
    }

    #[inline(always)]
    pub fn class(&self) -> &Type {
        // SAFETY: an object keeps its class alive, and a class's payload follows its header.
        unsafe { &*self.class.get().add(1).cast() }
    }
}

/// A value's bits, with no ownership.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Word(pub u64);

/// Moves the exponents around 1.0, and those next to zero, to where their bits 9 and 8 are `10`.
pub const FLOAT_OFFSET: u64 = 640 << 52;

impl Word {
    pub const EMPTY: Self = Self(4);

    #[inline(always)]
    pub const fn is_int(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        self.0.wrapping_sub(2) & 3 == 0
    }

    #[inline(always)]
    pub const fn is_pointer(self) -> bool {
        self.0 & 7 == 0
    }

    #[inline(always)]
    pub const fn int(self) -> i64 {
        self.0 as i64 >> 1
    }

    #[inline(always)]
    pub const fn float(self) -> f64 {
        f64::from_bits(self.0.rotate_right(4).wrapping_sub(FLOAT_OFFSET))
    }

    #[inline(always)]
    pub const fn from_int(value: i64) -> Option<Self> {
        match value.checked_add(value) {
            Some(doubled) => Some(Self(doubled as u64 | 1)),
            None => None,
        }
    }

    /// The word of an integer known to fit in 63 bits.
    #[inline(always)]
    pub const fn small(value: i64) -> Self {
        Self((value << 1) as u64 | 1)
    }

    /// NaN is never a word, so that each NaN has an identity of its own.
    #[inline(always)]
    pub const fn from_float(value: f64) -> Option<Self> {
        let word = Self(value.to_bits().wrapping_add(FLOAT_OFFSET).rotate_left(4));
        if word.is_float() && !value.is_nan() { Some(word) } else { None }
    }

    #[inline(always)]
    pub fn from_pointer(object: *const Header) -> Self {
        Self(object as u64)
    }

    #[inline(always)]
    pub const fn pointer(self) -> *mut Header {
        self.0 as *mut Header
    }

    #[inline(always)]
    unsafe fn count<'a>(self) -> &'a Cell<u32> {
        // SAFETY: callers pass a pointer to a live object.
        unsafe {
            crate::memory::checked::assert_alive(self);
            &(*self.pointer()).count
        }
    }

    /// Adds one to the count of a pointer word.
    ///
    /// # Safety
    /// The word must point at a live object.
    #[inline(always)]
    pub unsafe fn retain_pointer(self) {
        // SAFETY: the caller's promise.
        let count = unsafe { self.count() };
        count.set(count.get().wrapping_add(1));
    }

    /// Takes one from the count of a pointer word, and says whether the object must now be destroyed.
    ///
    /// # Safety
    /// The caller must own a unit of the count.
    #[inline(always)]
    pub unsafe fn release_pointer(self) -> bool {
        // SAFETY: the caller's unit has kept the object alive.
        let count = unsafe { self.count() };
        count.set(count.get().wrapping_sub(1));
        count.get() == 0
    }

    /// # Safety
    /// If the word is a pointer, its object must be alive.
    #[inline(always)]
    pub unsafe fn retain(self) -> Self {
        if self.is_pointer() {
            // SAFETY: the caller's promise.
            unsafe { self.retain_pointer() }
        }
        self
    }

    /// # Safety
    /// If the word is a pointer, the caller must own a unit of its count.
    #[inline(always)]
    pub unsafe fn release(self) {
        // SAFETY: the caller's promise; a count of zero means that no other reference exists.
        unsafe {
            if self.is_pointer() && self.release_pointer() {
                crate::memory::release::destroy(self.pointer());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Word;

    #[test]
    fn common_floats_are_words_and_keep_their_bits() {
        for value in [0.0, -0.0, 1.0, -2.5, 1e-30, 1e30, f64::INFINITY] {
            let word = Word::from_float(value).unwrap();
            assert!(word.is_float() && !word.is_int() && !word.is_pointer());
            assert_eq!(word.float().to_bits(), value.to_bits());
        }
        assert_eq!(Word::from_float(f64::NAN), None);
        assert_eq!(Word::from_float(1e100), None);
    }

    #[test]
    fn integers_have_63_bits() {
        for value in [0, -1, (1 << 62) - 1, -(1 << 62)] {
            assert_eq!(Word::from_int(value).unwrap().int(), value);
        }
        assert_eq!(Word::from_int(1 << 62), None);
    }
}
