//! Answers about agents, from the sheets of many runs. Everything here blocks.

use std::{cmp::Reverse, collections::BinaryHeap, sync::mpsc, time::Duration};

use foldhash::HashMap;
use jiff::tz::TimeZone;
use runtower_engine::agents::{Directory, Scope, Sheet, SheetDecoder, StepFilter, StepKey, Viewer, agent_anchor};
use runtower_model::{
    Buckets, RunKey, Timestamp,
    api::{
        AgentDirectory, AgentIdentity, AgentRun, AgentScope, AgentView, DirectoryQuery, RunStatus, Step, StepPage,
        StepQuery,
    },
};
use runtower_store::SheetPlace;

use crate::{
    App,
    access::Reader,
    control,
    export::without_payloads,
    failure::{Failure, Result},
    pipeline::Pipeline,
};

/// How many sheets are in memory at a time.
const SHEETS_PER_READ: usize = 256;

pub fn directory(
    pipeline: &Pipeline,
    query: &AgentScope,
    list: &DirectoryQuery,
    limit: usize,
) -> Result<AgentDirectory> {
    let scope = Scope::new(None, query);
    let mut directory = Directory::new(&scope);
    each_sheet(pipeline, &places(pipeline, &scope, query, None)?, |key, sheet| directory.add(&key, &sheet))?;
    Ok(directory.finish(list, limit))
}

pub fn view(app: &App, reader: &Reader, scope: &Scope, query: &AgentScope) -> Result<AgentView> {
    let pipeline = &*app.pipeline;
    let zone = query.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get);
    let zone = zone.map_err(|_| Failure::Invalid("timeZone must be an IANA name, such as Europe/Oslo".into()))?;
    let places = places(pipeline, scope, query, None)?;
    let agent = scope.agent().map(|agent| identify(pipeline, scope, agent, query, &places)).transpose()?;

    // One sender's bad clock must not squeeze all other work into a single bucket.
    let tomorrow = Timestamp::now().plus(Duration::from_secs(86_400));
    let last = places.iter().map(|place| place.last).filter(|last| *last < tomorrow).max();
    // With a start and no end, the range follows the clock. With neither, it is that of the work.
    let to = query.to.or(last.max(query.from.map(|_| Timestamp::now()))).unwrap_or_else(Timestamp::now);
    let from = query.from.or(places.iter().map(|place| place.first).min()).unwrap_or(to.minus(Duration::from_secs(60)));
    let mut viewer = Viewer::new(scope, Buckets::covering(from, to), zone, agent.is_some() || query.run_id.is_some());
    each_sheet(pipeline, &places, |key, sheet| viewer.add(key, sheet))?;

    let keys = viewer.listed_runs();
    let mut summaries = HashMap::default();
    for (key, stored) in keys.iter().zip(pipeline.store.summaries(&keys, pipeline.epoch)?) {
        let summary = match stored.filter(|run| run.status != RunStatus::Running) {
            Some(ended) => ended,
            None => {
                let slot = pipeline.slot(key);
                let Ok(run) = pipeline.existing(&slot) else { continue };
                AgentRun { capabilities: control::capabilities(app, &run, reader), ..AgentRun::clone(run.summary()) }
            }
        };
        summaries.insert(key.clone(), summary);
    }
    Ok(reader.shown(viewer.finish(agent, summaries), without_payloads::agent_view))
}

