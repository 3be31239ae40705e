//! Calls, with the special forms for methods, `super()`, and `any`, `all` or `tuple` of a generator expression.
//!
//! Invariant: a special form behaves like the plain call even if the name it relies on is rebound at run time.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::{CommonConstant, Intrinsic1};
use rustc_hash::FxHashSet;

use super::expressions::at_attribute_name;
use super::unit::Label;
use super::{Generator, NOWHERE, STACK_GUIDELINE};
use crate::Result;
use crate::ast::{Constant, Context, Expr, ExprKind, Keyword, Location};
use crate::error::bail;
use crate::symbols::{Binding, CLASS_CELL, ScopeKind, key, usage};

fn check_distinct(keywords: &[Keyword]) -> Result<()> {
    if keywords.len() > 1 {
        let mut seen = FxHashSet::default();
        for keyword in keywords {
            if let Some(name) = keyword.arg.filter(|&name| !seen.insert(name)) {
                bail!(keyword.location, "keyword argument repeated: {name}");
            }
        }
    }
    Ok(())
}

fn unpacks(args: &[Expr], keywords: &[Keyword]) -> bool {
    args.iter().any(Expr::is_starred) || keywords.iter().any(|keyword| keyword.arg.is_none())
}

impl<'a> Generator<'a, '_> {
    pub(super) fn call(
        &mut self,
        location: Location,
        callee: &'a Expr<'a>,
        args: &'a [Expr<'a>],
        keywords: &'a [Keyword<'a>],
    ) -> Result<()> {
        if let ExprKind::Attribute { value: owner, attr, .. } = callee.kind
            && args.len() + keywords.len() + usize::from(!keywords.is_empty()) < STACK_GUIDELINE
            && !unpacks(args, keywords)
            && !self.is_imported(owner)
        {
            check_distinct(keywords)?;
            self.attribute_of(callee.location, owner, attr, true)?;
            self.expressions(args)?;
            let at_name = |location| at_attribute_name(location, callee.location, attr);
            return self.finish_call(at_name(location), at_name(callee.location), args.len(), keywords);
        }
        self.check_callee(callee);
        let [end] = self.labels();
        self.expression(callee)?;
        if let (ExprKind::Name { id, .. }, [argument @ Expr { kind: ExprKind::GeneratorExp { .. }, .. }], []) =
            (callee.kind, args, keywords)
        {
            self.inline_consumer(callee.location, id, argument, end)?;
        }
        self.op(callee.location, PushNull);
        self.arguments(location, 0, args, None, keywords)?;
        self.place(end);
        Ok(())
    }

    /// An imported name is probably a module, whose attributes are no methods.
    fn is_imported(&self, owner: &Expr) -> bool {
        matches!(owner.kind, ExprKind::Name { id, .. } if self.table.scopes[0].symbol(id).usage & usage::IMPORTED != 0)
    }

    pub(super) fn attribute_of(
        &mut self,
        location: Location,
        owner: &'a Expr<'a>,
        name: &'a str,
        as_method: bool,
    ) -> Result<()> {
        let at_name = at_attribute_name(location, location, name);
        match owner.kind {
            ExprKind::Call {
                func: func @ Expr { kind: ExprKind::Name { id: "super", .. }, .. },
                args,
                keywords: [],
            } if name != CLASS_CELL && self.is_plain_super(args) => {
                self.expression(func)?;
                self.expressions(args)?;
                if args.is_empty() {
                    self.name(owner.location, CLASS_CELL, Context::Load);
                    self.name(owner.location, self.unit.locals[0], Context::Load);
                }
                let index = self.name_index(name);
                self.emit(location, LoadSuperAttr, index << 2 | args.len() | usize::from(as_method));
                self.op(at_name, Nop);
            }
            _ => self.expression(owner).map(|()| self.load_attribute(at_name, name, as_method))?,
        }
        Ok(())
    }

    /// Whether `super` is not visibly rebound, and its two arguments are given or can be found.
    fn is_plain_super(&self, args: &[Expr]) -> bool {
        let has_self = self.unit.signature.positional_only + self.unit.signature.positional > 0;
        self.scope().symbol("super").binding == Binding::GlobalImplicit
            && self.table.scopes[0].symbol("super").binding == Binding::Unknown
            && match args {
                [] => has_self && self.reference_binding(CLASS_CELL) == Binding::Free,
                _ => args.len() == 2 && !unpacks(args, &[]),
            }
    }

    /// If the callee on the stack is the builtin called `name`, loops over `generator` here and jumps to `end`.
    fn inline_consumer(&mut self, location: Location, name: &str, generator: &'a Expr<'a>, end: Label) -> Result<()> {
        let (builtin, stops_at) = match name {
            "all" => (CommonConstant::All, Some(false)),
            "any" => (CommonConstant::Any, Some(true)),
            "tuple" => (CommonConstant::Tuple, None),
            _ => return Ok(()),
        };
        if self.table.scopes[self.table.by_key[&key(generator, ScopeKind::Function)]].is_coroutine {
            return Ok(());
        }
        let [rebound, exhausted] = self.labels();
        self.emit(location, Copy, 1);
        self.emit(location, LoadCommonConstant, builtin as usize);
        self.op(location, IsOp);
        self.jump(location, PopJumpIfFalse, rebound);
        self.op(location, PopTop);
        if stops_at.is_none() {
            self.op(location, BuildList);
        }
        self.expression(generator)?;
        let next = self.label_here();
        self.jump(location, ForIter, exhausted);
        if let Some(stops_at) = stops_at {
            self.branch(location, !stops_at, next);
            self.op(NOWHERE, PopIter);
            self.constant(location, Constant::Bool(stops_at));
            self.jump(location, Jump, end);
            self.end_iteration(exhausted);
            self.constant(location, Constant::Bool(!stops_at));
        } else {
            self.emit(location, ListAppend, 2);
            self.jump(location, Jump, next);
            self.end_iteration(exhausted);
            self.emit(location, CallIntrinsic1, Intrinsic1::ListToTuple as usize);
        }
        self.jump(location, Jump, end);
        self.place(rebound);
        Ok(())
    }

    /// Pushes the keyword arguments and calls; `count` positional ones are on the stack.
    fn finish_call(
        &mut self,
        location: Location,
        names_location: Location,
        count: usize,
        keywords: &'a [Keyword<'a>],
    ) -> Result<()> {
        keywords.iter().try_for_each(|keyword| self.expression(keyword.value))?;
        if !keywords.is_empty() {
            self.text_tuple(names_location, &mut keywords.iter().map(|keyword| keyword.arg.unwrap_or_default()));
        }
        self.emit(location, if keywords.is_empty() { Call } else { CallKw }, count + keywords.len());
        Ok(())
    }

    /// Calls with `pushed` arguments that are on the stack, then `args`, the variable `extra`, and `keywords`.
    pub(super) fn arguments(
        &mut self,
        location: Location,
        pushed: usize,
        args: &'a [Expr<'a>],
        extra: Option<&'a str>,
        keywords: &'a [Keyword<'a>],
    ) -> Result<()> {
        check_distinct(keywords)?;
        if args.len() + 2 * keywords.len() <= STACK_GUIDELINE && !unpacks(args, keywords) {
            self.expressions(args)?;
            extra.into_iter().for_each(|name| self.name(location, name, Context::Load));
            return self.finish_call(location, location, pushed + args.len() + usize::from(extra.is_some()), keywords);
        }
        match args {
            [Expr { kind: ExprKind::Starred { value, .. }, .. }] if pushed == 0 => self.expression(value)?,
            _ => self.display(location, args, extra, pushed, BuildTuple)?,
        }
        match keywords.first() {
            None => self.op(location, PushNull),
            Some(Keyword { arg: None, .. }) => self.op(location, BuildMap),
            Some(_) => {}
        }
        for (index, group) in keywords.chunk_by(|a, b| a.arg.is_some() && b.arg.is_some()).enumerate() {
            if let [Keyword { arg: None, value, .. }] = group {
                self.expression(value)?;
            } else {
                self.build_map(location, NOWHERE, group.len(), &mut |generator, index| {
                    generator.text(location, group[index].arg.unwrap_or_default());
                    generator.expression(group[index].value)
                })?;
            }
            if index > 0 || group[0].arg.is_none() {
                self.emit(location, DictMerge, 1);
            }
        }
        self.op(location, CallFunctionEx);
        Ok(())
    }
}
