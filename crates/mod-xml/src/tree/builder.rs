//! `TreeBuilder`, which makes a tree of elements from a stream of calls.
//!
//! Invariant: pending text belongs to `last`: it is its tail if `is_tail`, and else its text.

use std::cell::Cell;

use krait_object::prelude::*;

use super::element::Element;
use super::state;

/// Builds a tree from calls of start(), data() and end().
#[py_class("xml.etree.ElementTree.TreeBuilder", subclassable)]
#[derive(Default)]
pub struct TreeBuilder {
    root: Field<Option<Obj>>,
    open: List,
    last: Field<Option<Obj>>,
    pending: List,
    element_factory: Field<Option<Obj>>,
    comment_factory: Field<Option<Obj>>,
    instruction_factory: Field<Option<Obj>>,
    is_tail: Cell<bool>,
    inserts_comments: Cell<bool>,
    inserts_instructions: Cell<bool>,
}

impl TreeBuilder {
    pub fn plain() -> Ref<Self> {
        let builder = Ref::new(Self::default());
        builder.__init__(None, None, None, false, false);
        builder
    }

    fn flush(&self) -> PyResult<()> {
        let text = match self.pending.len() {
            0 => return Ok(()),
            1 => self.pending.pop().into_obj(),
            _ => Str::empty().as_obj().call_method(name!("join"), &[List::new(self.pending.take()).into()])?,
        };
        let Some(last) = self.last.get() else { return Ok(()) };
        let joined = |old: Obj| if old.is_none() { Ok(text.clone()) } else { old.binary(BinaryOp::Add, &text) };
        if let Some(element) = last.exact::<Element>() {
            let field = if self.is_tail.get() { &element.tail } else { &element.text };
            return joined(field.get()).map(|text| field.set(text));
        }
        let name = if self.is_tail.get() { name!("tail") } else { name!("text") };
        last.set_attr(name, &joined(last.get_attr(name)?)?)
    }

    /// Adds a node to the innermost open element, and says whether there is one.
    fn attach(&self, node: &Obj) -> PyResult<bool> {
        let Some(parent) = self.open.get(self.open.len().wrapping_sub(1)) else { return Ok(false) };
        match parent.exact::<Element>() {
            Some(parent) => parent.push(node.clone())?,
            None => _ = parent.call_method(name!("append"), std::slice::from_ref(node))?,
        }
        Ok(true)
    }

    pub fn open_element(&self, tag: Obj, attributes: Option<Ref<Dict>>) -> PyResult<Obj> {
        self.flush()?;
        let node = match self.element_factory.get() {
            Some(factory) => factory.call2(&tag, attributes.unwrap_or_else(Dict::new).as_obj())?,
            None => Element::new(tag, attributes).into(),
        };
        if !self.attach(&node)? {
            if self.root.is_some() {
                let class = state().parse_error.get().unwrap_or_else(|| exc::SyntaxError.class().to_ref());
                return Err(class.raise(Tuple::new(["multiple elements on top level".into_obj()])));
            }
            self.root.set(Some(node.clone()));
        }
        self.open.push(node.clone())?;
        self.last.set(Some(node.clone()));
        self.is_tail.set(false);
        Ok(node)
    }

    pub fn close_element(&self) -> PyResult<Obj> {
        self.flush()?;
        let node = self.open.pop().ok_or_else(|| error!(IndexError, "pop from empty stack"))?;
        self.last.set(Some(node.clone()));
        self.is_tail.set(true);
        Ok(node)
    }

    /// Makes a comment or a processing instruction. Unless it is inserted, the text around it is one text.
    fn single(&self, factory: Option<Obj>, inserts: bool, arguments: &[Obj]) -> PyResult<Obj> {
        let Some(factory) = factory else {
            return Ok(if let [text] = arguments { text.clone() } else { Tuple::from_slice(arguments).into() });
        };
        let node = factory.call(arguments)?;
        if inserts && self.flush().and_then(|()| self.attach(&node))? {
            self.last.set(Some(node.clone()));
            self.is_tail.set(true);
        }
        Ok(node)
    }
}

#[py_methods]
impl TreeBuilder {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(
        &self,
        #[arg(named, none)] element_factory: Option<Obj>,
        #[arg(keyword, none)] comment_factory: Option<Obj>,
        #[arg(none)] pi_factory: Option<Obj>,
        #[arg(default = false)] insert_comments: bool,
        #[arg(default = false)] insert_pis: bool,
    ) {
        self.element_factory.set(element_factory);
        self.comment_factory.set(comment_factory.or_else(|| state().comment_factory.get()));
        self.instruction_factory.set(pi_factory.or_else(|| state().instruction_factory.get()));
        self.inserts_comments.set(insert_comments);
        self.inserts_instructions.set(insert_pis);
    }

    /// Open an element, and return it.
    fn start(&self, tag: Obj, attrs: Ref<Dict>) -> PyResult<Obj> {
        self.open_element(tag, Some(attrs))
    }

    /// Add text.
    pub fn data(&self, data: Obj) -> PyResult<()> {
        if self.last.is_some() { self.pending.push(data) } else { Ok(()) }
    }

    /// Close the innermost element, and return it.
    fn end(&self, _tag: &Obj) -> PyResult<Obj> {
        self.close_element()
    }

    /// Make a comment, and return it.
    pub fn comment(&self, text: Obj) -> PyResult<Obj> {
        self.single(self.comment_factory.get(), self.inserts_comments.get(), &[text])
    }

    /// Make a processing instruction, and return it.
    pub fn pi(&self, target: Obj, #[arg(none)] text: Option<Obj>) -> PyResult<Obj> {
        self.single(self.instruction_factory.get(), self.inserts_instructions.get(), &[target, text.into_obj()])
    }

    /// Return the root.
    fn close(&self) -> Option<Obj> {
        self.root.get()
    }
}
