//! Makes the node classes from their descriptions.
//!
//! Invariant: they are made once for each interpreter, when first needed, and a group's class precedes its members.

use std::cell::OnceCell;

use krait_mod_typing::{GenericAlias, union_of};
use krait_object::prelude::*;
use rustc_hash::FxHashMap;

use super::Ast;
use super::nodes::GROUPS;

pub(super) const POSITIONS: [&str; 4] = ["lineno", "col_offset", "end_lineno", "end_col_offset"];

#[derive(Clone, Copy)]
pub(super) struct FieldType {
    /// The name of a group, or `identifier`, `string`, `int` or `constant`.
    pub name: &'static str,
    pub optional: bool,
    pub list: bool,
}

pub(super) struct Variant {
    pub name: &'static str,
    /// A name may have Rust's `r#` before it.
    pub fields: &'static [(&'static str, FieldType)],
}

/// A kind of node. One whose only variant has its own name is a single class.
pub(super) struct Group {
    pub name: &'static str,
    pub located: bool,
    pub variants: &'static [Variant],
}

impl Group {
    pub fn is_product(&self) -> bool {
        self.variants[0].name == self.name
    }

    pub fn requires_end_position(&self) -> bool {
        matches!(self.name, "pattern" | "type_param")
    }
}

impl Variant {
    fn fields(&self) -> impl Iterator<Item = (&'static str, FieldType)> {
        self.fields.iter().map(|&(name, kind)| (name.trim_start_matches("r#"), kind))
    }

    fn signature(&self) -> String {
        let mark = |present, mark| if present { mark } else { "" };
        let fields = self
            .fields()
            .map(|(name, kind)| format!("{}{}{} {name}", kind.name, mark(kind.optional, "?"), mark(kind.list, "*")));
        if self.fields.is_empty() {
            self.name.into()
        } else {
            format!("{}({})", self.name, fields.collect::<Vec<_>>().join(", "))
        }
    }
}

pub(super) struct NodeClass {
    pub class: Ref<Type>,
    pub fields: Vec<Ref<Str>>,
    shared: OnceCell<Obj>,
}

#[derive(Default)]
pub(super) struct Classes {
    pub all: Vec<NodeClass>,
    pub positions: Vec<Ref<Str>>,
    by_name: FxHashMap<&'static str, usize>,
}

impl Classes {
    pub fn get() -> PyResult<&'static Self> {
        let known = interpreter().state::<OnceCell<Self>>();
        known.get().map_or_else(|| Self::build().map(|classes| known.get_or_init(|| classes)), Ok)
    }

    pub fn named(&self, name: &str) -> &NodeClass {
        &self.all[self.by_name[name]]
    }

    /// The one instance that parsed trees use for an operator or a context.
    pub fn shared(&self, name: &str) -> PyResult<Obj> {
        let NodeClass { class, shared, .. } = self.named(name);
        shared.get().map_or_else(|| Ref::new_of(class, Ast).map(|node| shared.get_or_init(|| node.into())), Ok).cloned()
    }

    fn build() -> PyResult<Self> {
        let mut classes = Self { positions: POSITIONS.map(Str::intern).into(), ..Self::default() };
        for group in GROUPS {
            let mut base = Ast::class().to_ref();
            if !group.is_product() {
                let has_fields = group.variants.iter().any(|variant| !variant.fields.is_empty());
                let separator =
                    if has_fields { format!("\n{} | ", " ".repeat(group.name.len())) } else { " | ".into() };
                let choices = group.variants.iter().map(Variant::signature).collect::<Vec<_>>().join(&separator);
                base = classes.add(
                    &Variant { name: group.name, fields: &[] },
                    &base,
                    format!("{} = {choices}", group.name),
                )?;
            }
            for variant in group.variants {
                classes.add(variant, &base, variant.signature())?;
            }
            let class = classes.named(group.name).class.as_obj();
            let attributes = if group.located { &classes.positions[..] } else { &[] };
            class.set_attr(
                name!("_attributes"),
                Tuple::from_fn(attributes.len(), |index| attributes[index].to_obj()).as_obj(),
            )?;
            attributes
                .iter()
                .skip(2)
                .filter(|_| !group.requires_end_position())
                .try_for_each(|name| class.set_attr(name, &none()))?;
        }
        GROUPS.iter().flat_map(|group| group.variants).try_for_each(|variant| classes.annotate(variant))?;
        Ok(classes)
    }

    fn add(&mut self, variant: &Variant, base: &Type, doc: String) -> PyResult<Ref<Type>> {
        let fields: Vec<_> = variant.fields().map(|field| Str::intern(field.0)).collect();
        let names = Tuple::from_fn(fields.len(), |index| fields[index].to_obj());
        let namespace = Dict::new();
        namespace.set_str("_fields", &names)?;
        namespace.set_str("__match_args__", names)?;
        namespace.set_str("__module__", "ast")?;
        namespace.set_str("__doc__", doc)?;
        variant
            .fields()
            .filter(|field| field.1.optional && !field.1.list)
            .try_for_each(|field| namespace.set_str(field.0, ()))?;
        let class =
            Type::create(Type::class(), &Str::intern(variant.name), &Tuple::new([base.to_obj()]), namespace, &|_| {
                Ok(())
            })?;
        self.by_name.insert(variant.name, self.all.len());
        self.all.push(NodeClass { class: class.clone(), fields, shared: OnceCell::new() });
        Ok(class)
    }

    fn annotate(&self, variant: &Variant) -> PyResult<()> {
        let types = Dict::new();
        for (name, kind) in variant.fields() {
            let item = match kind.name {
                "identifier" | "string" => Str::class().to_obj(),
                "int" => Int::class().to_obj(),
                "constant" => Object::class().to_obj(),
                group => self.named(group).class.to_obj(),
            };
            let annotation = match kind {
                FieldType { list: true, .. } => GenericAlias::new(List::class().to_obj(), &item).into(),
                FieldType { optional: true, .. } => union_of(&item, &none())?,
                _ => item,
            };
            types.set_str(name, annotation)?;
        }
        let class = self.named(variant.name).class.as_obj();
        class.set_attr(name!("_field_types"), types.as_obj())?;
        class.set_attr(name!("__annotations__"), types.as_obj())
    }
}
