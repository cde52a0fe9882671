//! Puts together the two files that the library includes.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use serde_json::{Value, from_value, json};
use syn::{Expr, Item, ItemEnum, MetaNameValue};
use typify::TypeSpace;

use super::BuildError;
use super::prune::{Node, Pruned};
use super::rules::Subject;
use super::sources::{Digest, Pin, Version};
use super::types::{SESSION, Shared, each_keyword, struct_name};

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

/// typify's types, then what each version says beyond them. Versions that keep the same things share that.
pub(super) fn trace(versions: &[Pruned<'_>]) -> Result<String, BuildError> {
    let shared = Shared::of(versions)?;
    let mut writer = Writer { space: shared.typify()?, shared: &shared, constants: TokenStream::new() };
    let items = syn::parse2::<syn::File>(writer.space.to_stream())?.items;
    let terms = items.iter().filter_map(|item| if let Item::Enum(names) = item { Some(term(names)) } else { None });

    let (root, mut kept) = (json!({"$ref": format!("#/$defs/{SESSION}")}), Vec::<TokenStream>::new());
    for (index, Pruned { version, session, .. }) in versions.iter().enumerate() {
        kept.push(match versions[..index].iter().position(|earlier| earlier.session == *session) {
            Some(same) => kept[same].clone(),
            None => writer.kept(session, &root, &constant(&format!("v{}", version.pin.version)))?,
        });
    }
    let Writer { space, constants, .. } = writer;
    Ok(prettyplease::unparse(&syn::parse2(quote! {
        /// This module is typify's output, unedited.
        pub(super) mod types { #space }
        #(#terms)*
        #constants
        /// What each pin keeps, in the same order.
        pub(super) const KEPT: &[Kept] = &[#(#kept),*];
    })?))
}

/// Each term is a constant, so a value that a record could not hold fails the build.
fn term(ItemEnum { ident: name, variants, .. }: &ItemEnum) -> TokenStream {
    let arms = variants.iter().map(|variant| {
        let ident = &variant.ident;
        let rename = variant.attrs.iter().find_map(|attr| attr.parse_args::<MetaNameValue>().ok());
        let spelling: Expr = rename.map_or_else(|| syn::parse_quote!(stringify!(#ident)), |rename| rename.value);
        quote!(types::#name::#ident => const { Term::listed(#spelling) })
    });
    quote! {
        impl From<types::#name> for Term {
            fn from(value: types::#name) -> Self {
                match value { #(#arms),* }
            }
        }
    }
}

struct Writer<'a> {
    shared: &'a Shared,
    space: TypeSpace,
    constants: TokenStream,
}

impl Writer<'_> {
    /// An expression of type `trace::Kept`, for a value that is read into the type of the schema `shared`. Each object
    /// is a constant of its own, which keeps the code flat enough to review.
    fn kept(
        &mut self,
        Node { rules, inside, .. }: &Node,
        shared: &Value,
        name: &Ident,
    ) -> Result<TokenStream, BuildError> {
        let check = if rules.subject == Subject::Text && rules.schema != *shared {
            // Another version allows more, so typify makes a type that only checks this one's text.
            let own = self.space.add_type_with_name(&from_value(rules.schema.clone())?, Some(name.to_string()))?;
            let own = self.space.get_type(&own)?.ident();
            quote!(Some(|json| serde_json::from_str::<#own>(json).is_ok()))
        } else {
            rules.check()
        };
        let fields = struct_name(shared).map(|name| &self.shared.0[name]);
        let (mut members, mut required) = (Vec::new(), Vec::new());
        for (key, node) in inside {
            let field = fields.map(|fields| &fields[key]);
            let schema = field.map_or(&shared[each_keyword(shared)], |field| &field.schema);
            let value = self.kept(node, schema, &constant(&format!("{name}_{key}")))?;
            members.push(quote!((#key, #value)));
            required.extend(field.filter(|field| node.is_required && !field.is_required).map(|_| key));
        }
        let expected = rules.describe();
        let value = quote!(Kept::new(#expected, #check, &[#(#members),*]));
        if fields.is_none() {
            return Ok(value);
        }
        self.constants.extend(quote!(const #name: Kept = #value.requiring(&[#(#required),*]);));
        Ok(quote!(#name))
    }
}

fn constant(name: &str) -> Ident {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format_ident!("{}", words.join("_").to_uppercase())
}
