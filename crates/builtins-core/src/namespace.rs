//! `SimpleNamespace`, and the module that names the builtin classes which `builtins` does not.

use krait_object::prelude::*;
use krait_object::protocol::ReprGuard;
use krait_object::types::{BoundMethod, Capsule, descriptors, singletons};

/// An object with nothing but attributes, which compares and prints by them.
#[py_class("types.SimpleNamespace", subclassable, dict)]
pub struct Namespace;

fn attributes(this: &Obj) -> Ref<Dict> {
    this.instance_dict().unwrap_or_else(Dict::new)
}

impl Namespace {
    pub fn with(entries: impl IntoIterator<Item = (&'static str, Obj)>) -> PyResult<Obj> {
        let namespace = Ref::new(Self).into_obj();
        entries.into_iter().try_for_each(|(name, value)| namespace.set_attr(&Str::intern(name), &value))?;
        Ok(namespace)
    }
}

#[py_methods]
impl Namespace {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self)
    }

    fn __init__(this: &Obj, mapping_or_iterable: Option<&Obj>, kwargs: Keywords<'_>) -> PyResult<()> {
        if let Some(source) = mapping_or_iterable {
            let entries = Dict::class().as_obj().call1(source)?.parse::<Ref<Dict>>()?;
            if entries.entries().any(|(key, _)| !key.is_a::<Str>()) {
                return Err(type_error!("keywords must be strings"));
            }
            attributes(this).update_from(&entries)?;
        }
        kwargs.iter().try_for_each(|(name, value)| attributes(this).set(name.to_obj(), value.clone()))
    }

    fn __repr__(this: &Obj) -> PyResult<String> {
        let name = if this.exact::<Self>().is_some() { "namespace".into() } else { this.class().name() };
        let Some(_guard) = ReprGuard::enter(this) else { return Ok(format!("{name}(...)")) };
        let own = attributes(this).copy()?;
        let named = own
            .entries()
            .filter_map(|(key, value)| Some((key.downcast::<Str>().ok().filter(|key| !key.is_empty())?, value)));
        let entries = named.map(|(key, value)| Ok(format!("{key}={}", value.repr()?))).collect::<PyResult<Vec<_>>>()?;
        Ok(format!("{name}({})", entries.join(", ")))
    }

    fn __richcmp__(this: &Obj, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        if other.is_a::<Self>() && op.is_equality() {
            attributes(this).as_obj().rich_compare(attributes(other).as_obj(), op)
        } else {
            Ok(not_implemented())
        }
    }

    fn __reduce__(this: &Obj) -> Obj {
        (this.class(), Tuple::empty(), attributes(this)).into_obj()
    }

    /// Return a copy with some attributes changed.
    fn __replace__(this: &Obj, changes: Keywords<'_>) -> PyResult<Obj> {
        let copy = this.class().as_obj().call(&[])?;
        if !copy.is_a::<Self>() {
            let (class, actual) = (this.class().full_name(), copy.class().full_name());
            return Err(type_error!("expect types.SimpleNamespace type, but {class}() returned '{actual}' object"));
        }
        Self::__init__(&copy, Some(attributes(this).as_obj()), changes).map(|()| copy)
    }
}

pub const TYPES: ModuleDef =
    ModuleDef { name: "_types", doc: "The builtin classes that the types module names.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    type Class = fn() -> &'static Type;
    let classes: [(&str, Class); _] = [
        ("AsyncGeneratorType", krait_vm::AsyncGenerator::class),
        ("BuiltinFunctionType", NativeFunction::class),
        ("BuiltinMethodType", NativeFunction::class),
        ("CapsuleType", Capsule::class),
        ("CellType", krait_vm::CellObject::class),
        ("ClassMethodDescriptorType", descriptors::ClassMethodDescriptor::class),
        ("CodeType", krait_vm::Code::class),
        ("CoroutineType", krait_vm::Coroutine::class),
        ("EllipsisType", singletons::EllipsisType::class),
        ("FrameType", krait_vm::FrameObject::class),
        ("FunctionType", krait_vm::Function::class),
        ("GeneratorType", krait_vm::Generator::class),
        ("GenericAlias", krait_mod_typing::GenericAlias::class),
        ("GetSetDescriptorType", descriptors::GetSetDescriptor::class),
        ("LambdaType", krait_vm::Function::class),
        ("MappingProxyType", krait_builtins_containers::MappingProxy::class),
        ("MemberDescriptorType", descriptors::MemberDescriptor::class),
        ("MethodDescriptorType", descriptors::MethodDescriptor::class),
        ("MethodType", BoundMethod::class),
        ("MethodWrapperType", descriptors::BoundSlot::class),
        ("ModuleType", Module::class),
        ("NoneType", singletons::NoneType::class),
        ("NotImplementedType", singletons::NotImplementedType::class),
        ("SimpleNamespace", Namespace::class),
        ("TracebackType", krait_vm::Traceback::class),
        ("UnionType", krait_mod_typing::Union::class),
        ("WrapperDescriptorType", descriptors::SlotWrapper::class),
    ];
    classes.into_iter().try_for_each(|(name, class)| module.set(name, class()))
}
