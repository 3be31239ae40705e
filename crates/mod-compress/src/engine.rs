//! What the compression libraries share: feeding a stream, growing its output, and keeping unused input.
//!
//! Invariant: one thread at a time uses a stream, and it gives up the interpreter lock for all but short steps.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::MaybeUninit;

use krait_object::class::new_class;
use krait_object::prelude::*;
use krait_object::state::{Turns, without_lock};

const FIRST_OUTPUT_SIZE: usize = 16 * 1024;
/// Less input than this takes less time than handing the lock to another thread.
const SHORT_INPUT: usize = 2048;
/// In every library, the action that only takes more input.
pub const RUN: i32 = 0;

pub type Room<'a> = &'a mut [MaybeUninit<u8>];

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// It stopped for want of input or room.
    Waiting,
    /// It must be called again, whatever is left.
    Busy,
    Ended,
    Failed(i64),
}

/// # Safety
/// `run` must have written as many bytes at the start of the room as it says.
pub unsafe trait Engine: Send {
    /// Calls the library once, and returns how much it consumed and produced.
    fn run(&mut self, input: &[u8], room: Room<'_>, action: i32) -> (usize, usize, Status);

    fn failure(&self, code: i64) -> Exc;
}

pub struct Step {
    pub output: Ref<Bytes>,
    pub consumed: usize,
    pub ended: bool,
}

/// Feeds input until it is used up, the stream ends, or there are `limit` bytes of output.
pub fn pump(engine: &mut dyn Engine, input: &[u8], action: i32, limit: usize) -> PyResult<Step> {
    let (mut output, mut consumed) = (Vec::<u8>::new(), 0);
    loop {
        let size = output.len().max(FIRST_OUTPUT_SIZE).min(limit - output.len()).min(u32::MAX as usize);
        output.try_reserve_exact(size.max(1))?;
        let is_short = input.len() < SHORT_INPUT && output.is_empty() && action == RUN;
        let (rest, room) = (&input[consumed..], &mut output.spare_capacity_mut()[..size]);
        let offered = &rest[..rest.len().min(u32::MAX as usize)];
        let mut run = || engine.run(offered, room, if offered.len() == rest.len() { action } else { RUN });
        let (used, produced, status) = if is_short { run() } else { without_lock(run) };
        // SAFETY: the engine filled this much of the spare capacity.
        unsafe { output.set_len(output.len() + produced) };
        consumed += used;
        match status {
            Status::Failed(code) => return Err(engine.failure(code)),
            Status::Busy => {}
            Status::Waiting if output.len() < limit && (produced == size || consumed < input.len()) => {}
            _ => return Ok(Step { output: to_bytes(&output)?, consumed, ended: status == Status::Ended }),
        }
    }
}

pub fn to_bytes(data: &[u8]) -> PyResult<Ref<Bytes>> {
    Bytes::new_of(Bytes::class(), data)
}

/// State that threads take turns to use.
pub struct Shared<T>(Turns, RefCell<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Turns::default(), RefCell::new(value))
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        let _turn = self.0.take();
        let mut value = self.1.try_borrow_mut().map_err(|_| error!(RuntimeError, "the stream is already in use"))?;
        work(&mut value)
    }
}

/// A decompressor that keeps the input it has not used yet.
pub struct Inflow<E> {
    /// The stream, its waiting input, and how much of that has been used.
    state: Shared<(E, Vec<u8>, usize)>,
    pub ended: Cell<bool>,
    pub needs_input: Cell<bool>,
    pub unused: Field<Ref<Bytes>>,
}

impl<E: Engine> Inflow<E> {
    pub fn new(engine: E) -> Self {
        let (state, unused) = (Shared::new((engine, Vec::new(), 0)), Field::new(Bytes::new(&[])));
        Self { state, ended: Cell::new(false), needs_input: Cell::new(true), unused }
    }

    pub fn inspect<R>(&self, look: impl FnOnce(&E) -> R) -> PyResult<R> {
        self.state.with(|(engine, ..)| Ok(look(engine)))
    }

