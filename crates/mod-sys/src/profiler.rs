//! `_lsprof`, the deterministic profiler behind `cProfile`, as a tool of `sys.monitoring`.
//!
//! Invariant: the clock is read before the books are opened, since a program's own timer may call the profiler.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::Instant;

use krait_object::prelude::*;
use krait_object::struct_sequence;
use krait_object::types::MethodDescriptor;
use krait_vm::tracing::Monitoring;

pub const MODULE: ModuleDef = ModuleDef { name: "_lsprof", doc: "Counts and times calls.", init };

const TOOL: i64 = 2;
const CALLBACKS: [(&str, &str); 9] = [
    ("PY_START", "_pystart_callback"),
    ("PY_RESUME", "_pystart_callback"),
    ("PY_THROW", "_pythrow_callback"),
    ("PY_RETURN", "_pyreturn_callback"),
    ("PY_YIELD", "_pyreturn_callback"),
    ("PY_UNWIND", "_pyreturn_callback"),
    ("CALL", "_ccall_callback"),
    ("C_RETURN", "_creturn_callback"),
    ("C_RAISE", "_creturn_callback"),
];

struct_sequence! {
    /// The calls of one function.
    EntryStats = "_lsprof.profiler_entry" { code, callcount, reccallcount, totaltime, inlinetime, calls }
}

struct_sequence! {
    /// The calls of one function by another.
    CallStats = "_lsprof.profiler_subentry" { code, callcount, reccallcount, totaltime, inlinetime }
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<Profiler>()?;
    module.add_class::<EntryStats>()?;
    module.add_class::<CallStats>()
}

#[derive(Clone, Copy, Default)]
struct Tally {
    calls: u64,
    recursive_calls: u64,
    total: i64,
    inline: i64,
    active: u32,
}

impl Tally {
    fn finish(&mut self, total: i64, inline: i64) {
        self.active = self.active.saturating_sub(1);
        if self.active == 0 {
            self.total = self.total.wrapping_add(total)
        } else {
            self.recursive_calls += 1
        }
        (self.calls, self.inline) = (self.calls + 1, self.inline.wrapping_add(inline));
    }
}

#[derive(Trace)]
struct Entry {
    /// A code object, or the description of a builtin.
    subject: Obj,
    tally: Tally,
    callees: HashMap<usize, Tally>,
}

/// A call that is under way.
struct Activation {
    entry: usize,
    start: i64,
    in_callees: i64,
}

#[derive(Default, Trace)]
struct Books {
    entries: Vec<Entry>,
    numbers: HashMap<u64, usize>,
    stack: Vec<Activation>,
}

impl Books {
    /// Applies `update` to an entry's tally, and to the one that its caller keeps of it.
    fn each_tally(&mut self, entry: usize, with_callers: bool, update: impl Fn(&mut Tally)) {
        self.entries.get_mut(entry).into_iter().for_each(|entry| update(&mut entry.tally));
        if with_callers && let Some(caller) = self.stack.last().and_then(|caller| self.entries.get_mut(caller.entry)) {
            update(caller.callees.entry(entry).or_default());
        }
    }

    fn leave(&mut self, now: i64, with_callers: bool) {
        let Some(Activation { entry, start, in_callees }) = self.stack.pop() else { return };
        let total = now.wrapping_sub(start);
        self.stack.last_mut().into_iter().for_each(|caller| caller.in_callees = caller.in_callees.wrapping_add(total));
        self.each_tally(entry, with_callers, |tally| tally.finish(total, total.wrapping_sub(in_callees)));
    }
}

/// Counts and times calls, by a clock of its own or by a timer that returns seconds, or ints of timeunit seconds.
#[py_class("_lsprof.Profiler", subclassable)]
#[derive(Default)]
struct Profiler {
    books: Guarded<Books>,
    timer: Field<Option<Obj>>,
    unit: Cell<f64>,
    epoch: std::cell::OnceCell<Instant>,
    counts_callers: Cell<bool>,
    counts_builtins: Cell<bool>,
    is_enabled: Cell<bool>,
    is_in_timer: Cell<bool>,
}

