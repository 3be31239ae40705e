//! The buffer protocol: handles on the bytes of any object that exports them.
//!
//! A function takes a [`Buffer`] or a [`BufferMut`] as a parameter. A class exports by defining
//! `__buffer__(flags)`, which returns [`MemoryView::export`] of a [`Buffer::of_store`] or a [`Buffer::from_raw`], and
//! `__release_buffer__(view)`, which calls [`MemoryView::give_back`].
//!
//! Invariant: a handle keeps its bytes allocated, by owning the exporter and being counted among its exports. The
//! values of a writable exporter's bytes can change whenever Python code or another thread runs, so no safety may rest
//! on reading the same value twice.

use std::cell::Cell;
use std::ops::{Deref, Range};

use super::store::{Parts, Store};
use super::{ByteArray, MemoryView, MethodDescriptor};
use crate::memory::trace::Visitor;
use crate::native::Parameter;
use crate::prelude::*;

/// What a consumer asks of `__buffer__`: the values of `inspect.BufferFlags`.
pub mod request {
    pub const SIMPLE: i32 = 0;
    pub const WRITABLE: i32 = 1;
    pub const STRIDES: i32 = 0x18;
    pub const FULL_READ_ONLY: i32 = 0x11C;
}

/// Contiguous bytes of an object.
pub struct Buffer {
    data: *mut u8,
    length: usize,
    readonly: bool,
    /// Null, or a count inside `owner`.
    exports: *const Cell<usize>,
    owner: Obj,
}

impl Buffer {
    /// # Safety
    /// The bytes must stay valid, and writable unless `readonly`, for as long as `owner` is alive and `exports` is not
    /// zero. `exports` must live as long as `owner`.
    #[inline(always)]
    pub unsafe fn from_raw(owner: Obj, exports: Option<&Cell<usize>>, data: *mut [u8], readonly: bool) -> Self {
        let exports = exports.inspect(|count| count.set(count.get() + 1)).map_or(std::ptr::null(), std::ptr::from_ref);
        Self { data: data.cast(), length: data.len(), readonly, exports, owner }
    }

    #[inline(always)]
    pub fn of_bytes(bytes: &Ref<Bytes>) -> Self {
        // SAFETY: the data of bytes lasts as long as the object.
        unsafe { Self::from_raw(bytes.to_obj(), None, std::ptr::from_ref(bytes.as_slice()).cast_mut(), true) }
    }

    /// The UTF-8 form of a string.
    pub fn of_str(string: &Ref<Str>) -> PyResult<Self> {
        let data = std::ptr::from_ref(string.as_str()?.as_bytes()).cast_mut();
        // SAFETY: a string keeps its UTF-8 form for as long as it is shared.
        Ok(unsafe { Self::from_raw(string.to_obj(), None, data, true) })
    }

    /// The bytes of a store inside `owner`.
    #[inline(always)]
    pub fn of_store<T, P: Parts>(owner: &Ref<T>, find: fn(&T) -> &Store<P>) -> Self {
        let store = find(owner);
        let data = std::ptr::slice_from_raw_parts_mut(store.0.start(), store.len());
        // SAFETY: the store lives as long as its owner, and keeps its bytes while it has exports.
        unsafe { Self::from_raw(owner.to_obj(), Some(store.0.exports()), data, false) }
    }

    /// The bytes of any bytes-like object.
    #[inline]
    pub fn of(object: &Obj) -> PyResult<Self> {
        match object.exact::<Bytes>() {
            Some(bytes) => Ok(Self::of_bytes(bytes)),
            None => Self::request(object, request::SIMPLE),
        }
    }

    /// Like `of`, with `None` for an object that is not bytes-like.
    #[inline]
    pub fn find(object: &Obj) -> PyResult<Option<Self>> {
        object.has_buffer().then(|| Self::of(object)).transpose()
    }

    fn request(object: &Obj, flags: i32) -> PyResult<Self> {
        match (object.exact::<ByteArray>(), object.exact::<MemoryView>()) {
            (Some(array), _) => Ok(Self::of_store(array, |array| &array.0)),
            (_, Some(view)) => view.contiguous(),
            _ => MemoryView::request(object, flags)?.contiguous(),
        }
    }

    /// The object that exports the bytes.
    #[inline]
    pub fn owner(&self) -> &Obj {
        if !self.owner.class().has(crate::class::flags::STANDS_FOR_EXPORTER) {
            return &self.owner;
        }
        // SAFETY: the payload of such a class starts with a handle.
        unsafe { self.owner.cast_unchecked::<Obj>() }
    }

    #[inline]
    pub fn is_readonly(&self) -> bool {
        self.readonly
    }

    /// A handle that can write the bytes, if the exporter allows it.
    #[inline]
    pub fn into_writable(self) -> Option<BufferMut> {
        (!self.readonly).then_some(BufferMut(self))
    }

