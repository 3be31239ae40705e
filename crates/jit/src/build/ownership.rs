//! Counts references only where that can matter.
//!
//! A value that is read from an object stays borrowed until something could free it: a store to a
//! field on its path, the release of its anchor, or Python code. A statement first checks all it
//! assumes, then takes its inputs and sets its outputs, and releases what is dying last of all.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::isa::CallConv;
use krait_object::types::singletons::ELLIPSIS;

use super::prelude::*;
use crate::runtime::{self, preserving};

/// The address of a word's count. One that is no pointer gets an immortal object's, which spares a branch.
fn count_of(asm: &mut Asm, word: Value, kind: Kind) -> Value {
    if kind.is_pointer() {
        return word;
    }
    let (is_pointer, stand_in) = (asm.lacks(word, 7), asm.int(ELLIPSIS.word().0 as i64));
    asm.ins().select(is_pointer, word, stand_in)
}

impl Val {
    fn change_count(&mut self, asm: &mut Asm, amount: i64) -> Option<(Value, Value)> {
        let word = self.read(asm)?;
        let object = count_of(asm, word, self.facts.kind);
        Some((object, asm.bump(I32, (object, 0), amount)))
    }

    pub fn secure(&mut self, asm: &mut Asm) {
        if let Hold::Borrowed { .. } = self.hold {
            self.change_count(asm, 1);
            self.hold = Hold::Owned;
        }
    }
}

