//! Reads a function's parameters, and writes the code that binds and converts a call's arguments.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, LitStr, PatType};

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Positional,
    Named,
    Keyword,
}

/// The code for one function's arguments.
pub struct Binding {
    /// Statements that check `args` and find each parameter's value.
    pub prologue: TokenStream,
    pub arguments: Vec<TokenStream>,
    /// The entries of `__text_signature__`.
    pub signature: Vec<String>,
}

/// The last path segment of a type, or `"[]"` for a slice.
pub fn type_head(ty: &syn::Type) -> String {
    match ty {
        syn::Type::Reference(reference) => match &*reference.elem {
            syn::Type::Slice(_) => "[]".into(),
            _ => "&".into(),
        },
        syn::Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
        _ => String::new(),
    }
}

fn python_spelling(default: &Expr) -> String {
    let text = default.to_token_stream().to_string().replace("- ", "-");
    match text.as_str() {
        "true" => "True".into(),
        "false" => "False".into(),
        _ if text.starts_with('"') || text.parse::<f64>().is_ok() => text,
        _ => "...".into(),
    }
}

pub fn bind(function: &str, class: Option<&TokenStream>, parameters: &mut [&mut PatType]) -> syn::Result<Binding> {
    let (mut arguments, mut signature, mut names) = (Vec::new(), Vec::new(), Vec::new());
    let (mut passing, mut positional_only, mut positional, mut required) = (Passing::Positional, 0u8, 0u8, 0u32);
    let (mut rest, mut keywords, mut slash_at) = (false, false, 0);
    for parameter in parameters {
        let mut name = parameter.pat.to_token_stream().to_string();
        name = name.trim_start_matches("mut ").trim_start_matches("r#").trim_start_matches('_').to_owned();
        let (mut default, mut none, mut raw) = (None::<Expr>, false, false);
        for attribute in parameter.attrs.extract_if(.., |attribute| attribute.path().is_ident("arg")) {
            attribute.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "named" => passing = Passing::Named,
                    "keyword" if passing == Passing::Keyword => {}
                    "keyword" => {
                        passing = Passing::Keyword;
                        signature.push("*".into());
                    }
                    "none" => none = true,
                    "raw" => raw = true,
                    "default" => default = Some(option.value()?.parse()?),
                    "name" => name = option.value()?.parse::<LitStr>()?.value(),
                    _ => return Err(option.error("unknown parameter option")),
                }
                Ok(())
            })?;
        }
        let head = type_head(&parameter.ty);
        match head.as_str() {
            "Args" if raw => {
                arguments.push(quote!(args));
                continue;
            }
            "Args" => {
                let signature = vec!["/".into(), "*args".into(), "**kwargs".into()];
                return Ok(Binding { prologue: quote!(), arguments: vec![quote!(args)], signature });
            }
            "[]" => {
                (rest, passing) = (true, Passing::Keyword);
                signature.push(format!("*{name}"));
                arguments.push(quote!(SIGNATURE.rest(args)));
                continue;
            }
            "Keywords" => {
                keywords = true;
                signature.push(format!("**{name}"));
                arguments.push(quote!(SIGNATURE.other_keywords(args)));
                continue;
            }
            _ => {}
        }
        let index = names.len();
        let convert = quote!(FromArg::from_arg(value, Parameter::new(&SIGNATURE, #index))?);
        let given = if none { quote!(given[#index].filter(|value| !value.is_none())) } else { quote!(given[#index]) };
        if let Some(default) = &default {
            signature.push(format!("{name}={}", python_spelling(default)));
            arguments.push(quote!(match #given { Some(value) => #convert, None => #default }));
        } else if head == "Option" {
            signature.push(format!("{name}={}", if none { "None" } else { "..." }));
            arguments.push(quote!(match #given { Some(value) => Some(#convert), None => None }));
        } else {
            required |= 1 << index;
            signature.push(name.clone());
            arguments.push(quote!({ let value = native::present(given[#index]); #convert }));
        }
        names.push(name);
        positional += u8::from(passing != Passing::Keyword);
        if passing == Passing::Positional {
            positional_only += 1;
            slash_at = signature.len();
        }
    }
    signature.insert(slash_at, "/".into());
    let count = names.len();
    let arms = names.iter().enumerate().skip(positional_only.into()).map(|(index, name)| {
        let name = proc_macro2::Literal::byte_string(name.as_bytes());
        quote!(#name => Some(#index),)
    });
    let position_of = match usize::from(positional_only) == count {
        true => quote!(native::no_position),
        false => quote!(|name| match name { #(#arms)* _ => None }),
    };
    let names = format!("{function} {}", names.join(" "));
    let class = class.map_or(quote!(None), |class| quote!(Some(<#class as Payload>::static_type)));
    let forgiving = matches!(function, "__new__" | "__init__") && usize::from(positional_only) == count && !keywords;
    let forgive = forgiving.then(|| quote!(let args = SIGNATURE.for_constructor(this, args);));
    let prologue = quote! {
        const SIGNATURE: native::Signature = native::Signature {
            names: #names, class: #class, positional_only: #positional_only, positional: #positional,
            required: #required, takes_rest: #rest, takes_keywords: #keywords, position_of: #position_of,
        };
        #forgive
        let given = SIGNATURE.bind::<#count>(args)?;
    };
    Ok(Binding { prologue, arguments, signature })
}
