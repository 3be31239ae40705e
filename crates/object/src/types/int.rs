//! Integers: a word when they fit in 63 bits, else an object around the library's big integer.

use std::borrow::Cow;
use std::cell::Cell;
use std::mem::ManuallyDrop;

use krait_numeric::ops::{BitTest, UnsignedAbs};
use krait_numeric::{IBig, Sign, hash};

use crate::memory::alloc::{check_layout, start_instance};
use crate::prelude::*;
use crate::value::Word;

/// How many digits, of 30 bits each, the payload has room for.
const ROOM: usize = 4;

/// The bytes by which an int with this tag is longer than the payload.
pub(crate) const fn tail(tag: usize) -> usize {
    (tag >> 3).saturating_sub(ROOM).next_multiple_of(2) * 4
}

/// An integer of any size: int(x) converts a number or a string, and int(text, base) parses.
///
/// ```text
/// >>> int(-2.9), int(' 1_000 '), int('ff', 16)
/// (-2, 1000, 255)
/// ```
#[py_class("int", symbol = "PyLong_Type", subclassable, no_methods, flags = flags::INT | flags::HAS_TAIL | flags::MATCH_SELF)]
pub struct Int {
    /// CPython's tag and digits. The tag is zero in an exact int that C code has not seen.
    tag: Cell<usize>,
    digits: Cell<[u32; ROOM]>,
    /// Lies further on if there are more digits than there is room for.
    value: ManuallyDrop<IBig>,
}

/// A truth value: True or False.
#[py_class("bool", symbol = "PyBool_Type", base = Int, no_methods)]
pub struct Bool(pub(super) Int);

/// The value of an int, a bool or an instance of a subclass. `Big` never fits an `i64`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum IntView<'a> {
    Small(i64),
    Big(&'a IBig),
}

impl Int {
    pub(super) const fn constant(digit: u32, value: IBig) -> Self {
        Self {
            tag: Cell::new(if digit == 0 { 1 } else { 8 }),
            digits: Cell::new([digit, 0, 0, 0]),
            value: ManuallyDrop::new(value),
        }
    }

    #[inline(never)]
    fn boxed(value: IBig) -> Obj {
        Ref::new(Self { tag: Cell::new(0), digits: Cell::default(), value: ManuallyDrop::new(value) }).into()
    }

    #[inline(always)]
    fn value(&self) -> *const IBig {
        (&raw const self.value).wrapping_byte_add(tail(self.tag.get())).cast()
    }

    /// Whether C code can read the value.
    pub fn has_digits(&self) -> bool {
        self.tag.get() != 0
    }

    /// An exact int that is an object, with its digits, however small it is.
    pub fn small_with_digits(value: i64) -> Obj {
        let magnitude = value.unsigned_abs();
        let count = (u64::BITS - magnitude.leading_zeros()).div_ceil(30) as usize;
        let digits = [0, 30, 60].map(|shift| (magnitude >> shift) as u32 & 0x3fff_ffff);
        let (tag, digits) =
            (Cell::new(count << 3 | (1 - value.signum()) as usize), Cell::new([digits[0], digits[1], digits[2], 0]));
        Ref::new(Self { tag, digits, value: ManuallyDrop::new(value.into()) }).into()
    }

    /// An instance of `int` or of a subclass, with its digits.
    pub fn with_digits(class: &Type, value: IBig) -> PyResult<Obj> {
        check_layout::<Self>(class)?;
        let magnitude = (&value).unsigned_abs();
        let (count, words) = (magnitude.bit_len().div_ceil(30), magnitude.as_words());
        let tag = count << 3 | if value.sign() == Sign::Negative { 2 } else { usize::from(count == 0) };
        let word = |index: usize| words.get(index).map_or(0, |&word| u128::from(word));
        // SAFETY: the tail makes room for all the digits, and then the value.
        unsafe {
            let object = start_instance(class, tail(tag))?;
            let payload = object.add(1).cast::<Self>();
            (&raw mut (*payload).tag).write(Cell::new(tag));
            for index in 0..count.max(ROOM) {
                let (at, shift) = (index * 30 / 64, index * 30 % 64);
                let digit = ((word(at) | word(at + 1) << 64) >> shift) as u32 & 0x3fff_ffff;
                (&raw mut (*payload).digits).cast::<u32>().add(index).write(digit);
            }
            (*payload).value().cast_mut().write(value);
            Ok(Obj::from_pointer(object))
        }
    }

