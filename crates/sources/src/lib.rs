//! Turns what senders send into observations, and reads observations by each convention. No I/O.

pub mod agentskit;
pub mod connectors;
pub mod content;
pub mod conventions;
pub mod files;
pub mod json;
pub mod otlp;
mod scrub;
mod split;

pub use scrub::Scrubber;
