//! Puts together the two files that the library includes.

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::BuildError;
use super::convert::conversions;
use super::prune::{Node, Pruned};
use super::shared::{Clash, Shared};
use super::sources::{Digest, Pin, Version};
use super::types::Types;

/// An expression of type `&[schema::Pin]`.
pub(super) fn pins(versions: &[Pruned<'_>]) -> String {
    let pins = versions.iter().map(|Pruned { version: Version { pin, built_from, schema, .. }, tables, .. }| {
        let Pin { version, release, commit, sha256: Digest(sha256), shape_sha256: Digest(shape_sha256) } = pin;
        let schema = schema.to_string();
        let defaults = tables.defaults.iter().map(|(path, default)| quote!((#path, #default)));
        let terms = tables.terms.iter().map(|(path, names)| quote!((#path, &[#(#names),*])));
        quote! {
            Pin {
                version: #version, release: #release, commit: #commit,
                sha256: Digest([#(#sha256),*]), shape_sha256: Digest([#(#shape_sha256),*]),
                built_from: #built_from, schema: #schema, defaults: &[#(#defaults),*], terms: &[#(#terms),*],
            }
        }
    });
    quote!(&[#(#pins),*]).to_string()
}

/// The shared structs, then each version's module and reader. Versions that keep the same things share those.
pub(super) fn trace(versions: &[Pruned<'_>], types: &[Types]) -> Result<String, BuildError> {
    let mut shared = Shared::default();
    for (pruned, types) in versions.iter().zip(types) {
        (shared.admit("Session", types, &types.session))
            .and_then(|()| shared.admit("TraceEvent", types, &types.event))
            .map_err(|Clash(field)| BuildError::TypesDiffer { version: pruned.version.pin.version.clone(), field })?;
    }
    let (mut code, mut readers, mut written) = (quote!(#shared), Vec::new(), BTreeMap::new());
    for (pruned, types) in versions.iter().zip(types) {
        let (module, by_typify, mut constants) = (&types.module, types.space.to_stream(), TokenStream::new());
        let kept = kept(&pruned.session, &constant("session"), &mut constants);
        let first = *written.entry(quote!(#by_typify #constants).to_string()).or_insert(module);
        let reader = constant(&first.to_string());
        if first == module {
            let [session, event] = [&types.session, &types.event].map(|id| types.get(id).ident());
            let conversions = conversions(types, &shared)?;
            code.extend(quote! {
                /// This module is typify's output, unedited.
                mod #module { #by_typify }
                #conversions
                const #reader: Reader = {
                    #constants
                    Reader::of::<#module::#session, #module::#event>(&#kept)
                };
            });
        }
        readers.push(reader);
    }
    code.extend(quote! {
        /// The reader of each pin, in the same order.
        pub(super) const READERS: &[Reader] = &[#(#readers),*];
    });
    Ok(prettyplease::unparse(&syn::parse2(code)?))
}

/// An expression of type `trace::Kept`. Each object is a constant of its own, which keeps the code flat enough to review.
fn kept(Node { rules, inside, .. }: &Node, name: &Ident, constants: &mut TokenStream) -> TokenStream {
    let (expected, check, keys) = (rules.describe(), rules.check(), inside.keys());
    let values = inside.iter().map(|(key, node)| kept(node, &constant(&format!("{name}_{key}")), constants));
    let value = quote!(Kept::new(#expected, #check, &[#((#keys, #values)),*]));
    if inside.is_empty() || inside.contains_key("*") {
        return value;
    }
    constants.extend(quote!(const #name: Kept = #value;));
    quote!(#name)
}

fn constant(name: &str) -> Ident {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format_ident!("{}", words.join("_").to_uppercase())
}
