//! The settings that say how fields are separated, quoted and escaped.
//!
//! Invariant: the special characters differ from one another, and none is part of a line's end.

use krait_object::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Minimal,
    All,
    NonNumeric,
    Never,
    Strings,
    NotNull,
}

pub(super) const QUOTINGS: [(&str, Quoting); 6] = [
    ("QUOTE_MINIMAL", Quoting::Minimal),
    ("QUOTE_ALL", Quoting::All),
    ("QUOTE_NONNUMERIC", Quoting::NonNumeric),
    ("QUOTE_NONE", Quoting::Never),
    ("QUOTE_STRINGS", Quoting::Strings),
    ("QUOTE_NOTNULL", Quoting::NotNull),
];

pub(super) const SPACE: u32 = b' ' as u32;

pub(super) fn is_line_break(character: u32) -> bool {
    character == u32::from(b'\n') || character == u32::from(b'\r')
}

/// How a file of separated values is written.
#[py_class("_csv.Dialect", subclassable)]
pub(super) struct Dialect {
    pub delimiter: u32,
    pub quote: Option<u32>,
    pub escape: Option<u32>,
    pub terminator: Ref<Str>,
    pub quoting: Quoting,
    pub doubles_quotes: bool,
    pub skips_initial_space: bool,
    pub strict: bool,
}

/// One character or, if that is `optional`, `None`.
fn character(name: &str, value: Option<Obj>, default: Option<u8>, optional: bool) -> PyResult<Option<u32>> {
    let Some(value) = value else { return Ok(default.map(u32::from)) };
    let found = match value.cast::<Str>() {
        None if optional && value.is_none() => return Ok(None),
        Some(text) if text.len() == 1 => return Ok(text.text().get(0)),
        Some(text) => format!("a string of length {}", text.len()),
        None => value.class().full_name(),
    };
    Err(type_error!("\"{name}\" must be a unicode character{}, not {found}", if optional { " or None" } else { "" }))
}

impl Dialect {
    pub fn of(dialect: Option<&Obj>, settings: Keywords) -> PyResult<Ref<Self>> {
        Self::class()
            .as_obj()
            .call_with_dict(dialect.map_or(&[], std::slice::from_ref), Some(&*settings.to_dict()?))?
            .parse()
    }

    fn check(&self) -> PyResult<()> {
        let special = [("delimiter", Some(self.delimiter)), ("escapechar", self.escape), ("quotechar", self.quote)];
        for (index, &(name, character)) in special.iter().enumerate() {
            let Some(character) = character else { continue };
            if is_line_break(character) || character == SPACE && index > 0 && self.skips_initial_space {
                return Err(value_error!("bad {name} value"));
            }
            if self.terminator.text().iter().any(|each| each == character) {
                return Err(value_error!("bad {name} or lineterminator value"));
            }
            if let Some((other, _)) = special[..index].iter().find(|earlier| earlier.1 == Some(character)) {
                return Err(value_error!("bad {other} or {name} value"));
            }
        }
        Ok(())
    }
}

#[py_methods]
impl Dialect {
    #[allow(clippy::too_many_arguments)]
    fn __new__(
        cls: &Type,
        #[arg(named)] dialect: Option<Obj>,
        delimiter: Option<Obj>,
        doublequote: Option<Obj>,
        escapechar: Option<Obj>,
        lineterminator: Option<Obj>,
        quotechar: Option<Obj>,
        quoting: Option<Obj>,
        skipinitialspace: Option<Obj>,
        strict: Option<Obj>,
    ) -> PyResult<Obj> {
        let base = dialect
            .map(|base| if base.is_a::<Str>() { super::Functions::get_dialect(&base) } else { Ok(base) })
            .transpose()?;
        let given =
            [&delimiter, &doublequote, &escapechar, &lineterminator, &quotechar, &quoting, &skipinitialspace, &strict];
        if let Some(base) =
            base.as_ref().filter(|base| base.is_a::<Self>() && given.iter().all(|setting| setting.is_none()))
        {
            return Ok(base.clone());
        }
        let setting = |given: Option<Obj>, name| match (given, &base) {
            (None, Some(base)) => base.find_attr(name),
            (given, _) => Ok(given),
        };
        let flag = |given, name, default| setting(given, name)?.map_or(Ok(default), |value| value.is_true());
        let delimiter =
            character("delimiter", setting(delimiter, name!("delimiter"))?, Some(b','), false)?.unwrap_or_default();
        let escape = character("escapechar", setting(escapechar, name!("escapechar"))?, None, true)?;
        let terminator =
            setting(lineterminator, name!("lineterminator"))?.map_or_else(|| Ok(Str::new("\r\n")), Obj::downcast);
        let terminator = terminator
            .map_err(|other| type_error!("\"lineterminator\" must be a string, not {}", other.class().full_name()))?;
        let quote = character("quotechar", setting(quotechar, name!("quotechar"))?, Some(b'"'), true)?;
        let quoting = match setting(quoting, name!("quoting"))? {
            None => {
                if quote.is_some() {
                    Quoting::Minimal
                } else {
                    Quoting::Never
                }
            }
            Some(number) if !number.class().is_exactly::<Int>() => {
                return Err(type_error!("\"quoting\" must be an integer"));
            }
            Some(number) => {
                QUOTINGS.get(number.parse::<i32>()? as usize).ok_or_else(|| type_error!("bad \"quoting\" value"))?.1
            }
        };
        if quote.is_none() && quoting != Quoting::Never {
            return Err(type_error!("quotechar must be set if quoting enabled"));
        }
        let dialect = Self {
            delimiter,
            quote,
            escape,
            terminator,
            quoting,
            doubles_quotes: flag(doublequote, name!("doublequote"), true)?,
            skips_initial_space: flag(skipinitialspace, name!("skipinitialspace"), false)?,
            strict: flag(strict, name!("strict"), false)?,
        };
        dialect.check().and_then(|()| Ref::new_of(cls, dialect)).map(Obj::from)
    }

    fn __reduce__(this: &Obj, _args: &[Obj]) -> PyResult<()> {
        Err(type_error!("cannot pickle '{}' instances", this.class().short_name()))
    }

    #[py(getter)]
    fn delimiter(&self) -> Ref<Str> {
        Str::from_char(self.delimiter)
    }

    #[py(getter)]
    fn quotechar(&self) -> Option<Ref<Str>> {
        self.quote.map(Str::from_char)
    }

    #[py(getter)]
    fn escapechar(&self) -> Option<Ref<Str>> {
        self.escape.map(Str::from_char)
    }

    #[py(getter)]
    fn lineterminator(&self) -> Ref<Str> {
        self.terminator.clone()
    }

    #[py(getter)]
    fn quoting(&self) -> u8 {
        self.quoting as u8
    }

    #[py(getter)]
    fn doublequote(&self) -> bool {
        self.doubles_quotes
    }

    #[py(getter)]
    fn skipinitialspace(&self) -> bool {
        self.skips_initial_space
    }

    #[py(getter)]
    fn strict(&self) -> bool {
        self.strict
    }
}
