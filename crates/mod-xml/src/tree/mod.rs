//! `_elementtree`: the module, and what its classes share.

mod builder;
mod element;
mod iterator;
mod parser;

use krait_object::prelude::*;

use self::element::Element;
use crate::feeding::error_class;

#[derive(Default)]
struct State {
    parse_error: Field<Option<Ref<Type>>>,
    comment_factory: Field<Option<Obj>>,
    instruction_factory: Field<Option<Obj>>,
}

fn state() -> &'static State {
    interpreter().state()
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let class = error_class(&state().parse_error, "xml.etree.ElementTree.ParseError", exc::SyntaxError.class())?;
    module.add_type(&class)?;
    module.add_class::<Element>()?;
    module.add_class::<builder::TreeBuilder>()?;
    module.add_class::<parser::TreeParser>()?;
    module.add_functions::<Functions>()
}

#[py_functions]
impl Functions {
    /// Make an element, and append it to a parent.
    #[py(name = "SubElement")]
    fn sub_element(parent: &Element, tag: Obj, attrib: Option<&Ref<Dict>>, extra: Keywords) -> PyResult<Ref<Element>> {
        let child = Element::new(tag, element::merged_attributes(attrib, extra)?);
        parent.push(child.to_obj()).map(|()| child)
    }

    /// Name the functions that make comments and processing instructions, and return the former ones.
    fn _set_factories(comment_factory: Obj, pi_factory: Obj) -> PyResult<(Option<Obj>, Option<Obj>)> {
        let checked = |kind, factory: Obj| match factory.is_callable() || factory.is_none() {
            true => Ok(Some(factory).filter(|factory| !factory.is_none())),
            false => Err(type_error!("{kind} factory must be callable, not {}", factory.class().name())),
        };
        let (comment, instruction) = (checked("Comment", comment_factory)?, checked("PI", pi_factory)?);
        Ok((state().comment_factory.replace(comment), state().instruction_factory.replace(instruction)))
    }
}