impl Builder<'_> {
    /// Makes owned the borrowed values that one of these paths leads to, and those whose anchor has gone.
    pub fn secure(&mut self, changing: u64) {
        if self.state.find(|value| matches!(value.hold, Hold::Borrowed { anchor, paths } if anchor != NO_ID || paths & changing != 0)).is_none() {
            return;
        }
        let (owners, mut changed) = (self.state.owners(), false);
        self.state.each(|value| {
            if matches!(value.hold, Hold::Borrowed { anchor, paths } if paths & changing != 0 || !owners.contains(&anchor)) {
                value.secure(&mut self.asm);
                changed = true;
            }
        });
        self.state.exit.take_if(|_| changed);
    }

    /// Comes before a store to the fields of these paths.
    pub fn before_store(&mut self, paths: u64) {
        self.secure(paths);
        self.state.loaded.retain(|loaded| loaded.path & paths == 0);
    }

    /// Comes before something that may change any object.
    pub fn before_changes(&mut self) {
        self.before_store(path::ALL);
        self.state.each(|value| value.facts = value.facts.lasting());
        self.state.loaded.iter_mut().for_each(|loaded| loaded.facts = loaded.facts.lasting());
    }

    /// The word of a value that an object is about to hold.
    pub fn give_away(&mut self, mut value: Val) -> Value {
        value.secure(&mut self.asm);
        value.read(&mut self.asm).unwrap_or_else(|| {
            self.give_up("a value has no word");
            self.asm.int(0)
        })
    }

    /// Gives an input the word that `give_away` will need, while the statement can still leave.
    pub fn prepare_to_store(&mut self, index: usize) {
        let mut value = self.input(index);
        let seen = self.seen(index, &value);
        self.narrow(&mut value, if index < REPLACED { seen } else { Seen::OTHER });
        self.word(&mut value);
    }

    /// Makes sure that an input can be taken: an object that two places hold must exist.
    pub fn prepare_to_take(&mut self, index: usize) {
        if !self.statement().inputs[index].owned && self.input(index).is_virtual() {
            self.input_word(index);
        }
    }

    /// Takes an input over. From here on the statement cannot leave.
    pub fn take(&mut self, index: usize) -> Val {
        let (input, value) = (self.statement().inputs[index], self.input(index));
        self.state.exit = None;
        if input.constant.is_some() || !input.owned {
            return value.alias();
        }
        self.state.top_mut().slots.get_mut(FIRST_REGISTER + usize::from(input.register)).and_then(Option::take);
        Val { home: Home::Stale, ..value }
    }

    pub fn let_go(&mut self, mut value: Val) {
        let is_loud = matches!(value.form, Form::Generator { .. }) && !self.closes_quietly(&value);
        if is_loud {
            value = self.assemble(value);
        }
        std::mem::take(&mut value.parts).into_iter().for_each(|part| self.let_go(part));
        if value.hold == Hold::Owned {
            value.fetch(&mut self.asm);
            self.state.dying.push(Val { home: Home::Stale, ..value });
        }
    }

    /// Lets go of the inputs that the statement owns.
    pub fn drop_inputs(&mut self) {
        for input in self.statement().inputs.iter().filter(|input| input.owned && input.constant.is_none()) {
            let value =
                self.state.top_mut().slots.get_mut(FIRST_REGISTER + usize::from(input.register)).and_then(Option::take);
            value.into_iter().for_each(|value| self.let_go(value));
        }
        self.state.exit = None;
    }

    /// Puts a value in a register of the innermost frame.
    pub fn set(&mut self, register: u16, mut value: Val) {
        let (slot, frame) = (FIRST_REGISTER + usize::from(register), self.state.top());
        let (address, writes_through) = ((frame.base, slot_offset(slot)), frame.writes_through(slot));
        let mut old = self.state.top_mut().slots.get_mut(slot).and_then(Option::take);
        if self.state.is_uncertain && self.state.top().visible().contains(&slot) {
            old = Some(Val { home: Home::Word(address), ..self.fresh(Kind::Any, Hold::Owned) });
        }
        old.into_iter().for_each(|old| self.let_go(old));
        value.home = Home::Stale;
        if writes_through && !value.is_virtual() {
            value.write(&mut self.asm, address);
        }
        self.state.top_mut().slots.get_mut(slot).into_iter().for_each(|place| *place = Some(value.clone()));
        self.state.exit = None;
    }

    /// Ends a statement that has one output.
    pub fn finish(&mut self, result: Val) -> Flow {
        self.drop_inputs();
        self.set(self.statement().outputs[0], result);
        Flow::Next
    }

    /// Releases what is dying. The innermost frame is at its next statement.
    pub fn settle(&mut self) {
        let mut doomed = Vec::new();
        while !self.state.dying.is_empty() {
            let mut value = self.state.dying.remove(0);
            let is_shared =
                self.state.owners().contains(&value.id) || self.state.dying.iter().any(|other| other.id == value.id);
            let mut is_passed_on = false;
            self.state.each(|other| {
                if other.id == value.id
                    && matches!(other.hold, Hold::Borrowed { .. })
                    && !std::mem::replace(&mut is_passed_on, true)
                {
                    other.hold = Hold::Owned;
                }
            });
            match (is_passed_on, is_shared) {
                (true, _) => {}
                (_, true) => _ = value.change_count(&mut self.asm, -1),
                _ => doomed.push(value),
            }
        }
        self.secure(0);
        self.state.exit = None;
        let frame = self.state.top();
        if !doomed.is_empty()
            && frame.program().is_some_and(|program| program.feedback[frame.previous].borrow().finalizes)
        {
            return self.release_with_finalizers(doomed);
        }
        self.state.may_have_postponed |= !doomed.is_empty();
        doomed.into_iter().for_each(|value| self.release(value, preserving::destroy_quietly as _));
    }

    fn release_with_finalizers(&mut self, doomed: Vec<Val>) {
        self.state.dying = doomed;
        self.check_flags();
        self.before_escape(self.state.top().previous);
        for value in std::mem::take(&mut self.state.dying) {
            let word = self.give_away(value);
            self.asm.call(runtime::release as _, &[word]);
        }
        self.after_escape();
    }

    pub fn release(&mut self, mut value: Val, destroy: *const ()) {
        if let Some((object, count)) = value.change_count(&mut self.asm, -1) {
            let trampoline = self.trampoline;
            self.asm.aside_unless(count, |asm| {
                let destroy = asm.address(destroy);
                asm.call_with(CallConv::PreserveAll, trampoline, &[object, destroy], &[]);
            });
        }
    }

    /// Makes the object for a virtual value of the state, and returns it.
    pub fn materialize(&mut self, id: Id) -> Option<Val> {
        let value = self.state.find(|value| value.id == id)?.clone();
        if !value.is_virtual() {
            return Some(value);
        }
        // Whatever can leave comes first.
        for mut part in value.parts.into_iter().filter(|part| part.is_virtual() || part.facts.kind == Kind::Float) {
            self.word(&mut part);
        }
        let value = self.state.find(|value| value.id == id)?.clone();
        let made = self.assemble(value);
        self.state.each(|value| {
            if value.id == id {
                *value = made.clone()
            }
        });
        self.state.exit = None;
        Some(made)
    }

    /// The word of a part, with its reference if `is_given`.
    fn part_for_object(&mut self, mut part: Val, is_given: bool) -> Value {
        part = if part.is_virtual() { self.assemble(part) } else { part };
        match part.read(&mut self.asm) {
            None if part.facts.kind == Kind::Float => {
                let float = part.read_float(&mut self.asm);
                let bits = self.asm.reinterpret(I64, float);
                self.asm.call(objects::float as _, &[bits])
            }
            Some(word) if !is_given => word,
            _ => self.give_away(part),
        }
    }

    /// Makes the object for a virtual value, which gives up its parts.
    fn assemble(&mut self, value: Val) -> Val {
        let lends = value.form == Form::Function && value.parts[..2].iter().all(|part| part.hold != Hold::Owned);
        let resting = value.parts.first().and_then(Val::constant_int);
        let words: Vec<_> = value
            .parts
            .into_iter()
            .enumerate()
            .map(|(index, part)| self.part_for_object(part, !lends || index == 2))
            .collect();
        let word = match (value.form, resting) {
            _ if lends => self.asm.call(objects::function as _, &words),
            (Form::Generator { body, .. }, Some(index)) => {
                // SAFETY: the unit keeps the body's code object.
                self.assemble_generator(unsafe { &*body }, index as usize, &words)
            }
            (form, _) => {
                let (parts, count) = (self.asm.array(&words), self.asm.int(words.len() as i64));
                if form == Form::Tuple {
                    self.asm.call(objects::tuple as _, &[parts, count])
                } else {
                    self.unit.forms.push(Box::new(form));
                    let form = self.asm.address::<Form>(&*self.unit.forms[self.unit.forms.len() - 1]);
                    self.asm.call(objects::assemble as _, &[form, parts, count])
                }
            }
        };
        Val { word: Ssa::Is(word), ..Val::new(value.id, value.facts.kind, Hold::Owned) }
    }
}

impl Val {
    /// Stores the value in its slot, as the bits of a float if it has no word.
    pub fn write(&mut self, asm: &mut Asm, address: Address) {
        let (stored, home) = match self.read(asm) {
            Some(word) => (word, Home::Word(address)),
            None => (self.read_float(asm), Home::Float(address)),
        };
        asm.store(stored, address);
        self.home = home;
    }
}
