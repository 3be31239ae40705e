//! Decides when a counter gets machine code, new machine code, or none.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use krait_object::memory::cell::Locked;
use krait_object::prelude::*;
use krait_object::state::poll;
use krait_vm::Code;
use krait_vm::frame::Frame;
use krait_vm::register::{Body, Handler, Instr, Next};
use krait_vm::run::branch;

use crate::machine::{self, Job};
use crate::options::options;
use crate::profile::{Op, Program, code_of};
use crate::runtime::Exit;
use crate::runtime::objects::Form;
use krait_vm::tiering::Arrival;

/// Arrivals before a body is recorded, while it is, and between looks at the compiling thread.
const THRESHOLD: u64 = 1000;
const RECORDING: u64 = 10_000;
const PATIENCE: u64 = 200;
/// A function or a generator waits this long, in case a loop around it inlines it.
const CALLERS_FIRST: u64 = 30_000;
/// Compiling costs about as much as interpreting this many times, which counts if there is no core to spare.
const THRESHOLD_ON_ONE_CORE: u64 = 200_000;
/// Exits before the first rebuild. Each later one waits for twice as many.
const EXITS: u32 = 2000;
const MOST_BUILDS: u32 = 10;
/// A unit that is left this often in this time is slower than the interpreter.
const CHURN: (u32, Duration) = (4096, Duration::from_millis(2));

/// The machine code that one build gave a counter. It lives as long as the body, since a frame may still be in it.
pub struct Unit {
    pub entry: *const Entry,
    /// The number of builds before it.
    pub number: u32,
    #[expect(clippy::vec_box, reason = "machine code holds their addresses")]
    pub exits: Vec<Box<Exit>>,
    #[expect(clippy::vec_box, reason = "machine code holds their addresses")]
    pub forms: Vec<Box<Form>>,
    /// The code objects and builtins that it refers to.
    pub kept: Vec<Obj>,
}

/// What has been done for one counter.
pub struct Entry {
    program: *const Program,
    index: usize,
    has_recorded: Cell<bool>,
    is_compiling: Cell<bool>,
    builds: Cell<u32>,
    /// Exits from the latest unit, and when the latest run of them began.
    exits: Cell<u32>,
    since: Cell<Instant>,
    #[expect(clippy::vec_box, reason = "exits hold their addresses")]
    units: RefCell<Vec<Box<Unit>>>,
}

/// The number of a job under way, its entry, and the code object that keeps that alive.
type Compiling = (u32, Rc<Entry>, Ref<Code>);

struct Process {
    builds: Cell<u32>,
    compiling: RefCell<Vec<Compiling>>,
}

// SAFETY: only handlers, which hold the lock, touch it.
static PROCESS: Locked<Process> =
    unsafe { Locked::new(Process { builds: Cell::new(0), compiling: RefCell::new(Vec::new()) }) };

pub fn builds() -> u32 {
    PROCESS.builds.get()
}

pub fn first_threshold() -> u64 {
    if options().eager { 1 } else { THRESHOLD }
}

fn recording_time() -> u64 {
    static CORES: std::sync::OnceLock<i32> = std::sync::OnceLock::new();
    // SAFETY: the set is plain data, of the size that is passed.
    let count = || unsafe {
        let mut cores = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &raw mut cores);
        libc::CPU_COUNT(&cores)
    };
    match () {
        () if options().eager => 2,
        () if *CORES.get_or_init(count) == 1 => THRESHOLD_ON_ONE_CORE,
        () => RECORDING,
    }
}

/// Building takes machine stack, so it waits while half of that is used.
fn can_build() -> bool {
    (!poll::is_due() || poll::any_request()) && !machine::is_busy()
}

/// Where a statement is in the source.
pub fn place(body: &Body, index: usize) -> String {
    let code = code_of(body);
    let line = code.line_at(body.sites[index].offset).unwrap_or(code.first_line as i32);
    format!("{} ({}:{line})", code.qualname(), code.filename.get())
}

pub unsafe extern "C" fn on_hot(ip: *mut Instr, fp: *mut Frame) -> Next {
    let (body, index) = ((*fp).body(), (*fp).body().index_of(ip));
    (*ip).x = PATIENCE;
    match (!machine::is_closed()).then(|| Program::start((*fp).code())).flatten() {
        Some(program) => Entry::at(program, index).advance(),
        None => body.set_handler(ip, branch::do_nothing),
    }
    let has_code = !std::ptr::fn_addr_eq(body.own_handler(index), branch::count as Handler);
    Next { ip: ip.add((!has_code).into()), fp }
}

