//! Cuts text into JSON objects, whether it holds one, one a line, several pretty-printed, or a list of them.

use std::io::{self, BufRead};

use super::Problem;

const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Documents<R> {
    reader: R,
    line: u64,
    most_bytes: usize,
}

pub struct Document {
    /// Where it starts.
    pub line: u64,
    pub text: String,
}

impl<R: BufRead> Documents<R> {
    pub fn new(reader: R, most_bytes: usize) -> Self {
        Self { reader, line: 1, most_bytes }
    }

    /// After a problem it goes on with the next line, unless the problem is final.
    pub fn next(&mut self) -> Result<Option<Document>, Problem> {
        let first = self.skip_separators().map_err(|error| Problem::unreadable(Some(self.line), &error))?;
        let line = self.line;
        let text = match first {
            None => return Ok(None),
            Some(b'{') => self.object(),
            Some(_) => self.skip_line().map(|()| Err("this is not a JSON object")),
        };
        match text.map_err(|error| Problem::unreadable(Some(line), &error))? {
            Ok(bytes) => Ok(Some(Document { line, text: String::from_utf8_lossy(&bytes).into_owned() })),
            Err(cause) => Err(Problem::at(Some(line), cause)),
        }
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

    fn object(&mut self) -> io::Result<Result<Vec<u8>, &'static str>> {
        const CUT_OFF: &str = "the JSON that starts here is cut off";
        let (mut bytes, mut depth, mut in_string, mut is_escaped) = (Vec::new(), 0_usize, false, false);
        let (first_line, mut previous) = (self.line, b'{');
        loop {
            let chunk = self.reader.fill_buf()?;
            let mut outcome = chunk.is_empty().then_some(Err(CUT_OFF));
            let mut used = 0;
            for &byte in chunk {
                // A second line that starts an object follows a line of JSON Lines that was left half-written.
                if byte == b'{' && previous == b'\n' && self.line == first_line + 1 {
                    outcome = Some(Err(CUT_OFF));
                    break;
                }
                (used, previous) = (used + 1, byte);
                self.line += u64::from(byte == b'\n');
                match byte {
                    b'\n' if in_string => outcome = Some(Err(CUT_OFF)),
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
