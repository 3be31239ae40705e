//! Checks a tree that a program built, rather than the parser.
//!
//! Invariant: a tree that passes has every property that the later stages take for granted.

use crate::ast::*;
use crate::simplify::pattern_literal;
use crate::{Arena, with_stack};

/// What is wrong, by the exception that reports it.
pub enum Invalid {
    Value(String),
    Type(String),
}

type Checked = Result<(), Invalid>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(Invalid::Value(format!($($message)*)));
        }
    };
}

pub fn validate(tree: &Mod) -> Checked {
    match *tree {
        Mod::Module { body, .. } | Mod::Interactive { body } => statements(body),
        Mod::Expression { body } => load(body),
        Mod::FunctionType { argtypes, returns } => loads(argtypes.iter().chain([returns])),
    }
}

fn location(Location { line, end_line, column, end_column }: Location) -> Checked {
    ensure!(line <= end_line, "AST node line range ({line}, {end_line}) is not valid");
    let half_absent = line < 0 && end_line != line || column < 0 && column != end_column;
    ensure!(
        !half_absent,
        "AST node column range ({column}, {end_column}) for line range ({line}, {end_line}) is not valid"
    );
    ensure!(line != end_line || column <= end_column, "line {line}, column {column}-{end_column} is not a valid range");
    Ok(())
}

pub(crate) fn name(name: &str) -> Checked {
    ensure!(!matches!(name, "None" | "True" | "False"), "identifier field can't represent '{name}' constant");
    Ok(())
}

fn nonempty<T>(items: &[T], field: &str, owner: &str) -> Checked {
    ensure!(!items.is_empty(), "empty {field} on {owner}");
    Ok(())
}

fn statements(body: &[Stmt]) -> Checked {
    with_stack(|| body.iter().try_for_each(statement))
}

fn block(body: &[Stmt], owner: &str) -> Checked {
    nonempty(body, "body", owner).and_then(|()| statements(body))
}

fn load(value: &Expr) -> Checked {
    expression(value, Context::Load)
}

fn loads<'e>(values: impl IntoIterator<Item = &'e Expr<'e>>) -> Checked {
    values.into_iter().try_for_each(load)
}

fn store(target: &Expr) -> Checked {
    expression(target, Context::Store)
}

