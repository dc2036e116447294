//! List prices: the user's own first, then the genai-prices data built into the binary.

mod rates;

use std::time::{Duration, UNIX_EPOCH};

use genai_prices::{Calculator, PriceRequest, UsageKey};
use runtower_model::{Timestamp, Usage, api::CostBreakdown};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::rates::{KnownRates, Rates};

/// One `[[price]]` table of the settings, in US dollars for a million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct UserPrice {
    /// A model's name, or the start of one followed by `*`.
    pub model: String,
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub cache_write_1h: Option<f64>,
    /// Makes this table a tier: it applies to calls with more input than this.
    pub above_input_tokens: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("the price of {model:?} is not usable: {cause}")]
pub struct PriceError {
    model: String,
    cause: String,
}

#[derive(Debug, Default)]
pub struct Prices {
    /// Highest tier first.
    own: Vec<(UserPrice, Calculator)>,
    listed: KnownRates,
}

/// What the price of one call depends on.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    pub model: &'a str,
    pub provider: Option<&'a str>,
    pub service_tier: Option<&'a str>,
    pub at: Timestamp,
    pub usage: Usage,
    pub cache_write_hour: Option<u64>,
}

impl Prices {
    pub fn new(prices: &[UserPrice]) -> Result<Self, PriceError> {
        let mut own =
            prices.iter().map(|price| Ok((price.clone(), calculator(price)?))).collect::<Result<Vec<_>, _>>()?;
        own.sort_by_key(|(price, _)| std::cmp::Reverse(price.above_input_tokens));
        Ok(Self { own, listed: KnownRates::default() })
    }

    /// Changes whenever an estimate could.
    pub fn fingerprint(&self) -> String {
        json!(self.own.iter().map(|(price, _)| price).collect::<Vec<_>>()).to_string()
    }

    /// `None` for a model without a known price, which is not the same as free.
    pub(crate) fn estimate(&self, call: &Call) -> Option<f64> {
        call.usage.total()?;
        self.own_list(call)
            .map_or_else(|| self.listed.price(call, list_price), |list| price(list, Some(OWN), OWN, call))
    }

    /// Splits an estimate by class.
    pub(crate) fn breakdown(&self, call: &Call) -> Option<CostBreakdown> {
        call.usage.total()?;
        Rates::learn(call, |call| self.estimate(call))?.apply(call)
    }

    fn own_list(&self, call: &Call) -> Option<&Calculator> {
        self.own.iter().find(|(price, _)| price.applies_to(call)).map(|(_, list)| list)
    }
}

fn list_price(call: &Call) -> Option<f64> {
    if call.provider.is_some_and(is_self_hosted) {
        return None;
    }
    let (bundled, model) = (Calculator::bundled(), call.model.trim_start_matches("models/"));
    // The provider may name only the API's dialect, and gateways write the model as `provider/model`.
    (call.provider.and_then(|provider| price(bundled, Some(provider_id(provider)), model, call)))
        .or_else(|| {
            let (provider, model) = model.split_once(['/', ':'])?;
            price(bundled, Some(provider_id(provider)), model, call)
        })
        .or_else(|| price(bundled, None, model, call))
}

fn price(list: &Calculator, provider: Option<&str>, model: &str, call: &Call) -> Option<f64> {
    let counts = [
        (UsageKey::INPUT_TOKENS, call.usage.input_tokens),
        (UsageKey::OUTPUT_TOKENS, call.usage.output_tokens),
        (UsageKey::CACHE_READ_TOKENS, call.usage.cache_read_tokens),
        (UsageKey::CACHE_WRITE_TOKENS, call.usage.cache_write_tokens),
        (UsageKey::CACHE_WRITE_1H_TOKENS, call.cache_write_hour),
        (UsageKey::OUTPUT_REASONING_TOKENS, call.usage.reasoning_tokens),
    ];
    let usage: genai_prices::Usage = counts.into_iter().filter_map(|(key, count)| Some((key, count? as f64))).collect();
    let mut request = PriceRequest::new(model, &usage).with_timestamp(UNIX_EPOCH + Duration::from_nanos(call.at.0));
    request.provider_id = provider;
    request.price_context.extend(call.service_tier.map(|tier| ("service_tier", tier)));
    list.calculate(&request).ok().map(|price| price.total_price)
}

const OWN: &str = "own";

impl UserPrice {
    fn applies_to(&self, call: &Call) -> bool {
        let name = match self.model.strip_suffix('*') {
            Some(prefix) => call.model.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
            None => call.model.eq_ignore_ascii_case(&self.model),
        };
        name && self.above_input_tokens.is_none_or(|threshold| call.usage.input_tokens > Some(threshold))
    }
}

/// The user's rates as a one-model price list, so that the same code does the arithmetic for both.
fn calculator(price: &UserPrice) -> Result<Calculator, PriceError> {
    let given = [
        ("input", Some(price.input)),
        ("output", Some(price.output)),
        ("cache-read", price.cache_read),
        ("cache-write", price.cache_write),
        ("cache-write-1h", price.cache_write_1h),
    ];
    if let Some((key, _)) =
        given.iter().find(|(_, rate)| rate.is_some_and(|rate| !(0.0..f64::INFINITY).contains(&rate)))
    {
        return Err(PriceError { model: price.model.clone(), cause: format!("{key} must be zero or more") });
    }
    let cache_write = price.cache_write.unwrap_or(price.input);
    let rates = json!({
        "input_mtok": price.input,
        "output_mtok": price.output,
        "cache_read_mtok": price.cache_read.unwrap_or(price.input),
        "cache_write_mtok": cache_write,
        "cache_write_1h_mtok": price.cache_write_1h.unwrap_or(cache_write),
    });
    let model = json!({"id": OWN, "match": {"equals": OWN}, "prices": rates});
    let list = json!([{"id": OWN, "name": OWN, "api_pattern": OWN, "models": [model]}]);
    Calculator::from_json(list.to_string())
        .map_err(|error| PriceError { model: price.model.clone(), cause: error.to_string() })
}

/// The GenAI convention's provider names, as the price list knows them.
fn provider_id(provider: &str) -> &str {
    match provider.split('.').next().unwrap_or(provider) {
        "gcp" | "vertex_ai" | "gemini" | "google_genai" => "google",
        "az" => "azure",
        "amazon-bedrock" | "bedrock" => "aws",
        "mistral_ai" | "mistralai" => "mistral",
        "x_ai" | "xai" => "x-ai",
        other => other,
    }
}

/// A model that the user runs has no list price, whatever its maker charges for hosting it.
fn is_self_hosted(provider: &str) -> bool {
    ["ollama", "vllm", "lmstudio", "llama.cpp"].iter().any(|local| provider.eq_ignore_ascii_case(local))
}
