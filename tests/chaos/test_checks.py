"""Each check accepts what a correct server may do, and reports what it may not."""

import itertools
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from chaos.availability import Outage, check_no_election, check_outages, measure_outages
from chaos.dataset import check_copies
from chaos.history import Episode, History, Operation, OutageKind, Outcome, RoleChange, Violation
from chaos.machine import MachineLoad, Tick
from chaos.page import render_page
from chaos.plan import Plan
from chaos.promises import Promise
from chaos.report import Invocation, Report, fill_buckets
from chaos.scenarios import SCENARIOS, schedule
from chaos.workloads import bank, ledger, locks, registers

OK, REFUSED, UNKNOWN = Outcome.OK, Outcome.REFUSED, Outcome.UNKNOWN


def op(kind, value, start, end, outcome=OK, key="k", node="n1"):
    wrote = outcome is OK and kind in ("append", "write", "acquire")
    return Operation(kind, key, value, start, end, outcome, node, wrote=wrote)


def messages(violations):
    return " | ".join(violation.message for violation in violations)


@pytest.mark.parametrize(
    ("outcome", "stored", "complaint"),
    [
        (OK, ["a"], ""),
        (UNKNOWN, ["a"], ""),
        (UNKNOWN, [], ""),
        (REFUSED, [], ""),
        (OK, [], "a in ledger:0 was acknowledged by n1 and is lost"),
        (REFUSED, ["a"], "a in ledger:0 was refused by n1 and is stored"),
        (UNKNOWN, ["a", "a"], "a in ledger:0 is stored 2 times"),
        (OK, ["a", "b"], "b in ledger:0 was never written"),
    ],
)
def test_the_ledger_must_hold_each_acknowledged_write_once(outcome, stored, complaint):
    history = History([op("append", "a", 0, 1, outcome, key="ledger:0")])
    assert messages(ledger.check(history, {"ledger:0": stored})) == complaint


@pytest.mark.parametrize(
    ("operations", "linearizable"),
    [
        pytest.param([("write", "a", 0, 1), ("read", None, 2, 3)], False, id="lost"),
        pytest.param([("read", "a", 0, 1), ("write", "a", 2, 3)], False, id="from the future"),
        pytest.param([("write", "a", 0, 1, REFUSED), ("read", "a", 2, 3)], False, id="refused"),
        pytest.param(
            [("write", "a", 0, 1), ("write", "b", 2, 3), ("read", "a", 4, 5)], False, id="stale"
        ),
        pytest.param(
            [("write", "a", 0, 1, UNKNOWN), ("read", "a", 2, 3), ("read", None, 4, 5)],
            False,
            id="taken back",
        ),
        pytest.param(
            [("write", "a", 0, 1, UNKNOWN), ("write", "b", 2, 3), ("read", "a", 4, 5)],
            True,
            id="a timed-out write lands late",
        ),
    ],
)
def test_register_histories_are_judged(operations, linearizable):
    violations = registers.check(History([op(*each) for each in operations]), {})
    assert (not violations) == linearizable


def has_linear_order(pending, value=None):
    """Tries every order. A write of unknown outcome may come at any later time, or never."""
    certain = [each for each in pending if each.outcome is OK]
    first_end = min((each.end for each in certain), default=math.inf)
    return not certain or any(
        has_linear_order([rest for rest in pending if rest is not each], each.value)
        for each in pending
        if each.start < first_end and (each.kind == "write" or each.value == value)
    )


def test_the_register_check_agrees_with_exhaustive_search():
    random, verdicts = Random(1), Counter()
    for _ in range(3000):
        values = list("abc"[: random.randint(1, 3)])
        kinds = [("write", value, random.choice([OK, OK, UNKNOWN])) for value in values]
        kinds += [("read", random.choice([None, *values]), OK) for _ in range(random.randint(1, 4))]
        operations = [
            op(kind, value, start := random.random(), start + random.random() * 0.6, outcome)
            for kind, value, outcome in kinds
        ]
        expected = has_linear_order(operations)
        assert (not registers.check(History(operations), {})) == expected, operations
        verdicts[expected] += 1
    assert min(verdicts[True], verdicts[False]) > 500


