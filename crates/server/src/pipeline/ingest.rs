//! One OTLP request, from bytes to acknowledged.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use runtower_engine::Run;
use runtower_model::{Commit, Observation, Project, RunId, RunKey, Timestamp};
use runtower_sources::{
    connectors::{self, Route},
    conventions,
    otlp::{self, Encoding, Rejections, Signal},
};
use runtower_store::Append;

use super::{Admission, Pipeline};
use crate::failure::{Failure, Result};

/// Handing less than this to another thread costs more than the work.
const INLINE_BYTES: usize = 16 << 10;
/// Exporters give up after ten seconds. An answer before that makes them retry instead.
const STORE_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Ingested {
    pub accepted: u64,
    pub rejections: Rejections,
}

/// Redacted records. A coding agent's still have to follow the routes to their session.
pub(super) struct Prepared {
    pub appends: Vec<Append>,
    pub routed: Vec<(Route, Observation)>,
}

impl Pipeline {
    /// Returns once every accepted record is on disk.
    pub async fn ingest(
        self: &Arc<Self>,
        project: Project,
        (signal, encoding): (Signal, Encoding),
        body: Bytes,
        admission: Admission,
    ) -> Result<Ingested> {
        let (_ingesting, is_small) = (self.ingesting.clone(), body.len() <= INLINE_BYTES);
        let decode = self.compute(is_small, {
            let project = project.clone();
            move |pipeline| {
                let decoded = otlp::decode(signal, encoding, body, pipeline.limits.max_json_depth);
                let batch = decoded.map_err(|error| Failure::Invalid(error.to_string()))?;
                Ok((batch.records.len() as u64, pipeline.prepare(&project, batch.records), batch.rejections))
            }
        });
        let (offered, prepared, mut rejections) = decode.await?;
        let over_limit = self.store(project, prepared, admission, is_small).await?;
        rejections.add(over_limit.count, || over_limit.first_reason.clone());
        Ok(Ingested { accepted: offered - over_limit.count, rejections })
    }

    /// Stores a coding agent's hook or transcript rows, and returns the run that the first was addressed to.
    pub async fn ingest_records(
        self: &Arc<Self>,
        project: Project,
        records: Vec<Observation>,
        admission: Admission,
    ) -> Result<Option<RunId>> {
        let (is_small, scope) = (records.len() == 1, project.clone());
        let prepare = self.compute(is_small, move |pipeline| {
            Ok(pipeline.prepare(&scope, records.into_iter().map(|record| (None, record)).collect()))
        });
        let mut prepared = prepare.await?;
        let run = prepared.routed.first().map(|(route, _)| route.run);
        prepared.routed = self.without_repeats(project.clone(), prepared.routed).await?;
        let over_limit = self.store(project, prepared, admission, is_small).await?;
        if over_limit.count > 0 { Err(Failure::TooLarge(over_limit.first_reason)) } else { Ok(run) }
    }

    pub(super) fn prepare(&self, project: &Project, mut records: Vec<(Option<RunId>, Observation)>) -> Prepared {
        self.scrubber.scrub(records.iter_mut().map(|(_, observation)| observation));
        let mut routed = Vec::new();
        let unrouted = records.into_iter().filter_map(|(trace, mut observation)| {
            match (connectors::route(trace, &mut observation), trace, &observation) {
                (Some(route), ..) => {
                    routed.push((route, observation));
                    None
                }
                (None, None, Observation::Log(log)) => Some((otlp::service_log_run(log), observation)),
                (None, trace, _) => Some((trace?, observation)),
            }
        });
        Prepared { appends: self.group(project, unrouted), routed }
    }

    /// One commit for each run.
    pub(super) fn group(&self, project: &Project, records: impl Iterator<Item = (RunId, Observation)>) -> Vec<Append> {
        let received_at = Timestamp::now();
        let (mut appends, mut positions) = (Vec::new(), HashMap::default());
        for (id, observation) in records {
            let position = *positions.entry(id).or_insert_with(|| {
                let (key, commit) =
                    (RunKey { project: project.clone(), id }, Commit { received_at, observations: Vec::new() });
                appends.push(Append::new(key, commit, self.limits.max_spans_per_run));
                appends.len() - 1
            });
            appends[position].commit.observations.push(observation);
        }
        appends
    }

