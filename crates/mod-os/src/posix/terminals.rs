//! The functions of `posix` that make pseudo-terminals.

use krait_object::prelude::*;

use super::descriptors::open_terminal;
use super::process::fork_and_warn;
use crate::call::check;
use crate::path::FileNo;
use crate::sys;

#[py_functions]
impl Terminals {
    /// Fork, with a new pseudo-terminal for the child. Return what fork does, and the terminal's main end.
    fn forkpty() -> PyResult<(i32, i32)> {
        interpreter().audit("os.forkpty", Tuple::empty)?;
        let (main, subsidiary) = open_terminal()?;
        let child = fork_and_warn("forkpty");
        if matches!(child, Ok(0)) {
            sys::close(main);
            check(sys::login_tty(subsidiary)).inspect_err(|_| sys::_exit(1))?;
            return Ok((0, -1));
        }
        sys::close(subsidiary);
        child.map(|child| (child, main)).inspect_err(|_| _ = sys::close(main))
    }

    /// Open the main end of a new pseudo-terminal.
    fn posix_openpt(oflag: i32) -> PyResult<i32> {
        check(sys::posix_openpt(oflag | libc::O_CLOEXEC))
    }

    /// Give this user the other end of a pseudo-terminal.
    fn grantpt(fd: FileNo) -> PyResult<()> {
        check(sys::grantpt(fd.0)).map(drop)
    }

    /// Allow the other end of a pseudo-terminal to be opened.
    fn unlockpt(fd: FileNo) -> PyResult<()> {
        check(sys::unlockpt(fd.0)).map(drop)
    }

    /// The path of the other end of a pseudo-terminal.
    fn ptsname(fd: FileNo) -> PyResult<Ref<Str>> {
        let mut path = [0; 256];
        // SAFETY: the pointer and the length describe the array.
        match unsafe { libc::ptsname_r(fd.0, path.as_mut_ptr(), path.len()) } {
            0 => Ok(sys::decode_array(&path)),
            number => Err(std::io::Error::from_raw_os_error(number).into()),
        }
    }

    /// Whether a GUI toolkit wants to run while the prompt waits. Only an extension module could ask for that.
    fn _is_inputhook_installed() -> bool {
        false
    }

    /// The path of the controlling terminal.
    fn ctermid() -> &'static str {
        "/dev/tty"
    }
}
