"""Sockets that only this user can reach: ipc in a private folder, or loopback TCP under CURVE."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import zmq

from sonant.protocol import SonantError
from sonant.protocol.codec import MAX_PACKET_BYTES

TRANSPORT_VARIABLE = "SONANT_TRANSPORT"

# macOS allows the least.
_MAX_IPC_PATH = 103


class Network(msgspec.Struct, frozen=True):
    """What a process needs to join a run. It travels over a pipe, never in arguments or the environment.

    Under CURVE all of a run's sockets share one key pair. A client cannot shake hands without the server's
    public key, so keeping both halves secret is what keeps others out.
    """

    folder: str
    tcp: bool
    public_key: str
    secret_key: str

    def bind(self, socket: zmq.Socket[Any], name: str) -> str:
        """Listen, and return the address. A name too long for ipc falls to TCP."""
        _limit(socket)
        path = Path(self.folder, name)
        if self.tcp or len(os.fsencode(path)) > _MAX_IPC_PATH:
            socket.curve_secretkey = self.secret_key.encode()
            socket.curve_server = True
            socket.bind("tcp://127.0.0.1:*")
        else:
            socket.bind(f"ipc://{path}")
        return socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def connect(self, socket: zmq.Socket[Any], address: str) -> None:
        _limit(socket)
        if address.startswith("tcp:"):
            socket.curve_serverkey = socket.curve_publickey = self.public_key.encode()
            socket.curve_secretkey = self.secret_key.encode()
        socket.connect(address)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _limit(socket: zmq.Socket[Any]) -> None:
    # Nothing relies on a closing socket to deliver: a process stays until the whole run has ended.
    socket.linger = 0
    # The codec refuses an oversized packet aloud, before ZeroMQ would drop the peer in silence.
    socket.maxmsgsize = 2 * MAX_PACKET_BYTES


@contextmanager
def private_network(folder: Path | None = None) -> Iterator[Network]:
    """A network in a new folder, of the user's naming or temporary, that is removed afterwards."""
    transport = os.environ.get(TRANSPORT_VARIABLE) or ("ipc" if zmq.has("ipc") and os.name != "nt" else "tcp")
    if transport not in ("ipc", "tcp"):
        raise SonantError(f"{TRANSPORT_VARIABLE} must be ipc or tcp, not '{transport}'.")
    if folder is None:
        folder = Path(tempfile.mkdtemp(prefix="sonant-"))
    else:
        try:
            folder.mkdir(mode=0o700)
        except OSError as error:
            raise SonantError(
                f"{folder}: {error.strerror}. Taps need a new folder, which the run makes."
            ) from error
    public, secret = zmq.curve_keypair()
    network = Network(str(folder.absolute()), transport == "tcp", public.decode(), secret.decode())
    try:
        yield network
    finally:
        network.remove()
