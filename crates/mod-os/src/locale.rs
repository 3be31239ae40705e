//! `_locale`: the C library's locales.
//!
//! Invariant: the library's results are copied before the interpreter lock is next released. Its text is taken to be UTF-8.

use std::cell::OnceCell;
use std::ffi::{CStr, c_char};

use krait_object::class::new_class;
use krait_object::prelude::*;

use crate::path::c_string;
use crate::sys::decode;
use crate::{add_constants, constants};

const CATEGORIES: &[(&str, i64)] = constants!(LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_ALL);

const ITEMS: &[(&str, i64)] = constants!(
    CODESET D_T_FMT D_FMT T_FMT T_FMT_AMPM AM_STR PM_STR RADIXCHAR THOUSEP YESEXPR NOEXPR CRNCYSTR
    ERA ERA_D_FMT ERA_D_T_FMT ERA_T_FMT ALT_DIGITS _DATE_FMT = 0x2006c
    DAY_1 DAY_2 DAY_3 DAY_4 DAY_5 DAY_6 DAY_7 ABDAY_1 ABDAY_2 ABDAY_3 ABDAY_4 ABDAY_5 ABDAY_6 ABDAY_7
    MON_1 MON_2 MON_3 MON_4 MON_5 MON_6 MON_7 MON_8 MON_9 MON_10 MON_11 MON_12
    ABMON_1 ABMON_2 ABMON_3 ABMON_4 ABMON_5 ABMON_6 ABMON_7 ABMON_8 ABMON_9 ABMON_10 ABMON_11 ABMON_12
);

#[derive(Default)]
struct LocaleError(OnceCell<Ref<Type>>);

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let class = new_class("locale.Error", &[exc::Exception.class()], "The C library does not know a locale.")?;
    module.set("Error", interpreter().state::<LocaleError>().0.get_or_init(|| class))?;
    module.set("CHAR_MAX", i64::from(c_char::MAX))?;
    module.add_functions::<Locale>()?;
    add_constants(module, CATEGORIES).and_then(|()| add_constants(module, ITEMS))
}

unsafe extern "C" {
    fn wcscoll(a: *const u32, b: *const u32) -> i32;
    fn wcsxfrm(output: *mut u32, text: *const u32, room: usize) -> usize;
    fn dcgettext(domain: *const c_char, message: *const c_char, category: i32) -> *const c_char;
    fn textdomain(domain: *const c_char) -> *const c_char;
    fn bindtextdomain(domain: *const c_char, folder: *const c_char) -> *const c_char;
    fn bind_textdomain_codeset(domain: *const c_char, codeset: *const c_char) -> *const c_char;
}

/// Calls one of gettext's functions, with null for `None`.
fn on_catalogue(
    first: &Obj,
    second: &Obj,
    call: impl FnOnce(*const c_char, *const c_char) -> *const c_char,
) -> PyResult<Option<Ref<Str>>> {
    let [first, second] =
        [first, second].map(|text| (!text.is_none()).then(|| crate::path::c_string(text)).transpose());
    let texts = [first?, second?];
    let [first, second] = texts.each_ref().map(|text| text.as_deref().map_or(std::ptr::null(), CStr::as_ptr));
    // SAFETY: the result is null or a C string, perhaps one of the arguments, which are still alive.
    Ok(unsafe { crate::sys::decode(call(first, second)) })
}

fn wide(text: Text<'_>) -> PyResult<Vec<u32>> {
    if text.iter().any(|c| c == 0) {
        Err(value_error!("embedded null character"))
    } else {
        Ok(text.iter().chain([0]).collect())
    }
}

/// The sizes of digit groups, with the value that ends them.
fn grouping(sizes: &CStr) -> Vec<u8> {
    let sizes = if sizes.is_empty() { &[] } else { sizes.to_bytes_with_nul() };
    sizes.split_inclusive(|&size| size >= 127).next().unwrap_or_default().iter().map(|&size| size.min(127)).collect()
}

#[py_functions]
impl Locale {
    /// Translate a message, in the current domain.
    fn gettext(msg: &Ref<Str>) -> PyResult<Option<Ref<Str>>> {
        Self::dgettext(&none(), msg)
    }

    /// Translate a message, in a domain or else the current one.
    fn dgettext(domain: &Obj, msg: &Ref<Str>) -> PyResult<Option<Ref<Str>>> {
        Self::dcgettext(domain, msg, libc::LC_MESSAGES)
    }

    /// Like dgettext, for a category of the locale.
    fn dcgettext(domain: &Obj, msg: &Ref<Str>, category: i32) -> PyResult<Option<Ref<Str>>> {
        // SAFETY: each is null or a C string.
        on_catalogue(domain, msg.as_obj(), |domain, message| unsafe { dcgettext(domain, message, category) })
    }

