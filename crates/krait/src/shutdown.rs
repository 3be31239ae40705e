//! Ends an interpreter: threads, exit functions, finalizers, and the last of the output.
//!
//! Objects are finalized but not freed, which would only delay the end of the process.

use krait_mod_sys::{signal, sys};
use krait_object::memory::collector::COLLECTOR;
use krait_object::prelude::*;

use crate::program::Ending;

/// The status when standard output could not be written.
const OUTPUT_LOST: u8 = 120;

/// An exception with the places it passed through, for when the interpreter cannot report it.
pub fn describe(error: &Exc) -> String {
    let text = error.as_obj().str().map(|text| text.to_string()).unwrap_or_default();
    format!("{}: {text}\n{}", error.as_obj().class().name(), sys::bare_traceback(&error.traceback.get().into_obj()))
}

pub fn finish(ending: Ending) -> u8 {
    if let Some(threading) = interpreter().modules.get_name(name!("threading"))
        && let Err(error) = threading.call_method(name!("_shutdown"), &[])
    {
        interpreter().report_unraisable(error, "Exception ignored on threading shutdown", None);
    }
    krait_mod_runtime::run_exit_functions();
    let mut flushed = sys::flush_standard_streams();
    interpreter().finalizing.set(true);
    interpreter().abandon_other_threads();
    drop(interpreter().modules.remove(name!("__main__").as_obj()));
    let standard = ["__stdin__", "__stdout__", "__stderr__", "stdin", "stdout", "stderr"]
        .map(|name| interpreter().sys.get_str(name).unwrap_or_default());
    COLLECTOR.finalize_all(&standard);
    flushed = flushed && sys::flush_standard_streams();
    for stream in &standard[1..3] {
        drop(stream.call_method(name!("flush"), &[]));
    }
    match ending {
        Ending::Interrupted => {
            signal::die_of_interrupt();
            128 + libc::SIGINT as u8
        }
        Ending::Status(status) if flushed => status,
        Ending::Status(_) => OUTPUT_LOST,
    }
}
