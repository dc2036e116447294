//! One pass that finds every literal a rule can start from, by hashing three bytes at each position.
//! Unlike a vector search it ignores case for free and has no start-up cost on short strings.

use crate::syntax::has_word;
use crate::tokens::{TOKEN_RULES, TokenRule};

#[derive(Clone, Copy)]
pub enum Trigger {
    Token(&'static TokenRule),
    KeyWord,
    Bearer,
    Url,
    UrlParameter,
    UserFlag,
    PrivateKey,
    Reasoning,
    Escape,
}

pub const WORDS: &[(Trigger, &str)] = &[
    (Trigger::KeyWord, "passw|passphrase|_pass|-pass|.pass|pwd|secret|credential|key|token|auth|cookie"),
    (Trigger::Bearer, "bearer "),
    (Trigger::Url, "://"),
    (Trigger::UrlParameter, "sig=|signature=|key=|code="),
    (Trigger::UserFlag, " -u| --user| --proxy-user"),
    (Trigger::PrivateKey, "-----begin "),
    (Trigger::Reasoning, "<think>|reasoning|thinking|thoughts|thought\"|thought\\"),
    (Trigger::Escape, "\\u00"),
];

const SLOT_BITS: u32 = 14;

struct Literal {
    text: &'static str,
    /// Where its rarest three bytes start.
    anchor: usize,
    trigger: Trigger,
}

pub struct Prefilter {
    /// One more than an index into `buckets`, or zero.
    slots: Box<[u8; 1 << SLOT_BITS]>,
    buckets: Vec<Vec<Literal>>,
}

fn slot(word: u32) -> usize {
    // The shifted multiplier drops the fourth byte.
    ((word | 0x0020_2020).wrapping_mul(0x9E37_79B1 << 8) >> (32 - SLOT_BITS)) as usize
}

fn slot_of_three(bytes: &[u8]) -> usize {
    slot(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]))
}

fn rarity(bytes: &[u8]) -> usize {
    let rank = |byte: &u8| b" etaoinshrdlcumwfgyp.bv\"k".iter().position(|common| *common == byte.to_ascii_lowercase());
    bytes.iter().map(|byte| rank(byte).unwrap_or(25)).sum()
}

impl Prefilter {
    pub fn new() -> Prefilter {
        let tokens =
            TOKEN_RULES.iter().flat_map(|rule| rule.prefixes.split(' ').map(move |text| (Trigger::Token(rule), text)));
        let words = WORDS.iter().flat_map(|&(trigger, words)| words.split('|').map(move |text| (trigger, text)));
        let mut filter = Prefilter { slots: Box::new([0; 1 << SLOT_BITS]), buckets: Vec::new() };
        for (trigger, text) in tokens.chain(words) {
            let bytes = text.as_bytes();
            let anchor = (0..bytes.len() - 2).max_by_key(|&at| rarity(&bytes[at..at + 3])).unwrap_or(0);
            let slot = &mut filter.slots[slot_of_three(&bytes[anchor..])];
            if *slot == 0 {
                filter.buckets.push(Vec::new());
                *slot = filter.buckets.len() as u8;
            }
            filter.buckets[usize::from(*slot) - 1].push(Literal { text, anchor, trigger });
        }
        filter
    }

    /// Reports each literal's trigger, start and end.
    pub fn search(&self, text: &[u8], mut found: impl FnMut(Trigger, usize, usize)) {
        let mut confirm = |at: usize, bucket: u8| {
            for literal in &self.buckets[usize::from(bucket) - 1] {
                let Some(start) = at.checked_sub(literal.anchor) else { continue };
                let matches = match literal.trigger {
                    Trigger::Token(_) => text[start..].starts_with(literal.text.as_bytes()),
                    _ => has_word(text, start, literal.text),
                };
                if matches {
                    found(literal.trigger, start, start + literal.text.len());
                }
            }
        };
        let mut at = 0;
        while let Some(block) = text[at..].first_chunk::<11>() {
            let bucket =
                |i: usize| self.slots[slot(u32::from_le_bytes([block[i], block[i + 1], block[i + 2], block[i + 3]]))];
            if (0..8).fold(0, |any, i| any | bucket(i)) != 0 {
                (0..8).filter(|&i| bucket(i) != 0).for_each(|i| confirm(at + i, bucket(i)));
            }
            at += 8;
        }
        for (i, three) in text[at..].windows(3).enumerate() {
            let bucket = self.slots[slot_of_three(three)];
            if bucket != 0 {
                confirm(at + i, bucket);
            }
        }
    }
}
