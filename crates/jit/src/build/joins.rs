//! Where edges meet: finds a state that describes them all, and brings each edge to it.

use cranelift_codegen::ir::types::{F64, I64};

use super::prelude::*;

/// Where a value that is being joined lies.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// Its address, if it is written through.
    address: Option<Address>,
    is_dead: bool,
    is_in_loop: bool,
}

fn join_holds(own: Hold, other: Hold) -> Hold {
    match (own, other) {
        (Hold::Free, hold) | (hold, Hold::Free) => hold,
        (Hold::Borrowed { anchor, paths }, Hold::Borrowed { anchor: other, paths: more })
            if anchor == other || anchor.min(other) == NO_ID =>
        {
            Hold::Borrowed { anchor: anchor.max(other), paths: paths | more }
        }
        _ => Hold::Owned,
    }
}

fn as_object(value: &Val) -> Val {
    if value.is_virtual() {
        Val { word: Ssa::Varies, ..Val::new(NO_ID, value.facts.kind, Hold::Owned) }
    } else {
        value.clone()
    }
}

fn join_values(own: &Val, other: &Val, slot: Slot) -> Val {
    let form = match (own.form, other.form) {
        (Form::Generator { body, points }, Form::Generator { body: same, points: more }) if body == same => {
            Form::Generator { body, points: points | more }
        }
        (form, same) if form == same && own.parts.len() == other.parts.len() => form,
        _ => return join_values(&as_object(own), &as_object(other), slot),
    };
    let is_same = own.id == other.id && own.id != NO_ID;
    let inside = Slot { is_in_loop: slot.is_in_loop, ..Slot::default() };
    let parts = own.parts.iter().zip(&other.parts).map(|(own, other)| join_values(own, other, inside)).collect();
    let (id, facts, hold) =
        (if is_same { own.id } else { NO_ID }, own.facts.meet(other.facts), join_holds(own.hold, other.hold));
    let mut joined = Val { facts, form, parts, ..Val::new(id, facts.kind, hold) };
    joined.home = match slot.address {
        _ if own.home == other.home || joined.is_virtual() => own.home,
        Some(address) if facts.kind == Kind::Float && facts.constant.is_none() => Home::Float(address),
        address => address.map_or(Home::Stale, Home::Word),
    };
    if joined.is_virtual() || facts.constant.is_some() {
        return joined;
    }
    // What was computed before a loop can be used throughout it.
    let kept = |own: Ssa, other: Ssa| {
        if is_same && matches!(own, Ssa::Is(_)) && (own == other || slot.is_in_loop) { own } else { Ssa::None }
    };
    (joined.word, joined.float) = (kept(own.word, other.word), kept(own.float, other.float));
    let at_hand = |ssa: Ssa, value: &Val| ssa != Ssa::None || value.facts.constant.is_some();
    if facts.kind == Kind::Float {
        let is_wanted = !slot.is_dead && !is_same && at_hand(own.float, own) && at_hand(other.float, other);
        let is_lost = joined.home == Home::Stale && joined.word == Ssa::None;
        joined.float = if joined.float == Ssa::None && (is_wanted || is_lost) { Ssa::Varies } else { joined.float };
    } else {
        let is_wanted = !slot.is_dead && !is_same && at_hand(own.word, own) && at_hand(other.word, other);
        joined.word = if joined.word == Ssa::None && (is_wanted || joined.home == Home::Stale) {
            Ssa::Varies
        } else {
            joined.word
        };
    }
    joined
}

/// A value as it is at the head of a loop that assigns to it.
pub fn vary(value: &mut Val) {
    let facts = Facts { constant: None, ..value.facts };
    let other = Val { id: NO_ID, facts, word: Ssa::Varies, float: Ssa::Varies, ..value.clone() };
    *value = join_values(value, &other, Slot::default());
}

/// Whether two states of one activation say the same.
pub fn agree(own: &State, other: &State) -> bool {
    own.loaded == other.loaded
        && own
            .frames
            .iter()
            .zip(&other.frames)
            .all(|(own, other)| own.is_linked == other.is_linked && own.slots == other.slots)
}

/// Makes `shape` describe another edge too.
pub fn widen(shape: &mut State, other: &State, is_in_loop: bool) {
    for (frame, other) in shape.frames.iter_mut().zip(&other.frames) {
        frame.is_linked |= other.is_linked;
        for index in 0..frame.slots.len() {
            let address = frame.writes_through(index).then(|| (frame.base, slot_offset(index)));
            let is_dead = index < FIRST_REGISTER
                || frame.program().is_some_and(|program| !program.is_live(frame.index, index - FIRST_REGISTER));
            let slot = Slot { address, is_dead, is_in_loop };
            frame.slots[index] = frame.slots[index]
                .as_ref()
                .zip(other.slots[index].as_ref())
                .map(|(own, other)| join_values(own, other, slot));
        }
    }
    shape.loaded.retain_mut(|own| {
        let same = other
            .loaded
            .iter()
            .find(|other| (other.object, other.field, other.path) == (own.object, own.field, own.path));
        same.inspect(|other| {
            (own.id, own.facts) = (if own.id == other.id { own.id } else { NO_ID }, own.facts.meet(other.facts))
        })
        .is_some()
    });
    adopt_orphans(shape);
}

