//! Any text compiles or gives a syntax error, in each mode.
#![no_main]

use krait_compiler::{Mode, Options};

libfuzzer_sys::fuzz_target!(|source: &str| {
    for mode in [Mode::Exec, Mode::Eval, Mode::Single] {
        let options = Options { mode, allow_incomplete_input: mode == Mode::Single, ..Options::default() };
        if let Ok(compiled) = krait_compiler::compile(source, &options) {
            krait_bytecode::image::write(&compiled.code);
        }
    }
});
