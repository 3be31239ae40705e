//! `_contextvars`: variables whose values belong to the running task.
//!
//! Invariant: contexts share one dict of values until one of them changes it, so copying a context takes constant time.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use krait_object::prelude::*;

pub const MODULE: ModuleDef = ModuleDef { name: "_contextvars", doc: "Variables local to a task.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Functions>()?;
    module.add_class::<Context>()?;
    module.add_class::<ContextVar>()?;
    module.add_class::<Token>()
}

#[py_functions]
impl Functions {
    /// A copy of the current context.
    fn copy_context() -> Ref<Context> {
        Context::current().copy()
    }
}

/// The context that a thread is in.
#[derive(Default)]
struct Current(Field<Option<Ref<Context>>>);

impl Current {
    fn replace(&self, context: Option<Ref<Context>>) -> Option<Ref<Context>> {
        ContextStamp::retire();
        self.0.replace(context)
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        ContextStamp::retire();
    }
}

/// Changed only under the interpreter lock.
static CHANGES: AtomicU64 = AtomicU64::new(0);

/// While this stays the same, so does the value of every context variable.
#[derive(Clone, Copy, PartialEq)]
pub struct ContextStamp {
    changes: u64,
    thread: usize,
}

impl ContextStamp {
    #[inline(always)]
    pub fn now() -> Self {
        Self { changes: CHANGES.load(Ordering::Relaxed), thread: std::ptr::from_ref(thread()).addr() }
    }

    fn retire() {
        CHANGES.store(CHANGES.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }
}

/// Drops the context of the calling thread.
pub fn leave_thread() {
    thread().state::<Current>().replace(None);
}

/// What `contextvars.copy_context()` returns.
pub fn copy_context() -> Obj {
    Functions::copy_context().into()
}

/// Makes a `Context` the current one.
pub fn enter_context(context: &Obj) -> PyResult<()> {
    let this = context.parse::<&Ref<Context>>()?;
    if this.entered.replace(true) {
        return Err(error!(RuntimeError, "cannot enter context: {} is already entered", context.repr()?));
    }
    this.outer.set(thread().state::<Current>().replace(Some(this.clone())));
    Ok(())
}

/// Goes back to the context that was current before this one.
pub fn exit_context(context: &Obj) -> PyResult<()> {
    let (this, current) = (context.parse::<&Ref<Context>>()?, thread().state::<Current>());
    if !this.entered.get() || !current.0.get().is_some_and(|current| current.as_obj().is(context)) {
        return Err(error!(RuntimeError, "cannot exit context: {} has not been entered", context.repr()?));
    }
    current.replace(this.outer.take());
    this.entered.set(false);
    Ok(())
}

/// Runs `work` with a `Context` as the current one.
pub fn run_in_context(context: &Obj, work: &mut dyn FnMut() -> PyResult<Obj>) -> PyResult<Obj> {
    enter_context(context)?;
    let result = work();
    exit_context(context).and(result)
}

/// A mapping from context variables to their values.
#[py_class("_contextvars.Context", symbol = "PyContext_Type", weakref)]
#[derive(Default)]
pub struct Context {
    values: Field<Option<Ref<Dict>>>,
    entered: Cell<bool>,
    /// The thread's context from before this one was entered.
    outer: Field<Option<Ref<Context>>>,
}

fn as_variable(key: &Obj) -> PyResult<&Ref<ContextVar>> {
    key.cast().map_or_else(|| Err(type_error!("a ContextVar key was expected, got {}", key.repr()?)), Ok)
}

impl Context {
    fn current() -> Ref<Self> {
        let current = thread().state::<Current>();
        current.0.get().unwrap_or_else(|| {
            let context = Ref::new(Self::default());
            current.0.set(Some(context.clone()));
            context
        })
    }

    /// The values as they are now. Holding the result keeps it from changing.
    fn snapshot(&self) -> Obj {
        self.values.get().unwrap_or_else(Dict::new).into()
    }