pub fn adopt_orphans(shape: &mut State) {
    let owners = shape.owners();
    shape.each(|value| {
        if matches!(value.hold, Hold::Borrowed { anchor, .. } if !owners.contains(&anchor)) {
            value.hold = Hold::Owned
        }
    });
    shape.exit = None;
}

/// Visits each value beside the one that describes it.
fn pair(state: &mut State, shape: &State, visit: &mut dyn FnMut(&mut Val, &Val)) {
    fn within(value: &mut Val, shape: &Val, visit: &mut dyn FnMut(&mut Val, &Val)) {
        visit(value, shape);
        value.parts.iter_mut().zip(&shape.parts).for_each(|(part, shape)| within(part, shape, visit));
    }
    for (frame, shape) in state.frames.iter_mut().zip(&shape.frames) {
        for (value, shape) in frame.slots.iter_mut().zip(&shape.slots) {
            value.iter_mut().zip(shape).for_each(|(value, shape)| within(value, shape, visit));
        }
    }
}

impl Builder<'_> {
    /// Starts a block in the state that a shape describes.
    pub fn begin(&mut self, shape: &State) -> Block {
        let block = self.asm.new_block();
        (self.asm.block, self.state) = (block, shape.clone());
        self.state.each(|value| {
            self.last_id += 1;
            value.id = if value.id == NO_ID { self.last_id } else { value.id };
            for (ssa, kind) in
                [(&mut value.word, I64), (&mut value.float, F64)].into_iter().filter(|(ssa, _)| **ssa == Ssa::Varies)
            {
                *ssa = Ssa::Is(self.asm.parameter(block, kind));
            }
        });
        for loaded in self.state.loaded.iter_mut().filter(|loaded| loaded.id == NO_ID) {
            self.last_id += 1;
            loaded.id = self.last_id;
        }
        block
    }

    /// Ends an edge with a jump to the block that was begun with `shape`.
    pub fn connect(&mut self, edge: Edge, shape: &State, block: Block) {
        (self.asm.block, self.state) = (edge.block, edge.state);
        // Making words comes first, as it may leave.
        let mut wordless = Vec::new();
        pair(&mut self.state, shape, &mut |value, shape| {
            let needs_word = shape.word == Ssa::Varies
                || matches!(shape.home, Home::Word(_))
                || (value.is_virtual() && !shape.is_virtual());
            wordless.extend((needs_word && !matches!(value.home, Home::Word(_))).then(|| value.clone()));
        });
        for value in wordless.into_iter().filter(|value| value.word == Ssa::None && value.facts.constant.is_none()) {
            let mut current =
                self.state.find(|other| other.id == value.id && other.word != Ssa::None).cloned().unwrap_or(value);
            let (word, id) = (self.word(&mut current), current.id);
            self.state.each(|other| {
                if other.id == id {
                    other.word = Ssa::Is(word)
                }
            });
        }
        self.link(shape.frames.iter().take_while(|frame| frame.is_linked).count());
        let (mut arguments, asm) = (Vec::new(), &mut self.asm);
        pair(&mut self.state, shape, &mut |value, shape| {
            if shape.hold == Hold::Owned {
                value.secure(asm);
            }
            match shape.home {
                home if home == value.home => {}
                Home::Word(address) => value.write(asm, address),
                Home::Float(address) => {
                    let float = value.read_float(asm);
                    asm.store(float, address);
                }
                Home::Stale => {}
            }
            arguments.extend((shape.word == Ssa::Varies).then(|| value.read(asm)).flatten());
            arguments.extend((shape.float == Ssa::Varies).then(|| value.read_float(asm)));
        });
        if arguments.len() != self.asm.function.dfg.num_block_params(block) {
            self.give_up("its bytecode fills registers unevenly");
        }
        self.asm.jump(block, &arguments);
    }

    /// Goes on where some edges meet.
    pub fn merge(&mut self, mut edges: Vec<Edge>) {
        if let [_] = edges[..] {
            return edges.pop().into_iter().for_each(|edge| (self.asm.block, self.state) = (edge.block, edge.state));
        }
        let mut shape = edges[0].state.clone();
        edges[1..].iter().for_each(|edge| widen(&mut shape, &edge.state, false));
        let block = self.begin(&shape);
        let state = std::mem::take(&mut self.state);
        edges.into_iter().for_each(|edge| self.connect(edge, &shape, block));
        (self.asm.block, self.state) = (block, state);
    }
}