    /// An instance of `int` or of a subclass.
    pub fn new_of(class: &Type, value: IBig) -> PyResult<Obj> {
        if class.is_exactly::<Self>() {
            return Ok(Obj::big_int(value));
        }
        if class.is_exactly::<Bool>() {
            return Err(type_error!("int.__new__(bool) is not safe, use bool.__new__()"));
        }
        Self::with_digits(class, value)
    }
}

impl Drop for Int {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the value lies there, and is not used again.
        unsafe { self.value().cast_mut().drop_in_place() }
    }
}

impl<'a> IntView<'a> {
    pub fn to_big(self) -> Cow<'a, IBig> {
        match self {
            Self::Small(value) => Cow::Owned(value.into()),
            Self::Big(value) => Cow::Borrowed(value),
        }
    }

    /// An exact int of this value.
    pub fn to_obj(self) -> Obj {
        match self {
            Self::Small(value) => Obj::int(value),
            Self::Big(value) => Obj::big_int(value.clone()),
        }
    }

    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        if let Self::Small(value) = self { Some(value) } else { None }
    }

    /// The nearest `i64`.
    #[inline]
    pub fn clamped(self) -> i64 {
        self.to_i64().unwrap_or_else(|| if self.is_negative() { i64::MIN } else { i64::MAX })
    }

    pub fn to_f64(self) -> PyResult<f64> {
        match self {
            Self::Small(value) => Ok(value as f64),
            Self::Big(value) => krait_numeric::int::big_to_f64(value)
                .ok_or_else(|| error!(OverflowError, "int too large to convert to float")),
        }
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        match self {
            Self::Small(value) => value < 0,
            Self::Big(value) => value.sign() == Sign::Negative,
        }
    }

    pub fn hash(self) -> i64 {
        match self {
            Self::Small(value) => hash::hash_i64(value),
            Self::Big(value) => hash::hash_big(value),
        }
    }
}

impl Obj {
    #[inline(always)]
    pub fn int(value: i64) -> Self {
        #[cold]
        fn wide(value: i64) -> Obj {
            Int::boxed(value.into())
        }
        // SAFETY: an integer word owns nothing.
        Word::from_int(value).map_or_else(|| wide(value), |word| unsafe { Self::from_word(word) })
    }

    #[inline]
    pub fn big_int(value: IBig) -> Self {
        i64::try_from(&value).map_or_else(|_| Int::boxed(value), Self::int)
    }

    /// The value of an exact int that is held in the word: the test for fast paths.
    #[inline(always)]
    pub fn tagged_int(&self) -> Option<i64> {
        self.word().is_int().then(|| self.word().int())
    }

    /// The value of an exact int that fits a word, even if C code has had it made into an object.
    #[inline(always)]
    pub fn small_int(&self) -> Option<i64> {
        #[cold]
        #[inline(never)]
        fn unboxed(boxed: &Obj) -> Option<i64> {
            boxed.int_view()?.to_i64().filter(|&value| crate::value::Word::from_int(value).is_some())
        }
        self.tagged_int().or_else(|| self.exact::<Int>().filter(|int| int.has_digits()).and_then(|_| unboxed(self)))
    }

    #[inline]
    pub fn int_view(&self) -> Option<IntView<'_>> {
        if let Some(value) = self.tagged_int() {
            return Some(IntView::Small(value));
        }
        // SAFETY: the value lies there for as long as the object lives.
        let value = unsafe { &*self.cast::<Int>()?.value() };
        Some(i64::try_from(value).map_or(IntView::Big(value), IntView::Small))
    }
}
