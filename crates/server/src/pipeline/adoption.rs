//! Routes a coding agent's records to their session. Work that arrives before its link is known is a run of its own;
//! when the link comes, one transaction moves that work over and leaves a route behind.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;
use runtower_model::{Commit, Observation, Project, RunId, RunKey, Timestamp};
use runtower_sources::{connectors::Route, otlp::Rejections};

use runtower_store::Condition;

use super::{ATTEMPTS, Admission, Pipeline, overtaken};
use crate::failure::Result;

/// Where the ids of one batch lead.
#[derive(Default)]
struct Plan {
    routes: HashMap<RunId, RunId>,
    /// Those that this batch adds.
    adopted: Vec<RunId>,
}

impl Plan {
    fn destination(&self, id: RunId) -> RunId {
        std::iter::successors(Some(id), |id| self.routes.get(id).copied()).last().unwrap_or(id)
    }
}

impl Pipeline {
    /// Stores records that are already redacted. It runs to its end even if the caller goes away, as the routes must
    /// not change between being read and being written to.
    pub async fn store_routed(
        self: &Arc<Self>,
        project: Project,
        records: Vec<(Route, Observation)>,
        admission: Arc<Admission>,
    ) -> Result<Rejections> {
        let pipeline = self.clone();
        let (routes, observations): (Vec<_>, Vec<_>) = records.into_iter().unzip();
        let routes = Arc::new(routes);
        let task = tokio::spawn(async move {
            for observations in std::iter::repeat_n(observations, ATTEMPTS) {
                if let Some(rejections) = pipeline.route_once(&project, &routes, observations, &admission).await? {
                    return Ok(rejections);
                }
            }
            Err(overtaken())
        });
        task.await?
    }

    async fn route_once(
        self: &Arc<Self>,
        project: &Project,
        routes: &Arc<Vec<Route>>,
        observations: Vec<Observation>,
        admission: &Arc<Admission>,
    ) -> Result<Option<Rejections>> {
        let shared = self.routing.read().await;
        let mut plan = self.plan(project, routes).await?;
        let _held = if plan.adopted.is_empty() {
            (Some(shared), None)
        } else {
            drop(shared);
            let exclusive = self.routing.write().await;
            plan = self.plan(project, routes).await?;
            (None, Some(exclusive))
        };

        let adopted: Vec<RunKey> = plan.adopted.iter().map(|id| RunKey { project: project.clone(), id: *id }).collect();
        let keys = adopted.clone();
        let logs = self
            .blocking(move |pipeline| keys.iter().map(|key| pipeline.whole_log(key)).collect::<Result<Vec<_>>>())
            .await?;
        let length = |log: &Vec<Commit>| log.iter().map(|commit| commit.observations.len() as u32).sum();
        let lengths: Vec<(RunId, u32)> = plan.adopted.iter().copied().zip(logs.iter().map(length)).collect();
        let moved = plan.adopted.iter().zip(logs).flat_map(|(id, log)| {
            log.into_iter().flat_map(|commit| commit.observations).map(|observation| (*id, observation))
        });
        let records = moved.chain(routes.iter().map(|route| route.run).zip(observations));
        let mut appends = self.group(project, records.map(|(id, record)| (plan.destination(id), record)));
        for append in &mut appends {
            append.condition = Condition::Unrouted;
            append.adopts = lengths.iter().copied().filter(|(id, _)| plan.destination(*id) == append.key.id).collect();
            if !append.adopts.is_empty() {
                append.most_observations = u32::MAX;
            }
        }
        let rejections = self.store_if_first(appends, admission.clone(), false).await?;
        if rejections.is_some() {
            adopted.iter().for_each(|key| self.forget(key));
            self.announce_logs(adopted.iter(), Timestamp::now(), false);
        }
        Ok(rejections)
    }

    /// Drops the rows that their session already has, so that importing a file again stores nothing.
    pub(super) async fn without_repeats(
        self: &Arc<Self>,
        project: Project,
        mut records: Vec<(Route, Observation)>,
    ) -> Result<Vec<(Route, Observation)>> {
        self.blocking(move |pipeline| {
            let ids: Vec<RunId> =
                records.iter().map(|(route, _)| route.run).collect::<BTreeSet<_>>().into_iter().collect();
            for (id, adopter) in ids.iter().zip(pipeline.store.follow_routes(Some(&project), &ids)?) {
                let slot = pipeline.slot(&adopter.unwrap_or(RunKey { project: project.clone(), id: *id }));
                let run = pipeline.folded(&slot)?;
                let Some(session) = run.session() else { continue };
                let is_known =
                    |record: &Observation| matches!(record, Observation::Log(log) if session.has_log_record(log.id));
                records.retain(|(route, record)| route.run != *id || !is_known(record));
            }
            Ok(records)
        })
        .await
    }

    async fn plan(self: &Arc<Self>, project: &Project, routes: &Arc<Vec<Route>>) -> Result<Plan> {
        let (project, routes) = (project.clone(), routes.clone());
        self.blocking(move |pipeline| {
            let mut ids: Vec<RunId> =
                routes.iter().flat_map(|route| route.adopts.iter().copied().chain([route.run])).collect();
            ids.sort_unstable();
            ids.dedup();
            let known = pipeline.store.follow_routes(Some(&project), &ids)?;
            let known = ids.into_iter().zip(known).filter_map(|(id, to)| Some((id, to?.id)));
            let mut plan = Plan { routes: known.collect(), adopted: Vec::new() };
            for (id, route) in routes.iter().flat_map(|route| route.adopts.iter().map(move |id| (*id, route))) {
                // The first link stands, so two sessions that name one child are never joined.
                let destination = plan.destination(route.run);
                if id != destination && !plan.routes.contains_key(&id) {
                    plan.routes.insert(id, destination);
                    plan.adopted.push(id);
                }
            }
            Ok(plan)
        })
        .await
    }
}
