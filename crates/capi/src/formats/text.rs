//! `PyUnicode_FromFormat`, and the errors, warnings and output that it words.

use super::{Rest, next_byte, skip};
use crate::api::errors::{raised, warn};
use crate::prelude::*;

#[derive(Default)]
struct Directive {
    left: bool,
    zeros: bool,
    alternate: bool,
    width: usize,
    precision: Option<usize>,
    is_long: bool,
}

unsafe fn count(format: &mut &[u8], rest: Rest) -> i64 {
    if skip(format, b'*') {
        return rest.int().into();
    }
    let digits = format.split_off(..format.iter().take_while(|byte| byte.is_ascii_digit()).count()).unwrap_or_default();
    digits.iter().fold(0i32, |count, digit| count.saturating_mul(10).saturating_add((digit - b'0').into())).into()
}

impl Directive {
    unsafe fn parse(format: &mut &[u8], rest: Rest) -> Self {
        let mut this = Self::default();
        loop {
            match () {
                () if skip(format, b'-') => this.left = true,
                () if skip(format, b'0') => this.zeros = true,
                () if skip(format, b'#') => this.alternate = true,
                () => break,
            }
        }
        let width = count(format, rest);
        (this.left, this.width) = (this.left || width < 0, width.unsigned_abs() as usize);
        this.precision = skip(format, b'.').then(|| count(format, rest).try_into().ok()).flatten();
        while b"lzjt".iter().any(|&size| skip(format, size)) {
            this.is_long = true;
        }
        this
    }

    unsafe fn integer(&self, code: u8, rest: Rest) -> String {
        let value: i128 = match (self.is_long, matches!(code, b'd' | b'i')) {
            (true, true) => rest.long().into(),
            (true, false) => (rest.long() as u64).into(),
            (false, true) => rest.int().into(),
            (false, false) => (rest.int() as u32).into(),
        };
        let (sign, magnitude) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
        let filled = if self.zeros && !self.left { self.width.saturating_sub(sign.len()) } else { 0 };
        let digits = self.precision.unwrap_or(0).max(filled).min(u16::MAX.into());
        match code {
            b'x' => format!("{magnitude:0digits$x}"),
            b'X' => format!("{magnitude:0digits$X}"),
            b'o' => format!("{magnitude:0digits$o}"),
            _ => format!("{sign}{magnitude:0digits$}"),
        }
    }

    unsafe fn bytes<'a>(&self, start: Chars) -> &'a [u8] {
        let length = self.precision.map_or_else(|| libc::strlen(start), |most| libc::strnlen(start, most));
        std::slice::from_raw_parts(start.cast(), length)
    }

    unsafe fn c_string(&self, start: Chars) -> PyResult<Ref<Str>> {
        match () {
            () if start.is_null() => Ok(Str::new("(null)")),
            () if self.is_long => crate::api::text::from_wide(start.cast(), -1),
            () => Ok(Str::new(&String::from_utf8_lossy(self.bytes(start)))),
        }
    }

    fn class_name(&self, class: &Type) -> Ref<Str> {
        let name = class.full_name();
        let name = name.strip_prefix("__main__.").unwrap_or(&name);
        let module = name.strip_suffix(&class.qualname().to_string()).and_then(|module| module.strip_suffix('.'));
        Str::new(
            &module
                .filter(|_| self.alternate)
                .map_or(name.to_owned(), |module| format!("{module}:{}", class.qualname())),
        )
    }

