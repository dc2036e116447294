"""A stretch of network between an agent and the server, which a test can cut."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from .server import eventually


class Relay(ThreadingTCPServer):
    daemon_threads, block_on_close = True, False

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target, self.url = ("127.0.0.1", int(server.port)), f"http://127.0.0.1:{self.server_address[1]}"
        self.lock, self.sockets, self.sent, self.is_cut = threading.Lock(), [], bytearray(), False
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.cut()
        self.shutdown()
        self.server_close()

    def cut(self):
        with self.lock:
            self.is_cut = True
            while self.sockets:
                hang_up(self.sockets.pop())

    def mend(self):
        self.is_cut = False

    def wait_for(self, part, times=1):
        """Waits until the agent has sent these bytes, whether or not they got through."""
        eventually(lambda: self.sent.count(part) >= times)


class Handler(BaseRequestHandler):
    def handle(self):
        relay = self.server
        with socket.create_connection(relay.target) as onward:
            with relay.lock:
                if not (is_cut := relay.is_cut):
                    relay.sockets += [self.request, onward]
            if is_cut:
                relay.sent += self.request.recv(65536)
                return
            threading.Thread(target=pass_on, args=[onward, self.request, bytearray()], daemon=True).start()
            pass_on(self.request, onward, relay.sent)


def pass_on(source, sink, record):
    with suppress(OSError):
        while chunk := source.recv(65536):
            sink.sendall(chunk)
            record += chunk
    hang_up(sink)


def hang_up(connected):
    with suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)
