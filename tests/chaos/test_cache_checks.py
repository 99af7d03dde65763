"""The checks of a run at real size can fail, and allow for a busy machine."""

import math
import subprocess
import sys

import pytest

from chaos.cache import memory, recovery, traffic
from chaos.cache.memory import MB
from chaos.machine import MachineLoad, Tick


def messages(violations):
    return [violation.message for violation in violations]


def test_each_process_that_passes_the_bound_is_reported_once():
    peaks = [(7, 1200), (7, 1288), (7, 1300), (7, 2060), (8, 1100)]
    samples = [memory.Sample(t, "n1", pid, MB, peak * MB) for t, (pid, peak) in enumerate(peaks)]
    limit = memory.bound(1000 * MB)
    assert memory.check(samples[:2], limit) == []
    assert messages(memory.check(samples, limit)) == ["n1 went over 1288 MB, up to 2060 MB"]


def test_a_peak_between_two_samples_is_seen():
    code = "len(b'x' * (60 << 20)); print(flush=True); input()"
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe) as child:
        child.stdout.readline()
        resident, peak = memory.measure(child.pid)
        child.communicate(b"\n")
    assert resident < 60 * MB < peak


@pytest.mark.parametrize(
    ("hits", "complaints"),
    [
        pytest.param([0, 100, 100, 85, 0], [], id="only the round after the fault counts"),
        ([100, 100, 90, 80, 100], ["90.00% of the hot keys were left after pause"]),
        ([100, 100, 100], ["the hot keys were not all read after pause"]),
    ],
)
def test_the_hot_keys_must_outlive_a_fault(hits, complaints):
    reads = [traffic.Reads(time, 100, count) for time, count in enumerate(hits)]
    assert messages(traffic.check(reads, [("pause", 0.5)], hot_keys=300)) == complaints


def test_a_hit_with_a_wrong_value_is_reported():
    reads = [traffic.Reads(0, 100, 100, wrong=2)]
    assert messages(traffic.check(reads, [], hot_keys=100)) == ["2 hot keys had wrong values"]


def machine(demand=0.5, stall=0.0):
    """It stalls from 10.2 s on."""
    times = [time / 10 for time in range(600) if not 10.2 <= time / 10 <= 10.2 + stall]
    ticks = [Tick(time, 0.001, demand) for time in times] + [Tick(10.2 + stall, stall, demand)]
    return MachineLoad(sorted(ticks, key=lambda tick: tick.time))


@pytest.mark.parametrize(
    ("useful", "deposed", "load", "complaint"),
    [
        (14, None, machine(), ""),
        (16, None, machine(), "6.00 s after the repair of pause"),
        (11.4, 11, machine(), ""),
        (13, 11, machine(), "2.00 s after naming its successor"),
        pytest.param(13, 11, machine(demand=5), "", id="five threads wait for each core"),
        pytest.param(14, 11, machine(demand=5), "allowed 2.50 s", id="too slow even so"),
        pytest.param(13, 10, machine(stall=2.7), "", id="the tool could not look"),
        pytest.param(15, 14, machine(stall=2.7), "allowed 0.50 s", id="it stalled earlier"),
        (math.inf, None, machine(demand=100), "showed no new write"),
    ],
)
def test_a_member_must_be_useful_as_soon_as_the_machine_allows(useful, deposed, load, complaint):
    took = recovery.Recovery("pause", "n1", 10, useful, deposed)
    found = messages(recovery.check([took], load, limit=5, deposed_limit=0.5))
    assert len(found) == bool(complaint)
    assert complaint in "".join(found)
