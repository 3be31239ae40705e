//! The few rewrites that apply to the tree itself, and that `ast.parse(..., optimize=1)` shows.
//!
//! Invariant: each rewrites one node and leaves its children alone, so that it can be applied during any walk.

use krait_bytecode::oparg::BinaryOperator;

use crate::Arena;
use crate::ast::{Constant, Context, Expr, ExprKind, Location, Operator, Stmt, StmtKind, UnaryOperator, docstring};
use crate::constant::fold;

/// What stands for `expression`: the value of `__debug__`, or the f-string for `"%s" % (a,)`.
#[inline]
pub fn expression<'a>(arena: &'a Arena, expression: &Expr<'a>, optimize: u8) -> Option<Expr<'a>> {
    let kind = match expression.kind {
        ExprKind::Name { id: "__debug__", ctx: Context::Load } => {
            ExprKind::Constant { value: Constant::Bool(optimize == 0), kind: None }
        }
        ExprKind::BinOp { left, op: Operator::Mod, right } => match (left.kind, right.kind) {
            (ExprKind::Constant { value: Constant::Str(format), .. }, ExprKind::Tuple { elts, .. }) => {
                ExprKind::JoinedStr { values: percent_format(arena, format, elts)? }
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Expr { kind, location: expression.location })
}

/// The value of a literal in a pattern, which may be signed or complex.
pub fn pattern_literal<'a>(arena: &'a Arena, literal: &Expr<'a>) -> Option<Constant<'a>> {
    let signed = |expression: &Expr<'a>| match expression.kind {
        ExprKind::Constant { value, .. } => Some(value),
        ExprKind::UnaryOp {
            op: UnaryOperator::USub,
            operand: &Expr { kind: ExprKind::Constant { value, .. }, .. },
        } => fold::unary(arena, UnaryOperator::USub, value),
        _ => None,
    };
    let ExprKind::BinOp { left, op: op @ (Operator::Add | Operator::Sub), right } = literal.kind else {
        return signed(literal);
    };
    let operator = if op == Operator::Add { BinaryOperator::Add } else { BinaryOperator::Subtract };
    fold::binary(arena, operator, signed(left)?, signed(right)?)
}

/// `body` with its docstring removed, if it has one.
pub fn without_docstring<'a>(arena: &'a Arena, body: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
    match body {
        _ if docstring(body).is_none() => body,
        [Stmt { location, .. }] => {
            let location =
                Location { end_line: location.line, end_column: location.column.saturating_add(4), ..*location };
            arena.alloc([Stmt { kind: StmtKind::Pass {}, location }])
        }
        _ => &body[1..],
    }
}

fn percent_format<'a>(arena: &'a Arena, mut format: &[u8], arguments: &'a [Expr<'a>]) -> Option<&'a [Expr<'a>]> {
    let text = |text: &[u8]| Expr::constant(Constant::Str(arena.alloc_slice_copy(text)), Location::NONE);
    let mut arguments = arguments.iter();
    let mut pieces = Vec::new();
    loop {
        let mut literal = Vec::new();
        while let [b'%', byte @ b'%', rest @ ..] | [byte @ (..=b'$' | b'&'..), rest @ ..] = format {
            literal.push(*byte);
            format = rest;
        }
        if !literal.is_empty() {
            pieces.push(text(&literal));
        }
        if format.split_off_first().is_none() {
            return arguments.next().is_none().then(|| &*arena.alloc_slice_copy(&pieces));
        }
        let value = arguments.next().filter(|argument| !argument.is_starred())?;
        let left_aligned = take_while(&mut format, |byte| b"-+ #0".contains(byte)).contains(&b'-');
        let mut spec = Vec::new();
        let width = take_number(&mut format)?;
        if width > 0 {
            spec.extend(format!("{}{width}", if left_aligned { "" } else { ">" }).bytes());
        }
        if let [b'.', rest @ ..] = format {
            format = rest;
            spec.extend(format!(".{}", take_number(&mut format)?).bytes());
        }
        let conversion = i32::from(*format.split_off_first().filter(|byte| b"sra".contains(byte))?);
        let format_spec = (!spec.is_empty()).then(|| &*arena.alloc(text(&spec)));
        pieces
            .push(Expr { kind: ExprKind::FormattedValue { value, conversion, format_spec }, location: value.location });
    }
}

fn take_while<'t>(text: &mut &'t [u8], wanted: fn(&u8) -> bool) -> &'t [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    taken
}

/// A width or precision of at most two digits; longer ones are left to run time.
fn take_number(text: &mut &[u8]) -> Option<u8> {
    let digits = take_while(text, u8::is_ascii_digit);
    (digits.len() < 3).then(|| digits.iter().fold(0, |value, digit| value * 10 + (digit - b'0')))
}