fn monitoring() -> PyResult<Obj> {
    interpreter().import_from("sys", name!("monitoring"))
}

/// What identifies the builtin of a call event, if the callable is one.
fn builtin_key(callable: &Obj, first: &Obj) -> Option<u64> {
    let has_receiver = || !first.is(&interpreter().state::<Monitoring>().missing);
    let member = match callable.cast::<MethodDescriptor>() {
        Some(method) => method.member.filter(|_| has_receiver())?,
        None => callable.cast::<NativeFunction>()?.member,
    };
    Some(std::ptr::from_ref(member).addr() as u64)
}

fn describe_builtin(callable: &Obj) -> PyResult<Obj> {
    let Some(function) = callable.cast::<NativeFunction>() else { return callable.repr().map(Obj::from) };
    let name = Str::intern(function.member.name());
    match (function.receiver.class().lookup(&name), function.module.get().filter(|module| module.is_a::<Str>())) {
        (Some(method), _) => method.repr().map(Obj::from),
        (_, Some(module)) => Ok(format!("<built-in method {}.{name}>", module.str()?).into_obj()),
        _ => Ok(format!("<built-in method {name}>").into_obj()),
    }
}

impl Profiler {
    fn now(&self) -> i64 {
        let Some(timer) = self.timer.get() else {
            return self.epoch.get_or_init(Instant::now).elapsed().as_nanos() as i64;
        };
        self.is_in_timer.set(true);
        let reading = timer.call(&[]);
        self.is_in_timer.set(false);
        let ticks = reading.and_then(|reading| {
            if self.unit.get() > 0.0 { reading.parse() } else { Ok((reading.to_f64()? * 1e9).floor() as i64) }
        });
        ticks.unwrap_or_else(|error| {
            let shown = timer.repr().map_or(String::new(), |shown| shown.to_string());
            interpreter().report_unraisable(
                error,
                &format!("Exception ignored while calling _lsprof timer {shown}"),
                None,
            );
            0
        })
    }

    fn enter(&self, key: u64, subject: impl FnOnce() -> PyResult<Obj>) -> PyResult<()> {
        let known = self.books.borrow().numbers.get(&key).copied();
        let (subject, start) = (known.is_none().then(subject).transpose()?, self.now());
        let mut books = self.books.borrow_mut();
        let entry = known.unwrap_or(books.entries.len());
        if let Some(subject) = subject {
            books.entries.push(Entry { subject, tally: Tally::default(), callees: HashMap::new() });
            books.numbers.insert(key, entry);
        }
        books.each_tally(entry, self.counts_callers.get(), |tally| tally.active += 1);
        books.stack.push(Activation { entry, start, in_callees: 0 });
        Ok(())
    }

    fn leave(&self) {
        if !self.books.borrow().stack.is_empty() {
            let now = self.now();
            self.books.borrow_mut().leave(now, self.counts_callers.get());
        }
    }

    fn check_outside_timer(&self, verb: &str) -> PyResult<()> {
        if self.is_in_timer.get() {
            Err(error!(RuntimeError, "cannot {verb} profiler in external timer"))
        } else {
            Ok(())
        }
    }

    /// Registers the methods of a profiler with the tool, or none, and returns the events that they answer.
    fn register(monitoring: &Obj, profiler: Option<&Obj>) -> PyResult<i64> {
        let events = monitoring.get_attr(name!("events"))?;
        CALLBACKS.into_iter().try_fold(0, |all, (event, method)| {
            let (event, callback) =
                (events.get_attr(&Str::intern(event))?, profiler.map(|it| it.get_attr(&Str::intern(method))));
            monitoring.call_method(
                name!("register_callback"),
                &[Obj::int(TOOL), event.clone(), callback.transpose()?.into_obj()],
            )?;
            Ok(all | event.parse::<i64>()?)
        })
    }
}

#[py_methods]
impl Profiler {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(
        &self,
        #[arg(named, none)] timer: Option<Obj>,
        #[arg(default = 0.0)] timeunit: f64,
        #[arg(default = true)] subcalls: bool,
        #[arg(default = true)] builtins: bool,
    ) {
        self.timer.set(timer);
        self.unit.set(timeunit);
        self.counts_callers.set(subcalls);
        self.counts_builtins.set(builtins);
    }

