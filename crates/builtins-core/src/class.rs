//! The methods of `type`.

use krait_builtins_containers::MappingProxy;
use krait_object::class::foreign::split_doc;
use krait_object::class::{Slot, flags};
use krait_object::prelude::*;
use krait_object::types::descriptors::wrap_implicit;
use krait_vm::language::Super;
use krait_vm::{CellObject, Function};

#[cold]
pub fn no_attribute(class: &Type, name: &Str) -> Exc {
    error!(AttributeError, "type object '{}' has no attribute '{name}'", class.name())
}

/// The value for an attribute that only a mutable class may set, and none may delete.
pub fn assignable<'a>(class: &Type, name: &str, value: Option<&'a Obj>) -> PyResult<&'a Obj> {
    check_mutable(class, name)?;
    value.ok_or_else(|| type_error!("cannot delete '{name}' attribute of immutable type '{}'", class.name()))
}

pub fn check_mutable(class: &Type, name: impl std::fmt::Display) -> PyResult<()> {
    if class.has(flags::IMMUTABLE) {
        Err(type_error!("cannot set '{name}' attribute of immutable type '{}'", class.name()))
    } else {
        Ok(())
    }
}

fn new_name(class: &Type, attribute: &str, value: Option<&Obj>) -> PyResult<Ref<Str>> {
    let value = assignable(class, attribute, value)?;
    value.cast().cloned().ok_or_else(|| {
        type_error!("can only assign string to {}.{attribute}, not '{}'", class.name(), value.class().name())
    })
}

fn check_name(name: &Str) -> PyResult<()> {
    if name.as_str()?.contains('\0') { Err(value_error!("type name must not contain null characters")) } else { Ok(()) }
}

fn assign(class: &Type, name: &Ref<Str>, value: Option<&Obj>) -> PyResult<()> {
    check_mutable(class, name)?;
    class.as_obj().set_through_descriptor(name, value).unwrap_or_else(|| {
        match class.set_attribute(name, value.cloned())? {
            None if value.is_none() => Err(no_attribute(class, name)),
            _ => Ok(()),
        }
    })
}

/// Takes from a new class's namespace the entries that the compiler left for `type.__new__`.
fn adopt_namespace(class: &Type) -> PyResult<()> {
    let namespace = class.dict();
    if let Some(qualname) = namespace.remove(name!("__qualname__").as_obj())? {
        let not_string = |other: Obj| type_error!("type __qualname__ must be a str, not {}", other.class().name());
        class.state().qualname.set(Some(qualname.downcast().map_err(not_string)?));
    }
    // C code reads the docstring as UTF-8.
    if let Some(doc) = namespace.get_name(name!("__doc__")).and_then(|doc| doc.downcast::<Str>().ok()) {
        doc.as_str()?;
    }
    for (key, contents) in [(name!("__classcell__"), class.as_obj()), (name!("__classdictcell__"), namespace.as_obj())]
    {
        if let Some(cell) = namespace.remove(key.as_obj())? {
            let not_cell = || type_error!("{key} must be a nonlocal cell, not <class '{}'>", cell.class().full_name());
            cell.cast::<CellObject>().ok_or_else(not_cell)?.contents.set(Some(contents.clone()));
        }
    }
    for (key, as_class_method) in
        [(name!("__new__"), false), (name!("__init_subclass__"), true), (name!("__class_getitem__"), true)]
    {
        if let Some(function) = namespace.get_name(key).filter(Obj::is_a::<Function>) {
            let wrapper = wrap_implicit(function.clone(), as_class_method);
            crate::decorators::copy_metadata(&wrapper, &function)?;
            namespace.set(key.to_obj(), wrapper)?;
        }
    }
    if let Some(module) = krait_vm::current::globals().and_then(|globals| globals.get_name(name!("__name__"))) {
        namespace.set_default(name!("__module__").as_obj(), module)?;
    }
    Ok(())
}

