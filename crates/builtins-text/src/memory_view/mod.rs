//! The members of `memoryview`.
//!
//! Invariant: everything but `release`, comparison and `repr` refuses a view that has been released.

mod access;
mod geometry;
mod items;

use std::cell::Cell;

pub use access::gathered;
use items::ItemFormat;
use krait_object::prelude::*;
use krait_object::types::{MemoryView, Slice, ViewLayout, hash_bytes};

use crate::binary::hex_digits;

/// The layout of a view that has not been released.
fn layout(view: &MemoryView) -> PyResult<&ViewLayout> {
    view.memory().map(|_| &view.layout)
}

fn tuple_of(numbers: &[isize]) -> Ref<Tuple> {
    Tuple::from_fn(numbers.len(), |index| numbers[index].into_obj())
}

#[py_methods(MemoryView)]
impl Methods {
    fn __new__(_class: &Type, #[arg(named)] object: &Obj) -> PyResult<Ref<MemoryView>> {
        MemoryView::of(object)
    }

    /// A view of the object's buffer, requested with these flags.
    #[py(classmethod)]
    fn _from_flags(_class: &Type, #[arg(named)] object: &Obj, flags: i32) -> PyResult<Ref<MemoryView>> {
        if object.is_a::<MemoryView>() { MemoryView::of(object) } else { MemoryView::request(object, flags) }
    }