    fn value(&self, variable: &Ref<ContextVar>) -> PyResult<Option<Obj>> {
        self.values
            .get()
            .map_or(Ok(None), |values| values.get_hashed(variable.as_obj(), variable.as_obj().identity_hash()))
    }

    /// Sets or removes a value, and returns the one before.
    fn replace(&self, variable: &Ref<ContextVar>, value: Option<Obj>) -> PyResult<Option<Obj>> {
        let old = self.value(variable)?;
        let values = self.values.take().unwrap_or_else(Dict::new);
        let own = if values.as_obj().is_unique() { Ok(values.clone()) } else { values.copy() };
        self.values.set(Some(own.clone().unwrap_or(values)));
        ContextStamp::retire();
        match value {
            Some(value) => own?.set(variable.to_obj(), value)?,
            None => drop(own?.remove(variable.as_obj())?),
        }
        Ok(old)
    }
}

#[py_methods]
impl Context {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<Self>> {
        if args.all().is_empty() {
            Ref::new_of(class, Self::default())
        } else {
            Err(type_error!("Context() does not accept any arguments"))
        }
    }

    /// Calls callable(*args, **kwargs) with this as the current context.
    fn run(this: &Ref<Self>, args: Args<'_>) -> PyResult<Obj> {
        let (callable, args) =
            args.split_first().ok_or_else(|| type_error!("run() missing 1 required positional argument"))?;
        run_in_context(this.as_obj(), &mut || callable.call_args(args))
    }

    /// A context with the same values.
    fn copy(&self) -> Ref<Self> {
        Ref::new(Self { values: Field::new(self.values.get()), ..Self::default() })
    }

    /// The value of a variable here, or the default.
    fn get(&self, key: &Obj, #[arg(none)] default: Option<Obj>) -> PyResult<Option<Obj>> {
        Ok(self.value(as_variable(key)?)?.or(default))
    }

    /// The variables that have a value here.
    fn keys(&self) -> PyResult<Obj> {
        self.snapshot().call_method(name!("keys"), &[])
    }

    /// The values.
    fn values(&self) -> PyResult<Obj> {
        self.snapshot().call_method(name!("values"), &[])
    }

    /// The pairs of variable and value.
    fn items(&self) -> PyResult<Obj> {
        self.snapshot().call_method(name!("items"), &[])
    }

    fn __getitem__(&self, key: &Obj) -> PyResult<Obj> {
        self.get(key, None)?.ok_or_else(|| exc::KeyError.with(key))
    }

    fn __contains__(&self, key: &Obj) -> PyResult<bool> {
        Ok(self.get(key, None)?.is_some())
    }

    fn __len__(&self) -> usize {
        self.values.get().map_or(0, |values| values.len())
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.snapshot().get_iter()
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let other = other.cast::<Self>().filter(|_| op.is_equality());
        other.map_or(Ok(not_implemented()), |other| self.snapshot().rich_compare(&other.snapshot(), op))
    }
}

/// A variable with a value in each context: ContextVar(name, *, default).
#[py_class("_contextvars.ContextVar", symbol = "PyContextVar_Type")]
pub struct ContextVar {
    name: Obj,
    default: Option<Obj>,
}

impl ContextVar {
    pub fn new(name: &str) -> Ref<Self> {
        Ref::new(Self { name: name.into_obj(), default: None })
    }

    /// The value in the current context.
    pub fn value(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        Context::current().value(this)
    }
}

#[py_methods]
impl ContextVar {
    fn __new__(class: &Type, args: &[Obj], default: Option<Obj>) -> PyResult<Ref<Self>> {
        let [name] = args else {
            let bound = if args.is_empty() { "exactly" } else { "at most" };
            return Err(type_error!("ContextVar() takes {bound} 1 positional argument ({} given)", args.len()));
        };
        if !name.is_a::<Str>() {
            return Err(type_error!("context variable name must be a str"));
        }
        name.hash()?;
        Ref::new_of(class, Self { name: name.clone(), default })
    }

