//! Token counts under their many names, normalised so that input includes cache.

use runtower_model::Usage;

use crate::json::Fields;

/// No call is this large, and sums of such counts stay exact in a browser.
const MOST_TOKENS: u64 = 1 << 40;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    /// The part of `cache_write` that is kept for an hour, at a higher price.
    pub cache_write_hour: Option<u64>,
    cache_write_five_minutes: Option<u64>,
    pub reasoning: Option<u64>,
    pub total: Option<u64>,
}

impl Tokens {
    /// Takes one count by the name that follows the convention's prefix. Aliases are alternatives, never a sum, and
    /// the standard name wins.
    pub fn offer(&mut self, name: &str, count: Option<u64>) {
        let Some(count) = count.filter(|count| *count <= MOST_TOKENS) else { return };
        let (slot, is_standard) = match name {
            "input_tokens" => (&mut self.input, true),
            "output_tokens" => (&mut self.output, true),
            "cache_read.input_tokens" => (&mut self.cache_read, true),
            "cache_write.input_tokens" | "cache_creation.input_tokens" => (&mut self.cache_write, true),
            "reasoning.output_tokens" => (&mut self.reasoning, true),
            "input" | "prompt" | "prompt_tokens" | "promptTokens" | "inputTokens" | "tokens" => {
                (&mut self.input, false)
            }
            "output" | "completion" | "completion_tokens" | "completionTokens" | "outputTokens" => {
                (&mut self.output, false)
            }
            "total" | "total_tokens" | "totalTokens" => (&mut self.total, false),
            _ if name.starts_with("text.") || name.starts_with("image.") || name.starts_with("audio.") => return,
            _ if name.contains("ephemeral_1h") => (&mut self.cache_write_hour, false),
            _ if name.contains("ephemeral_5m") => (&mut self.cache_write_five_minutes, false),
            _ => match name.rsplit('.').next().unwrap_or(name) {
                "cache_read"
                | "cache_read_input_tokens"
                | "cache_read_tokens"
                | "cached_tokens"
                | "input_cached_tokens"
                | "input_cache_read"
                | "cachedInputTokens"
                | "cacheReadTokens" => (&mut self.cache_read, false),
                "cache_write"
                | "cache_creation"
                | "cache_creation_input_tokens"
                | "cache_write_input_tokens"
                | "cache_write_tokens"
                | "input_cache_creation"
                | "input_cache_write_tokens"
                | "cacheWriteTokens" => (&mut self.cache_write, false),
                "reasoning"
                | "reasoning_tokens"
                | "output_reasoning"
                | "output_reasoning_tokens"
                | "reasoningTokens"
                | "thoughts_tokens" => (&mut self.reasoning, false),
                _ => return,
            },
        };
        if is_standard || slot.is_none() {
            *slot = Some(count);
        }
    }

    /// Reads the attributes that start with `prefix`.
    pub fn from_attributes(attributes: &runtower_model::Attributes, prefix: &str) -> Self {
        let mut tokens = Self::default();
        for (key, value) in attributes.iter() {
            if let Some(name) = key.strip_prefix(prefix) {
                tokens.offer(name, value.as_count());
            }
        }
        tokens
    }

    /// Reads a usage object and the detail objects in it.
    pub fn from_json(usage: &Fields) -> Self {
        let mut tokens = Self::default();
        let count = |json: crate::json::Json| json.number().filter(|number| *number >= 0.0).map(|number| number as u64);
        for (name, value) in &usage.0 {
            tokens.offer(name, count(*value));
            for (detail, value) in value.fields().unwrap_or_default().0 {
                tokens.offer(&format!("{name}.{detail}"), count(value));
            }
        }
        tokens
    }

    /// Takes from `other` only what is still unknown.
    pub fn fill(&mut self, other: Self) {
        *self = Self {
            input: self.input.or(other.input),
            output: self.output.or(other.output),
            cache_read: self.cache_read.or(other.cache_read),
            cache_write: self.cache_write.or(other.cache_write),
            cache_write_hour: self.cache_write_hour.or(other.cache_write_hour),
            cache_write_five_minutes: self.cache_write_five_minutes.or(other.cache_write_five_minutes),
            reasoning: self.reasoning.or(other.reasoning),
            total: self.total.or(other.total),
        };
    }

    pub fn usage(&self) -> Usage {
        let by_lifetime = [self.cache_write_hour, self.cache_write_five_minutes].into_iter().flatten();
        let cache_write = self.cache_write.max(by_lifetime.reduce(|sum, count| sum + count));
        let cache = self.cache_read.unwrap_or(0) + cache_write.unwrap_or(0);
        let reasoning = self.reasoning.unwrap_or(0);
        let (input, output) = (self.input.unwrap_or(0), self.output.unwrap_or(0));
        // A sender that left a part out shows it: the part exceeds its whole, or the total only adds up with it.
        let left_out = |part: u64, whole: u64| {
            part > whole || [part, cache + reasoning].iter().any(|more| self.total == Some(input + output + more))
        };
        Usage {
            input_tokens: if left_out(cache, input) && cache > 0 { Some(input + cache) } else { self.input },
            output_tokens: if left_out(reasoning, output) && reasoning > 0 {
                Some(output + reasoning)
            } else {
                self.output
            },
            cache_read_tokens: self.cache_read,
            cache_write_tokens: cache_write,
            reasoning_tokens: self.reasoning,
        }
    }
}
