"""The workloads. All of them run at once in every scenario; a new one is a module and a row."""

from . import bank, ledger, locks, registers
from .workload import Workload

WORKLOADS = (
    Workload("No acknowledged write lost", ledger.step, ledger.check),
    Workload("Registers are linearizable", registers.step, registers.check),
    Workload("The bank balances", bank.step, bank.check, setup=(bank.OPEN_ACCOUNTS,)),
    Workload("No lock has two holders", locks.step, locks.check),
)
