"""A web server on 127.0.0.1 whose every answer a test decides."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]  # with names in lower case
    headers: Message


@dataclass
class Reply:
    body: bytes | str | dict[str, Any] = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    cut: int | None = None  # the connection drops after so many bytes


@dataclass
class Server:
    answer: Callable[[Request], Reply]
    url: str = ""
    requests: list[Request] = field(default_factory=list)


@contextmanager
def serve(answer: Callable[[Request], Reply]) -> Iterator[Server]:
    server = Server(answer)

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, format: str, *arguments: Any) -> None:
            pass

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query = {name.lower(): value for name, value in parse_qsl(url.query)}
            request = Request(self.command, unquote(url.path), query, self.headers)
            server.requests.append(request)
            reply = server.answer(request)
            body = json.dumps(reply.body) if isinstance(reply.body, dict) else reply.body
            body = body.encode() if isinstance(body, str) else body
            kind = "application/json" if isinstance(reply.body, dict) else "application/octet-stream"
            self.send_response(reply.status)
            for header in {"Content-Type": kind, "Content-Length": str(len(body)), **reply.headers}.items():
                self.send_header(*header)
            with suppress(ConnectionError):
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body[: reply.cut])

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        server.url = f"http://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()
