"""What cannot be compared with Debian's Redis 7.0, which stands in where 8.8 is not to be had."""

# Their options or replies have changed since. So has what XINFO shows of every stream.
CHANGED_COMMANDS = {
    *("BITCOUNT", "BITOP", "BITPOS", "DUMP", "HSCAN", "LPOS", "LREM", "LSET", "OBJECT"),
    *("RESTORE", "SET", "SORT", "SORT_RO"),
    *("ZINTER", "ZINTERSTORE", "ZRANK", "ZREVRANK", "ZUNION", "ZUNIONSTORE"),
}
CHANGED_PREFIXES = ("X", "GEO")


def unchanged(generators):
    return [
        generator
        for generator in generators
        if generator.name.split()[0] not in CHANGED_COMMANDS
        and not generator.name.startswith(CHANGED_PREFIXES)
    ]
