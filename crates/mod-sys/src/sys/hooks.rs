//! The default hooks of `sys`, and how errors reach standard error.

use krait_object::prelude::*;

krait_object::struct_sequence! {
    /// What sys.unraisablehook is told.
    Unraisable = "UnraisableHookArgs" { exc_type, exc_value, exc_traceback, err_msg, object }
}

fn stream(name: &Ref<Str>) -> Option<Obj> {
    interpreter().sys.get_name(name).filter(|stream| !stream.is_none())
}

/// Writes to `sys.stderr`, or failing that to the process's own.
pub fn write_error(text: &str) {
    write_error_text(&Str::new(text));
}

/// Like [`write_error`], for text that may hold surrogates.
pub fn write_error_text(text: &Ref<Str>) {
    let written = interpreter()
        .sys
        .get_name(name!("stderr"))
        .is_some_and(|file| file.is_none() || file.call_method(name!("write"), &[text.to_obj()]).is_ok());
    if !written {
        drop(std::io::Write::write_all(&mut std::io::stderr(), text.to_string().as_bytes()));
    }
}

/// Flushes `sys.stdout` and `sys.stderr`, and says whether the former worked.
pub fn flush_standard_streams() -> bool {
    let flush = |name| {
        let open = stream(name)
            .filter(|file| !file.get_attr(name!("closed")).and_then(|closed| closed.is_true()).unwrap_or(false));
        open.map_or(Ok(none()), |file| file.call_method(name!("flush"), &[]))
    };
    let flushed = flush(name!("stdout"))
        .map_err(|error| report_unraisable(error, "Exception ignored while flushing sys.stdout", None));
    flush(name!("stderr")).is_ok() & flushed.is_ok()
}

/// The last line of a report, which needs no Python code but the exception's own.
fn summary(error: &Obj) -> String {
    let class = error.class().full_name();
    match (class.strip_prefix("__main__.").unwrap_or(&class), error.str()) {
        (class, Ok(text)) if text.is_empty() => format!("{class}\n"),
        (class, Ok(text)) => format!("{class}: {text}\n"),
        (class, Err(_)) => format!("{class}: <exception str() failed>\n"),
    }
}

/// The frames of a traceback without their source, for when the `traceback` module cannot run.
pub fn bare_traceback(traceback: &Obj) -> String {
    let steps = std::iter::successors(traceback.cast::<krait_vm::Traceback>().cloned(), |step| step.next.get());
    let lines = steps.map(|step| {
        format!(
            "  File \"{}\", line {}, in {}\n",
            step.frame.code().filename.get(),
            step.line().unwrap_or(-1),
            step.frame.code().name()
        )
    });
    lines.collect()
}

fn write_traceback(traceback: &Obj, with_source: bool) {
    if !traceback.is_none() {
        let format = || {
            interpreter()
                .import_from("traceback", name!("format_tb"))?
                .call1(traceback)?
                .to_vec()?
                .iter()
                .map(|lines| Ok(lines.str()?.to_string()))
                .collect::<PyResult<String>>()
        };
        let lines = with_source.then(format).and_then(Result::ok).unwrap_or_else(|| bare_traceback(traceback));
        write_error(&format!("Traceback (most recent call last):\n{lines}"));
    }
}

/// Shows an uncaught exception through `sys.excepthook`. A `SystemExit` from the hook is returned.
pub fn print_error(error: &Exc) -> PyResult<()> {
    let (sys, details) =
        (&interpreter().sys, [error.as_obj().class().to_obj(), error.to_obj(), error.traceback.get().into_obj()]);
    ["last_type", "last_value", "last_traceback", "last_exc"]
        .into_iter()
        .zip([0, 1, 2, 1])
        .try_for_each(|(name, index)| sys.set_str(name, &details[index]))?;
    drop(stream(name!("stdout")).map(|file| file.call_method(name!("flush"), &[])));
    let show = |error: &Exc| Hooks::excepthook(&none(), error.as_obj(), &none());
    match sys.get_name(name!("excepthook")).map(|hook| hook.call(&details)) {
        Some(Ok(_)) => return Ok(()),
        Some(Err(exit)) if exit.matches(&exc::SystemExit) => return Err(exit),
        Some(Err(failure)) => {
            write_error("Error in sys.excepthook:\n");
            show(&failure);
            write_error("\nOriginal exception was:\n");
        }
        None => write_error("sys.excepthook is missing\n"),
    }
    show(error);
    Ok(())
}

