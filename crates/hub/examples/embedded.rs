//! A program that serves its own devtools feed: `cargo run -p runtower-hub --example embedded`.
//! Read it with `curl`, or turn it into runs with `runtower attach`.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
    time::Duration,
};

use runtower_hub::{Envelope, Farewell, Hub, Interest, Options, Transport};
use serde_json::{Value, json};

struct EventStream(TcpStream);

impl Transport<Value> for EventStream {
    fn send(&mut self, envelope: &Envelope<Value>) -> io::Result<()> {
        self.0.write_all(envelope.to_sse_frame()?.as_bytes())
    }

    fn close(&mut self, farewell: Farewell) {
        _ = self.0.write_all(farewell.to_sse_frame().as_bytes());
    }
}

fn main() -> io::Result<()> {
    let hub = Hub::new(Options::named(format!("example-{}", std::process::id())));
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("http://{}/agentskit/devtools", listener.local_addr()?);
    thread::scope(|scope| {
        scope.spawn(|| work(&hub));
        for socket in listener.incoming().flatten() {
            scope.spawn(|| serve(&hub, socket));
        }
    });
    Ok(())
}

fn serve(hub: &Hub<Value>, mut socket: TcpStream) -> io::Result<()> {
    BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
    socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")?;
    hub.attach_transport(Interest::default(), EventStream(socket));
    Ok(())
}

/// Stands for the agent.
fn work(hub: &Hub<Value>) {
    loop {
        hub.publish(json!({"type": "agent:step", "step": 1, "action": "initial"}));
        hub.publish(json!({"type": "llm:start", "messageCount": 1}));
        thread::sleep(Duration::from_millis(500));
        hub.publish(json!({"type": "llm:end", "content": "Hello.", "durationMs": 500}));
        thread::sleep(Duration::from_secs(3));
    }
}
