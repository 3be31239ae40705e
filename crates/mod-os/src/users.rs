//! `pwd` and `grp`: the databases of users and groups.
//!
//! Invariant: the C library's entry is copied before the interpreter lock is next released.

use krait_object::prelude::*;
use krait_object::struct_sequence;

use crate::path::{Id, c_string};
use crate::sys::decode;
use crate::values;

struct_sequence! {
    /// One user.
    User = "pwd.struct_passwd" { pw_name, pw_passwd, pw_uid, pw_gid, pw_gecos, pw_dir, pw_shell }
}

struct_sequence! {
    /// One group.
    Group = "grp.struct_group" { gr_name, gr_passwd, gr_gid, gr_mem }
}

pub fn init_pwd(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<User>().and_then(|()| module.add_functions::<Users>())
}

pub fn init_grp(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<Group>().and_then(|()| module.add_functions::<Groups>())
}

/// # Safety
/// The entry must be null, or have just come from the C library.
unsafe fn user(entry: *const libc::passwd) -> Option<PyResult<Obj>> {
    // SAFETY: by the caller's promise, the entry and its strings are valid.
    unsafe {
        let of = entry.as_ref()?;
        let [name, password, comment, home, shell] =
            [of.pw_name, of.pw_passwd, of.pw_gecos, of.pw_dir, of.pw_shell].map(|text| decode(text));
        Some(User::new(values![name, password, of.pw_uid, of.pw_gid, comment, home, shell]))
    }
}

/// # Safety
/// The entry must be null, or have just come from the C library.
unsafe fn group(entry: *const libc::group) -> Option<PyResult<Obj>> {
    // SAFETY: by the caller's promise, the entry and its strings are valid, and the members end in null.
    unsafe {
        let of = entry.as_ref()?;
        let members: Vec<_> = (0..).map_while(|at| decode(of.gr_mem.add(at).read_unaligned())).collect();
        Some(Group::new(values![decode(of.gr_name), decode(of.gr_passwd), of.gr_gid, members]))
    }
}

fn found(entry: Option<PyResult<Obj>>, complaint: &str, key: &Obj) -> PyResult<Obj> {
    entry.unwrap_or_else(|| Err(error!(KeyError, "{complaint} not found: {}", key.repr()?)))
}

#[py_functions]
impl Users {
    /// The user with an id; KeyError if there is none.
    fn getpwuid(uid: &Obj) -> PyResult<Obj> {
        let id = if uid.is_a::<Int>() { uid.parse::<Id>().ok() } else { Some(uid.parse()?) };
        // SAFETY: the entry is fresh.
        found(id.and_then(|id| unsafe { user(libc::getpwuid(id.0)) }), "getpwuid(): uid", uid)
    }

    /// The user with a name; KeyError if there is none.
    fn getpwnam(name: &Ref<Str>) -> PyResult<Obj> {
        // SAFETY: the name is a C string, and the entry is fresh.
        found(unsafe { user(libc::getpwnam(c_string(name.as_obj())?.as_ptr())) }, "getpwnam(): name", name.as_obj())
    }

    /// A list of all users.
    fn getpwall() -> PyResult<Vec<Obj>> {
        // SAFETY: each entry is fresh, and the interpreter lock keeps other walks out.
        unsafe {
            libc::setpwent();
            let users = std::iter::from_fn(|| user(libc::getpwent())).collect();
            libc::endpwent();
            users
        }
    }
}

#[py_functions]
impl Groups {
    /// The group with an id; KeyError if there is none.
    fn getgrgid(#[arg(named)] id: &Obj) -> PyResult<Obj> {
        // SAFETY: the entry is fresh.
        found(unsafe { group(libc::getgrgid(id.parse::<Id>()?.0)) }, "getgrgid(): gid", id)
    }

    /// The group with a name; KeyError if there is none.
    fn getgrnam(#[arg(named)] name: &Ref<Str>) -> PyResult<Obj> {
        // SAFETY: the name is a C string, and the entry is fresh.
        found(unsafe { group(libc::getgrnam(c_string(name.as_obj())?.as_ptr())) }, "getgrnam(): name", name.as_obj())
    }

    /// A list of all groups.
    fn getgrall() -> PyResult<Vec<Obj>> {
        // SAFETY: each entry is fresh, and the interpreter lock keeps other walks out.
        unsafe {
            libc::setgrent();
            let groups = std::iter::from_fn(|| group(libc::getgrent())).collect();
            libc::endgrent();
            groups
        }
    }
}
