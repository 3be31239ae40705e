//! `pickle.PickleBuffer`, which marks memory that may travel outside a pickle.
//!
//! Invariant: it holds an export of the memory until it is released.

use krait_object::prelude::*;
use krait_object::types::{MemoryView, ViewLayout};

/// A buffer that protocol 5 may pass out of band.
#[py_class("pickle.PickleBuffer", weakref)]
pub(super) struct PickleBuffer {
    view: Field<Option<Ref<MemoryView>>>,
}

impl PickleBuffer {
    fn view(&self) -> PyResult<Ref<MemoryView>> {
        self.view.get().ok_or_else(|| value_error!("operation forbidden on released PickleBuffer object"))
    }

    /// The memory as plain bytes, if it is contiguous in either order.
    pub fn flat(&self) -> PyResult<Option<Ref<MemoryView>>> {
        let view = self.view()?;
        let ViewLayout { offset, readonly, .. } = view.layout;
        if !view.layout.is_contiguous(false) && !view.layout.is_contiguous(true) {
            return Ok(None);
        }
        let memory = view.memory()?;
        let whole = view.with_layout(ViewLayout { readonly, ..ViewLayout::flat(&memory, Str::new("B"), 1) })?;
        let (start, stop) = (offset.into_obj(), (offset + view.layout.byte_len()).into_obj());
        whole
            .as_obj()
            .get_item(Ref::new(krait_object::types::Slice { start, stop, step: none() }).as_obj())?
            .parse()
            .map(Some)
    }
}

#[py_methods]
impl PickleBuffer {
    fn __new__(_cls: &Type, buffer: &Obj) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self { view: Field::new(Some(MemoryView::of(buffer)?)) }))
    }

    fn __buffer__(&self, flags: i32) -> PyResult<Ref<MemoryView>> {
        // The request is checked against the view, but the result belongs to the object behind that.
        let view = self.view()?;
        view.with_layout(MemoryView::request(view.as_obj(), flags)?.layout.clone())
    }

    /// Return a one-dimensional view of the bytes.
    fn raw(&self) -> PyResult<Ref<MemoryView>> {
        self.flat()?.ok_or_else(|| error!(BufferError, "cannot extract raw buffer from non-contiguous buffer"))
    }

    /// Let go of the memory.
    fn release(&self) {
        self.view.take();
    }
}
