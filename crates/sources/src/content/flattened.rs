//! Rebuilds JSON from attributes such as `llm.input_messages.0.message.role`.

use std::collections::BTreeMap;

use runtower_model::{Attributes, Value};
use serde::{Serialize, Serializer};

/// The longest path that a convention defines has nine steps. The rest of a longer key stays one step.
const MOST_STEPS: usize = 12;

#[derive(Default)]
struct Branch<'a> {
    value: Option<&'a Value>,
    /// Indexes sort as numbers, and may have holes.
    items: BTreeMap<u64, Branch<'a>>,
    fields: BTreeMap<&'a str, Branch<'a>>,
}

pub fn to_json(attributes: &Attributes, prefix: &str) -> String {
    let mut root = Branch::default();
    for (key, value) in attributes.iter() {
        let Some(path) = key.strip_prefix(prefix) else { continue };
        let leaf = path.splitn(MOST_STEPS, '.').fold(&mut root, |branch, step| match step.parse() {
            Ok(index) => branch.items.entry(index).or_default(),
            Err(_) => branch.fields.entry(step).or_default(),
        });
        leaf.value = Some(value);
    }
    serde_json::to_string(&root).expect("keys are strings")
}

impl Serialize for Branch<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            _ if !self.items.is_empty() => serializer.collect_seq(self.items.values()),
            Some(value) if self.fields.is_empty() => value.serialize(serializer),
            _ => serializer.collect_map(&self.fields),
        }
    }
}
