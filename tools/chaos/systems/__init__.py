"""The kinds of server that a scenario can run on, by the name that --against takes."""

from .holdfast import Holdfast
from .redis import Redis

SYSTEMS: dict[str, type[Holdfast | Redis]] = {"holdfast": Holdfast, "redis": Redis}
