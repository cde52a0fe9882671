//! Rewrites a schema of any draft as a plain one of draft 2020-12, so that the comparison reads one dialect.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, mpsc};

use jsonschema::{Draft, ReferencingError, Registry, Retrieve, Uri};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::normal::{ANNOTATIONS, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE};
use crate::base::canonical::compact;
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::{excerpt, pointer_step};

/// The drafts that are read, the newest first.
pub(super) const DRAFTS: [(Draft, &str); 5] = [
    (Draft::Draft202012, "2020-12"),
    (Draft::Draft201909, "2019-09"),
    (Draft::Draft7, "7"),
    (Draft::Draft6, "6"),
    (Draft::Draft4, "4"),
];
/// Keywords that only name or store schemas, and have no work left once references are resolved.
const NAMING: &str = "$anchor $defs $dynamicAnchor $id $recursiveAnchor $schema $vocabulary definitions id";
/// The keywords that each draft brought, and that mean the same in every later one.
const INTRODUCED: [(Draft, &str); 5] = [
    (
        Draft::Draft4,
        "additionalProperties allOf anyOf default enum exclusiveMaximum exclusiveMinimum format items maxItems \
         maxLength maxProperties maximum minItems minLength minProperties minimum multipleOf not oneOf pattern \
         patternProperties properties required type uniqueItems",
    ),
    (Draft::Draft6, "const contains propertyNames"),
    (Draft::Draft7, "else if then"),
    (
        Draft::Draft201909,
        "dependentRequired dependentSchemas maxContains minContains unevaluatedItems unevaluatedProperties",
    ),
    (Draft::Draft202012, "prefixItems"),
];
pub(super) const BASE: &str = "json-schema:///";
/// The validator follows references by recursion, so the number of their targets bounds its stack.
const MAX_DEFINITIONS: usize = 10_000;
/// A target that lies inside another is copied, so the rewriting can be larger than the file.
const MAX_COPIED: usize = 1_000_000;

/// A schema of draft 2020-12 in which every `$ref` is `#` or `#/$defs/NAME`, and no keyword is foreign. What the
/// file's own draft ignores is quoted in `$comment`.
#[derive(Debug, Default)]
pub(super) struct Plain {
    pub(super) root: Value,
    /// Each reference, as the definition that holds it and the one that it names.
    pub(super) links: BTreeSet<(String, String)>,
    /// Whether a `$dynamicRef` is left, whose target depends on the way to it.
    pub(super) is_dynamic: bool,
    pub(super) has_descriptions: bool,
    /// What the file defines, by names such as `#/$defs/Order`.
    pub(super) definitions: BTreeMap<String, Definition>,
}

#[derive(Debug)]
pub(super) struct Definition {
    /// Where the file has it.
    pub(super) pointer: String,
    /// Whether the root leads to it.
    pub(super) is_reached: bool,
    /// Its `$ref` in the plain schema, if the root does not lead to it and it was read all the same.
    pub(super) reference: String,
}

impl Definition {
    /// Its `$ref` within the file.
    pub(super) fn fragment(&self) -> String {
        const ESCAPED: &percent_encoding::AsciiSet =
            &NON_ALPHANUMERIC.remove(b'/').remove(b'_').remove(b'-').remove(b'.');
        format!("#{}", utf8_percent_encode(&self.pointer, ESCAPED))
    }
}

