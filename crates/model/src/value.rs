use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use bytestring::ByteString;
use serde::{Serialize, Serializer};

use crate::Text;

/// An attribute value, as OTLP defines it. It serialises as plain JSON.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Empty,
    Bool(bool),
    Int(i64),
    Double(f64),
    Text(Text),
    Bytes(Bytes),
    Array(Vec<Value>),
    Map(Attributes),
}

/// Key-value pairs in the sender's order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(pub Vec<(ByteString, Value)>);

impl Value {
    pub fn text(text: impl Into<ByteString>) -> Self {
        Self::Text(Text::Whole(text.into()))
    }

    /// A string that is held in one part, as every name and id is.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(Text::Whole(text)) => Some(text),
            _ => None,
        }
    }

    /// Senders write counts as integers, doubles and strings.
    pub fn as_count(&self) -> Option<u64> {
        match self {
            Self::Int(number) => u64::try_from(*number).ok(),
            _ => self.as_number().filter(|number| *number >= 0.0).map(|number| number as u64),
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        let number = match self {
            Self::Int(number) => *number as f64,
            Self::Double(number) => *number,
            _ => self.as_str()?.trim().parse().ok()?,
        };
        number.is_finite().then_some(number)
    }

    /// Strings as they are, and anything else as JSON.
    pub fn to_text(&self) -> std::borrow::Cow<'_, str> {
        match self {
            Self::Text(text) => text.joined(),
            _ => serde_json::to_string(self).expect("a value has only string keys").into(),
        }
    }

    /// The size of the content, without any framing.
    pub fn byte_len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::Bool(_) | Self::Int(_) | Self::Double(_) => 8,
            Self::Text(text) => text.byte_len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Array(values) => values.iter().map(Self::byte_len).sum(),
            Self::Map(map) => map.iter().map(|(key, value)| key.len() + value.byte_len()).sum(),
        }
    }
}

impl Attributes {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().find(|(candidate, _)| candidate.as_bytes().as_ref() == key.as_bytes()).map(|(_, value)| value)
    }

    /// The non-empty string under `key`.
    pub fn str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (&**key, value))
    }
}

impl<K: Into<ByteString>> FromIterator<(K, Value)> for Attributes {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Empty => serializer.serialize_none(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Double(value) if value.is_finite() => serializer.serialize_f64(*value),
            Self::Double(value) => serializer.collect_str(value),
            Self::Text(text) => serializer.serialize_str(&text.joined()),
            Self::Bytes(bytes) => serializer.serialize_str(&BASE64_STANDARD.encode(bytes)),
            Self::Array(values) => serializer.collect_seq(values),
            Self::Map(map) => map.serialize(serializer),
        }
    }
}

impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
