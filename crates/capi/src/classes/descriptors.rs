//! The descriptors through which Python code reaches the methods, fields and slots of a C class.
//!
//! Invariant: a descriptor checks that its receiver is an instance of its owner before C code sees it.

use krait_object::class::StaticType;
use krait_object::native::{Members, Parameter};
use krait_object::types::BoundMethod;
use krait_object::types::descriptors::{
    ClassMethodDescriptor, GetSetDescriptor, MemberDescriptor, MethodDescriptor, SlotWrapper,
};

use super::functions::{CFunction, method_flags, split_doc};
use super::members;
use super::outbound::Callee;
use super::slots::{Entry, GET_BUFFER, Place};
use crate::boundary::expose::lend_optional;
use crate::prelude::*;

/// What a slot wrapper has for a definition. Cython copies it, and points the wrapper at its copy with a doc added.
#[repr(C)]
struct WrapperDef {
    name: Chars,
    _calls: [usize; 3],
    doc: Chars,
    _rest: [usize; 2],
}

static NO_DEFINITION: Shared<WrapperDef> =
    Shared(WrapperDef { name: null(), _calls: [0; 3], doc: null(), _rest: [0; 2] });

/// What all the descriptors hold. The first four fields are CPython's.
#[repr(C)]
#[derive(Trace)]
pub struct Described {
    owner: Ref<Type>,
    name: Ref<Str>,
    _c_qualname: usize,
    definition: std::cell::Cell<*const c_void>,
    /// For a slot wrapper: its slot, and the position of its name there.
    slot: Option<(&'static Entry, usize)>,
    /// The function that the slot held when the class was made.
    function: Function,
    _padding: [usize; 2],
}

const _: () = assert!(
    size_of::<Described>() >= size_of::<MemberDescriptor>() && size_of::<Described>() >= size_of::<SlotWrapper>()
);

impl Described {
    fn new<T>(owner: &Type, name: Ref<Str>, definition: &'static T) -> Self {
        let definition = std::cell::Cell::new(std::ptr::from_ref(definition).cast());
        Self { owner: owner.to_ref(), name, _c_qualname: 0, definition, slot: None, function: 0, _padding: [0; 2] }
    }

    fn named<T>(owner: &Type, name: Chars, definition: &'static T) -> Self {
        // SAFETY: a definition has a static name.
        Self::new(owner, Str::intern(&unsafe { c_text(name) }), definition)
    }

    /// `T` must be what this kind of descriptor was made with.
    fn definition<T>(&self) -> &'static T {
        // SAFETY: the definition is static, and the descriptor's class fixes its type.
        unsafe { &*self.definition.get().cast() }
    }

    fn full_name(&self) -> String {
        format!("{}.{}", self.owner.qualname(), self.name)
    }

    #[inline]
    fn check(&self, receiver: &Obj) -> PyResult<()> {
        if receiver.class().is_subclass(&self.owner) {
            return Ok(());
        }
        let (name, owner, class) = (&self.name, self.owner.name(), receiver.class().name());
        Err(type_error!("descriptor '{name}' for '{owner}' objects doesn't apply to a '{class}' object"))
    }

    #[inline]
    fn receiver<'a>(&self, args: Args<'a>) -> PyResult<(&'a Obj, Args<'a>)> {
        let split =
            args.split_first().ok_or_else(|| type_error!("unbound method {}() needs an argument", self.full_name()))?;
        self.check(split.0).map(|()| split)
    }

    fn bound_to(&self, receiver: &Obj) -> Obj {
        let definition = self.definition::<MethodDef>();
        let class = (definition.flags & method_flags::DEFINING_CLASS != 0).then(|| self.owner.to_obj());
        CFunction::new(definition, Some(receiver.clone()), None, class).into()
    }

    fn bind_wrapper(&self, this: &Obj, instance: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.clone()) };
        self.check(instance).map(|()| BoundMethod::new(this.clone(), instance.clone()).into())
    }
}

#[py_class("method_descriptor", symbol = "PyMethodDescr_Type", passes_for = MethodDescriptor, flags = flags::METHOD_DESCRIPTOR)]
pub struct CMethod(Described);

#[py_methods]
impl CMethod {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        instance
            .map_or_else(|| Ok(this.to_obj()), |instance| this.0.check(instance).map(|()| this.0.bound_to(instance)))
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let (receiver, args) = self.0.receiver(args)?;
        self.0.definition::<MethodDef>().call(lend(receiver).0, address(&self.0.owner), args, &|| self.0.full_name())
    }
}

#[py_class("classmethod_descriptor", symbol = "PyClassMethodDescr_Type", passes_for = ClassMethodDescriptor)]
pub struct CClassMethod(Described);

