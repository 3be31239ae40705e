//! The buffer protocol, in both directions.

use krait_object::memory::cell::NoPython;
use krait_object::memory::release::{free_native, postpone};
use krait_object::types::buffer::request::{FULL_READ_ONLY, STRIDES, WRITABLE};
use krait_object::types::{Buffer, Dimensions, MemoryView, ViewLayout};

use super::objects::{Py_DecRef, Py_NewRef};
use crate::classes::instances;
use crate::classes::slots::{GET_BUFFER, RELEASE_BUFFER};
use crate::prelude::*;

const FORMAT: c_int = 4;
const SHAPE: c_int = 8;

/// A `Py_buffer`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct View {
    pub start: *mut u8,
    pub exporter: P,
    pub length: isize,
    item_size: isize,
    readonly: c_int,
    dimensions: c_int,
    format: Chars,
    shape: *const isize,
    strides: *const isize,
    suboffsets: *const isize,
    internal: P,
}

/// The strides of items that lie side by side.
fn packed_strides(shape: &[isize], item_size: isize, fortran: bool) -> Vec<isize> {
    let inner = |at: usize| if fortran { &shape[..at] } else { &shape[at + 1..] };
    (0..shape.len()).map(|at| inner(at).iter().fold(item_size, |stride, &length| stride.wrapping_mul(length))).collect()
}

impl View {
    /// The layout, and how many bytes of memory it spans. A view without a shape is of one dimension, or of none.
    unsafe fn layout(&self, has_shape: bool) -> PyResult<(ViewLayout, usize)> {
        if !self.suboffsets.is_null() {
            return Err(error!(BufferError, "krait does not support buffers with suboffsets"));
        }
        let is_flat = self.shape.is_null() && !(has_shape && self.dimensions == 0);
        let item_size = if is_flat && self.format.is_null() { 1 } else { self.item_size };
        let shape = if is_flat {
            vec![self.length / item_size.max(1)]
        } else {
            array(self.shape, self.dimensions as isize)?.to_vec()
        };
        let strides = match self.strides.is_null() || is_flat {
            true => packed_strides(&shape, item_size, false),
            false => array(self.strides, shape.len() as isize)?.to_vec(),
        };
        let reaches =
            || shape.iter().zip(&strides).map(|(length, stride)| (length - 1) * stride).filter(|_| !shape.contains(&0));
        let before = -reaches().filter(|&reach| reach < 0).sum::<isize>();
        let span = if shape.contains(&0) { 0 } else { reaches().map(isize::abs).sum::<isize>() + item_size };
        let layout = ViewLayout {
            offset: before as usize,
            item_size: item_size as usize,
            format: if self.format.is_null() { name!("B").clone() } else { utf8(c_bytes(self.format))? },
            readonly: self.readonly != 0,
            dimensions: match shape[..] {
                [length] => Dimensions::One([length, strides[0]]),
                _ => Dimensions::Other([shape, strides].concat().into()),
            },
        };
        Ok((layout, span as usize))
    }
}

/// Holds a C exporter's buffer for the memory views that use it.
#[py_class("managedbuffer", no_methods, flags = flags::STANDS_FOR_EXPORTER, dealloc = free_lease)]
struct Lease {
    exporter: Obj,
    view: std::cell::UnsafeCell<View>,
}

unsafe extern "C" fn free_lease(object: P) {
    unsafe extern "C" fn end(object: P) {
        PyBuffer_Release((*object.add(1).cast::<Lease>()).view.get());
    }
    if NoPython::in_force() {
        return postpone(object);
    }
    instances::untrack(object);
    instances::destroy(object, end);
    free_native::<Lease>(object);
}

/// A memory view of the buffer that `fill` describes.
unsafe fn leased(
    exporter: Obj,
    has_shape: bool,
    fill: impl FnOnce(*mut View) -> PyResult<()>,
) -> PyResult<Ref<MemoryView>> {
    let lease = Ref::new(Lease { exporter, view: Default::default() });
    fill(lease.view.get()).inspect_err(|_| lease.view.get().write(View::default()))?;
    let view = lease.view.get().read();
    let (layout, span) = view.layout(has_shape)?;
    let start = if view.start.is_null() { std::ptr::dangling_mut() } else { view.start.sub(layout.offset) };
    let memory = Buffer::from_raw(lease.into(), None, std::ptr::slice_from_raw_parts_mut(start, span), layout.readonly);
    Ok(MemoryView::new(memory, layout))
}

/// `__buffer__` of a class with this `bf_getbuffer`.
pub fn view_through(function: Function, exporter: &Obj, flags: c_int) -> PyResult<Ref<MemoryView>> {
    enter()?;
    // SAFETY: the function is the `bf_getbuffer` of the exporter's class.
    unsafe {
        let get = typed::<unsafe extern "C" fn(P, *mut View, c_int) -> c_int>(function);
        leased(exporter.clone(), flags & SHAPE != 0, |view| status(get(lend(exporter).0, view, flags)).map(drop))
    }
}

