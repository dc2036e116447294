//! Reads server-sent events.

use std::io::{self, BufRead, BufReader, Read};

const LONGEST_MESSAGE_BYTES: u64 = 64 << 20;

/// The data of each unnamed event. One that the end of the stream cuts off is dropped, as in a browser.
pub fn messages(stream: impl Read) -> impl Iterator<Item = io::Result<String>> {
    let mut reader = BufReader::new(stream);
    std::iter::from_fn(move || next_message(&mut reader).transpose())
}

fn next_message(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let (mut data, mut is_named) = (String::new(), false);
    loop {
        let (mut bytes, room) = (Vec::new(), LONGEST_MESSAGE_BYTES.saturating_sub(data.len() as u64));
        if reader.by_ref().take(room).read_until(b'\n', &mut bytes)? as u64 == room {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "an event is over 64 MiB"));
        }
        if !bytes.ends_with(b"\n") {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\n', '\r']);
        match line.split_once(':').map(|(field, value)| (field, value.strip_prefix(' ').unwrap_or(value))) {
            Some(("data", value)) => data.extend([value, "\n"]),
            Some(("event", name)) => is_named = !matches!(name, "" | "message"),
            None if line.is_empty() && !is_named && data.pop().is_some() => return Ok(Some(data)),
            None if line.is_empty() => (data, is_named) = Default::default(),
            _ => {}
        }
    }
}
