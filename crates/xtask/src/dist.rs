//! `cargo xtask dist`: packs a release archive.
//!
//! Invariant: the archive is written only after its binary has run from the staged folder, with an empty environment.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use serde_json::Value;

use crate::{build_krait, entries, locate, repository};

/// Imports the modules that depend on a bundled C library, and fails if one of those was linked dynamically instead.
const TRIAL: &str = "\
import ctypes.util, hashlib, ssl, zlib
shared = [path for path in ctypes.util.dllist() if any(name in path for name in ('libssl', 'libcrypto', 'libffi'))]
assert not shared, f'the binary needs {shared}; is OPENSSL_NO_VENDOR set?'";

/// How deep in a crate's source the licence of a C library that it bundles may lie.
const LICENCE_DEPTH: usize = 2;

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

fn copy_licences(from: &Path, to: &Path, depth: usize) -> Result<()> {
    for path in entries(from)? {
        let name = path.file_name().unwrap_or_default();
        let is_licence = ["LICENSE", "LICENCE", "COPYING", "NOTICE"]
            .iter()
            .any(|word| name.to_string_lossy().to_uppercase().contains(word));
        if path.is_dir() && depth > 0 {
            copy_licences(&path, &to.join(name), depth - 1)?;
        } else if path.is_file() && is_licence {
            fs::create_dir_all(to)?;
            fs::copy(&path, to.join(name))?;
        }
    }
    Ok(())
}

/// Gathers the licence files of every crate that the binary is built from, and lists the crates.
fn gather_licences(folder: &Path) -> Result<()> {
    let cargo =
        |arguments: &str| output(Command::new(env!("CARGO")).args(arguments.split(' ')).current_dir(repository()));
    let tree = String::from_utf8(cargo("tree --package krait-python --edges no-dev --prefix none")?)?;
    let used: BTreeSet<_> = tree
        .lines()
        .filter_map(|line| line.split_once(" v"))
        .map(|(name, rest)| (name, rest.split(' ').next()))
        .collect();
    let metadata: Value = serde_json::from_slice(&cargo("metadata --format-version 1 --filter-platform host-tuple")?)?;
    let mut index = String::new();
    for package in metadata["packages"].as_array().into_iter().flatten().filter(|package| !package["source"].is_null())
    {
        let [name, version, licence, manifest] =
            ["name", "version", "license", "manifest_path"].map(|key| package[key].as_str().unwrap_or("see its files"));
        if used.contains(&(name, Some(version))) {
            copy_licences(
                Path::new(manifest).parent().context("a manifest has a folder")?,
                &folder.join(format!("{name}-{version}")),
                LICENCE_DEPTH,
            )?;
            index += &format!("{name} {version}: {licence}\n");
        }
    }
    Ok(fs::write(folder.join("INDEX.txt"), index)?)
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    let binary = arguments.opt_value_from_str("--krait")?.map_or_else(|| build_krait("release"), locate)?;
    let name = format!("krait-{}-{}-{}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, std::env::consts::OS);
    let destination = repository().join("target/dist");
    let (stage, archive) = (destination.join(&name), destination.join(format!("{name}.tar.gz")));
    if stage.exists() {
        fs::remove_dir_all(&stage)?;
    }
    let (command, manual) = (stage.join("bin/krait"), stage.join("share/doc/krait"));
    [&stage.join("bin"), &manual.join("docs")].into_iter().try_for_each(fs::create_dir_all)?;
    fs::copy(binary, &command)?;
    output(Command::new(&command).env_clear().args(["-I", "-c", TRIAL]))?;
    let pages = entries(&repository().join("docs"))?.into_iter().filter(|page| page.is_file());
    for file in pages.chain(["README.md", "LICENSE"].map(|name| repository().join(name))) {
        fs::copy(&file, manual.join(file.strip_prefix(repository())?))?;
    }
    gather_licences(&manual.join("licenses"))?;
    output(
        Command::new("tar")
            .args(["--owner=0", "--group=0", "-czf"])
            .arg(&archive)
            .arg("-C")
            .arg(&destination)
            .arg(&name),
    )?;
    println!("{}", archive.display());
    Ok(())
}
