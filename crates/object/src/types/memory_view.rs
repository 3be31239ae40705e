//! `memoryview`: an exporter's bytes, seen as an array of items.
//!
//! Invariant: the layout never changes, and the memory is kept until the view is released, which it cannot be while
//! it has exports of its own. Items are reached by indexing the memory, so a wrong layout cannot reach outside it.

use std::cell::Cell;
use std::ops::Range;

use super::buffer::{PythonExport, request};
use super::{Buffer, ByteArray};
use crate::prelude::*;

/// The length of each dimension, and then the distance in bytes between neighbours in each.
#[derive(Clone)]
pub enum Dimensions {
    One([isize; 2]),
    Other(Box<[isize]>),
}

/// Where the items of a view lie in its memory.
#[derive(Clone)]
pub struct ViewLayout {
    /// The position of the first item.
    pub offset: usize,
    pub item_size: usize,
    /// The `struct` format of an item, in ASCII.
    pub format: Ref<Str>,
    pub readonly: bool,
    pub dimensions: Dimensions,
}

impl ViewLayout {
    /// One run of items that fills `memory`.
    pub fn flat(memory: &Buffer, format: Ref<Str>, item_size: usize) -> Self {
        let dimensions = Dimensions::One([(memory.len() / item_size) as isize, item_size as isize]);
        Self { offset: 0, item_size, format, readonly: memory.is_readonly(), dimensions }
    }

    #[inline]
    pub fn shape_and_strides(&self) -> (&[isize], &[isize]) {
        let numbers: &[isize] = match &self.dimensions {
            Dimensions::One(numbers) => numbers,
            Dimensions::Other(numbers) => numbers,
        };
        numbers.split_at(numbers.len() / 2)
    }

    /// The number of bytes in all the items.
    #[inline]
    pub fn byte_len(&self) -> usize {
        self.shape_and_strides().0.iter().fold(self.item_size, |bytes, &length| bytes * length as usize)
    }

    /// Whether the items lie side by side, with the last index varying fastest, or the first in Fortran's order.
    #[inline]
    pub fn is_contiguous(&self, fortran: bool) -> bool {
        let (shape, strides) = self.shape_and_strides();
        let step = |expected: isize, (&length, &stride): (&isize, &isize)| {
            (length == 1 || stride == expected).then(|| expected * length)
        };
        let (mut dimensions, first) = (shape.iter().zip(strides), self.item_size as isize);
        (shape.len() > 1 && shape.contains(&0))
            || if fortran { dimensions.try_fold(first, step) } else { dimensions.try_rfold(first, step) }.is_some()
    }
}

/// CPython's `Py_buffer`, for extensions to read.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct CView {
    data: *const u8,
    owner: u64,
    length: usize,
    item_size: usize,
    readonly: i32,
    dimensions: i32,
    format: *const u8,
    shape: *const isize,
    strides: *const isize,
    unused: [usize; 2],
}

/// A view of the bytes of another object, without a copy: memoryview(object).
#[py_class("memoryview", symbol = "PyMemoryView_Type", sequence, weakref, no_methods)]
pub struct MemoryView {
    _c_header: [usize; 2],
    /// -1 until it is known.
    pub hash: Cell<i64>,
    /// Set while `__release_buffer__` has the view, when no new view of it may be made.
    pub(super) restricted: Cell<bool>,
    exports: Cell<usize>,
    c_view: Cell<CView>,
    memory: Field<Option<Buffer>>,
    pub layout: ViewLayout,
}

const _: () = assert!(std::mem::offset_of!(MemoryView, c_view) + 16 == 56);

impl MemoryView {
    pub fn new(memory: Buffer, layout: ViewLayout) -> Ref<Self> {
        let (data, owner) = (memory.as_ptr().wrapping_add(layout.offset), memory.owner().id());
        let (restricted, exports, c_view) = Default::default();
        let (hash, memory) = (Cell::new(-1), Field::new(Some(memory)));
        let view = Ref::new(Self { _c_header: [0; 2], hash, restricted, exports, c_view, memory, layout });
        let (layout, (shape, strides)) = (&view.layout, view.layout.shape_and_strides());
        view.c_view.set(CView {
            data,
            owner,
            length: layout.byte_len(),
            item_size: layout.item_size,
            readonly: layout.readonly.into(),
            dimensions: shape.len() as i32,
            format: layout.format.as_str().map_or(std::ptr::null(), str::as_ptr),
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            unused: [0; 2],
        });
        view
    }

    /// A view of plain bytes.
    pub fn of_bytes(memory: Buffer) -> Ref<Self> {
        let layout = ViewLayout::flat(&memory, name!("B").clone(), 1);
        Self::new(memory, layout)
    }

    /// What a native `__buffer__(flags)` returns, for items of this `struct` format and size.
    pub fn export(memory: Buffer, format: &str, item_size: usize, flags: i32) -> PyResult<Ref<Self>> {
        if flags & request::WRITABLE != 0 && memory.is_readonly() {
            return Err(error!(BufferError, "Object is not writable."));
        }
        let layout = ViewLayout::flat(&memory, Str::new(format), item_size);
        Ok(Self::new(memory, layout))
    }

