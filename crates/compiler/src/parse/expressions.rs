//! Converts ruff's expressions to ours.
//!
//! Invariant: operands are converted in source order, so that warnings come in that order too.

use dashu_int::IBig;
use ruff_python_ast as ruff;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Lowering;
use crate::Result;
use crate::ast::*;
use crate::validate::{self, Invalid};

pub(super) fn operator(op: ruff::Operator) -> Operator {
    match op {
        ruff::Operator::Add => Operator::Add,
        ruff::Operator::Sub => Operator::Sub,
        ruff::Operator::Mult => Operator::Mult,
        ruff::Operator::MatMult => Operator::MatMult,
        ruff::Operator::Div => Operator::Div,
        ruff::Operator::Mod => Operator::Mod,
        ruff::Operator::Pow => Operator::Pow,
        ruff::Operator::LShift => Operator::LShift,
        ruff::Operator::RShift => Operator::RShift,
        ruff::Operator::BitOr => Operator::BitOr,
        ruff::Operator::BitXor => Operator::BitXor,
        ruff::Operator::BitAnd => Operator::BitAnd,
        ruff::Operator::FloorDiv => Operator::FloorDiv,
    }
}

fn compare_operator(op: &ruff::CmpOp) -> CompareOperator {
    match op {
        ruff::CmpOp::Eq => CompareOperator::Eq,
        ruff::CmpOp::NotEq => CompareOperator::NotEq,
        ruff::CmpOp::Lt => CompareOperator::Lt,
        ruff::CmpOp::LtE => CompareOperator::LtE,
        ruff::CmpOp::Gt => CompareOperator::Gt,
        ruff::CmpOp::GtE => CompareOperator::GtE,
        ruff::CmpOp::Is => CompareOperator::Is,
        ruff::CmpOp::IsNot => CompareOperator::IsNot,
        ruff::CmpOp::In => CompareOperator::In,
        ruff::CmpOp::NotIn => CompareOperator::NotIn,
    }
}

