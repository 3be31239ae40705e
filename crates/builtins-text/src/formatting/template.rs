//! `str.format` and `str.format_map`.
//!
//! Invariant: fields nest one level deep, in a format spec, and no further.

use krait_object::prelude::*;
use krait_text::format::template::{Accessor, argument_len, as_index, next_accessor, next_piece};

use super::format_into;
use crate::shared::edited;

/// Where the values of fields come from.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    Arguments(Args<'a>),
    Mapping(&'a Obj),
}

#[derive(Clone, Copy, PartialEq)]
enum Numbering {
    Undecided,
    /// The number of the next field without one.
    Automatic(usize),
    Manual,
}

struct Filler<'a> {
    values: Values<'a>,
    numbering: Numbering,
}

pub fn fill_template(template: &Ref<Str>, values: Values<'_>) -> PyResult<Obj> {
    if let (Text::Latin1(b"{}"), Values::Arguments(args)) = (template.text(), values)
        && let Some(only) = args.values().first().filter(|first| first.exact::<Str>().is_some())
    {
        return Ok(only.clone());
    }
    let mut out = TextBuf::with_capacity(template.len() + 48);
    Filler { values, numbering: Numbering::Undecided }.fill(&mut out, template.text(), 2)?;
    edited(template, Some(out).filter(|out| out.as_text() != template.text()))
}

impl Filler<'_> {
    fn fill(&mut self, out: &mut TextBuf, template: Text<'_>, levels: u8) -> PyResult<()> {
        if levels == 0 {
            return Err(value_error!("Max string recursion exceeded"));
        }
        let mut position = 0;
        while let Some(piece) = next_piece(template, &mut position)? {
            out.try_push_text(piece.literal)?;
            let Some(field) = piece.field else { continue };
            let value = convert(self.evaluate(field.name)?, field.conversion)?;
            if field.nested {
                let mut spec = TextBuf::new();
                self.fill(&mut spec, field.spec, levels - 1)?;
                format_into(out, &value, spec.as_text())?;
            } else {
                format_into(out, &value, field.spec)?;
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, name: Text<'_>) -> PyResult<Obj> {
        let mut position = argument_len(name);
        let mut value = self.argument(name.slice(..position))?;
        while let Some(accessor) = next_accessor(name, &mut position)? {
            value = match accessor {
                Accessor::Attribute(name) => value.get_attr(&Str::intern_text(name)),
                Accessor::Index(index) => value.get_item(&index.into_obj()),
                Accessor::Key(key) => value.get_item(&key.into_obj()),
            }?;
        }
        Ok(value)
    }

    fn argument(&mut self, name: Text<'_>) -> PyResult<Obj> {
        let index;
        (index, self.numbering) = match (as_index(name)?, self.numbering) {
            (None, _) if !name.is_empty() => return self.keyword(name),
            (None, Numbering::Undecided) => (0, Numbering::Automatic(1)),
            (None, Numbering::Automatic(next)) => (next, Numbering::Automatic(next + 1)),
            (None, Numbering::Manual) => {
                return Err(value_error!("cannot switch from manual field specification to automatic field numbering"));
            }
            (Some(_), Numbering::Automatic(_)) => {
                return Err(value_error!("cannot switch from automatic field numbering to manual field specification"));
            }
            (Some(index), _) => (index, Numbering::Manual),
        };
        let Values::Arguments(args) = self.values else {
            return Err(value_error!("Format string contains positional fields"));
        };
        let value = args.values().get(index).cloned();
        value.ok_or_else(|| error!(IndexError, "Replacement index {index} out of range for positional args tuple"))
    }

    fn keyword(&self, name: Text<'_>) -> PyResult<Obj> {
        match self.values {
            Values::Mapping(mapping) => mapping.get_item(&name.into_obj()),
            Values::Arguments(args) => {
                let found = args.keywords().iter().find(|(keyword, _)| keyword.text() == name);
                found.map(|(_, value)| value.clone()).ok_or_else(|| exc::KeyError.with(name))
            }
        }
    }
}

fn convert(value: Obj, conversion: Option<u32>) -> PyResult<Obj> {
    let Some(code) = conversion else { return Ok(value) };
    let converted = match u8::try_from(code) {
        Ok(b'r') => value.repr(),
        Ok(b's') => value.str(),
        Ok(b'a') => value.ascii(),
        Ok(letter @ 33..127) => Err(value_error!("Unknown conversion specifier {}", char::from(letter))),
        _ => Err(value_error!("Unknown conversion specifier \\x{code:x}")),
    };
    converted.map(Obj::from)
}
