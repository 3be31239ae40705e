//! Adopts the user's locale, and chooses the encodings that follow from it.
//!
//! Invariant: as in CPython, the C locale is taken to mean UTF-8, and is replaced by C.UTF-8 unless `LC_ALL` asks for it.

use std::ffi::CStr;

use krait_object::prelude::*;

use crate::command_line::Config;

pub struct Locale {
    /// Its encoding; `None` means UTF-8 mode.
    pub encoding: Option<String>,
    /// Whether it says nothing about the user's text, so that undecodable bytes should pass through.
    is_neutral: bool,
}

impl Locale {
    pub fn adopt(config: &Config) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let may_replace = !is_set("LC_ALL") && config.variable("PYTHONCOERCECLOCALE").is_none_or(|value| value != "0");
        // SAFETY: no other thread uses the locale or the environment yet, and each C string is read before the next call.
        unsafe {
            let name = libc::setlocale(libc::LC_CTYPE, c"".as_ptr());
            let name = if name.is_null() { "C".into() } else { CStr::from_ptr(name).to_string_lossy() };
            let (is_plain, is_neutral) =
                (matches!(&*name, "C" | "POSIX"), matches!(name.split('.').next(), Some("C" | "POSIX" | "UTF-8")));
            if is_plain && may_replace && !libc::setlocale(libc::LC_CTYPE, c"C.UTF-8".as_ptr()).is_null() {
                libc::setenv(c"LC_CTYPE".as_ptr(), c"C.UTF-8".as_ptr(), 1);
            }
            let encoding = || CStr::from_ptr(libc::nl_langinfo(libc::CODESET)).to_string_lossy().to_lowercase();
            Self { encoding: (!config.settings.utf8.unwrap_or(is_plain)).then(encoding), is_neutral }
        }
    }

    pub fn open_standard_streams(&self, sys: &Ref<Module>, config: &Config) -> PyResult<()> {
        let chosen = config.variable("PYTHONIOENCODING").unwrap_or_default().to_string_lossy().into_owned();
        let (encoding, errors) = chosen.split_once(':').unwrap_or((&chosen, ""));
        let lenient = encoding.is_empty() && (self.encoding.is_none() || self.is_neutral);
        let errors = Some(errors).filter(|errors| !errors.is_empty()).unwrap_or(if lenient {
            "surrogateescape"
        } else {
            "strict"
        });
        let encoding = match Some(encoding).filter(|encoding| !encoding.is_empty()).or(self.encoding.as_deref()) {
            None | Some("utf-8") => name!("utf-8").clone(),
            Some(other) => interpreter()
                .import_from("codecs", name!("lookup"))?
                .call1(&other.into_obj())?
                .get_attr(name!("name"))?
                .parse()?,
        };
        let unbuffered = config.level('u', "PYTHONUNBUFFERED") > 0;
        for (descriptor, name, errors) in
            [(0, "stdin", errors), (1, "stdout", errors), (2, "stderr", "backslashreplace")]
        {
            let stream = krait_mod_io::standard_stream(
                descriptor,
                &format!("<{name}>"),
                encoding.as_str()?,
                errors,
                unbuffered,
            )?;
            sys.set(name, &stream)?;
            sys.set(&format!("__{name}__"), stream)?;
        }
        Ok(())
    }
}
