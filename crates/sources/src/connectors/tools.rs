//! What a tool's name and arguments say about it, whichever agent called it.

use xxhash_rust::xxh3::xxh3_64;

use crate::json::Fields;

const SPAWNS: [&str; 8] =
    ["agent", "task", "delegate", "delegatetask", "invokeagent", "invokesubagent", "runsubagent", "spawnagent"];

/// Equal for the same call as any source writes it, whatever the order and spacing of its arguments.
pub fn signature(name: &str, input: &str) -> u64 {
    let canonical = match serde_json::from_str::<serde_json::Value>(input) {
        Ok(mut arguments) => {
            // Some sources add their own words about a call.
            arguments
                .as_object_mut()
                .filter(|fields| fields.contains_key("command"))
                .map(|fields| fields.remove("description"));
            arguments.to_string()
        }
        Err(_) => input.to_owned(),
    };
    xxh3_64(format!("{name}\0{canonical}").as_bytes())
}

pub fn is_spawn(name: &str) -> bool {
    SPAWNS.contains(&bare(name).trim_start_matches("collaboration").trim_start_matches("functions"))
}

pub fn is_mcp(name: &str) -> bool {
    name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("mcp"))
}

pub fn family(name: &str) -> &str {
    let bare = bare(name);
    let is_any = |names: &[&str]| names.contains(&bare.as_str());
    let has_any = |words: &[&str]| words.iter().any(|word| bare.contains(word));
    if has_any(&["skill"]) {
        "Skills"
    } else if is_mcp(name) {
        "MCP"
    } else if is_any(&["bash", "execcommand", "runcommand", "executecommand", "writestdin"])
        || has_any(&["shell", "terminal"])
    {
        "Bash"
    } else if is_any(&["applypatch", "edit", "multiedit", "write", "notebookedit", "replace", "writefile", "delete"]) {
        "File edits"
    } else if is_any(&["read", "readfile", "readmanyfiles", "glob", "grep", "grepsearch", "listdirectory", "ls"]) {
        "File reads"
    } else if bare.starts_with("collaboration") || is_spawn(name) || is_any(&["sendmessage"]) {
        "Collaboration"
    } else if bare.starts_with("web") || has_any(&["browser", "websearch"]) {
        "Web / browser"
    } else if has_any(&["image", "visual"]) {
        "Visual"
    } else if is_any(&[
        "updateplan",
        "getgoal",
        "updategoal",
        "todowrite",
        "writetodos",
        "completetask",
        "taskcreate",
        "taskupdate",
    ]) {
        "Task control"
    } else {
        name
    }
}

/// Whom a message between agents is for.
pub fn message_target(name: &str, input: &str) -> Option<String> {
    (name.ends_with(['e', 'E']) && bare(name).ends_with("sendmessage"))
        .then(|| Fields::parse(input)?.first_of(&["target", "to", "recipient"]))?
        .map(|target| target.to_text())
}

/// The MCP server that a call goes to, or the host of the first URL in its `url`, `command` or `prompt`.
pub fn destination(name: &str, input: &str) -> Option<String> {
    if let Some((server, _)) = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
        return Some(format!("mcp:{server}"));
    }
    let fields = input.contains("http").then(|| Fields::parse(input))??;
    let text = fields
        .first_of(&["url", "command", "cmd"])
        .or(fields.get("prompt").filter(|_| bare(name).starts_with("web")))?
        .to_text();
    let (_, rest) = text.split_once("https://").or_else(|| text.split_once("http://"))?;
    let authority = rest.split(|character: char| character.is_whitespace() || "/?#'\"".contains(character)).next()?;
    let host = authority.rsplit('@').next()?.split(':').next()?;
    (!host.is_empty()).then(|| host.to_lowercase())
}

/// Lower case, without separators.
pub(super) fn bare(name: &str) -> String {
    name.chars().filter(|character| !matches!(character, '_' | '-' | '.')).flat_map(char::to_lowercase).collect()
}
