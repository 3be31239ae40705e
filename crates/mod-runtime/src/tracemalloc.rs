//! `_tracemalloc`: where each live block of memory was allocated.
//!
//! The global allocator reports here. Invariant: the records hold no objects, so any thread may free a block, and
//! what is allocated while they are in use goes unrecorded.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use krait_object::memory::alloc;
use krait_object::prelude::*;
use krait_vm::tracing::{self, NeedsFrames};

pub const MODULE: ModuleDef = ModuleDef {
    name: "_tracemalloc",
    doc: "Where each live block of memory was allocated.",
    init: |module| module.add_functions::<Functions>(),
};

/// The hash of each file's name with a line, innermost first, and the depth of the whole stack.
#[derive(PartialEq, Eq, Hash)]
struct Stack(Vec<(i64, i32)>, usize);

#[derive(Default)]
struct Records {
    blocks: HashMap<usize, (usize, Arc<Stack>)>,
    stacks: HashSet<Arc<Stack>>,
    files: HashMap<i64, TextBuf>,
    size: usize,
    peak: usize,
    most_frames: usize,
}

static IS_TRACING: AtomicBool = AtomicBool::new(false);
static RECORDS: Mutex<Option<Records>> = Mutex::new(None);

thread_local!(static IS_RECORDING: Cell<bool> = const { Cell::new(false) });

/// `work` must free no object, since that block's record would stay.
fn with_records<R: Default>(work: impl FnOnce(&mut Records) -> R) -> R {
    if IS_RECORDING.replace(true) {
        return R::default();
    }
    let result = work(RECORDS.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default());
    IS_RECORDING.set(false);
    result
}

#[inline(always)]
pub fn is_tracing() -> bool {
    IS_TRACING.load(Ordering::Relaxed)
}

#[cold]
pub fn allocated(block: *mut u8, size: usize) {
    if block.is_null() || !krait_object::state::lock::is_held() {
        return;
    }
    with_records(|records| {
        let mut stack = Stack(Vec::new(), 0);
        krait_vm::current::walk(thread(), &mut |code, line| {
            if stack.0.len() < records.most_frames {
                let file = code.filename.get();
                records.files.entry(file.hash()).or_insert_with(|| {
                    let mut name = TextBuf::default();
                    name.push_text(file.text());
                    name
                });
                stack.0.push((file.hash(), line.unwrap_or(0)));
            }
            stack.1 += 1;
            true
        });
        let stack = records.stacks.get(&stack).cloned().unwrap_or_else(|| Arc::new(stack));
        records.stacks.insert(stack.clone());
        let replaced = records.blocks.insert(block.addr(), (size, stack));
        records.size = records.size + size - replaced.map_or(0, |(size, _)| size);
        records.peak = records.peak.max(records.size);
    });
}

#[cold]
pub fn freed(block: *mut u8) {
    with_records(|records| records.size -= records.blocks.remove(&block.addr()).map_or(0, |(size, _)| size));
}

impl Records {
    fn describe(&self, stack: &Stack) -> Obj {
        let place = |&(file, line): &(i64, i32)| {
            (self.files.get(&file).map_or(Text::Latin1(b"<unknown>"), TextBuf::as_text), line).into_obj()
        };
        let places = if stack.0.is_empty() { &[(0, 0)][..] } else { &stack.0 };
        Tuple::from_fn(places.len(), |index| place(&places[index])).into()
    }
}

fn switch(on: bool) {
    interpreter().state::<NeedsFrames>().0.set(on);
    tracing::refresh();
    alloc::suspend_lists(on);
    IS_TRACING.store(on, Ordering::Relaxed);
}

#[py_functions]
impl Functions {
    /// Start recording where memory is allocated, with up to nframe frames for each block.
    fn start(#[arg(default = 1)] nframe: i32) -> PyResult<()> {
        if !(1..=0xffff).contains(&nframe) {
            return Err(value_error!("the number of frames must be in range [1; 65535]"));
        }
        if !is_tracing() {
            with_records(|records| records.most_frames = nframe as usize);
            switch(true);
        }
        Ok(())
    }

    /// Stop recording, and forget what has been recorded.
    fn stop() {
        switch(false);
        Self::clear_traces();
    }

    fn is_tracing() -> bool {
        is_tracing()
    }

    /// Forget what has been recorded.
    fn clear_traces() {
        with_records(|records| *records = Records { most_frames: records.most_frames, ..Records::default() });
    }

    /// Return the most frames that are kept for a block.
    fn get_traceback_limit() -> usize {
        with_records(|records| records.most_frames.max(1))
    }

    /// Return the size of the recorded blocks in bytes, now and at its peak.
    fn get_traced_memory() -> (usize, usize) {
        with_records(|records| (records.size, records.peak))
    }

    /// Set the peak to the present size.
    fn reset_peak() {
        with_records(|records| records.peak = records.size);
    }

    /// Return the bytes that the records themselves take.
    fn get_tracemalloc_memory() -> usize {
        with_records(|records| {
            let stacks = records.stacks.iter().map(|stack| size_of::<Stack>() + size_of_val(&*stack.0));
            size_of::<Records>() + records.blocks.capacity() * size_of::<[usize; 3]>() + stacks.sum::<usize>()
        })
    }

    /// Return (domain, size, traceback, depth) for each block.
    fn _get_traces() -> Vec<Obj> {
        with_records(|records| {
            let described: HashMap<_, _> =
                records.stacks.iter().map(|stack| (stack, records.describe(stack))).collect();
            let trace =
                |(size, stack): &(usize, Arc<Stack>)| (0, *size, described.get(stack), stack.1.max(1)).into_obj();
            records.blocks.values().map(trace).collect()
        })
    }

    /// Return the (file, line) pairs where an object was allocated, or None.
    fn _get_object_traceback(object: &Obj) -> Option<Obj> {
        let block = object.word().0 as usize - alloc::prefix_size(object.header()?.class().flags());
        with_records(|records| Some(records.describe(&records.blocks.get(&block)?.1)))
    }
}
