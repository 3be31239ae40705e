//! Comprehensions, inlined where the symbol table allows, and generator expressions.
//!
//! Invariant: an inlined comprehension saves its variables' outer values on the stack, and restores them however it
//! ends.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;

use super::blocks::Block;
use super::unit::{Header, Signature, UnitKind};
use super::{Generator, NOWHERE};
use crate::ast::{Comprehension, Expr, ExprKind, Location};
use crate::symbols::{Binding, ScopeId, ScopeKind, key, usage};
use crate::{Result, with_stack};

/// What a comprehension makes, with the expressions for each element.
#[derive(Clone, Copy)]
pub(super) enum Collection<'a> {
    List(&'a Expr<'a>),
    Set(&'a Expr<'a>),
    Dict(&'a Expr<'a>, &'a Expr<'a>),
    Generator(&'a Expr<'a>),
}

impl<'a> Generator<'a, '_> {
    pub(super) fn comprehension(
        &mut self,
        whole: &'a Expr<'a>,
        collection: Collection<'a>,
        clauses: &'a [Comprehension<'a>],
    ) -> Result<()> {
        let location = whole.location;
        let scope = self.table.by_key[&key(whole, ScopeKind::Function)];
        let outermost = &clauses[0];
        let (name, build) = match collection {
            Collection::List(_) => ("<listcomp>", Some(BuildList)),
            Collection::Set(_) => ("<setcomp>", Some(BuildSet)),
            Collection::Dict(..) => ("<dictcomp>", Some(BuildMap)),
            Collection::Generator(_) => ("<genexpr>", None),
        };
        if let Some(build) = build.filter(|_| self.table.scopes[scope].is_inlined) {
            self.start_iteration(outermost.iter, outermost.is_async != 0)?;
            return self.with_own_variables(location, scope, &mut |generator| {
                generator.op(location, build);
                generator.emit(location, Swap, 2);
                generator.clause(location, collection, clauses, 0, 0)
            });
        }
        let signature = Signature { positional: 1, ..Signature::default() };
        let header = Header { scope, kind: UnitKind::GeneratorExpression, name, first_line: location.line, signature };
        let code = self.nested(header, &mut |generator| {
            build.into_iter().for_each(|build| generator.op(location, build));
            generator.op(location, LoadFast);
            generator.clause(location, collection, clauses, 0, 0)?;
            if build.is_some() {
                generator.op(location, ReturnValue)
            } else {
                generator.end_generator()
            }
            generator.return_none();
            Ok(())
        })?;
        self.make_function(location, code, &[]);
        self.start_iteration(outermost.iter, outermost.is_async != 0)?;
        self.op(location, Call);
        if build.is_some() && self.table.scopes[scope].is_coroutine {
            self.await_top(location, 0);
        }
        Ok(())
    }

    /// The `index`th `for` clause and all inside it, beneath which lie `depth` iterators. The first clause's
    /// iterator is already on the stack.
    fn clause(
        &mut self,
        location: Location,
        collection: Collection<'a>,
        clauses: &'a [Comprehension<'a>],
        index: usize,
        depth: usize,
    ) -> Result<()> {
        let Comprehension { target, iter, ifs, is_async } = clauses[index];
        let is_async = is_async != 0;
        // `for x in [value]` is only an assignment.
        let only_item = match iter.kind {
            ExprKind::List { elts: [item], .. } | ExprKind::Tuple { elts: [item], .. } if index > 0 && !is_async => {
                Some(item).filter(|item| !item.is_starred())
            }
            _ => None,
        };
        match only_item {
            Some(item) => self.expression(item)?,
            None if index > 0 => self.start_iteration(iter, is_async)?,
            None => {}
        }
        let [start, rejected, exhausted] = self.labels();
        let mut send = None;
        if is_async {
            self.open(location, Block::Inert)?;
            send = Some(self.await_next(location, exhausted));
        } else if only_item.is_none() {
            self.jump(iter.location, ForIter, exhausted);
        }
        self.expression(target)?;
        ifs.iter().try_for_each(|condition| self.jump_if(condition, false, rejected))?;
        let depth = depth + usize::from(only_item.is_none());
        let (Collection::List(first)
        | Collection::Set(first)
        | Collection::Dict(first, _)
        | Collection::Generator(first)) = collection;
        let mut element = first.location;
        if index + 1 < clauses.len() {
            with_stack(|| self.clause(location, collection, clauses, index + 1, depth))?;
        } else {
            self.expression(first)?;
            match collection {
                Collection::List(_) => self.emit(element, ListAppend, depth + 1),
                Collection::Set(_) => self.emit(element, SetAdd, depth + 1),
                Collection::Dict(_, value) => {
                    self.expression(value)?;
                    element = Location {
                        end_line: value.location.end_line,
                        end_column: value.location.end_column,
                        ..element
                    };
                    self.emit(element, MapAdd, depth + 1);
                }
                Collection::Generator(_) => {
                    self.yield_top(element);
                    self.op(element, PopTop);
                }
            }
        }
        self.place(rejected);
        if only_item.is_none() {
            self.jump(element, Jump, start);
            if let Some(send) = send {
                self.close();
                self.place(exhausted);
                self.jump(location, EndAsyncFor, send);
            } else {
                self.end_iteration(exhausted);
            }
        }
        Ok(())
    }

    /// Runs `body`, which replaces the top of the stack, with the names meaning what they do in the scope `inner`.
    fn with_own_variables(
        &mut self,
        location: Location,
        inner: ScopeId,
        body: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let outer = self.unit.scope;
        let was_inside = std::mem::replace(&mut self.unit.in_inlined_comprehension, true);
        let in_class = self.unit.kind == UnitKind::Class && !was_inside;
        let (mut shadowed, mut revealed, mut saved) = (Vec::new(), Vec::new(), Vec::new());
        for (name, symbol) in self.table.scopes[inner].symbols.clone() {
            let outside = self.scope().symbol(name);
            let differs =
                !matches!((symbol.binding, outside.binding), (Binding::Free, _) | (Binding::Cell, Binding::Free))
                    && symbol.binding != outside.binding;
            if (differs || in_class) && symbol.usage & usage::PARAMETER == 0 {
                shadowed.push((name, outside));
                self.table.scopes[outer].symbols.insert(name, symbol);
            }
            if symbol.usage & usage::LOCAL == 0 || symbol.usage & usage::NONLOCAL != 0 {
                continue;
            }
            if !self.scope().is_function_like() && self.unit.hidden.insert(name, true) != Some(true) {
                revealed.push(name);
            }
            let slot = self.unit.locals.insert_full(name).0;
            self.emit(location, LoadFastAndClear, slot);
            if symbol.binding == Binding::Cell {
                self.cell(location, MakeCell, name, self.scope().symbol(name).binding == Binding::Free);
            }
            saved.push(slot);
        }
        if saved.is_empty() {
            body(self)?;
        } else {
            let restore = |generator: &mut Self| {
                generator.emit(location, Swap, saved.len() + 1);
                saved.iter().rev().for_each(|&slot| generator.emit(location, StoreFastMaybeNull, slot));
            };
            let [raised, end] = self.labels();
            self.emit(location, Swap, saved.len() + 1);
            self.jump(location, SetupFinally, raised);
            self.open(location, Block::Inert)?;
            body(self)?;
            self.close();
            self.op(NOWHERE, PopBlock);
            self.skip_to(end, raised);
            self.emit(NOWHERE, Swap, 2);
            self.op(NOWHERE, PopTop);
            restore(self);
            self.op(NOWHERE, Reraise);
            self.place(end);
            restore(self);
        }
        self.table.scopes[outer].symbols.extend(shadowed);
        self.unit.hidden.extend(revealed.into_iter().map(|name| (name, false)));
        self.unit.in_inlined_comprehension = was_inside;
        Ok(())
    }
}
