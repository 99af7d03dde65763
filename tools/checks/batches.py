"""Finds source files that can be read as one, so that the headers they share are read once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

MOST_FILES = 10
# clang-format leaves only what is directly in a namespace unindented.
DEFINED = re.compile(
    r"^(?!namespace|using namespace)[a-zA-Z\[][^(={;\n]*?[ *&](\w+)(?: ?[(={\[]| :| final)",
    re.MULTILINE,
)


@dataclass
class _Batch:
    files: list[str] = field(default_factory=list)
    defined: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)

    def takes(self, defined: set[str], words: set[str]) -> bool:
        return len(self.files) < MOST_FILES and not (defined & self.words or words & self.defined)


def batches_of(texts: Mapping[str, str]) -> list[list[str]]:
    """No file in a batch has a word that another defines. `texts` are by their paths."""
    batches: list[_Batch] = []
    for path, text in sorted(texts.items()):
        defined, words = set(DEFINED.findall(text)), set(re.findall(r"\w+", text))
        batch = next((batch for batch in batches if batch.takes(defined, words)), None)
        if batch is None:
            batches.append(batch := _Batch())
        batch.files.append(path)
        batch.defined |= defined
        batch.words |= words
    return [batch.files for batch in batches]
