//! The descriptors through which Python code reaches a builtin class's members.
//!
//! Invariant: a descriptor checks that its receiver is an instance of its owner before using it.

use crate::class::attributes::Attributes;
use crate::class::{Slot, SlotFn, flags};
use crate::memory::weak::WeakLink;
use crate::native::{Getter, Member, MemberKind, NativeFn, Setter};
use crate::prelude::*;
use crate::types::{ClassMethod, StaticMethod};

/// What all five descriptors start with.
#[repr(C)]
#[derive(Trace)]
pub struct Described {
    pub owner: Ref<Type>,
    pub name: Ref<Str>,
    _c_qualname: usize,
    pub member: Option<&'static Member>,
}

impl Described {
    fn new(owner: &Type, name: Ref<Str>, member: Option<&'static Member>) -> Self {
        Self { owner: owner.to_ref(), name, _c_qualname: 0, member }
    }

    #[inline]
    fn check(&self, receiver: &Obj) -> PyResult<()> {
        if receiver.class().is_subclass(&self.owner) {
            return Ok(());
        }
        let (name, owner, class) = (&self.name, self.owner.name(), receiver.class().name());
        Err(type_error!("descriptor '{name}' for '{owner}' objects doesn't apply to a '{class}' object"))
    }
}

macro_rules! described {
    ($($descriptor:ident)*) => {$(
        impl std::ops::Deref for $descriptor {
            type Target = Described;

            fn deref(&self) -> &Described {
                &self.described
            }
        }
    )*};
}

described!(MethodDescriptor ClassMethodDescriptor SlotWrapper GetSetDescriptor MemberDescriptor);

#[py_class("method_descriptor", flags = flags::METHOD_DESCRIPTOR)]
pub struct MethodDescriptor {
    described: Described,
    pub function: NativeFn,
}

#[py_methods]
impl MethodDescriptor {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        let Some((instance, member)) = instance.zip(this.member) else { return Ok(this.to_obj()) };
        this.check(instance)?;
        Ok(NativeFunction::new(member, instance.clone()).into())
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let missing = || type_error!("unbound method {}.{}() needs an argument", self.owner.qualname(), self.name);
        let (receiver, args) = args.split_first().ok_or_else(missing)?;
        self.call_on(receiver, args)
    }
}

impl MethodDescriptor {
    #[inline]
    pub fn call_on(&self, receiver: &Obj, args: Args<'_>) -> PyResult<Obj> {
        self.check(receiver)?;
        thread().check_stack()?;
        (self.function)(receiver, args)
    }
}

#[py_class("classmethod_descriptor")]
pub struct ClassMethodDescriptor {
    described: Described,
    definition: &'static Member,
}

#[py_methods]
impl ClassMethodDescriptor {
    fn __get__(&self, instance: Option<&Obj>, owner: Option<&Obj>) -> PyResult<Ref<NativeFunction>> {
        let class = owner.or(instance.map(|instance| instance.class().as_obj()));
        let (name, own) = (&self.name, || self.owner.name());
        let class = class
            .ok_or_else(|| type_error!("descriptor '{name}' for type '{}' needs either an object or a type", own()))?;
        match class.cast::<Type>() {
            Some(class) if class.is_subclass(&self.owner) => Ok(NativeFunction::new(self.definition, class.to_obj())),
            Some(class) => Err(type_error!(
                "descriptor '{name}' requires a subtype of '{}' but received '{}'",
                own(),
                class.name()
            )),
            None => Err(type_error!(
                "descriptor '{name}' for type '{}' needs a type, not a '{}' as arg 2",
                own(),
                class.class().name()
            )),
        }
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let missing = || type_error!("descriptor '{}' of '{}' object needs an argument", self.name, self.owner.name());
        let (class, args) = args.split_first().ok_or_else(missing)?;
        self.__get__(None, Some(class))?.as_obj().call_args(args)
    }
}

#[py_class("wrapper_descriptor", flags = flags::METHOD_DESCRIPTOR)]
pub struct SlotWrapper {
    described: Described,
    pub slot: Slot,
    pub function: SlotFn,
}

#[py_class("method-wrapper")]
pub struct BoundSlot {
    pub wrapper: Ref<SlotWrapper>,
    pub receiver: Obj,
}

#[py_methods]
impl BoundSlot {
    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        self.wrapper.invoke(&self.receiver, args)
    }
}

#[py_methods]
impl SlotWrapper {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        this.check(instance)?;
        Ok(Ref::new(BoundSlot { wrapper: this.clone(), receiver: instance.clone() }).into())
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let (name, owner) = (&self.name, || self.owner.name());
        let (receiver, args) = args
            .split_first()
            .ok_or_else(|| type_error!("descriptor '{name}' of '{}' object needs an argument", owner()))?;
        if !receiver.class().is_subclass(&self.owner) {
            return Err(type_error!(
                "descriptor '{name}' requires a '{}' object but received a '{}'",
                owner(),
                receiver.class().name()
            ));
        }
        self.invoke(receiver, args)
    }
}

