//! Reads values in the `marshal` format.
//!
//! Invariant: memory grows with the bytes actually read, never with a size that the data only claims. An immutable
//! container is made only once its items are; a list or a dict inside a tuple that refers back to it is mended then.

use std::borrow::Cow;

use krait_numeric::{IBig, UBig};
use krait_object::prelude::*;
use krait_object::types::{ByteArray, Complex, FrozenSet, Set, Slice};
use krait_vm::{Code, CodeParts};
use rustc_hash::FxHashMap;

use super::{DIGIT_BITS, MAX_DEPTH, tag};

/// The most that is asked of a file at once.
const CHUNK: usize = 1 << 20;

pub(super) enum Input<'a> {
    Bytes(&'a [u8]),
    File(&'a Obj),
}

pub(super) struct Reader<'a> {
    input: Input<'a>,
    allow_code: bool,
    depth: usize,
    referable: Vec<Option<Obj>>,
    /// For each referable tuple that is being read, by its number: the containers and keys that await it.
    awaited: FxHashMap<usize, Vec<(Obj, Obj)>>,
    /// Where the value that is about to be read will go, if it can be replaced there.
    place: Option<(Obj, Obj)>,
}

fn bad(reason: &str) -> Exc {
    value_error!("bad marshal data ({reason})")
}

fn read_file(file: &Obj, length: usize) -> PyResult<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let wanted = CHUNK.min(length - bytes.len());
        let chunk = ByteArray::new(&vec![0; wanted])?;
        match file.call_method(name!("readinto"), &[chunk.to_obj()])?.parse::<isize>()? {
            count if count > wanted as isize => {
                return Err(value_error!("read() returned too much data: {wanted} bytes requested, {count} returned"));
            }
            count if count < wanted as isize || chunk.len() != wanted => {
                return Err(error!(EOFError, "EOF read where not expected"));
            }
            _ => bytes.extend_from_slice(&chunk.bytes()),
        }
    }
    Ok(bytes)
}

impl<'a> Reader<'a> {
    pub fn new(input: Input<'a>, allow_code: bool) -> Self {
        Self { input, allow_code, depth: 0, referable: Vec::new(), awaited: FxHashMap::default(), place: None }
    }

