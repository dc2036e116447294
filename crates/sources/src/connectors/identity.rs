//! Ids for agents that report none. The recipe is DefenseClaw's, so that both name an agent alike.

use runtower_model::api::Connector;
use sha2::{Digest, Sha256};

pub fn root_agent_id(connector: Connector, session: &str) -> String {
    hashed("agent", [&connector.name().replace('-', ""), session, "root"])
}

/// An agent within one session. It outlasts a resume.
pub fn lifecycle_id(connector: Connector, session: &str, agent: &str) -> String {
    hashed("lifecycle", [&connector.name().replace('-', ""), session, agent])
}

fn hashed(prefix: &str, parts: [&str; 3]) -> String {
    let parts: Vec<&str> = parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).collect();
    format!("{prefix}-{}", hex::encode(&Sha256::digest(parts.join("\0"))[..8]))
}
