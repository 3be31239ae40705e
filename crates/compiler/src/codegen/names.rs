//! Loads, stores and deletes variables.
//!
//! Invariant: a private name is mangled exactly once, here, on its way into an instruction.

use krait_bytecode::Opcode::{self, *};

use super::Generator;
use super::unit::UnitKind;
use crate::ast::{Context, Location};
use crate::symbols::{Binding, CLASS_DICT_CELL};

impl<'a> Generator<'a, '_> {
    pub(super) fn mangle(&self, name: &'a str) -> &'a str {
        self.table.mangle(self.unit.scope, self.unit.class, name)
    }

    /// The index of `name` in `co_names`.
    pub(super) fn name_index(&mut self, name: &'a str) -> usize {
        let name = self.mangle(name);
        self.unit.names.insert_full(name).0
    }

    /// Emits an instruction whose whole argument is a name.
    pub(super) fn named(&mut self, location: Location, opcode: Opcode, name: &'a str) {
        let index = self.name_index(name);
        self.emit(location, opcode, index);
    }

    pub(super) fn cell(&mut self, location: Location, opcode: Opcode, name: &'a str, is_free: bool) {
        let index = self.unit.cell_index(name, is_free);
        self.emit(location, opcode, index);
    }

    pub(super) fn name(&mut self, location: Location, name: &'a str, ctx: Context) {
        let name = self.mangle(name);
        let scope = self.scope();
        let (binding, in_function) = (scope.symbol(name).binding, scope.is_function_like());
        let load = ctx == Context::Load;
        let through_class = load && scope.sees_class;
        let in_class = self.unit.kind == UnitKind::Class;
        let pick = |opcodes: [Opcode; 3]| opcodes[ctx as usize];
        let opcode = match binding {
            Binding::Free | Binding::Cell => {
                let opcode = if load && in_class && !self.unit.in_inlined_comprehension {
                    self.op(location, LoadLocals);
                    LoadFromDictOrDeref
                } else if through_class {
                    self.cell(location, LoadDeref, CLASS_DICT_CELL, true);
                    LoadFromDictOrDeref
                } else {
                    pick([LoadDeref, StoreDeref, DeleteDeref])
                };
                return self.cell(location, opcode, name, binding == Binding::Free);
            }
            Binding::Local if in_function || self.unit.hidden.get(name) == Some(&true) => {
                let slot = self.unit.locals.insert_full(name).0;
                return self.emit(location, pick([LoadFast, StoreFast, DeleteFast]), slot);
            }
            Binding::GlobalImplicit if through_class => {
                self.cell(location, LoadDeref, CLASS_DICT_CELL, true);
                LoadFromDictOrGlobals
            }
            Binding::GlobalImplicit if in_function => pick([LoadGlobal, StoreGlobal, DeleteGlobal]),
            Binding::GlobalExplicit => pick([LoadGlobal, StoreGlobal, DeleteGlobal]),
            _ if load && in_class && self.unit.in_inlined_comprehension => LoadGlobal,
            _ => pick([LoadName, StoreName, DeleteName]),
        };
        let index = self.unit.names.insert_full(name).0;
        self.emit(location, opcode, index << u8::from(opcode == LoadGlobal));
    }
}
