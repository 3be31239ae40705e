//! The exceptions that keep a few fields of their own, or word their message differently.

use krait_object::prelude::*;

use super::{OfBase, reduced, set_args};

/// Stores the positional arguments, and the keywords in the fields from `first` on.
fn init_with_keywords(error: &Exc, args: Args<'_>, class: &str, first: usize, fields: &[&str]) -> PyResult<()> {
    set_args(error, args.values());
    (first..first + fields.len()).for_each(|field| error.set_field(field, None));
    args.keywords().iter().try_for_each(|(name, value)| {
        let position = fields.iter().position(|field| name.eq_str(field));
        error.set_field(
            first + position.ok_or_else(|| type_error!("{class}() got an unexpected keyword argument '{name}'"))?,
            Some(value.clone()),
        );
        Ok(())
    })
}

#[py_methods(Exception)]
impl OfStopIteration {
    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        OfBase::__init__(this, args).map(|()| this.set_field(0, args.all().first().cloned()))
    }
}

#[py_methods(Exception)]
impl OfSystemExit {
    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        OfBase::__init__(this, args)?;
        this.set_field(0, if args.all().len() > 1 { Some(this.args().into()) } else { args.all().first().cloned() });
        Ok(())
    }
}

#[py_methods(Exception)]
impl OfKeyError {
    fn __str__(this: &Exc) -> PyResult<Ref<Str>> {
        if let [key] = this.args().as_slice() { key.repr() } else { OfBase::__str__(this) }
    }
}

#[py_methods(Exception)]
impl OfNameError {
    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        init_with_keywords(this, args, "NameError", 0, &["name"])
    }
}

#[py_methods(Exception)]
impl OfAttributeError {
    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        init_with_keywords(this, args, "AttributeError", 0, &["name", "obj"])
    }

    /// The object is left out, since it often cannot be pickled.
    fn __reduce__(this: &Exc) -> PyResult<Obj> {
        reduced(this, this.args(), &[("name", this.field(0)), ("args", this.args().into())])
    }
}

#[py_methods(Exception)]
impl OfImportError {
    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        this.set_field(0, args.values().first().filter(|_| args.values().len() == 1).cloned());
        init_with_keywords(this, args, "ImportError", 1, &["name", "path", "name_from"])
    }

    fn __str__(this: &Exc) -> PyResult<Ref<Str>> {
        this.field(0).exact().cloned().map_or_else(|| OfBase::__str__(this), Ok)
    }

    fn __reduce__(this: &Exc) -> PyResult<Obj> {
        reduced(this, this.args(), &[("name", this.field(1)), ("path", this.field(2)), ("name_from", this.field(3))])
    }
}

#[py_methods(Exception)]
impl OfSyntaxError {
    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        /// The fields for the file name, line, offset, text, end line, end offset and metadata.
        const DETAILS: [usize; 7] = [1, 2, 3, 6, 4, 5, 8];
        OfBase::__init__(this, args)?;
        args.all().first().into_iter().for_each(|message| this.set_field(0, Some(message.clone())));
        let [_, details] = args.all() else { return Ok(()) };
        let details = details.to_tuple()?;
        match details.len() {
            given @ 0..=3 => return Err(type_error!("function takes at least 4 arguments ({given} given)")),
            given @ 8.. => return Err(type_error!("function takes at most 7 arguments ({given} given)")),
            5 => return Err(type_error!("end_offset must be provided when end_lineno is provided")),
            _ => DETAILS
                .into_iter()
                .enumerate()
                .for_each(|(index, field)| this.set_field(field, details.get(index).cloned())),
        }
        Ok(())
    }

    fn __str__(this: &Exc) -> PyResult<String> {
        let file =
            this.field(1).cast::<Str>().map(|path| path.to_string().rsplit('/').next().unwrap_or_default().to_owned());
        let place: Vec<_> =
            file.into_iter().chain(this.field(2).small_int().map(|line| format!("line {line}"))).collect();
        let message = this.field(0).str()?;
        Ok(if place.is_empty() { message.to_string() } else { format!("{message} ({})", place.join(", ")) })
    }
}