    /// Start profiling.
    fn enable(this: &Ref<Self>, #[arg(named)] subcalls: Option<bool>, builtins: Option<bool>) -> PyResult<()> {
        this.counts_callers.update(|old| subcalls.unwrap_or(old));
        this.counts_builtins.update(|old| builtins.unwrap_or(old));
        let monitoring = monitoring()?;
        monitoring.call_method(name!("use_tool_id"), &[Obj::int(TOOL), "cProfile".into_obj()])?;
        this.is_enabled.set(true);
        let events = Self::register(&monitoring, Some(this.as_obj()))?;
        monitoring.call_method(name!("set_events"), &[Obj::int(TOOL), Obj::int(events)]).map(drop)
    }

    /// Stop profiling, and count the calls that are under way as ended.
    fn disable(&self) -> PyResult<()> {
        self.check_outside_timer("disable")?;
        if self.is_enabled.replace(false) {
            let monitoring = monitoring()?;
            Self::register(&monitoring, None)?;
            monitoring.call_method(name!("set_events"), &[Obj::int(TOOL), Obj::int(0)])?;
            monitoring.call_method(name!("free_tool_id"), &[Obj::int(TOOL)])?;
            let depth = self.books.borrow().stack.len();
            (0..depth).for_each(|_| self.leave());
        }
        Ok(())
    }

    /// Forget what has been measured.
    fn clear(&self) -> PyResult<()> {
        self.check_outside_timer("clear").map(|()| drop(self.books.replace(Books::default())))
    }

    /// A list with an entry for each function that has returned.
    fn getstats(&self) -> PyResult<Vec<Obj>> {
        let (books, unit) = (self.books.borrow(), self.unit.get());
        let seconds =
            |ticks: i64| Obj::float(ticks as f64 * if unit > 0.0 && self.timer.is_some() { unit } else { 1e-9 });
        let fields = |subject: &Obj, tally: &Tally| {
            [
                subject.clone(),
                tally.calls.into_obj(),
                tally.recursive_calls.into_obj(),
                seconds(tally.total),
                seconds(tally.inline),
            ]
        };
        let describe = |Entry { subject, tally, callees }: &Entry| {
            let mut callees: Vec<_> = callees
                .iter()
                .filter_map(|(&number, tally)| Some((number, books.entries.get(number)?, tally)))
                .collect();
            callees.sort_unstable_by_key(|(number, ..)| *number);
            let calls: Vec<_> = callees
                .iter()
                .map(|(_, callee, tally)| CallStats::new(fields(&callee.subject, tally)))
                .collect::<PyResult<_>>()?;
            let [code, count, recursive, total, inline] = fields(subject, tally);
            EntryStats::new([
                code,
                count,
                recursive,
                total,
                inline,
                Some(calls).filter(|calls| !calls.is_empty()).into_obj(),
            ])
        };
        books.entries.iter().filter(|entry| entry.tally.calls > 0).map(describe).collect()
    }

    fn _pystart_callback(&self, code: &Obj, _offset: &Obj) -> PyResult<()> {
        self.enter(code.id(), || Ok(code.clone()))
    }

    fn _pythrow_callback(&self, code: &Obj, offset: &Obj, _exception: &Obj) -> PyResult<()> {
        self._pystart_callback(code, offset)
    }

    fn _pyreturn_callback(&self, _code: &Obj, _offset: &Obj, _value: &Obj) {
        self.leave();
    }

    fn _ccall_callback(&self, _code: &Obj, _offset: &Obj, callable: &Obj, first: &Obj) -> PyResult<()> {
        let key = builtin_key(callable, first).filter(|_| self.counts_builtins.get());
        key.map_or(Ok(()), |key| self.enter(key, || describe_builtin(callable)))
    }

    fn _creturn_callback(&self, _code: &Obj, _offset: &Obj, callable: &Obj, first: &Obj) {
        if self.counts_builtins.get() && builtin_key(callable, first).is_some() {
            self.leave();
        }
    }
}
