//! Lays a code object out as an image.
//!
//! Invariant: equal strings are stored once, in the earliest part of the image that uses them.

use std::collections::HashMap;

use super::{CONST_SIZE, SPAN_SIZE, header, tag};
use crate::{Code, Const, Text, flags, local_kind};

type Span = [u8; SPAN_SIZE];

fn span(offset: usize, length: usize) -> Span {
    (offset as u64 & 0xFFFF_FFFF | (length as u64) << 32).to_le_bytes()
}

/// The image of `code`. Offsets have 32 bits, so the whole must stay under 4 GiB.
pub fn write(code: &Code) -> Vec<u8> {
    // Breadth first, so that the code objects nested directly in one have consecutive headers.
    let mut codes = vec![code];
    let mut first_children = Vec::new();
    while let Some(&parent) = codes.get(first_children.len()) {
        first_children.push(codes.len());
        collect_codes(&parent.consts, &mut codes);
    }
    let mut writer = Writer { image: vec![0; codes.len() * header::SIZE], strings: HashMap::new(), next_child: 0 };
    let headers = || codes.iter().enumerate().map(|(index, &code)| (index * header::SIZE, code));
    for (at, code) in headers() {
        writer.header(at, code);
    }
    for functions in [false, true] {
        for ((at, code), &first_child) in headers().zip(&first_children) {
            if (code.flags & flags::OPTIMIZED != 0) == functions {
                writer.next_child = first_child;
                writer.body(at, code);
            }
        }
    }
    for (at, code) in headers() {
        writer.bytes_field(at + header::LINETABLE, &code.linetable);
    }
    writer.image
}

fn collect_codes<'a>(consts: &'a [Const], codes: &mut Vec<&'a Code>) {
    for constant in consts {
        match constant {
            Const::Code(code) => codes.push(code),
            Const::Tuple(items) | Const::FrozenSet(items) => collect_codes(items, codes),
            Const::Slice(parts) => collect_codes(&parts[..], codes),
            _ => {}
        }
    }
}

struct Writer<'a> {
    image: Vec<u8>,
    strings: HashMap<&'a [u8], Span>,
    /// The index of the header for the next code object met among the constants.
    next_child: usize,
}

impl<'a> Writer<'a> {
    fn header(&mut self, at: usize, code: &'a Code) {
        let free_count = code.localsplus_kinds.iter().filter(|&kind| kind & local_kind::FREE != 0).count();
        for (field, value) in [
            (header::FIRST_LINE, code.first_line),
            (header::ARGCOUNT, code.argcount),
            (header::POSONLYARGCOUNT, code.posonlyargcount),
            (header::KWONLYARGCOUNT, code.kwonlyargcount),
            (header::STACKSIZE, code.stacksize),
            (header::FLAGS, code.flags),
            (header::FREE_COUNT, free_count as u32),
        ] {
            self.patch(at + field, &value.to_le_bytes());
        }
        for (field, text) in [(header::NAME, &code.name), (header::QUALNAME, &code.qualname)] {
            let text = self.string(text);
            self.patch(at + field, &text);
        }
    }

    fn body(&mut self, at: usize, code: &'a Code) {
        self.bytes_field(at + header::BYTECODE, &code.bytecode);
        self.bytes_field(at + header::EXCEPTIONTABLE, &code.exceptiontable);
        self.bytes_field(at + header::LOCALSPLUS_KINDS, &code.localsplus_kinds);
        self.names_field(at + header::LOCALSPLUS_NAMES, &code.localsplus_names);
        self.names_field(at + header::NAMES, &code.names);
        let consts = self.consts(&code.consts);
        self.patch(at + header::CONSTS, &consts);
    }

    fn patch(&mut self, at: usize, bytes: &[u8]) {
        self.image[at..at + bytes.len()].copy_from_slice(bytes);
    }

    fn reserve(&mut self, length: usize) -> usize {
        let start = self.image.len();
        self.image.resize(start + length, 0);
        start
    }

    fn bytes_field(&mut self, at: usize, bytes: &[u8]) {
        let stored = append(&mut self.image, bytes);
        self.patch(at, &stored);
    }

    fn string(&mut self, text: &'a [u8]) -> Span {
        *self.strings.entry(text).or_insert_with(|| append(&mut self.image, text))
    }

    fn names_field(&mut self, at: usize, names: &'a [Text]) {
        let start = self.reserve(names.len() * SPAN_SIZE);
        self.patch(at, &span(start, names.len()));
        for (index, name) in names.iter().enumerate() {
            let name = self.string(name);
            self.patch(start + index * SPAN_SIZE, &name);
        }
    }

    fn consts(&mut self, consts: &'a [Const]) -> Span {
        let start = self.reserve(consts.len() * CONST_SIZE);
        for (index, constant) in consts.iter().enumerate() {
            let (tag, payload) = self.constant(constant);
            let at = start + index * CONST_SIZE;
            self.image[at] = tag;
            self.patch(at + 1, &payload);
        }
        span(start, consts.len())
    }

    fn constant(&mut self, constant: &'a Const) -> (u8, Span) {
        match constant {
            Const::None => (tag::NONE, Span::default()),
            Const::Ellipsis => (tag::ELLIPSIS, Span::default()),
            Const::Bool(value) => (if *value { tag::TRUE } else { tag::FALSE }, Span::default()),
            Const::Int(value) => (tag::INT, value.to_le_bytes()),
            Const::BigInt { negative: false, magnitude } => (tag::POSITIVE_BIG_INT, self.string(magnitude)),
            Const::BigInt { negative: true, magnitude } => (tag::NEGATIVE_BIG_INT, self.string(magnitude)),
            Const::Float(value) => (tag::FLOAT, value.to_le_bytes()),
            Const::Complex(real, imaginary) => {
                (tag::COMPLEX, append(&mut self.image, [real.to_le_bytes(), imaginary.to_le_bytes()].as_flattened()))
            }
            Const::Str(text) => (tag::STR, self.string(text)),
            Const::Bytes(bytes) => (tag::BYTES, self.string(bytes)),
            Const::Tuple(items) => (tag::TUPLE, self.consts(items)),
            Const::FrozenSet(items) => (tag::FROZEN_SET, self.consts(items)),
            Const::Slice(parts) => (tag::SLICE, self.consts(&parts[..])),
            Const::Code(_) => {
                self.next_child += 1;
                (tag::CODE, span((self.next_child - 1) * header::SIZE, 0))
            }
        }
    }
}

fn append(image: &mut Vec<u8>, bytes: &[u8]) -> Span {
    image.extend_from_slice(bytes);
    span(image.len() - bytes.len(), bytes.len())
}
