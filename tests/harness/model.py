"""A scripted stand-in for OpenAI's chat completions and Responses APIs, streamed or not."""

import json
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    calls: list[tuple[str, dict]] = field(default_factory=list)
    # Input including cached, cached, output.
    tokens: tuple[int, int, int] = (100, 0, 10)
    # A stream stays open after its text until this returns.
    before_finishing: Callable[[], object] = lambda: None
    status: int = 200


class ScriptedModel(ThreadingHTTPServer):
    """Answers each request with `script(request)`."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.environment = {"OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1", "OPENAI_API_KEY": "unused"}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = self.server.script(request)
        is_chat, is_stream = "messages" in request, request.get("stream") and reply.status == 200
        whole = (chat_completion if is_chat else response)(reply, f"{request['model']}-2025-04-14")
        # A stopped agent hangs up.
        with suppress(ConnectionError):
            self.send_response(reply.status)
            self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
            self.end_headers()
            if is_stream:
                for event in (chat_chunks if is_chat else response_events)(reply, whole):
                    self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            else:
                body = whole if reply.status == 200 else {"error": {"message": reply.text}}
                self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def pieces(text):
    return [text[start : start + 8] for start in range(0, len(text), 8)]


def function_calls(reply):
    for name, arguments in reply.calls:
        yield f"call_{uuid.uuid4().hex[:12]}", {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}


def chat_completion(reply, model):
    tokens_in, cached, tokens_out = reply.tokens
    calls = [{"id": id, "type": "function", "function": function} for id, function in function_calls(reply)]
    message = {"role": "assistant", "content": reply.text or None, **({"tool_calls": calls} if calls else {})}
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex[:12]}",
        "object": "chat.completion",
        "created": 1_800_000_000,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": tokens_in,
            "completion_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }


def chat_chunks(reply, whole):
    (choice,) = whole["choices"]
    head = {**whole, "object": "chat.completion.chunk", "usage": None}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in pieces(reply.text))]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        deltas.append({"tool_calls": [{"index": index, **call}]})
    for delta in deltas:
        yield {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    reply.before_finishing()
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {**head, "choices": [], "usage": whole["usage"]}


def response(reply, model):
    tokens_in, cached, tokens_out = reply.tokens
    output = [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "status": "completed", **function}
        for id, function in function_calls(reply)
    ]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append({"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": content})
    return {
        "id": f"resp_{uuid.uuid4().hex[:12]}",
        "object": "response",
        "created_at": 1_800_000_000,
        "status": "completed",
        "model": model,
        "output": output,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "usage": {
            "input_tokens": tokens_in,
            "output_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def response_events(reply, whole):
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": [], "usage": None}}
    for piece in pieces(reply.text):
        place = {"item_id": "msg", "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", "delta": piece, "logprobs": [], **place}
    reply.before_finishing()
    for index, item in enumerate(whole["output"]):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": whole}
