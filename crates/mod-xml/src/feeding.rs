//! Feeds a parser with Python's data, and lets its events run Python code.
//!
//! Invariant: an exception ends the parse at once, and is raised in place of the parser's own complaint.

use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_xml::{Code, Event, Parser, Reply, Sink};

pub const READ_SIZE: i64 = 64 * 1024;

struct Adapter<F> {
    handle: F,
    error: Option<Exc>,
}

impl<F: FnMut(Event<'_>) -> PyResult<Reply>> Sink for Adapter<F> {
    fn handle(&mut self, event: Event<'_>) -> Reply {
        (self.handle)(event).map_err(|error| self.error = Some(error)).unwrap_or(Reply::Abort)
    }

    fn character_map(&mut self, encoding: &str) -> Option<Box<[char; 256]>> {
        character_map(encoding).map_err(|error| self.error = Some(error)).ok()
    }
}

fn character_map(encoding: &str) -> PyResult<Box<[char; 256]>> {
    let bytes = Bytes::new(&std::array::from_fn::<_, 256, _>(|byte| byte as u8)).into_obj();
    let text = bytes.call_method(name!("decode"), &[encoding.into_obj(), "replace".into_obj()])?;
    let characters = text.parse::<Text>()?.iter().map(|c| char::from_u32(c).unwrap_or(char::REPLACEMENT_CHARACTER));
    characters.collect::<Box<[_]>>().try_into().map_err(|_| value_error!("multi-byte encodings are not supported"))
}

/// The inner error is a fault in the document.
pub fn feed(
    parser: &Parser,
    data: &Obj,
    is_final: bool,
    handle: impl FnMut(Event<'_>) -> PyResult<Reply>,
) -> PyResult<Result<(), Code>> {
    if parser.is_feeding() {
        return Err(error!(RuntimeError, "cannot call Parse() from within a handler"));
    }
    let bytes = match data.cast::<Str>() {
        Some(text) => {
            Buffer::of_str(text).inspect(|_| *parser.settings.encoding.borrow_mut() = Some("utf-8".into()))?
        }
        None => Buffer::of(data)?,
    };
    let mut adapter = Adapter { handle, error: None };
    let outcome = parser.feed(&bytes, is_final, &mut adapter);
    adapter.error.map_or(Ok(outcome), Err)
}

/// An optional argument that must be a string without null characters.
pub fn optional_text(value: Option<&Obj>, function: &str, parameter: &str) -> PyResult<Option<String>> {
    let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(None) };
    let text = (value.cast::<Str>()).ok_or_else(|| {
        type_error!("{function}() argument {parameter} must be str or None, not {}", value.class().name())
    })?;
    if text.as_str()?.contains('\0') {
        Err(value_error!("embedded null character"))
    } else {
        Ok(Some(text.as_str()?.into()))
    }
}

/// An exception of a class that its module made, at the parser's position, with its code and `extra` attributes.
pub fn located_error(
    class: Option<Ref<Type>>,
    parser: &Parser,
    code: Code,
    message: &str,
    extra: impl FnOnce(u64, u64) -> Vec<(&'static str, Obj)>,
) -> Exc {
    let (position, class) = (parser.position(), class.unwrap_or_else(|| exc::ValueError.class().to_ref()));
    let (line, column) = (position.line + 1, position.column);
    let error = class.raise(Tuple::new([format!("{message}: line {line}, column {column}").into_obj()]));
    let mut attributes = [("code", code.number().into_obj())].into_iter().chain(extra(line, column));
    attributes.try_for_each(|(name, value)| error.as_obj().set_attr(&Str::intern(name), &value)).err().unwrap_or(error)
}

/// The module's exception class, which is made once however often the module is.
pub fn error_class(known: &Field<Option<Ref<Type>>>, name: &str, base: &Type) -> PyResult<Ref<Type>> {
    let class = known.get().map_or_else(|| krait_object::class::new_class(name, &[base], ""), Ok)?;
    known.set(Some(class.clone()));
    Ok(class)
}
