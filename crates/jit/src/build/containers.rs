//! Subscripts, building, unpacking, and the rules that need no frame.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I32};
use krait_bytecode::Opcode;
use krait_bytecode::oparg::Intrinsic1;
use krait_mod_numeric::Array;
use krait_object::types::ByteArray;
use krait_vm::{Coroutine, Generator};

use super::prelude::*;

/// The most items of a tuple that is kept as its parts.
pub const MOST_PARTS: usize = 8;

impl Builder<'_> {
    /// The plain length of a value that has always been of one builtin class.
    pub fn length(&mut self, value: &mut Val, seen: Seen) -> Option<Value> {
        let classes = [
            (Seen::LIST, List::class()),
            (Seen::TUPLE, Tuple::class()),
            (Seen::STR, Str::class()),
            (Seen::BYTES, Bytes::class()),
        ];
        let others = [(Seen::BYTEARRAY, ByteArray::class()), (Seen::FLOAT_ARRAY, Array::class())];
        let (_, class) = classes.into_iter().chain(others).find(|(kind, _)| seen.only(*kind))?;
        let object = self.instance_of(value, class);
        Some(self.asm.load(object, LENGTH))
    }

    /// The address of the first item of a list or a tuple, and the path to its items.
    fn items(&mut self, sequence: &mut Val, seen: Seen) -> Option<(Value, Address, u64)> {
        if seen.only(Seen::TUPLE) {
            let tuple = self.exact::<Tuple>(sequence);
            return Some((tuple, (tuple, TUPLE_ITEMS), 0));
        }
        if seen.only(Seen::LIST) {
            let list = self.exact::<List>(sequence);
            return Some((list, (self.asm.load(list, LIST_ITEMS), 0), path::ITEMS));
        }
        let object = seen.only(Seen::LIST | Seen::TUPLE).then(|| self.pointer(sequence))?;
        let (exit, is_tuple, inline) =
            (self.guard_exit(), self.has_class(object, Tuple::class()), self.asm.add(object, TUPLE_ITEMS.into()));
        let is_list = self.has_class(object, List::class());
        let items = self.asm.or_else(is_tuple, inline, |asm| {
            asm.unless(is_list, exit, &[]);
            asm.load(object, LIST_ITEMS)
        });
        Some((object, (items, 0), path::ITEMS))
    }

    /// The address of the item that the key selects, among items of a size that start at an address.
    fn locate(&mut self, object: Value, (base, offset): Address, size: i64) -> Address {
        let (mut key, length) = (self.input(1), self.asm.load(object, LENGTH));
        let (word, may_be_negative) = (self.int(&mut key), self.seen(1, &key).has(Seen::UNUSUAL));
        let mut index = self.asm.untag(word);
        match key.constant_int() {
            Some(..0) => index = self.asm.ins().iadd(index, length),
            None if may_be_negative => {
                let sign = self.asm.ins().sshr_imm_u(index, 63);
                let added = self.asm.ins().band(sign, length);
                index = self.asm.ins().iadd(index, added);
            }
            _ => {}
        }
        let is_within = self.asm.ins().icmp(IntCC::UnsignedLessThan, index, length);
        self.guard(is_within);
        let scaled = self.asm.ins().imul_imm_u(index, size);
        (self.asm.ins().iadd(base, scaled), offset)
    }

    /// The address of an item of an array of doubles.
    fn locate_float(&mut self, container: &mut Val) -> Address {
        let array = self.exact::<Array>(container);
        let kind = self.asm.load(array, ARRAY_KIND);
        let has_doubles = self.asm.equals(kind, Array::double_item() as i64);
        self.guard(has_doubles);
        let (mut key, length) = (self.input(1), self.asm.load(array, LENGTH));
        let word = self.int(&mut key);
        let index = self.asm.untag(word);
        let is_within = self.asm.ins().icmp(IntCC::UnsignedLessThan, index, length);
        self.guard(is_within);
        let (start, scaled) = (self.asm.load(array, ARRAY_ITEMS), self.asm.ins().ishl_imm_u(index, 3));
        (self.asm.ins().iadd(start, scaled), 0)
    }

    /// A part of a virtual tuple, for another place to hold.
    fn part(&mut self, tuple: &Val, index: usize) -> Val {
        let mut part = tuple.parts[index].clone();
        if part.is_virtual() {
            self.word(&mut part);
        }
        part.alias()
    }

    /// The item that an int selects, if the container is of a kind that needs no call.
    fn index(&mut self, container: &mut Val, seen: Seen) -> Option<Val> {
        let constant = self.input(1).constant_int();
        if let Some(index) = constant
            .and_then(|index| usize::try_from(index).ok())
            .filter(|&index| container.form == Form::Tuple && index < container.parts.len())
        {
            return Some(self.part(container, index));
        }
        if let Some((object, items, path)) = self.items(container, seen) {
            let address = self.locate(object, items, 8);
            let word = self.asm.load(address.0, address.1);
            return Some(self.value(word, Kind::Any, container.lend(path)));
        }
        if seen.only(Seen::FLOAT_ARRAY) {
            let address = self.locate_float(container);
            let float = self.asm.load_as(F64, address);
            return Some(self.float_value(float));
        }
        let (object, start) = match seen {
            _ if seen.only(Seen::BYTES) => {
                [self.exact::<Bytes>(container)].map(|bytes| (bytes, (bytes, BYTES_DATA)))[0]
            }
            _ if seen.only(Seen::BYTEARRAY) => {
                [self.exact::<ByteArray>(container)].map(|array| (array, (self.asm.load(array, STORE_START), 0)))[0]
            }
            _ if seen.only(Seen::STR) && !seen.has(Seen::UNUSUAL) => {
                [self.ascii(container)].map(|string| (string, (string, STR_ASCII_DATA)))[0]
            }
            _ => return None,
        };
        let address = self.locate(object, start, 1);
        Some(self.byte_at(address, seen.only(Seen::STR)))
    }

    /// A string that is checked to be ASCII.
    pub fn ascii(&mut self, value: &mut Val) -> Value {
        let string = self.exact::<Str>(value);
        let state = self.asm.load_as(I32, (string, STR_STATE));
        let is_ascii = self.asm.has(state, STR_ASCII);
        self.guard(is_ascii);
        string
    }

    /// An item of bytes, or of an ASCII string.
    pub fn byte_at(&mut self, address: Address, is_string: bool) -> Val {
        let byte = self.asm.load_byte(address);
        if !is_string {
            let word = self.asm.tag(byte);
            return self.int_value(word);
        }
        (0..128).for_each(|code_point| drop(Str::from_char(code_point)));
        let (table, scaled) = (self.asm.address(Str::shared_chars()), self.asm.ins().ishl_imm_u(byte, 3));
        let entry = self.asm.ins().iadd(table, scaled);
        let word = self.asm.load(entry, 0);
        self.value(word, Kind::of::<Str>(), Hold::Borrowed { anchor: NO_ID, paths: 0 })
    }

    pub fn subscript(&mut self) -> Option<Flow> {
        let (mut container, key) = (self.input(0), self.input(1));
        let seen = self.seen(0, &container);
        if seen.has(Seen::CUSTOM) {
            return self.call_special(After::Link, &[0, 1]);
        }
        let inline = match self.bounds_of(1) {
            _ if !self.is_trusted() => None,
            Some(bounds) => self.take_slice(bounds),
            None if seen.only(Seen::DICT) && self.is_plain_key(1) => {
                Some(self.find_in_dict(&mut container, 1, Word::EMPTY))
            }
            None if self.seen(1, &key).only(Seen::INT) => self.index(&mut container, seen),
            None => None,
        };
        let item = inline.or_else(|| {
            let arguments = self.may_attempt().then(|| self.input_words())?;
            Some(self.attempt(attempts::item as _, &arguments))
        })?;
        Some(self.finish(item))
    }

    pub fn store_subscript(&mut self) -> Option<Flow> {
        let [mut container, key, mut value] = [0, 1, 2].map(|index| self.input(index));
        let (seen, of_value) = (self.seen(0, &container), self.seen(2, &value));
        let has_index = self.is_trusted() && self.seen(1, &key).only(Seen::INT);
        if seen.has(Seen::CUSTOM) {
            return self.call_special(After::Store, &[0, 1, 2]);
        } else if self.is_trusted()
            && let Some(flow) = self.bounds_of(1).and_then(|bounds| self.store_slice(0, bounds, 2))
        {
            return Some(flow);
        } else if seen.only(Seen::DICT) && self.is_plain_key(1) {
            self.store_in_dict(&mut container, 1, 2);
        } else if has_index && seen.only(Seen::LIST) {
            self.prepare_to_store(2);
            let (list, items, _) = self.items(&mut container, seen)?;
            let capacity = self.asm.load(list, LIST_CAPACITY);
            let is_unexposed = self.asm.compare(IntCC::SignedLessThan, capacity, 0);
            self.guard(is_unexposed);
            let address = self.locate(list, items, 8);
            let old = self.asm.load(address.0, address.1);
            let (mut old, of_old) = (self.value(old, Kind::Any, Hold::Owned), self.feedback().seen[REPLACED]);
            self.narrow(&mut old, of_old);
            self.store_field(2, address, Some(old), (container.id, (0, path::ITEMS)));
        } else if has_index && seen.only(Seen::FLOAT_ARRAY) && of_value.only(Seen::NUMBER) {
            let (float, address) = (self.float(&mut value, of_value, false), self.locate_float(&mut container));
            self.asm.store(float, address);
        } else if has_index && seen.only(Seen::BYTEARRAY) && of_value.only(Seen::INT) {
            let (array, word) = (self.exact::<ByteArray>(&mut container), self.int(&mut value));
            let (is_byte, start) =
                (self.asm.compare(IntCC::UnsignedLessThan, word, 512), self.asm.load(array, STORE_START));
            self.guard(is_byte);
            let (address, integer) = (self.locate(array, (start, 0), 1), self.asm.untag(word));
            let byte = self.asm.ins().ireduce(I8, integer);
            self.asm.store(byte, address);
        } else {
            let arguments = self.may_attempt().then(|| self.input_words())?;
            self.before_changes();
            self.attempt(attempts::store_item as _, &arguments);
        }
        self.drop_inputs();
        Some(Flow::Next)
    }

    pub fn build_sequence(&mut self) -> Flow {
        let (count, is_list) = (self.statement().inputs.len(), self.statement().op == Op::BuildList);
        if !is_list && (1..=MOST_PARTS).contains(&count) {
            (0..count).for_each(|index| self.prepare_to_take(index));
            let parts = (0..count).map(|index| self.take(index)).collect();
            let tuple = self.virtual_value(Form::Tuple, parts);
            return self.finish(tuple);
        }
        (0..count).for_each(|index| self.prepare_to_store(index));
        let items: Vec<_> = (0..count).map(|index| self.take(index)).collect();
        let words: Vec<_> = items.into_iter().map(|item| self.give_away(item)).collect();
        let arguments = [self.asm.array(&words), self.asm.int(count as i64)];
        let (make, kind) = if is_list {
            (objects::list as *const (), Kind::of::<List>())
        } else {
            (objects::tuple as _, Kind::of::<Tuple>())
        };
        let made = self.asm.call(make, &arguments);
        let made = self.value(made, kind, Hold::Owned);
        self.finish(made)
    }

    /// Appends an input to an instance of `list` or of a subclass.
    pub fn append_to(&mut self, list: &mut Val, item: usize) {
        let list = self.of_family::<List>(list);
        self.prepare_to_store(item);
        let (length, capacity, exit) =
            (self.asm.load(list, LENGTH), self.asm.load(list, LIST_CAPACITY), self.guard_exit());
        let capacity = self.asm.ins().bnot(capacity);
        let (has_room, zero) = (self.asm.ins().icmp(IntCC::SignedLessThan, length, capacity), self.asm.int(0));
        self.asm.or_else(has_room, zero, |asm| {
            let grown = asm.call(attempts::grow as _, &[list]);
            let has_grown = asm.differs(grown, Word::EMPTY.0 as i64);
            asm.unless(has_grown, exit, &[]);
            zero
        });
        let (items, scaled, item) =
            (self.asm.load(list, LIST_ITEMS), self.asm.ins().ishl_imm_u(length, 3), self.take(item));
        let (address, word, longer) =
            (self.asm.ins().iadd(items, scaled), self.give_away(item), self.asm.add(length, 1));
        self.asm.store(word, (address, 0));
        self.asm.store(longer, (list, LENGTH));
    }

    pub fn append(&mut self, list: usize, item: usize) -> Option<()> {
        let mut list = self.input(list);
        self.is_trusted().then(|| self.append_to(&mut list, item))
    }

    pub fn unpack(&mut self) -> Option<Flow> {
        let (statement, mut source) = (self.statement(), self.input(0));
        let (count, seen) = (statement.outputs.len(), self.seen(0, &source));
        let items: Vec<_> = match source.form {
            Form::Tuple if source.parts.len() == count && statement.inputs[0].owned => self.take(0).parts,
            Form::Tuple if source.parts.len() == count => (0..count).map(|index| self.part(&source, index)).collect(),
            _ if self.is_trusted() && count <= 2 * MOST_PARTS => {
                let (object, (base, offset), path) = self.items(&mut source, seen)?;
                let length = self.asm.load(object, LENGTH);
                let is_right = self.asm.equals(length, count as i64);
                self.guard(is_right);
                let words: Vec<_> = (0..count as i32).map(|index| self.asm.load(base, offset + 8 * index)).collect();
                words.into_iter().map(|word| self.value(word, Kind::Any, source.lend(path))).collect()
            }
            _ => return None,
        };
        self.drop_inputs();
        statement.outputs.iter().zip(items).for_each(|(&register, item)| self.set(register, item));
        Some(Flow::Next)
    }

    pub fn apply_rule(&mut self, opcode: Opcode) -> Option<Flow> {
        use Opcode::*;
        let statement = self.statement();
        let result = match opcode {
            // The interpreter steps an async generator without an awaitable, and without the machine stack.
            GetAnext if self.feedback().seen[0].has(Seen::ASYNC_GENERATOR) => return Some(self.hand_over()),
            _ if !self.is_trusted() => return None,
            LoadSpecial => return self.load_context_method(),
            BuildSlice => self.build_slice(),
            BinarySlice
                if let bounds = self.bounds_from(1)
                    && let Some(slice) = self.take_slice(bounds) =>
            {
                slice
            }
            StoreSlice => {
                let bounds = self.bounds_from(2);
                return self.store_slice(1, bounds, 0);
            }
            CallIntrinsic1 if statement.arg != Intrinsic1::ListToTuple as u32 => return None,
            LoadCommonConstant => {
                let word = self.keep(&krait_vm::language::common_constant(statement.arg));
                self.constant(word)
            }
            GetAwaitable | GetYieldFromIter => {
                let (mut value, awaits) = (self.input(0), opcode == GetAwaitable);
                let class = if awaits { Coroutine::class() } else { Generator::class() };
                if value.facts.kind != Kind::Exact(class) || !value.is_virtual() {
                    let object = self
                        .seen(0, &value)
                        .only(Seen::of_class(class))
                        .then(|| self.instance_of(&mut value, class))?;
                    if awaits {
                        let state = self.asm.load_as(I8, (object, generator_frame() + FRAME_STATE));
                        let is_free = self.asm.differs(state, krait_vm::frame::State::Delegating as i64);
                        self.guard(is_free);
                    }
                }
                self.take(0)
            }
            MakeFunction => self.make_function()?,
            BinarySlice | CallIntrinsic1 | BuildString | BuildMap | BuildSet | FormatSimple | FormatWithSpec
            | ConvertValue | UnaryInvert | GetLen | SetFunctionAttribute | MatchSequence | MatchMapping
            | DeleteSubscr => {
                let seen = self.feedback().seen;
                let is_plain = |seen: &Seen| {
                    !seen.has(
                        Seen::OTHER
                            | Seen::GENERATOR
                            | Seen::ASYNC_GENERATOR
                            | Seen::LIST_ITERATOR
                            | Seen::TUPLE_ITERATOR
                            | Seen::RANGE_ITERATOR
                            | Seen::QUIET_ITERATOR,
                    )
                };
                let only_holds =
                    matches!(opcode, BuildString | BuildMap | SetFunctionAttribute | MatchSequence | MatchMapping);
                if !only_holds && !seen.iter().all(is_plain) {
                    return None;
                }
                let words = self.input_words();
                if opcode == DeleteSubscr {
                    self.before_changes();
                }
                let [rule, arg, count] = [statement.instr.y as i64, statement.arg.into(), words.len() as i64]
                    .map(|number| self.asm.int(number));
                let arguments = [rule, arg, self.asm.array(&words), count, self.state.frames[0].base];
                let result = self.attempt(attempts::rule as _, &arguments);
                if statement.outputs.is_empty() {
                    self.drop_inputs();
                    return Some(Flow::Next);
                }
                let kind = if opcode == BuildString { Kind::of::<Str>() } else { Kind::Any };
                Val { facts: Facts::of_kind(kind), ..result }
            }
            _ => return None,
        };
        Some(self.finish(result))
    }
}
