//! Derives `Trace` field by field.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Fields};

pub fn expand(item: &DeriveInput) -> TokenStream {
    let variants: Vec<(TokenStream, &Fields)> = match &item.data {
        Data::Struct(data) => vec![(quote!(Self), &data.fields)],
        Data::Enum(data) => {
            let path = |name| quote!(Self::#name);
            data.variants.iter().map(|variant| (path(&variant.ident), &variant.fields)).collect()
        }
        Data::Union(_) => return quote!(compile_error!("a union cannot be traced");),
    };
    let visit = |method: TokenStream, extra: TokenStream| {
        let arms = variants.iter().map(|(path, fields)| {
            let members = fields.members();
            let names: Vec<_> = (0..fields.len()).map(|index| format_ident!("field{index}")).collect();
            let types = fields.iter().map(|field| &field.ty);
            quote!(#path { #(#members: #names),* } => { #(Probe::<#types>::#method(#names #extra);)* })
        });
        quote!(match self { #(#arms)* })
    };
    let trace = visit(quote!(trace), quote!(, visit));
    let break_cycles = visit(quote!(break_cycles), quote!());
    let break_cycles_mut = visit(quote!(break_cycles_mut), quote!());
    let types = variants.iter().flat_map(|(_, fields)| fields.iter().map(|field| &field.ty));
    let name = &item.ident;
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    quote! {
        const _: () = {
            use ::krait_object::memory::trace::{Probe, Untraced as _, Visitor};
            unsafe impl #parameters ::krait_object::memory::trace::Trace for #name #arguments #bounds {
                const HOLDS_OBJECTS: bool = false #(|| Probe::<#types>::HOLDS_OBJECTS)*;
                fn trace(&self, visit: &mut Visitor<'_>) { #trace }
                fn break_cycles(&self) { #break_cycles }
                fn break_cycles_mut(&mut self) { #break_cycles_mut }
            }
        };
    }
}