    fn take(&mut self, length: usize) -> PyResult<Cow<'a, [u8]>> {
        match &mut self.input {
            Input::Bytes(bytes) => {
                bytes.split_off(..length).map(Cow::Borrowed).ok_or_else(|| error!(EOFError, "marshal data too short"))
            }
            Input::File(file) => read_file(file, length).map(Cow::Owned),
        }
    }

    fn array<const N: usize>(&mut self) -> PyResult<[u8; N]> {
        Ok(self.take(N)?.first_chunk().copied().unwrap_or([0; N]))
    }

    fn byte(&mut self) -> PyResult<u8> {
        self.array().map(|[byte]| byte)
    }

    fn int(&mut self) -> PyResult<i32> {
        self.array().map(i32::from_le_bytes)
    }

    fn size(&mut self, what: &str) -> PyResult<usize> {
        usize::try_from(self.int()?).map_err(|_| bad(&format!("{what} size out of range")))
    }

    fn count(&mut self) -> PyResult<u32> {
        u32::try_from(self.int()?).map_err(|_| bad("negative count in code object"))
    }

    fn float(&mut self, as_text: bool) -> PyResult<f64> {
        if !as_text {
            return self.array().map(f64::from_le_bytes);
        }
        let length = self.byte()?;
        let text = String::from_utf8_lossy(&self.take(length.into())?).into_owned();
        text.parse().map_err(|_| value_error!("could not convert string to float: '{text}'"))
    }

    fn long(&mut self) -> PyResult<Obj> {
        let count = self.int()?;
        let bytes = self.take(2 * count.unsigned_abs() as usize)?;
        let digits = || bytes.as_chunks().0.iter().map(|&digit| u16::from_le_bytes(digit));
        if digits().any(|digit| digit >> DIGIT_BITS != 0) {
            return Err(bad("digit out of range in long"));
        }
        if digits().next_back() == Some(0) {
            return Err(bad("unnormalized long data"));
        }
        let digits: Vec<_> = digits().map(UBig::from).collect();
        Ok(Obj::big_int(IBig::from_parts((count < 0).into(), UBig::from_chunks(digits.iter(), DIGIT_BITS))))
    }

    fn string(&mut self, tag: u8) -> PyResult<Obj> {
        let length = if matches!(tag, tag::SHORT_ASCII | tag::SHORT_ASCII_INTERNED) {
            self.byte()?.into()
        } else {
            self.size("string")?
        };
        let bytes = self.take(length)?;
        Ok(match tag {
            tag::UNICODE => krait_builtins_text::decode(&bytes, "utf-8", "surrogatepass")?,
            tag::INTERNED => krait_builtins_text::decode(&bytes, "utf-8", "surrogatepass")?.interned(),
            tag::ASCII | tag::SHORT_ASCII => Str::from_text(Text::Latin1(&bytes)),
            _ => Str::intern_text(Text::Latin1(&bytes)),
        }
        .into())
    }

    pub fn value(&mut self) -> PyResult<Obj> {
        self.item("object")
    }

    fn item(&mut self, container: &str) -> PyResult<Obj> {
        self.value_or_end()?.ok_or_else(|| type_error!("NULL object in marshal data for {container}"))
    }

    fn items(&mut self, count: usize, container: &str) -> PyResult<Vec<Obj>> {
        let mut items = Vec::with_capacity(count.min(256));
        (0..count).try_for_each(|_| self.item(container).map(|item| items.push(item))).map(|()| items)
    }

    fn part<T: Payload>(&mut self) -> PyResult<Ref<T>> {
        self.value()?.downcast().map_err(|_| bad("wrong type in code object"))
    }

    fn value_or_end(&mut self) -> PyResult<Option<Obj>> {
        let byte = self.byte().map_err(|error| {
            if error.matches(&exc::EOFError) { error!(EOFError, "EOF read where object expected") } else { error }
        })?;
        if self.depth >= MAX_DEPTH || thread().check_stack().is_err() {
            return Err(value_error!("recursion limit exceeded"));
        }
        let (tag, place) = (byte & !tag::REFERABLE, self.place.take());
        Ok(Some(match tag {
            tag::END => return Ok(None),
            tag::NONE => none(),
            tag::FALSE | tag::TRUE => Obj::bool(tag == tag::TRUE),
            tag::ELLIPSIS => krait_object::ellipsis(),
            tag::STOP_ITERATION => exc::StopIteration.class().to_obj(),
            tag::REFERENCE => {
                let number = self.int()? as usize;
                match (self.referable.get(number).cloned().flatten(), self.awaited.get_mut(&number).zip(place)) {
                    (Some(value), _) => value,
                    (None, Some((waiting, place))) => {
                        waiting.push(place);
                        none()
                    }
                    (None, None) => return Err(bad("invalid reference")),
                }
            }
            _ => {
                let slot = (byte & tag::REFERABLE != 0).then_some(self.referable.len());
                self.referable.extend(slot.map(|_| None));
                self.depth += 1;
                let value = self.contents(tag, slot)?;
                self.depth -= 1;
                self.remember(slot, &value);
                value
            }
        }))
    }

    fn remember(&mut self, slot: Option<usize>, value: &Obj) {
        if let Some(slot) = slot {
            self.referable[slot] = Some(value.clone());
        }
    }

    fn contents(&mut self, tag: u8, slot: Option<usize>) -> PyResult<Obj> {
        Ok(match tag {
            tag::INT => self.int()?.into_obj(),
            tag::INT64 => Obj::int(i64::from_le_bytes(self.array()?)),
            tag::LONG => self.long()?,
            tag::FLOAT | tag::TEXT_FLOAT => Obj::float(self.float(tag == tag::TEXT_FLOAT)?),
            tag::COMPLEX | tag::TEXT_COMPLEX => Ref::new(Complex {
                real: self.float(tag == tag::TEXT_COMPLEX)?,
                imag: self.float(tag == tag::TEXT_COMPLEX)?,
            })
            .into(),
            tag::BYTES => {
                let length = self.size("bytes object")?;
                Bytes::new(&self.take(length)?).into()
            }
            tag::UNICODE
            | tag::INTERNED
            | tag::ASCII
            | tag::ASCII_INTERNED
            | tag::SHORT_ASCII
            | tag::SHORT_ASCII_INTERNED => self.string(tag)?,
            tag::TUPLE | tag::SMALL_TUPLE => {
                let count = if tag == tag::TUPLE { self.size("tuple")? } else { self.byte()?.into() };
                self.awaited.extend(slot.map(|slot| (slot, Vec::new())));
                let tuple = Obj::from(Tuple::from_vec(self.items(count, "tuple")?));
                let waiting = slot.and_then(|slot| self.awaited.remove(&slot)).unwrap_or_default();
                waiting.iter().try_for_each(|(container, key)| container.set_item(key, &tuple))?;
                tuple
            }
            tag::LIST => {
                let (count, list) = (self.size("list")?, List::new(Vec::new()));
                self.remember(slot, list.as_obj());
                for index in 0..count {
                    self.place = Some((list.to_obj(), index.into_obj()));
                    list.push(self.item("list")?)?;
                }
                list.into()
            }
            tag::DICT => {
                let dict = Dict::new();
                self.remember(slot, dict.as_obj());
                while let Some(key) = self.value_or_end()? {
                    self.place = Some((dict.to_obj(), key.clone()));
                    let Some(value) = self.value_or_end()? else { break };
                    dict.set(key, value)?;
                }
                dict.into()
            }
            tag::SET => {
                let (count, set) = (self.size("set")?, Set::new());
                self.remember(slot, set.as_obj());
                (0..count).try_for_each(|_| set.add(self.item("set")?))?;
                set.into()
            }
            tag::FROZEN_SET => {
                let count = self.size("set")?;
                FrozenSet::from_items(&self.items(count, "set")?)?.into()
            }
            tag::SLICE => Ref::new(Slice { start: self.value()?, stop: self.value()?, step: self.value()? }).into(),
            tag::CODE => self.code()?.into(),
            _ => return Err(bad("unknown type code")),
        })
    }

    fn code(&mut self) -> PyResult<Ref<Code>> {
        if !self.allow_code {
            return Err(value_error!("unmarshalling code objects is disallowed"));
        }
        Code::from_parts(CodeParts {
            argcount: self.count()?,
            posonlyargcount: self.count()?,
            kwonlyargcount: self.count()?,
            stacksize: self.count()?,
            flags: self.count()?,
            bytecode: self.part()?,
            consts: self.part()?,
            names: self.part()?,
            localsplus_names: self.part()?,
            localsplus_kinds: self.part()?,
            filename: self.part()?,
            name: self.part()?,
            qualname: self.part()?,
            first_line: self.int()? as u32,
            linetable: self.part()?,
            exceptiontable: self.part()?,
        })
    }
}
