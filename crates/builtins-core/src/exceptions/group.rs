//! Exception groups.

use krait_object::class::new_class;
use krait_object::prelude::*;
use krait_vm::language::handling::{group_members, split};

#[derive(Default)]
struct GroupClass(Field<Option<Ref<Type>>>);

/// `ExceptionGroup`, which has two bases and so is made at run time.
pub fn exception_group() -> PyResult<Ref<Type>> {
    let kept = &interpreter().state::<GroupClass>().0;
    let bases = [exc::BaseExceptionGroup.class(), exc::Exception.class()];
    let class = kept.get().map_or_else(|| new_class("ExceptionGroup", &bases, ""), Ok)?;
    kept.set(Some(class.clone()));
    Ok(class)
}

fn split_by(group: &Exc, condition: &Obj, keep_rest: bool) -> PyResult<[Option<Obj>; 2]> {
    if condition.is_callable() && !condition.is_a::<Type>() {
        return split(group, &|error| condition.call1(error.as_obj())?.is_true(), keep_rest);
    }
    let classes = condition.exact::<Tuple>().map_or(std::slice::from_ref(condition), |classes| classes);
    let classes = classes
        .iter()
        .map(|class| class.cast::<Type>().filter(|class| class.holds::<Exception>()))
        .collect::<Option<Vec<_>>>();
    let classes = classes.ok_or_else(|| {
        type_error!("expected an exception type, a tuple of exception types, or a callable (other than a class)")
    })?;
    split(group, &|error| Ok(classes.iter().any(|class| error.as_obj().class().is_subclass(class))), keep_rest)
}

#[py_methods(Exception)]
impl OfGroup {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Exc> {
        let [message, members] = args.values() else {
            return Err(type_error!(
                "BaseExceptionGroup.__new__() takes exactly 2 arguments ({} given)",
                args.values().len()
            ));
        };
        if !message.is_a::<Str>() {
            return Err(type_error!(
                "BaseExceptionGroup.__new__() argument 1 must be str, not {}",
                message.class().name()
            ));
        }
        // Another kind of sequence may change, so `repr` has to show it as it is now.
        let is_plain = members.is_a::<List>() || members.is_a::<Tuple>();
        let shown = (members.is_sequence() && !is_plain).then(|| members.repr()).transpose()?;
        let members = members
            .is_sequence()
            .then(|| members.to_tuple())
            .ok_or_else(|| type_error!("second argument (exceptions) must be a sequence"))??;
        if members.is_empty() {
            return Err(value_error!("second argument (exceptions) must be a non-empty sequence"));
        }
        if let Some(index) = members.iter().position(|member| !member.is_a::<Exception>()) {
            return Err(value_error!("Item {index} of second argument (exceptions) is not an exception"));
        }
        let (ordinary, narrow) =
            (members.iter().all(|member| member.class().is_subclass(exc::Exception.class())), exception_group()?);
        let class = match ordinary {
            true if class.is(exc::BaseExceptionGroup.class()) => &narrow,
            false if class.is(&narrow) => return Err(type_error!("Cannot nest BaseExceptions in an ExceptionGroup")),
            false if class.is_subclass(exc::Exception.class()) => {
                return Err(type_error!("Cannot nest BaseExceptions in '{}'", class.name()));
            }
            _ => class,
        };
        let group = Exception::new_of(class, Tuple::from_slice(args.values()))?;
        group.set_field(0, Some(message.clone()));
        group.set_field(1, Some(members.into()));
        group.set_field(2, shown.map(Obj::from));
        Ok(group)
    }

    fn __repr__(this: &Exc) -> PyResult<String> {
        let members = match (this.field(2).downcast::<Str>(), this.args().as_slice()) {
            (Ok(shown), _) => shown,
            (_, [_, given]) if given.is_a::<List>() => this.field(1).to_vec()?.into_obj().repr()?,
            _ => this.field(1).repr()?,
        };
        Ok(format!("{}({}, {members})", this.as_obj().class().short_name(), this.field(0).repr()?))
    }

    #[py(getter)]
    fn message(this: &Exc) -> Obj {
        this.field(0)
    }

    #[py(getter)]
    fn exceptions(this: &Exc) -> Obj {
        this.field(1)
    }

    fn __str__(this: &Exc) -> PyResult<String> {
        let count = group_members(this).map_or(0, |members| members.len());
        Ok(format!("{} ({count} sub-exception{})", this.field(0).str()?, if count > 1 { "s" } else { "" }))
    }

    /// Return a group with the same message and other exceptions.
    fn derive(this: &Exc, excs: &Obj) -> PyResult<Obj> {
        exc::BaseExceptionGroup.class().as_obj().call2(&this.field(0), excs)
    }

    /// Return the part that meets a condition and the part that does not; either may be None.
    fn split(this: &Exc, matcher_value: &Obj) -> PyResult<(Option<Obj>, Option<Obj>)> {
        split_by(this, matcher_value, true).map(Into::into)
    }

    /// Return the part that meets a condition, or None.
    fn subgroup(this: &Exc, matcher_value: &Obj) -> PyResult<Option<Obj>> {
        split_by(this, matcher_value, false).map(|[part, _]| part)
    }

    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }
}
