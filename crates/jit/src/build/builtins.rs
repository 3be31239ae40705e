//! Calls of builtin functions, methods and classes: inline, as an attempt, or as an escape.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::I64;
use krait_builtins_containers::{Enumerate, Map, Reversed, Zip};
use krait_object::native::{Member, NativeFn};
use krait_object::types::{MethodDescriptor, Range, Set};

use super::prelude::*;
use crate::runtime;

/// What a builtin does besides giving its result.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// It changes no object.
    None,
    /// It may change its receiver, but not before all that could need Python code is over.
    Changes,
    Unknown,
}

/// `owner` is a class or a module. Builtins that take an iterable, or that look at frames, are unknown.
fn effect(owner: &str, name: &str, count: usize) -> Effect {
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    let (harmless, changing) = match owner {
        "str" | "bytes" | "int" | "float" => {
            (!is_among("join format format_map translate encode decode maketrans from_bytes"), false)
        }
        "re.Pattern" => (is_among("match fullmatch search"), false),
        "re.Match" => (is_among("group groups start end span groupdict"), false),
        "math" | "_operator" => (!is_among("fsum prod dist sumprod") && (owner == "math" || is_among("index")), false),
        "_random.Random" => (is_among("random getrandbits"), false),
        "builtins" => (
            is_among("abs ord chr id hash isinstance issubclass callable divmod round len hex bin")
                || (is_among("min max") && count > 1),
            false,
        ),
        "tuple" => (is_among("index count"), false),
        "list" => (is_among("index count copy"), is_among("pop insert remove reverse clear")),
        "dict" => (is_among("get keys values items copy __contains__"), is_among("setdefault pop popitem clear")),
        "set" | "frozenset" => (is_among("copy __contains__"), is_among("add discard remove pop clear")),
        "collections.deque" => (false, is_among("append appendleft pop popleft")),
        "bytearray" => (is_among("find startswith"), is_among("append")),
        "_io.BytesIO" => (is_among("read tell getvalue"), false),
        _ => (false, false),
    };
    match (harmless, changing) {
        (true, _) => Effect::None,
        (_, true) => Effect::Changes,
        _ => Effect::Unknown,
    }
}

const CONVERTERS: [&str; 7] = ["int", "float", "str", "bool", "slice", "range", "complex"];

/// A native function with its receiver.
struct Native {
    function: NativeFn,
    owner: String,
    name: &'static str,
    receiver: Val,
}

