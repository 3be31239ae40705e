//! `Element`, a node of a tree.
//!
//! Invariant: the list of children and the dict of attributes are made when first needed, and the list is never lent out.

use krait_object::prelude::*;
use krait_object::protocol::ReprGuard;
use krait_object::types::Slice;

use super::iterator::Walk;

/// An XML element: a tag, attributes, text, children, and the text that follows it.
#[py_class("xml.etree.ElementTree.Element", subclassable, weakref)]
#[derive(Default)]
pub struct Element {
    pub tag: Field<Obj>,
    pub text: Field<Obj>,
    pub tail: Field<Obj>,
    attributes: Field<Option<Ref<Dict>>>,
    children: Field<Option<Ref<List>>>,
}

/// A copy of `attributes`, or of the keyword `attrib`, with the other keywords added.
pub fn merged_attributes(attributes: Option<&Ref<Dict>>, extra: Keywords) -> PyResult<Option<Ref<Dict>>> {
    let is_whole = |name: &Ref<Str>| attributes.is_none() && name.eq_str("attrib");
    let named = extra.iter().find(|(name, _)| is_whole(name)).map(|(_, value)| as_attributes(value)).transpose()?;
    let mut merged = attributes.or(named).filter(|given| !given.is_empty()).map(|given| given.copy()).transpose()?;
    for (name, value) in extra.iter().filter(|(name, _)| !is_whole(name)) {
        merged.get_or_insert_with(Dict::new).set(name.to_obj(), value.clone())?;
    }
    Ok(merged)
}

fn as_attributes(value: &Obj) -> PyResult<&Ref<Dict>> {
    value.cast().ok_or_else(|| type_error!("attrib must be dict, not {}", value.class().name()))
}

fn check_child(child: &Obj) -> PyResult<()> {
    if child.is_a::<Element>() {
        Ok(())
    } else {
        Err(type_error!("expected an Element, not \"{}\"", child.class().name()))
    }
}

fn kept(value: Option<Obj>) -> PyResult<Obj> {
    value.ok_or_else(|| error!(AttributeError, "can't delete element attribute"))
}

/// Whether a path is only a tag, which children can be compared with.
fn is_plain_tag(path: &Obj) -> bool {
    let Some(path) = path.cast::<Str>().and_then(|path| path.as_str().ok()) else { return false };
    let mut in_braces = false;
    let is_special = |byte| {
        in_braces = byte == b'{' || (in_braces && byte != b'}');
        !in_braces && b"/*[@.".contains(&byte)
    };
    !path.starts_with("{}") && !path.starts_with("{*}") && !path.bytes().any(is_special)
}

fn follow_path(function: &Ref<Str>, arguments: &[Obj]) -> PyResult<Obj> {
    let known = interpreter().modules.get_name(name!("xml.etree.ElementPath"));
    known.map_or_else(|| interpreter().import("xml.etree.ElementPath"), Ok)?.call_method(function, arguments)
}

fn deep_copy(value: &Obj, memo: &Ref<Dict>) -> PyResult<Obj> {
    let is_atom = |value: &Obj| value.is_none() || value.exact::<Str>().is_some();
    // What only its holder and the caller refer to cannot turn up again, and so needs no memo.
    match (value.reference_count() == Some(2), value.exact::<Dict>(), value.exact::<Element>()) {
        _ if is_atom(value) => Ok(value.clone()),
        (true, Some(dict), _) if dict.entries().all(|(key, value)| is_atom(&key) && is_atom(&value)) => {
            Ok(dict.copy()?.into())
        }
        (true, _, Some(element)) => element.copy_deeply(memo).map(Obj::from),
        _ => interpreter().import_from("copy", name!("deepcopy"))?.call2(value, memo.as_obj()),
    }
}

impl Element {
    pub fn new(tag: Obj, attributes: Option<Ref<Dict>>) -> Ref<Self> {
        Ref::new(Self { tag: Field::new(tag), attributes: Field::new(attributes), ..Self::default() })
    }

    fn list(&self) -> Ref<List> {
        self.children.get().unwrap_or_else(|| {
            let list = List::new(Vec::new());
            self.children.set(Some(list.clone()));
            list
        })
    }

