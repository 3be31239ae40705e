//! Gets source text out of a string or bytes, and reports errors and warnings against it.
//!
//! Invariant: a coding declaration counts only in bytes, and only on the first two lines.

use std::borrow::Cow;

use krait_compiler::{ErrorKind, SyntaxError, Warning};
use krait_object::prelude::*;
use krait_object::types::Buffer;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Where source came from, for error messages.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub filename: &'a Ref<Str>,
    /// The source, or `None` to quote lines from the file.
    pub text: Option<&'a str>,
}

pub(crate) fn filename_of(path: &Obj) -> PyResult<Ref<Str>> {
    let plain = path.is_a::<Str>() || path.is_a::<Bytes>();
    let path =
        if plain { path.clone() } else { path.call_special(name!("__fspath__"), &[])?.unwrap_or_else(|| path.clone()) };
    match (path.cast::<Str>(), path.cast::<Bytes>()) {
        (Some(text), _) if text.text().iter().any(|point| point == 0) => Err(value_error!("embedded null character")),
        (Some(text), _) => Ok(text.clone()),
        (_, Some(bytes)) => filename_of(krait_builtins_text::fs_decode(bytes).as_obj()),
        _ => Err(type_error!("expected str, bytes or os.PathLike object, not {}", path.class().name())),
    }
}

/// The text of `source`, or `None` if it is neither a string nor a buffer.
pub(crate) fn text_of<'a>(source: &'a Obj, filename: &Ref<Str>) -> PyResult<Option<Cow<'a, str>>> {
    if let Some(text) = source.cast::<Str>() {
        return Ok(Some(text.as_str()?.into()));
    }
    Buffer::find(source)?.map(|bytes| decode(bytes.to_vec(), filename).map(Cow::Owned)).transpose()
}

fn declared_encoding(bytes: &[u8]) -> Option<String> {
    let lines = bytes.split_inclusive(|byte| b"\r\n".contains(byte)).scan(0, |previous, line| {
        let completes_break = std::mem::replace(previous, line[line.len() - 1]) == b'\r' && line == b"\n";
        Some((!completes_break).then(|| line.trim_ascii_start()))
    });
    let mut comments = lines.flatten().take(2).take_while(|line| matches!(line, [] | [b'#', ..]));
    comments.find_map(|comment| {
        String::from_utf8_lossy(comment).split("coding").skip(1).find_map(|after| {
            let name = after.strip_prefix([':', '='])?.trim_start_matches([' ', '\t']);
            let name = name.split(|each: char| !each.is_ascii_alphanumeric() && !"-_.".contains(each)).next()?;
            (!name.is_empty()).then(|| normal_name(name))
        })
    })
}

/// Accepts the suffixes that editors add, as in `utf-8-unix`.
fn normal_name(name: &str) -> String {
    let folded = name.to_ascii_lowercase().replace('_', "-") + "-";
    let families = [
        ("utf-8-", "utf-8"),
        ("latin-1-", "iso-8859-1"),
        ("iso-8859-1-", "iso-8859-1"),
        ("iso-latin-1-", "iso-8859-1"),
    ];
    families.into_iter().find(|family| folded.starts_with(family.0)).map_or(name, |family| family.1).to_owned()
}

