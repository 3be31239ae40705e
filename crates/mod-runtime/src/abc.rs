//! `_abc`: the bookkeeping of abstract base classes.
//!
//! Invariant: a class that was found to be a subclass stays one. That it was not holds only until the next `register`
//! on any abstract class.

use std::cell::Cell;
use std::collections::HashMap;

use foldhash::fast::FixedState;
use krait_object::class::flags;
use krait_object::prelude::*;
use krait_object::types::{FrozenSet, Set};

use crate::weakref::WeakRef;

pub const MODULE: ModuleDef = ModuleDef {
    name: "_abc",
    doc: "The fast parts of abc.ABCMeta.",
    init: |module| module.add_functions::<Functions>(),
};

const COLLECTION_FLAGS: u64 = flags::SEQUENCE | flags::MAPPING;

/// How many classes have been registered with any abstract class.
#[derive(Default)]
struct Registrations(Cell<u64>);

fn registrations() -> &'static Cell<u64> {
    &interpreter().state::<Registrations>().0
}

/// Classes by address, held weakly. An entry whose class has died means nothing.
#[derive(Default, Trace)]
struct ClassSet(Guarded<HashMap<u64, Ref<WeakRef>, FixedState>>);

impl ClassSet {
    #[inline]
    fn contains(&self, class: &Obj) -> bool {
        self.0.borrow().get(&class.id()).is_some_and(|link| link.get().is_some())
    }

    fn add(&self, class: &Obj) -> PyResult<()> {
        let (link, mut entries) = (WeakRef::to(class)?, self.0.borrow_mut());
        if entries.len() == entries.capacity() {
            entries.retain(|_, link| link.get().is_some());
            let live = entries.len();
            entries.reserve(live);
        }
        entries.insert(class.id(), link);
        Ok(())
    }

    fn empty(&self) {
        self.0.replace(HashMap::default());
    }

    fn links(&self) -> Vec<Ref<WeakRef>> {
        self.0.borrow().values().filter(|link| link.get().is_some()).cloned().collect()
    }

    fn to_set(&self) -> PyResult<Ref<Set>> {
        let set = Set::new();
        set.update(&self.links().into_obj()).map(|()| set)
    }
}

/// What an abstract base class knows about its virtual subclasses.
#[py_class("_abc._abc_data", no_methods)]
#[derive(Default)]
pub struct AbcData {
    registry: ClassSet,
    subclasses: ClassSet,
    others: ClassSet,
    /// The number of registrations when `others` was started.
    others_version: Cell<u64>,
}

impl AbcData {
    #[inline]
    fn of(class: &Obj) -> PyResult<Ref<Self>> {
        class.get_attr(name!("_abc_impl"))?.downcast().map_err(|_| type_error!("_abc_impl is set to a wrong type"))
    }

    /// Forgets the classes that were no subclasses, if one of them may have become one.
    fn is_known_other(&self, class: &Obj) -> bool {
        let version = registrations().get();
        if self.others_version.replace(version) != version {
            self.others.empty();
        }
        self.others.contains(class)
    }

    fn decide(&self, class: &Obj, subclass: &Ref<Type>) -> PyResult<bool> {
        let verdict = class.call_method(name!("__subclasshook__"), &[subclass.to_obj()])?;
        if !verdict.is_not_implemented() {
            let refuse =
                || error!(AssertionError, "__subclasshook__ must return either False, True, or NotImplemented");
            return verdict.as_bool().ok_or_else(refuse);
        }
        if class.cast::<Type>().is_some_and(|class| subclass.is_subclass(class))
            || self.registry.contains(subclass.as_obj())
        {
            return Ok(true);
        }
        let inherits_any = |classes: Vec<Obj>| {
            classes
                .iter()
                .map(|class| subclass.as_obj().is_subclass_of(class))
                .find(|found| !matches!(found, Ok(false)))
        };
        if let Some(found) = inherits_any(self.registry.links().iter().filter_map(|link| link.get()).collect()) {
            return found;
        }
        let children = class.call_method(name!("__subclasses__"), &[])?;
        let children = children.cast::<List>().ok_or_else(|| type_error!("__subclasses__() must return a list"))?;
        inherits_any(children.to_vec()?).unwrap_or(Ok(false))
    }
}

fn is_abstract(value: &Obj) -> PyResult<bool> {
    value.find_attr(name!("__isabstractmethod__"))?.map_or(Ok(false), |flag| flag.is_true())
}

