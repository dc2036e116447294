//! What the demo's agents say and do. All of it is invented, token counts included.

use std::thread;

use runtower_server::random_hex;
use serde_json::{Value, json};

use super::agent::{Agent, Halt, Span, Step};

const COMPLAINT: &str = "My espresso grinder arrived with a cracked hopper. Order 48213. I would like a refund.";

pub fn refund(agent: &Agent, approval_seconds: u32) -> Step {
    let instructions = "You handle customer mail for a coffee shop. Check the facts before you refund.";
    invoke(agent, "", ("demo-support", "claude-sonnet-4-5"), instructions, COMPLAINT, |chat| {
        let order = Call::new("lookup_order", json!({"order_id": "48213"}));
        let header = "Bearer demo-0f3a9c1e7b2d4f6a8c5e";
        let parcel = Call::new("track_parcel", json!({"parcel": "PX-7731", "headers": {"Authorization": header}}));
        chat.say("I will check the order and the delivery first.", &[&order, &parcel])?;
        let results = thread::scope(|scope| {
            let lookup = scope.spawn(|| {
                chat.tool(&order, 700, |_| {
                    Ok(json!({"item": "Espresso grinder", "paid_usd": 249, "delivered": true}).to_string())
                })
            });
            let tracking =
                chat.tool(&parcel, 1_300, |_| Err(Halt::Failed("TimeoutError", "The carrier did not answer in time")));
            [(&order, lookup.join().expect("the script does not panic")), (&parcel, tracking)]
        });
        results.into_iter().try_for_each(|(call, result)| chat.hear(call, result))?;

        let question = "Is a grinder that arrived damaged refundable?";
        let policy = Call::new("ask_policy_agent", json!({"task": question}));
        chat.say("The carrier is down, but the order shows delivery. I will check our policy.", &[&policy])?;
        let answer = chat.tool(&policy, 0, |span| consult_policy(agent, &span.id, question));
        chat.hear(&policy, answer)?;

        let payment =
            Call::new("issue_refund", json!({"order_id": "48213", "amount_usd": 249, "reason": "Damaged on arrival"}));
        chat.say("The policy allows a full refund, so I will issue it.", &[&payment])?;
        let mut refusal = None;
        let receipt = chat.tool(&payment, 0, |span| {
            refusal = agent.refusal(
                span,
                (payment.name, "Refund $249.00 on order 48213?"),
                &payment.arguments,
                approval_seconds,
            )?;
            match &refusal {
                Some(reason) => Ok(format!("Not approved: {reason}")),
                None => agent.pause(600).map(|()| json!({"refund_id": "R-5521", "status": "sent"}).to_string()),
            }
        });
        chat.hear(&payment, receipt)?;
        let reply = match refusal {
            Some(reason) => {
                format!("I could not issue the refund, so a colleague will write to you. The note was: {reason}")
            }
            None => "I am sorry about the hopper. $249.00 is on its way back to your card, as refund R-5521.".into(),
        };
        chat.say(&reply, &[])
    })
}

/// The supplier's feed is down, until the run is retried.
pub fn sync_catalogue(agent: &Agent, is_retry: bool) -> Step {
    let task = "Compare the supplier's feed with our listings and flag price changes.";
    invoke(agent, "", ("demo-catalogue", "gpt-4.1-mini"), "You keep a shop's catalogue current.", task, |chat| {
        for attempt in ["Fetching the supplier's feed.", "That failed. Trying again.", "One more try."] {
            let fetch = Call::new("fetch_feed", json!({"url": "https://supplier.example/feed.csv"}));
            chat.say(attempt, &[&fetch])?;
            let feed = chat.tool(&fetch, 400, |_| match is_retry {
                true => Ok("sku,price\nGR-10,249\nKT-22,64".into()),
                false => Err(Halt::Failed("HTTPError", "503 Service Unavailable")),
            });
            chat.hear(&fetch, feed)?;
            if is_retry {
                return chat.say("One price changed: KT-22 went from $59 to $64.", &[]);
            }
        }
        Err(Halt::Failed("MaxAttemptsExceeded", "Gave up after three attempts"))
    })
}

