//! `_CData`: a block of memory with a C type, and the objects that the pointers in it depend on.
//!
//! Invariant: memory that an instance allocated stays allocated for the instance's life, even after `resize`, since
//! its parts and views point into it. A part keeps its whole alive, and the outermost whole keeps the dependencies.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::{Cell, RefCell};

use krait_object::prelude::*;
use krait_object::types::{Buffer, Dimensions, MemoryView, ViewLayout};

use crate::function::Signature;
use crate::info::{CType, Info, Kind};
use crate::scalar::{Raw, Scalar};

struct Block(*mut u8, Layout);

impl Block {
    fn new(size: usize, alignment: usize) -> PyResult<Self> {
        let layout = Layout::from_size_align(size.max(16), alignment.max(16).next_power_of_two());
        let layout = layout.map_err(|_| memory_error())?;
        // SAFETY: the size is not zero.
        let address = unsafe { alloc_zeroed(layout) };
        if address.is_null() { Err(memory_error()) } else { Ok(Self(address, layout)) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { dealloc(self.0, self.1) }
    }
}

/// The base of all C data.
#[py_class("_ctypes._CData", subclassable)]
pub struct CData {
    pub address: Cell<*mut u8>,
    pub size: Cell<usize>,
    pub info: Ref<Info>,
    first_block: Option<Block>,
    later_blocks: RefCell<Vec<Block>>,
    /// The instance that this is a part of, and which part.
    whole: Option<Ref<CData>>,
    index: isize,
    pub kept: Field<Option<Obj>>,
    pub signature: Field<Option<Ref<Signature>>>,
}

impl CData {
    fn build(
        ctype: &CType,
        address: *mut u8,
        block: Option<Block>,
        whole: Option<&Ref<Self>>,
        index: isize,
    ) -> PyResult<Ref<Self>> {
        ctype.sealed.set(true);
        let (later_blocks, kept, signature) = Default::default();
        let (address, size, info, whole) = (address.into(), ctype.size.clone(), ctype.info.clone(), whole.cloned());
        Ref::new_of(
            &ctype.class,
            Self { address, size, info, first_block: block, later_blocks, whole, index, kept, signature },
        )
    }

    pub fn zeroed(ctype: &CType) -> PyResult<Ref<Self>> {
        let block = Block::new(ctype.size.get(), ctype.alignment.get())?;
        Self::build(ctype, block.0, Some(block), None, 0)
    }

    /// A new instance that starts with these bytes.
    pub fn copy_of(ctype: &CType, bytes: &[u8]) -> PyResult<Ref<Self>> {
        Self::zeroed(ctype).inspect(|data| data.overwrite(bytes))
    }

    /// # Safety
    /// The address must stay valid for a value of the type while the instance is used.
    pub unsafe fn at(ctype: &CType, address: *mut u8) -> PyResult<Ref<Self>> {
        Self::build(ctype, address, None, None, 0)
    }

    /// # Safety
    /// The address must hold a value of the type for as long as `whole` lives.
    pub unsafe fn part(whole: &Ref<Self>, ctype: &CType, address: *mut u8, index: isize) -> PyResult<Ref<Self>> {
        Self::build(ctype, address, None, Some(whole), index)
    }

    pub fn bytes(&self) -> &[u8] {
        if self.size.get() == 0 {
            &[]
        } else {
            // SAFETY: by the crate's invariant.
            unsafe { std::slice::from_raw_parts(self.address.get(), self.size.get()) }
        }
    }

    /// Copies as many of the bytes as fit to the start.
    pub fn overwrite(&self, bytes: &[u8]) {
        // SAFETY: the count is within both, and the copy allows for overlap.
        unsafe { self.address.get().copy_from(bytes.as_ptr(), bytes.len().min(self.size.get())) }
    }

    /// The value, if it is an address.
    pub fn target(&self) -> *mut u8 {
        self.bytes().first_chunk().map_or(0, |&bytes| usize::from_ne_bytes(bytes)) as *mut u8
    }

    pub fn point_at(&self, target: *const u8) {
        self.overwrite(&(target as usize).to_ne_bytes());
    }

    pub fn grow(&self, size: usize) -> PyResult<()> {
        if self.first_block.is_none() {
            return Err(value_error!("Memory cannot be resized because this object doesn't own it"));
        }
        let room = self.later_blocks.borrow().last().or(self.first_block.as_ref()).map_or(0, |block| block.1.size());
        if size > room {
            // Doubling bounds the total of the blocks that are left behind.
            let block = Block::new(size.max(room.saturating_mul(2)), self.info.alignment.get())?;
            // SAFETY: the new block is larger than the present contents.
            unsafe { block.0.copy_from(self.address.get(), self.size.get()) };
            self.address.set(block.0);
            self.later_blocks.borrow_mut().push(block);
        }
        self.size.set(size);
        Ok(())
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |part| part.whole.as_deref())
    }

    /// The outermost whole, ready to keep objects.
    pub fn keeper(&self) -> &Self {
        let root = self.lineage().last().unwrap_or(self);
        if !root.kept.is_some() && root.info.length.get() > 0 {
            root.kept.set(Some(Dict::new().into()));
        }
        root
    }

    /// Keeps `object` alive for as long as the part at `index` is not written again.
    pub fn keep(&self, index: isize, object: Option<Obj>) -> PyResult<()> {
        let Some(object) = object.filter(|object| !object.is_none()) else { return Ok(()) };
        let root = self.keeper();
        let Some(kept) = root.kept.get().filter(|kept| kept.exact::<Dict>().is_some() && root.info.scalar().is_none())
        else {
            root.kept.set(Some(object));
            return Ok(());
        };
        let outer = self.lineage().filter(|part| part.whole.is_some()).map(|part| part.index);
        let path: Vec<_> = std::iter::once(index).chain(outer).map(|index| format!("{:x}", index as u32)).collect();
        kept.set_item(&path.join(":").into_obj(), &object)
    }

