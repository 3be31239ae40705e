//! Rewrites the profile that guides the optimisation of a release.
//!
//! A stale profile costs speed only: a function that has changed, or that another compiler builds, goes without.
//! Invariant: no program that `cargo xtask bench` puts in its table is among those that are run here.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use pico_args::Arguments;

use crate::{entries, repository, scripts};

/// CPython's tests of the library that reach native code which the other programs miss.
const TESTS: &str = "frames language test_array test_collections test_csv test_datetime test_decimal test_deque \
    test_functools test_heapq test_json test_math test_memoryio test_os test_pickle test_random test_re test_socket \
    test_sqlite3 test_struct test_xml_etree";

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.current_dir(repository()).stdout(Stdio::null()).status();
    ensure!(status.with_context(|| format!("cannot run {command:?}"))?.success(), "{command:?} failed");
    Ok(())
}

fn train(krait: &Path, tests: &Path) -> Result<()> {
    for mode in ["on", "off"] {
        let run = || {
            let mut command = Command::new(krait);
            command.env("KRAIT_JIT", mode).arg("-B");
            command
        };
        for folder in ["benchmarks/training", "benchmarks/layout"] {
            scripts(&repository().join(folder))?.iter().try_for_each(|script| succeed(run().arg(script)))?;
        }
        succeed(run().arg("benchmarks/operations/run.py").args([krait, krait]))?;
    }
    succeed(Command::new(krait).arg("tests/extensions/run.py"))?;
    let mut conformance = Command::new(std::env::current_exe()?);
    conformance.arg("conformance").arg("--krait").arg(krait).arg("--tests").arg(tests).args(TESTS.split_whitespace());
    // A test that fails has still run.
    conformance.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    Ok(())
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    let tests = std::path::absolute(arguments.value_from_str::<_, PathBuf>("--tests")?)?;
    let target = repository().join("target/instrumented");
    let counts = target.join("counts");
    let mut build = Command::new(env!("CARGO"));
    build.env("KRAIT_PROFILE_FLAG", format!("-Cprofile-generate={}", counts.display()));
    succeed(build.args(["build", "--release", "--target-dir"]).arg(&target))?;
    if counts.exists() {
        fs::remove_dir_all(&counts)?;
    }
    train(&target.join("release/krait"), &tests)?;
    let libraries = Command::new("rustc").args(["--print", "target-libdir"]).output()?.stdout;
    let merger = Path::new(String::from_utf8(libraries)?.trim()).with_file_name("bin/llvm-profdata");
    succeed(
        Command::new(merger).args(["merge", "--sparse", "--output=.cargo/release.profdata"]).args(entries(&counts)?),
    )
}
