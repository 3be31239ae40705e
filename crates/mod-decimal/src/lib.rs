//! `_decimal`: the module, and the context that each thread and task has.
#![forbid(unsafe_code)]

mod context;
mod convert;
mod format;
mod number;
mod operations;
mod signals;

use std::cell::{Cell, OnceCell};
use std::sync::Once;

use krait_decimal::condition::*;
use krait_decimal::{MAX_EXPONENT, MAX_PRECISION, MIN_TINY_EXPONENT, Rounding};
use krait_mod_runtime::{ContextStamp, ContextVar};
use krait_object::class::Slot;
use krait_object::prelude::*;
use krait_object::protocol::PowerByModulus;

use self::context::{Context, Options, ROUNDINGS};
use self::number::Number;

pub static MODULES: &[ModuleDef] = &[ModuleDef { name: "_decimal", doc: "Decimal floating-point arithmetic.", init }];

const MOST_IEEE_BITS: i64 = 512;

struct State {
    current: Ref<ContextVar>,
    /// Its value when it was last read, and the stamp of that time.
    recent: (Field<Option<Ref<Context>>>, Cell<Option<ContextStamp>>),
    /// The default, basic and extended contexts, which are copied rather than used.
    templates: [Ref<Context>; 3],
    classes: OnceCell<signals::Classes>,
    tuple_class: OnceCell<Obj>,
    rational: OnceCell<Obj>,
}

impl Default for State {
    fn default() -> Self {
        let usual = ANY_INVALID | DIVISION_BY_ZERO | OVERFLOW;
        let templates = [
            (28, Rounding::HalfEven, usual),
            (9, Rounding::HalfUp, usual | UNDERFLOW | CLAMPED),
            (9, Rounding::HalfEven, 0),
        ];
        let templates =
            templates.map(|(precision, rounding, traps)| Ref::new(Context::new(precision, 999_999, rounding, traps)));
        let (recent, classes, tuple_class, rational) = Default::default();
        Self { current: ContextVar::new("current_context"), recent, templates, classes, tuple_class, rational }
    }
}

#[inline]
fn state() -> &'static State {
    interpreter().state()
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    static EXTENDED: Once = Once::new();
    EXTENDED.call_once(operations::install);
    interpreter().state::<PowerByModulus>().0.set(Some(|base, exponent, modulus| {
        let inherits_power = modulus.class().slots().same(Number::class().slots(), Slot::Pow);
        if inherits_power { Number::power(base, exponent, modulus) } else { Ok(not_implemented()) }
    }));
    let (state, numbers) = (state(), interpreter().import("numbers")?);
    numbers.get_attr(name!("Number"))?.call_method(name!("register"), &[Number::class().to_obj()])?;
    _ = state.rational.set(numbers.get_attr(name!("Rational"))?);
    let (fields, home) =
        (["DecimalTuple", "sign digits exponent"].map(IntoObj::into_obj), [("module", "decimal".into_obj())]);
    let tuple_class =
        interpreter().import_from("collections", name!("namedtuple"))?.call_with_keywords(&fields, &home)?;
    module.set("DecimalTuple", state.tuple_class.get_or_init(|| tuple_class))?;
    let classes = signals::Classes::new()?;
    state.classes.get_or_init(|| classes).add_to(module)?;
    module.add_class::<Number>()?;
    module.add_class::<Context>()?;
    for (name, template) in ["DefaultContext", "BasicContext", "ExtendedContext"].into_iter().zip(&state.templates) {
        module.set(name, template)?;
    }
    ROUNDINGS.into_iter().try_for_each(|(name, _)| module.set(name, Str::intern(name)))?;
    let limits = [
        ("MAX_PREC", MAX_PRECISION),
        ("MAX_EMAX", MAX_EXPONENT),
        ("MIN_EMIN", -MAX_EXPONENT),
        ("MIN_ETINY", MIN_TINY_EXPONENT),
        ("IEEE_CONTEXT_MAX_BITS", MOST_IEEE_BITS),
    ];
    limits.into_iter().try_for_each(|(name, value)| module.set(name, value))?;
    ["HAVE_CONTEXTVAR", "HAVE_THREADS"].into_iter().try_for_each(|name| module.set(name, true))?;
    // The versions of the specification, and of the library whose behaviour this follows.
    module.set("__version__", "1.70")?;
    module.set("__libmpdec_version__", "2.5.1")?;
    module.add_functions::<Functions>()
}