    /// Reads the part at `index`.
    ///
    /// # Safety
    /// The address must hold a value of the type.
    pub unsafe fn load(whole: &Ref<Self>, ctype: &CType, address: *mut u8, index: isize) -> PyResult<Obj> {
        match ctype.scalar().filter(|_| ctype.is_fundamental.get()) {
            // SAFETY: the caller's promise.
            Some(scalar) => unsafe { scalar.decode(read(scalar, address)) },
            None => Self::build(ctype, address, None, Some(whole), index).map(Obj::from),
        }
    }

    /// Writes the part at `index`.
    ///
    /// # Safety
    /// The address must have room for a value of the type.
    pub unsafe fn store(&self, ctype: &CType, address: *mut u8, index: isize, value: &Obj) -> PyResult<()> {
        // SAFETY: the caller's promise, and no more than the type's size is written.
        let write = |bytes: &[u8]| unsafe { address.copy_from(bytes.as_ptr(), bytes.len().min(ctype.size.get())) };
        let names = || (ctype.class.name(), value.class().name());
        let kept = match (value.cast::<Self>(), ctype.kind) {
            (None, Kind::Simple(scalar)) => scalar.encode(value).map(|(raw, kept)| (write(&raw.0), kept).1)?,
            (None, Kind::Pointer) if value.is_none() => (write(&[0; 8]), None).1,
            (None, _) => {
                let items = value
                    .cast::<Tuple>()
                    .ok_or_else(|| type_error!("expected {} instance, got {}", names().0, names().1))?;
                let made = ctype.class.as_obj().call(items).map_err(|error| {
                    let text = error.as_obj().str().map(|text| text.to_string()).unwrap_or_default();
                    error!(RuntimeError, "({}) {}: {text}", names().0, error.as_obj().class().name())
                })?;
                thread().check_stack()?;
                // SAFETY: the caller's promise.
                return unsafe { self.store(ctype, address, index, &made) };
            }
            (Some(data), _) if value.is_instance(ctype.class.as_obj())? => {
                write(data.bytes());
                data.keeper().kept.get()
            }
            (Some(data), Kind::Pointer) if data.info.kind == Kind::Array && same_items(&data.info, ctype) => {
                write(&(data.address.get() as usize).to_ne_bytes());
                Some((data.keeper().kept.get(), value).into_obj())
            }
            _ => {
                return Err(type_error!(
                    "incompatible types, {} instance instead of {} instance",
                    names().1,
                    names().0
                ));
            }
        };
        self.keep(index, kept)
    }
}

fn same_items(first: &Info, second: &Info) -> bool {
    first.item.get().zip(second.item.get()).is_some_and(|(first, second)| first.class.is(&second.class))
}

/// # Safety
/// The address must hold a scalar of that size.
pub unsafe fn read(scalar: Scalar, address: *const u8) -> Raw {
    // SAFETY: the caller's promise.
    Raw::of(unsafe { std::slice::from_raw_parts(address, scalar.size()) })
}

#[py_methods]
impl CData {
    fn __hash__(&self) -> PyResult<i64> {
        Err(type_error!("unhashable type"))
    }

    fn __buffer__(this: &Ref<Self>, _flags: i32) -> Ref<MemoryView> {
        // SAFETY: by the module's invariant, the memory lasts as long as the instance.
        let memory =
            unsafe { Buffer::from_raw(this.to_obj(), None, std::ptr::from_ref(this.bytes()).cast_mut(), false) };
        let format = this.info.format.get().filter(|format| format.is_ascii()).unwrap_or_else(|| name!("B").clone());
        let (shape, item_size) = match this.info.shape() {
            _ if this.size.get() != this.info.size.get() => return MemoryView::of_bytes(memory),
            shape => shape,
        };
        let strides = (1..=shape.len())
            .map(|inner| shape[inner..].iter().fold(item_size, |size, &length| size.wrapping_mul(length)));
        let numbers: Box<[isize]> = shape.iter().copied().chain(strides).map(|number| number as isize).collect();
        let dimensions = if let [length, stride] = *numbers {
            Dimensions::One([length, stride])
        } else {
            Dimensions::Other(numbers)
        };
        MemoryView::new(memory, ViewLayout { offset: 0, item_size, format, readonly: false, dimensions })
    }

    fn __ctypes_from_outparam__(this: Obj) -> Obj {
        this
    }

    fn __reduce__(this: &Ref<Self>) -> PyResult<Obj> {
        if this.info.has_pointer.get() {
            return Err(value_error!("ctypes objects containing pointers cannot be pickled"));
        }
        let state = (this.as_obj().get_attr(name!("__dict__"))?, Bytes::new(this.bytes()));
        Ok((interpreter().import_from("_ctypes", name!("_unpickle"))?, (this.as_obj().class(), state)).into_obj())
    }

    fn __setstate__(this: &Ref<Self>, dict: &Dict, data: Buffer) -> PyResult<()> {
        this.overwrite(&data);
        this.as_obj().get_attr(name!("__dict__"))?.parse::<&Dict>()?.update_from(dict)
    }

    /// The instance that this one is a part of.
    #[py(getter)]
    fn _b_base_(&self) -> Option<Ref<Self>> {
        self.whole.clone()
    }

    /// Whether the instance owns its memory.
    #[py(getter)]
    fn _b_needsfree_(&self) -> i32 {
        self.first_block.is_some().into()
    }

    /// What is kept alive for the pointers in the memory.
    #[py(getter)]
    fn _objects(&self) -> Option<Obj> {
        self.kept.get()
    }
}
