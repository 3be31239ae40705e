//! The East Asian encodings: `_multibytecodec`, and the modules from which `encodings` gets each codec.

mod classes;
mod iso2022;
mod scheme;
mod table;

use classes::{Codec, IncrementalDecoder, IncrementalEncoder, StreamReader, StreamWriter};
use krait_object::prelude::*;

pub const CLASSES: ModuleDef = ModuleDef { name: "_multibytecodec", doc: "The bases of East Asian codecs.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<IncrementalEncoder>()?;
    module.add_class::<IncrementalDecoder>()?;
    module.add_class::<StreamReader>()?;
    module.add_class::<StreamWriter>()
}

/// One of the modules that has codecs. Each has them all.
pub const fn family(name: &'static str) -> ModuleDef {
    ModuleDef { name, doc: "East Asian codecs.", init: |module| module.add_functions::<Functions>() }
}

#[py_functions]
impl Functions {
    /// The codec with this name.
    fn getcodec(encoding: &Obj) -> PyResult<Ref<Codec>> {
        let name = encoding.cast::<Str>().ok_or_else(|| type_error!("encoding name must be a string."))?;
        let scheme =
            scheme::Scheme::named(name.as_str()?).ok_or_else(|| error!(LookupError, "no such codec is supported."))?;
        Ok(Ref::new(Codec { name: name.clone(), scheme }))
    }
}