fn make_current(context: &Ref<Context>) -> PyResult<()> {
    state().current.as_obj().call_method(name!("set"), &[context.to_obj()]).map(drop)
}

/// The current context, if it is known without looking.
#[inline(always)]
fn recent() -> Option<Ref<Context>> {
    let (context, stamp) = &state().recent;
    if stamp.get() == Some(ContextStamp::now()) { context.get() } else { None }
}

#[inline]
fn current() -> PyResult<Ref<Context>> {
    recent().map_or_else(find_current, Ok)
}

#[inline(never)]
fn find_current() -> PyResult<Ref<Context>> {
    let context = match ContextVar::value(&state().current)?.map(Obj::downcast::<Context>) {
        Some(Ok(context)) => context,
        _ => {
            let context = state().templates[0].fresh_copy();
            make_current(&context).map(|()| context)?
        }
    };
    // An instance of a subclass may have a finalizer, which keeping it would delay.
    if context.as_obj().exact::<Context>().is_some() {
        state().recent.0.set(Some(context.clone()));
        state().recent.1.set(Some(ContextStamp::now()));
    }
    Ok(context)
}

/// The context that an optional argument names.
#[inline]
fn chosen(context: Option<&Obj>) -> PyResult<Ref<Context>> {
    context.map_or_else(current, |context| {
        context.cast().cloned().ok_or_else(|| type_error!("optional argument must be a context"))
    })
}

#[py_class("decimal.ContextManager")]
struct Manager {
    local: Ref<Context>,
    outer: Ref<Context>,
}

#[py_methods]
impl Manager {
    fn __enter__(&self) -> PyResult<&Ref<Context>> {
        make_current(&self.local).map(|()| &self.local)
    }

    fn __exit__(&self, _details: &[Obj]) -> PyResult<()> {
        make_current(&self.outer)
    }
}

#[py_functions]
impl Functions {
    /// The current context.
    fn getcontext() -> PyResult<Ref<Context>> {
        current()
    }

    /// Make a context the current one.
    fn setcontext(context: &Obj) -> PyResult<()> {
        let context = context.cast::<Context>().ok_or_else(|| type_error!("argument must be a context"))?;
        let is_template = state().templates.iter().any(|template| template.as_obj().is(context.as_obj()));
        make_current(&if is_template { context.fresh_copy() } else { context.clone() })
    }

    /// A context manager that makes a copy of a context current, with some attributes changed.
    fn localcontext(#[arg(named, none)] ctx: Option<&Obj>, kwargs: Keywords) -> PyResult<Ref<Manager>> {
        let (local, mut options) = (Ref::new(Context::clone(&*chosen(ctx)?)), Options::default());
        for (name, value) in kwargs.iter() {
            let index = context::OPTIONS.iter().position(|known| name.eq_str(known));
            let index =
                index.ok_or_else(|| type_error!("localcontext() got an unexpected keyword argument '{name}'"))?;
            options[index] = Some(value).filter(|value| !value.is_none());
        }
        local.configure(options)?;
        Ok(Ref::new(Manager { local, outer: current()? }))
    }

    /// The context of one of IEEE 754's interchange formats.
    #[py(name = "IEEEContext")]
    fn ieee_context(bits: i64) -> PyResult<Ref<Context>> {
        if !(1..=MOST_IEEE_BITS).contains(&bits) || bits % 32 != 0 {
            return Err(value_error!("argument must be a multiple of 32, with a maximum of {MOST_IEEE_BITS}"));
        }
        let (context, most) = (Context::new(9 * (bits / 32) - 2, 0, Rounding::HalfEven, 0), 3 << (bits / 16 + 3));
        context.change(|settings| {
            (settings.max_exponent, settings.min_exponent, settings.clamps) = (most, 1 - most, true)
        });
        Ok(Ref::new(context))
    }
}
