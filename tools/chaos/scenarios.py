"""The scenarios: one for each fault, one that mixes them all, and one without any."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from . import damage, faults, storm
from .cluster.move_faults import KILLS, OTHERS, PARTITIONS, MoveFault
from .soak.faults import DECK


@dataclass(frozen=True)
class Scenario:
    summary: str
    fault: faults.Fault | None = None
    mixed: bool = False
    soak: bool = False
    # Background snapshots shorten the log, so that a returning node needs a full sync.
    snapshots: bool = False
    needs_shim: bool = False
    needs_resizable_disks: bool = False
    needs_spare_node: bool = False
    # If there are any, it runs on a cluster.
    move_faults: tuple[MoveFault, ...] = ()

    @property
    def is_special(self) -> bool:
        """If so, it runs on Holdfast only, and brings its own data."""
        return self.soak or bool(self.move_faults)


SCENARIOS = {
    "kill-primary": Scenario("kill -9 the primary", faults.kill_primary),
    "kill-replica": Scenario("kill -9 a replica", faults.kill_replica, snapshots=True),
    "kill-all": Scenario("kill -9 every node at once", faults.kill_all, snapshots=True),
    "quick-restart": Scenario("kill -9 the primary and start it at once", faults.quick_restart),
    "pause": Scenario("stop the primary with SIGSTOP, and let it go on", faults.pause),
    "pause-replica": Scenario("stop a replica with SIGSTOP for 3 to 5 s", faults.pause_replica),
    "isolate": Scenario("cut the primary and its clients off", faults.isolate),
    "one-way": Scenario("drop the primary's packets in one direction", faults.one_way),
    "bridge": Scenario("split the group, but for one node that sees all", faults.bridge),
    "packet-loss": Scenario("lose 2 to 30% of all packets", faults.packet_loss),
    "delay": Scenario("add 20 to 250 ms to round trips, with jitter", faults.delay),
    "busy-replica": Scenario("keep a replica in a script for seconds", faults.busy_replica),
    "wiped-disk": Scenario("restart a node on an empty disk", faults.wipe_disk, snapshots=True),
    "damaged-disk": Scenario(
        "cut, garble or delete one of a node's files", damage.damage_disk, snapshots=True
    ),
    "changed-ip": Scenario("restart a node on a new IP address", faults.change_ip),
    "stalled-disk": Scenario("make a node's syncs hang", faults.stall_disk, needs_shim=True),
    "full-disk": Scenario(
        "fill a node's disk", faults.fill_disk, snapshots=True, needs_resizable_disks=True
    ),
    "clock-jump": Scenario(
        "move each wall clock by up to a day", faults.jump_clocks, needs_shim=True
    ),
    "clock-isolate": Scenario(
        "clock-jump and isolate at once", faults.jump_clocks_and_isolate, needs_shim=True
    ),
    "membership": Scenario(
        "add a new node and remove an old one", faults.replace_member, needs_spare_node=True
    ),
    "changed-users": Scenario(
        "change a password and a setting, then kill -9 the primary", faults.change_access
    ),
    "handover": Scenario("ask for a planned failover", faults.hand_over),
    "terminate": Scenario("stop the primary with SIGTERM", faults.terminate),
    "second-fault": Scenario(
        "strike again while a node recovers", storm.second_fault, snapshots=True
    ),
    "storm": Scenario(
        "overlap kills, pauses, stalls, handovers and cut links",
        storm.storm,
        snapshots=True,
        needs_shim=True,
    ),
    "mixed": Scenario(
        "all of the above, in random order",
        mixed=True,
        snapshots=True,
        needs_shim=True,
        needs_resizable_disks=True,
        needs_spare_node=True,
    ),
    "steady": Scenario("no fault, only snapshots: there must be no election", snapshots=True),
    "soak": Scenario(
        "commands of every family under faults: no node may grow",
        soak=True,
        snapshots=True,
        needs_shim=True,
        needs_resizable_disks=True,
    ),
    "move-kill": Scenario("kill nodes at each phase of a slot move", move_faults=KILLS),
    "move-cut": Scenario("cut links at each phase of a slot move", move_faults=PARTITIONS),
    "cluster": Scenario(
        "kills, cut links and more, at each phase of a slot move",
        move_faults=KILLS + PARTITIONS + OTHERS,
        snapshots=True,
    ),
}


def schedule(name: str, seed: int) -> Iterator[tuple[str, faults.Fault, Random]]:
    """Deals the scenario's faults like cards, each with a source of randomness of its own."""
    names = SCENARIOS if SCENARIOS[name].mixed else [name]
    deck = [(each, fault) for each in names if (fault := SCENARIOS[each].fault)]
    if SCENARIOS[name].soak:
        deck = list(DECK)
    random = Random(seed)
    while deck:
        for each, fault in random.sample(deck, len(deck)):
            yield each, fault, Random(random.getrandbits(64))
