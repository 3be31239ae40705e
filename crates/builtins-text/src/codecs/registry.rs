//! The registry of codecs and of error handlers.
//!
//! Invariant: `encodings` is imported at the first use of the codec registry, so its search function comes first.

use std::cell::Cell;

use krait_object::prelude::*;

use super::handlers::builtin_handlers;

struct Codecs {
    started: Cell<bool>,
    search_functions: Ref<List>,
    cache: Ref<Dict>,
}

impl Default for Codecs {
    fn default() -> Self {
        Self { started: Cell::new(false), search_functions: List::new(Vec::new()), cache: Dict::new() }
    }
}

fn codecs() -> PyResult<&'static Codecs> {
    let codecs = interpreter().state::<Codecs>();
    // Another thread may be importing it at this moment, and then the import waits for that one.
    if !codecs.started.get() {
        interpreter().import("encodings")?;
        codecs.started.set(true);
    }
    Ok(codecs)
}

pub fn register(search_function: Obj) -> PyResult<()> {
    codecs()?.search_functions.push(search_function)
}

pub fn unregister(search_function: &Obj) -> PyResult<()> {
    let codecs = codecs()?;
    let found = codecs.search_functions.iter().position(|known| known.is(search_function));
    if let Some(index) = found {
        codecs.search_functions.edit(|functions| functions.remove(index));
        codecs.cache.clear();
    }
    Ok(())
}

/// The name in lower case, with one underscore for each run of other things than letters, digits and dots.
fn normalize(encoding: &str) -> String {
    let words = encoding.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// `codecs.lookup`.
pub fn lookup(encoding: &str) -> PyResult<Ref<Tuple>> {
    let (codecs, name) = (codecs()?, normalize(encoding).into_obj());
    if let Some(Ok(codec)) = codecs.cache.get(&name)?.map(Obj::downcast) {
        return Ok(codec);
    }
    for search in codecs.search_functions.iter() {
        let found = search.call1(&name)?;
        if !found.is_none() {
            let codec = found.downcast::<Tuple>().ok().filter(|codec| codec.len() == 4);
            let codec = codec.ok_or_else(|| type_error!("codec search functions must return 4-tuples"))?;
            return codecs.cache.set(name, codec.to_obj()).map(|()| codec);
        }
    }
    Err(error!(LookupError, "unknown encoding: {encoding}"))
}

/// Looks up a codec between text and bytes. The direction is for the advice in the error.
pub fn lookup_text_encoding(encoding: &str, direction: Option<Direction>) -> PyResult<Ref<Tuple>> {
    let codec = lookup(encoding)?;
    if codec.as_obj().find_attr(name!("_is_text_encoding"))?.map_or(Ok(true), |is_text| is_text.is_true())? {
        return Ok(codec);
    }
    let advice = direction.map(|direction| format!("; use codecs.{}e() to handle arbitrary codecs", direction.stem()));
    Err(error!(LookupError, "'{encoding}' is not a text encoding{}", advice.unwrap_or_default()))
}

/// Which of a codec's two functions to use.
#[derive(Clone, Copy)]
pub enum Direction {
    Encode,
    Decode,
}

impl Direction {
    fn stem(self) -> &'static str {
        ["encod", "decod"][self as usize]
    }

    /// The result of the codec's function, without the length that comes with it.
    pub(super) fn call(self, codec: &Tuple, input: &Obj, encoding: &str, errors: Option<&str>) -> PyResult<Obj> {
        let arguments: Vec<Obj> = [input.clone()].into_iter().chain(errors.map(IntoObj::into_obj)).collect();
        let result = codec[self as usize].call(&arguments);
        let result =
            result.map_err(|error| error.with_note(&format!("{}ing with '{encoding}' codec failed", self.stem())))?;
        match (result.cast::<Tuple>().map(|pair| pair.as_slice()), self) {
            (Some([output, _]), _) => Ok(output.clone()),
            (_, Self::Encode) => Err(type_error!("encoder must return a tuple (object, integer)")),
            (_, Self::Decode) => Err(type_error!("decoder must return a tuple (object,integer)")),
        }
    }
}

struct ErrorHandlers(Ref<Dict>);

impl Default for ErrorHandlers {
    fn default() -> Self {
        Self(Dict::new())
    }
}

/// The error handlers by name.
pub fn error_handlers() -> PyResult<&'static Dict> {
    let ErrorHandlers(handlers) = interpreter().state();
    if handlers.is_empty() {
        builtin_handlers().try_for_each(|(name, function)| handlers.set_str(name, function))?;
    }
    Ok(handlers)
}

/// `codecs.lookup_error`.
pub fn lookup_error(name: &str) -> PyResult<Obj> {
    error_handlers()?.get_str(name).ok_or_else(|| error!(LookupError, "unknown error handler name '{name}'"))
}
