//! The methods of the builtin exceptions. Fields go by their position in `exc`'s table.

mod group;
mod os;
mod special;
mod unicode;

use krait_object::native::Members;
use krait_object::prelude::*;
use krait_vm::Traceback;

pub fn install() {
    extend::<Exception, OfBase>();
    let methods = [
        (&exc::StopIteration, special::OfStopIteration::MEMBERS),
        (&exc::SystemExit, special::OfSystemExit::MEMBERS),
        (&exc::KeyError, special::OfKeyError::MEMBERS),
        (&exc::NameError, special::OfNameError::MEMBERS),
        (&exc::AttributeError, special::OfAttributeError::MEMBERS),
        (&exc::ImportError, special::OfImportError::MEMBERS),
        (&exc::SyntaxError, special::OfSyntaxError::MEMBERS),
        (&exc::OSError, os::OfOsError::MEMBERS),
        (&exc::UnicodeEncodeError, unicode::OfUnicodeError::MEMBERS),
        (&exc::UnicodeDecodeError, unicode::OfUnicodeError::MEMBERS),
        (&exc::UnicodeTranslateError, unicode::OfUnicodeError::MEMBERS),
        (&exc::BaseExceptionGroup, group::OfGroup::MEMBERS),
    ];
    methods.into_iter().for_each(|(class, members)| class.0.extend(members));
}

pub fn add_builtins(builtins: &Ref<Module>) -> PyResult<()> {
    builtins.add_class::<Exception>()?;
    exc::ALL.iter().try_for_each(|class| builtins.add_type(class.class()))?;
    builtins.add_type(&*group::exception_group()?)?;
    ["EnvironmentError", "IOError"].into_iter().try_for_each(|alias| builtins.set(alias, exc::OSError.class()))
}

/// Stores the positional arguments as `args`, unless `__new__` already has.
fn set_args(error: &Exc, values: &[Obj]) {
    let current = error.args();
    if current.len() != values.len() || current.iter().zip(values).any(|(old, new)| !old.is(new)) {
        error.args.set(Some(Tuple::from_slice(values)));
    }
}

/// What `__reduce__` returns: the class, its arguments, and the attributes with any more entries.
fn reduced(error: &Exc, args: Ref<Tuple>, more: &[(&str, Obj)]) -> PyResult<Obj> {
    let (class, state) = (error.as_obj().class(), error.as_obj().instance_dict().unwrap_or_else(Dict::new).copy()?);
    more.iter().filter(|(_, value)| !value.is_none()).try_for_each(|(name, value)| state.set_str(name, value))?;
    Ok(if state.is_empty() { (class, args).into_obj() } else { (class, args, state).into_obj() })
}

fn linked_exception(value: Option<&Obj>, attribute: &str) -> PyResult<Option<Exc>> {
    let value = value.ok_or_else(|| type_error!("__{attribute}__ may not be deleted"))?;
    let complaint = || type_error!("exception {attribute} must be None or derive from BaseException");
    (!value.is_none()).then(|| value.cast().cloned().ok_or_else(complaint)).transpose()
}

#[py_methods(Exception)]
impl OfBase {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Exc> {
        Exception::new_of(class, Tuple::from_slice(args.values()))
    }

    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        if args.names().is_some() {
            return Err(type_error!("{}() takes no keyword arguments", this.as_obj().class().name()));
        }
        set_args(this, args.all());
        Ok(())
    }

    fn __str__(this: &Exc) -> PyResult<Ref<Str>> {
        match this.args().as_slice() {
            [] => Ok(Str::empty()),
            [only] => only.str(),
            _ => this.args().as_obj().str(),
        }
    }

    fn __repr__(this: &Exc) -> PyResult<Ref<Str>> {
        let (name, args) = (this.as_obj().class().short_name(), this.args());
        match args.as_slice() {
            [only] => Str::join(None, [&*name, name!("("), &*only.repr()?, name!(")")].into_iter()),
            _ => Str::join(None, [&*name, &*args.as_obj().repr()?].into_iter()),
        }
    }

    fn __reduce__(this: &Exc) -> PyResult<Obj> {
        reduced(this, this.args(), &[])
    }

    fn __setstate__(this: &Obj, state: &Obj) -> PyResult<()> {
        match state.cast::<Dict>() {
            Some(state) => state.entries().try_for_each(|(name, value)| this.set_attr(name.attribute_name()?, &value)),
            None if state.is_none() => Ok(()),
            None => Err(type_error!("state is not a dictionary")),
        }
    }

    /// Set __traceback__, and return the exception.
    fn with_traceback(this: Exc, tb: &Obj) -> PyResult<Exc> {
        Self::set___traceback__(&this, Some(tb)).map(|()| this)
    }

    /// Add a note, which is shown after the message.
    fn add_note(this: &Obj, note: Ref<Str>) -> PyResult<()> {
        match this.find_attr(name!("__notes__"))? {
            Some(notes) => notes
                .cast::<List>()
                .ok_or_else(|| type_error!("Cannot add note: __notes__ is not a list"))?
                .push(note.into()),
            None => this.set_attr(name!("__notes__"), &vec![note].into_obj()),
        }
    }

    #[py(setter)]
    fn set_args(this: &Exc, args: Option<&Obj>) -> PyResult<()> {
        args.ok_or_else(|| type_error!("args may not be deleted"))?.to_tuple().map(|args| this.args.set(Some(args)))
    }

    #[py(setter)]
    fn set___traceback__(this: &Exc, traceback: Option<&Obj>) -> PyResult<()> {
        let traceback = Some(traceback.ok_or_else(|| type_error!("__traceback__ may not be deleted"))?)
            .filter(|value| !value.is_none());
        if traceback.is_some_and(|value| !value.is_a::<Traceback>()) {
            return Err(type_error!("__traceback__ must be a traceback or None"));
        }
        this.traceback.set(traceback.cloned());
        Ok(())
    }

    #[py(setter)]
    fn set___context__(this: &Exc, context: Option<&Obj>) -> PyResult<()> {
        linked_exception(context, "context").map(|context| this.context.set(context))
    }

    #[py(setter)]
    fn set___cause__(this: &Exc, cause: Option<&Obj>) -> PyResult<()> {
        this.cause.set(linked_exception(cause, "cause")?);
        this.suppress_context.set(true);
        Ok(())
    }

    #[py(setter)]
    fn set___suppress_context__(this: &Exc, suppress: Option<&Obj>) -> PyResult<()> {
        krait_object::native::strict_bool(suppress).map(|suppress| this.suppress_context.set(suppress))
    }

    #[py(getter)]
    fn args(this: &Exc) -> Ref<Tuple> {
        this.args()
    }

    #[py(getter)]
    fn __traceback__(this: &Exc) -> Option<Obj> {
        this.traceback.get()
    }

    #[py(getter)]
    fn __context__(this: &Exc) -> Option<Exc> {
        this.context.get()
    }

    #[py(getter)]
    fn __cause__(this: &Exc) -> Option<Exc> {
        this.cause.get()
    }

    #[py(getter)]
    fn __suppress_context__(this: &Exc) -> bool {
        this.suppress_context.get()
    }
}
