//! Writes the values that the pickle machine has instructions for.
//!
//! Invariant: saving a value leaves exactly one more item on the reader's stack. A mutable container is in the memo
//! before its items are saved, so that they can refer to it.

use krait_numeric::IBig;
use krait_numeric::binary::ByteOrder;
use krait_numeric::int;
use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray, FrozenSet, Set};

use super::buffer::PickleBuffer;
use super::memo::Memo;
use super::opcode::*;
use super::output::Output;
use super::pickler::Settings;
use super::pickling_error;

/// How many items are added to a container at a time.
const BATCH: usize = 1000;

pub(super) struct Saver {
    pub out: Output,
    pub settings: Settings,
    memo: Ref<Memo>,
    pub persistent_id: Option<Obj>,
    pub reducer_override: Option<Obj>,
    pub dispatch_table: Option<Obj>,
    pub without_memo: bool,
}

/// Says which part of `owner` was being saved when `error` came.
pub(super) fn while_saving(error: Exc, owner: &Obj, part: &str) -> Exc {
    // A note for each level of endless recursion would only bury the cause.
    if error.matches(&exc::RecursionError) {
        error
    } else {
        error.with_note(&format!("when serializing {} {part}", owner.class().full_name()))
    }
}

#[cold]
fn while_saving_item(error: Exc, owner: &Obj, index: usize) -> Exc {
    while_saving(error, owner, &format!("item {index}"))
}

#[cold]
fn while_saving_value(error: Exc, owner: &Obj, key: &Obj) -> Exc {
    key.repr().map_or_else(|failure| failure, |key| while_saving(error, owner, &format!("item {key}")))
}

impl Saver {
    pub fn new(settings: Settings, memo: Ref<Memo>) -> Self {
        let out = Output::new(settings.write.clone());
        Self {
            out,
            settings,
            memo,
            persistent_id: None,
            reducer_override: None,
            dispatch_table: None,
            without_memo: false,
        }
    }

    /// Returns the pickle, unless it has gone to a file.
    pub fn dump(mut self, value: &Obj) -> PyResult<Vec<u8>> {
        if self.since(2) {
            self.out.put(PROTO, &[self.settings.protocol])?;
        }
        if self.since(4) {
            self.out.start_framing();
        }
        self.save(value)?;
        self.memo.note_size();
        self.out.op(STOP)?;
        self.out.finish().map(|()| self.out.bytes)
    }

    pub fn since(&self, protocol: u8) -> bool {
        self.settings.protocol >= protocol
    }

    #[inline(always)]
    fn memo_instruction(&mut self, [text, short, long]: [u8; 3], number: u32) -> PyResult<()> {
        match u8::try_from(number) {
            _ if !self.since(1) => self.out.number_line(text, number.into()),
            Ok(byte) => self.out.put(short, &[byte]),
            Err(_) => self.out.put(long, &number.to_le_bytes()),
        }
    }

    #[inline(always)]
    pub fn memoize(&mut self, value: &Obj) -> PyResult<()> {
        if self.without_memo {
            return Ok(());
        }
        let number = self.memo.add(value)?;
        if self.since(4) { self.out.op(MEMOIZE) } else { self.memo_instruction([PUT, BINPUT, LONG_BINPUT], number) }
    }

    /// If `value` has been written, discards what `pops` do and refers to it; returns whether it has been.
    #[inline(always)]
    pub fn recall(&mut self, value: &Obj, pops: &[u8]) -> PyResult<bool> {
        let Some(number) = self.memo.find(value) else { return Ok(false) };
        pops.iter().try_for_each(|&pop| self.out.op(pop))?;
        self.memo_instruction([GET, BINGET, LONG_BINGET], number).map(|()| true)
    }

    pub fn save(&mut self, value: &Obj) -> PyResult<()> {
        self.save_item(value)
    }

    /// `save`, with no call for a small int or a short string under a recent protocol.
    #[inline(always)]
    fn save_item(&mut self, value: &Obj) -> PyResult<()> {
        self.out.boundary()?;
        if self.persistent_id.is_some() {
            return self.save_by_reference(value);
        }
        if !self.since(4) {
            return self.save_itself(value);
        }
        match value.small_int() {
            Some(small @ 0..=0xFF) => return self.out.put(BININT1, &[small as u8]),
            Some(small @ 0..=0xFFFF) => return self.out.put(BININT2, &(small as u16).to_le_bytes()),
            _ => {}
        }
        let ascii = value.exact::<Str>().and_then(|text| text.as_ascii());
        let Some(ascii) = ascii.filter(|ascii| ascii.len() < 256 && !self.without_memo) else {
            return self.save_itself(value);
        };
        match self.memo.add_if_new(value) {
            Ok(_) => {
                self.out.put(SHORT_BINUNICODE, &[ascii.len() as u8])?;
                self.out.raw(ascii.as_bytes())?;
                self.out.op(MEMOIZE)
            }
            Err(Some(number)) => self.memo_instruction([GET, BINGET, LONG_BINGET], number),
            Err(None) => self.save_itself(value),
        }
    }

