//! A run's whole log out, and records from a file in.

use std::{ops::ControlFlow, sync::Arc};

use runtower_model::{Commit, Observation, Project, RunId, RunKey};
use runtower_sources::otlp::Rejections;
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

    /// Appends commits with their own times, which the times of approvals depend on.
    pub async fn restore(
        self: &Arc<Self>,
        key: RunKey,
        mut commits: Vec<Commit>,
        admission: Arc<Admission>,
    ) -> Result<Rejections> {
        let appends = self.compute(false, move |pipeline| {
            pipeline.scrubber.scrub(commits.iter_mut().flat_map(|commit| &mut commit.observations));
            let most_observations = pipeline.limits.max_spans_per_run;
            let append = |commit| Append::new(key.clone(), commit, most_observations);
            Ok(commits.into_iter().map(append).collect())
        });
        self.store_all(appends.await?, admission, false).await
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
