//! Reads and edits JSON and TOML so that order, spacing and comments stay as their author left them.

use anyhow::{Context, Result, bail};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, InlineTable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    JsonWithComments,
    Toml,
}

/// A key, and its new value or `None` to remove it.
pub type Edit = (String, Option<Value>);

impl Syntax {
    /// The keys of one top-level table.
    pub fn section(self, text: &str, name: &str) -> Result<Map<String, Value>> {
        let whole = match self {
            Self::Toml => toml::from_str(text)?,
            _ => self.parse_json(text)?.1.to_serde_value().unwrap_or_default(),
        };
        match &whole[name] {
            Value::Null => Ok(Map::new()),
            Value::Object(section) => Ok(section.clone()),
            _ => bail!("`{name}` does not hold keys and values"),
        }
    }

    /// A section that the edits leave empty is removed.
    pub fn edit_section(self, text: &str, name: &str, edits: &[Edit]) -> Result<String> {
        match self {
            _ if edits.is_empty() => Ok(text.to_owned()),
            Self::Toml => edit_toml(text, name, edits),
            _ => self.edit_json(text, name, edits),
        }
    }

    /// The document, and its outermost object. It accepts no more than the agent does.
    pub fn parse_json(self, text: &str) -> Result<(CstRootNode, CstObject)> {
        let options = ParseOptions {
            allow_comments: self == Self::JsonWithComments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let document = CstRootNode::parse(text, &options)?;
        let object = document.object_value_or_create().context("it is not a JSON object")?;
        Ok((document, object))
    }

    fn edit_json(self, text: &str, name: &str, edits: &[Edit]) -> Result<String> {
        let (document, root) = self.parse_json(text)?;
        let section = root.object_value_or_set(name);
        for (key, value) in edits {
            match (value, section.get(key)) {
                (Some(value), _) => set(&section, key, value),
                (None, Some(property)) => property.remove(),
                (None, None) => {}
            }
        }
        if let Some(emptied) = root.get(name).filter(|_| section.properties().is_empty()) {
            emptied.remove();
        }
        Ok(document.to_string())
    }
}

/// A value that is already right keeps its spelling.
pub fn set(object: &CstObject, key: &str, value: &Value) {
    match object.get(key) {
        Some(property) if property.to_serde_value().as_ref() == Some(value) => {}
        Some(property) => property.set_value(json_input(value)),
        None => _ = object.append(key, json_input(value)),
    }
}

pub fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), json_input(value))).collect())
        }
    }
}

fn edit_toml(text: &str, name: &str, edits: &[Edit]) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let section = document.entry(name).or_insert_with(toml_edit::table);
    let section = section.as_table_like_mut().with_context(|| format!("`{name}` is not a table"))?;
    for (key, value) in edits {
        match value {
            Some(value) => section.insert(key, toml_edit::value(toml_value(value)?)),
            None => section.remove(key),
        };
    }
    let is_empty = section.is_empty();
    let header = document[name].as_table().map(toml_edit::Table::decor);
    let around = header.into_iter().flat_map(|header| [header.prefix(), header.suffix()]).flatten();
    let has_comment = around.filter_map(|text| text.as_str()).any(|text| text.contains('#'));
    if is_empty && !has_comment {
        document.remove(name);
    }
    Ok(document.to_string())
}

fn toml_value(value: &Value) -> Result<toml_edit::Value> {
    let Value::Object(fields) = value else { return Ok(value.to_string().parse()?) };
    let fields = fields.iter().map(|(key, value)| Ok((key, toml_value(value)?)));
    Ok(fields.collect::<Result<InlineTable>>()?.into())
}