fn check_order(layout: &ViewLayout, flags: c_int) -> PyResult<()> {
    let (rows, columns) = (layout.is_contiguous(false), layout.is_contiguous(true));
    match flags {
        _ if !rows && (flags & STRIDES != STRIDES || flags & 0x20 != 0) => Err("C-contiguous"),
        _ if !columns && flags & 0x40 != 0 => Err("Fortran contiguous"),
        _ if !rows && !columns && flags & 0x80 != 0 => Err("contiguous"),
        _ => Ok(()),
    }
    .map_err(|order| error!(BufferError, "memoryview: underlying buffer is not {order}"))
}

/// The `bf_getbuffer` of the runtime's classes. A memory view that nothing else sees holds the export.
pub unsafe extern "C" fn export(exporter: P, view: *mut View, flags: c_int) -> c_int {
    returned(|| {
        let held = MemoryView::request(&own(exporter), flags)?;
        check_order(&held.layout, flags)?;
        let (layout, (shape, strides)) = (&held.layout, held.layout.shape_and_strides());
        let if_asked = |flag, numbers: &[isize]| {
            if flags & flag == flag && !numbers.is_empty() { numbers.as_ptr() } else { null() }
        };
        view.write(View {
            start: held.memory()?.as_ptr().cast_mut().add(layout.offset),
            length: layout.byte_len() as isize,
            item_size: layout.item_size as isize,
            readonly: layout.readonly.into(),
            dimensions: if flags & SHAPE != 0 { shape.len() as c_int } else { 1 },
            format: if flags & FORMAT != 0 { layout.format.as_str()?.as_ptr().cast() } else { null() },
            shape: if_asked(SHAPE, shape),
            strides: if_asked(STRIDES, strides),
            suboffsets: null(),
            exporter: Py_NewRef(exporter),
            internal: give(&held),
        });
        Ok(())
    })
}

pub unsafe extern "C" fn end_export(_: P, view: *mut View) {
    Py_DecRef(std::mem::take(&mut (*view).internal));
}

pub unsafe extern "C" fn export_bytes(exporter: P, view: *mut View, flags: c_int) -> c_int {
    let length = (*exporter.cast::<CVarObject>()).size;
    PyBuffer_FillInfo(view, exporter, exporter.byte_add(32).cast(), length, 1, flags)
}

/// A view that does not own its memory.
unsafe fn unowned(view: View) -> PyResult<Ref<MemoryView>> {
    leased(none(), true, |place| {
        place.write(View { exporter: null_mut(), ..view });
        Ok(())
    })
}

fn in_order(view: &Obj, order: u8) -> PyResult<Ref<Bytes>> {
    view.call_method(name!("tobytes"), &[Str::from_char(order.into()).into()])?.parse()
}

fn is_in_order(layout: &ViewLayout, order: u8) -> bool {
    (order != b'F' && layout.is_contiguous(false)) || (order != b'C' && layout.is_contiguous(true))
}

/// The memory of an object, for the old functions that hold no export while C code uses it.
unsafe fn locate(object: P, flags: c_int, start: *mut *mut u8, length: *mut isize) -> PyResult<()> {
    let mut view = View::default();
    status(PyObject_GetBuffer(present(object)?, &raw mut view, flags))?;
    start.write(view.start);
    length.write(view.length);
    PyBuffer_Release(&raw mut view);
    Ok(())
}

