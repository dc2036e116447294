//! A coding session's records and relationships, from exactly one anchor.

use axum::{Json, extract::Query};
use foldhash::HashMap;
use runtower_engine::{Anchor, AnchorKind, Correlation};
use runtower_model::{
    RunKey, Timestamp,
    api::{
        CorrelationConflicts, CorrelationExplanation, CorrelationGraph, CorrelationPage, CorrelationTimeline, Problem,
        Relationship, RelationshipStatus, TimelineEntry,
    },
};

use super::State;
use crate::{
    access::Reader,
    export::without_payloads,
    failure::{Failure, Result},
    pipeline::Pipeline,
};

const LONGEST_ID_BYTES: usize = 512;
const MOST_EVENTS: usize = 500;

type Parameters = Query<Vec<(String, String)>>;

struct Request {
    anchor: Anchor,
    limit: usize,
    after: Option<(Timestamp, String)>,
}

/// docs/correlation.md lists the parameters, which the four endpoints share.
#[utoipa::path(get, path = "/api/v1/correlation/graph", responses((status = OK, body = CorrelationGraph), (status = 400, body = Problem)))]
pub async fn graph(app: State, reader: Reader, parameters: Parameters) -> Result<Json<CorrelationGraph>> {
    find(&app, reader, parameters).await.map(as_graph).map(Json)
}

#[utoipa::path(get, path = "/api/v1/correlation/explain", responses((status = OK, body = CorrelationExplanation)))]
pub async fn explain(app: State, reader: Reader, parameters: Parameters) -> Result<Json<CorrelationExplanation>> {
    let graph = as_graph(find(&app, reader, parameters).await?);
    let logical: foldhash::HashSet<_> = graph.events.iter().map(|event| &event.logical_event_id).collect();
    Ok(Json(CorrelationExplanation {
        raw_observation_count: graph.events.len() as u64,
        logical_event_count: logical.len() as u64,
        conflict_count: graph.relationships.iter().filter(|relationship| is_conflicted(relationship)).count() as u64,
        graph,
    }))
}

#[utoipa::path(get, path = "/api/v1/correlation/timeline", responses((status = OK, body = CorrelationTimeline)))]
pub async fn timeline(app: State, reader: Reader, parameters: Parameters) -> Result<Json<CorrelationTimeline>> {
    let (Correlation { mut entries, .. }, page) = find(&app, reader, parameters).await?;
    entries.sort_by_key(|entry| (entry.event.source_time, entry.event.sequence));
    Ok(Json(CorrelationTimeline { entries, page }))
}

#[utoipa::path(get, path = "/api/v1/correlation/conflicts", responses((status = OK, body = CorrelationConflicts)))]
pub async fn conflicts(app: State, reader: Reader, parameters: Parameters) -> Result<Json<CorrelationConflicts>> {
    let (Correlation { mut relationships, .. }, page) = find(&app, reader, parameters).await?;
    relationships.retain(is_conflicted);
    // Conflicts are few, and all of the anchor's are here whatever the page.
    let page = CorrelationPage { next_after_time: None, next_after_id: None, truncated: false, ..page };
    Ok(Json(CorrelationConflicts { relationships, page }))
}

fn is_conflicted(relationship: &Relationship) -> bool {
    relationship.status == RelationshipStatus::Conflicted
}

fn as_graph((mut found, page): (Correlation, CorrelationPage)) -> CorrelationGraph {
    found.add_structure();
    let Correlation { entries, relationships, evidence, history } = found;
    let (events, observations) = entries.into_iter().map(|entry| (entry.event, entry.observation)).unzip();
    CorrelationGraph { events, observations, relationships, evidence, history, page }
}

async fn find(app: &State, reader: Reader, Query(parameters): Parameters) -> Result<(Correlation, CorrelationPage)> {
    let request = parse(parameters).map_err(Failure::Invalid)?;
    app.pipeline.blocking(move |pipeline| page(pipeline, &reader, &request)).await
}

fn page(
    pipeline: &Pipeline,
    reader: &Reader,
    Request { anchor, limit, after }: &Request,
) -> Result<(Correlation, CorrelationPage)> {
    pipeline.settle();
    let mut keys = pipeline.store.runs_with_anchor(anchor.hash())?;
    if let Some(id) = anchor.run() {
        keys.extend(pipeline.store.projects_with(id)?.into_iter().map(|project| RunKey { project, id }));
    }
    let (mut all, mut ingest_watermark) = (Correlation::default(), None);
    for key in keys.into_iter().filter(|key| reader.grant.reaches(&key.project)) {
        let slot = pipeline.slot(&key);
        let run = pipeline.existing(&slot)?;
        let page = (after.as_ref().map(|(time, _)| *time), *limit);
        let found = run.session().map(|session| session.correlate(anchor, page)).unwrap_or_default();
        ingest_watermark = ingest_watermark.max(Some(run.summary().last_received_at));
        all.entries
            .extend(found.entries.into_iter().map(|entry| reader.shown(entry, without_payloads::timeline_entry)));
        all.relationships.extend(found.relationships);
        all.evidence.extend(found.evidence);
        all.history.extend(found.history);
    }
    let position = |entry: &TimelineEntry| (entry.event.received_time, entry.observation.record_id.clone());
    all.entries.retain(|entry| Some(position(entry)) > *after);
    all.entries.sort_by_cached_key(position);
    let truncated = all.entries.len() > *limit;
    all.entries.truncate(*limit);
    let (next_after_time, next_after_id) = all.entries.last().filter(|_| truncated).map(position).unzip();
    Ok((all, CorrelationPage { as_of: Timestamp::now(), ingest_watermark, next_after_time, next_after_id, truncated }))
}

fn parse(pairs: Vec<(String, String)>) -> Result<Request, String> {
    let mut parameters = HashMap::default();
    for (name, value) in pairs {
        if value.is_empty() || value.trim() != value || value.len() > LONGEST_ID_BYTES {
            return Err(format!("{name} must be 1 to {LONGEST_ID_BYTES} bytes, with no space around it"));
        }
        if parameters.insert(name.clone(), value).is_some() {
            return Err(format!("{name} is given twice"));
        }
    }
    let limit = parameters
        .remove("limit")
        .map_or(Some(100), |limit| limit.parse().ok().filter(|limit| (1..=MOST_EVENTS).contains(limit)));
    let after = match (parameters.remove("after_time"), parameters.remove("after_id")) {
        (Some(time), Some(id)) => Some((time.parse().map_err(|_| "after_time must be an RFC 3339 time")?, id)),
        (None, None) => None,
        _ => return Err("after_time and after_id go together".into()),
    };
    let span =
        parameters.remove("span_id").map(|id| id.parse()).transpose().map_err(|error| format!("span_id: {error}"))?;
    let anchors = parameters.into_iter().map(|(name, id)| {
        Ok(Anchor { kind: AnchorKind::named(&name).ok_or(format!("{name} is not a parameter"))?, id, span })
    });
    let [anchor] = <[Anchor; 1]>::try_from(anchors.collect::<Result<Vec<_>, String>>()?)
        .map_err(|_| "give exactly one anchor, such as session_id")?;
    match anchor.kind {
        AnchorKind::TraceId
            if anchor.id.parse::<runtower_model::RunId>().is_ok_and(|id| id.to_string() == anchor.id) => {}
        AnchorKind::TraceId => return Err("trace_id must be 32 lower-case hex digits".into()),
        _ if span.is_some() => return Err("span_id needs trace_id".into()),
        _ => {}
    }
    Ok(Request { anchor, limit: limit.ok_or(format!("limit must be from 1 to {MOST_EVENTS}"))?, after })
}
