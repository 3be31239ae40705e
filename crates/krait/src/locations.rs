//! Where the executable is, and the prefixes and the search path that follow from that.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf, absolute};

use krait_mod_sys::sys::LIBRARY_FOLDER;
use krait_object::prelude::*;
use krait_stdlib::folder;

use crate::command_line::Config;

pub fn text(path: impl AsRef<OsStr>) -> Obj {
    krait_builtins_text::fs_decode(path.as_ref().as_bytes()).into()
}

/// The executable as it was started, with links left as they are, so that a venv's is its own.
fn executable(config: &Config) -> Option<PathBuf> {
    let command = config.original_arguments.first()?;
    if command.as_bytes().contains(&b'/') {
        return absolute(command).ok();
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(command)).find(|path| path.is_file())
}

fn prefix_of(executable: &Path) -> &Path {
    executable.ancestors().nth(2).unwrap_or(Path::new("/"))
}

/// The installation's own copy of the library if it has one, or else one that is unpacked when a program names it.
fn library_folder(prefix: &Path) -> PathBuf {
    let installed = prefix.join(LIBRARY_FOLDER);
    let Some(root) = (!folder::is_unpacked(&installed)).then(folder::root).flatten() else { return installed };
    let library = folder::under(&root);
    let target = library.clone();
    // If this fails, the call that needed the files reports them missing, and the loader still has their source.
    krait_mod_io::fill_on_demand(root.as_os_str().as_bytes(), Box::new(move || drop(folder::unpack(&target))));
    library
}

/// The interpreter that made a venv. Its executable links to that, or else is a copy and its settings name it.
fn base_executable(environment: &Path, real: &Path) -> Option<PathBuf> {
    if !real.starts_with(environment.canonicalize().ok()?) {
        return None;
    }
    let settings = std::fs::read_to_string(environment.join("pyvenv.cfg")).ok()?;
    let setting = |key: &str| {
        settings
            .lines()
            .filter_map(|line| line.split_once('='))
            .find(|pair| pair.0.trim() == key)
            .map(|pair| Path::new(pair.1.trim()))
    };
    let home = setting("home")?;
    let named = [real.file_name()?, OsStr::new("krait"), OsStr::new("python3")].map(|name| home.join(name));
    named.into_iter().chain(setting("executable").map(Into::into)).find(|path| path.is_file())
}

pub fn fill(sys: &Ref<Module>, config: &Config) -> PyResult<()> {
    let named = executable(config);
    // Without /proc, the command's name is all there is to go by.
    let real = std::env::current_exe().ok().or_else(|| named.as_ref()?.canonicalize().ok()).unwrap_or_default();
    let executable = named.unwrap_or_else(|| real.clone());
    let home = config.variable("PYTHONHOME").map(|home| std::env::split_paths(&home).collect::<Vec<_>>());
    let environment =
        executable.ancestors().skip(1).take(2).find(|prefix| home.is_none() && prefix.join("pyvenv.cfg").exists());
    let original = environment.and_then(|environment| base_executable(environment, &real)).unwrap_or(real);
    let base = prefix_of(&original);
    sys.set("executable", text(&executable))?;
    sys.set("_base_executable", text(if environment.is_some() { &original } else { &executable }))?;
    let chosen = [home.as_ref().and_then(|home| home.first()), home.as_ref().and_then(|home| home.last())];
    for (name, chosen) in ["prefix", "exec_prefix"].into_iter().zip(chosen) {
        let prefix = chosen.map_or(base, PathBuf::as_path);
        sys.set(&format!("base_{name}"), text(prefix))?;
        sys.set(name, text(environment.unwrap_or(prefix)))?;
    }
    config.variable("PYTHONPLATLIBDIR").map_or(Ok(()), |name| sys.set("platlibdir", text(name)))?;
    sys.set("_home", ())?;
    let library = library_folder(base);
    sys.set("_stdlib_dir", text(&library))?;
    let added = config.variable("PYTHONPATH");
    let added =
        added.iter().flat_map(std::env::split_paths).filter_map(|folder| absolute(Path::new(".").join(folder)).ok());
    sys.set("path", added.chain([library]).map(text).collect::<Vec<_>>())
}
