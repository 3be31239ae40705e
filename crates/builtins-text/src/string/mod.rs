//! The members that only `str` has.

pub mod translate;

use krait_object::native::Members;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_text::format::{Spec, format_str};
use krait_text::{Alphabet, Recase, search, unicode};

use crate::shared::{self, CStr, Subscript, part};
use crate::{codecs, formatting, iterators};

#[py_functions]
impl Conversion {
    fn str(
        #[arg(named)] object: Option<&Obj>,
        encoding: Option<CStr<'_>>,
        errors: Option<CStr<'_>>,
    ) -> PyResult<Ref<Str>> {
        match object {
            None => Ok(Str::empty()),
            Some(object) if encoding.is_none() && errors.is_none() => object.str(),
            Some(object) if object.is_a::<Str>() => Err(type_error!("decoding str is not supported")),
            Some(object) => {
                let refuse =
                    |_| type_error!("decoding to str: need a bytes-like object, {} found", object.class().name());
                let (encoding, errors) = codecs::with_defaults(encoding, errors)?;
                codecs::decode(&Buffer::of(object).map_err(refuse)?, encoding, errors)
            }
        }
    }
}

#[py_methods(Str)]
impl Slots {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<Str>> {
        let string = match (args.all(), args.names(), Conversion::MEMBERS[0].function()) {
            ([object], None, _) => object.str()?,
            (values @ [_, _, _, _, ..], None, _) => {
                return Err(type_error!("str expected at most 3 arguments, got {}", values.len()));
            }
            (.., convert) => convert.map_or(Ok(none()), |convert| convert(class.as_obj(), args))?.parse()?,
        };
        if class.is_exactly::<Str>() { Ok(string) } else { Str::new_of(class, string.text()) }
    }

    fn __repr__(this: Text<'_>) -> PyResult<TextBuf> {
        ensure_room(3 * shared::size_of_text(this)).map(|()| krait_text::repr(this))
    }

    fn __str__(this: &Ref<Str>) -> PyResult<Obj> {
        part(this, 0..this.len())
    }

    fn __hash__(this: &Str) -> i64 {
        this.hash()
    }

    fn __richcmp__(this: &Str, other: &Obj, op: CompareOp) -> Obj {
        match other.cast::<Str>() {
            Some(other) if op.is_equality() => Obj::bool(this.equals(other) == (op == CompareOp::Eq)),
            Some(other) => Obj::bool(op.holds(this.text().cmp(&other.text()))),
            None => not_implemented(),
        }
    }

    fn __iter__(this: &Ref<Str>) -> Obj {
        iterators::over_str(this)
    }

    fn __getitem__(this: &Ref<Str>, key: &Obj) -> PyResult<Obj> {
        match Subscript::parse(key)? {
            Some(Subscript::Index(index)) => {
                match shared::position(index, this.len()).and_then(|at| this.text().get(at)) {
                    Some(c) => Ok(Str::from_char(c).into()),
                    None => Err(error!(IndexError, "string index out of range")),
                }
            }
            Some(Subscript::Slice(indices)) => shared::slice(this, indices),
            None => Err(type_error!("string indices must be integers, not '{}'", key.class().name())),
        }
    }

    fn __contains__(this: Text<'_>, item: &Obj) -> PyResult<bool> {
        match item.cast::<Str>() {
            Some(needle) => Ok(search::find(this, needle.text()).is_some()),
            None => Err(type_error!("'in <string>' requires string as left operand, not {}", item.class().name())),
        }
    }

    fn __concat__(this: &Ref<Str>, other: &Obj) -> PyResult<Obj> {
        match other.cast::<Str>() {
            Some(other) if other.is_empty() => Self::__str__(this),
            Some(other) if this.is_empty() => Self::__str__(other),
            Some(other) => Ok(Str::join(None, [&**this, &**other].into_iter())?.into()),
            None => Err(type_error!("can only concatenate str (not \"{}\") to str", other.class().name())),
        }
    }

    fn __repeat__(this: &Ref<Str>, count: &Obj) -> PyResult<Obj> {
        match shared::repeat_count(count)? {
            1 => Self::__str__(this),
            count => Ok(this.repeat(count)?.into()),
        }
    }

    /// The string laid out by a format spec.
    fn __format__(this: &Ref<Str>, format_spec: Text<'_>) -> PyResult<Ref<Str>> {
        if format_spec.is_empty() {
            return this.as_obj().str();
        }
        let parse = |class: &str| Spec::parse(format_spec, 's', class);
        let spec = parse("str").or_else(|_| parse(&this.as_obj().class().name()))?;
        let mut out = TextBuf::with_capacity(64);
        format_str(&mut out, this.text(), &spec)?;
        let unchanged =
            out.len() == this.len() && this.as_obj().exact::<Str>().is_some() && out.as_text() == this.text();
        Ok(if unchanged { this.clone() } else { Str::from_text(out.as_text()) })
    }

