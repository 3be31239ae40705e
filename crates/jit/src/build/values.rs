//! Reads values in the form that an operation needs, and checks what it assumes of them.
//!
//! A `Val` outside the state is a copy. What a guard finds out is told to it and to the state.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use krait_object::value::FLOAT_OFFSET;

use super::prelude::*;
use crate::profile::Guard;

impl Val {
    /// The word, of a value that has one.
    pub fn read(&mut self, asm: &mut Asm) -> Option<Value> {
        match (self.facts.constant, self.word, self.home) {
            (Some(word), ..) => return Some(asm.int(word.0 as i64)),
            (_, Ssa::Is(word), _) => return Some(word),
            (_, _, Home::Word(address)) => self.word = Ssa::Is(asm.load_as(I64, address)),
            _ => return None,
        }
        self.read(asm)
    }

    /// The number, of a value whose kind is `Float`.
    pub fn read_float(&mut self, asm: &mut Asm) -> Value {
        asm.has_floats = true;
        let float = match (self.facts.constant, self.float, self.home) {
            (Some(word), ..) => return asm.ins().f64const(word.float()),
            (_, Ssa::Is(float), _) => float,
            (_, _, Home::Float(address)) => asm.load_as(F64, address),
            _ => {
                let word = self.read(asm).unwrap_or_else(|| asm.int(0));
                unbox(asm, word)
            }
        };
        self.float = Ssa::Is(float);
        float
    }

    /// Makes the value independent of its slot.
    pub fn fetch(&mut self, asm: &mut Asm) {
        match self.home {
            _ if self.facts.constant.is_some() => {}
            Home::Word(_) => _ = self.read(asm),
            Home::Float(_) => _ = self.read_float(asm),
            Home::Stale => {}
        }
    }
}

fn unbox(asm: &mut Asm, word: Value) -> Value {
    let rotated = asm.ins().rotr_imm_u(word, 4);
    let bits = asm.add(rotated, (FLOAT_OFFSET as i64).wrapping_neg());
    asm.reinterpret(F64, bits)
}

pub fn is_float(asm: &mut Asm, word: Value) -> Value {
    let shifted = asm.add(word, -2);
    asm.lacks(shifted, 3)
}

/// The word that a float would be, and the two conditions under which it is one.
fn encode(asm: &mut Asm, float: Value) -> (Value, [Value; 2]) {
    let bits = asm.reinterpret(I64, float);
    let offset = asm.add(bits, FLOAT_OFFSET as i64);
    let word = asm.ins().rotl_imm_u(offset, 4);
    (word, [is_float(asm, word), asm.ins().fcmp(FloatCC::Ordered, float, float)])
}

