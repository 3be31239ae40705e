//! `PyArg_ParseTuple` and its relatives: matches arguments to the units of a format, and words the errors.

use smallvec::SmallVec;

use super::units::{Failure, Units, count};
use super::{Rest, skip};
use crate::api::dicts::borrowed_value;
use crate::boundary::expose::pointers_in;
use crate::prelude::*;

/// A format, apart from the function's name or the message that may end it.
struct Format<'a> {
    units: &'a [u8],
    name: Option<&'a [u8]>,
    message: Option<&'a [u8]>,
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl<'a> Format<'a> {
    fn new(format: &'a [u8]) -> Self {
        let (units, ending) =
            format.split_at(format.iter().position(|byte| b":;".contains(byte)).unwrap_or(format.len()));
        Self { units, name: ending.strip_prefix(b":"), message: ending.strip_prefix(b";") }
    }

    /// The number of units before a marker.
    fn before(&self, marker: u8) -> usize {
        count(self.units.split(|&byte| byte == marker).next().unwrap_or_default())
    }

    fn function(&self, nameless: &str) -> String {
        self.name.map_or(nameless.to_owned(), |name| format!("{}()", String::from_utf8_lossy(name)))
    }

    fn complain(&self, complaint: String) -> Exc {
        exc::TypeError.with(self.message.map_or(complaint, |message| String::from_utf8_lossy(message).into_owned()))
    }

    fn count_error(&self, bound: &str, expected: usize, kind: &str, given: usize) -> Exc {
        let function = self.function("function");
        self.complain(format!("{function} takes {bound} {expected} {kind}argument{} ({given} given)", plural(expected)))
    }

    unsafe fn convert(&self, units: &mut Units<'_>, object: Option<P>, position: Option<usize>) -> PyResult<()> {
        while skip(&mut units.format, b'|') || skip(&mut units.format, b'$') {}
        units.convert(object).map_err(|failure| match failure {
            Failure::Raised(error) => error,
            Failure::Mismatch(complaint) => {
                let position = position.map(|index| format!(" {}", index + 1)).unwrap_or_default();
                self.complain(format!("{} argument{position}{complaint}", self.function("")).trim_start().to_owned())
            }
        })
    }

    unsafe fn positional(&self, units: &mut Units<'_>, values: &[P]) -> PyResult<()> {
        let (least, most, given) = (self.before(b'|'), count(self.units), values.len());
        match () {
            () if (least..=most).contains(&given) => {}
            () if least == most => return Err(self.count_error("exactly", most, "", given)),
            () if given < least => return Err(self.count_error("at least", least, "", given)),
            () => return Err(self.count_error("at most", most, "", given)),
        }
        values.iter().enumerate().try_for_each(|(index, &value)| self.convert(units, Some(value), Some(index)))
    }

    unsafe fn with_keywords(
        &self,
        units: &mut Units<'_>,
        values: &[P],
        keywords: Option<&Dict>,
        names: &[&[u8]],
    ) -> PyResult<()> {
        let (least, positional, given) =
            (self.before(b'|').min(names.len()), self.before(b'$').min(names.len()), values.len());
        let mut unused = keywords.map_or(0, Dict::len);
        if given + unused > names.len() {
            return Err(self.count_error(
                "at most",
                names.len(),
                if given == 0 { "keyword " } else { "" },
                given + unused,
            ));
        }
        match positional {
            _ if given <= positional => {}
            0 => return Err(type_error!("{} takes no positional arguments", self.function("function"))),
            _ => {
                return Err(self.count_error(
                    if self.units.contains(&b'|') { "at most" } else { "exactly" },
                    positional,
                    "positional ",
                    given,
                ));
            }
        }
        for (index, &name) in names.iter().enumerate() {
            let value = match (values.get(index), keywords) {
                (Some(&value), _) => value,
                _ if unused == 0 && index >= least => return Ok(()),
                (None, Some(keywords)) if unused > 0 && !name.is_empty() => {
                    borrowed_value(keywords, utf8(name)?.as_obj())?
                }
                _ => null_mut(),
            };
            if value.is_null() && index < least && name.is_empty() {
                let needed = names.iter().take(least).filter(|name| name.is_empty()).count();
                return Err(self.count_error(
                    if needed < positional { "at least" } else { "exactly" },
                    needed,
                    "positional ",
                    given,
                ));
            }
            if value.is_null() && index < least {
                return Err(type_error!(
                    "{} missing required argument '{}' (pos {})",
                    self.function("function"),
                    utf8(name)?,
                    index + 1
                ));
            }
            unused -= usize::from(index >= given && !value.is_null());
            self.convert(units, (!value.is_null()).then_some(value), Some(index))?;
        }
        keywords.filter(|_| unused > 0).map_or(Ok(()), |keywords| self.refuse_keywords(keywords, names, given))
    }

    fn refuse_keywords(&self, keywords: &Dict, names: &[&[u8]], given: usize) -> PyResult<()> {
        keywords.entries().try_for_each(|(key, _)| {
            let key = key.cast::<Str>().ok_or_else(|| type_error!("keywords must be strings"))?;
            match names
                .iter()
                .position(|name| !name.is_empty() && str::from_utf8(name).is_ok_and(|name| key.eq_str(name)))
            {
                Some(index) if index >= given => Ok(()),
                Some(index) => {
                    let function = self.function("function");
                    Err(type_error!("argument for {function} given by name ('{key}') and position ({})", index + 1))
                }
                None => {
                    Err(type_error!("{} got an unexpected keyword argument '{key}'", self.function("this function")))
                }
            }
        })
    }
}