    /// The value in the current context; or else the default given here, or the variable's. Raises LookupError.
    fn get(this: &Ref<Self>, default: Option<Obj>) -> PyResult<Obj> {
        Self::value(this)?.or(default).or_else(|| this.default.clone()).ok_or_else(|| exc::LookupError.with(this))
    }

    /// Sets the value in the current context, and returns a token with which reset undoes that.
    fn set(this: &Ref<Self>, value: Obj) -> PyResult<Ref<Token>> {
        let context = Context::current();
        let old_value = context.replace(this, Some(value))?;
        Ok(Ref::new(Token { context, variable: this.clone(), old_value, used: Cell::new(false) }))
    }

    /// Restores the value from before the set that returned the token.
    fn reset(this: &Ref<Self>, token: &Obj) -> PyResult<()> {
        let context = Context::current();
        match token.cast::<Token>() {
            None => Err(type_error!("expected an instance of Token, got {}", token.repr()?)),
            Some(given) if given.used.get() => {
                Err(error!(RuntimeError, "{} has already been used once", token.repr()?))
            }
            Some(given) if !given.variable.as_obj().is(this.as_obj()) => {
                Err(value_error!("{} was created by a different ContextVar", token.repr()?))
            }
            Some(given) if !given.context.as_obj().is(context.as_obj()) => {
                Err(value_error!("{} was created in a different Context", token.repr()?))
            }
            Some(given) => {
                given.used.set(true);
                context.replace(this, given.old_value.clone()).map(drop)
            }
        }
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let default = this.default.as_ref().map(Obj::repr).transpose()?.map(|default| format!(" default={default}"));
        Ok(format!(
            "<ContextVar name={}{} at {:#x}>",
            this.name.repr()?,
            default.unwrap_or_default(),
            this.as_obj().id()
        ))
    }

    /// A generic alias such as ContextVar[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    #[py(getter)]
    fn name(&self) -> &Obj {
        &self.name
    }
}

/// Undoes one ContextVar.set: pass it to reset, or use it in a with statement.
#[py_class("_contextvars.Token", symbol = "PyContextToken_Type")]
pub struct Token {
    context: Ref<Context>,
    variable: Ref<ContextVar>,
    old_value: Option<Obj>,
    used: Cell<bool>,
}

#[py_methods]
impl Token {
    fn __new__(_class: &Type, _args: Args<'_>) -> PyResult<()> {
        Err(error!(RuntimeError, "Tokens can only be created by ContextVars"))
    }

    /// Compares by identity, and is here to make tokens unhashable.
    fn __richcmp__(&self, _other: &Obj, _op: CompareOp) -> Obj {
        not_implemented()
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let used = if this.used.get() { " used" } else { "" };
        Ok(format!("<Token{used} var={} at {:#x}>", this.variable.as_obj().repr()?, this.as_obj().id()))
    }

    fn __enter__(this: Obj) -> Obj {
        this
    }

    fn __exit__(this: &Ref<Self>, _exc_info: &[Obj]) -> PyResult<()> {
        ContextVar::reset(&this.variable, this.as_obj())
    }

    /// A generic alias such as Token[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// The variable that was set.
    #[py(getter)]
    fn var(&self) -> &Ref<ContextVar> {
        &self.variable
    }

    /// The value before, or Token.MISSING.
    #[py(getter)]
    fn old_value(&self) -> PyResult<Obj> {
        self.old_value.clone().map_or_else(|| Self::class().as_obj().get_attr(name!("MISSING")), Ok)
    }

    #[py(constant, name = "MISSING")]
    fn missing() -> Ref<Missing> {
        Ref::new(Missing)
    }
}

#[py_class("Token.MISSING")]
pub struct Missing;

#[py_methods]
impl Missing {
    fn __repr__(&self) -> &'static str {
        "<Token.MISSING>"
    }
}
