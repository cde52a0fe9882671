//! Says what each keyword of a plain schema requires, as a statement.

use serde_json::Value;

use super::kind::Kind;
use super::term::{Id, Term, Terms};
use crate::schema::document::held_by;

const SCALARS: [&str; 6] = ["exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum", "multipleOf", "pattern"];
/// An `unevaluated` keyword is spelt out for each combination of the branches that it can see.
const MAX_BRANCHES: usize = 8;

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(name, inner)| (name.as_str(), inner))
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a count is whole and not negative")]
fn count(value: &Value) -> Option<usize> {
    value.as_f64().map(|count| count as usize)
}

fn tuple_length(schema: &Value) -> usize {
    schema["prefixItems"].as_array().map_or(0, Vec::len)
}

impl Terms<'_> {
    pub(super) fn definition(&self, side: usize, reference: &str) -> Id {
        self.schema(side, self.sides[side].target(reference))
    }

    pub(super) fn schema(&self, side: usize, schema: &Value) -> Id {
        if let Some(id) = self.compiled.borrow().get(&std::ptr::from_ref(schema)) {
            return *id;
        }
        let keywords = entries(schema).map(|(keyword, _)| self.keyword(side, schema, keyword));
        let id = if *schema == false { Id::FALSE } else { self.all(keywords) };
        self.compiled.borrow_mut().insert(schema, id);
        id
    }

    /// What one keyword of `schema` requires. `then`, `minContains` and the like count with the keyword they serve.
    pub(super) fn keyword(&self, side: usize, schema: &Value, keyword: &str) -> Id {
        let value = &schema[keyword];
        let inner = |schema| self.schema(side, schema);
        let parts = || list(value).iter().map(inner);
        let required =
            |names| self.add(Term::Required(list(names).iter().filter_map(Value::as_str).map(String::from).collect()));
        let least = |kind| self.add(Term::MinLength(kind, count(value).unwrap_or(0)));
        let most = |kind| self.add(Term::MaxLength(kind, count(value).unwrap_or(usize::MAX)));
        let if_present = |name, then| self.any([self.property(name, Id::FALSE), then]);
        match keyword {
            "$ref" if let Some(reference) = value.as_str() => {
                self.add(Term::Reference(if self.unchanged.contains(reference) { 0 } else { side }, reference.into()))
            }
            "$dynamicRef" => self.add(Term::Opaque(value)),
            "type" => self.kinds(Kind::named(list(value))),
            "enum" => self.values(list(value)),
            "const" => self.values([value]),
            "allOf" => self.all(parts()),
            "anyOf" => self.any(parts()),
            "oneOf" => self.exactly_one(&parts().collect::<Vec<_>>())[0],
            "not" => !inner(value),
            "if" => self.all([
                self.any([!inner(value), inner(&schema["then"])]),
                self.any([inner(value), inner(&schema["else"])]),
            ]),
            "minLength" => least(Kind::Text),
            "maxLength" => most(Kind::Text),
            "minItems" => least(Kind::Array),
            "maxItems" => most(Kind::Array),
            "minProperties" => least(Kind::Object),
            "maxProperties" => most(Kind::Object),
            "required" => required(value),
            "properties" => {
                self.add(Term::Properties(entries(value).map(|(name, schema)| (name.into(), inner(schema))).collect()))
            }
            "patternProperties" | "additionalProperties" => self.all(
                self.key_rules(schema, keyword)
                    .into_iter()
                    .map(|(keys, value)| self.add(Term::Members { keys, value: inner(value) })),
            ),
            "propertyNames" => self.add(Term::Members { keys: !inner(value), value: Id::FALSE }),
            "dependentRequired" => self.all(entries(value).map(|(name, names)| if_present(name, required(names)))),
            "dependentSchemas" => self.all(entries(value).map(|(name, schema)| if_present(name, inner(schema)))),
            "prefixItems" => self.all(parts().enumerate().map(|(index, item)| self.add(Term::Item(index, item)))),
            "items" => self.add(Term::Items(tuple_length(schema), inner(value))),
            "uniqueItems" if *value == true => self.add(Term::Unique),
            "contains" => {
                let at_least = |least| self.add(Term::Contains(least, inner(value)));
                let at_most = |most: usize| self.any([!self.kinds([Kind::Array]), !at_least(most.saturating_add(1))]);
                self.all([
                    at_least(count(&schema["minContains"]).unwrap_or(1)),
                    count(&schema["maxContains"]).map_or(Id::TRUE, at_most),
                ])
            }
            "unevaluatedProperties" | "unevaluatedItems" => {
                self.unevaluated(side, schema, keyword).unwrap_or_else(|| self.add(Term::Opaque(value)))
            }
            _ => SCALARS
                .iter()
                .find(|known| **known == keyword)
                .map_or(Id::TRUE, |keyword| self.add(Term::Scalar(keyword, value.clone()))),
        }
    }

    /// That exactly one of the parts holds, and that none does. Halving keeps this linear in their number.
    fn exactly_one(&self, parts: &[Id]) -> [Id; 2] {
        match parts {
            [] => [Id::FALSE, Id::TRUE],
            [only] => [*only, !*only],
            _ => {
                let mut sorted = parts.to_vec();
                sorted.sort();
                let halves = <[_; 2]>::from(sorted.split_at(parts.len() / 2));
                let [[one_left, none_left], [one_right, none_right]] = halves.map(|half| self.exactly_one(half));
                [
                    self.any([self.all([one_left, none_right]), self.all([none_left, one_right])]),
                    self.all([none_left, none_right]),
                ]
            }
        }
    }

    pub(super) fn pattern(&self, pattern: &str) -> Id {
        self.add(Term::Scalar("pattern", pattern.into()))
    }

    /// The keys that `properties` or `patternProperties` speaks for.
    fn described_keys(&self, schema: &Value) -> Id {
        let patterns = entries(&schema["patternProperties"]).map(|(pattern, _)| self.pattern(pattern));
        self.any(patterns.chain([self.names(entries(&schema["properties"]).map(|(name, _)| name))]))
    }

    /// The keys that `patternProperties` or `additionalProperties` applies to, each with the schema of their values.
    pub(super) fn key_rules<'v>(&self, schema: &'v Value, keyword: &str) -> Vec<(Id, &'v Value)> {
        if keyword == "additionalProperties" {
            return vec![(!self.described_keys(schema), &schema[keyword])];
        }
        entries(&schema[keyword]).map(|(pattern, value)| (self.pattern(pattern), value)).collect()
    }

    fn unevaluated(&self, side: usize, schema: &Value, keyword: &str) -> Option<Id> {
        let is_for_items = keyword == "unevaluatedItems";
        let mut seen = Vec::new();
        self.in_view(side, schema, Id::TRUE, &mut seen)?;
        let takes_all = |part: &Value| {
            part.get(if is_for_items { "items" } else { "additionalProperties" }).is_some()
                || !std::ptr::eq(part, schema) && part.get(keyword).is_some()
        };
        let evaluating: &[_] =
            if is_for_items { &["prefixItems", "contains"] } else { &["properties", "patternProperties"] };
        seen.retain(|(_, part)| takes_all(part) || evaluating.iter().any(|keyword| part.get(keyword).is_some()));
        let (always, branches): (Vec<_>, Vec<_>) = seen.into_iter().partition(|(condition, _)| *condition == Id::TRUE);
        // The drafts disagree on whether `contains` evaluates an item.
        if branches.len() > MAX_BRANCHES
            || is_for_items && always.iter().chain(&branches).any(|(_, part)| part.get("contains").is_some())
        {
            return None;
        }
        let value = self.schema(side, &schema[keyword]);
        Some(self.any((0..1_usize << branches.len()).map(|chosen| {
            let taken = branches.iter().enumerate().filter(|(index, _)| chosen >> index & 1 == 1);
            let (conditions, parts): (Vec<_>, Vec<_>) = taken.map(|(_, branch)| branch).chain(&always).copied().unzip();
            let rest = if parts.iter().any(|part| takes_all(part)) {
                Id::TRUE
            } else if is_for_items {
                self.add(Term::Items(parts.into_iter().map(tuple_length).max().unwrap_or(0), value))
            } else {
                self.add(Term::Members {
                    keys: !self.any(parts.into_iter().map(|part| self.described_keys(part))),
                    value,
                })
            };
            self.all(conditions.into_iter().chain([rest]))
        })))
    }

    /// Gathers the schemas that an `unevaluated` keyword sees, each with the condition under which it counts.
    fn in_view<'v>(
        &'v self,
        side: usize,
        schema: &'v Value,
        condition: Id,
        seen: &mut Vec<(Id, &'v Value)>,
    ) -> Option<()> {
        seen.push((condition, schema));
        for (keyword, value) in entries(schema) {
            let test = || schema.get("if").map(|test| self.schema(side, test));
            let parts = held_by(keyword, value).into_iter();
            let parts: Vec<_> = match keyword {
                "$dynamicRef" => return None,
                "$ref" => vec![(Id::TRUE, self.sides[side].target(value.as_str()?))],
                "allOf" => parts.map(|part| (Id::TRUE, part)).collect(),
                "anyOf" | "oneOf" | "if" => parts.map(|part| (self.schema(side, part), part)).collect(),
                "then" => test().map(|test| (test, value)).into_iter().collect(),
                "else" => test().map(|test| (!test, value)).into_iter().collect(),
                "dependentSchemas" => {
                    entries(value).map(|(name, part)| (!self.property(name, Id::FALSE), part)).collect()
                }
                _ => continue,
            };
            for (further, part) in parts {
                self.in_view(side, part, self.all([condition, further]), seen)?;
            }
        }
        Some(())
    }
}