    /// What a native `exporter.__release_buffer__(view)` does.
    pub fn give_back(exporter: &Obj, view: &Obj) -> PyResult<()> {
        let view = view.cast::<Self>().ok_or_else(|| type_error!("expected a memoryview object"))?;
        if view.is_released() {
            return Err(value_error!("memoryview's buffer has already been released"));
        }
        if !view.is_view_of(exporter) {
            return Err(value_error!("memoryview's buffer does not point to this object"));
        }
        view.release()
    }

    /// `memoryview(object)`, which need not be contiguous.
    pub fn of(object: &Obj) -> PyResult<Ref<Self>> {
        match object.exact::<Self>() {
            Some(view) => view.with_layout(view.layout.clone()),
            None if object.has_buffer() => Self::request(object, request::FULL_READ_ONLY),
            None => Err(type_error!("memoryview: a bytes-like object is required, not '{}'", object.class().name())),
        }
    }

    /// A new view from `object.__buffer__(flags)`.
    pub fn request(object: &Obj, flags: i32) -> PyResult<Ref<Self>> {
        if let Some(bytes) = object.exact::<Bytes>() {
            return Self::export(Buffer::of_bytes(bytes), "B", 1, flags);
        }
        if let Some(array) = object.exact::<ByteArray>() {
            return Ok(Self::of_bytes(Buffer::of_store(array, |array| &array.0)));
        }
        if !object.has_buffer() {
            return Err(type_error!("a bytes-like object is required, not '{}'", object.class().name()));
        }
        let view = object.call_special(name!("__buffer__"), &[flags.into_obj()])?.unwrap_or_default();
        let view = view.downcast::<Self>().map_err(|_| type_error!("__buffer__ returned non-memoryview object"))?;
        view.check_writable(flags)?;
        if !PythonExport::is_needed(object.class()) {
            return Ok(view);
        }
        Ok(Self::new(PythonExport::wrap(object, &view)?, view.layout.clone()))
    }

    /// Another view of the same memory.
    pub fn with_layout(&self, layout: ViewLayout) -> PyResult<Ref<Self>> {
        self.check_unrestricted()?;
        Ok(Self::new(self.memory()?, layout))
    }

    /// Checks that other views may be made from this one.
    pub fn check_unrestricted(&self) -> PyResult<()> {
        match self.restricted.get() && !self.is_released() {
            true => Err(value_error!("cannot create new view on restricted memoryview")),
            false => Ok(()),
        }
    }

    /// All of the exporter's bytes, in which the layout places the items.
    #[inline]
    pub fn memory(&self) -> PyResult<Buffer> {
        self.memory.get().ok_or_else(|| value_error!("operation forbidden on released memoryview object"))
    }

    #[inline]
    pub fn is_released(&self) -> bool {
        !self.memory.is_some()
    }

    pub(super) fn is_view_of(&self, exporter: &Obj) -> bool {
        self.memory.get().is_some_and(|memory| memory.owner().is(exporter))
    }

    pub fn release(&self) -> PyResult<()> {
        match self.exports.get() {
            0 => self.memory.set(None),
            1 => return Err(error!(BufferError, "memoryview has 1 exported buffer")),
            count => return Err(error!(BufferError, "memoryview has {count} exported buffers")),
        }
        Ok(())
    }
}

impl Ref<MemoryView> {
    /// A handle on part of the memory, which keeps the view from being released.
    pub fn hold(&self, range: Range<usize>) -> PyResult<Buffer> {
        // SAFETY: the view keeps its memory while it has exports. Only the collector overrides that, and only once
        // nothing can reach the view or its exports again.
        Ok(unsafe { self.memory()?.through(self.to_obj(), Some(&self.exports), range, self.layout.readonly) })
    }

    /// What `__buffer__(flags)` returns: the same items, held through this view.
    pub fn reexport(&self, flags: i32) -> PyResult<Self> {
        self.check_unrestricted()?;
        let memory = self.hold(0..self.memory()?.len())?;
        if flags & request::STRIDES != request::STRIDES {
            self.contiguous()?;
        }
        self.check_writable(flags).map(|()| MemoryView::new(memory, self.layout.clone()))
    }

    fn check_writable(&self, flags: i32) -> PyResult<()> {
        match flags & request::WRITABLE != 0 && self.layout.readonly {
            true => Err(error!(BufferError, "memoryview: underlying buffer is not writable")),
            false => Ok(()),
        }
    }

    /// The bytes of the items, which have to lie side by side.
    pub fn contiguous(&self) -> PyResult<Buffer> {
        let (start, length) = (self.layout.offset, self.layout.byte_len());
        if !self.layout.is_contiguous(false) && !self.is_released() {
            return Err(error!(BufferError, "memoryview: underlying buffer is not C-contiguous"));
        }
        self.hold(if length == 0 { 0..0 } else { start..start + length })
    }
}
