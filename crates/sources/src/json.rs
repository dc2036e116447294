//! JSON read one level at a time, so that numbers keep their digits, keys their order, and nothing recurses.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// The text of one valid JSON value.
#[derive(Debug, Clone, Copy)]
pub struct Json<'a>(&'a str);

/// An object's members in the sender's order.
#[derive(Debug, Default)]
pub struct Fields<'a>(pub Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// Parses only an object or an array, so that the plain text `42` stays text.
    pub fn parse_container(text: &'a str) -> Option<Self> {
        looks_like_container(text).then(|| Self::parse(text)).flatten()
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn fields(self) -> Option<Fields<'a>> {
        Fields::parse(self.0)
    }

    pub fn items(self) -> Option<Vec<Self>> {
        items(self.0)
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        self.0.starts_with('"').then(|| serde_json::from_str::<LossyString>(self.0).ok()).flatten().map(|text| text.0)
    }

    pub fn number(self) -> Option<f64> {
        self.0.trim_matches('"').parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// A string's content, or the JSON text of anything else; readable either way.
    pub fn to_text(self) -> String {
        match self.string() {
            Some(text) if Json::parse_container(&text).is_some() => readable(&text).into_owned(),
            Some(text) => text.into_owned(),
            None => readable(self.0).into_owned(),
        }
    }
}

impl<'a> Fields<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        text.trim_start().starts_with('{').then(|| serde_json::from_str(text).ok()).flatten()
    }

    /// The member under `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().find(|(name, value)| name == key && !value.is_null()).map(|(_, value)| *value)
    }

    pub fn first_of(&self, keys: &[&str]) -> Option<Json<'a>> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.string()
    }

    pub fn object(&self, key: &str) -> Option<Self> {
        self.get(key)?.fields()
    }
}

pub fn items(text: &str) -> Option<Vec<Json<'_>>> {
    text.trim_start().starts_with('[').then(|| serde_json::from_str(text).ok()).flatten()
}

pub fn looks_like_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// Writes `\uXXXX` escapes in JSON text as the characters themselves, wherever JSON allows that.
pub fn readable(json: &str) -> Cow<'_, str> {
    if !json.contains("\\u") {
        return Cow::Borrowed(json);
    }
    Cow::Owned(replace_escapes(json, read_escape, |character| {
        character >= ' ' && !matches!(character, '"' | '\\' | '\u{7f}')
    }))
}

/// Undoes one level of JSON's and Python's escapes anywhere in `text`, which need not be either.
pub fn unescape(text: &str) -> String {
    replace_escapes(text, |text| read_escape(text).or_else(|| read_python_escape(text)), |_| true)
}

fn replace_escapes(
    text: &str,
    read: fn(&str) -> Option<(char, usize)>,
    should_replace: impl Fn(char) -> bool,
) -> String {
    let mut output = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        output.push_str(&rest[..at]);
        rest = &rest[at..];
        let escape = read(rest);
        let length = escape.map_or(1, |(_, length)| length);
        match escape {
            Some((character, _)) if should_replace(character) => output.push(character),
            _ => output.push_str(&rest[..length]),
        }
        rest = &rest[length..];
    }
    output + rest
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn read_escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let character = match text.as_bytes().get(1)? {
        b'u' => {
            let character = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        byte @ (b'"' | b'\\' | b'/') => char::from(*byte),
        _ => return None,
    };
    Some((character, 2))
}

fn read_python_escape(text: &str) -> Option<(char, usize)> {
    let length = match text.as_bytes().get(1)? {
        b'\'' => return Some(('\'', 2)),
        b'x' => 4,
        b'U' => 10,
        _ => return None,
    };
    Some((char::from_u32(u32::from_str_radix(text.get(2..length)?, 16).ok()?)?, length))
}

/// How deeply `text` nests.
pub fn depth(text: &str) -> usize {
    let (mut current, mut deepest) = (0_usize, 0);
    for (_, bracket) in brackets(text) {
        current = if matches!(bracket, b'{' | b'[') { current + 1 } else { current.saturating_sub(1) };
        deepest = deepest.max(current);
    }
    deepest
}

/// The position of each bracket outside a string.
pub(crate) fn brackets(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let byte = *bytes.get(at)?;
            at += 1;
            match byte {
                b'{' | b'}' | b'[' | b']' => return Some((at - 1, byte)),
                b'"' => at = string_end(bytes, at)?,
                _ => {}
            }
        }
    })
}

fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    loop {
        at += memchr::memchr(b'"', &bytes[at..])? + 1;
        let backslashes = bytes[start..at - 1].iter().rev().take_while(|byte| **byte == b'\\').count();
        if backslashes % 2 == 0 {
            return Some(at);
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()))
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Vec::with_capacity(4)))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((LossyString(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}

/// A string that survives half a surrogate pair, which senders make when they cut text short.
#[derive(Default)]
pub(crate) struct LossyString<'a>(pub Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for LossyString<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(LossyString::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for LossyString<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self, E> {
        Ok(Self(lossy(bytes)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(Cow::Owned(lossy(bytes).into_owned())))
    }
}

/// The strict check is several times quicker than the lossy conversion, and nearly always passes.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
