//! Works out how an attribute of an object can be reached without a lookup, and remembers that
//! for sites that see many classes.
//!
//! Invariant: a plan holds while its guard does. A guard is a class version with an instance's
//! shape, so a plan can point at a class attribute without owning it.

use std::cell::Cell;

use krait_object::class::attributes::Attributes;
use krait_object::class::shape::Shape;
use krait_object::class::{Slot, flags};
use krait_object::memory::cell::Locked;
use krait_object::types::descriptors::{MemberDescriptor, native_getter};
use krait_object::types::{ClassMethod, MethodDescriptor, Property, StaticMethod, TupleGetter};

use super::prelude::*;
use crate::Function;

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Access {
    /// There is no shortcut.
    Lookup,
    /// The detail is a position among the instance's values.
    Own,
    /// The detail is the offset of a member.
    Member,
    /// The object is a tuple, and the detail an index.
    Item,
    /// The detail is the attribute itself.
    Value,
    /// The detail is a function that takes the object as its first argument.
    Method,
    /// The detail is a property.
    Property,
    /// The detail is a native getter.
    Getter,
    /// The object is a class, and its own MRO has the say. The detail is the name.
    OfClass,
    /// The instance's dict has the say. The detail is the name.
    InDict,
    /// For a store: the detail is the shape with the new name added.
    Add,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub access: Access,
    pub detail: u64,
}

const LOOKUP: Plan = Plan { access: Access::Lookup, detail: 0 };

/// The guard of a pointer word whose class has a `__dict__`.
#[inline(always)]
pub unsafe fn shaped_guard_holds(object: Word, guard: &u64) -> bool {
    let halves = std::ptr::from_ref(guard).cast::<u32>();
    (*object.pointer()).class().version() == *halves && Attributes::of(object.pointer()).shape.get().0 == *halves.add(1)
}

#[inline(always)]
pub unsafe fn guard_of(object: Word) -> u64 {
    let class = (*object.pointer()).class();
    let shape = if class.has(flags::HAS_DICT) { Attributes::of(object.pointer()).shape.get().0 } else { 0 };
    u64::from(class.version()) | u64::from(shape) << 32
}

fn shape_of(object: &Obj) -> Shape {
    Attributes::of_object(object).map_or(Shape::EMPTY, |attributes| attributes.shape.get())
}

/// Whether instances of a class will always act as descriptors the way they do now.
fn is_settled(attribute: &Obj) -> bool {
    attribute.class().has(flags::IMMUTABLE)
}

fn member_of(attribute: &Obj, class: &Type) -> Option<Plan> {
    let member = attribute.exact::<MemberDescriptor>()?;
    let within = member.offset >= class.state().members_start && member.offset < class.basic_size();
    (class.is_subclass(&member.owner) && within)
        .then_some(Plan { access: Access::Member, detail: member.offset as u64 })
}

pub fn plan_load(object: &Obj, name: &Ref<Str>) -> Plan {
    let (class, shape) = (object.class(), shape_of(object));
    let is_class = class.slots().same(Type::class().slots(), Slot::GetAttribute);
    if !(is_class || class.has_generic_getter()) || class.has_c_dict() || class.ensure_version() == 0 {
        return LOOKUP;
    }
    let by_name = |access| Some(Plan { access, detail: name.as_obj().word().0 });
    let own = match shape {
        _ if is_class => by_name(Access::OfClass),
        Shape::IN_DICT => by_name(Access::InDict),
        _ => shape.position(name).map(|position| Plan { access: Access::Own, detail: position as u64 }),
    };
    let Some(attribute) = class.lookup(name) else { return own.unwrap_or(LOOKUP) };
    let plan = |access| Plan { access, detail: attribute.word().0 };
    // With `__getattr__`, an AttributeError from a getter must reach it.
    let has_fallback = class.slots().has(Slot::GetAttr);
    match native_getter(&attribute) {
        _ if !is_settled(&attribute) => LOOKUP,
        Some((getter, owner)) if class.is_subclass(owner) && !has_fallback => {
            Plan { access: Access::Getter, detail: getter as usize as u64 }
        }
        _ if attribute.exact::<Property>().is_some() && !has_fallback => plan(Access::Property),
        _ if let Some(field) = attribute.exact::<TupleGetter>().filter(|_| class.has(flags::TUPLE)) => {
            Plan { access: Access::Item, detail: field.index as u64 }
        }
        _ if attribute.class().is_data_descriptor() => member_of(&attribute, class).unwrap_or(LOOKUP),
        _ if let Some(own) = own => own,
        _ if attribute.exact::<Function>().is_some() => plan(Access::Method),
        _ if attribute.exact::<MethodDescriptor>().is_some_and(|method| class.is_subclass(&method.owner)) => {
            plan(Access::Method)
        }
        _ if !attribute.class().slots().has(Slot::Get) => plan(Access::Value),
        _ => LOOKUP,
    }
}

