"""The test network: one subnet, or site, per node, routed and filtered by the sandbox itself.

A site's node has a namespace of its own. The site's clients run in this process and send from the
site's gateway address, so a partition between sites cuts clients as it cuts nodes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .delay_line import DEVICE
from .detour import Detour
from .plan import Latency
from .programs import run_program


@dataclass
class Site:
    number: int
    last_octet: int = 10

    @property
    def name(self) -> str:
        """The node's host name, which is also the name of its namespace and link."""
        return f"n{self.number}"

    @property
    def subnet(self) -> str:
        return f"10.77.{self.number}.0/24"

    @property
    def client_ip(self) -> str:
        return f"10.77.{self.number}.1"

    @property
    def node_ip(self) -> str:
        return f"10.77.{self.number}.{self.last_octet}"

    def enter(self) -> list[str]:
        """What to put before a command to run it on the node."""
        return ["nsenter", f"--net=/run/netns/{self.name}"]


class Network:
    def __init__(self, size: int, directory: Path, latency: Latency | None = None) -> None:
        """`latency` is that between any two sites, while no fault adds to it."""
        self.sites = [Site(number) for number in range(1, size + 1)]
        self._directory = directory
        self._latency = latency or Latency()
        self._detour = Detour([site.subnet for site in self.sites])

    async def create(self) -> None:
        await self._make_names_private()
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        await run_program("ip", "link", "set", "lo", "up")
        for site in self.sites:
            await run_program(
                *("ip", "-batch", "-"),
                stdin=f"""netns add {site.name}
                link add {site.name} type veth peer name eth0 netns {site.name}
                address add {site.client_ip}/24 dev {site.name}
                link set {site.name} up\n""",
            )
            await self._configure_node(site)
        await self._detour.set(self._latency)

    def site_of(self, host: str) -> Site | None:
        return next((site for site in self.sites if host in (site.name, site.node_ip)), None)

    async def renumber(self, site: Site) -> None:
        """Gives the node another IP address under the same name."""
        site.last_octet = 10 + (site.last_octet - 9) % 200
        await self._configure_node(site)
        self._write_hosts()

    async def cut(self, links: Iterable[tuple[Site, Site]]) -> None:
        """Drops all packets from the first site of each pair to the second."""
        await self._filter(f"ip saddr {a.subnet} ip daddr {b.subnet} drop" for a, b in links)

    async def lose(self, percent: int) -> None:
        """Drops a share of the packets between any two sites."""
        await self._filter(
            f"ip saddr {site.subnet} ip daddr != {site.subnet} "
            f"numgen random mod 100 < {percent} drop"
            for site in self.sites
        )

    async def slow_down(self, more: Latency) -> None:
        """Adds to the steady latency between any two sites, until the next call."""
        await self._detour.set(self._latency + more)

    async def heal(self) -> None:
        await self._filter([])

    async def _filter(self, rules: Iterable[str]) -> None:
        # A packet that comes out of the delay line was filtered on its way in.
        body = "".join(f"{rule}\n" for rule in [f'iifname "{DEVICE}" accept', *rules])
        chains = "".join(
            f"chain {hook} {{\ntype filter hook {hook} priority 0\n{body}}}\n"
            for hook in ("input", "forward", "output")
        )
        script = f"table ip chaos\ndelete table ip chaos\ntable ip chaos {{\n{chains}}}\n"
        await run_program("nft", "-f", "-", stdin=script)

    async def _configure_node(self, site: Site) -> None:
        await run_program(
            *site.enter(),
            *("ip", "-batch", "-"),
            stdin=f"""link set lo up
            link set eth0 up
            address flush dev eth0
            address add {site.node_ip}/24 dev eth0
            route replace 10.77.0.0/16 via {site.client_ip}\n""",
        )

    async def _make_names_private(self) -> None:
        self._write_hosts()
        (self._directory / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        for name in ("hosts", "resolv.conf"):
            await run_program("mount", "--bind", self._directory / name, f"/etc/{name}")
        await run_program("mount", "-t", "tmpfs", "tmpfs", "/run")

    def _write_hosts(self) -> None:
        # Lines of fixed width are overwritten in place, so no reader finds the file cut short.
        lines = [f"{site.node_ip:15} {site.name}\n" for site in self.sites]
        path = self._directory / "hosts"
        path.touch()
        with path.open("r+") as file:
            file.write("".join(["127.0.0.1 localhost\n", *lines]))
