//! `for` loops over the builtin iterators. One that a unit makes itself stays a few numbers.

use cranelift_codegen::ir::condcodes::IntCC;
use krait_object::types::{ListIterator, Range, RangeIterator, TupleIterator};

use super::calls::Callee;
use super::prelude::*;
use crate::profile::Source;

impl Builder<'_> {
    /// Checks that an input is something that `iterator_of` can take.
    pub fn expect_iterable(&mut self, index: usize) -> Option<()> {
        let (mut value, is_owned) = (self.input(index), self.statement().inputs[index].owned);
        match self.seen(index, &value) {
            _ if value.form == Form::Range => {}
            _ if is_owned && Self::is_virtual_iterator(&value) => {}
            _ if is_owned && let Form::View(_) = value.form => self.expect_entries(&mut value.parts[0]),
            seen if seen.only(Seen::DICT) => self.expect_entries(&mut value),
            seen if seen.only(Seen::STR) && !seen.has(Seen::UNUSUAL) => _ = self.ascii(&mut value),
            seen if seen.only(Seen::BYTES) => _ = self.exact::<Bytes>(&mut value),
            seen if seen.only(Seen::LIST) => _ = self.exact::<List>(&mut value),
            seen if seen.only(Seen::TUPLE) => _ = self.exact::<Tuple>(&mut value),
            _ => return None,
        }
        Some(())
    }

    fn is_virtual_iterator(value: &Val) -> bool {
        use Form::*;
        matches!(
            value.form,
            RangeIterator
                | ListIterator
                | TupleIterator
                | AsciiIterator
                | BytesIterator
                | DictIterator(_)
                | Reversed
                | Enumerate
                | Zip
        )
    }

    /// Takes an input, and makes it a virtual iterator.
    pub fn iterator_of(&mut self, index: usize) -> Val {
        let (mut value, start) = (self.take(index), self.constant(Word::small(0)));
        let forms = [
            (Kind::of::<List>(), Form::ListIterator),
            (Kind::of::<Tuple>(), Form::TupleIterator),
            (Kind::of::<Str>(), Form::AsciiIterator),
            (Kind::of::<Bytes>(), Form::BytesIterator),
        ];
        match (value.form, forms.into_iter().find(|(kind, _)| *kind == value.facts.kind)) {
            (Form::Range, _) => self.virtual_value(Form::RangeIterator, value.parts),
            (Form::View(entries), _) => self.dict_iterator(value.parts.remove(0), entries),
            (Form::Real, Some((_, form))) => self.virtual_value(form, vec![start, value]),
            (Form::Real, None) => self.dict_iterator(value, Entries::Keys),
            _ => value,
        }
    }

    pub fn get_iterator(&mut self) -> Option<Flow> {
        let mut value = self.input(0);
        let seen = self.seen(0, &value);
        let iterator = if !self.is_trusted() {
            return None;
        } else if (value.form == Form::Map && self.statement().inputs[0].owned) || self.expect_iterable(0).is_some() {
            self.iterator_of(0)
        } else if seen.only(Seen::RANGE) {
            let range = self.exact::<Range>(&mut value);
            let parts = [0, 1, 2].map(|index| {
                let word = self.asm.load(range, PAYLOAD + 8 * index);
                let mut part = self.value(word, Kind::Any, Hold::Free);
                self.int(&mut part);
                part
            });
            self.virtual_value(Form::RangeIterator, parts.into())
        } else if let Some(class) = Self::own_iterator_class(seen) {
            if !value.is_virtual() {
                self.instance_of(&mut value, class);
            }
            self.prepare_to_take(0);
            self.take(0)
        } else if !seen.has(Seen::CUSTOM) {
            let word = self.word(&mut value);
            self.attempt(attempts::iterate as _, &[word])
        } else {
            return None;
        };
        Some(self.finish(iterator))
    }

    fn own_iterator_class(seen: Seen) -> Option<&'static Type> {
        [krait_vm::Generator::class(), ListIterator::class(), TupleIterator::class(), RangeIterator::class()]
            .into_iter()
            .find(|class| seen.only(Seen::of_class(class)))
    }

    pub fn part_word(&mut self, iterator: &Val, index: usize) -> Value {
        self.word(&mut iterator.parts[index].clone())
    }

    /// Goes to `exhausted` unless a virtual iterator has another item.
    pub fn test_virtual(&mut self, iterator: &mut Val, exhausted: Block) {
        let has_more = match iterator.form {
            Form::RangeIterator => {
                let [next, stop, step] = [0, 1, 2].map(|index| self.part_word(iterator, index));
                let constant = iterator.parts[2].constant_int();
                if !matches!(constant, Some(1 | -1)) {
                    let doubled = self.asm.add(step, -1);
                    let following = self.asm.ins().sadd_overflow(next, doubled);
                    self.checked(following);
                }
                let (rises, falls) = (
                    self.asm.ins().icmp(IntCC::SignedLessThan, next, stop),
                    self.asm.ins().icmp(IntCC::SignedGreaterThan, next, stop),
                );
                match constant {
                    Some(step) => {
                        if step > 0 {
                            rises
                        } else {
                            falls
                        }
                    }
                    None => {
                        let is_rising = self.asm.compare(IntCC::SignedGreaterThan, step, 1);
                        self.asm.ins().select(is_rising, rises, falls)
                    }
                }
            }
            Form::DictIterator(_) => return self.seek_entry(iterator, exhausted),
            Form::Enumerate | Form::Map => return self.test_virtual(&mut iterator.parts[1], exhausted),
            Form::Zip => return iterator.parts.iter_mut().for_each(|part| self.test_virtual(part, exhausted)),
            _ => {
                let (index, sequence) = (self.position(iterator), self.part_word(iterator, 1));
                let length = self.asm.load(sequence, LENGTH);
                self.asm.ins().icmp(IntCC::UnsignedLessThan, index, length)
            }
        };
        self.asm.unless(has_more, exhausted, &[]);
    }

    /// The index of a sequence's next item.
    fn position(&mut self, iterator: &Val) -> Value {
        let word = self.part_word(iterator, 0);
        let count = self.asm.untag(word);
        if iterator.form == Form::Reversed { self.asm.add(count, -1) } else { count }
    }

    fn item_at(&mut self, sequence: Value, index: Value, is_tuple: bool) -> Value {
        let (items, offset) = if is_tuple { (sequence, TUPLE_ITEMS) } else { (self.asm.load(sequence, LIST_ITEMS), 0) };
        let scaled = self.asm.ins().ishl_imm_u(index, 3);
        let address = self.asm.ins().iadd(items, scaled);
        self.asm.load(address, offset)
    }

    /// Moves a virtual iterator past its next item, and returns that.
    pub fn advance(&mut self, iterator: &mut Val) -> Val {
        if iterator.form == Form::Zip {
            let items = iterator.parts.iter_mut().map(|part| self.advance(part)).collect();
            return self.virtual_value(Form::Tuple, items);
        }
        let (item, step) = match iterator.form {
            Form::RangeIterator => {
                let step = self.part_word(iterator, 2);
                (iterator.parts[0].alias(), self.asm.add(step, -1))
            }
            Form::Enumerate => {
                let pair = vec![iterator.parts[0].alias(), self.advance(&mut iterator.parts[1])];
                (self.virtual_value(Form::Tuple, pair), self.asm.int(2))
            }
            Form::Map => return self.advance(&mut iterator.parts[1]),
            Form::DictIterator(entries) => (self.current_entry(iterator, entries), self.asm.int(2)),
            form @ (Form::AsciiIterator | Form::BytesIterator) => {
                let (index, text) = (self.position(iterator), self.part_word(iterator, 1));
                let (base, is_string) = (self.asm.ins().iadd(text, index), form == Form::AsciiIterator);
                (self.byte_at((base, if is_string { STR_ASCII_DATA } else { BYTES_DATA }), is_string), self.asm.int(2))
            }
            form => {
                let (index, sequence, is_tuple) =
                    (self.position(iterator), self.part_word(iterator, 1), form == Form::TupleIterator);
                let (word, hold) = (
                    self.item_at(sequence, index, is_tuple),
                    iterator.parts[1].lend(if is_tuple { 0 } else { path::ITEMS }),
                );
                (self.value(word, Kind::Any, hold), self.asm.int(if form == Form::Reversed { -2 } else { 2 }))
            }
        };
        let position = self.part_word(iterator, 0);
        let next = self.asm.ins().iadd(position, step);
        iterator.parts[0] = self.int_value(next);
        item
    }

    /// Takes the next item of an input that is a builtin iterator, or else builds `at_end`. `is_last` says that nothing uses the iterator after its end.
    pub fn next_item(&mut self, index: usize, is_last: bool, at_end: impl FnOnce(&mut Self) -> Flow) -> Option<Val> {
        let mut iterator = self.input(index);
        let seen = self.seen(index, &iterator);
        if Self::is_virtual_iterator(&iterator) && (is_last || iterator.form == Form::RangeIterator) {
            let item = self.next_of_virtual(&mut iterator, at_end);
            self.commit(&iterator);
            return Some(item);
        }
        if !self.is_trusted() {
            None
        } else if let Some(source) =
            Source::of_kinds(seen).or_else(|| <[Case; 1]>::try_from(self.cases()).ok()?[0].source.take())
        {
            Some(self.next_of_real(&mut iterator, &source, at_end))
        } else if seen.only(Seen::QUIET_ITERATOR | Seen::LIST_ITERATOR | Seen::TUPLE_ITERATOR | Seen::RANGE_ITERATOR) {
            let word = self.word(&mut iterator);
            // At its end it lets go of its container.
            self.secure(path::ITEMS);
            let outcome = self.asm.call(attempts::next as _, &[word]);
            let is_quiet = self.asm.differs(outcome, attempts::NO_VALUE.0 as i64);
            self.guard(is_quiet);
            self.state.may_have_postponed = true;
            let (has_more, exhausted) = (self.asm.differs(outcome, Word::EMPTY.0 as i64), self.asm.new_block());
            self.asm.unless(has_more, exhausted, &[]);
            self.build_end(exhausted, at_end);
            self.state.may_have_postponed = false;
            Some(self.unless_raised(outcome))
        } else {
            None
        }
    }

    /// Only the copy of the iterator moves, so the statement can still leave.
    fn next_of_virtual(&mut self, iterator: &mut Val, at_end: impl FnOnce(&mut Self) -> Flow) -> Val {
        let exhausted = self.asm.new_block();
        self.test_virtual(iterator, exhausted);
        self.build_end(exhausted, at_end);
        self.advance(iterator)
    }

    fn commit(&mut self, iterator: &Val) {
        self.state.each(|value| {
            if value.id == iterator.id {
                *value = iterator.clone()
            }
        });
        self.state.exit = None;
    }

    /// A loop over a virtual `map` calls its function inline, or by an attempt if that is a builtin.
    fn step_map(&mut self, target: usize) -> Option<Flow> {
        let ([case], mut function) = (<[Case; 1]>::try_from(self.cases()).ok()?, self.input(0).parts[0].alias());
        if let Some(builtin) = case.kept.as_ref().filter(|kept| Self::only_converts(kept)) {
            let word = self.keep(builtin);
            self.expect_constant(&mut function, word);
            let mut map = self.input(0);
            // A tuple would be made for nothing.
            (!matches!(map.parts[1].form, Form::Enumerate | Form::Zip | Form::DictIterator(Entries::Items)))
                .then_some(())?;
            let mut item = self.next_of_virtual(&mut map, |this| this.go_to(target));
            let arguments = [self.word(&mut function), self.word(&mut item)];
            let result = self.attempt(attempts::call_one as _, &arguments);
            self.commit(&map);
            return Some(self.finish(result));
        }
        let callee =
            Callee::of(self, &case).filter(|callee| callee.body.plain_parameters == 1 && !callee.makes_generator())?;
        self.inlinable(callee.body, false).filter(|_| case.how == How::Function)?;
        self.expect_function(&mut function, callee.body);
        let mut map = self.input(0);
        let first = Some(self.next_of_virtual(&mut map, |this| this.go_to(target)));
        self.commit(&map);
        self.call_function(Callee { function, first, after: After::Item, ..callee }, &[])
    }

    pub fn build_end(&mut self, exhausted: Block, at_end: impl FnOnce(&mut Self) -> Flow) {
        let next = std::mem::replace(&mut self.asm.block, exhausted);
        self.aside(next, at_end);
    }

    pub fn step(&mut self) -> Option<Flow> {
        let (target, iterator) = (self.statement().target?, self.input(0));
        if iterator.form == Form::Map {
            return self.step_map(target);
        }
        if self.seen(0, &iterator).only(Seen::GENERATOR) {
            return self.resume(0, Link::Loop);
        }
        if let Some(flow) = self.call_special(After::Item, &[0]) {
            return Some(flow);
        }
        let item = self.next_item(0, true, |this| this.go_to(target))?;
        Some(self.finish(item))
    }
}
