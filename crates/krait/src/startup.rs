//! Brings an interpreter up: builtins, `sys`, importlib, the standard streams, `__main__` and `site`.

use std::hash::{BuildHasher, RandomState};

use krait_mod_sys::{imp, signal, sys};
use krait_object::prelude::*;
use krait_object::state::{Interpreter, Services};
use krait_vm::language::import::{Importlib, import_module};

use crate::command_line::Config;
use crate::locale::Locale;
use crate::locations::{self, text};
use crate::reserve;

static NATIVE_MODULES: &[&[ModuleDef]] = &[
    krait_builtins_core::MODULES,
    krait_builtins_text::MODULES,
    krait_mod_code::MODULES,
    krait_mod_collections::MODULES,
    krait_mod_compress::MODULES,
    krait_mod_asyncio::MODULES,
    krait_mod_ctypes::MODULES,
    krait_mod_readline::MODULES,
    krait_mod_tls::MODULES,
    krait_mod_datetime::MODULES,
    krait_mod_decimal::MODULES,
    krait_mod_frames::MODULES,
    krait_mod_hash::MODULES,
    krait_mod_io::MODULES,
    krait_mod_numeric::MODULES,
    krait_mod_os::MODULES,
    krait_mod_runtime::MODULES,
    krait_mod_sys::MODULES,
    krait_mod_text::MODULES,
    krait_mod_data::MODULES,
    krait_mod_sqlite::MODULES,
    krait_mod_typing::MODULES,
    krait_mod_xml::MODULES,
];

pub fn start(config: &Config) -> PyResult<()> {
    let fixed_seed = config.settings.hash_seed;
    krait_object::types::seed_hashes(fixed_seed.unwrap_or_else(|| RandomState::new().hash_one(())));
    reserve::refill();
    krait_vm::install();
    krait_jit::install(krait_jit::Options { trim_memory: Some(trim_memory), ..config.jit });
    krait_builtins_core::install();
    krait_builtins_numbers::install();
    krait_builtins_containers::install();
    krait_builtins_text::install();
    let services = Services {
        import: import_module,
        check_signals: || {
            reserve::check().and_then(|()| signal::run_handlers()).and_then(|()| krait_capi::answer_requests())
        },
        report_unraisable: sys::report_unraisable,
        generic_alias: |class, parameters| krait_mod_typing::GenericAlias::new(class.to_obj(), parameters).into(),
        c_api: krait_capi::GATEWAY,
        native_modules: NATIVE_MODULES,
    };
    let [builtins, sys] = Interpreter::start(services)?;
    interpreter().state::<krait_vm::ImageReader>().0.set(Some(krait_stdlib::pages::will_read));
    interpreter().modules.set_str("sys", &sys)?;
    interpreter().modules.set_str("builtins", &builtins)?;
    fill_builtins(&builtins, config)?;
    sys::fill(&sys)?;
    let locale = Locale::adopt(config);
    fill_settings(&sys, config, locale.encoding.is_none(), fixed_seed != Some(0))?;
    locations::fill(&sys, config)?;
    if config.level('v', "PYTHONVERBOSE") > 0 {
        // importlib reports its first imports before the real streams, which may need a codec, can be opened.
        sys.set("stderr", krait_mod_io::standard_stream(2, "<stderr>", "utf-8", "backslashreplace", true)?)?;
    }
    let importlib = load_importlib(&sys)?;
    locale.open_standard_streams(&sys, config)?;
    start_tools(config)?;
    signal::install_defaults()?;
    let main = Module::new(name!("__main__").to_obj())?;
    main.set("__loader__", importlib.get_attr(name!("BuiltinImporter"))?)?;
    main.set("__builtins__", builtins)?;
    interpreter().modules.set_str("__main__", main)?;
    if sys.as_obj().get_attr(name!("warnoptions"))?.is_true()? {
        interpreter().import("warnings")?;
    }
    if config.count('S') == 0 {
        interpreter().import("_site_start")?;
    }
    if config.extended("classic", "").is_some_and(|value| value != "0") {
        interpreter().import_from("krait.classic", name!("install"))?.call(&[])?;
    }
    Ok(())
}

fn trim_memory() {
    use libmimalloc_sys as _;
    unsafe extern "C" {
        safe fn mi_collect(force: bool);
    }
    mi_collect(true);
}

fn fill_builtins(builtins: &Ref<Module>, config: &Config) -> PyResult<()> {
    builtins.dict().reserve(170)?;
    builtins.set("__doc__", "The functions, classes and exceptions that every module can use without an import.")?;
    builtins.set("__debug__", config.level('O', "PYTHONOPTIMIZE") == 0)?;
    krait_builtins_core::add_builtins(builtins)?;
    krait_builtins_numbers::add_builtins(builtins)?;
    krait_builtins_containers::add_builtins(builtins)?;
    krait_builtins_text::add_builtins(builtins)?;
    krait_mod_code::add_builtins(builtins)?;
    krait_mod_io::add_builtins(builtins)?;
    interpreter().original_builtins.update_from(&builtins.dict())
}

