//! `cargo xtask random`: runs random programs with krait and with CPython, and compares what they print.
//!
//! Invariant: a seed decides its program, so a difference can be reproduced from the seed alone.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use pico_args::Arguments;

use crate::process::measure;
use crate::{Filter, krait_to_test, locate, repository};

/// How many programs share a process.
const BATCH: u64 = 20;

pub fn run(mut arguments: Arguments) -> Result<()> {
    let python = locate(arguments.value_from_str("--python")?)?;
    let first: u64 = arguments.opt_value_from_str("--first")?.unwrap_or(0);
    let end = first + arguments.opt_value_from_str("--seeds")?.unwrap_or(200);
    let krait = krait_to_test(&mut arguments)?;
    ensure!(Filter::new(arguments)?.0.is_empty(), "this command takes only options");
    let agree = |first: u64, count: u64| -> Result<bool> {
        let options = ["--run".to_owned(), first.to_string(), count.to_string()];
        let wanted = generator(&python, &options)?;
        Ok(generator(&krait, &options).is_ok_and(|got| got == wanted))
    };
    let mut differences = 0;
    for start in (first..end).step_by(BATCH as usize) {
        let batch = start..end.min(start + BATCH);
        if agree(start, batch.end - start)? {
            continue;
        }
        let before = differences;
        for seed in batch.clone() {
            if !agree(seed, 1)? {
                let path = repository().join(format!("target/random_{seed}.py"));
                fs::write(&path, generator(&python, &[seed.to_string()])?)?;
                println!("seed {seed} differs: {}", path.display());
                differences += 1;
            }
        }
        if differences == before {
            println!("seeds {batch:?} differ, but only when they share a process");
            differences += 1;
        }
    }
    ensure!(differences == 0, "{differences} of {} programs differ", end - first);
    println!("{} programs agree", end - first);
    Ok(())
}

fn generator(interpreter: &Path, options: &[String]) -> Result<Vec<u8>> {
    let script = repository().join("tools/random_program.py");
    Ok(measure(Command::new(interpreter).args(["-B", "-W", "ignore"]).arg(script).args(options))?.output)
}
