//! Reads an image without copying it.
//!
//! Invariant: every accessor takes constant time, and a reference that points outside the image reads as zero or as
//! empty.

use super::{CONST_SIZE, SPAN_SIZE, header, tag};
use crate::{Code, Const};

#[inline]
fn array<const N: usize>(image: &[u8], at: usize) -> [u8; N] {
    image.get(at..).and_then(|rest| rest.first_chunk()).copied().unwrap_or([0; N])
}

#[inline]
fn word(image: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(array(image, at))
}

/// The `size`-byte items that the span at `at` refers to.
#[inline]
fn items(image: &[u8], at: usize, size: usize) -> &[u8] {
    referent(image, &array::<SPAN_SIZE>(image, at), size)
}

/// One code object in an image.
#[derive(Clone, Copy)]
pub struct CodeView<'a> {
    image: &'a [u8],
    header: usize,
}

macro_rules! accessors {
    ($kind:ty, $read:ident: $($name:ident = $field:ident),*) => {
        $(#[inline]
        pub fn $name(self) -> $kind {
            self.$read(header::$field)
        })*
    };
}

impl<'a> CodeView<'a> {
    /// The outermost code object of an image made by [`write`](super::write).
    #[inline]
    pub const fn new(image: &'a [u8]) -> Self {
        Self { image, header: 0 }
    }

    /// The view whose [`image`](Self::image) and [`position`](Self::position) these are.
    #[inline]
    pub const fn at(image: &'a [u8], position: u32) -> Self {
        Self { image, header: position as usize }
    }

    pub const fn image(self) -> &'a [u8] {
        self.image
    }

    pub const fn position(self) -> u32 {
        self.header as u32
    }

    accessors!(u32, number: first_line = FIRST_LINE, argcount = ARGCOUNT, posonlyargcount = POSONLYARGCOUNT,
        kwonlyargcount = KWONLYARGCOUNT, stacksize = STACKSIZE, flags = FLAGS, free_count = FREE_COUNT);
    accessors!(&'a [u8], bytes: name = NAME, qualname = QUALNAME, bytecode = BYTECODE,
        localsplus_kinds = LOCALSPLUS_KINDS, linetable = LINETABLE, exceptiontable = EXCEPTIONTABLE);
    accessors!(Names<'a>, name_list: names = NAMES, localsplus_names = LOCALSPLUS_NAMES);

    #[inline]
    pub fn consts(self) -> Consts<'a> {
        Consts { image: self.image, entries: items(self.image, self.header + header::CONSTS, CONST_SIZE) }
    }

    /// An owned copy, with everything nested in it.
    pub fn to_code(self) -> Code {
        Code {
            name: self.name().into(),
            qualname: self.qualname().into(),
            first_line: self.first_line(),
            argcount: self.argcount(),
            posonlyargcount: self.posonlyargcount(),
            kwonlyargcount: self.kwonlyargcount(),
            stacksize: self.stacksize(),
            flags: self.flags(),
            bytecode: self.bytecode().into(),
            consts: self.consts().map(ConstView::to_const).collect(),
            names: self.names().map(Vec::from).collect(),
            localsplus_names: self.localsplus_names().map(Vec::from).collect(),
            localsplus_kinds: self.localsplus_kinds().into(),
            linetable: self.linetable().into(),
            exceptiontable: self.exceptiontable().into(),
        }
    }

    #[inline]
    fn number(self, field: usize) -> u32 {
        word(self.image, self.header + field)
    }

    #[inline]
    fn bytes(self, field: usize) -> &'a [u8] {
        items(self.image, self.header + field, 1)
    }

    #[inline]
    fn name_list(self, field: usize) -> Names<'a> {
        Names { image: self.image, entries: items(self.image, self.header + field, SPAN_SIZE) }
    }
}

impl std::fmt::Debug for CodeView<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "<code {}>", String::from_utf8_lossy(self.qualname()))
    }
}

