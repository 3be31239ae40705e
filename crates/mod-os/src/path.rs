//! Paths and file descriptors as parameters.
//!
//! Invariant: a path that was given as bytes gives results as bytes, and any other gives strings.

use std::ffi::{CStr, CString};

use krait_builtins_text::{fs_decode, fs_encode};
use krait_mod_io::fs_path;
use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::exception::os_error;

use crate::call::{Status, attempt};

pub struct Path {
    /// The string or bytes that errors name.
    pub object: Obj,
    pub text: CString,
}

fn encode(path: &Obj) -> PyResult<Vec<u8>> {
    let bytes = path.cast::<Str>().map_or_else(|| Ok(path.parse::<&Bytes>()?.to_vec()), fs_encode);
    bytes.inspect(|bytes| krait_mod_io::note_path(bytes))
}

/// A string, bytes or a path-like object as a C string.
pub fn c_string(value: &Obj) -> PyResult<CString> {
    CString::new(encode(&fs_path(value)?)?).map_err(|_| value_error!("embedded null byte"))
}

impl Path {
    fn parse(value: &Obj, parameter: Parameter, accepted: &str) -> PyResult<Self> {
        let names = || parameter.names().map_or((String::new(), "path"), |(function, name)| (function + ": ", name));
        let is_path_like = || value.class().lookup(name!("__fspath__")).is_some_and(|method| !method.is_none());
        if !value.is_a::<Str>() && !value.is_a::<Bytes>() && !is_path_like() {
            let (function, name) = names();
            return Err(type_error!("{function}{name} should be {accepted}, not {}", value.class().name()));
        }
        let object = fs_path(value)?;
        let text = CString::new(encode(&object)?)
            .map_err(|_| value_error!("{}embedded null character in {}", names().0, names().1))?;
        Ok(Self { object, text })
    }

    /// Makes a blocking call on the path, whose errors name it.
    pub fn call<T: Status>(&self, mut call: impl FnMut(&CStr) -> T + Send) -> PyResult<T> {
        let text = self.text.as_c_str();
        attempt(&mut || call(text))?.map_err(|error| os_error(&error, Some(&self.object), None))
    }

    /// Like [`Self::call`], on two paths.
    pub fn call_with(&self, other: &Self, mut call: impl FnMut(&CStr, &CStr) -> i32 + Send) -> PyResult<()> {
        let (first, second) = (self.text.as_c_str(), other.text.as_c_str());
        let outcome = attempt(&mut || call(first, second))?;
        outcome.map(drop).map_err(|error| os_error(&error, Some(&self.object), Some(&other.object)))
    }
}

/// A name of the same kind, bytes or string, as `model`.
pub fn name_like(model: &Obj, name: &[u8]) -> Obj {
    if model.is_a::<Bytes>() { Bytes::new(name).into() } else { fs_decode(name).into() }
}

impl FromArg<'_> for Path {
    fn from_arg(value: &Obj, parameter: Parameter) -> PyResult<Self> {
        Self::parse(value, parameter, "string, bytes or os.PathLike")
    }
}

/// A file, by path or by descriptor.
pub enum Target {
    Path(Path),
    Open(i32),
}

impl FromArg<'_> for Target {
    fn from_arg(value: &Obj, parameter: Parameter) -> PyResult<Self> {
        match value.has_index() {
            true => descriptor_number(value).map(Self::Open),
            false => Path::parse(value, parameter, "string, bytes, os.PathLike or integer").map(Self::Path),
        }
    }
}

impl Target {
    /// The working directory.
    pub fn here() -> Self {
        Self::Path(Path { object: ".".into_obj(), text: c".".into() })
    }

    pub fn to_obj(&self) -> Obj {
        match self {
            Self::Path(path) => path.object.clone(),
            Self::Open(fd) => fd.into_obj(),
        }
    }

