"""WATCH and databases, among writes of each type. Batches of every family also run in MULTI."""

from differential import Family
from differential.workload import background

family = Family()
family.generators += background.generators
family.add("WATCH", lambda d: d.keys(), weight=2)
family.add("UNWATCH", lambda d: [], weight=0.3)
family.add("SELECT", lambda d: d.database(), weight=0.3)
family.add("DBSIZE", lambda d: [], weight=0.3)
family.add("FLUSHDB", lambda d: d.maybe(d.one("SYNC", "ASYNC")), weight=0.02)
family.add("ECHO", lambda d: d.value(), weight=0.3)
family.add("PING", lambda d: d.maybe(d.value()), weight=0.3)
