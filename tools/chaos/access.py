"""A user and a setting that change during a run. Every member must have the last change."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from testbed.connections import Command
from testbed.resp import ReplyError

from .connection import ask
from .group import Group
from .history import Violation
from .node import Node

_USER = "rotated"
_SETTING = "tracking-table-max-keys"
_LOWEST_VALUE = 2_000_000
# A member counts as linked a moment before its shards have run what it received.
_ATTEMPTS = 5


@dataclass
class Access:
    changes: int = 0
    violations: list[Violation] = field(default_factory=list)

    async def change(self, group: Group, member: Node) -> None:
        number = self.changes + 1
        commands: list[Command] = [
            ("ACL", "SETUSER", _USER, "on", "resetpass", f">password-{number}"),
            ("CONFIG", "SET", _SETTING, _LOWEST_VALUE + number),
        ]

        async def send(command: Command) -> None:
            await ask(member.site, command, timeout=10)

        for command in commands:
            await group.insist(partial(send, command))
        self.changes = number

    async def check(self, group: Group) -> None:
        """The group is settled."""
        for member in group.members if self.changes else []:
            for _ in range(_ATTEMPTS):
                if not (fault := await self._fault_of(member)):
                    break
                await asyncio.sleep(0.2)
            else:
                self.violations.append(Violation(group.history.now(), f"{member.name} {fault}"))

    async def _fault_of(self, member: Node) -> str:
        try:
            if await _lets_in(member, self.changes - 1):
                return "accepts a revoked password"
            if not await _lets_in(member, self.changes):
                return "refuses the new password"
            _, value = await ask(member.site, ("CONFIG", "GET", _SETTING))
        except (OSError, ReplyError) as error:
            return f"cannot be asked: {error!r}"
        return "" if int(value) == _LOWEST_VALUE + self.changes else f"has {_SETTING} {value}"


async def _lets_in(member: Node, number: int) -> bool:
    try:
        await ask(member.site, ("AUTH", _USER, f"password-{number}"))
    except ReplyError:
        return False
    return True
