//! Reads quotes, escapes and white space at any depth of JSON inside JSON, without decoding.

pub fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

pub fn rest(text: &[u8], at: usize) -> &[u8] {
    text.get(at..).unwrap_or_default()
}

/// The end of the run of accepted bytes that starts at `from`.
pub fn run(text: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    from + rest(text, from).iter().take_while(|&&byte| accept(byte)).count()
}

pub fn has_word(text: &[u8], at: usize, word: &str) -> bool {
    text.get(at..at + word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Whether a word can start here. The letters that end `\n`, `\u3000`, `%20` or a colour code are not part of one.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', b'n' | b'r' | b't' | b'b' | b'f'] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'%', b'0'..=b'7', _] | [.., b'[' | b';', b'0'..=b'9', b'm'] | [.., b'[' | b';', _, b'0'..=b'9', b'm'] => {
            true
        }
        [.., previous] => !previous.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Skips white space, written plainly or as escapes.
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    loop {
        at = run(text, at, |byte| byte.is_ascii_whitespace());
        let letter = run(text, at, |byte| byte == b'\\');
        if letter == at || !matches!(byte(text, letter), b'n' | b'r' | b't') {
            return at;
        }
        at = letter + 1;
    }
}

/// A quotation mark with the backslashes that its depth needs: 0, 1, 3, 7...
#[derive(Clone, Copy, PartialEq)]
pub struct Quote {
    pub mark: u8,
    pub slashes: usize,
}

impl Quote {
    pub fn at(text: &[u8], at: usize) -> Option<Quote> {
        let slashes = run(text, at, |byte| byte == b'\\') - at;
        let mark = byte(text, at + slashes);
        (mark == b'"' && (slashes + 1).is_power_of_two() || mark == b'\'' && slashes < 3)
            .then_some(Quote { mark, slashes })
    }

    pub fn width(self) -> usize {
        self.slashes + 1
    }

    /// Where the string that starts at `start` closes, or else where the search had to stop.
    pub fn close(self, text: &[u8], start: usize) -> Result<usize, usize> {
        for offset in memchr::memchr2_iter(b'"', self.mark, rest(text, start)) {
            let at = start + offset;
            let slashes = text[start..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
            if self.mark == b'"' {
                if slashes % (2 * self.width()) == self.slashes {
                    return Ok(at - self.slashes);
                } else if slashes % self.width() != self.slashes {
                    return Err(at - slashes);
                }
            } else if text[at] == b'\'' && slashes <= self.slashes {
                return Ok(at - slashes);
            } else if text[at] == b'"' && follows_json_string(text, at + 1) {
                return Err(at - slashes);
            }
        }
        Err(text.len())
    }
}

/// Whether the text at `at` reads as what follows a string in JSON, so that the quote before it closes one.
pub fn follows_json_string(text: &[u8], at: usize) -> bool {
    let at = skip_space(text, at);
    let next = skip_space(text, at + 1);
    match byte(text, at) {
        0 | b'"' | b'\\' => at >= text.len() || Quote::at(text, at).is_some(),
        b',' | b':' | b']' | b'}' => {
            b"\0\"\\{}[],-0123456789".contains(&byte(text, next))
                || ["true", "false", "null"].iter().any(|word| has_word(text, next, word))
        }
        _ => false,
    }
}