impl Builder<'_> {
    pub fn fresh(&mut self, kind: Kind, hold: Hold) -> Val {
        self.last_id += 1;
        Val::new(self.last_id, kind, hold)
    }

    pub fn value(&mut self, word: Value, kind: Kind, hold: Hold) -> Val {
        Val { word: Ssa::Is(word), ..self.fresh(kind, hold) }
    }

    pub fn int_value(&mut self, word: Value) -> Val {
        self.value(word, Kind::Int, Hold::Free)
    }

    pub fn bare_float(&mut self, float: Value) -> Val {
        self.asm.has_floats = true;
        Val { float: Ssa::Is(float), ..self.fresh(Kind::Float, Hold::Free) }
    }

    /// The result of arithmetic. Where floats have not fitted words, each gets its object at once, to have one identity.
    pub fn float_value(&mut self, float: Value) -> Val {
        if !self.has_wide_floats {
            return self.bare_float(float);
        }
        let (word, [is_tagged, is_number]) = encode(&mut self.asm, float);
        let fits = self.asm.ins().band(is_tagged, is_number);
        let word = self.asm.or_else(fits, word, |asm| {
            let bits = asm.reinterpret(I64, float);
            asm.call(objects::float as _, &[bits])
        });
        Val { float: Ssa::Is(float), ..self.value(word, Kind::Any, Hold::Owned) }
    }

    pub fn bool_value(&mut self, flag: Value) -> Val {
        let [yes, no] = [TRUE.word(), FALSE.word()].map(|word| self.asm.int(word.0 as i64));
        let word = self.asm.ins().select(flag, yes, no);
        self.value(word, Kind::Bool, Hold::Free)
    }

    /// A word that stays alive as long as the unit.
    pub fn constant(&mut self, word: Word) -> Val {
        let (facts, hold) = Val::facts_of(word);
        Val { facts, ..self.fresh(Kind::Any, hold) }
    }

    pub fn keep(&mut self, object: &Obj) -> Word {
        if !self.unit.kept.iter().any(|kept| kept.is(object)) && !object.is(self.root.code().as_obj()) {
            self.unit.kept.push(object.clone());
        }
        object.word()
    }

    pub fn virtual_value(&mut self, form: Form, parts: Vec<Val>) -> Val {
        Val { form, parts, ..self.fresh(Kind::Exact(form.class()), Hold::Free) }
    }

    /// An input of the current statement.
    pub fn input(&mut self, index: usize) -> Val {
        let input = self.statement().inputs[index];
        match input.constant {
            Some(word) => self.constant(word),
            None => self.peek(FIRST_REGISTER + usize::from(input.register)),
        }
    }

    /// What a slot of the innermost frame holds.
    pub fn peek(&mut self, slot: usize) -> Val {
        match self.state.top_mut().slots.get_mut(slot) {
            Some(Some(value)) => {
                value.fetch(&mut self.asm);
                value.clone()
            }
            _ => {
                self.give_up("its bytecode reads an empty register");
                self.constant(NONE.word())
            }
        }
    }

    /// The kinds that an input has had, or the one that it is known to have.
    pub fn seen(&self, index: usize, value: &Val) -> Seen {
        let seen = self.feedback().seen[index.min(REPLACED - 1)];
        match value.facts.kind {
            Kind::Int => seen.with_kind(Seen::INT),
            Kind::Float => Seen::FLOAT,
            _ if value.float != Ssa::None => Seen::ANY_FLOAT,
            Kind::Bool => Seen::BOOL,
            Kind::Exact(class) if !seen.only(Seen::FLOAT_ARRAY | Seen::NONE) => {
                // SAFETY: builtin classes are static.
                let (class, custom) =
                    (unsafe { &*class }, seen.has(Seen::CUSTOM) && (class == Type::class() || class == Tuple::class()));
                seen.with_kind(Seen::of_class(class) | if custom { Seen::CUSTOM } else { Seen::default() })
            }
            _ => seen,
        }
    }

    pub fn learn(&mut self, value: &mut Val, change: impl Fn(&mut Facts)) {
        let update = |value: &mut Val| {
            change(&mut value.facts);
            if matches!(value.facts.kind, Kind::Int | Kind::Float | Kind::Bool)
                || value.facts.constant == Some(NONE.word())
            {
                value.hold = Hold::Free;
            }
        };
        let id = value.id;
        update(value);
        self.state.each(|other| {
            if other.id == id {
                update(other)
            }
        });
        self.state.loaded.iter_mut().filter(|loaded| loaded.id == id).for_each(|loaded| change(&mut loaded.facts));
    }

    /// The value's word, for which an object may have to be made.
    pub fn word(&mut self, value: &mut Val) -> Value {
        let id = value.id;
        if value.is_virtual() {
            let made = self.materialize(id);
            *value = made.unwrap_or_else(|| self.constant(NONE.word()));
        }
        if let Some(word) = value.read(&mut self.asm) {
            return word;
        }
        let float = value.read_float(&mut self.asm);
        let (word, conditions) = encode(&mut self.asm, float);
        let exit = self.exit(Reason::WideFloat, None);
        conditions.into_iter().for_each(|condition| self.asm.unless(condition, exit, &[]));
        value.word = Ssa::Is(word);
        self.state.each(|other| {
            if other.id == id {
                other.word = Ssa::Is(word)
            }
        });
        word
    }

    /// The words of all the inputs.
    pub fn input_words(&mut self) -> Vec<Value> {
        (0..self.statement().inputs.len()).map(|index| self.input_word(index)).collect()
    }

    pub fn input_word(&mut self, index: usize) -> Value {
        let mut input = self.input(index);
        self.word(&mut input)
    }

    fn expect_kind(&mut self, value: &mut Val, kind: Kind, test: impl FnOnce(&mut Asm, Value) -> Value) {
        let word = self.word(value);
        let holds = test(&mut self.asm, word);
        self.guard(holds);
        self.learn(value, |facts| *facts = Facts { kind, ..*facts });
    }

    /// The tagged word of an int.
    pub fn int(&mut self, value: &mut Val) -> Value {
        if value.facts.kind != Kind::Int {
            self.expect_kind(value, Kind::Int, |asm, word| asm.has(word, 1));
        }
        self.word(value)
    }

    /// A number as a float. An int must convert exactly if it is to be compared.
    pub fn float(&mut self, value: &mut Val, seen: Seen, must_be_exact: bool) -> Value {
        self.asm.has_floats = true;
        let convert = |this: &mut Self, word| {
            let integer = this.asm.untag(word);
            if must_be_exact {
                let shifted = this.asm.add(integer, 1 << 53);
                let fits = this.asm.compare(IntCC::UnsignedLessThanOrEqual, shifted, 1 << 54);
                this.guard(fits);
            }
            this.asm.ins().fcvt_from_sint(F64, integer)
        };
        if let Some(integer) = value.constant_int().filter(|&integer| krait_vm::language::quick::fits_float(integer)) {
            return self.asm.ins().f64const(integer as f64);
        }
        if value.facts.kind == Kind::Int || (seen.only(Seen::INT) && value.facts.kind != Kind::Float) {
            let word = self.int(value);
            return convert(self, word);
        }
        if value.facts.kind != Kind::Float && value.float == Ssa::None {
            if seen.has(Seen::INT | Seen::BOXED_FLOAT) {
                return self.any_number(value, seen, convert);
            }
            self.expect_kind(value, Kind::Float, is_float);
        }
        let (id, float) = (value.id, value.read_float(&mut self.asm));
        self.state.each(|other| {
            if other.id == id && other.facts.constant.is_none() {
                other.float = Ssa::Is(float)
            }
        });
        float
    }

    fn any_number(&mut self, value: &mut Val, seen: Seen, convert: impl Fn(&mut Self, Value) -> Value) -> Value {
        let (word, joined) = (self.word(value), self.asm.new_block());
        let (float, tagged, unboxed) =
            (self.asm.parameter(joined, F64), is_float(&mut self.asm, word), unbox(&mut self.asm, word));
        self.guard_exit();
        let other = self.asm.new_block();
        self.asm.ins().brif(tagged, joined, &[unboxed.into()], other, &[]);
        self.asm.block = other;
        if seen.has(Seen::INT) {
            let (is_int, boxed) = (self.asm.has(word, 1), self.asm.new_block());
            self.asm.unless(is_int, boxed, &[]);
            let converted = convert(self, word);
            self.asm.jump(joined, &[converted]);
            self.asm.block = boxed;
        }
        let is_pointer = self.asm.lacks(word, 7);
        self.guard(is_pointer);
        let is_boxed = self.has_class(word, Float::class());
        self.guard(is_boxed);
        let boxed = self.asm.load_as(F64, (word, PAYLOAD));
        self.asm.jump(joined, &[boxed]);
        self.asm.block = joined;
        float
    }

    /// Checks that a value is an int or a float if it has always been, which spares counting it.
    pub fn narrow(&mut self, value: &mut Val, seen: Seen) {
        match value.facts.kind {
            Kind::Any if value.facts.constant.is_some() || value.float != Ssa::None => {}
            Kind::Any if seen.only(Seen::INT) => _ = self.int(value),
            Kind::Any if seen.only(Seen::FLOAT) => self.expect_kind(value, Kind::Float, is_float),
            _ => {}
        }
    }

    pub fn pointer(&mut self, value: &mut Val) -> Value {
        if !value.facts.kind.is_pointer() {
            self.expect_kind(value, Kind::Pointer, |asm, word| asm.lacks(word, 7));
        }
        self.word(value)
    }

    pub fn has_class(&mut self, object: Value, class: *const Type) -> Value {
        let own = self.asm.load(object, CLASS);
        self.asm.equals(own, class as i64 - i64::from(PAYLOAD))
    }

    /// An instance of a builtin class itself.
    pub fn instance_of(&mut self, value: &mut Val, class: *const Type) -> Value {
        let word = self.pointer(value);
        if value.facts.kind != Kind::Exact(class) {
            let holds = self.has_class(word, class);
            self.guard(holds);
            self.learn(value, |facts| facts.kind = Kind::Exact(class));
        }
        word
    }

    pub fn exact<T: Payload>(&mut self, value: &mut Val) -> Value {
        self.instance_of(value, T::class())
    }

    /// An instance of a builtin class that has a flag of its own, or of a subclass.
    pub fn of_family<T: Payload>(&mut self, value: &mut Val) -> Value {
        let word = self.pointer(value);
        if value.facts.kind != Kind::of::<T>() {
            let class = self.asm.load(word, CLASS);
            let own = self.asm.load(class, CLASS_FLAGS);
            let belongs = self.asm.has(own, (T::FLAGS & krait_object::class::flags::FAMILIES) as i64);
            self.guard(belongs);
        }
        word
    }

    /// Checks that a value is a word that stays alive as long as the unit.
    pub fn expect_constant(&mut self, value: &mut Val, constant: Word) {
        if value.facts.constant != Some(constant) {
            let word = self.word(value);
            let holds = self.asm.equals(word, constant.0 as i64);
            self.guard(holds);
            self.learn(value, |facts| *facts = Val::facts_of(constant).0);
        }
    }

    /// Whether what is known of a value settles a guard, and how.
    pub fn decided(value: &Val, guard: Guard) -> Option<bool> {
        let Facts { kind, version, shape, .. } = value.facts;
        match (guard.class, kind) {
            (_, Kind::Int | Kind::Float) => Some(false),
            (Some(class), Kind::Exact(known)) => Some(class == known),
            (Some(_), _) => None,
            _ if version != 0 && version != guard.version => Some(false),
            _ if shape.zip(guard.shape).is_some_and(|(known, wanted)| known != wanted) => Some(false),
            _ => (version != 0 && (shape.is_some() || guard.shape.is_none())).then_some(true),
        }
    }

    /// Goes to `otherwise` unless an object passes a guard.
    pub fn test_guard(&mut self, value: &mut Val, guard: Guard, otherwise: Block) {
        let object = self.pointer(value);
        if let Some(class) = guard.class {
            let holds = self.has_class(object, class);
            return self.asm.unless(holds, otherwise, &[]);
        }
        if value.facts.version != guard.version {
            let class = self.asm.load(object, CLASS);
            let holds = self.asm.field_is((class, CLASS_VERSION), guard.version);
            self.asm.unless(holds, otherwise, &[]);
        }
        if let Some(shape) = guard.shape.filter(|_| value.facts.shape != guard.shape) {
            let holds = self.asm.field_is((object, SHAPE), shape);
            self.asm.unless(holds, otherwise, &[]);
        }
    }

    pub fn assume_guard(&mut self, value: &mut Val, guard: Guard) {
        self.learn(value, |facts| match guard.class {
            Some(class) => facts.kind = Kind::Exact(class),
            None => (facts.version, facts.shape) = (guard.version, guard.shape.or(facts.shape)),
        });
    }

    pub fn expect_guard(&mut self, value: &mut Val, guard: Guard) -> Value {
        let object = self.pointer(value);
        if Self::decided(value, guard) != Some(true) {
            let exit = self.guard_exit();
            self.test_guard(value, guard, exit);
            self.assume_guard(value, guard);
        }
        object
    }

    /// Checks that a value is a class with a version, and that its metaclass has one.
    pub fn expect_class(&mut self, value: &mut Val, guard: Guard) -> Value {
        let class = self.expect_guard(value, Guard { other: 0, ..guard });
        if value.facts.own_version != guard.other {
            let holds = self.asm.field_is((class, CLASS_VERSION), guard.other);
            self.guard(holds);
            self.learn(value, |facts| facts.own_version = guard.other);
        }
        class
    }

    /// What lies in a field of an object, with all that was known of it when it was last seen there.
    pub fn load_field(&mut self, owner: &Val, (field, path): (u64, u64), load: impl FnOnce(&mut Asm) -> Value) -> Val {
        let object = if path == path::NAMES { NO_ID } else { owner.id };
        let mut value = self.fresh(Kind::Any, owner.lend(path));
        match self
            .state
            .loaded
            .iter()
            .find(|loaded| (loaded.object, loaded.field, loaded.path) == (object, field, path))
        {
            Some(loaded) => value = Val { facts: loaded.facts, ..Val::new(loaded.id, loaded.facts.kind, value.hold) },
            None => self.remember(object, (field, path), &value),
        }
        if value.facts.constant.is_none() {
            value.word = Ssa::Is(load(&mut self.asm));
        }
        value
    }

    pub fn remember(&mut self, object: Id, (field, path): (u64, u64), value: &Val) {
        const MOST: usize = 32;
        if self.state.loaded.len() == MOST {
            self.state.loaded.remove(0);
        }
        self.state.loaded.push(Loaded { object, field, path, id: value.id, facts: value.facts });
    }
}
