//! Makes classes at run time: what `type.__new__` does before it tells descriptors and bases.

use super::{TypeState, flags};
use crate::memory::alloc::{check_layout, start_instance};
use crate::memory::release::free_instance;
use crate::prelude::*;
use crate::types::descriptors::{self, MemberDescriptor};

/// What `__slots__` asks for.
struct Layout {
    members: Vec<String>,
    flags: u64,
}

fn mangle(class: &str, name: &str) -> String {
    let class = class.trim_start_matches('_');
    let private = name.starts_with("__") && !name.ends_with("__") && !class.is_empty();
    if private { format!("_{class}{name}") } else { name.to_owned() }
}

fn layout(name: &Str, base: &Type, bases: &[Obj], namespace: &Dict) -> PyResult<Layout> {
    let may_add = match base.holds::<Type>() {
        true => 0,
        false if base.has(flags::HAS_TAIL) => flags::HAS_DICT & !base.flags(),
        false => (flags::HAS_DICT | flags::WEAKREFABLE) & !base.flags(),
    };
    let may_add = if base.has_c_dict() { may_add & !flags::HAS_DICT } else { may_add };
    let Some(slots) = namespace.get_name(name!("__slots__")) else {
        return Ok(Layout { members: Vec::new(), flags: may_add });
    };
    let slots = if slots.is_a::<Str>() { vec![slots] } else { slots.to_vec()? };
    if !slots.is_empty() && base.has(flags::HAS_TAIL) {
        return Err(type_error!("nonempty __slots__ not supported for subtype of '{}'", base.name()));
    }
    let mut layout = Layout { members: Vec::new(), flags: 0 };
    for slot in &slots {
        let text = slot
            .cast::<Str>()
            .ok_or_else(|| type_error!("__slots__ items must be strings, not '{}'", slot.class().name()))?;
        if !slot.call_method(name!("isidentifier"), &[])?.is_true()? {
            return Err(type_error!("__slots__ must be identifiers"));
        }
        let flag = match text.as_str()? {
            "__dict__" => flags::HAS_DICT,
            "__weakref__" => flags::WEAKREFABLE,
            member => {
                let member = mangle(&name.to_string(), member);
                let exempt = ["__qualname__", "__classcell__", "__classdictcell__"].contains(&member.as_str());
                if !exempt && namespace.get_name(&Str::new(&member)).is_some() {
                    return Err(value_error!("'{member}' in __slots__ conflicts with class variable"));
                }
                layout.members.push(member);
                continue;
            }
        };
        if flag & may_add & !layout.flags == 0 {
            return Err(type_error!("{text} slot disallowed: we already got one"));
        }
        layout.flags |= flag;
    }
    layout.members.sort();
    layout.flags |= bases.iter().filter_map(Obj::cast::<Type>).fold(0, |all, base| all | base.flags()) & may_add;
    Ok(layout)
}

impl Type {
    /// The most derived of a metaclass and the classes of the bases.
    pub fn winning_metaclass<'a>(&'a self, bases: &'a [Obj]) -> PyResult<&'a Self> {
        bases.iter().map(Obj::class).try_fold(self, |winner, rival| match () {
            () if winner.is_subclass(rival) => Ok(winner),
            () if rival.is_subclass(winner) => Ok(rival),
            () => Err(type_error!(
                "metaclass conflict: the metaclass of a derived class must be a (non-strict) subclass of the metaclasses of all its bases"
            )),
        })
    }

    /// Makes a class that owns `namespace`. `announce` runs once it exists, before its MRO is computed.
    pub fn create(
        metaclass: &Self,
        name: &Ref<Str>,
        bases: &Ref<Tuple>,
        namespace: Ref<Dict>,
        announce: &dyn Fn(&Self) -> PyResult<()>,
    ) -> PyResult<Ref<Self>> {
        check_layout::<Self>(metaclass)?;
        let bases = if bases.is_empty() { Tuple::new([Object::class().to_obj()]) } else { bases.clone() };
        let base = Self::best_base(&bases)?;
        let layout = layout(name, base, &bases, &namespace)?;
        let collection =
            bases.iter().filter_map(Obj::cast::<Self>).map(|base| base.flags() & (flags::SEQUENCE | flags::MAPPING));
        let class_flags = (base.flags() & flags::INHERITED & !(flags::SEQUENCE | flags::MAPPING))
            | collection.into_iter().find(|&flag| flag != 0).unwrap_or(0)
            | (layout.flags | flags::HEAP_TYPE | flags::BASE_TYPE | flags::COLLECTABLE);
        // SAFETY: the metaclass's payload is a `Type`, which is written and prepared at once.
        let class: Ref<Self> = unsafe {
            let c_members = if metaclass.has(flags::FOREIGN) { layout.members.len() + 1 } else { 0 };
            let object = start_instance(metaclass, c_members * super::foreign::MEMBER_SIZE)?;
            object.add(1).cast::<Self>().write(Self::unprepared(class_flags, free_instance));
            let mut state = TypeState::new(object, base.state().payload, base.state().members_start, Some(base));
            state.layout_owner = base.state().layout_owner;
            state.member_names.clone_from(&layout.members);
            let class = Ref::<Self>::from_pointer(object);
            class.install(
                state,
                base.basic_size() + 8 * layout.members.len(),
                base.has(flags::FOREIGN).then(|| base.dealloc()),
            );
            class
        };
        class.base.set(Some(base.to_ref()));
        class.bases.set(Some(bases.clone()));
        class.state().name.set(Some(name.clone()));
        class.state().qualname.set(Some(name.clone()));
        let dict = class.dict.get_or_init(|| namespace);
        if class.has(flags::HAS_DICT) && !class.has(flags::HAS_TAIL) {
            let assigned =
                dict.get_name(name!("__static_attributes__")).and_then(|names| Some(names.cast::<Tuple>()?.len()));
            let expected = base.state().inline_attributes.get().max(assigned.unwrap_or(0).min(16) as u16);
            class.state().inline_attributes.set(expected);
        }
        announce(&class)?;
        for (offset, member) in (base.basic_size()..).step_by(8).zip(&layout.members) {
            dict.set_str(member, MemberDescriptor::new(&class, Str::intern(member), offset, false))?;
        }
        if layout.flags & flags::HAS_DICT != 0 {
            dict.set_default(name!("__dict__").as_obj(), descriptors::dict_descriptor(&class))?;
        }
        if layout.flags & flags::WEAKREFABLE != 0 {
            dict.set_default(name!("__weakref__").as_obj(), descriptors::weakref_descriptor(&class))?;
        }
        dict.set_default(name!("__doc__").as_obj(), none())?;
        if dict.get_name(name!("__eq__")).is_some() {
            dict.set_default(name!("__hash__").as_obj(), none())?;
        }
        class.refresh_mro()?;
        class.join_bases();
        class.refresh_slots();
        Ok(class)
    }
}

/// Makes an ordinary class, such as a module's exception: `new_class("struct.error", &[base], doc)`.
pub fn new_class(dotted_name: &str, bases: &[&Type], doc: &str) -> PyResult<Ref<Type>> {
    let (module, name) = dotted_name.rsplit_once('.').unwrap_or(("builtins", dotted_name));
    let namespace = Dict::new();
    namespace.set_str("__module__", module)?;
    namespace.set_str("__doc__", Some(doc).filter(|doc| !doc.is_empty()))?;
    let bases = Tuple::from_vec(bases.iter().map(|base| base.to_obj()).collect());
    Type::create(Type::class(), &Str::intern(name), &bases, namespace, &|_| Ok(()))
}