@pytest.mark.parametrize(
    ("kind", "first_two", "others", "balances"),
    [
        ("audit", "70 130", "100", True),
        ("audit", "70 100", "100", False),
        ("audit", "-10 210", "100", False),
        ("audit", "- -", "-", False),
        ("local-audit", "- -", "-", True),
        ("local-audit", "- 200", "100", False),
    ],
)
def test_every_view_of_the_bank_must_balance(kind, first_two, others, balances):
    statement = " ".join([first_two] + [others] * (len(bank.ACCOUNTS) - 2))
    final = dict.fromkeys(bank.ACCOUNTS, "100")
    assert (not bank.check(History([op(kind, statement, 0, 1)]), final)) == balances


def test_the_bank_must_balance_at_the_end():
    assert "do not balance" in messages(bank.check(History(), dict.fromkeys(bank.ACCOUNTS, "99")))


@pytest.mark.parametrize(
    ("released_at", "granted_again_at", "episode", "allowed"),
    [
        (2, 3, None, True),
        (4, 3, None, False),
        (math.inf, locks.TIME_TO_LIVE - 1, None, False),
        (math.inf, locks.TIME_TO_LIVE + 1, None, True),
        (4, 3, Episode("clock-jump", 2, repaired=5, skews_clocks=True), True),
        (4, 3, Episode("clock-jump", -5, repaired=-1, skews_clocks=True), False),
        (4, 3, Episode("isolate", 2, repaired=5), False),
    ],
)
def test_a_lock_passes_on_only_when_released_or_expired(
    released_at, granted_again_at, episode, allowed
):
    operations = [
        op("acquire", "a", 0, 1),
        op("release", "a", released_at, released_at + 1),
        op("acquire", "b", granted_again_at - 0.1, granted_again_at),
    ]
    assert (not locks.check(History(operations, [episode] if episode else []), {})) == allowed


@pytest.mark.parametrize("copy", [{}, {"k": ["b", "a"]}, {"k": ["a", "b"], "extra": "1"}])
def test_a_replica_that_differs_is_named(copy):
    copies = {"n1": {"k": ["a", "b"]}, "n2": {"k": ["a", "b"]}, "n3": copy}
    [violation] = check_copies(copies, "n1", 0)
    assert "on n3" in violation.message


def writes(*times_and_nodes):
    return [op("write", "v", time - 0.01, time, node=node) for time, node in times_and_nodes]


@pytest.mark.parametrize(
    ("acknowledged", "seconds"),
    [
        pytest.param([(9, "n1"), (11, "n2")], 1, id="another node takes over"),
        pytest.param([(10.25, "n1"), (11, "n2")], 0.75, id="the fault is slow to take hold"),
        pytest.param([(12, "n1"), (15, "n2")], 5, id="a cut-off primary goes on"),
        pytest.param([(21, "n1")], 11, id="the same node returns"),
        pytest.param([(9, "n1")], math.inf, id="never"),
    ],
)
def test_a_failover_lasts_until_the_next_write_that_counts(acknowledged, seconds):
    episode = Episode(
        "isolate", 10, in_force=10.5, end=20, repaired=20, primary="n1", blow=OutageKind.FAILOVER
    )
    history = History(writes(*acknowledged), [episode])
    outages = measure_outages(history)
    assert [outage.seconds for outage in outages] == [seconds]
    assert bool(check_outages(history, outages, 4, MachineLoad())) == (seconds > 4)


