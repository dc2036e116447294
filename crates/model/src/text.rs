use std::borrow::Cow;

use bytestring::ByteString;

/// A string value. A message history is held in parts, so that the store keeps each message once per run.
#[derive(Debug, Clone)]
pub enum Text {
    Whole(ByteString),
    /// Joined end to end, the parts are the sender's text exactly.
    Parts(Vec<ByteString>),
}

impl Text {
    pub fn parts(&self) -> &[ByteString] {
        match self {
            Self::Whole(text) => std::slice::from_ref(text),
            Self::Parts(parts) => parts,
        }
    }

    pub fn byte_len(&self) -> usize {
        self.parts().iter().map(|part| part.len()).sum()
    }

    pub fn joined(&self) -> Cow<'_, str> {
        match self {
            Self::Whole(text) => Cow::Borrowed(text),
            Self::Parts(parts) => {
                let mut joined = String::with_capacity(self.byte_len());
                parts.iter().for_each(|part| joined.push_str(part));
                Cow::Owned(joined)
            }
        }
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.joined() == other.joined()
    }
}
