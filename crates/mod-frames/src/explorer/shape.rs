//! What the diagram shows of one object: a short text, or a box with rows.
//!
//! Invariant: this reads layouts, and calls only the `repr` of exact builtin values, so none of the program's code runs.

use krait_object::class::attributes::Attributes;
use krait_object::class::flags;
use krait_object::prelude::*;
use krait_object::types::descriptors::MemberDescriptor;
use krait_object::types::{BoundMethod, Complex, ListIterator, Range, RangeIterator, Slice, TupleIterator};
use krait_vm::{CellObject, Function};

/// The most rows of a box, and the most characters of a text.
const MOST_ROWS: usize = 10;
const LONGEST_TEXT: usize = 40;

pub struct Shape {
    /// Says how to draw it: `sequence`, `mapping`, `iterator`, `function`, `class`, `cell` or `object`.
    pub kind: &'static str,
    pub title: String,
    pub rows: Vec<(String, Obj)>,
    /// How many rows there would be without the limit.
    pub length: usize,
}

fn repr(value: &Obj) -> String {
    value.repr().map_or_else(|_| "?".into(), |text| text.to_string())
}

fn shortened(text: &Ref<Str>) -> (Ref<Str>, &'static str) {
    (text.slice(0..text.len().min(LONGEST_TEXT)), if text.len() > LONGEST_TEXT { "…" } else { "" })
}

fn plain_text(text: &Ref<Str>) -> String {
    let (start, rest) = shortened(text);
    format!("{start}{rest}")
}

/// The text of a value that is shown in place, without a box.
pub fn atom(value: &Obj) -> Option<String> {
    let class = value.class();
    let part = |part: &Obj| if part.is_a::<Slice>() { None } else { atom(part) }.unwrap_or_else(|| "…".into());
    Some(if let Some(text) = value.exact::<Str>() {
        let (start, rest) = shortened(text);
        repr(start.as_obj()) + rest
    } else if let Some(bytes) = value.exact::<Bytes>() {
        repr(Bytes::new(&bytes[..bytes.len().min(LONGEST_TEXT / 2)]).as_obj())
            + if bytes.len() > LONGEST_TEXT / 2 { "…" } else { "" }
    } else if class.is_exactly::<Int>() {
        let bits: usize = value.call_method(name!("bit_length"), &[]).and_then(|bits| bits.parse()).ok()?;
        if bits <= 3 * LONGEST_TEXT { repr(value) } else { format!("an int of {bits} bits") }
    } else if class.is_exactly::<Float>()
        || class.is_exactly::<Complex>()
        || value.as_bool().is_some()
        || [none(), not_implemented(), krait_object::ellipsis()].iter().any(|single| single.is(value))
    {
        repr(value)
    } else if value.exact::<Tuple>().is_some_and(|tuple| tuple.is_empty()) {
        "()".into()
    } else if let Some(range) = value.exact::<Range>() {
        let step = if range.step.small_int() == Some(1) { String::new() } else { format!(", {}", part(&range.step)) };
        format!("range({}, {}{step})", part(&range.start), part(&range.stop))
    } else if let Some(slice) = value.exact::<Slice>() {
        format!("slice({}, {}, {})", part(&slice.start), part(&slice.stop), part(&slice.step))
    } else if let Some(module) = value.cast::<Module>() {
        let name = module.dict().get_name(name!("__name__")).and_then(|name| name.downcast().ok());
        format!("module {}", name.as_ref().map(plain_text).unwrap_or_default())
    } else if let Some(class) = value.cast::<Type>().filter(|class| !is_own_class(class)) {
        format!("class {}", class.short_name())
    } else if !class.has(flags::HEAP_TYPE)
        && (value.is_a::<NativeFunction>() || (class.has(flags::METHOD_DESCRIPTOR) && !value.is_a::<Function>()))
    {
        format!("built-in {}", plain_text(value.get_attr(name!("__name__")).ok()?.cast()?))
    } else {
        return None;
    })
}

fn is_own_class(class: &Type) -> bool {
    class.has(flags::HEAP_TYPE)
        && class.module().is_some_and(|module| module.exact::<Str>().is_some_and(|name| name.eq_str("__main__")))
}

/// The names of a namespace that its reader wrote, with their values.
pub fn names(entries: impl Iterator<Item = (Obj, Obj)>) -> impl Iterator<Item = (String, Obj)> {
    entries.filter_map(|(name, value)| {
        let name = plain_text(name.cast()?);
        let is_method = value.is_a::<Function>() && !name.starts_with("__annotate");
        (!value.is_a::<MemberDescriptor>() && (is_method || !(name.starts_with("__") && name.ends_with("__"))))
            .then_some((name, value))
    })
}

fn numbered(items: impl Iterator<Item = Obj>) -> Vec<(String, Obj)> {
    items.take(MOST_ROWS).enumerate().map(|(index, item)| (index.to_string(), item)).collect()
}

/// A few words for any value.
pub fn brief(value: &Obj) -> String {
    atom(value).unwrap_or_else(|| {
        let name = value.class().short_name().to_string();
        format!("{} {name}", if name.starts_with(|first| "aeiouAEIOU".contains(first)) { "an" } else { "a" })
    })
}

