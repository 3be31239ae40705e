//! Code objects, frames and tracebacks, and running source.

use std::cell::OnceCell;

use krait_mod_code::{Mode, compile_source};
use krait_vm::{CellObject, Code, CodeParts, FrameObject, Traceback, current};

use super::objects::call_builtin;
use crate::prelude::*;

/// Code that does nothing, of which each empty code object is a copy.
#[derive(Default)]
struct Idle(OnceCell<Ref<Code>>);

#[derive(Default)]
struct LastLocals(Field<Option<Obj>>);

fn empty_code(filename: Ref<Str>, name: Ref<Str>, first_line: u32) -> PyResult<Ref<Code>> {
    let idle = &interpreter().state::<Idle>().0;
    if idle.get().is_none() {
        drop(idle.set(compile_source(&"pass".into_obj(), &filename, Mode::Exec)?));
    }
    let parts = idle.get().ok_or_else(bad_call)?.parts();
    Code::from_parts(CodeParts { filename, qualname: name.clone(), name, first_line, ..parts })
}

fn compile(source: Chars, filename: &str, start: c_int) -> PyResult<Ref<Code>> {
    let mode = match start {
        256 => Mode::Single,
        257 => Mode::Exec,
        258 => Mode::Eval,
        _ => return Err(bad_call()),
    };
    // SAFETY: C code passed a string.
    compile_source(Bytes::new(unsafe { c_bytes(source) }).as_obj(), &Str::new(filename), mode)
}

/// An attribute that its object keeps alive.
unsafe fn borrowed_attribute(object: &Obj, name: &Ref<Str>) -> PyResult<P> {
    object.get_attr(name).map(|value| if value.is_none() { null_mut() } else { lend(&value).0 })
}

