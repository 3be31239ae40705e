//! The methods of `object`.

use krait_object::class::{Slot, flags};
use krait_object::prelude::*;

fn overrides(class: &Type, slot: Slot) -> bool {
    !class.slots().same(Object::class().slots(), slot)
}

fn refuse_abstract(class: &Type) -> PyResult<Exc> {
    let names = class.as_obj().get_attr(name!("__abstractmethods__"))?.to_vec()?;
    let mut names = names.iter().map(|name| Ok(name.str()?.to_string())).collect::<PyResult<Vec<_>>>()?;
    names.sort();
    let (plural, names) = (if names.len() > 1 { "s" } else { "" }, names.join("', '"));
    Ok(type_error!(
        "Can't instantiate abstract class {} without an implementation for abstract method{plural} '{names}'",
        class.name()
    ))
}

/// Adds the names in a class's namespace, and in those of its bases.
pub fn add_class_names(names: &Dict, class: &Obj) -> PyResult<()> {
    thread().check_stack()?;
    class.find_attr(name!("__dict__"))?.map(|own| names.update_from_mapping(&own)).transpose()?;
    let bases = class.find_attr(name!("__bases__"))?.map(|bases| bases.to_vec()).transpose()?;
    bases.iter().flatten().try_for_each(|base| add_class_names(names, base))
}

#[py_methods(Object)]
impl ObjectMethods {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<Object>> {
        if !args.all().is_empty() && overrides(class, Slot::New) {
            return Err(type_error!("object.__new__() takes exactly one argument (the type to instantiate)"));
        }
        if !args.all().is_empty() && !overrides(class, Slot::Init) {
            return Err(type_error!("{}() takes no arguments", class.name()));
        }
        if class.has(flags::ABSTRACT) {
            return Err(refuse_abstract(class)?);
        }
        if !class.slots().has(Slot::New) {
            return Err(type_error!("cannot create '{}' instances", class.name()));
        }
        Ref::new_of(class, Object)
    }

    fn __init__(this: &Obj, args: Args<'_>) -> PyResult<()> {
        let (class, has_own) = (this.class(), overrides(this.class(), Slot::Init));
        if args.all().is_empty() || (!has_own && overrides(class, Slot::New)) {
            return Ok(());
        }
        Err(type_error!(
            "{}.__init__() takes exactly one argument (the instance to initialize)",
            if has_own { "object".into() } else { class.name() }
        ))
    }

    fn __repr__(this: &Obj) -> String {
        format!("<{} object at {:#x}>", this.class().full_name(), this.id())
    }

    fn __str__(this: &Obj) -> PyResult<Obj> {
        this.class().slots().repr().map_or_else(|| this.repr().map(Obj::from), |repr| repr(this))
    }

    fn __richcmp__(this: &Obj, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match (op, this.class().slots().compare()) {
            (CompareOp::Eq, _) if this.is(other) => Ok(Obj::bool(true)),
            (CompareOp::Ne, Some(compare)) => match compare(this, other, CompareOp::Eq)? {
                unknown if unknown.is_not_implemented() => Ok(unknown),
                equal => Ok(Obj::bool(!equal.is_true()?)),
            },
            _ => Ok(not_implemented()),
        }
    }

    /// Return str(self); the format spec must be empty.
    fn __format__(this: &Obj, format_spec: &Str) -> PyResult<Ref<Str>> {
        if format_spec.is_empty() {
            this.str()
        } else {
            Err(type_error!("unsupported format string passed to {}.__format__", this.class().name()))
        }
    }

    /// Return the size of the object in bytes.
    fn __sizeof__(this: &Obj) -> usize {
        this.class().basic_size() + this.cast::<Tuple>().map_or(0, |tuple| 8 * tuple.len())
    }

    /// List the names of the object's attributes.
    fn __dir__(this: &Obj) -> PyResult<Vec<Obj>> {
        let own = this.find_attr(name!("__dict__"))?.and_then(|own| own.downcast::<Dict>().ok());
        let names = own.map_or_else(|| Ok(Dict::new()), |own| own.copy())?;
        this.find_attr(name!("__class__"))?.map(|class| add_class_names(&names, &class)).transpose()?;
        names.as_obj().to_vec()
    }

    /// Called when the class is subclassed; it does nothing.
    #[py(classmethod)]
    fn __init_subclass__(class: &Type, args: Args<'_>) -> PyResult<()> {
        match args.without_keywords(&format!("{}.__init_subclass__", class.qualname()))?.len() {
            0 => Ok(()),
            given => Err(type_error!("{}.__init_subclass__() takes no arguments ({given} given)", class.qualname())),
        }
    }

    /// Let an abstract class decide issubclass; NotImplemented leaves that to the usual rules.
    #[py(classmethod)]
    fn __subclasshook__(_class: &Type, _subclass: &Obj) -> Obj {
        not_implemented()
    }

    #[py(getter)]
    fn __class__(this: &Obj) -> &Type {
        this.class()
    }

    #[py(setter)]
    fn set___class__(this: &Obj, class: Option<&Obj>) -> PyResult<()> {
        let class = class.ok_or_else(|| type_error!("can't delete __class__ attribute"))?;
        this.set_class(
            class.cast::<Type>().ok_or_else(|| {
                type_error!("__class__ must be set to a class, not '{}' object", class.class().name())
            })?,
        )
    }
}