/// A merge of all runs' steps that reads a sheet, and then a run, only when the next step could be in it.
pub fn steps(
    pipeline: &Pipeline,
    reader: &Reader,
    query: &AgentScope,
    list: &StepQuery,
    limit: usize,
) -> Result<StepPage> {
    let scope = Scope::new(list.agent.clone(), query).with_payloads(reader.grant.payloads);
    let after = list.cursor.as_deref().filter(|cursor| !cursor.is_empty()).map(str::parse).transpose();
    let filter =
        StepFilter { scope: &scope, query: list, after: after.map_err(|cause: &str| Failure::Invalid(cause.into()))? };
    let ranked = places(pipeline, &scope, query, filter.anchor())?.into_iter();
    let mut unread: Vec<_> =
        ranked.filter_map(|place| Some((filter.rank_of_run(place.first, place.last)?, place))).collect();
    unread.sort_unstable_by_key(|(rank, _)| Reverse(*rank));
    let mut unfolded: BinaryHeap<Reverse<(u64, RunKey)>> = BinaryHeap::new();
    let mut found: Vec<(StepKey, Step)> = Vec::new();
    loop {
        let cut = found.get(limit).map_or(u64::MAX, |(key, _)| key.rank);
        let next_sheet = unread.last().map(|(rank, _)| *rank).filter(|rank| *rank <= cut);
        let next_run = unfolded.peek().map(|Reverse((rank, _))| *rank).filter(|rank| *rank <= cut);
        if next_sheet.is_some_and(|sheet| next_run.is_none_or(|run| sheet < run)) {
            let places = unread.drain(unread.len().saturating_sub(SHEETS_PER_READ)..).map(|(_, place)| place);
            for (key, sheet) in read_sheets(pipeline, &places.collect::<Vec<_>>())? {
                unfolded.extend(filter.rank_of_sheet(&key, &scope.shown(sheet)).map(|rank| Reverse((rank, key))));
            }
        } else if let Some(Reverse((_, key))) = next_run.and_then(|_| unfolded.pop()) {
            let slot = pipeline.slot(&key);
            let run = pipeline.folded(&slot)?;
            if run.observations() > 0 {
                let steps = run.steps(&filter, limit + 1).into_iter();
                found.extend(
                    steps.map(|(key, step)| {
                        (key, reader.shown(step, |step| without_payloads::step(step, run.summary())))
                    }),
                );
            }
            found.sort_by_key(|(key, _)| *key);
            found.truncate(limit + 1);
        } else {
            break;
        }
    }
    let next_cursor = found.get(limit).map(|_| found[limit - 1].0.to_string());
    Ok(StepPage { items: found.into_iter().take(limit).map(|(_, step)| step).collect(), next_cursor })
}

/// An agent is who it is whatever the range. `in_range` has its newest sheet if the range is open.
fn identify(
    pipeline: &Pipeline,
    scope: &Scope,
    agent: &str,
    query: &AgentScope,
    in_range: &[SheetPlace],
) -> Result<AgentIdentity> {
    let newest_in = |places: &[SheetPlace]| {
        for few in places.chunks(8) {
            let seen = read_sheets(pipeline, few)?.into_iter().filter_map(|(key, sheet)| sheet.identify(&key, agent));
            if let Some(identity) = seen.max_by_key(|identity| identity.last_seen_at) {
                return Ok(Some(identity));
            }
        }
        Ok::<_, Failure>(None)
    };
    if let Some(identity) = newest_in(if query.to.is_none() && query.run_id.is_none() { in_range } else { &[] })? {
        return Ok(identity);
    }
    let (project_id, visible) = (query.project_id.clone(), query.visible.clone());
    newest_in(&places(pipeline, scope, &AgentScope { project_id, visible, ..AgentScope::default() }, None)?)?
        .ok_or(Failure::NotFound("agent"))
}

/// Newest first, so that what is kept as the latest is seldom replaced.
fn places(pipeline: &Pipeline, scope: &Scope, query: &AgentScope, anchor: Option<u64>) -> Result<Vec<SheetPlace>> {
    pipeline.settle_sheets()?;
    let anchors: Vec<u64> = anchor.into_iter().chain(scope.agent().map(agent_anchor)).collect();
    let mut places = pipeline.store.sheet_places(&anchors, query, pipeline.epoch)?;
    places.sort_unstable_by_key(|place| Reverse(place.last));
    Ok(places)
}

fn read_sheets(pipeline: &Pipeline, places: &[SheetPlace]) -> Result<Vec<(RunKey, Sheet)>> {
    let (mut sheets, mut decoder) = (Vec::with_capacity(places.len()), SheetDecoder::default());
    pipeline.store.read_sheets(places, |key, bytes| sheets.extend(decoder.decode(bytes).map(|sheet| (key, sheet))))?;
    sheets.retain(|(_, sheet)| sheet.times().is_some());
    sheets.sort_by_key(|(_, sheet)| Reverse(sheet.times().map(|(_, last)| last)));
    Ok(sheets)
}

/// Another thread reads and decodes while this one adds up.
fn each_sheet(pipeline: &Pipeline, places: &[SheetPlace], mut visit: impl FnMut(RunKey, Sheet)) -> Result<()> {
    std::thread::scope(|threads| {
        let (send, reads) = mpsc::sync_channel(2);
        threads.spawn(move || {
            places.chunks(SHEETS_PER_READ).try_for_each(|places| send.send(read_sheets(pipeline, places)).ok())
        });
        for sheets in reads {
            sheets?.into_iter().for_each(|(key, sheet)| visit(key, sheet));
        }
        Ok(())
    })
}
