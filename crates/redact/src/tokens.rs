//! Keys and tokens that their prefix gives away.

use crate::syntax::{is_name_byte, run, starts_word};

pub struct TokenRule {
    pub name: &'static str,
    /// Separated by spaces.
    pub prefixes: &'static str,
    /// What the body may hold besides letters and digits.
    pub punctuation: &'static str,
    pub min_body: usize,
}

const fn rule(name: &'static str, prefixes: &'static str, punctuation: &'static str, min_body: usize) -> TokenRule {
    TokenRule { name, prefixes, punctuation, min_body }
}

/// Where two rules match the same text, the earlier one names it.
pub const TOKEN_RULES: &[TokenRule] = &[
    rule("anthropic-key", "sk-ant-", "_-", 16),
    rule("openrouter-key", "sk-or-", "_-", 20),
    rule("openai-key", "sk-", "_-", 20),
    rule("aws-access-key", "AKIA ASIA", "", 16),
    rule("google-key", "AIza GOCSPX- ya29.", "_-", 24),
    rule("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", "_", 20),
    rule("gitlab-token", "glpat- glrt- gldt-", "_-", 20),
    rule("slack-token", "xoxb- xoxp- xoxa- xoxs- xoxr- xapp-", "-", 16),
    rule("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", "", 16),
    rule("hugging-face-token", "hf_", "", 30),
    rule("npm-token", "npm_", "", 30),
    rule("pypi-token", "pypi-", "_-", 50),
    rule("groq-key", "gsk_", "", 30),
    rule("xai-key", "xai-", "", 30),
    rule("perplexity-key", "pplx-", "", 30),
    rule("tavily-key", "tvly-", "-", 24),
    rule("langsmith-key", "lsv2_", "_", 30),
    rule("sendgrid-key", "SG.", "_-.", 60),
    rule("runtower-token", "rt_", "", 48),
    rule("slack-webhook", "hooks.slack.com/services/", "/", 20),
    rule("discord-webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", "/_-", 30),
    rule("jwt", "eyJ", "_-.", 24),
];

/// Judging a bounded head keeps a long run of near misses linear.
const HEAD: usize = 2048;

impl TokenRule {
    /// The end of the token whose prefix spans `start..body`.
    pub fn confirm(&self, text: &[u8], start: usize, body: usize) -> Option<usize> {
        if !starts_word(text, start) {
            return None;
        }
        let accept = |byte: u8| byte.is_ascii_alphanumeric() || self.punctuation.as_bytes().contains(&byte);
        let is_jwt = self.name == "jwt";
        if is_jwt && start > 0 && is_name_byte(text[start - 1]) && !text[start - 1].is_ascii_alphanumeric() {
            return None;
        }
        let limit = text.len().min(body + if is_jwt { HEAD } else { 96 });
        let head = &text[body..run(&text[..limit], body, accept)];
        let plausible = match self.name {
            "jwt" => {
                head.windows(3).any(|part| part == b".ey") || head.iter().filter(|&&byte| byte == b'.').count() > 1
            }
            "aws-access-key" => head.len() == 16 && !head.iter().any(u8::is_ascii_lowercase),
            // Lower-case words joined by dashes are a name, not a key.
            _ => head
                .split(|byte| b"-_".contains(byte))
                .any(|part| part.len() > 15 || !part.iter().all(u8::is_ascii_lowercase)),
        };
        if head.len() < self.min_body || !plausible {
            return None;
        }
        let end = run(text, body, accept);
        Some(end - usize::from(text[end - 1] == b'.'))
    }
}

#[cfg(test)]
#[test]
fn every_prefix_masks_a_token_and_spares_a_short_name() {
    let redactor = crate::Redactor::new(&crate::Settings::default()).unwrap();
    for rule in TOKEN_RULES {
        for prefix in rule.prefixes.split(' ') {
            let tail = if rule.name == "jwt" { ".eyJFAKE.FAKE" } else { "" };
            let sample = format!("use {prefix}{}{tail} now", &"FAKE0".repeat(20)[..rule.min_body]);
            assert_eq!(redactor.redact(&sample), format!("use [REDACTED:{}] now", rule.name));
            let harmless = format!("use {prefix}learn now");
            assert_eq!(redactor.redact(&harmless), harmless);
        }
    }
}
