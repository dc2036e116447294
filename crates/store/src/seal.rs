//! Swaps a run's many small blocks for a few compressed ones. Observations and pieces keep their numbers.

use std::time::{Duration, Instant};

use rusqlite::TransactionBehavior;
use zstd::{bulk::Compressor, zstd_safe::CParameter};

use crate::{
    Result, Store,
    append::Unsealed,
    codec,
    read::{Block, Log, Stream},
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

struct Sealed {
    run: i64,
    unsealed: Unsealed,
    /// Fresh blocks before this observation are replaced.
    end: u32,
    blocks: Vec<(Stream, Block, Vec<u8>)>,
}

impl Store {
    /// Seals some of the runs that are due, and returns how many. Only one thread may call it.
    pub fn seal(&self, quiet_for: Duration) -> Result<usize> {
        let now = Instant::now();
        let is_due = |run: &Unsealed| {
            now - run.appended_at >= quiet_for || run.bytes >= MOST_FRESH_BYTES || run.blocks >= MOST_FRESH_BLOCKS
        };
        let mut due: Vec<_> = self
            .writer
            .lock()
            .unsealed
            .iter()
            .filter(|(_, run)| is_due(run))
            .map(|(number, run)| (*number, *run))
            .collect();
        // Neighbours in time share pages, which are then freed whole.
        due.sort_unstable_by_key(|(number, _)| *number);
        if due.is_empty() {
            return Ok(0);
        }

        let mut compressor = Compressor::new(COMPRESSION_LEVEL)?;
        compressor.set_parameter(CParameter::ChecksumFlag(true))?;
        let (mut runs, mut bytes) = (Vec::new(), 0);
        self.readers.read(|connection| {
            for (run, unsealed) in due.into_iter().take(ROUND_RUNS) {
                let log = Log::open(connection, run)?;
                let end = log.blocks(Stream::Observations).last().map_or(0, |block| block.first + block.count);
                let mut blocks = join(&log, Stream::Observations, &mut compressor)?;
                blocks.extend(join(&log, Stream::Pieces, &mut compressor)?);
                bytes += blocks.iter().map(|(_, block, _)| block.size as usize).sum::<usize>();
                runs.push(Sealed { run, unsealed, end, blocks });
                if bytes >= ROUND_BYTES {
                    break;
                }
            }
            Ok(())
        })?;
        self.swap(&runs)?;
        Ok(runs.len())
    }

    /// Returns some free pages to the file system, and says whether more remain.
    pub fn shrink(&self) -> Result<bool> {
        let connection = &self.writer.lock().connection;
        // It frees one page for each row that is read.
        connection
            .prepare_cached("PRAGMA incremental_vacuum(1000)")?
            .query_map([], |_| Ok(()))?
            .collect::<Result<(), _>>()?;
        let has_more: bool = connection.pragma_query_value(None, "freelist_count", |row| row.get(0))?;
        if !has_more {
            // Never waits for readers: the next call tries again.
            connection.busy_timeout(Duration::ZERO)?;
            let checkpoint = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            connection.busy_timeout(crate::database::BUSY_TIMEOUT)?;
            checkpoint?;
        }
        Ok(has_more)
    }

    fn swap(&self, runs: &[Sealed]) -> Result<()> {
        let mut writer = self.writer.lock();
        let transaction = writer.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for Sealed { run, end, blocks, .. } in runs {
            // It may have been adopted since it was read.
            if !transaction.prepare_cached("SELECT 1 FROM runs WHERE number = ?")?.exists([run])? {
                continue;
            }
            let execute = |sql| transaction.prepare_cached(sql)?.execute((run, end));
            execute("DELETE FROM fresh_blocks WHERE run = ? AND first_observation < ?")?;
            // Fresh blocks are what tells a restart that a summary may be behind.
            execute("UPDATE run_index SET epoch = -1 WHERE run = ? AND observations < ?")?;
            let mut insert =
                transaction.prepare_cached("INSERT OR REPLACE INTO sealed_blocks VALUES (?, ?, ?, ?, ?, ?, ?)")?;
            for (stream, block, data) in blocks {
                insert.execute((run, *stream as u8, block.first, block.count, block.rules, block.size, data))?;
            }
        }
        transaction.commit()?;
        for sealed in runs {
            let Some(now) = writer.unsealed.get_mut(&sealed.run) else { continue };
            now.bytes -= sealed.unsealed.bytes;
            now.blocks -= sealed.unsealed.blocks;
            if now.blocks == 0 {
                writer.unsealed.remove(&sealed.run);
            }
        }
        Ok(())
    }
}

/// Joins a stream's fresh blocks, and the last sealed one if it is small. A commit is never split.
fn join(log: &Log, stream: Stream, compressor: &mut Compressor) -> Result<Vec<(Stream, Block, Vec<u8>)>> {
    let blocks = log.blocks(stream);
    let Some(first_fresh) = blocks.iter().position(|block| !block.is_sealed) else { return Ok(Vec::new()) };
    let reopens_last = first_fresh > 0 && (blocks[first_fresh - 1].size as usize) < BLOCK_BYTES / 4;

    let mut sealed = Vec::new();
    let mut open: Option<(Block, Vec<u8>)> = None;
    let mut close = |(block, data): (Block, Vec<u8>)| -> Result<()> {
        sealed.push((stream, Block { size: data.len() as u32, ..block }, compressor.compress(&data)?));
        Ok(())
    };
    for block in &blocks[first_fresh - usize::from(reopens_last)..] {
        let data = log.data(stream, *block)?;
        let units = match stream {
            Stream::Observations => vec![data],
            Stream::Pieces => codec::split_pieces(data)?,
        };
        for (unit, number) in units.iter().zip(block.first..) {
            let is_full = |(open, data): &mut (Block, Vec<u8>)| data.len() >= BLOCK_BYTES || open.rules != block.rules;
            open.take_if(is_full).map_or(Ok(()), &mut close)?;
            let (joined, data) = open.get_or_insert_with(|| (Block { first: number, count: 0, ..*block }, Vec::new()));
            if stream == Stream::Pieces {
                codec::append_piece(unit, data);
                joined.count += 1;
            } else {
                data.extend_from_slice(unit);
                joined.count += block.count;
            }
        }
    }
    open.map_or(Ok(()), close)?;
    Ok(sealed)
}