fn fill_settings(sys: &Ref<Module>, config: &Config, utf8_mode: bool, random_hashes: bool) -> PyResult<()> {
    let (developing, no_bytecode) =
        (config.extended("dev", "PYTHONDEVMODE").is_some(), config.level('B', "PYTHONDONTWRITEBYTECODE").min(1));
    interpreter()
        .state::<krait_vm::NoDebugRanges>()
        .0
        .set(config.extended("no_debug_ranges", "PYTHONNODEBUGRANGES").is_some());
    let settings = &config.settings;
    settings.int_max_str_digits.into_iter().for_each(|digits| interpreter().int_max_str_digits.set(digits as _));
    interpreter().state::<krait_mod_os::ProcessorCount>().0.set(settings.cpu_count);
    let flags = [
        config.level('d', "PYTHONDEBUG").min(1).into_obj(),
        config.level('i', "PYTHONINSPECT").into_obj(),
        config.count('i').into_obj(),
        config.level('O', "PYTHONOPTIMIZE").into_obj(),
        no_bytecode.into_obj(),
        config.level('s', "PYTHONNOUSERSITE").into_obj(),
        config.count('S').into_obj(),
        config.count('E').into_obj(),
        config.level('v', "PYTHONVERBOSE").into_obj(),
        config.count('b').into_obj(),
        config.count('q').into_obj(),
        Obj::int(random_hashes.into()),
        config.count('I').into_obj(),
        developing.into_obj(),
        Obj::int(utf8_mode.into()),
        Obj::int(config.extended("warn_default_encoding", "PYTHONWARNDEFAULTENCODING").is_some().into()),
        (config.level('P', "PYTHONSAFEPATH") > 0).into_obj(),
        interpreter().int_max_str_digits.get().into_obj(),
        Obj::int(settings.keeps_lock.unwrap_or(true).into()),
        Obj::int(settings.threads_inherit_context.into()),
        Obj::int(settings.context_aware_warnings.into()),
    ];
    sys.set("flags", sys::Flags::new(flags)?)?;
    sys.set("dont_write_bytecode", no_bytecode > 0)?;
    sys.set("pycache_prefix", config.extended_path("pycache_prefix", "PYTHONPYCACHEPREFIX"))?;
    sys.set("argv", config.arguments.iter().map(text).collect::<Vec<_>>())?;
    sys.set("orig_argv", config.original_arguments.iter().map(text).collect::<Vec<_>>())?;
    let from_variable = config.variable("PYTHONWARNINGS").unwrap_or_default().to_string_lossy().into_owned();
    let of_bytes = [None, Some("default::BytesWarning"), Some("error::BytesWarning")][config.count('b').min(2)];
    let filters = developing
        .then_some("default")
        .into_iter()
        .chain(from_variable.split(','))
        .chain(config.warning_options.iter().map(String::as_str));
    let mut distinct = Vec::new();
    for filter in filters.chain(of_bytes).filter(|filter| !filter.is_empty()) {
        distinct.extend((!distinct.contains(&filter)).then_some(filter));
    }
    sys.set("warnoptions", distinct)?;
    let options = Dict::new();
    for option in &config.extended_options {
        option
            .split_once('=')
            .map_or_else(|| options.set_str(option, true), |(name, value)| options.set_str(name, value))?;
    }
    sys.set("_xoptions", options)
}

/// Turns on what watches the program: the fault handler, and the checks and timing of imports.
fn start_tools(config: &Config) -> PyResult<()> {
    let is_asked = |option, variable| config.extended(option, variable).is_some();
    if is_asked("faulthandler", "PYTHONFAULTHANDLER") || is_asked("dev", "PYTHONDEVMODE") {
        // Without a standard error there is nowhere to report to.
        drop(interpreter().import_from("faulthandler", name!("enable"))?.call(&[]));
    }
    if let Some(mode) = &config.hash_checking {
        interpreter().import("_imp")?.set_attr(name!("check_hash_based_pycs"), &mode.as_str().into_obj())?;
    }
    if config.settings.traced_frames > 0 {
        interpreter().import_from("_tracemalloc", name!("start"))?.call1(&config.settings.traced_frames.into_obj())?;
    }
    if config.settings.import_time > 0 {
        interpreter().import_from("_import_time", name!("start"))?.call1(&config.settings.import_time.into_obj())?;
    }
    Ok(())
}

fn load_importlib(sys: &Ref<Module>) -> PyResult<Obj> {
    // Made here, these are spared importlib's search for each.
    let imp = imp::load_native("_imp")?;
    for name in ["_thread", "_warnings", "_weakref", "_io", "marshal", "posix"] {
        imp::load_native(name)?;
    }
    let importlib = Module::new(name!("_frozen_importlib").to_obj())?;
    importlib.set("__builtins__", &interpreter().builtins)?;
    importlib.set("__origname__", "importlib._bootstrap")?;
    interpreter().modules.set_str("_frozen_importlib", &importlib)?;
    krait_vm::run_code(&imp::frozen_code("_frozen_importlib")?, &importlib.dict(), importlib.dict().as_obj(), None)?;
    let importlib = importlib.into_obj();
    interpreter().state::<Importlib>().0.set(Some(importlib.clone()));
    importlib.call_method(name!("_install"), &[sys.to_obj(), imp])?;
    importlib.call_method(name!("_install_external_importers"), &[])?;
    interpreter().import("_embedded_library")?;
    Ok(importlib)
}
