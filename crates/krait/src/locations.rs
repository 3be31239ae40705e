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

pub fn fill(sys: &Ref<Module>, config: &Config) -> PyResult<()> {
    let real = std::env::current_exe()?;
    let (executable, base) = (executable(config).unwrap_or_else(|| real.clone()), prefix_of(&real));
    let environment = Some(prefix_of(&executable)).filter(|prefix| prefix.join("pyvenv.cfg").exists());
    sys.set("executable", text(&executable))?;
    sys.set("_base_executable", text(if environment.is_some() { &real } else { &executable }))?;
    ["base_prefix", "base_exec_prefix"].into_iter().try_for_each(|name| sys.set(name, text(base)))?;
    ["prefix", "exec_prefix"].into_iter().try_for_each(|name| sys.set(name, text(environment.unwrap_or(base))))?;
    sys.set("_home", ())?;
    let library = library_folder(base);
    sys.set("_stdlib_dir", text(&library))?;
    let added = config.variable("PYTHONPATH");
    let added =
        added.iter().flat_map(std::env::split_paths).filter_map(|folder| absolute(Path::new(".").join(folder)).ok());
    sys.set("path", added.chain([library]).map(text).collect::<Vec<_>>())
}
