//! Struct sequences that C code defines: tuples whose items have names, with further fields that only a name reaches.
//!
//! Invariant: an instance has room for all the fields, and its length counts the visible ones.

use std::cell::RefCell;
use std::collections::HashMap;

use krait_object::types::struct_sequence::Shape;

use super::functions::method_flags::NO_ARGUMENTS;
use super::instances::{PyType_GenericAlloc, free_builtin_part};
use super::members::{OBJECT, READ_ONLY};
use super::ready;
use crate::api::calls::unpack;
use crate::boundary::expose::{expose, items_of};
use crate::prelude::*;

/// A `PyStructSequence_Desc`. Each field is a name and a doc.
#[repr(C)]
pub struct Description {
    name: Chars,
    doc: Chars,
    fields: *const [Chars; 2],
    visible: c_int,
}

#[unsafe(no_mangle)]
static PyStructSequence_UnnamedField: Shared<Chars> = Shared(c"unnamed field".as_ptr());

#[derive(Default)]
struct Shapes(RefCell<HashMap<P, &'static Shape>>);

fn shape_of(class: &CType) -> &'static Shape {
    interpreter().state::<Shapes>().0.borrow().get(&class.pointer()).copied().unwrap_or(&Shape::PLAIN)
}

unsafe fn fields<'a>(object: P) -> &'a mut [Obj] {
    std::slice::from_raw_parts_mut(items_of(object), shape_of(class_of(object)).total())
}

unsafe extern "C" fn construct(class: *mut CType, values: P, keywords: P) -> P {
    let make = |args: Args<'_>| {
        let given = shape_of(&*class).gather((*class).class(), args.all().first(), args.all().get(1))?;
        let object = outcome(PyStructSequence_New(class))?;
        fields(object.word().pointer()).iter_mut().zip(given).for_each(|(field, value)| *field = expose(value));
        Ok(object)
    };
    returned(|| unpack(Option::from_c(values)?.as_ref(), Option::from_c(keywords)?.as_ref(), make))
}

unsafe extern "C" fn repr(object: P) -> P {
    let (class, shape) = (class_of(object), shape_of(class_of(object)));
    returned(|| shape.repr(class.class(), &fields(object)[..shape.visible()]).map(IntoObj::into_obj))
}

unsafe extern "C" fn reduce(object: P, _: P) -> P {
    returned(|| shape_of(class_of(object)).reduce(class_of(object).class(), fields(object)))
}

unsafe extern "C" fn free(object: P) {
    (*object.cast::<CVarObject>()).size = shape_of(class_of(object)).total() as isize;
    free_builtin_part(object);
}

unsafe fn define(c: &mut CType, description: &Description) -> PyResult<()> {
    let all: Vec<_> = named(description.fields).collect();
    let with_names = || all.iter().zip(0..).filter(|(field, _)| field[0] != PyStructSequence_UnnamedField.0);
    let names: Vec<&str> = with_names().map(|(field, _)| &*c_text(field[0]).into_owned().leak()).collect();
    let unnamed = all.len() - names.len();
    let named_visible = (description.visible as usize).checked_sub(unnamed).filter(|&count| count <= names.len());
    let shape =
        Shape { named_visible: named_visible.ok_or_else(bad_call)?, names: names.leak(), unnamed, sealed: false };
    let member = |(field, at): (&&[Chars; 2], isize)| MemberDef {
        name: field[0],
        kind: OBJECT,
        offset: 32 + 8 * at,
        flags: READ_ONLY,
        doc: field[1],
    };
    c.members = with_names().map(member).chain([std::mem::zeroed()]).collect::<Vec<_>>().leak().as_ptr();
    let reduce = MethodDef {
        name: c"__reduce__".as_ptr(),
        function: reduce as *const () as _,
        flags: NO_ARGUMENTS,
        doc: null(),
    };
    c.methods = vec![reduce, std::mem::zeroed()].leak().as_ptr();
    (c.name, c.doc, c.base) = (description.name, description.doc, c_type(Tuple::class()));
    (c.new, c.repr, c.dealloc) = (construct as *const () as _, repr as *const () as _, free as *const () as _);
    ready(c)?;
    let dict = c.class().dict();
    dict.set_str("n_fields", shape.total())?;
    dict.set_str("n_sequence_fields", shape.visible())?;
    dict.set_str("n_unnamed_fields", unnamed)?;
    dict.set_str("__match_args__", Tuple::from_fn(shape.named_visible, |at| shape.names[at].into_obj()))?;
    interpreter().state::<Shapes>().0.borrow_mut().insert(c.pointer(), Box::leak(Box::new(shape)));
    Ok(())
}

api! {
    fn PyStructSequence_InitType(class: *mut CType, description: *const Description) { define(&mut *class, &*description)? }
    fn PyStructSequence_InitType2(class: *mut CType, description: *const Description) { define(&mut *class, &*description)? }
    fn PyStructSequence_GetItem(object: P, index: usize) -> P { items_of(object).add(index).cast::<P>().read() }
    fn PyStructSequence_SetItem(object: P, index: usize, value: P) { items_of(object).add(index).cast::<P>().write(value) }

    fn PyStructSequence_NewType(description: *const Description) -> P {
        let class = &mut *present(PyType_GenericAlloc(c_type(Type::class()).pointer(), 0))?.cast::<CType>();
        make_immortal(class.pointer());
        define(class, &*description).map(|()| class.pointer())?
    }

    fn PyStructSequence_New(class: *mut CType) -> P {
        let shape = shape_of(&*class);
        let object = present(PyType_GenericAlloc(class.cast(), shape.total() as isize))?;
        (*object.cast::<CVarObject>()).size = shape.visible() as isize;
        object
    }
}
