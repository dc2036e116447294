//! The words that every other crate shares: ids, observations and the API's types. No I/O.

pub mod api;
mod control;
mod id;
mod name;
mod observation;
mod text;
mod time;
mod usage;
mod value;

pub use control::{ControlRecord, StoredCommand, is_imported};
pub use id::{ApprovalId, InvalidId, Project, RunId, RunKey, SpanId};
pub use name::Name;
pub use observation::{Commit, Link, LogRecord, Observation, Origin, SpanEvent, SpanRecord, StatusCode};
pub use text::Text;
pub use time::{Buckets, Timestamp};
pub use usage::Usage;
pub use value::{Attributes, Value};
