//! Rewrites the linker script that puts the functions which most programs run side by side.
//!
//! The system maps an executable in runs of pages, so scattered functions would bring nearly all
//! of it into memory. A stale script costs memory only: names that no longer exist match nothing.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

/// Functions that lie together. Data lies between the groups, which makes each a mapping of its own.
struct Group {
    section: &'static str,
    before: &'static str,
    /// Patterns for what it holds whether or not a command runs it.
    always: &'static str,
    commands: &'static [&'static [&'static str]],
}

const GROUPS: [Group; 2] = [
    Group {
        section: ".text.start",
        before: ".gcc_except_table",
        always: "*(.text.*_ZN8krait_vm3run* .text.main) *crt*.o(.text .text.*) *mimalloc*(.text .text.*) *compiler_builtins*(.text.*)
*cpuid*(.text .text.*) *psm*(.text .text.*) *pthread_atfork*(.text .text.*) *(.text.ossl_cleanup_destructor)",
        commands: &[&["-c", "pass"]],
    },
    Group {
        section: ".text.common",
        before: ".eh_frame_hdr",
        always: "*(.text.*krait_builtins_containers* .text.*krait_compiler*codegen* .text.*krait_vm*generator*)",
        commands: &[
            &["-c", COMMON],
            &["examples/frames.py"],
            &["-B", "-m", "examples.frames"],
            &["tests/diff/machine/prompt_release.py"],
            &["tests/diff/machine/number_edges.py"],
            &["tests/diff/machine/attribute_sites.py"],
        ],
    },
];

const COMMON: &str =
    "import argparse, array, collections, dataclasses, fractions, functools, itertools, math, random, re, time, typing
import site
parser = argparse.ArgumentParser()
parser.add_argument('--size', type=int, default=1)
parser.parse_args([])
compile(argparse.__loader__.get_source('argparse'), '', 'exec')
point = dataclasses.make_dataclass('Point', ['x', 'y'])(random.random(), math.sqrt(2) ** 3)
print(point, sorted({1, 2} | {3}), sum(x * x for x in range(9)), 10**30 // 7, max(zip('ab', [1, 2])), time.perf_counter())";

fn binary() -> std::path::PathBuf {
    crate::repository().join("target/release/krait")
}

/// The Rust functions that a program runs. A name's hash, which changes from build to build, is left out.
fn functions_run(command: &[&str]) -> Result<BTreeSet<String>> {
    let trace = crate::repository().join("target/layout.callgrind");
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no"])
        .arg(format!("--callgrind-out-file={}", trace.display()));
    let output = valgrind.arg(binary()).args(command).current_dir(crate::repository()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let pattern = |symbol: &str| match symbol.strip_prefix("_ZN") {
        Some(name) => Some(format!("{}17h", name.rsplit_once("17h")?.0)),
        // Rust's own library names each crate by a hash.
        None => Some(symbol.strip_prefix("_R")?.split('_').map(without_crate_hash).collect::<Vec<_>>().join("_")),
    };
    let trace = fs::read_to_string(trace)?;
    let run: BTreeSet<_> = trace.lines().filter_map(|line| line.strip_prefix("fn=")?.split('\'').next()).collect();
    // Equal functions are merged, and their section may go by any of the names at that address.
    let symbols = String::from_utf8(Command::new("nm").arg(binary()).output()?.stdout)?;
    let symbols = || symbols.lines().filter_map(|line| Some((line.split_once(' ')?.0, line.rsplit_once(' ')?.1)));
    let addresses: BTreeSet<_> = symbols().filter(|(_, name)| run.contains(name)).map(|(address, _)| address).collect();
    Ok(symbols().filter(|(address, _)| addresses.contains(address)).filter_map(|(_, name)| pattern(name)).collect())
}

fn without_crate_hash(part: &str) -> String {
    part.rsplit_once("Cs")
        .filter(|(_, hash)| hash.len() >= 10)
        .map_or(part.to_owned(), |(before, _)| format!("{before}Cs*"))
}

pub fn run() -> Result<()> {
    let (mut script, mut seen) = (String::from("/* Written by `cargo xtask layout`. */\n"), BTreeSet::new());
    for Group { section, before, always, commands } in GROUPS {
        writeln!(script, "SECTIONS {{ {section} : {{\n{always}")?;
        let run = commands.iter().map(|command| functions_run(command)).collect::<Result<Vec<_>>>()?;
        for name in run.into_iter().flatten().collect::<BTreeSet<_>>() {
            if !name.starts_with("8krait_vm3run") && seen.insert(name.clone()) {
                writeln!(script, "*(.text.*{name}*)")?;
            }
        }
        writeln!(script, "}} }} INSERT BEFORE {before};")?;
    }
    script += "SECTIONS { .library : { *(.rodata.*krait_stdlib7ARCHIVE*) } } INSERT AFTER .text;\n";
    Ok(fs::write(crate::repository().join("crates/krait/layout.ld"), script)?)
}
