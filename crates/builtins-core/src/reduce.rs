//! How `pickle` and `copy` take an ordinary object apart.

use krait_object::class::Slot;
use krait_object::prelude::*;

fn copyreg(function: &Ref<Str>) -> PyResult<Obj> {
    let loaded = interpreter().modules.get_name(name!("copyreg")).and_then(|module| module.own_attribute(function));
    loaded.map_or_else(|| interpreter().import_from("copyreg", function), Ok)
}

/// Whether the class has something other than `object`'s attribute of this name.
fn overridden(this: &Obj, name: &Ref<Str>) -> bool {
    this.class().lookup(name).map(|found| found.id()) != Object::class().lookup(name).map(|found| found.id())
}

/// The `__dict__` and the slots. `must_be_whole` refuses an object that holds more than those.
fn default_state(this: &Obj, must_be_whole: bool) -> PyResult<Obj> {
    let class = this.class();
    let has_c_fields = class.c_base().is_some_and(|base| base.basic_size() > Object::class().basic_size());
    if must_be_whole && (has_c_fields || !class.layout_owner().is(Object::class())) {
        return Err(type_error!("cannot pickle '{}' object", class.name()));
    }
    let state = this.instance_dict().filter(|dict| !dict.is_empty()).into_obj();
    let names = class
        .dict()
        .get_name(name!("__slotnames__"))
        .map_or_else(|| copyreg(name!("_slotnames"))?.call1(class.as_obj()), Ok)?;
    if !names.is_none() && !names.is_a::<List>() {
        return Err(type_error!(
            "{}.__slotnames__ should be a list or None, not {}",
            class.name(),
            names.class().name()
        ));
    }
    if names.cast::<List>().is_none_or(|names| names.is_empty()) {
        return Ok(state);
    }
    let slots = Dict::new();
    for name in names.cast::<List>().into_iter().flat_map(|names| names.iter()) {
        this.find_attr(name.attribute_name()?)?.map(|value| slots.set(name, value)).transpose()?;
    }
    Ok(if slots.is_empty() { state } else { (state, slots).into_obj() })
}

type Arguments = (Ref<Tuple>, Option<Ref<Dict>>);

/// The arguments for `__new__`, if the object names any.
fn new_arguments(this: &Obj) -> PyResult<Option<Arguments>> {
    fn expect<T: Payload>(value: &Obj, complaint: &str) -> PyResult<Ref<T>> {
        value.cast().cloned().ok_or_else(|| type_error!("{complaint}, not '{}'", value.class().name()))
    }
    let Some(both) = this.call_special(name!("__getnewargs_ex__"), &[])? else {
        let positional = this.call_special(name!("__getnewargs__"), &[])?;
        return positional
            .map(|positional| Ok((expect(&positional, "__getnewargs__ should return a tuple")?, None)))
            .transpose();
    };
    match expect::<Tuple>(&both, "__getnewargs_ex__ should return a tuple")?.as_slice() {
        [positional, keywords] => Ok(Some((
            expect(positional, "first item of the tuple returned by __getnewargs_ex__ must be a tuple")?,
            Some(expect(keywords, "second item of the tuple returned by __getnewargs_ex__ must be a dict")?),
        ))),
        other => Err(value_error!("__getnewargs_ex__ should return a tuple of len 2, not {}", other.len())),
    }
}

fn reduce(this: &Obj, protocol: i32) -> PyResult<Obj> {
    let class = this.class();
    if protocol < 2 {
        return copyreg(name!("_reduce_ex"))?.call2(this, &protocol.into_obj());
    }
    if !class.slots().has(Slot::New) {
        return Err(type_error!("cannot pickle '{}' object", class.name()));
    }
    let arguments = new_arguments(this)?;
    let must_be_whole = arguments.is_none() && !this.is_a::<List>() && !this.is_a::<Dict>();
    let (maker, arguments) = match arguments.unwrap_or((Tuple::empty(), None)) {
        (positional, Some(keywords)) if !keywords.is_empty() => {
            (name!("__newobj_ex__"), (class, positional, keywords).into_obj())
        }
        (positional, _) => (
            name!("__newobj__"),
            Tuple::from_vec([class.as_obj()].into_iter().chain(positional.iter()).cloned().collect()).into(),
        ),
    };
    let custom = overridden(this, name!("__getstate__")) || this.own_attribute(name!("__getstate__")).is_some();
    let state =
        if custom { this.call_method(name!("__getstate__"), &[])? } else { default_state(this, must_be_whole)? };
    let items = this.is_a::<List>().then(|| this.get_iter()).transpose()?;
    let entries = this.is_a::<Dict>().then(|| this.call_method(name!("items"), &[])?.get_iter()).transpose()?;
    Ok((copyreg(maker)?, arguments, state, items, entries).into_obj())
}

#[py_methods(Object)]
impl Pickling {
    /// Return the attributes that pickle saves.
    fn __getstate__(this: &Obj) -> PyResult<Obj> {
        default_state(this, false)
    }

    /// Tell pickle how to rebuild the object.
    fn __reduce__(this: &Obj) -> PyResult<Obj> {
        reduce(this, 0)
    }

    /// Tell pickle how to rebuild the object under a protocol.
    fn __reduce_ex__(this: &Obj, protocol: i32) -> PyResult<Obj> {
        if overridden(this, name!("__reduce__")) {
            this.call_method(name!("__reduce__"), &[])
        } else {
            reduce(this, protocol)
        }
    }
}
