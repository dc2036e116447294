"""Requests to the server's sender routes. They go straight to the server: no proxy, no redirect."""

import json
import socket
import ssl
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property, partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 5.0


class Unreachable(Exception):
    """The server did not answer, or asked for the request to be repeated later."""


class Refused(Exception):
    """The server answered, and repeating the request would not change the answer."""

    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP {status} {body[:300].decode(errors='replace')}")
        self.status = status


class Transport:
    def __init__(self, url: str, key: str | None, project: str | None) -> None:
        self._url = urlsplit(url.rstrip("/"))
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError(f"Runtower's URL must start with http:// or https://, and {url!r} does not")
        self._address = self._url.netloc.rpartition("@")[2]
        headers = {"authorization": key and f"Bearer {key.strip()}", "x-runtower-project": project}
        self._headers = {name: value for name, value in headers.items() if value}

    def export(self, body: bytes) -> None:
        self._request("POST", "/v1/traces", body, "application/x-protobuf")

    def control(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        held_seconds: float = 0,
        on_connected: Callable[[Callable[[], None]], None] | None = None,
    ) -> Any:
        """`on_connected` is handed a function with which any thread can hang up."""
        encoded = None if body is None else json.dumps(body).encode()
        path = f"/api/v1/control{path}"
        answer = self._request(method, path, encoded, "application/json", held_seconds, on_connected)
        try:
            return json.loads(answer or "null")
        except ValueError:
            raise Refused(200, b"with an answer that is not JSON") from None

    def _request(
        self,
        method: str,
        path: str,
        body: bytes | None,
        content_type: str,
        held_seconds: float = 0,
        on_connected: Callable[[Callable[[], None]], None] | None = None,
    ) -> bytes:
        try:
            with closing(self._connection()) as connection:
                connection.connect()
                connection.sock.settimeout(TIMEOUT_SECONDS + held_seconds)
                if on_connected:
                    on_connected(partial(_hang_up, connection.sock))
                connection.request(method, self._url.path + path, body, {**self._headers, "content-type": content_type})
                response = connection.getresponse()
                answer = response.read()
        except (OSError, HTTPException) as error:
            raise Unreachable(f"{self._address}: {error}") from error
        if response.status in (429, 502, 503, 504):
            raise Unreachable(f"{self._address}: HTTP {response.status}")
        if response.status >= 300:
            raise Refused(response.status, answer)
        return answer

    def _connection(self) -> HTTPConnection:
        if self._url.scheme == "https":
            return HTTPSConnection(self._address, timeout=TIMEOUT_SECONDS, context=self._tls)
        return HTTPConnection(self._address, timeout=TIMEOUT_SECONDS)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()


def _hang_up(connected: socket.socket) -> None:
    with suppress(OSError):
        # The plain socket's method, as the TLS one is not safe while another thread reads.
        socket.socket.shutdown(connected, socket.SHUT_RDWR)
