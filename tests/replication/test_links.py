"""The connections between the members of a group."""

import contextlib
from pathlib import Path

from harness import wait_until

PEER_PORT_OFFSET = 10_000
LINKS_TO_A_PEER = 3


def sockets_of(server):
    held = set()
    for descriptor in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.add(str(descriptor.readlink()))
    return held


def sockets_toward(port):
    rows = (
        row.split()
        for file in Path("/proc/net").glob("tcp*")
        for row in file.read_text().splitlines()
    )
    return {f"socket:[{row[9]}]" for row in rows if row[2].endswith(f":{port:04X}")}


def test_dials_to_a_member_that_hangs_leave_no_descriptor_behind(group):
    primary, hung = group.primary(), group.replicas()[0]
    dialed = set()

    def dials_pile_up():
        dialed.update(sockets_of(primary) & sockets_toward(hung.port + PEER_PORT_OFFSET))
        return len(dialed) >= 2 * LINKS_TO_A_PEER + 2

    hung.pause()
    wait_until(dials_pile_up)
    hung.resume()
    wait_until(lambda: len(sockets_of(primary) & dialed) <= LINKS_TO_A_PEER)
