//! Appending commits to logs, many in one synced transaction.

use std::ops::Range;

use foldhash::HashSet;
use runtower_model::{Commit, Observation, RunId, RunKey};

use crate::{
    Result, Store, codec,
    database::Durability,
    heads::{Heads, LastOrigin},
    routes,
    sql::{Connection, values},
};

/// Encoded blocks are handed to the database when they come to this much.
const BUFFER_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Append {
    pub key: RunKey,
    pub commit: Commit,
    /// The append is refused if it would make the log longer than this.
    pub most_observations: u32,
    pub condition: Condition,
    /// Runs of the same project that this one replaces, each with the length of its log. The commit must hold all of
    /// their observations.
    pub adopts: Vec<(RunId, u32)>,
}

/// What the caller saw when it decided on an append. Another replica may have got in first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    None,
    /// The run has not been adopted.
    Unrouted,
    /// It still has this many observations, and no control record beyond them.
    JudgedAt(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Appended {
    /// The run's number, and that of the commit's first observation.
    At {
        run: i64,
        first: u32,
    },
    TooLong,
    /// A condition of its group no longer holds, so none of the group was appended.
    Overtaken,
}

#[derive(Default)]
struct Blocks {
    observations: Vec<u8>,
    pieces: Vec<u8>,
    /// A row's numbers, and its parts of the two buffers.
    rows: Vec<(i64, [u32; 4], [Range<usize>; 2])>,
    last_origin: LastOrigin,
}

impl Append {
    pub fn new(key: RunKey, commit: Commit, most_observations: u32) -> Self {
        Self { key, commit, most_observations, condition: Condition::None, adopts: Vec::new() }
    }
}

impl Store {
    /// Returns once all are on disk, or else none is. `rules` is the version of the redaction applied.
    pub fn append(&self, groups: &[&[Append]], rules: u32) -> Result<Vec<Appended>> {
        let mut heads = self.heads.lock();
        let written = self.database.write(Durability::Synced, |sql| self.append_in(sql, &mut heads, groups, rules));
        // The heads moved ahead of a transaction that did not commit.
        written.inspect_err(|_| heads.forget_all())
    }

    fn append_in(
        &self,
        sql: &dyn Connection,
        heads: &mut Heads,
        groups: &[&[Append]],
        rules: u32,
    ) -> Result<Vec<Appended>> {
        let all = || groups.iter().copied().flatten();
        let adopted: Vec<RunKey> = all().flat_map(adopted_by).map(|(key, _)| key).collect();
        let keys = || all().map(|append| &append.key).chain(&adopted);
        heads.take(sql, keys(), self.is_shared())?;
        let unrouted = all().filter(|append| append.condition == Condition::Unrouted).map(|append| &append.key);
        let mut routed: HashSet<RunKey> = routes::among(sql, unrouted.chain(&adopted))?.into_iter().collect();

        let (mut blocks, mut results, mut grown) = (Blocks::default(), Vec::new(), Vec::new());
        for group in groups {
            if !group.iter().all(|append| holds(append, heads, &routed)) {
                results.extend(group.iter().map(|_| Appended::Overtaken));
                continue;
            }
            for append in *group {
                let (head, count) = (heads.get(&append.key), append.commit.observations.len() as u32);
                let (run, first) = (head.run, head.observations);
                if first.checked_add(count).is_none_or(|length| length > append.most_observations) {
                    results.push(Appended::TooLong);
                    continue;
                }
                if append.commit.observations.iter().any(|record| matches!(record, Observation::Control(_))) {
                    head.controlled = first + count;
                    sql.execute("UPDATE runs SET controlled = ?2 WHERE number = ?1", values![run, head.controlled])?;
                }
                grown.push((run, blocks.add(heads, append)));
                if blocks.observations.len() + blocks.pieces.len() >= BUFFER_BYTES || !append.adopts.is_empty() {
                    blocks.insert(sql, rules)?;
                }
                for (key, _) in adopted_by(append) {
                    routes::add(sql, &key, append.key.id)?;
                    self.remove_runs(sql, &[heads.get(&key).run])?;
                    *heads.get(&key) = Default::default();
                    routed.insert(key);
                }
                results.push(Appended::At { run, first });
            }
        }
        blocks.insert(sql, rules)?;

        // A run exists only while it has observations.
        let empty: HashSet<&RunKey> = keys().filter(|key| heads.get(key).observations == 0).collect();
        for key in empty {
            sql.execute("DELETE FROM runs WHERE number = ?1", values![heads.get(key).run])?;
            heads.forget(key);
        }
        self.note_fresh_blocks(&grown);
        Ok(results)
    }
}

fn adopted_by(append: &Append) -> impl Iterator<Item = (RunKey, u32)> {
    append.adopts.iter().map(|(id, length)| (RunKey { project: append.key.project.clone(), id: *id }, *length))
}

fn holds(append: &Append, heads: &mut Heads, routed: &HashSet<RunKey>) -> bool {
    let head = heads.get(&append.key);
    // A run that was adopted earlier in this transaction has no number any more.
    let own = head.run != 0
        && match append.condition {
            Condition::None => true,
            Condition::Unrouted => !routed.contains(&append.key),
            Condition::JudgedAt(length) => (head.controlled..=head.observations).contains(&length),
        };
    own && adopted_by(append).all(|(key, length)| !routed.contains(&key) && heads.get(&key).observations == length)
}

impl Blocks {
    /// Returns the block's size.
    fn add(&mut self, heads: &mut Heads, append: &Append) -> usize {
        let starts = [self.observations.len(), self.pieces.len()];
        let head = heads.get(&append.key);
        let (first, first_piece, count) =
            (head.observations, head.piece_count, append.commit.observations.len() as u32);
        codec::encode_commit(
            &append.commit,
            &mut self.observations,
            &mut head.sink(&mut self.pieces, &mut self.last_origin),
        );
        head.observations += count;
        let (piece_count, parts) =
            (head.piece_count - first_piece, [starts[0]..self.observations.len(), starts[1]..self.pieces.len()]);
        let size = parts[0].len() + parts[1].len();
        self.rows.push((head.run, [first, count, first_piece, piece_count], parts));
        heads.entries += piece_count as usize;
        size
    }

    fn insert(&mut self, sql: &dyn Connection, rules: u32) -> Result<()> {
        let rows =
            self.rows.drain(..).map(|(run, [first, count, first_piece, piece_count], [observations, pieces])| {
                values![
                    run,
                    first,
                    count,
                    first_piece,
                    piece_count,
                    rules,
                    &self.observations[observations],
                    &self.pieces[pieces]
                ]
            });
        sql.execute_all("INSERT INTO fresh_blocks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)", &rows.collect::<Vec<_>>())?;
        self.observations.clear();
        self.pieces.clear();
        Ok(())
    }
}
