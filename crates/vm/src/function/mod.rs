//! Python functions.
//!
//! Invariant: a function keeps alive every code object that one of its frames may be running, and
//! its closure has a cell for each of its code's free variables.

mod bind;
mod cell;
mod methods;

use std::cell::Cell;

pub use cell::CellObject;
use krait_object::prelude::*;

use crate::Code;
use crate::register::Body;

/// A function made by def or lambda: function(code, globals, name, argdefs, closure, kwdefaults).
#[py_class("function", symbol = "PyFunction_Type", dict, weakref, flags = flags::METHOD_DESCRIPTOR)]
pub struct Function {
    pub globals: Ref<Dict>,
    pub builtins: Obj,
    /// These two, and `doc`, are the code's until they are set.
    name: Field<Option<Ref<Str>>>,
    qualname: Field<Option<Ref<Str>>>,
    code: Field<Ref<Code>>,
    pub defaults: Field<Option<Ref<Tuple>>>,
    pub keyword_defaults: Field<Option<Ref<Dict>>>,
    pub closure: Field<Option<Ref<Tuple>>>,
    doc: Field<Option<Obj>>,
    /// Copies of the body's address and of its `plain_parameters`, once it is known to be runnable.
    pub body: Cell<*const Body>,
    pub(crate) plain_parameters: Cell<usize>,
    module: Field<Option<Obj>>,
    pub(crate) annotations: Field<Option<Ref<Dict>>>,
    pub(crate) annotate: Field<Option<Obj>>,
    pub(crate) type_params: Field<Option<Obj>>,
    replaced_code: Field<Option<Ref<List>>>,
}

/// The builtins that code with these globals sees.
fn builtins_for(globals: &Dict) -> Obj {
    match globals.get_name(name!("__builtins__")) {
        Some(builtins) => builtins.cast::<Module>().map_or_else(|| builtins.clone(), |module| module.dict().into()),
        None => crate::current::builtins(),
    }
}

impl Function {
    #[inline]
    pub fn with_builtins(code: Ref<Code>, globals: Ref<Dict>, builtins: Obj) -> Ref<Self> {
        let body = code.translated().filter(|_| code.free_count == 0);
        Ref::new(Self {
            module: Field::new(globals.get_name(name!("__name__"))),
            globals,
            builtins,
            name: Field::default(),
            qualname: Field::default(),
            body: Cell::new(body.map_or(std::ptr::null(), std::ptr::from_ref)),
            plain_parameters: Cell::new(body.map_or(usize::MAX, |body| body.plain_parameters)),
            code: Field::new(code),
            defaults: Field::default(),
            keyword_defaults: Field::default(),
            closure: Field::default(),
            doc: Field::default(),
            annotations: Field::default(),
            annotate: Field::default(),
            type_params: Field::default(),
            replaced_code: Field::default(),
        })
    }

    pub fn new(code: Ref<Code>, globals: Ref<Dict>) -> Ref<Self> {
        let builtins = builtins_for(&globals);
        Self::with_builtins(code, globals, builtins)
    }

    #[inline]
    pub fn code(&self) -> Ref<Code> {
        self.code.get()
    }

    pub fn name(&self) -> Ref<Str> {
        self.name.get().unwrap_or_else(|| self.code().name().clone())
    }

    pub fn qualname(&self) -> Ref<Str> {
        self.qualname.get().unwrap_or_else(|| self.code().qualname().clone())
    }

    #[inline(always)]
    pub(crate) fn is_renamed(&self) -> bool {
        self.name.is_some() || self.qualname.is_some()
    }

    /// Gives a new function its closure, and readies it if its code has run before.
    #[inline]
    pub fn set_closure(&self, closure: Ref<Tuple>) -> PyResult<()> {
        let code = self.code();
        if closure.len() != code.free_count as usize {
            return Err(value_error!(
                "{} requires closure of length {}, not {}",
                code.name(),
                code.free_count,
                closure.len()
            ));
        }
        self.closure.set(Some(closure));
        code.translated().into_iter().for_each(|body| self.adopt(body));
        Ok(())
    }

    #[inline(always)]
    fn adopt(&self, body: &Body) {
        self.body.set(body);
        self.plain_parameters.set(body.plain_parameters);
    }

    #[inline(always)]
    pub fn body(&self) -> PyResult<&Body> {
        #[cold]
        fn prepare(function: &Function) -> PyResult<()> {
            let code = function.code();
            if function.closure.get().map_or(0, |closure| closure.len()) != code.free_count as usize {
                return Err(type_error!("code object requires a closure of exactly length {}", code.free_count));
            }
            Code::body(&code).map(|body| function.adopt(body))
        }
        if self.body.get().is_null() {
            prepare(self)?;
        }
        // SAFETY: by the invariant, the function keeps the body's code alive.
        Ok(unsafe { &*self.body.get() })
    }

    /// Runs the function's code with a namespace for its names, as for a module or a class body.
    pub fn run_in(this: &Ref<Self>, namespace: &Obj) -> PyResult<Obj> {
        crate::run::check_reentry()?;
        let frame = Self::push_frame(this, None, Args::positional(&[]))?;
        // SAFETY: the frame is new, and its last local is the namespace if its body has one.
        unsafe {
            if (*frame).body().has_namespace {
                (*frame).register((*frame).body().locals - 1).replace(namespace.clone().into_word()).release();
            }
            crate::run::run_from_native(frame)
        }
    }
}

/// What `exec` does with a code object.
pub fn run_code(code: &Ref<Code>, globals: &Ref<Dict>, locals: &Obj, closure: Option<Ref<Tuple>>) -> PyResult<Obj> {
    let function = Function::new(code.clone(), globals.clone());
    closure.map(|closure| function.set_closure(closure)).transpose()?;
    Function::run_in(&function, locals)
}
