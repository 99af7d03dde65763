"""The running group: who its members are, and which role each has."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from testbed.resp import ReplyError, parse_info

from .connection import ask
from .history import History, RoleChange, Violation
from .network import Network, Site
from .node import Node
from .plan import Plan
from .programs import ProgramError
from .systems.system import System

_POLL_INTERVAL = 0.1
_PATIENCE, _PATIENCE_PER_MILLION_KEYS = 90, 60


class UnsettledError(Exception):
    """The group did not return to one primary with all its members linked."""


class Group:
    def __init__(
        self, system: System, network: Network, nodes: list[Node], plan: Plan, history: History
    ) -> None:
        self.system = system
        self.network = network
        self.history = history
        self.nodes = nodes
        self.members = nodes[: plan.nodes]
        self.primary = nodes[0]  # As of the last time that the group was settled.
        self.crashes: list[Violation] = []
        self.hears_all_messages = True
        # Seconds for anything that has only to happen in the end.
        self.patience = round(_PATIENCE + _PATIENCE_PER_MILLION_KEYS * plan.millions_of_keys)
        self._roles: dict[Node, RoleChange] = {}

    @property
    def replicas(self) -> list[Node]:
        return [member for member in self.members if member is not self.primary]

    def role_of(self, node: Node) -> str:
        """As it was last seen."""
        return self._roles[node].role

    def member_sites(self) -> list[Site]:
        return [member.site for member in self.members]

    def start(self, node: Node) -> None:
        node.start(self.system.commands(node, self.members, self.primary))

    async def watch(self, node: Node) -> None:
        """Records the node's roles until cancelled, and restarts it if it crashes."""
        while True:
            if (status := node.exit_status()) is not None and node.refused_damaged_files():
                node.note("emptying the directory, as an operator would")
                await node.stop()
                await node.wipe()
                self.start(node)
            elif status is not None:
                message = f"{node.name} ended by itself with status {status}; see {node.log.name}"
                self.crashes.append(Violation(self.history.now(), message))
                await node.stop()
                self.start(node)
                await asyncio.sleep(1)
            await self._observe(node, timeout=0.5)
            await asyncio.sleep(_POLL_INTERVAL)

    async def form(self) -> None:
        """Starts the members and waits until they are settled, or one of them ends."""

        async def is_decided() -> bool:
            return bool(self.crashes) or await self._is_settled()

        for member in self.members:
            self.start(member)
        if not await _within(self.patience, is_decided):
            raise self._unsettled()
        if self.crashes:
            raise UnsettledError(self.crashes[0].message)

    async def settle(self) -> None:
        """Waits until there is one primary, and every other member could take over from it."""
        if not await _within(self.patience, self._is_settled):
            raise self._unsettled()
        for member in self.members:
            member.may_refuse_to_start = False

    def _unsettled(self) -> UnsettledError:
        roles = ", ".join(f"{node.name} {self._roles[node].role}" for node in self.members)
        return UnsettledError(f"the group was not whole after {self.patience} s: {roles}")

    async def await_successor(self, old: Node, patience: float) -> None:
        """Waits until a node other than `old` is a primary, or for `patience` seconds."""

        async def has_successor() -> bool:
            return any(self._roles[n].role == "primary" for n in self.members if n is not old)

        await _within(patience, has_successor)

    async def insist(self, request: Callable[[], Awaitable[None]]) -> None:
        """Repeats a request to the primary while it fails, as an administrator would."""
        failure = "no answer"

        async def is_granted() -> bool:
            nonlocal failure
            try:
                await request()
            except (OSError, ProgramError, ReplyError) as error:
                failure = str(error) or type(error).__name__
                self.history.errors[failure] += 1
                await asyncio.sleep(1)
                await self._is_settled()  # The primary may have changed.
                return False
            return True

        if not await _within(self.patience, is_granted):
            raise UnsettledError(f"a request failed for {self.patience} s: {failure}")

    async def _is_settled(self) -> bool:
        # On a busy machine a healthy node may take seconds to answer.
        infos = {member: await self._observe(member, timeout=5) for member in self.members}
        primaries = [member for member in self.members if role_in(infos[member]) == "primary"]
        if len(primaries) != 1:
            return False
        self.primary = primaries[0]
        with suppress(OSError, ReplyError):
            return all(self._follows_primary(infos[replica]) for replica in self.replicas) and all(
                [await self.system.is_ready(m, self.members, infos[m]) for m in self.members]
            )
        return False

    def _follows_primary(self, info: dict[str, str]) -> bool:
        source = self.network.site_of(info.get("master_host", ""))
        return role_in(info) == "replica" and source is self.primary.site

    async def _observe(self, node: Node, timeout: float) -> dict[str, str]:
        info = {}
        with suppress(OSError, ReplyError):
            info = parse_info(await ask(node.site, ("INFO", "replication"), timeout=timeout))
        last = self._roles.get(node)
        role, term = role_in(info), int(info.get("holdfast_term", last.term if last else 0))
        if last is None or (last.role, last.term) != (role, term):
            self._roles[node] = RoleChange(self.history.now(), node.name, role, term)
            self.history.roles.append(self._roles[node])
        return info


def role_in(info: dict[str, str]) -> str:
    """Given INFO replication, which is empty if the node did not answer."""
    if not info:
        return "down"
    if info["role"] == "master":
        return "primary"
    return "replica" if info.get("master_link_status") == "up" else "unlinked"


async def _within(seconds: float, condition: Callable[[], Awaitable[bool]]) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not await condition():
                await asyncio.sleep(_POLL_INTERVAL)
            return True
    return False
