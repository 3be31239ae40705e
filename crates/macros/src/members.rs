//! Expands `#[py_methods]` and `#[py_functions]` into a table of members.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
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
    let (mut members, mut wrappers) = (Vec::new(), Vec::new());
    for item in &mut block.items {
        if let ImplItem::Fn(function) = item {
            members.push(member(function, class.as_ref(), &mut wrappers)?);
        }
    }
    let declaration = declare.then(|| quote!(pub struct #owner;));
    Ok(quote! {
        #declaration
        #[allow(clippy::too_many_arguments, clippy::wrong_self_convention, clippy::new_ret_no_self)]
        #block
        const _: () = {
            use ::krait_object::{Obj, PyResult};
            use ::krait_object::class::{Payload, Slot, SlotFn};
            use ::krait_object::native::{self, FromArg, IntoResult, Member, MemberKind, Parameter, Outcome};
            #[allow(non_snake_case)]
            impl #owner { #(#wrappers)* }
            impl native::Members for #owner {
                const MEMBERS: &'static [Member] = &[#(#members),*];
            }
        };
    })
}

fn member(
    function: &mut ImplItemFn,
    class: Option<&TokenStream>,
    wrappers: &mut Vec<TokenStream>,
) -> syn::Result<TokenStream> {
    let ident = function.sig.ident.clone();
    let mut role = if class.is_some() { "method" } else { "function" }.to_owned();
    let mut renamed = None;
    let mut fills_slot = true;
    for attribute in function.attrs.extract_if(.., |attribute| attribute.path().is_ident("py")) {
        attribute.parse_nested_meta(|option| {
            match option.path.require_ident()?.to_string().as_str() {
                "name" => renamed = Some(option.value()?.parse::<LitStr>()?.value()),
                "beside_slot" => fills_slot = false,
                word @ ("getter" | "member" | "setter" | "classmethod" | "staticmethod" | "constant") => {
                    role = word.to_owned()
                }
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
    // A wrapper has a name, so that profiles and the linker can tell it from the others.
    let wrapper = format_ident!("py_{}", ident);
    let mut wrap = |parameters: TokenStream, result: TokenStream, body: TokenStream| {
        wrappers.push(quote!(fn #wrapper(#parameters) -> PyResult<#result> { #body }));
        quote!(Self::#wrapper)
    };
    match role.as_str() {
        "constant" => return entry("", quote!(MemberKind::Constant(|| Self::#ident().into_result()))),
        "getter" | "member" => {
            let getter = wrap(quote!(this: &Obj), quote!(Obj), quote!(Self::#ident(#this).into_result()));
            let kind = if role == "getter" { quote!(Getter) } else { quote!(Field) };
            return entry("", quote!(MemberKind::#kind(#getter)));
        }
        "setter" => {
            let value = convert(quote!(value));
            let value = match parameters.first().map(|parameter| type_head(&parameter.ty)).as_deref() {
                Some("Option") => quote!(match value { Some(value) => Some(#value), None => None }),
                _ => quote!({ let value = native::not_deleted(value, #name)?; #value }),
            };
            let setter = wrap(
                quote!(this: &Obj, value: Option<&Obj>),
                quote!(()),
                quote!(Self::#ident(#this, #value).outcome()),
            );
            return entry("", quote!(MemberKind::Setter(#setter)));
        }
        _ => {}
    }
    let slot = |function: TokenStream| quote!(MemberKind::Slot(Slot::defined_by(#name), #function));
    if role == "method"
        && fills_slot
        && let Some(kind) = fixed_slot(&name)
    {
        let (a, b) = (convert(quote!(a)), convert(quote!(b)));
        let (parameters, arguments) = match kind {
            "Binary" | "Contains" => (quote!(a: &Obj), a),
            "Ternary" => (quote!(a: &Obj, b: &Obj), quote!(#a, #b)),
            "Get" => (quote!(a: Option<&Obj>, b: Option<&Obj>), quote!(a, b)),
            "Compare" => (quote!(a: &Obj, b: ::krait_object::protocol::CompareOp), quote!(#a, b)),
            _ => (quote!(), quote!()),
        };
        let (result, finish) = match kind {
            "Len" => (quote!(usize), quote!(outcome)),
            "Hash" => (quote!(i64), quote!(outcome)),
            "Bool" | "Contains" => (quote!(bool), quote!(outcome)),
            "Next" => (quote!(Option<Obj>), quote!(outcome)),
            _ => (quote!(Obj), quote!(into_result)),
        };
        let function = wrap(quote!(this: &Obj, #parameters), result, quote!(Self::#ident(#this, #arguments).#finish()));
        let kind = format_ident!("{kind}");
        return entry("", slot(quote!(SlotFn::#kind(#function))));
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
    let body = wrap(quote!(this: &Obj, args: native::Args<'_>), quote!(Obj), quote!(#prologue #call.into_result()));
    let kind = match (role.as_str(), name.as_str()) {
        ("method", "__new__" | "__init__" | "__call__") => slot(quote!(SlotFn::Call(#body))),
        ("classmethod", _) => quote!(MemberKind::ClassMethod(#body)),
        ("method", _) => quote!(MemberKind::Method(#body)),
        _ => quote!(MemberKind::Function(#body)),
    };
    entry(&format!("({})", signature.join(", ")), kind)
}

/// The kind of slot function for a special method with a fixed number of operands.
fn fixed_slot(name: &str) -> Option<&'static str> {
    const OPERATORS: [&str; 13] =
        ["add", "and", "floordiv", "lshift", "matmul", "mul", "mod", "or", "rshift", "sub", "truediv", "xor", "divmod"];
    Some(match name.strip_prefix("__")?.strip_suffix("__")? {
        "repr" | "str" | "iter" | "neg" | "pos" | "abs" | "invert" | "int" | "float" | "index" | "await" | "aiter"
        | "anext" | "del" => "Unary",
        "getitem" | "delitem" | "getattribute" | "getattr" | "delattr" | "delete" | "concat" | "repeat" | "iconcat"
        | "irepeat" | "ipow" => "Binary",
        "setitem" | "setattr" | "set" | "pow" | "rpow" => "Ternary",
        "get" => "Get",
        "len" => "Len",
        "hash" => "Hash",
        "bool" => "Bool",
        "contains" => "Contains",
        "next" => "Next",
        "richcmp" => "Compare",
        word if OPERATORS.contains(&word) => "Binary",
        word if word.strip_prefix(['r', 'i']).is_some_and(|operator| OPERATORS.contains(&operator)) => "Binary",
        _ => return None,
    })
}
