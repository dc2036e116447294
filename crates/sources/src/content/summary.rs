//! One-line summaries, always cut from real data.

use runtower_model::api::{Message, Part};

use super::lift_images;
use crate::json::{self, Fields};

const LINE_BYTES: usize = 140;

/// The arguments that best say what a call did, most telling first.
const MAIN_ARGUMENTS: [&str; 12] =
    ["command", "cmd", "query", "q", "sql", "url", "file_path", "path", "pattern", "task", "prompt", "input"];

/// The start of `text`, with white space collapsed and images left out.
pub fn one_line(text: &str) -> String {
    let text = text.trim_start();
    let head = &text[..text.floor_char_boundary(4 * LINE_BYTES)];
    let mut line = String::with_capacity(head.len().min(LINE_BYTES + 4));
    for word in lift_images(if head.contains("data:image") { text } else { head }, |_| {}).split_ascii_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        let room = LINE_BYTES.saturating_sub(line.len());
        if word.len() > room {
            line.push_str(&word[..word.floor_char_boundary(room)]);
            return line + "…";
        }
        line.push_str(word);
    }
    line
}

/// The most telling argument of a call; else all of them, briefly; else the text itself.
pub fn main_argument(arguments: &str) -> String {
    let Some(fields) = Fields::parse(arguments) else {
        let head = &arguments[..arguments.floor_char_boundary(8 * LINE_BYTES)];
        return one_line(&if json::looks_like_container(head) { json::readable(head) } else { arguments.into() });
    };
    if let Some(main) = MAIN_ARGUMENTS.iter().find_map(|key| fields.string(key)) {
        return one_line(&main);
    }
    match &fields.0[..] {
        [(_, only)] if only.string().is_some() => one_line(&only.to_text()),
        several => {
            let brief = |(key, value): &(_, json::Json)| format!("{key}: {}", one_line(&value.to_text()));
            one_line(&several.iter().take(8).map(brief).collect::<Vec<_>>().join(", "))
        }
    }
}

/// What the model said last, or else which tools it called.
pub fn reply_line(messages: &[Message]) -> Option<String> {
    let reply = messages.iter().rfind(|message| message.role == "assistant")?;
    first_text(reply).map(one_line).or_else(|| {
        let names: Vec<&str> = (reply.parts.iter())
            .filter_map(|part| if let Part::ToolCall { name, .. } = part { Some(name.as_str()) } else { None })
            .collect();
        (!names.is_empty()).then(|| one_line(&format!("→ {}", names.join(", "))))
    })
}

/// The newest thing that the user wrote. Earlier turns are history from before this run.
pub fn user_prompt(messages: &[Message]) -> Option<String> {
    messages.iter().rev().filter(|message| message.role == "user").find_map(first_text).map(one_line)
}

/// The line of an error that says what went wrong, without the stack trace around it.
pub fn error_line(text: &str) -> String {
    let before_trace = text.split("Traceback (most recent call last)").next().unwrap_or_default();
    let has_content = |line: &&str| !line.trim().is_empty();
    one_line(before_trace.lines().find(has_content).or_else(|| text.lines().rfind(has_content)).unwrap_or_default())
}

fn first_text(message: &Message) -> Option<&str> {
    message.parts.iter().find_map(|part| match part {
        Part::Text { text } if !text.trim().is_empty() => Some(text.as_str()),
        _ => None,
    })
}
