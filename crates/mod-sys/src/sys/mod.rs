//! `sys`. What depends on the command line and the environment is added by the crate that starts the interpreter.
#![forbid(unsafe_code)]

mod facts;
mod functions;
mod hooks;
mod tools;

pub use facts::{Flags, LIBRARY_FOLDER, version};
pub use hooks::{
    bare_traceback, flush_standard_streams, print_error, report_unraisable, write_error, write_error_text,
};
use krait_object::prelude::*;

pub fn fill(sys: &Ref<Module>) -> PyResult<()> {
    sys.set("__doc__", "The interpreter's own variables and functions.")?;
    sys.add_functions::<functions::Functions>()?;
    sys.add_functions::<hooks::Hooks>()?;
    for hook in ["displayhook", "excepthook", "breakpointhook", "unraisablehook"] {
        sys.set(&format!("__{hook}__"), sys.dict().get_str(hook))?;
    }
    sys.set("modules", &interpreter().modules)?;
    sys.set("meta_path", List::new(Vec::new()))?;
    sys.set("path_hooks", List::new(Vec::new()))?;
    sys.set("path_importer_cache", Dict::new())?;
    tools::fill(sys)?;
    facts::fill(sys)
}
