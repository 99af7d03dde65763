"""Holdfast, on its default settings but for protected mode, as the clients have no password."""

import secrets

from ..connection import DATA_PORT
from ..node import Node
from ..plan import Plan
from ..programs import run_program


def _address(node: Node) -> str:
    return f"{node.name}:{DATA_PORT}"


class Holdfast:
    title = "Holdfast"
    bytes_per_cache_key = 110
    max_recovery = 15

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._secret = secrets.token_hex(16)

    def commands(self, node: Node, members: list[Node], primary: Node) -> list[list[str]]:
        return [
            [
                str(self._plan.server),
                *("--bind", node.site.node_ip, "--port", str(DATA_PORT), "--dir", str(node.data)),
                *("--peers", ",".join(map(_address, members)), "--peer-secret", self._secret),
                *("--threads", str(self._plan.threads), "--protected-mode", "no"),
                *self._plan.server_args,
            ]
        ]

    async def is_ready(self, node: Node, members: list[Node], info: dict[str, str]) -> bool:
        return info.get("holdfast_voter") == "1"

    async def hand_over(self, primary: Node) -> None:
        await self._administer(primary, "failover")

    async def add_member(self, node: Node, primary: Node) -> None:
        await self._administer(primary, "member", "add", _address(node))

    async def remove_member(self, node: Node, primary: Node, remaining: list[Node]) -> None:
        await self._administer(primary, "member", "remove", _address(node))

    async def _administer(self, primary: Node, *words: str) -> None:
        program = self._plan.server.with_name("holdfast")
        await run_program(program, *words, "--host", primary.name, "--port", str(DATA_PORT))
