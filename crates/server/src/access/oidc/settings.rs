//! The `[oidc]` settings, and whom they let in.

use std::time::Duration;

use runtower_model::{
    Project,
    api::{Grant, Role},
};
use serde::Deserialize;

use super::{person::Person, provider::is_private_channel};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OidcSettings {
    pub(super) issuer: String,
    pub(super) client_id: String,
    /// Only ever from a variable.
    #[serde(skip)]
    pub client_secret: Option<String>,
    name: Option<String>,
    scopes: Option<Vec<String>>,
    groups_claim: Option<String>,
    session_hours: Option<f64>,
    #[serde(default)]
    allow: Vec<Rule>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "WrittenRule")]
struct Rule {
    who: Who,
    grant: Grant,
}

#[derive(Debug, Clone)]
enum Who {
    Email(String),
    Domain(String),
    Group(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    email: Option<String>,
    domain: Option<String>,
    group: Option<String>,
    role: Role,
    payloads: Option<bool>,
    projects: Option<Vec<Project>>,
}

impl OidcSettings {
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        if !is_private_channel(&self.issuer) {
            return Err("oidc.issuer must be an https:// URL, unless it is on this machine");
        }
        if self.session_hours.is_some_and(|hours| !(hours > 0.0 && hours <= 720.0)) {
            return Err("oidc.session-hours must be above 0 and at most 720");
        }
        Ok(())
    }

    /// For the sign-in button.
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("single sign-on")
    }

    pub(super) fn scope(&self) -> String {
        let Some(scopes) = &self.scopes else { return "openid email profile".into() };
        scopes.iter().filter(|scope| *scope != "openid").fold("openid".into(), |all, scope| all + " " + scope)
    }

    pub(super) fn has_group_rule(&self) -> bool {
        self.allow.iter().any(|rule| matches!(rule.who, Who::Group(_)))
    }

    pub(super) fn groups_claim(&self) -> &str {
        self.groups_claim.as_deref().unwrap_or("groups")
    }

    pub(super) fn session_length(&self) -> Duration {
        Duration::from_secs_f64(self.session_hours.unwrap_or(12.0) * 3_600.0)
    }

    /// That of the first rule that fits.
    pub(super) fn grant_for(&self, person: &Person) -> Option<&Grant> {
        let email = person.verified_email.as_deref();
        let domain = email.and_then(|email| Some(email.rsplit_once('@')?.1));
        let fits = |rule: &&Rule| match &rule.who {
            Who::Email(wanted) => email.is_some_and(|email| email.eq_ignore_ascii_case(wanted)),
            Who::Domain(wanted) => domain.is_some_and(|domain| domain.eq_ignore_ascii_case(wanted)),
            Who::Group(wanted) => person.groups.contains(wanted),
        };
        self.allow.iter().find(fits).map(|rule| &rule.grant)
    }
}

impl TryFrom<WrittenRule> for Rule {
    type Error = &'static str;

    fn try_from(rule: WrittenRule) -> Result<Self, Self::Error> {
        let who = match (rule.email, rule.domain, rule.group) {
            (Some(email), None, None) => Who::Email(email),
            (None, Some(domain), None) => Who::Domain(domain.trim_start_matches('@').into()),
            (None, None, Some(group)) => Who::Group(group),
            _ => return Err("a rule takes exactly one of email, domain and group"),
        };
        if rule.role == Role::Ingest {
            return Err("a person's role is viewer, operator or admin");
        }
        Ok(Self { who, grant: Grant::new(rule.role, rule.payloads, rule.projects)? })
    }
}
