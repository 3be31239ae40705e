//! Chooses the register instruction for each bytecode instruction that computes or moves values.

use krait_bytecode::{Malformed, Opcode};
use krait_object::prelude::*;
use krait_object::value::Word;

use super::flow::Op;
use super::stack::Entry;
use super::{Mode, Translated, Translator};
use crate::register::{CONSTANT_B, CONSTANT_C, Handler, Instr, OWNS_A, OWNS_B, OWNS_C};
use crate::run::{arithmetic, attribute, call, containers, iteration, moves, names, probe, store_attribute};
use crate::tiering::Role;

const SUBSCRIPT: u32 = 26;

impl Translator<'_> {
    /// An instruction with its one operand popped into `b`.
    pub(super) fn unary(&mut self, handler: impl FnOnce(bool) -> Handler) -> Instr {
        let [b] = self.pop();
        Instr { b: b.register, flags: b.flag(OWNS_B), ..Instr::new(handler(b.owned)) }
    }

    /// An instruction with two operands popped into `b` and `c`; the first of the given ones that is a constant goes to `x`.
    pub(super) fn binary(&mut self, may_be_constant: &[usize]) -> Instr {
        let index = may_be_constant.iter().copied().find(|index| matches!(self.peek(1 - index), Entry::Constant(_)));
        let ([b, c], constant) = self.pop_with_constant(index);
        let flags = b.flag(OWNS_B) | c.flag(OWNS_C) | index.map_or(0, |index| [CONSTANT_B, CONSTANT_C][index]);
        Instr { b: b.register, c: c.register, flags, x: constant.map_or(0, |word| word.0), ..Instr::UNCHOSEN }
    }

    /// Emits an instruction whose handler depends on its final flags and fields.
    pub(super) fn emit_chosen(&mut self, instr: Instr, choose: fn(&Instr) -> Handler) {
        self.emit_value(|_| instr);
        if let Some(last) = self.instrs.last_mut() {
            last.handler = choose(last);
        }
    }

    fn store_local(&mut self, index: u32) -> Translated {
        let a = self.variable(index)?;
        self.unborrow(1, |register| register == a);
        // The stack below may stay displaced: nothing here can raise, or needs a free register.
        self.stack.pop().into_iter().for_each(|entry| self.emit_move(a, entry, true));
        Ok(())
    }

    pub(super) fn discard_top(&mut self) {
        if let Some(Entry::Owned(b)) = self.stack.pop() {
            self.emit_as(Role::Discard, Instr { b, ..Instr::new(moves::discard) });
        }
    }

    /// Emits an instruction that leaves a callable and a receiver, or a null, on the stack.
    fn emit_method(&mut self, instr: Instr) {
        self.emit(Instr { a: self.top(), n: attribute::AS_METHOD, ..instr });
        self.push_owned();
        self.push_owned();
    }

    fn call(&mut self, count: u32, keywords: bool) -> Translated {
        let n = u8::try_from(count).map_err(|_| Malformed("a call has more than 255 arguments on the stack"))?;
        let names = match keywords.then(|| self.stack.pop()).flatten() {
            None => 0,
            Some(Entry::Constant(word)) if self.are_keyword_names(word, count) => word.0,
            Some(_) => return Err(Malformed("a call's keyword names are not a constant tuple of strings")),
        };
        let base = self.stack.len() - count as usize - 2;
        let as_method = self.stack[base + 1] != Entry::Constant(Word::EMPTY);
        self.settle_below(0);
        if as_method || !matches!(self.stack[base], Entry::Borrowed(register) if usize::from(register) < self.locals) {
            self.materialize_range(base..base + 1 + usize::from(as_method));
        }
        let x = self.pop_run(count as usize);
        self.stack.pop();
        let [callable] = self.pop();
        let flags = callable.flag(OWNS_C) | if as_method { OWNS_B } else { 0 };
        self.emit_chosen(
            Instr { b: self.top(), c: callable.register, flags, n, x, y: names, ..Instr::UNCHOSEN },
            if self.mode == Mode::Probes { |_| probe::call_announced } else { call::first_handler },
        );
        Ok(())
    }

    fn are_keyword_names(&self, word: Word, count: u32) -> bool {
        // SAFETY: constants on the stack are kept alive by the code object.
        let names = unsafe { Obj::borrow_word(&word) }.exact::<Tuple>();
        names.is_some_and(|names| (1..=count as usize).contains(&names.len()) && names.iter().all(Obj::is_a::<Str>))
    }

    fn unpack(&mut self, count: u32) {
        let instr = Instr { a: 0, y: count.into(), ..self.unary(|_| iteration::unpack) };
        let targets = (1..=count as usize).map(|ahead| self.stored_local(ahead)).take(5).collect::<Option<Vec<_>>>();
        if let Some(targets) = targets.filter(|targets| (2..=4).contains(&targets.len())) {
            let x = targets.iter().rev().fold(0, |packed, &target| packed << 16 | u64::from(target));
            self.emit(Instr { x, handler: iteration::unpack_to_locals_handler(count, instr.has(OWNS_B)), ..instr });
            self.consumed += targets.len();
        } else {
            self.emit(Instr { a: self.top(), ..instr });
            (0..count).for_each(|_| _ = self.push_owned());
        }
    }

    /// Emits an instruction that adds the top `count` values to the container `depth` below them.
    fn add_to_container<const COUNT: usize>(&mut self, handler: Handler, depth: u32) -> Translated {
        let position = (self.stack.len() - COUNT).checked_sub(depth as usize).filter(|_| depth > 0);
        let position = position.ok_or(Malformed("a container is missing from the stack"))?;
        self.materialize(position);
        let operands = self.pop::<COUNT>();
        let (b, c) = (operands[0], operands[COUNT - 1]);
        let flags = b.flag(OWNS_B) | c.flag(OWNS_C);
        self.emit(Instr { a: self.register_at(position), b: b.register, c: c.register, flags, ..Instr::new(handler) });
        Ok(())
    }

    pub(super) fn lower(&mut self, op: Op) -> Translated {
        use Opcode::*;
        let arg = op.arg;
        match op.opcode {
            Nop | NotTaken | Resume | ExtendedArg => {}
            LoadFast => self.push(Entry::Borrowed(self.variable(arg)?)),
            LoadFastCheck => {
                self.settle_below(0);
                self.emit_as(Role::CheckBound, Instr { b: self.variable(arg)?, ..Instr::new(moves::check_bound) });
                self.push(Entry::Borrowed(self.variable(arg)?));
            }
            LoadFastAndClear => {
                let b = self.variable(arg)?;
                self.unborrow(0, |register| register == b);
                self.settle_below(0);
                self.emit(Instr { a: self.top(), b, ..Instr::new(moves::take_local) });
                self.push_owned();
            }
            StoreFast => self.store_local(arg)?,
            DeleteFast => {
                self.settle_below(0);
                self.emit_as(Role::CheckBound, Instr { b: self.variable(arg)?, ..Instr::new(moves::check_bound) });
                self.stack.push(Entry::Constant(Word::EMPTY));
                self.store_local(arg)?;
            }
            LoadConst => {
                let constant = self.code.consts().get(arg as usize).ok_or(Malformed("a constant does not exist"))?;
                let entry = Entry::Constant(constant.word());
                if self.names_keywords() { self.stack.push(entry) } else { self.push(entry) }
            }
            LoadSmallInt => self.push(Entry::Constant(Word::small(arg.into()))),
            PushNull => self.push(Entry::Constant(Word::EMPTY)),
            PopTop | PopIter => self.discard_top(),
            Copy | Swap if arg == 0 => return Err(Malformed("a stack position does not exist")),
            Copy => match self.peek(arg as usize - 1) {
                Entry::Owned(register) => self.push(Entry::Borrowed(register)),
                entry => self.push(entry),
            },
            Swap => self.swap(arg as usize),
            MakeCell => {
                let a = self.variable(arg)?;
                self.unborrow(0, |register| register == a);
                self.emit(Instr { a, ..Instr::new(names::make_cell) });
            }
            CopyFreeVars if arg != self.code.free_count || self.index != 0 => {
                return Err(Malformed("free variables are copied wrongly"));
            }
            CopyFreeVars => self.emit(Instr {
                a: self.variable(self.variables as u32 - arg)?,
                c: arg as u16,
                ..Instr::new(names::copy_closure)
            }),
            LoadDeref => {
                let b = self.variable(arg)?;
                self.emit_value(|to_local| Instr { b, ..Instr::new(names::load_cell_handler(to_local)) });
            }
            StoreDeref => {
                let instr = Instr { a: self.variable(arg)?, ..self.unary(|_| names::store_cell) };
                self.emit(instr);
            }
            LoadGlobal | LoadName => {
                let (index, null) = if op.opcode == LoadGlobal { (arg >> 1, arg & 1 != 0) } else { (arg, false) };
                self.name(index)?;
                self.ops[self.index].arg = index;
                let (b, n) = ((self.locals as u16).wrapping_sub(1), u8::from(op.opcode == LoadName));
                if null {
                    self.settle_below(0);
                    self.emit(Instr { a: self.top(), ..Instr::new(names::find_name) });
                    self.push_owned();
                    self.push(Entry::Constant(Word::EMPTY));
                } else {
                    self.emit_value(|_| Instr { b, n, ..Instr::new(names::find_name) });
                }
            }
            StoreGlobal | StoreName => {
                self.name(arg)?;
                let (a, n) = ((self.locals as u16).wrapping_sub(1), u8::from(op.opcode == StoreName));
                let instr = Instr { a, n, ..self.unary(|_| names::assign_name) };
                self.emit(instr);
            }
            LoadAttr => {
                self.name(arg >> 1)?;
                self.ops[self.index].arg = arg >> 1;
                let instr = self.unary(|_| attribute::find_attribute);
                if arg & 1 == 0 { self.emit_value(|_| instr) } else { self.emit_method(instr) }
            }
            LoadSuperAttr => {
                self.name(arg >> 2)?;
                let [a, c, b] = {
                    self.materialize_range(self.stack.len() - 3..self.stack.len() - 1);
                    self.pop()
                };
                let n = if arg & 1 == 0 { 0 } else { attribute::AS_METHOD };
                let flags = OWNS_A | OWNS_C | b.flag(OWNS_B);
                self.emit(Instr {
                    a: a.register,
                    b: b.register,
                    c: c.register,
                    flags,
                    n,
                    ..Instr::new(attribute::find_in_super)
                });
                (0..=arg & 1).for_each(|_| _ = self.push_owned());
            }
            StoreAttr => {
                self.name(arg)?;
                let [c, b] = self.pop();
                let flags = b.flag(OWNS_B) | c.flag(OWNS_C);
                self.emit(Instr {
                    b: b.register,
                    c: c.register,
                    flags,
                    ..Instr::new(store_attribute::assign_attribute)
                });
            }
            BinaryOp if arg == SUBSCRIPT => {
                let instr = self.binary(&[1]);
                self.emit_chosen(instr, containers::subscript_handler);
            }
            BinaryOp if arg > SUBSCRIPT => return Err(Malformed("an operator does not exist")),
            BinaryOp => {
                let instr = Instr { n: arg as u8, ..self.binary(&[1, 0]) };
                self.emit_chosen(instr, arithmetic::first_handler);
            }
            UnaryNegative => {
                let instr = self.unary(|_| arithmetic::negate);
                self.emit_value(|_| instr);
            }
            StoreSubscr => {
                let ([a, b, c], constant) = self.pop_with_constant(Some(2));
                let flags = a.flag(OWNS_A) | b.flag(OWNS_B) | c.flag(OWNS_C) | constant.map_or(0, |_| CONSTANT_C);
                let instr = Instr {
                    a: a.register,
                    b: b.register,
                    c: c.register,
                    flags,
                    x: constant.map_or(0, |word| word.0),
                    ..Instr::UNCHOSEN
                };
                self.emit(Instr { handler: containers::store_handler(&instr), ..instr });
            }
            BuildTuple | BuildList => {
                let x = self.pop_run(arg as usize);
                let handler = containers::build_handler(op.opcode == BuildList, arg);
                let (b, c) = (self.top(), arg as u16);
                self.emit_value(|_| Instr { b, c, x, ..Instr::new(handler) });
            }
            ListAppend => self.add_to_container::<1>(containers::append, arg)?,
            SetAdd => self.add_to_container::<1>(containers::add_to_set, arg)?,
            MapAdd => self.add_to_container::<2>(containers::add_to_dict, arg)?,
            UnpackSequence => self.unpack(arg),
            GetIter => {
                let instr = self.unary(|_| iteration::get_iterator);
                self.emit_value(|_| instr);
            }
            Call | CallKw => self.call(arg, op.opcode == CallKw)?,
            _ => return self.lower_control(op),
        }
        Ok(())
    }
}
