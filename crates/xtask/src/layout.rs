//! Rewrites the linker script that puts the functions which most programs run side by side.
//!
//! The system maps an executable in runs of pages, so scattered functions would bring nearly all
//! of it into memory. A stale script costs memory only: names that no longer exist match nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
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
    /// What more of them run comes earlier.
    commands: &'static [&'static [&'static str]],
}

const GROUPS: [Group; 3] = [
    Group {
        section: ".text.start",
        before: ".gcc_except_table",
        always: "*(.text.*_ZN8krait_vm3run* .text.main) *crt*.o(.text .text.*) *mimalloc*(.text .text.*) *compiler_builtins*(.text.*)
*cpuid*(.text .text.*) *psm*(.text .text.*) *pthread_atfork*(.text .text.*) *(.text.ossl_cleanup_destructor)",
        commands: &[&["-Xjit=off", "-c", "pass"]],
    },
    Group {
        section: ".text.common",
        before: ".eh_frame_hdr",
        always: "",
        commands: &[
            &["-Xjit=off", "benchmarks/layout/script.py"],
            &["-Xjit=off", "benchmarks/layout/text.py"],
            &["-Xjit=off", "benchmarks/layout/application.py"],
            &["-Xjit=off", "benchmarks/layout/data.py"],
            &["-Xjit=off", "benchmarks/layout/tasks.py"],
        ],
    },
    Group {
        section: ".text.likely",
        before: ".text",
        always: "",
        commands: &[
            &["-Xjit=off", "examples/frames.py"],
            &["-Xjit=off", "tests/diff/machine/number_edges.py"],
            &["-Xjit=off", "tests/diff/machine/attribute_sites.py"],
            &["-Xjit=off", "tests/diff/jit/containers.py"],
        ],
    },
];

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
    let output = valgrind.arg(binary()).arg("-B").args(command).current_dir(crate::repository()).output()?;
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
        let mut users = BTreeMap::<String, Vec<usize>>::new();
        for (number, command) in commands.iter().enumerate() {
            functions_run(command)?.into_iter().for_each(|name| users.entry(name).or_default().push(number));
        }
        let mut names: Vec<_> = users.iter().collect();
        names.sort_by_key(|(_, users)| (Reverse(users.len()), *users));
        for (name, _) in names {
            if !name.starts_with("8krait_vm3run") && seen.insert(name.clone()) {
                writeln!(script, "*(.text.*{name}*)")?;
            }
        }
        writeln!(script, "}} }} INSERT BEFORE {before};")?;
    }
    script += "SECTIONS { .library : { *(.rodata.*krait_stdlib7ARCHIVE*) } } INSERT AFTER .text;\n";
    Ok(fs::write(crate::repository().join("crates/krait/layout.ld"), script)?)
}
