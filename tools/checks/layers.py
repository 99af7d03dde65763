"""Rules for the layers inside node/, and for its features."""

import re
from collections.abc import Iterator, Mapping

from checks.includes import INCLUDE

# Each may include only itself and those before it.
NODE_LAYERS = (
    "resp",
    "config",
    "logging",
    "engine",
    "command",
    "features",
    "net",
    "admin",
    "server",
)

# Only the wiring includes these, so that deleting a folder and those lines takes one out.
REMOVABLE = tuple(f"node/features/{name}/" for name in ("locks", "cache", "hot_keys"))

WIRING = "node/server/node.h"
MOST_FILES_THAT_KNOW_THE_WIRING = 10

COMPARES_A_NAME = re.compile(
    r'\bcommand(_|\(\))?(\.|->)name( [=!]= "|\.(starts|ends)_with\(")|\brow\.name [=!]= "'
)


def layer_faults(texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields (path, message), given the text of every C++ file by its path from the root."""
    includes = {path: INCLUDE.findall(text) for path, text in texts.items()}
    for path, names in includes.items():
        if path.startswith("node/") and _layer(path) is None:
            yield path, f"is in none of node/'s layers: {', '.join(NODE_LAYERS)}"
        for name in filter(includes.__contains__, names):
            user, used = _layer(path), _layer(name)
            if user is not None and used is not None and used > user:
                yield path, f"includes {name}, which is in a higher layer"
            elif _pins_down(path, name):
                yield path, f"includes {name}; only {WIRING} may know that feature"
        outside = path.startswith("node/") and not path.startswith("node/features/")
        if outside and COMPARES_A_NAME.search(texts[path]):
            yield path, "compares a command's name; put what it needs to know in the row"

    knowing = [path for path, names in includes.items() if WIRING in names]
    for path in knowing:
        if path.endswith(".h") or len(knowing) >= MOST_FILES_THAT_KNOW_THE_WIRING:
            yield path, f"includes {WIRING}; take the parts that it needs through a constructor"


def _layer(path: str) -> int | None:
    top, layer, *_ = [*path.split("/"), ""]
    return NODE_LAYERS.index(layer) if top == "node" and layer in NODE_LAYERS else None


def _pins_down(path: str, name: str) -> bool:
    return path != WIRING and any(
        name.startswith(folder) and not path.removeprefix("tests/").startswith(folder)
        for folder in REMOVABLE
    )
