//! Swaps a run's many small blocks for a few compressed ones. Observations and pieces keep their numbers.

use std::time::{Duration, Instant};

use bytes::Bytes;
use zstd::{bulk::Compressor, zstd_safe::CParameter};

use crate::{
    Result, Store, codec,
    database::Durability,
    objects,
    read::{Block, Log, Stream},
    sql::{Connection, Row, packing, values},
};

/// Reading one payload inflates one such block, in about a millisecond.
const BLOCK_BYTES: usize = 512 << 10;
/// A busy run is sealed once it has this much, without waiting for it to go quiet.
const MOST_FRESH_BYTES: usize = 8 << 20;
const MOST_FRESH_BLOCKS: usize = 2_000;
/// How much is sealed in one transaction, which appends have to wait for.
const ROUND_BYTES: usize = 8 << 20;
const ROUND_RUNS: usize = 200;
const COMPRESSION_LEVEL: i32 = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Unsealed {
    appended_at: Instant,
    bytes: usize,
    blocks: usize,
}

pub(crate) struct SealedBlock {
    pub run: i64,
    pub stream: Stream,
    block: Block,
    pub data: Vec<u8>,
    /// Set once `data` is in the object store.
    pub object: Option<String>,
}

/// Packs one stream's commits or pieces into blocks. A commit is never split.
pub(crate) struct Packer {
    compressor: Compressor<'static>,
    open: [Option<(i64, Block, Vec<u8>)>; 2],
    sealed: Vec<SealedBlock>,
}

impl Store {
    /// Seals some of the runs that are due, and returns how many. Only one thread may call it.
    pub fn seal(&self, quiet_for: Duration) -> Result<usize> {
        let now = Instant::now();
        let is_due = |run: &Unsealed| {
            now - run.appended_at >= quiet_for || run.bytes >= MOST_FRESH_BYTES || run.blocks >= MOST_FRESH_BLOCKS
        };
        let mut due: Vec<_> =
            self.unsealed.lock().iter().filter(|(_, run)| is_due(run)).map(|(number, run)| (*number, *run)).collect();
        // Neighbours in time share pages, which are then freed whole.
        due.sort_unstable_by_key(|(number, _)| *number);
        if due.is_empty() {
            return Ok(0);
        }
        // An append that has been noted may still be on its way to the disk.
        drop(self.heads.lock());

        let (mut packer, mut ranges, mut done, mut bytes) = (Packer::new()?, Vec::new(), 0, 0);
        self.database.read(|sql| {
            while let Some((run, _)) = due.get(done).filter(|_| done < ROUND_RUNS && bytes < ROUND_BYTES) {
                let log = self.log(sql, *run)?;
                let mut fresh = log.blocks(Stream::Observations).iter().filter(|block| !block.is_sealed);
                if let Some((first, last)) = fresh.clone().next().zip(fresh.next_back()) {
                    ranges.push((*run, first.first, last.first + last.count));
                    bytes += packer.join(&log, Stream::Observations)? + packer.join(&log, Stream::Pieces)?;
                }
                done += 1;
            }
            Ok(())
        })?;
        let mut blocks = packer.finish()?;
        self.upload(&mut blocks, None)?;
        let skipped = self.database.write(Durability::Synced, |sql| self.swap(sql, &ranges, blocks))?;

        let mut unsealed = self.unsealed.lock();
        for (run, then) in due.iter().take(done).filter(|(run, _)| !skipped.contains(run)) {
            match unsealed.get_mut(run) {
                Some(now) if now != then => {
                    (now.bytes, now.blocks) =
                        (now.bytes.saturating_sub(then.bytes), now.blocks.saturating_sub(then.blocks))
                }
                _ => _ = unsealed.remove(run),
            }
        }
        Ok(done - skipped.len())
    }

    /// Returns some free pages to the file system, and says whether more remain.
    pub fn shrink(&self) -> Result<bool> {
        self.database.with_writer(|sql| self.database.engine.shrink(sql))
    }

    /// Takes on the fresh blocks that another process left.
    pub fn notice_unsealed(&self) -> Result<()> {
        let runs =
            self.database.glance(|sql| sql.all("SELECT DISTINCT run FROM fresh_blocks", vec![], |row| row.int(0)))?;
        // Their own replica, if it lives, should get there first.
        let appended_at = Instant::now() + Duration::from_secs(if self.is_shared() { 5 } else { 0 });
        let mut unsealed = self.unsealed.lock();
        runs.into_iter()
            .for_each(|run| _ = unsealed.entry(run).or_insert(Unsealed { appended_at, bytes: 0, blocks: 0 }));
        Ok(())
    }

    pub(crate) fn note_fresh_blocks(&self, sizes: &[(i64, usize)]) {
        let (mut unsealed, appended_at) = (self.unsealed.lock(), Instant::now());
        for (run, size) in sizes {
            let run = unsealed.entry(*run).or_insert(Unsealed { appended_at, bytes: 0, blocks: 0 });
            *run = Unsealed { appended_at, bytes: run.bytes + size, blocks: run.blocks + 1 };
        }
    }