/// Whether parsing worked: these functions fail with 0.
fn succeeded(result: PyResult<()>) -> bool {
    result.map_err(thread_state::raise).is_ok()
}

unsafe fn run(format: Chars, rest: Rest, work: impl FnOnce(&Format<'_>, &mut Units<'_>) -> PyResult<()>) -> bool {
    let format = Format::new(c_bytes(format));
    let mut units = Units::new(format.units, rest);
    succeeded(work(&format, &mut units).inspect_err(|_| units.undo()))
}

unsafe fn arguments<'a>(tuple: P) -> PyResult<&'a [P]> {
    if !tuple.is_null() && peek(tuple).is_a::<Tuple>() { Ok(pointers_in(tuple)) } else { Err(bad_call()) }
}

api! {
    fn krait_parse(values: P, keywords: P, format: Chars, names: *const Chars, rest: Rest) -> bool {
        run(format, rest, |format, units| {
            if names.is_null() {
                return format.positional(units, arguments(values)?);
            }
            let names: SmallVec<[_; 16]> = named(names).map(|&name| c_bytes(name)).collect();
            format.with_keywords(units, arguments(values)?, Option::<Ref<Dict>>::from_c(keywords)?.as_deref(), &names)
        })
    }

    fn krait_parse_one(value: P, format: Chars, rest: Rest) -> bool {
        run(format, rest, |format, units| format.convert(units, Some(present(value)?), None))
    }

    fn krait_unpack(values: P, name: Option<&str>, least: usize, most: usize, rest: Rest) -> bool {
        succeeded(arguments(values).and_then(|values| {
            let (given, nearest) = (values.len(), values.len().min(most).max(least));
            let bound = if least == most { "" } else if given < least { "at least " } else { "at most " };
            match name {
                _ if given == nearest => values.iter().for_each(|&value| rest.pointer::<P>().write(value)),
                Some(name) => return Err(type_error!("{name} expected {bound}{nearest} argument{}, got {given}", plural(nearest))),
                None => return Err(type_error!("unpacked tuple should have {bound}{nearest} element{}, but has {given}", plural(nearest))),
            }
            Ok(())
        }))
    }

    fn PyArg_ValidateKeywordArguments(keywords: Ref<Dict>) -> bool {
        let are_strings = keywords.entries().all(|(key, _)| key.is_a::<Str>());
        succeeded(if are_strings { Ok(()) } else { Err(type_error!("keywords must be strings")) })
    }
}
