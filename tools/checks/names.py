"""No two files may define a type of one name. The linker would silently mix their functions."""

import re
from collections.abc import Iterator, Mapping

# clang-format leaves only what is directly in a namespace unindented.
OPENS = re.compile(r"namespace ?([\w:]*) \{$")
DEFINES = re.compile(r"(?:class|struct|union) (?:\[\[.*?\]\] |alignas\(.*?\) )*(\w+) [^;]*$")


def name_faults(texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields (path, message), given the text of every C++ file by its path from the root."""
    homes: dict[str, list[str]] = {}
    for path, text in texts.items():
        for name in _shared_types(text):
            homes.setdefault(name, []).append(path)
    for name, paths in homes.items():
        if len(paths) > 1:
            yield from ((path, f"{name} is defined in {' and '.join(paths)}") for path in paths)


def _shared_types(text: str) -> Iterator[str]:
    namespaces: list[str] = []
    for line in text.splitlines():
        if opened := OPENS.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            del namespaces[-1:]
        elif (defined := DEFINES.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])
