//! Development chores, run as `cargo xtask COMMAND`.
//!
//! Invariant: a command works from any folder, and takes the reference CPython as an argument.
#![deny(unsafe_code)]

mod bench;
mod conformance;
mod dist;
mod layout;
mod process;
mod profile;
mod random;
mod record;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use pico_args::Arguments;

const USAGE: &str = "\
cargo xtask bench --python PATH [--pyperformance DIR | --operations] [OPTION...] [NAME...]
    Time krait beside CPython on start-up and benchmarks/*.py, and print a Markdown table.
    --pyperformance DIR  also time the programs of the pyperformance package installed in DIR
    --scale N            run N times as many of pyperformance's loops
    --peer TITLE=COMMAND also time this interpreter; may be repeated
    --operations         instead time single operations (benchmarks/operations), worst first
    --krait PATH         time this binary instead of building target/release/krait
    --runs N             keep the fastest of N runs (default 2)
    NAME...              only the programs or suites whose name contains one of these

cargo xtask chart
    Draw docs/speed.svg from the table in docs/performance.md.

cargo xtask conformance --tests FOLDER [--krait PATH] [--timeout SECONDS] [NAME...]
    Run CPython's regression tests, and compare with tests/conformance/expected_failures.txt.
    --tests FOLDER       CPython 3.14's Lib/test
    --krait PATH         test this binary instead of building target/quick/krait
    --timeout SECONDS    for one module (default 400)
    NAME...              groups or modules (default: frames language)

cargo xtask dist [--krait PATH]
    Build a release, and pack it with the manual and the licences in target/dist/krait-VERSION-MACHINE.tar.gz.
    --krait PATH         pack this binary instead of building target/release/krait

cargo xtask layout
    Rewrite crates/krait/layout.ld from runs of target/release/krait. Needs valgrind.

cargo xtask profile --tests FOLDER
    Rewrite .cargo/release.profdata from runs of an instrumented build. Needs `rustup component add llvm-tools`.
    --tests FOLDER       CPython 3.14's Lib/test

cargo xtask random --python PATH [--krait PATH] [--seeds N] [--first SEED]
    Compare krait with CPython on N random programs (default 200), and save those that differ in target/.

cargo xtask record --python PATH [NAME...]
    Rewrite tests/diff/**/*.out with what CPython prints.
    NAME...              only the scripts whose path contains one of these
";

fn main() -> Result<()> {
    let mut arguments = Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        print!("{USAGE}");
        return Ok(());
    }
    match arguments.subcommand()?.as_deref() {
        Some("bench") => bench::run(arguments),
        Some("chart") => bench::chart::run(),
        Some("conformance") => conformance::run(arguments),
        Some("dist") => dist::run(arguments),
        Some("layout") => layout::run(),
        Some("profile") => profile::run(arguments),
        Some("random") => random::run(arguments),
        Some("record") => record::run(arguments),
        _ => bail!("expected a command\n\n{USAGE}"),
    }
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate lies in crates/")
}

/// Makes a program's path independent of the working folder; a bare name is left for `PATH` to find.
fn locate(program: PathBuf) -> Result<PathBuf> {
    Ok(if program.components().count() > 1 { std::path::absolute(program)? } else { program })
}

/// The binary that `--krait` names, or else a new build with the `quick` profile.
fn krait_to_test(arguments: &mut Arguments) -> Result<PathBuf> {
    arguments.opt_value_from_str("--krait")?.map_or_else(|| build_krait("quick"), locate)
}

fn build_krait(profile: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    ensure!(
        cargo.args(["build", "--profile", profile]).current_dir(repository()).status()?.success(),
        "the build failed"
    );
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(repository().join(target).join(profile).join("krait"))
}

/// The trailing arguments, which narrow a command to the names that contain one of them.
struct Filter(Vec<String>);

impl Filter {
    fn new(arguments: Arguments) -> Result<Self> {
        let words: Vec<String> = arguments.finish().iter().map(|word| word.to_string_lossy().into_owned()).collect();
        if let Some(option) = words.iter().find(|word| word.starts_with('-')) {
            bail!("unknown option {option}\n\n{USAGE}");
        }
        Ok(Self(words))
    }

    fn selects(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|word| name.contains(word))
    }
}

/// The entries of a folder, sorted.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The Python files directly in a folder, sorted.
fn scripts(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(entries(folder)?.into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "py")).collect())
}
