//! The syntax tree, in the shape that Python's `ast` module shows.
//!
//! Invariant: nodes live in an arena and never change, so they are `Copy`, dropping a tree does not recurse, and a
//! node's address identifies it. Variants and fields have the names and the order of the `ast` classes.

pub use krait_bytecode::Location;

pub use crate::constant::Constant;

pub type Identifier<'a> = &'a str;

/// A string field that is not an identifier, as generalised UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a>(pub &'a [u8]);

/// Passes the tree's schema to the macro `$consumer`, so that other crates can derive conversions from it.
#[macro_export]
macro_rules! syntax_tree_schema {
    ($consumer:ident) => {
        $consumer! {
            sums {
                Mod "mod" {
                    Module { body: &'a [Stmt<'a>], type_ignores: &'a [TypeIgnore<'a>] }
                    Interactive { body: &'a [Stmt<'a>] }
                    Expression { body: &'a Expr<'a> }
                    FunctionType { argtypes: &'a [Expr<'a>], returns: &'a Expr<'a> }
                }
                TypeIgnore "type_ignore" {
                    TypeIgnore { lineno: i32, tag: Text<'a> }
                }
            }
            located_sums {
                Stmt StmtKind "stmt" {
                    FunctionDef {
                        name: Identifier<'a>, args: &'a Arguments<'a>, body: &'a [Stmt<'a>],
                        decorator_list: &'a [Expr<'a>], returns: Option<&'a Expr<'a>>, type_comment: Option<Text<'a>>,
                        type_params: &'a [TypeParam<'a>]
                    }
                    AsyncFunctionDef {
                        name: Identifier<'a>, args: &'a Arguments<'a>, body: &'a [Stmt<'a>],
                        decorator_list: &'a [Expr<'a>], returns: Option<&'a Expr<'a>>, type_comment: Option<Text<'a>>,
                        type_params: &'a [TypeParam<'a>]
                    }
                    ClassDef {
                        name: Identifier<'a>, bases: &'a [Expr<'a>], keywords: &'a [Keyword<'a>], body: &'a [Stmt<'a>],
                        decorator_list: &'a [Expr<'a>], type_params: &'a [TypeParam<'a>]
                    }
                    Return { value: Option<&'a Expr<'a>> }
                    Delete { targets: &'a [Expr<'a>] }
                    Assign { targets: &'a [Expr<'a>], value: &'a Expr<'a>, type_comment: Option<Text<'a>> }
                    TypeAlias { name: &'a Expr<'a>, type_params: &'a [TypeParam<'a>], value: &'a Expr<'a> }
                    AugAssign { target: &'a Expr<'a>, op: Operator, value: &'a Expr<'a> }
                    AnnAssign {
                        target: &'a Expr<'a>, annotation: &'a Expr<'a>, value: Option<&'a Expr<'a>>, simple: i32
                    }
                    For {
                        target: &'a Expr<'a>, iter: &'a Expr<'a>, body: &'a [Stmt<'a>], orelse: &'a [Stmt<'a>],
                        type_comment: Option<Text<'a>>
                    }
                    AsyncFor {
                        target: &'a Expr<'a>, iter: &'a Expr<'a>, body: &'a [Stmt<'a>], orelse: &'a [Stmt<'a>],
                        type_comment: Option<Text<'a>>
                    }
                    While { test: &'a Expr<'a>, body: &'a [Stmt<'a>], orelse: &'a [Stmt<'a>] }
                    If { test: &'a Expr<'a>, body: &'a [Stmt<'a>], orelse: &'a [Stmt<'a>] }
                    With { items: &'a [WithItem<'a>], body: &'a [Stmt<'a>], type_comment: Option<Text<'a>> }
                    AsyncWith { items: &'a [WithItem<'a>], body: &'a [Stmt<'a>], type_comment: Option<Text<'a>> }
                    Match { subject: &'a Expr<'a>, cases: &'a [MatchCase<'a>] }
                    Raise { exc: Option<&'a Expr<'a>>, cause: Option<&'a Expr<'a>> }
                    Try {
                        body: &'a [Stmt<'a>], handlers: &'a [Handler<'a>], orelse: &'a [Stmt<'a>],
                        finalbody: &'a [Stmt<'a>]
                    }
                    TryStar {
                        body: &'a [Stmt<'a>], handlers: &'a [Handler<'a>], orelse: &'a [Stmt<'a>],
                        finalbody: &'a [Stmt<'a>]
                    }
                    Assert { test: &'a Expr<'a>, msg: Option<&'a Expr<'a>> }
                    Import { names: &'a [Alias<'a>] }
                    ImportFrom { module: Option<Identifier<'a>>, names: &'a [Alias<'a>], level: Option<i32> }
                    Global { names: &'a [Identifier<'a>] }
                    Nonlocal { names: &'a [Identifier<'a>] }
                    Expr { value: &'a Expr<'a> }
                    Pass {}
                    Break {}
                    Continue {}
                }
                Expr ExprKind "expr" {
                    BoolOp { op: BoolOperator, values: &'a [Expr<'a>] }
                    NamedExpr { target: &'a Expr<'a>, value: &'a Expr<'a> }
                    BinOp { left: &'a Expr<'a>, op: Operator, right: &'a Expr<'a> }
                    UnaryOp { op: UnaryOperator, operand: &'a Expr<'a> }
                    Lambda { args: &'a Arguments<'a>, body: &'a Expr<'a> }
                    IfExp { test: &'a Expr<'a>, body: &'a Expr<'a>, orelse: &'a Expr<'a> }
                    Dict { keys: &'a [Option<&'a Expr<'a>>], values: &'a [Expr<'a>] }
                    Set { elts: &'a [Expr<'a>] }
                    ListComp { elt: &'a Expr<'a>, generators: &'a [Comprehension<'a>] }
                    SetComp { elt: &'a Expr<'a>, generators: &'a [Comprehension<'a>] }
                    DictComp { key: &'a Expr<'a>, value: &'a Expr<'a>, generators: &'a [Comprehension<'a>] }
                    GeneratorExp { elt: &'a Expr<'a>, generators: &'a [Comprehension<'a>] }
                    Await { value: &'a Expr<'a> }
                    Yield { value: Option<&'a Expr<'a>> }
                    YieldFrom { value: &'a Expr<'a> }
                    Compare { left: &'a Expr<'a>, ops: &'a [CompareOperator], comparators: &'a [Expr<'a>] }
                    Call { func: &'a Expr<'a>, args: &'a [Expr<'a>], keywords: &'a [Keyword<'a>] }
                    FormattedValue { value: &'a Expr<'a>, conversion: i32, format_spec: Option<&'a Expr<'a>> }
                    Interpolation {
                        value: &'a Expr<'a>, str: Constant<'a>, conversion: i32, format_spec: Option<&'a Expr<'a>>
                    }
                    JoinedStr { values: &'a [Expr<'a>] }
                    TemplateStr { values: &'a [Expr<'a>] }
                    Constant { value: Constant<'a>, kind: Option<Text<'a>> }
                    Attribute { value: &'a Expr<'a>, attr: Identifier<'a>, ctx: Context }
                    Subscript { value: &'a Expr<'a>, slice: &'a Expr<'a>, ctx: Context }
                    Starred { value: &'a Expr<'a>, ctx: Context }
                    Name { id: Identifier<'a>, ctx: Context }
                    List { elts: &'a [Expr<'a>], ctx: Context }
                    Tuple { elts: &'a [Expr<'a>], ctx: Context }
                    Slice { lower: Option<&'a Expr<'a>>, upper: Option<&'a Expr<'a>>, step: Option<&'a Expr<'a>> }
                }
                Handler HandlerKind "excepthandler" {
                    ExceptHandler { r#type: Option<&'a Expr<'a>>, name: Option<Identifier<'a>>, body: &'a [Stmt<'a>] }
                }
                Pattern PatternKind "pattern" {
                    MatchValue { value: &'a Expr<'a> }
                    MatchSingleton { value: Constant<'a> }
                    MatchSequence { patterns: &'a [Pattern<'a>] }
                    MatchMapping { keys: &'a [Expr<'a>], patterns: &'a [Pattern<'a>], rest: Option<Identifier<'a>> }
                    MatchClass {
                        cls: &'a Expr<'a>, patterns: &'a [Pattern<'a>], kwd_attrs: &'a [Identifier<'a>],
                        kwd_patterns: &'a [Pattern<'a>]
                    }
                    MatchStar { name: Option<Identifier<'a>> }
                    MatchAs { pattern: Option<&'a Pattern<'a>>, name: Option<Identifier<'a>> }
                    MatchOr { patterns: &'a [Pattern<'a>] }
                }
                TypeParam TypeParamKind "type_param" {
                    TypeVar { name: Identifier<'a>, bound: Option<&'a Expr<'a>>, default_value: Option<&'a Expr<'a>> }
                    ParamSpec { name: Identifier<'a>, default_value: Option<&'a Expr<'a>> }
                    TypeVarTuple { name: Identifier<'a>, default_value: Option<&'a Expr<'a>> }
                }
            }
            products {
                Comprehension "comprehension" {
                    target: &'a Expr<'a>, iter: &'a Expr<'a>, ifs: &'a [Expr<'a>], is_async: i32
                }
                Arguments "arguments" {
                    posonlyargs: &'a [Arg<'a>], args: &'a [Arg<'a>], vararg: Option<&'a Arg<'a>>,
                    kwonlyargs: &'a [Arg<'a>], kw_defaults: &'a [Option<&'a Expr<'a>>], kwarg: Option<&'a Arg<'a>>,
                    defaults: &'a [Expr<'a>]
                }
                WithItem "withitem" { context_expr: &'a Expr<'a>, optional_vars: Option<&'a Expr<'a>> }
                MatchCase "match_case" { pattern: &'a Pattern<'a>, guard: Option<&'a Expr<'a>>, body: &'a [Stmt<'a>] }
            }
            located_products {
                Arg "arg" { arg: Identifier<'a>, annotation: Option<&'a Expr<'a>>, type_comment: Option<Text<'a>> }
                Keyword "keyword" { arg: Option<Identifier<'a>>, value: &'a Expr<'a> }
                Alias "alias" { name: Identifier<'a>, asname: Option<Identifier<'a>> }
            }
            enums {
                Context "expr_context" { Load Store Del }
                BoolOperator "boolop" { And Or }
                Operator "operator" { Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv }
                UnaryOperator "unaryop" { Invert Not UAdd USub }
                CompareOperator "cmpop" { Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn }
            }
        }
    };
}

