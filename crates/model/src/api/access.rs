use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Project, Timestamp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Sends telemetry and asks for approval. It reads no run.
    Ingest,
    Viewer,
    /// A viewer who also approves, denies, stops and retries.
    Operator,
    /// An operator who also sends, deletes and manages tokens.
    Admin,
}

/// What a token or a person may do, and where.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub role: Role,
    /// Whether prompts, arguments and results can be read.
    pub payloads: bool,
    /// `null` for every project, present and future.
    #[schema(required, value_type = Option<Vec<Project>>)]
    pub projects: Option<Arc<[Project]>>,
}

/// A named token, or a person's sign-in. Its secret is not kept.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub grant: Grant,
    /// Signing out ends it.
    pub is_sign_in: bool,
    pub created_at: Timestamp,
    pub created_by: String,
    #[schema(required)]
    pub expires_at: Option<Timestamp>,
}

// A misspelt `projects` must not pass for "every project".
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewToken {
    /// Approvals, stops and retries are recorded under it.
    pub name: String,
    pub role: Role,
    /// `false` makes a viewer without payloads.
    pub payloads: Option<bool>,
    /// Absent: every project. A sender that names no project writes to the first.
    pub projects: Option<Vec<Project>>,
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedToken {
    pub token: Token,
    /// Given only this once.
    pub secret: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TokenExpiry {
    /// No later than the token's present expiry.
    pub expires_at: Timestamp,
}

/// The tokens that still work, newest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenPage {
    pub items: Vec<Token>,
    #[schema(required)]
    pub next_cursor: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SignInMethods {
    /// The name of the OpenID Connect provider, if one is set.
    #[schema(required)]
    pub provider: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OidcStart {
    /// Where to send the browser.
    pub url: String,
    /// The browser keeps this to itself. Without it, the provider's answer signs nobody in.
    pub proof: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OidcFinish {
    pub code: String,
    pub state: String,
    pub proof: String,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ingest => "ingest",
            Self::Viewer => "viewer",
            Self::Operator => "operator",
            Self::Admin => "admin",
        }
    }
}

impl Grant {
    const MOST_PROJECTS: usize = 200;

    pub fn new(role: Role, payloads: Option<bool>, projects: Option<Vec<Project>>) -> Result<Self, &'static str> {
        let usual = Self::everywhere(role);
        if role != Role::Viewer && payloads.is_some_and(|payloads| payloads != usual.payloads) {
            return Err("payloads can be chosen only for a viewer");
        }
        if projects.as_ref().is_some_and(|projects| !(1..=Self::MOST_PROJECTS).contains(&projects.len())) {
            return Err("projects takes 1 to 200 names; leave it out for every project");
        }
        let mut seen = std::collections::HashSet::new();
        let projects = projects.map(|all| all.into_iter().filter(|project| seen.insert(project.clone())).collect());
        Ok(Self { role, payloads: payloads.unwrap_or(usual.payloads), projects })
    }

    pub fn everywhere(role: Role) -> Self {
        Self { role, payloads: role != Role::Ingest, projects: None }
    }

    pub fn reaches(&self, project: &Project) -> bool {
        self.projects.as_ref().is_none_or(|projects| projects.contains(project))
    }

    pub fn reaches_all_of(&self, other: &Self) -> bool {
        other.projects.as_ref().map_or(self.projects.is_none(), |all| all.iter().all(|project| self.reaches(project)))
    }
}
