//! Cuts text into JSON objects, whether it holds one, one a line, several pretty-printed, or a list of them.

use std::io::{self, BufRead};

use super::Problem;

const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Documents<R> {
    reader: R,
    line: u64,
    most_bytes: usize,
    /// About the document that was just given.
    remark: Option<Problem>,
}

pub struct Document {
    /// Where it starts.
    pub line: u64,
    pub text: String,
}

impl<R: BufRead> Documents<R> {
    pub fn new(reader: R, most_bytes: usize) -> Self {
        Self { reader, line: 1, most_bytes, remark: None }
    }

    /// After a problem it goes on with the next line, unless the problem is final.
    pub fn next(&mut self) -> Result<Option<Document>, Problem> {
        self.remark.take().map_or(Ok(()), Err)?;
        let first = self.skip_separators().map_err(|error| Problem::unreadable(Some(self.line), &error))?;
        let line = self.line;
        let text = match first {
            None => return Ok(None),
            Some(b'{') => self.object(),
            Some(_) => {
                let cause = if line == 1 { super::UNKNOWN } else { "this is not a JSON object" };
                self.skip_line().map(|()| Err(Problem::at(Some(line), cause)))
            }
        };
        let bytes = text.map_err(|error| Problem::unreadable(Some(line), &error))??;
        let text = String::from_utf8(bytes).unwrap_or_else(|error| {
            let (bytes, valid) = (error.as_bytes(), error.utf8_error().valid_up_to());
            let line = line + memchr::memchr_iter(b'\n', &bytes[..valid]).count() as u64;
            self.remark = Some(Problem::at(Some(line), "this is not UTF-8, so some characters became \u{fffd}"));
            String::from_utf8_lossy(bytes).into_owned()
        });
        Ok(Some(Document { line, text }))
    }

    /// Joined files have a byte-order mark in the middle.
    fn skip_separators(&mut self) -> io::Result<Option<u8>> {
        loop {
            let Some(&byte) = self.reader.fill_buf()?.first() else { return Ok(None) };
            if !(byte.is_ascii_whitespace() || b"[],".contains(&byte) || BOM.contains(&byte)) {
                return Ok(Some(byte));
            }
            self.line += u64::from(byte == b'\n');
            self.reader.consume(1);
        }
    }

    fn skip_line(&mut self) -> io::Result<()> {
        self.line += 1;
        self.reader.skip_until(b'\n').map(drop)
    }

    fn object(&mut self) -> io::Result<Result<Vec<u8>, Problem>> {
        let first_line = self.line;
        let cut_off = || Err(Problem::at(Some(first_line), "the JSON that starts here is cut off"));
        let (mut bytes, mut depth, mut in_string, mut is_escaped) = (Vec::new(), 0_usize, false, false);
        let (mut previous, mut is_on_first_line) = (b'{', true);
        loop {
            let chunk = self.reader.fill_buf()?;
            let mut outcome = chunk.is_empty().then(cut_off);
            let mut used = 0;
            while let Some(&byte) = chunk.get(used) {
                // If the next line that is not blank starts an object, this one is of JSON Lines and was half-written.
                if is_on_first_line && self.line > first_line && !byte.is_ascii_whitespace() {
                    is_on_first_line = false;
                    if byte == b'{' && previous == b'\n' {
                        outcome = Some(cut_off());
                        break;
                    }
                }
                (used, previous) = (used + 1, byte);
                self.line += u64::from(byte == b'\n');
                match byte {
                    b'\n' if in_string && is_on_first_line => outcome = Some(cut_off()),
                    b'\n' if in_string => {
                        outcome = Some(Err(Problem::at(Some(self.line - 1), "a string on this line is not closed")))
                    }
                    _ if is_escaped => is_escaped = false,
                    b'\\' if in_string => is_escaped = true,
                    b'"' => in_string = !in_string,
                    b'{' if !in_string => depth += 1,
                    b'}' if !in_string && depth == 1 => outcome = Some(Ok(())),
                    b'}' if !in_string => depth -= 1,
                    _ => {}
                }
                if outcome.is_some() {
                    break;
                }
                if in_string && !is_escaped {
                    used += memchr::memchr3(b'"', b'\\', b'\n', &chunk[used..]).unwrap_or(chunk.len() - used);
                }
            }
            bytes.extend_from_slice(&chunk[..used]);
            self.reader.consume(used);
            if bytes.len() > self.most_bytes {
                return Err(super::too_large("one JSON object", self.most_bytes as u64));
            }
            if let Some(outcome) = outcome {
                return Ok(outcome.map(|()| bytes));
            }
        }
    }
}
