//! Runs one process to its end, and measures it.
//!
//! Invariant: a measurement comes only from a process that exited with status 0.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub struct Measurement {
    pub seconds: f64,
    pub peak_megabytes: f64,
    pub output: Vec<u8>,
}

/// Collects standard output; standard error goes to ours.
pub fn measure(command: &mut Command) -> Result<Measurement> {
    command.env("LC_ALL", "C.UTF-8").stdin(Stdio::null()).stdout(Stdio::piped());
    let started = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let mut output = Vec::new();
    child.stdout.take().context("standard output is not a pipe")?.read_to_end(&mut output)?;
    let (status, usage) = wait(child)?;
    let seconds = started.elapsed().as_secs_f64();
    ensure!(status == 0, "{command:?} failed (wait status {status})");
    let units_per_megabyte = if cfg!(target_os = "macos") { 1024.0 * 1024.0 } else { 1024.0 };
    Ok(Measurement { seconds, peak_megabytes: usage.ru_maxrss as f64 / units_per_megabyte, output })
}

/// Like `Child::wait`, which does not report peak memory.
#[allow(unsafe_code)]
fn wait(child: Child) -> io::Result<(i32, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, so all zeros is a valid value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers refer to live locals, and owning `child` keeps anyone else from waiting for it.
    if unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((status, usage))
}
