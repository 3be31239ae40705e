//! The errors of encoding, decoding and translating, which share their five fields.

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::OfBase;

#[py_methods(Exception)]
impl OfUnicodeError {
    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        OfBase::__init__(this, args)?;
        // A translation has no encoding.
        let first = usize::from(this.matches(&exc::UnicodeTranslateError));
        if args.all().len() != 5 - first {
            return Err(type_error!("function takes exactly {} arguments ({} given)", 5 - first, args.all().len()));
        }
        for (field, value) in (first..).zip(args.all()) {
            let value = match field {
                2 | 3 => value.parse::<isize>()?.into_obj(),
                1 if this.matches(&exc::UnicodeDecodeError) && value.is_a::<Bytes>() => value.clone(),
                1 if this.matches(&exc::UnicodeDecodeError) => Bytes::new(&value.parse::<Buffer>()?).into(),
                _ if value.is_a::<Str>() => value.clone(),
                _ => {
                    return Err(type_error!(
                        "argument {} must be str, not {}",
                        field + 1 - first,
                        value.class().name()
                    ));
                }
            };
            this.set_field(field, Some(value));
        }
        Ok(())
    }

    fn __str__(this: &Exc) -> PyResult<String> {
        if this.field(1).is_none() {
            return Ok(String::new());
        }
        let (encoding, reason, object) = (this.field(0).str()?, this.field(4).str()?, this.field(1));
        let (start, end) = (this.field(2).parse::<isize>()?, this.field(3).parse::<isize>()?);
        let position = usize::try_from(start).ok().filter(|_| end.checked_sub(1) == Some(start));
        let (action, unit, single) = if this.matches(&exc::UnicodeDecodeError) {
            let bytes = object.parse::<&Bytes>()?;
            (
                format!("'{encoding}' codec can't decode"),
                "byte",
                position.and_then(|at| bytes.get(at)).map(|byte| format!("{byte:#04x}")),
            )
        } else {
            let text = object.parse::<Text<'_>>()?;
            let single = position.and_then(|at| text.get(at)).map(|code_point| {
                let mut escape = TextBuf::new();
                krait_text::push_escape(&mut escape, code_point);
                format!("'{}'", escape.as_text())
            });
            let action = if this.matches(&exc::UnicodeTranslateError) {
                "can't translate".into()
            } else {
                format!("'{encoding}' codec can't encode")
            };
            (action, "character", single)
        };
        Ok(match single {
            Some(single) => format!("{action} {unit} {single} in position {start}: {reason}"),
            None => format!("{action} {unit}s in position {start}-{}: {reason}", end.saturating_sub(1)),
        })
    }
}
