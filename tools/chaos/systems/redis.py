"""Redis, with a Sentinel beside each server."""

import asyncio
from pathlib import Path

from ..connection import DATA_PORT, GROUP_NAME, SENTINEL_PORT, ask
from ..node import Node
from ..plan import Plan

# The default is 30 s. This is the value of the usual tutorial set-up.
_DOWN_AFTER_MS = 5000


def _create(path: Path, lines: list[str]) -> str:
    """Servers and Sentinels rewrite their files, and must find them so after a restart."""
    if not path.exists():
        path.write_text("".join(f"{line}\n" for line in lines))
    return str(path)


class Redis:
    title = "Redis with Sentinel"
    bytes_per_cache_key = 160
    max_recovery = 45  # Sentinel takes some 15 s to turn a former primary into a replica.

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def commands(self, node: Node, members: list[Node], primary: Node) -> list[list[str]]:
        server = [
            f"port {DATA_PORT}",
            "protected-mode no",
            f'dir "{node.data}"',
            f"replica-announce-ip {node.name}",
            "repl-diskless-sync-delay 0",
            "" if node is primary else f"replicaof {primary.name} {DATA_PORT}",
        ]
        sentinel = [
            f"port {SENTINEL_PORT}",
            "sentinel resolve-hostnames yes",
            "sentinel announce-hostnames yes",
            f"sentinel announce-ip {node.name}",
            f"sentinel monitor {GROUP_NAME} {primary.name} {DATA_PORT} {self._plan.nodes // 2 + 1}",
            f"sentinel down-after-milliseconds {GROUP_NAME} {_DOWN_AFTER_MS}",
            f"sentinel failover-timeout {GROUP_NAME} {2 * _DOWN_AFTER_MS}",
        ]
        program = str(self._plan.server)
        return [
            [program, _create(node.directory / "redis.conf", server), *self._plan.server_args],
            [program, _create(node.directory / "sentinel.conf", sentinel), "--sentinel"],
        ]

    async def is_ready(self, node: Node, members: list[Node], info: dict[str, str]) -> bool:
        fields = await ask(node.site, ("SENTINEL", "MASTER", GROUP_NAME), SENTINEL_PORT)
        view = dict(zip(fields[::2], fields[1::2], strict=True))
        known = min(int(view["num-slaves"]), int(view["num-other-sentinels"]))
        return view["flags"] == "master" and known >= len(members) - 1

    async def hand_over(self, primary: Node) -> None:
        await ask(primary.site, ("SENTINEL", "FAILOVER", GROUP_NAME), SENTINEL_PORT)

    async def add_member(self, node: Node, primary: Node) -> None:
        """Sentinels find a new replica, and each other, by themselves."""

    async def remove_member(self, node: Node, primary: Node, remaining: list[Node]) -> None:
        await node.stop()
        for path in node.directory.glob("*.conf"):
            path.unlink()
        for member in remaining:
            await ask(member.site, ("SENTINEL", "RESET", GROUP_NAME), SENTINEL_PORT)
            await asyncio.sleep(3)  # It hears from the others again before the next one forgets.