    fn save_by_reference(&mut self, value: &Obj) -> PyResult<()> {
        match self
            .persistent_id
            .as_ref()
            .map(|hook| hook.call1(value))
            .transpose()?
            .filter(|reference| !reference.is_none())
        {
            None => self.save_itself(value),
            Some(reference) if self.since(1) => self.save_itself(&reference).and_then(|()| self.out.op(BINPERSID)),
            Some(reference) => match reference.str()?.as_ascii() {
                Some(text) => self.out.line(PERSID, text.as_bytes()),
                None => Err(pickling_error("persistent IDs in protocol 0 must be ASCII strings")),
            },
        }
    }

    fn save_itself(&mut self, value: &Obj) -> PyResult<()> {
        if let Some(text) = value.exact::<Str>() {
            return if self.recall(value, &[])? {
                Ok(())
            } else {
                self.string(text).and_then(|()| self.memoize(value))
            };
        }
        if let Some(truth) = value.as_bool() {
            let opcode = if truth { NEWTRUE } else { NEWFALSE };
            return if self.since(2) {
                self.out.op(opcode)
            } else {
                self.out.line(INT, if truth { b"01" } else { b"00" })
            };
        }
        if value.is_none() {
            self.out.op(NONE)
        } else if value.class().is_exactly::<Int>() {
            self.integer(value)
        } else if let Some(real) = value.exact_float() {
            if self.since(1) {
                self.out.put(BINFLOAT, &real.to_be_bytes())
            } else {
                self.out.line(FLOAT, value.repr()?.as_str()?.as_bytes())
            }
        } else if self.recall(value, &[])? {
            Ok(())
        } else if thread().check_stack().is_err() && self.without_memo {
            Err(value_error!(
                "fast mode: can't pickle cyclic objects including object type {} at {:#x}",
                value.class().name(),
                value.id()
            ))
        } else {
            thread().check_stack().and_then(|()| self.container(value))
        }
    }

    #[inline]
    fn integer(&mut self, value: &Obj) -> PyResult<()> {
        match value.small_int().and_then(|small| i32::try_from(small).ok()) {
            Some(small) if !self.since(1) => self.out.number_line(INT, small.into()),
            Some(small @ 0..=0xFF) => self.out.put(BININT1, &[small as u8]),
            Some(small @ 0..=0xFFFF) => self.out.put(BININT2, &(small as u16).to_le_bytes()),
            Some(small) => self.out.put(BININT, &small.to_le_bytes()),
            None if !self.since(2) => self.out.line(LONG, format!("{}L", value.repr()?).as_bytes()),
            None => {
                let big: IBig = value.parse()?;
                let length =
                    int::big::bit_length(&if int::big::is_negative(&big) { !&big } else { big.clone() }) / 8 + 1;
                let (opcode, width) = if length < 256 { (LONG1, 1) } else { (LONG4, 4) };
                i32::try_from(length).map_err(|_| error!(OverflowError, "int too large to pickle"))?;
                self.out.counted(opcode, width, &int::bytes::to_bytes(&big, length, ByteOrder::Little, true)?)
            }
        }
    }

    /// Writes `data` with the instruction for a one, four or eight byte count; the first needs protocol `short_since`.
    fn sized(&mut self, [short, normal, long]: [u8; 3], short_since: u8, noun: &str, data: &[u8]) -> PyResult<()> {
        match data.len() as u64 {
            ..=0xFF if self.since(short_since) => self.out.counted(short, 1, data),
            ..=0xFFFF_FFFF => self.out.counted(normal, 4, data),
            _ if self.since(4) => self.out.counted(long, 8, data),
            _ => Err(error!(
                OverflowError,
                "serializing a {noun} larger than 4 GiB requires pickle protocol 4 or higher"
            )),
        }
    }