    /// A generic alias such as memoryview[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    fn __repr__(this: &Ref<MemoryView>) -> String {
        format!("<{}memory at {:#x}>", if this.is_released() { "released " } else { "" }, this.as_obj().id())
    }

    fn __hash__(this: &Ref<MemoryView>) -> PyResult<i64> {
        if this.hash.get() == -1 {
            let (_hold, memory) = (this.hold(0..0)?, this.memory()?);
            if !this.layout.readonly {
                return Err(value_error!("cannot hash writable memoryview object"));
            }
            if !ItemFormat::parse(&this.layout.format).is_some_and(ItemFormat::is_byte) {
                return Err(value_error!("memoryview: hashing is restricted to formats 'B', 'b' or 'c'"));
            }
            memory.owner().hash()?;
            this.hash.set(hash_bytes(&gathered(this.as_obj())?));
        }
        Ok(this.hash.get())
    }

    fn __richcmp__(this: &Ref<MemoryView>, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let equal = match other.cast::<MemoryView>() {
            _ if !op.is_equality() => return Ok(not_implemented()),
            view if this.is_released() || view.is_some_and(|view| view.is_released()) => this.as_obj().is(other),
            Some(view) => access::equals(this, view)?,
            None if let Ok(view) = MemoryView::of(other) => access::equals(this, &view)?,
            None => return Ok(not_implemented()),
        };
        Ok(Obj::bool(equal == (op == CompareOp::Eq)))
    }

    fn __len__(this: &MemoryView) -> PyResult<usize> {
        let length = layout(this)?.shape_and_strides().0.first();
        length.map(|&length| length as usize).ok_or_else(|| type_error!("0-dim memory has no length"))
    }

    fn __getitem__(this: &Ref<MemoryView>, key: &Obj) -> PyResult<Obj> {
        access::get(this, key)
    }

    fn __setitem__(this: &MemoryView, key: &Obj, value: &Obj) -> PyResult<()> {
        access::set(this, key, value)
    }

    fn __delitem__(this: &MemoryView, _key: &Obj) -> PyResult<()> {
        access::writable(this).and_then(|_| Err(type_error!("cannot delete memory")))
    }

    fn __iter__(this: &Ref<MemoryView>) -> PyResult<Ref<MemoryIterator>> {
        match layout(this)?.shape_and_strides().0.len() {
            0 => Err(type_error!("invalid indexing of 0-dim memory")),
            1 => {
                let format = ItemFormat::of(&this.layout)?;
                Ok(Ref::new(MemoryIterator { index: Cell::new(0), format, view: Field::new(Some(this.clone())) }))
            }
            _ => Err(error!(NotImplementedError, "multi-dimensional sub-views are not implemented")),
        }
    }

    /// Another view of the same items, which keeps this one from being released.
    fn __buffer__(this: &Ref<MemoryView>, flags: i32) -> PyResult<Ref<MemoryView>> {
        this.reexport(flags)
    }

    /// Releases a view that __buffer__ returned.
    fn __release_buffer__(this: &Obj, buffer: &Obj) -> PyResult<()> {
        MemoryView::give_back(this, buffer)
    }

    fn __enter__(this: &Ref<MemoryView>) -> PyResult<&Ref<MemoryView>> {
        layout(this).map(|_| this)
    }

    /// Releases the view.
    fn __exit__(this: &MemoryView, _exc_info: &[Obj]) -> PyResult<()> {
        this.release()
    }

    /// Lets go of the underlying buffer.
    fn release(this: &MemoryView) -> PyResult<()> {
        this.release()
    }

    /// A copy of the bytes: in row order ('C'), column order ('F'), or the order they have in memory ('A').
    fn tobytes(this: &MemoryView, #[arg(named, none)] order: Option<&str>) -> PyResult<Ref<Bytes>> {
        let memory = this.memory()?;
        let fortran = match order {
            None | Some("C") => false,
            Some("F") => true,
            Some("A") => this.layout.is_contiguous(true),
            Some(_) => return Err(value_error!("order must be 'C', 'F' or 'A'")),
        };
        geometry::gather(&memory, &this.layout, fortran)
    }

    /// Two hexadecimal digits for each byte, with sep between groups counted from the right.
    ///
    /// ```text
    /// >>> memoryview(b'krait').hex(' ', 2)
    /// '6b 7261 6974'
    /// ```
    fn hex(
        this: &Ref<MemoryView>,
        #[arg(named)] sep: Option<&Obj>,
        #[arg(default = 1)] bytes_per_sep: i32,
    ) -> PyResult<TextBuf> {
        let _hold = this.hold(0..0)?;
        hex_digits(&gathered(this.as_obj())?, sep, bytes_per_sep, true).map(TextBuf::from_latin1)
    }

    /// The items, as nested lists.
    fn tolist(this: &MemoryView) -> PyResult<Obj> {
        access::to_list(
            &this.memory()?,
            ItemFormat::of(&this.layout)?,
            this.layout.offset,
            this.layout.shape_and_strides(),
        )
    }

    /// A view of the same bytes with another format or shape.
    fn cast(this: &MemoryView, #[arg(named)] format: &Ref<Str>, shape: Option<&Obj>) -> PyResult<Ref<MemoryView>> {
        this.with_layout(geometry::cast(layout(this)?, format, shape)?)
    }

    /// A view of the same items that cannot change them.
    fn toreadonly(this: &MemoryView) -> PyResult<Ref<MemoryView>> {
        this.with_layout(ViewLayout { readonly: true, ..this.layout.clone() })
    }

    /// How many items equal the value.
    fn count(this: &Obj, value: &Obj) -> PyResult<usize> {
        this.iterate()?.try_fold(0, |count, item| Ok(count + usize::from(item?.equals(value)?)))
    }

    /// The first index, from start up to stop, of an item that equals the value.
    fn index(this: &Ref<MemoryView>, value: &Obj, start: Option<&Obj>, stop: Option<&Obj>) -> PyResult<usize> {
        let bound = |bound: Option<&Obj>, default| bound.map_or(Ok(default), |bound| Slice::bound(bound, default));
        let indices =
            krait_object::types::SliceIndices { start: bound(start, 0)?, stop: bound(stop, isize::MAX)?, step: 1 };
        let length = match layout(this)?.shape_and_strides().0 {
            [] => return Err(type_error!("invalid lookup on 0-dim memory")),
            &[length] => length as usize,
            _ => return Err(error!(NotImplementedError, "multi-dimensional lookup is not implemented")),
        };
        for index in indices.select(length) {
            if access::get(this, &index.into_obj())?.equals(value)? {
                return Ok(index);
            }
        }
        Err(value_error!("memoryview.index(x): x not found"))
    }

    /// The object that exports the buffer.
    #[py(getter)]
    fn obj(this: &MemoryView) -> PyResult<Obj> {
        Ok(this.memory()?.owner().clone())
    }

    /// The number of bytes in all the items.
    #[py(getter)]
    fn nbytes(this: &MemoryView) -> PyResult<usize> {
        Ok(layout(this)?.byte_len())
    }

    /// Whether the items cannot be changed.
    #[py(getter)]
    fn readonly(this: &MemoryView) -> PyResult<bool> {
        Ok(layout(this)?.readonly)
    }

    /// The number of bytes in one item.
    #[py(getter)]
    fn itemsize(this: &MemoryView) -> PyResult<usize> {
        Ok(layout(this)?.item_size)
    }

    /// The struct format of one item.
    #[py(getter)]
    fn format(this: &MemoryView) -> PyResult<&Ref<Str>> {
        Ok(&layout(this)?.format)
    }

    /// The number of dimensions.
    #[py(getter)]
    fn ndim(this: &MemoryView) -> PyResult<usize> {
        Ok(layout(this)?.shape_and_strides().0.len())
    }

    /// The length of each dimension.
    #[py(getter)]
    fn shape(this: &MemoryView) -> PyResult<Ref<Tuple>> {
        Ok(tuple_of(layout(this)?.shape_and_strides().0))
    }

    /// The distance in bytes between neighbouring items, in each dimension.
    #[py(getter)]
    fn strides(this: &MemoryView) -> PyResult<Ref<Tuple>> {
        Ok(tuple_of(layout(this)?.shape_and_strides().1))
    }

    /// Empty, as no item is reached through a pointer.
    #[py(getter)]
    fn suboffsets(this: &MemoryView) -> PyResult<Ref<Tuple>> {
        layout(this).map(|_| Tuple::empty())
    }

    /// Whether the items lie side by side, row after row.
    #[py(getter)]
    fn c_contiguous(this: &MemoryView) -> PyResult<bool> {
        Ok(layout(this)?.is_contiguous(false))
    }

    /// Whether the items lie side by side, column after column.
    #[py(getter)]
    fn f_contiguous(this: &MemoryView) -> PyResult<bool> {
        Ok(layout(this)?.is_contiguous(true))
    }

    /// Whether the items lie side by side, in either order.
    #[py(getter)]
    fn contiguous(this: &MemoryView) -> PyResult<bool> {
        Ok(Self::c_contiguous(this)? || Self::f_contiguous(this)?)
    }
}

#[py_class("memory_iterator")]
pub struct MemoryIterator {
    index: Cell<isize>,
    format: ItemFormat,
    view: Field<Option<Ref<MemoryView>>>,
}

#[py_methods]
impl MemoryIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(view) = self.view.get() else { return Ok(None) };
        let index = self.index.replace(self.index.get() + 1);
        if view.layout.shape_and_strides().0.first().is_none_or(|&length| index >= length) {
            return Ok(self.view.take().and(None));
        }
        Ok(Some(self.format.read(&view.memory()?, geometry::locate(&view.layout, &[index])?)))
    }
}
