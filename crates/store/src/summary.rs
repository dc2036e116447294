//! A run's summary as stored: JSON, compressed against the words that every summary has.

use runtower_model::api::AgentRun;
use zstd::bulk::{Compressor, Decompressor};

use crate::Result;

/// A change here needs a new `FOLD_VERSION`, which has all summaries written anew.
const COMMON_TEXT: &str = concat!(
    r#""session":{"connector":"claude-code","agentId":"agent-","folder":"/","branch":"main","prompts":1,"executions":1,"#,
    r#""maxDepth":0,"idle":false,"needsUser":false,"rails":["hook","native_otlp","transcript"],"lowerBounds":[]}"#,
    r#"{"id":"","projectId":"default","workflowName":"","status":"completed","startedAt":"20","endedAt":"20","#,
    r#""durationMs":,"lastReceivedAt":"20","version":2,"rootSpanIds":[""],"counts":{"spans":,"errors":0,"#,
    r#""pendingApprovals":0,"modelCalls":,"callsWithoutUsage":0,"toolCalls":,"failedTools":0,"agents":1,"logs":0,"#,
    r#""missingParents":0},"usage":{"inputTokens":,"outputTokens":,"cacheReadTokens":null,"cacheWriteTokens":null,"#,
    r#""reasoningTokens":null},"cost":{"reportedUsd":null,"estimatedUsd":0.0,"unpricedCalls":0},"capabilities":{"#,
    r#""canStop":false,"canRetry":false,"canApprove":false,"canReadPayloads":false},"source":"opentelemetry","#,
    r#""sessionId":null,"service":"","agent":"","firstPrompt":"","models":[""]}"#,
);
const LARGEST_BYTES: usize = 1 << 20;

pub fn encoder() -> Result<impl FnMut(&AgentRun) -> Result<Vec<u8>>> {
    let mut compressor = Compressor::with_dictionary(1, COMMON_TEXT.as_bytes())?;
    Ok(move |run: &AgentRun| Ok(compressor.compress(&serde_json::to_vec(run).expect("a summary is plain data"))?))
}

/// It gives `None` for one that it cannot read, and the run is then folded.
pub fn decoder() -> Result<impl FnMut(&[u8]) -> Option<AgentRun>> {
    let (mut decompressor, mut json) =
        (Decompressor::with_dictionary(COMMON_TEXT.as_bytes())?, Vec::with_capacity(LARGEST_BYTES));
    Ok(move |stored: &[u8]| {
        decompressor.decompress_to_buffer(stored, &mut json).ok()?;
        serde_json::from_slice(&json).ok()
    })
}
