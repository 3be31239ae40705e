//! Turns an expression back into text, for `from __future__ import annotations`.
//!
//! Invariant: parentheses appear only where the precedence of the surrounding text needs them.

use crate::ast::{
    Arguments, BoolOperator, CompareOperator, Comprehension, Constant, Expr, ExprKind, Operator, UnaryOperator,
};

const TUPLE: u8 = 0;
const TEST: u8 = 1;
const OR: u8 = 2;
const AND: u8 = 3;
const NOT: u8 = 4;
const COMPARISON: u8 = 5;
const BIT_OR: u8 = 6;
const FACTOR: u8 = 12;
const POWER: u8 = 13;
const AWAIT: u8 = 14;
const ATOM: u8 = 15;

pub(crate) fn unparse(expression: &Expr) -> Vec<u8> {
    text_of(expression, TEST)
}

fn text_of(expression: &Expr, level: u8) -> Vec<u8> {
    let mut printer = Printer(Vec::new());
    printer.expression(expression, level);
    printer.0
}

fn operator(op: Operator) -> (&'static str, u8) {
    match op {
        Operator::BitOr => (" | ", BIT_OR),
        Operator::BitXor => (" ^ ", 7),
        Operator::BitAnd => (" & ", 8),
        Operator::LShift => (" << ", 9),
        Operator::RShift => (" >> ", 9),
        Operator::Add => (" + ", 10),
        Operator::Sub => (" - ", 10),
        Operator::Mult => (" * ", 11),
        Operator::MatMult => (" @ ", 11),
        Operator::Div => (" / ", 11),
        Operator::Mod => (" % ", 11),
        Operator::FloorDiv => (" // ", 11),
        Operator::Pow => (" ** ", POWER),
    }
}

fn comparison(op: CompareOperator) -> &'static str {
    [" == ", " != ", " < ", " <= ", " > ", " >= ", " is ", " is not ", " in ", " not in "][op as usize]
}

fn precedence(expression: &Expr) -> u8 {
    match expression.kind {
        ExprKind::Tuple { elts: [_, ..], .. } | ExprKind::NamedExpr { .. } => TUPLE,
        ExprKind::Lambda { .. } | ExprKind::IfExp { .. } => TEST,
        ExprKind::BoolOp { op: BoolOperator::Or, .. } => OR,
        ExprKind::BoolOp { .. } => AND,
        ExprKind::UnaryOp { op: UnaryOperator::Not, .. } => NOT,
        ExprKind::Compare { .. } => COMPARISON,
        ExprKind::BinOp { op, .. } => operator(op).1,
        ExprKind::UnaryOp { .. } => FACTOR,
        ExprKind::Await { .. } => AWAIT,
        _ => ATOM,
    }
}

struct Printer(Vec<u8>);

impl Printer {
    fn put(&mut self, text: &str) -> &mut Self {
        self.0.extend(text.bytes());
        self
    }

    fn expression(&mut self, expression: &Expr, level: u8) -> &mut Self {
        let own = precedence(expression);
        self.put(if own < level { "(" } else { "" });
        crate::with_stack(|| _ = self.bare(expression, own));
        self.put(if own < level { ")" } else { "" })
    }

    fn optional(&mut self, prefix: &str, expression: Option<&Expr>) -> &mut Self {
        match expression {
            Some(expression) => self.put(prefix).expression(expression, TEST),
            None => self,
        }
    }

    fn join(&mut self, items: &[Expr], separator: &str, level: u8) -> &mut Self {
        for (index, item) in items.iter().enumerate() {
            self.put(if index > 0 { separator } else { "" }).expression(item, level);
        }
        self
    }

