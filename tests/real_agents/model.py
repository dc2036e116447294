"""A model on loopback that asks for a list of shell commands, one to a reply, and then says that it is done."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CLOSING_WORDS = "All done."
# Agents post other things to their provider too.
MODEL_CALLS = ("/messages", "/responses", ":streamGenerateContent")


@dataclass
class Reply:
    number: int
    command: str | None

    @property
    def input_tokens(self):
        return 1000 + 37 * self.number

    @property
    def output_tokens(self):
        return 10 + 3 * self.number


class ScriptedModel(ThreadingHTTPServer):
    """`speak(request, reply)` gives a reply as the events of one vendor's stream."""

    def __init__(self, speak):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.speak, self.commands, self.replies, self.requests = speak, [], [], []
        self.before_reply = lambda reply: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def was_told(self, words):
        return any(words in json.dumps(request) for request in self.requests)

    def stream(self, request):
        reply = Reply(len(self.replies) + 1, self.commands.pop(0) if self.commands else None)
        self.requests.append(request)
        self.replies.append(reply)
        self.before_reply(reply)
        return reply, self.speak(request, reply)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count" in self.path.lower():
            return self.answer("application/json", '{"input_tokens": 1, "totalTokens": 1}')
        if not self.path.partition("?")[0].endswith(MODEL_CALLS):
            return self.send_error(404)
        reply, events = self.server.stream(request)
        frames = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        body = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(frames, events, strict=True))
        self.answer("text/event-stream", body, f"req_{reply.number}")

    def answer(self, content_type, body, request_id="req_0"):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.send_header("request-id", request_id)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
