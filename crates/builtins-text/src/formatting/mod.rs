//! `%` formatting, `str.format`, and the `_string` module that shows the latter's parser to Python.

mod percent;
mod string_module;
mod template;

use krait_object::prelude::*;
use krait_text::format::{FloatRepr, Spec, format_float, format_small_int, format_str};
pub use percent::percent;
pub use string_module::MODULE;
pub use template::{Values, fill_template};

/// Appends `str(value)`, without making a string of a plain number.
#[inline]
fn push_str_of(out: &mut TextBuf, value: &Obj) -> PyResult<()> {
    match (value.exact::<Str>(), value.small_int(), value.exact_float()) {
        (Some(string), ..) => out.try_push_text(string.text())?,
        (_, Some(integer), _) => out.try_push_int(integer)?,
        (.., Some(float)) => out.push_str(FloatRepr::new(float).as_str()),
        _ => out.try_push_text(value.str()?.text())?,
    }
    Ok(())
}

/// Appends `format(value, spec)`, without making a string for the commonest types.
pub fn format_into(out: &mut TextBuf, value: &Obj, spec: Text<'_>) -> PyResult<()> {
    let (string, integer, float) = (value.exact::<Str>(), value.small_int(), value.exact_float());
    // The presentation type `n` needs the locale, which the numbers' own methods know how to find.
    let uses_locale = spec.iter().next_back() == Some(b'n'.into());
    match (string, integer, float) {
        (Some(_), ..) | (_, Some(_), _) | (.., Some(_)) if spec.is_empty() => push_str_of(out, value)?,
        (Some(string), ..) => format_str(out, string.text(), &Spec::parse(spec, 's', "str")?)?,
        (_, Some(integer), _) if !uses_locale => format_small_int(out, integer, &Spec::parse(spec, 'd', "int")?, None)?,
        (.., Some(float)) if !uses_locale => format_float(out, float, &Spec::parse(spec, '\0', "float")?, None)?,
        _ => out.try_push_text(value.format(&Str::from_text(spec))?.text())?,
    }
    Ok(())
}
