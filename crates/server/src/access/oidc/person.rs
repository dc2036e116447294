//! Who the provider says that someone is.

use serde_json::Value;

use crate::text;

const NAME_BYTES: usize = 80;

pub struct Person {
    /// People choose their own names, so this ends in what they cannot choose: their email, or the provider's id.
    pub name: String,
    pub verified_email: Option<String>,
    pub groups: Vec<String>,
}

impl Person {
    /// Providers differ in which claims they put in the ID token, and which in the user's information.
    pub fn new(sources: [&Value; 2], groups_claim: &str) -> Self {
        let claim = |name: &str| sources.iter().map(|claims| &claims[name]).find(|value| !value.is_null());
        let is_verified = |claims: &&Value| claims["email_verified"] == true || claims["email_verified"] == "true";
        let verified_email = sources.into_iter().filter(is_verified).find_map(|claims| claims["email"].as_str());
        let groups = match claim(groups_claim) {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).map(String::from).collect(),
            one => one.and_then(Value::as_str).map(String::from).into_iter().collect(),
        };
        let id = text::line(verified_email.or(sources[0]["sub"].as_str()).unwrap_or_default());
        let own =
            ["name", "preferred_username"].into_iter().find_map(|name| claim(name)?.as_str()).unwrap_or("Someone");
        let own = text::cut(&text::line(own).replace(['(', ')'], ""), NAME_BYTES);
        Self { name: format!("{own} ({id})"), verified_email: verified_email.map(String::from), groups }
    }
}
