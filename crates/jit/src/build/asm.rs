//! Short ways to write Cranelift's IR.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, DataFlowGraph, Function, InsertBuilder, Inst, InstBuilder, InstInserterBase,
    MemFlagsData, SigRef, Signature, StackSlot, StackSlotData, StackSlotKind, Type, UserFuncName, Value,
};
use cranelift_codegen::isa::CallConv;

/// A base and an offset.
pub type Address = (Value, i32);

pub struct Asm {
    pub function: Function,
    /// The block that instructions are added to.
    pub block: Block,
    signatures: Vec<(Signature, SigRef)>,
    /// Words on the machine stack, for the arguments of one call.
    scratch: StackSlot,
    pub has_floats: bool,
}

impl<'a> InstInserterBase<'a> for &'a mut Asm {
    fn data_flow_graph(&self) -> &DataFlowGraph {
        &self.function.dfg
    }

    fn data_flow_graph_mut(&mut self) -> &mut DataFlowGraph {
        &mut self.function.dfg
    }

    fn insert_built_inst(mut self, inst: Inst) -> &'a mut DataFlowGraph {
        self.insert_aux_inst(inst);
        &mut self.function.dfg
    }

    fn insert_aux_inst(&mut self, inst: Inst) {
        let block = self.block;
        self.function.layout.append_inst(inst, block);
    }
}

fn signature(convention: CallConv, parameters: &[Type], results: &[Type]) -> Signature {
    let described = |types: &[Type]| types.iter().copied().map(AbiParam::new).collect();
    Signature { params: described(parameters), returns: described(results), call_conv: convention }
}

impl Asm {
    /// Starts a function with a handler's signature.
    pub fn new() -> Self {
        let mut function =
            Function::with_name_signature(UserFuncName::default(), signature(CallConv::SystemV, &[I64; 2], &[I64; 2]));
        let scratch = function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
        let block = function.dfg.make_block();
        function.layout.append_block(block);
        Self { function, block, signatures: Vec::new(), scratch, has_floats: false }
    }