    #[inline]
    pub fn child(&self, index: usize) -> Option<Obj> {
        self.children.get()?.get(index)
    }

    /// The children, as they are at each step.
    fn each_child(&self) -> impl Iterator<Item = Ref<Self>> {
        (0..).map_while(|index| self.child(index)).filter_map(|child| child.downcast().ok())
    }

    pub fn push(&self, child: Obj) -> PyResult<()> {
        check_child(&child).and_then(|()| self.list().push(child))
    }

    fn tagged<'a>(&'a self, tag: &'a Obj) -> impl Iterator<Item = PyResult<Ref<Self>>> {
        self.each_child().filter_map(|child| child.tag.get().equals(tag).map(|same| same.then_some(child)).transpose())
    }

    fn copy_deeply(&self, memo: &Ref<Dict>) -> PyResult<Ref<Self>> {
        thread().check_stack()?;
        let attributes = self.attributes.get().map(|dict| as_attributes(&deep_copy(dict.as_obj(), memo)?).cloned());
        let copy = Self::new(deep_copy(&self.tag.get(), memo)?, attributes.transpose()?);
        copy.text.set(deep_copy(&self.text.get(), memo)?);
        copy.tail.set(deep_copy(&self.tail.get(), memo)?);
        self.each_child().try_for_each(|child| copy.push(deep_copy(child.as_obj(), memo)?)).map(|()| copy)
    }

    /// The position that an index names, if there is one.
    fn position(&self, index: &Obj) -> PyResult<Option<usize>> {
        if !index.has_index() {
            return Err(type_error!("element indices must be integers"));
        }
        let (index, length) = (index.to_size(&exc::IndexError)?, self.__len__());
        Ok(if index < 0 {
            length.checked_add_signed(index)
        } else {
            Some(index as usize).filter(|&index| index < length)
        })
    }

    fn check_assignment(&self, index: &Obj) -> PyResult<Obj> {
        self.position(index)?
            .map(usize::into_obj)
            .ok_or_else(|| error!(IndexError, "child assignment index out of range"))
    }
}

