use super::{JSON, Server, Value, json};

/// A coding agent's session, played by posting its hooks.
pub struct Hooks<'a> {
    pub server: &'a Server,
    pub route: &'a str,
}

impl Hooks<'_> {
    /// Sends an event of the session `s` unless `fields` names another, and returns the answer.
    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> Value {
        let mut payload = json!({"hook_event_name": event, "session_id": "s", "cwd": "/shop"});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let route = format!("/api/v1/hooks/{}", self.route);
        self.server.call("POST", &route, &[JSON], payload.to_string().as_bytes()).expect(200).json()
    }

    pub fn bash(&self, event: &str, id: &str, command: &str) -> Value {
        self.send(event, json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}}))
    }

    /// The only run's id.
    pub fn run(&self) -> String {
        let runs = self.server.get("agent-runs")["items"].clone();
        assert_eq!(runs.as_array().unwrap().len(), 1, "{runs}");
        runs[0]["id"].as_str().unwrap().into()
    }

    pub fn snapshot(&self) -> Value {
        self.server.get(&format!("agent-runs/{}", self.run()))
    }
}
