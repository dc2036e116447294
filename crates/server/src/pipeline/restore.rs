//! A run's whole log out, and records from a file in.

use std::{ops::ControlFlow, sync::Arc};

use foldhash::HashSet;
use runtower_model::{Commit, Observation, Project, RunId, RunKey};
use runtower_sources::{files::bundle::fingerprint, otlp::Rejections};
use runtower_store::Append;

use super::{Admission, Pipeline};
use crate::failure::Result;

impl Pipeline {
    /// Under today's redaction rules. It blocks.
    pub fn whole_log(&self, key: &RunKey) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        self.store.read_log(key, |log| {
            log.commits(0, |mut stored| {
                self.redact_again(&mut stored);
                commits.push(stored.commit);
                ControlFlow::Continue(())
            })
        })?;
        Ok(commits)
    }

    /// The fingerprint of each record that a run has. It blocks.
    pub fn fingerprints(&self, key: &RunKey) -> Result<HashSet<u128>> {
        let records = self.whole_log(key)?.into_iter().flat_map(|commit| commit.observations);
        Ok(records.map(|record| fingerprint(key.id, &record)).collect())
    }

    /// Appends what is not `held` yet, with the commits' own times, which the times of approvals depend on. A run that
    /// is already here keeps its own approvals and commands: the count is of those that were left out.
    pub async fn restore(
        self: &Arc<Self>,
        key: RunKey,
        mut commits: Vec<Commit>,
        held: Arc<HashSet<u128>>,
        admission: Arc<Admission>,
    ) -> Result<(Rejections, u64)> {
        let prepared = self.compute(false, move |pipeline| {
            pipeline.scrubber.scrub(commits.iter_mut().flat_map(|commit| &mut commit.observations));
            let mut left_out = 0;
            for Commit { observations, .. } in commits.iter_mut().filter(|_| !held.is_empty()) {
                observations.retain(|record| !held.contains(&fingerprint(key.id, record)));
                left_out += observations.extract_if(.., |record| matches!(record, Observation::Control(_))).count();
            }
            commits.retain(|commit| !commit.observations.is_empty());
            let most_observations = pipeline.limits.max_spans_per_run;
            let append = |commit| Append::new(key.clone(), commit, most_observations);
            Ok((commits.into_iter().map(append).collect(), left_out as u64))
        });
        let (appends, left_out) = prepared.await?;
        Ok((self.store_all(appends, admission, false).await?, left_out))
    }

    /// Stores decoded records as a request would. Returns the runs that they were addressed to.
    pub async fn import(
        self: &Arc<Self>,
        project: Project,
        records: Vec<(Option<RunId>, Observation)>,
        admission: Arc<Admission>,
    ) -> Result<(Vec<RunId>, Rejections)> {
        let scope = project.clone();
        let prepared = self.compute(false, move |pipeline| Ok(pipeline.prepare(&scope, records))).await?;
        let traces = prepared.appends.iter().map(|append| append.key.id);
        let runs = traces.chain(prepared.routed.iter().map(|(route, _)| route.run)).collect();
        let mut rejections = self.store_all(prepared.appends, admission.clone(), false).await?;
        if !prepared.routed.is_empty() {
            let routed = self.without_repeats(project.clone(), prepared.routed).await?;
            let more = self.store_routed(project, routed, admission).await?;
            rejections.add(more.count, || more.first_reason);
        }
        Ok((runs, rejections))
    }
}
