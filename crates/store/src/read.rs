//! Reading a log back, whether its blocks are fresh or sealed.

use std::{cell::RefCell, collections::hash_map::Entry, ops::ControlFlow, sync::Arc};

use bytes::Bytes;
use foldhash::HashMap;
use runtower_model::{Commit, Origin, Project, RunId, RunKey};

use zstd::bulk::Decompressor;

use crate::{
    Error, Result, Store,
    codec::{self, PieceSource},
    database,
    objects::Objects,
    sql::{Connection, Row, values},
};

const CACHED_PIECE_BYTES: usize = 32 << 20;
const READ_AHEAD_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Observations = 0,
    Pieces = 1,
}

#[derive(Debug)]
pub struct StoredCommit {
    /// The number of its first observation.
    pub first: u32,
    /// The version of the redaction rules that it was stored under.
    pub rules: u32,
    pub commit: Commit,
}

/// One run's log, as it stood when it was opened.
pub struct Log<'a> {
    sql: &'a dyn Connection,
    objects: Option<&'a Objects>,
    run: i64,
    blocks: [Vec<Block>; 2],
    /// Of each stream, by place.
    read_ahead: RefCell<[HashMap<u32, Bytes>; 2]>,
    pieces: HashMap<usize, Vec<Bytes>>,
    piece_bytes: usize,
    origins: HashMap<u32, Arc<Origin>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Block {
    /// With its run and stream, it finds the row.
    pub place: u32,
    pub first: u32,
    pub count: u32,
    pub rules: u32,
    /// Before compression.
    pub size: u32,
    pub is_sealed: bool,
}

impl Store {
    /// An unknown run has an empty log.
    pub fn read_log<T>(&self, key: &RunKey, read: impl FnOnce(&mut Log) -> Result<T>) -> Result<T> {
        self.database.read(|sql| read(&mut self.log(sql, database::run_number(sql, key)?.unwrap_or_default())?))
    }

    /// The projects that hold a run with this id, oldest first.
    pub fn projects_with(&self, id: RunId) -> Result<Vec<Project>> {
        let query = "SELECT id, project FROM runs WHERE id = ?1 ORDER BY number";
        self.database.glance(|sql| sql.all(query, values![id], |row| Ok(row.run_key()?.project)))
    }

    pub(crate) fn log<'a>(&'a self, sql: &'a dyn Connection, run: i64) -> Result<Log<'a>> {
        let query = "SELECT stream, first, first, count, rules, size, 1 FROM sealed_blocks WHERE run = ?1
             UNION ALL SELECT 0, first_observation, first_observation, observation_count, rules, length(observations), 0
                 FROM fresh_blocks WHERE run = ?1
             UNION ALL SELECT 1, first_observation, first_piece, piece_count, rules, length(pieces), 0
                 FROM fresh_blocks WHERE run = ?1 AND piece_count > 0";
        let mut blocks: [Vec<Block>; 2] = Default::default();
        sql.each(query, values![run], |row| {
            blocks[usize::from(row.flag(0)?)].push(Block {
                place: row.int(1)?,
                first: row.int(2)?,
                count: row.int(3)?,
                rules: row.int(4)?,
                size: row.int(5)?,
                is_sealed: row.flag(6)?,
            });
            Ok(())
        })?;
        blocks.iter_mut().for_each(|blocks| blocks.sort_unstable_by_key(|block| block.first));
        let objects = self.objects.as_ref();
        Ok(Log {
            sql,
            objects,
            run,
            blocks,
            read_ahead: RefCell::default(),
            pieces: HashMap::default(),
            piece_bytes: 0,
            origins: HashMap::default(),
        })
    }
}

