//! Expands `#[py_class]` into a static type object and its `Payload` implementation.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{DeriveInput, Expr, Ident, LitStr, Token};

#[derive(Default)]
struct Options {
    name: String,
    flags: Vec<TokenStream>,
    overrides: Vec<TokenStream>,
    base: Option<syn::Type>,
    symbol: Option<LitStr>,
    no_methods: bool,
    manual_trace: bool,
}

fn parse_options(input: ParseStream) -> syn::Result<Options> {
    let mut options = Options { name: input.parse::<LitStr>()?.value(), ..Options::default() };
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        let key: Ident = input.parse()?;
        input.parse::<Option<Token![=]>>()?;
        match key.to_string().as_str() {
            "subclassable" => options.flags.push(quote!(flags::BASE_TYPE)),
            "dict" => options.flags.push(quote!(flags::HAS_DICT)),
            "weakref" => options.flags.push(quote!(flags::WEAKREFABLE)),
            "sequence" => options.flags.push(quote!(flags::SEQUENCE)),
            "mapping" => options.flags.push(quote!(flags::MAPPING)),
            "collectable" => options.flags.push(quote!(flags::COLLECTABLE)),
            "no_methods" => options.no_methods = true,
            "manual_trace" => options.manual_trace = true,
            "base" => options.base = Some(input.parse()?),
            "symbol" => options.symbol = Some(input.parse()?),
            "passes_for" => options
                .overrides
                .push(input.parse::<syn::Type>().map(|other| quote!(base: Some(<#other as Payload>::static_type)))?),
            "flags" => options.flags.push(input.parse::<Expr>().map(|flags| quote!(#flags))?),
            "reserve" | "dealloc" => options.overrides.push(input.parse::<Expr>().map(|value| quote!(#key: #value))?),
            _ => return Err(syn::Error::new(key.span(), "unknown class option")),
        }
    }
    Ok(options)
}

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Options { name, mut flags, mut overrides, base, symbol, no_methods, manual_trace } =
        parse_options.parse2(options)?;
    let item: DeriveInput = syn::parse2(item)?;
    let payload = &item.ident;
    let own_flags = quote!(0 #(| #flags)*);
    if let Some(base) = &base {
        let first = if let syn::Data::Struct(data) = &item.data { data.fields.iter().next() } else { None };
        if first
            .is_none_or(|field| quote!(#base).to_string() != quote::ToTokens::to_token_stream(&field.ty).to_string())
        {
            return Err(syn::Error::new_spanned(base, "the base must be the first field"));
        }
        flags.push(quote!(<#base as Payload>::FLAGS & flags::INHERITED));
        overrides.push(quote!(base: Some(<#base as Payload>::static_type)));
    }
    if !no_methods {
        overrides.push(quote!(members: <#payload as ::krait_object::native::Members>::MEMBERS));
    }
    let doc = crate::doc_of(&item.attrs);
    let export = symbol.map(|symbol| quote!(#[unsafe(export_name = #symbol)]));
    let trace = (!manual_trace).then(|| crate::trace::expand(&item));
    Ok(quote! {
        #[repr(C)]
        #item
        #trace
        const _: () = {
            use ::krait_object::class::{ClassDef, Payload, StaticType, flags};
            #export
            static CLASS: StaticType = StaticType::new(ClassDef { #(#overrides,)* ..ClassDef::of::<#payload>(#name, #doc) });
            unsafe impl Payload for #payload {
                const FLAGS: u64 = flags::complete::<Self>(0 #(| #flags)*);
                const FAMILY: u64 = (#own_flags) & flags::FAMILIES;
                #[inline(always)]
                fn static_type() -> &'static StaticType { &CLASS }
            }
        };
    })
}