    unsafe fn text(&self, code: Option<u8>, rest: Rest) -> PyResult<Ref<Str>> {
        let describe = |how: fn(&Obj) -> PyResult<Ref<Str>>| match Option::<Obj>::from_c(rest.pointer())? {
            Some(object) => how(&object),
            None => Ok(Str::new("<NULL>")),
        };
        let text = match code.unwrap_or(0) {
            code @ (b'd' | b'i' | b'u' | b'x' | b'X' | b'o') => return Ok(Str::new(&self.integer(code, rest))),
            b'%' => Str::new("%"),
            b'c' => crate::api::text::from_wide(&(rest.int() as u32), 1)?,
            b'p' => Str::new(&format!("{:#x}", rest.pointer::<()>().addr())),
            b's' => self.c_string(rest.pointer())?,
            b'U' => Ref::from_c(rest.pointer())?,
            b'V' => match (Option::from_c(rest.pointer())?, rest.pointer()) {
                (Some(string), _) => string,
                (None, fallback) => self.c_string(fallback)?,
            },
            b'S' => describe(Obj::str)?,
            b'R' => describe(Obj::repr)?,
            b'A' => describe(Obj::ascii)?,
            b'T' => self.class_name(Obj::from_c(rest.pointer())?.class()),
            b'N' => self.class_name(&*Ref::<Type>::from_c(rest.pointer())?),
            _ => return Err(error!(SystemError, "invalid format string")),
        };
        Ok(self.precision.filter(|&most| most < text.len()).map_or_else(|| text.clone(), |most| text.slice(0..most)))
    }
}

/// Fills in a format. For bytes, each byte of a C string is taken as a character.
unsafe fn expand(format: Chars, rest: Rest, for_bytes: bool) -> PyResult<TextBuf> {
    let (mut format, mut out) = (c_bytes(format), TextBuf::new());
    while let Some(byte) = next_byte(&mut format) {
        if byte != b'%' {
            out.push(byte.into());
            continue;
        }
        let directive = Directive::parse(&mut format, rest);
        let text = match next_byte(&mut format) {
            Some(b's') if for_bytes => Str::from_text(Text::Latin1(directive.bytes(rest.pointer()))),
            code => directive.text(code, rest)?,
        };
        let padding = directive.width.saturating_sub(text.len());
        out.try_push_repeated(b' '.into(), if directive.left { 0 } else { padding })?;
        out.try_push_text(text.text())?;
        out.try_push_repeated(b' '.into(), if directive.left { padding } else { 0 })?;
    }
    Ok(out)
}

api! {
    fn krait_format(format: Chars, rest: Rest) -> Obj { expand(format, rest, false)?.into_obj() }

    fn krait_format_bytes(format: Chars, rest: Rest) -> Ref<Bytes> {
        Bytes::new(&expand(format, rest, true)?.into_latin1().ok_or_else(bad_call)?)
    }

    fn krait_format_error(class: Obj, format: Chars, rest: Rest) -> P {
        // The arguments may be borrowed from the error that this one replaces.
        let _replaced = thread_state::current().take_error();
        Err(raised(&class, Some(expand(format, rest, false)?.into_obj())))?
    }

    fn krait_format_warning(category: Option<Obj>, source: Option<Obj>, level: isize, format: Chars, rest: Rest) {
        warn(category, expand(format, rest, false)?.into_obj(), level, source)?
    }

    fn krait_format_unraisable(format: Chars, rest: Rest) {
        if let Some(error) = thread_state::current().take_error() {
            let message = expand(format, rest, false).map(|message| message.as_text().to_string()).unwrap_or_default();
            interpreter().report_unraisable(error, &message, None);
        }
    }

    fn krait_format_output(stream: Name, format: Chars, rest: Rest) {
        let write = || interpreter().import_from("sys", &stream.0)?.call_method(name!("write"), &[expand(format, rest, false)?.into_obj()]);
        drop(thread_state::current().sheltered(write));
    }

    fn krait_format_into(writer: *mut TextBuf, format: Chars, rest: Rest) { (*writer).try_push_text(expand(format, rest, false)?.as_text())? }

    fn krait_format_consequence(class: Obj, format: Chars, rest: Rest) -> P {
        let cause = thread_state::current().take_error();
        let error = raised(&class, Some(expand(format, rest, false)?.into_obj()));
        error.suppress_context.set(true);
        error.cause.set(cause.clone());
        error.context.set(cause);
        Err(error)?
    }
}