impl Plain {
    /// Definitions that the root does not lead to are left out unless it `reads_unused`.
    pub(super) fn of(root: &Value, draft: Draft, reads_unused: bool) -> Result<Self> {
        let resource = draft.create_resource_ref(root);
        let registry = registry(root, draft)?;
        let file = registry.resolver(jsonschema::uri::from_str(BASE).map_err(unresolved)?);
        let scope = Scope { base: file.in_subresource(resource).map_err(unresolved)?.base_uri(), draft };
        let mut rewriter = Rewriter {
            registry: &registry,
            has_inner_resources: has_inner_resources(root, draft),
            references: HashMap::from([(std::ptr::from_ref(root), "#".into())]),
            names: HashMap::new(),
            pending: vec![("#".into(), root, scope.clone())],
            current: String::new(),
            copied: 0,
            plain: Self::default(),
        };
        let (mut definitions, mut defined) = (Map::new(), Vec::new());
        rewriter.rewrite_pending(&mut definitions)?;
        find_definitions(root, "", &mut defined);
        let is_reached = |schema| rewriter.references.contains_key(&std::ptr::from_ref(schema));
        let defined: Vec<_> = defined.into_iter().map(|(pointer, schema)| (pointer, is_reached(schema))).collect();
        for (pointer, is_reached) in defined {
            let usual = format!(
                "#{}",
                pointer.replacen("/definitions/", "/$defs/", usize::from(pointer.starts_with("/definitions/")))
            );
            let name = if rewriter.plain.definitions.contains_key(&usual) { format!("#{pointer}") } else { usual };
            let mut definition = Definition { pointer, is_reached, reference: String::new() };
            if reads_unused && !is_reached {
                definition.reference = rewriter.name_target(&definition.fragment(), &scope)?;
            }
            rewriter.plain.definitions.insert(name, definition);
        }
        rewriter.rewrite_pending(&mut definitions)?;
        if !definitions.is_empty() {
            rewriter.plain.root["$defs"] = definitions.into();
        }
        Ok(rewriter.plain)
    }

    /// What one of this schema's references names.
    pub(super) fn target(&self, reference: &str) -> &Value {
        reference.strip_prefix("#/$defs/").map_or(&self.root, |name| &self.root["$defs"][name])
    }
}

pub(super) fn refuse(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::InvalidSchema, message)
}

/// Notes each address that it is asked for, and fetches nothing.
struct Wanted(mpsc::Sender<String>);

impl Retrieve for Wanted {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        self.0.send(uri.to_string())?;
        Ok(true.into())
    }
}

/// Resolves references within the file, which it knows as [`BASE`].
pub(super) fn registry(root: &Value, draft: Draft) -> Result<Registry<'_>> {
    let prepare = |builder: jsonschema::RegistryBuilder<'static>| {
        builder.draft(draft).add(BASE, draft.create_resource_ref(root))?.prepare()
    };
    prepare(Registry::new()).map_err(|error| {
        // The library stops at an outside address that it picks at random, so all are gathered to name the first.
        let (sender, wanted) = mpsc::channel();
        drop(prepare(Registry::new().retriever(Wanted(sender))));
        wanted.try_iter().min().map_or_else(|| unresolved(error), |uri| outside(&uri))
    })
}

fn unresolved(error: ReferencingError) -> Problem {
    match error {
        ReferencingError::Unretrievable { uri, .. } => outside(&uri),
        other => refuse(format!("not a JSON Schema: {}", excerpt(&other.to_string()))),
    }
}

fn outside(uri: &str) -> Problem {
    let (target, what) = match uri.strip_prefix(BASE).or(uri.strip_prefix("file://")) {
        Some(file) => (excerpt(file), "another file, and only this one is read"),
        None => (excerpt(uri), "an address outside this file, and nothing is fetched"),
    };
    refuse(format!("a $ref names `{target}`, which is {what}; copy that schema into $defs, and refer to #/$defs/NAME"))
}

