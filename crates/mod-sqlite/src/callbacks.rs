//! The C functions through which SQLite calls Python code, and their registration.
//!
//! Invariant: the library holds only a number for each callable, which the calling connection looks up. So nothing
//! that it holds can dangle, and the collector sees every callable.

use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{null_mut, without_provenance_mut};

use krait_object::prelude::*;
use libsqlite3_sys as ffi;

use crate::connection::Connection;
use crate::database::called_back;
use crate::errors::{Kind, misuse};
use crate::values::{self, Stored, decode, lent, lent_text};
use crate::{c_string, state};

type Context = *mut ffi::sqlite3_context;
type Values = *mut *mut ffi::sqlite3_value;

#[derive(PartialEq, Eq, Hash)]
pub enum Role {
    /// A function or an aggregate, with its name in lower case and its number of arguments.
    Function(String, i32),
    Collation(String),
    Authorizer,
    Progress,
    Trace,
}

/// A connection's callables, each at the number of its role.
#[derive(Default, Trace)]
pub struct Callables {
    objects: Vec<Obj>,
    numbers: HashMap<Role, usize>,
}

/// Gives the library the number of a role, through `tell`, and keeps the callable if that succeeds.
fn register(
    connection: &Connection,
    role: Role,
    callable: &Obj,
    tell: impl FnOnce(*mut ffi::sqlite3, *mut c_void) -> i32,
) -> PyResult<()> {
    let session = connection.session()?;
    let number = {
        let Callables { objects, numbers } = &mut *connection.callables.borrow_mut();
        *numbers.entry(role).or_insert_with(|| (objects.len(), objects.push(none())).0)
    };
    session.check(tell(session.raw(), without_provenance_mut(number)))?;
    let old =
        connection.callables.borrow_mut().objects.get_mut(number).map(|slot| std::mem::replace(slot, callable.clone()));
    drop(old);
    Ok(())
}

/// Runs `work` on the callable with a number. An exception is reported if that was asked for, and then classified.
fn with_callable<R>(number: *mut c_void, work: impl FnOnce(&Obj) -> PyResult<R>) -> Result<R, i32> {
    let answer = called_back(|connection| {
        let callable = connection.callables.borrow().objects.get(number.addr()).cloned().unwrap_or_default();
        work(&callable).map_err(|error| {
            let codes = [(&exc::MemoryError, ffi::SQLITE_NOMEM), (&exc::OverflowError, ffi::SQLITE_TOOBIG)];
            let code =
                codes.into_iter().find(|(class, _)| error.matches(class)).map_or(ffi::SQLITE_ERROR, |(_, code)| code);
            if state().reports_callback_errors.get() {
                let shown = callable.repr().map_or(String::new(), |shown| shown.to_string());
                interpreter().report_unraisable(error, &format!("Exception ignored on sqlite3 callback {shown}"), None);
            }
            code
        })
    });
    answer.unwrap_or(Err(ffi::SQLITE_ABORT))
}

/// One call of a function, or of a method of an aggregate.
#[derive(Clone, Copy)]
struct Call(Context);

impl Call {
    /// Runs `work`, which may reword the complaint that its failure makes.
    fn run(self, complaint: &str, work: impl FnOnce(&Obj, &mut String) -> PyResult<()>) {
        let mut reworded = String::new();
        // SAFETY: the context is valid during its call, and the library copies the message.
        unsafe {
            match with_callable(ffi::sqlite3_user_data(self.0), |callable| work(callable, &mut reworded)) {
                Ok(()) => {}
                Err(ffi::SQLITE_NOMEM) => ffi::sqlite3_result_error_nomem(self.0),
                Err(ffi::SQLITE_TOOBIG) => ffi::sqlite3_result_error_toobig(self.0),
                Err(_) => {
                    let message = if reworded.is_empty() { complaint } else { &reworded };
                    ffi::sqlite3_result_error(self.0, message.as_ptr().cast(), message.len() as i32);
                }
            }
        }
    }

    fn answer(self, result: &Obj) -> PyResult<()> {
        let refusal =
            || misuse(format!("User-defined functions cannot return '{}' values to SQLite", result.class().name()));
        // SAFETY: the context is valid during its call.
        Stored::of(result)?.ok_or_else(refusal).map(|stored| unsafe { stored.answer(self.0) })
    }

