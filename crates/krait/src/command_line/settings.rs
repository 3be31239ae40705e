//! The settings that take a value, from an `-X` option or its variable.
//!
//! Invariant: every value is checked before the interpreter starts, and a bad one stops it with the setting's name.

use super::Config;

#[derive(Default)]
pub struct Settings {
    pub hash_seed: Option<u64>,
    pub utf8: Option<bool>,
    pub int_max_str_digits: Option<i32>,
    pub cpu_count: Option<i32>,
    pub import_time: u8,
    /// How many frames `tracemalloc` keeps from the start, or zero.
    pub traced_frames: u16,
    pub keeps_lock: Option<bool>,
    pub threads_inherit_context: bool,
    pub context_aware_warnings: bool,
}

fn switch(value: &str) -> Option<bool> {
    ["0", "1"].iter().position(|known| *known == value).map(|position| position == 1)
}

impl Config {
    fn checked<T>(
        &self,
        option: &str,
        variable: &str,
        rule: &str,
        parse: fn(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let complaint = || match self.extended(option, "") {
            Some(_) => format!("invalid -X {option} option value: it must be {rule}"),
            None => format!("invalid {variable} environment variable value: it must be {rule}"),
        };
        self.extended(option, variable).map(|value| parse(&value).ok_or_else(complaint)).transpose()
    }
}

impl Settings {
    pub fn read(config: &Config) -> Result<Self, String> {
        let seed = |value: &str| {
            if value == "random" { Some(None) } else { value.parse::<u32>().ok().map(|seed| Some(seed.into())) }
        };
        let digits = |value: &str| value.parse().ok().filter(|&digits| digits == 0 || digits >= 640);
        let processors = |value: &str| {
            if value == "default" { Some(None) } else { value.parse().ok().filter(|&count| count > 0).map(Some) }
        };
        let detail = |value: &str| u8::try_from(value.parse::<i64>().unwrap_or(1)).ok().filter(|&level| level <= 2);
        let flag = |option, variable| config.checked(option, variable, "0 or 1", switch);
        Ok(Self {
            hash_seed: match config.count('R') {
                0 => config
                    .checked("", "PYTHONHASHSEED", "\"random\" or an integer in range [0; 4294967295]", seed)?
                    .flatten(),
                _ => None,
            },
            utf8: flag("utf8", "PYTHONUTF8")?,
            int_max_str_digits: config.checked(
                "int_max_str_digits",
                "PYTHONINTMAXSTRDIGITS",
                "at least 640, or 0 for no limit",
                digits,
            )?,
            cpu_count: config
                .checked("cpu_count", "PYTHON_CPU_COUNT", "greater than 0, or \"default\"", processors)?
                .flatten(),
            import_time: config.checked("importtime", "PYTHONPROFILEIMPORTTIME", "0, 1 or 2", detail)?.unwrap_or(0),
            traced_frames: config
                .checked("tracemalloc", "PYTHONTRACEMALLOC", "a number of frames up to 65535", |value| {
                    if value.is_empty() { Some(1) } else { value.parse().ok() }
                })?
                .unwrap_or(0),
            keeps_lock: config.checked("gil", "PYTHON_GIL", "1, since the lock cannot be disabled", |value| {
                switch(value).filter(|&on| on)
            })?,
            threads_inherit_context: flag("thread_inherit_context", "PYTHON_THREAD_INHERIT_CONTEXT")?.unwrap_or(false),
            context_aware_warnings: flag("context_aware_warnings", "PYTHON_CONTEXT_AWARE_WARNINGS")?.unwrap_or(false),
        })
    }
}
