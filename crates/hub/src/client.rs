//! A client's end of the hub.

use std::{
    io,
    sync::{Arc, OnceLock},
    vec,
};

use tokio::sync::mpsc::Receiver;

use crate::{Envelope, Published};

pub(crate) type Filter<E> = Box<dyn Fn(&E) -> bool + Send>;

/// Names an attached client. The hub never gives one twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClientId(pub(crate) u64);

/// Which events a client wants. The default is all.
pub struct Interest<E> {
    pub(crate) last_event_id: Option<String>,
    pub(crate) filter: Filter<E>,
}

/// Why a client gets nothing more.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Farewell {
    /// It was detached.
    Detached,
    /// The hub was closed or dropped.
    Closed,
    /// Its queue filled. It has had every event up to the last that it received.
    TooSlow,
    /// Its transport returned an error.
    Failed,
}

/// A client that pulls. Dropping it detaches it.
pub struct Subscription<E> {
    pub(crate) id: ClientId,
    pub(crate) opening: vec::IntoIter<Envelope<E>>,
    pub(crate) live: Receiver<Arc<Published<E>>>,
    pub(crate) farewell: Arc<OnceLock<Farewell>>,
}

/// A client that is pushed to, on a thread of its own, so it may block.
pub trait Transport<E>: Send + 'static {
    /// An error drops the client.
    fn send(&mut self, envelope: &Envelope<E>) -> io::Result<()>;

    /// Called once, after the last `send`.
    fn close(&mut self, farewell: Farewell);
}

impl<E> Default for Interest<E> {
    fn default() -> Self {
        Self { last_event_id: None, filter: Box::new(|_| true) }
    }
}

impl<E> Interest<E> {
    /// Replays only what follows this `Last-Event-ID`. Another server's id replays everything.
    pub fn after(self, last_event_id: Option<&str>) -> Self {
        Self { last_event_id: last_event_id.map(str::to_owned), ..self }
    }

    /// The filter runs inside `publish`, so it must be quick and must not call the hub.
    pub fn only(self, filter: impl Fn(&E) -> bool + Send + 'static) -> Self {
        Self { filter: Box::new(filter), ..self }
    }
}

impl Farewell {
    /// A named event, so that a consumer of plain messages sees only the protocol's three envelopes.
    pub fn to_sse_frame(self) -> String {
        let reason = match self {
            Self::Detached => "detached",
            Self::Closed => "closed",
            Self::TooSlow => "too-slow",
            Self::Failed => "failed",
        };
        format!("event: dropped\ndata: {{\"reason\":\"{reason}\"}}\n\n")
    }
}

impl<E> Subscription<E> {
    /// For [`crate::Hub::detach`].
    pub fn id(&self) -> ClientId {
        self.id
    }

    /// Works on any executor, and loses nothing if it is cancelled.
    pub async fn next(&mut self) -> Result<Envelope<E>, Farewell> {
        if let Some(envelope) = self.opening.next() {
            return Ok(envelope);
        }
        self.live.recv().await.map(Envelope::AgentEvent).ok_or_else(|| self.farewell())
    }

    /// # Panics
    /// On a thread of a Tokio runtime.
    pub fn blocking_next(&mut self) -> Result<Envelope<E>, Farewell> {
        if let Some(envelope) = self.opening.next() {
            return Ok(envelope);
        }
        self.live.blocking_recv().map(Envelope::AgentEvent).ok_or_else(|| self.farewell())
    }

    pub(crate) fn pump(mut self, mut transport: impl Transport<E>) {
        let farewell = loop {
            match self.blocking_next().map(|envelope| transport.send(&envelope)) {
                Ok(Ok(())) => {}
                Ok(Err(_)) => break Farewell::Failed,
                Err(farewell) => break farewell,
            }
        };
        drop(self);
        transport.close(farewell);
    }

    fn farewell(&self) -> Farewell {
        self.farewell.get().copied().unwrap_or(Farewell::Closed)
    }
}
