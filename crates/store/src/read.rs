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
    sql::{Connection, values},
};

const CACHED_PIECE_BYTES: usize = 32 << 20;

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
        Ok(Log { sql, objects, run, blocks, pieces: HashMap::default(), piece_bytes: 0, origins: HashMap::default() })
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
        for &number in numbers {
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
            found.push(StoredCommit { first: number, rules: block.rules, commit });
        }
        Ok(found)
    }

    /// Whether `matches` holds for any block. All of a run's text is in its blocks, whole and once.
    pub fn any_block(&self, matches: impl Fn(&[u8]) -> bool) -> Result<bool> {
        for stream in [Stream::Pieces, Stream::Observations] {
            for block in self.blocks(stream) {
                if matches(&self.data(stream, *block)?) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub(crate) fn blocks(&self, stream: Stream) -> &[Block] {
        &self.blocks[stream as usize]
    }

    pub(crate) fn data(&self, stream: Stream, block: Block) -> Result<Bytes> {
        thread_local!(static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default());
        let query = match (block.is_sealed, stream) {
            (true, Stream::Observations) => {
                "SELECT data, object FROM sealed_blocks WHERE run = ?1 AND stream = 0 AND first = ?2"
            }
            (true, Stream::Pieces) => {
                "SELECT data, object FROM sealed_blocks WHERE run = ?1 AND stream = 1 AND first = ?2"
            }
            (false, Stream::Observations) => {
                "SELECT observations FROM fresh_blocks WHERE run = ?1 AND first_observation = ?2"
            }
            (false, Stream::Pieces) => "SELECT pieces FROM fresh_blocks WHERE run = ?1 AND first_observation = ?2",
        };
        let inflate = |data: &[u8]| {
            let data = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(data, block.size as usize));
            data.map_err(|_| Error::Damaged)
        };
        let data = self.sql.first(query, values![self.run, block.place], |row| {
            if !block.is_sealed {
                return Ok(row.bytes(0)?.into_owned());
            }
            match row.text(1)? {
                Some(object) => inflate(&Objects::needed(self.objects)?.get(&object)?),
                None => inflate(&row.bytes(0)?),
            }
        });
        data?.map(Bytes::from).ok_or(Error::Damaged)
    }

    fn find(&self, stream: Stream, number: u32) -> Result<(usize, Block)> {
        let blocks = self.blocks(stream);
        let position = blocks.partition_point(|block| block.first <= number).checked_sub(1).ok_or(Error::Damaged)?;
        Ok((position, blocks[position]))
    }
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