fn decode(mut bytes: Vec<u8>, filename: &Ref<Str>) -> PyResult<String> {
    let fail = |message: Obj, line: usize, column: i64, text: Option<String>| {
        let end = (line > 0).then_some((line, column)).unzip();
        exc::SyntaxError.with_args((message, (filename.clone(), line, column, text, end.0, end.1)))
    };
    let has_mark = bytes.starts_with(BYTE_ORDER_MARK);
    if has_mark {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    let declared = declared_encoding(&bytes);
    match declared.as_deref() {
        None | Some("utf-8") => {}
        Some(other) if has_mark => {
            let source = String::from_utf8_lossy(&bytes);
            let (line, text) = (1..).zip(source.lines()).find(|(_, text)| text.contains("coding")).unwrap_or((0, ""));
            return Err(fail(format!("encoding problem: {other} with BOM").into_obj(), line, 0, Some(text.to_owned())));
        }
        Some(other) => {
            return match krait_builtins_text::decode(&bytes, other, "strict")
                .and_then(|text| Ok(text.as_str()?.to_owned()))
            {
                Err(error) if error.matches(&exc::LookupError) || error.matches(&exc::ValueError) => {
                    Err(fail(error.as_obj().str()?.into(), 0, -1, None))
                }
                result => result,
            };
        }
    }
    String::from_utf8(bytes).map_err(|error| {
        let (before, after) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        let column = String::from_utf8_lossy(before).rsplit('\n').next().map_or(0, |start| start.chars().count()) + 1;
        let text = String::from_utf8_lossy(error.as_bytes()).lines().nth(line - 1).map(str::to_owned);
        let place =
            if filename.text().get(0) == Some(b'<'.into()) { String::new() } else { format!(" in file {filename}") };
        let message = match declared.is_some() || has_mark {
            true => format!(
                "'utf-8' codec can't decode byte 0x{:02x} in position {}: invalid utf-8",
                after[0],
                before.len()
            ),
            false => format!(
                "Non-UTF-8 code starting with '\\x{:02x}'{place} on line {line}, but no encoding declared; see \
                 https://peps.python.org/pep-0263/ for details",
                after[0]
            ),
        };
        fail(message.into_obj(), line, column as i64, text)
    })
}

impl Origin<'_> {
    fn line(self, number: i32) -> Option<String> {
        let index = usize::try_from(number).ok()?.checked_sub(1)?;
        let from_file = || {
            let path = std::path::Path::new(self.filename.as_str().ok()?);
            decode(std::fs::read(Some(path).filter(|path| path.is_file())?).ok()?, self.filename).ok()
        };
        let text = self.text.map_or_else(from_file, |text| Some(text.to_owned()))?;
        text.replace("\r\n", "\n").replace('\r', "\n").split_inclusive('\n').nth(index).map(str::to_owned)
    }

    pub fn raise(self, error: &SyntaxError) -> Exc {
        let message = error.message.as_str();
        let class = match error.kind {
            ErrorKind::Syntax => &exc::SyntaxError,
            ErrorKind::Indentation => &exc::IndentationError,
            ErrorKind::Tab => &exc::TabError,
            ErrorKind::Incomplete => &exc::_IncompleteInputError,
            ErrorKind::TooDeep => return exc::RecursionError.with(message),
            ErrorKind::TooComplex => return exc::MemoryError.with(message),
            ErrorKind::InvalidTree => return exc::ValueError.with(message),
        };
        if error.line < 0 {
            return class.with(message);
        }
        let text = error.text.clone().or_else(|| self.line(error.line));
        let place = [
            self.filename.to_obj(),
            error.line.into_obj(),
            error.column.into_obj(),
            text.into_obj(),
            error.end_line.into_obj(),
            error.end_column.into_obj(),
        ];
        let exception = class.with_args((message, Tuple::new(place)));
        // `traceback` reads the source from here to suggest keywords.
        match self.text.map(|text| exception.as_obj().set_attr(name!("_metadata"), &(0, 0, text).into_obj())) {
            Some(Err(failure)) => failure,
            _ => exception,
        }
    }

    /// Issues the warnings of a stage of the compiler, and then raises its error.
    pub fn report<T>(self, warnings: Vec<Warning>, result: krait_compiler::Result<T>) -> PyResult<T> {
        for Warning { message, error } in warnings {
            let arguments = [
                message.into_obj(),
                exc::SyntaxWarning.class().to_obj(),
                self.filename.to_obj(),
                error.line.into_obj(),
            ];
            match interpreter().import_from("_warnings", name!("warn_explicit"))?.call(&arguments) {
                Err(raised) if raised.matches(&exc::SyntaxWarning) => return Err(self.raise(&error)),
                other => other?,
            };
        }
        result.map_err(|error| self.raise(&error))
    }
}
