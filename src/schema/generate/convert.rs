//! Writes the `From` impls that move one version's values into the shared structs.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Expr, Item, ItemEnum, MetaNameValue};
use typify::{TypeDetails, TypeId};

use super::shared::{Field, Shape, Shared, fields_of};
use super::types::{NUMBER, Types};

pub(super) fn conversions(types: &Types, shared: &Shared) -> syn::Result<TokenStream> {
    let mut writer = Writer { types, shared, impls: BTreeMap::new(), terms: BTreeSet::new() };
    writer.write_impl(&types.session, "Session");
    writer.write_impl(&types.event, "TraceEvent");
    let structs = writer.impls.values();
    let items = syn::parse2::<syn::File>(types.space.to_stream())?.items;
    let enums = items.iter().filter_map(|item| match item {
        Item::Enum(own) if writer.terms.contains(&own.ident.to_string()) => Some(term(types, own)),
        _ => None,
    });
    Ok(quote!(#(#structs)* #(#enums)*))
}

struct Writer<'a> {
    types: &'a Types,
    shared: &'a Shared,
    /// By the names of the two structs, as one may be met at several places.
    impls: BTreeMap<(String, String), TokenStream>,
    /// The enums that become terms. One whose field is any text in another version becomes a text.
    terms: BTreeSet<String>,
}

impl Writer<'_> {
    fn write_impl(&mut self, id: &TypeId, target: &str) {
        let own_fields = fields_of(self.types, id);
        let fields = self.shared.0[target].iter().map(|(name, Field { shape, is_required })| {
            let ident = format_ident!("{name}");
            let value = match own_fields.get(name) {
                None => quote!(None),
                Some((id, true)) => {
                    let field = quote!(own.#ident);
                    let value = self.convert(&field, id, shape).unwrap_or(field);
                    if *is_required { value } else { quote!(Some(#value)) }
                }
                Some((id, false)) => {
                    let map = self.convert(&quote!(value), id, shape).map(|value| quote!(.map(|value| #value)));
                    quote!(own.#ident #map)
                }
            };
            quote!(#ident: #value)
        });
        let fields: Vec<_> = fields.collect();
        let own = self.types.get(id);
        let (module, from, to) = (&self.types.module, own.ident(), format_ident!("{target}"));
        let code = quote! {
            impl From<#module::#from> for #to {
                fn from(own: #module::#from) -> Self {
                    Self { #(#fields),* }
                }
            }
        };
        self.impls.insert((own.name(), target.into()), code);
    }

    /// An expression that gives `value` the shared shape. `None` if it has that already.
    fn convert(&mut self, value: &TokenStream, id: &TypeId, shape: &Shape) -> Option<TokenStream> {
        Some(match (self.types.get(id).details(), shape) {
            (TypeDetails::String | TypeDetails::Builtin("bool" | "i64"), _) => return None,
            (TypeDetails::Builtin(NUMBER), _) => quote!(#value.0),
            // The reader gives no integer that is beyond `i64`.
            (TypeDetails::Builtin(_), _) => quote!(u64::from(#value).cast_signed()),
            (TypeDetails::Vec(id), Shape::List(shape)) => {
                let item = self.convert(&quote!(item), &id, shape)?;
                quote!(#value.into_iter().map(|item| #item).collect())
            }
            (TypeDetails::Map(_, id), Shape::Map(shape)) => {
                let item = self.convert(&quote!(item), &id, shape)?;
                quote!(#value.into_iter().map(|(key, item)| (key, #item)).collect())
            }
            (TypeDetails::Enum(_), Shape::Text) => quote!(#value.to_string()),
            (_, Shape::Term) => {
                self.terms.insert(self.types.get(id).name());
                quote!(#value.into())
            }
            (_, Shape::Struct(target)) => {
                self.write_impl(id, target);
                quote!(#value.into())
            }
            _ => quote!(#value.into()),
        })
    }
}

/// Each term is a constant, so a value that a record could not hold fails the build.
fn term(types: &Types, own: &ItemEnum) -> TokenStream {
    let (module, name) = (&types.module, &own.ident);
    let arms = own.variants.iter().map(|variant| {
        let ident = &variant.ident;
        let rename = variant.attrs.iter().find_map(|attr| attr.parse_args::<MetaNameValue>().ok());
        let spelling: Expr = rename.map_or_else(|| syn::parse_quote!(stringify!(#ident)), |rename| rename.value);
        quote!(#module::#name::#ident => const { Term::listed(#spelling) })
    });
    quote! {
        impl From<#module::#name> for Term {
            fn from(own: #module::#name) -> Self {
                match own { #(#arms),* }
            }
        }
    }
}