    /// Returns the runs that another replica holds just now.
    fn swap(&self, sql: &dyn Connection, ranges: &[(i64, u32, u32)], mut blocks: Vec<SealedBlock>) -> Result<Vec<i64>> {
        let numbers: Vec<i64> = ranges.iter().map(|(run, ..)| *run).collect();
        let take = format!(
            "SELECT number FROM runs WHERE number IN (SELECT value FROM json_each(?1)) {}",
            self.database.dialect.take_free_rows
        );
        let taken: Vec<i64> = sql.all(&take, values![&numbers[..]], |row| row.int(0))?;
        // Since it was read, a run may have been sealed elsewhere, rewritten, adopted or deleted.
        let starts: Vec<_> = ranges.iter().map(|(run, start, _)| values![*run, *start]).collect();
        let unchanged =
            sql.first_of_each("SELECT 1 FROM fresh_blocks WHERE run = ?1 AND first_observation = ?2", &starts, |_| {
                Ok(())
            })?;
        let ranges = ranges.iter().zip(unchanged).filter_map(|(range, unchanged)| unchanged.map(|()| range));
        let (ours, held): (Vec<&(i64, u32, u32)>, Vec<_>) = ranges.partition(|(run, ..)| taken.contains(run));

        let ends: Vec<_> = ours.iter().map(|(run, _, end)| values![*run, *end]).collect();
        sql.execute_all("DELETE FROM fresh_blocks WHERE run = ?1 AND first_observation < ?2", &ends)?;
        // Fresh blocks are what tells a restart that a summary may be behind.
        sql.execute_all("UPDATE run_index SET epoch = -1 WHERE run = ?1 AND observations < ?2", &ends)?;
        blocks.retain(|block| ours.iter().any(|(run, ..)| *run == block.run));
        self.insert_sealed(sql, &blocks)?;
        Ok(held.into_iter().map(|(run, ..)| *run).collect())
    }

    /// A block replaces any that starts where it does.
    pub(crate) fn insert_sealed(&self, sql: &dyn Connection, blocks: &[SealedBlock]) -> Result<()> {
        if self.objects.is_some() {
            let places: Vec<_> = blocks
                .iter()
                .map(|sealed| values![objects::due(), sealed.run, sealed.stream as u32, sealed.block.first])
                .collect();
            sql.execute_all(&objects::discard_where("run = ?2 AND stream = ?3 AND first = ?4"), &places)?;
            objects::keep(sql, blocks)?;
        }
        let rows = blocks.iter().map(|SealedBlock { run, stream, block, data, object }| {
            let (inline, elsewhere) = if object.is_some() { (&[][..], data.len()) } else { (&data[..], 0) };
            values![
                *run,
                *stream as u32,
                block.first,
                block.count,
                block.rules,
                block.size,
                inline,
                object.as_deref(),
                elsewhere as u64
            ]
        });
        sql.execute_all(
            "INSERT INTO sealed_blocks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (run, stream, first)
             DO UPDATE SET count = ?4, rules = ?5, size = ?6, data = ?7, object = ?8, object_bytes = ?9",
            &rows.collect::<Vec<_>>(),
        )
    }
}

impl SealedBlock {
    /// From a row of `sealed_blocks`, with its data wherever that is.
    pub fn read(row: &dyn Row, data: Vec<u8>) -> Result<Self> {
        let stream = if row.flag(1)? { Stream::Pieces } else { Stream::Observations };
        let block = Block {
            place: row.int(2)?,
            first: row.int(2)?,
            count: row.int(3)?,
            rules: row.int(4)?,
            size: row.int(5)?,
            is_sealed: true,
        };
        Ok(Self { run: row.int(0)?, stream, block, data, object: None })
    }
}

impl Packer {
    pub fn new() -> Result<Self> {
        let mut compressor = Compressor::new(COMPRESSION_LEVEL)?;
        compressor.set_parameter(CParameter::ChecksumFlag(true))?;
        Ok(Self { compressor, open: Default::default(), sealed: Vec::new() })
    }

    /// Takes a run's next commits, or its next pieces, as a fresh block holds them.
    pub fn add(&mut self, run: i64, stream: Stream, block: Block, data: Bytes) -> Result<()> {
        let units = if stream == Stream::Pieces { codec::split_pieces(data)? } else { vec![data] };
        for (unit, first) in units.iter().zip(block.first..) {
            let open = &mut self.open[stream as usize];
            if open
                .as_ref()
                .is_some_and(|(own, open, data)| data.len() >= BLOCK_BYTES || (*own, open.rules) != (run, block.rules))
            {
                self.close(stream)?;
            }
            let (_, joined, data) =
                self.open[stream as usize].get_or_insert_with(|| (run, Block { first, count: 0, ..block }, Vec::new()));
            if stream == Stream::Pieces {
                codec::append_piece(unit, data);
                joined.count += 1;
            } else {
                data.extend_from_slice(unit);
                joined.count += block.count;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<SealedBlock>> {
        self.close(Stream::Observations)?;
        self.close(Stream::Pieces)?;
        Ok(packing::fill_pages(self.sealed, |block| block.data.len()))
    }

    /// Takes a stream's fresh blocks, and the last sealed one if it is small. Returns their size.
    fn join(&mut self, log: &Log, stream: Stream) -> Result<usize> {
        let blocks = log.blocks(stream);
        let Some(first_fresh) = blocks.iter().position(|block| !block.is_sealed) else { return Ok(0) };
        let reopens_last = first_fresh > 0 && (blocks[first_fresh - 1].size as usize) < BLOCK_BYTES / 4;
        let blocks = &blocks[first_fresh - usize::from(reopens_last)..];
        blocks.iter().try_for_each(|block| self.add(log.run(), stream, *block, log.data(stream, *block)?))?;
        Ok(blocks.iter().map(|block| block.size as usize).sum())
    }

    fn close(&mut self, stream: Stream) -> Result<()> {
        if let Some((run, block, data)) = self.open[stream as usize].take() {
            let (block, data) = (Block { size: data.len() as u32, ..block }, self.compressor.compress(&data)?);
            self.sealed.push(SealedBlock { run, stream, block, data, object: None });
        }
        Ok(())
    }
}