impl Builder<'_> {
    pub fn call_builtin(&mut self, case: &Case) -> Option<Flow> {
        let mut callable = self.input(0);
        case.kept.iter().for_each(|kept| {
            let word = self.keep(kept);
            self.expect_constant(&mut callable, word);
        });
        let inputs = self.arguments(case.has_receiver);
        let is_positional = self.statement().keywords().is_empty();
        let (native, arguments) = match &case.kept {
            Some(class) if class.is_a::<Type>() => {
                return is_positional.then(|| self.construct(class.cast::<Type>()?, &inputs)).flatten();
            }
            Some(kept) if let Some(method) = kept.exact::<MethodDescriptor>() => {
                let (function, owner, name) = (method.function, method.owner.name(), method.member?.name());
                (Native { function, owner, name, receiver: self.input(*inputs.first()?) }, &inputs[1..])
            }
            Some(kept) => {
                let function = kept.exact::<NativeFunction>()?;
                let owner = function
                    .receiver
                    .exact::<Module>()
                    .and_then(|_| function.receiver.own_attribute(name!("__name__")));
                let owner = owner.as_ref().and_then(Obj::cast::<Str>).map(ToString::to_string).unwrap_or_default();
                (
                    Native {
                        function: function.function,
                        owner,
                        name: function.member.name(),
                        receiver: self.constant(function.receiver.word()),
                    },
                    &inputs[..],
                )
            }
            None => {
                // SAFETY: the detail is the address of a member, and those are static.
                let (member, function) =
                    (unsafe { &*(case.detail as *const Member) }, self.exact::<NativeFunction>(&mut callable));
                let own = self.asm.load(function, NATIVE_MEMBER);
                let is_right = self.asm.equals(own, case.detail as i64);
                self.guard(is_right);
                let receiver =
                    self.load_field(&callable, (NATIVE_RECEIVER as u64, 0), |asm| asm.load(function, NATIVE_RECEIVER));
                (
                    Native { function: member.function()?, owner: case.owner.clone(), name: member.name(), receiver },
                    &inputs[..],
                )
            }
        };
        let inline = (is_positional && self.is_trusted()).then(|| self.call_inline(&native, arguments)).flatten();
        inline.or_else(|| Some(self.call_native(native, arguments)))
    }

    /// For a statement that has called several builtins.
    pub fn call_any_builtin(&mut self, cases: &[Case]) -> Option<Flow> {
        let (first, others) = cases.split_first().filter(|_| cases.iter().all(|case| case.kept.is_some()))?;
        let callable = self.input_word(0);
        for case in others {
            let is_this = self.asm.equals(callable, case.kept.as_ref()?.word().0 as i64);
            self.fork(is_this, |this| this.call_builtin(case).unwrap_or_else(|| this.general()));
        }
        self.call_builtin(first)
    }

    fn call_native(&mut self, mut native: Native, arguments: &[usize]) -> Flow {
        let statement = self.statement();
        let words: Vec<_> = [self.word(&mut native.receiver)]
            .into_iter()
            .chain(arguments.iter().map(|&input| self.input_word(input)))
            .collect();
        let numbers = [
            native.function as usize as i64,
            arguments.len() as i64,
            statement.keywords().first().map_or(0, |_| statement.instr.y as i64 + i64::from(PAYLOAD)),
        ];
        let list = |asm: &mut Asm| {
            let [function, count, names] = numbers.map(|number| asm.int(number));
            vec![function, asm.array(&words), count, names]
        };
        let joins_sequence = native.name == "join" && arguments.len() == 1 && {
            let mut parts = self.input(arguments[0]);
            let seen = self.seen(arguments[0], &parts);
            self.is_trusted() && self.length(&mut parts, seen).is_some()
        };
        let result =
            match if joins_sequence { Effect::None } else { effect(&native.owner, native.name, arguments.len()) } {
                effect
                    if effect == Effect::Unknown
                        || !self.is_trusted()
                        || !self.may_attempt()
                        || !statement.keywords().is_empty() =>
                {
                    let enters = native.name == "__enter__";
                    self.escape(
                        if enters { runtime::call_native::<true> as _ } else { runtime::call_native::<false> as _ },
                        list,
                    )
                }
                effect => {
                    if effect == Effect::Changes {
                        if native.owner == "dict" { self.before_changes() } else { self.before_store(path::ITEMS) }
                    }
                    let list = list(&mut self.asm);
                    self.attempt(attempts::call_native as _, &list)
                }
            };
        self.finish(result)
    }

    pub fn described(&mut self, input: usize) -> (Val, Seen) {
        let value = self.input(input);
        let seen = self.seen(input, &value);
        (value, seen)
    }

    /// An input that is a constant which nothing can free.
    fn lasting_constant(&mut self, input: usize) -> Option<Word> {
        let value = self.input(input);
        value.facts.constant.filter(|_| matches!(value.hold, Hold::Free | Hold::Borrowed { anchor: NO_ID, paths: 0 }))
    }

    /// Whether a builtin makes a plain value of its one argument, and does nothing else.
    pub fn only_converts(builtin: &Obj) -> bool {
        let name = |function: &NativeFunction| function.member.name();
        let is_builtin = |function: &&Ref<NativeFunction>| {
            interpreter().original_builtin(&Str::intern(name(function))).is_some_and(|own| own.is(builtin))
        };
        match builtin.cast::<Type>() {
            Some(class) => CONVERTERS.contains(&class.name().as_str()),
            None => builtin
                .exact()
                .filter(is_builtin)
                .is_some_and(|function| effect("builtins", name(function), 1) == Effect::None),
        }
    }

    fn call_inline(&mut self, native: &Native, arguments: &[usize]) -> Option<Flow> {
        let result = match (native.owner.as_str(), native.name, arguments) {
            ("list", "append", &[item]) => {
                self.append_to(&mut native.receiver.clone(), item);
                self.constant(NONE.word())
            }
            ("dict", name @ ("keys" | "values" | "items"), [])
                if self.statement().inputs.len() == 2
                    && self.input(1).id == native.receiver.id
                    && self.described(1).1.only(Seen::DICT) =>
            {
                self.exact::<Dict>(&mut native.receiver.clone());
                let entries = match name {
                    "keys" => Entries::Keys,
                    "values" => Entries::Values,
                    _ => Entries::Items,
                };
                let parts = vec![self.take(1)];
                self.virtual_value(Form::View(entries), parts)
            }
            ("dict", "get", &[key, ref default @ ..])
                if default.len() < 2
                    && native.receiver.facts.kind == Kind::of::<Dict>()
                    && self.is_plain_key(key)
                    && let Some(default) =
                        default.first().map_or(Some(NONE.word()), |&default| self.lasting_constant(default)) =>
            {
                self.find_in_dict(&mut native.receiver.clone(), key, default)
            }
            ("dict", "get", &[key, ref default @ ..])
                if default.len() < 2 && !self.described(key).1.has(Seen::CUSTOM) =>
            {
                let default = if let &[default] = default {
                    self.input_word(default)
                } else {
                    self.asm.int(NONE.word().0 as i64)
                };
                let words = [self.of_family::<Dict>(&mut native.receiver.clone()), self.input_word(key), default];
                self.attempt(attempts::item_or as _, &words)
            }
            ("generator" | "coroutine", "send", &[value]) if value == 2 && self.input(1).id == native.receiver.id => {
                return self.resume(1, Link::Step).or_else(|| Some(self.general()));
            }
            ("builtins", "next", &[iterator]) if self.described(iterator).1.only(Seen::GENERATOR) => {
                return self.resume(iterator, Link::Step);
            }
            ("builtins", "sum", &[generator]) => return self.consume(Consumer::Sum, generator),
            ("builtins", "next", &[iterator, default]) => {
                self.prepare_to_take(default);
                self.next_item(iterator, false, |this| {
                    let default = this.take(default);
                    this.finish(default)
                })?
            }
            // The interpreter finds the iterator exhausted too, and raises.
            ("builtins", "next", &[iterator]) => self.next_item(iterator, false, |this| this.leave(Reason::Planned))?,
            ("builtins", "len", &[object]) if !self.described(object).1.has(Seen::CUSTOM) => {
                let (mut value, seen) = self.described(object);
                if value.form == Form::Tuple {
                    self.constant(Word::small(value.parts.len() as i64))
                } else if let Some(length) =
                    (!seen.has(Seen::FLOAT_ARRAY)).then(|| self.length(&mut value, seen)).flatten()
                {
                    let word = self.asm.tag(length);
                    self.int_value(word)
                } else {
                    let word = self.word(&mut value);
                    self.attempt(attempts::length as _, &[word])
                }
            }
            ("builtins", "isinstance", &[object, classes]) if !self.described(classes).1.has(Seen::CUSTOM) => {
                let words = [self.input_word(object), self.input_word(classes)];
                let ask = |asm: &mut Asm| asm.call(attempts::is_instance as _, &words);
                let (mut value, seen) = self.described(object);
                let flag = if seen.has(Seen::INT | Seen::FLOAT) || self.described(classes).1.has(Seen::TUPLE) {
                    ask(&mut self.asm)
                } else {
                    let pointer = self.pointer(&mut value);
                    let (class, yes) = (self.asm.load(pointer, CLASS), self.asm.int(1));
                    let is_own = self.asm.ins().icmp(IntCC::Equal, class, words[1]);
                    self.asm.or_else(is_own, yes, ask)
                };
                self.guard_present(flag);
                self.bool_value(flag)
            }
            ("builtins", "abs", &[number]) => match self.described(number) {
                (mut value, seen) if seen.only(Seen::INT) => {
                    let word = self.int(&mut value);
                    let negated = self.negated(word);
                    let larger = self.asm.ins().smax(word, negated);
                    self.int_value(larger)
                }
                (mut value, seen) if seen.only(Seen::ANY_FLOAT) => {
                    let float = self.float(&mut value, seen, false);
                    let magnitude = self.asm.ins().fabs(float);
                    self.float_value(magnitude)
                }
                _ => return None,
            },
            ("builtins", name @ ("min" | "max"), [_, _] | [_, _, _]) => self.extreme(name == "min", arguments)?,
            ("builtins", "divmod", &[left, right])
                if (self.described(left).1 | self.described(right).1).only(Seen::INT) =>
            {
                let (constant, [left, right]) =
                    (self.input(right).constant_int(), [left, right].map(|input| self.input_int(input)));
                let parts = [BinaryOp::FloorDiv, BinaryOp::Mod].map(|op| {
                    let word = self.divide(op, left, right, constant);
                    self.int_value(word)
                });
                self.virtual_value(Form::Tuple, parts.into())
            }
            ("builtins", "ord", &[character])
                if let (mut value, seen) = self.described(character)
                    && seen.only(Seen::STR)
                    && !seen.has(Seen::UNUSUAL) =>
            {
                let string = self.ascii(&mut value);
                let length = self.asm.load(string, LENGTH);
                let is_single = self.asm.equals(length, 1);
                self.guard(is_single);
                self.byte_at((string, STR_ASCII_DATA), false)
            }
            ("math", name @ ("sqrt" | "sin" | "cos"), &[number]) => {
                let (mut value, seen) = self.described(number);
                let float = seen.only(Seen::NUMBER).then(|| self.float(&mut value, seen, false))?;
                let result = match name {
                    "sin" => self.call_on_floats(attempts::sin as _, float, float),
                    "cos" => self.call_on_floats(attempts::cos as _, float, float),
                    _ => {
                        let zero = self.asm.ins().f64const(0.0);
                        let has_root = self.asm.ins().fcmp(FloatCC::GreaterThanOrEqual, float, zero);
                        self.guard(has_root);
                        self.asm.ins().sqrt(float)
                    }
                };
                self.float_value(result)
            }
            _ => return None,
        };
        Some(self.finish(result))
    }

    /// The least or the greatest of some ints, or of some floats.
    fn extreme(&mut self, is_least: bool, inputs: &[usize]) -> Option<Val> {
        let all = inputs.iter().fold(Seen::default(), |all, &input| all | self.described(input).1);
        let (op, mut best) = (if is_least { CompareOp::Lt } else { CompareOp::Gt }, self.input(inputs[0]));
        let are_ints = (all.only(Seen::INT) || all.only(Seen::FLOAT)).then_some(all.only(Seen::INT))?;
        for &input in &inputs[1..] {
            let mut rival = self.input(input);
            let [old, new] = [&mut best, &mut rival]
                .map(|value| if are_ints { self.int(value) } else { self.float(value, all, false) });
            let wins = self.compare_numbers(op, [rival, best], [all; 2])?;
            let chosen = self.asm.ins().select(wins, new, old);
            best = if are_ints { self.int_value(chosen) } else { self.bare_float(chosen) };
        }
        Some(best)
    }

    /// The call of a builtin class.
    fn construct(&mut self, class: &Type, inputs: &[usize]) -> Option<Flow> {
        let are_ints = inputs.iter().all(|&input| self.described(input).1.only(Seen::INT));
        let result = match *inputs {
            _ if !self.is_trusted() => return None,
            [_] | [_, _] | [_, _, _] if class.is_exactly::<Range>() && are_ints => {
                inputs.iter().for_each(|&input| _ = self.input_int(input));
                if let [_, _, step] = *inputs {
                    let step = self.input_int(step);
                    let moves = self.asm.differs(step, Word::small(0).0 as i64);
                    self.guard(moves);
                }
                let mut parts: Vec<_> = inputs.iter().map(|&input| self.input(input).alias()).collect();
                if parts.len() == 1 {
                    parts.insert(0, self.constant(Word::small(0)));
                }
                parts.resize(3, self.constant(Word::small(1)));
                self.virtual_value(Form::Range, parts)
            }
            [iterable, ref start @ ..]
                if class.is_exactly::<Enumerate>()
                    && start.len() < 2
                    && start
                        .iter()
                        .all(|&start| self.input(start).constant_int().is_some_and(|start| start.abs() < 1 << 32)) =>
            {
                self.expect_iterable(iterable)?;
                let count =
                    if let &[start] = start { self.input(start).alias() } else { self.constant(Word::small(0)) };
                let parts = vec![count, self.iterator_of(iterable)];
                self.virtual_value(Form::Enumerate, parts)
            }
            [_, _] | [_, _, _] if class.is_exactly::<Zip>() => {
                inputs.iter().try_for_each(|&input| self.expect_iterable(input))?;
                let parts = inputs.iter().map(|&input| self.iterator_of(input)).collect();
                self.virtual_value(Form::Zip, parts)
            }
            [function, iterable]
                if class.is_exactly::<Map>() && self.statement_at(self.state.top().index + 1).op == Op::GetIter =>
            {
                self.input_word(function);
                self.expect_iterable(iterable)?;
                let parts = vec![self.take(function), self.iterator_of(iterable)];
                self.virtual_value(Form::Map, parts)
            }
            [range]
                if class.is_exactly::<Reversed>()
                    && let range = self.input(range)
                    && range.form == Form::Range
                    && range.parts[2].constant_int() == Some(1) =>
            {
                let mut parts = Vec::from([1, 0].map(|index| {
                    let (bound, one) = (self.part_word(&range, index), self.asm.int(2));
                    let before = self.asm.ins().ssub_overflow(bound, one);
                    let before = self.checked(before);
                    self.int_value(before)
                }));
                parts.push(self.constant(Word::small(-1)));
                self.virtual_value(Form::RangeIterator, parts)
            }
            [list] if class.is_exactly::<Reversed>() && self.described(list).1.only(Seen::LIST) => {
                let (mut value, seen) = self.described(list);
                let length = self.length(&mut value, seen)?;
                let word = self.asm.tag(length);
                let parts = vec![self.int_value(word), self.take(list)];
                self.virtual_value(Form::Reversed, parts)
            }
            [generator] if class.is_exactly::<List>() && self.described(generator).1.only(Seen::GENERATOR) => {
                return self.consume(Consumer::List, generator);
            }
            [generator] if class.is_exactly::<Set>() && self.described(generator).1.only(Seen::GENERATOR) => {
                return self.consume(Consumer::Set, generator);
            }
            [object] if class.is_exactly::<Type>() => {
                let word = self.input_word(object);
                let class = self.asm.call(attempts::class_of as _, &[word]);
                let hold = self.input(object).lend(path::SETTINGS);
                self.value(class, Kind::Pointer, hold)
            }
            [number] if class.is_exactly::<Float>() && self.described(number).1.only(Seen::INT | Seen::FLOAT) => {
                let (mut value, seen) = self.described(number);
                let float = self.float(&mut value, seen, false);
                self.float_value(float)
            }
            [number] if class.is_exactly::<Int>() && are_ints => {
                let word = self.input_int(number);
                self.int_value(word)
            }
            [number] if class.is_exactly::<Int>() && self.described(number).1.only(Seen::FLOAT) => {
                let (mut value, seen) = self.described(number);
                let float = self.float(&mut value, seen, false);
                let (magnitude, limit) = (self.asm.ins().fabs(float), self.asm.ins().f64const(1e18));
                let fits = self.asm.ins().fcmp(FloatCC::LessThan, magnitude, limit);
                self.guard(fits);
                let integer = self.asm.ins().fcvt_to_sint_sat(I64, float);
                let word = self.asm.tag(integer);
                self.int_value(word)
            }
            _ => return self.attempt_construction(class, inputs),
        };
        Some(self.finish(result))
    }

    fn input_int(&mut self, index: usize) -> Value {
        let mut value = self.input(index);
        self.int(&mut value)
    }

    /// A class that converts plain values, or copies plain containers.
    fn attempt_construction(&mut self, class: &Type, inputs: &[usize]) -> Option<Flow> {
        let converts = CONVERTERS.contains(&class.name().as_str());
        let copies = ["list", "tuple", "set", "frozenset", "dict"].contains(&class.name().as_str());
        for &input in inputs {
            let (mut value, seen) = self.described(input);
            if copies {
                self.length(&mut value, seen)?;
            }
            (converts || copies).then_some(()).filter(|()| !seen.has(Seen::OTHER))?;
        }
        let words: Vec<_> =
            [0].iter().chain(inputs).filter(|_| converts || copies).map(|&input| self.input_word(input)).collect();
        let call = Type::class().slots().call().filter(|_| !words.is_empty())?;
        let list = [
            self.asm.int(call as usize as i64),
            self.asm.array(&words),
            self.asm.int(inputs.len() as i64),
            self.asm.int(0),
        ];
        let result = self.attempt(attempts::call_native as _, &list);
        Some(self.finish(result))
    }
}
