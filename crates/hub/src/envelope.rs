//! What a client receives, and its form as a server-sent event.

use std::sync::Arc;

use serde::Serialize;

/// The version of the AgentsKit devtools protocol that [`Envelope`] is.
pub const PROTOCOL: u32 = 1;

/// A comment, which keeps a quiet connection open and which no consumer sees.
pub const SSE_HEARTBEAT: &str = ": heartbeat\n\n";

/// One message to a client.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Envelope<E> {
    /// Always first.
    Hello {
        /// [`PROTOCOL`].
        protocol: u32,
        /// Sequence numbers can be compared only under one id.
        server_id: Arc<str>,
        /// When this client attached, in RFC 3339.
        since: String,
    },
    /// A retained event before `ReplayEnd`, and a live one after it.
    AgentEvent(Arc<Published<E>>),
    /// The retained events have all been given.
    ReplayEnd {
        /// The latest sequence number when the client attached; 0 if there was none.
        seq: u64,
    },
}

/// An event as the hub holds it.
#[derive(Debug, Serialize)]
pub struct Published<E> {
    /// Counts up from 1.
    pub seq: u64,
    /// When it was published, in Unix milliseconds.
    pub at: i64,
    /// What was published.
    pub event: E,
    #[serde(skip)]
    pub(crate) server_id: Arc<str>,
}

impl<E: Serialize> Envelope<E> {
    /// One `data:` line. An event also gets the `id:` that [`crate::Interest::after`] takes.
    pub fn to_sse_frame(&self) -> serde_json::Result<String> {
        // Only an embedded raw value can hold a line break, and there it is whitespace.
        let json = serde_json::to_string(self)?.replace(['\n', '\r'], " ");
        Ok(match self {
            Self::AgentEvent(event) => {
                format!("data: {json}\nid: {}:{}\n\n", event.server_id.escape_debug(), event.seq)
            }
            Self::Hello { .. } | Self::ReplayEnd { .. } => format!("data: {json}\n\n"),
        })
    }
}

/// The sequence number in an event's id, if this server gave it.
pub(crate) fn sequence_in(event_id: &str, server_id: &str) -> Option<u64> {
    let (server, seq) = event_id.rsplit_once(':')?;
    seq.parse().ok().filter(|_| server == server_id.escape_debug().to_string())
}
