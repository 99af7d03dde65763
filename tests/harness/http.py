"""Requests to a node's HTTP port."""

import contextlib
import http.client
from typing import NamedTuple

from harness.ports import HTTP_OFFSET
from harness.waiting import PATIENCE


class Response(NamedTuple):
    status: int
    headers: dict
    text: str


def http_port(node):
    return node.port + HTTP_OFFSET


def fetch(node, path, tls=None, **headers):
    """`node` is a server, or a port on loopback. `tls` is an ssl.SSLContext."""
    port = node if isinstance(node, int) else http_port(node)
    if tls is None:
        link = http.client.HTTPConnection("127.0.0.1", port, PATIENCE)
    else:
        link = http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE, context=tls)
    with contextlib.closing(link):
        link.request("GET", path, headers=headers)
        response = link.getresponse()
        return Response(response.status, dict(response.getheaders()), response.read().decode())


def metrics(node, prefix="holdfast_"):
    """Each sample's value, by its name and labels as they are written, less the prefix."""
    lines = fetch(node, "/metrics").text.splitlines()
    pairs = (line.removeprefix(prefix).rsplit(" ", 1) for line in lines if line.startswith(prefix))
    return {name: float(value) for name, value in pairs}
