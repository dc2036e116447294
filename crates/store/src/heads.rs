//! The end of each log, and the pieces that it is known to hold.

use std::{
    hash::BuildHasher,
    sync::{Arc, LazyLock},
};

use foldhash::HashMap;
use runtower_model::{Origin, RunKey, Timestamp};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::{
    Error, Result, Store,
    codec::{self, PieceSink},
    sql::{Connection, Row, values},
};

/// Heads are forgotten an age at a time. A forgotten head only means that a message may be stored again.
const ENTRIES_PER_AGE: usize = 150_000;
const ENTRIES_PER_HEAD: usize = 8;

/// Unknown to senders, so that none can make two texts collide.
static SEED: LazyLock<u64> = LazyLock::new(|| std::hash::RandomState::new().hash_one(0));

/// The length of a run's stream of observations, for a statement over `runs`.
const OBSERVATIONS: &str = "coalesce(
    (SELECT first_observation + observation_count FROM fresh_blocks WHERE run = number ORDER BY first_observation DESC LIMIT 1),
    (SELECT first + count FROM sealed_blocks WHERE run = number AND stream = 0 ORDER BY first DESC LIMIT 1), 0)";
const PIECES: &str = "coalesce(
    (SELECT first_piece + piece_count FROM fresh_blocks WHERE run = number ORDER BY first_observation DESC LIMIT 1),
    (SELECT first + count FROM sealed_blocks WHERE run = number AND stream = 1 ORDER BY first DESC LIMIT 1), 0)";

/// A run that was deleted and begun again has a greater number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LogEnd {
    pub run: i64,
    pub observations: u32,
}

#[derive(Default)]
pub(crate) struct Heads {
    /// The younger first.
    ages: [HashMap<RunKey, Head>; 2],
    pub entries: usize,
}

#[derive(Default)]
pub(crate) struct Head {
    pub run: i64,
    pub generation: i64,
    pub controlled: u32,
    pub observations: u32,
    pub piece_count: u32,
    pieces: HashMap<[u64; 2], u32>,
}

impl Store {
    /// All zeros for a run that does not exist.
    pub fn log_end(&self, key: &RunKey) -> Result<LogEnd> {
        let query = format!("SELECT number, {OBSERVATIONS} FROM runs WHERE id = ?1 AND project = ?2");
        let end = |row: &dyn Row| Ok(LogEnd { run: row.int(0)?, observations: row.int(1)? });
        Ok(self.database.glance(|sql| sql.first(&query, values![key.id, &key.project], end))?.unwrap_or_default())
    }
}

impl Heads {
    /// Makes these heads current, creating the runs that are new. In a shared database it holds their rows until the
    /// transaction ends, which is what orders the appends of all replicas.
    pub fn take<'a>(
        &mut self,
        sql: &dyn Connection,
        keys: impl Iterator<Item = &'a RunKey>,
        is_shared: bool,
    ) -> Result<()> {
        if self.entries > ENTRIES_PER_AGE {
            self.ages = [HashMap::default(), std::mem::take(&mut self.ages[0])];
            self.entries = 0;
        }
        let ([young, old], mut unknown) = (&mut self.ages, Vec::new());
        for key in keys {
            if !young.contains_key(key) {
                let head = old.remove(key).filter(|head| head.pieces.len() < ENTRIES_PER_AGE / 2);
                self.entries += ENTRIES_PER_HEAD + head.as_ref().map_or(0, |head| head.pieces.len());
                unknown.extend(head.is_none().then_some(key));
                young.insert(key.clone(), head.unwrap_or_default());
            }
            unknown.extend(is_shared.then_some(key));
        }
        if is_shared {
            // One order for all, so that two replicas never wait for each other.
            unknown.sort_unstable();
            unknown.dedup();
        }
        if unknown.is_empty() {
            return Ok(());
        }
        let now = Timestamp::now();
        let numbers = sql.first_of_each(
            "INSERT INTO runs (id, project, created) VALUES (?1, ?2, ?3)
             ON CONFLICT (id, project) DO UPDATE SET generation = runs.generation RETURNING number",
            &unknown.iter().map(|key| values![key.id, &key.project, now]).collect::<Vec<_>>(),
            |row| row.int(0),
        )?;
        let numbers: Vec<i64> = numbers.into_iter().collect::<Option<_>>().ok_or(Error::Damaged)?;
        let keys: HashMap<i64, &RunKey> = numbers.iter().copied().zip(unknown).collect();
        let query = format!(
            "SELECT number, generation, controlled, {OBSERVATIONS}, {PIECES} FROM runs
             WHERE number IN (SELECT value FROM json_each(?1))"
        );
        sql.each(&query, values![&numbers[..]], |row| {
            let (run, generation) = (row.int(0)?, row.int(1)?);
            let head = young.get_mut(keys[&run]).expect("it was just inserted");
            let is_same = (head.run, head.generation) == (run, generation);
            let pieces = if is_same { std::mem::take(&mut head.pieces) } else { HashMap::default() };
            *head = Head {
                run,
                generation,
                controlled: row.int(2)?,
                observations: row.int(3)?,
                piece_count: row.int(4)?,
                pieces,
            };
            Ok(())
        })
    }

    /// # Panics
    /// If it was not taken.
    pub fn get(&mut self, key: &RunKey) -> &mut Head {
        self.ages[0].get_mut(key).expect("its head was taken")
    }

    pub fn forget(&mut self, key: &RunKey) {
        self.ages.iter_mut().for_each(|heads| _ = heads.remove(key));
    }

    pub fn forget_all(&mut self) {
        (self.ages, self.entries) = Default::default();
    }
}

/// A request's records share one origin, so it is encoded once for all of their runs.
pub(crate) type LastOrigin = Option<(Arc<Origin>, Arc<[u8]>)>;

/// Writes the pieces that a head does not have yet.
pub(crate) struct Sink<'a> {
    head: &'a mut Head,
    block: &'a mut Vec<u8>,
    seed: u64,
    last_origin: &'a mut LastOrigin,
    origin_piece: Option<u32>,
}

impl Head {
    pub fn sink<'a>(&'a mut self, block: &'a mut Vec<u8>, last_origin: &'a mut LastOrigin) -> Sink<'a> {
        Sink { head: self, block, seed: *SEED, last_origin, origin_piece: None }
    }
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
