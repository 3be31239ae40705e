//! The words of `-X jit`.

use std::sync::OnceLock;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub off: bool,
    /// Compile almost at once, and wait for the result.
    pub eager: bool,
    /// As `eager`, and leave machine code at every few statements, as if a guard had failed.
    pub stress: bool,
    /// Report each unit, and the exits from it, on standard error.
    pub log: bool,
    /// Print each unit's IR too.
    pub ir: bool,
    /// Name machine code for `perf`.
    pub perf: bool,
    /// Makes the allocator give back what it holds unused, of which compiling leaves much.
    pub trim_memory: Option<fn()>,
}

static OPTIONS: OnceLock<Options> = OnceLock::new();

impl Options {
    /// Reads words that commas separate.
    pub fn parse(words: &str) -> Result<Self, String> {
        let mut options = Self::default();
        for word in words.split(',') {
            match word {
                "on" | "1" => {}
                "off" | "0" => options.off = true,
                "eager" => options.eager = true,
                "stress" => (options.eager, options.stress) = (true, true),
                "log" => options.log = true,
                "ir" => (options.log, options.ir) = (true, true),
                "perf" => options.perf = true,
                _ => return Err(format!("jit takes on, off, eager, stress, log, ir and perf, not '{word}'")),
            }
        }
        Ok(options)
    }
}

pub fn set(options: Options) {
    OPTIONS.get_or_init(|| options);
}

pub fn options() -> Options {
    OPTIONS.get().copied().unwrap_or_default()
}
