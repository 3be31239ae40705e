//! Slices of the builtin sequences, whose bounds need no object.

use krait_object::types::Slice;
use krait_vm::language::quick::exact;

use super::prelude::*;

impl Builder<'_> {
    /// `start:stop:step`, from two or three inputs.
    pub fn build_slice(&mut self) -> Val {
        let count = self.statement().inputs.len();
        self.input_words();
        let mut parts: Vec<_> = (0..count).map(|index| self.take(index)).collect();
        parts.resize(3, self.constant(NONE.word()));
        self.virtual_value(Form::Slice, parts)
    }

    /// The bounds of a key that is a virtual or a constant slice.
    pub fn bounds_of(&mut self, key: usize) -> Option<[Value; 3]> {
        let value = self.input(key);
        if value.form == Form::Slice {
            return Some([0, 1, 2].map(|index| self.word(&mut value.parts[index].clone())));
        }
        // SAFETY: the code object keeps its constants alive.
        let slice = unsafe { exact::<Slice>(self.statement().inputs[key].constant.or(self.literal(&value))?) }?;
        Some([&slice.start, &slice.stop, &slice.step].map(|bound| self.asm.int(bound.word().0 as i64)))
    }

    /// The constant of the innermost frame's code that a value is.
    fn literal(&self, value: &Val) -> Option<Word> {
        value.facts.constant.filter(|&word| self.program().code().consts().iter().any(|own| own.word() == word))
    }

    /// The bounds that two inputs give.
    pub fn bounds_from(&mut self, start: usize) -> [Value; 3] {
        [self.input_word(start), self.input_word(start + 1), self.asm.int(NONE.word().0 as i64)]
    }

    /// A slice of the first input, if that has always been of one builtin class.
    pub fn take_slice(&mut self, [start, stop, step]: [Value; 3]) -> Option<Val> {
        let (mut sequence, seen) = self.described(0);
        self.length(&mut sequence, seen)?;
        let object = self.word(&mut sequence);
        let word = self.asm.call(attempts::slice as _, &[object, start, stop, step]);
        self.guard_present(word);
        Some(self.value(word, sequence.facts.kind, Hold::Owned))
    }

    /// Assigns one input to a slice of another, if both have always been builtin sequences.
    pub fn store_slice(&mut self, sequence: usize, [start, stop, step]: [Value; 3], value: usize) -> Option<Flow> {
        let [sequence, value] = [sequence, value].map(|input| {
            let (mut value, seen) = self.described(input);
            self.length(&mut value, seen).map(|_| self.word(&mut value))
        });
        let arguments = [sequence?, start, stop, step, value?];
        self.before_store(path::ITEMS);
        self.attempt(attempts::store_slice as _, &arguments);
        self.drop_inputs();
        Some(Flow::Next)
    }
}
