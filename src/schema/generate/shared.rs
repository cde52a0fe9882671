//! The plain structs that every version's types turn into, so that the profile is written once.

use std::collections::BTreeMap;
use std::mem::discriminant;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use typify::{TypeDetails, TypeId};

use super::types::{NUMBER, Types};

/// Every field that any version keeps, by the name of its struct and its own.
#[derive(Default)]
pub(super) struct Shared(pub(super) BTreeMap<String, BTreeMap<String, Field>>);

#[derive(Clone)]
pub(super) struct Field {
    pub(super) shape: Shape,
    /// Whether every version requires it.
    pub(super) is_required: bool,
}

/// A type without its rules.
#[derive(Clone)]
pub(super) enum Shape {
    Boolean,
    Integer,
    Number,
    Text,
    /// A text that is an enum in every version.
    Term,
    List(Box<Self>),
    Map(Box<Self>),
    Struct(String),
}

/// A field that has another type than in an earlier version.
pub(super) struct Clash(pub(super) String);

impl Shared {
    /// Widens the struct `name`, and those that it holds, to take the values of a version's own struct.
    pub(super) fn admit(&mut self, name: &str, types: &Types, own: &TypeId) -> Result<(), Clash> {
        let known = self.0.get(name).cloned();
        let mut fields = BTreeMap::new();
        for (key, (id, is_required)) in fields_of(types, own) {
            let earlier = known.as_ref().and_then(|known| known.get(&key));
            let shape = self.shape(types, &id, earlier.map(|field| &field.shape), &format!("{name}.{key}"))?;
            let was_required = earlier.map_or(known.is_none(), |field| field.is_required);
            fields.insert(key, Field { shape, is_required: is_required && was_required });
        }
        for (key, Field { shape, .. }) in known.unwrap_or_default() {
            fields.entry(key).or_insert(Field { shape, is_required: false });
        }
        self.0.insert(name.into(), fields);
        Ok(())
    }

    fn shape(&mut self, types: &Types, id: &TypeId, earlier: Option<&Shape>, field: &str) -> Result<Shape, Clash> {
        let (own, inner) = (types.get(id), earlier.and_then(Shape::inner));
        let shape = match own.details() {
            TypeDetails::Struct(_) => {
                // The oldest version names the struct, so that renaming a definition does not touch the profile.
                let name = if let Some(Shape::Struct(name)) = earlier { name.clone() } else { own.name() };
                self.admit(&name, types, id)?;
                Shape::Struct(name)
            }
            TypeDetails::Vec(item) => Shape::List(self.shape(types, &item, inner, field)?.into()),
            TypeDetails::Map(_, value) => Shape::Map(self.shape(types, &value, inner, field)?.into()),
            TypeDetails::Builtin("bool") => Shape::Boolean,
            TypeDetails::Builtin(NUMBER) => Shape::Number,
            TypeDetails::Builtin(_) => Shape::Integer,
            TypeDetails::Enum(_) if matches!(earlier, None | Some(Shape::Term)) => Shape::Term,
            // Pruning leaves nothing else but plain and checked strings.
            _ => Shape::Text,
        };
        match (earlier, &shape) {
            (Some(Shape::Term), Shape::Text) => Ok(shape),
            (Some(earlier), _) if discriminant(earlier) != discriminant(&shape) => Err(Clash(field.into())),
            _ => Ok(shape),
        }
    }
}

impl Shape {
    pub(super) fn inner(&self) -> Option<&Self> {
        if let Self::List(inner) | Self::Map(inner) = self { Some(inner) } else { None }
    }
}

/// The type of each field of one of typify's structs, without any `Option`, and whether the field is required.
pub(super) fn fields_of(types: &Types, id: &TypeId) -> BTreeMap<String, (TypeId, bool)> {
    let own = types.get(id);
    let TypeDetails::Struct(object) = own.details() else { return BTreeMap::new() };
    let fields = object.properties().map(|(name, id)| match types.get(&id).details() {
        TypeDetails::Option(inner) => (name.into(), (inner, false)),
        _ => (name.into(), (id, true)),
    });
    fields.collect()
}

impl ToTokens for Shared {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for (name, fields) in &self.0 {
            let fields = fields.iter().map(|(name, Field { shape, is_required })| {
                let name = format_ident!("{name}");
                if *is_required { quote!(pub #name: #shape) } else { quote!(pub #name: Option<#shape>) }
            });
            let name = format_ident!("{name}");
            tokens.extend(quote!(pub struct #name { #(#fields),* }));
        }
    }
}

impl ToTokens for Shape {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Boolean => quote!(bool),
            Self::Integer => quote!(i64),
            Self::Number => quote!(Number),
            Self::Text => quote!(String),
            Self::Term => quote!(Term),
            Self::List(item) => quote!(Vec<#item>),
            Self::Map(value) => quote!(BTreeMap<String, #value>),
            Self::Struct(name) => format_ident!("{name}").into_token_stream(),
        });
    }
}
