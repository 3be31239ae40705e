//! What `sys` says about the implementation and the platform.

use krait_builtins_core::Namespace;
use krait_object::prelude::*;
use krait_object::struct_sequence;
use krait_object::types::FrozenSet;

use crate::imp::native_modules;

/// The release of CPython whose behaviour krait follows.
const LANGUAGE: (u32, u32, u32) = (3, 14, 8);
const HEX_VERSION: u32 = LANGUAGE.0 << 24 | LANGUAGE.1 << 16 | LANGUAGE.2 << 8 | 0xf0;

/// Where the library seems to be, below the installation's prefix.
pub const LIBRARY_FOLDER: &str = "lib/python3.14";

/// `sys.version`, in the form that `platform` parses.
pub fn version() -> String {
    format!("{}.{}.{} (krait {}) [Rust]", LANGUAGE.0, LANGUAGE.1, LANGUAGE.2, env!("CARGO_PKG_VERSION"))
}

struct_sequence! {
    /// The version of the language.
    VersionInfo = "sys.version_info" { major, minor, micro, releaselevel, serial }, sealed: true
}

struct_sequence! {
    /// The precision and range of float.
    FloatInfo = "sys.float_info" {
        max, max_exp, max_10_exp, min, min_exp, min_10_exp, dig, mant_dig, epsilon, radix, rounds
    }
}

struct_sequence! {
    /// The digits of int as extensions see them, and the limits on converting it to text.
    IntInfo = "sys.int_info" { bits_per_digit, sizeof_digit, default_max_str_digits, str_digits_check_threshold }
}

struct_sequence! {
    /// The parameters of hashing.
    HashInfo = "sys.hash_info" { width, modulus, inf, nan, imag, algorithm, hash_bits, seed_bits, cutoff }
}

struct_sequence! {
    /// What threads and locks are built on.
    ThreadInfo = "sys.thread_info" { name, lock, version }
}

struct_sequence! {
    /// The options that the interpreter was started with.
    pub Flags = "sys.flags" {
        debug, inspect, interactive, optimize, dont_write_bytecode, no_user_site, no_site, ignore_environment,
        verbose, bytes_warning, quiet, hash_randomization, isolated, dev_mode, utf8_mode, warn_default_encoding,
        safe_path, int_max_str_digits; gil, thread_inherit_context, context_aware_warnings
    }, sealed: true
}

macro_rules! objects {
    ($($value:expr),*) => { [$($value.into_obj()),*] };
}

pub fn fill(sys: &Ref<Module>) -> PyResult<()> {
    let version_info = VersionInfo::new(objects![LANGUAGE.0, LANGUAGE.1, LANGUAGE.2, "final", 0])?;
    let implementation = [
        ("name", "cpython".into_obj()),
        ("cache_tag", "krait-314".into_obj()),
        ("version", version_info.clone()),
        ("hexversion", HEX_VERSION.into_obj()),
        ("_multiarch", format!("{}-linux-gnu", std::env::consts::ARCH).into_obj()),
        ("supports_isolated_interpreters", Obj::bool(false)),
    ];
    sys.set("implementation", Namespace::with(implementation)?)?;
    sys.set("version_info", version_info)?;
    sys.set("version", version())?;
    sys.set("hexversion", HEX_VERSION)?;
    sys.set("api_version", 1013)?;
    sys.set("maxsize", isize::MAX)?;
    sys.set("maxunicode", u32::from(char::MAX))?;
    sys.set("_git", ("CPython", "", ""))?;
    let texts = [
        ("platform", std::env::consts::OS),
        ("byteorder", if cfg!(target_endian = "little") { "little" } else { "big" }),
        ("float_repr_style", "short"),
        ("abiflags", ""),
        ("platlibdir", "lib"),
        ("_framework", ""),
        (
            "copyright",
            "Copyright (c) the krait authors.\nThe standard library is Copyright (c) 2001 Python Software Foundation.",
        ),
    ];
    texts.into_iter().try_for_each(|(name, text)| sys.set(name, text))?;
    let float_info = objects![
        f64::MAX,
        f64::MAX_EXP,
        f64::MAX_10_EXP,
        f64::MIN_POSITIVE,
        f64::MIN_EXP,
        f64::MIN_10_EXP,
        f64::DIGITS,
        f64::MANTISSA_DIGITS,
        f64::EPSILON,
        f64::RADIX,
        1
    ];
    sys.set("float_info", FloatInfo::new(float_info)?)?;
    sys.set("int_info", IntInfo::new(objects![30, 4, 4300, 640])?)?;
    sys.set("hash_info", HashInfo::new(objects![64, (1i64 << 61) - 1, 314_159, 0, 1_000_003, "foldhash", 64, 64, 0])?)?;
    sys.set("thread_info", ThreadInfo::new(objects!["pthread", "mutex+cond", ()])?)?;
    let mut native: Vec<_> = native_modules().map(|module| module.name).chain(["builtins", "sys"]).collect();
    native.sort_unstable();
    let native: Vec<Obj> = native.into_iter().map(|name| Str::intern(name).into()).collect();
    sys.set("builtin_module_names", Tuple::from_slice(&native))?;
    let library = krait_stdlib::list_dir("")
        .into_iter()
        .map(|name| name.trim_end_matches(".py"))
        .filter(|name| !name.contains('.'));
    sys.set(
        "stdlib_module_names",
        FrozenSet::from_items(&library.map(IntoObj::into_obj).chain(native).collect::<Vec<_>>())?,
    )
}
