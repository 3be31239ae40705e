//! Expressions other than calls, comprehensions and lambdas.
//!
//! Invariant: an expression in a load context pushes one value, one in a store context pops one, and a deletion
//! leaves the stack alone.

use krait_bytecode::Opcode::{self, *};
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::{BinaryOperator, Comparison, Conversion, Intrinsic1, resume};

use super::comprehensions::Collection;
use super::unit::{Label, UnitKind};
use super::{Generator, NOWHERE, STACK_GUIDELINE};
use crate::ast::{BoolOperator, CompareOperator, Constant, Context, Expr, ExprKind, Location, Operator, UnaryOperator};
use crate::error::bail;
use crate::{Result, simplify, with_stack};

pub(super) fn binary_operator(op: Operator) -> BinaryOperator {
    match op {
        Operator::Add => BinaryOperator::Add,
        Operator::Sub => BinaryOperator::Subtract,
        Operator::Mult => BinaryOperator::Multiply,
        Operator::MatMult => BinaryOperator::MatrixMultiply,
        Operator::Div => BinaryOperator::TrueDivide,
        Operator::Mod => BinaryOperator::Remainder,
        Operator::Pow => BinaryOperator::Power,
        Operator::LShift => BinaryOperator::Lshift,
        Operator::RShift => BinaryOperator::Rshift,
        Operator::BitOr => BinaryOperator::Or,
        Operator::BitXor => BinaryOperator::Xor,
        Operator::BitAnd => BinaryOperator::And,
        Operator::FloorDiv => BinaryOperator::FloorDivide,
    }
}

/// Starts `location` at the name that ends `attribute`, if that is on a later line.
pub(super) fn at_attribute_name(location: Location, attribute: Location, name: &str) -> Location {
    if location.line == attribute.end_line {
        return location;
    }
    let (line, column) = (attribute.end_line, attribute.end_column.saturating_sub(name.chars().count() as i32));
    let (column, end_column) = if column < 0 { (-1, -1) } else { (column, location.end_column) };
    let end_line = location.end_line.max(line);
    Location { line, end_line, column, end_column: if line == end_line { end_column.max(column) } else { end_column } }
}