impl Log<'_> {
    /// The run's number, or 0 if it does not exist.
    pub fn run(&self) -> i64 {
        self.run
    }

    /// Visits, in order, each commit that starts at observation `from` or later.
    pub fn commits(&mut self, from: u32, mut visit: impl FnMut(StoredCommit) -> ControlFlow<()>) -> Result<()> {
        for block in self.blocks(Stream::Observations).to_vec() {
            if block.first + block.count <= from {
                continue;
            }
            let (mut data, mut first) = (self.data(Stream::Observations, block)?, block.first);
            while !data.is_empty() {
                let (received_at, encoded) = codec::split_commit(&mut data)?;
                let count = encoded.len() as u32;
                if first >= from {
                    let observations = encoded.into_iter().map(|bytes| codec::decode_observation(bytes, self));
                    let commit = Commit { received_at, observations: observations.collect::<Result<_>>()? };
                    if visit(StoredCommit { first, rules: block.rules, commit }).is_break() {
                        return Ok(());
                    }
                }
                first += count;
            }
        }
        Ok(())
    }

    /// The observations with these numbers, in the order asked for, each as a commit of its own.
    pub fn observations(&mut self, numbers: &[u32]) -> Result<Vec<StoredCommit>> {
        let mut opened = HashMap::default();
        let mut found = Vec::with_capacity(numbers.len());
        // In the log's order, which is how blocks are read ahead.
        let mut wanted: Vec<(u32, usize)> = numbers.iter().copied().zip(0..).collect();
        wanted.sort_unstable();
        for (number, asked) in wanted {
            let (position, block) = self.find(Stream::Observations, number)?;
            if let Entry::Vacant(entry) = opened.entry(position) {
                let (mut data, mut encoded) = (self.data(Stream::Observations, block)?, Vec::new());
                while !data.is_empty() {
                    let (received_at, observations) = codec::split_commit(&mut data)?;
                    encoded.extend(observations.into_iter().map(|bytes| (received_at, bytes)));
                }
                entry.insert(encoded);
            }
            let (received_at, bytes) =
                opened[&position].get((number - block.first) as usize).ok_or(Error::Damaged)?.clone();
            let commit = Commit { received_at, observations: vec![codec::decode_observation(bytes, self)?] };
            found.push((asked, StoredCommit { first: number, rules: block.rules, commit }));
        }
        found.sort_unstable_by_key(|(asked, _)| *asked);
        Ok(found.into_iter().map(|(_, stored)| stored).collect())
    }

    pub(crate) fn blocks(&self, stream: Stream) -> &[Block] {
        &self.blocks[stream as usize]
    }

    pub(crate) fn data(&self, stream: Stream, block: Block) -> Result<Bytes> {
        if block.is_sealed {
            let query = "SELECT data, object, size FROM sealed_blocks WHERE run = ?1 AND stream = ?2 AND first = ?3";
            let data =
                self.sql.first(query, values![self.run, stream as u32, block.place], |row| inflate(row, self.objects));
            return data?.map(Bytes::from).ok_or(Error::Damaged);
        }
        let ahead = &mut self.read_ahead.borrow_mut()[stream as usize];
        if !ahead.contains_key(&block.place) {
            *ahead = self.fresh_blocks_from(stream, block)?;
        }
        ahead.get(&block.place).cloned().ok_or(Error::Damaged)
    }

    /// Fresh blocks are small and mostly read in order, so one request takes several.
    fn fresh_blocks_from(&self, stream: Stream, first: Block) -> Result<HashMap<u32, Bytes>> {
        let mut bytes = 0;
        let following = self.blocks(stream)[self.find(stream, first.first)?.0..].iter().take_while(|block| {
            bytes += block.size as usize;
            bytes <= READ_AHEAD_BYTES
        });
        let column = if stream == Stream::Pieces { "pieces" } else { "observations" };
        let query = format!(
            "SELECT first_observation, {column} FROM fresh_blocks WHERE run = ?1 AND first_observation BETWEEN ?2 AND ?3"
        );
        let range = values![self.run, first.place, following.last().unwrap_or(&first).place];
        Ok(self
            .sql
            .all(&query, range, |row| Ok((row.int(0)?, row.bytes(1)?.into_owned().into())))?
            .into_iter()
            .collect())
    }

    fn find(&self, stream: Stream, number: u32) -> Result<(usize, Block)> {
        let blocks = self.blocks(stream);
        let position = blocks.partition_point(|block| block.first <= number).checked_sub(1).ok_or(Error::Damaged)?;
        Ok((position, blocks[position]))
    }
}

/// The content of a row that starts with a sealed block's `data`, `object` and `size`.
pub(crate) fn inflate(row: &dyn Row, objects: Option<&Objects>) -> Result<Vec<u8>> {
    thread_local!(static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default());
    let data = match row.text(1)? {
        Some(object) => Objects::needed(objects)?.get(&object)?.into(),
        None => row.bytes(0)?,
    };
    let size = row.int(2)?;
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(&data, size)).map_err(|_| Error::Damaged)
}

impl PieceSource for Log<'_> {
    fn piece(&mut self, number: u32) -> Result<Bytes> {
        let (position, block) = self.find(Stream::Pieces, number)?;
        if !self.pieces.contains_key(&position) {
            if self.piece_bytes > CACHED_PIECE_BYTES {
                (self.pieces, self.piece_bytes) = Default::default();
            }
            self.pieces.insert(position, codec::split_pieces(self.data(Stream::Pieces, block)?)?);
            self.piece_bytes += block.size as usize;
        }
        self.pieces[&position].get((number - block.first) as usize).cloned().ok_or(Error::Damaged)
    }

    fn origin(&mut self, number: u32) -> Result<Arc<Origin>> {
        if let Some(origin) = self.origins.get(&number) {
            return Ok(origin.clone());
        }
        // Copied, so that it does not keep its whole block in memory.
        let origin = Arc::new(codec::decode_origin(Bytes::copy_from_slice(&self.piece(number)?), self)?);
        self.origins.insert(number, origin.clone());
        Ok(origin)
    }
}
