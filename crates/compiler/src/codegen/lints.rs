//! Warns of code that is valid but almost surely a mistake.
//!
//! Invariant: nothing here changes the code that is generated.

use super::Generator;
use crate::ast::{CompareOperator, Constant, Expr, ExprKind, HandlerKind, Location, Stmt, StmtKind};

/// The type of an expression's value, where its form shows it.
fn evident_type(expression: &Expr) -> Option<&'static str> {
    Some(match expression.kind {
        ExprKind::Tuple { .. } => "tuple",
        ExprKind::List { .. } | ExprKind::ListComp { .. } => "list",
        ExprKind::Dict { .. } | ExprKind::DictComp { .. } => "dict",
        ExprKind::Set { .. } | ExprKind::SetComp { .. } => "set",
        ExprKind::GeneratorExp { .. } => "generator",
        ExprKind::Lambda { .. } => "function",
        ExprKind::TemplateStr { .. } | ExprKind::Interpolation { .. } => "string.templatelib.Template",
        ExprKind::JoinedStr { .. } | ExprKind::FormattedValue { .. } => "str",
        ExprKind::Constant { value, .. } => value.type_name(),
        _ => return None,
    })
}

/// Whether this is a literal whose identity is not defined.
fn is_literal_value(expression: &Expr) -> bool {
    match expression.kind {
        ExprKind::Constant { value, .. } => !matches!(value, Constant::None | Constant::Ellipsis | Constant::Bool(_)),
        ExprKind::Tuple { elts, .. } => elts.iter().all(|item| matches!(item.kind, ExprKind::Constant { .. })),
        _ => false,
    }
}

impl Generator<'_, '_> {
    pub(super) fn check_callee(&mut self, callee: &Expr) {
        if let Some(name) = evident_type(callee).filter(|&name| name != "function") {
            self.warn(callee.location, format!("'{name}' object is not callable; perhaps you missed a comma?"));
        }
    }

    pub(super) fn check_subscript(&mut self, container: &Expr, key: &Expr) {
        let problem = match (evident_type(container), evident_type(key)) {
            (None | Some("dict"), _) => return,
            (Some("str" | "bytes" | "tuple" | "list"), None | Some("int" | "bool")) => return,
            (Some(name @ ("str" | "bytes" | "tuple" | "list")), Some(key)) => {
                format!("{name} indices must be integers or slices, not {key}")
            }
            (Some(name), _) => format!("'{name}' object is not subscriptable"),
        };
        self.warn(container.location, format!("{problem}; perhaps you missed a comma?"));
    }

    pub(super) fn check_identity_test(
        &mut self,
        location: Location,
        first: &Expr,
        ops: &[CompareOperator],
        rest: &[Expr],
    ) {
        for ((op, left), right) in ops.iter().zip([first].into_iter().chain(rest)).zip(rest) {
            let (written, meant) = match op {
                CompareOperator::Is => ("is", "=="),
                CompareOperator::IsNot => ("is not", "!="),
                _ => continue,
            };
            if let Some(name) = [left, right].into_iter().find(|side| is_literal_value(side)).and_then(evident_type) {
                return self.warn(location, format!("\"{written}\" with '{name}' literal. Did you mean \"{meant}\"?"));
            }
        }
    }

    /// Warns of the statements in a `finally` block that leave it, and so swallow any exception.
    pub(super) fn check_finally(&mut self, body: &[Stmt], in_loop: bool) {
        use StmtKind::*;
        for statement in body {
            let mut check = |body, in_loop| crate::with_stack(|| self.check_finally(body, in_loop));
            let mut keyword = None;
            match statement.kind {
                Return { .. } if !in_loop => keyword = Some("return"),
                Break {} if !in_loop => keyword = Some("break"),
                Continue {} if !in_loop => keyword = Some("continue"),
                For { body, orelse, .. } | AsyncFor { body, orelse, .. } | While { body, orelse, .. } => {
                    check(body, true);
                    check(orelse, in_loop);
                }
                If { body, orelse, .. } => [body, orelse].into_iter().for_each(|body| check(body, in_loop)),
                With { body, .. } | AsyncWith { body, .. } => check(body, in_loop),
                Match { cases, .. } => cases.iter().for_each(|case| check(case.body, in_loop)),
                Try { body, handlers, orelse, .. } | TryStar { body, handlers, orelse, .. } => {
                    check(body, in_loop);
                    for HandlerKind::ExceptHandler { body, .. } in handlers.iter().map(|handler| handler.kind) {
                        check(body, in_loop);
                    }
                    check(orelse, in_loop);
                }
                _ => {}
            }
            if let Some(keyword) = keyword {
                self.warn(statement.location, format!("'{keyword}' in a 'finally' block"));
            }
        }
    }
}
