//! For the agent pages, each run is cut down to a [`Sheet`]: who worked, under whom, and a few numbers for each
//! thing that they did. Every figure about an agent is a sum over sheets, so none needs a run's log.

mod cast;
mod coverage;
mod directory;
mod drafts;
mod encoding;
mod graph;
mod latency;
mod phases;
mod scope;
mod series;
mod sheet;
mod steps;
mod sums;
mod tables;
mod view;

pub(crate) use cast::Cast;
pub use directory::Directory;
pub(crate) use drafts::{Detail, Draft, Drafts};
pub use encoding::SheetDecoder;
pub use scope::Scope;
pub(crate) use sheet::{Agent, Execution, Link, ReportedIds, Work};
pub use sheet::{Sheet, agent_anchor};
pub use steps::{StepFilter, StepKey};
pub use view::{Viewer, graph_of};