    pub fn ins(&mut self) -> InsertBuilder<'_, &mut Self> {
        InsertBuilder::new(self)
    }

    pub fn new_block(&mut self) -> Block {
        let block = self.function.dfg.make_block();
        self.function.layout.append_block(block);
        block
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.new_block();
        self.function.layout.set_cold(block);
        block
    }

    pub fn parameter(&mut self, block: Block, kind: Type) -> Value {
        self.function.dfg.append_block_param(block, kind)
    }

    /// Writes in another block, and comes back.
    pub fn within<R>(&mut self, block: Block, write: impl FnOnce(&mut Self) -> R) -> R {
        let current = std::mem::replace(&mut self.block, block);
        let result = write(self);
        self.block = current;
        result
    }

    pub fn jump(&mut self, block: Block, values: &[Value]) {
        self.ins().jump(block, &values.iter().map(|&value| BlockArg::Value(value)).collect::<Vec<_>>());
    }

    /// Goes on in a new block if the condition holds, and to `otherwise` if not.
    pub fn unless(&mut self, condition: Value, otherwise: Block, values: &[Value]) {
        let next = self.new_block();
        self.ins().brif(
            condition,
            next,
            &[],
            otherwise,
            &values.iter().map(|&value| BlockArg::Value(value)).collect::<Vec<_>>(),
        );
        self.block = next;
    }

    /// Runs a side path if the condition does not hold.
    pub fn aside_unless(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let aside = self.cold_block();
        self.unless(condition, aside, &[]);
        let next = self.block;
        self.within(aside, |asm| {
            write(asm);
            asm.jump(next, &[]);
        });
    }

    /// The value `usual` if the condition holds, and otherwise what `other` computes.
    pub fn or_else(&mut self, condition: Value, usual: Value, other: impl FnOnce(&mut Self) -> Value) -> Value {
        let (aside, next) = (self.new_block(), self.new_block());
        let result = self.parameter(next, self.function.dfg.value_type(usual));
        self.ins().brif(condition, next, &[BlockArg::Value(usual)], aside, &[]);
        self.block = aside;
        let value = other(self);
        self.jump(next, &[value]);
        self.block = next;
        result
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.ins().iconst(I64, value)
    }

    pub fn address<T>(&mut self, pointer: *const T) -> Value {
        self.int(pointer as i64)
    }

    pub fn flag(&mut self, value: bool) -> Value {
        self.ins().iconst(I8, i64::from(value))
    }

    pub fn compare(&mut self, condition: IntCC, left: Value, right: i64) -> Value {
        self.ins().icmp_imm_u(condition, left, right)
    }

    pub fn equals(&mut self, left: Value, right: i64) -> Value {
        self.compare(IntCC::Equal, left, right)
    }

    pub fn differs(&mut self, left: Value, right: i64) -> Value {
        self.compare(IntCC::NotEqual, left, right)
    }

    pub fn add(&mut self, left: Value, right: i64) -> Value {
        self.ins().iadd_imm_s(left, right)
    }

    /// Whether these bits of a value are all zero.
    pub fn lacks(&mut self, value: Value, bits: i64) -> Value {
        let masked = self.ins().band_imm_u(value, bits);
        self.equals(masked, 0)
    }

    pub fn has(&mut self, value: Value, bits: i64) -> Value {
        let masked = self.ins().band_imm_u(value, bits);
        self.differs(masked, 0)
    }

    pub fn tag(&mut self, integer: Value) -> Value {
        let doubled = self.ins().iadd(integer, integer);
        self.add(doubled, 1)
    }

    pub fn untag(&mut self, word: Value) -> Value {
        self.ins().sshr_imm_u(word, 1)
    }

    pub fn load_as(&mut self, kind: Type, (base, offset): Address) -> Value {
        self.has_floats |= kind == F64;
        self.ins().load(kind, MemFlagsData::trusted(), base, offset)
    }

    pub fn load(&mut self, base: Value, offset: i32) -> Value {
        self.load_as(I64, (base, offset))
    }

    pub fn load_byte(&mut self, address: Address) -> Value {
        self.ins().uload8(I64, MemFlagsData::trusted(), address.0, address.1)
    }

    pub fn load_half(&mut self, address: Address) -> Value {
        self.ins().uload32(MemFlagsData::trusted(), address.0, address.1)
    }

    pub fn load_static<T>(&mut self, kind: Type, pointer: *const T) -> Value {
        let address = self.address(pointer);
        self.load_as(kind, (address, 0))
    }

    /// Whether a 32-bit field has a value.
    pub fn field_is(&mut self, address: Address, value: u32) -> Value {
        let field = self.load_as(I32, address);
        self.equals(field, value.into())
    }

    pub fn store(&mut self, value: Value, (base, offset): Address) {
        self.ins().store(MemFlagsData::trusted(), value, base, offset);
    }

    pub fn store_constant(&mut self, kind: Type, value: i64, address: Address) {
        let value = self.ins().iconst(kind, value);
        self.store(value, address);
    }

    /// Adds to a field, and returns its new value.
    pub fn bump(&mut self, kind: Type, address: Address, amount: i64) -> Value {
        let old = self.load_as(kind, address);
        let new = self.add(old, amount);
        self.store(new, address);
        new
    }

    pub fn reinterpret(&mut self, kind: Type, value: Value) -> Value {
        self.has_floats = true;
        self.ins().bitcast(kind, MemFlagsData::new(), value)
    }

    /// Lays values out in order, and returns their address.
    pub fn array(&mut self, values: &[Value]) -> Value {
        let (slot, size) = (self.scratch, 8 * values.len() as u32);
        self.function.sized_stack_slots[slot].size = self.function.sized_stack_slots[slot].size.max(size);
        let address = self.ins().stack_addr(I64, slot, 0);
        values.iter().zip(0..).for_each(|(&value, index)| self.store(value, (address, 8 * index)));
        address
    }

    pub fn call_with(
        &mut self,
        convention: CallConv,
        callee: Value,
        arguments: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        let parameters: Vec<_> = arguments.iter().map(|&value| self.function.dfg.value_type(value)).collect();
        let wanted = signature(convention, &parameters, results);
        let known = self.signatures.iter().find(|(known, _)| *known == wanted).map(|(_, reference)| *reference);
        let reference = known.unwrap_or_else(|| {
            let reference = self.function.import_signature(wanted.clone());
            self.signatures.push((wanted, reference));
            reference
        });
        let call = self.ins().call_indirect(reference, callee, arguments);
        self.function.dfg.inst_results(call).to_vec()
    }

    /// Calls a function whose result, if it has one, is of the same type as its first argument.
    pub fn call(&mut self, function: *const (), arguments: &[Value]) -> Value {
        let (callee, kind) = (self.address(function), self.function.dfg.value_type(arguments[0]));
        self.call_with(CallConv::SystemV, callee, arguments, &[kind])[0]
    }

    /// Ends a block by returning what a function of the handlers' kind returns.
    pub fn return_through(&mut self, function: *const (), arguments: &[Value]) {
        let callee = self.address(function);
        let next = self.call_with(CallConv::SystemV, callee, arguments, &[I64; 2]);
        self.ins().return_(&next);
    }
}