    async fn store(
        self: &Arc<Self>,
        project: Project,
        prepared: Prepared,
        admission: Admission,
        is_small: bool,
    ) -> Result<Rejections> {
        let admission = Arc::new(admission);
        let store = async {
            let mut rejections = self.store_all(prepared.appends, admission.clone(), is_small).await?;
            if !prepared.routed.is_empty() {
                let more = self.store_routed(project, prepared.routed, admission).await?;
                rejections.add(more.count, || more.first_reason);
            }
            Ok(rejections)
        };
        let late = |_| Failure::Unavailable("the store is not keeping up; try again".into());
        tokio::time::timeout(STORE_TIMEOUT, store).await.map_err(late)?
    }

    pub(super) async fn store_all(
        self: &Arc<Self>,
        appends: Vec<Append>,
        admission: Arc<Admission>,
        is_small: bool,
    ) -> Result<Rejections> {
        self.store_if_first(appends, admission, is_small).await?.ok_or_else(overtaken)
    }

    /// `None` if a condition of the appends no longer holds.
    pub(super) async fn store_if_first(
        self: &Arc<Self>,
        appends: Vec<Append>,
        admission: Arc<Admission>,
        is_small: bool,
    ) -> Result<Option<Rejections>> {
        let mut rejections = Rejections::default();
        if appends.is_empty() {
            return Ok(Some(rejections));
        }
        let written = self.write(appends, Some(admission.clone())).await?;
        if written.is_overtaken {
            return Ok(None);
        }
        let fold = self.compute(is_small, move |_| {
            written.slots.iter().for_each(|slot| slot.fold_if_ready());
            Ok(())
        });
        fold.await?;

        // A log's length counts repeats and starts too, so only the fold can say what is really over the limit.
        for mut append in written.too_long {
            let slot = self.slot(&append.key);
            let (_turn, slot) = (slot.turn.lock().await, slot.clone());
            let (limit, offered) = (self.limits.max_spans_per_run, append.commit.observations.len());
            let append = self.blocking(move |pipeline| {
                keep_within_limit(&*pipeline.folded(&slot)?, &mut append.commit.observations, limit);
                Ok(Append { most_observations: u32::MAX, ..append })
            });
            let append = append.await?;
            let (id, kept) = (append.key.id, append.commit.observations.len());
            rejections.add((offered - kept) as u64, || {
                format!("run {id} is full at {limit} (the max-spans-per-run setting)")
            });
            if kept > 0 && self.write(vec![append], Some(admission.clone())).await?.is_overtaken {
                // The rest is stored, so only the sender may repeat the batch.
                return Err(overtaken());
            }
        }
        Ok(Some(rejections))
    }

    /// No more large requests are worked on at once than there are cores, which bounds their decoded size too.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        is_small: bool,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if is_small {
            return work(self);
        }
        let _core = self.decoders.acquire().await;
        self.blocking(work).await
    }
}

pub fn overtaken() -> Failure {
    Failure::Unavailable("other replicas kept changing this run first; try again".into())
}

/// Drops what is new and over the limit. The run's root always gets in, so that the run can end.
fn keep_within_limit(run: &Run, observations: &mut Vec<Observation>, limit: u32) {
    let summary = (run.observations() > 0).then(|| run.summary());
    let mut lacks_root = summary.is_none_or(|summary| summary.root_span_ids.is_empty());
    let (spans, logs) = summary.map_or((0, 0), |summary| (summary.counts.spans, summary.counts.logs));
    // A session's records are not counted as spans or logs, so its log's length is what is limited.
    let (spans, logs) = run.session().map_or((spans, logs), |_| (run.observations().into(), run.observations().into()));
    let (mut span_room, mut log_room) = (u64::from(limit).saturating_sub(spans), u64::from(limit).saturating_sub(logs));
    let take_room = |room: &mut u64| room.checked_sub(1).map(|left| *room = left).is_some();
    let mut admitted = HashSet::default();
    observations.retain(|observation| match observation {
        Observation::Span(span) => {
            let (id, parent, _) = conventions::read_span(span).identity(span);
            let is_first_root = (parent.is_none() || span.parent_is_remote()) && std::mem::take(&mut lacks_root);
            let is_kept = run.has_row(id) || admitted.contains(&id) || take_room(&mut span_room) || is_first_root;
            admitted.extend(is_kept.then_some(id));
            is_kept
        }
        Observation::Log(_) => take_room(&mut log_room),
        Observation::Control(_) => true,
    });
}
