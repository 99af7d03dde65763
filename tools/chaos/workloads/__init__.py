"""The workloads. All of them run at once in every scenario; a new one is a module and a row."""

from ..promises import Promise
from . import (
    bank,
    ledger,
    locks,
    quorum_lock_checks,
    quorum_locks,
    registers,
    replica_reads,
    subscribers,
)
from .workload import Workload

# These need only what Redis has too.
_PORTABLE = (
    Workload(ledger.step, {Promise.LEDGER: ledger.check}),
    Workload(registers.step, {Promise.REGISTERS: registers.check}),
    Workload(bank.step, {Promise.BANK: bank.check}, setup=(bank.OPEN_ACCOUNTS,)),
    Workload(locks.step, {Promise.LOCKS: locks.check}),
    Workload(
        replica_reads.step,
        {
            Promise.FRESH_AFTER_WAIT: replica_reads.check_fresh,
            Promise.ONLY_COMMITTED: replica_reads.check_committed,
        },
        fact=replica_reads.fact,
    ),
    Workload(
        subscribers.step,
        {
            Promise.MESSAGE_AFTER_WRITE: subscribers.check_writes,
            Promise.NO_SILENT_GAP: subscribers.check_gaps,
        },
        listen=subscribers.listen,
        heard_all=subscribers.heard_all,
        fact=subscribers.fact,
    ),
)
WORKLOADS = (
    *_PORTABLE,
    Workload(quorum_locks.step, {Promise.QUORUM_LOCKS: quorum_lock_checks.check}),
)


def workloads_for(system: str) -> tuple[Workload, ...]:
    return WORKLOADS if system == "holdfast" else _PORTABLE