impl<'a> Generator<'a, '_> {
    pub(super) fn simplified(&self, expression: &'a Expr<'a>) -> &'a Expr<'a> {
        simplify::expression(self.arena, expression, self.options.optimize)
            .map_or(expression, |new| self.arena.alloc(new))
    }

    pub(super) fn expressions(&mut self, items: &'a [Expr<'a>]) -> Result<()> {
        items.iter().try_for_each(|item| self.expression(item))
    }

    pub(super) fn expression(&mut self, expression: &'a Expr<'a>) -> Result<()> {
        let expression = self.simplified(expression);
        match expression.kind {
            ExprKind::Name { id, ctx } => self.name(expression.location, id, ctx),
            ExprKind::Constant { value, .. } => self.constant(expression.location, value),
            _ => with_stack(|| self.operation(expression))?,
        }
        Ok(())
    }

    fn operation(&mut self, expression: &'a Expr<'a>) -> Result<()> {
        let location = expression.location;
        match expression.kind {
            ExprKind::BoolOp { op, values } => {
                let [end] = self.labels();
                for (index, value) in values.iter().enumerate() {
                    if index > 0 {
                        self.jump(location, if op == BoolOperator::And { JumpIfFalse } else { JumpIfTrue }, end);
                        self.op(location, PopTop);
                    }
                    self.expression(value)?;
                }
                self.place(end);
            }
            ExprKind::NamedExpr { target, value } => {
                self.expression(value)?;
                self.emit(location, Copy, 1);
                self.expression(target)?;
            }
            ExprKind::BinOp { left, op, right } => {
                self.expression(left)?;
                self.expression(right)?;
                self.emit(location, BinaryOp, binary_operator(op) as usize);
            }
            ExprKind::UnaryOp { op, operand } => {
                self.expression(operand)?;
                match op {
                    UnaryOperator::Invert => self.op(location, UnaryInvert),
                    UnaryOperator::USub => self.op(location, UnaryNegative),
                    UnaryOperator::UAdd => self.emit(location, CallIntrinsic1, Intrinsic1::UnaryPositive as usize),
                    UnaryOperator::Not => [ToBool, UnaryNot].into_iter().for_each(|opcode| self.op(location, opcode)),
                }
            }
            ExprKind::Lambda { args, body } => self.lambda(expression, args, body)?,
            ExprKind::IfExp { test, body, orelse } => self.choose(test, [body, orelse], &mut Self::expression)?,
            ExprKind::Dict { keys, values } => self.dict(location, keys, values)?,
            ExprKind::Set { elts } => self.display(location, elts, None, 0, BuildSet)?,
            ExprKind::List { elts, ctx } | ExprKind::Tuple { elts, ctx } => match (ctx, expression.kind) {
                (Context::Load, ExprKind::List { .. }) => self.display(location, elts, None, 0, BuildList)?,
                (Context::Load, _) => self.display(location, elts, None, 0, BuildTuple)?,
                (Context::Del, _) => self.expressions(elts)?,
                (Context::Store, _) => {
                    self.unpack(location, &mut elts.iter().map(Expr::is_starred), "assignment")?;
                    for target in elts {
                        self.expression(if let ExprKind::Starred { value, .. } = target.kind {
                            value
                        } else {
                            target
                        })?;
                    }
                }
            },
            ExprKind::ListComp { elt, generators } => {
                self.comprehension(expression, Collection::List(elt), generators)?
            }
            ExprKind::SetComp { elt, generators } => {
                self.comprehension(expression, Collection::Set(elt), generators)?
            }
            ExprKind::DictComp { key, value, generators } => {
                self.comprehension(expression, Collection::Dict(key, value), generators)?;
            }
            ExprKind::GeneratorExp { elt, generators } => {
                self.comprehension(expression, Collection::Generator(elt), generators)?;
            }
            ExprKind::Await { value } => {
                self.expression(value)?;
                self.await_top(location, 0);
            }
            ExprKind::Yield { value } => {
                if !self.scope().is_function_like() {
                    bail!(location, "'yield' outside function");
                }
                self.expression_or_none(location, value)?;
                self.yield_top(location);
            }
            ExprKind::YieldFrom { value } => {
                if !self.scope().is_function_like() {
                    bail!(location, "'yield from' outside function");
                }
                if self.scope().is_coroutine {
                    bail!(location, "'yield from' inside async function");
                }
                self.expression(value)?;
                self.op(location, GetYieldFromIter);
                self.delegate(location, false);
            }
            ExprKind::Compare { left, ops, comparators } => self.comparison(location, left, ops, comparators, None)?,
            ExprKind::Call { func, args, keywords } => self.call(location, func, args, keywords)?,
            ExprKind::FormattedValue { value, conversion, format_spec } => {
                self.expression(value)?;
                if let Some(conversion) = conversion_of(location, conversion)? {
                    self.emit(location, ConvertValue, conversion as usize);
                }
                format_spec.map(|spec| self.expression(spec)).transpose()?;
                self.op(location, if format_spec.is_some() { FormatWithSpec } else { FormatSimple });
            }
            ExprKind::Interpolation { value, str, conversion, format_spec } => {
                self.expression(value)?;
                self.constant(location, str);
                format_spec.map(|spec| self.expression(spec)).transpose()?;
                let conversion = conversion_of(location, conversion)?.map_or(0, |conversion| conversion as usize);
                self.emit(location, BuildInterpolation, conversion << 2 | 2 | usize::from(format_spec.is_some()));
            }
            ExprKind::JoinedStr { values } => self.joined_string(location, values)?,
            ExprKind::TemplateStr { values } => self.template(location, values)?,
            ExprKind::Attribute { value, attr, ctx } => self.attribute(location, value, attr, ctx)?,
            ExprKind::Subscript { value, slice, ctx } => {
                if ctx == Context::Load {
                    self.check_subscript(value, slice);
                }
                self.expression(value)?;
                let is_range = self.subscript_key(slice, ctx != Context::Del)?;
                match ctx {
                    Context::Load => self.load_item(location, is_range),
                    Context::Store => self.op(location, if is_range { StoreSlice } else { StoreSubscr }),
                    Context::Del => self.op(location, DeleteSubscr),
                }
            }
            ExprKind::Slice { .. } => _ = self.subscript_key(expression, false)?,
            ExprKind::Starred { ctx: Context::Store, .. } => {
                bail!(location, "starred assignment target must be in a list or tuple")
            }
            ExprKind::Starred { .. } => bail!(location, "can't use starred expression here"),
            ExprKind::Name { .. } | ExprKind::Constant { .. } => self.expression(expression)?,
        }
        Ok(())
    }

    fn expression_or_none(&mut self, location: Location, value: Option<&'a Expr<'a>>) -> Result<()> {
        match value {
            Some(value) => self.expression(value)?,
            None => self.constant(location, Constant::None),
        }
        Ok(())
    }

    /// Generates one of two branches with `branch`, according to `test`.
    fn choose(
        &mut self,
        test: &'a Expr<'a>,
        [body, orelse]: [&'a Expr<'a>; 2],
        branch: &mut dyn FnMut(&mut Self, &'a Expr<'a>) -> Result<()>,
    ) -> Result<()> {
        let [otherwise, end] = self.labels();
        self.jump_if(test, false, otherwise)?;
        branch(self, body)?;
        self.skip_to(end, otherwise);
        branch(self, orelse)?;
        self.place(end);
        Ok(())
    }

    pub(super) fn branch(&mut self, location: Location, when: bool, target: Label) {
        self.op(location, ToBool);
        self.jump(location, if when { PopJumpIfTrue } else { PopJumpIfFalse }, target);
    }

    /// Jumps to `target` if the truth of `test` is `when`, and otherwise falls through.
    pub(super) fn jump_if(&mut self, test: &'a Expr<'a>, when: bool, target: Label) -> Result<()> {
        with_stack(|| match test.kind {
            ExprKind::UnaryOp { op: UnaryOperator::Not, operand } => self.jump_if(operand, !when, target),
            ExprKind::BoolOp { op, values: [leading @ .., last] } => {
                let decisive = op == BoolOperator::Or;
                let [end] = self.labels();
                for value in leading {
                    self.jump_if(value, decisive, if decisive == when { target } else { end })?;
                }
                self.jump_if(last, when, target).map(|()| self.place(end))
            }
            ExprKind::IfExp { test, body, orelse } => {
                self.choose(test, [body, orelse], &mut |generator, value| generator.jump_if(value, when, target))
            }
            ExprKind::Compare { left, ops: ops @ [_, _, ..], comparators } => {
                self.comparison(test.location, left, ops, comparators, Some((when, target)))
            }
            _ => self.expression(test).map(|()| self.branch(test.location, when, target)),
        })
    }

    pub(super) fn compare(&mut self, location: Location, op: CompareOperator) {
        // The low bits say which of unordered, less, greater and equal make the comparison true.
        let ordering = |comparison, outcomes: usize| (CompareOp, (comparison as usize) << 5 | outcomes);
        let (opcode, arg) = match op {
            CompareOperator::Lt => ordering(Comparison::Lt, 0b0010),
            CompareOperator::LtE => ordering(Comparison::Le, 0b1010),
            CompareOperator::Eq => ordering(Comparison::Eq, 0b1000),
            CompareOperator::NotEq => ordering(Comparison::Ne, 0b0111),
            CompareOperator::Gt => ordering(Comparison::Gt, 0b0100),
            CompareOperator::GtE => ordering(Comparison::Ge, 0b1100),
            CompareOperator::Is | CompareOperator::IsNot => (IsOp, usize::from(op == CompareOperator::IsNot)),
            CompareOperator::In | CompareOperator::NotIn => (ContainsOp, usize::from(op == CompareOperator::NotIn)),
        };
        self.emit(location, opcode, arg);
    }

    /// A chain of comparisons, whose result is pushed or, with `jump`, decides a branch.
    fn comparison(
        &mut self,
        location: Location,
        left: &'a Expr<'a>,
        ops: &[CompareOperator],
        comparators: &'a [Expr<'a>],
        jump: Option<(bool, Label)>,
    ) -> Result<()> {
        self.check_identity_test(location, left, ops, comparators);
        let [failed, end] = self.labels();
        self.expression(left)?;
        for (index, (&op, right)) in ops.iter().zip(comparators).enumerate() {
            self.expression(right)?;
            if index + 1 == ops.len() {
                self.compare(location, op);
                break;
            }
            self.emit(location, Swap, 2);
            self.emit(location, Copy, 2);
            self.compare(location, op);
            if jump.is_none() {
                self.emit(location, Copy, 1);
            }
            self.branch(location, false, failed);
            if jump.is_none() {
                self.op(location, PopTop);
            }
        }
        if let Some((when, target)) = jump {
            self.branch(location, when, target);
            self.skip_to(end, failed);
            self.op(location, PopTop);
            if !when {
                self.jump(NOWHERE, Jump, target);
            }
        } else if ops.len() > 1 {
            self.skip_to(end, failed);
            self.emit(location, Swap, 2);
            self.op(location, PopTop);
        }
        self.place(end);
        Ok(())
    }

    pub(super) fn yield_top(&mut self, location: Location) {
        if self.scope().is_generator && self.scope().is_coroutine {
            self.emit(location, CallIntrinsic1, Intrinsic1::AsyncGenWrap as usize);
        }
        self.op(location, YieldValue);
        self.emit(location, Resume, resume::AFTER_YIELD as usize);
    }

    pub(super) fn await_top(&mut self, location: Location, origin: usize) {
        self.emit(location, GetAwaitable, origin);
        self.delegate(location, true);
    }

    /// Runs the iterator on the stack to its end, and returns the label of the `SEND`.
    pub(super) fn delegate(&mut self, location: Location, awaiting: bool) -> Label {
        self.constant(location, Constant::None);
        let [send, thrown, done] = self.labels();
        self.jump(location, Send, done);
        self.jump(location, SetupFinally, thrown);
        self.emit(location, YieldValue, 1);
        self.op(NOWHERE, PopBlock);
        self.emit(location, Resume, if awaiting { resume::AFTER_AWAIT } else { resume::AFTER_YIELD_FROM } as usize);
        self.jump(location, JumpNoInterrupt, send);
        self.place(thrown);
        self.op(location, CleanupThrow);
        self.place(done);
        self.op(location, EndSend);
        send
    }

    pub(super) fn load_attribute(&mut self, location: Location, name: &'a str, as_method: bool) {
        let index = self.name_index(name);
        self.emit(location, LoadAttr, index << 1 | usize::from(as_method));
    }

    fn attribute(&mut self, location: Location, owner: &'a Expr<'a>, name: &'a str, ctx: Context) -> Result<()> {
        if ctx == Context::Load {
            return self.attribute_of(location, owner, name, false);
        }
        if let (ExprKind::Name { id: "self", .. }, Context::Store) = (owner.kind, ctx)
            && let Some(class) = self.outer.iter_mut().rfind(|unit| unit.kind == UnitKind::Class)
        {
            class.static_attributes.insert(name);
        }
        self.expression(owner)?;
        let opcode = if ctx == Context::Store { StoreAttr } else { DeleteAttr };
        self.named(at_attribute_name(location, location, name), opcode, name);
        Ok(())
    }

    /// Pushes a subscript. Returns true if it pushed the two ends of a range instead, as `allow_range` permits.
    pub(super) fn subscript_key(&mut self, key: &'a Expr<'a>, allow_range: bool) -> Result<bool> {
        let ExprKind::Slice { lower, upper, step } = key.kind else { return self.expression(key).map(|()| false) };
        let constant = |part: Option<&'a Expr<'a>>| match part.map(|part| self.simplified(part).kind) {
            None => Some(Constant::None),
            Some(ExprKind::Constant { value, .. }) => Some(value),
            Some(_) => None,
        };
        if let [Some(lower), Some(upper), Some(step)] = [lower, upper, step].map(constant) {
            self.constant(key.location, Constant::Slice(self.arena.alloc([lower, upper, step])));
            return Ok(false);
        }
        self.expression_or_none(key.location, lower)?;
        self.expression_or_none(key.location, upper)?;
        match step {
            None if allow_range => return Ok(true),
            None => self.emit(key.location, BuildSlice, 2),
            Some(step) => self.expression(step).map(|()| self.emit(key.location, BuildSlice, 3))?,
        }
        Ok(false)
    }

    pub(super) fn load_item(&mut self, location: Location, is_range: bool) {
        if is_range {
            self.op(location, BinarySlice)
        } else {
            self.emit(location, BinaryOp, BinaryOperator::Subscr as usize)
        }
    }

    /// Unpacks the top of the stack for targets, or sequence patterns, of which `stars` says which are starred.
    pub(super) fn unpack(
        &mut self,
        location: Location,
        stars: &mut dyn ExactSizeIterator<Item = bool>,
        construct: &str,
    ) -> Result<()> {
        let count = stars.len();
        let mut positions = stars.enumerate().filter(|star| star.1).map(|star| star.0);
        match (positions.next(), positions.next()) {
            (None, _) => self.emit(location, UnpackSequence, count),
            (Some(before), _) if before > 0xFF || count - before > 1 << 23 => {
                bail!(location, "too many expressions in star-unpacking {construct}")
            }
            (Some(before), None) => self.emit(location, UnpackEx, before | (count - before - 1) << 8),
            _ => bail!(location, "multiple starred expressions in {construct}"),
        }
        Ok(())
    }

    /// Builds a list, set or tuple from `pushed` values on the stack, then `items`, then the variable `extra`.
    pub(super) fn display(
        &mut self,
        location: Location,
        items: &'a [Expr<'a>],
        extra: Option<&'a str>,
        pushed: usize,
        build: Opcode,
    ) -> Result<()> {
        let count = pushed + items.len() + usize::from(extra.is_some());
        let first_added = if count > STACK_GUIDELINE { Some(0) } else { items.iter().position(Expr::is_starred) };
        let (direct, added) = items.split_at(first_added.unwrap_or(items.len()));
        self.expressions(direct)?;
        if first_added.is_none() {
            extra.into_iter().for_each(|name| self.name(location, name, Context::Load));
            self.emit(location, build, count);
            return Ok(());
        }
        let (start, add, extend) =
            if build == BuildSet { (BuildSet, SetAdd, SetUpdate) } else { (BuildList, ListAppend, ListExtend) };
        self.emit(location, start, pushed + direct.len());
        for item in added {
            let (value, opcode) =
                if let ExprKind::Starred { value, .. } = item.kind { (value, extend) } else { (item, add) };
            self.expression(value)?;
            self.emit(location, opcode, 1);
        }
        if let Some(name) = extra {
            self.name(location, name, Context::Load);
            self.emit(location, add, 1);
        }
        if build == BuildTuple {
            self.emit(location, CallIntrinsic1, Intrinsic1::ListToTuple as usize);
        }
        Ok(())
    }

    fn dict(&mut self, location: Location, keys: &'a [Option<&'a Expr<'a>>], values: &'a [Expr<'a>]) -> Result<()> {
        let mut start = 0;
        if keys.first().is_none_or(Option::is_none) {
            self.op(location, BuildMap);
        }
        while start < keys.len() {
            let pairs = keys[start..].iter().take(STACK_GUIDELINE / 2 + 2).take_while(|key| key.is_some()).count();
            if pairs == 0 {
                self.expression(&values[start])?;
            } else {
                self.build_map(location, location, pairs, &mut |generator, index| {
                    generator.expression_or_none(location, keys[start + index])?;
                    generator.expression(&values[start + index])
                })?;
            }
            if start > 0 || pairs == 0 {
                self.emit(location, DictUpdate, 1);
            }
            start += pairs.max(1);
        }
        Ok(())
    }

    /// Builds a dict of `count` entries, each pushed by `entry`; a large one is filled at `piecewise_location`.
    pub(super) fn build_map(
        &mut self,
        location: Location,
        piecewise_location: Location,
        count: usize,
        entry: &mut dyn FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        if count * 2 <= STACK_GUIDELINE {
            return (0..count).try_for_each(|index| entry(self, index)).map(|()| self.emit(location, BuildMap, count));
        }
        self.op(piecewise_location, BuildMap);
        (0..count).try_for_each(|index| entry(self, index).map(|()| self.emit(piecewise_location, MapAdd, 1)))
    }

    fn joined_string(&mut self, location: Location, pieces: &'a [Expr<'a>]) -> Result<()> {
        match pieces.len() {
            0 => self.text(location, ""),
            1 => self.expressions(pieces)?,
            count @ ..=STACK_GUIDELINE => self.expressions(pieces).map(|()| self.emit(location, BuildString, count))?,
            _ => {
                self.text(location, "");
                self.load_attribute(location, "join", true);
                self.display(location, pieces, None, 0, BuildList)?;
                self.emit(location, Call, 1);
            }
        }
        Ok(())
    }

    /// A t-string has a string, perhaps empty, before and after each interpolation.
    fn template(&mut self, location: Location, pieces: &'a [Expr<'a>]) -> Result<()> {
        let is_interpolation = |piece: &Expr| matches!(piece.kind, ExprKind::Interpolation { .. });
        let mut count = 0;
        for strings in pieces.split(is_interpolation) {
            if strings.is_empty() {
                self.text(location, "");
            }
            self.expressions(strings)?;
            count += strings.len().max(1);
        }
        self.emit(location, BuildTuple, count);
        let interpolations = pieces.iter().filter(|piece| is_interpolation(piece));
        interpolations.clone().try_for_each(|piece| self.expression(piece))?;
        self.emit(location, BuildTuple, interpolations.count());
        self.op(location, BuildTemplate);
        Ok(())
    }
}

fn conversion_of(location: Location, letter: i32) -> Result<Option<Conversion>> {
    match u8::try_from(letter) {
        Ok(b's') => Ok(Some(Conversion::Str)),
        Ok(b'r') => Ok(Some(Conversion::Repr)),
        Ok(b'a') => Ok(Some(Conversion::Ascii)),
        _ if letter == -1 => Ok(None),
        _ => bail!(location, "Unrecognized conversion character {letter}"),
    }
}