api! {
    fn PyObject_CheckReadBuffer(object: Obj) -> bool { Buffer::of(&object).is_ok() }
    fn PyObject_AsReadBuffer(object: P, start: *mut *mut u8, length: *mut isize) { locate(object, 0, start, length)? }
    fn PyObject_AsCharBuffer(object: P, start: *mut *mut u8, length: *mut isize) { locate(object, 0, start, length)? }
    fn PyObject_AsWriteBuffer(object: P, start: *mut *mut u8, length: *mut isize) { locate(object, WRITABLE, start, length)? }
    fn PyPickleBuffer_FromObject(object: Obj) -> Obj { call_in("_pickle", name!("PickleBuffer"), &[object])? }

    fn PyBuffer_FromContiguous(view: *mut View, source: *const u8, length: usize, order: u8) {
        let (layout, _) = (*view).layout(true)?;
        let (shape, strides) = layout.shape_and_strides();
        let steps = packed_strides(shape, 1, order == b'F');
        for item in 0..length.min(layout.byte_len()) / layout.item_size.max(1) {
            let offset = (0..shape.len()).map(|at| item as isize / steps[at] % shape[at] * strides[at]).sum();
            (*view).start.offset(offset).copy_from(source.add(item * layout.item_size), layout.item_size);
        }
    }

    fn PyObject_CopyData(target: P, source: Obj) {
        let (bytes, mut view) = (in_order(MemoryView::of(&source)?.as_obj(), b'C')?, View::default());
        status(PyObject_GetBuffer(target, &raw mut view, FULL_READ_ONLY | WRITABLE))?;
        let fits = view.length as usize >= bytes.len();
        let copied = fits.then(|| status(PyBuffer_FromContiguous(&raw mut view, bytes.as_ptr(), bytes.len(), b'C')));
        PyBuffer_Release(&raw mut view);
        copied.ok_or_else(|| error!(BufferError, "destination is too small to receive data from source"))??;
    }

    fn PyObject_CheckBuffer(object: P) -> bool { class_of(object).slot(GET_BUFFER) != 0 }

    fn PyObject_GetBuffer(object: P, view: *mut View, flags: c_int) -> c_int {
        match class_of(object).slot(GET_BUFFER) {
            0 => return Err(type_error!("a bytes-like object is required, not '{}'", peek(object).class().name())),
            get => typed::<unsafe extern "C" fn(P, *mut View, c_int) -> c_int>(get)(object, view, flags),
        }
    }

    fn PyBuffer_Release(view: *mut View) {
        let exporter = (*view).exporter;
        if !exporter.is_null() {
            let release = typed::<Option<unsafe extern "C" fn(P, *mut View)>>(class_of(exporter).slot(RELEASE_BUFFER));
            release.into_iter().for_each(|release| release(exporter, view));
            (*view).exporter = null_mut();
            Py_DecRef(exporter);
        }
    }

    fn PyBuffer_FillInfo(view: *mut View, exporter: P, start: *mut u8, length: isize, readonly: c_int, flags: c_int) {
        if flags & WRITABLE != 0 && readonly == 1 {
            return Err(error!(BufferError, "Object is not writable."));
        }
        present(view)?.write(View {
            start,
            exporter: Py_NewRef(exporter),
            length,
            item_size: 1,
            readonly,
            dimensions: 1,
            format: if flags & FORMAT != 0 { c"B".as_ptr() } else { null() },
            shape: if flags & SHAPE != 0 { &raw const (*view).length } else { null() },
            strides: if flags & STRIDES == STRIDES { &raw const (*view).item_size } else { null() },
            ..View::default()
        });
    }

    fn PyBuffer_IsContiguous(view: *mut View, order: u8) -> bool {
        (*view).layout(true).is_ok_and(|(layout, span)| span == 0 || is_in_order(&layout, order))
    }

    fn PyBuffer_GetPointer(view: *mut View, indices: *const isize) -> *mut u8 {
        let steps = (0..(*view).dimensions as usize).map(|at| indices.add(at).read() * (*view).strides.add(at).read());
        (*view).start.offset(steps.sum())
    }

    fn PyBuffer_ToContiguous(place: *mut u8, view: *mut View, length: usize, order: u8) {
        let bytes = in_order(unowned(*view)?.as_obj(), order)?;
        if bytes.len() != length {
            return Err(value_error!("PyBuffer_ToContiguous: len != view->len"));
        }
        place.copy_from(bytes.as_ptr(), length);
    }

    fn PyBuffer_FillContiguousStrides(dimensions: c_int, shape: *const isize, strides: *mut isize, item_size: c_int, order: u8) {
        let packed = packed_strides(array(shape, dimensions as isize)?, item_size as isize, order == b'F');
        strides.copy_from(packed.as_ptr(), packed.len());
    }

    fn PyBuffer_SizeFromFormat(format: &str) -> isize { call_in("_struct", name!("calcsize"), &[format.into_obj()])?.parse()? }
    fn PyMemoryView_FromObject(object: Obj) -> Ref<MemoryView> { MemoryView::of(&object)? }
    fn PyMemoryView_FromBuffer(view: *mut View) -> Ref<MemoryView> { unowned(*view)? }

    fn PyMemoryView_FromMemory(start: *mut u8, length: isize, access: c_int) -> Ref<MemoryView> {
        unowned(View { start, length, item_size: 1, readonly: (access != 0x200).into(), dimensions: 1, ..View::default() })?
    }

    fn PyMemoryView_GetContiguous(object: Obj, access: c_int, order: u8) -> Ref<MemoryView> {
        let (view, writes) = (MemoryView::request(&object, FULL_READ_ONLY)?, access == 0x200);
        match is_in_order(&view.layout, order) {
            _ if writes && view.layout.readonly => return Err(error!(BufferError, "underlying buffer is not writable")),
            true => view,
            false if writes => return Err(error!(BufferError, "writable contiguous buffer requested for a non-contiguous object.")),
            false => {
                let (old, shape) = (&view.layout, view.layout.shape_and_strides().0);
                let strides = packed_strides(shape, old.item_size as isize, order == b'F');
                let dimensions = match *shape {
                    [length] => Dimensions::One([length, strides[0]]),
                    _ => Dimensions::Other([shape, &strides].concat().into()),
                };
                let layout = ViewLayout { offset: 0, readonly: true, dimensions, ..old.clone() };
                MemoryView::new(Buffer::of_bytes(&in_order(view.as_obj(), order)?), layout)
            }
        }
    }
}
