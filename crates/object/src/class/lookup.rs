//! Finds class attributes along the MRO, through a cache, and keeps slots in step with them.
//!
//! Invariant: a cache entry is read only while its class version is current. Changing a class or
//! any of its bases retires the version first, and no version is issued twice. That is why an
//! entry can point at the attribute without owning a reference to it.

use std::cell::Cell;

use super::trampolines::trampoline;
use super::{Slot, SlotFn};
use crate::memory::cell::Locked;
use crate::prelude::*;
use crate::types::descriptors::SlotWrapper;
use crate::value::Word;

struct Entry {
    version: Cell<u32>,
    name: Field<Option<Ref<Str>>>,
    value: Cell<Word>,
}

// SAFETY: only lookups, which need the lock, touch it.
static CACHE: Locked<[Entry; 4096]> = unsafe {
    Locked::new([const { Entry { version: Cell::new(0), name: Field::new(None), value: Cell::new(Word(0)) } }; _])
};

// SAFETY: as above.
static LAST_VERSION: Locked<Cell<u32>> = unsafe { Locked::new(Cell::new(0)) };

impl Type {
    #[inline(always)]
    fn cache_entry(&self, name: &Ref<Str>) -> &'static Entry {
        &CACHE[((name.pointer() as usize >> 4) ^ self.version() as usize) % CACHE.len()]
    }

    /// What the cache knows of an attribute: its word, `EMPTY` if there is none, or nothing.
    #[inline(always)]
    pub fn cached_lookup(&self, name: &Ref<Str>) -> Option<Word> {
        let entry = self.cache_entry(name);
        // SAFETY: the borrow ends at once.
        let same_name = unsafe { entry.name.peek() }.as_ref().is_some_and(|cached| cached.pointer() == name.pointer());
        (entry.version.get() == self.version() && same_name).then(|| entry.value.get())
    }

    /// Finds an attribute in the class or its bases, without binding it.
    #[inline]
    pub fn lookup(&self, name: &Ref<Str>) -> Option<Obj> {
        match self.cached_lookup(name) {
            Some(Word::EMPTY) => None,
            // SAFETY: by the invariant, a class dictionary still holds the attribute.
            Some(word) => Some(unsafe { Obj::from_word(word.retain()) }),
            None => self.lookup_and_cache(name),
        }
    }

    #[inline(never)]
    fn lookup_and_cache(&self, name: &Ref<Str>) -> Option<Obj> {
        let mro = self.mro.get()?;
        // For a name that the program has computed, one search among the interned strings beats one in each class.
        if !name.is_interned()
            && mro.len() > 2
            && let Some(twin) = name.as_obj().exact::<Str>().and_then(|name| name.interned_twin())
        {
            return self.lookup(&twin);
        }
        let found = mro.iter().filter_map(Obj::cast::<Self>).find_map(|class| class.dict().get_name(name));
        if name.is_interned() && self.ensure_version() != 0 {
            let entry = self.cache_entry(name);
            entry.version.set(self.version());
            entry.value.set(found.as_ref().map_or(Word::EMPTY, Obj::word));
            entry.name.set(Some(name.clone()));
        }
        found
    }

    pub fn clear_lookup_cache() {
        CACHE.iter().for_each(|entry| entry.name.set(None));
    }

    /// Gives the class a version if it can have one, and returns it.
    pub fn ensure_version(&self) -> u32 {
        if self.version() == 0
            && let Some(mro) = self.mro.get()
            // A change reaches subclasses through `__bases__`, so an MRO with strangers is never cached.
            && !self.has_foreign_mro()
        {
            for class in mro.iter().rev().filter_map(Obj::cast::<Self>).filter(|class| class.version() == 0) {
                let Some(version) = LAST_VERSION.get().checked_add(1) else { return 0 };
                LAST_VERSION.set(version);
                class.version.set(version);
                class.dict.get().into_iter().for_each(|dict| dict.cache_as_namespace());
            }
        }
        self.version()
    }

    /// Retires the version of the class and of its subclasses.
    pub fn modified(&self) {
        let mut pending = Vec::new();
        let mut next = Some(std::ptr::from_ref(self));
        while let Some(class) = next {
            // SAFETY: subclasses leave the list before they are freed.
            let class = unsafe { &*class };
            if class.version.replace(0) != 0 {
                class.dict.get().into_iter().for_each(|dict| dict.forget_caches());
                pending.extend_from_slice(&class.state().subclasses.borrow());
            }
            next = pending.pop();
        }
    }

    #[cold]
    pub(crate) fn namespace_changes(dict: &Dict) {
        let owns = |class: &&Ref<Self>| class.dict.get().is_some_and(|own| std::ptr::eq(&**own, dict));
        Object::class().with_descendants().iter().filter(owns).for_each(|class| class.modified());
        dict.forget_caches();
    }

    /// Stores or deletes an entry of the class's namespace, and returns the old value.
    pub fn set_attribute(&self, name: &Ref<Str>, value: Option<Obj>) -> PyResult<Option<Obj>> {
        let name = Str::intern_text(name.text());
        let old = self.dict().get_name(&name);
        self.modified();
        match value {
            Some(value) => self.dict().set(name.to_obj(), value)?,
            None => drop(self.dict().remove(name.as_obj())?),
        }
        self.modified();
        if let Some(slot) = slot_named(&name) {
            for class in self.with_descendants() {
                class.refresh_slot(slot);
                class.announce_change(Some(&name));
            }
        }
        Ok(old)
    }

    /// Fills the slots of a new class, or of one whose bases have changed.
    pub(super) fn refresh_slots(&self) {
        match self.base().filter(|_| self.bases().len() == 1 && self.as_obj().class().lookup_is_builtin(name!("mro"))) {
            Some(base) => {
                Slot::ALL.iter().for_each(|&slot| self.slots().inherit(base.slots(), slot));
                let names = self.dict().entries().filter_map(|(key, _)| slot_named(key.cast::<Str>()?));
                names.for_each(|slot| self.refresh_slot(slot));
            }
            None => {
                let slots = Slot::ALL
                    .iter()
                    .filter(|slot| !(Slot::Concat as u8..=Slot::IRepeat as u8).contains(&(**slot as u8)));
                slots.for_each(|&slot| self.refresh_slot(slot));
            }
        }
        self.announce_change(None);
    }

    pub(super) fn lookup_is_builtin(&self, name: &Ref<Str>) -> bool {
        self.is_exactly::<Self>()
            || self.lookup(name).is_some_and(|found| found.is_a::<crate::types::MethodDescriptor>())
    }

    /// The builtin function behind an attribute, if it is a wrapper of `slot` that suits this class.
    fn builtin_behind(&self, attribute: &Obj, slot: Slot, name: &Ref<Str>) -> Option<(Slot, SlotFn)> {
        if slot == Slot::New {
            let owner = attribute.exact::<NativeFunction>()?.constructor_of()?;
            return self.is_subclass(&owner).then_some((slot, SlotFn::Call(owner.slots().new()?)));
        }
        if let Some(method) = attribute.exact::<crate::types::MethodDescriptor>() {
            // A method beside a slot does what the slot does.
            let own = method.owner.slots();
            let function = match slot {
                Slot::GetItem => SlotFn::Binary(own.get_item()?),
                Slot::Contains => SlotFn::Contains(own.contains()?),
                _ => return None,
            };
            return (method.name.as_obj().is(name.as_obj()) && self.is_subclass(&method.owner))
                .then_some((slot, function));
        }
        let wrapper = attribute.exact::<SlotWrapper>()?;
        (wrapper.name.as_obj().is(name.as_obj()) && self.is_subclass(&wrapper.owner))
            .then_some((wrapper.slot, wrapper.function))
    }

    /// Fills a slot from the special method that the class has or inherits.
    pub fn refresh_slot(&self, slot: Slot) {
        if self.is_builtin() {
            return;
        }
        if slot == Slot::Compare {
            let owner = |op: CompareOp| {
                let wrapper = self.lookup(op.method_name())?.downcast::<SlotWrapper>().ok()?;
                self.builtin_behind(wrapper.as_obj(), slot, op.method_name()).map(|_| wrapper.owner.clone())
            };
            let shared = owner(CompareOp::Eq)
                .filter(|first| CompareOp::ALL.into_iter().all(|op| owner(op).is_some_and(|owner| owner.is(first))));
            return match shared {
                Some(owner) => self.slots().inherit(owner.slots(), slot),
                None => self.slots().set(slot, Some(trampoline(slot))),
            };
        }
        let sequence_slot = match slot {
            Slot::Add => Some(Slot::Concat),
            Slot::Mul => Some(Slot::Repeat),
            Slot::IAdd => Some(Slot::IConcat),
            Slot::IMul => Some(Slot::IRepeat),
            _ => None,
        };
        sequence_slot.into_iter().chain([slot]).for_each(|slot| self.slots().set(slot, None));
        if let Some(attribute) = self.lookup(slot.python_name()) {
            let (slot, function) =
                self.builtin_behind(&attribute, slot, slot.python_name()).unwrap_or((slot, trampoline(slot)));
            self.slots().set(slot, Some(function));
        }
    }
}

fn slot_named(name: &Str) -> Option<Slot> {
    name.as_ascii().filter(|name| name.starts_with("__")).and_then(Slot::named)
}