/// Gathers every definition at or below the schema at `pointer`, each with its own pointer.
fn find_definitions<'v>(schema: &'v Value, pointer: &str, found: &mut Vec<(String, &'v Value)>) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let held: Vec<_> = match value {
            Value::Object(named) if HOLDS_MAP.contains(&keyword.as_str()) => {
                named.iter().map(|(name, inner)| (format!("/{}", pointer_step(name)), inner)).collect()
            }
            Value::Array(schemas) if HOLDS_LIST.contains(&keyword.as_str()) => {
                schemas.iter().enumerate().map(|(index, inner)| (format!("/{index}"), inner)).collect()
            }
            _ if HOLDS_ONE.contains(&keyword.as_str()) => vec![(String::new(), value)],
            _ => continue,
        };
        for (step, inner) in held.into_iter().filter(|(_, inner)| inner.is_object() || inner.is_boolean()) {
            let pointer = format!("{pointer}/{keyword}{step}");
            find_definitions(inner, &pointer, found);
            found.extend(is_among("$defs definitions", keyword).then_some((pointer, inner)));
        }
    }
}

fn has_inner_resources(schema: &Value, draft: Draft) -> bool {
    draft.subresources_of(schema).any(|inner| inner.get("$id").is_some() || has_inner_resources(inner, draft))
}

fn is_among(words: &str, keyword: &str) -> bool {
    words.split(' ').any(|word| word == keyword)
}

#[derive(Clone)]
struct Scope {
    base: Arc<Uri<String>>,
    draft: Draft,
}

struct Rewriter<'r> {
    registry: &'r Registry<'r>,
    has_inner_resources: bool,
    /// The new reference to each target, by the target's address.
    references: HashMap<*const Value, String>,
    /// How many targets have wanted each name.
    names: HashMap<String, usize>,
    pending: Vec<(String, &'r Value, Scope)>,
    /// The reference to the definition that is being rewritten.
    current: String,
    copied: usize,
    plain: Plain,
}

