//! Integers: a word when they fit in 63 bits, else an object around the library's big integer.

use std::borrow::Cow;

use krait_numeric::{IBig, Sign, hash};

use crate::prelude::*;
use crate::value::Word;

/// An integer of any size: int(x) converts a number or a string, and int(text, base) parses.
///
/// ```text
/// >>> int(-2.9), int(' 1_000 '), int('ff', 16)
/// (-2, 1000, 255)
/// ```
#[py_class("int", subclassable, no_methods, flags = flags::INT | flags::HAS_TAIL | flags::MATCH_SELF)]
pub struct Int {
    /// CPython's tag and first digits, which are filled in for `bool` alone.
    tag: usize,
    digits: [u32; 4],
    value: IBig,
}

/// A truth value: True or False.
#[py_class("bool", base = Int, no_methods)]
pub struct Bool(pub(super) Int);

/// The value of an int, a bool or an instance of a subclass. `Big` never fits an `i64`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum IntView<'a> {
    Small(i64),
    Big(&'a IBig),
}

impl Int {
    pub(super) const fn constant(digit: u32, value: IBig) -> Self {
        Self { tag: if digit == 0 { 1 } else { 8 }, digits: [digit, 0, 0, 0], value }
    }

    #[inline(never)]
    fn boxed(value: IBig) -> Obj {
        Ref::new(Self { tag: 0, digits: [0; 4], value }).into()
    }

    /// An instance of `int` or of a subclass.
    pub fn new_of(class: &Type, value: IBig) -> PyResult<Obj> {
        if class.is_exactly::<Self>() {
            return Ok(Obj::big_int(value));
        }
        if class.is_exactly::<Bool>() {
            return Err(type_error!("int.__new__(bool) is not safe, use bool.__new__()"));
        }
        Ok(Ref::new_of(class, Self { tag: 0, digits: [0; 4], value })?.into())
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
    pub fn small_int(&self) -> Option<i64> {
        self.word().is_int().then(|| self.word().int())
    }

    #[inline]
    pub fn int_view(&self) -> Option<IntView<'_>> {
        if let Some(value) = self.small_int() {
            return Some(IntView::Small(value));
        }
        let value = &self.cast::<Int>()?.value;
        Some(i64::try_from(value).map_or(IntView::Big(value), IntView::Small))
    }
}