/// The plan for an attribute of a class itself, under the versions of the class and of its metaclass.
/// A `Method` is then a class method's function.
pub fn plan_class_load(class: &Type, name: &Ref<Str>) -> Option<(u64, Plan)> {
    let metaclass = class.as_obj().class();
    let usual = metaclass.slots().same(Type::class().slots(), Slot::GetAttribute)
        && metaclass.ensure_version() != 0
        && class.ensure_version() != 0;
    if !usual
        || metaclass
            .lookup(name)
            .is_some_and(|attribute| attribute.class().is_data_descriptor() || !is_settled(&attribute))
    {
        return None;
    }
    let attribute = class.lookup(name)?;
    let (access, value) = match (attribute.exact::<ClassMethod>(), attribute.exact::<StaticMethod>()) {
        (Some(_), _) => (Access::Method, attribute),
        (_, Some(_)) => (Access::Property, attribute),
        // An instance of the class itself, such as an enum's member, changes only with the class's version.
        _ if !is_settled(&attribute) && !attribute.class().is(class) => return None,
        _ if attribute.exact::<Function>().is_some() || !attribute.class().slots().has(Slot::Get) => {
            (Access::Value, attribute)
        }
        _ => return None,
    };
    Some((u64::from(metaclass.version()) | u64::from(class.version()) << 32, Plan { access, detail: value.word().0 }))
}

pub fn plan_store(object: &Obj, name: &Ref<Str>) -> Plan {
    let (class, shape) = (object.class(), shape_of(object));
    if !class.has_generic_setter() || class.ensure_version() == 0 {
        return LOOKUP;
    }
    match class.lookup(name) {
        Some(attribute) if attribute.class().is_data_descriptor() || !is_settled(&attribute) => {
            member_of(&attribute, class).unwrap_or(LOOKUP)
        }
        _ if !class.has(flags::HAS_DICT) || shape == Shape::IN_DICT => LOOKUP,
        _ if let Some(position) = shape.position(name) => Plan { access: Access::Own, detail: position as u64 },
        _ => shape.with(name, class).map_or(LOOKUP, |longer| Plan { access: Access::Add, detail: longer.0.into() }),
    }
}

/// The detail for a pointer word among a site's choices, all of which are for classes with a `__dict__`.
#[inline(always)]
pub unsafe fn choose(object: Word, choices: u64) -> Option<u64> {
    let class = object.is_pointer().then(|| (*object.pointer()).class()).filter(|class| class.has(flags::HAS_DICT))?;
    let guard = u64::from(class.version()) | u64::from(Attributes::of(object.pointer()).shape.get().0) << 32;
    // Testing in turn lets the processor predict the detail, which a hash table would make it wait for.
    (*(choices as *const Choices)).iter().map(Cell::get).find(|choice| choice.0 == guard).map(|choice| choice.1)
}

/// Adds a guard and its detail to the choices in a site's `x`, which it first makes if the site
/// has had only one. Says whether there was room.
pub unsafe fn add_choice(cx: Cx, has_table: bool, choice: (u64, u64)) -> bool {
    if !has_table {
        let table = std::rc::Rc::new([const { Cell::new((u64::MAX, 0)) }; _]);
        table[0].set((cx.instr().x, cx.instr().y));
        cx.instr().x = std::rc::Rc::as_ptr(&table) as u64;
        cx.frame().body().tables.borrow_mut().push(table);
    }
    let table = &*(cx.instr().x as *const Choices);
    let free = table.iter().position(|choice| choice.get().0 == u64::MAX);
    // The newest goes first, since shapes and versions from start-up tend not to return.
    free.inspect(|&free| {
        (0..=free).rev().for_each(|index| table[index].set(if index == 0 { choice } else { table[index - 1].get() }))
    })
    .is_some()
}

pub struct Entry {
    guard: Cell<u64>,
    /// Owned, so that its address is not used again meanwhile.
    name: Field<Option<Ref<Str>>>,
    plan: Cell<Plan>,
}

pub struct SharedCache([Entry; 1024]);

// SAFETY: only handlers, which hold the lock, touch them.
pub static LOADS: Locked<SharedCache> = unsafe { Locked::new(SharedCache::new()) };
// SAFETY: as above.
pub static STORES: Locked<SharedCache> = unsafe { Locked::new(SharedCache::new()) };

impl SharedCache {
    const fn new() -> Self {
        Self([const { Entry { guard: Cell::new(0), name: Field::new(None), plan: Cell::new(LOOKUP) } }; _])
    }

    #[inline(always)]
    fn entry(&self, guard: u64, name: u64) -> &Entry {
        &self.0[((guard ^ name).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize]
    }

    #[inline(always)]
    pub unsafe fn find(&self, guard: u64, name: u64) -> Option<Plan> {
        let entry = self.entry(guard, name);
        (entry.guard.get() == guard && std::ptr::from_ref(&entry.name).cast::<u64>().read() == name)
            .then(|| entry.plan.get())
    }

    /// The plan for loading an attribute of a pointer word.
    #[inline(always)]
    pub unsafe fn plan(&self, object: Word, name: &Ref<Str>) -> Plan {
        #[inline(never)]
        unsafe fn make(cache: &SharedCache, object: Word, name: &Ref<Str>) -> Plan {
            let plan = plan_load(Obj::borrow_word(&object), name);
            cache.remember(guard_of(object), name, plan);
            plan
        }
        self.find(guard_of(object), name.as_obj().word().0).unwrap_or_else(|| make(self, object, name))
    }

    /// A class without a version can only have been given `Lookup`, which is always right.
    pub fn remember(&self, guard: u64, name: &Ref<Str>, plan: Plan) {
        let entry = self.entry(guard, name.as_obj().word().0);
        entry.guard.set(guard);
        entry.plan.set(plan);
        entry.name.set(Some(name.clone()));
    }
}
