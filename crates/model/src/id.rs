use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use crate::Name;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidId(&'static str);

macro_rules! hex_id {
    ($(#[$doc:meta])* $name:ident($integer:ty), $bytes:literal, $expectation:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(pub $integer);

        impl $name {
            /// `None` for a wrong length or all zeros, which OTLP defines as invalid.
            pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
                let value = <$integer>::from_be_bytes(bytes.try_into().ok()?);
                (value != 0).then_some(Self(value))
            }

            pub fn to_bytes(self) -> [u8; $bytes] {
                self.0.to_be_bytes()
            }

            fn with_hex<T>(self, use_hex: impl FnOnce(&str) -> T) -> T {
                let mut digits = [0; $bytes * 2];
                hex::encode_to_slice(self.to_bytes(), &mut digits).expect("the buffer fits the id");
                use_hex(str::from_utf8(&digits).expect("hex is ASCII"))
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                let mut bytes = [0; $bytes];
                hex::decode_to_slice(text, &mut bytes)
                    .ok()
                    .and_then(|()| Self::from_bytes(&bytes))
                    .ok_or(InvalidId($expectation))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.with_hex(|hex| formatter.write_str(hex))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.with_hex(|hex| serializer.serialize_str(hex))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

hex_id!(
    /// 32 lower-case hex digits. For a trace, its trace id.
    RunId(u128), 16, "a run id is 32 hex digits, not all zero"
);
hex_id!(
    /// 16 lower-case hex digits.
    SpanId(u64), 8, "a span id is 16 hex digits, not all zero"
);

impl RunId {
    /// The id of a run that has no trace id of its own.
    pub fn derive(parts: &[&str]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(parts.join("\0").as_bytes()).max(1))
    }
}

impl SpanId {
    /// The id of a row that has no span id of its own.
    pub fn derive(parts: &[&str]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(parts.join("\0").as_bytes()).max(1))
    }
}

macro_rules! name_id {
    ($(#[$doc:meta])* $name:ident, $expectation:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        #[schema(value_type = String)]
        pub struct $name(Name);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
                if (1..=128).contains(&text.len()) && text.bytes().all(is_allowed) && !text.starts_with('.') {
                    Ok(Self(text.into()))
                } else {
                    Err(InvalidId($expectation))
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

name_id!(
    /// A namespace of runs.
    Project, "a project name is 1 to 128 letters, digits, '-', '_' or '.', and does not start with '.'"
);
name_id!(
    /// Minted by the requester, once for each gated call.
    ApprovalId, "an approval id is 1 to 128 letters, digits, '-', '_' or '.', and does not start with '.'"
);

impl Default for Project {
    fn default() -> Self {
        Self("default".into())
    }
}

/// Names one log. Two projects can hold the same trace id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunKey {
    pub project: Project,
    pub id: RunId,
}
