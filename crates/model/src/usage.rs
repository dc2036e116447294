use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Token counts. `null` means not reported, and zero means zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// All input, cache reads and writes included.
    #[schema(required)]
    pub input_tokens: Option<u64>,
    /// All output, reasoning included.
    #[schema(required)]
    pub output_tokens: Option<u64>,
    #[schema(required)]
    pub cache_read_tokens: Option<u64>,
    #[schema(required)]
    pub cache_write_tokens: Option<u64>,
    #[schema(required)]
    pub reasoning_tokens: Option<u64>,
}

impl Usage {
    pub fn is_reported(&self) -> bool {
        self.to_array().iter().any(Option::is_some)
    }

    /// Input plus output.
    pub fn total(&self) -> Option<u64> {
        (self.input_tokens.or(self.output_tokens))
            .map(|_| self.input_tokens.unwrap_or(0).saturating_add(self.output_tokens.unwrap_or(0)))
    }

    pub fn to_array(self) -> [Option<u64>; 5] {
        [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens, self.reasoning_tokens]
    }

    pub fn from_array(counts: [Option<u64>; 5]) -> Self {
        let [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens] = counts;
        Self { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens }
    }
}
