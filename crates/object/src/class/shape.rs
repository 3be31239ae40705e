//! Shapes: the ordered attribute names that instances share.
//!
//! Invariant: shapes are never freed or changed, so a cache can guard on the number alone. Each
//! class may create only so many; past that, instances keep their attributes in a dict.

use std::cell::RefCell;

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use crate::memory::cell::Locked;
use crate::prelude::*;

/// The most attributes that an instance keeps outside a dict.
pub const LONGEST: usize = 100;
const MOST_SHAPES: usize = 1 << 20;

/// The low byte is the number of names; the rest is the position in the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Shape(pub u32);

struct Table {
    names: Vec<&'static [Ref<Str>]>,
    successors: HashMap<(Shape, usize), Shape, FixedState>,
}

// SAFETY: only attribute access, which needs the lock, touches it.
static TABLE: Locked<RefCell<Table>> = unsafe {
    Locked::new(RefCell::new(Table { names: Vec::new(), successors: HashMap::with_hasher(FixedState::with_seed(0)) }))
};

impl Shape {
    pub const EMPTY: Self = Self(0);
    /// The instance's attributes are in its dict.
    pub const IN_DICT: Self = Self(u32::MAX << 8);

    #[inline(always)]
    pub fn length(self) -> usize {
        self.0 as usize & 0xff
    }

    #[inline]
    pub fn names(self) -> &'static [Ref<Str>] {
        if self.length() == 0 { &[] } else { TABLE.borrow().names[self.0 as usize >> 8] }
    }

    #[inline]
    pub fn position(self, name: &Ref<Str>) -> Option<usize> {
        if name.is_interned() {
            self.names().iter().position(|known| known.pointer() == name.pointer())
        } else {
            self.names().iter().position(|known| known.equals(name))
        }
    }

    /// The shape without the name at a position, unless a limit forbids making it.
    pub fn without(self, position: usize, class: &Type) -> Option<Self> {
        // No name has so low an address.
        let key = (self, position);
        if let Some(&shorter) = TABLE.borrow().successors.get(&key) {
            return Some(shorter);
        }
        let mut others = self.names().iter().enumerate().filter(|(index, _)| *index != position);
        let shorter = others.try_fold(Self::EMPTY, |shape, (_, name)| shape.with(name, class))?;
        TABLE.borrow_mut().successors.insert(key, shorter);
        Some(shorter)
    }

    /// The shape with one more name, unless a limit forbids making it.
    pub fn with(self, name: &Ref<Str>, class: &Type) -> Option<Self> {
        let name = if name.is_interned() { name.clone() } else { Str::intern_text(name.text()) };
        let key = (self, name.pointer() as usize);
        if let Some(&successor) = TABLE.borrow().successors.get(&key) {
            return Some(successor);
        }
        let budget = &class.state().shape_budget;
        if self.length() == LONGEST || budget.get() == 0 || TABLE.borrow().names.len() == MOST_SHAPES {
            return None;
        }
        budget.set(budget.get() - 1);
        let names = self.names().iter().cloned().chain([name]).collect::<Vec<_>>().leak();
        let mut table = TABLE.borrow_mut();
        let successor = Self((table.names.len() << 8 | names.len()) as u32);
        table.names.push(names);
        table.successors.insert(key, successor);
        Some(successor)
    }
}
