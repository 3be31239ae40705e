//! An instance's own attributes: a shape and its values, or else a dict.
//!
//! Invariant: while the shape is not `IN_DICT`, the first `shape.length()` values are owned, and
//! `dict`, if it exists, is a view of them. The view then answers for them to the collector,
//! since it can outlive the instance.

use std::cell::Cell;

use super::flags;
use super::shape::Shape;
use crate::memory::alloc::{block, free_block};
use crate::memory::trace::Visitor;
use crate::memory::tracking::Mark;
use crate::prelude::*;
use crate::value::{Header, Word};

#[repr(C)]
pub struct Attributes {
    dict: Field<Option<Ref<Dict>>>,
    /// Points into the instance while `capacity` equals `inline_capacity`.
    pub values: Cell<*mut Word>,
    pub shape: Cell<Shape>,
    pub capacity: Cell<u16>,
    inline_capacity: u16,
}

impl Attributes {
    /// # Safety
    /// The object must be alive, and its class must have a `__dict__`.
    #[inline(always)]
    pub unsafe fn of<'a>(object: *const Header) -> &'a Self {
        // SAFETY: such an object has attributes before its mark.
        unsafe { &*object.cast::<Mark>().sub(1).cast::<Self>().sub(1) }
    }

    #[inline(always)]
    pub fn of_object(object: &Obj) -> Option<&Self> {
        // SAFETY: the class has a `__dict__`, and the handle keeps the object alive.
        object.header().filter(|header| header.class().has(flags::HAS_DICT)).map(|header| unsafe { Self::of(header) })
    }

    /// # Safety
    /// The object must be new, with room for the prefix, and for `capacity` words at `values`.
    #[inline(always)]
    pub unsafe fn start(object: *mut Header, values: *mut Word, capacity: u16) {
        let (dict, values, shape) = (Field::new(None), Cell::new(values), Cell::new(Shape::EMPTY));
        let attributes = Self { dict, values, shape, capacity: Cell::new(capacity), inline_capacity: capacity };
        // SAFETY: the caller's promise.
        unsafe { object.cast::<Mark>().sub(1).cast::<Self>().sub(1).write(attributes) }
    }

    fn class(&self) -> &Type {
        // SAFETY: attributes exist only before a mark and a header.
        unsafe { (*std::ptr::from_ref(self).add(1).cast::<Mark>().add(1).cast::<Header>()).class() }
    }

    /// The dict that holds the attributes, if they are in one.
    ///
    /// # Safety
    /// No Python code may run while the result is in use.
    #[inline(always)]
    pub unsafe fn own_dict(&self) -> Option<&Ref<Dict>> {
        // SAFETY: the caller's promise.
        unsafe { self.dict.peek() }.as_ref().filter(|_| self.shape.get() == Shape::IN_DICT)
    }

    fn values(&self) -> &[Field<Obj>] {
        match self.shape.get().length() {
            0 => &[],
            // SAFETY: by the invariant; callers finish with the slice before the shape changes.
            length => unsafe { std::slice::from_raw_parts(self.values.get().cast(), length) },
        }
    }

    pub(crate) fn entry(&self, position: usize) -> Option<(Obj, Obj)> {
        Some((self.shape.get().names().get(position)?.to_obj(), self.values()[position].get()))
    }

    /// The number of attributes, and the first few. This makes no `__dict__`.
    pub fn first(&self, count: usize) -> (usize, Vec<(Obj, Obj)>) {
        match (self.shape.get(), self.dict.get()) {
            (Shape::IN_DICT, Some(dict)) => (dict.len(), dict.entries().take(count).collect()),
            (Shape::IN_DICT, None) => (0, Vec::new()),
            (shape, _) => (shape.length(), (0..count).map_while(|position| self.entry(position)).collect()),
        }
    }

    #[inline]
    pub fn get(&self, name: &Ref<Str>) -> Option<Obj> {
        match self.shape.get() {
            Shape::IN_DICT => self.dict.get()?.get_name(name),
            shape => Some(self.values()[shape.position(name)?].get()),
        }
    }

    pub fn set(&self, name: &Ref<Str>, value: Obj) -> PyResult<()> {
        let shape = self.shape.get();
        if shape != Shape::IN_DICT && name.as_obj().exact::<Str>().is_some() {
            if let Some(position) = shape.position(name) {
                self.values()[position].set(value);
                return Ok(());
            }
            if let Some(longer) = shape.with(name, self.class()) {
                if shape.length() == usize::from(self.capacity.get()) {
                    self.grow();
                }
                // SAFETY: there is room for one more value.
                unsafe { self.values.get().add(shape.length()).write(value.into_word()) };
                self.shape.set(longer);
                return Ok(());
            }
        }
        self.move_to_dict().set(name.to_obj(), value)
    }