    /// The place where an aggregate keeps its instance. Unless `create`, there is none before the first step.
    fn instance<'a>(self, create: bool) -> Option<&'a mut Option<Obj>> {
        let size = if create { size_of::<Option<Obj>>() as i32 } else { 0 };
        // SAFETY: the library gives aligned memory that starts as zeroes, which is `None`, and lasts until the final call.
        unsafe { ffi::sqlite3_aggregate_context(self.0, size).cast::<Option<Obj>>().as_mut() }
    }

    fn method(self, name: &str, instance: &Obj, arguments: &[Obj], complaint: &mut String) -> PyResult<Obj> {
        let method = instance.get_attr(&Str::intern(name));
        let fault = if method.is_ok() { "raised error" } else { "not defined" };
        let result = method.and_then(|method| method.call(arguments));
        result.inspect_err(|_| *complaint = format!("user-defined aggregate's '{name}' method {fault}"))
    }

    /// Calls a method of the instance, making that first if need be.
    fn advance(self, name: &str, arguments: impl FnOnce() -> PyResult<Vec<Obj>>, answers: bool) {
        self.run("user-defined aggregate's '__init__' method raised error", |class, complaint| {
            let slot = self.instance(true).ok_or_else(memory_error)?;
            let instance = slot.clone().map_or_else(|| class.call(&[]), Ok)?;
            *slot = Some(instance.clone());
            let result = self.method(name, &instance, &arguments()?, complaint)?;
            let reword =
                |_: &Exc| *complaint = format!("unable to set result from user-defined aggregate's '{name}' method");
            if answers { self.answer(&result).inspect_err(reword) } else { Ok(()) }
        });
    }
}

/// # Safety
/// These are the arguments of a call that is under way.
unsafe fn arguments(count: c_int, values: Values) -> PyResult<Vec<Obj>> {
    // SAFETY: by the contract.
    (0..count as usize).map(|index| unsafe { values::load(*values.add(index), decode) }).collect()
}

unsafe extern "C" fn function(context: Context, count: c_int, values: Values) {
    Call(context).run("user-defined function raised exception", |function, _| {
        // SAFETY: the library passed them.
        Call(context).answer(&function.call(&unsafe { arguments(count, values) }?)?)
    });
}

unsafe extern "C" fn step(context: Context, count: c_int, values: Values) {
    // SAFETY: the library passed them.
    Call(context).advance("step", || unsafe { arguments(count, values) }, false);
}

unsafe extern "C" fn inverse(context: Context, count: c_int, values: Values) {
    // SAFETY: the library passed them.
    Call(context).advance("inverse", || unsafe { arguments(count, values) }, false);
}

unsafe extern "C" fn value(context: Context) {
    Call(context).advance("value", || Ok(Vec::new()), true);
}

unsafe extern "C" fn finalize(context: Context) {
    let call = Call(context);
    // If Python code cannot run, this thread holds the lock, and so may drop the instance.
    let Some(instance) = call.instance(false).and_then(Option::take) else { return };
    call.run("user-defined aggregate's 'finalize' method raised error", move |_, complaint| {
        call.answer(&call.method("finalize", &instance, &[], complaint)?)
    });
}

unsafe extern "C" fn collate(
    number: *mut c_void,
    a_length: c_int,
    a: *const c_void,
    b_length: c_int,
    b: *const c_void,
) -> c_int {
    // SAFETY: the library passed the texts with their lengths.
    let (a, b) = unsafe { (lent(a, a_length), lent(b, b_length)) };
    let compare = |collation: &Obj| collation.call2(&decode(a)?, &decode(b)?)?.to_clamped();
    with_callable(number, compare).map_or(0, |order| order.signum() as c_int)
}

unsafe extern "C" fn authorize(
    number: *mut c_void,
    action: c_int,
    a: *const c_char,
    b: *const c_char,
    database: *const c_char,
    trigger: *const c_char,
) -> c_int {
    let ask = |authorizer: &Obj| {
        // SAFETY: the library passed C strings or null.
        let [a, b, c, d] = [a, b, database, trigger].map(|text| unsafe { lent_text(text) }.map_or(Ok(none()), decode));
        let answer = authorizer.call(&[action.into_obj(), a?, b?, c?, d?])?;
        if answer.is_a::<Int>() { answer.parse() } else { Ok(ffi::SQLITE_DENY) }
    };
    with_callable(number, ask).unwrap_or(ffi::SQLITE_DENY)
}

unsafe extern "C" fn progress(number: *mut c_void) -> c_int {
    with_callable(number, |handler| handler.call(&[])?.is_true()).unwrap_or(true).into()
}