fn abstract_methods(class: &Obj) -> PyResult<Ref<FrozenSet>> {
    let mut names = Vec::new();
    for item in class.get_attr(name!("__dict__"))?.call_method(name!("items"), &[])?.to_vec()? {
        let item = item.to_tuple()?;
        let [name, value] = item.as_slice() else {
            return Err(type_error!("items() returned item which size is not 2"));
        };
        names.extend(is_abstract(value)?.then(|| name.clone()));
    }
    for base in class.get_attr(name!("__bases__"))?.to_tuple()?.iter() {
        for name in base.find_attr(name!("__abstractmethods__"))?.map_or(Ok(Vec::new()), |names| names.to_vec())? {
            if class.find_attr(name.attribute_name()?)?.map_or(Ok(false), |value| is_abstract(&value))? {
                names.push(name);
            }
        }
    }
    FrozenSet::from_items(&names)
}

/// Makes `match` take instances of the class for sequences or for mappings.
fn set_collection_flag(class: &Type, flag: u64) {
    class.set_flag(COLLECTION_FLAGS, false);
    class.set_flag(flag, true);
}

#[py_functions]
impl Functions {
    /// A value that changes with every call to register on any abstract class.
    fn get_cache_token() -> u64 {
        registrations().get()
    }

    /// Prepares a new abstract class.
    fn _abc_init(class: &Obj) -> PyResult<()> {
        class.set_attr(name!("__abstractmethods__"), abstract_methods(class)?.as_obj())?;
        class.set_attr(name!("_abc_impl"), Ref::new(AbcData::default()).as_obj())?;
        let (key, Some(class)) = (name!("__abc_tpflags__"), class.cast::<Type>()) else { return Ok(()) };
        if class.dict().get_name(key).is_some() {
            match class.set_attribute(key, None)?.and_then(|flags| flags.small_int()).unwrap_or(0) as u64
                & COLLECTION_FLAGS
            {
                COLLECTION_FLAGS => {
                    return Err(type_error!(
                        "__abc_tpflags__ cannot be both Py_TPFLAGS_SEQUENCE and Py_TPFLAGS_MAPPING"
                    ));
                }
                flag => class.set_flag(flag, true),
            }
        }
        Ok(())
    }

    /// Makes a class a virtual subclass, and returns it.
    fn _abc_register(class: &Obj, subclass: Obj) -> PyResult<Obj> {
        let child = subclass.cast::<Type>().ok_or_else(|| type_error!("Can only register classes"))?;
        if subclass.is_subclass_of(class)? {
            return Ok(subclass);
        }
        if class.is_subclass_of(&subclass)? {
            return Err(error!(RuntimeError, "Refusing to create an inheritance cycle"));
        }
        AbcData::of(class)?.registry.add(&subclass)?;
        registrations().update(|count| count + 1);
        let flag = class.cast::<Type>().map_or(0, |class| class.flags() & COLLECTION_FLAGS);
        if flag != 0 && !child.has(flags::IMMUTABLE) {
            child.with_descendants().iter().for_each(|class| set_collection_flag(class, flag));
        }
        Ok(subclass)
    }

    /// What isinstance(instance, class) gives for an abstract class.
    fn _abc_instancecheck(class: &Obj, instance: &Obj) -> PyResult<Obj> {
        let (data, actual) = (AbcData::of(class)?, instance.class().as_obj());
        let claimed = instance.find_attr(name!("__class__"))?.unwrap_or_else(|| actual.clone());
        let check = |subclass: &Obj| class.call_method(name!("__subclasscheck__"), std::slice::from_ref(subclass));
        match claimed.is(actual) {
            _ if data.subclasses.contains(&claimed) => Ok(Obj::bool(true)),
            true if data.is_known_other(&claimed) => Ok(Obj::bool(false)),
            true => check(&claimed),
            false => check(&claimed).and_then(|found| if found.is_true()? { Ok(found) } else { check(actual) }),
        }
    }

    /// What issubclass(subclass, class) gives for an abstract class.
    fn _abc_subclasscheck(class: &Obj, subclass: &Obj) -> PyResult<bool> {
        let candidate = subclass.cast::<Type>().ok_or_else(|| type_error!("issubclass() arg 1 must be a class"))?;
        let data = AbcData::of(class)?;
        if data.subclasses.contains(subclass) {
            return Ok(true);
        }
        if data.is_known_other(subclass) {
            return Ok(false);
        }
        let found = data.decide(class, candidate)?;
        if found { &data.subclasses } else { &data.others }.add(subclass).map(|()| found)
    }

    /// The registry and the two caches, as sets of weak references, and the version of the negative cache.
    fn _get_dump(class: &Obj) -> PyResult<Obj> {
        let data = AbcData::of(class)?;
        Ok((data.registry.to_set()?, data.subclasses.to_set()?, data.others.to_set()?, data.others_version.get())
            .into_obj())
    }

    /// Forgets the registered classes.
    fn _reset_registry(class: &Obj) -> PyResult<()> {
        AbcData::of(class).map(|data| data.registry.empty())
    }

    /// Forgets the results of earlier checks.
    fn _reset_caches(class: &Obj) -> PyResult<()> {
        AbcData::of(class).map(|data| [&data.subclasses, &data.others].into_iter().for_each(ClassSet::empty))
    }
}