@pytest.mark.parametrize(
    ("blow", "repair", "seconds"),
    [(OutageKind.HANDOVER, 10, 2), (OutageKind.DISK, 15, 2), (OutageKind.DISK, 10, 0.25)],
)
def test_a_primary_that_may_go_on_is_judged_by_its_longest_gap(blow, repair, seconds):
    episode = Episode("fault", 10, end=repair, primary="n1", blow=blow)
    acknowledged = writes((9, "n1"), (10.25, "n1"), (12.25, "n1"), (12.5, "n2"), (20, "n2"))
    history = History(acknowledged, [episode])
    [outage] = measure_outages(history)
    assert outage.seconds == seconds


@pytest.mark.parametrize("acknowledged", [[], [(1, "n1"), (9, "n1")]])
def test_silence_without_a_fault_is_a_violation(acknowledged):
    violations = check_outages(History(writes(*acknowledged)), [], 4, MachineLoad())
    assert "no write was acknowledged" in messages(violations)


@pytest.mark.parametrize(
    ("later", "elections"),
    [
        ([RoleChange(5, "n1", "down", 1), RoleChange(6, "n1", "primary", 1)], 0),
        ([RoleChange(5, "n2", "primary", 1)], 1),
        ([RoleChange(5, "n1", "primary", 2), RoleChange(5, "n2", "replica", 2)], 1),
    ],
)
def test_an_election_shows_as_a_new_primary_or_term(later, elections):
    roles = [RoleChange(0, "n1", "primary", 1), RoleChange(0, "n2", "replica", 1), *later]
    assert len(check_no_election(History(roles=roles), since=1)) == elections


def test_the_seed_decides_the_faults_and_a_mix_has_them_all():
    every_fault = sorted(name for name, scenario in SCENARIOS.items() if scenario.fault)

    def deal(seed):
        dealt = itertools.islice(schedule("mixed", seed), len(every_fault))
        return [(name, random.random()) for name, _, random in dealt]

    assert deal(1) == deal(1) != deal(2)
    assert sorted(name for name, _ in deal(1)) == every_fault


REPORT = Report(
    plan=Plan("steady", "holdfast", Path(), (), Path(), 1, 1, 10, 3, 1, 0, 0, 1),
    seconds=2,
    checks={Promise.LEDGER: []},
    outages=[],
    episodes=[],
    roles=[],
    buckets=fill_buckets(History(writes((1, "n1"))), 2),
    operations=1,
    acknowledged_writes=1,
    errors=Counter(),
    machine=MachineLoad(),
)


def page_of(reports, *scenarios):
    return render_page(Invocation("holdfast-chaos", "1.0", "today", scenarios), reports)


def test_what_a_server_sent_stays_text_in_the_reports():
    hostile = "<script>\x1b[2J"
    checks = {Promise.LEDGER: [Violation(1, hostile)]}
    report = replace(REPORT, checks=checks, errors=Counter([hostile]), more_facts=["<script>"])
    page = page_of([report], "steady")
    assert "<script>" not in page
    assert '<rect class="broken"' in page
    assert "\x1b" not in report.text()


def test_the_page_says_pass_only_when_every_scenario_has_passed():
    failed = replace(REPORT, checks={Promise.LEDGER: [Violation(1, "lost")]})
    assert "holdfast-chaos: PASS" in page_of([REPORT], "steady")
    assert "holdfast-chaos: INCOMPLETE" in page_of([REPORT], "steady", "pause")
    assert "holdfast-chaos: FAIL" in page_of([failed], "steady", "pause")


def test_a_stall_of_the_tool_is_named_as_its_own_and_fails_no_run():
    outage = Outage("pause", OutageKind.FAILOVER, 1, 6)
    stalled = MachineLoad([Tick(1.1, 0, 1), Tick(6.5, 5, 1), Tick(7.1, 0, 1)])
    history = History(writes((1, "n1"), (7, "n2")))
    assert len(check_outages(history, [outage], 4, MachineLoad())) == 2
    assert check_outages(history, [outage], 4, stalled) == []
    text = replace(REPORT, outages=[outage], machine=stalled).text()
    assert "worst 6000 ms of 1 (in the worst, the tool itself could not run for 5000 ms)" in text
