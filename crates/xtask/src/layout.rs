//! Rewrites the linker script that puts the functions which most programs run side by side.
//!
//! The system maps an executable in runs of pages, so scattered functions would bring nearly all
//! of it into memory. A stale script costs memory only: names that no longer exist match nothing.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

/// Programs in order of how common their needs are.
const PROGRAMS: [&str; 2] = [
    "pass",
    "import argparse, array, collections, dataclasses, fractions, functools, itertools, math, random, re, time, typing
argparse.ArgumentParser().parse_args([])
compile(argparse.__loader__.get_source('argparse'), '', 'exec')
point = dataclasses.make_dataclass('Point', ['x', 'y'])(random.random(), math.sqrt(2) ** 3)
print(point, sorted({1, 2} | {3}), sum(x * x for x in range(9)), 10**30 // 7, max(zip('ab', [1, 2])), time.time())",
];

/// The Rust functions that a program runs, without the hashes that change from build to build.
fn functions_run(program: &str) -> Result<Vec<String>> {
    let trace = crate::repository().join("target/layout.callgrind");
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no"])
        .arg(format!("--callgrind-out-file={}", trace.display()));
    let output = valgrind.arg(crate::repository().join("target/release/krait")).args(["-c", program]).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let trace = fs::read_to_string(trace)?;
    let names = trace.lines().filter_map(|line| line.strip_prefix("fn=_ZN")?.rsplit_once("17h"));
    let mut names: Vec<_> = names.map(|(name, _)| name.to_owned()).collect();
    names.sort();
    Ok(names)
}

pub fn run() -> Result<()> {
    let mut script = String::from("/* Written by `cargo xtask layout`. */\nSECTIONS { .text.common : {\n");
    let mut seen = HashSet::new();
    script += "*(.text._ZN8krait_vm3run* .text.*mi_*)\n";
    for program in PROGRAMS {
        for name in functions_run(program)?
            .into_iter()
            .filter(|name| !name.starts_with("8krait_vm3run") && seen.insert(name.clone()))
        {
            writeln!(script, "*(.text.*{name}17h*)")?;
        }
    }
    Ok(fs::write(crate::repository().join("crates/krait/layout.ld"), script + "} } INSERT BEFORE .text;\n")?)
}
