"""The kinds of server that a scenario can run on, by the name that --against takes."""

from collections.abc import Callable

from ..plan import Plan
from .holdfast import Holdfast
from .redis import Redis
from .system import System

SYSTEMS: dict[str, Callable[[Plan], System]] = {"holdfast": Holdfast, "redis": Redis}
