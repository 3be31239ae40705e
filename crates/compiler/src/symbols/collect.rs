//! Walks the tree, opening scopes and recording how each mentions its names.
//!
//! Invariant: names are recorded mangled, and in the order that decides the slots of inlined comprehensions.

use krait_bytecode::flags;

use super::usage::*;
use super::{
    CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS, Scope, ScopeId, ScopeKey, ScopeKind, SymbolTable, key,
};
use crate::ast::*;
use crate::error::bail;
use crate::future::{future_names, leading_imports};
use crate::{Arena, ErrorKind, Options, Result, SyntaxError, with_stack};

/// What the walk is in the middle of, within one scope.
#[derive(Clone, Copy, Default)]
struct State<'a> {
    scope: ScopeId,
    class: Option<&'a str>,
    in_iterable: bool,
    in_iteration_target: bool,
    in_conditional_block: bool,
    /// The annotation of a function's variable, which never runs.
    in_unevaluated_annotation: bool,
}

struct Collector<'a> {
    table: SymbolTable<'a>,
    state: State<'a>,
    future_imports: &'a [Stmt<'a>],
    stringify_annotations: bool,
    allow_top_level_await: bool,
}

pub(super) fn collect<'a>(arena: &'a Arena, tree: &Mod<'a>, options: &Options) -> Result<SymbolTable<'a>> {
    let module = Scope { name: "top", kind: ScopeKind::Module, ..Scope::default() };
    let mut collector = Collector {
        table: SymbolTable { scopes: vec![module], by_key: Default::default(), arena },
        state: State::default(),
        future_imports: leading_imports(tree),
        stringify_annotations: options.future_flags & flags::FUTURE_ANNOTATIONS != 0,
        allow_top_level_await: options.allow_top_level_await,
    };
    match *tree {
        Mod::Module { body, .. } | Mod::Interactive { body } => collector.statements(body)?,
        Mod::Expression { body } => collector.expression(body)?,
        Mod::FunctionType { .. } => {
            return Err(SyntaxError::unplaced(ErrorKind::InvalidTree, "this compiler does not handle FunctionTypes"));
        }
    }
    Ok(collector.table)
}

fn check_assignable(name: &str, ctx: Context, location: Location) -> Result<()> {
    match (name, ctx) {
        ("__debug__", Context::Store) => bail!(location, "cannot assign to __debug__"),
        ("__debug__", Context::Del) => bail!(location, "cannot delete __debug__"),
        _ => Ok(()),
    }
}

