//! `cargo xtask conformance`: runs CPython's regression tests, unedited, and compares with the expected failures.
//!
//! Invariant: it succeeds only if nothing crashed, and every failure is listed with a reason.

mod lists;
mod module;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use pico_args::Arguments;

use self::lists::ExpectedFailures;
use self::module::{Outcome, Runner};
use crate::{Filter, krait_to_test};

pub fn run(mut arguments: Arguments) -> Result<()> {
    let tests = std::path::absolute(arguments.value_from_str::<_, PathBuf>("--tests")?)?;
    ensure!(tests.ends_with("test") && tests.join("support").is_dir(), "{} is not CPython's Lib/test", tests.display());
    let timeout = Duration::from_secs(arguments.opt_value_from_str("--timeout")?.unwrap_or(400));
    let runner = Runner::new(krait_to_test(&mut arguments)?, &tests, timeout);
    let mut names = Filter::new(arguments)?.0;
    if names.is_empty() {
        names = vec!["frames".into(), "language".into()];
    }
    let (queue, expected) = (Mutex::new(lists::modules(&names)?.into_iter()), ExpectedFailures::read()?);
    let work = || {
        let modules = std::iter::from_fn(|| queue.lock().expect("no worker panics").next());
        modules.map(|module| runner.run(&module)).collect::<Result<Vec<_>>>()
    };
    let jobs = thread::available_parallelism()?.get();
    let results = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("no worker panics")).collect::<Result<Vec<_>>>()
    })?;
    let mut results: Vec<_> = results.into_iter().flatten().flatten().collect();
    results.sort();
    report(&results, &expected)
}

fn report(results: &[(String, Outcome)], expected: &ExpectedFailures) -> Result<()> {
    let (mut passed, mut skipped, mut known, mut new, mut crashes) = (0, 0, 0, 0, 0);
    let (mut needed, mut passing) = (BTreeSet::new(), BTreeSet::new());
    for (test, outcome) in results {
        match (outcome, expected.pattern_for(test)) {
            (Outcome::Passed, pattern) => {
                passed += 1;
                passing.extend(pattern);
            }
            (Outcome::Skipped, _) => skipped += 1,
            (Outcome::Failed(_), Some(pattern)) => {
                known += 1;
                needed.insert(pattern);
            }
            (Outcome::Failed(why), None) => {
                new += 1;
                println!("newly failing: {test}: {why}");
            }
            (Outcome::Crashed(how), _) => {
                crashes += 1;
                println!("crash: {test}: {how}");
            }
        }
    }
    passing.difference(&needed).for_each(|pattern| println!("newly passing: {pattern}"));
    println!("{passed} passed, {skipped} skipped, {known} failed as expected, {new} newly failing, {crashes} crashes");
    ensure!(passed + known > 0, "no test ran");
    ensure!(new + crashes == 0, "fix these, or give the reason in {}", lists::EXPECTED_FAILURES);
    Ok(())
}
