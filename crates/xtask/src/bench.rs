//! `cargo xtask bench`: times whole processes, start-up and warm-up included, beside CPython.
//!
//! Invariant: a program counts only if it succeeds on both interpreters and prints the same on both.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use pico_args::Arguments;

use crate::process::{Measurement, measure};
use crate::{Filter, build_krait, locate, repository, scripts};

/// Start-up is so short that it needs more runs for a steady figure.
const START_UP_REPEATS: usize = 10;

#[derive(Default)]
struct Program {
    suite: &'static str,
    name: String,
    arguments: Vec<OsString>,
    environment: Vec<(&'static str, OsString)>,
    runs: usize,
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    let python = locate(arguments.value_from_str("--python")?)?;
    let krait: Option<PathBuf> = arguments.opt_value_from_str("--krait")?;
    let site: Option<PathBuf> = arguments.opt_value_from_str("--pyperformance")?;
    let runs = arguments.opt_value_from_str("--runs")?.unwrap_or(3);
    let operations = arguments.contains("--operations");
    let filter = Filter::new(arguments)?;
    if operations {
        let (script, krait) =
            (repository().join("benchmarks/operations/run.py"), krait.map_or_else(|| build_krait("release"), locate)?);
        ensure!(
            Command::new(&python).arg(script).args([&python, &krait]).args(filter.0).status()?.success(),
            "an operation failed"
        );
        return Ok(());
    }

    let mut programs = own_programs(runs)?;
    if let Some(site) = site {
        programs.extend(pyperformance_programs(&std::path::absolute(site)?, runs)?);
    }
    programs.retain(|program| filter.selects(&program.name) || filter.selects(program.suite));
    ensure!(!programs.is_empty(), "no program has such a name");
    let krait = krait.map_or_else(|| build_krait("release"), locate)?;

    println!("| Program | CPython (s) | krait (s) | Speed-up | CPython (MB) | krait (MB) | Memory ratio |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut failures = 0;
    for suite in programs.chunk_by(|a, b| a.suite == b.suite) {
        let ratios: Vec<_> = suite.iter().filter_map(|program| report(program, &python, &krait)).collect();
        failures += suite.len() - ratios.len();
        if ratios.len() > 1 {
            let speed = geometric_mean(ratios.iter().map(|ratio| ratio.speed));
            let memory = geometric_mean(ratios.iter().map(|ratio| ratio.memory));
            let title = format!("{}, geometric mean of {}", suite[0].suite, ratios.len());
            println!("| **{title}** | | | **{speed:.2}x** | | | **{memory:.2}x** |");
        }
    }
    ensure!(failures == 0, "{failures} of {} programs failed", programs.len());
    Ok(())
}

fn own_programs(runs: usize) -> Result<Vec<Program>> {
    let mut programs = vec![Program {
        suite: "start-up",
        name: "start-up (`-c pass`)".to_owned(),
        arguments: vec!["-c".into(), "pass".into()],
        runs: runs.saturating_mul(START_UP_REPEATS),
        ..Program::default()
    }];
    for script in scripts(&repository().join("benchmarks"))? {
        let name = script.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        programs.push(Program {
            suite: "benchmarks",
            name,
            arguments: vec![script.into()],
            runs,
            ..Program::default()
        });
    }
    Ok(programs)
}

/// The programs listed in `core.tsv`, each run for a fixed number of loops by our stand-in for pyperf.
fn pyperformance_programs(site: &Path, runs: usize) -> Result<Vec<Program>> {
    let harness = repository().join("benchmarks/pyperformance");
    let sources = site.join("pyperformance/data-files/benchmarks");
    ensure!(sources.is_dir(), "pyperformance is not installed in {}", site.display());
    let import_path = env::join_paths([&harness, site])?;
    let parse = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [name, loops, script, options @ ..] = fields.as_slice() else { bail!("bad line in core.tsv: {line}") };
        let script = sources.join(format!("bm_{script}/run_benchmark.py"));
        Ok(Program {
            suite: "pyperformance",
            name: name.to_string(),
            arguments: [script.into()].into_iter().chain(options.iter().map(OsString::from)).collect(),
            environment: vec![
                ("PYTHONPATH", import_path.clone()),
                ("BENCH_NAME", name.into()),
                ("BENCH_LOOPS", loops.into()),
            ],
            runs,
        })
    };
    fs::read_to_string(harness.join("core.tsv"))?.lines().skip(1).map(parse).collect()
}

/// krait's figures relative to CPython's: above 1 is faster, and larger.
struct Ratios {
    speed: f64,
    memory: f64,
}

/// Prints one row of the table.
fn report(program: &Program, python: &Path, krait: &Path) -> Option<Ratios> {
    match compare(program, python, krait) {
        Ok((theirs, ours)) => {
            let (speed, memory) = (theirs.seconds / ours.seconds, ours.peak_megabytes / theirs.peak_megabytes);
            println!(
                "| {} | {:.3} | {:.3} | {speed:.2}x | {:.0} | {:.0} | {memory:.2}x |",
                program.name, theirs.seconds, ours.seconds, theirs.peak_megabytes, ours.peak_megabytes
            );
            Some(Ratios { speed, memory })
        }
        Err(error) => {
            eprintln!("{}: {error:#}", program.name);
            println!("| {} | | | failed | | | |", program.name);
            None
        }
    }
}

/// Runs the two in turn, so that both meet the same noise, and keeps each one's fastest run.
fn compare(program: &Program, python: &Path, krait: &Path) -> Result<(Measurement, Measurement)> {
    let run_on =
        |interpreter| measure(Command::new(interpreter).args(&program.arguments).envs(program.environment.clone()));
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..program.runs {
        let (their_run, our_run) = (run_on(python)?, run_on(krait)?);
        ensure!(their_run.output == our_run.output, "krait's output differs from CPython's");
        ensure!(program.suite == "start-up" || !their_run.output.is_empty(), "the program printed nothing");
        theirs.push(their_run);
        ours.push(our_run);
    }
    let fastest = |runs: Vec<Measurement>| runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds));
    fastest(theirs).zip(fastest(ours)).context("--runs must be at least 1")
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
