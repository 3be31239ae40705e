//! `StringIO`.
//!
//! Invariant: line breaks are translated on the way in, so reading only has to find them. The position may lie beyond
//! the end of the contents.

use std::cell::Cell;

use krait_object::prelude::*;

use super::{attributes, restore, state_items};
use crate::base::TextIOBase;
use crate::support::Size;
use crate::text::{Newline, NewlineTracker};

/// A text stream in memory: StringIO(initial_value='', newline='\n').
#[py_class("_io.StringIO", subclassable, base = TextIOBase)]
#[derive(Default)]
pub struct StringIO {
    base: TextIOBase,
    contents: Guarded<TextBuf>,
    position: Cell<usize>,
    /// Unset until `__init__` has run.
    newline: Cell<Option<Newline>>,
    tracker: NewlineTracker,
    closed: Cell<bool>,
}

impl StringIO {
    #[inline]
    fn initialized(&self) -> PyResult<Newline> {
        self.newline.get().ok_or_else(|| value_error!("I/O operation on uninitialized object"))
    }

    #[inline]
    fn check_open(&self) -> PyResult<Newline> {
        if self.closed.get() { Err(value_error!("I/O operation on closed file")) } else { self.initialized() }
    }

    /// Reads at most `limit` characters, and stops after a line break if `one_line`.
    #[inline]
    fn take(&self, limit: usize, one_line: bool) -> PyResult<Ref<Str>> {
        let (newline, contents) = (self.check_open()?, self.contents.borrow());
        let ahead = contents.as_text().slice(self.position.get().min(contents.len())..);
        let ahead = ahead.slice(..limit.min(ahead.len()));
        let len = one_line.then(|| newline.line_len(ahead)).flatten().unwrap_or(ahead.len());
        self.position.set(self.position.get() + len);
        Ok(Str::from_text(ahead.slice(..len)))
    }
}

#[py_methods]
impl StringIO {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, #[arg(named, none)] initial_value: Option<&Obj>, newline: Option<&Obj>) -> PyResult<()> {
        let newline = match newline {
            None => Newline::Lf,
            Some(given) if given.is_none() => Newline::Translated,
            Some(given) if let Some(newline) = given.cast::<Str>() => match Newline::parse(Some(newline.as_str()?)) {
                Some(newline) => newline,
                None => return Err(value_error!("illegal newline value: {}", given.repr()?)),
            },
            Some(other) => return Err(type_error!("newline must be str or None, not {}", other.class().name())),
        };
        if let Some(other) = initial_value.filter(|value| !value.is_a::<Str>()) {
            return Err(type_error!("initial_value must be str or None, not {}", other.class().name()));
        }
        self.newline.set(Some(newline));
        self.tracker.reset();
        self.tracker.translates.set(newline == Newline::Translated);
        self.contents.replace(TextBuf::new());
        self.closed.set(false);
        self.position.set(0);
        initial_value.map_or(Ok(0), |text| self.write(text)).map(|_| self.position.set(0))
    }

    fn __del__(this: &Obj) {
        if this.exact::<Self>().is_none() {
            crate::base::IOBase::__del__(this);
        }
    }

    fn __next__(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        if this.as_obj().exact::<Self>().is_none() {
            return this.check_open().and_then(|_| crate::base::next_line(this.as_obj()));
        }
        Ok(Some(this.take(usize::MAX, true)?).filter(|line| !line.is_empty()).map(Obj::from))
    }

    fn __getstate__(this: &Ref<Self>) -> PyResult<Obj> {
        Ok((this.getvalue()?, this.initialized()?.spelling(), this.position.get(), attributes(this.as_obj())?)
            .into_obj())
    }

    fn __setstate__(this: &Ref<Self>, state: &Obj) -> PyResult<()> {
        if this.closed.get() {
            this.check_open()?;
        }
        let [contents, newline, position, attributes] = state_items(this.as_obj(), state)?;
        this.__init__(Some(contents).filter(|contents| !contents.is_none()), Some(newline))?;
        // The contents have been translated once already.
        this.contents.replace(contents.cast::<Str>().map(|text| text.text().into()).unwrap_or_default());
        this.position.set(restore(this.as_obj(), position, attributes, ["third", "fourth"])?);
        Ok(())
    }

    /// All the contents.
    fn getvalue(&self) -> PyResult<Ref<Str>> {
        self.check_open().map(|_| Str::from_text(self.contents.borrow().as_text()))
    }

    /// Reads size characters, or as many as there are.
    fn read(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Str>> {
        self.take(size.limit(), false)
    }

    /// Reads one line, or at most size characters of it.
    fn readline(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Str>> {
        self.take(size.limit(), true)
    }

    /// Writes a string, and returns its length.
    fn write(&self, s: &Obj) -> PyResult<usize> {
        let text =
            s.cast::<Str>().ok_or_else(|| type_error!("string argument expected, got '{}'", s.class().name()))?;
        let translated = match self.check_open()? {
            _ if text.is_empty() => return Ok(0),
            Newline::Lf => None,
            newline if newline.is_universal() => Some(self.tracker.process(text.clone(), true)?),
            newline => Some(newline.for_output(text)?),
        };
        let stored = translated.as_ref().unwrap_or(text);
        let end = self.position.get().checked_add(stored.len()).filter(|&end| end <= isize::MAX as usize);
        let end = end.ok_or_else(|| error!(OverflowError, "new position too large"))?;
        let written = self.contents.borrow_mut().try_write_at(self.position.get(), stored.text());
        written?;
        self.position.set(end);
        Ok(text.len())
    }

    /// Moves to an index from the start (0), or with an offset of zero to the end (2), and returns the position.
    fn seek(&self, pos: isize, #[arg(default = 0)] whence: i32) -> PyResult<usize> {
        self.check_open()?;
        match (whence, pos) {
            (0, 0..) => self.position.set(pos as usize),
            (0, _) => return Err(value_error!("Negative seek position {pos}")),
            (1, 0) => {}
            (2, 0) => self.position.set(self.contents.borrow().len()),
            (1 | 2, _) => return Err(error!(OSError, "Can't do nonzero cur-relative seeks")),
            _ => return Err(value_error!("Invalid whence ({whence}, should be 0, 1 or 2)")),
        }
        self.tell()
    }

    /// The present position.
    fn tell(&self) -> PyResult<usize> {
        self.check_open().map(|_| self.position.get())
    }

    /// Cuts the contents to a length, by default the present position, and returns that length.
    fn truncate(&self, #[arg(none)] pos: Option<Size>) -> PyResult<usize> {
        let position = self.tell()?;
        let size = pos.map_or(Ok(position), |Size(size)| {
            size.try_into().map_err(|_| value_error!("Negative size value {size}"))
        })?;
        self.contents.borrow_mut().truncate(size);
        Ok(size)
    }

    /// Discards the contents.
    fn close(&self) {
        self.closed.set(true);
        self.contents.replace(TextBuf::new());
    }

    fn readable(&self) -> PyResult<bool> {
        self.check_open().map(|_| true)
    }

    fn writable(&self) -> PyResult<bool> {
        self.readable()
    }

    fn seekable(&self) -> PyResult<bool> {
        self.readable()
    }

    #[py(getter)]
    fn closed(&self) -> PyResult<bool> {
        self.initialized().map(|_| self.closed.get())
    }

    #[py(getter)]
    fn newlines(&self) -> PyResult<Obj> {
        self.check_open().map(|_| self.tracker.seen())
    }

    #[py(getter)]
    fn line_buffering(&self) -> PyResult<bool> {
        self.check_open().map(|_| false)
    }
}
