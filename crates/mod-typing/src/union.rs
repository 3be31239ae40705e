//! `typing.Union`, the value of `int | str`.
//!
//! Invariant: a union has at least two members, all different and none a union. Each is in exactly one of the two
//! collections that decide equality, according to whether it could be hashed when the union was made.

use krait_object::prelude::*;
use krait_object::types::FrozenSet;
use krait_object::types::Set;

use crate::substitution::{cached_parameters, substitute};
use crate::type_alias::TypeAliasType;
use crate::type_repr::{push_all, push_type};
use crate::{GenericAlias, type_check};

/// A choice of types, such as int | str.
#[py_class("typing.Union", weakref)]
pub struct Union {
    members: Ref<Tuple>,
    hashable: Ref<FrozenSet>,
    unhashable: Ref<Tuple>,
    parameters: Field<Option<Ref<Tuple>>>,
}

fn is_type_expression(value: &Obj) -> bool {
    value.is_none()
        || value.is_a::<Type>()
        || value.is_a::<GenericAlias>()
        || value.is_a::<Union>()
        || value.is_a::<TypeAliasType>()
}

/// `left | right`, or `NotImplemented` unless both are classes, aliases, unions or `None`.
pub fn union_of(left: &Obj, right: &Obj) -> PyResult<Obj> {
    if is_type_expression(left) && is_type_expression(right) {
        checked_union(left, right)
    } else {
        Ok(not_implemented())
    }
}

/// `Union[left, right]`.
pub(crate) fn checked_union(left: &Obj, right: &Obj) -> PyResult<Obj> {
    build(&[left.clone(), right.clone()])
}

fn contains(items: &[Obj], wanted: &Obj) -> PyResult<bool> {
    items.iter().try_fold(false, |found, item| Ok(found || item.equals(wanted)?))
}

fn build(choices: &[Obj]) -> PyResult<Obj> {
    let (mut members, mut hashable, mut unhashable) = (Vec::new(), Vec::new(), Vec::new());
    let seen = Set::new();
    for choice in choices
        .iter()
        .flat_map(|choice| choice.cast::<Union>().map_or(std::slice::from_ref(choice), |union| &union.members))
    {
        let member = if is_type_expression(choice) && !choice.is_none() {
            choice.clone()
        } else {
            type_check(choice, "Union[arg, ...]: each arg must be a type.")?
        };
        match member.hash() {
            Ok(hash) if !seen.contains_hashed(&member, hash)? => {
                seen.add_hashed(member.clone(), hash)?;
                hashable.push(member.clone());
            }
            Err(_) if !contains(&unhashable, &member)? => unhashable.push(member.clone()),
            _ => continue,
        }
        members.push(member);
    }
    match &members[..] {
        [] => Err(type_error!("Cannot take a Union of no types.")),
        [only] => Ok(only.clone()),
        _ => Ok(Ref::new(Union {
            members: Tuple::from_vec(members),
            hashable: FrozenSet::from_items(&hashable)?,
            unhashable: Tuple::from_vec(unhashable),
            parameters: Field::new(None),
        })
        .into()),
    }
}

#[py_methods]
impl Union {
    #[py(classmethod)]
    fn __class_getitem__(_cls: &Type, key: &Obj) -> PyResult<Obj> {
        build(key.exact::<Tuple>().map_or(std::slice::from_ref(key), |choices| choices))
    }

    fn __repr__(&self) -> PyResult<TextBuf> {
        let mut text = TextBuf::new();
        push_all(&mut text, &self.members, " | ", push_type).map(|()| text)
    }

    fn __hash__(&self) -> PyResult<i64> {
        self.unhashable.iter().try_for_each(|member| member.hash().map(drop))?;
        match self.unhashable.len() {
            0 => Ok(self.hashable.hash()),
            count => Err(type_error!("union contains {count} unhashable elements")),
        }
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.cast::<Self>().filter(|_| op.is_equality()) else { return Ok(not_implemented()) };
        let mut equal = self.unhashable.len() == other.unhashable.len()
            && self.hashable.as_obj().equals(other.hashable.as_obj())?;
        for (mine, theirs) in self.unhashable.iter().zip(other.unhashable.iter()) {
            equal = equal && contains(&other.unhashable, mine)? && contains(&self.unhashable, theirs)?;
        }
        Ok(Obj::bool(equal == (op == CompareOp::Eq)))
    }

    fn __getattribute__(this: &Obj, name: &Obj) -> PyResult<Obj> {
        let name = name.attribute_name()?;
        if name.eq_str("__module__") { this.class().as_obj().get_attr(name) } else { this.generic_get_attr(name) }
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        checked_union(this, other)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        checked_union(other, this)
    }

    fn __getitem__(this: &Ref<Self>, key: &Obj) -> PyResult<Obj> {
        build(&substitute(this.as_obj(), &this.members, &this.__parameters__()?, key)?)
    }

    /// A union can be subscripted, but is no sequence.
    #[py(constant)]
    fn __iter__() {}

    fn __instancecheck__(&self, instance: &Obj) -> PyResult<bool> {
        instance.is_instance(self.members.as_obj())
    }

    fn __subclasscheck__(&self, subclass: &Obj) -> PyResult<bool> {
        subclass.is_subclass_of(self.members.as_obj())
    }

    fn __mro_entries__(this: &Obj, _bases: &Obj) -> PyResult<()> {
        Err(type_error!("Cannot subclass {}", this.repr()?))
    }

    #[py(getter)]
    fn __args__(&self) -> Ref<Tuple> {
        self.members.clone()
    }

    /// The type variables among the members.
    #[py(getter)]
    fn __parameters__(&self) -> PyResult<Ref<Tuple>> {
        cached_parameters(&self.parameters, &self.members)
    }

    #[py(getter)]
    fn __origin__(this: &Obj) -> Obj {
        this.class().to_obj()
    }

    #[py(getter)]
    fn __name__(this: &Obj) -> Ref<Str> {
        this.class().short_name()
    }

    #[py(getter)]
    fn __qualname__(this: &Obj) -> Ref<Str> {
        this.class().short_name()
    }
}