    /// A negative `limit` is no limit. `too_late` is the complaint about input after the end.
    pub fn decompress(&self, data: &[u8], limit: isize, too_late: &str) -> PyResult<Ref<Bytes>> {
        self.state.with(|(engine, waiting, used)| {
            if self.ended.get() {
                return Err(exc::EOFError.with(too_late));
            }
            let is_direct = *used == waiting.len();
            if is_direct || (!data.is_empty() && *used > waiting.len() / 2) {
                waiting.drain(..std::mem::take(used));
            }
            let keep = |waiting: &mut Vec<u8>, data: &[u8]| {
                waiting.try_reserve(data.len()).map(|()| waiting.extend_from_slice(data))
            };
            if !is_direct {
                keep(waiting, data)?;
            }
            let input = if is_direct { data } else { &waiting[*used..] };
            let limit = usize::try_from(limit).unwrap_or(usize::MAX);
            self.needs_input.set(false);
            let step = pump(engine, input, RUN, limit).inspect_err(|_| *used = waiting.len())?;
            let rest = &input[step.consumed..];
            self.needs_input.set(rest.is_empty() && !step.ended && step.output.len() < limit);
            if step.ended {
                self.unused.set(to_bytes(rest)?);
                self.ended.set(true);
                (*waiting, *used) = (Vec::new(), 0);
            } else if is_direct {
                keep(waiting, &data[step.consumed..])?;
            } else {
                *used += step.consumed;
            }
            Ok(step.output)
        })
    }
}

/// Declares the methods of a class whose field 0 is an [`Inflow`], after those that are its own.
macro_rules! inflow_methods {
    ($class:ident, $too_late:literal, { $($own:tt)* }) => {
        #[py_methods]
        impl $class {
            $($own)*

            /// Take more data, and return at most max_length bytes of output, unless that is negative.
            fn decompress(&self, #[arg(named)] data: Buffer, #[arg(default = -1)] max_length: isize) -> PyResult<Ref<Bytes>> {
                self.0.decompress(&data, max_length, $too_late)
            }

            /// Whether the end of the stream has been reached.
            #[py(getter)]
            fn eof(&self) -> bool {
                self.0.ended.get()
            }

            /// The bytes that came after the end of the stream.
            #[py(getter)]
            fn unused_data(&self) -> Ref<Bytes> {
                self.0.unused.get()
            }

            /// Whether more output needs more input.
            #[py(getter)]
            fn needs_input(&self) -> bool {
                self.0.needs_input.get()
            }
        }
    };
}

pub(crate) use inflow_methods;

/// A compressor that lets its stream go when it is flushed.
pub struct Outflow<E>(Shared<Option<E>>);

impl<E: Engine> Outflow<E> {
    pub fn new(engine: E) -> Self {
        Self(Shared::new(Some(engine)))
    }

    pub fn compress(&self, data: &[u8]) -> PyResult<Ref<Bytes>> {
        self.0.with(|engine| {
            let engine = engine.as_mut().ok_or_else(|| value_error!("Compressor has been flushed"))?;
            if data.is_empty() { to_bytes(&[]) } else { Ok(pump(engine, data, RUN, usize::MAX)?.output) }
        })
    }

    pub fn finish(&self, action: i32) -> PyResult<Ref<Bytes>> {
        self.0.with(|engine| {
            let mut engine = engine.take().ok_or_else(|| value_error!("Repeated call to flush()"))?;
            Ok(pump(&mut engine, &[], action, usize::MAX)?.output)
        })
    }
}

/// A module's exception class, which is made once however often the module is.
#[derive(Default)]
pub struct ErrorClass(OnceCell<Ref<Type>>);

impl ErrorClass {
    pub fn add(&self, module: &Ref<Module>, name: &str) -> PyResult<()> {
        let class = new_class(name, &[exc::Exception.class()], "Data could not be compressed or decompressed.")?;
        module.add_type(self.0.get_or_init(|| class))
    }

    pub fn raise(&self, message: impl IntoObj) -> Exc {
        self.0.get().map_or(exc::ValueError.class(), |class| class).raise(Tuple::new([message.into_obj()]))
    }
}