    fn bare(&mut self, expression: &Expr, own: u8) -> &mut Self {
        use ExprKind::*;
        match expression.kind {
            BoolOp { values, .. } => self.join(values, if own == OR { " or " } else { " and " }, own + 1),
            NamedExpr { target, value } => self.expression(target, ATOM).put(" := ").expression(value, ATOM),
            BinOp { left, op, right } => {
                let rightwards = u8::from(op == Operator::Pow);
                self.expression(left, own + rightwards).put(operator(op).0).expression(right, own + 1 - rightwards)
            }
            UnaryOp { op, operand } => self.put(["~", "not ", "+", "-"][op as usize]).expression(operand, own),
            Lambda { args, body } => {
                let positional = args.posonlyargs.len() + args.args.len();
                self.put(if positional > 0 { "lambda " } else { "lambda" }).parameters(args).optional(": ", Some(body))
            }
            IfExp { test, body, orelse } => {
                self.expression(body, OR).put(" if ").expression(test, OR).optional(" else ", Some(orelse))
            }
            Dict { keys, values } => {
                self.put("{");
                for (index, (key, value)) in keys.iter().zip(values).enumerate() {
                    self.put(if index > 0 { ", " } else { "" });
                    match key {
                        Some(key) => self.expression(key, TEST).optional(": ", Some(value)),
                        None => self.put("**").expression(value, BIT_OR),
                    };
                }
                self.put("}")
            }
            Set { elts } => self.put("{").join(elts, ", ", TEST).put("}"),
            List { elts, .. } => self.put("[").join(elts, ", ", TEST).put("]"),
            Tuple { elts: [], .. } => self.put("()"),
            Tuple { elts, .. } => self.join(elts, ", ", TEST).put(if elts.len() == 1 { "," } else { "" }),
            ListComp { elt, generators } => self.optional("[", Some(elt)).clauses(generators).put("]"),
            SetComp { elt, generators } => self.optional("{", Some(elt)).clauses(generators).put("}"),
            GeneratorExp { elt, generators } => self.optional("(", Some(elt)).clauses(generators).put(")"),
            DictComp { key, value, generators } => {
                self.optional("{", Some(key)).optional(": ", Some(value)).clauses(generators).put("}")
            }
            Await { value } => self.put("await ").expression(value, ATOM),
            Yield { value } => self.put("(yield").optional(" ", value).put(")"),
            YieldFrom { value } => self.optional("(yield from ", Some(value)).put(")"),
            Compare { left, ops, comparators } => {
                self.expression(left, own + 1);
                for (&op, right) in ops.iter().zip(comparators) {
                    self.put(comparison(op)).expression(right, own + 1);
                }
                self
            }
            Call { func, args: [only @ Expr { kind: GeneratorExp { .. }, .. }], keywords: [] } => {
                self.expression(func, ATOM).expression(only, TEST)
            }
            Call { func, args, keywords } => {
                self.expression(func, ATOM).put("(").join(args, ", ", TEST);
                for (index, keyword) in keywords.iter().enumerate() {
                    self.put(if index + args.len() > 0 { ", " } else { "" }).put(keyword.arg.unwrap_or("**"));
                    self.optional(if keyword.arg.is_some() { "=" } else { "" }, Some(keyword.value));
                }
                self.put(")")
            }
            FormattedValue { .. } | Interpolation { .. } => self.piece(expression),
            JoinedStr { .. } | TemplateStr { .. } => {
                let mut body = Printer(Vec::new());
                body.piece(expression);
                let prefix = if matches!(expression.kind, JoinedStr { .. }) { "f" } else { "t" };
                self.put(prefix).put(&crate::ast::Constant::Str(&body.0).to_string())
            }
            Constant { value, kind } => {
                self.0.extend(kind.map_or(&[][..], |kind| kind.0));
                self.constant(value)
            }
            Attribute { value, attr, .. } => {
                use crate::ast::Constant::{BigInt, Int};
                let after_digits = matches!(value.kind, Constant { value: Int(_) | BigInt { .. }, .. });
                self.expression(value, ATOM).put(if after_digits { " ." } else { "." }).put(attr)
            }
            Subscript { value, slice, .. } => self.expression(value, ATOM).put("[").expression(slice, TUPLE).put("]"),
            Starred { value, .. } => self.put("*").expression(value, BIT_OR),
            Name { id, .. } => self.put(id),
            Slice { lower, upper, step } => self.optional("", lower).put(":").optional("", upper).optional(":", step),
        }
    }

    fn constant(&mut self, value: Constant) -> &mut Self {
        match value {
            Constant::Ellipsis => self.put("..."),
            Constant::Float(_) | Constant::Complex(..) => self.put(&value.to_string().replace("inf", "1e309")),
            _ => self.put(&value.to_string()),
        }
    }

    fn clauses(&mut self, generators: &[Comprehension]) -> &mut Self {
        for generator in generators {
            self.put(if generator.is_async != 0 { " async for " } else { " for " });
            self.expression(generator.target, TUPLE).put(" in ").expression(generator.iter, OR);
            for condition in generator.ifs {
                self.put(" if ").expression(condition, OR);
            }
        }
        self
    }

    fn parameters(&mut self, args: &Arguments) -> &mut Self {
        let start = self.0.len();
        let mut add = |prefix: &str, name: &str, default: Option<&Expr>| {
            self.put(if self.0.len() > start { ", " } else { "" }).put(prefix).put(name).optional("=", default);
        };
        let required = (args.posonlyargs.len() + args.args.len()).saturating_sub(args.defaults.len());
        for (index, parameter) in args.posonlyargs.iter().chain(args.args).enumerate() {
            add("", parameter.arg, index.checked_sub(required).and_then(|index| args.defaults.get(index)));
            if index + 1 == args.posonlyargs.len() {
                add("/", "", None);
            }
        }
        if args.vararg.is_some() || !args.kwonlyargs.is_empty() {
            add("*", args.vararg.map_or("", |parameter| parameter.arg), None);
        }
        for (parameter, &default) in args.kwonlyargs.iter().zip(args.kw_defaults) {
            add("", parameter.arg, default);
        }
        if let Some(parameter) = args.kwarg {
            add("**", parameter.arg, None);
        }
        self
    }

    /// Part of the text between the quotes of an f-string or a t-string.
    fn piece(&mut self, piece: &Expr) -> &mut Self {
        let (text, conversion, format_spec) = match piece.kind {
            ExprKind::Constant { value: Constant::Str(text), .. } => {
                for &byte in text {
                    self.0.extend(std::iter::repeat_n(byte, if b"{}".contains(&byte) { 2 } else { 1 }));
                }
                return self;
            }
            ExprKind::JoinedStr { values } | ExprKind::TemplateStr { values } => {
                values.iter().for_each(|value| crate::with_stack(|| _ = self.piece(value)));
                return self;
            }
            ExprKind::Interpolation { str: Constant::Str(text), conversion, format_spec, .. } => {
                (text.to_vec(), conversion, format_spec)
            }
            ExprKind::FormattedValue { value, conversion, format_spec }
            | ExprKind::Interpolation { value, conversion, format_spec, .. } => {
                (text_of(value, OR), conversion, format_spec)
            }
            _ => (text_of(piece, OR), -1, None),
        };
        self.put(if text.starts_with(b"{") { "{ " } else { "{" }).0.extend(text);
        if let Ok(letter @ 1..128) = u8::try_from(conversion) {
            self.0.extend([b'!', letter]);
        }
        if let Some(format_spec) = format_spec {
            crate::with_stack(|| _ = self.put(":").piece(format_spec));
        }
        self.put("}")
    }
}
