//! Reads a JSON object that a person has written, and says which key is wrong.

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use crate::base::canonical::ObjectOnly;
use crate::base::text::excerpt;

/// Each key that a file may have, and what its value must be.
pub(crate) type Keys = [(&'static str, &'static str)];

/// The reason for a refusal quotes no value, since one may be a secret.
pub(crate) fn parse_object<T: DeserializeOwned>(text: &str, keys: &Keys) -> Result<T, String> {
    let mut json = serde_json::Deserializer::from_str(text);
    let object =
        serde_path_to_error::deserialize(ObjectOnly(&mut json)).map_err(|error| match error.path().iter().next() {
            _ if !error.inner().is_data() => error.inner().to_string(),
            Some(Segment::Map { key }) if let Some((_, kind)) = keys.iter().find(|(name, _)| name == key) => {
                format!("`{key}` must be {kind}")
            }
            Some(Segment::Map { key }) => {
                let names: Vec<_> = keys.iter().map(|(name, _)| *name).collect();
                format!("`{}` is an unknown key; the keys are {}", excerpt(key), names.join(", "))
            }
            _ => "it must be a JSON object with no duplicate key".into(),
        })?;
    json.end().map(|()| object).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use schemars::schema_for;

    use crate::base::project::Settings;
    use crate::claims::Policy;

    #[test]
    fn every_key_of_the_settings_and_the_policy_is_described() {
        for (schema, keys) in [(schema_for!(Settings), Settings::KEYS), (schema_for!(Policy), Policy::KEYS)] {
            let declared = schema.as_value()["properties"].as_object().unwrap().keys().map(String::as_str);
            assert_eq!(declared.collect::<BTreeSet<_>>(), keys.iter().map(|(name, _)| *name).collect());
        }
    }
}
