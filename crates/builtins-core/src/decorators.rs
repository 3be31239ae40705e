//! `property`, `classmethod` and `staticmethod`.

use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::{BoundMethod, ClassMethod, Property, StaticMethod};

pub fn install() {
    extend::<Property, OfProperty>();
    extend::<ClassMethod, OfWrapper>();
    extend::<ClassMethod, OfClassMethod>();
    extend::<StaticMethod, OfWrapper>();
    extend::<StaticMethod, OfStaticMethod>();
}

fn is_abstract(function: &Obj) -> PyResult<bool> {
    function.find_attr(name!("__isabstractmethod__"))?.map_or(Ok(false), |flag| flag.is_true())
}

/// Gives a wrapper the names and the doc of what it wraps.
pub fn copy_metadata(wrapper: &Obj, function: &Obj) -> PyResult<()> {
    let names = [name!("__module__"), name!("__name__"), name!("__qualname__"), name!("__doc__")];
    names
        .into_iter()
        .try_for_each(|name| function.find_attr(name)?.map_or(Ok(()), |value| wrapper.set_attr(name, &value)))
}

/// A class method or a static method, and the field that holds its function.
struct Wrapper<'a>(&'a Obj, &'a Field<Obj>);

impl<'a> FromArg<'a> for Wrapper<'a> {
    fn from_arg(value: &'a Obj, parameter: Parameter) -> PyResult<Self> {
        let function = value
            .cast::<ClassMethod>()
            .map(|own| &own.function)
            .or_else(|| value.cast::<StaticMethod>().map(|own| &own.function));
        function
            .map(|function| Self(value, function))
            .ok_or_else(|| parameter.mismatch("classmethod or staticmethod", value))
    }
}

impl Wrapper<'_> {
    /// An attribute of the function, which the wrapper keeps from its first use on.
    fn borrowed(&self, name: &Ref<Str>) -> PyResult<Obj> {
        let value = self.0.own_attribute(name).map_or_else(|| self.1.get().get_attr(name), Ok)?;
        self.keep(name, Some(value.clone())).map(|()| value)
    }

    fn keep(&self, name: &Ref<Str>, value: Option<Obj>) -> PyResult<()> {
        let own = self.0.instance_dict().unwrap_or_else(Dict::new);
        match value {
            Some(value) => own.set(name.to_obj(), value),
            None => own.remove(name.as_obj())?.map(drop).ok_or_else(|| self.0.no_attribute(name)),
        }
    }
}

#[py_methods(ClassMethod)]
impl OfWrapper {
    fn __init__(this: Wrapper<'_>, function: &Obj) -> PyResult<()> {
        this.1.set(function.clone());
        copy_metadata(this.0, function)
    }

    fn __repr__(this: Wrapper<'_>) -> PyResult<String> {
        Ok(format!("<{}({})>", this.0.class().layout_owner().name(), this.1.get().repr()?))
    }

    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    #[py(setter)]
    fn set___annotations__(this: Wrapper<'_>, value: Option<Obj>) -> PyResult<()> {
        this.keep(name!("__annotations__"), value)
    }

    #[py(setter)]
    fn set___annotate__(this: Wrapper<'_>, value: Option<Obj>) -> PyResult<()> {
        this.keep(name!("__annotate__"), value)
    }

    #[py(member)]
    fn __func__(this: Wrapper<'_>) -> Obj {
        this.1.get()
    }

    #[py(member)]
    fn __wrapped__(this: Wrapper<'_>) -> Obj {
        this.1.get()
    }

    #[py(getter)]
    fn __isabstractmethod__(this: Wrapper<'_>) -> PyResult<bool> {
        is_abstract(&this.1.get())
    }

    #[py(getter)]
    fn __annotations__(this: Wrapper<'_>) -> PyResult<Obj> {
        this.borrowed(name!("__annotations__"))
    }

    #[py(getter)]
    fn __annotate__(this: Wrapper<'_>) -> PyResult<Obj> {
        this.borrowed(name!("__annotate__"))
    }
}

#[py_methods(ClassMethod)]
impl OfClassMethod {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<ClassMethod>> {
        Ref::new_of(class, ClassMethod::default())
    }

    fn __get__(this: &ClassMethod, instance: Option<&Obj>, owner: Option<&Obj>) -> Ref<BoundMethod> {
        BoundMethod::new(this.function.get(), owner.or(instance.map(|instance| instance.class().as_obj())).into_obj())
    }
}

#[py_methods(StaticMethod)]
impl OfStaticMethod {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<StaticMethod>> {
        Ref::new_of(class, StaticMethod::default())
    }

    fn __get__(this: &StaticMethod, _: Option<&Obj>, _: Option<&Obj>) -> Obj {
        this.function.get()
    }

    fn __call__(this: &StaticMethod, args: Args<'_>) -> PyResult<Obj> {
        thread().check_stack()?;
        this.function.get().call_args(args)
    }
}

fn property_name(property: &Property) -> PyResult<Option<Obj>> {
    match (property.name.get(), property.getter.get()) {
        (None, Some(getter)) => getter.find_attr(name!("__name__")),
        (name, _) => Ok(name),
    }
}

