"""Rules about what may include what."""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, takewhile

# Each may include only itself and those before it. tools/ and tests/ may include any of them.
LAYERS = ("base", "proto", "storage", "replication", "cluster", "node")

# All that the layers above may include of replication/: its one header, and the parts of it that
# hold only types.
REPLICATION_INTERFACE = tuple(
    f"replication/{name}"
    for name in ("group.h", "group_messages.h", "group_status.h", "state_machine.h")
)

# Each of these adds seconds to compiling, and many more to linting, every file that it reaches.
HEAVY = re.compile(
    r"boost/(asio|beast|json)|grpc|google/protobuf/|hwy/|rocksdb/|spdlog/|fmt/format\.h"
    r"|(regex|filesystem|iostream)$|.*\.pb\.h$"
)
MOST_SOURCES_PER_HEAVY_HEADER = 12

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def include_faults(texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields (path, message), given the text of every C++ file by its path from the root."""
    includes = {path: INCLUDE.findall(text) for path, text in texts.items()}
    for path, names in includes.items():
        for name in names:
            if ".." in name.split("/"):
                yield path, f"includes {name}; write the path from the project's root"
            elif _rank(name, 0) > _rank(path, len(LAYERS)):
                yield path, f"includes {name}, against the order {' → '.join(reversed(LAYERS))}"
            elif _is_inside_replication(name) and path.startswith(("cluster/", "node/")):
                yield path, f"includes {name}; use replication/ only through group.h"
        heavy = [name for name in names if HEAVY.match(name)]
        if heavy and (count := _sources_reached(path, includes)) > MOST_SOURCES_PER_HEAVY_HEADER:
            yield path, f"brings {heavy[0]} into {count} source files; include it in a .cc file"
    yield from _cycles(includes)


def _is_inside_replication(name: str) -> bool:
    return name.startswith("replication/") and name not in REPLICATION_INTERFACE


def _cycles(includes: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """A folder's parts are its subfolders, and its own files as one. They must have an order."""
    uses: dict[str, dict[str, tuple[str, str]]] = {}
    for path, names in includes.items():
        for name in filter(includes.__contains__, names):
            user, used = _parts(path, name)
            if user != used and "/" in user:
                uses.setdefault(user, {})[used] = path, name
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        for user, used in pairwise(cycle):
            path, name = uses[user][used]
            yield path, f"includes {name}, on the cycle {' → '.join(cycle)}"


def _parts(path: str, other: str) -> tuple[str, str]:
    """The parts that the two files lie in, of the deepest folder that has both."""
    ours, theirs = ([*file.split("/")[:-1], "*"] for file in (path, other))
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))
    return "/".join(ours[: shared + 1]), "/".join(theirs[: shared + 1])


def _rank(path: str, otherwise: int) -> int:
    folder = path.split("/")[0]
    if folder in ("tools", "tests"):
        return len(LAYERS)
    return LAYERS.index(folder) if folder in LAYERS else otherwise


def _sources_reached(header: str, includes: Mapping[str, list[str]]) -> int:
    reached = {header}
    while more := {path for path, names in includes.items() if reached & set(names)} - reached:
        reached |= more
    return sum(path.endswith(".cc") for path in reached)
