//! `unicodedata`: the character database, as functions and as the methods of `ucd_3_2_0`.

use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_text::unicode::names::{self, Named};
use krait_text::unicode::{self, Form, Version};

pub const MODULE: ModuleDef = ModuleDef { name: "unicodedata", doc: "The Unicode character database.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Functions>()?;
    module.add_class::<OldDatabase>()?;
    module.set("ucd_3_2_0", Ref::new(OldDatabase))?;
    module.set("unidata_version", unicode::VERSION)
}

/// An argument that is a string of one character.
struct Char(u32);

impl FromArg<'_> for Char {
    fn from_arg(value: &Obj, parameter: Parameter) -> PyResult<Self> {
        const WANTED: &str = "a unicode character";
        let string = value.cast::<Str>().ok_or_else(|| parameter.mismatch(WANTED, value))?;
        let only = string.text().get(0).filter(|_| string.len() == 1).map(Self);
        only.ok_or_else(|| type_error!("argument must be {WANTED}, not a string of length {}", string.len()))
    }
}

fn or_default(value: Option<impl IntoObj>, default: Option<Obj>, refusal: &str) -> PyResult<Obj> {
    value.map(IntoObj::into_obj).or(default).ok_or_else(|| exc::ValueError.with(refusal))
}

fn parse_form(form: &Str) -> PyResult<Form> {
    match form.as_ascii() {
        Some("NFC") => Ok(Form::Nfc),
        Some("NFKC") => Ok(Form::Nfkc),
        Some("NFD") => Ok(Form::Nfd),
        Some("NFKD") => Ok(Form::Nfkd),
        _ => Err(value_error!("invalid normalization form")),
    }
}

fn normalize(version: Version, form: &Str, string: &Ref<Str>) -> PyResult<Ref<Str>> {
    let normal = if string.is_empty() { None } else { unicode::normalize(string.text(), parse_form(form)?, version) };
    Ok(match normal {
        None if string.as_obj().exact::<Str>().is_some() => string.clone(),
        normal => Str::from_text(normal.as_ref().map_or(string.text(), TextBuf::as_text)),
    })
}

fn lookup(version: Version, name: &Obj) -> PyResult<TextBuf> {
    let name = name.cast().map_or_else(|| Buffer::of(name), Buffer::of_str)?;
    if name.len() > 256 {
        return Err(exc::KeyError.with("name too long"));
    }
    let name = String::from_utf8_lossy(&name);
    match (names::lookup(&name), version) {
        (Some(Named::Char(c)), _) | (Some(Named::Alias(c)), Version::Current) => Ok([c].into_iter().collect()),
        (Some(Named::Sequence(chars)), Version::Current) => Ok(chars.into_iter().collect()),
        _ => Err(error!(KeyError, "undefined character name '{name}'")),
    }
}

/// Writes the functions once for the module and once, with a receiver and some more members, for the old database.
macro_rules! database {
    (#[$attribute:meta] $block:ident, $version:expr, ($($receiver:tt)*), { $($more:tt)* }) => {
        #[$attribute]
        impl $block {
            /// The value of a decimal digit. Without one, returns the default or raises ValueError.
            fn decimal($($receiver)* chr: Char, default: Option<Obj>) -> PyResult<Obj> {
                or_default($version.record(chr.0).decimal(), default, "not a decimal")
            }

            /// The value of a digit. Without one, returns the default or raises ValueError.
            fn digit($($receiver)* chr: Char, default: Option<Obj>) -> PyResult<Obj> {
                or_default(unicode::digit_value(chr.0), default, "not a digit")
            }

            /// The value of a numeral, as a float. Without one, returns the default or raises ValueError.
            fn numeric($($receiver)* chr: Char, default: Option<Obj>) -> PyResult<Obj> {
                or_default($version.record(chr.0).numeric(), default, "not a numeric character")
            }

            /// The general category, such as 'Lu'.
            fn category($($receiver)* chr: Char) -> &'static str {
                $version.record(chr.0).category()
            }

            /// The bidirectional class, or ''.
            fn bidirectional($($receiver)* chr: Char) -> &'static str {
                $version.record(chr.0).bidirectional()
            }

            /// The canonical combining class, or 0.
            fn combining($($receiver)* chr: Char) -> u8 {
                $version.record(chr.0).combining()
            }

            /// 1 if the character is mirrored in right-to-left text, and otherwise 0.
            fn mirrored($($receiver)* chr: Char) -> u8 {
                $version.record(chr.0).mirrored().into()
            }

            /// The East Asian width, such as 'W'.
            fn east_asian_width($($receiver)* chr: Char) -> &'static str {
                $version.record(chr.0).east_asian_width()
            }

            /// The decomposition mapping, or ''.
            fn decomposition($($receiver)* chr: Char) -> String {
                $version.decomposition(chr.0)
            }

            /// The name of a character. Without one, returns the default or raises ValueError.
            fn name($($receiver)* chr: Char, default: Option<Obj>) -> PyResult<Obj> {
                or_default(names::name(chr.0).filter(|_| $version.record(chr.0).is_assigned()), default, "no such name")
            }

            /// The character with this name. Raises KeyError if there is none.
            fn lookup($($receiver)* name: &Obj) -> PyResult<TextBuf> {
                lookup($version, name)
            }

            /// Whether the string is in the form 'NFC', 'NFKC', 'NFD' or 'NFKD'.
            fn is_normalized($($receiver)* form: &Str, unistr: Text<'_>) -> PyResult<bool> {
                Ok(unistr.is_empty() || unicode::is_normalized(unistr, parse_form(form)?, $version))
            }

            /// The string in the form 'NFC', 'NFKC', 'NFD' or 'NFKD'.
            fn normalize($($receiver)* form: &Str, unistr: &Ref<Str>) -> PyResult<Ref<Str>> {
                normalize($version, form, unistr)
            }

            $($more)*
        }
    };
}

/// The database as it was in Unicode 3.2.
#[py_class("unicodedata.UCD")]
pub struct OldDatabase;

database!(
    #[py_functions]
    Functions,
    Version::Current,
    (),
    {}
);
database!(
    #[py_methods]
    OldDatabase,
    Version::V3_2,
    (&self,),
    {
        #[py(getter)]
        fn unidata_version(&self) -> &'static str {
            "3.2.0"
        }
    }
);
