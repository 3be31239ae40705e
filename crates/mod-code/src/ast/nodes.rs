//! Derives each node's description and conversions from the compiler's schema.
//!
//! Invariant: fields are read and written in the schema's order, which is that of `_fields`.

use krait_compiler::ast::*;
use krait_compiler::simplify;
use krait_object::{Obj, PyResult, error, thread};

use super::classes::{FieldType, Group, Variant};
use super::fields::{Convert, Exporter, Importer, required};

trait Described<'a> {
    const GROUP: &'static Group;
}

/// The rewrites that an exported tree shows.
trait Rewrite<'a>: Copy {
    fn rewrite(self, _: &Exporter<'a>) -> Self {
        self
    }
}

fn check_depth() -> PyResult<()> {
    thread()
        .check_stack()
        .map_err(|_| error!(RecursionError, "maximum recursion depth exceeded during ast construction"))
}

/// Implements the traits for one kind of node. `export` and `import` see the names given before them.
macro_rules! node {
    ($type:ty, $name:literal, $located:literal, [$($variant:expr => [$($field:ident: $field_type:ty),*]),*],
     |$this:ident, $exporter:ident| $export:expr, |$fields:ident| $import:expr) => {
        impl<'a> Described<'a> for $type {
            const GROUP: &'static Group = &Group {
                name: $name,
                located: $located,
                variants: &[$(Variant { name: $variant, fields: &[$((stringify!($field), <$field_type>::TYPE)),*] }),*],
            };
        }

        impl<'a> Convert<'a> for $type {
            const TYPE: FieldType = required($name);

            fn export(&self, $exporter: &Exporter<'a>) -> PyResult<Obj> {
                let $this = *self;
                check_depth()?;
                $export
            }

            fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self> {
                #[allow(unused_mut)]
                let mut $fields = importer.open(value, Self::GROUP)?;
                Ok($import)
            }
        }
    };
}

/// Builds the variant that `open` found; the last arm is for the compiler's sake, since it finds no other.
macro_rules! choose {
    ($fields:ident, $($variant:ident => $value:expr),*) => {
        match $fields.variant {
            $(stringify!($variant) => $value,)*
            other => return Err(error!(SystemError, "unknown node {other}")),
        }
    };
}

macro_rules! derive_nodes {
    (
        sums { $($sum:ident $sum_name:literal { $($case:ident { $($case_field:ident: $case_type:ty),* })* })* }
        located_sums {
            $($node:ident $kind:ident $node_name:literal { $($variant:ident { $($field:ident: $type:ty),* })* })*
        }
        products { $($product:ident $product_name:literal { $($member:ident: $member_type:ty),* })* }
        located_products { $($located:ident $located_name:literal { $($part:ident: $part_type:ty),* })* }
        enums { $($enumeration:ident $enumeration_name:literal { $($value:ident)* })* }
    ) => {
        pub(super) const GROUPS: &[&Group] = &[
            $($sum::GROUP,)* $($node::GROUP,)* $($product::GROUP,)* $($located::GROUP,)* $($enumeration::GROUP,)*
        ];

        $(node!($sum<'a>, $sum_name, false, [$(stringify!($case) => [$($case_field: $case_type),*]),*],
            |this, exporter| match this.rewrite(exporter) {
                $($sum::$case { $($case_field),* } => {
                    exporter.node(stringify!($case), &[$($case_field.export(exporter)?),*], None)
                })*
            },
            |fields| choose!(fields, $($case => $sum::$case { $($case_field: fields.next()?),* }),*));)*

        $(node!($node<'a>, $node_name, true, [$(stringify!($variant) => [$($field: $type),*]),*],
            |this, exporter| match this.rewrite(exporter).kind {
                $($kind::$variant { $($field),* } => {
                    exporter.node(stringify!($variant), &[$($field.export(exporter)?),*], Some(this.location))
                })*
            },
            |fields| $node {
                location: fields.location()?,
                kind: choose!(fields, $($variant => $kind::$variant { $($field: fields.next()?),* }),*),
            });)*

        $(node!($product<'a>, $product_name, false, [$product_name => [$($member: $member_type),*]],
            |this, exporter| exporter.node($product_name, &[$(this.$member.export(exporter)?),*], None),
            |fields| $product { $($member: fields.next()?),* });)*

        $(node!($located<'a>, $located_name, true, [$located_name => [$($part: $part_type),*]],
            |this, exporter| exporter.node($located_name, &[$(this.$part.export(exporter)?),*], Some(this.location)),
            |fields| $located { $($part: fields.next()?,)* location: fields.location()? });)*

        $(node!($enumeration, $enumeration_name, false, [$(stringify!($value) => []),*],
            |this, exporter| exporter.classes.shared(Self::GROUP.variants[this as usize].name),
            |fields| choose!(fields, $($value => $enumeration::$value),*));)*
    };
}

krait_compiler::syntax_tree_schema!(derive_nodes);

impl<'a> Rewrite<'a> for TypeIgnore<'a> {}
impl<'a> Rewrite<'a> for Handler<'a> {}
impl<'a> Rewrite<'a> for TypeParam<'a> {}

impl<'a> Rewrite<'a> for Mod<'a> {
    fn rewrite(mut self, exporter: &Exporter<'a>) -> Self {
        if let (Mod::Module { body, .. }, 2..) = (&mut self, exporter.optimize) {
            *body = simplify::without_docstring(exporter.arena, body);
        }
        self
    }
}

impl<'a> Rewrite<'a> for Stmt<'a> {
    fn rewrite(mut self, exporter: &Exporter<'a>) -> Self {
        use StmtKind::{AsyncFunctionDef, ClassDef, FunctionDef};
        if let (FunctionDef { body, .. } | AsyncFunctionDef { body, .. } | ClassDef { body, .. }, 2..) =
            (&mut self.kind, exporter.optimize)
        {
            *body = simplify::without_docstring(exporter.arena, body);
        }
        self
    }
}

impl<'a> Rewrite<'a> for Expr<'a> {
    fn rewrite(self, exporter: &Exporter<'a>) -> Self {
        exporter
            .simplify
            .then(|| simplify::expression(exporter.arena, &self, exporter.optimize))
            .flatten()
            .unwrap_or(self)
    }
}

impl<'a> Rewrite<'a> for Pattern<'a> {
    fn rewrite(mut self, exporter: &Exporter<'a>) -> Self {
        let fold = |value: &Expr<'a>| {
            simplify::pattern_literal(exporter.arena, value)
                .map_or(*value, |literal| Expr::constant(literal, value.location))
        };
        match &mut self.kind {
            PatternKind::MatchValue { value } if exporter.simplify => *value = exporter.arena.alloc(fold(value)),
            PatternKind::MatchMapping { keys, .. } if exporter.simplify => {
                *keys = exporter.arena.alloc_slice_fill_iter(keys.iter().map(fold))
            }
            _ => {}
        }
        self
    }
}