fn accessor(property: &Property, function: &Field<Option<Obj>>, role: &str, instance: &Obj) -> PyResult<Obj> {
    thread().check_stack()?;
    function.get().map_or_else(
        || {
            let name = property_name(property)?.map(|name| name.repr().map(|name| format!("{name} "))).transpose()?;
            Err(error!(
                AttributeError,
                "property {}of '{}' object has no {role}",
                name.unwrap_or_default(),
                instance.class().qualname()
            ))
        },
        Ok,
    )
}

/// A copy of a property with one of its three functions replaced.
fn with_function(this: &Ref<Property>, position: usize, function: Obj) -> PyResult<Obj> {
    let mut arguments =
        [&this.getter, &this.setter, &this.deleter, &this.doc].map(|field| field.get().unwrap_or_default());
    if !function.is_none() {
        arguments[position] = function;
    }
    if this.doc_is_getters.get() && !arguments[0].is_none() {
        arguments[3] = none();
    }
    let copy = this.as_obj().class().as_obj().call(&arguments)?;
    copy.cast::<Property>().into_iter().for_each(|copy| copy.name.set(this.name.get()));
    Ok(copy)
}

#[py_methods(Property)]
impl OfProperty {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Property>> {
        Ref::new_of(class, Property::default())
    }

    fn __init__(
        this: &Ref<Property>,
        #[arg(named, none)] fget: Option<Obj>,
        #[arg(none)] fset: Option<Obj>,
        #[arg(none)] fdel: Option<Obj>,
        #[arg(none)] doc: Option<Obj>,
    ) -> PyResult<()> {
        let of_getter =
            fget.as_ref().filter(|_| doc.is_none()).map(|getter| getter.find_attr(name!("__doc__"))).transpose()?;
        let of_getter = of_getter.flatten().filter(|doc| !doc.is_none());
        this.doc_is_getters.set(of_getter.is_some());
        this.getter.set(fget);
        this.setter.set(fset);
        this.deleter.set(fdel);
        this.name.set(None);
        if this.as_obj().exact::<Property>().is_some() {
            this.doc.set(doc.or(of_getter));
            return Ok(());
        }
        // A subclass's own `__doc__` would hide the field, so the instance gets an attribute.
        match this.as_obj().set_attr(name!("__doc__"), &doc.or(of_getter).unwrap_or_default()) {
            Err(error) if !this.doc_is_getters.get() && error.matches(&exc::AttributeError) => Ok(()),
            result => result,
        }
    }

    fn __get__(this: &Ref<Property>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        instance.map_or_else(
            || Ok(this.to_obj()),
            |instance| accessor(this, &this.getter, "getter", instance)?.call1(instance),
        )
    }

    fn __set__(this: &Property, instance: &Obj, value: &Obj) -> PyResult<()> {
        accessor(this, &this.setter, "setter", instance)?.call2(instance, value).map(drop)
    }

    fn __delete__(this: &Property, instance: &Obj) -> PyResult<()> {
        accessor(this, &this.deleter, "deleter", instance)?.call1(instance).map(drop)
    }

    /// Return a copy of the property with another getter.
    fn getter(this: &Ref<Property>, function: Obj) -> PyResult<Obj> {
        with_function(this, 0, function)
    }

    /// Return a copy of the property with another setter.
    fn setter(this: &Ref<Property>, function: Obj) -> PyResult<Obj> {
        with_function(this, 1, function)
    }

    /// Return a copy of the property with another deleter.
    fn deleter(this: &Ref<Property>, function: Obj) -> PyResult<Obj> {
        with_function(this, 2, function)
    }

    /// Tell the property its name.
    fn __set_name__(this: &Property, args: &[Obj]) -> PyResult<()> {
        let [_, name] = args else {
            return Err(type_error!("__set_name__() takes 2 positional arguments but {} were given", args.len()));
        };
        this.name.set(Some(name.clone()));
        Ok(())
    }

    #[py(getter)]
    fn __name__(this: &Ref<Property>) -> PyResult<Obj> {
        property_name(this)?.ok_or_else(|| this.as_obj().no_attribute(name!("__name__")))
    }

    #[py(setter)]
    fn set___name__(this: &Property, name: Option<Obj>) {
        this.name.set(name);
    }

    #[py(setter)]
    fn set___doc__(this: &Property, doc: Option<Obj>) {
        this.doc.set(doc);
    }

    #[py(getter)]
    fn __isabstractmethod__(this: &Property) -> PyResult<bool> {
        [&this.getter, &this.setter, &this.deleter]
            .into_iter()
            .filter_map(Field::get)
            .try_fold(false, |any, function| Ok(any || is_abstract(&function)?))
    }

    #[py(member)]
    fn fget(this: &Property) -> Option<Obj> {
        this.getter.get()
    }

    #[py(member)]
    fn fset(this: &Property) -> Option<Obj> {
        this.setter.get()
    }

    #[py(member)]
    fn fdel(this: &Property) -> Option<Obj> {
        this.deleter.get()
    }

    #[py(getter)]
    fn __doc__(this: &Property) -> Option<Obj> {
        this.doc.get()
    }
}