pub fn report_unraisable(error: Exc, message: &str, object: Option<&Obj>) {
    let describe = |object: &Obj| {
        format!("{message} {}", object.repr().map_or("<object repr() failed>".into(), |text| text.to_string()))
    };
    let details = |error: &Exc, message: String, object: Obj| {
        let (class, traceback) = (error.as_obj().class().to_obj(), error.traceback.get().into_obj());
        Unraisable::new([class, error.to_obj(), traceback, message.into_obj(), object])
    };
    let report = || {
        let arguments = details(&error, object.map_or(message.to_owned(), describe), none())?;
        let Some(hook) = stream(name!("unraisablehook")) else { return Hooks::unraisablehook(&arguments) };
        hook.call1(&arguments).map(drop).or_else(|failure| {
            Hooks::unraisablehook(&details(&failure, "Exception ignored in sys.unraisablehook".into(), hook)?)
        })
    };
    // There is nowhere left to report a failure to report.
    drop(report());
}

#[py_functions]
impl Hooks {
    /// Print the repr of a value other than None, and keep the value in builtins._.
    fn displayhook(object: &Obj) -> PyResult<()> {
        if !object.is_none() {
            interpreter().builtins.set_str("_", ())?;
            let file = stream(name!("stdout")).ok_or_else(|| error!(RuntimeError, "lost sys.stdout"))?;
            let write = |text: Ref<Str>| file.call_method(name!("write"), &[text.into()]);
            let text = object.repr()?;
            write(text.clone()).or_else(|error| {
                if !error.matches(&exc::UnicodeEncodeError) {
                    return Err(error);
                }
                let encoding = file.get_attr(name!("encoding"))?;
                let escaped =
                    text.as_obj().call_method(name!("encode"), &[encoding.clone(), "backslashreplace".into_obj()])?;
                write(escaped.call_method(name!("decode"), &[encoding])?.parse()?)
            })?;
            write(Str::new("\n"))?;
            interpreter().builtins.set_str("_", object)?;
        }
        Ok(())
    }

    /// Print an exception and its traceback to sys.stderr.
    fn excepthook(_exctype: &Obj, value: &Obj, traceback: &Obj) {
        let Some(error) = value.cast::<Exception>() else {
            return write_error(&format!(
                "TypeError: print_exception(): Exception expected for value, {} found\n",
                value.class().name()
            ));
        };
        if !error.traceback.is_some() && traceback.is_a::<krait_vm::Traceback>() {
            error.traceback.set(Some(traceback.clone()));
        }
        if interpreter()
            .import_from("traceback", name!("_print_exception_bltin"))
            .and_then(|print| print.call1(value))
            .is_err()
        {
            write_traceback(&error.traceback.get().into_obj(), false);
            write_error(&summary(value));
        }
    }

    /// Print an exception that could not be raised, such as one from __del__.
    fn unraisablehook(unraisable: &Obj) -> PyResult<()> {
        let [_, error, traceback, message, object] = unraisable.cast::<Tuple>().map_or(&[][..], |fields| fields) else {
            return Err(type_error!("sys.unraisablehook argument type must be UnraisableHookArgs"));
        };
        let message = if message.is_none() { "Exception ignored in".into() } else { message.str()?.to_string() };
        write_error(&if object.is_none() {
            format!("{message}:\n")
        } else {
            format!("{message}: {}\n", object.repr()?)
        });
        write_traceback(traceback, true);
        write_error(&summary(error));
        stream(name!("stderr")).map_or(Ok(()), |file| file.call_method(name!("flush"), &[]).map(drop))
    }

    /// Call the function that PYTHONBREAKPOINT names, by default pdb.set_trace.
    fn breakpointhook(args: Args<'_>) -> PyResult<Obj> {
        let ignored = interpreter()
            .sys
            .get_name(name!("flags"))
            .unwrap_or_default()
            .get_attr(name!("ignore_environment"))?
            .is_true()?;
        let target = std::env::var("PYTHONBREAKPOINT")
            .ok()
            .filter(|target| !target.is_empty() && !ignored)
            .unwrap_or("pdb.set_trace".into());
        if target == "0" {
            return Ok(none());
        }
        let (module, function) = target.rsplit_once('.').unwrap_or(("builtins", &target));
        match interpreter().import_from(module, &Str::new(function)) {
            Ok(function) => function.call_args(args),
            Err(_) => interpreter()
                .warn(&exc::RuntimeWarning, &format!("Ignoring unimportable $PYTHONBREAKPOINT: \"{target}\""))
                .map(|()| none()),
        }
    }
}
