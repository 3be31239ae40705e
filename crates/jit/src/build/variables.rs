//! Moves between registers, cells and globals.

use cranelift_codegen::ir::types::I64;
use krait_vm::CellObject;

use super::prelude::*;

impl Builder<'_> {
    pub fn move_value(&mut self) -> Flow {
        let statement = self.statement();
        match statement.op {
            Op::Move => {
                self.prepare_to_take(0);
                let value = self.take(0);
                self.set(statement.outputs[0], value);
            }
            Op::Swap => {
                let [a, b] =
                    [statement.instr.a, statement.instr.b].map(|register| FIRST_REGISTER + usize::from(register));
                for slot in [a, b] {
                    for value in self.state.top_mut().slots[slot].iter_mut() {
                        value.fetch(&mut self.asm);
                        value.home = Home::Stale;
                    }
                }
                self.state.top_mut().slots.swap(a, b);
            }
            Op::TakeLocal => {
                let (value, unbound) = (self.input(0), self.constant(Word::EMPTY));
                self.state.top_mut().slots[FIRST_REGISTER + usize::from(statement.instr.b)] = None;
                self.set(statement.instr.b, unbound);
                self.set(statement.instr.a, value);
            }
            Op::CheckBound if self.input(0).facts.kind == Kind::Any => {
                let word = self.input_word(0);
                let is_bound = self.asm.differs(word, Word::EMPTY.0 as i64);
                self.guard_for(Reason::Planned, is_bound);
            }
            _ => self.drop_inputs(),
        }
        Flow::Next
    }

    /// Replaces what a field holds by an input, which has been prepared.
    pub fn store_field(&mut self, input: usize, address: Address, old: Option<Val>, (object, field): (Id, (u64, u64))) {
        self.before_store(field.1);
        let value = self.take(input);
        if field.1 != path::ITEMS {
            self.remember(object, field, &value);
        }
        let word = self.give_away(value);
        self.asm.store(word, address);
        old.into_iter()
            .filter(|old| old.hold != Hold::Free)
            .for_each(|old| self.let_go(Val { hold: Hold::Owned, ..old }));
        self.drop_inputs();
    }

    /// A field that may be null, as a word that may be `EMPTY`.
    pub fn nullable(asm: &mut Asm, address: Address) -> Value {
        let (word, empty) = (asm.load_as(I64, address), asm.int(Word::EMPTY.0 as i64));
        asm.ins().select(word, word, empty)
    }

    /// What a field that may be null holds. The statement leaves if it is null.
    pub fn load_present(&mut self, owner: &Val, field: (u64, u64), address: Address) -> Val {
        let (known, exit) = (
            self.state
                .loaded
                .iter()
                .any(|loaded| (loaded.object, loaded.field, loaded.path) == (owner.id, field.0, field.1)),
            self.guard_exit(),
        );
        self.load_field(owner, field, |asm| {
            let word = asm.load_as(I64, address);
            if !known {
                asm.unless(word, exit, &[]);
            }
            word
        })
    }

    /// What a store to a field that may be null replaces.
    pub fn replaced(&mut self, owner: &Val, field: (u64, u64), address: Address) -> Val {
        let old = self.load_field(owner, field, |asm| Self::nullable(asm, address));
        self.state.loaded.retain(|loaded| loaded.path != field.1);
        old
    }

    pub fn use_cell(&mut self) -> Flow {
        let statement = self.statement();
        match statement.op {
            Op::MakeCell => {
                self.input_word(0);
                let contents = self.input(0);
                self.state.top_mut().slots[FIRST_REGISTER + usize::from(statement.instr.a)] = None;
                let word = self.give_away(contents);
                let cell = self.asm.call(objects::cell as _, &[word]);
                let cell = self.value(cell, Kind::of::<CellObject>(), Hold::Owned);
                self.set(statement.instr.a, cell);
            }
            Op::CopyClosure
                if self.peek(FUNCTION_SLOT).parts.get(2).is_some_and(|closure| closure.form == Form::Tuple) =>
            {
                let cells = self.peek(FUNCTION_SLOT).parts.remove(2).parts;
                statement.outputs.iter().zip(cells).for_each(|(&register, cell)| self.set(register, cell.alias()));
            }
            Op::CopyClosure => {
                let mut function = self.peek(FUNCTION_SLOT);
                let word = self.word(&mut function);
                let closure = self.asm.load(word, FUNCTION_CLOSURE);
                for (&register, index) in statement.outputs.iter().zip(0..) {
                    let cell =
                        self.load_field(&function, (index as u64, 0), |asm| asm.load(closure, TUPLE_ITEMS + 8 * index));
                    self.set(register, cell);
                }
            }
            Op::LoadCell => {
                let mut cell = self.input(0);
                let word = self.exact::<CellObject>(&mut cell);
                let contents = self.load_present(&cell, (0, path::CELLS), (word, CELL_CONTENTS));
                return self.finish(contents);
            }
            _ => {
                self.prepare_to_store(1);
                let mut cell = self.input(0);
                let address = (self.exact::<CellObject>(&mut cell), CELL_CONTENTS);
                let old = self.replaced(&cell, (0, path::CELLS), address);
                self.store_field(1, address, Some(old), (cell.id, (0, path::CELLS)));
            }
        }
        Flow::Next
    }

    /// A real function with the globals and the builtins of the innermost frame.
    pub fn namespaces(&mut self) -> Val {
        let mut function = self.peek(FUNCTION_SLOT);
        if function.is_virtual() { function.parts.swap_remove(0) } else { function }
    }

    /// A function stays its parts, since that of a generator expression is called at once.
    pub fn make_function(&mut self) -> Option<Val> {
        let last = self.statement().inputs.len() - 1;
        // SAFETY: the constants that a unit knows to be code are those of the code objects that it keeps.
        let code = self
            .input(last)
            .facts
            .constant
            .and_then(|word| unsafe { krait_vm::language::quick::exact::<krait_vm::Code>(word) })?;
        let mut closure = self.input(0);
        if code.free_count as usize != if last == 0 { 0 } else { closure.parts.len() }
            || closure.is_virtual() != (last == 1)
        {
            return None;
        }
        closure.parts.iter_mut().filter(|cell| cell.is_virtual()).for_each(|cell| _ = self.word(cell));
        let (outer, closure) =
            (self.namespaces().alias(), if last == 0 { self.constant(NONE.word()) } else { self.take(0) });
        let parts = vec![outer, self.take(last), closure];
        Some(self.virtual_value(Form::Function, parts))
    }

    pub fn use_global(&mut self) -> Option<Flow> {
        let ([case], statement) = (<[Case; 1]>::try_from(self.cases()).ok()?, self.statement());
        let (mut function, is_store) = (self.namespaces(), statement.op == Op::StoreGlobal);
        let (word, wanted) = (self.word(&mut function), (case.guard.version, case.guard.other));
        if statement.inputs.len() > usize::from(is_store) {
            let (namespace, globals) = (self.input_word(is_store.into()), self.asm.load(word, FUNCTION_GLOBALS));
            let is_globals = self.asm.ins().icmp(cranelift_codegen::ir::condcodes::IntCC::Equal, namespace, globals);
            self.guard(is_globals);
        }
        if function.facts.namespaces.0 != wanted.0 {
            let globals = self.asm.load(word, FUNCTION_GLOBALS);
            let holds = self.asm.field_is((globals, DICT_VERSION), wanted.0);
            self.guard(holds);
            self.learn(&mut function, |facts| facts.namespaces.0 = wanted.0);
        }
        if wanted.1 != 0 && function.facts.namespaces.1 != wanted.1 {
            let builtins = self.asm.load(word, FUNCTION_BUILTINS);
            let mut builtins = self.value(builtins, Kind::Any, Hold::Free);
            let builtins = self.exact::<Dict>(&mut builtins);
            let holds = self.asm.field_is((builtins, DICT_VERSION), wanted.1);
            self.guard(holds);
            self.learn(&mut function, |facts| facts.namespaces.1 = wanted.1);
        }
        if is_store {
            self.prepare_to_store(0);
        }
        let (field, address) = ((case.detail, path::NAMES), self.asm.int(case.detail as i64));
        let value = self.load_field(&function, field, |asm| asm.load(address, 0));
        if !is_store {
            return Some(self.finish(value));
        }
        self.store_field(0, (address, 0), Some(value), (NO_ID, field));
        Some(Flow::Next)
    }
}
