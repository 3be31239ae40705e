//! Runs one module of CPython's tests in a scratch folder, and goes on with the next test after a crash or a hang.
//!
//! Invariant: `tools/run_test_module.py` logs each test before it starts, so the log names the one that crashed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};

use crate::repository;

const MOST_RESTARTS: usize = 8;

/// Runs its arguments in a network namespace where only loopback exists.
const LOOPBACK_ONLY: [&str; 6] = ["unshare", "--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    Skipped,
    Failed(String),
    Crashed(String),
}

pub struct Runner {
    krait: PathBuf,
    /// The folder that holds the package `test`.
    search_path: PathBuf,
    timeout: Duration,
    launcher: &'static [&'static str],
}

impl Runner {
    pub fn new(krait: PathBuf, tests: &Path, timeout: Duration) -> Self {
        let probe = Command::new(LOOPBACK_ONLY[0]).args(&LOOPBACK_ONLY[1..]).arg("true").output();
        let can_isolate = probe.is_ok_and(|probe| probe.status.success());
        if !can_isolate {
            println!("note: `unshare --net` with `ip` does not work here, so the tests share the machine's network");
        }
        let launcher: &[&str] = if can_isolate { &LOOPBACK_ONLY } else { &["env"] };
        Self { krait, search_path: tests.parent().unwrap_or(tests).into(), timeout, launcher }
    }

    /// Each test's name and outcome.
    pub fn run(&self, module: &str) -> Result<Vec<(String, Outcome)>> {
        let scratch = env::temp_dir().join(format!("krait-conformance-{}-{module}", std::process::id()));
        fs::create_dir(&scratch)?;
        let outcomes = self.run_in(&scratch, module);
        drop(fs::remove_dir_all(&scratch));
        outcomes
    }

    fn run_in(&self, scratch: &Path, module: &str) -> Result<Vec<(String, Outcome)>> {
        let mut crashes = BTreeMap::new();
        let mut log = String::new();
        for _ in 0..=MOST_RESTARTS {
            let status = self.start_and_wait(scratch, module)?;
            let known = log.len();
            log = fs::read_to_string(scratch.join("log")).unwrap_or_default();
            let last = log[known..].lines().last().unwrap_or_default();
            if last == "end" && status.is_some_and(|status| status.success()) {
                break;
            }
            let output = String::from_utf8_lossy(&fs::read(scratch.join("output"))?).into_owned();
            let ending = status.map_or("timed out".into(), |status| status.to_string());
            let culprit = last.strip_prefix("start\t");
            let how = format!("{ending}: {}", output.trim().lines().last().unwrap_or("no message"));
            crashes.insert(culprit.unwrap_or(module).to_owned(), Outcome::Crashed(how));
            if culprit.is_none() {
                break;
            }
        }
        let outcomes = log.lines().filter_map(|line| match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
            ["pass", test, _] => Some((test.to_owned(), Outcome::Passed)),
            ["skip", test, _] => Some((test.to_owned(), Outcome::Skipped)),
            ["fail", test, why] => Some((test.to_owned(), Outcome::Failed(why.into()))),
            _ => None,
        });
        Ok(outcomes.chain(crashes).collect())
    }

    /// The exit status, or `None` after the timeout. Whatever the tests leave running is ended.
    #[allow(unsafe_code)]
    fn start_and_wait(&self, scratch: &Path, module: &str) -> Result<Option<ExitStatus>> {
        let (output, folder) = (File::create(scratch.join("output"))?, scratch.join("work"));
        fs::create_dir_all(&folder)?;
        let mut command = Command::new(self.launcher[0]);
        command.args(&self.launcher[1..]).arg(&self.krait).arg(repository().join("tools/run_test_module.py"));
        command.arg(module).arg(scratch.join("log")).current_dir(folder).process_group(0);
        command.env("PYTHONPATH", &self.search_path).env("LC_ALL", "C.UTF-8");
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let (mut child, started) = (command.spawn().context("cannot start krait")?, Instant::now());
        while child.try_wait()?.is_none() && started.elapsed() < self.timeout {
            thread::sleep(Duration::from_millis(10));
        }
        let status = child.try_wait()?;
        // SAFETY: the call takes no pointers.
        unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
        child.wait()?;
        Ok(status)
    }
}
