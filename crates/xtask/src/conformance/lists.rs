//! Reads the lists in `tests/conformance`: the groups of modules, and the expected failures.
//!
//! Invariant: both are paragraphs, each a heading in `#` lines and then words. A heading is a group's name, or the
//! reason why tests fail.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::repository;

const GROUPS: &str = "tests/conformance/groups.txt";
pub const EXPECTED_FAILURES: &str = "tests/conformance/expected_failures.txt";

fn paragraphs(path: &str) -> Result<Vec<(String, Vec<String>)>> {
    let text = fs::read_to_string(repository().join(path)).with_context(|| format!("cannot read {path}"))?;
    let parse = |paragraph: &str| {
        let heading: String = paragraph.lines().filter_map(|line| line.strip_prefix('#')).collect();
        let words = paragraph.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        ensure!(!heading.trim().is_empty(), "{path}: this paragraph needs a # line:\n{paragraph}");
        Ok((heading.trim().to_owned(), words.map(str::to_owned).collect()))
    };
    text.trim().split("\n\n").map(parse).collect()
}

/// The modules that these groups and modules stand for, each with the prefix `test_`.
pub fn modules(names: &[String]) -> Result<Vec<String>> {
    let groups = paragraphs(GROUPS)?;
    let expanded = names.iter().flat_map(|name| {
        groups.iter().find(|(group, _)| group == name).map_or(std::slice::from_ref(name), |(_, members)| members)
    });
    Ok(expanded.map(|name| format!("test_{}", name.strip_prefix("test_").unwrap_or(name))).collect())
}

pub struct ExpectedFailures(Vec<String>);

impl ExpectedFailures {
    pub fn read() -> Result<Self> {
        Ok(Self(paragraphs(EXPECTED_FAILURES)?.into_iter().flat_map(|(_, patterns)| patterns).collect()))
    }

    pub fn pattern_for(&self, test: &str) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|pattern| matches(pattern, test))
    }
}

/// A `*` in the pattern stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(start)
        .is_some_and(|text| (0..=text.len()).filter_map(|at| text.get(at..)).any(|text| matches(rest, text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_the_whole_name() {
        assert!(matches("test_a.*.test_b*", "test_a.Case.test_b") && matches("*", ""));
        assert!(!matches("test_a.*.test_b", "test_a.Case.test_bc") && !matches("test_a", "test_a.Case"));
    }

    #[test]
    fn the_lists_are_well_formed() {
        ExpectedFailures::read().unwrap();
        let modules = modules(&["frames".into(), "test_os".into(), "re".into()]).unwrap();
        assert!(
            modules.contains(&"test_generators".into()) && modules.ends_with(&["test_os".into(), "test_re".into()])
        );
    }
}