    /// Makes one of two blocking calls, whose errors name the target.
    pub fn call(
        &self,
        by_path: impl FnMut(&CStr) -> i32 + Send,
        mut by_descriptor: impl FnMut(i32) -> i32 + Send,
    ) -> PyResult<i32> {
        match self {
            Self::Path(path) => path.call(by_path),
            &Self::Open(fd) => {
                attempt(&mut || by_descriptor(fd))?.map_err(|error| os_error(&error, Some(&fd.into_obj()), None))
            }
        }
    }

    /// The directory and the flags for a call of the `at` family. A descriptor allows neither.
    pub fn relative(&self, function: &str, dir_fd: Option<At>, follow_symlinks: bool) -> PyResult<(i32, i32)> {
        match self {
            Self::Open(_) if dir_fd.is_some() => Err(value_error!("{function}: can't specify both dir_fd and fd")),
            Self::Open(_) if !follow_symlinks => {
                Err(value_error!("{function}: cannot use fd and follow_symlinks together"))
            }
            _ => Ok((at(dir_fd), if follow_symlinks { 0 } else { libc::AT_SYMLINK_NOFOLLOW })),
        }
    }
}

fn descriptor_number(value: &Obj) -> PyResult<i32> {
    if value.as_bool().is_some() {
        interpreter().warn(&exc::RuntimeWarning, "bool is used as a file descriptor")?;
    }
    let number = value.to_clamped()?;
    let bound = if number < 0 { "less than minimum" } else { "greater than maximum" };
    number.try_into().map_err(|_| error!(OverflowError, "fd is {bound}"))
}

/// A `dir_fd` parameter.
#[derive(Clone, Copy)]
pub struct At(i32);

impl FromArg<'_> for At {
    fn from_arg(value: &Obj, _: Parameter) -> PyResult<Self> {
        match value.has_index() {
            true => descriptor_number(value).map(Self),
            false => Err(type_error!("argument should be integer or None, not {}", value.class().name())),
        }
    }
}

impl At {
    /// The descriptor as audit events give it.
    pub fn for_audit(dir_fd: Option<Self>) -> i32 {
        dir_fd.map_or(-1, |at| at.0)
    }
}

/// The directory that relative paths start from.
pub fn at(dir_fd: Option<At>) -> i32 {
    dir_fd.map_or(libc::AT_FDCWD, |at| at.0)
}

/// A descriptor, or an object with a `fileno` method.
#[derive(Clone, Copy)]
pub struct FileNo(pub i32);

impl FromArg<'_> for FileNo {
    fn from_arg(value: &Obj, _: Parameter) -> PyResult<Self> {
        let number = if value.is_a::<Int>() {
            descriptor_number(value)?
        } else {
            let method = value.find_attr(name!("fileno"))?;
            let result =
                method.ok_or_else(|| type_error!("argument must be an int, or have a fileno() method."))?.call(&[])?;
            if result.is_a::<Int>() { result.parse()? } else { Err(type_error!("fileno() returned a non-integer"))? }
        };
        if number < 0 {
            Err(value_error!("file descriptor cannot be a negative integer ({number})"))
        } else {
            Ok(Self(number))
        }
    }
}

/// A user or group id; -1 stands for "unchanged".
#[derive(Clone, Copy)]
pub struct Id(pub u32);

impl FromArg<'_> for Id {
    fn from_arg(value: &Obj, parameter: Parameter) -> PyResult<Self> {
        let kind = if parameter.names().is_some_and(|(_, name)| name.contains("gid")) { "gid" } else { "uid" };
        if !value.has_index() {
            return Err(type_error!("{kind} should be integer, not {}", value.class().name()));
        }
        match value.to_clamped()? {
            ..-1 => Err(error!(OverflowError, "{kind} is less than minimum")),
            id @ -1..0xffff_ffff => Ok(Self(id as u32)),
            _ => Err(error!(OverflowError, "{kind} is greater than maximum")),
        }
    }
}
