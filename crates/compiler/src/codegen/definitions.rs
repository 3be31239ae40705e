//! Functions, lambdas, classes, type aliases and their type parameters.
//!
//! Invariant: a generic definition is made inside a function of its own, which binds the type parameters and is
//! called at once.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::flags;
use krait_bytecode::oparg::{FunctionAttribute, Intrinsic1, Intrinsic2};

use super::blocks::Block;
use super::unit::{Header, Label, Signature, UnitKind, line_start};
use super::{Generator, NOWHERE};
use crate::ast::{
    Arguments, Constant, Context, Expr, ExprKind, Location, Stmt, StmtKind, TypeParam, TypeParamKind, docstring,
};
use crate::constant::characters;
use crate::error::bail;
use crate::flow::Instruction;
use crate::symbols::{CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS, ScopeKind, key};
use crate::{Result, simplify};

/// Expands tabs, and removes the leading spaces of the first line and the common indentation of the others.
fn dedent(text: &[u8]) -> Vec<u8> {
    let mut expanded = Vec::new();
    let text = if text.contains(&b'\t') {
        let mut column = 0;
        for character in characters(text) {
            let (bytes, count) = if character == b"\t" { (&b" "[..], 8 - column % 8) } else { (character, 1) };
            (0..count).for_each(|_| expanded.extend_from_slice(bytes));
            column = if matches!(character, b"\n" | b"\r") { 0 } else { column + count };
        }
        &expanded
    } else {
        text
    };
    let indent = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let margin =
        lines().skip(1).filter(|line| !matches!(line[indent(line)..], [] | [b'\n'])).map(indent).min().unwrap_or(0);
    let mut result = Vec::with_capacity(text.len());
    for (index, line) in lines().enumerate() {
        result.extend_from_slice(&line[if index == 0 { indent(line) } else { indent(line).min(margin) }..]);
    }
    result
}

