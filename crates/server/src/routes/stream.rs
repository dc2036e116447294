//! Following a run, or the list. Readers pull from the fold at their own pace, so a slow one holds up nothing: it
//! falls behind until its cursor expires.

use std::{convert::Infallible, fmt, pin::pin, sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{
        Query, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, rejection::WebSocketUpgradeRejection},
    },
    http::{HeaderMap, header},
    response::{IntoResponse, Response, Sse, sse},
};
use foldhash::HashMap;
use futures_util::{Stream, StreamExt, stream};
use runtower_engine::Run;
use runtower_model::{
    SpanId, Timestamp,
    api::{Changes, EventEnvelope, EventPage, Problem, RunCapabilities, SCHEMA_VERSION, StreamNotice},
};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use utoipa::IntoParams;

use super::{InProject, OpenRun, RunPath, State, page_size};
use crate::{
    App,
    access::Reader,
    control,
    export::without_payloads,
    failure::{Failure, Result},
    pipeline::{Pipeline, Slot},
};

const HEARTBEAT_EVERY: Duration = Duration::from_secs(4);
/// A lease ends without any signal, so capabilities are looked at this often.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const LIST_HINT_EVERY: Duration = Duration::from_millis(100);
const EVENTS_PER_BATCH: usize = 500;
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// Tells the page to sign out, where any other close tells it to reconnect.
const TOKEN_LAPSED: u16 = 4401;

type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventsQuery {
    /// A snapshot's `resumeCursor`, or an event's `cursor`.
    after: Option<String>,
    limit: Option<usize>,
}

/// A place in one run's events, as one engine, price list and rule set number them.
#[derive(Clone, Copy)]
pub struct Cursor {
    epoch: u32,
    sequence: u64,
}

struct Frame {
    cursor: Option<String>,
    json: String,
}

/// A delta page, a server-sent event stream or a WebSocket, as the request asks.
#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/events", params(RunPath, InProject, EventsQuery),
    responses((status = OK, body = EventPage), (status = GONE, body = Problem)),
)]
pub async fn events(
    app: State,
    OpenRun { reader, slot }: OpenRun,
    headers: HeaderMap,
    Query(query): Query<EventsQuery>,
    upgrade: Upgrade,
) -> Result<Response> {
    let last_event = headers.get("last-event-id").and_then(|id| id.to_str().ok());
    let after = last_event.or(query.after.as_deref());
    let after = after.ok_or_else(|| Failure::Invalid("after is required: give a snapshot's resumeCursor".into()))?;
    let cursor = Cursor::new(&app.pipeline, &slot, 0).resume(after);
    let wants_stream = headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains("text/event-stream"));

    // A browser cannot read why a WebSocket was refused, so that one is told in a frame.
    if upgrade.is_err() {
        let (cursor, limit) =
            (cursor.ok_or(Failure::CursorExpired)?, if wants_stream { 0 } else { page_size(query.limit, 500) });
        let reader = reader.clone();
        let page = app.pipeline.read(&slot, move |run| cursor.page(run, &reader, limit)).await?;
        if !wants_stream {
            return Ok(Json(page).into_response());
        }
    }
    let follower = Follower {
        changes: slot.changed.subscribe(),
        app: app.0.clone(),
        slot,
        reader: reader.clone(),
        cursor,
        text_sent: HashMap::default(),
        last_heartbeat: None,
        has_ended: false,
    };
    let batches =
        stream::unfold(follower, |mut follower| async { follower.next().await.map(|frames| (frames, follower)) });
    Ok(respond(app.0, reader, upgrade, batches))
}

/// A server-sent event stream or a WebSocket.
#[utoipa::path(get, path = "/api/v1/changes", responses((status = OK, content_type = "text/event-stream", body = Changes)))]
pub async fn changes(app: State, reader: Reader, upgrade: Upgrade) -> Response {
    let start = (app.pipeline.changes.subscribe(), reader.visible(), None);
    let batches = stream::unfold(start, |(mut versions, visible, told)| async move {
        if told.is_some() {
            sleep(LIST_HINT_EVERY).await;
            _ = timeout(HEARTBEAT_EVERY, versions.wait_for(|now| Some(now.of(visible.as_deref())) != told)).await;
        }
        let now = versions.borrow().of(visible.as_deref());
        let changes =
            Changes { runs_version: now.runs, approvals_version: now.approvals, server_time: Timestamp::now() };
        Some((vec![Frame::new(None, &changes)], (versions, visible, Some(now))))
    });
    respond(app.0, reader, upgrade, batches)
}

/// When a stream must end: the server stops, or the reader's token does, which gives the cause.
pub async fn end(app: Arc<App>, reader: Reader) -> Option<Failure> {
    tokio::select! {
        () = app.closed() => None,
        failure = reader.lapsed(&app) => Some(failure),
    }
}

fn respond(
    app: Arc<App>,
    reader: Reader,
    upgrade: Upgrade,
    batches: impl Stream<Item = Vec<Frame>> + Send + 'static,
) -> Response {
    let end = end(app, reader);
    if let Ok(upgrade) = upgrade {
        let upgrade = upgrade.protocols(["runtower"]).read_buffer_size(1024).max_message_size(1024);
        return upgrade.on_upgrade(|socket| send_all(socket, batches, end));
    }
    let events = batches.flat_map(stream::iter).take_until(end).map(|Frame { cursor, json }| {
        Ok::<_, Infallible>(cursor.into_iter().fold(sse::Event::default(), sse::Event::id).data(json))
    });
    // Tells a proxy not to buffer.
    ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
}

