//! Annotations and the other expressions that are evaluated only on demand.
//!
//! Invariant: each goes into a function that takes a format, and that refuses the formats it cannot compute.

use krait_bytecode::Opcode::*;
use krait_bytecode::oparg::{CommonConstant, FunctionAttribute};

use super::Generator;
use super::unit::{Header, Signature, UnitKind};
use crate::Result;
use crate::ast::{Arguments, CompareOperator, Constant, Context, Expr, ExprKind, Location, Stmt};
use crate::symbols::{CONDITIONAL_ANNOTATIONS, ScopeKind};
use crate::unparse::unparse;

/// `annotationlib.Format.VALUE_WITH_FAKE_GLOBALS`.
const HIGHEST_FORMAT: usize = 2;
/// The default argument of a lazy value's function: `annotationlib.Format.VALUE`.
const DEFAULT_FORMAT: Constant = Constant::Tuple(&[Constant::Int(1)]);

/// The annotation of a variable in a module or a class.
#[derive(Clone, Copy)]
pub(super) struct DeferredAnnotation<'a> {
    name: &'a str,
    value: &'a Expr<'a>,
    location: Location,
    /// The number that the statement records when it runs, if it may not.
    condition: Option<usize>,
}

impl<'a> Generator<'a, '_> {
    /// A code object that checks its format argument, and then returns what `body` pushes.
    fn evaluator(
        &mut self,
        location: Location,
        header: Header<'a>,
        body: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<usize> {
        let signature = Signature { positional_only: 1, ..Signature::default() };
        self.nested(Header { signature, ..header }, &mut |generator| {
            let [supported] = generator.labels();
            generator.op(location, LoadFast);
            generator.integer(location, HIGHEST_FORMAT);
            generator.compare(location, CompareOperator::Gt);
            generator.jump(location, PopJumpIfFalse, supported);
            generator.emit(location, LoadCommonConstant, CommonConstant::NotImplementedError as usize);
            generator.emit(location, RaiseVarargs, 1);
            generator.place(supported);
            body(generator)?;
            generator.op(location, ReturnValue);
            Ok(())
        })
    }

    /// Pushes `value`, of which `*Ts` means the one item that it unpacks to.
    fn unpacked_value(&mut self, location: Location, value: &'a Expr<'a>) -> Result<()> {
        let ExprKind::Starred { value, .. } = value.kind else { return self.expression(value) };
        self.expression(value).map(|()| self.emit(location, UnpackSequence, 1))
    }

    /// Pushes a function that evaluates `value`.
    pub(super) fn lazy_value(
        &mut self,
        location: Location,
        header: Header<'a>,
        value: &'a Expr<'a>,
        allow_star: bool,
    ) -> Result<()> {
        self.constant(location, DEFAULT_FORMAT);
        let code = self.evaluator(location, header, &mut |generator| {
            if allow_star { generator.unpacked_value(location, value) } else { generator.expression(value) }
        })?;
        self.make_function(location, code, &[FunctionAttribute::Defaults]);
        Ok(())
    }

    fn stringified(&mut self, annotation: &Expr) {
        self.constant(annotation.location, Constant::Str(self.arena.alloc_slice_copy(&unparse(annotation))));
    }

    /// Pushes a function's `__annotate__` if it has annotations, and returns whether it has.
    pub(super) fn function_annotations(
        &mut self,
        function: &'a Stmt<'a>,
        args: &'a Arguments<'a>,
        returns: Option<&'a Expr<'a>>,
    ) -> Result<bool> {
        let location = function.location;
        let parameters =
            args.args.iter().chain(args.posonlyargs).chain(args.vararg).chain(args.kwonlyargs).chain(args.kwarg);
        let annotated = parameters.filter_map(|parameter| Some((parameter.arg, parameter.annotation?)));
        let annotations: Vec<_> = annotated.chain(returns.map(|value| ("return", value))).collect();
        if annotations.is_empty() {
            return Ok(false);
        }
        let header = self.header(function, ScopeKind::Annotation, "__annotate__", location.line);
        let code = self.evaluator(location, header, &mut |generator| {
            for &(name, value) in &annotations {
                generator.text(location, generator.mangle(name));
                if generator.stringifies_annotations() {
                    generator.stringified(value);
                } else {
                    generator.unpacked_value(location, value)?;
                }
            }
            generator.emit(location, BuildMap, annotations.len());
            Ok(())
        })?;
        self.make_function(location, code, &[]);
        Ok(true)
    }

    pub(super) fn annotated_assignment(
        &mut self,
        location: Location,
        target: &'a Expr<'a>,
        annotation: &'a Expr<'a>,
        value: Option<&'a Expr<'a>>,
        simple: bool,
    ) -> Result<()> {
        if let Some(value) = value {
            self.expression(value)?;
            self.expression(target)?;
        }
        match target.kind {
            ExprKind::Name { id, .. } if simple && !self.scope().is_function_like() => {
                self.record_annotation(location, id, annotation);
            }
            ExprKind::Attribute { value: owner, .. } if value.is_none() => self.evaluate_for_effect(owner)?,
            ExprKind::Subscript { value: container, slice, .. } if value.is_none() => {
                self.evaluate_for_effect(container)?;
                self.evaluate_subscript_for_effect(slice)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn evaluate_for_effect(&mut self, value: &'a Expr<'a>) -> Result<()> {
        self.expression(value).map(|()| self.op(value.location, PopTop))
    }

    fn evaluate_subscript_for_effect(&mut self, key: &'a Expr<'a>) -> Result<()> {
        crate::with_stack(|| match key.kind {
            ExprKind::Slice { .. } => key.try_each_operand(|part| self.evaluate_for_effect(part)),
            ExprKind::Tuple { .. } => key.try_each_operand(|part| self.evaluate_subscript_for_effect(part)),
            _ => self.evaluate_for_effect(key),
        })
    }

    fn record_annotation(&mut self, location: Location, name: &'a str, value: &'a Expr<'a>) {
        if self.stringifies_annotations() {
            self.stringified(value);
            self.named(location, LoadName, "__annotations__");
            self.text(location, self.mangle(name));
            return self.op(location, StoreSubscr);
        }
        // A module can be seen while it is only partly run, so all of its annotations are conditional.
        let in_module = self.unit.kind == UnitKind::Module;
        let condition = (in_module || self.unit.in_conditional_block).then_some(self.unit.conditional_annotation_count);
        self.unit.annotations.push(DeferredAnnotation { name, value, location, condition });
        if let Some(number) = condition {
            self.unit.conditional_annotation_count += 1;
            if in_module {
                self.named(location, LoadName, CONDITIONAL_ANNOTATIONS);
            } else {
                self.cell(location, LoadDeref, CONDITIONAL_ANNOTATIONS, false);
            }
            self.integer(location, number);
            self.emit(location, SetAdd, 1);
            self.op(location, PopTop);
        }
    }

    /// Defines the `__annotate__` of a class, at its end, or of a module, at its start.
    pub(super) fn define_variable_annotations(&mut self, location: Location) -> Result<()> {
        let annotations = std::mem::take(&mut self.unit.annotations);
        let Some(scope) = self.scope().annotation_scope.filter(|_| !annotations.is_empty()) else { return Ok(()) };
        let in_module = self.unit.kind == UnitKind::Module;
        let (kind, signature) = (UnitKind::Annotations, Signature::default());
        let header = Header { scope, kind, name: "__annotate__", first_line: location.line, signature };
        let code = self.evaluator(location, header, &mut |generator| {
            generator.op(location, BuildMap);
            for &DeferredAnnotation { name, value, location: statement, condition } in &annotations {
                let [skipped] = generator.labels();
                if let Some(number) = condition {
                    generator.integer(statement, number);
                    if in_module {
                        let index = generator.name_index(CONDITIONAL_ANNOTATIONS);
                        generator.emit(statement, LoadGlobal, index << 1);
                    } else {
                        generator.cell(statement, LoadDeref, CONDITIONAL_ANNOTATIONS, true);
                    }
                    generator.op(statement, ContainsOp);
                    generator.jump(statement, PopJumpIfFalse, skipped);
                }
                generator.expression(value)?;
                generator.emit(statement, Copy, 2);
                generator.text(statement, generator.mangle(name));
                generator.op(location, StoreSubscr);
                generator.place(skipped);
            }
            Ok(())
        })?;
        let before = self.unit.instructions.len();
        self.make_function(location, code, &[]);
        self.name(location, if in_module { "__annotate__" } else { "__annotate_func__" }, Context::Store);
        if in_module {
            let added = self.unit.instructions.len() - before;
            self.unit.instructions[1..].rotate_right(added);
            self.unit.labels.iter_mut().for_each(|index| *index += added);
        }
        Ok(())
    }
}
