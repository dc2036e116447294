//! The fold from a run's log to its rows and totals, and what is computed from those. It does no I/O and reads no
//! clock.

pub mod agents;
mod commands;
mod control;
mod counting;
mod events;
mod facts;
mod figures;
mod forest;
mod headline;
pub mod insights;
mod logs;
pub mod policy;
mod prices;
mod run;
mod session;
mod snapshot;
mod totals;

pub use commands::{Judgement, Refusal};
pub use events::{CursorExpired, NumberedEvent};
pub use prices::{PriceError, Prices, UserPrice};
pub use run::Run;
pub use session::{Anchor, AnchorKind, Correlation, Session, Source};
pub use snapshot::Rows;

/// Raise this with any change that gives other rows or events for the same log. Cursors then expire and the derived
/// tables are rebuilt.
pub const FOLD_VERSION: u32 = 4;
