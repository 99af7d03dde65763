"""The soak's judge sees leaks, and takes nothing else for one."""

import subprocess
import sys

import pytest

from chaos.history import History, Operation, Outcome
from chaos.soak import growth, mix

MB = 10**6
RESOURCES = {resource.name: resource for resource in growth.RESOURCES}


def verdict(name, figure, role=lambda _time: "replica"):
    """Of a run of 30 minutes in which `figure` gives the resource's value at each second."""
    blank = dict.fromkeys(RESOURCES, 0)
    samples = [growth.Sample(t, "n1", role(t), **blank | {name: figure(t)}) for t in range(1800)]
    found = growth.check(list(growth.trends(samples, RESOURCES[name], "n1")), 1800)
    return [violation.message for violation in found]


def sawtooth(time):
    return 50 * MB + time % 70 * MB


@pytest.mark.parametrize("name", ["memory", "disk"])
def test_a_slow_leak_is_found_under_far_larger_swings(name):
    assert verdict(name, sawtooth) == []
    (message,) = verdict(name, lambda time: sawtooth(time) + 10_000 * time)
    assert message.startswith("it grew on n1 as replica")


def test_one_descriptor_a_minute_is_a_leak():
    assert verdict("descriptors", lambda time: 40 + time // 60) == [
        "it grew on n1 as replica 51 to 61"
    ]


def test_warming_up_is_no_growth():
    assert verdict("memory", lambda time: min(time, 500) * MB) == []


def test_the_clients_of_a_new_primary_are_no_growth():
    def role(time):
        return "primary" if time > 1100 else "replica"

    assert verdict("descriptors", lambda time: 70 if time > 1100 else 40, role) == []


def test_a_node_that_cannot_be_judged_does_not_pass():
    assert "long enough" in verdict("memory", sawtooth, lambda _time: "down")[0]


def test_the_meter_sees_what_a_process_takes(tmp_path):
    code = """
print(flush=True); input()
kept = b'x' * 20_000_000, [open('/dev/null') for _ in range(9)]
print(flush=True); input()"""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=pipe, stdout=pipe, bufsize=0
    ) as child:
        readings = []
        for _ in range(2):
            child.stdout.readline()
            readings.append(growth.measure(child.pid, tmp_path))
            child.stdin.write(b"\n")
    (memory, _, descriptors), (more_memory, _, more_descriptors) = readings
    assert more_memory - memory > 15 * MB
    assert more_descriptors - descriptors == 9


def test_a_part_of_the_mix_that_is_not_served_is_reported():
    def messages(outcome, error, times):
        attempts = [Operation("mix", "sets", error, 0, 1, outcome)] * times
        return [violation.message for violation in mix.check(History(attempts))]

    assert messages(Outcome.OK, None, 50) == messages(Outcome.REFUSED, "READONLY", 3) == []
    assert messages(Outcome.UNKNOWN, "ERR syntax error", 1) == ["sets got ERR syntax error"]
    assert messages(Outcome.REFUSED, "OOM", 50) == ["sets never succeeded"]
