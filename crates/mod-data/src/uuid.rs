//! `_uuid`: identifiers of version 1, made of the time and the machine's network address.
//!
//! Invariant: no two identifiers of one process have the same time. Processes differ by a random clock sequence.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use krait_object::prelude::*;

pub(crate) const MODULE: ModuleDef = ModuleDef { name: "_uuid", doc: "Makes identifiers from the time.", init };

/// From the start of the Gregorian calendar to 1970, in tenths of a microsecond.
const EPOCH: u64 = 0x01B2_1DD2_1381_4000;
const MULTICAST: u64 = 1 << 40;
const LOCALLY_ASSIGNED: u64 = 1 << 41;

struct State {
    address: Option<u64>,
    random: RandomState,
    last_time: Cell<u64>,
}

impl Default for State {
    fn default() -> Self {
        let interfaces = std::fs::read_dir("/sys/class/net").into_iter().flatten().flatten();
        let texts = interfaces.filter_map(|interface| std::fs::read_to_string(interface.path().join("address")).ok());
        let addresses = texts.filter_map(|text| u64::from_str_radix(&text.trim().replace(':', ""), 16).ok());
        let address = addresses
            .filter(|address| (1..1 << 48).contains(address))
            .min_by_key(|&address| (address & LOCALLY_ASSIGNED, address));
        Self { address, random: RandomState::new(), last_time: Cell::new(0) }
    }
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.set("has_uuid_generate_time_safe", 1)?;
    module.set("has_stable_extractable_node", u8::from(interpreter().state::<State>().address.is_some()))?;
    module.add_functions::<Functions>()
}

#[py_functions]
impl Functions {
    /// The bytes of a new identifier, and -1, since no daemon guarantees that it is unique across processes.
    fn generate_time_safe() -> (Ref<Bytes>, i32) {
        let (state, since_1970) =
            (interpreter().state::<State>(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let time = (EPOCH + (since_1970.as_nanos() / 100) as u64).max(state.last_time.get() + 1);
        state.last_time.set(time);
        let node = state.address.unwrap_or_else(|| state.random.hash_one(()) >> 16 | MULTICAST);
        let sequence = state.random.hash_one(std::process::id()) & 0x3FFF | 0x8000;
        let first = time << 32 | (time >> 32 & 0xFFFF) << 16 | time >> 48 & 0xFFF | 0x1000;
        (Bytes::new([first, sequence << 48 | node].map(u64::to_be_bytes).as_flattened()), -1)
    }
}