/// A [`Const`] that points into an image.
#[derive(Clone, Copy)]
pub enum ConstView<'a> {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    BigInt {
        negative: bool,
        magnitude: &'a [u8],
    },
    Float(f64),
    Complex(f64, f64),
    Str(&'a [u8]),
    Bytes(&'a [u8]),
    Tuple(Consts<'a>),
    FrozenSet(Consts<'a>),
    /// Three items: start, stop and step.
    Slice(Consts<'a>),
    Code(CodeView<'a>),
}

impl ConstView<'_> {
    pub fn to_const(self) -> Const {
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
            Self::Tuple(items) => Const::Tuple(items.map(Self::to_const).collect()),
            Self::FrozenSet(items) => Const::FrozenSet(items.map(Self::to_const).collect()),
            Self::Slice(parts) => {
                Const::Slice(Box::new([0, 1, 2].map(|index| parts.get(index).map_or(Const::None, Self::to_const))))
            }
            Self::Code(code) => Const::Code(Box::new(code.to_code())),
        }
    }
}

/// The bytes that `span` refers to, as items of `size` bytes.
#[inline]
fn referent<'a>(image: &'a [u8], span: &[u8], size: usize) -> &'a [u8] {
    let length = (word(span, 4) as usize).saturating_mul(size);
    image.get(word(span, 0) as usize..).and_then(|rest| rest.get(..length)).unwrap_or_default()
}

#[inline]
fn read_name<'a>(image: &'a [u8], entry: &[u8]) -> &'a [u8] {
    referent(image, entry, 1)
}

#[inline]
fn read_const<'a>(image: &'a [u8], entry: &[u8]) -> ConstView<'a> {
    let [tag, payload @ ..] = array::<CONST_SIZE>(entry, 0);
    let bytes = || referent(image, &payload, 1);
    let list = || Consts { image, entries: referent(image, &payload, CONST_SIZE) };
    match tag {
        tag::ELLIPSIS => ConstView::Ellipsis,
        tag::FALSE | tag::TRUE => ConstView::Bool(tag == tag::TRUE),
        tag::INT => ConstView::Int(i64::from_le_bytes(payload)),
        tag::POSITIVE_BIG_INT | tag::NEGATIVE_BIG_INT => {
            ConstView::BigInt { negative: tag == tag::NEGATIVE_BIG_INT, magnitude: bytes() }
        }
        tag::FLOAT => ConstView::Float(f64::from_le_bytes(payload)),
        tag::COMPLEX => {
            ConstView::Complex(f64::from_le_bytes(array(bytes(), 0)), f64::from_le_bytes(array(bytes(), 8)))
        }
        tag::STR => ConstView::Str(bytes()),
        tag::BYTES => ConstView::Bytes(bytes()),
        tag::TUPLE => ConstView::Tuple(list()),
        tag::FROZEN_SET => ConstView::FrozenSet(list()),
        tag::SLICE => ConstView::Slice(list()),
        tag::CODE => ConstView::Code(CodeView::at(image, word(&payload, 0))),
        _ => ConstView::None,
    }
}

macro_rules! list {
    ($(#[$meta:meta])* $list:ident, $item:ty, $size:ident, $read:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        pub struct $list<'a> {
            image: &'a [u8],
            entries: &'a [u8],
        }

        impl<'a> $list<'a> {
            #[inline]
            pub fn get(&self, index: usize) -> Option<$item> {
                Some($read(self.image, self.entries.get(index.checked_mul($size)?..)?.get(..$size)?))
            }
        }

        impl<'a> Iterator for $list<'a> {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                Some($read(self.image, self.entries.split_off(..$size)?))
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.entries.len() / $size, Some(self.entries.len() / $size))
            }
        }

        impl ExactSizeIterator for $list<'_> {}
    };
}

list!(
    /// A list of names, with random access.
    Names, &'a [u8], SPAN_SIZE, read_name
);
list!(
    /// A list of constants, with random access.
    Consts, ConstView<'a>, CONST_SIZE, read_const
);
