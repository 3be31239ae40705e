//! Turns JSON into Python values.
//!
//! Invariant: within one document, equal keys are one string object.

use hashbrown::HashTable;
use krait_object::prelude::*;
use krait_object::types::hash_bytes;
use krait_text::json::{self, SyntaxError};
use krait_text::search;

const MOST_WAITING: usize = 256;
const TRAILING_COMMA_IN_ARRAY: &str = "Illegal trailing comma before end of array";

/// Reads one value of a document when called with the document and an index: make_scanner(decoder).
#[py_class("_json.Scanner")]
pub struct Scanner {
    strict: bool,
    object_hook: Obj,
    object_pairs_hook: Obj,
    parse_float: Obj,
    parse_int: Obj,
    parse_constant: Obj,
}

#[py_methods]
impl Scanner {
    fn __new__(class: &Type, #[arg(named)] context: &Obj) -> PyResult<Ref<Self>> {
        let scanner = Self {
            strict: context.get_attr(name!("strict"))?.is_true()?,
            object_hook: context.get_attr(name!("object_hook"))?,
            object_pairs_hook: context.get_attr(name!("object_pairs_hook"))?,
            parse_float: context.get_attr(name!("parse_float"))?,
            parse_int: context.get_attr(name!("parse_int"))?,
            parse_constant: context.get_attr(name!("parse_constant"))?,
        };
        Ref::new_of(class, scanner)
    }

    fn __call__(&self, #[arg(named)] string: &Obj, idx: isize) -> PyResult<(Obj, usize)> {
        let document = super::first_argument(string)?;
        let position = idx.try_into().map_err(|_| value_error!("idx cannot be negative"))?;
        let (ascii, scratch) = (document.as_ascii().unwrap_or("").as_bytes(), TextBuf::new());
        let keys = HashTable::with_capacity((document.len() / 32).min(56));
        let waiting = Vec::with_capacity(document.len().min(128));
        let mut parser =
            Parser { scanner: self, document, text: document.text(), ascii, position, keys, scratch, waiting };
        Ok((parser.value()?, parser.position))
    }
}

#[cold]
pub fn syntax_error(document: &Ref<Str>, SyntaxError(message, position): SyntaxError) -> Exc {
    let arguments = Tuple::new([message.into_obj(), document.to_obj(), position.cast_signed().into_obj()]);
    let class = interpreter().import_from("json.decoder", name!("JSONDecodeError"));
    class.and_then(|class| Ok(class.parse::<&Type>()?.raise(arguments))).unwrap_or_else(|error| error)
}

struct Parser<'a> {
    scanner: &'a Scanner,
    document: &'a Ref<Str>,
    text: Text<'a>,
    /// The text again if it is ASCII, and else nothing. It serves the commonest tokens.
    ascii: &'a [u8],
    position: usize,
    keys: HashTable<Ref<Str>>,
    scratch: TextBuf,
    /// The items, or the keys and values, of the containers that are open. Each is then made at its final size.
    waiting: Vec<Obj>,
}