#[py_methods]
impl CClassMethod {
    fn __get__(&self, instance: Option<&Obj>, owner: Option<&Obj>) -> PyResult<Obj> {
        let class = owner.or(instance.map(|instance| instance.class().as_obj()));
        let class = class.filter(|class| class.cast::<Type>().is_some_and(|class| class.is_subclass(&self.0.owner)));
        let refuse = || type_error!("descriptor '{}' requires a subtype of '{}'", self.0.name, self.0.owner.name());
        Ok(self.0.bound_to(class.ok_or_else(refuse)?))
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let (class, args) = args.split_first().unzip();
        self.__get__(None, class)?.call_args(args.unwrap_or(Args::positional(&[])))
    }
}

#[py_class("wrapper_descriptor", symbol = "PyWrapperDescr_Type", passes_for = SlotWrapper, flags = flags::METHOD_DESCRIPTOR)]
pub struct CSlotWrapper(Described);

impl CSlotWrapper {
    /// The wrapped function, if it can fill this slot of this class.
    pub fn function_for(&self, class: &Type, at: Place) -> Option<Function> {
        (self.0.slot?.0.at == at && class.is_subclass(&self.0.owner)).then_some(self.0.function)
    }
}

#[py_methods]
impl CSlotWrapper {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        this.0.bind_wrapper(this.as_obj(), instance)
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let ((receiver, args), (entry, position)) = (self.0.receiver(args)?, self.0.slot.ok_or_else(bad_call)?);
        Callee::new(self.0.function)?.as_method(entry, position, receiver, args)
    }
}

#[py_class("wrapper_descriptor", passes_for = MethodDescriptor, flags = flags::METHOD_DESCRIPTOR)]
pub struct CBufferMethod(Described);

impl CBufferMethod {
    #[expect(clippy::new_ret_no_self)]
    pub fn new(owner: &Type) -> Obj {
        let function = c_type(owner).slot(GET_BUFFER);
        Ref::new(Self(Described { function, ..Described::new(owner, name!("__buffer__").clone(), &NO_DEFINITION) }))
            .into()
    }
}

#[py_methods]
impl CBufferMethod {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        this.0.bind_wrapper(this.as_obj(), instance)
    }

    fn __call__(&self, exporter: &Obj, flags: i32) -> PyResult<Obj> {
        self.0.check(exporter)?;
        crate::api::buffers::view_through(self.0.function, exporter, flags).map(Obj::from)
    }
}

#[py_class("getset_descriptor", symbol = "PyGetSetDescr_Type", passes_for = GetSetDescriptor)]
pub struct CProperty(Described);

impl CProperty {
    fn refuse(&self, ability: &str) -> Exc {
        error!(AttributeError, "attribute '{}' of '{}' objects is not {ability}", self.0.name, self.0.owner.name())
    }

    fn assign(&self, instance: &Obj, value: Option<&Obj>) -> PyResult<()> {
        self.0.check(instance).and_then(|()| enter())?;
        let definition = self.0.definition::<GetSetDef>();
        let set = definition.set.ok_or_else(|| self.refuse("writable"))?;
        // SAFETY: the instance is of the class that the function was defined for.
        status(unsafe { set(lend(instance).0, lend_optional(value).0, definition.closure) }).map(drop)
    }
}

#[py_methods]
impl CProperty {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        this.0.check(instance).and_then(|()| enter())?;
        let definition = this.0.definition::<GetSetDef>();
        // SAFETY: the instance is of the class that the function was defined for.
        unsafe { outcome(definition.get.ok_or_else(|| this.refuse("readable"))?(lend(instance).0, definition.closure)) }
    }

    fn __set__(&self, instance: &Obj, value: &Obj) -> PyResult<()> {
        self.assign(instance, Some(value))
    }

    fn __delete__(&self, instance: &Obj) -> PyResult<()> {
        self.assign(instance, None)
    }
}

#[py_class("member_descriptor", symbol = "PyMemberDescr_Type", passes_for = MemberDescriptor)]
pub struct CMember(Described);

#[py_methods]
impl CMember {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        // SAFETY: the instance is of the class whose field this is.
        this.0.check(instance).and_then(|()| unsafe { members::read(instance.word().pointer(), this.0.definition()) })
    }

    fn __set__(&self, instance: &Obj, value: &Obj) -> PyResult<()> {
        self.0.check(instance)?;
        // SAFETY: the instance is of the class whose field this is.
        unsafe { members::write(instance.word().pointer(), self.0.definition(), Some(value)) }
    }

    fn __delete__(&self, instance: &Obj) -> PyResult<()> {
        // SAFETY: the instance is of the class whose field this is.
        self.0
            .check(instance)
            .and_then(|()| unsafe { members::write(instance.word().pointer(), self.0.definition(), None) })
    }
}