impl SlotWrapper {
    fn invoke(&self, this: &Obj, args: Args<'_>) -> PyResult<Obj> {
        thread().check_stack()?;
        if let SlotFn::Call(function) = self.function {
            return function(this, args);
        }
        if !args.keywords().is_empty() {
            return Err(type_error!("wrapper {}() takes no keyword arguments", self.name));
        }
        let given = |value: &'_ Obj| !value.is_none();
        match (self.function, args.values()) {
            (SlotFn::Unary(function), []) => function(this),
            (SlotFn::Binary(function), [a]) => function(this, a),
            (SlotFn::Ternary(function), [a, b]) => function(this, a, b),
            (SlotFn::Ternary(function), [a]) if matches!(self.slot, Slot::Pow | Slot::RPow) => {
                function(this, a, &none())
            }
            (SlotFn::Get(function), operands @ ([_] | [_, _])) if operands.iter().any(given) => function(
                this,
                operands.first().filter(|value| given(value)),
                operands.get(1).filter(|value| given(value)),
            ),
            (SlotFn::Get(_), [_] | [_, _]) => Err(type_error!("__get__(None, None) is invalid")),
            (SlotFn::Len(function), []) => function(this).map(IntoObj::into_obj),
            (SlotFn::Hash(function), []) => function(this).map(Obj::int),
            (SlotFn::Bool(function), []) => function(this).map(Obj::bool),
            (SlotFn::Contains(function), [a]) => function(this, a).map(Obj::bool),
            (SlotFn::Next(function), []) => function(this)?.ok_or_else(|| exc::StopIteration.bare()),
            (SlotFn::Compare(function), [a]) => {
                let op = CompareOp::ALL.into_iter().find(|op| op.method_name().equals(&self.name));
                function(this, a, op.unwrap_or(CompareOp::Eq))
            }
            (function, operands) => {
                let expected = match function {
                    SlotFn::Get(_) => "1 or 2 arguments",
                    SlotFn::Ternary(_) if matches!(self.slot, Slot::Pow | Slot::RPow) => "1 or 2 arguments",
                    SlotFn::Ternary(_) => "2 arguments",
                    SlotFn::Binary(_) | SlotFn::Contains(_) | SlotFn::Compare(_) => "1 argument",
                    _ => "0 arguments",
                };
                Err(type_error!("expected {expected}, got {}", operands.len()))
            }
        }
    }
}

#[py_class("getset_descriptor")]
pub struct GetSetDescriptor {
    described: Described,
    pub getter: Getter,
    setter: Option<Setter>,
}

#[py_methods]
impl GetSetDescriptor {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        this.check(instance)?;
        (this.getter)(instance)
    }

    fn __set__(&self, instance: &Obj, value: &Obj) -> PyResult<()> {
        self.assign(instance, Some(value))
    }

    fn __delete__(&self, instance: &Obj) -> PyResult<()> {
        self.assign(instance, None)
    }
}

impl GetSetDescriptor {
    fn assign(&self, instance: &Obj, value: Option<&Obj>) -> PyResult<()> {
        self.check(instance)?;
        let read_only =
            || error!(AttributeError, "attribute '{}' of '{}' objects is not writable", self.name, self.owner.name());
        self.setter.ok_or_else(read_only)?(instance, value)
    }

    fn create(
        owner: &Type,
        name: &str,
        member: Option<&'static Member>,
        getter: Getter,
        setter: Option<Setter>,
    ) -> Obj {
        Ref::new(Self { described: Described::new(owner, Str::intern(name), member), getter, setter }).into()
    }
}

/// An object field at a fixed offset: a name in `__slots__`, or a field of a builtin exception.
#[py_class("member_descriptor")]
pub struct MemberDescriptor {
    described: Described,
    pub offset: usize,
    unset_is_none: bool,
    /// Stands in for the field, where a builtin class keeps the value in some other form.
    pub computed: Option<(Getter, Option<Setter>)>,
}

impl MemberDescriptor {
    pub(crate) fn new(owner: &Type, name: Ref<Str>, offset: usize, unset_is_none: bool) -> Ref<Self> {
        Ref::new(Self { described: Described::new(owner, name, None), offset, unset_is_none, computed: None })
    }

    fn assign(&self, instance: &Obj, value: Option<&Obj>) -> PyResult<()> {
        if let Some((_, setter)) = self.computed {
            self.check(instance)?;
            return setter.ok_or_else(|| error!(AttributeError, "readonly attribute"))?(instance, value);
        }
        let existed = self.field(instance)?.replace(value.cloned()).is_some();
        if value.is_some() || existed || self.unset_is_none {
            Ok(())
        } else {
            Err(exc::AttributeError.with(&self.name))
        }
    }

    fn field<'a>(&self, instance: &'a Obj) -> PyResult<&'a Field<Option<Obj>>> {
        self.check(instance)?;
        let index = self.offset.wrapping_sub(instance.class().state().members_start) / 8;
        instance.members().get(index).ok_or_else(|| instance.no_attribute(&self.name))
    }
}