unsafe extern "C" fn trace(_event: c_uint, number: *mut c_void, statement: *mut c_void, sql: *mut c_void) -> c_int {
    // SAFETY: the library passed a statement and its text, and the expanded text is ours to free.
    unsafe {
        let expanded = ffi::sqlite3_expanded_sql(statement.cast());
        if expanded.is_null() {
            let message = "Expanded SQL string exceeds the maximum string length";
            _ = with_callable(number, |_| Err::<(), _>(Kind::Data.raise(message)));
        }
        let text = lent_text(expanded).or(lent_text(sql.cast())).unwrap_or_default();
        _ = with_callable(number, |tracer| tracer.call1(&decode(text)?).map(drop));
        ffi::sqlite3_free(expanded.cast());
    }
    0
}

#[derive(Clone, Copy, PartialEq)]
pub enum FunctionKind {
    Scalar { is_deterministic: bool },
    Aggregate,
    Window,
}

/// `parameter` is what the caller calls the number of arguments.
pub fn set_function(
    connection: &Connection,
    kind: FunctionKind,
    name: &str,
    (parameter, count): (&str, i32),
    callable: &Obj,
) -> PyResult<()> {
    let (text, most) = (c_string(name)?, connection.session()?.limit(ffi::SQLITE_LIMIT_FUNCTION_ARG, -1));
    if !(-1..=most).contains(&count) {
        return Err(misuse(format!("'{parameter}' must be between -1 and {most}, not {count}")));
    }
    let role = Role::Function(name.to_ascii_lowercase(), count);
    // SAFETY: the handle is open, and the name is a C string.
    let result = register(connection, role, callable, |raw, number| unsafe {
        let (name, mut flags) = (text.as_ptr(), ffi::SQLITE_UTF8);
        let (whole, stepwise) = (ffi::sqlite3_create_function_v2, ffi::sqlite3_create_window_function);
        match kind {
            FunctionKind::Scalar { is_deterministic } => {
                flags |= if is_deterministic { ffi::SQLITE_DETERMINISTIC } else { 0 };
                whole(raw, name, count, flags, number, Some(function), None, None, None)
            }
            FunctionKind::Aggregate => whole(raw, name, count, flags, number, None, Some(step), Some(finalize), None),
            FunctionKind::Window if callable.is_none() => {
                whole(raw, name, count, flags, null_mut(), None, None, None, None)
            }
            FunctionKind::Window => {
                stepwise(raw, name, count, flags, number, Some(step), Some(finalize), Some(value), Some(inverse), None)
            }
        }
    });
    result.map_err(|error| match kind {
        FunctionKind::Scalar { .. } => Kind::Operational.raise("Error creating function"),
        FunctionKind::Aggregate => Kind::Operational.raise("Error creating aggregate"),
        FunctionKind::Window => error,
    })
}

pub fn set_collation(connection: &Connection, name: &str, callable: &Obj) -> PyResult<()> {
    if !callable.is_none() && !callable.is_callable() {
        return Err(type_error!("parameter must be callable"));
    }
    let (text, compare) = (c_string(name)?, (!callable.is_none()).then_some(collate as _));
    // SAFETY: the handle is open, and the name is a C string.
    register(connection, Role::Collation(name.to_ascii_lowercase()), callable, |raw, number| unsafe {
        ffi::sqlite3_create_collation_v2(raw, text.as_ptr(), ffi::SQLITE_UTF8, number, compare, None)
    })
}

pub fn set_authorizer(connection: &Connection, callable: &Obj) -> PyResult<()> {
    // SAFETY: the handle is open.
    register(connection, Role::Authorizer, callable, |raw, number| unsafe {
        ffi::sqlite3_set_authorizer(raw, (!callable.is_none()).then_some(authorize), number)
    })
}

pub fn set_progress_handler(connection: &Connection, callable: &Obj, interval: i32) -> PyResult<()> {
    register(connection, Role::Progress, callable, |raw, number| {
        // SAFETY: the handle is open.
        unsafe { ffi::sqlite3_progress_handler(raw, interval, (!callable.is_none()).then_some(progress), number) };
        ffi::SQLITE_OK
    })
}

pub fn set_tracer(connection: &Connection, callable: &Obj) -> PyResult<()> {
    // SAFETY: the handle is open.
    register(connection, Role::Trace, callable, |raw, number| unsafe {
        ffi::sqlite3_trace_v2(raw, ffi::SQLITE_TRACE_STMT, (!callable.is_none()).then_some(trace), number)
    })
}