async fn send_all(
    mut socket: WebSocket,
    batches: impl Stream<Item = Vec<Frame>>,
    end: impl Future<Output = Option<Failure>>,
) {
    let (mut batches, mut end) = (pin!(batches), pin!(end));
    let cause = loop {
        tokio::select! {
            biased;
            cause = &mut end => break cause,
            received = socket.recv() => if !matches!(received, Some(Ok(_))) {
                return;
            },
            batch = batches.next() => {
                let Some(frames) = batch else { break None };
                let frames: Vec<String> = frames.into_iter().map(|frame| frame.json).collect();
                let send = socket.send(Message::text(format!("[{}]", frames.join(","))));
                if !matches!(timeout(SEND_TIMEOUT, send).await, Ok(Ok(()))) {
                    return;
                }
            }
        }
    };
    let has_lapsed = matches!(cause, Some(Failure::Unauthenticated(_)));
    let farewell = has_lapsed.then(|| CloseFrame { code: TOKEN_LAPSED, reason: "the token no longer works".into() });
    _ = timeout(SEND_TIMEOUT, socket.send(Message::Close(farewell))).await;
}

struct Follower {
    app: Arc<App>,
    slot: Arc<Slot>,
    reader: Reader,
    changes: watch::Receiver<()>,
    /// `None` if it had expired from the start.
    cursor: Option<Cursor>,
    text_sent: HashMap<SpanId, u32>,
    last_heartbeat: Option<(Instant, RunCapabilities)>,
    has_ended: bool,
}

impl Follower {
    async fn next(&mut self) -> Option<Vec<Frame>> {
        while !self.has_ended {
            self.changes.mark_unchanged();
            match self.look().await {
                Ok(frames) if frames.is_empty() => _ = timeout(LOOK_EVERY, self.changes.changed()).await,
                Ok(frames) => return Some(frames),
                Err(failure) => {
                    self.has_ended = true;
                    let has_expired = matches!(failure, Failure::CursorExpired | Failure::NotFound(_));
                    return has_expired.then(|| vec![Frame::new(None, &StreamNotice::Expired)]);
                }
            }
        }
        None
    }

    async fn look(&mut self) -> Result<Vec<Frame>> {
        let cursor = self.cursor.ok_or(Failure::CursorExpired)?;
        let (app, slot, reader, mut text_sent) =
            (self.app.clone(), self.slot.clone(), self.reader.clone(), std::mem::take(&mut self.text_sent));
        let look = self.app.pipeline.read(&self.slot, move |run| {
            let text = reader.shown(slot.previews.lock().unsent(run, &mut text_sent), Vec::clear);
            Ok((
                cursor.page(run, &reader, EVENTS_PER_BATCH)?,
                control::capabilities(&app, run, &reader),
                text,
                text_sent,
            ))
        });
        let (page, capabilities, mut notices, text_sent) = look.await?;
        let sequence = cursor.sequence + page.items.len() as u64;
        (self.cursor, self.text_sent) = (Some(Cursor { sequence, ..cursor }), text_sent);

        // The first waits until the reader has caught up, as it is the page's sign that it is live.
        let is_due = self.last_heartbeat.map_or(sequence == page.latest_sequence, |(at, told)| {
            told != capabilities || at.elapsed() >= HEARTBEAT_EVERY
        });
        if is_due {
            self.last_heartbeat = Some((Instant::now(), capabilities));
            notices.push(StreamNotice::Heartbeat {
                latest_sequence: sequence,
                server_time: Timestamp::now(),
                capabilities,
            });
        }
        let events = page.items.iter().map(|event| Frame::new(Some(event.cursor.clone()), event));
        Ok(events.chain(notices.iter().map(|notice| Frame::new(None, notice))).collect())
    }
}

impl Frame {
    fn new(cursor: Option<String>, value: &impl Serialize) -> Self {
        Self { cursor, json: serde_json::to_string(value).expect("a frame is plain data") }
    }
}

impl Cursor {
    pub fn new(pipeline: &Pipeline, slot: &Slot, sequence: u64) -> Self {
        // Mixing the run in makes another run's cursor expire instead of meaning something.
        let run = xxhash_rust::xxh3::xxh3_64_with_seed(&slot.key.id.to_bytes(), pipeline.epoch.into());
        Self { epoch: xxhash_rust::xxh3::xxh3_64_with_seed(slot.key.project.as_str().as_bytes(), run) as u32, sequence }
    }

    /// The cursor in `text`, if it is of this one's epoch.
    fn resume(self, text: &str) -> Option<Self> {
        let (epoch, sequence) = text.split_once('-')?;
        (u32::from_str_radix(epoch, 16).ok()? == self.epoch)
            .then_some(Self { sequence: sequence.parse().ok()?, ..self })
    }

    fn page(self, run: &Run, reader: &Reader, limit: usize) -> Result<EventPage> {
        let events = run.events_after(self.sequence)?.take(limit).map(|event| {
            let cursor = Self { sequence: event.sequence, ..self }.to_string();
            EventEnvelope {
                schema_version: SCHEMA_VERSION,
                event_id: format!("evt_{cursor}"),
                run_id: run.key().id,
                sequence: event.sequence,
                cursor,
                occurred_at: event.occurred_at,
                event: reader.shown(event.event, without_payloads::event),
            }
        });
        let items: Vec<_> = events.collect();
        let next_cursor = Self { sequence: self.sequence + items.len() as u64, ..self }.to_string();
        Ok(EventPage { items, next_cursor, latest_sequence: run.sequence() })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:08x}-{}", self.epoch, self.sequence)
    }
}