/// Gives counters the code that has been finished for them.
fn install_finished() {
    for (number, result) in machine::take_finished() {
        let position = PROCESS.compiling.borrow().iter().position(|job| job.0 == number);
        let Some((_, entry, _code)) = position.map(|position| PROCESS.compiling.borrow_mut().swap_remove(position))
        else {
            continue;
        };
        entry.is_compiling.set(false);
        entry.exits.set(0);
        match result {
            // SAFETY: the code was built with a handler's signature.
            Ok(address) => entry.set_handler(unsafe { std::mem::transmute::<usize, Handler>(address) }),
            Err(reason) => entry.abandon(&reason),
        }
    }
}

impl Entry {
    fn at(program: &Program, index: usize) -> Rc<Self> {
        let known = program.entries.borrow().iter().find(|entry| entry.index == index).cloned();
        known.unwrap_or_else(|| {
            let (has_recorded, is_compiling, builds, exits, units) = Default::default();
            let since = Cell::new(Instant::now());
            let entry = Rc::new(Self { program, index, has_recorded, is_compiling, builds, exits, since, units });
            program.entries.borrow_mut().push(entry.clone());
            entry
        })
    }

    pub fn program<'a>(&self) -> &'a Program {
        // SAFETY: the program owns its entries, and a job keeps the program's code object alive.
        unsafe { &*self.program }
    }

    fn set_handler(&self, handler: Handler) {
        self.program().body().set_handler(self.program().body().instr(self.index), handler);
    }

    fn abandon(&self, reason: &str) {
        if options().log {
            eprintln!("jit: left {} to the interpreter: {reason}", place(self.program().body(), self.index));
        }
        self.builds.set(MOST_BUILDS);
        self.set_handler(branch::do_nothing);
    }

    /// Takes the next step for a counter that has run out.
    fn advance(&self) {
        if !self.has_recorded.replace(true) {
            let is_loop = self.program().statements[self.index].op == Op::Counter(Arrival::Loop);
            let delay = if is_loop || options().eager { 0 } else { CALLERS_FIRST };
            // SAFETY: the counter is an instruction of the body.
            unsafe { (*self.program().body().instr(self.index)).x = recording_time().max(delay) };
        } else if !self.is_compiling.get() && can_build() {
            self.build();
        }
        install_finished();
    }

    fn build(&self) {
        let (program, number, started) = (self.program(), builds(), Instant::now());
        let mut unit = Box::new(Unit { entry: self, number, exits: Vec::new(), forms: Vec::new(), kept: Vec::new() });
        PROCESS.builds.set(number + 1);
        self.builds.set(self.builds.get() + 1);
        let function = match crate::build::build(program, self.index, &mut unit) {
            Ok(function) => function,
            Err(reason) => return self.abandon(reason),
        };
        let name = place(program.body(), self.index);
        if options().log {
            let (size, time) = (
                function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).count(),
                started.elapsed(),
            );
            eprintln!("jit: compiling {name}, version {}: {size} instructions, built in {time:.1?}", self.builds.get());
        }
        if options().ir {
            eprintln!("{}", function.display());
        }
        self.units.borrow_mut().push(unit);
        self.is_compiling.set(true);
        PROCESS.compiling.borrow_mut().push((number, Self::at(program, self.index), program.code().clone()));
        machine::submit(Job { number, name, function });
    }

    /// Counts an exit that the unit was built to avoid.
    pub fn count_exit(&self, unit: &Unit) {
        let is_latest = self.units.borrow().last().is_some_and(|latest| std::ptr::eq(&**latest, unit));
        if is_latest || self.is_compiling.get() {
            self.exits.set(self.exits.get() + 1);
            let may_build = !self.is_compiling.get() && self.builds.get() < MOST_BUILDS && !machine::is_closed();
            let allowed = if options().eager { 1 } else { EXITS / 2 * (recording_time() / RECORDING).min(16) as u32 };
            if may_build && self.exits.get() >= allowed << self.builds.get().min(12) && can_build() {
                self.build();
            } else if self.exits.get().is_multiple_of(CHURN.0) && self.since.replace(Instant::now()).elapsed() < CHURN.1
            {
                if self.builds.get() < MOST_BUILDS || self.is_compiling.get() {
                    self.set_handler(branch::count);
                } else {
                    self.abandon("its guards keep failing");
                }
            }
        }
        install_finished();
    }
}
