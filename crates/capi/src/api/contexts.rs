//! Contexts and their variables.

use krait_mod_runtime::{ContextVar, enter_context, exit_context};

use crate::prelude::*;

api! {
    fn PyContextVar_New(name: Name, default: Option<Obj>) -> Obj {
        ContextVar::class().as_obj().call_with_keywords(&[name.0.into()], default.map(|value| ("default", value)).as_slice())?
    }

    fn PyContextVar_Get(variable: Ref<ContextVar>, default: Option<Obj>, result: *mut P) {
        let found = match (ContextVar::value(&variable)?, default) {
            (None, None) => variable.as_obj().call_method(name!("get"), &[]).ok(),
            (value, default) => value.or(default),
        };
        result.write(found.into_c());
    }

    fn PyContextVar_Set(variable: Obj, value: Obj) -> Obj { variable.call_method(name!("set"), &[value])? }
    fn PyContextVar_Reset(variable: Obj, token: Obj) { variable.call_method(name!("reset"), &[token])?; }
    fn PyContext_CopyCurrent() -> Obj { krait_mod_runtime::copy_context() }
    fn PyContext_New() -> Obj { call_in("_contextvars", name!("Context"), &[])? }
    fn PyContext_Copy(context: Obj) -> Obj { context.call_method(name!("copy"), &[])? }
    fn PyContext_Enter(context: Obj) { enter_context(&context)? }
    fn PyContext_Exit(context: Obj) { exit_context(&context)? }
}
