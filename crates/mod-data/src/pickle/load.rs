//! Runs the pickle machine.
//!
//! Invariant: only an instruction that takes a mark can reach the items beneath the last one.

use std::vec::Drain;

use krait_numeric::binary::ByteOrder;
use krait_numeric::int;
use krait_object::prelude::*;
use krait_object::types::{ByteArray, FrozenSet, MemoryView, Set};

use super::input::Input;
use super::opcode::*;
use super::recalled::Recalled;
use super::unpickler::{Settings, Unpickler, no_persistent_load};
use super::{HIGHEST_PROTOCOL, globals, rebuild, unpickling_error};

pub(super) struct Loader {
    input: Input,
    settings: Settings,
    memo: Ref<Recalled>,
    /// The object whose methods find classes and persistent objects, if there is one.
    owner: Option<Ref<Unpickler>>,
    protocol: u8,
    stack: Vec<Obj>,
    marks: Vec<usize>,
}

fn decode(bytes: &[u8], encoding: &str, errors: &str) -> PyResult<Obj> {
    krait_builtins_text::decode(bytes, encoding, errors).map(Obj::from)
}

/// The value of a line that holds a number.
fn parse(class: &Type, line: &[u8]) -> PyResult<Obj> {
    class.as_obj().call1(&Text::Latin1(line).into_obj())
}

impl Loader {
    pub fn new(input: Input, settings: Settings, memo: Ref<Recalled>, owner: Option<Ref<Unpickler>>) -> Self {
        Self { input, settings, memo, owner, protocol: 0, stack: Vec::with_capacity(64), marks: Vec::with_capacity(8) }
    }

    pub fn load(mut self) -> PyResult<Obj> {
        loop {
            self.run_commonest()?;
            match self.input.opcode()? {
                STOP => return self.input.settle().and_then(|()| self.pop()),
                APPENDS => self.with_marked(rebuild::append)?,
                SETITEMS => self.with_marked(|dict, items| rebuild::set_items(dict, items, "SETITEMS"))?,
                opcode => match self.value(opcode)? {
                    Some(value) => self.stack.push(value),
                    None => self.update(opcode)?,
                },
            }
        }
    }

    /// Runs the instructions that most pickles are made of, for as long as they are whole and raise no doubt.
    fn run_commonest(&mut self) -> PyResult<()> {
        let ahead = self.input.ahead();
        let (stack, memo, mut rest) = (&mut self.stack, &*self.memo, ahead);
        let mut floor = self.marks.last().copied().unwrap_or(0);
        let number = |bytes: [u8; 4]| u32::from_le_bytes(bytes).into_obj();
        while let Some((&opcode, operands)) = rest.split_first() {
            let (value, after) = match (opcode, operands) {
                (BININT1, [byte, after @ ..]) => (byte.into_obj(), after),
                (BININT2, &[low, high, ref after @ ..]) => (u16::from_le_bytes([low, high]).into_obj(), after),
                (BININT, &[a, b, c, d, ref after @ ..]) => (i32::from_le_bytes([a, b, c, d]).into_obj(), after),
                (BINFLOAT, _) if let Some((&bits, after)) = operands.split_first_chunk() => {
                    (Obj::float(f64::from_be_bytes(bits)), after)
                }
                (SHORT_BINUNICODE, &[length, ref after @ ..])
                    if let Some((bytes, after)) = after.split_at_checked(length.into())
                        && let Some(string) = Str::from_ascii(bytes) =>
                {
                    (string.into(), after)
                }
                (BINUNICODE, &[a, b, 0, 0, ref after @ ..])
                    if let Some((bytes, after)) = after.split_at_checked(u16::from_le_bytes([a, b]).into())
                        && let Some(string) = Str::from_ascii(bytes) =>
                {
                    (string.into(), after)
                }
                (NONE, _) => (none(), operands),
                (NEWTRUE | NEWFALSE, _) => (Obj::bool(opcode == NEWTRUE), operands),
                (EMPTY_LIST, _) => (List::new(Vec::new()).into(), operands),
                (EMPTY_DICT, _) => (Dict::new().into(), operands),
                (BINGET, [byte, after @ ..]) if let Some(known) = memo.get(&byte.into_obj())? => (known, after),
                (LONG_BINGET, &[a, b, c, d, ref after @ ..])
                    if let Some(known) = memo.get(&number([a, b, c, d]))? =>
                {
                    (known, after)
                }
                (TUPLE1 | TUPLE2 | TUPLE3, _)
                    if let Some(start) = stack.len().checked_sub(usize::from(opcode - TUPLE1) + 1)
                        && start >= floor =>
                {
                    let mut items = stack.drain(start..);
                    (Tuple::from_fn(items.len(), |_| items.next().unwrap_or_default()).into(), operands)
                }
                (MARK, _) => {
                    (floor, rest) = (stack.len(), operands);
                    self.marks.push(floor);
                    continue;
                }
                (MEMOIZE | BINPUT | LONG_BINPUT, _) if stack.len() > floor => {
                    let key;
                    (key, rest) = match (opcode, operands) {
                        (MEMOIZE, _) => (Obj::int(memo.next_number() as i64), operands),
                        (BINPUT, [byte, after @ ..]) => (byte.into_obj(), after),
                        (LONG_BINPUT, &[a, b, c, d, ref after @ ..]) => (number([a, b, c, d]), after),
                        _ => break,
                    };
                    memo.put(key, stack[stack.len() - 1].clone())?;
                    continue;
                }
                _ => break,
            };
            stack.push(value);
            rest = after;
        }
        let used = ahead.len() - rest.len();
        self.input.skip(used);
        Ok(())
    }

