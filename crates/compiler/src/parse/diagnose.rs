//! Reports the first error that the parser found.

use ruff_python_ast as ruff;
use ruff_python_parser::Parsed;

use super::source::Source;
use crate::{Options, Result, Warning};

pub(super) fn check(source: &Source, parsed: &Parsed<ruff::Mod>, _: &Options, _: &mut Vec<Warning>) -> Result<()> {
    let unsupported = parsed.unsupported_syntax_errors().first().map(|error| error.range);
    match parsed.errors().first().map(|error| error.location).or(unsupported) {
        Some(range) => Err(source.error_at(range, "invalid syntax")),
        None => Ok(()),
    }
}
