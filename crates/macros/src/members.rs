//! Expands `#[py_methods]` and `#[py_functions]` into a table of members.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{FnArg, ImplItem, ImplItemFn, ItemImpl, LitStr, PatType};

use crate::parameters::{Binding, bind, type_head};

pub fn expand_methods(class: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let block: ItemImpl = syn::parse2(item)?;
    let declare = !class.is_empty();
    let class = if declare { class } else { block.self_ty.to_token_stream() };
    expand(block, Some(class), declare)
}

pub fn expand_functions(item: TokenStream) -> syn::Result<TokenStream> {
    expand(syn::parse2(item)?, None, true)
}

fn expand(mut block: ItemImpl, class: Option<TokenStream>, declare: bool) -> syn::Result<TokenStream> {
    let owner = block.self_ty.clone();
    let mut members = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(function) = item {
            members.push(member(function, class.as_ref())?);
        }
    }
    let declaration = declare.then(|| quote!(pub struct #owner;));
    Ok(quote! {
        #declaration
        #[allow(clippy::too_many_arguments, clippy::wrong_self_convention, clippy::new_ret_no_self)]
        #block
        const _: () = {
            use ::krait_object::class::{Payload, Slot, SlotFn};
            use ::krait_object::native::{self, FromArg, IntoResult, Member, MemberKind, Parameter, Outcome};
            impl native::Members for #owner {
                const MEMBERS: &'static [Member] = &[#(#members),*];
            }
        };
    })
}

fn member(function: &mut ImplItemFn, class: Option<&TokenStream>) -> syn::Result<TokenStream> {
    let ident = function.sig.ident.clone();
    let mut role = if class.is_some() { "method" } else { "function" }.to_owned();
    let mut renamed = None;
    for attribute in function.attrs.extract_if(.., |attribute| attribute.path().is_ident("py")) {
        attribute.parse_nested_meta(|option| {
            match option.path.require_ident()?.to_string().as_str() {
                "name" => renamed = Some(option.value()?.parse::<LitStr>()?.value()),
                word @ ("getter" | "setter" | "classmethod" | "staticmethod" | "constant") => role = word.to_owned(),
                _ => return Err(option.error("unknown member option")),
            }
            Ok(())
        })?;
    }
    let prefix = if role == "setter" { "set_" } else { "r#" };
    let name = renamed.unwrap_or_else(|| ident.to_string().trim_start_matches(prefix).to_owned());
    let doc = crate::doc_of(&function.attrs);
    let has_receiver = !matches!(role.as_str(), "function" | "staticmethod" | "constant");
    let mut parameters: Vec<&mut PatType> = (function.sig.inputs.iter_mut().skip(usize::from(has_receiver)))
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None })
        .collect();
    let convert = |value: TokenStream| quote!(FromArg::from_arg(#value, Parameter::OPERAND)?);
    let this = convert(quote!(this));
    let entry = |signature: &str, kind: TokenStream| {
        let text = format!("{name}\0{signature}\0{doc}");
        Ok(quote!(Member { text: #text, kind: #kind }))
    };
    match role.as_str() {
        "constant" => return entry("", quote!(MemberKind::Constant(|| Self::#ident().into_result()))),
        "getter" => return entry("", quote!(MemberKind::Getter(|this| Self::#ident(#this).into_result()))),
        "setter" => {
            let value = convert(quote!(value));
            let value = match parameters.first().map(|parameter| type_head(&parameter.ty)).as_deref() {
                Some("Option") => quote!(match value { Some(value) => Some(#value), None => None }),
                _ => quote!({ let value = native::not_deleted(value, #name)?; #value }),
            };
            return entry("", quote!(MemberKind::Setter(|this, value| Self::#ident(#this, #value).outcome())));
        }
        _ => {}
    }
    let slot = |function: TokenStream| quote!(MemberKind::Slot(Slot::defined_by(#name), #function));
    if role == "method"
        && let Some(function) = fixed_slot(&name, &ident, &convert)
    {
        return entry("", slot(function));
    }
    let constructor = role == "method" && matches!(name.as_str(), "__new__" | "__init__");
    let Binding { prologue, arguments, mut signature } = bind(&name, class, &mut parameters)?;
    let receiver = match role.as_str() {
        _ if constructor => None,
        "method" => Some("$self"),
        "classmethod" => Some("$type"),
        "function" => Some("$module"),
        _ => None,
    };
    signature.splice(0..0, receiver.map(str::to_owned));
    if signature[0] == "/" {
        signature.remove(0);
    }
    let this = has_receiver.then(|| quote!(#this,));
    let call = quote!(Self::#ident(#this #(#arguments),*));
    let body = quote!(|this, args| { #prologue #call.into_result() });
    let kind = match (role.as_str(), name.as_str()) {
        ("method", "__new__" | "__init__" | "__call__") => slot(quote!(SlotFn::Call(#body))),
        ("classmethod", _) => quote!(MemberKind::ClassMethod(#body)),
        ("method", _) => quote!(MemberKind::Method(#body)),
        _ => quote!(MemberKind::Function(#body)),
    };
    entry(&format!("({})", signature.join(", ")), kind)
}

/// The slot function for a special method with a fixed number of operands.
fn fixed_slot(name: &str, ident: &syn::Ident, convert: &dyn Fn(TokenStream) -> TokenStream) -> Option<TokenStream> {
    const OPERATORS: [&str; 13] =
        ["add", "and", "floordiv", "lshift", "matmul", "mul", "mod", "or", "rshift", "sub", "truediv", "xor", "divmod"];
    let (this, a, b) = (convert(quote!(this)), convert(quote!(a)), convert(quote!(b)));
    let binary = quote!(SlotFn::Binary(|this, a| Self::#ident(#this, #a).into_result()));
    Some(match name.strip_prefix("__")?.strip_suffix("__")? {
        "repr" | "str" | "iter" | "neg" | "pos" | "abs" | "invert" | "int" | "float" | "index" | "await" | "aiter"
        | "anext" | "del" => quote!(SlotFn::Unary(|this| Self::#ident(#this).into_result())),
        "getitem" | "delitem" | "getattribute" | "getattr" | "delattr" | "delete" | "concat" | "repeat" | "iconcat"
        | "irepeat" | "ipow" => binary,
        "setitem" | "setattr" | "set" | "pow" | "rpow" => {
            quote!(SlotFn::Ternary(|this, a, b| Self::#ident(#this, #a, #b).into_result()))
        }
        "get" => quote!(SlotFn::Get(|this, instance, owner| Self::#ident(#this, instance, owner).into_result())),
        "len" => quote!(SlotFn::Len(|this| Self::#ident(#this).outcome())),
        "hash" => quote!(SlotFn::Hash(|this| Self::#ident(#this).outcome())),
        "bool" => quote!(SlotFn::Bool(|this| Self::#ident(#this).outcome())),
        "contains" => quote!(SlotFn::Contains(|this, a| Self::#ident(#this, #a).outcome())),
        "next" => quote!(SlotFn::Next(|this| Self::#ident(#this).outcome())),
        "richcmp" => quote!(SlotFn::Compare(|this, a, op| Self::#ident(#this, #a, op).into_result())),
        word if OPERATORS.contains(&word) => binary,
        word if word.strip_prefix(['r', 'i']).is_some_and(|operator| OPERATORS.contains(&operator)) => binary,
        _ => return None,
    })
}