fn consult_policy(agent: &Agent, parent: &str, question: &str) -> Step {
    invoke(agent, parent, ("demo-policy", "claude-haiku-4-5"), "Answer from the handbook only.", question, |chat| {
        let query = vec![
            ("gen_ai.data_source.id", "handbook".into()),
            ("gen_ai.retrieval.query.text", "damaged on arrival".into()),
        ];
        agent.span(&chat.span, ("retrieval", "handbook"), query, |span| {
            agent.pause(400)?;
            let documents = json!([
                {"id": "returns-2", "score": 0.91, "content": "Goods that arrive damaged are refunded in full."},
                {"id": "payments-5", "score": 0.74, "content": "A refund above $100 needs a person's approval."},
            ]);
            span.set("gen_ai.retrieval.documents", documents);
            Ok(String::new())
        })?;
        chat.say("Yes, in full. A refund above $100 needs a person's approval.", &[])
    })
}

struct Call {
    id: String,
    name: &'static str,
    arguments: Value,
}

/// One agent's loop, with the history that it resends on each call.
struct Chat<'a> {
    agent: &'a Agent,
    span: String,
    model: &'static str,
    history: Vec<Value>,
    cached_tokens: usize,
}

fn invoke(
    agent: &Agent,
    parent: &str,
    (name, model): (&str, &'static str),
    instructions: &str,
    task: &str,
    work: impl FnOnce(&mut Chat) -> Step,
) -> Step {
    let attributes =
        vec![("gen_ai.agent.name", name.into()), ("gen_ai.input.messages", json!([message("user", task)]))];
    agent.span(parent, ("invoke_agent", name), attributes, |span| {
        let history = vec![message("system", instructions), message("user", task)];
        let answer = work(&mut Chat { agent, span: span.id.clone(), model, history, cached_tokens: 0 })?;
        span.set("gen_ai.output.messages", json!([message("assistant", &answer)]));
        Ok(answer)
    })
}

impl Call {
    fn new(name: &'static str, arguments: Value) -> Self {
        Self { id: format!("call_{}", random_hex(4)), name, arguments }
    }
}

impl Chat<'_> {
    fn say(&mut self, text: &str, calls: &[&Call]) -> Step {
        let attributes =
            vec![("gen_ai.request.model", self.model.into()), ("gen_ai.input.messages", json!(self.history))];
        self.agent.span(&self.span.clone(), ("chat", self.model), attributes, |span| {
            self.agent.pause(400)?;
            self.agent.stream(span, text)?;
            let calls = calls.iter().map(
                |call| json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}),
            );
            let parts: Vec<_> = [json!({"type": "text", "content": text})].into_iter().chain(calls).collect();
            let input_tokens = 1_400 + 190 * self.history.len();
            span.set("gen_ai.usage.input_tokens", input_tokens);
            span.set("gen_ai.usage.cache_read.input_tokens", std::mem::replace(&mut self.cached_tokens, input_tokens));
            span.set("gen_ai.usage.output_tokens", 38 * parts.len());
            self.history.push(json!({"role": "assistant", "parts": parts}));
            span.set("gen_ai.output.messages", json!([self.history.last()]));
            Ok(text.into())
        })
    }

    fn tool(&self, call: &Call, ms: u64, work: impl FnOnce(&Span) -> Step) -> Step {
        let attributes = vec![
            ("gen_ai.tool.name", call.name.into()),
            ("gen_ai.tool.call.id", call.id.as_str().into()),
            ("gen_ai.tool.call.arguments", call.arguments.clone()),
        ];
        self.agent.span(&self.span, ("execute_tool", call.name), attributes, |span| {
            self.agent.pause(ms)?;
            work(span).inspect(|result| span.set("gen_ai.tool.call.result", result.as_str()))
        })
    }

    /// Gives the model a tool's result. A tool's failure is one too.
    fn hear(&mut self, call: &Call, result: Step) -> Result<(), Halt> {
        let response = match result {
            Err(Halt::Failed(_, message)) => message.to_owned(),
            other => other?,
        };
        let part = json!({"type": "tool_call_response", "id": call.id, "name": call.name, "response": response});
        self.history.push(json!({"role": "tool", "parts": [part]}));
        Ok(())
    }
}

fn message(role: &str, text: &str) -> Value {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}
