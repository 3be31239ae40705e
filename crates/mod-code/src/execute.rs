//! The builtins `exec` and `eval`.
//!
//! Invariant: the globals that code runs in always have `__builtins__`.

use krait_compiler::{Mode, Options};
use krait_object::prelude::*;
use krait_vm::{CellObject, Code, current, run_code};

use crate::compile::{compile_text, default_options, inherited_features};
use crate::source::text_of;

fn is_mapping(value: &Obj) -> bool {
    value.class().slots().get_item().is_some()
}

/// Fills in the namespaces that were left out with the caller's.
fn namespaces(globals: Option<&Ref<Dict>>, locals: Option<&Obj>) -> PyResult<(Ref<Dict>, Obj)> {
    let locals = locals.or(globals.map(Ref::as_obj)).cloned().map_or_else(current::locals, Ok)?;
    let globals = globals
        .cloned()
        .or_else(current::globals)
        .ok_or_else(|| error!(SystemError, "globals and locals cannot be NULL"))?;
    globals.set_default(name!("__builtins__").as_obj(), current::builtins())?;
    Ok((globals, locals))
}

fn compile_argument(function: &str, source: &Obj, mode: Mode) -> PyResult<Ref<Code>> {
    let filename = name!("<string>");
    let text = text_of(source, filename)?
        .ok_or_else(|| type_error!("{function}() arg 1 must be a string, bytes or code object"))?;
    let text = if mode == Mode::Eval { text.trim_start_matches([' ', '\t']) } else { &text };
    compile_text(text, filename, &Options { future_flags: inherited_features(), ..default_options(mode)? })
}

fn audit_exec(code: &Ref<Code>) -> PyResult<()> {
    interpreter().audit("exec", || Tuple::new([code.to_obj()]))
}

fn checked_closure(code: &Code, closure: Option<&Obj>) -> PyResult<Option<Ref<Tuple>>> {
    let fits =
        |cells: &&Ref<Tuple>| cells.len() == code.free_count as usize && cells.iter().all(Obj::is_a::<CellObject>);
    match (code.free_count, closure) {
        (0, None) => Ok(None),
        (0, Some(_)) => Err(type_error!("cannot use a closure with this code object")),
        (count, _) => match closure.and_then(Obj::exact).filter(fits) {
            Some(cells) => Ok(Some(cells.clone())),
            None => Err(type_error!("code object requires a closure of exactly length {count}")),
        },
    }
}

#[py_functions]
impl Execute {
    /// Return the value of an expression, given as source or as a code object.
    ///
    /// globals must be a dict, and locals may be any mapping. They default to the caller's, but locals defaults to
    /// globals if only that is given.
    fn eval(
        source: &Obj,
        #[arg(named, none)] globals: Option<&Obj>,
        #[arg(none)] locals: Option<&Obj>,
    ) -> PyResult<Obj> {
        if !locals.is_none_or(is_mapping) {
            return Err(type_error!("locals must be a mapping"));
        }
        let globals = globals.map(|globals| {
            globals.cast().ok_or_else(|| match is_mapping(globals) {
                true => type_error!("globals must be a real dict; try eval(expr, {{}}, mapping)"),
                false => type_error!("globals must be a dict"),
            })
        });
        let (globals, locals) = namespaces(globals.transpose()?, locals)?;
        let code = source.cast::<Code>().cloned().map_or_else(|| compile_argument("eval", source, Mode::Eval), Ok)?;
        if code.free_count > 0 {
            return Err(type_error!("code object passed to eval() may not contain free variables"));
        }
        audit_exec(&code)?;
        run_code(&code, &globals, &locals, None)
    }

    /// Run statements, given as source or as a code object.
    ///
    /// The namespaces are as for eval(). closure is a tuple of cells for a code object's free variables.
    fn exec(
        source: &Obj,
        #[arg(named, none)] globals: Option<&Obj>,
        #[arg(none)] locals: Option<&Obj>,
        #[arg(keyword, none)] closure: Option<&Obj>,
    ) -> PyResult<()> {
        let not_a_dict = |globals: &Obj| type_error!("exec() globals must be a dict, not {}", globals.class().name());
        let globals = globals.map(|globals| globals.cast().ok_or_else(|| not_a_dict(globals))).transpose()?;
        if let Some(locals) = locals.filter(|locals| !is_mapping(locals)) {
            return Err(type_error!("locals must be a mapping or None, not {}", locals.class().name()));
        }
        let (globals, locals) = namespaces(globals, locals)?;
        let code = match source.cast::<Code>() {
            Some(code) => code.clone(),
            None if closure.is_some() => {
                return Err(type_error!("closure can only be used when source is a code object"));
            }
            None => compile_argument("exec", source, Mode::Exec)?,
        };
        audit_exec(&code)?;
        run_code(&code, &globals, &locals, checked_closure(&code, closure)?).map(drop)
    }
}