/// Any of the descriptors, with the word for its kind and its doc.
struct Any<'a>(&'a Described, &'static str, Chars);

impl<'a> FromArg<'a> for Any<'a> {
    fn from_arg(value: &'a Obj, parameter: Parameter) -> PyResult<Self> {
        let method = |own: &'a Described| Self(own, "method", own.definition::<MethodDef>().doc);
        let wrapper = |own: &'a Described| Self(own, "slot wrapper", own.definition::<WrapperDef>().doc);
        (value.exact::<CMethod>().map(|own| method(&own.0)))
            .or_else(|| value.exact::<CClassMethod>().map(|own| method(&own.0)))
            .or_else(|| value.exact::<CSlotWrapper>().map(|own| wrapper(&own.0)))
            .or_else(|| value.exact::<CBufferMethod>().map(|own| wrapper(&own.0)))
            .or_else(|| {
                value.exact::<CProperty>().map(|own| Self(&own.0, "attribute", own.0.definition::<GetSetDef>().doc))
            })
            .or_else(|| value.exact::<CMember>().map(|own| Self(&own.0, "member", own.0.definition::<MemberDef>().doc)))
            .ok_or_else(|| parameter.mismatch("descriptor", value))
    }
}

impl Any<'_> {
    fn doc(&self) -> PyResult<(Option<String>, Option<String>)> {
        // SAFETY: a string's bytes end in a zero, and the doc is static or null.
        Ok(unsafe { split_doc(self.0.name.as_str()?.as_ptr().cast(), self.2) })
    }
}

#[py_methods(CMethod)]
impl Common {
    fn __repr__(this: Any<'_>) -> String {
        format!("<{} '{}' of '{}' objects>", this.1, this.0.name, this.0.owner.name())
    }

    fn __reduce__(this: Any<'_>) -> PyResult<Obj> {
        Ok((interpreter().builtin(name!("getattr"))?, (&this.0.owner, &this.0.name)).into_obj())
    }

    #[py(getter)]
    fn __name__(this: Any<'_>) -> &Ref<Str> {
        &this.0.name
    }

    #[py(getter)]
    fn __qualname__(this: Any<'_>) -> String {
        this.0.full_name()
    }

    #[py(getter)]
    fn __objclass__(this: Any<'_>) -> &Ref<Type> {
        &this.0.owner
    }

    #[py(getter)]
    fn __doc__(this: Any<'_>) -> PyResult<Option<String>> {
        Ok(this.doc()?.1)
    }

    #[py(getter)]
    fn __text_signature__(this: Any<'_>) -> PyResult<Option<String>> {
        let of_slot = this.0.slot.map(|_| "($self, /, *args, **kwargs)".to_owned());
        Ok(this.doc()?.0.or(of_slot))
    }
}

/// Completes the classes. Call it before any descriptor is made.
pub fn install() {
    let classes: [fn() -> &'static StaticType; _] = [
        CMethod::static_type,
        CClassMethod::static_type,
        CSlotWrapper::static_type,
        CBufferMethod::static_type,
        CProperty::static_type,
        CMember::static_type,
    ];
    classes.into_iter().for_each(|class| class().extend(Common::MEMBERS));
}

pub fn method(owner: &Type, definition: &'static MethodDef) -> Obj {
    Ref::new(CMethod(Described::named(owner, definition.name, definition))).into()
}

pub fn class_method(owner: &Type, definition: &'static MethodDef) -> Obj {
    Ref::new(CClassMethod(Described::named(owner, definition.name, definition))).into()
}

pub fn property(owner: &Type, definition: &'static GetSetDef) -> Obj {
    Ref::new(CProperty(Described::named(owner, definition.name, definition))).into()
}

pub fn member(owner: &Type, definition: &'static MemberDef) -> Obj {
    Ref::new(CMember(Described::named(owner, definition.name, definition))).into()
}

pub fn slot_wrapper(owner: &Type, name: &Ref<Str>, entry: &'static Entry, position: usize) -> Obj {
    let (slot, function) = (Some((entry, position)), c_type(owner).slot(entry.at));
    Ref::new(CSlotWrapper(Described { slot, function, ..Described::new(owner, name.clone(), &NO_DEFINITION) })).into()
}

api! {
    fn PyDescr_NewMethod(owner: Ref<Type>, definition: *const MethodDef) -> Obj { method(&owner, &*definition) }
    fn PyDescr_NewClassMethod(owner: Ref<Type>, definition: *const MethodDef) -> Obj { class_method(&owner, &*definition) }
    fn PyDescr_NewGetSet(owner: Ref<Type>, definition: *const GetSetDef) -> Obj { property(&owner, &*definition) }
    fn PyDescr_NewMember(owner: Ref<Type>, definition: *const MemberDef) -> Obj { member(&owner, &*definition) }
}
