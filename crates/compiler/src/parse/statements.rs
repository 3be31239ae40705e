//! Converts ruff's statements and patterns to ours.
//!
//! Invariant: a node's location is the one that CPython's parser gives it, which is not always ruff's range.

use ruff_python_ast as ruff;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Lowering;
use super::expressions::operator;
use crate::Result;
use crate::ast::*;

/// What may lie between the last expression of a statement's header and its type comment.
const HEADER_END: &[TokenKind] = &[TokenKind::Rpar, TokenKind::Comma, TokenKind::Colon];

impl<'a> Lowering<'a, '_> {
    pub(super) fn block(&mut self, body: &[ruff::Stmt]) -> Result<&'a [Stmt<'a>]> {
        self.nested(|this| this.list(body, Self::statement))
    }

    /// Where a statement that contains blocks ends: a semicolon after its last statement belongs to it.
    fn block_end(&self, end: TextSize) -> TextSize {
        let rest = &self.source.text[end.into()..];
        rest.trim_start_matches([' ', '\t'])
            .strip_prefix(';')
            .map_or(end, |after| end + TextSize::of(rest) - TextSize::of(after))
    }

    fn block_location(&self, start: TextSize, end: TextSize) -> Location {
        self.source.location(TextRange::new(start, self.block_end(end)))
    }

    /// The start of the keyword that follows the decorators.
    fn definition_start(&self, start: TextSize, decorators: &[ruff::Decorator]) -> TextSize {
        let is_keyword = |kind| matches!(kind, TokenKind::Def | TokenKind::Class | TokenKind::Async);
        let keyword = decorators
            .last()
            .and_then(|last| self.tokens_from(last.end()).iter().find(|token| is_keyword(token.kind())));
        keyword.map_or(start, Ranged::start)
    }

    fn decorators(&mut self, decorators: &[ruff::Decorator]) -> Result<&'a [Expr<'a>]> {
        self.list(decorators, |this, decorator| this.expression(&decorator.expression))
    }

    fn statement(&mut self, statement: &ruff::Stmt) -> Result<Stmt<'a>> {
        use ruff::Stmt as From;

        let mut start = statement.start();
        let mut has_block = true;
        let kind = match statement {
            From::FunctionDef(node) => {
                start = self.definition_start(start, &node.decorator_list);
                let decorator_list = self.decorators(&node.decorator_list)?;
                let (name, type_params) =
                    (self.identifier(&node.name), self.type_parameters(node.type_params.as_deref())?);
                let (args, returns) =
                    (self.parameters(Some(&node.parameters))?, self.optional(node.returns.as_deref())?);
                let signature_end = node.returns.as_ref().map_or(node.parameters.end(), |returns| returns.end());
                let type_comment = self.type_comment(
                    signature_end,
                    &[TokenKind::Rpar, TokenKind::Colon, TokenKind::Newline, TokenKind::NonLogicalNewline],
                );
                let body = self.block(&node.body)?;
                if node.is_async {
                    StmtKind::AsyncFunctionDef { name, args, body, decorator_list, returns, type_comment, type_params }
                } else {
                    StmtKind::FunctionDef { name, args, body, decorator_list, returns, type_comment, type_params }
                }
            }
            From::ClassDef(node) => {
                start = self.definition_start(start, &node.decorator_list);
                let decorator_list = self.decorators(&node.decorator_list)?;
                let (name, type_params) =
                    (self.identifier(&node.name), self.type_parameters(node.type_params.as_deref())?);
                let (bases, keywords) =
                    node.arguments.as_ref().map_or(Ok((&[][..], &[][..])), |all| self.arguments(all))?;
                StmtKind::ClassDef { name, bases, keywords, body: self.block(&node.body)?, decorator_list, type_params }
            }
            From::For(node) => {
                let (target, iter) = (self.boxed(&node.target)?, self.boxed(&node.iter)?);
                let (body, orelse) = (self.block(&node.body)?, self.block(&node.orelse)?);
                let type_comment = self.type_comment(node.iter.end(), HEADER_END);
                if node.is_async {
                    StmtKind::AsyncFor { target, iter, body, orelse, type_comment }
                } else {
                    StmtKind::For { target, iter, body, orelse, type_comment }
                }
            }
            From::While(node) => StmtKind::While {
                test: self.boxed(&node.test)?,
                body: self.block(&node.body)?,
                orelse: self.block(&node.orelse)?,
            },
            From::If(node) => StmtKind::If {
                test: self.boxed(&node.test)?,
                body: self.block(&node.body)?,
                orelse: self.else_clauses(&node.elif_else_clauses, node.end())?,
            },
            From::With(node) => {
                let items = self.list(&node.items, |this, item| {
                    let context_expr = this.boxed(&item.context_expr)?;
                    Ok(WithItem { context_expr, optional_vars: this.optional(item.optional_vars.as_deref())? })
                })?;
                let body = self.block(&node.body)?;
                let type_comment = node.items.last().and_then(|last| self.type_comment(last.end(), HEADER_END));
                if node.is_async {
                    StmtKind::AsyncWith { items, body, type_comment }
                } else {
                    StmtKind::With { items, body, type_comment }
                }
            }
            From::Match(node) => StmtKind::Match {
                subject: self.boxed(&node.subject)?,
                cases: self.list(&node.cases, |this, case| {
                    let pattern = this.arena.alloc(this.pattern(&case.pattern)?);
                    Ok(MatchCase {
                        pattern,
                        guard: this.optional(case.guard.as_deref())?,
                        body: this.block(&case.body)?,
                    })
                })?,
            },
            From::Try(node) => {
                let (body, handlers) = (self.block(&node.body)?, self.list(&node.handlers, Self::handler)?);
                let (orelse, finalbody) = (self.block(&node.orelse)?, self.block(&node.finalbody)?);
                if node.is_star {
                    StmtKind::TryStar { body, handlers, orelse, finalbody }
                } else {
                    StmtKind::Try { body, handlers, orelse, finalbody }
                }
            }
            _ => {
                has_block = false;
                self.simple_statement(statement)?
            }
        };
        let location = if has_block {
            self.block_location(start, statement.end())
        } else {
            self.source.location(statement.range())
        };
        Ok(Stmt { kind, location })
    }

    fn simple_statement(&mut self, statement: &ruff::Stmt) -> Result<StmtKind<'a>> {
        use ruff::Stmt as From;
        Ok(match statement {
            From::Return(node) => StmtKind::Return { value: self.optional(node.value.as_deref())? },
            From::Delete(node) => StmtKind::Delete { targets: self.expressions(&node.targets)? },
            From::TypeAlias(node) => StmtKind::TypeAlias {
                name: self.boxed(&node.name)?,
                type_params: self.type_parameters(node.type_params.as_deref())?,
                value: self.boxed(&node.value)?,
            },
            From::Assign(node) => StmtKind::Assign {
                targets: self.expressions(&node.targets)?,
                value: self.boxed(&node.value)?,
                type_comment: self.type_comment(node.end(), &[]),
            },
            From::AugAssign(node) => StmtKind::AugAssign {
                target: self.boxed(&node.target)?,
                op: operator(node.op),
                value: self.boxed(&node.value)?,
            },
            From::AnnAssign(node) => StmtKind::AnnAssign {
                target: self.boxed(&node.target)?,
                annotation: self.boxed(&node.annotation)?,
                value: self.optional(node.value.as_deref())?,
                simple: node.simple.into(),
            },
            From::Raise(node) => StmtKind::Raise {
                exc: self.optional(node.exc.as_deref())?,
                cause: self.optional(node.cause.as_deref())?,
            },
            From::Assert(node) => {
                StmtKind::Assert { test: self.boxed(&node.test)?, msg: self.optional(node.msg.as_deref())? }
            }
            From::Import(node) => StmtKind::Import { names: self.list(&node.names, Self::alias)? },
            From::ImportFrom(node) => StmtKind::ImportFrom {
                module: self.optional_identifier(&node.module),
                names: self.list(&node.names, Self::alias)?,
                level: Some(node.level as i32),
            },
            From::Global(node) => {
                StmtKind::Global { names: self.list(&node.names, |this, name| Ok(this.identifier(name)))? }
            }
            From::Nonlocal(node) => {
                StmtKind::Nonlocal { names: self.list(&node.names, |this, name| Ok(this.identifier(name)))? }
            }
            From::Expr(node) => StmtKind::Expr { value: self.boxed(&node.value)? },
            From::Pass(_) => StmtKind::Pass {},
            From::Break(_) => StmtKind::Break {},
            From::Continue(_) => StmtKind::Continue {},
            _ => return Err(self.source.error_at(statement.range(), "invalid syntax")),
        })
    }

    /// Each `elif` is an `if` nested in the previous `else`.
    fn else_clauses(&mut self, clauses: &[ruff::ElifElseClause], end: TextSize) -> Result<&'a [Stmt<'a>]> {
        let Some((clause, rest)) = clauses.split_first() else { return Ok(&[]) };
        let Some(test) = &clause.test else { return self.block(&clause.body) };
        let (test, body) = (self.boxed(test)?, self.block(&clause.body)?);
        let kind = StmtKind::If { test, body, orelse: self.nested_rightwards(3, |this| this.else_clauses(rest, end))? };
        Ok(self.arena.alloc([Stmt { kind, location: self.block_location(clause.start(), end) }]))
    }

    fn handler(&mut self, ruff::ExceptHandler::ExceptHandler(node): &ruff::ExceptHandler) -> Result<Handler<'a>> {
        let (r#type, name) = (self.optional(node.type_.as_deref())?, self.optional_identifier(&node.name));
        let kind = HandlerKind::ExceptHandler { r#type, name, body: self.block(&node.body)? };
        Ok(Handler { kind, location: self.block_location(node.start(), node.end()) })
    }

    fn alias(&mut self, alias: &ruff::Alias) -> Result<Alias<'a>> {
        let (name, asname) = (self.identifier(&alias.name), self.optional_identifier(&alias.asname));
        Ok(Alias { name, asname, location: self.source.location(alias.range) })
    }

    fn type_parameters(&mut self, parameters: Option<&ruff::TypeParams>) -> Result<&'a [TypeParam<'a>]> {
        self.list(parameters.map_or(&[], |all| &all.type_params), |this, parameter| {
            let name = this.identifier(parameter.name());
            let bound = this.optional(parameter.as_type_var().and_then(|variable| variable.bound.as_deref()))?;
            if let Some(default) = parameter.default().filter(|_| this.options.minor_version < 13) {
                return Err(this.source.error_at(
                    default.range(),
                    "Type parameter defaults are only supported in Python 3.13 and greater",
                ));
            }
            let default_value = this.optional(parameter.default())?;
            let kind = match parameter {
                ruff::TypeParam::TypeVar(_) => TypeParamKind::TypeVar { name, bound, default_value },
                ruff::TypeParam::ParamSpec(_) => TypeParamKind::ParamSpec { name, default_value },
                ruff::TypeParam::TypeVarTuple(_) => TypeParamKind::TypeVarTuple { name, default_value },
            };
            Ok(TypeParam { kind, location: this.source.location(parameter.range()) })
        })
    }

    fn patterns(&mut self, patterns: &[ruff::Pattern]) -> Result<&'a [Pattern<'a>]> {
        self.list(patterns, Self::pattern)
    }

    fn pattern(&mut self, pattern: &ruff::Pattern) -> Result<Pattern<'a>> {
        use ruff::Pattern as From;
        let kind = self.nested(|this| {
            Ok(match pattern {
                From::MatchValue(node) => PatternKind::MatchValue { value: this.boxed(&node.value)? },
                From::MatchSingleton(node) => PatternKind::MatchSingleton {
                    value: match node.value {
                        ruff::Singleton::None => Constant::None,
                        value => Constant::Bool(value == ruff::Singleton::True),
                    },
                },
                From::MatchSequence(node) => PatternKind::MatchSequence { patterns: this.patterns(&node.patterns)? },
                From::MatchMapping(node) => PatternKind::MatchMapping {
                    keys: this.expressions(&node.keys)?,
                    patterns: this.patterns(&node.patterns)?,
                    rest: this.optional_identifier(&node.rest),
                },
                From::MatchClass(node) => PatternKind::MatchClass {
                    cls: this.boxed(&node.cls)?,
                    patterns: this.patterns(&node.arguments.patterns)?,
                    kwd_attrs: this
                        .list(&node.arguments.keywords, |this, keyword| Ok(this.identifier(&keyword.attr)))?,
                    kwd_patterns: this
                        .list(&node.arguments.keywords, |this, keyword| this.pattern(&keyword.pattern))?,
                },
                From::MatchStar(node) => PatternKind::MatchStar { name: this.optional_identifier(&node.name) },
                From::MatchAs(node) => PatternKind::MatchAs {
                    pattern: this.patterns(node.pattern.as_deref().map_or(&[], std::slice::from_ref))?.first(),
                    name: this.optional_identifier(&node.name),
                },
                From::MatchOr(node) => PatternKind::MatchOr { patterns: this.patterns(&node.patterns)? },
            })
        })?;
        Ok(Pattern { kind, location: self.source.location(pattern.range()) })
    }
}