    fn grow(&self) {
        let (length, class) = (self.shape.get().length(), self.class());
        if class.has(flags::HEAP_TYPE) && !class.has(flags::HAS_TAIL) {
            // Later instances are born with room for as many.
            let expected = &class.state().inline_attributes;
            expected.set(expected.get().max((length as u16 + 1).min(32)));
        }
        let capacity = (length * 2).max(4);
        let values = block(capacity * 8).cast::<Word>();
        // SAFETY: the new block has room for the values, which move to it.
        unsafe { values.copy_from_nonoverlapping(self.values().as_ptr().cast(), length) };
        self.free_overflow();
        self.values.set(values);
        self.capacity.set(capacity as u16);
    }

    fn free_overflow(&self) {
        let capacity = self.capacity.replace(self.inline_capacity);
        if capacity != self.inline_capacity {
            // SAFETY: `grow` allocated this block, and callers have moved the values out.
            unsafe { free_block(self.values.get().cast(), usize::from(capacity) * 8) };
        }
    }

    /// Removes an attribute, and returns it.
    pub fn remove(&self, name: &Ref<Str>) -> PyResult<Option<Obj>> {
        let shape = self.shape.get();
        if shape != Shape::IN_DICT {
            let Some(position) = shape.position(name) else { return Ok(None) };
            if let Some(shorter) = shape.without(position, self.class()) {
                self.shape.set(shorter);
                // SAFETY: the value is taken out once, and the later ones close the gap.
                unsafe {
                    let place = self.values.get().add(position);
                    let removed = Obj::from_word(place.read());
                    place.copy_from(place.add(1), shorter.length() - position);
                    return Ok(Some(removed));
                }
            }
        }
        self.move_to_dict().remove(name.as_obj())
    }

    /// `__dict__`. Asking for it leaves the attributes where they are.
    pub fn dict(&self) -> Ref<Dict> {
        self.dict.get().unwrap_or_else(|| {
            let dict = if self.shape.get() == Shape::IN_DICT { Dict::new() } else { Dict::view_of(self) };
            self.dict.set(Some(dict.clone()));
            dict
        })
    }

    /// Hands the attributes over to the dict for good.
    pub fn move_to_dict(&self) -> Ref<Dict> {
        let dict = self.dict();
        let shape = self.shape.replace(Shape::IN_DICT);
        if shape != Shape::IN_DICT {
            // SAFETY: the shape no longer claims the values, so each is taken once.
            let value = |position| unsafe { Obj::from_word(self.values.get().add(position).read()) };
            dict.end_view(shape.names().iter().enumerate().map(|(position, name)| (name.clone(), value(position))));
            self.free_overflow();
        }
        dict
    }

    /// Assigns to `__dict__`, or deletes it.
    pub fn set_dict(&self, dict: Option<Ref<Dict>>) {
        let old = self.move_to_dict();
        self.dict.set(dict);
        drop(old);
    }

    pub(crate) fn trace_values(&self, visit: &mut Visitor<'_>) {
        self.values().iter().for_each(|value| value.trace(visit));
    }

    pub(crate) fn trace(&self, visit: &mut Visitor<'_>) {
        if self.dict.is_some() { self.dict.trace(visit) } else { self.trace_values(visit) }
    }

    #[inline(always)]
    pub fn clear(&self) {
        if self.dict.is_some() {
            // SAFETY: the borrow ends at once.
            match unsafe { self.dict.peek() } {
                Some(dict) if dict.as_obj().is_unique() && self.shape.get() != Shape::IN_DICT => {
                    dict.end_view([].into_iter())
                }
                _ => drop(self.move_to_dict()),
            }
            self.dict.set(None);
        }
        for position in 0..self.shape.replace(Shape::IN_DICT).length() {
            // SAFETY: the shape no longer claims the values, and nothing else can reach them.
            unsafe { self.values.get().add(position).read().release() };
        }
        self.free_overflow();
    }

    /// Releases everything, and returns the size of the room inside the instance.
    #[inline(always)]
    pub(crate) fn destroy(&self) -> usize {
        self.clear();
        usize::from(self.inline_capacity) * 8
    }
}
