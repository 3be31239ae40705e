//! `_json`: the scanner and the encoder that `json` uses for speed.

mod encoder;
mod scanner;

use krait_object::prelude::*;
use krait_text::json;

pub const MODULE: ModuleDef = ModuleDef { name: "_json", doc: "Fast parts of json.", init };

/// The module's two functions for strings, which the encoder knows by sight: for any text, and for ASCII only.
#[derive(Default)]
struct StringEncoders(Field<[Option<Obj>; 2]>);

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Functions>()?;
    let functions = ["encode_basestring", "encode_basestring_ascii"].map(|name| module.dict().get_str(name));
    interpreter().state::<StringEncoders>().0.set(functions);
    module.set("make_scanner", scanner::Scanner::class())?;
    module.set("make_encoder", encoder::Encoder::class())
}

fn first_argument(value: &Obj) -> PyResult<&Ref<Str>> {
    value.cast().ok_or_else(|| type_error!("first argument must be a string, not {}", value.class().name()))
}

fn quote(string: &Obj, ascii_only: bool) -> PyResult<TextBuf> {
    let mut out = TextBuf::new();
    json::push_string(&mut out, first_argument(string)?.text(), ascii_only)?;
    Ok(out)
}

#[py_functions]
impl Functions {
    /// A string as JSON.
    fn encode_basestring(string: &Obj) -> PyResult<TextBuf> {
        quote(string, false)
    }

    /// A string as JSON, in ASCII alone.
    fn encode_basestring_ascii(string: &Obj) -> PyResult<TextBuf> {
        quote(string, true)
    }

    /// Reads the JSON string whose contents start at end, and returns it with the index after its closing quote.
    fn scanstring(string: &Obj, end: isize, #[arg(default = true)] strict: bool) -> PyResult<Obj> {
        let document = first_argument(string)?;
        let start = usize::try_from(end).ok().filter(|&start| start <= document.len());
        let (start, mut scratch) = (start.ok_or_else(|| value_error!("end is out of bounds"))?, TextBuf::new());
        let scanned = json::scan_string(document.text(), start, strict, &mut scratch);
        scanned.map(IntoObj::into_obj).map_err(|error| scanner::syntax_error(document, error))
    }
}
