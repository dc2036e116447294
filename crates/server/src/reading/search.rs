//! Text search. It scans each run's de-duplicated blocks, and decodes only the runs that may match.

use std::{
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashSet;
use runtower_model::{
    Attributes, Observation, Project, RunId, RunKey, SpanId, Value,
    api::{Part, RunFilter, RunSort, SearchField, SearchHit, SearchPage, SortOrder, SpanKind},
};
use runtower_sources::{
    content::Content,
    conventions::{self, Failure as SpanFailure, Reading},
};
use runtower_store::{
    ListedRun, RunPosition,
    parallel::{cores, in_parallel},
};
use xxhash_rust::xxh3::xxh3_64;

use super::matcher::{Matcher, Snippet};
use crate::{
    failure::{Failure, Result},
    pipeline::Pipeline,
};

/// After this a page is returned with what it has, so that the caller can show progress or give up.
const PAGE_TIME: Duration = Duration::from_secs(2);
const FIRST_STEP_RUNS: usize = 32;
const LARGEST_STEP_RUNS: usize = 1_024;
/// Runs differ in size, so a thread that is done early takes another share.
const SHARES_PER_STEP: usize = 32;

pub struct SearchQuery {
    pub text: String,
    pub project: Option<Project>,
    pub visible: Option<Arc<[Project]>>,
    pub run: Option<RunId>,
    pub limit: usize,
    pub cursor: Option<String>,
}

pub fn search(pipeline: &Pipeline, query: &SearchQuery) -> Result<SearchPage> {
    let matcher = Matcher::new(&query.text)?;
    // The cursor is the last run that is done, and how many hits of the next have been given.
    let (done, skip) = query.cursor.as_deref().and_then(|cursor| cursor.split_once('.')).unwrap_or_default();
    let mut done: Option<RunPosition> = Some(done).filter(|done| !done.is_empty()).map(str::parse).transpose()?;
    let mut skip = query
        .cursor
        .as_ref()
        .map_or(Ok(0), |_| skip.parse::<u32>())
        .map_err(|_| Failure::Invalid("bad cursor".into()))? as usize;
    let cursor = |done: Option<RunPosition>, skip| {
        Some(format!("{}.{skip}", done.map(|done| done.to_string()).unwrap_or_default()))
    };

    let filter = RunFilter {
        project_id: query.project.clone(),
        visible: query.visible.clone(),
        q: query.run.map(|id| id.to_string()),
        ..RunFilter::default()
    };
    let (began, mut items, mut step) = (Instant::now(), Vec::new(), FIRST_STEP_RUNS);
    loop {
        let runs = pipeline.store.list_runs(&filter, (RunSort::Started, SortOrder::Desc), done, step, None)?;
        for (run, may_match) in runs.iter().zip(scan(pipeline, &runs, &matcher)?) {
            if may_match && query.run.is_none_or(|id| id == run.key.id) {
                let room = query.limit - items.len();
                let hits = hits_in(pipeline, &run.key, &matcher, skip + room + 1)?;
                let has_more = hits.len() > skip + room;
                items.extend(hits.into_iter().skip(skip).take(room));
                if has_more {
                    return Ok(SearchPage { items, next_cursor: cursor(done, skip + room) });
                }
            }
            (done, skip) = (Some(run.position), 0);
            // Passing over a run that was scanned in vain costs nothing, and scanning it again would.
            if may_match && began.elapsed() > PAGE_TIME {
                return Ok(SearchPage { items, next_cursor: cursor(done, 0) });
            }
        }
        if runs.len() < step || items.len() == query.limit || began.elapsed() > PAGE_TIME {
            return Ok(SearchPage { items, next_cursor: cursor(done, 0).filter(|_| runs.len() == step) });
        }
        step = (2 * step).min(LARGEST_STEP_RUNS);
    }
}

/// Whether each run may match, found on every core.
fn scan(pipeline: &Pipeline, runs: &[ListedRun], matcher: &Matcher) -> Result<Vec<bool>> {
    let shares: Vec<_> = runs.chunks(runs.len().div_ceil(SHARES_PER_STEP).max(1)).collect();
    let found = in_parallel(cores(), &shares, |share| {
        // A shared regex makes its threads queue for one scratch space.
        let matcher = matcher.clone();
        pipeline.store.any_block(share, |block| matcher.may_match(block))
    });
    Ok(found?.concat())
}

/// The run's first `most` hits, in the order of its log.
fn hits_in(pipeline: &Pipeline, key: &RunKey, matcher: &Matcher, most: usize) -> Result<Vec<SearchHit>> {
    let slot = pipeline.slot(key);
    let session_rows =
        pipeline.existing(&slot)?.session().map(|session| session.rows_by_observation()).unwrap_or_default();
    let mut finder = Finder { matcher, seen: HashSet::default() };
    let (mut found, mut spans) = (Vec::new(), HashSet::default());
    pipeline.store.read_log(key, |log| {
        log.commits(0, |mut stored| {
            pipeline.redact_again(&mut stored);
            for (observation, number) in stored.commit.observations.iter().zip(stored.first..) {
                let hit = finder.find(observation).map(|(ids, field, snippet)| {
                    (session_rows.get(&number).map_or(ids, |row| [*row; 2]), field, snippet)
                });
                found.extend(hit.filter(|(ids, ..)| spans.insert(ids[0])));
                if found.len() >= most {
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        })
    })?;

    let run = pipeline.existing(&slot)?;
    let hits = found.into_iter().filter_map(|(ids, field, Snippet { before, matched, after })| {
        let row = ids.into_iter().find_map(|id| run.row(id))?;
        Some(SearchHit {
            run_id: key.id,
            project_id: key.project.clone(),
            run_name: run.summary().workflow_name.clone(),
            span_id: row.id,
            label: row.label,
            kind: row.kind,
            started_at: row.started_at,
            field,
            before,
            matched,
            after,
        })
    });
    Ok(hits.collect())
}

struct Finder<'a> {
    matcher: &'a Matcher,
    /// Hashes of the texts that have been hits, so that a history that is sent again is not one again.
    seen: HashSet<u64>,
}

impl Finder<'_> {
    /// The hit comes with the rows that it may be on, likeliest first.
    fn find(&mut self, observation: &Observation) -> Option<([SpanId; 2], SearchField, Snippet)> {
        let field = |field, snippet: Option<Snippet>| snippet.map(|snippet| (field, snippet));
        let (ids, (field, snippet)) = match observation {
            Observation::Span(span) => {
                let reading = conventions::read_span(span);
                let names = [reading.label().unwrap_or_default(), &span.name];
                let error = || SpanFailure::of(span, &reading).and_then(|failure| self.matcher.find(&failure.text));
                let mut events = span.events.iter();
                let hit = field(SearchField::Name, names.iter().find_map(|name| self.matcher.find(name)))
                    .or_else(|| field(SearchField::Error, error()))
                    .or_else(|| self.in_payloads(&reading))
                    .or_else(|| field(SearchField::Attributes, self.in_attributes(&span.attributes, &reading)))
                    .or_else(|| {
                        field(
                            SearchField::Events,
                            events.find_map(|event| {
                                self.in_attributes(&event.attributes, &reading)
                                    .or_else(|| self.matcher.find(&event.name))
                            }),
                        )
                    })
                    .or_else(|| field(SearchField::Error, self.matcher.find(&span.status_message)));
                ([reading.identity(span).0; 2], hit?)
            }
            Observation::Log(log) => {
                let reading = conventions::read_log(log);
                let is_message = !(reading.input.is_empty() && reading.output.is_empty());
                let hit = self.in_payloads(&reading).or_else(|| {
                    let body =
                        || self.matcher.find(&log.body.to_text()).filter(|_| !is_message && log.body != Value::Empty);
                    field(SearchField::Events, body().or_else(|| self.in_attributes(&log.attributes, &reading)))
                });
                ([log.span.unwrap_or(log.id), log.id], hit?)
            }
            Observation::Control(_) => return None,
        };
        Some((ids, field, snippet))
    }

    fn in_payloads(&mut self, reading: &Reading) -> Option<(SearchField, Snippet)> {
        // A tool that is given or returns the same text twice did so twice. A history only repeats.
        let is_history = !matches!(reading.kind, SpanKind::Tool | SpanKind::Retrieval);
        let input = self.in_content(&reading.input, reading.expects_chat(), is_history);
        let output =
            self.in_content(&reading.output, reading.expects_chat(), is_history && reading.kind != SpanKind::Model);
        input.map(|snippet| (SearchField::Input, snippet)).or(output.map(|snippet| (SearchField::Output, snippet)))
    }

    fn in_content(&mut self, content: &Content, expects_chat: bool, skips_seen: bool) -> Option<Snippet> {
        if !content.0.iter().any(|fragment| self.matcher.may_match(fragment.source.text().as_bytes())) {
            return None;
        }
        let texts: Vec<String> = match content.messages(expects_chat) {
            Some(messages) => messages.into_iter().flat_map(|message| message.parts).filter_map(text_of).collect(),
            None => vec![content.plain(usize::MAX).1],
        };
        let hits = texts.iter().filter_map(|text| {
            self.matcher.find(text).filter(|_| self.seen.insert(xxh3_64(text.as_bytes())) || !skips_seen)
        });
        // Every text is visited, so that all of them are remembered.
        hits.reduce(|first, _| first)
    }

    /// Leaves out the payloads, and their copies on a span that has them, as those have been searched.
    fn in_attributes(&mut self, attributes: &Attributes, reading: &Reading) -> Option<Snippet> {
        let mut hits = attributes.iter().filter_map(|(_, value)| Some((self.matcher.find(&value.to_text())?, value)));
        let (snippet, value) = hits.next()?;
        let in_payload = [&reading.input, &reading.output]
            .into_iter()
            .flat_map(|content| &content.0)
            .any(|fragment| self.matcher.find(&fragment.source.text()).is_some());
        let is_new = value.byte_len() < 200 || self.seen.insert(xxh3_64(value.to_text().as_bytes()));
        (!in_payload && is_new).then_some(snippet)
    }
}

fn text_of(part: Part) -> Option<String> {
    match part {
        Part::Text { text }
        | Part::ToolCall { arguments: text, .. }
        | Part::ToolResult { result: text, .. }
        | Part::Other { json: text } => Some(text),
        Part::Reasoning | Part::Image { .. } => None,
    }
}
