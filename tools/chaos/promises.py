"""What the tool checks, in the words of its reports."""

from enum import Enum

from .history import Violation


class Promise(Enum):
    """Reports list them in this order."""

    def __init__(self, title: str, meaning: str) -> None:
        self.title = title
        self.meaning = meaning

    LEDGER = (
        "No acknowledged write lost",
        "Clients append unique values to lists. At the end, each acknowledged one must be there "
        "once, and no refused one.",
    )
    REGISTERS = (
        "Registers are linearizable",
        "Clients set and get a few keys on the primary. One order of a key's operations must fit "
        "both the times and the values that they saw.",
    )
    BANK = (
        "The bank balances",
        "Clients move money between accounts with WATCH and MULTI. Every view of them, on a "
        "replica too, must show the same total.",
    )
    LOCKS = (
        "No lock has two holders",
        "A lock that was taken with SET NX must go to nobody else until it is released or expires.",
    )
    QUORUM_LOCKS = (
        "LOCK.* excludes and fences",
        "Conflicting holds must not overlap, tokens must rise, and a write under LOCK.GUARD must "
        "not run once the lock has gone to another.",
    )
    FRESH_AFTER_WAIT = (
        "No replica is stale after WAIT",
        "Once WAIT has counted every replica, a read on any of them must show the write.",
    )
    ONLY_COMMITTED = (
        "Replicas show only what commits",
        "Whatever a replica shows of a list must be in that list at the end, in the same order.",
    )
    MESSAGE_AFTER_WRITE = (
        "A message comes after its write",
        "Clients write a key and then publish. A subscriber that hears of it, and reads the key on "
        "its own node, must find the write.",
    )
    NO_SILENT_GAP = (
        "Subscribers miss nothing silently",
        "A subscriber on each node must get every acknowledged message, once and in order, until "
        "the node closes its connection.",
    )
    ONE_OWNER = (
        "No slot has two owners",
        "Clients count up on every group, whatever the slot map says. No number may be handed out "
        "twice, and no count may fall.",
    )
    ONE_GROUP = (
        "Each key is in one group",
        "At the end, no idle key may be missing or changed, and no key may be in two groups.",
    )
    MEMORY = (
        "Memory stays within its bound",
        "No server's resident memory may ever pass 1.2 times maxmemory, plus 80 MB, plus 8 MB for "
        "the clients' buffers.",
    )
    USEFUL_AGAIN = (
        "Members are soon useful again",
        "After a repair, each member must show a new write within --max-recovery. A deposed "
        "primary that kept running must within 0.5 s of naming its successor.",
    )
    WARM = (
        "The cache stays warm",
        "The oldest tenth of the keys is read in turn, while new keys push others out. In the "
        "round of reads that follows each fault, at least 95% must hit, with the right values.",
    )
    MIX_SERVED = (
        "The mix of commands is served",
        "Every family of commands must succeed at some time, and get no error but a refusal.",
    )
    STEADY_MEMORY = (
        "No growth in memory",
        "The floor of resident memory must not rise from the middle third of the run to the last.",
    )
    STEADY_DISK = (
        "No growth in disk",
        "The floor of disk use must not rise from the middle third of the run to the last.",
    )
    STEADY_DESCRIPTORS = (
        "No growth in descriptors",
        "The floor of open descriptors must not rise from the middle third of the run to the last.",
    )
    ACCESS = (
        "Changes of users and settings stay",
        "After each later fault, every member must have the last password and setting, and refuse "
        "the former password.",
    )
    IDENTICAL = (
        "Replicas end up identical",
        "After the last write, every member must come to hold the primary's keys and values.",
    )
    WHOLE = (
        "The group is whole after each fault",
        "After a repair there must again be one primary, with every other member linked to it and "
        "able to take over.",
    )
    NO_CRASH = (
        "No server crashes",
        "No process may end by itself, other than by refusing files that were damaged on purpose.",
    )
    AVAILABLE = (
        "Writes resume in time",
        "After the loss of a primary, and after each repair, some write must be acknowledged "
        "within --max-outage.",
    )
    NO_ELECTION = (
        "No needless election",
        "Without a fault, the first primary must stay, and so must its term.",
    )


Findings = dict[Promise, list[Violation]]
