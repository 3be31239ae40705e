//! What Python code sees of builtin functions, bound methods and the descriptors of builtin classes.

use krait_object::class::{Slot, SlotFn};
use krait_object::native::{MemberKind, Parameter};
use krait_object::prelude::*;
use krait_object::types::BoundMethod;
use krait_object::types::descriptors::*;

use crate::equality;

pub fn install() {
    for class in [
        MethodDescriptor::static_type,
        ClassMethodDescriptor::static_type,
        SlotWrapper::static_type,
        GetSetDescriptor::static_type,
        MemberDescriptor::static_type,
        BoundSlot::static_type,
    ] {
        class().extend(<OfDescriptor as krait_object::native::Members>::MEMBERS);
    }
    extend::<BoundSlot, OfBoundSlot>();
    extend::<NativeFunction, OfNativeFunction>();
    extend::<BoundMethod, OfBoundMethod>();
}

/// Any of the descriptors, with the word for its kind.
struct Descriptor<'a>(&'a Described, &'static str);

impl<'a> FromArg<'a> for Descriptor<'a> {
    fn from_arg(value: &'a Obj, parameter: Parameter) -> PyResult<Self> {
        (value.exact::<MethodDescriptor>().map(|own| Self(own, "method")))
            .or_else(|| value.exact::<ClassMethodDescriptor>().map(|own| Self(own, "method")))
            .or_else(|| value.exact::<SlotWrapper>().map(|own| Self(own, "slot wrapper")))
            .or_else(|| value.exact::<BoundSlot>().map(|own| Self(&own.wrapper, "method-wrapper")))
            .or_else(|| value.exact::<GetSetDescriptor>().map(|own| Self(own, "attribute")))
            .or_else(|| value.exact::<MemberDescriptor>().map(|own| Self(own, "member")))
            .ok_or_else(|| parameter.mismatch("descriptor", value))
    }
}

fn reduce_to_getattr(owner: &Obj, name: impl IntoObj) -> PyResult<Obj> {
    Ok((interpreter().builtin(name!("getattr"))?, (owner, name)).into_obj())
}

fn combined_hash(receiver: &Obj, other: i64) -> i64 {
    (receiver.identity_hash() ^ other) & i64::MAX
}

#[py_methods(MethodDescriptor)]
impl OfDescriptor {
    fn __repr__(this: Descriptor<'_>) -> String {
        format!("<{} '{}' of '{}' objects>", this.1, this.0.name, this.0.owner.name())
    }

    fn __reduce__(this: &Obj) -> PyResult<Obj> {
        if this.is_a::<ClassMethodDescriptor>() {
            return Err(type_error!("cannot pickle 'classmethod_descriptor' object"));
        }
        let this: Descriptor<'_> = this.parse()?;
        reduce_to_getattr(this.0.owner.as_obj(), &this.0.name)
    }

    #[py(getter)]
    fn __name__(this: Descriptor<'_>) -> &Ref<Str> {
        &this.0.name
    }

    #[py(getter)]
    fn __qualname__(this: Descriptor<'_>) -> String {
        format!("{}.{}", this.0.owner.qualname(), this.0.name)
    }

    #[py(member)]
    fn __objclass__(this: Descriptor<'_>) -> &Ref<Type> {
        &this.0.owner
    }

    #[py(getter)]
    fn __doc__(this: Descriptor<'_>) -> Option<String> {
        let Some(member) = this.0.member else {
            let added = [
                ("__dict__", "dictionary for instance variables"),
                ("__weakref__", "list of weak references to the object"),
            ];
            return added.into_iter().find(|(name, _)| this.0.name.eq_str(name)).map(|(_, doc)| doc.into());
        };
        member.doc().map(String::from).or_else(|| matches!(member.kind, MemberKind::Slot(..)).then(|| slot_doc(this.0)))
    }

    #[py(getter)]
    fn __text_signature__(this: Descriptor<'_>) -> Option<&'static str> {
        let of_slot = matches!(this.1, "slot wrapper" | "method-wrapper").then(|| slot_signature(this.0)).flatten();
        of_slot.or_else(|| this.0.member?.signature())
    }
}

/// The doc of a special method that has none of its own.
fn slot_doc(wrapper: &Described) -> String {
    match wrapper.name.as_ascii().unwrap_or_default().trim_matches('_') {
        builtin @ ("next" | "iter" | "anext" | "aiter" | "len" | "repr" | "str" | "hash" | "bool" | "int" | "float"
        | "abs") => {
            format!("Implement {builtin}(self).")
        }
        _ => format!("The special method {} of {}.", wrapper.name, wrapper.owner.name()),
    }
}

/// The signature of a special method, which is the same in every class.
fn slot_signature(wrapper: &Described) -> Option<&'static str> {
    let MemberKind::Slot(slot, function) = wrapper.member?.kind else { return None };
    Some(match (slot, function) {
        (Slot::GetItem | Slot::DelItem | Slot::Contains, _) => "($self, key, /)",
        (Slot::GetAttribute | Slot::GetAttr | Slot::DelAttr, _) => "($self, name, /)",
        (Slot::SetItem, _) => "($self, key, value, /)",
        (Slot::SetAttr, _) => "($self, name, value, /)",
        (Slot::Get, _) => "($self, instance, owner=None, /)",
        (Slot::Set, _) => "($self, instance, value, /)",
        (Slot::Delete, _) => "($self, instance, /)",
        (_, SlotFn::Ternary(_)) => "($self, value, mod=None, /)",
        (_, SlotFn::Binary(_) | SlotFn::Compare(_)) => "($self, value, /)",
        (_, SlotFn::Call(_)) => "($self, /, *args, **kwargs)",
        _ => "($self, /)",
    })
}