    #[inline(always)]
    fn part(&self, range: Range<usize>) -> *mut [u8] {
        assert!(range.start <= range.end && range.end <= self.length);
        std::ptr::slice_from_raw_parts_mut(self.data.wrapping_add(range.start), range.len())
    }

    /// A handle on some of the bytes, held through `owner`.
    ///
    /// # Safety
    /// `owner` must keep a handle on these bytes for as long as `exports`, a count inside it, is not zero.
    #[inline]
    pub(super) unsafe fn through(
        &self,
        owner: Obj,
        exports: Option<&Cell<usize>>,
        range: Range<usize>,
        readonly: bool,
    ) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw(owner, exports, self.part(range), readonly || self.readonly) }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: by the invariant, the bytes stay allocated.
        unsafe { std::slice::from_raw_parts(self.data, self.length) }
    }
}

impl Clone for Buffer {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: the copy holds the same owner, and is counted in the same place.
        unsafe { self.through(self.owner.clone(), self.exports.as_ref(), 0..self.length, false) }
    }
}

impl Drop for Buffer {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the count lives as long as the owner, which is released after this.
        if let Some(exports) = unsafe { self.exports.as_ref() } {
            exports.set(exports.get() - 1);
        }
    }
}

// SAFETY: a handle owns one reference to its owner, and never gives it up early.
unsafe impl Trace for Buffer {
    fn trace(&self, visit: &mut Visitor<'_>) {
        self.owner.trace(visit);
    }
}

/// Contiguous bytes of an object, which may be written.
#[derive(Clone)]
pub struct BufferMut(Buffer);

impl BufferMut {
    /// Changes the bytes in place. `work` must not read them by any other route.
    #[inline]
    pub fn edit<R>(&self, work: impl FnOnce(&mut [u8]) -> R) -> R {
        // SAFETY: the bytes stay allocated, and are writable.
        work(unsafe { &mut *self.0.part(0..self.0.length) })
    }

    /// Copies `bytes`, which may overlap these, to `offset`.
    #[inline]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `part` checks the bounds, the bytes are writable, and the copy allows for overlap.
        unsafe { self.0.part(offset..offset + bytes.len()).cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) }
    }
}

impl Deref for BufferMut {
    type Target = Buffer;

    #[inline(always)]
    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl FromArg<'_> for Buffer {
    #[inline]
    fn from_arg(value: &Obj, _: Parameter) -> PyResult<Self> {
        Self::of(value)
    }
}

impl FromArg<'_> for BufferMut {
    fn from_arg(value: &Obj, parameter: Parameter) -> PyResult<Self> {
        let writable = Buffer::request(value, request::WRITABLE).ok().and_then(Buffer::into_writable);
        writable.ok_or_else(|| parameter.mismatch("read-write bytes-like object", value))
    }
}

impl Obj {
    /// Whether the object is bytes-like.
    #[inline]
    pub fn has_buffer(&self) -> bool {
        self.is_a::<Bytes>() || self.class().lookup(name!("__buffer__")).is_some_and(|method| !method.is_none())
    }
}

/// An export of a class written in Python, which is told when the last handle on it goes.
#[py_class("_buffer_wrapper")]
pub(super) struct PythonExport {
    exporter: Obj,
    view: Ref<MemoryView>,
    /// Keeps `view` from being released.
    hold: Field<Option<Buffer>>,
    memory: Field<Option<Buffer>>,
}

impl PythonExport {
    /// Whether exports of the class have to go through this wrapper.
    pub fn is_needed(class: &Type) -> bool {
        let in_python =
            |name| class.lookup(name).is_some_and(|method| !method.class().is_subclass(MethodDescriptor::class()));
        in_python(name!("__buffer__")) || in_python(name!("__release_buffer__"))
    }

    /// A handle on all the memory behind `view`, which `exporter.__buffer__` returned.
    pub fn wrap(exporter: &Obj, view: &Ref<MemoryView>) -> PyResult<Buffer> {
        let memory = view.memory()?;
        let (hold, kept) = (Field::new(Some(view.hold(0..0)?)), Field::new(Some(memory.clone())));
        let export = Ref::new(Self { exporter: exporter.clone(), view: view.clone(), hold, memory: kept });
        // SAFETY: the export keeps its handle on the memory until nothing else refers to it.
        Ok(unsafe { memory.through(export.into(), None, 0..memory.len(), false) })
    }
}

#[py_methods]
impl PythonExport {
    fn __del__(this: &Ref<Self>) -> PyResult<()> {
        this.hold.take();
        // The collector finalizes objects that are still referred to, and those may yet be revived.
        if this.as_obj().is_unique() {
            this.memory.take();
        }
        let method = this.exporter.class().lookup(name!("__release_buffer__"));
        if method.is_some_and(|method| !method.is_a::<MethodDescriptor>()) {
            this.view.restricted.set(this.view.is_view_of(&this.exporter));
            this.exporter.call_special(name!("__release_buffer__"), std::slice::from_ref(this.view.as_obj()))?;
        }
        if this.view.is_view_of(&this.exporter) { this.view.release() } else { Ok(()) }
    }
}
