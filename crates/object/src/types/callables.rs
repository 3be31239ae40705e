//! Builtin functions, bound methods, and the descriptors that the interpreter sees through.

use std::cell::Cell;

use crate::native::{Member, MemberKind, NativeFn};
use crate::prelude::*;
use crate::protocol::call::call_with_first;

#[py_class("builtin_function_or_method", weakref)]
pub struct NativeFunction {
    _c_definition: usize,
    /// The module, or the object that a method is bound to.
    pub receiver: Obj,
    pub module: Field<Option<Obj>>,
    _c_fields: [usize; 2],
    pub function: NativeFn,
    pub member: &'static Member,
}

/// What a builtin class has as `__new__`.
static CONSTRUCTOR: Member = Member {
    text: "__new__\0($type, *args, **kwargs)\0Make a new instance of the given class.",
    kind: MemberKind::Function(construct),
};

fn construct(owner: &Obj, args: Args<'_>) -> PyResult<Obj> {
    let owner = owner.parse::<&Type>()?;
    let (first, args) =
        args.split_first().ok_or_else(|| type_error!("{}.__new__(): not enough arguments", owner.name()))?;
    let class = first
        .cast::<Type>()
        .ok_or_else(|| type_error!("{}.__new__(X): X is not a type object ({})", owner.name(), first.class().name()))?;
    if !class.is_subclass(owner) {
        let (owner, class) = (owner.name(), class.name());
        return Err(type_error!("{owner}.__new__({class}): {class} is not a subtype of {owner}"));
    }
    if let Some(defined) =
        class.c_base().filter(|defined| !defined.slots().same(owner.slots(), crate::class::Slot::New))
    {
        return Err(type_error!(
            "{}.__new__({}) is not safe, use {}.__new__()",
            owner.name(),
            class.name(),
            defined.name()
        ));
    }
    owner.slots().new().ok_or_else(|| type_error!("cannot create '{}' instances", class.name()))?(first, args)
}

impl NativeFunction {
    pub fn new(member: &'static Member, receiver: Obj) -> Ref<Self> {
        let function = member.function().unwrap_or(|_, _| Err(type_error!("this attribute is not callable")));
        Ref::new(Self { _c_definition: 0, receiver, module: Field::default(), _c_fields: [0; 2], function, member })
    }

    pub(crate) fn constructor(class: &Type) -> Ref<Self> {
        Self::new(&CONSTRUCTOR, class.to_obj())
    }

    /// The builtin class whose `__new__` this is.
    pub fn constructor_of(&self) -> Option<Ref<Type>> {
        self.receiver.cast::<Type>().filter(|_| std::ptr::eq(self.member, &CONSTRUCTOR)).cloned()
    }
}

#[py_methods]
impl NativeFunction {
    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        thread().check_stack()?;
        (self.function)(&self.receiver, args)
    }
}

/// A function bound to an object: method(function, instance).
#[py_class("method", symbol = "PyMethod_Type", weakref)]
pub struct BoundMethod {
    pub function: Obj,
    pub receiver: Obj,
}

impl BoundMethod {
    #[inline]
    pub fn new(function: Obj, receiver: Obj) -> Ref<Self> {
        Ref::new(Self { function, receiver })
    }
}

#[py_methods]
impl BoundMethod {
    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        thread().check_stack()?;
        call_with_first(&self.function, &self.receiver, args)
    }
}

/// An attribute that calls functions: property(fget=None, fset=None, fdel=None, doc=None).
#[py_class("property", symbol = "PyProperty_Type", subclassable, no_methods)]
#[derive(Default)]
pub struct Property {
    pub getter: Field<Option<Obj>>,
    pub setter: Field<Option<Obj>>,
    pub deleter: Field<Option<Obj>>,
    pub doc: Field<Option<Obj>>,
    pub name: Field<Option<Obj>>,
    pub doc_is_getters: Cell<bool>,
}

/// Makes a function receive the class, instead of the instance, as its first argument.
#[py_class("classmethod", symbol = "PyClassMethod_Type", subclassable, dict, no_methods)]
#[derive(Default)]
pub struct ClassMethod {
    pub function: Field<Obj>,
}

/// Makes a function in a class receive no implicit first argument.
#[py_class("staticmethod", symbol = "PyStaticMethod_Type", subclassable, dict, no_methods)]
#[derive(Default)]
pub struct StaticMethod {
    pub function: Field<Obj>,
}