/// Calls `__set_name__` on each attribute, then `__init_subclass__` on the bases.
fn introduce(class: &Type, keywords: Keywords<'_>) -> PyResult<()> {
    let wanting: Vec<_> =
        class.dict().entries().filter(|(_, value)| value.class().lookup(name!("__set_name__")).is_some()).collect();
    for (key, value) in wanting {
        if let Err(error) = value.call_special(name!("__set_name__"), &[class.to_obj(), key.clone()]) {
            return Err(error.with_note(&format!(
                "Error calling __set_name__ on '{}' instance {} in '{}'",
                value.class().name(),
                key.repr()?,
                class.name()
            )));
        }
    }
    if class.mro().is_some_and(|order| !order.iter().any(|entry| entry.is(class.as_obj()))) {
        let name = class.name();
        return Err(type_error!("super(type, obj): obj (type {name}) is not an instance or subtype of type ({name})."));
    }
    match Super::find_after(class, class, name!("__init_subclass__")) {
        Some(hook)
            if keywords.is_empty()
                && Object::class().lookup(name!("__init_subclass__")).is_some_and(|idle| idle.is(&hook)) =>
        {
            Ok(())
        }
        Some(hook) => hook.bind(None, class)?.call_with_dict(&[], Some(&*keywords.to_dict()?)).map(drop),
        None => Ok(()),
    }
}

#[py_methods(Type)]
impl TypeMethods {
    fn __new__(metaclass: &Type, args: Args<'_>) -> PyResult<Obj> {
        let [name, bases, namespace] = args.values() else {
            return Err(type_error!("type.__new__() takes exactly 3 arguments ({} given)", args.values().len()));
        };
        let wrong = |position, expected, value: &Obj| {
            type_error!("type.__new__() argument {position} must be {expected}, not {}", value.class().name())
        };
        let name = name.cast::<Str>().ok_or_else(|| wrong(1, "str", name))?;
        let bases = bases.cast::<Tuple>().ok_or_else(|| wrong(2, "tuple", bases))?;
        let own = Dict::new();
        own.update_from_mapping(namespace.cast::<Dict>().ok_or_else(|| wrong(3, "dict", namespace))?.as_obj())?;
        for base in bases.iter().filter(|base| !base.is_a::<Type>()) {
            if base.has_attr(name!("__mro_entries__"))? {
                return Err(type_error!("type() doesn't support MRO entry resolution; use types.new_class()"));
            }
        }
        let winner = metaclass.winning_metaclass(bases)?;
        if let Some(new) = winner
            .slots()
            .new()
            .filter(|_| !winner.is(metaclass) && !winner.slots().same(Type::class().slots(), Slot::New))
        {
            return new(winner.as_obj(), args);
        }
        check_name(name)?;
        let class = Type::create(winner, name, bases, own, &adopt_namespace)?;
        if class.dict().entries().any(|(key, _)| !key.is_a::<Str>()) {
            interpreter().warn(&exc::RuntimeWarning, &format!("non-string key in the __dict__ of class {name}"))?;
        }
        introduce(&class, args.keywords())?;
        Ok(class.into())
    }

    fn __init__(_this: &Obj, args: Args<'_>) -> PyResult<()> {
        match args.values().len() {
            1 => args.without_keywords("type.__init__").map(drop),
            3 => Ok(()),
            _ => Err(type_error!("type.__init__() takes 1 or 3 arguments")),
        }
    }

    fn __call__(class: &Type, args: Args<'_>) -> PyResult<Obj> {
        if class.is_exactly::<Type>() && args.values().len() != 3 {
            let [object] = args.values() else { return Err(type_error!("type() takes 1 or 3 arguments")) };
            return args.without_keywords("type").map(|_| object.class().to_obj());
        }
        thread().check_stack()?;
        let object = class.slots().new().ok_or_else(|| type_error!("cannot create '{}' instances", class.name()))?(
            class.as_obj(),
            args,
        )?;
        let (own, idle) = (object.class(), Object::class());
        if let Some(init) =
            own.slots().init().filter(|_| !own.slots().same(idle.slots(), Slot::Init) && own.is_subclass(class))
        {
            let result = init(&object, args)?;
            if !result.is_none() {
                return Err(type_error!("__init__() should return None, not '{}'", result.class().name()));
            }
        }
        Ok(object)
    }

