"""The servers that data comes from and goes to, what to fill them with, and how to compare them."""

import contextlib
import platform
import shutil
import signal
import subprocess

import pytest

from differential.comparison import shown
from differential.family import Reader, family_names, load_family
from differential.keyspace import DATABASES, all_readers, keyspace_differences, read_keyspace
from differential.workload import Workload, background, known_to
from harness import Redis, wait_until
from harness.cli import command_line
from harness.dependencies import REDIS_8_8, skip_without
from harness.rdb import DEADLINE, VALUES
from harness.waiting import PATIENCE
from testbed.dependencies import TOOLS_DIR

LIBRARY = "#!lua name=greetings\nredis.register_function('greet', function() return 'hello' end)"
FOLLOWING = "Following the source's writes"
AT_ONCE = "--repl-diskless-sync-delay", 0
ON_DEBIAN_12 = platform.freedesktop_os_release().get("VERSION_ID") == "12"


class DebianRedis(Redis):
    """7.0 on Debian 12 and 8.0 on 13. Its one program acts by the name that it is started under."""

    # For `export --for`. Redis 8.0 stores what 7.4 does.
    release = "redis-7.0" if ON_DEBIAN_12 else "redis-7.4"

    def program(self):
        link = self.dir.parent / "redis-server"
        if not link.is_symlink():
            link.symlink_to("/usr/bin/redis-check-rdb")
        return link


class Redis88(Redis):
    release = "redis-8.8"

    def start(self, *flags, wait=True):
        super().start(*flags, wait=wait)
        if self.is_older():
            skip_without(REDIS_8_8)
        return self


class Valkey(Redis):
    release = "valkey-9"

    def program(self):
        return shutil.which(TOOLS_DIR / "valkey/bin/valkey-server") or skip_without(
            "Valkey 9.1, which tools/setup installs if micromamba is on PATH"
        )


every_peer = pytest.mark.parametrize(
    "peer", [DebianRedis, Redis88, Valkey], ids=lambda k: k.release
)


def url(source):
    return f"redis://{source.address}"


def refuse_writes(*sources):
    """The first step of a cutover."""
    for source in sources:
        with source.client() as client:
            client.must("CONFIG", "SET", "min-replicas-to-write", 1000)


def fill(server):
    """Every encoding, with expiries, a stream's groups, several databases and a function."""
    with server.client() as client:
        for key, commands in VALUES.items():
            client.pipeline([name, key, *arguments] for name, *arguments in commands)
        client.must("PEXPIREAT", "long list", DEADLINE)
        client.must("FUNCTION", "LOAD", LIBRARY)
        client.must("SELECT", 9)
        client.must("SET", b"binary \x00\xff\r\n", "v", "PXAT", DEADLINE + 1)
        client.must("SET", "", "")
        client.pipeline(["XADD", "stream", f"{n}-1", "field", n] for n in range(1, 300))
        client.must("XGROUP", "CREATE", "stream", "workers", 0)
        client.must("XGROUP", "CREATECONSUMER", "stream", "workers", "new")
        client.must("XREADGROUP", "GROUP", "workers", "ann", "COUNT", 5, "STREAMS", "stream", ">")
        client.must("XACK", "stream", "workers", "2-1")
        client.must("XDEL", "stream", "3-1")
        client.must("XGROUP", "CREATE", "empty stream", "readers", "$", "MKSTREAM")


def random_writes(server, seed):
    """The differential test's commands, of the types that both sides have."""
    names = [name for name in family_names() if name != "bloom"]
    with server.client() as client:
        generators = known_to(client, [g for name in names for g in load_family(name).generators])
    generators = [g for g in generators if not g.name.startswith("FLUSH")]
    return Workload(seed, generators, background.generators, settle=False)


def send(server, workload, steps):
    with server.client() as client:
        for batch in workload.batches(steps):
            batch.send(client)


def stream_in_common(client, key):
    """What every release has of a stream. None of them logs each rise of a delivery count."""

    def named(flat, *names):
        fields = dict(zip(flat[::2], flat[1::2], strict=True))
        return [fields[name] for name in names]

    full = client.must("XINFO", "STREAM", key, "FULL", "COUNT", 0)
    *facts, groups = named(full, b"entries", b"last-generated-id", b"entries-added", b"groups")
    for group in groups:
        name, last, pending = named(group, b"name", b"last-delivered-id", b"pending")
        facts.append([name, last, [row[:2] for row in pending]])
    return facts


def scores_as_numbers(client, key):
    """Releases differ in how many digits they print."""
    flat = client.must("ZRANGE", key, 0, -1, "WITHSCORES")
    return list(zip(flat[::2], map(float, flat[1::2]), strict=True))


def without_cached_count(client, key):
    """Redis's PFCOUNT stores its answer in the HyperLogLog, and Holdfast's does not."""
    value = client.must("GET", key)
    return value[:8] + value[16:] if value.startswith(b"HYLL") else value


def contents(server, whole_streams=False, databases=DATABASES):
    own = {"zset": scores_as_numbers, "string": without_cached_count}
    own |= {} if whole_streams else {"stream": stream_in_common}
    readers = [reader for reader in all_readers() if reader.type not in own]
    readers += [Reader(kind, read) for kind, read in own.items()]
    found = read_keyspace(server, readers, databases)
    with server.client() as client:
        libraries = client.must("FUNCTION", "LIST", "WITHCODE")
    return found | {(-1, row[1], "library"): (row[-1], lambda *_: False) for row in libraries}


def assert_equal(ours, theirs):
    """Takes two results of contents()."""
    assert theirs, "there is nothing to compare"
    found = keyspace_differences(ours, theirs)
    report = [f"{at}\n  ours:   {shown(a, b)}\n  theirs: {shown(b, a)}" for at, a, b in found]
    assert not report, f"{len(report)} differences:\n" + "\n".join(report[:6])


def saved(server):
    with server.client() as client:
        client.must("SAVE")
    return server.dir / "dump.rdb"


class Running:
    """The `holdfast` program in the background."""

    def __init__(self, output, words, node, env):
        self._output = output
        with output.open("wb") as file:
            command = command_line(*words, node=node)
            self.process = subprocess.Popen(command, stdout=file, stderr=file, env=env)

    def output(self):
        return self._output.read_text()

    def wait_for(self, text, times=1):
        def printed():
            ended = self.process.poll() is not None
            found = self.output().count(text) >= times
            assert found or not ended, self.output()
            return found

        wait_until(printed, f"{text!r}")

    def wait_exit(self, code=0):
        assert self.process.wait(PATIENCE) == code, self.output()
        return self.output()

    def finish(self):
        """Says that the source's writers have stopped, and ends the import."""
        self.process.send_signal(signal.SIGUSR1)
        return self.interrupt()

    def interrupt(self, code=0):
        self.process.send_signal(signal.SIGINT)
        return self.wait_exit(code)

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()
        self.process.wait()
