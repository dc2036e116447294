//! A publish-and-subscribe hub that replays its recent events to each new client.
//!
//! A client gets `hello`, the retained events, `replay-end` and then live events, with no gap or repeat between the
//! two however many threads are publishing. Publishing never waits for a client: each has a bounded queue, and one
//! that lets it fill is dropped and told so.
//!
//! ```
//! use runtower_hub::{Hub, Interest, Options};
//!
//! let hub = Hub::new(Options::named("my-agent"));
//! hub.publish("before");
//! let mut client = hub.attach(Interest::default());
//! hub.publish("after");
//! hub.close();
//!
//! let frames: Vec<String> = std::iter::from_fn(|| client.blocking_next().ok()?.to_sse_frame().ok()).collect();
//! assert!(frames[0].contains("hello") && frames[1].contains("before"));
//! assert!(frames[2].contains("replay-end") && frames[3].contains("after"));
//! ```
//!
//! Pull from a [`Subscription`] in async or blocking code, or have the hub push into a [`Transport`].
//! `examples/embedded.rs` serves a hub over HTTP.
#![warn(missing_docs)]

mod client;
mod envelope;
mod hub;

pub use client::{ClientId, Farewell, Interest, Subscription, Transport};
pub use envelope::{Envelope, PROTOCOL, Published, SSE_HEARTBEAT};
pub use hub::{Hub, Options};
