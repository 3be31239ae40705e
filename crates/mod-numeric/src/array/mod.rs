//! `array`: the module, and the storage behind its one class.
//!
//! Invariant: the bytes are a whole number of items, and their number cannot change while they are exported.

mod item;
mod iterator;
mod methods;
mod pickling;

use std::ops::Range;

use item::{ItemType, Kind, TYPE_CODES, code_point};
use krait_object::prelude::*;
use krait_object::types::{ItemStore, SliceIndices};

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<Array>()?;
    module.set("ArrayType", Array::class())?;
    module.set("typecodes", TYPE_CODES)?;
    module.add_functions::<pickling::Reconstruction>()?;
    let mutable_sequence = interpreter().import_from("_collections_abc", name!("MutableSequence"))?;
    mutable_sequence.call_method(name!("register"), &[Array::class().to_obj()]).map(drop)
}

/// A mutable sequence of numbers or characters of one C type: array(typecode[, initializer]).
#[py_class("array.array", subclassable, sequence, weakref)]
pub struct Array {
    store: ItemStore<ItemType>,
}

impl Array {
    fn empty(class: &Type, item: &'static ItemType) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { store: ItemStore::new(item) })
    }

    #[inline(always)]
    fn item(&self) -> &'static ItemType {
        self.store.item()
    }

    /// The address that an array of doubles has for its kind of item.
    pub fn double_item() -> *const () {
        ItemType::from_code('d'.into()).map_or(std::ptr::null(), |item| std::ptr::from_ref(item).cast())
    }

    pub fn has_doubles(&self) -> bool {
        self.item().kind == Kind::Double
    }

    fn of_bytes(item: &'static ItemType, bytes: &[u8]) -> PyResult<Ref<Self>> {
        let array = Self::empty(Self::class(), item)?;
        array.store.extend(bytes).map(|()| array)
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.store.count()
    }

    #[inline(always)]
    fn span(&self, items: Range<usize>) -> Range<usize> {
        items.start * self.item().size..items.end * self.item().size
    }

    #[inline(always)]
    fn get(&self, at: usize) -> Option<PyResult<Obj>> {
        (at < self.len()).then(|| self.item().unpack(&self.store.bytes()[at * self.item().size..]))
    }

    /// The items, one at a time; it sees changes to the array.
    fn items(&self) -> impl Iterator<Item = PyResult<Obj>> {
        (0..).map_while(|at| self.get(at))
    }

    fn check_resizable(&self) -> PyResult<()> {
        if self.store.is_exported() {
            Err(error!(BufferError, "cannot resize an array that is exporting buffers"))
        } else {
            Ok(())
        }
    }

    /// Replaces the items in a range, which is cut to fit.
    fn splice(&self, items: Range<usize>, bytes: &[u8]) -> PyResult<()> {
        let span = self.span(items.start.min(self.len())..items.end.min(self.len()));
        if span.len() != bytes.len() {
            self.check_resizable()?;
        }
        if span.start == self.store.len() { self.store.extend(bytes) } else { self.store.splice(span, bytes) }
    }

    fn add_bytes(&self, bytes: &[u8]) -> PyResult<()> {
        if !bytes.len().is_multiple_of(self.item().size) {
            return Err(value_error!("bytes length not a multiple of item size"));
        }
        self.splice(self.len()..self.len(), bytes)
    }

    fn add_items(&self, iterable: &Obj) -> PyResult<()> {
        iterable.iterate()?.try_for_each(|value| self.append(&value?))
    }

    /// Lends `source`'s bytes to work that may resize this array, which `source` may be.
    fn with_bytes_of<R>(&self, source: &Self, work: impl FnOnce(&[u8]) -> PyResult<R>) -> PyResult<R> {
        if std::ptr::eq(self, source) { work(&source.tobytes()?) } else { work(&source.store.bytes()) }
    }

    fn check_same_type(&self, other: &Self) -> PyResult<()> {
        if self.item() == other.item() { Ok(()) } else { Err(type_error!("bad argument type for built-in operation")) }
    }

    fn get_slice(&self, bounds: SliceIndices) -> PyResult<Ref<Self>> {
        let (bytes, (SliceIndices { start, step, .. }, count)) = (self.store.bytes(), bounds.within(self.len()));
        if step == 1 {
            return Self::of_bytes(self.item(), &bytes[self.span(start as usize..start as usize + count)]);
        }
        let slice = Self::empty(Self::class(), self.item())?;
        bounds.select(self.len()).try_for_each(|at| slice.store.extend(&bytes[self.span(at..at + 1)]))?;
        Ok(slice)
    }

    /// No bytes means deletion, even for an extended slice.
    fn set_slice(&self, bounds: SliceIndices, bytes: &[u8]) -> PyResult<()> {
        let ((SliceIndices { start, step, .. }, count), size) = (bounds.within(self.len()), self.item().size);
        if step == 1 {
            return self.splice(start as usize..start as usize + count, bytes);
        }
        if bytes.len() == count * size {
            bounds.select(self.len()).zip(bytes.chunks(size)).for_each(|(at, item)| self.store.write(at * size, item));
            return Ok(());
        }
        if !bytes.is_empty() {
            let given = bytes.len() / size;
            return Err(value_error!("attempt to assign array of size {given} to extended slice of size {count}"));
        }
        self.check_resizable()?;
        let (lowest, stride) = (bounds.select(self.len()).min().unwrap_or_default(), step.unsigned_abs());
        let is_deleted = |at: usize| (at - lowest).is_multiple_of(stride) && (at - lowest) / stride < count;
        let moves = (lowest..self.len()).filter(|&at| !is_deleted(at)).zip(lowest..);
        self.store.edit(|bytes| moves.for_each(|(from, to)| bytes.copy_within(self.span(from..from + 1), to * size)));
        self.store.resize((self.len() - count) * size)
    }

    fn check_characters(&self, method: &str) -> PyResult<()> {
        let refuse = || value_error!("{method}() may only be called on unicode type arrays ('u' or 'w')");
        (self.item().kind == Kind::Character).then_some(()).ok_or_else(refuse)
    }

    fn text(&self) -> PyResult<TextBuf> {
        let mut text = TextBuf::new();
        for &unit in self.store.bytes().as_chunks().0 {
            text.push(code_point(u32::from_ne_bytes(unit))?);
        }
        Ok(text)
    }
}
