//! Decides from a key's last words whether its value is secret.

#[derive(Clone, Copy, PartialEq)]
pub enum KeyKind {
    Secret,
    Authorization,
    Cookie,
    Reasoning,
}

const SECRET_ENDINGS: &str = "password passwords passwd passphrase secret secrets credential credentials \
    secretstring secretvalue secretkeybase";
const SECRET_KEY_KINDS: &str = "api access secret private signing encryption master account subscription license \
    auth app client admin service role ssh session shared hmac openai anthropic";
const HARMLESS_TOKEN_KINDS: &str = "page next continuation pagination cursor sync resume cancellation idempotency \
    progress first last per max eos bos pad unk sep cls mask stop start end input output";

fn strip<'a>(key: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (mut rest, ending) = key.split_at(key.len().checked_sub(word.len())?);
    if !ending.eq_ignore_ascii_case(word.as_bytes()) {
        return None;
    }
    while let [shorter @ .., b'_' | b'-' | b'.' | b' '] = rest {
        rest = shorter;
    }
    Some(rest)
}

fn ends_in_any(key: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| strip(key, word).is_some())
}

pub fn classify(mut key: &[u8]) -> Option<KeyKind> {
    // Flattened arrays and numbered variables: `authorization.0`, `API_KEY_2`.
    while let [shorter @ .., b'0'..=b'9' | b'.' | b'_'] = key {
        key = shorter;
    }
    let ends = |words| ends_in_any(key, words);
    // Dispatching on three letters keeps ordinary keys to a few comparisons.
    let secret = match &key.last_chunk::<3>()?.map(|byte| byte | 0x20) {
        b"ord" | b"rds" | b"swd" | b"ret" | b"ets" | b"ial" | b"als" => ends(SECRET_ENDINGS),
        b"ase" => ends("passphrase secret_key_base"),
        b"lue" => strip(key, "value").is_some_and(|rest| strip(rest, "secret").is_some()),
        b"pwd" => key.len() > 3 && !key.eq_ignore_ascii_case(b"oldpwd") || key == b"Pwd" || key == b"pwd",
        b"ass" => ends("_pass -pass .pass"),
        b"key" | b"eys" => strip(key, "key").or(strip(key, "keys")).is_some_and(|r| ends_in_any(r, SECRET_KEY_KINDS)),
        b"ken" => strip(key, "token").is_some_and(|rest| !is_harmless_token_kind(key, rest)),
        b"ens" => strip(key, "tokens").is_some_and(|rest| ends_in_any(rest, "access refresh auth api")),
        b"uth" => return (key.len() == 4 && ends("auth") || ends("_auth -auth")).then_some(KeyKind::Authorization),
        b"ion" => return strip(key, "authorization").map(|_| KeyKind::Authorization),
        b"kie" | b"ies" => return ends("cookie cookies").then_some(KeyKind::Cookie),
        b"ing" if strip(key, "string").is_some_and(|rest| strip(rest, "secret").is_some()) => true,
        b"ing" => return is_reasoning_key(key).then_some(KeyKind::Reasoning),
        b"ent" | b"ext" => {
            let rest = strip(key, "content").or(strip(key, "text"))?;
            return strip(rest, "reasoning").or(strip(rest, "thinking")).map(|_| KeyKind::Reasoning);
        }
        _ => false,
    };
    secret.then_some(KeyKind::Secret)
}

/// Whole words only: `backend_token` does not end in the word `end`.
fn is_harmless_token_kind(key: &[u8], rest: &[u8]) -> bool {
    HARMLESS_TOKEN_KINDS.split(' ').any(|word| {
        strip(rest, word).is_some() && {
            let start = rest.len() - word.len();
            start == 0
                || !key[start - 1].is_ascii_alphabetic()
                || key[start].is_ascii_uppercase() && key[start - 1].is_ascii_lowercase()
        }
    })
}

/// `completion_details.reasoning` is a count and `request.thinking` a setting, so the owner must be an answer.
fn is_reasoning_key(key: &[u8]) -> bool {
    let owner = strip(key, "reasoning").or(strip(key, "thinking"));
    owner.is_some_and(|owner| {
        !owner.windows(5).any(|word| word == b"token" || word == b"usage")
            && (owner.last().is_some_and(u8::is_ascii_digit) || ends_in_any(owner, "response message completion"))
    })
}
