//! Constants as the compiler holds them.
//!
//! Invariant: `==` and `Hash` say whether two constants may share a slot in `co_consts`, so `1`, `1.0` and `True`
//! differ, as do `0.0` and `-0.0`. Python's own equality is [`Constant::equality_key`].

pub(crate) mod fold;
pub(crate) mod repr;

use std::hash::{Hash, Hasher};

use dashu_int::{IBig, Sign, UBig};
use krait_bytecode::{Code, Const};
use rustc_hash::FxHashSet;

use crate::Arena;

#[derive(Clone, Copy, Debug)]
pub enum Constant<'a> {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// An integer outside the range of `i64`; the magnitude is little-endian, without leading zeros.
    BigInt {
        negative: bool,
        magnitude: &'a [u8],
    },
    Float(f64),
    Complex(f64, f64),
    /// Generalised UTF-8.
    Str(&'a [u8]),
    Bytes(&'a [u8]),
    Tuple(&'a [Constant<'a>]),
    FrozenSet(&'a [Constant<'a>]),
    Slice(&'a [Constant<'a>; 3]),
    /// The index of a finished code object; never in a syntax tree.
    Code(usize),
}

impl<'a> Constant<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::Str(text.as_bytes())
    }

    pub fn integer(arena: &'a Arena, value: IBig) -> Self {
        i64::try_from(&value).map(Self::Int).unwrap_or_else(|_| {
            let (sign, magnitude) = value.into_parts();
            Self::BigInt {
                negative: sign == Sign::Negative,
                magnitude: arena.alloc_slice_copy(&magnitude.to_le_bytes()),
            }
        })
    }

    /// The set of `items`, in which the first of several equal items stays.
    pub(crate) fn frozen_set(arena: &'a Arena, items: &[Self]) -> Self {
        let mut seen = FxHashSet::default();
        let distinct: Vec<_> = items.iter().copied().filter(|item| seen.insert(item.equality_key(arena))).collect();
        Self::FrozenSet(arena.alloc_slice_copy(&distinct))
    }

    pub(crate) fn as_integer(self) -> Option<IBig> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value.into()),
            Self::BigInt { negative, magnitude } => {
                Some(IBig::from_parts(negative.into(), UBig::from_le_bytes(magnitude)))
            }
            _ => None,
        }
    }

    pub(crate) fn is_true(self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(value) => value,
            Self::Int(value) => value != 0,
            Self::Float(value) => value != 0.0,
            Self::Complex(real, imaginary) => real != 0.0 || imaginary != 0.0,
            Self::Str(bytes) | Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Tuple(items) | Self::FrozenSet(items) => !items.is_empty(),
            Self::Ellipsis | Self::BigInt { .. } | Self::Slice(_) | Self::Code(_) => true,
        }
    }

    /// A constant that is the same for all those that are equal in Python.
    pub(crate) fn equality_key(self, arena: &'a Arena) -> Self {
        match self {
            Self::Bool(value) => Self::Int(value.into()),
            Self::Float(real) | Self::Complex(real, 0.0) => match IBig::try_from(real) {
                Ok(whole) if real.fract() == 0.0 => Self::integer(arena, whole),
                _ => Self::Float(real),
            },
            Self::Complex(real, imaginary) => Self::Complex(real + 0.0, imaginary),
            Self::Tuple(items) => Self::Tuple(arena.alloc_slice_fill_iter(items.iter().map(|i| i.equality_key(arena)))),
            other => other,
        }
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Ellipsis => "ellipsis",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt { .. } => "int",
            Self::Float(_) => "float",
            Self::Complex(..) => "complex",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::Tuple(_) => "tuple",
            Self::FrozenSet(_) => "frozenset",
            Self::Slice(_) => "slice",
            Self::Code(_) => "code",
        }
    }

    /// The owned form; `code` supplies finished code objects by index.
    pub fn to_const(self, code: &mut dyn FnMut(usize) -> Code) -> Const {
        match self {
            Self::None => Const::None,
            Self::Ellipsis => Const::Ellipsis,
            Self::Bool(value) => Const::Bool(value),
            Self::Int(value) => Const::Int(value),
            Self::BigInt { negative, magnitude } => Const::BigInt { negative, magnitude: magnitude.into() },
            Self::Float(value) => Const::Float(value),
            Self::Complex(real, imaginary) => Const::Complex(real, imaginary),
            Self::Str(text) => Const::Str(text.into()),
            Self::Bytes(bytes) => Const::Bytes(bytes.into()),
            Self::Tuple(items) => Const::Tuple(items.iter().map(|item| item.to_const(code)).collect()),
            Self::FrozenSet(items) => Const::FrozenSet(items.iter().map(|item| item.to_const(code)).collect()),
            Self::Slice(parts) => Const::Slice(Box::new(parts.map(|part| part.to_const(code)))),
            Self::Code(index) => Const::Code(Box::new(code(index))),
        }
    }
}

impl PartialEq for Constant<'_> {
    fn eq(&self, other: &Self) -> bool {
        // Each NaN is an object of its own.
        let same = |a: f64, b: f64| a == b && a.to_bits() == b.to_bits();
        match (*self, *other) {
            (Self::None, Self::None) | (Self::Ellipsis, Self::Ellipsis) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::BigInt { negative: a, magnitude: m }, Self::BigInt { negative: b, magnitude: n }) => {
                a == b && m == n
            }
            (Self::Float(a), Self::Float(b)) => same(a, b),
            (Self::Complex(a, i), Self::Complex(b, j)) => same(a, b) && same(i, j),
            (Self::Str(a), Self::Str(b)) | (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => a == b,
            (Self::FrozenSet(a), Self::FrozenSet(b)) => {
                a == b || a.len() == b.len() && a.iter().collect::<FxHashSet<_>>() == b.iter().collect()
            }
            (Self::Slice(a), Self::Slice(b)) => a == b,
            (Self::Code(a), Self::Code(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Constant<'_> {}

impl Hash for Constant<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::None | Self::Ellipsis => {}
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Complex(real, imaginary) => (real.to_bits(), imaginary.to_bits()).hash(state),
            Self::BigInt { magnitude: bytes, .. } | Self::Str(bytes) | Self::Bytes(bytes) => state.write(bytes),
            Self::Tuple(items) => items.hash(state),
            Self::FrozenSet(items) => {
                let hash = |item| std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, item);
                items.iter().map(hash).fold(0, u64::wrapping_add).hash(state);
            }
            Self::Slice(parts) => parts.hash(state),
            Self::Code(index) => index.hash(state),
        }
    }
}

/// The code points of generalised UTF-8, each as its bytes.
pub(crate) fn characters(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|_, next| next & 0xC0 == 0x80)
}
