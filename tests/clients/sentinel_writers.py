"""Stock clients that find their primary through Sentinel, on default options.

Each program in writers/ takes its library's name, a count and the Sentinels' ports. It adds one
number after another to the set of that name, 10 ms apart, and goes on after an error. It prints
`version V`, and then for each number `ok NUMBER UNIX_TIME` or `error TEXT`.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import wait_until
from harness.dependencies import python_with_redis_py, skip_without
from testbed.process import ServerProcess

HERE = Path(__file__).parent
WRITERS = HERE / "writers"
LIBRARIES = ("redis-py", "ioredis", "node-redis", "phpredis", "Predis", "ruby-redis", "go-redis")
MOST_WRITES = 30_000


def _require(program, evidence, what):
    if not (shutil.which(program) and evidence):
        skip_without(f"{what}, which `tools/setup test` installs")


def _build_go(folder):
    """With go-redis 9 if GOPATH has it, or else with Debian's 5."""
    roots = [*filter(None, os.environ.get("GOPATH", "").split(":")), "/usr/share/gocode"]
    packages = {"go_redis_9.go": "github.com/redis/go-redis", "go_redis_5.go": "gopkg.in/redis.v5"}
    found = [
        file
        for file, package in packages.items()
        if any(Path(root, "src", package).exists() for root in roots)
    ]
    _require("go", found, "Go and go-redis")
    env = os.environ | {"GO111MODULE": "off", "GOPATH": ":".join(roots)}
    program = folder / "go-writer"
    command = ["go", "build", "-o", program, "main.go", found[0]]
    subprocess.run(command, cwd=WRITERS, env=env, check=True)
    return program


def writer_command(library, folder):
    """`folder` takes what has to be compiled."""
    match library:
        case "redis-py":
            return [python_with_redis_py(), WRITERS / "redis_py.py"]
        case "ioredis" | "node-redis":
            _require("node", (HERE / "node_modules").exists(), "Node.js and its clients")
            return ["node", WRITERS / "node.js"]
        case "phpredis" | "Predis":
            _require("php", Path("/usr/share/php/Predis").exists(), "PHP and its clients")
            return ["php", WRITERS / "php.php"]
        case "ruby-redis":
            _require("ruby", shutil.which("sidekiq"), "Ruby and its client")
            return ["ruby", WRITERS / "ruby.rb"]
    return [_build_go(folder)]


class Writer:
    """Runs until `cleanup`, an ExitStack, closes."""

    def __init__(self, library, command, sentinel_ports, folder, cleanup):
        self.library = library
        command = [*command, library, MOST_WRITES, *sentinel_ports]
        self.process = cleanup.enter_context(ServerProcess(command, folder / f"{library}.log"))
        cleanup.callback(self.process.kill)

    def _lines(self, pattern):
        return re.findall(rf"^{pattern}\n", self.process.printed(), re.M)

    def version(self):
        return self._lines("version (.*)")[0]

    def errors(self):
        return self._lines("error (.*)")

    def acknowledged(self):
        """The time of each number's acknowledgement, in order."""
        return {int(number): float(at) for number, at in self._lines(r"ok (\d+) ([\d.]+)")}

    def stored(self, node):
        return set(map(int, node.client().must("SMEMBERS", self.library)))

    def lost(self, primary):
        return set(self.acknowledged()) - self.stored(primary)

    def await_writes_on(self, primary, count=20):
        """Waits until that many more have reached the node."""
        with primary.client() as client:
            goal = client.must("SCARD", self.library) + count

            def arrived():
                assert self.process.poll() is None, f"{self.library}:\n{self.process.printed()}"
                return client.must("SCARD", self.library) >= goal

            wait_until(arrived, f"the writes of {self.library}")
