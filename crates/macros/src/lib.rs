//! Attribute macros that turn typed Rust items into Python classes, methods and functions.
#![forbid(unsafe_code)]

mod class;
mod members;
mod parameters;
mod trace;

use proc_macro::TokenStream;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a struct the payload of a builtin class: `#[py_class("collections.deque", subclassable)]`.
///
/// The doc comment becomes `__doc__`, and `Trace` is derived. The class takes its members from the
/// struct's `#[py_methods]` block, and from any block given to `extend`.
///
/// | Option | Meaning |
/// | --- | --- |
/// | `subclassable` | Python classes may inherit from it |
/// | `dict`, `weakref` | instances have a `__dict__`, or can be weakly referenced |
/// | `sequence`, `mapping` | what `match` takes it for |
/// | `base = T` | inherits from `T`, which must be the first field |
/// | `passes_for = T` | is a subclass of `T`, which has no others, with a payload and methods of its own |
/// | `symbol = "PyList_Type"` | the name under which C extensions link to the class |
/// | `no_methods` | the struct has no `#[py_methods]` block of its own |
/// | `collectable` | has the collector's prefix even with no traced field; `__del__` needs that |
/// | `flags = EXPR`, `reserve = BYTES`, `dealloc = FN`, `manual_trace` | for the object and vm crates |
#[proc_macro_attribute]
pub fn py_class(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(class::expand(options.into(), item.into()))
}

/// Exports every function of an `impl` block as a member of a class.
///
/// Write `#[py_methods] impl Deque` beside the payload, or, for a class of another crate,
/// `#[py_methods(List)] impl ListMethods` (the macro declares that unit struct), and call
/// `extend::<List, ListMethods>()` before the interpreter starts.
///
/// The first parameter is the receiver: `&self`, or any `FromArg` type such as `this: &Ref<Self>`.
/// A result is any `IntoObj` type, or a `PyResult` of one. The doc comment becomes `__doc__`.
///
/// Parameters are positional-only, and converted by `FromArg`:
///
/// | Parameter | Meaning |
/// | --- | --- |
/// | `Option<T>` | may be left out |
/// | `#[arg(none)] Option<T>` | may be left out or be `None` |
/// | `#[arg(default = EXPR)]` | may be left out |
/// | `#[arg(named)]` | this and later ones may also be given by name |
/// | `#[arg(keyword)]` | this and later ones are keyword-only |
/// | `#[arg(name = "type")]` | the name in Python |
/// | `&[Obj]`, `Keywords`, `Args` | `*args`, `**kwargs`, or everything unparsed |
/// | `#[arg(raw)] Args` | the call as it was made, beside the parameters that it is bound to |
///
/// `#[py(...)]` on a function takes `name = "x"`, `getter`, `setter` (named `set_x`; its value is
/// an `Option<T>` if the attribute can be deleted), `classmethod` (the receiver is a `&Type`),
/// `staticmethod`, or `constant` (no parameters; evaluated once, as a class attribute). `member` is a
/// getter that CPython has as a member descriptor. `beside_slot` makes a plain method of a special
/// name, which comes after the one that fills the slot and does the same.
///
/// A special method fills its slot; `Slot` lists them with their signatures. Of note:
/// `__new__(cls: &Type, ...)`; `__next__` returns `PyResult<Option<Obj>>`, with `None` at the end;
/// `__richcmp__(&self, other, op: CompareOp)` stands for all six comparisons, and without
/// `__hash__` makes the class unhashable; sequences define `__concat__`, `__repeat__`,
/// `__iconcat__` and `__irepeat__` instead of `+` and `*`; `__pow__` and `__rpow__` take a
/// modulus, which is `None` for `**`.
#[proc_macro_attribute]
pub fn py_methods(class: TokenStream, item: TokenStream) -> TokenStream {
    finish(members::expand_methods(class.into(), item.into()))
}

/// Declares a unit struct whose functions a module takes with `add_functions`:
/// `#[py_functions] impl Math`. Parameters are as in [`macro@py_methods`], with no receiver.
#[proc_macro_attribute]
pub fn py_functions(_: TokenStream, item: TokenStream) -> TokenStream {
    finish(members::expand_functions(item.into()))
}

/// Shows the cycle collector every field whose type implements `Trace`, and skips the others.
#[proc_macro_derive(Trace)]
pub fn derive_trace(item: TokenStream) -> TokenStream {
    finish(syn::parse(item).map(|item| trace::expand(&item)))
}

/// Joins the lines of an item's doc comment, without the fences that keep rustdoc from reading an example.
fn doc_of(attributes: &[syn::Attribute]) -> String {
    let lines =
        attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(|attribute| match &attribute
            .meta
            .require_name_value()
            .ok()?
            .value
        {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        });
    lines.filter(|line| !line.starts_with("```")).collect::<Vec<_>>().join("\n")
}
