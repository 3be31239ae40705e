//! Writes values in the `marshal` format.
//!
//! Invariant: equal sets give equal bytes, because their items are written in the order of their own encodings.

use krait_numeric::{IBig, Sign};
use krait_object::prelude::*;
use krait_object::types::{Buffer, Complex, FrozenSet, Set, Slice};
use krait_vm::Code;
use rustc_hash::FxHashMap;

use super::{DIGIT_BITS, MAX_DEPTH, tag};
use crate::to_wtf8;

struct Writer {
    bytes: Vec<u8>,
    version: i32,
    allow_code: bool,
    depth: usize,
    /// The number of each referable value, by its id; the value is kept so that the id stays its own.
    written: FxHashMap<u64, (usize, Obj)>,
    /// The immutable containers being written, which a reader could not refer back to.
    unfinished: Vec<u64>,
}

pub(super) fn write(value: &Obj, version: i32, allow_code: bool, depth: usize) -> PyResult<Vec<u8>> {
    let mut writer =
        Writer { bytes: Vec::new(), version, allow_code, depth, written: FxHashMap::default(), unfinished: Vec::new() };
    writer.value(value).map(|()| writer.bytes)
}

fn unmarshallable() -> Exc {
    value_error!("unmarshallable object")
}

impl Writer {
    fn put(&mut self, bytes: &[u8]) -> PyResult<()> {
        self.bytes.try_reserve(bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    /// A tag and a count.
    fn sized(&mut self, tag: u8, size: usize) -> PyResult<()> {
        self.put(&[tag])?;
        if matches!(tag, tag::SMALL_TUPLE | tag::SHORT_ASCII | tag::SHORT_ASCII_INTERNED) {
            return self.put(&[size as u8]);
        }
        self.put(&i32::try_from(size).map_err(|_| unmarshallable())?.to_le_bytes())
    }

    fn blob(&mut self, tag: u8, bytes: &[u8]) -> PyResult<()> {
        self.sized(tag, bytes.len()).and_then(|()| self.put(bytes))
    }

    fn sequence(&mut self, tag: u8, items: &[Obj]) -> PyResult<()> {
        self.sized(tag, items.len()).and_then(|()| self.values(items))
    }

    fn values(&mut self, items: &[Obj]) -> PyResult<()> {
        items.iter().try_for_each(|item| self.value(item))
    }

    /// An item of a list or a value of a dict. A reader can fill it in later, so it may be an unfinished tuple.
    fn replaceable(&mut self, value: &Obj) -> PyResult<()> {
        match self.written.get(&value.id()).filter(|_| value.is_a::<Tuple>()) {
            Some(&(number, _)) => self.sized(tag::REFERENCE, number),
            None => self.value(value),
        }
    }

    fn value(&mut self, value: &Obj) -> PyResult<()> {
        if self.depth >= MAX_DEPTH || thread().check_stack().is_err() {
            return Err(value_error!("object too deeply nested to marshal"));
        }
        let singleton = match value.as_bool() {
            Some(truth) => Some(if truth { tag::TRUE } else { tag::FALSE }),
            None if value.is_none() => Some(tag::NONE),
            None if value.is(&krait_object::ellipsis()) => Some(tag::ELLIPSIS),
            None => value.is(exc::StopIteration.class().as_obj()).then_some(tag::STOP_ITERATION),
        };
        if let Some(tag) = singleton {
            return self.put(&[tag]);
        }
        let referable = self.version >= 3 && value.word().is_pointer() && !value.is_unique();
        if referable {
            if let Some(&(number, _)) = self.written.get(&value.id()) {
                if self.unfinished.contains(&value.id()) {
                    return Err(value_error!("cannot marshal recursion {} objects", value.class().name()));
                }
                return self.sized(tag::REFERENCE, number);
            }
            self.written.insert(value.id(), (self.written.len(), value.clone()));
        }
        let start = self.bytes.len();
        let outer = self.unfinished.len();
        self.unfinished.extend((referable && !value.is_a::<List>() && !value.is_a::<Dict>()).then(|| value.id()));
        self.depth += 1;
        self.contents(value)?;
        self.unfinished.truncate(outer);
        self.depth -= 1;
        self.bytes[start] |= if referable { tag::REFERABLE } else { 0 };
        Ok(())
    }

    fn floats(&mut self, tags: [u8; 2], parts: &[f64]) -> PyResult<()> {
        self.put(&[tags[usize::from(self.version > 1)]])?;
        parts.iter().try_for_each(|part| {
            if self.version > 1 {
                return self.put(&part.to_le_bytes());
            }
            let text = format!("{part:?}").to_lowercase();
            self.put(&[text.len() as u8]).and_then(|()| self.put(text.as_bytes()))
        })
    }

    fn integer(&mut self, value: IBig) -> PyResult<()> {
        if let Ok(small) = i32::try_from(&value) {
            return self.put(&[tag::INT]).and_then(|()| self.put(&small.to_le_bytes()));
        }
        let (sign, magnitude) = value.into_parts();
        let digits = magnitude.to_chunks(DIGIT_BITS);
        let count = i32::try_from(digits.len()).map_err(|_| unmarshallable())?;
        self.put(&[tag::LONG])?;
        self.put(&if sign == Sign::Negative { -count } else { count }.to_le_bytes())?;
        digits.iter().try_for_each(|digit| self.put(&u16::try_from(digit).unwrap_or(0).to_le_bytes()))
    }

    fn contents(&mut self, value: &Obj) -> PyResult<()> {
        if let Some(text) = value.exact::<Str>() {
            let tags = match text.len() {
                _ if self.version < 4 || !text.is_ascii() => [tag::UNICODE, tag::INTERNED],
                ..256 => [tag::SHORT_ASCII, tag::SHORT_ASCII_INTERNED],
                _ => [tag::ASCII, tag::ASCII_INTERNED],
            };
            self.blob(tags[usize::from(self.version >= 3 && text.is_interned())], &to_wtf8(text)?)
        } else if let Some(items) = value.exact::<Tuple>() {
            self.sequence(if self.version >= 4 && items.len() < 256 { tag::SMALL_TUPLE } else { tag::TUPLE }, items)
        } else if value.class().is_exactly::<Int>() {
            self.integer(value.parse()?)
        } else if let Some(real) = value.exact_float() {
            self.floats([tag::TEXT_FLOAT, tag::FLOAT], &[real])
        } else if let Some(complex) = value.exact::<Complex>() {
            self.floats([tag::TEXT_COMPLEX, tag::COMPLEX], &[complex.real, complex.imag])
        } else if let Some(code) = value.exact::<Code>() {
            self.code(code)
        } else if let Some(list) = value.exact::<List>() {
            let items = list.to_vec()?;
            self.sized(tag::LIST, items.len())?;
            items.iter().try_for_each(|item| self.replaceable(item))
        } else if let Some(dict) = value.exact::<Dict>() {
            self.put(&[tag::DICT])?;
            dict.entries().try_for_each(|(key, value)| self.value(&key).and_then(|()| self.replaceable(&value)))?;
            self.put(&[tag::END])
        } else if value.exact::<Set>().is_some() || value.exact::<FrozenSet>().is_some() {
            let keyed = value
                .to_vec()?
                .into_iter()
                .map(|item| Ok((write(&item, self.version, self.allow_code, self.depth)?, item)));
            let mut keyed = keyed.collect::<PyResult<Vec<_>>>()?;
            keyed.sort_by(|a, b| a.0.cmp(&b.0));
            let items: Vec<_> = keyed.into_iter().map(|entry| entry.1).collect();
            self.sequence(if value.is_a::<Set>() { tag::SET } else { tag::FROZEN_SET }, &items)
        } else if let Some(slice) = value.exact::<Slice>().filter(|_| self.version >= 5) {
            self.put(&[tag::SLICE])?;
            [&slice.start, &slice.stop, &slice.step].into_iter().try_for_each(|part| self.value(part))
        } else {
            self.blob(tag::BYTES, &Buffer::of(value).map_err(|_| unmarshallable())?)
        }
    }

    fn code(&mut self, code: &Code) -> PyResult<()> {
        if !self.allow_code {
            return Err(value_error!("marshalling code objects is disallowed"));
        }
        let code = code.parts();
        self.put(&[tag::CODE])?;
        self.put(
            [code.argcount, code.posonlyargcount, code.kwonlyargcount, code.stacksize, code.flags]
                .map(u32::to_le_bytes)
                .as_flattened(),
        )?;
        self.values(&[
            code.bytecode.into(),
            code.consts.into(),
            code.names.into(),
            code.localsplus_names.into(),
            code.localsplus_kinds.into(),
        ])?;
        self.values(&[code.filename.into(), code.name.into(), code.qualname.into()])?;
        self.put(&code.first_line.to_le_bytes())?;
        self.values(&[code.linetable.into(), code.exceptiontable.into()])
    }
}
