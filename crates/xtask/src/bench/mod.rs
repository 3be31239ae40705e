//! `cargo xtask bench`: times whole processes, start-up and warm-up included, beside CPython.
//!
//! Invariant: a program counts only if it succeeds on every interpreter and prints the same on each.

pub mod chart;
mod programs;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use programs::Program;

use crate::process::{Measurement, measure};
use crate::{Filter, build_krait, locate, repository};

/// A title for the table, and the words of a command.
struct Interpreter(String, Vec<String>);

/// An interpreter's figures relative to CPython's: above 1 is faster, and larger.
#[derive(Clone, Copy)]
struct Ratios {
    speed: f64,
    memory: f64,
}

fn parse_peer(text: &str) -> Result<Interpreter> {
    let (title, command) = text.split_once('=').context("expected TITLE=COMMAND")?;
    ensure!(!command.trim().is_empty(), "the command is empty");
    Ok(Interpreter(title.to_owned(), command.split_whitespace().map(str::to_owned).collect()))
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    let python = locate(arguments.value_from_str("--python")?)?;
    let krait: Option<PathBuf> = arguments.opt_value_from_str("--krait")?;
    let site: Option<PathBuf> = arguments.opt_value_from_str("--pyperformance")?;
    let peers = arguments.values_from_fn("--peer", parse_peer)?;
    let runs = arguments.opt_value_from_str("--runs")?.unwrap_or(2);
    let scale = arguments.opt_value_from_str("--scale")?.unwrap_or(1);
    let operations = arguments.contains("--operations");
    let filter = Filter::new(arguments)?;
    let krait = krait.map_or_else(|| build_krait("release"), locate)?;
    if operations {
        let mut command = Command::new(&python);
        command.arg(repository().join("benchmarks/operations/run.py")).args([&python, &krait]).args(filter.0);
        ensure!(command.status()?.success(), "an operation failed");
        return Ok(());
    }

    let mut programs = programs::own(runs)?;
    if let Some(site) = site {
        programs.extend(programs::of_pyperformance(&std::path::absolute(site)?, runs, scale)?);
    }
    programs.retain(|program| filter.selects(&program.name) || filter.selects(&program.suite));
    ensure!(!programs.is_empty(), "no program has such a name");
    let own = [("CPython 3.14", python), ("krait", krait)];
    let own = own.map(|(title, path)| Interpreter(title.to_owned(), vec![path.display().to_string()]));
    print_table(&programs, &own.into_iter().chain(peers).collect::<Vec<_>>())
}

/// The first interpreter is the one that the others are compared with.
fn print_table(programs: &[Program], interpreters: &[Interpreter]) -> Result<()> {
    let titles: Vec<_> = interpreters.iter().map(|interpreter| interpreter.0.as_str()).collect();
    println!("| Program | {} |\n| --- |{}", titles.join(" | "), " ---: |".repeat(titles.len()));
    let mut all = Vec::new();
    for suite in programs.chunk_by(|a, b| a.suite == b.suite) {
        let rows = suite.iter().map(|program| print_row(program, interpreters)).collect::<Result<Vec<_>>>()?;
        if rows.len() > 1 {
            print_means(&suite[0].suite, &rows);
            all.extend(rows);
        }
    }
    if !all.is_empty() {
        print_means("all", &all);
    }
    Ok(())
}

fn print_row(program: &Program, interpreters: &[Interpreter]) -> Result<Vec<Ratios>> {
    let fastest = fastest_runs(program, interpreters).with_context(|| program.name.clone())?;
    let Measurement { seconds, peak_megabytes, .. } = fastest[0];
    print!("| {} | {seconds:.3} s, {peak_megabytes:.0} MB |", program.name);
    let compare = |own: &Measurement| {
        print!(" {:.2}x, {:.0} MB |", seconds / own.seconds, own.peak_megabytes);
        Ratios { speed: seconds / own.seconds, memory: own.peak_megabytes / peak_megabytes }
    };
    let ratios = fastest[1..].iter().map(compare).collect();
    println!();
    Ok(ratios)
}

fn print_means(suite: &str, rows: &[Vec<Ratios>]) {
    let mean = |column: usize, figure: fn(Ratios) -> f64| {
        (rows.iter().map(|row| figure(row[column]).ln()).sum::<f64>() / rows.len() as f64).exp()
    };
    let cell = |column| format!(" **{:.2}x**, {:.2} |", mean(column, |own| own.speed), mean(column, |own| own.memory));
    println!("| **{suite} ({})** | |{}", rows.len(), (0..rows[0].len()).map(cell).collect::<String>());
}

/// Runs the interpreters in turn, so that all meet the same noise.
fn fastest_runs(program: &Program, interpreters: &[Interpreter]) -> Result<Vec<Measurement>> {
    ensure!(program.runs > 0, "--runs must be at least 1");
    let mut fastest: Vec<Measurement> = Vec::new();
    for (index, Interpreter(title, words)) in (0..program.runs).flat_map(|_| interpreters.iter().enumerate()) {
        let mut command = Command::new(&words[0]);
        let run = measure(command.args(&words[1..]).args(&program.arguments).envs(program.environment.clone()))?;
        ensure!(fastest.first().is_none_or(|first| first.output == run.output), "{title} prints something else");
        ensure!(program.suite == "start-up" || !run.output.is_empty(), "the program printed nothing");
        match fastest.get_mut(index) {
            Some(best) if run.seconds < best.seconds => *best = run,
            Some(_) => {}
            None => fastest.push(run),
        }
    }
    Ok(fastest)
}
