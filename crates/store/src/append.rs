//! Appending commits to logs, many in one synced transaction.

use std::{hash::BuildHasher, sync::Arc, time::Instant};

use foldhash::HashMap;
use runtower_model::{Commit, Origin, RunId, RunKey};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::{
    Result, Store,
    codec::{self, PieceSink},
    database, routes,
};

/// Heads are forgotten a generation at a time. A forgotten head only means that a message may be stored again.
const ENTRIES_PER_GENERATION: usize = 250_000;
const ENTRIES_PER_HEAD: usize = 8;

#[derive(Debug)]
pub struct Append {
    pub key: RunKey,
    pub commit: Commit,
    /// The append is refused if it would make the log longer than this.
    pub most_observations: u32,
    /// Runs of the same project that this one replaces. The commit must hold all of their observations.
    pub adopts: Vec<RunId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Appended {
    /// The number of the commit's first observation.
    At(u32),
    TooLong,
}

pub(crate) struct Writer {
    pub connection: Connection,
    /// Newest generation first.
    heads: [HashMap<RunKey, Head>; 2],
    entries: usize,
    /// By run number.
    pub unsealed: HashMap<i64, Unsealed>,
    seed: u64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Unsealed {
    pub appended_at: Instant,
    pub bytes: usize,
    pub blocks: usize,
}

struct Head {
    run: i64,
    observations: u32,
    piece_count: u32,
    pieces: HashMap<[u64; 2], u32>,
}

impl Store {
    /// Returns once every append is on disk, or else none is. `rules` is the version of the redaction applied.
    pub fn append<'a>(&self, appends: impl Iterator<Item = &'a Append>, rules: u32) -> Result<Vec<Appended>> {
        let mut writer = self.writer.lock();
        // The heads moved ahead of a transaction that did not commit.
        writer.append(appends, rules).inspect_err(|_| writer.heads = Default::default())
    }
}

impl Writer {
    pub fn new(connection: Connection) -> Result<Self> {
        let left_over = Unsealed { appended_at: Instant::now(), bytes: 0, blocks: 0 };
        let unsealed = (connection.prepare("SELECT DISTINCT run FROM fresh_blocks")?)
            .query_map([], |row| Ok((row.get(0)?, left_over)))?
            .collect::<Result<_, _>>()?;
        let seed = foldhash::fast::RandomState::default().hash_one(0);
        Ok(Self { connection, heads: Default::default(), entries: 0, unsealed, seed })
    }

    fn append<'a>(&mut self, appends: impl Iterator<Item = &'a Append>, rules: u32) -> Result<Vec<Appended>> {
        if self.entries > ENTRIES_PER_GENERATION {
            self.heads = [HashMap::default(), std::mem::take(&mut self.heads[0])];
            self.entries = 0;
        }
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut insert = transaction.prepare_cached("INSERT INTO fresh_blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut results = Vec::new();
        let (mut observations, mut pieces, mut last_origin) = (Vec::new(), Vec::new(), None);
        let appended_at = Instant::now();
        for Append { key, commit, most_observations, adopts } in appends {
            let [heads, older_heads] = &mut self.heads;
            if !heads.contains_key(key) {
                let head = older_heads.remove(key).filter(|head| head.pieces.len() < ENTRIES_PER_GENERATION / 2);
                let head = head.map_or_else(|| Head::load(&transaction, key), Ok)?;
                self.entries += ENTRIES_PER_HEAD + head.pieces.len();
                heads.insert(key.clone(), head);
            }
            let head = heads.get_mut(key).expect("it was just inserted");
            let (first, first_piece, count) = (head.observations, head.piece_count, commit.observations.len() as u32);
            if first.checked_add(count).is_none_or(|length| length > *most_observations) {
                results.push(Appended::TooLong);
                continue;
            }

            observations.clear();
            pieces.clear();
            let mut sink =
                Sink { head, block: &mut pieces, seed: self.seed, last_origin: &mut last_origin, origin_piece: None };
            codec::encode_commit(commit, &mut observations, &mut sink);
            let piece_count = head.piece_count - first_piece;
            insert.execute((head.run, first, count, first_piece, piece_count, rules, &observations, &pieces))?;
            head.observations += count;
            self.entries += piece_count as usize;

            let unsealed = self.unsealed.entry(head.run).or_insert(Unsealed { appended_at, bytes: 0, blocks: 0 });
            let bytes = unsealed.bytes + observations.len() + pieces.len();
            *unsealed = Unsealed { appended_at, bytes, blocks: unsealed.blocks + 1 };
            for id in adopts {
                let adopted = RunKey { project: key.project.clone(), id: *id };
                self.heads.iter_mut().for_each(|heads| _ = heads.remove(&adopted));
                routes::redirect(&transaction, &adopted, key.id)?
                    .into_iter()
                    .for_each(|run| _ = self.unsealed.remove(&run));
            }
            results.push(Appended::At(first));
        }
        drop(insert);
        transaction.commit()?;
        Ok(results)
    }
}

impl Head {
    fn load(connection: &Connection, key: &RunKey) -> Result<Self> {
        let head =
            |run, (observations, piece_count)| Self { run, observations, piece_count, pieces: HashMap::default() };
        let Some(run) = database::run_number(connection, key)? else {
            let mut insert = connection.prepare_cached("INSERT INTO runs (id, project) VALUES (?, ?)")?;
            return Ok(head(insert.insert((key.id.to_bytes(), key.project.as_str()))?, (0, 0)));
        };
        let ends = |sql| connection.prepare_cached(sql)?.query_row([run], |row| Ok((row.get(0)?, row.get(1)?)));
        let fresh = ends(
            "SELECT first_observation + observation_count, first_piece + piece_count FROM fresh_blocks
             WHERE run = ? ORDER BY first_observation DESC LIMIT 1",
        );
        let sealed = || {
            ends(
                "SELECT coalesce(max(first + count) FILTER (WHERE stream = 0), 0),
                        coalesce(max(first + count) FILTER (WHERE stream = 1), 0)
                 FROM sealed_blocks WHERE run = ?",
            )
        };
        Ok(head(run, fresh.optional()?.map_or_else(sealed, Ok)?))
    }
}

struct Sink<'a> {
    head: &'a mut Head,
    block: &'a mut Vec<u8>,
    seed: u64,
    /// A request's records share one origin, so it is encoded once for all of their runs.
    last_origin: &'a mut Option<(Arc<Origin>, Arc<[u8]>)>,
    origin_piece: Option<u32>,
}

impl PieceSink for Sink<'_> {
    fn piece(&mut self, bytes: &[u8]) -> u32 {
        let hash = xxh3_128_with_seed(bytes, self.seed);
        *self.head.pieces.entry([hash as u64, (hash >> 64) as u64]).or_insert_with(|| {
            codec::append_piece(bytes, self.block);
            self.head.piece_count += 1;
            self.head.piece_count - 1
        })
    }

    fn origin(&mut self, origin: &Arc<Origin>) -> u32 {
        if self.last_origin.take_if(|(last, _)| !Arc::ptr_eq(last, origin)).is_some() {
            self.origin_piece = None;
        }
        let number = self.origin_piece.unwrap_or_else(|| {
            let (_, bytes) =
                self.last_origin.get_or_insert_with(|| (origin.clone(), codec::encode_origin(origin).into()));
            let bytes = bytes.clone();
            self.piece(&bytes)
        });
        *self.origin_piece.insert(number)
    }
}