impl Parser<'_> {
    #[inline(always)]
    fn peek(&self) -> Option<u8> {
        self.ascii.get(self.position).copied().or_else(|| self.text.get(self.position)?.try_into().ok())
    }

    #[inline(always)]
    fn skip_space(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.position += 1;
        }
    }

    /// Moves past `wanted`, after any whitespace, if it is there.
    #[inline(always)]
    fn eat(&mut self, wanted: u8) -> bool {
        self.skip_space();
        let found = self.peek() == Some(wanted);
        self.position += usize::from(found);
        found
    }

    #[inline(always)]
    fn eat_word(&mut self, word: &str) -> bool {
        let found = search::starts_with(self.text.slice(self.position..), Text::ascii(word));
        self.position += if found { word.len() } else { 0 };
        found
    }

    fn fail<T>(&self, message: &'static str, position: usize) -> PyResult<T> {
        Err(syntax_error(self.document, SyntaxError(message, position)))
    }

    /// Where the ASCII string whose contents begin at `start` ends, if it has no escapes.
    #[inline(always)]
    fn end_of_plain_string(&self, start: usize) -> Option<usize> {
        let end = start + json::plain_bytes(self.ascii.get(start..)?);
        (self.ascii.get(end) == Some(&b'"')).then_some(end)
    }

    /// Reads a short whole number without a sign.
    #[inline(always)]
    fn natural(&mut self) -> Option<Obj> {
        let mut value = 0;
        for (length, &byte) in self.ascii.get(self.position..)?.iter().enumerate().take(18) {
            match byte {
                b'0'..=b'9' if length == 0 || value != 0 => value = 10 * value + i64::from(byte - b'0'),
                b'.' | b'e' | b'E' => break,
                _ if !self.scanner.parse_int.is(Int::class().as_obj()) => break,
                _ => {
                    self.position += length;
                    return Some(Obj::int(value));
                }
            }
        }
        None
    }

    fn value(&mut self) -> PyResult<Obj> {
        match self.peek() {
            Some(b'"') if let Some(end) = self.end_of_plain_string(self.position + 1) => {
                Ok(self.document.slice(std::mem::replace(&mut self.position, end + 1) + 1..end).into())
            }
            Some(b'0'..=b'9') if let Some(number) = self.natural() => Ok(number),
            Some(b'"') => {
                let scanned = json::scan_string(self.text, self.position + 1, self.scanner.strict, &mut self.scratch);
                let (text, end) = scanned.map_err(|error| syntax_error(self.document, error))?;
                self.position = end;
                Ok(text.into_obj())
            }
            Some(b'{') => self.object(),
            Some(b'[') => self.array(),
            Some(b'n') if self.eat_word("null") => Ok(none()),
            Some(b't') if self.eat_word("true") => Ok(Obj::bool(true)),
            Some(b'f') if self.eat_word("false") => Ok(Obj::bool(false)),
            Some(_) if let Some((end, is_float)) = json::scan_number(self.text, self.position) => {
                self.number(end, is_float)
            }
            Some(_)
                if let Some(word) = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| self.eat_word(word)) =>
            {
                self.scanner.parse_constant.call1(&word.into_obj())
            }
            _ => Err(exc::StopIteration.with(self.position)),
        }
    }

    fn number(&mut self, end: usize, is_float: bool) -> PyResult<Obj> {
        let literal = self.text.slice(self.position..end);
        self.position = end;
        let (parse, builtin) = if is_float {
            (&self.scanner.parse_float, Float::class())
        } else {
            (&self.scanner.parse_int, Int::class())
        };
        let mut buffer = [0; 32];
        if parse.is(builtin.as_obj())
            && let Some(digits) = buffer.get_mut(..literal.len())
        {
            literal.copy_to(digits);
            let digits = str::from_utf8(digits).unwrap_or_default();
            if let Some(number) =
                if is_float { digits.parse().ok().map(Obj::float) } else { digits.parse().ok().map(Obj::int) }
            {
                return Ok(number);
            }
        }
        parse.call1(&literal.into_obj())
    }

    /// Moves past the comma or the closing bracket after an item, and says whether another item follows.
    #[inline(always)]
    fn has_more(&mut self, closer: u8, trailing_comma: &'static str) -> PyResult<bool> {
        if !self.eat(b',') {
            return if self.eat(closer) { Ok(false) } else { self.fail("Expecting ',' delimiter", self.position) };
        }
        let comma = self.position - 1;
        if self.eat(closer) { self.fail(trailing_comma, comma) } else { Ok(true) }
    }

    fn array(&mut self) -> PyResult<Obj> {
        thread().check_stack()?;
        self.position += 1;
        let (start, mut more) = (self.waiting.len(), !self.eat(b']'));
        // A long list grows by itself, so that its items do not take twice the room.
        while more && self.waiting.len() - start < MOST_WAITING {
            let item = self.value()?;
            self.wait(item)?;
            more = self.has_more(b']', TRAILING_COMMA_IN_ARRAY)?;
        }
        let mut items = List::storage(self.waiting.len() - start)?;
        items.extend(self.waiting.drain(start..));
        let list = List::new(items);
        while more {
            list.push(self.value()?)?;
            more = self.has_more(b']', TRAILING_COMMA_IN_ARRAY)?;
        }
        Ok(list.into())
    }

    #[inline(always)]
    fn wait(&mut self, value: Obj) -> PyResult<()> {
        self.waiting.try_reserve(1)?;
        self.waiting.push(value);
        Ok(())
    }

    /// Moves the keys and values from `start` on into a dict.
    fn fill(&mut self, dict: &Dict, start: usize) -> PyResult<()> {
        let mut parts = self.waiting.drain(start..);
        dict.reserve(parts.len() / 2)?;
        while let Some((key, value)) = parts.next().zip(parts.next()) {
            dict.set(key, value)?;
        }
        Ok(())
    }

    fn object(&mut self) -> PyResult<Obj> {
        thread().check_stack()?;
        self.position += 1;
        let Scanner { object_hook, object_pairs_hook, .. } = self.scanner;
        let (dict, mut pairs, start) = (Dict::new(), Vec::new(), self.waiting.len());
        let mut more = !self.eat(b'}');
        while more {
            let key = self.key()?;
            if !self.eat(b':') {
                return self.fail("Expecting ':' delimiter", self.position);
            }
            self.skip_space();
            let value = self.value()?;
            if object_pairs_hook.is_none() {
                self.wait(key.into())?;
                self.wait(value)?;
            } else {
                pairs.push((key, value))
            }
            more = self.has_more(b'}', "Illegal trailing comma before end of object")?;
            if !more || self.waiting.len() - start >= MOST_WAITING {
                self.fill(&dict, start)?;
            }
        }
        match (object_pairs_hook.is_none(), object_hook.is_none()) {
            (false, _) => object_pairs_hook.call1(&pairs.into_obj()),
            (_, false) => object_hook.call1(dict.as_obj()),
            _ => Ok(dict.into()),
        }
    }

    fn key(&mut self) -> PyResult<Ref<Str>> {
        if !self.eat(b'"') {
            return self.fail("Expecting property name enclosed in double quotes", self.position);
        }
        if let Some(end) = self.end_of_plain_string(self.position) {
            let start = std::mem::replace(&mut self.position, end + 1);
            let (bytes, document) = (&self.ascii[start..end], self.document);
            let hash = hash_bytes(bytes) as u64;
            if let Some(known) = self
                .keys
                .find(hash, |known| matches!(known.text(), Text::Latin1(own) if krait_text::words::same(own, bytes)))
            {
                return Ok(known.clone());
            }
            return Ok(self
                .keys
                .insert_unique(hash, document.slice(start..end), |known| known.hash() as u64)
                .get()
                .clone());
        }
        let scanned = json::scan_string(self.text, self.position, self.scanner.strict, &mut self.scratch);
        let (text, end) = scanned.map_err(|error| syntax_error(self.document, error))?;
        self.position = end;
        // A narrow key can be looked up before it is made.
        let (hash, made) = match text {
            Text::Latin1(bytes) => (hash_bytes(bytes), None),
            _ => {
                let key = Str::from_text(text);
                (key.hash(), Some(key))
            }
        };
        let entry = self.keys.entry(hash as u64, |known| known.text() == text, |known| known.hash() as u64);
        Ok(entry.or_insert_with(|| made.unwrap_or_else(|| Str::from_text(text))).get().clone())
    }
}