    /// Set the current domain unless it is None, and return it.
    fn textdomain(domain: &Obj) -> PyResult<Option<Ref<Str>>> {
        // SAFETY: the domain is null or a C string.
        on_catalogue(domain, &none(), |domain, _| unsafe { textdomain(domain) })
    }

    /// Set the folder of a domain's catalogues unless it is None, and return it.
    fn bindtextdomain(domain: &Ref<Str>, dir: &Obj) -> PyResult<Option<Ref<Str>>> {
        if domain.is_empty() {
            return Err(value_error!("domain must be a non-empty string"));
        }
        // SAFETY: each is null or a C string.
        on_catalogue(domain.as_obj(), dir, |domain, folder| unsafe { bindtextdomain(domain, folder) })
    }

    /// Set the encoding of a domain's translations unless it is None, and return it.
    fn bind_textdomain_codeset(#[arg(named)] domain: &Ref<Str>, codeset: &Obj) -> PyResult<Option<Ref<Str>>> {
        // SAFETY: each is null or a C string.
        on_catalogue(domain.as_obj(), codeset, |domain, codeset| unsafe { bind_textdomain_codeset(domain, codeset) })
    }

    /// Choose the locale of a category, or with None only ask. Return its name.
    fn setlocale(category: i32, #[arg(none)] locale: Option<&Ref<Str>>) -> PyResult<Ref<Str>> {
        let name = locale.map(|name| c_string(name.as_obj())).transpose()?;
        // SAFETY: the name is null or a C string, and so is the result.
        unsafe { decode(libc::setlocale(category, name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()))) }
            .ok_or_else(|| {
                let message = if name.is_some() { "unsupported locale setting" } else { "locale query failed" };
                let class = interpreter().state::<LocaleError>().0.get();
                class.map_or(exc::ValueError.class(), |class| class).raise(Tuple::new([message.into_obj()]))
            })
    }

    /// A dict of the conventions for numbers and money.
    fn localeconv() -> PyResult<Ref<Dict>> {
        // SAFETY: `localeconv` returns a valid struct.
        let (of, conventions) = (unsafe { &*libc::localeconv() }, Dict::new());
        macro_rules! copy {
            ($convert:expr; $($field:ident)*) => { $(conventions.set_str(stringify!($field), $convert(of.$field))?;)* };
        }
        // SAFETY: the struct's pointers are C strings.
        let text = |text| unsafe { decode(text) };
        // SAFETY: as above.
        let sizes = |sizes| grouping(unsafe { CStr::from_ptr(sizes) });
        copy!(text; int_curr_symbol currency_symbol mon_decimal_point mon_thousands_sep positive_sign negative_sign decimal_point thousands_sep);
        copy!(sizes; grouping mon_grouping);
        copy!(i64::from; int_frac_digits frac_digits p_cs_precedes p_sep_by_space n_cs_precedes n_sep_by_space p_sign_posn n_sign_posn);
        Ok(conventions)
    }

    /// One fact about the locale.
    fn nl_langinfo(key: i32) -> PyResult<Option<Ref<Str>>> {
        if !ITEMS.iter().any(|&(_, item)| item == key.into()) {
            return Err(value_error!("unsupported langinfo constant"));
        }
        // SAFETY: each of these items is a C string.
        Ok(unsafe { decode(libc::nl_langinfo(key)) })
    }

    /// The locale's encoding.
    fn getencoding() -> PyResult<Option<Ref<Str>>> {
        Self::nl_langinfo(libc::CODESET)
    }

    /// A negative, zero or positive number, as the first string sorts before, with or after the second.
    fn strcoll(os1: Text<'_>, os2: Text<'_>) -> PyResult<i32> {
        // SAFETY: both strings end in a zero.
        Ok(unsafe { wcscoll(wide(os1)?.as_ptr(), wide(os2)?.as_ptr()) })
    }

    /// A key by which strings sort as strcoll orders them.
    fn strxfrm(string: Text<'_>) -> PyResult<TextBuf> {
        let (text, mut key, mut out) = (wide(string)?, Vec::new(), TextBuf::new());
        // SAFETY: the text ends in a zero, and the pointer and the length describe the vector.
        while let length = unsafe { wcsxfrm(key.as_mut_ptr(), text.as_ptr(), key.len()) }
            && length >= key.len()
        {
            key.resize(length + 1, 0);
        }
        key.iter().take_while(|&&unit| unit != 0).for_each(|&unit| out.push(unit.min(char::MAX.into())));
        Ok(out)
    }
}