#[py_methods]
impl MemberDescriptor {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        if let Some((getter, _)) = this.computed {
            return this.check(instance).and_then(|()| getter(instance));
        }
        this.field(instance)?.get().or_else(|| this.unset_is_none.then(none)).ok_or_else(|| {
            error!(AttributeError, "'{}' object has no attribute '{}'", instance.class().full_name(), this.name)
        })
    }

    fn __set__(&self, instance: &Obj, value: &Obj) -> PyResult<()> {
        self.assign(instance, Some(value))
    }

    fn __delete__(&self, instance: &Obj) -> PyResult<()> {
        self.assign(instance, None)
    }
}

pub(crate) fn dict_descriptor(owner: &Type) -> Obj {
    fn attributes(instance: &Obj) -> PyResult<&Attributes> {
        Attributes::of_object(instance).ok_or_else(|| error!(AttributeError, "This object has no __dict__"))
    }
    let getter: Getter = |instance| match Type::class().lookup(name!("__dict__")).filter(|_| instance.is_a::<Type>()) {
        Some(of_classes) => of_classes.bind(Some(instance), instance.class()),
        None => Ok(attributes(instance)?.dict().into()),
    };
    let setter: Setter = |instance, value| {
        if instance.is_a::<Type>() || instance.is_a::<Module>() {
            return Err(error!(AttributeError, "readonly attribute"));
        }
        if value.is_none() && instance.class().layout_owner().has(flags::HAS_DICT) {
            return Err(type_error!("cannot delete __dict__"));
        }
        let not_dict =
            |value: &Obj| type_error!("__dict__ must be set to a dictionary, not a '{}'", value.class().name());
        let dict = value.map(|value| value.cast::<Dict>().cloned().ok_or_else(|| not_dict(value))).transpose()?;
        attributes(instance).map(|attributes| attributes.set_dict(dict))
    };
    GetSetDescriptor::create(owner, "__dict__", None, getter, Some(setter))
}

pub(crate) fn weakref_descriptor(owner: &Type) -> Obj {
    GetSetDescriptor::create(
        owner,
        "__weakref__",
        None,
        |instance| Ok(WeakLink::links_to(instance).last().into_obj()),
        None,
    )
}

/// Adds the descriptors for one member to a builtin class's dictionary.
pub(crate) fn describe(owner: &Type, member: &'static Member, all: &[&'static Member], dict: &Dict) -> PyResult<()> {
    let name = member.name();
    let described = |name: &str| Described::new(owner, Str::intern(name), Some(member));
    let descriptor = match member.kind {
        MemberKind::Method(function) => Ref::new(MethodDescriptor { described: described(name), function }).into(),
        MemberKind::ClassMethod(_) => {
            Ref::new(ClassMethodDescriptor { described: described(name), definition: member }).into()
        }
        MemberKind::Function(_) => {
            Ref::new(StaticMethod { function: Field::new(NativeFunction::new(member, owner.to_obj()).into()) }).into()
        }
        MemberKind::Constant(make) => make()?,
        MemberKind::Setter(_) => return Ok(()),
        MemberKind::Getter(getter) | MemberKind::Field(getter) => {
            let setter = all.iter().find_map(|other| match other.kind {
                MemberKind::Setter(setter) if other.name() == name => Some(setter),
                _ => None,
            });
            if matches!(member.kind, MemberKind::Getter(_)) {
                GetSetDescriptor::create(owner, name, Some(member), getter, setter)
            } else {
                let computed = Some((getter, setter));
                Ref::new(MemberDescriptor { described: described(name), offset: 0, unset_is_none: false, computed })
                    .into()
            }
        }
        MemberKind::Slot(Slot::New, _) => NativeFunction::constructor(owner).into(),
        MemberKind::Slot(slot, function) => {
            let names: &[&str] = match slot {
                Slot::Compare => &["__lt__", "__le__", "__eq__", "__ne__", "__gt__", "__ge__"],
                Slot::Concat => &["__add__"],
                Slot::Repeat => &["__mul__", "__rmul__"],
                Slot::IConcat => &["__iadd__"],
                Slot::IRepeat => &["__imul__"],
                _ => &[name],
            };
            return names.iter().try_for_each(|name| {
                dict.set_str(name, Ref::new(SlotWrapper { described: described(name), slot, function }))
            });
        }
    };
    dict.set_str(name, descriptor)
}

/// Wraps a Python function that a class body leaves bare: `__new__`, or an implicit class method.
pub fn wrap_implicit(function: Obj, as_class_method: bool) -> Obj {
    let function = Field::new(function);
    if as_class_method { Ref::new(ClassMethod { function }).into() } else { Ref::new(StaticMethod { function }).into() }
}

/// The function behind a builtin class's attribute, and that class.
pub fn native_getter(attribute: &Obj) -> Option<(Getter, &Type)> {
    let of_member =
        || attribute.exact::<MemberDescriptor>().and_then(|member| Some((member.computed?.0, &*member.owner)));
    attribute.exact::<GetSetDescriptor>().map(|getset| (getset.getter, &*getset.owner)).or_else(of_member)
}