impl<'a> Collector<'a> {
    fn scope(&mut self) -> &mut Scope<'a> {
        &mut self.table.scopes[self.state.scope]
    }

    fn mangle(&self, name: &'a str) -> &'a str {
        self.table.mangle(self.state.scope, self.state.class, name)
    }

    fn usage_in(&self, scope: ScopeId, name: &'a str) -> u16 {
        self.table.scopes[scope].symbol(self.table.mangle(scope, self.state.class, name)).usage
    }

    /// Opens a scope, and returns the state to restore on leaving it.
    fn enter(&mut self, name: &'a str, kind: ScopeKind, key: ScopeKey, location: Location) -> Result<State<'a>> {
        let id = self.table.scopes.len();
        let listed = kind != ScopeKind::Annotation || !self.stringify_annotations;
        let outer = self.state;
        let parent = self.scope();
        if listed {
            parent.children.push(id);
        }
        let lazy = !matches!(kind, ScopeKind::Function | ScopeKind::Class);
        let sees_class = lazy && (parent.kind == ScopeKind::Class || parent.sees_class);
        parent.implicit_cells[1] |= sees_class && listed && parent.kind == ScopeKind::Class;
        let scope = Scope {
            name,
            kind,
            line: location.line,
            parent: Some(outer.scope),
            is_nested: parent.is_nested || parent.is_function_like(),
            is_method: kind == ScopeKind::Function && parent.kind == ScopeKind::Class,
            mangle_only: parent.mangle_only.filter(|_| kind != ScopeKind::Class),
            sees_class,
            ..Scope::default()
        };
        self.table.scopes.push(scope);
        self.table.by_key.insert(key, id);
        self.state = State { scope: id, class: outer.class, in_iterable: outer.in_iterable, ..State::default() };
        if lazy && kind != ScopeKind::TypeParameters {
            self.record(".format", PARAMETER | USED, location)?;
        }
        if sees_class {
            self.record(CLASS_DICT_CELL, USED, location)?;
        }
        Ok(outer)
    }

    fn record(&mut self, name: &'a str, usage: u16, location: Location) -> Result<()> {
        if usage & BOUND != 0 {
            check_assignable(name, Context::Store, location)?;
        }
        self.record_in(self.state.scope, name, usage, location)
    }

    fn record_in(&mut self, id: ScopeId, name: &'a str, usage: u16, location: Location) -> Result<()> {
        let mangled = self.mangle(name);
        let scope = &mut self.table.scopes[id];
        let symbol = scope.symbols.entry(mangled).or_default();
        if usage & symbol.usage & PARAMETER != 0 {
            bail!(location, "duplicate argument '{name}' in function definition");
        }
        if usage & symbol.usage & TYPE_PARAMETER != 0 {
            bail!(location, "duplicate type parameter '{name}'");
        }
        symbol.usage |= usage;
        if self.state.in_iteration_target && id == self.state.scope {
            if symbol.usage & (GLOBAL | NONLOCAL) != 0 {
                bail!(location, "comprehension inner loop cannot rebind assignment expression target '{name}'");
            }
            symbol.usage |= ITERATION_VARIABLE;
        }
        if usage & PARAMETER != 0 {
            scope.parameters.push(mangled);
        } else if usage & GLOBAL != 0 {
            self.table.scopes[0].symbols.entry(mangled).or_default().usage |= usage;
        }
        Ok(())
    }

    fn declare(&mut self, name: &'a str, usage: u16, location: Location) -> Result<()> {
        self.record(name, usage, location)?;
        let name = self.mangle(name);
        self.scope().declarations.push((name, location));
        Ok(())
    }

    fn statements(&mut self, body: &'a [Stmt<'a>]) -> Result<()> {
        with_stack(|| body.iter().try_for_each(|statement| self.statement(statement)))
    }

    fn expressions(&mut self, items: impl IntoIterator<Item = &'a Expr<'a>>) -> Result<()> {
        items.into_iter().try_for_each(|item| self.expression(item))
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Result<()> {
        use StmtKind::*;
        let location = statement.location;
        match statement.kind {
            FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
            | AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. } => {
                self.record(name, LOCAL, location)?;
                self.defaults(args)?;
                self.expressions(decorator_list)?;
                let outer = self.state;
                self.type_parameters(statement, name, type_params)?;
                let around =
                    self.enter("__annotate__", ScopeKind::Annotation, key(statement, ScopeKind::Annotation), location)?;
                let positional = args.posonlyargs.iter().chain(args.args);
                let parameters = positional.chain(args.vararg).chain(args.kwarg).chain(args.kwonlyargs);
                self.expressions(parameters.filter_map(|parameter| parameter.annotation).chain(returns))?;
                self.state = around;
                self.enter(name, ScopeKind::Function, key(statement, ScopeKind::Function), location)?;
                self.scope().is_coroutine = matches!(statement.kind, AsyncFunctionDef { .. });
                self.parameters(args)?;
                self.statements(body)?;
                self.state = outer;
            }
            ClassDef { name, bases, keywords, body, decorator_list, type_params } => {
                self.record(name, LOCAL, location)?;
                self.expressions(decorator_list)?;
                let outer = self.state;
                self.type_parameters(statement, name, type_params)?;
                self.expressions(bases)?;
                Self::check_keywords(keywords)?;
                self.expressions(keywords.iter().map(|keyword| keyword.value))?;
                self.enter(name, ScopeKind::Class, key(statement, ScopeKind::Class), location)?;
                self.state.class = Some(name);
                if !type_params.is_empty() {
                    self.record("__type_params__", LOCAL, location)?;
                    self.record(".type_params", USED, location)?;
                }
                self.statements(body)?;
                self.state = outer;
            }
            TypeAlias { name, type_params, value } => {
                self.expression(name)?;
                let name = if let ExprKind::Name { id, .. } = name.kind { id } else { "" };
                let outer = self.state;
                self.type_parameters(statement, name, type_params)?;
                self.enter(name, ScopeKind::TypeAlias, key(statement, ScopeKind::TypeAlias), location)?;
                self.expression(value)?;
                self.state = outer;
            }
            Return { value } => self.expressions(value)?,
            Delete { targets } => self.expressions(targets)?,
            Assign { targets, value, .. } => self.expressions(targets.iter().chain([value]))?,
            AugAssign { target, value, .. } => self.expressions([target, value])?,
            AnnAssign { target, annotation, value, simple } => {
                self.scope().has_annotations = true;
                if let ExprKind::Name { id, .. } = target.kind {
                    let declared = self.usage_in(self.state.scope, id) & (GLOBAL | NONLOCAL);
                    if declared != 0 && self.state.scope != 0 && simple != 0 {
                        let word = if declared & GLOBAL != 0 { "global" } else { "nonlocal" };
                        bail!(location, "annotated name '{id}' can't be {word}");
                    }
                    if simple != 0 || value.is_some() {
                        self.record(id, if simple != 0 { ANNOTATED | LOCAL } else { LOCAL }, target.location)?;
                    }
                } else {
                    self.expression(target)?;
                }
                self.variable_annotation(annotation)?;
                self.expressions(value)?;
            }
            Raise { exc, cause } => self.expressions(exc.into_iter().chain(cause))?,
            Assert { test, msg } => self.expressions([test].into_iter().chain(msg))?,
            Import { names } | ImportFrom { names, .. } => {
                for alias in names {
                    let name = alias.asname.unwrap_or(alias.name);
                    if name != "*" {
                        self.record(name.split('.').next().unwrap_or(name), IMPORTED, alias.location)?;
                    } else if self.state.scope != 0 {
                        bail!(alias.location, "import * only allowed at module level");
                    }
                }
                let in_place = self.future_imports.as_ptr_range().contains(&std::ptr::from_ref(statement));
                if future_names(statement).is_some() && !in_place {
                    bail!(location, "from __future__ imports must occur at the beginning of the file");
                }
            }
            Global { names } => self.declaration(names, GLOBAL, "global", location)?,
            Nonlocal { names } => self.declaration(names, NONLOCAL, "nonlocal", location)?,
            Expr { value } => self.expression(value)?,
            Pass {} | Break {} | Continue {} => {}
            _ => {
                let was_conditional = std::mem::replace(&mut self.state.in_conditional_block, true);
                self.compound(statement)?;
                self.state.in_conditional_block = was_conditional;
            }
        }
        Ok(())
    }

    /// A statement whose blocks may or may not run.
    fn compound(&mut self, statement: &'a Stmt<'a>) -> Result<()> {
        use StmtKind::*;
        if let AsyncFor { .. } | AsyncWith { .. } = statement.kind {
            if self.at_awaitable_top_level() {
                self.scope().is_coroutine = true;
            } else if !self.in_async_function() {
                let word = if matches!(statement.kind, AsyncFor { .. }) { "for" } else { "with" };
                bail!(statement.location, "'async {word}' outside async function");
            }
        }
        match statement.kind {
            For { target, iter, body, orelse, .. } | AsyncFor { target, iter, body, orelse, .. } => {
                self.expressions([target, iter])?;
                self.statements(body)?;
                self.statements(orelse)
            }
            While { test, body, orelse } | If { test, body, orelse } => {
                self.expression(test)?;
                self.statements(body)?;
                self.statements(orelse)
            }
            With { items, body, .. } | AsyncWith { items, body, .. } => {
                self.expressions(
                    items.iter().flat_map(|item| [Some(item.context_expr), item.optional_vars]).flatten(),
                )?;
                self.statements(body)
            }
            Match { subject, cases } => {
                self.expression(subject)?;
                cases.iter().try_for_each(|case| {
                    self.pattern(case.pattern)?;
                    self.expressions(case.guard)?;
                    self.statements(case.body)
                })
            }
            Try { body, handlers, orelse, finalbody } | TryStar { body, handlers, orelse, finalbody } => {
                self.statements(body)?;
                for handler in handlers {
                    let HandlerKind::ExceptHandler { r#type, name, body } = handler.kind;
                    self.expressions(r#type)?;
                    self.bind_optional(name, handler.location)?;
                    self.statements(body)?;
                }
                self.statements(orelse)?;
                self.statements(finalbody)
            }
            _ => Ok(()),
        }
    }

    fn at_awaitable_top_level(&self) -> bool {
        self.allow_top_level_await && self.state.scope == 0
    }

    fn in_async_function(&mut self) -> bool {
        self.scope().kind == ScopeKind::Function && self.scope().is_coroutine
    }

    fn bind_optional(&mut self, name: Option<&'a str>, location: Location) -> Result<()> {
        name.map_or(Ok(()), |name| self.record(name, LOCAL, location))
    }

    fn check_keywords(keywords: &[Keyword]) -> Result<()> {
        keywords.iter().try_for_each(|word| check_assignable(word.arg.unwrap_or(""), Context::Store, word.location))
    }

    fn declaration(&mut self, names: &[&'a str], usage: u16, word: &str, location: Location) -> Result<()> {
        for name in names {
            match self.usage_in(self.state.scope, name) {
                known if known & PARAMETER != 0 => bail!(location, "name '{name}' is parameter and {word}"),
                known if known & USED != 0 => bail!(location, "name '{name}' is used prior to {word} declaration"),
                known if known & ANNOTATED != 0 => bail!(location, "annotated name '{name}' can't be {word}"),
                known if known & LOCAL != 0 => {
                    bail!(location, "name '{name}' is assigned to before {word} declaration")
                }
                _ => self.declare(name, usage, location)?,
            }
        }
        Ok(())
    }

    fn defaults(&mut self, args: &Arguments<'a>) -> Result<()> {
        self.expressions(args.defaults.iter().chain(args.kw_defaults.iter().flatten().copied()))
    }

    fn parameters(&mut self, args: &Arguments<'a>) -> Result<()> {
        args.parameters().try_for_each(|parameter| self.record(parameter.arg, PARAMETER, parameter.location))
    }

    fn variable_annotation(&mut self, annotation: &'a Expr<'a>) -> Result<()> {
        let (outer, kind) = (self.state, self.scope().kind);
        if kind == ScopeKind::Module || kind == ScopeKind::Class && outer.in_conditional_block {
            self.scope().implicit_cells[2] = true;
            self.record(CONDITIONAL_ANNOTATIONS, USED, annotation.location)?;
        }
        if let Some(scope) = self.scope().annotation_scope {
            self.state.scope = scope;
        } else {
            self.scope().annotation_scope = Some(self.table.scopes.len());
            self.enter(
                "__annotate__",
                ScopeKind::Annotation,
                key(annotation, ScopeKind::Annotation),
                annotation.location,
            )?;
        }
        self.state.in_unevaluated_annotation = kind == ScopeKind::Function;
        self.expression(annotation)?;
        self.state = outer;
        Ok(())
    }

    /// Opens the scope of a generic definition's parameters, if it has any.
    fn type_parameters(&mut self, owner: &Stmt, name: &'a str, parameters: &'a [TypeParam<'a>]) -> Result<()> {
        if parameters.is_empty() {
            return Ok(());
        }
        let location = owner.location;
        self.enter(name, ScopeKind::TypeParameters, key(owner, ScopeKind::TypeParameters), location)?;
        match owner.kind {
            StmtKind::ClassDef { .. } => {
                self.record(".type_params", LOCAL | USED, location)?;
                self.record(".generic_base", LOCAL | USED, location)?;
                self.state.class = Some(name);
                self.scope().mangle_only = Some(self.state.scope);
            }
            StmtKind::FunctionDef { args, .. } | StmtKind::AsyncFunctionDef { args, .. } => {
                self.record(".defaults", PARAMETER, location)?;
                if args.kw_defaults.iter().any(Option::is_some) {
                    self.record(".kwdefaults", PARAMETER, location)?;
                }
            }
            _ => {}
        }
        for parameter in parameters {
            let (name, bound, default) = parameter.parts();
            if let Some(scope) = self.scope().mangle_only {
                self.table.scopes[scope].type_parameter_names.push(name);
            }
            self.record(name, TYPE_PARAMETER | LOCAL, parameter.location)?;
            if name == CLASS_DICT_CELL {
                bail!(parameter.location, "reserved name '{name}' cannot be used for type parameter");
            }
            let constrained = bound.is_some_and(|bound| matches!(bound.kind, ExprKind::Tuple { .. }));
            let bound_role = if constrained { "a TypeVar constraint" } else { "a TypeVar bound" };
            let default_role = match parameter.kind {
                TypeParamKind::TypeVar { .. } => "a TypeVar default",
                TypeParamKind::ParamSpec { .. } => "a ParamSpec default",
                TypeParamKind::TypeVarTuple { .. } => "a TypeVarTuple default",
            };
            for (value, role) in [(bound, bound_role), (default, default_role)] {
                let Some(value) = value else { continue };
                let outer =
                    self.enter(name, ScopeKind::TypeVariable, key(value, ScopeKind::TypeVariable), value.location)?;
                self.scope().description = role;
                self.expression(value)?;
                self.state = outer;
            }
        }
        Ok(())
    }

    fn pattern(&mut self, pattern: &'a Pattern<'a>) -> Result<()> {
        use PatternKind::*;
        let (children, more, name): (&[Pattern], &[Pattern], _) = match pattern.kind {
            MatchValue { value } => return self.expression(value),
            MatchSingleton { .. } => return Ok(()),
            MatchSequence { patterns } | MatchOr { patterns } => (patterns, &[], None),
            MatchMapping { keys, patterns, rest } => {
                self.expressions(keys)?;
                (patterns, &[], rest)
            }
            MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                self.expression(cls)?;
                for (name, value) in kwd_attrs.iter().zip(kwd_patterns) {
                    check_assignable(name, Context::Store, value.location)?;
                }
                (patterns, kwd_patterns, None)
            }
            MatchStar { name } => (&[], &[], name),
            MatchAs { pattern, name } => (pattern.map_or(&[], std::slice::from_ref), &[], name),
        };
        with_stack(|| children.iter().chain(more).try_for_each(|child| self.pattern(child)))?;
        self.bind_optional(name, pattern.location)
    }

    fn expression(&mut self, expression: &'a Expr<'a>) -> Result<()> {
        match expression.kind {
            ExprKind::Constant { .. } => Ok(()),
            ExprKind::Name { .. } if self.state.in_unevaluated_annotation => Ok(()),
            ExprKind::Name { id, ctx } => {
                check_assignable(id, ctx, expression.location)?;
                self.record(id, if ctx == Context::Load { USED } else { LOCAL }, expression.location)?;
                if id == "super" && ctx == Context::Load && self.scope().is_function_like() {
                    self.record(CLASS_CELL, USED, expression.location)?;
                }
                Ok(())
            }
            _ => with_stack(|| self.operation(expression)),
        }
    }

    fn operation(&mut self, expression: &'a Expr<'a>) -> Result<()> {
        use ExprKind::*;
        let location = expression.location;
        match expression.kind {
            Lambda { args, body } => {
                self.defaults(args)?;
                let outer =
                    self.enter("lambda", ScopeKind::Function, key(expression, ScopeKind::Function), location)?;
                self.parameters(args)?;
                self.expression(body)?;
                self.state = outer;
            }
            ListComp { elt, generators } => self.comprehension(expression, "listcomp", generators, &[elt])?,
            SetComp { elt, generators } => self.comprehension(expression, "setcomp", generators, &[elt])?,
            GeneratorExp { elt, generators } => self.comprehension(expression, "genexpr", generators, &[elt])?,
            DictComp { key, value, generators } => {
                self.comprehension(expression, "dictcomp", generators, &[value, key])?
            }
            NamedExpr { target, .. } => {
                self.forbid_in_lazy_scope("named expression", location)?;
                if self.state.in_iterable {
                    bail!(location, "assignment expression cannot be used in a comprehension iterable expression");
                }
                if let (true, Name { id, .. }) = (self.scope().is_comprehension, target.kind) {
                    self.bind_outside_comprehension(id, target.location)?;
                }
            }
            Yield { .. } | YieldFrom { .. } => {
                self.forbid_in_lazy_scope("yield expression", location)?;
                let scope = self.scope();
                scope.is_generator = true;
                if scope.is_comprehension {
                    bail!(location, "'yield' inside {}", scope.description);
                }
            }
            Await { .. } => {
                self.forbid_in_lazy_scope("await expression", location)?;
                if !self.at_awaitable_top_level() && !self.scope().is_function_like() {
                    bail!(location, "'await' outside function");
                }
                if !self.may_await() {
                    bail!(location, "'await' outside async function");
                }
                self.scope().is_coroutine = true;
            }
            Call { keywords, .. } => Self::check_keywords(keywords)?,
            Attribute { attr, ctx, .. } => check_assignable(attr, ctx, location)?,
            _ => {}
        }
        expression.try_each_operand(|operand| self.expression(operand))
    }

    fn may_await(&mut self) -> bool {
        self.at_awaitable_top_level() || self.in_async_function() || self.scope().is_comprehension
    }

    fn forbid_in_lazy_scope(&mut self, what: &str, location: Location) -> Result<()> {
        let place = match self.scope().kind {
            ScopeKind::Annotation => "an annotation",
            ScopeKind::TypeVariable => self.scope().description,
            ScopeKind::TypeAlias => "a type alias",
            ScopeKind::TypeParameters => "the definition of a generic",
            _ => return Ok(()),
        };
        bail!(location, "{what} cannot be used within {place}")
    }

    /// Binds the target of `:=` in the nearest scope that is no comprehension.
    fn bind_outside_comprehension(&mut self, name: &'a str, location: Location) -> Result<()> {
        let mut id = self.state.scope;
        loop {
            let (usage, scope) = (self.usage_in(id, name), &self.table.scopes[id]);
            let place = match scope.kind {
                _ if scope.is_comprehension && usage & ITERATION_VARIABLE != 0 && usage & LOCAL != 0 => {
                    bail!(location, "assignment expression cannot rebind comprehension iteration variable '{name}'")
                }
                kind if scope.is_comprehension || kind == ScopeKind::Annotation => {
                    id = scope.parent.unwrap_or(0);
                    continue;
                }
                ScopeKind::Module => return self.declare(name, GLOBAL, location),
                ScopeKind::Class => "in a class body",
                ScopeKind::TypeParameters => "within the definition of a generic",
                ScopeKind::TypeAlias => "in a type alias",
                ScopeKind::TypeVariable => "in a TypeVar bound",
                _ => {
                    self.declare(name, if usage & GLOBAL != 0 { GLOBAL } else { NONLOCAL }, location)?;
                    return self.record_in(id, name, LOCAL, location);
                }
            };
            bail!(location, "assignment expression within a comprehension cannot be used {place}");
        }
    }

    fn iterable(&mut self, iterable: &'a Expr<'a>) -> Result<()> {
        let was_in_iterable = std::mem::replace(&mut self.state.in_iterable, true);
        self.expression(iterable)?;
        self.state.in_iterable = was_in_iterable;
        Ok(())
    }

    fn comprehension(
        &mut self,
        whole: &'a Expr<'a>,
        name: &'static str,
        generators: &'a [Comprehension<'a>],
        elements: &[&'a Expr<'a>],
    ) -> Result<()> {
        generators.iter().take(1).try_for_each(|outermost| self.iterable(outermost.iter))?;
        let outer = self.enter(name, ScopeKind::Function, key(whole, ScopeKind::Function), whole.location)?;
        let scope = self.scope();
        scope.is_comprehension = true;
        scope.is_generator = name == "genexpr";
        scope.description = match whole.kind {
            ExprKind::ListComp { .. } => "list comprehension",
            ExprKind::SetComp { .. } => "set comprehension",
            ExprKind::DictComp { .. } => "dict comprehension",
            _ => "generator expression",
        };
        self.record(".0", PARAMETER, whole.location)?;
        for (index, generator) in generators.iter().enumerate() {
            self.scope().is_coroutine |= generator.is_async != 0;
            self.state.in_iteration_target = true;
            self.expression(generator.target)?;
            self.state.in_iteration_target = false;
            if index > 0 {
                self.iterable(generator.iter)?;
            }
            self.expressions(generator.ifs)?;
        }
        self.expressions(elements.iter().copied())?;
        let awaits = self.scope().is_coroutine && !self.scope().is_generator;
        self.state = outer;
        if awaits && !self.may_await() {
            bail!(whole.location, "asynchronous comprehension outside of an asynchronous function");
        }
        self.scope().is_coroutine |= awaits;
        Ok(())
    }
}