    fn __getattribute__(class: &Type, name: &Obj) -> PyResult<Obj> {
        let name = name.attribute_name()?;
        class.find_class_attr(name)?.ok_or_else(|| no_attribute(class, name))
    }

    fn __setattr__(class: &Type, name: &Obj, value: &Obj) -> PyResult<()> {
        assign(class, name.attribute_name()?, Some(value))
    }

    fn __delattr__(class: &Type, name: &Obj) -> PyResult<()> {
        assign(class, name.attribute_name()?, None)
    }

    fn __repr__(class: &Type) -> String {
        format!("<class '{}'>", class.full_name())
    }

    fn __or__(class: &Obj, other: &Obj) -> PyResult<Obj> {
        krait_mod_typing::union_of(class, other)
    }

    fn __ror__(class: &Obj, other: &Obj) -> PyResult<Obj> {
        krait_mod_typing::union_of(other, class)
    }

    /// Return the order in which the class and its bases are searched.
    fn mro(class: &Type) -> PyResult<Vec<Obj>> {
        class.linearize()
    }

    /// List the direct subclasses.
    fn __subclasses__(class: &Type) -> Vec<Ref<Type>> {
        class.subclasses()
    }

    /// Return the namespace for a class statement.
    #[py(classmethod)]
    fn __prepare__(_class: &Type, _: Args<'_>) -> Ref<Dict> {
        Dict::new()
    }

    /// Tell whether an object is an instance.
    fn __instancecheck__(class: &Obj, instance: &Obj) -> PyResult<bool> {
        instance.inherits_from(class)
    }

    /// Tell whether a class is a subclass.
    fn __subclasscheck__(class: &Obj, subclass: &Obj) -> PyResult<bool> {
        subclass.derives_from(class)
    }

    /// List the names of the class's attributes.
    fn __dir__(class: &Obj) -> PyResult<Vec<Obj>> {
        let names = Dict::new();
        crate::object::add_class_names(&names, class)?;
        names.as_obj().to_vec()
    }

    #[py(setter)]
    fn set___name__(class: &Type, name: Option<&Obj>) -> PyResult<()> {
        let name = new_name(class, "__name__", name)?;
        check_name(&name)?;
        class.state().name.set(Some(name));
        class.announce_change(Some(name!("__name__")));
        Ok(())
    }

    #[py(setter)]
    fn set___qualname__(class: &Type, name: Option<&Obj>) -> PyResult<()> {
        class.state().qualname.set(Some(new_name(class, "__qualname__", name)?));
        class.announce_change(Some(name!("__qualname__")));
        Ok(())
    }

    #[py(getter)]
    fn __module__(class: &Type) -> PyResult<Obj> {
        class.module().ok_or_else(|| exc::AttributeError.with("__module__"))
    }

    #[py(setter)]
    fn set___module__(class: &Type, module: Option<&Obj>) -> PyResult<()> {
        class.set_attribute(name!("__module__"), Some(assignable(class, "__module__", module)?.clone()))?;
        class.set_attribute(name!("__firstlineno__"), None).map(drop)
    }

    #[py(setter)]
    fn set___bases__(class: &Type, bases: Option<&Obj>) -> PyResult<()> {
        let (bases, name) = (assignable(class, "__bases__", bases)?, class.name());
        let bases = bases
            .cast::<Tuple>()
            .ok_or_else(|| type_error!("can only assign tuple to {name}.__bases__, not {}", bases.class().name()))?;
        match bases.iter().find(|base| !base.is_a::<Type>()) {
            Some(other) => {
                Err(type_error!("{name}.__bases__ must be tuple of classes, not '{}'", other.class().name()))
            }
            None if bases.is_empty() => Err(type_error!("can only assign non-empty tuple to {name}.__bases__, not ()")),
            None => class.set_bases(bases),
        }
    }

