"""The workloads. All of them run at once in every scenario; a new one is a module and a row."""

from . import bank, ledger, locks, quorum_lock_checks, quorum_locks, registers
from .workload import Workload

# These need only what Redis has too.
_PORTABLE = (
    Workload("No acknowledged write lost", ledger.step, ledger.check),
    Workload("Registers are linearizable", registers.step, registers.check),
    Workload("The bank balances", bank.step, bank.check, setup=(bank.OPEN_ACCOUNTS,)),
    Workload("No lock has two holders", locks.step, locks.check),
)
WORKLOADS = (
    *_PORTABLE,
    Workload("LOCK.* excludes and fences", quorum_locks.step, quorum_lock_checks.check),
)


def workloads_for(system: str) -> tuple[Workload, ...]:
    return WORKLOADS if system == "holdfast" else _PORTABLE