    /// The size of the string in memory, in bytes.
    fn __sizeof__(this: &Ref<Str>) -> usize {
        let header = match this.as_obj().exact::<Str>() {
            Some(_) if this.is_ascii() => 40,
            Some(_) => 56,
            None => 64,
        };
        header + (this.len() + 1) * (this.max_char().ilog2() as usize / 8 + 1).next_power_of_two()
    }

    fn __getnewargs__(this: Text<'_>) -> (Text<'_>,) {
        (this,)
    }
}

#[py_methods(Str)]
impl Methods {
    /// The string as bytes, in the given encoding.
    fn encode(
        this: &Ref<Str>,
        #[arg(named)] encoding: Option<CStr<'_>>,
        errors: Option<CStr<'_>>,
    ) -> PyResult<Ref<Bytes>> {
        let (encoding, errors) = codecs::with_defaults(encoding, errors)?;
        codecs::encode(this, encoding, errors)
    }

    /// A copy with new in place of old, at most count times.
    fn replace(
        this: &Ref<Str>,
        old: Text<'_>,
        new: Text<'_>,
        #[arg(named, default = -1)] count: isize,
    ) -> PyResult<Obj> {
        shared::replace(this, old, new, count)
    }

    /// The strings of an iterable, with this one between them.
    fn join(this: &Str, iterable: &Obj) -> PyResult<Ref<Str>> {
        let joined = match (iterable.exact::<List>(), iterable.exact::<Tuple>()) {
            (Some(list), _) => list.edit(|items| join(this, items)),
            (_, Some(tuple)) => join(this, tuple),
            _ => join(this, &shared::items_to_join(iterable)?),
        };
        joined.map_err(|(index, item)| {
            type_error!("sequence item {index}: expected str instance, {} found", item.class().name())
        })?
    }

    /// A copy for comparing without regard to case.
    fn casefold(this: &Str) -> PyResult<Obj> {
        shared::recase(this, Recase::Fold)
    }

    /// Whether it is all ASCII.
    fn isascii(this: &Str) -> bool {
        this.is_ascii()
    }

    /// Whether it is all decimal digits, and not empty.
    fn isdecimal(this: Text<'_>) -> bool {
        Alphabet::Unicode.all(this, unicode::is_decimal)
    }

    /// Whether it is all numerals, and not empty.
    fn isnumeric(this: Text<'_>) -> bool {
        Alphabet::Unicode.all(this, unicode::is_numeric)
    }

    /// Whether it is an identifier or a keyword.
    fn isidentifier(this: Text<'_>) -> bool {
        krait_text::is_identifier(this)
    }

    /// Whether repr would show every character as it is.
    fn isprintable(this: Text<'_>) -> bool {
        this.iter().all(unicode::is_printable)
    }

    /// The string with its {fields} replaced by the arguments.
    fn format(this: &Ref<Str>, args: Args<'_>) -> PyResult<Obj> {
        formatting::fill_template(this, formatting::Values::Arguments(args))
    }

    /// The string with its {fields} replaced by the values of a mapping.
    fn format_map(this: &Ref<Str>, mapping: &Obj) -> PyResult<Obj> {
        formatting::fill_template(this, formatting::Values::Mapping(mapping))
    }

    /// A copy in which each code point is replaced by table[code point], or dropped if that is None.
    fn translate(this: Text<'_>, table: &Obj) -> PyResult<TextBuf> {
        translate::translate(this, table)
    }

    /// A table for translate: from a dict, or from two strings of equal length and one of characters to drop.
    #[py(staticmethod)]
    fn maketrans(x: &Obj, y: Option<Text<'_>>, z: Option<Text<'_>>) -> PyResult<Ref<Dict>> {
        match y {
            Some(replacements) => translate::table_from_strings(x, replacements, z.unwrap_or(Text::EMPTY)),
            None => translate::table_from_dict(x),
        }
    }
}

/// The joined string, or the first item that is not a string and its index.
#[inline]
fn join(separator: &Str, items: &[Obj]) -> Result<PyResult<Ref<Str>>, (usize, Obj)> {
    match items.iter().position(|item| !item.is_a::<Str>()) {
        Some(index) => Err((index, items[index].clone())),
        None if let [only] = items
            && let Some(only) = only.exact::<Str>() =>
        {
            Ok(Ok(only.clone()))
        }
        None => Ok(Str::join(Some(separator), items.iter().filter_map(|item| Some(&**item.cast::<Str>()?)))),
    }
}