impl<'a> Generator<'a, '_> {
    pub(super) fn optimized_body(&self, body: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        if self.options.optimize < 2 { body } else { simplify::without_docstring(self.arena, body) }
    }

    pub(super) fn take_docstring(&self, body: &mut &'a [Stmt<'a>]) -> Option<(Constant<'a>, Location)> {
        let (text, location) = docstring(body).filter(|_| self.options.optimize < 2)?;
        *body = &body[1..];
        Some((Constant::Str(self.arena.alloc_slice_copy(&dedent(text))), location))
    }

    /// The header for the scope of kind `scope` that `node` opens.
    pub(super) fn header<T>(&self, node: &T, scope: ScopeKind, name: &'a str, first_line: i32) -> Header<'a> {
        let kind = match scope {
            ScopeKind::Function => UnitKind::Function,
            ScopeKind::Class => UnitKind::Class,
            _ => UnitKind::Annotations,
        };
        Header { scope: self.table.by_key[&key(node, scope)], kind, name, first_line, signature: Signature::default() }
    }

    /// Pushes the default values, and returns the attributes that they are for.
    fn defaults(&mut self, location: Location, args: &'a Arguments<'a>) -> Result<Vec<FunctionAttribute>> {
        let mut attributes = Vec::new();
        if !args.defaults.is_empty() {
            self.expressions(args.defaults)?;
            self.emit(location, BuildTuple, args.defaults.len());
            attributes.push(FunctionAttribute::Defaults);
        }
        for (parameter, default) in args.kwonlyargs.iter().zip(args.kw_defaults) {
            if let Some(default) = default {
                self.text(location, self.mangle(parameter.arg));
                self.expression(default)?;
            }
        }
        if let count @ 1.. = args.kw_defaults.iter().flatten().count() {
            self.emit(location, BuildMap, count);
            attributes.push(FunctionAttribute::KwDefaults);
        }
        Ok(attributes)
    }

    /// Ends a generator's body, and covers it all with the handler that converts a stray `StopIteration`.
    pub(super) fn end_generator(&mut self) {
        self.unit.labels.iter_mut().for_each(|index| *index += 1);
        let Label(handler) = self.label_here();
        self.unit.instructions.insert(0, Instruction::new(SetupCleanup, handler as u32, NOWHERE));
        self.return_none();
        self.place(Label(handler));
        self.emit(NOWHERE, CallIntrinsic1, Intrinsic1::StopIterationError as usize);
        self.emit(NOWHERE, Reraise, 1);
    }

    fn decorate_and_store(&mut self, location: Location, decorators: &[Expr], name: &'a str) {
        decorators.iter().rev().for_each(|decorator| self.op(decorator.location, Call));
        self.name(location, name, Context::Store);
    }

    /// Calls a function that is made of `body`, with the `passed` values on the stack as its arguments.
    fn generic(
        &mut self,
        owner: &Stmt,
        name: &'a str,
        first_line: i32,
        passed: usize,
        body: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let location = owner.location;
        if passed == 2 {
            self.emit(location, Swap, 2);
        }
        let name = self.arena.alloc_str(&format!("<generic parameters of {name}>"));
        let mut header = self.header(owner, ScopeKind::TypeParameters, name, first_line);
        header.signature.positional = passed;
        let code =
            self.nested(header, &mut |generator| body(generator).map(|()| generator.op(NOWHERE, ReturnValue)))?;
        self.make_function(location, code, &[]);
        if passed > 0 {
            self.emit(location, Swap, passed + 1)
        } else {
            self.op(location, PushNull)
        }
        self.emit(location, Call, passed.saturating_sub(1));
        Ok(())
    }

    pub(super) fn function(&mut self, statement: &'a Stmt<'a>) -> Result<()> {
        let (StmtKind::FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
        | StmtKind::AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. }) = statement.kind
        else {
            return Ok(());
        };
        let location = statement.location;
        let first_line = decorator_list.first().map_or(location, |first| first.location).line;
        self.expressions(decorator_list)?;
        let mut attributes = self.defaults(location, args)?;
        let passed = attributes.len();
        let header =
            Header { signature: Signature::of(args), ..self.header(statement, ScopeKind::Function, name, first_line) };
        let mut define = |generator: &mut Self| {
            if generator.function_annotations(statement, args, returns)? {
                attributes.push(FunctionAttribute::Annotate);
            }
            let code = generator.nested(header, &mut |generator| generator.function_body(body))?;
            generator.make_function(location, code, &attributes);
            Result::Ok(())
        };
        if type_params.is_empty() {
            define(self)?;
        } else {
            self.generic(statement, name, first_line, passed, &mut |generator| {
                generator.type_parameters(type_params)?;
                (0..passed).for_each(|slot| generator.emit(location, LoadFast, slot));
                define(generator)?;
                generator.emit(location, Swap, 2);
                generator.emit(location, CallIntrinsic2, Intrinsic2::SetFunctionTypeParams as usize);
                Ok(())
            })?;
        }
        self.decorate_and_store(location, decorator_list, name);
        Ok(())
    }

    fn function_body(&mut self, body: &'a [Stmt<'a>]) -> Result<()> {
        let mut body = self.optimized_body(body);
        if let Some((text, _)) = self.take_docstring(&mut body) {
            self.unit.constants.add(text);
            self.unit.signature.flags |= flags::HAS_DOCSTRING;
        }
        if self.scope().is_generator || self.scope().is_coroutine {
            self.statements_in(NOWHERE, Block::Inert, body)?;
            self.end_generator();
        } else {
            self.statements(body)?;
        }
        self.return_none();
        Ok(())
    }

    pub(super) fn lambda(&mut self, whole: &'a Expr<'a>, args: &'a Arguments<'a>, body: &'a Expr<'a>) -> Result<()> {
        let attributes = self.defaults(whole.location, args)?;
        let header = self.header(whole, ScopeKind::Function, "<lambda>", whole.location.line);
        let code = self.nested(
            Header { kind: UnitKind::Lambda, signature: Signature::of(args), ..header },
            &mut |generator| {
                generator.expression(body)?;
                if generator.scope().is_generator {
                    generator.op(NOWHERE, ReturnValue);
                } else {
                    generator.op(body.location, ReturnValue);
                    generator.return_none();
                }
                Ok(())
            },
        )?;
        self.make_function(whole.location, code, &attributes);
        Ok(())
    }

    pub(super) fn class(&mut self, statement: &'a Stmt<'a>) -> Result<()> {
        let StmtKind::ClassDef { name, bases, keywords, body, decorator_list, type_params } = statement.kind else {
            return Ok(());
        };
        let location = statement.location;
        let first_line = decorator_list.first().map_or(location, |first| first.location).line;
        let header = self.header(statement, ScopeKind::Class, name, first_line);
        let start_call = |generator: &mut Self| {
            let code =
                generator.nested(header, &mut |generator| generator.class_body(body, !type_params.is_empty()))?;
            generator.op(location, LoadBuildClass);
            generator.op(location, PushNull);
            generator.make_function(location, code, &[]);
            generator.text(location, name);
            Result::Ok(())
        };
        self.expressions(decorator_list)?;
        if type_params.is_empty() {
            start_call(self)?;
            self.arguments(location, 2, bases, None, keywords)?;
        } else {
            self.generic(statement, name, first_line, 0, &mut |generator| {
                generator.unit.class = Some(name);
                generator.type_parameters(type_params)?;
                generator.name(location, ".type_params", Context::Store);
                start_call(generator)?;
                generator.name(location, ".type_params", Context::Load);
                generator.emit(location, CallIntrinsic1, Intrinsic1::SubscriptGeneric as usize);
                generator.name(location, ".generic_base", Context::Store);
                generator.arguments(location, 2, bases, Some(".generic_base"), keywords)
            })?;
        }
        self.decorate_and_store(location, decorator_list, name);
        Ok(())
    }

    fn class_body(&mut self, body: &'a [Stmt<'a>], is_generic: bool) -> Result<()> {
        let location = line_start(self.unit.first_line);
        let [needs_class, needs_dict, has_conditional_annotations] = self.scope().implicit_cells;
        self.unit.class = Some(self.unit.name);
        self.name(location, "__name__", Context::Load);
        self.name(location, "__module__", Context::Store);
        self.text(location, self.unit.qualname);
        self.name(location, "__qualname__", Context::Store);
        self.constant(location, Constant::Int(location.line.into()));
        self.name(location, "__firstlineno__", Context::Store);
        if is_generic {
            self.name(location, ".type_params", Context::Load);
            self.name(location, "__type_params__", Context::Store);
        }
        if needs_dict {
            self.op(location, LoadLocals);
            self.cell(location, StoreDeref, CLASS_DICT_CELL, false);
        }
        if has_conditional_annotations {
            self.op(location, BuildSet);
            self.cell(location, StoreDeref, CONDITIONAL_ANNOTATIONS, false);
        }
        self.namespace_body(location, self.optimized_body(body))?;

        let mut attributes = std::mem::take(&mut self.unit.static_attributes);
        attributes.sort_unstable();
        self.text_tuple(NOWHERE, &mut attributes.into_iter());
        self.name(NOWHERE, "__static_attributes__", Context::Store);
        if needs_dict {
            let index = self.unit.cell_index(CLASS_DICT_CELL, false);
            self.emit(NOWHERE, LoadClosure, index);
            self.name(NOWHERE, "__classdictcell__", Context::Store);
        }
        if needs_class {
            let index = self.unit.cell_index(CLASS_CELL, false);
            self.emit(NOWHERE, LoadClosure, index);
            self.emit(NOWHERE, Copy, 1);
            self.name(NOWHERE, "__classcell__", Context::Store);
            self.op(NOWHERE, ReturnValue);
        }
        self.return_none();
        Ok(())
    }

    pub(super) fn type_alias(
        &mut self,
        statement: &'a Stmt<'a>,
        target: &Expr<'a>,
        type_params: &'a [TypeParam<'a>],
        value: &'a Expr<'a>,
    ) -> Result<()> {
        let location = statement.location;
        let ExprKind::Name { id: name, .. } = target.kind else { bail!(target.location, "invalid syntax") };
        let header = self.header(statement, ScopeKind::TypeAlias, name, location.line);
        let mut define = |generator: &mut Self| {
            generator.text(location, name);
            if type_params.is_empty() {
                generator.constant(location, Constant::None);
            }
            generator.type_parameters(type_params)?;
            generator.lazy_value(location, header, value, false)?;
            generator.emit(location, BuildTuple, 3);
            generator.emit(location, CallIntrinsic1, Intrinsic1::TypeAlias as usize);
            Ok(())
        };
        if type_params.is_empty() {
            define(self)
        } else {
            self.generic(statement, name, location.line, 0, &mut define)
        }?;
        self.name(location, name, Context::Store);
        Ok(())
    }

    /// Binds the parameters, and pushes the tuple of them if there are any.
    fn type_parameters(&mut self, parameters: &'a [TypeParam<'a>]) -> Result<()> {
        let mut seen_default = false;
        for parameter in parameters {
            let (location, (name, bound, default)) = (parameter.location, parameter.parts());
            let variadic = matches!(parameter.kind, TypeParamKind::TypeVarTuple { .. });
            let lazy = |generator: &mut Self, value: &'a Expr<'a>| {
                let header = generator.header(value, ScopeKind::TypeVariable, name, value.location.line);
                generator.lazy_value(value.location, header, value, variadic)
            };
            self.text(location, name);
            if let Some(bound) = bound {
                lazy(self, bound)?;
                let constrained = matches!(bound.kind, ExprKind::Tuple { .. });
                let make = if constrained { Intrinsic2::TypeVarWithConstraints } else { Intrinsic2::TypeVarWithBound };
                self.emit(location, CallIntrinsic2, make as usize);
            } else {
                let make = match parameter.kind {
                    TypeParamKind::TypeVar { .. } => Intrinsic1::TypeVar,
                    TypeParamKind::ParamSpec { .. } => Intrinsic1::ParamSpec,
                    TypeParamKind::TypeVarTuple { .. } => Intrinsic1::TypeVarTuple,
                };
                self.emit(location, CallIntrinsic1, make as usize);
            }
            if let Some(default) = default {
                seen_default = true;
                lazy(self, default)?;
                self.emit(location, CallIntrinsic2, Intrinsic2::SetTypeParamDefault as usize);
            } else if seen_default {
                bail!(location, "non-default type parameter '{name}' follows default type parameter");
            }
            self.emit(location, Copy, 1);
            self.name(location, name, Context::Store);
        }
        if let Some(first) = parameters.first() {
            self.emit(first.location, BuildTuple, parameters.len());
        }
        Ok(())
    }
}
