"""Stands between a client and the test's PostgreSQL, and cuts the line at one of the client's messages."""

import select
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from support import postgres

SOCKET = ".s.PGSQL.5432"


@dataclass
class Relay:
    name: str = ""  # the target, through the relay
    cut: bytes = b""  # the message at which the line was cut, if it was


def _pump(listener: socket.socket, server_path: Path, step: int | bytes, relay: Relay) -> None:
    client, _ = listener.accept()
    sent = 0
    with client, socket.socket(socket.AF_UNIX) as server, suppress(ConnectionError):
        server.connect(str(server_path))
        while not relay.cut:
            sender = select.select([client, server], [], [])[0][0]
            data = sender.recv(1 << 20)
            if not data:
                return
            (server if sender is client else client).sendall(data)
            sent += sender is client
            if sender is client and (step in data if isinstance(step, bytes) else step == sent):
                relay.cut = data
        # The server acts on the last message, but its answer is lost.
        server.shutdown(socket.SHUT_WR)
        while server.recv(1 << 20):
            pass


@contextmanager
def cut_at(database: postgres.Database, step: int | bytes) -> Iterator[Relay]:
    """For one connection, which the block must make. `step` counts from 1, or is a part of the message."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/{SOCKET}")
        listener.listen()
        listener.settimeout(120)
        relay = Relay(replace(database, host=Path(folder)).ogr)
        thread = threading.Thread(target=_pump, args=(listener, database.host / SOCKET, step, relay))
        thread.start()
        yield relay
        thread.join()