/// A tuple is the usual key that is no atom.
fn key_text(key: &Obj) -> String {
    match key.exact::<Tuple>().filter(|items| (2..=4).contains(&items.len())) {
        Some(items) => format!("({})", items.iter().map(brief).collect::<Vec<_>>().join(", ")),
        None => brief(key),
    }
}

/// The values of `__slots__`.
fn slots(value: &Obj) -> Vec<(String, Obj)> {
    let classes = value.class().mro().filter(|_| !value.members().is_empty()).unwrap_or_else(Tuple::empty);
    let own = classes.iter().filter_map(Obj::cast::<Type>).filter(|class| class.has(flags::HEAP_TYPE));
    let members = own.flat_map(|class| class.dict().entries()).filter(|(_, member)| member.is_a::<MemberDescriptor>());
    members
        .filter_map(|(name, member)| Some((plain_text(name.cast()?), member.bind(Some(value), value.class()).ok()?)))
        .collect()
}

pub fn of(value: &Obj) -> Shape {
    let title = value.class().short_name().to_string();
    let fixed = |kind, title, rows: &[(&str, Obj)]| {
        let rows: Vec<_> = rows.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
        Shape { kind, title, length: rows.len(), rows }
    };
    if let Some(list) = value.cast::<List>() {
        Shape { kind: "sequence", title, rows: numbered(list.iter()), length: list.len() }
    } else if let Some(tuple) = value.cast::<Tuple>() {
        Shape { kind: "sequence", title, rows: numbered(tuple.iter().cloned()), length: tuple.len() }
    } else if let Some(set) = value.as_set() {
        let rows = set.entries().take(MOST_ROWS).map(|(item, _)| (String::new(), item)).collect();
        Shape { kind: "sequence", title, rows, length: set.len() }
    } else if let Some(dict) = value.cast::<Dict>() {
        let rows = dict.entries().take(MOST_ROWS).map(|(key, value)| (key_text(&key), value)).collect();
        Shape { kind: "mapping", title, rows, length: dict.len() }
    } else if let Some(own) = value.exact::<ListIterator>() {
        fixed("iterator", title, &[("index", own.index.get().into_obj()), ("list", own.list.get().into_obj())])
    } else if let Some(own) = value.exact::<TupleIterator>() {
        fixed("iterator", title, &[("index", own.index.get().into_obj()), ("tuple", own.tuple.get().into_obj())])
    } else if let Some(own) = value.exact::<RangeIterator>() {
        fixed("iterator", title, &[("next", own.next.get().into_obj()), ("left", own.remaining.get().into_obj())])
    } else if let Some(cell) = value.exact::<CellObject>() {
        fixed("cell", title, cell.contents.get().map(|contents| ("contents", contents)).as_slice())
    } else if let Some(method) = value.exact::<BoundMethod>() {
        fixed("object", title, &[("__func__", method.function.clone()), ("__self__", method.receiver.clone())])
    } else if let Some(function) = value.exact::<Function>() {
        let code = function.code();
        let cells = value.get_attr(name!("__closure__")).ok().and_then(|cells| cells.downcast::<Tuple>().ok());
        let cells = cells.unwrap_or_else(Tuple::empty);
        let first_free = code.local_names().len().saturating_sub(cells.len());
        let shared =
            cells.iter().enumerate().map(|(at, cell)| (code.local_name(first_free + at).to_string(), cell.clone()));
        let rows = [("__code__".into(), code.to_obj())].into_iter().chain(shared).take(MOST_ROWS).collect();
        Shape { kind: "function", title: format!("function {}", function.name()), rows, length: 1 + cells.len() }
    } else if let Some(class) = value.cast::<Type>() {
        // Methods would crowd the picture, and each is drawn as soon as it is called.
        let mut rows: Vec<_> =
            names(class.dict().entries()).filter(|(_, value)| atom(value).is_some() || !value.is_callable()).collect();
        let length = rows.len();
        rows.truncate(MOST_ROWS);
        Shape { kind: "class", title: format!("class {}", class.short_name()), rows, length }
    } else {
        other(value, title)
    }
}

/// An exception shows its arguments, a builtin iterator what it draws from, and the script's own objects their attributes.
fn other(value: &Obj, title: String) -> Shape {
    let mut rows = Vec::new();
    if let Some(error) = value.cast::<Exception>() {
        let arguments = numbered(error.args().iter().cloned());
        rows.extend(arguments.into_iter().map(|(index, argument)| (format!("args[{index}]"), argument)));
    }
    let is_iterator = value.is_iterator() && !value.class().has(flags::HEAP_TYPE);
    let mut unseen = 0;
    if is_own_class(value.class()) {
        rows.extend(slots(value));
        let (count, first) = Attributes::of_object(value).map(|all| all.first(MOST_ROWS)).unwrap_or_default();
        unseen = count - first.len();
        rows.extend(first.into_iter().filter_map(|(name, value)| Some((plain_text(name.cast()?), value))));
    } else if is_iterator && Attributes::of_object(value).is_none() {
        krait_object::memory::collector::trace_object(value, &mut |held| match rows.len() {
            ..MOST_ROWS => rows.push(("holds".into(), held.clone())),
            _ => unseen += 1,
        });
    }
    let length = rows.len() + unseen;
    rows.truncate(MOST_ROWS);
    Shape { kind: if is_iterator { "iterator" } else { "object" }, title, rows, length }
}
