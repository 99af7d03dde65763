"""A blocking connection that hides nothing. For one thread at a time."""

import socket

from harness.resp import QUEUED, Error, Map, Verbatim, encode, read_value
from harness.waiting import PATIENCE


class Client:
    """`client("GET", "k")` returns the reply; an error is a value like any other."""

    def __init__(self, address, protocol=2, password=None, timeout=PATIENCE, tls=None):
        """`address` is a port on loopback, a (host, port) pair, or a Unix socket's path.

        `tls` is an ssl.SSLContext.
        """
        if isinstance(address, int):
            address = ("127.0.0.1", address)
        if isinstance(address, tuple):
            self.socket = socket.create_connection(address, timeout)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls is not None:
                self.socket = tls.wrap_socket(self.socket, server_hostname=address[0])
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(timeout)
            self.socket.connect(str(address))
        self._stream = self.socket.makefile("rb")
        self.protocol = 2
        if password is not None:
            self.must("AUTH", password)
        if protocol != 2:
            self.must("HELLO", protocol)

    def __call__(self, *command):
        self.send(*command)
        reply = self.read()
        if command[0] in ("HELLO", "RESET") and not isinstance(reply, Error) and reply != QUEUED:
            self.protocol = 3 if isinstance(reply, Map) else 2
        return reply

    def must(self, *command):
        """As a call, but an error fails the test."""
        reply = self(*command)
        assert not isinstance(reply, Error), f"{command[:4]}: {reply.text}"
        return reply

    def pipeline(self, commands):
        """Sends all the commands in one write, then reads a reply for each."""
        requests = [encode(*command) for command in commands]
        self.send_raw(b"".join(requests))
        return [self.read() for _ in requests]

    def send(self, *command):
        self.send_raw(encode(*command))

    def send_raw(self, data):
        self.socket.sendall(data)

    def read(self):
        """The next reply or push. Raises ConnectionError once the server has closed."""
        return read_value(self._stream, self.protocol)

    def is_closed(self):
        """Waits until the server sends something, which stays unread, or closes."""
        try:
            return not self._stream.peek(1)
        except ConnectionError:
            return True

    def info(self, *sections):
        """The fields of INFO, as a dict of strings."""
        reply = self.must("INFO", *sections)
        text = reply.text.removeprefix("txt:") if isinstance(reply, Verbatim) else reply.decode()
        return dict(line.split(":", 1) for line in text.splitlines() if ":" in line)

    def close(self):
        self._stream.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
