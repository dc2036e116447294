//! Inflates gzip files as `gzip` does: members may be joined, and zeros may pad them.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

pub struct Inflater<R> {
    /// `None` at the end.
    member: Option<GzDecoder<R>>,
    damage: Option<String>,
}

impl<R: BufRead> Inflater<R> {
    pub fn new(file: R) -> Self {
        Self { member: Some(GzDecoder::new(file)), damage: None }
    }

    fn inflate(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.member.as_mut().filter(|_| !buffer.is_empty()) {
            let count = member.read(buffer)?;
            if count > 0 {
                return Ok(count);
            }
            let rest = member.get_mut();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.member = self.member.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Once it has failed it fails each time, so that damage that is met while peeking is met again while reading.
impl<R: BufRead> Read for Inflater<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.damage {
            Some(damage) => Err(io::Error::other(damage.clone())),
            None => self.inflate(buffer).inspect_err(|error| self.damage = Some(error.to_string())),
        }
    }
}