    fn string(&mut self, text: &Ref<Str>) -> PyResult<()> {
        if !self.since(1) {
            let escape = |point: u32| match point {
                0x1_0000.. => format!("\\U{point:08x}").into_bytes(),
                0x100.. | 0 | 0x0A | 0x0D | 0x1A | 0x5C => format!("\\u{point:04x}").into_bytes(),
                _ => vec![point as u8],
            };
            return self.out.line(UNICODE, &text.text().iter().flat_map(escape).collect::<Vec<_>>());
        }
        let opcodes = [SHORT_BINUNICODE, BINUNICODE, BINUNICODE8];
        if let Some(ascii) = text.as_ascii() {
            return self.sized(opcodes, 4, "string", ascii.as_bytes());
        }
        let data = Buffer::of_str(text).or_else(|_| {
            krait_builtins_text::encode(text, "utf-8", "surrogatepass").map(|bytes| Buffer::of_bytes(&bytes))
        })?;
        self.sized(opcodes, 4, "string", &data)
    }

    fn binary(&mut self, value: &Obj, data: &[u8], mutable: bool) -> PyResult<()> {
        let (function, arguments) = match (mutable, data.is_empty()) {
            (true, _) if self.since(5) => {
                return self.out.counted(BYTEARRAY8, 8, data).and_then(|()| self.memoize(value));
            }
            (false, _) if self.since(3) => {
                return self
                    .sized([SHORT_BINBYTES, BINBYTES, BINBYTES8], 3, "bytes object", data)
                    .and_then(|()| self.memoize(value));
            }
            (_, true) => (value.class().to_obj(), Tuple::empty()),
            (true, _) => (value.class().to_obj(), Tuple::new([Bytes::new(data).into()])),
            _ => (
                interpreter().import_from("_codecs", name!("encode"))?,
                Tuple::new([Text::Latin1(data).into_obj(), name!("latin1").to_obj()]),
            ),
        };
        self.reduced(&[function, arguments.into()], value)
    }

    fn pickle_buffer(&mut self, buffer: &Ref<PickleBuffer>) -> PyResult<()> {
        if !self.since(5) {
            return Err(pickling_error("PickleBuffer can only be pickled with protocol >= 5"));
        }
        let flat = buffer.flat()?.ok_or_else(|| {
            pickling_error("PickleBuffer can not be pickled when pointing to a non-contiguous buffer")
        })?;
        if self
            .settings
            .buffer_callback
            .as_ref()
            .map_or(Ok(true), |callback| callback.call1(buffer.as_obj())?.is_true())?
        {
            return self.binary(buffer.as_obj(), &flat.contiguous()?, !flat.layout.readonly);
        }
        self.out.put(NEXT_BUFFER, if flat.layout.readonly { &[READONLY_BUFFER] } else { &[] })
    }

    /// Starts a list or a dict.
    fn empty(&mut self, value: &Obj, opcode: u8, from_mark: u8) -> PyResult<()> {
        if self.since(1) { self.out.op(opcode) } else { self.out.put(MARK, &[from_mark]) }?;
        self.memoize(value)
    }

    #[inline(never)]
    fn container(&mut self, value: &Obj) -> PyResult<()> {
        if let Some(items) = value.exact::<Tuple>() {
            self.tuple(items)
        } else if let Some(list) = value.exact::<List>() {
            self.empty(value, EMPTY_LIST, LIST).and_then(|()| self.list(list))
        } else if let Some(dict) = value.exact::<Dict>() {
            self.empty(value, EMPTY_DICT, DICT).and_then(|()| self.dict(dict))
        } else if let Some(bytes) = value.exact::<Bytes>() {
            self.binary(value, bytes, false)
        } else if value.exact::<ByteArray>().is_some() {
            self.binary(value, &Buffer::of(value)?, true)
        } else if value.exact::<Set>().is_some() || value.exact::<FrozenSet>().is_some() {
            self.set(value)
        } else if let Some(buffer) = value.exact::<PickleBuffer>() {
            self.pickle_buffer(buffer)
        } else {
            self.object(value)
        }
    }

    fn list(&mut self, list: &Ref<List>) -> PyResult<()> {
        if !self.since(1) || list.len() == 1 {
            return self.list_items(list.as_obj(), list.as_obj().iterate()?);
        }
        let mut index = 0;
        while index < list.len() {
            self.out.op(MARK)?;
            let end = index + BATCH;
            while let Some(item) = list.get(index).filter(|_| index < end) {
                self.save_item(&item).map_err(|error| while_saving_item(error, list.as_obj(), index))?;
                index += 1;
            }
            self.out.op(APPENDS)?;
        }
        Ok(())
    }

