//! `open`, and the standard streams: builds the stack of layers that a mode asks for.
//!
//! Invariant: if a layer cannot be built, the file below it is closed again.

use std::cell::OnceCell;

use krait_builtins_text::CStr;
use krait_object::native::Members;
use krait_object::prelude::*;

use crate::DEFAULT_BUFFER_SIZE;
use crate::buffered::{BufferedRandom, BufferedReader, BufferedWriter};
use crate::file::{FileIO, fs_path};
use crate::support::both;
use crate::text::{Settings, TextIOWrapper, implied_encoding};

#[derive(Default)]
struct OpenFunction(OnceCell<Ref<NativeFunction>>);

/// The function object for `open`.
pub fn function() -> PyResult<&'static Ref<NativeFunction>> {
    let OpenFunction(function) = interpreter().state();
    Ok(function.get_or_init(|| {
        let function = NativeFunction::new(&Open::MEMBERS[0], none());
        function.module.set(Some(name!("_io").to_obj()));
        function
    }))
}

fn check_mode(mode: &str, settings: &Settings<'_>) -> PyResult<()> {
    if mode.char_indices().any(|(index, letter)| !"xrwa+tb".contains(letter) || mode[..index].contains(letter)) {
        return Err(value_error!("invalid mode: '{mode}'"));
    }
    let binary = mode.contains('b');
    let faults = [
        (binary && mode.contains('t'), "can't have text and binary mode at once"),
        (mode.matches(['x', 'r', 'w', 'a']).count() > 1, "must have exactly one of create/read/write/append mode"),
        (binary && settings.encoding.is_some(), "binary mode doesn't take an encoding argument"),
        (binary && settings.errors.is_some(), "binary mode doesn't take an errors argument"),
        (binary && settings.newline.is_some(), "binary mode doesn't take a newline argument"),
    ];
    faults.iter().find(|(is_so, _)| *is_so).map_or(Ok(()), |&(_, message)| Err(exc::ValueError.with(message)))
}

/// Puts a buffer on `raw`. A size below 2 stands for the default.
fn add_buffer(raw: &Ref<FileIO>, size: isize) -> PyResult<Obj> {
    let size = if size > 1 { size } else { raw._blksize().clamp(DEFAULT_BUFFER_SIZE, 8 << 20) as isize };
    match (raw.readable()?, raw.writable()?) {
        (true, true) => BufferedRandom::wrap(raw.as_obj(), size),
        (true, false) => BufferedReader::wrap(raw.as_obj(), size),
        (false, _) => BufferedWriter::wrap(raw.as_obj(), size),
    }
}

fn add_text(buffer: &Obj, mode: &str, settings: Settings<'_>) -> PyResult<Obj> {
    let text: Obj = TextIOWrapper::wrap(buffer, settings)?.into();
    text.set_attr(name!("mode"), &mode.into_obj()).map(|()| text)
}

/// `sys.stdin`, `sys.stdout` or `sys.stderr`; `None` if the descriptor is not open.
pub fn standard_stream(fd: i32, name: &str, encoding: &str, errors: &str, unbuffered: bool) -> PyResult<Obj> {
    let mode = if fd == 0 { "r" } else { "w" };
    let raw = match FileIO::open(&fd.into_obj(), mode, false, None) {
        Err(error) if error.field(0).small_int() == Some(libc::EBADF.into()) => return Ok(none()),
        raw => raw?,
    };
    raw.as_obj().set_attr(name!("name"), &name.into_obj())?;
    let buffer = if unbuffered && fd != 0 { raw.to_obj() } else { add_buffer(&raw, -1)? };
    let line_buffering = !unbuffered && (fd == 2 || raw._isatty_open_only()?);
    let (encoding, errors, newline) = (Some(encoding), Some(errors), Some("\n"));
    add_text(&buffer, mode, Settings { encoding, errors, newline, line_buffering, write_through: unbuffered })
}

#[py_functions]
impl Open {
    /// Opens a file, given by its path or its descriptor, and returns a stream.
    ///
    /// The mode has one of 'r' (read), 'w' (empty and write), 'x' (create) and 'a' (append); '+' to both read and
    /// write; and 'b' for bytes instead of text. buffering is 0 for none, 1 for lines, or a size. encoding, errors
    /// and newline apply to text. opener(path, flags) can supply the descriptor.
    fn open(
        #[arg(named)] file: &Obj,
        #[arg(default = "r")] mode: &str,
        #[arg(default = -1)] buffering: i32,
        #[arg(none)] encoding: Option<CStr<'_>>,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(none)] newline: Option<CStr<'_>>,
        #[arg(default = true)] closefd: bool,
        #[arg(none)] opener: Option<&Obj>,
    ) -> PyResult<Obj> {
        let file = if file.has_index() { file.clone() } else { fs_path(file)? };
        let [encoding, errors, newline] = [encoding, errors, newline].map(|name| name.map(|name| name.0));
        let (settings, binary) = (Settings { encoding, errors, newline, ..Settings::default() }, mode.contains('b'));
        check_mode(mode, &settings)?;
        if binary && buffering == 1 {
            let message =
                "line buffering (buffering=1) isn't supported in binary mode, the default buffer size will be used";
            interpreter().warn(&exc::RuntimeWarning, message)?;
        }
        let raw = FileIO::open(&file, &mode.replace(['t', 'b'], ""), closefd, opener)?;
        let mut outermost = raw.to_obj();
        let mut build = || {
            if buffering == 0 {
                return if binary { Ok(raw.to_obj()) } else { Err(value_error!("can't have unbuffered text I/O")) };
            }
            outermost = add_buffer(&raw, buffering as isize)?;
            if binary {
                return Ok(outermost.clone());
            }
            let line_buffering = buffering == 1 || (buffering < 0 && raw._isatty_open_only()?);
            add_text(&outermost, mode, Settings { line_buffering, ..settings })
        };
        build().or_else(|error| both(Err(error), outermost.call_method(name!("close"), &[])))
    }
}

#[py_functions]
impl Functions {
    /// Opens a file of code for reading, in binary mode.
    fn open_code(#[arg(named)] path: &Ref<Str>) -> PyResult<Obj> {
        Open::open(path.as_obj(), "rb", -1, None, None, None, true, None)
    }

    /// The encoding to pass to open: the one given, or else 'utf-8' in UTF-8 mode and 'locale' otherwise.
    fn text_encoding(encoding: Obj, #[arg(default = 2)] stacklevel: i32) -> PyResult<Obj> {
        if encoding.is_none() { implied_encoding(stacklevel).map(IntoObj::into_obj) } else { Ok(encoding) }
    }
}