macro_rules! define_nodes {
    (
        sums { $($sum:ident $_a:literal { $($case:ident { $($case_field:ident: $case_type:ty),* })* })* }
        located_sums {
            $($node:ident $kind:ident $_b:literal { $($variant:ident { $($field:ident: $type:ty),* })* })*
        }
        products { $($product:ident $_c:literal { $($member:ident: $member_type:ty),* })* }
        located_products { $($located:ident $_d:literal { $($part:ident: $part_type:ty),* })* }
        enums { $($enumeration:ident $_e:literal { $($value:ident)* })* }
    ) => {
        $(#[derive(Clone, Copy)]
        pub enum $sum<'a> { $($case { $($case_field: $case_type),* }),* })*

        $(#[derive(Clone, Copy)]
        pub struct $node<'a> { pub kind: $kind<'a>, pub location: Location }

        #[derive(Clone, Copy)]
        pub enum $kind<'a> { $($variant { $($field: $type),* }),* })*

        $(#[derive(Clone, Copy)]
        pub struct $product<'a> { $(pub $member: $member_type),* })*

        $(#[derive(Clone, Copy)]
        pub struct $located<'a> { $(pub $part: $part_type,)* pub location: Location })*

        $(#[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enumeration { $($value),* })*
    };
}

syntax_tree_schema!(define_nodes);

impl<'a> Expr<'a> {
    pub fn constant(value: Constant<'a>, location: Location) -> Self {
        Self { kind: ExprKind::Constant { value, kind: None }, location }
    }

    pub fn is_starred(&self) -> bool {
        matches!(self.kind, ExprKind::Starred { .. })
    }

    /// Calls `visit` on each operand, in order, until one fails. Lambdas and comprehensions have none: their parts
    /// belong to other scopes.
    pub fn try_each_operand<E>(&self, mut visit: impl FnMut(&'a Expr<'a>) -> Result<(), E>) -> Result<(), E> {
        use ExprKind::*;
        let (leading, middle, trailing): ([Option<&Expr>; 3], &[Expr], &[Keyword]) = match self.kind {
            BoolOp { values: items, .. }
            | Set { elts: items }
            | JoinedStr { values: items }
            | TemplateStr { values: items }
            | List { elts: items, .. }
            | Tuple { elts: items, .. } => ([None; 3], items, &[]),
            NamedExpr { value: first, target: second }
            | BinOp { left: first, right: second, .. }
            | Subscript { value: first, slice: second, .. } => ([Some(first), Some(second), None], &[], &[]),
            UnaryOp { operand: value, .. }
            | Await { value }
            | YieldFrom { value }
            | Attribute { value, .. }
            | Starred { value, .. } => return visit(value),
            IfExp { test, body, orelse } => ([Some(test), Some(body), Some(orelse)], &[], &[]),
            Dict { keys, values } => {
                keys.iter().flatten().try_for_each(|key| visit(key))?;
                ([None; 3], values, &[])
            }
            Yield { value } => ([value, None, None], &[], &[]),
            Compare { left, comparators, .. } => ([Some(left), None, None], comparators, &[]),
            Call { func, args, keywords } => ([Some(func), None, None], args, keywords),
            FormattedValue { value, format_spec, .. } | Interpolation { value, format_spec, .. } => {
                ([Some(value), format_spec, None], &[], &[])
            }
            Slice { lower, upper, step } => ([lower, upper, step], &[], &[]),
            Lambda { .. }
            | ListComp { .. }
            | SetComp { .. }
            | DictComp { .. }
            | GeneratorExp { .. }
            | Constant { .. }
            | Name { .. } => return Ok(()),
        };
        leading.into_iter().flatten().chain(middle).chain(trailing.iter().map(|word| word.value)).try_for_each(visit)
    }
}

impl<'a> TypeParam<'a> {
    /// The name, the bound and the default.
    pub fn parts(&self) -> (Identifier<'a>, Option<&'a Expr<'a>>, Option<&'a Expr<'a>>) {
        match self.kind {
            TypeParamKind::TypeVar { name, bound, default_value } => (name, bound, default_value),
            TypeParamKind::ParamSpec { name, default_value } | TypeParamKind::TypeVarTuple { name, default_value } => {
                (name, None, default_value)
            }
        }
    }
}

impl<'a> Arguments<'a> {
    /// Every parameter, in the order of the frame's slots.
    pub fn parameters(&self) -> impl Iterator<Item = &'a Arg<'a>> + use<'a> {
        self.posonlyargs.iter().chain(self.args).chain(self.kwonlyargs).chain(self.vararg).chain(self.kwarg)
    }
}

/// The text and the location of the docstring that opens `body`.
pub fn docstring<'a>(body: &[Stmt<'a>]) -> Option<(&'a [u8], Location)> {
    let StmtKind::Expr { value } = body.first()?.kind else { return None };
    let ExprKind::Constant { value: Constant::Str(text), .. } = value.kind else { return None };
    Some((text, value.location))
}