api! {
    fn PyCode_NewEmpty(filename: Chars, name: Name, line: u32) -> Ref<Code> {
        empty_code(krait_builtins_text::fs_decode(c_bytes(filename)), name.0, line)?
    }

    fn PyUnstable_Code_NewWithPosOnlyArgs(
        positional: c_int, positional_only: c_int, keyword_only: c_int, locals: c_int, stack: c_int, flags: c_int,
        bytecode: Obj, constants: Obj, names: Obj, variables: Obj, free: Obj, cells: Obj, filename: Obj, name: Obj,
        qualname: Obj, line: c_int, lines: Obj, handlers: Obj,
    ) -> Obj {
        let numbers = [positional, positional_only, keyword_only, locals, stack, flags].map(IntoObj::into_obj);
        let parts = [bytecode, constants, names, variables, filename, name, qualname, line.into_obj(), lines, handlers, free, cells];
        Code::class().as_obj().call(&[&numbers[..], &parts].concat())?
    }

    fn PyCode_GetCode(code: Obj) -> Obj { code.get_attr(name!("co_code"))? }
    fn PyCode_GetVarnames(code: Obj) -> Obj { code.get_attr(name!("co_varnames"))? }
    fn PyCode_GetCellvars(code: Obj) -> Obj { code.get_attr(name!("co_cellvars"))? }
    fn PyCode_GetFreevars(code: Obj) -> Obj { code.get_attr(name!("co_freevars"))? }
    fn PyCode_Addr2Line(code: Ref<Code>, offset: u32) -> c_int { code.line_at(offset).unwrap_or(code.first_line as c_int) }
    fn PyGen_GetCode(generator: Obj) -> Obj { generator.get_attr(name!("gi_code"))? }
    fn PyFunction_GetCode(function: Obj) -> P { borrowed_attribute(&function, name!("__code__"))? }
    fn PyFunction_GetGlobals(function: Obj) -> P { borrowed_attribute(&function, name!("__globals__"))? }
    fn PyFunction_GetDefaults(function: Obj) -> P { borrowed_attribute(&function, name!("__defaults__"))? }
    fn PyFunction_GetClosure(function: Obj) -> P { borrowed_attribute(&function, name!("__closure__"))? }
    fn PyFunction_GetKwDefaults(function: Obj) -> P { borrowed_attribute(&function, name!("__kwdefaults__"))? }
    fn PyFunction_GetModule(function: Obj) -> P { borrowed_attribute(&function, name!("__module__"))? }
    fn PyFunction_GetAnnotations(function: Obj) -> P { borrowed_attribute(&function, name!("__annotations__"))? }
    fn PyFunction_SetDefaults(function: Obj, values: Obj) { function.set_attr(name!("__defaults__"), &values)? }
    fn PyFunction_SetKwDefaults(function: Obj, values: Obj) { function.set_attr(name!("__kwdefaults__"), &values)? }
    fn PyFunction_SetAnnotations(function: Obj, values: Obj) { function.set_attr(name!("__annotations__"), &values)? }
    fn PyFunction_New(code: Ref<Code>, globals: Ref<Dict>) -> Obj { krait_vm::Function::new(code, globals).into() }
    fn PyCell_New(contents: Option<Obj>) -> Obj { CellObject::class().as_obj().call(contents.as_slice())? }
    fn PyCell_Get(cell: Ref<CellObject>) -> Option<Obj> { cell.contents.get() }
    fn PyCell_Set(cell: Ref<CellObject>, contents: Option<Obj>) { cell.contents.set(contents) }

    fn PyFrame_New(_state: P, code: Ref<Code>, globals: Ref<Dict>, _locals: P) -> Ref<FrameObject> {
        let empty = |_| empty_code(code.filename.get(), code.name().clone(), code.first_line);
        let detached = |code| FrameObject::detached(krait_vm::Function::new(code, globals.clone()));
        detached(code.clone()).or_else(|malformed| detached(empty(malformed)?))?
    }

    fn PyFrame_GetCode(frame: Ref<FrameObject>) -> Ref<Code> { frame.code() }
    fn PyFrame_GetBack(frame: Ref<FrameObject>) -> Option<Obj> { frame.back().map(Obj::from) }
    fn PyFrame_GetGlobals(frame: Ref<FrameObject>) -> Ref<Dict> { frame.globals() }
    fn PyFrame_GetLineNumber(frame: Ref<FrameObject>) -> c_int { frame.line().unwrap_or(-1) }
    fn PyFrame_GetLasti(frame: Obj) -> c_int { frame.get_attr(name!("f_lasti"))?.parse()? }
    fn PyFrame_GetLocals(frame: Obj) -> Obj { frame.get_attr(name!("f_locals"))? }
    fn PyFrame_GetBuiltins(frame: Obj) -> Obj { frame.get_attr(name!("f_builtins"))? }
    fn PyFrame_GetGenerator(frame: Obj) -> Option<Obj> { Some(frame.get_attr(name!("f_generator"))?).filter(|owner| !owner.is_none()) }

    /// A frame's `f_locals` writes through, so these three have nothing to copy.
    fn PyFrame_FastToLocals(_frame: P) {}
    fn PyFrame_FastToLocalsWithError(_frame: P) {}
    fn PyFrame_LocalsToFast(_frame: P, _clears: c_int) {}

    fn PyThreadState_GetFrame(_state: P) -> Option<Obj> { current::frame(0).map(Obj::from) }

    fn PyTraceBack_Here(frame: Ref<FrameObject>) {
        let error = thread_state::failure();
        let values = [error.traceback.get().into_obj(), frame.to_obj(), Obj::int(-1), frame.line().unwrap_or(0).into_obj()];
        error.traceback.set(Some(Traceback::class().as_obj().call(&values)?));
        thread_state::raise(error);
    }

    fn PyTraceBack_Print(traceback: Obj, file: Obj) {
        file.call_method(name!("write"), &["Traceback (most recent call last):\n".into_obj()])?;
        call_in("traceback", name!("print_tb"), &[traceback, none(), file])?;
    }

    fn PyEval_GetFrame() -> P { current::frame(0).as_ref().map_or(null_mut(), address) }
    fn PyEval_GetBuiltins() -> P { lend(&current::builtins()).0 }
    fn PyEval_GetGlobals() -> P { current::globals().as_ref().map_or(null_mut(), address) }
    fn PyEval_GetFrameBuiltins() -> Obj { current::builtins() }
    fn PyEval_GetFrameGlobals() -> Option<Obj> { current::globals().map(Obj::from) }
    fn PyEval_GetFrameLocals() -> Obj { current::locals()? }

    /// The result is borrowed, and lasts until the thread asks again.
    fn PyEval_GetLocals() -> P {
        let locals = current::locals()?;
        thread().state::<LastLocals>().0.set(Some(locals.clone()));
        lend(&locals).0
    }

    fn PyEval_MergeCompilerFlags(compiler_flags: *mut u32) -> bool {
        const FUTURE_FEATURES: u32 = 0x1fe_0000;
        *compiler_flags |= current::code().map_or(0, |code| code.flags & FUTURE_FEATURES);
        *compiler_flags != 0
    }

    fn Py_CompileString(source: Chars, filename: &str, start: c_int) -> Ref<Code> { compile(source, filename, start)? }
    fn PyEval_EvalCode(code: Obj, globals: Obj, locals: Option<Obj>) -> Obj { call_builtin(name!("eval"), &[code, globals, locals.into_obj()])? }

    fn PyRun_StringFlags(source: Chars, start: c_int, globals: P, locals: P, _flags: P) -> P {
        PyEval_EvalCode(address(&compile(source, "<string>", start)?), globals, locals)
    }

    fn Py_CompileStringExFlags(source: Chars, filename: Chars, start: c_int, _flags: P, _optimize: c_int) -> P {
        Py_CompileString(source, filename, start)
    }

    /// Runs statements in `__main__`, and prints any error.
    fn PyRun_SimpleStringFlags(source: Chars, _flags: P) -> c_int {
        let namespace = interpreter().import_from("__main__", name!("__dict__"))?;
        let ran = compile(source, "<string>", 257).and_then(|code| call_builtin(name!("exec"), &[code.into(), namespace]));
        ran.map_err(|error| krait_mod_sys::sys::print_error(&error)).map_or(-1, |_| 0)
    }

    fn PyRun_SimpleString(source: Chars) -> c_int { PyRun_SimpleStringFlags(source, null_mut()) }
}