fn statement(node: &Stmt) -> Checked {
    use StmtKind::*;
    location(node.location)?;
    let variant = |plain: &str| match node.kind {
        AsyncFunctionDef { .. } | AsyncFor { .. } | AsyncWith { .. } => format!("Async{plain}"),
        TryStar { .. } => format!("{plain}Star"),
        _ => plain.to_owned(),
    };
    match node.kind {
        FunctionDef { name: bound, .. } | AsyncFunctionDef { name: bound, .. } | ClassDef { name: bound, .. } => {
            name(bound)?
        }
        Import { names } | ImportFrom { names, .. } => {
            names.iter().flat_map(|alias| [Some(alias.name), alias.asname]).flatten().try_for_each(name)?
        }
        _ => {}
    }
    match node.kind {
        FunctionDef { args, body, decorator_list, returns, type_params, .. }
        | AsyncFunctionDef { args, body, decorator_list, returns, type_params, .. } => {
            block(body, &variant("FunctionDef"))?;
            type_parameters(type_params)?;
            parameters(args)?;
            loads(decorator_list.iter().chain(returns))
        }
        ClassDef { bases, keywords, body, decorator_list, type_params, .. } => {
            block(body, "ClassDef")?;
            type_parameters(type_params)?;
            loads(bases.iter().chain(keywords.iter().map(|keyword| keyword.value)).chain(decorator_list))
        }
        Return { value } => loads(value),
        Delete { targets } => {
            nonempty(targets, "targets", "Delete")?;
            targets.iter().try_for_each(|target| expression(target, Context::Del))
        }
        Assign { targets, value, .. } => {
            nonempty(targets, "targets", "Assign")?;
            targets.iter().try_for_each(store).and_then(|()| load(value))
        }
        AugAssign { target, value, .. } => store(target).and_then(|()| load(value)),
        AnnAssign { target, simple: 1.., .. } if !matches!(target.kind, ExprKind::Name { .. }) => {
            Err(Invalid::Type("AnnAssign with simple non-Name target".into()))
        }
        AnnAssign { target, annotation, value, .. } => {
            store(target).and_then(|()| loads(value.into_iter().chain([annotation])))
        }
        TypeAlias { name, .. } if !matches!(name.kind, ExprKind::Name { .. }) => {
            Err(Invalid::Type("TypeAlias with non-Name name".into()))
        }
        TypeAlias { name, type_params, value } => {
            store(name).and_then(|()| type_parameters(type_params)).and_then(|()| load(value))
        }
        For { target, iter, body, orelse, .. } | AsyncFor { target, iter, body, orelse, .. } => {
            store(target)?;
            load(iter)?;
            block(body, &variant("For")).and_then(|()| statements(orelse))
        }
        While { test, body, orelse } => {
            load(test).and_then(|()| block(body, "While")).and_then(|()| statements(orelse))
        }
        If { test, body, orelse } => load(test).and_then(|()| block(body, "If")).and_then(|()| statements(orelse)),
        With { items, body, .. } | AsyncWith { items, body, .. } => {
            nonempty(items, "items", &variant("With"))?;
            items
                .iter()
                .try_for_each(|item| load(item.context_expr).and_then(|()| item.optional_vars.map_or(Ok(()), store)))?;
            block(body, &variant("With"))
        }
        Match { subject, cases } => {
            load(subject)?;
            nonempty(cases, "cases", "Match")?;
            cases.iter().try_for_each(|case| {
                pattern(case.pattern, false)?;
                loads(case.guard).and_then(|()| block(case.body, "match_case"))
            })
        }
        Raise { exc, cause } => {
            ensure!(exc.is_some() || cause.is_none(), "Raise with cause but no exception");
            loads(exc.into_iter().chain(cause))
        }
        Try { body, handlers, orelse, finalbody } | TryStar { body, handlers, orelse, finalbody } => {
            let owner = variant("Try");
            block(body, &owner)?;
            ensure!(!handlers.is_empty() || !finalbody.is_empty(), "{owner} has neither except handlers nor finalbody");
            ensure!(!handlers.is_empty() || orelse.is_empty(), "{owner} has orelse but no except handlers");
            for handler in handlers {
                let HandlerKind::ExceptHandler { r#type, name: bound, body } = handler.kind;
                bound.map_or(Ok(()), name)?;
                location(handler.location)?;
                loads(r#type)?;
                block(body, "ExceptHandler")?;
            }
            statements(finalbody).and_then(|()| statements(orelse))
        }
        Assert { test, msg } => load(test).and_then(|()| loads(msg)),
        Import { names } => nonempty(names, "names", "Import"),
        ImportFrom { names, level, .. } => {
            ensure!(level.unwrap_or(0) >= 0, "Negative ImportFrom level");
            nonempty(names, "names", "ImportFrom")
        }
        Global { names } => nonempty(names, "names", "Global"),
        Nonlocal { names } => nonempty(names, "names", "Nonlocal"),
        Expr { value } => load(value),
        Pass {} | Break {} | Continue {} => Ok(()),
    }
}

fn type_parameters(all: &[TypeParam]) -> Checked {
    all.iter().try_for_each(|parameter| {
        let (identifier, bound, default) = parameter.parts();
        location(parameter.location)
            .and_then(|()| name(identifier))
            .and_then(|()| loads(bound.into_iter().chain(default)))
    })
}

fn parameters(args: &Arguments) -> Checked {
    args.parameters()
        .try_for_each(|parameter| location(parameter.location).and_then(|()| loads(parameter.annotation)))?;
    ensure!(
        args.defaults.len() <= args.posonlyargs.len() + args.args.len(),
        "more positional defaults than args on arguments"
    );
    ensure!(
        args.kw_defaults.len() == args.kwonlyargs.len(),
        "length of kwonlyargs is not the same as kw_defaults on arguments"
    );
    loads(args.defaults.iter().chain(args.kw_defaults.iter().flatten().copied()))
}

fn clauses(generators: &[Comprehension]) -> Checked {
    ensure!(!generators.is_empty(), "comprehension with no generators");
    generators
        .iter()
        .try_for_each(|clause| store(clause.target).and_then(|()| loads([clause.iter].into_iter().chain(clause.ifs))))
}

fn expression(node: &Expr, wanted: Context) -> Checked {
    use ExprKind::*;
    location(node.location)?;
    match node.kind {
        Attribute { ctx, .. }
        | Subscript { ctx, .. }
        | Starred { ctx, .. }
        | Name { ctx, .. }
        | List { ctx, .. }
        | Tuple { ctx, .. } => {
            ensure!(ctx == wanted, "expression must have {wanted:?} context but has {ctx:?} instead");
        }
        _ => ensure!(wanted == Context::Load, "expression which can't be assigned to in {wanted:?} context"),
    }
    with_stack(|| {
        match node.kind {
            Name { id, .. } => name(id)?,
            Starred { .. } | List { .. } | Tuple { .. } => {
                return node.try_each_operand(|item| expression(item, wanted));
            }
            NamedExpr { target: &Expr { kind: Name { ctx: Context::Store, .. }, .. }, value } => return load(value),
            NamedExpr { target: target @ &Expr { kind: Name { .. }, .. }, .. } => store(target)?,
            NamedExpr { .. } => return Err(Invalid::Type("NamedExpr target must be a Name".into())),
            BoolOp { values, .. } => ensure!(values.len() >= 2, "BoolOp with less than 2 values"),
            Lambda { args, body } => parameters(args).and_then(|()| load(body))?,
            Dict { keys, values } => {
                ensure!(keys.len() == values.len(), "Dict doesn't have the same number of keys as values")
            }
            ListComp { elt, generators } | SetComp { elt, generators } | GeneratorExp { elt, generators } => {
                clauses(generators).and_then(|()| load(elt))?;
            }
            DictComp { key, value, generators } => clauses(generators).and_then(|()| loads([key, value]))?,
            Compare { ops, comparators, .. } => {
                ensure!(!comparators.is_empty(), "Compare with no comparators");
                ensure!(comparators.len() == ops.len(), "Compare has a different number of comparators and operands");
            }
            _ => {}
        }
        node.try_each_operand(load)
    })
}

fn pattern_value(value: &Expr) -> Checked {
    load(value)?;
    match value.kind {
        ExprKind::Constant { value, .. } => {
            let literal = matches!(value.type_name(), "int" | "float" | "complex" | "str" | "bytes");
            ensure!(literal, "unexpected constant inside of a literal pattern");
        }
        ExprKind::Attribute { .. } | ExprKind::JoinedStr { .. } | ExprKind::TemplateStr { .. } => {}
        _ => {
            let folded = pattern_literal(&Arena::new(), value).map(Constant::type_name);
            let valid = folded == Some("complex") || folded.is_some() && matches!(value.kind, ExprKind::UnaryOp { .. });
            ensure!(valid, "patterns may only match literals and attribute lookups");
        }
    }
    Ok(())
}

fn capture(target: Option<&str>) -> Checked {
    ensure!(target != Some("_"), "can't capture name '_' in patterns");
    target.map_or(Ok(()), name)
}

fn patterns(all: &[Pattern], may_be_star: bool) -> Checked {
    with_stack(|| all.iter().try_for_each(|each| pattern(each, may_be_star)))
}

fn pattern(node: &Pattern, may_be_star: bool) -> Checked {
    use PatternKind::*;
    location(node.location)?;
    match node.kind {
        MatchValue { value } => pattern_value(value),
        MatchSingleton { value } => {
            ensure!(
                matches!(value, Constant::None | Constant::Bool(_)),
                "MatchSingleton can only contain None, True and False"
            );
            Ok(())
        }
        MatchSequence { patterns: items } => patterns(items, true),
        MatchMapping { keys, patterns: values, rest } => {
            ensure!(keys.len() == values.len(), "MatchMapping doesn't have the same number of keys as patterns");
            capture(rest)?;
            let is_singleton =
                |key: &&Expr| matches!(key.kind, ExprKind::Constant { value: Constant::None | Constant::Bool(_), .. });
            keys.iter()
                .filter(|key| !is_singleton(key))
                .try_for_each(pattern_value)
                .and_then(|()| patterns(values, false))
        }
        MatchClass { mut cls, patterns: positional, kwd_attrs, kwd_patterns } => {
            ensure!(
                kwd_attrs.len() == kwd_patterns.len(),
                "MatchClass doesn't have the same number of keyword attributes as patterns"
            );
            load(cls)?;
            while let ExprKind::Attribute { value, .. } = cls.kind {
                cls = value;
            }
            ensure!(
                matches!(cls.kind, ExprKind::Name { .. }),
                "MatchClass cls field can only contain Name or Attribute nodes."
            );
            kwd_attrs.iter().copied().try_for_each(name)?;
            patterns(positional, false).and_then(|()| patterns(kwd_patterns, false))
        }
        MatchStar { name } => {
            ensure!(may_be_star, "can't use MatchStar here");
            capture(name)
        }
        MatchAs { pattern: inner, name } => {
            capture(name)?;
            ensure!(inner.is_none() || name.is_some(), "MatchAs must specify a target name if a pattern is given");
            patterns(inner.map_or(&[], std::slice::from_ref), false)
        }
        MatchOr { patterns: choices } => {
            ensure!(choices.len() >= 2, "MatchOr requires at least 2 patterns");
            patterns(choices, false)
        }
    }
}
