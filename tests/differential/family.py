"""Command generators. Every file in families/ is loaded, and has one `family = Family()`."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from differential.rules import exact


@dataclass(frozen=True)
class Generator:
    name: str
    arguments: Callable
    weight: float = 1
    compare: Callable = exact
    mangle: bool = True
    then: Callable | None = None


@dataclass(frozen=True)
class Reader:
    type: str
    read: Callable
    compare: Callable = exact


class Family:
    def __init__(self):
        self.generators = []
        self.readers = []

    def add(self, names, arguments, **options):
        """`arguments(draw)` gives what follows the name. Nested lists are flattened.

        `names` is a name, such as "GET" or "XINFO STREAM", or a list of names that take the same
        arguments. The options are:

        weight   how often it is drawn, against 1 for the others
        compare  a rule from rules.py, or one of your own
        mangle   False if no bad arguments may be tried
        then     `then(command)` gives commands that make both sides equal again after a random
                 write, such as `[["DEL", command[1]]]`. The restart test leaves them out.
        """
        for name in [names] if isinstance(names, str) else names:
            self.generators.append(Generator(name, arguments, **options))

    def command(self, names, **options):
        """add(), as a decorator."""
        return lambda arguments: self.add(names, arguments, **options)

    def reader(self, type_name, compare=exact):
        """Decorates `read(client, key)`, whose result joins the comparison of keys of that TYPE.

        The contents of strings, lists, sets, hashes and sorted sets are compared without one.
        `compare` is used against Redis, with the command ["PEXPIRETIME", key]; across a restart
        the results must be equal.
        """
        return lambda read: self.readers.append(Reader(type_name, read, compare))


def family_names():
    return sorted(path.stem for path in (Path(__file__).parent / "families").glob("[!_]*.py"))


def load_family(name):
    return importlib.import_module(f"differential.families.{name}").family
