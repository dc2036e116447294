//! Writing a log anew under other redaction rules. Observations keep their numbers and their commits.

use std::ops::ControlFlow;

use runtower_model::RunKey;

use crate::{
    Error, Result, Store, StoredCommit, codec, database,
    database::Durability,
    heads::Head,
    read::{Block, Stream},
    seal::{Packer, SealedBlock},
    sql::values,
};

/// The later attempts hold back this replica's appends, which a busy run would otherwise always win against.
const FREE_ATTEMPTS: usize = 1;
const ATTEMPTS: usize = 10;

struct Rewritten {
    run: i64,
    observations: u32,
    blocks: Vec<SealedBlock>,
}

impl Store {
    /// Passes each commit of these runs through `redact`, and stores the result under `rules`.
    pub fn rewrite(&self, keys: &[RunKey], rules: u32, redact: impl Fn(&mut StoredCommit)) -> Result<()> {
        let mut left: Vec<&RunKey> = keys.iter().collect();
        for attempt in 0..ATTEMPTS {
            let held = (attempt >= FREE_ATTEMPTS).then(|| self.heads.lock());
            let mut runs = left.iter().map(|key| self.rewritten(key, rules, &redact)).collect::<Result<Vec<_>>>()?;
            runs.iter_mut().try_for_each(|run| self.upload(&mut run.blocks, None))?;

            let mut heads = held.unwrap_or_else(|| self.heads.lock());
            let overtaken = self.database.write(Durability::Synced, |sql| {
                heads.take(sql, left.iter().copied(), self.is_shared())?;
                let mut overtaken = Vec::new();
                for (key, Rewritten { run, observations, blocks }) in left.iter().zip(&runs) {
                    let head = heads.get(key);
                    if head.observations == 0 {
                        self.remove_runs(sql, &[head.run])?;
                    } else if (head.run, head.observations) != (*run, *observations) {
                        overtaken.push(*key);
                    } else {
                        self.remove_blocks(sql, &[*run])?;
                        self.insert_sealed(sql, blocks)?;
                        sql.execute("UPDATE runs SET generation = generation + 1 WHERE number = ?1", values![*run])?;
                    }
                }
                Ok(overtaken)
            });
            left.iter().for_each(|key| heads.forget(key));
            left = overtaken?;
            if left.is_empty() {
                return Ok(());
            }
        }
        Err(Error::Database(format!("run {} is too busy to be rewritten; try again when it is quieter", left[0].id)))
    }

    fn rewritten(&self, key: &RunKey, rules: u32, redact: impl Fn(&mut StoredCommit)) -> Result<Rewritten> {
        let (mut packer, mut head, mut last_origin) = (Packer::new()?, Head::default(), None);

        let run = self.database.read(|sql| {
            let run = database::run_number(sql, key)?.unwrap_or_default();
            let mut pack = |mut stored: StoredCommit| {
                redact(&mut stored);
                let (mut observations, mut pieces, first_piece) = (Vec::new(), Vec::new(), head.piece_count);
                codec::encode_commit(&stored.commit, &mut observations, &mut head.sink(&mut pieces, &mut last_origin));
                let count = stored.commit.observations.len() as u32;
                head.observations += count;
                let block = Block { place: 0, first: stored.first, count, rules, size: 0, is_sealed: false };
                packer.add(run, Stream::Observations, block, observations.into())?;
                packer.add(run, Stream::Pieces, Block { first: first_piece, ..block }, pieces.into())
            };
            let mut packed = Ok(run);
            self.log(sql, run)?.commits(0, |stored| {
                packed = pack(stored).map(|()| run);
                if packed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            packed
        })?;
        Ok(Rewritten { run, observations: head.observations, blocks: packer.finish()? })
    }
}