    /// Pops the items above the last mark into the container beneath it.
    #[inline]
    fn with_marked(&mut self, fill: impl FnOnce(&Obj, Drain<'_, Obj>) -> PyResult<()>) -> PyResult<()> {
        let mark = self.marks.pop().ok_or_else(|| unpickling_error("could not find MARK"))?;
        self.fill_from(self.reach(self.stack.len() - mark + 1)?, fill)
    }

    /// Pops the items above a container into it.
    #[inline]
    fn fill_from(&mut self, at: usize, fill: impl FnOnce(&Obj, Drain<'_, Obj>) -> PyResult<()>) -> PyResult<()> {
        let container = self.stack[at].clone();
        fill(&container, self.stack.drain(at + 1..))
    }

    /// Where the last `count` items start.
    fn reach(&self, count: usize) -> PyResult<usize> {
        let start =
            self.stack.len().checked_sub(count).filter(|start| self.marks.last().is_none_or(|mark| mark <= start));
        start.ok_or_else(|| {
            unpickling_error(if self.marks.is_empty() { "unpickling stack underflow" } else { "unexpected MARK found" })
        })
    }

    fn top(&self) -> PyResult<&Obj> {
        self.reach(1).map(|index| &self.stack[index])
    }

    fn pop(&mut self) -> PyResult<Obj> {
        self.reach(1).map(|index| self.stack.swap_remove(index))
    }

    fn pop_many(&mut self, count: usize) -> PyResult<Vec<Obj>> {
        self.reach(count).map(|start| self.stack.split_off(start))
    }

    fn pop_marked(&mut self) -> PyResult<Vec<Obj>> {
        self.marks.pop().map(|mark| self.stack.split_off(mark)).ok_or_else(|| unpickling_error("could not find MARK"))
    }

    fn length(&mut self, width: usize, what: &str) -> PyResult<usize> {
        let length = isize::try_from(self.input.number(width)?);
        length
            .map(|length| length as usize)
            .map_err(|_| error!(OverflowError, "{what} exceeds system's maximum size of {} bytes", isize::MAX))
    }

    /// The bytes after a count of `width` bytes.
    fn counted(&mut self, width: usize, what: &str) -> PyResult<&[u8]> {
        let length = self.length(width, what)?;
        if matches!(what, "LONG" | "BINSTRING") && length > i32::MAX as usize {
            return Err(unpickling_error(format!("{what} pickle has negative byte count")));
        }
        self.input.take(length)
    }

    /// A byte string of Python 2.
    fn old_string(&self, bytes: Ref<Bytes>) -> PyResult<Obj> {
        if self.settings.encoding == "bytes" {
            Ok(bytes.into())
        } else {
            decode(&bytes, &self.settings.encoding, &self.settings.errors)
        }
    }

    fn find_class(&self, module: Obj, name: Obj) -> PyResult<Obj> {
        match &self.owner {
            Some(owner) => owner.as_obj().call_method(name!("find_class"), &[module, name]),
            None => globals::find(module, name, self.protocol, self.settings.fix_imports),
        }
    }

    fn named_class(&mut self, encoding: &str) -> PyResult<Obj> {
        let mut name = || match self.input.line()? {
            [] => Err(unpickling_error("pickle data was truncated")),
            line => decode(line, encoding, "strict"),
        };
        let (module, name) = (name()?, name()?);
        self.find_class(module, name)
    }

    fn extension(&mut self, width: usize) -> PyResult<Obj> {
        let code = match self.input.number(width)? as i32 {
            ..=0 => return Err(unpickling_error("EXT specifies code <= 0")),
            code => code.into_obj(),
        };
        let cache = interpreter().import_from("copyreg", name!("_extension_cache"))?;
        if let Some(known) = cache.find_item(&code)? {
            return Ok(known);
        }
        let entry = interpreter().import_from("copyreg", name!("_inverted_registry"))?.find_item(&code)?;
        let found = match entry.as_ref().map(|entry| entry.cast::<Tuple>().map(|pair| pair.as_slice())) {
            None => return Err(value_error!("unregistered extension code {}", code.repr()?)),
            Some(Some([module, name])) if module.is_a::<Str>() && name.is_a::<Str>() => {
                self.find_class(module.clone(), name.clone())?
            }
            Some(_) => return Err(value_error!("_inverted_registry[{}] isn't a 2-tuple of strings", code.repr()?)),
        };
        cache.set_item(&code, &found).map(|()| found)
    }

    fn persistent(&self, reference: Obj) -> PyResult<Obj> {
        self.owner.as_ref().ok_or_else(no_persistent_load)?.as_obj().call_method(name!("persistent_load"), &[reference])
    }

    fn memo_key(&mut self, opcode: u8) -> PyResult<Obj> {
        match opcode {
            GET | PUT => parse(Int::class(), self.input.line()?),
            MEMOIZE => Ok(self.memo.next_number().into_obj()),
            _ => self.input.number(if matches!(opcode, BINGET | BINPUT) { 1 } else { 4 }).map(u64::into_obj),
        }
    }

    /// The value that an instruction pushes, or `None` if it is not that kind.
    fn value(&mut self, opcode: u8) -> PyResult<Option<Obj>> {
        let width = match opcode {
            BININT1 | LONG1 | SHORT_BINSTRING | SHORT_BINBYTES | SHORT_BINUNICODE | EXT1 => 1,
            BININT2 | EXT2 => 2,
            BINBYTES8 | BINUNICODE8 | BYTEARRAY8 => 8,
            _ => 4,
        };
        Ok(Some(match opcode {
            NONE => none(),
            NEWTRUE | NEWFALSE => Obj::bool(opcode == NEWTRUE),
            BININT | BININT1 | BININT2 => (self.input.number(width)? as i32).into_obj(),
            LONG1 | LONG4 => {
                Obj::big_int(int::bytes::from_bytes(self.counted(width, "LONG")?, ByteOrder::Little, true))
            }
            BINFLOAT => Obj::float(f64::from_bits(self.input.number(8)?.swap_bytes())),
            INT | LONG | FLOAT => match (opcode, self.input.line()?) {
                (_, []) => return Err(unpickling_error("pickle data was truncated")),
                (INT, [b'0', digit @ (b'0' | b'1')]) => Obj::bool(*digit == b'1'),
                (LONG, [digits @ .., b'L']) | (INT | LONG, digits) => parse(Int::class(), digits)?,
                (_, digits) => parse(Float::class(), digits)?,
            },
            STRING => {
                let ([b'\'', inner @ .., b'\''] | [b'"', inner @ .., b'"']) = self.input.line()? else {
                    return Err(unpickling_error("the STRING opcode argument must be quoted"));
                };
                let unescaped =
                    interpreter().import_from("_codecs", name!("escape_decode"))?.call1(Bytes::new(inner).as_obj())?;
                self.old_string(unescaped.get_item(&Obj::int(0))?.parse()?)?
            }
            BINSTRING | SHORT_BINSTRING => {
                self.counted(width, "BINSTRING").map(Bytes::new).and_then(|bytes| self.old_string(bytes))?
            }
            BINBYTES | SHORT_BINBYTES | BINBYTES8 => {
                Bytes::new_of(Bytes::class(), self.counted(width, "BINBYTES")?)?.into()
            }
            BYTEARRAY8 => ByteArray::new(self.counted(width, "BYTEARRAY8")?)?.into(),
            UNICODE => decode(self.input.line()?, "raw-unicode-escape", "strict")?,
            BINUNICODE | SHORT_BINUNICODE | BINUNICODE8 => {
                decode(self.counted(width, "BINUNICODE")?, "utf-8", "surrogatepass")?
            }
            NEXT_BUFFER => {
                let missing =
                    || unpickling_error("pickle stream refers to out-of-band data but no *buffers* argument was given");
                self.settings
                    .buffers
                    .as_ref()
                    .ok_or_else(missing)?
                    .next()?
                    .ok_or_else(|| unpickling_error("not enough out-of-band buffers"))?
            }
            READONLY_BUFFER => {
                let buffer = self.pop()?;
                let view = MemoryView::of(&buffer)?;
                if view.layout.readonly { buffer } else { view.as_obj().call_method(name!("toreadonly"), &[])? }
            }
            EMPTY_TUPLE => Tuple::empty().into(),
            TUPLE1 | TUPLE2 | TUPLE3 => Tuple::from_vec(self.pop_many(usize::from(opcode - TUPLE1) + 1)?).into(),
            TUPLE => Tuple::from_vec(self.pop_marked()?).into(),
            EMPTY_LIST => List::new(Vec::new()).into(),
            LIST => List::new(self.pop_marked()?).into(),
            EMPTY_DICT => Dict::new().into(),
            DICT => {
                let dict = Dict::new().into();
                rebuild::set_items(&dict, self.pop_marked()?.drain(..), "DICT").map(|()| dict)?
            }
            EMPTY_SET => Set::new().into(),
            FROZENSET => FrozenSet::from_items(&self.pop_marked()?)?.into(),
            DUP => self.top()?.clone(),
            GET | BINGET | LONG_BINGET => {
                let key = self.memo_key(opcode)?;
                self.memo.get(&key)?.map_or_else(
                    || Err(unpickling_error(format!("Memo value not found at index {}", key.repr()?))),
                    Ok,
                )?
            }
            GLOBAL => self.named_class("utf-8")?,
            STACK_GLOBAL => match (self.pop()?, self.pop()?) {
                (name, module) if name.exact::<Str>().is_some() && module.exact::<Str>().is_some() => {
                    self.find_class(module, name)?
                }
                _ => return Err(unpickling_error("STACK_GLOBAL requires str")),
            },
            EXT1 | EXT2 | EXT4 => self.extension(width)?,
            PERSID => match self.input.line()? {
                ascii if ascii.is_ascii() => Ok(Text::Latin1(ascii).into_obj()),
                _ => Err(unpickling_error("persistent IDs in protocol 0 must be ASCII strings")),
            }
            .and_then(|reference| self.persistent(reference))?,
            BINPERSID => self.pop().and_then(|reference| self.persistent(reference))?,
            REDUCE => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                function.call(arguments.cast::<Tuple>().ok_or_else(|| type_error!("argument list must be a tuple"))?)?
            }
            NEWOBJ | NEWOBJ_EX => rebuild::new_object(&self.pop_many(if opcode == NEWOBJ { 2 } else { 3 })?)?,
            INST => {
                let arguments = self.pop_marked()?;
                rebuild::instantiate(&self.named_class("ascii")?, &arguments)?
            }
            OBJ => match &self.pop_marked()?[..] {
                [class, arguments @ ..] => rebuild::instantiate(class, arguments)?,
                [] => return Err(unpickling_error("unpickling stack underflow")),
            },
            _ => return Ok(None),
        }))
    }

    /// Runs an instruction that pushes nothing.
    fn update(&mut self, opcode: u8) -> PyResult<()> {
        match opcode {
            MARK => self.marks.push(self.stack.len()),
            POP if self.marks.last() != Some(&self.stack.len()) => _ = self.pop()?,
            POP | POP_MARK => _ = self.pop_marked()?,
            PUT | BINPUT | LONG_BINPUT | MEMOIZE => match self.memo_key(opcode)? {
                key if key.int_view().is_some_and(IntView::is_negative) => {
                    return Err(value_error!("negative PUT argument"));
                }
                key => self.memo.put(key, self.top()?.clone())?,
            },
            APPEND => self.fill_from(self.reach(2)?, rebuild::append)?,
            SETITEM => self.fill_from(self.reach(3)?, |dict, items| rebuild::set_items(dict, items, "SETITEMS"))?,
            ADDITEMS => self.pop_marked().and_then(|items| rebuild::add(self.top()?, items))?,
            BUILD => self.pop().and_then(|state| rebuild::set_state(self.top()?, &state))?,
            FRAME => self.length(8, "FRAME length").and_then(|length| self.input.start_frame(length))?,
            PROTO => match self.input.number(1)? as u8 {
                protocol @ ..=HIGHEST_PROTOCOL => {
                    self.protocol = protocol;
                    self.owner.iter().for_each(|owner| owner.protocol.set(protocol));
                }
                protocol => return Err(value_error!("unsupported pickle protocol: {protocol}")),
            },
            b' '..=b'~' if !b"'\\".contains(&opcode) => {
                return Err(unpickling_error(format!("invalid load key, '{}'.", char::from(opcode))));
            }
            _ => return Err(unpickling_error(format!("invalid load key, '\\x{opcode:02x}'."))),
        }
        Ok(())
    }
}
