"""Rules about what may include what."""

import re
from collections.abc import Iterator, Mapping

# Each may include only itself and those before it. tools/ and tests/ may include any of them.
LAYERS = ("proto", "storage", "replication", "cluster", "node")

# Each of these adds seconds to compiling, and many more to linting, every file that it reaches.
HEAVY = re.compile(
    r"boost/(asio|beast|json)|grpc|google/protobuf/|rocksdb/|spdlog/|fmt/format\.h"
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
        heavy = [name for name in names if HEAVY.match(name)]
        if heavy and (count := _sources_reached(path, includes)) > MOST_SOURCES_PER_HEAVY_HEADER:
            yield path, f"brings {heavy[0]} into {count} source files; include it in a .cc file"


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