impl Rewriter<'_> {
    fn rewrite_pending(&mut self, definitions: &mut Map<String, Value>) -> Result<()> {
        while let Some((reference, schema, scope)) = self.pending.pop() {
            self.current.clone_from(&reference);
            let rewritten = self.rewrite(schema, &scope)?;
            match reference.strip_prefix("#/$defs/") {
                Some(name) => drop(definitions.insert(name.into(), rewritten)),
                None => self.plain.root = rewritten,
            }
        }
        Ok(())
    }

    fn rewrite(&mut self, schema: &Value, scope: &Scope) -> Result<Value> {
        let Some(members) = schema.as_object() else { return Ok(schema.clone()) };
        self.copied += 1;
        if self.copied > MAX_COPIED {
            return Err(refuse(format!("it expands to over {MAX_COPIED} subschemas")));
        }
        self.plain.has_descriptions |= members.contains_key("description");
        let draft = scope.draft;
        let is_only_a_reference = draft <= Draft::Draft7 && members.contains_key("$ref");
        let is_old_tuple = draft < Draft::Draft202012 && schema["items"].is_array();
        let (mut plain, mut ignored, mut also) = (Map::new(), Map::new(), Vec::new());
        for (keyword, value) in members {
            let renamed = match keyword.as_str() {
                keyword if keyword == "description" || keyword == "default" => keyword,
                keyword if ANNOTATIONS.contains(&keyword) || is_among(NAMING, keyword) => continue,
                "$ref" => {
                    plain.insert("$ref".into(), self.refer(value, scope)?);
                    continue;
                }
                _ if is_only_a_reference => {
                    ignored.insert(keyword.clone(), value.clone());
                    continue;
                }
                "$dynamicRef" | "$recursiveRef"
                    if draft == if keyword == "$dynamicRef" { Draft::Draft202012 } else { Draft::Draft201909 } =>
                {
                    // In a file of one resource, there is only one target that it can have.
                    let keyword = if self.has_inner_resources { "$dynamicRef" } else { "$ref" };
                    self.plain.is_dynamic |= self.has_inner_resources;
                    also.push(json!({keyword: self.refer(value, scope)?}));
                    continue;
                }
                "items" if is_old_tuple => "prefixItems",
                "additionalItems" if is_old_tuple => "items",
                "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => continue,
                "minimum" if schema["exclusiveMinimum"] == true => "exclusiveMinimum",
                "maximum" if schema["exclusiveMaximum"] == true => "exclusiveMaximum",
                "dependencies" if draft <= Draft::Draft7 => {
                    for (name, needs) in value.as_object().into_iter().flatten() {
                        let keyword = if needs.is_array() { "dependentRequired" } else { "dependentSchemas" };
                        plain.entry(keyword).or_insert_with(|| json!({}))[name] = self.inner(needs, scope)?;
                    }
                    continue;
                }
                keyword if INTRODUCED.iter().any(|(since, words)| draft >= *since && is_among(words, keyword)) => {
                    keyword
                }
                _ => {
                    ignored.insert(keyword.clone(), value.clone());
                    continue;
                }
            };
            plain.insert(renamed.into(), self.held(renamed, value, scope)?);
        }
        if !also.is_empty() {
            also.extend(plain.get("allOf").and_then(Value::as_array).into_iter().flatten().cloned());
            plain.insert("allOf".into(), also.into());
        }
        if !ignored.is_empty() {
            plain.insert("$comment".into(), compact(&ignored).into());
        }
        Ok(plain.into())
    }

    /// The value of a keyword, with the schemas in it rewritten.
    fn held(&mut self, keyword: &str, value: &Value, scope: &Scope) -> Result<Value> {
        match value {
            _ if HOLDS_ONE.contains(&keyword) => self.inner(value, scope),
            Value::Object(named) if HOLDS_MAP.contains(&keyword) => {
                named.iter().map(|(name, schema)| Ok((name.clone(), self.inner(schema, scope)?))).collect()
            }
            Value::Array(schemas) if HOLDS_LIST.contains(&keyword) => {
                schemas.iter().map(|schema| self.inner(schema, scope)).collect()
            }
            _ => Ok(value.clone()),
        }
    }

    /// Rewrites a subschema, which may have an id and a draft of its own.
    fn inner(&mut self, schema: &Value, scope: &Scope) -> Result<Value> {
        let draft = Some(scope.draft.detect(schema)).filter(|draft| *draft != Draft::Unknown).unwrap_or(scope.draft);
        if schema.get(draft.id_keyword()).is_none() {
            return self.rewrite(schema, &Scope { draft, ..scope.clone() });
        }
        let resolver = self.registry.resolver((*scope.base).clone());
        let base = resolver.in_subresource(draft.create_resource_ref(schema)).map_err(unresolved)?.base_uri();
        self.rewrite(schema, &Scope { base, draft })
    }

    fn refer(&mut self, written: &Value, scope: &Scope) -> Result<Value> {
        let written = written.as_str().ok_or_else(|| refuse("not a JSON Schema: a $ref is not a string"))?;
        let reference = self.name_target(written, scope)?;
        self.plain.links.insert((self.current.clone(), reference.clone()));
        Ok(reference.into())
    }

    /// The new reference to what a written one names, which is then rewritten in its turn.
    fn name_target(&mut self, written: &str, scope: &Scope) -> Result<String> {
        let found = self.registry.resolver((*scope.base).clone()).lookup(written).map_err(unresolved)?;
        let (target, resolver, draft) = found.into_inner();
        let reference = self.references.entry(target).or_insert_with(|| {
            let last = written.rsplit(['/', '#']).next().unwrap_or_default();
            let name = last.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            let count = self.names.entry(name.clone()).or_default();
            *count += 1;
            let reference = if *count == 1 { format!("#/$defs/{name}") } else { format!("#/$defs/{name}-{count}") };
            self.pending.push((reference.clone(), target, Scope { base: resolver.base_uri(), draft }));
            reference
        });
        let reference = reference.clone();
        if self.references.len() > MAX_DEFINITIONS + 1 {
            return Err(refuse(format!("it refers to more than the limit of {MAX_DEFINITIONS} definitions")));
        }
        Ok(reference)
    }
}