    #[py(getter)]
    fn __doc__(class: &Type) -> PyResult<Obj> {
        match class.builtin_doc() {
            Some(doc) => Ok(Some(doc).filter(|doc| !doc.is_empty()).into_obj()),
            None if let Some(doc) = class.c_doc().filter(|_| !class.has(flags::HEAP_TYPE)) => {
                Ok(split_doc(&class.name(), &doc).1.into_obj())
            }
            None => class.dict().get_name(name!("__doc__")).unwrap_or_default().bind(None, class),
        }
    }

    #[py(setter)]
    fn set___doc__(class: &Type, doc: Option<&Obj>) -> PyResult<()> {
        class.set_attribute(name!("__doc__"), Some(assignable(class, "__doc__", doc)?.clone())).map(drop)
    }

    #[py(getter)]
    fn __abstractmethods__(class: &Type) -> PyResult<Obj> {
        let own = class.dict().get_name(name!("__abstractmethods__")).filter(|_| !class.is_exactly::<Type>());
        own.ok_or_else(|| exc::AttributeError.with("__abstractmethods__"))
    }

    #[py(setter)]
    fn set___abstractmethods__(class: &Type, names: Option<Obj>) -> PyResult<()> {
        check_mutable(class, "__abstractmethods__")?;
        let (deleting, is_abstract) = (names.is_none(), names.as_ref().map_or(Ok(false), Obj::is_true)?);
        if class.set_attribute(name!("__abstractmethods__"), names)?.is_none() && deleting {
            return Err(exc::AttributeError.with("__abstractmethods__"));
        }
        class.set_flag(flags::ABSTRACT, is_abstract);
        Ok(())
    }

    #[py(getter)]
    fn __type_params__(class: &Type) -> Obj {
        class
            .dict()
            .get_name(name!("__type_params__"))
            .filter(|_| !class.is_exactly::<Type>())
            .unwrap_or_else(|| Tuple::empty().into())
    }

    #[py(setter)]
    fn set___type_params__(class: &Type, parameters: Option<&Obj>) -> PyResult<()> {
        class
            .set_attribute(name!("__type_params__"), Some(assignable(class, "__type_params__", parameters)?.clone()))
            .map(drop)
    }

    #[py(getter)]
    fn __name__(class: &Type) -> Ref<Str> {
        class.short_name()
    }

    #[py(getter)]
    fn __qualname__(class: &Type) -> Ref<Str> {
        class.qualname()
    }

    #[py(getter)]
    fn __bases__(class: &Type) -> Ref<Tuple> {
        class.bases()
    }

    #[py(getter)]
    fn __base__(class: &Type) -> Option<&Type> {
        class.base()
    }

    #[py(getter)]
    fn __mro__(class: &Type) -> Option<Ref<Tuple>> {
        class.mro()
    }

    #[py(getter)]
    fn __dict__(class: &Type) -> Ref<MappingProxy> {
        MappingProxy::new(class.dict().to_obj())
    }

    #[py(getter)]
    fn __flags__(class: &Type) -> u64 {
        class.flags()
    }

    #[py(getter)]
    fn __basicsize__(class: &Type) -> usize {
        class.basic_size()
    }

    #[py(getter)]
    fn __itemsize__(class: &Type) -> usize {
        match class.flags() & flags::FAMILIES {
            flags::INT => 4,
            flags::TUPLE => 8,
            flags::BYTES => 1,
            flags::TYPE => 40,
            _ => 0,
        }
    }

    #[py(getter)]
    fn __dictoffset__(class: &Type) -> isize {
        if class.holds::<Type>() { 264 } else { -isize::from(class.has(flags::HAS_DICT)) }
    }

    #[py(getter)]
    fn __weakrefoffset__(class: &Type) -> isize {
        if class.has(flags::WEAKREFABLE) { -32 } else { 0 }
    }

    #[py(getter)]
    fn __text_signature__(class: &Type) -> Option<String> {
        if class.builtin_doc().is_some() {
            return class.builtin_signature().or(class.is_exactly::<Object>().then_some("()")).map(String::from);
        }
        let doc =
            class.c_doc().or_else(|| Some(class.dict().get_name(name!("__doc__"))?.cast::<Str>()?.to_string()))?;
        split_doc(&class.name(), &doc).0
    }
}