#[py_methods]
impl Element {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, tag: Obj, attrib: Option<&Ref<Dict>>, extra: Keywords) -> PyResult<()> {
        if let Some(attributes) = merged_attributes(attrib, extra)? {
            self.attributes.set(Some(attributes));
        }
        self.tag.set(tag);
        self.text.set(none());
        self.tail.set(none());
        Ok(())
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let _guard = ReprGuard::enter(this.as_obj())
            .ok_or_else(|| error!(RuntimeError, "reentrant call inside {}.__repr__", this.as_obj().class().name()))?;
        Ok(format!("<Element {} at {:#x}>", this.tag.get().repr()?, this.as_obj().id()))
    }

    fn __len__(&self) -> usize {
        self.children.get().map_or(0, |children| children.len())
    }

    fn __bool__(&self) -> PyResult<bool> {
        let message = "Testing an element's truth value will always return True in future versions.  Use specific \
                       'len(elem)' or 'elem is not None' test instead.";
        interpreter().warn(&exc::DeprecationWarning, message).map(|()| self.__len__() > 0)
    }

    fn __iter__(this: Ref<Self>) -> Ref<super::iterator::Children> {
        super::iterator::Children::new(this)
    }

    fn __getitem__(&self, index: &Obj) -> PyResult<Obj> {
        if index.is_a::<Slice>() {
            return self.list().as_obj().get_item(index);
        }
        self.position(index)?
            .and_then(|index| self.child(index))
            .ok_or_else(|| error!(IndexError, "child index out of range"))
    }

    fn __setitem__(&self, index: &Obj, value: &Obj) -> PyResult<()> {
        if !index.is_a::<Slice>() {
            let index = self.check_assignment(index)?;
            return check_child(value).and_then(|()| self.list().as_obj().set_item(&index, value));
        }
        let children = if value.is_iterable() {
            value.to_vec()?
        } else {
            return Err(type_error!("assignment expects an iterable"));
        };
        children.iter().try_for_each(check_child)?;
        self.list().as_obj().set_item(index, List::new(children).as_obj())
    }

    fn __delitem__(&self, index: &Obj) -> PyResult<()> {
        let index = if index.is_a::<Slice>() { index.clone() } else { self.check_assignment(index)? };
        self.list().as_obj().del_item(&index)
    }

    /// Add a child at the end.
    fn append(&self, subelement: Ref<Self>) -> PyResult<()> {
        self.list().push(subelement.into())
    }

    /// Add children at the end.
    fn extend(&self, elements: &Obj) -> PyResult<()> {
        if !elements.is_iterable() {
            return Err(type_error!("'elements' must be an iterable"));
        }
        elements.to_vec()?.into_iter().try_for_each(|child| self.push(child))
    }

    /// Add a child before an index.
    fn insert(&self, index: isize, subelement: Ref<Self>) -> PyResult<()> {
        self.list().as_obj().call_method(name!("insert"), &[index.into_obj(), subelement.into()]).map(drop)
    }

    /// Take out the first child that equals this one.
    fn remove(&self, subelement: &Ref<Self>) -> PyResult<()> {
        for (index, child) in self.each_child().enumerate() {
            if child.as_obj().equals(subelement.as_obj())? {
                return if index < self.__len__() { self.list().as_obj().del_item(&index.into_obj()) } else { Ok(()) };
            }
        }
        Err(value_error!("Element.remove(x): element not found"))
    }

    /// Drop the attributes, the children, the text and the tail.
    fn clear(&self) {
        let _old = (self.attributes.take(), self.children.take(), self.text.replace(none()), self.tail.replace(none()));
    }

    /// The value of an attribute, or the default.
    fn get(&self, #[arg(named)] key: &Obj, #[arg(none)] default: Option<Obj>) -> PyResult<Option<Obj>> {
        Ok(self.attributes.get().map_or(Ok(None), |attributes| attributes.get(key))?.or(default))
    }

    /// Set an attribute.
    fn set(&self, key: Obj, value: Obj) -> PyResult<()> {
        self.attrib().set(key, value)
    }

    /// A list of the attributes' names.
    fn keys(&self) -> Vec<Obj> {
        self.attributes.get().map_or(Vec::new(), |attributes| attributes.entries().map(|(name, _)| name).collect())
    }

    /// A list of the attributes' names and values.
    fn items(&self) -> Vec<(Obj, Obj)> {
        self.attributes.get().map_or(Vec::new(), |attributes| attributes.entries().collect())
    }

    /// The first element that matches a path, or None.
    fn find(this: &Ref<Self>, #[arg(named)] path: &Obj, #[arg(none)] namespaces: Option<&Obj>) -> PyResult<Obj> {
        if namespaces.is_some() || !is_plain_tag(path) {
            return follow_path(name!("find"), &[this.to_obj(), path.clone(), namespaces.into_obj()]);
        }
        Ok(this.tagged(path).next().transpose()?.into_obj())
    }

    /// The text of the first element that matches a path, or the default.
    fn findtext(
        this: &Ref<Self>,
        #[arg(named)] path: &Obj,
        #[arg(none)] default: Option<Obj>,
        #[arg(none)] namespaces: Option<&Obj>,
    ) -> PyResult<Obj> {
        if namespaces.is_some() || !is_plain_tag(path) {
            return follow_path(
                name!("findtext"),
                &[this.to_obj(), path.clone(), default.into_obj(), namespaces.into_obj()],
            );
        }
        let text = this.tagged(path).next().transpose()?.map(|child| child.text.get());
        Ok(text.map(|text| if text.is_none() { Str::empty().into() } else { text }).or(default).into_obj())
    }

    /// A list of the elements that match a path.
    fn findall(this: &Ref<Self>, #[arg(named)] path: &Obj, #[arg(none)] namespaces: Option<&Obj>) -> PyResult<Obj> {
        if namespaces.is_some() || !is_plain_tag(path) {
            return follow_path(name!("findall"), &[this.to_obj(), path.clone(), namespaces.into_obj()]);
        }
        Ok(this.tagged(path).collect::<PyResult<Vec<_>>>()?.into_obj())
    }

    /// An iterator over the elements that match a path.
    fn iterfind(this: Obj, #[arg(named)] path: Obj, #[arg(none)] namespaces: Option<Obj>) -> PyResult<Obj> {
        follow_path(name!("iterfind"), &[this, path, namespaces.into_obj()])
    }

    /// An iterator over this element and all below it, or those of them that have a tag.
    fn iter(this: Ref<Self>, #[arg(named, none)] tag: Option<Obj>) -> Ref<Walk> {
        Walk::new(this, tag.filter(|tag| !tag.cast::<Str>().is_some_and(|tag| tag.eq_str("*"))), false)
    }

    /// An iterator over the pieces of text inside this element.
    fn itertext(this: Ref<Self>) -> Ref<Walk> {
        Walk::new(this, None, true)
    }

    /// A new element.
    fn makeelement(&self, tag: Obj, attrib: &Dict) -> PyResult<Ref<Self>> {
        Ok(Self::new(tag, Some(attrib.copy()?)))
    }

    fn __copy__(&self) -> PyResult<Ref<Self>> {
        let copy = Self::new(self.tag.get(), self.attributes.get());
        copy.text.set(self.text.get());
        copy.tail.set(self.tail.get());
        self.each_child().try_for_each(|child| copy.push(child.into())).map(|()| copy)
    }

    fn __deepcopy__(this: &Ref<Self>, memo: &Ref<Dict>) -> PyResult<Ref<Self>> {
        let copy = this.copy_deeply(memo)?;
        memo.set(this.as_obj().id().into_obj(), copy.to_obj()).map(|()| copy)
    }

    fn __getstate__(&self) -> PyResult<Ref<Dict>> {
        let state = Dict::new();
        state.set_str("tag", self.tag.get())?;
        state.set_str("_children", self.each_child().collect::<Vec<_>>())?;
        state.set_str("attrib", self.attributes.get().unwrap_or_else(Dict::new))?;
        state.set_str("text", self.text.get())?;
        state.set_str("tail", self.tail.get()).map(|()| state)
    }

    fn __setstate__(&self, state: &Obj) -> PyResult<()> {
        let Some(state) = state.exact::<Dict>() else {
            return Err(type_error!("Don't know how to unpickle \"{}\" as an Element", state.repr()?));
        };
        self.tag.set(state.get_str("tag").ok_or_else(|| type_error!("tag may not be NULL"))?);
        self.text.set(state.get_str("text").into_obj());
        self.tail.set(state.get_str("tail").into_obj());
        if let Some(children) = state.get_str("_children") {
            let children = children.cast::<List>().ok_or_else(|| type_error!("'_children' is not a list"))?.to_vec()?;
            children.iter().try_for_each(check_child)?;
            self.children.set(Some(List::new(children)));
        }
        state.get_str("attrib").map_or(Ok(()), |attributes| self.set_attrib(Some(attributes)))
    }

    #[py(getter)]
    fn tag(&self) -> Obj {
        self.tag.get()
    }

    #[py(setter)]
    fn set_tag(&self, tag: Option<Obj>) -> PyResult<()> {
        kept(tag).map(|tag| self.tag.set(tag))
    }

    /// The text before the first child, or None.
    #[py(getter)]
    fn text(&self) -> Obj {
        self.text.get()
    }

    #[py(setter)]
    fn set_text(&self, text: Option<Obj>) -> PyResult<()> {
        kept(text).map(|text| self.text.set(text))
    }

    /// The text after the end tag, or None.
    #[py(getter)]
    fn tail(&self) -> Obj {
        self.tail.get()
    }

    #[py(setter)]
    fn set_tail(&self, tail: Option<Obj>) -> PyResult<()> {
        kept(tail).map(|tail| self.tail.set(tail))
    }

    /// The dict of attributes.
    #[py(getter)]
    fn attrib(&self) -> Ref<Dict> {
        let attributes = self.attributes.get().unwrap_or_else(Dict::new);
        self.attributes.set(Some(attributes.clone()));
        attributes
    }

    #[py(setter)]
    fn set_attrib(&self, attributes: Option<Obj>) -> PyResult<()> {
        as_attributes(&kept(attributes)?).map(|attributes| self.attributes.set(Some(attributes.clone())))
    }
}
