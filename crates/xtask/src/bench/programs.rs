//! The programs that are timed.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail, ensure};

use crate::{repository, scripts};

/// Start-up is so short that it needs more runs for a steady figure.
const START_UP_REPEATS: usize = 10;

pub struct Program {
    pub suite: String,
    pub name: String,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(&'static str, OsString)>,
    pub runs: usize,
}

pub fn own(runs: usize) -> Result<Vec<Program>> {
    let program = |suite: &str, name: &str, arguments, runs| Program {
        suite: suite.to_owned(),
        name: name.to_owned(),
        arguments,
        environment: Vec::new(),
        runs,
    };
    let repeats = runs.saturating_mul(START_UP_REPEATS);
    let mut programs = vec![program("start-up", "start-up", vec!["-c".into(), "pass".into()], repeats)];
    for script in scripts(&repository().join("benchmarks"))? {
        let name = script.file_stem().unwrap_or_default().to_string_lossy();
        programs.push(program("frames", &name, vec![script.clone().into()], runs));
    }
    Ok(programs)
}

/// The programs listed in `programs.tsv`, each run for a fixed number of loops by our stand-in for pyperf.
pub fn of_pyperformance(site: &Path, runs: usize, scale: usize) -> Result<Vec<Program>> {
    let harness = repository().join("benchmarks/pyperformance");
    let sources = site.join("pyperformance/data-files/benchmarks");
    ensure!(sources.is_dir(), "pyperformance is not installed in {}", site.display());
    let import_path = env::join_paths([&harness, site])?;
    let parse = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [suite, name, loops, script, options @ ..] = fields.as_slice() else {
            bail!("bad line in programs.tsv: {line}")
        };
        let script = sources.join(format!("bm_{script}/run_benchmark.py"));
        Ok(Program {
            suite: suite.to_string(),
            name: name.to_string(),
            arguments: [script.into()].into_iter().chain(options.iter().map(OsString::from)).collect(),
            environment: vec![
                ("PYTHONPATH", import_path.clone()),
                ("BENCH_NAME", name.into()),
                ("BENCH_LOOPS", (loops.parse::<usize>()? * scale).to_string().into()),
            ],
            runs,
        })
    };
    fs::read_to_string(harness.join("programs.tsv"))?.lines().skip(1).map(parse).collect()
}
