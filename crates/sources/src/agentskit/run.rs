//! One run's events as a tree. Events carry no ids, so nesting comes from their order:
//! run > step > model call or tool > delegate > step, and so on.

use std::{borrow::Cow, sync::Arc, time::Duration};

use runtower_model::{Observation, Origin, RunId, SpanId, SpanRecord, Timestamp, Value};

use super::{Draft, END_INFERRED};
use crate::json::Fields;

/// In a chat, a model call after a pause this long answers a new message.
const CHAT_PAUSE: Duration = Duration::from_secs(2);

type Records = Vec<(RunId, Observation)>;

pub struct Event<'a> {
    /// The id of the span that it starts, if it starts one.
    pub id: SpanId,
    pub at: Timestamp,
    pub fields: &'a Fields<'a>,
}

pub struct Run {
    id: RunId,
    root: SpanId,
    origin: Arc<Origin>,
    /// Outermost first. Empty once the run has ended.
    open: Vec<(Role, Draft)>,
    /// `progress` rows that have started. They may overlap anything.
    progress: Vec<Draft>,
    pub last_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The run itself or a delegate, with its latest step.
    Agent(u64),
    Step,
    Model,
    Tool,
}

impl Event<'_> {
    pub fn kind(&self) -> Cow<'_, str> {
        self.text("type")
    }

    pub fn starts_a_run(&self) -> bool {
        self.kind() == "memory:load" || self.kind() == "agent:step" && self.number("step") == Some(1.0)
    }

    fn text(&self, key: &str) -> Cow<'_, str> {
        self.fields.string(key).unwrap_or_default()
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.fields.get(key)?.number()
    }

    /// When the work that this event ends began.
    fn began_at(&self) -> Timestamp {
        let seconds = self.number("durationMs").unwrap_or_default() / 1e3;
        self.at.minus(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}

impl Run {
    pub fn new(id: RunId, origin: &Arc<Origin>, at: Timestamp, records: &mut Records) -> Self {
        let (open, progress) = Default::default();
        let (root, name) = (SpanId::derive(&["root", &id.to_string()]), origin.service().unwrap_or_default());
        let mut run = Self { id, root, origin: origin.clone(), open, progress, last_at: at };
        let mut root = Draft::new(origin, root, None, name, at);
        root.agent(name);
        run.start(Role::Agent(0), root, records);
        run
    }

    pub fn has_ended(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether the event belongs to the next run. A delegate's steps start at 1 too, but it has had none yet.
    pub fn is_followed_by(&self, event: &Event) -> bool {
        match self.open.get(self.agent()) {
            // The user's own code may report progress once the runtime is done.
            None => event.kind() != "progress",
            // A chat has no steps: each exchange is a run.
            Some((Role::Agent(0), _)) => {
                self.is_between_work() && event.kind() == "llm:start" && event.at.since(self.last_at) >= CHAT_PAUSE
            }
            Some(_) => event.starts_a_run(),
        }
    }

    /// For when the next run has begun or the feed is over, as no event marks a successful end. Silence is no such
    /// sign: a run that waits for a confirmation is silent too.
    pub fn settle(&mut self, records: &mut Records) {
        if self.is_between_work() {
            self.open.iter_mut().for_each(|(_, draft)| _ = draft.set(END_INFERRED, Value::Bool(true)));
            self.end_from(0, self.last_at, records);
        }
    }

    fn is_between_work(&self) -> bool {
        self.open.iter().skip(1).all(|(role, _)| *role == Role::Step)
    }

    /// The row names a parent that never comes, which is how every view knows that a run is incomplete.
    pub fn mark_gap(&self, (first, last): (u64, u64), until: Timestamp, records: &mut Records) {
        let name = format!("Gap: events {first} to {last} were lost");
        let [id, parent] = ["gap", "lost"].map(|part| SpanId::derive(&[part, &name]));
        self.report(Draft::new(&self.origin, id, Some(parent), &name, self.last_at).ended(until), records);
    }

    pub fn read(&mut self, event: &Event, records: &mut Records) {
        let (kind, name, field) = (event.kind(), event.text("name"), |key| event.fields.get(key));
        match &*kind {
            "agent:step" => self.step(event, records),
            "llm:start" => {
                let mut call = self.draft(event.id, "chat", event.at);
                call.operation("chat").copy("gen_ai.request.model", field("model"));
                call.copy("agentskit.message_count", field("messageCount"));
                self.start(Role::Model, call, records);
            }
            "llm:first-token" => {
                if let Some(((Role::Model, call), ms)) = self.open.last_mut().zip(event.number("latencyMs")) {
                    call.set("gen_ai.response.time_to_first_chunk", Value::Double(ms / 1e3));
                }
            }
            "llm:end" => self.end_model_call(event, records),
            "tool:start" => {
                let mut call = self.draft(event.id, &name, event.at);
                call.tool(&name).copy("gen_ai.tool.call.arguments", field("args"));
                self.start(Role::Tool, call, records);
            }
            "tool:end" => self.end_tool(event, records),
            "agent:delegate:start" => {
                let mut agent = self.draft(event.id, &name, event.at);
                agent.agent(&name).copy("gen_ai.task.input", field("task"));
                self.start(Role::Agent(0), agent, records);
            }
            "agent:delegate:end" => {
                let mut agent = self.take(Role::Agent(0), &name, event, records);
                agent.agent(&name).copy("gen_ai.task.output", field("result"));
                self.report(agent.ended(event.at), records);
            }
            "memory:load" | "memory:save" => {
                self.unwind(self.agent() + 1, records);
                let mut row = self.draft(event.id, &kind, event.at);
                row.copy("agentskit.message_count", field("messageCount"));
                self.report(row.ended(event.at), records);
                if kind == "memory:save" && self.agent() == 0 {
                    self.end_from(0, event.at, records);
                }
            }
            "progress" => self.note_progress(event, records),
            "run-aborted" => {
                // Each level that sees the abort says so, and a delegate's own end still follows.
                let agent = self.agent();
                self.open[agent..].iter_mut().for_each(|(_, draft)| draft.stop());
                self.end_from(if agent == 0 { 0 } else { agent + 1 }, event.at, records);
            }
            "error" => self.note_error(event, records),
            _ => {
                let mut row = self.draft(event.id, if kind.is_empty() { "event" } else { &kind }, event.at);
                event.fields.0.iter().for_each(|(key, value)| _ = row.copy(&format!("agentskit.{key}"), Some(*value)));
                self.report(row.ended(event.at), records);
            }
        }
        self.last_at = event.at;
    }

    fn step(&mut self, event: &Event, records: &mut Records) {
        let step = event.number("step").unwrap_or_default() as u64;
        // If a delegate's end was lost, the number shows that this step is its caller's.
        let continued = self.open.iter().rposition(|(role, _)| *role == Role::Agent(step.saturating_sub(1)));
        let agent = continued.filter(|_| step > 1).unwrap_or(self.agent());
        self.unwind(agent + 1, records);
        self.open[agent].0 = Role::Agent(step);
        let mut row = self.draft(event.id, &format!("Step {step}"), event.at);
        row.copy("agentskit.action", event.fields.get("action"));
        self.start(Role::Step, row, records);
    }

    fn end_model_call(&mut self, event: &Event, records: &mut Records) {
        let (mut call, usage) = (self.take(Role::Model, "chat", event, records), event.fields.object("usage"));
        let count = |key| usage.as_ref()?.get(key);
        call.operation("chat").reply(event.fields.get("content"));
        call.copy("gen_ai.usage.input_tokens", count("promptTokens"));
        call.copy("gen_ai.usage.output_tokens", count("completionTokens"));
        self.report(call.ended(event.at), records);
        // A model's failure ends its agent, and no other event says so.
        if call.has_failed() {
            let agent = self.agent();
            self.open[agent].1.fail(&call.0.status_message);
            self.end_from(agent, event.at, records);
        }
    }

    fn end_tool(&mut self, event: &Event, records: &mut Records) {
        let (name, result) = (event.text("name"), event.text("result"));
        let thrown = result.strip_prefix("Error: ");
        // A delegate that throws has no end of its own.
        let agent = self.agent();
        let ends_delegate = self.find(Role::Tool, &name).is_some_and(|tool| tool < agent);
        if let Some(message) = thrown.filter(|_| ends_delegate) {
            self.open[agent].1.fail(message);
            self.end_from(agent, event.at, records);
        }
        let mut call = self.take(Role::Tool, &name, event, records);
        call.tool(&name).copy("gen_ai.tool.call.result", event.fields.get("result"));
        // JSON loses an error's message, but the result repeats it.
        if let Some(message) = thrown.filter(|_| ends_delegate || call.has_failed()) {
            call.fail(message);
        }
        self.report(call.ended(event.at), records);
    }

    fn note_error(&mut self, event: &Event, records: &mut Records) {
        let error = event.fields.object("error").unwrap_or_default();
        let message = error.string("message").or(event.fields.string("error")).unwrap_or_default();
        let describe = |draft: &mut Draft| {
            draft.copy("error.type", error.first_of(&["code", "name"]));
            draft.copy("agentskit.error", event.fields.get("error")).fail(&message);
        };
        if let Some((Role::Model | Role::Tool, call)) = self.open.last_mut() {
            return describe(call);
        }
        let mut row = self.draft(event.id, "error", event.at);
        describe(&mut row);
        self.report(row.ended(event.at), records);
    }

    fn note_progress(&mut self, event: &Event, records: &mut Records) {
        let (label, status) = (event.text("label"), event.text("status"));
        let started = self.progress.iter().rposition(|row| row.0.name == *label).filter(|_| status != "start");
        let started = started.map(|position| self.progress.remove(position));
        let mut row = started.unwrap_or_else(|| self.draft(event.id, &label, event.began_at()));
        row.copy("agentskit.progress.status", event.fields.get("status"));
        row.copy("agentskit.progress.detail", event.fields.get("detail"));
        if status == "start" {
            self.report(row.0.clone(), records);
            return self.progress.push(row);
        }
        if status == "error" {
            row.fail(&event.text("detail"));
        }
        self.report(row.ended(event.at), records);
    }

    /// The place of the innermost agent.
    fn agent(&self) -> usize {
        self.open.iter().rposition(|(role, _)| matches!(role, Role::Agent(_))).unwrap_or(0)
    }

    /// Never the run itself.
    fn find(&self, wanted: Role, name: &str) -> Option<usize> {
        let is_alike = |role: &Role| std::mem::discriminant(role) == std::mem::discriminant(&wanted);
        self.open.iter().rposition(|(role, draft)| is_alike(role) && draft.0.name == *name).filter(|place| *place > 0)
    }

    /// The span that `event` ends. If its start was lost, the event's duration gives it.
    fn take(&mut self, role: Role, name: &str, event: &Event, records: &mut Records) -> Draft {
        let Some(place) = self.find(role, name) else { return self.draft(event.id, name, event.began_at()) };
        self.unwind(place + 1, records);
        self.open.remove(place).1
    }

    /// Leaves the spans from `place` on. A step ends with its last event; a call whose end was not seen stays open.
    fn unwind(&mut self, place: usize, records: &mut Records) {
        for (_, step) in self.open.split_off(place).iter().filter(|(role, _)| *role == Role::Step) {
            self.report(step.ended(self.last_at), records);
        }
    }

    fn end_from(&mut self, place: usize, at: Timestamp, records: &mut Records) {
        self.open.split_off(place).iter().rev().for_each(|(_, draft)| self.report(draft.ended(at), records));
    }

    fn draft(&self, id: SpanId, name: &str, start: Timestamp) -> Draft {
        Draft::new(&self.origin, id, Some(self.open.last().map_or(self.root, |(_, parent)| parent.0.id)), name, start)
    }

    fn start(&mut self, role: Role, draft: Draft, records: &mut Records) {
        self.report(draft.0.clone(), records);
        self.open.push((role, draft));
    }

    fn report(&self, span: SpanRecord, records: &mut Records) {
        records.push((self.id, Observation::Span(span)));
    }
}
