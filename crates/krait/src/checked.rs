//! The checked build's allocator, and its search for leaks.
//!
//! Freed blocks are poisoned and wait before they are used again, so that a late use is noticed.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Mutex;
use std::sync::atomic::{AtomicIsize, Ordering};

use krait_object::memory::checked::POISON;
use krait_object::memory::collector::COLLECTOR;
use krait_object::prelude::*;

use crate::program::Ending;

/// The status when a program has leaked.
const LEAKED: u8 = 70;
const WAITING: usize = 1 << 16;

static LIVE_BLOCKS: AtomicIsize = AtomicIsize::new(0);
/// The freed blocks that wait, in a ring, and the next place in it.
static FREED: Mutex<(Ring, usize)> = Mutex::new(([None; WAITING], 0));

type Ring = [Option<(usize, Layout)>; WAITING];

pub struct CheckedAllocator<A>(pub A);

// SAFETY: every block comes from the inner allocator, and goes back to it once, with its own layout.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CheckedAllocator<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { self.0.alloc(layout) };
        LIVE_BLOCKS.fetch_add((!block.is_null()).into(), Ordering::Relaxed);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BLOCKS.fetch_sub(1, Ordering::Relaxed);
        let mut oldest = Some((block as usize, layout));
        // The lock may stay taken for good in the child of a fork.
        if let Some(mut freed) = FREED.try_lock().ok().filter(|_| layout.size() <= 4096) {
            // SAFETY: the block is ours until it leaves the ring.
            unsafe { block.write_bytes(POISON, layout.size()) };
            let (ring, next) = &mut *freed;
            std::mem::swap(&mut ring[*next], &mut oldest);
            *next = (*next + 1) % WAITING;
        }
        // SAFETY: this block was freed once, and has now left the ring.
        oldest.into_iter().for_each(|(block, layout)| unsafe { self.0.dealloc(block as *mut u8, layout) });
    }
}

fn census() -> std::collections::BTreeMap<String, isize> {
    (0..3).for_each(|_| _ = COLLECTOR.collect(2));
    let mut counts = std::collections::BTreeMap::new();
    COLLECTOR.tracked(None).iter().for_each(|object| *counts.entry(object.class().name()).or_default() += 1);
    counts
}

/// Runs a program several times, each in a new `__main__`. Caches fill in the first runs, so
/// memory that every later run adds to has leaked.
pub(crate) fn find_leaks(run: impl Fn() -> Ending) -> PyResult<Ending> {
    let original = interpreter().import("__main__")?.parse::<&Ref<Module>>()?.dict().copy()?;
    let path = interpreter().sys.get_name(name!("path")).unwrap_or_default().to_vec()?;
    let mut rounds = Vec::with_capacity(6);
    while rounds.len() < 6 {
        let main = Module::new(name!("__main__").to_obj())?;
        main.dict().update_from(&original)?;
        interpreter().modules.set_str("__main__", main)?;
        interpreter().sys.set_str("path", path.clone())?;
        let ending = run();
        if ending != Ending::Status(0) {
            return Ok(ending);
        }
        drop(census());
        Type::clear_lookup_cache();
        rounds.push(LIVE_BLOCKS.load(Ordering::Relaxed));
    }
    let Some(leaked) = rounds[2..].windows(2).map(|pair| pair[1] - pair[0]).min().filter(|&least| least > 0) else {
        return Ok(Ending::Status(0));
    };
    let before = census();
    run();
    let grown = census().into_iter().map(|(class, count)| (count - before.get(&class).unwrap_or(&0), class));
    let classes: Vec<_> = grown.filter(|(more, _)| *more > 0).map(|(more, class)| format!("{more} {class}")).collect();
    eprintln!("krait: each run leaks at least {leaked} blocks; new containers: [{}]", classes.join(", "));
    Ok(Ending::Status(LEAKED))
}