    fn dict(&mut self, dict: &Ref<Dict>) -> PyResult<()> {
        let (length, mut position) = (dict.len(), 0);
        let is_batched = self.since(1) && length > 1;
        let batch = if is_batched { BATCH } else { 1 };
        // As in CPython, a full batch is always followed by another, even an empty one.
        for _ in 0..length / batch + usize::from(is_batched) {
            if is_batched {
                self.out.op(MARK)?;
            }
            for _ in 0..batch {
                let Some((key, value)) = dict.next_entry(&mut position) else { break };
                self.save_item(&key)?;
                self.save_item(&value).map_err(|error| while_saving_value(error, dict.as_obj(), &key))?;
            }
            self.out.op(if is_batched { SETITEMS } else { SETITEM })?;
            if dict.len() != length {
                return Err(error!(RuntimeError, "dictionary changed size during iteration"));
            }
        }
        Ok(())
    }

    fn tuple(&mut self, tuple: &Ref<Tuple>) -> PyResult<()> {
        let (value, length) = (tuple.as_obj(), tuple.len());
        if length == 0 {
            return if self.since(1) { self.out.op(EMPTY_TUPLE) } else { self.out.put(MARK, &[TUPLE]) };
        }
        let short = [TUPLE1, TUPLE2, TUPLE3].get(length - 1).filter(|_| self.since(2));
        if short.is_none() {
            self.out.op(MARK)?;
        }
        for (index, item) in tuple.iter().enumerate() {
            self.save(item).map_err(|error| while_saving_item(error, value, index))?;
        }
        // One of the items may have led back to the tuple, and so have written it already.
        let pops: &[u8] = match short {
            Some(_) => &[POP; 3][..length],
            None if self.since(1) => &[POP_MARK],
            None => &vec![POP; length + 1],
        };
        if self.recall(value, pops)? {
            Ok(())
        } else {
            self.out.op(short.copied().unwrap_or(TUPLE)).and_then(|()| self.memoize(value))
        }
    }

    fn set(&mut self, value: &Obj) -> PyResult<()> {
        if !self.since(4) {
            return self.reduced(&[value.class().to_obj(), (value.to_vec()?,).into_obj()], value);
        }
        let mut element =
            |saver: &mut Self, item: Obj| saver.save(&item).map_err(|error| while_saving(error, value, "element"));
        if value.is_a::<Set>() {
            self.out.op(EMPTY_SET)?;
            self.memoize(value)?;
            let length = value.length()?;
            self.batches(&mut value.iterate()?, None, ADDITEMS, &mut element)?;
            return if length > 0 && length.is_multiple_of(BATCH) { self.out.put(MARK, &[ADDITEMS]) } else { Ok(()) };
        }
        self.out.op(MARK)?;
        value.iterate()?.try_for_each(|item| element(self, item?))?;
        if self.recall(value, &[POP_MARK])? {
            Ok(())
        } else {
            self.out.op(FROZENSET).and_then(|()| self.memoize(value))
        }
    }

    /// Adds `items` to the container on the stack, by `several` after a mark, or by `single` where one is alone.
    fn batches<T>(
        &mut self,
        items: &mut impl Iterator<Item = PyResult<T>>,
        single: Option<u8>,
        several: u8,
        save: &mut impl FnMut(&mut Self, T) -> PyResult<()>,
    ) -> PyResult<()> {
        while let Some(first) = items.next().transpose()? {
            let second = if self.since(1) { items.next().transpose()? } else { None };
            if let (Some(single), None) = (single, &second) {
                save(self, first).and_then(|()| self.out.op(single))?;
                continue;
            }
            self.out.op(MARK)?;
            save(self, first)?;
            second.map_or(Ok(()), |second| save(self, second))?;
            for item in items.take(BATCH - 2) {
                save(self, item?)?;
            }
            self.out.op(several)?;
        }
        Ok(())
    }

    pub fn list_items(&mut self, owner: &Obj, items: krait_object::protocol::Iteration) -> PyResult<()> {
        let mut numbered = items.fuse().enumerate().map(|(index, item)| Ok((index, item?)));
        self.batches(&mut numbered, Some(APPEND), APPENDS, &mut |saver, (index, item)| {
            saver.save(&item).map_err(|error| while_saving_item(error, owner, index))
        })
    }

    pub fn dict_items(&mut self, owner: &Obj, items: &mut impl Iterator<Item = PyResult<(Obj, Obj)>>) -> PyResult<()> {
        self.batches(&mut items.fuse(), Some(SETITEM), SETITEMS, &mut |saver, (key, value)| {
            saver.save(&key)?;
            saver.save(&value).map_err(|error| while_saving_value(error, owner, &key))
        })
    }
}
