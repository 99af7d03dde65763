"""The workloads. All of them run at once in every scenario; a new one is a module and a row."""

from ..promises import Promise
from . import bank, ledger, locks, quorum_lock_checks, quorum_locks, registers
from .workload import Workload

# These need only what Redis has too.
_PORTABLE = (
    Workload(ledger.step, {Promise.LEDGER: ledger.check}),
    Workload(registers.step, {Promise.REGISTERS: registers.check}),
    Workload(bank.step, {Promise.BANK: bank.check}, setup=(bank.OPEN_ACCOUNTS,)),
    Workload(locks.step, {Promise.LOCKS: locks.check}),
)
WORKLOADS = (
    *_PORTABLE,
    Workload(quorum_locks.step, {Promise.QUORUM_LOCKS: quorum_lock_checks.check}),
)


def workloads_for(system: str) -> tuple[Workload, ...]:
    return WORKLOADS if system == "holdfast" else _PORTABLE
