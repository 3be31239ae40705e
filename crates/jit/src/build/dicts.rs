//! Dicts whose keys compare without a call, and loops over dicts.
//!
//! What is read from a dict stays borrowed, since every store to one lies on the path of items or of names.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use super::prelude::*;

const ENTRIES: u64 = path::ITEMS | path::NAMES;

impl Builder<'_> {
    /// Whether an input has always been a string, an int, or an object that is hashed by its identity.
    pub fn is_plain_key(&mut self, input: usize) -> bool {
        let seen = self.described(input).1;
        let by_identity = seen.only(Seen::INT | Seen::STR | Seen::OTHER) && !seen.has(Seen::UNUSUAL | Seen::CUSTOM);
        self.is_trusted() && (seen.only(Seen::INT | Seen::STR) || by_identity)
    }

    /// The value for a plain key, or else a default that outlives the unit. With `EMPTY` for that, the statement leaves.
    pub fn find_in_dict(&mut self, dict: &mut Val, key: usize, default: Word) -> Val {
        let arguments = [self.exact::<Dict>(dict), self.input_word(key), self.asm.int(default.0 as i64)];
        let (hash, exit, found) = (self.likely_hash(key), self.guard_exit(), self.asm.new_block());
        let word = self.asm.parameter(found, I64);
        hash.into_iter().for_each(|hash| self.probe_once(arguments[0], arguments[1], hash, found));
        let searched = self.asm.call(attempts::find_in_dict as _, &arguments);
        let is_present = self.asm.differs(searched, Word::EMPTY.0 as i64);
        self.asm.unless(is_present, exit, &[]);
        self.asm.jump(found, &[searched]);
        self.asm.block = found;
        self.value(word, Kind::Any, dict.lend(ENTRIES))
    }

    /// The hash that an input has if it is a small int, or a string that has been hashed.
    fn likely_hash(&mut self, input: usize) -> Option<Value> {
        let (mut key, seen) = self.described(input);
        if seen.only(Seen::INT) {
            let word = self.word(&mut key);
            return Some(self.asm.untag(word));
        }
        let string = seen.only(Seen::STR).then(|| self.exact::<Str>(&mut key))?;
        Some(self.asm.load(string, STR_HASH))
    }

    /// Goes to `found` with the value, if the first slot for a hash has this very key.
    fn probe_once(&mut self, dict: Value, key: Value, hash: Value, found: Block) {
        let (index, mask) = (self.asm.load(dict, DICT_INDEX), self.asm.load_half((dict, DICT_MASK)));
        let (slot, missed) = (self.asm.ins().band(hash, mask), self.asm.new_block());
        let scaled = self.asm.ins().ishl_imm_u(slot, 2);
        let address = self.asm.ins().iadd(index, scaled);
        let (position, filled) = (self.asm.load_half((address, 0)), self.asm.load_half((dict, DICT_FILLED)));
        let is_entry = self.asm.ins().icmp(IntCC::UnsignedLessThan, position, filled);
        self.asm.unless(is_entry, missed, &[]);
        let entry = self.entry_at(dict, position);
        let (own, value) = (self.asm.load(entry, 0), self.asm.load(entry, 8));
        let is_same = self.asm.ins().icmp(IntCC::Equal, own, key);
        self.asm.ins().brif(is_same, found, &[value.into()], missed, &[]);
        self.asm.block = missed;
    }

    pub fn is_in_dict(&mut self, dict: &mut Val, key: usize) -> Value {
        let mut found = self.find_in_dict(dict, key, attempts::NO_VALUE);
        let word = self.word(&mut found);
        self.asm.differs(word, attempts::NO_VALUE.0 as i64)
    }

    pub fn store_in_dict(&mut self, dict: &mut Val, key: usize, value: usize) {
        let arguments = [self.exact::<Dict>(dict), self.input_word(key), self.input_word(value)];
        self.before_store(path::ITEMS);
        let old = self.asm.call(attempts::replace_in_dict as _, &arguments);
        self.guard_present(old);
        let old = self.value(old, Kind::Any, Hold::Owned);
        self.let_go(old);
    }

    /// Checks that a dict has entries of its own.
    pub fn expect_entries(&mut self, dict: &mut Val) {
        let object = self.exact::<Dict>(dict);
        let form = self.asm.load_byte((object, DICT_FORM));
        let has_entries = self.asm.lacks(form, Dict::VIEW_MARK.1.into());
        self.guard(has_entries);
    }

    pub fn dict_iterator(&mut self, mut dict: Val, entries: Entries) -> Val {
        let object = self.word(&mut dict);
        let length = self.asm.load(object, LENGTH);
        let length = self.asm.tag(length);
        let parts = vec![self.constant(Word::small(0)), dict, self.int_value(length), self.int_value(length)];
        self.virtual_value(Form::DictIterator(entries), parts)
    }

    fn entry_at(&mut self, dict: Value, position: Value) -> Value {
        let (index, mask) = (self.asm.load(dict, DICT_INDEX), self.asm.load_half((dict, DICT_MASK)));
        let (skipped, scaled) = (self.asm.ins().ishl_imm_u(mask, 2), self.asm.ins().ishl_imm_u(position, 4));
        let before = self.asm.ins().iadd(index, skipped);
        let entry = self.asm.ins().iadd(before, scaled);
        self.asm.add(entry, 4)
    }

    /// Moves a virtual iterator on to its next entry, or else goes to `exhausted`. The interpreter reports a changed dict.
    pub fn seek_entry(&mut self, iterator: &mut Val, exhausted: Block) {
        let [position, dict, expected, remaining] = [0, 1, 2, 3].map(|index| self.part_word(iterator, index));
        let length = self.asm.load(dict, LENGTH);
        let length = self.asm.tag(length);
        let is_unchanged = self.asm.ins().icmp(IntCC::Equal, length, expected);
        self.guard(is_unchanged);
        let (first, search) = (self.asm.untag(position), self.asm.new_block());
        let position = self.asm.parameter(search, I64);
        self.asm.jump(search, &[first]);
        self.asm.block = search;
        let filled = self.asm.load_half((dict, DICT_FILLED));
        let is_within = self.asm.ins().icmp(IntCC::UnsignedLessThan, position, filled);
        self.asm.unless(is_within, exhausted, &[]);
        let (entry, next) = (self.entry_at(dict, position), self.asm.add(position, 1));
        let key = self.asm.load(entry, 0);
        let is_live = self.asm.differs(key, Word::EMPTY.0 as i64);
        self.asm.unless(is_live, search, &[next]);
        let is_expected = self.asm.differs(remaining, Word::small(0).0 as i64);
        self.guard(is_expected);
        let (word, fewer) = (self.asm.tag(position), self.asm.add(remaining, -2));
        (iterator.parts[0], iterator.parts[3]) = (self.int_value(word), self.int_value(fewer));
    }

    /// What the entry that a virtual iterator is at gives.
    pub fn current_entry(&mut self, iterator: &Val, entries: Entries) -> Val {
        let [position, dict] = [0, 1].map(|index| self.part_word(iterator, index));
        let position = self.asm.untag(position);
        let entry = self.entry_at(dict, position);
        let [key, value] = [0, 8].map(|offset| {
            let word = self.asm.load(entry, offset);
            self.value(word, Kind::Any, iterator.parts[1].lend(ENTRIES))
        });
        match entries {
            Entries::Keys => key,
            Entries::Values => value,
            Entries::Items => self.virtual_value(Form::Tuple, vec![key, value]),
        }
    }
}