fn context(ctx: ruff::ExprContext) -> Context {
    match ctx {
        ruff::ExprContext::Store => Context::Store,
        ruff::ExprContext::Del => Context::Del,
        _ => Context::Load,
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn boxed(&mut self, expression: &ruff::Expr) -> Result<&'a Expr<'a>> {
        Ok(self.arena.alloc(self.expression(expression)?))
    }

    pub(super) fn optional(&mut self, expression: Option<&ruff::Expr>) -> Result<Option<&'a Expr<'a>>> {
        expression.map(|expression| self.boxed(expression)).transpose()
    }

    pub(super) fn expressions(&mut self, items: &[ruff::Expr]) -> Result<&'a [Expr<'a>]> {
        self.list(items, Self::expression)
    }

    pub(super) fn expression(&mut self, expression: &ruff::Expr) -> Result<Expr<'a>> {
        let location = self.source.location(expression.range());
        let kind = match expression {
            // Normalising a name can turn it into a keyword.
            ruff::Expr::Name(node)
                if node.id.len() != usize::from(node.range.len())
                    && let Err(Invalid::Value(message)) = validate::name(&node.id) =>
            {
                return Err(crate::SyntaxError::unplaced(crate::ErrorKind::InvalidTree, message));
            }
            ruff::Expr::Name(node) => ExprKind::Name { id: self.arena.alloc_str(&node.id), ctx: context(node.ctx) },
            // Each lambda lengthens the qualified names of all those inside it.
            ruff::Expr::Lambda(_) => self.nested_rightwards(20, |this| this.operation(expression))?,
            ruff::Expr::UnaryOp(_) | ruff::Expr::If(_) => {
                self.nested_rightwards(3, |this| this.operation(expression))?
            }
            _ => self.nested(|this| this.operation(expression))?,
        };
        Ok(Expr { kind, location })
    }

    fn operation(&mut self, expression: &ruff::Expr) -> Result<ExprKind<'a>> {
        use ExprKind as To;
        use ruff::Expr as From;
        let constant = |value| To::Constant { value, kind: None };
        Ok(match expression {
            From::BoolOp(node) => To::BoolOp {
                op: if node.op.is_and() { BoolOperator::And } else { BoolOperator::Or },
                values: self.expressions(&node.values)?,
            },
            From::Named(node) => To::NamedExpr { target: self.boxed(&node.target)?, value: self.boxed(&node.value)? },
            From::BinOp(node) => {
                To::BinOp { left: self.boxed(&node.left)?, op: operator(node.op), right: self.boxed(&node.right)? }
            }
            From::UnaryOp(node) => To::UnaryOp {
                op: match node.op {
                    ruff::UnaryOp::Invert => UnaryOperator::Invert,
                    ruff::UnaryOp::Not => UnaryOperator::Not,
                    ruff::UnaryOp::UAdd => UnaryOperator::UAdd,
                    ruff::UnaryOp::USub => UnaryOperator::USub,
                },
                operand: self.boxed(&node.operand)?,
            },
            From::Lambda(node) => {
                To::Lambda { args: self.parameters(node.parameters.as_deref())?, body: self.boxed(&node.body)? }
            }
            From::If(node) => To::IfExp {
                body: self.boxed(&node.body)?,
                test: self.boxed(&node.test)?,
                orelse: self.boxed(&node.orelse)?,
            },
            From::Dict(node) => {
                let mut keys = Vec::with_capacity(node.items.len());
                let values = self.list(&node.items, |this, item| {
                    keys.push(this.optional(item.key.as_ref())?);
                    this.expression(&item.value)
                })?;
                To::Dict { keys: self.arena.alloc_slice_copy(&keys), values }
            }
            From::Set(node) => To::Set { elts: self.expressions(&node.elts)? },
            From::ListComp(node) => {
                To::ListComp { elt: self.boxed(&node.elt)?, generators: self.clauses(&node.generators)? }
            }
            From::SetComp(node) => {
                To::SetComp { elt: self.boxed(&node.elt)?, generators: self.clauses(&node.generators)? }
            }
            From::DictComp(ruff::ExprDictComp { key: Some(key), value, generators, .. }) => {
                To::DictComp { key: self.boxed(key)?, value: self.boxed(value)?, generators: self.clauses(generators)? }
            }
            From::Generator(node) => {
                To::GeneratorExp { elt: self.boxed(&node.elt)?, generators: self.clauses(&node.generators)? }
            }
            From::Await(node) => To::Await { value: self.boxed(&node.value)? },
            From::Yield(node) => To::Yield { value: self.optional(node.value.as_deref())? },
            From::YieldFrom(node) => To::YieldFrom { value: self.boxed(&node.value)? },
            From::Compare(node) => To::Compare {
                left: self.boxed(&node.left)?,
                ops: self.arena.alloc_slice_fill_iter(node.ops.iter().map(compare_operator)),
                comparators: self.expressions(&node.comparators)?,
            },
            From::Call(node) => {
                let (func, (args, keywords)) = (self.boxed(&node.func)?, self.arguments(&node.arguments)?);
                To::Call { func, args, keywords }
            }
            From::FString(node) => self.formatted_string(&node.value)?,
            From::TString(node) => self.template_string(&node.value)?,
            From::StringLiteral(node) => self.string(&node.value)?,
            From::BytesLiteral(node) => constant(self.bytes(&node.value)?),
            From::NumberLiteral(node) => constant(match &node.value {
                ruff::Number::Int(value) => {
                    value.as_i64().map_or_else(|| self.big_integer(node.range), |small| Ok(Constant::Int(small)))?
                }
                ruff::Number::Float(value) => Constant::Float(*value),
                ruff::Number::Complex { real, imag } => Constant::Complex(*real, *imag),
            }),
            From::BooleanLiteral(node) => constant(Constant::Bool(node.value)),
            From::NoneLiteral(_) => constant(Constant::None),
            From::EllipsisLiteral(_) => constant(Constant::Ellipsis),
            From::Attribute(node) => To::Attribute {
                value: self.boxed(&node.value)?,
                attr: self.identifier(&node.attr),
                ctx: context(node.ctx),
            },
            From::Subscript(node) => To::Subscript {
                value: self.boxed(&node.value)?,
                slice: self.boxed(&node.slice)?,
                ctx: context(node.ctx),
            },
            From::Starred(node) => To::Starred { value: self.boxed(&node.value)?, ctx: context(node.ctx) },
            From::List(node) => To::List { elts: self.expressions(&node.elts)?, ctx: context(node.ctx) },
            // ruff takes `yield, 1` for a tuple.
            From::Tuple(node)
                if let Some(first @ From::Yield(_)) = node.elts.first()
                    && first.start() == node.start() =>
            {
                let comma = self.tokens_from(first.end()).first().map_or(node.range, Ranged::range);
                return Err(self.source.error_at(comma, "invalid syntax"));
            }
            From::Tuple(node) => To::Tuple { elts: self.expressions(&node.elts)?, ctx: context(node.ctx) },
            From::Slice(node) => To::Slice {
                lower: self.optional(node.lower.as_deref())?,
                upper: self.optional(node.upper.as_deref())?,
                step: self.optional(node.step.as_deref())?,
            },
            _ => return Err(self.source.error_at(expression.range(), "invalid syntax")),
        })
    }

    fn big_integer(&self, range: TextRange) -> Result<Constant<'a>> {
        let text = self.source.text[range].to_ascii_lowercase().replace('_', "");
        let limit = self.options.max_int_digits;
        if limit > 0 && text.len() > limit && !text.starts_with('0') {
            let message = format!(
                "Exceeds the limit ({limit} digits) for integer string conversion: value has {} digits; use \
                 sys.set_int_max_str_digits() to increase the limit - Consider hexadecimal for huge integer literals \
                 to avoid decimal conversion limits.",
                text.len()
            );
            return Err(crate::SyntaxError::at(
                Location { column: -1, end_column: -1, ..self.source.location(range) },
                message,
            ));
        }
        let (value, _) =
            IBig::from_str_with_radix_prefix(&text).map_err(|_| self.source.error_at(range, "invalid syntax"))?;
        Ok(Constant::integer(self.arena, value))
    }

    fn clauses(&mut self, clauses: &[ruff::Comprehension]) -> Result<&'a [Comprehension<'a>]> {
        self.list(clauses, |this, clause| {
            let (target, iter) = (this.boxed(&clause.target)?, this.boxed(&clause.iter)?);
            Ok(Comprehension { target, iter, ifs: this.expressions(&clause.ifs)?, is_async: clause.is_async.into() })
        })
    }

    pub(super) fn arguments(&mut self, all: &ruff::Arguments) -> Result<(&'a [Expr<'a>], &'a [Keyword<'a>])> {
        let args = self.list(&all.args, |this, argument| {
            let mut converted = this.expression(argument)?;
            // A generator expression that shares the call's parentheses includes them.
            if matches!(argument, ruff::Expr::Generator(generator) if !generator.parenthesized) {
                converted.location = this.source.location(all.range);
            }
            Ok(converted)
        })?;
        let keywords = self.list(&all.keywords, |this, keyword| {
            let (arg, location) = (this.optional_identifier(&keyword.arg), this.source.location(keyword.range));
            Ok(Keyword { arg, value: this.boxed(&keyword.value)?, location })
        })?;
        Ok((args, keywords))
    }

    fn parameter(&mut self, parameter: &ruff::Parameter, end: TextSize) -> Result<Arg<'a>> {
        let location = self.source.location(TextRange::new(parameter.name.start(), parameter.end()));
        let annotation = self.optional(parameter.annotation.as_deref())?;
        Ok(Arg {
            arg: self.identifier(&parameter.name),
            annotation,
            type_comment: self.type_comment(end, &[TokenKind::Comma]),
            location,
        })
    }

    pub(super) fn parameters(&mut self, all: Option<&ruff::Parameters>) -> Result<&'a Arguments<'a>> {
        let none = ruff::Parameters::default();
        let all = all.unwrap_or(&none);
        if all.vararg.is_none()
            && let Some(first) = all.kwonlyargs.first().filter(|_| self.options.type_comments)
        {
            let before = self.tokens[..self.tokens.len() - self.tokens_from(first.start()).len()].iter();
            let star = before.rev().find(|token| token.kind() == TokenKind::Star);
            if let Some(star) = star.filter(|star| self.type_comment(star.end(), &[TokenKind::Comma]).is_some()) {
                return Err(self.source.error_at(star.range(), "bare * has associated type comment"));
            }
        }
        let mut defaults = Vec::new();
        let mut positional = |this: &mut Self, each: &ruff::ParameterWithDefault| {
            let parameter = this.parameter(&each.parameter, each.end())?;
            defaults.extend(each.default.as_deref().map(|default| this.expression(default)).transpose()?);
            Ok(parameter)
        };
        let variadic = |this: &mut Self, parameter: Option<&ruff::Parameter>| {
            this.list(parameter.map_or(&[], std::slice::from_ref), |this, each| this.parameter(each, each.end()))
                .map(<[_]>::first)
        };
        Ok(self.arena.alloc(Arguments {
            posonlyargs: self.list(&all.posonlyargs, &mut positional)?,
            args: self.list(&all.args, &mut positional)?,
            vararg: variadic(self, all.vararg.as_deref())?,
            kwonlyargs: self.list(&all.kwonlyargs, |this, each| this.parameter(&each.parameter, each.end()))?,
            kw_defaults: self.list(&all.kwonlyargs, |this, each| this.optional(each.default.as_deref()))?,
            kwarg: variadic(self, all.kwarg.as_deref())?,
            defaults: self.arena.alloc_slice_copy(&defaults),
        }))
    }
}