#[py_methods(BoundSlot)]
impl OfBoundSlot {
    fn __repr__(this: &BoundSlot) -> String {
        format!(
            "<method-wrapper '{}' of {} object at {:#x}>",
            this.wrapper.name,
            this.receiver.class().name(),
            this.receiver.id()
        )
    }

    fn __reduce__(this: &BoundSlot) -> PyResult<Obj> {
        reduce_to_getattr(&this.receiver, &this.wrapper.name)
    }

    fn __richcmp__(this: &BoundSlot, other: &Obj, op: CompareOp) -> Obj {
        equality(
            op,
            other
                .exact::<BoundSlot>()
                .map(|other| this.wrapper.as_obj().is(other.wrapper.as_obj()) && this.receiver.is(&other.receiver)),
        )
    }

    fn __hash__(this: &BoundSlot) -> i64 {
        combined_hash(&this.receiver, this.wrapper.as_obj().identity_hash())
    }

    #[py(getter)]
    fn __self__(this: &BoundSlot) -> &Obj {
        &this.receiver
    }
}

#[py_methods(NativeFunction)]
impl OfNativeFunction {
    fn __repr__(this: &NativeFunction) -> String {
        match this.receiver.is_a::<Module>() {
            true => format!("<built-in function {}>", this.member.name()),
            false => format!(
                "<built-in method {} of {} object at {:#x}>",
                this.member.name(),
                this.receiver.class().name(),
                this.receiver.id()
            ),
        }
    }

    fn __reduce__(this: &NativeFunction) -> PyResult<Obj> {
        if this.receiver.is_a::<Module>() || this.module.is_some() {
            Ok(this.member.name().into_obj())
        } else {
            reduce_to_getattr(&this.receiver, this.member.name())
        }
    }

    fn __richcmp__(this: &NativeFunction, other: &Obj, op: CompareOp) -> Obj {
        equality(
            op,
            other
                .exact::<NativeFunction>()
                .map(|other| std::ptr::eq(this.member, other.member) && this.receiver.is(&other.receiver)),
        )
    }

    fn __hash__(this: &NativeFunction) -> i64 {
        combined_hash(&this.receiver, std::ptr::from_ref(this.member).addr() as i64 >> 3)
    }

    #[py(getter)]
    fn __qualname__(this: &NativeFunction) -> String {
        let class = this.receiver.cast::<Type>().map_or(this.receiver.class(), |class| class);
        if this.receiver.is_a::<Module>() {
            this.member.name().to_owned()
        } else {
            format!("{}.{}", class.qualname(), this.member.name())
        }
    }

    #[py(setter)]
    fn set___module__(this: &NativeFunction, module: Option<Obj>) {
        this.module.set(module);
    }

    #[py(getter)]
    fn __name__(this: &NativeFunction) -> &'static str {
        this.member.name()
    }

    #[py(getter)]
    fn __doc__(this: &NativeFunction) -> Option<&'static str> {
        this.member.doc()
    }

    #[py(getter)]
    fn __text_signature__(this: &NativeFunction) -> Option<&'static str> {
        this.member.signature()
    }

    #[py(getter)]
    fn __self__(this: &NativeFunction) -> &Obj {
        &this.receiver
    }

    #[py(getter)]
    fn __module__(this: &NativeFunction) -> Option<Obj> {
        this.module.get()
    }
}

#[py_methods(BoundMethod)]
impl OfBoundMethod {
    fn __new__(_class: &Type, function: Obj, instance: Obj) -> PyResult<Ref<BoundMethod>> {
        match () {
            () if !function.is_callable() => Err(type_error!("first argument must be callable")),
            () if instance.is_none() => Err(type_error!("instance must not be None")),
            () => Ok(BoundMethod::new(function, instance)),
        }
    }

    fn __getattribute__(this: &Ref<BoundMethod>, name: &Obj) -> PyResult<Obj> {
        let name = name.attribute_name()?;
        thread().check_stack()?;
        this.as_obj().generic_find_attr(name)?.map_or_else(|| this.function.get_attr(name), Ok)
    }

    fn __get__(this: Obj, _: Option<&Obj>, _: Option<&Obj>) -> Obj {
        this
    }

    fn __repr__(this: &BoundMethod) -> PyResult<String> {
        let name = this
            .function
            .find_attr(name!("__qualname__"))?
            .map_or_else(|| this.function.find_attr(name!("__name__")), |name| Ok(Some(name)))?;
        Ok(format!(
            "<bound method {} of {}>",
            name.as_ref().and_then(Obj::cast).unwrap_or(name!("?")),
            this.receiver.repr()?
        ))
    }

    fn __reduce__(this: &BoundMethod) -> PyResult<Obj> {
        reduce_to_getattr(&this.receiver, this.function.get_attr(name!("__name__"))?)
    }

    fn __richcmp__(this: &BoundMethod, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let same = |other: &Ref<BoundMethod>| {
            Ok::<_, Exc>(this.function.equals(&other.function)? && this.receiver.is(&other.receiver))
        };
        Ok(equality(op, other.exact().map(same).transpose()?))
    }

    fn __hash__(this: &BoundMethod) -> PyResult<i64> {
        thread().check_stack()?;
        Ok(combined_hash(&this.receiver, this.function.hash()?))
    }

    #[py(member)]
    fn __func__(this: &BoundMethod) -> &Obj {
        &this.function
    }

    #[py(getter)]
    fn __self__(this: &BoundMethod) -> &Obj {
        &this.receiver
    }

    #[py(getter)]
    fn __doc__(this: &BoundMethod) -> PyResult<Obj> {
        this.function.get_attr(name!("__doc__"))
    }
}
