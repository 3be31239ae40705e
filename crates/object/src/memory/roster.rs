//! A list of objects that does not keep them alive, at less cost than a weak reference to each.
//!
//! Invariant: a slot holds an object exactly while the `Seat` inside that object names the slot. A seat is dropped
//! before its object is freed, and until then a dying object has a count of zero.

use std::cell::{Cell, RefCell};

use crate::value::{Header, Word};
use crate::{Obj, Ref};

#[derive(Default)]
pub struct Roster {
    /// Null where a slot is free.
    slots: RefCell<Vec<*const Header>>,
    free: RefCell<Vec<usize>>,
}

/// An object's place on a roster, which is a field of its payload.
#[derive(Default)]
pub struct Seat(Cell<Option<(&'static Roster, usize)>>);

impl Roster {
    /// Lists an object, in place of any earlier listing. `find` picks the field, which must lie in the payload itself.
    pub fn enrol<T>(&'static self, object: &Ref<T>, find: fn(&T) -> &Seat) {
        let (payload, seat): (&T, _) = (object, find(object));
        assert!(std::ptr::from_ref(seat).addr().wrapping_sub(std::ptr::from_ref(payload).addr()) < size_of::<T>());
        seat.leave();
        let mut slots = self.slots.borrow_mut();
        let index = self.free.borrow_mut().pop().unwrap_or_else(|| {
            slots.push(std::ptr::null());
            slots.len() - 1
        });
        slots[index] = object.pointer();
        seat.0.set(Some((self, index)));
    }

    pub fn members(&self) -> Vec<Obj> {
        // SAFETY: by the invariant, each listed object is allocated, and is alive unless its count is zero.
        let revive = |&object: &*const Header| unsafe {
            (object.as_ref()?.count.get() != 0).then(|| Obj::from_word(Word::from_pointer(object).retain()))
        };
        self.slots.borrow().iter().filter_map(revive).collect()
    }
}

impl Seat {
    pub fn leave(&self) {
        if let Some((roster, index)) = self.0.take() {
            roster.slots.borrow_mut()[index] = std::ptr::null();
            roster.free.borrow_mut().push(index);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.leave();
    }
}
