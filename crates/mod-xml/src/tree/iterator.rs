//! The iterators over an element's children, and over its whole tree.
//!
//! Invariant: they hold positions, not lists, so they follow whatever happens to the tree meanwhile.

use std::cell::Cell;

use krait_object::prelude::*;

use super::element::Element;

#[py_class("_elementtree._child_iterator")]
pub struct Children {
    parent: Field<Option<Ref<Element>>>,
    next: Cell<usize>,
}

impl Children {
    pub fn new(parent: Ref<Element>) -> Ref<Self> {
        Ref::new(Self { parent: Field::new(Some(parent)), next: Cell::new(0) })
    }
}

#[py_methods]
impl Children {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(parent) = self.parent.get() else { return Ok(None) };
        let (index, object) = (self.next.replace(self.next.get() + 1), parent.as_obj());
        // A subclass may define its own indexing.
        let child = match object.class().is_exactly::<Element>() {
            true => parent.child(index),
            false => match object.get_item(&index.into_obj()) {
                Err(error) if error.matches(&exc::IndexError) => None,
                child => Some(child?),
            },
        };
        if child.is_none() {
            self.parent.set(None);
        }
        Ok(child)
    }
}

#[derive(Trace)]
struct Level {
    parent: Ref<Element>,
    next: usize,
}

#[py_class("_elementtree._element_iterator")]
pub struct Walk {
    root: Field<Option<Ref<Element>>>,
    path: Guarded<Vec<Level>>,
    tag: Option<Obj>,
    gives_text: bool,
}

impl Walk {
    pub fn new(root: Ref<Element>, tag: Option<Obj>, gives_text: bool) -> Ref<Self> {
        Ref::new(Self { root: Field::new(Some(root)), path: Guarded::default(), tag, gives_text })
    }

    /// The next element that is entered (`true`) or left. Leaving the root ends the walk.
    #[inline(always)]
    fn step(&self) -> Option<(Ref<Element>, bool)> {
        let mut path = self.path.borrow_mut();
        let entered: Ref<Element> = match self.root.take() {
            Some(root) => root,
            None => loop {
                let Level { parent, next } = path.last_mut()?;
                *next += 1;
                match parent.child(*next - 1) {
                    Some(child) => break child.downcast().ok()?,
                    None if !self.gives_text => drop(path.pop()),
                    None => return path.pop().filter(|_| !path.is_empty()).map(|level| (level.parent, false)),
                }
            },
        };
        path.push(Level { parent: entered.clone(), next: 0 });
        Some((entered, true))
    }
}

#[py_methods]
impl Walk {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        while let Some((element, is_entered)) = self.step() {
            if self.gives_text {
                let tag = element.tag.get();
                // Comments and processing instructions have functions as their tags, and hold no text of the document.
                let text = if !is_entered {
                    element.tail.get()
                } else if tag.is_none() || tag.is_a::<Str>() {
                    element.text.get()
                } else {
                    none()
                };
                if text.is_true()? {
                    return Ok(Some(text));
                }
            } else if is_entered && self.tag.as_ref().map_or(Ok(true), |tag| element.tag.get().equals(tag))? {
                return Ok(Some(element.into()));
            }
        }
        Ok(None)
    }
}
