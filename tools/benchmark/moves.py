"""Times the move of a third of the slots from a full node to an empty one.

Each node is a primary without replicas, on a core of its own. Meanwhile one client writes to a
moving slot, once a millisecond, and follows redirects.
"""

import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.measure import Setup, run_load
from benchmark.rows import Row
from benchmark.servers import Contender, running

SLOTS = 16384
LAST_MOVED = SLOTS // 3 - 1
_PROBE_KEY = "probe:{b}"  # In slot 3300.
_PATIENCE = 3600


class _Link:
    """For requests that have no space in a word, and whose reply is not an array."""

    def __init__(self, port: int) -> None:
        self.address = f"127.0.0.1:{port}"
        with socket.create_connection(("127.0.0.1", port), _PATIENCE) as connection:
            self.stream = connection.makefile("rwb")

    def send(self, request: str) -> str:
        self.stream.write(f"{request}\r\n".encode())
        self.stream.flush()
        line = self.stream.readline().decode().strip()
        return self.stream.read(int(line[1:]) + 2).decode().strip() if line[:1] == "$" else line

    def must(self, request: str) -> str:
        reply = self.send(request)
        if not reply or reply.startswith("-"):
            raise SystemExit(f"{request}: {reply or 'the connection closed'}")
        return reply

    def keys(self) -> int:
        return int(self.must("DBSIZE")[1:])

    def own_slots(self) -> list[str]:
        lines = self.must("CLUSTER NODES").splitlines()
        return next(line for line in lines if "myself" in line).split()[8:]


@dataclass(frozen=True)
class _Pair:
    source: _Link
    target: _Link
    programs: Path  # The folder of the server, which has its command-line client too.

    def run(self, program: str, words: str) -> None:
        command = [str(self.programs / program), *words.split()]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            raise SystemExit(f"{program}: {result.stdout[-500:]}{result.stderr}")

    def at_source(self) -> str:
        return f"--port {self.source.address.partition(':')[2]}"


def _join_holdfast(pair: _Pair) -> None:
    pair.run("holdfast", f"cluster create {pair.source.address}")
    pair.run("holdfast", f"cluster add-group {pair.target.address} {pair.at_source()}")


def _join_peers(pair: _Pair) -> None:
    pair.source.must(f"CLUSTER ADDSLOTSRANGE 0 {SLOTS - 1}")
    pair.source.must(f"CLUSTER MEET {pair.target.address.replace(':', ' ')}")


def _move(pair: _Pair) -> None:
    pair.run("holdfast", f"cluster move 0-{LAST_MOVED} {pair.target.address} {pair.at_source()}")


def _reshard(pair: _Pair) -> None:
    source, target = (link.must("CLUSTER MYID") for link in (pair.source, pair.target))
    pair.run(
        "redis-cli",
        f"--cluster reshard {pair.source.address} --cluster-from {source} --cluster-to {target} "
        f"--cluster-slots {LAST_MOVED + 1} --cluster-yes",
    )


def _import(pair: _Pair) -> None:
    pair.target.must(f"CLUSTER MIGRATION IMPORT 0 {LAST_MOVED}")


def _migrate_slots(pair: _Pair) -> None:
    target = pair.target.must("CLUSTER MYID")
    pair.source.must(f"CLUSTER MIGRATESLOTS SLOTSRANGE 0 {LAST_MOVED} NODE {target}")


@dataclass(frozen=True)
class Method:
    name: str
    server: str
    join: Callable[[_Pair], None]
    start: Callable[[_Pair], None]
    since: tuple[int, int] = (0, 0)  # The server's first version that has it.

    def suits(self, contender: Contender) -> bool:
        version = tuple(map(int, contender.version().split(".")))
        return contender.name == self.server and version >= self.since


METHODS = (
    Method("holdfast", "holdfast", _join_holdfast, _move),
    Method("redis-cli --cluster reshard", "redis", _join_peers, _reshard),
    Method("redis CLUSTER MIGRATION", "redis", _join_peers, _import, since=(8, 4)),
    Method("valkey CLUSTER MIGRATESLOTS", "valkey", _join_peers, _migrate_slots, since=(9, 0)),
)


def measure_move(setup: Setup, row: Row, contender: Contender, method: Method) -> dict[str, float]:
    """The source starts with three times `setup.keys`. Fails if a key or a write is lost."""
    flags = (*row.flags, "--cluster-enabled", "yes")
    with ExitStack() as stack:
        servers = [
            stack.enter_context(running(contender, flags, cores, setup.disk))
            for cores in (setup.server_cores, [setup.load_core])
        ]
        ports = [server.port for server in servers]
        source, target = (stack.enter_context(_linked(port)) for port in ports)
        pair = _Pair(source, target, Path(contender.program).parent)
        method.join(pair)
        _await(lambda: _is_whole(source) and _is_whole(target), "the cluster to form")
        run_load(replace(setup, keys=3 * setup.keys), servers[0], "fill", 32, setup.seconds)
        _await(lambda: _is_idle(source), "the source's background work")

        with _probing(ports) as writes:
            began = time.monotonic()
            method.start(pair)
            _await(lambda: target.own_slots() == [f"0-{LAST_MOVED}"], "the move")
            seconds = time.monotonic() - began
        moved = target.keys()
        _await(lambda: source.keys() + moved == 3 * setup.keys + 1, "the keys to add up")
        if target.must(f"GET {_PROBE_KEY}") != str(len(writes)):
            raise SystemExit(f"{method.name} lost a write")
    return {
        "keys moved/s": moved / seconds,
        "ms in all": 1000 * seconds,
        "longest write, ms": 1000 * max(writes),
    }


@contextmanager
def _linked(port: int) -> Iterator[_Link]:
    link = _Link(port)
    with link.stream:
        yield link


def _is_whole(link: _Link) -> bool:
    info = link.must("CLUSTER INFO").split()
    return "cluster_state:ok" in info and "cluster_known_nodes:2" in info


def _is_idle(link: _Link) -> bool:
    return "_in_progress:1" not in link.must("INFO persistence")


def _await(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"waited in vain for {what}")
        time.sleep(0.005)


@contextmanager
def _probing(ports: list[int]) -> Iterator[list[float]]:
    """Collects each write's seconds, redirects included, up to one that starts after the block."""
    writes: list[float] = []
    done = threading.Event()

    def write_on(owner: _Link, other: _Link) -> None:
        last = False
        while not last:
            last = done.wait(0.001)
            began, link = time.monotonic(), owner
            while not (reply := link.send(f"INCR {_PROBE_KEY}")).startswith(":"):
                if reply.startswith("-MOVED"):
                    owner, other = other, owner
                    link = owner
                elif reply.startswith("-ASK"):
                    link = other
                    link.must("ASKING")
                elif not reply.startswith("-TRYAGAIN"):
                    raise SystemExit(f"a write to a moving slot failed: {reply}")
            writes.append(time.monotonic() - began)

    with _linked(ports[0]) as source, _linked(ports[1]) as target, ThreadPoolExecutor() as pool:
        writer = pool.submit(write_on, source, target)
        try:
            yield writes
        finally:
            done.set()
            writer.result()
