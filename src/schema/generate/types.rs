//! Runs typify on one version's pruned schema. Its output is used as it comes.

use proc_macro2::Ident;
use quote::format_ident;
use serde_json::{from_value, json};
use typify::{Type, TypeId, TypeSpace, TypeSpaceSettings};

use super::BuildError;
use super::prune::Pruned;

/// It stands in for `f64`, which would lose the difference between `-29` and `-29.0`.
pub(super) const NUMBER: &str = "crate::trace::wire::Number";

/// The structs, enums and checked strings of one version.
pub(super) struct Types {
    pub(super) module: Ident,
    pub(super) space: TypeSpace,
    pub(super) session: TypeId,
    pub(super) event: TypeId,
}

impl Types {
    pub(super) fn of(pruned: &Pruned<'_>) -> Result<Self, BuildError> {
        let mut settings = TypeSpaceSettings::default();
        settings.with_map_type("::std::collections::BTreeMap");
        settings.with_conversion(from_value(json!({"type": "number"}))?, NUMBER, std::iter::empty());

        let mut space = TypeSpace::new(&settings);
        space.add_root_schema(from_value(json!({"$defs": pruned.tables.definitions}))?)?;
        let session = space.add_type_with_name(&from_value(pruned.session.schema.clone())?, Some("Session".into()))?;
        let event = space.add_type_with_name(&from_value(pruned.event_schema.clone())?, Some("TraceEvent".into()))?;

        let version = pruned.version.pin.version.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Ok(Self { module: format_ident!("v{version}"), space, session, event })
    }

    pub(super) fn get(&self, id: &TypeId) -> Type<'_> {
        self.space.get_type(id).expect("the id is of this space")
    }
}
