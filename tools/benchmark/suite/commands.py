"""A line for each workload of one command, in the shorthand of data.py.

A request that would use its data up is followed by one that puts it back.
"""

from benchmark.suite import data

COMMANDS = {
    data.STRINGS: """
        GET key
        SET key value
        SET key value EX 3600
        SET key value XX GET
        SET key value IFEQ value
        SETEX key 3600 value
        PSETEX key 3600000 value
        GETSET key value
        GETEX key EX 3600
        GETDEL key ; SETNX key value
        DEL key ; SET key value NX
        UNLINK key ; SET key value
        DELEX key IFNE other ; SET key value
        SET key owner ; DELIFEQ key owner
        MGET ten-keys
        MSET ten-pairs
        MSETEX 10 ten-pairs EX 3600
        MSETNX spare value more:{0/} value ; DEL spare more:{0/}
        APPEND key tail ; APPEND key tail ; APPEND key tail ; SET key value
        SETRANGE key 20 patch{1%}
        GETRANGE key 10 -10
        SUBSTR key 0 31
        STRLEN key
        DIGEST key
        EXISTS key
        EXISTS ten-keys
        TOUCH key
        TYPE key
        OBJECT ENCODING key
        OBJECT IDLETIME key
        OBJECT REFCOUNT key
        MEMORY USAGE key
        RENAME key spare ; RENAMENX spare key
        COPY key spare REPLACE
        MOVE key 1 ; SELECT 1 ; MOVE key 0 ; SELECT 0
        DUMP key
        RESTORE spare 0 dumped REPLACE
        RANDOMKEY
        DBSIZE
        SWAPDB 1 2
        MULTI ; SET key value ; GET key2 ; EXEC
        WATCH key ; GET key ; MULTI ; SET key value ; EXEC
        EVAL return(redis.call('GET',KEYS[1])) 1 key
        EVAL_RO return(redis.call('GET',KEYS[1])) 1 key
        EVALSHA swap-script 1 key value
        EVALSHA_RO read-script 1 key
        FCALL swap 1 key value
        FCALL_RO read 1 key
        CACHE.GET key
        EVALSHA fill-script 1 spare value ; DEL spare
        EVALSHA absent-script 1 spare ; DEL spare
        EVALSHA abandon-script 1 spare
    """,
    data.TEXTS: """
        LCS key key2 LEN
        LCS key key2 IDX
        EVALSHA pattern-script 1 key
        EVALSHA json-script 1 key
    """,
    data.EXPIRING: """
        GET key
        EXPIRE key 3600
        PEXPIRE key 3600000
        EXPIREAT key 4000000000
        PEXPIREAT key 4000000000000
        PERSIST key ; EXPIRE key 3600
        TTL key
        PTTL key
        EXPIRETIME key
        PEXPIRETIME key
    """,
    data.FEW_STRINGS: """
        KEYS *7
        SCAN 0
        SCAN 0 COUNT 1000 MATCH *7
        SET key value ; FLUSHDB
        SET key value ; FLUSHALL
    """,
    data.COUNTERS: """
        INCR key
        DECR key
        INCRBY key 5
        DECRBY key 5
        INCRBYFLOAT key 0.25
        INCREX key BYINT 1 EX 60
        CL.THROTTLE spare 1000 1000 1
        LOCK.ACQUIRE spare owner 30000 ; LOCK.RELEASE spare owner
        LOCK.ACQUIRE spare owner 30000 ; LOCK.RENEW spare owner 30000 ; LOCK.BREAK spare
        LOCK.ACQUIRE spare owner 30000 ; LOCK.INFO spare ; LOCK.LIST ; LOCK.BREAK spare
        EVALSHA guard-script 1 spare
    """,
    data.BITMAPS: """
        GETBIT key 300
        SETBIT key 300 1 ; SETBIT key 300 0
        BITCOUNT key
        BITPOS key 1 20
        BITOP XOR spare key key2
        BITOP NOT key key
        BITFIELD key INCRBY u8 200 1 GET u16 64
        BITFIELD_RO key GET u8 200 GET i32 #3
    """,
    data.SKETCHES: """
        PFADD key {0}
        PFADD key {1} {2} {3}
        PFCOUNT key
        PFADD key {1} ; PFCOUNT key
        PFCOUNT key key2 key3
        PFMERGE spare key key2 ; DEL spare
    """,
    data.HASHES: """
        HGET key member
        HSET key member {1=}
        HMSET key five-fields
        HMGET key five-members
        HGETALL key
        HKEYS key
        HVALS key
        HLEN key
        HEXISTS key member
        HSTRLEN key member
        HDEL key member ; HSETNX key member value
        HGETDEL key FIELDS 1 member ; HSET key member value
        HRANDFIELD key
        HRANDFIELD key 5 WITHVALUES
        HSCAN key 0 COUNT 100
        HSET spare five-fields ; DEL spare
        COPY key spare REPLACE
        DUMP key
        RESTORE spare 0 dumped REPLACE
        MEMORY USAGE key
    """,
    data.NUMBER_HASHES: """
        HINCRBY key member 1
        HINCRBYFLOAT key member 0.25
    """,
    data.EXPIRING_HASHES: """
        HGET key member
        HEXPIRE key 3600 FIELDS 1 member
        HPEXPIRE key 3600000 FIELDS 5 five-members
        HEXPIREAT key 4000000000 FIELDS 1 member
        HPEXPIREAT key 4000000000000 FIELDS 1 member
        HPERSIST key FIELDS 1 member ; HEXPIRE key 3600 FIELDS 1 member
        HSETEX key EX 3600 FIELDS 1 member value
        HGETEX key EX 3600 FIELDS 1 member
        HTTL key FIELDS 1 member
        HPTTL key FIELDS 5 five-members
        HEXPIRETIME key FIELDS 1 member
        HPEXPIRETIME key FIELDS 1 member
    """,
    data.LISTS: """
        LPUSH key value ; RPOP key
        RPUSH key value ; LPOP key
        LPUSHX key value ; BLPOP key 1
        RPUSHX key value ; BRPOP key 1
        LPUSH key value ; LTRIM key 0 count
        RPUSH key value value value ; LMPOP 1 key LEFT COUNT 3
        RPUSH key value ; BLMPOP 1 1 key LEFT
        LLEN key
        LINDEX key middle
        LSET key middle value
        LRANGE key 0 9
        LRANGE key 0 -1
        LPOS key value
        LINSERT key BEFORE value new ; LREM key 1 new
        RPOPLPUSH key key
        LMOVE key spare LEFT RIGHT ; LMOVE spare key LEFT RIGHT
        BLMOVE key spare LEFT RIGHT 1 ; BRPOPLPUSH spare key 1
        SORT key ALPHA LIMIT 0 10
        COPY key spare REPLACE
        DUMP key
        RESTORE spare 0 dumped REPLACE
    """,
    data.NUMBER_LISTS: """
        SORT_RO key DESC
        SORT key STORE spare
    """,
    data.SETS: """
        SADD key member
        SREM key member ; SADD key member
        SISMEMBER key member
        SMISMEMBER key five-members
        SCARD key
        SMEMBERS key
        SRANDMEMBER key
        SRANDMEMBER key 5
        SPOP key ; SADD key new:{0#}
        SMOVE key spare member ; SMOVE spare key member
        SSCAN key 0 COUNT 100
        COPY key spare REPLACE
        DUMP key
        RESTORE spare 0 dumped REPLACE
    """,
    data.MIXED_SETS: """
        SUNION key key2
        SINTER key key2
        SDIFF key key2
        SINTERCARD 2 key key2
        SUNIONSTORE spare key key2
        SINTERSTORE spare key key2
        SDIFFSTORE spare key key2
    """,
    data.INTEGER_SETS: """
        SREM key number ; SADD key number
        SISMEMBER key number
        SMEMBERS key
        SINTER key key2
    """,
    data.SORTED_SETS: """
        ZADD key 1{1%} member
        ZINCRBY key 0.5 member
        ZREM key member ; ZADD key number member
        ZSCORE key member
        ZMSCORE key five-members
        ZCARD key
        ZCOUNT key number +inf
        ZRANK key member
        ZREVRANK key member
        ZRANGE key 0 9
        ZRANGE key 0 -1 WITHSCORES
        ZREVRANGE key 0 9 WITHSCORES
        ZRANGEBYSCORE key number +inf LIMIT 0 10
        ZREVRANGEBYSCORE key number -inf LIMIT 0 10
        ZRANGESTORE spare key 0 middle
        ZPOPMIN key ; ZADD key 1{0#} new:{0#}
        ZPOPMAX key ; ZADD key number new:{0#}
        BZPOPMIN key 1 ; ZADD key 1{0#} new:{0#}
        BZPOPMAX key 1 ; ZADD key number new:{0#}
        ZMPOP 1 key MIN ; ZADD key 1{0#} new:{0#}
        BZMPOP 1 1 key MIN ; ZADD key 1{0#} new:{0#}
        ZREMRANGEBYSCORE key number number ; ZADD key number member
        ZADD key 1{0#} new:{0#} ; ZREMRANGEBYRANK key 0 0
        ZRANDMEMBER key 5 WITHSCORES
        ZSCAN key 0 COUNT 100
        COPY key spare REPLACE
        DUMP key
        RESTORE spare 0 dumped REPLACE
    """,
    data.MIXED_SORTED_SETS: """
        ZUNION 2 key key2 WITHSCORES
        ZINTER 2 key key2 WITHSCORES
        ZDIFF 2 key key2
        ZINTERCARD 2 key key2
        ZUNIONSTORE spare 2 key key2 WEIGHTS 1 2
        ZINTERSTORE spare 2 key key2
        ZDIFFSTORE spare 2 key key2
    """,
    data.WORD_LISTS: """
        ZRANGEBYLEX key [member:{0%} + LIMIT 0 10
        ZREVRANGEBYLEX key [member:{0%} - LIMIT 0 10
        ZLEXCOUNT key [member:{0%} +
        ZREMRANGEBYLEX key [member:{0%} [member:{0%} ; ZADD key 0 member
    """,
    data.PLACES: """
        GEOADD key 13.{1%} 52.{2%} member
        GEOPOS key member member2
        GEODIST key member member2 km
        GEOHASH key member
        GEOSEARCH key FROMLONLAT 13.5 52.5 BYRADIUS 20 km ASC WITHDIST
        GEOSEARCH key FROMMEMBER member BYBOX 30 30 km COUNT 10
        GEOSEARCHSTORE spare key FROMMEMBER member BYRADIUS 20 km
        GEORADIUS key 13.5 52.5 20 km WITHCOORD
        GEORADIUS_RO key 13.5 52.5 20 km
        GEORADIUSBYMEMBER key member 20 km COUNT 10
        GEORADIUSBYMEMBER_RO key member 20 km
    """,
    data.STREAMS: """
        XADD key * field value
        XADD key MAXLEN ~ count * field value
        XADD key * field value ; XTRIM key MAXLEN count
        XADD key next field value ; XDEL key next
        XADD key next field value ; XDELEX key IDS 1 next
        XLEN key
        XRANGE key - +
        XRANGE key id + COUNT 5
        XREVRANGE key + - COUNT 5
        XREAD COUNT 5 STREAMS key middle-id
        XSETID key next
        XINFO STREAM key
        XGROUP CREATE key other $ ; XGROUP DESTROY key other
        XGROUP CREATECONSUMER key group new ; XGROUP DELCONSUMER key group new
        XGROUP SETID key group id
        XCFGSET key IDMP-DURATION 100
        XIDMPRECORD key producer {0} id
        COPY key spare REPLACE
        DUMP key
        RESTORE spare 0 dumped REPLACE
    """,
    data.READ_STREAMS: """
        XADD key next f value ; XREADGROUP GROUP group me STREAMS key > ; XACK key group next
        XADD key next f v ; XREADGROUP GROUP group me STREAMS key > ; XACKDEL key group IDS 1 next
        XREADGROUP GROUP group reader COUNT 5 STREAMS key 0
        XPENDING key group
        XPENDING key group - + 10
        XCLAIM key group other 0 id
        XAUTOCLAIM key group other 0 id COUNT 5
        XNACK key group FAIL IDS 1 id ; XCLAIM key group reader 0 id JUSTID
        XINFO GROUPS key
        XINFO CONSUMERS key group
    """,
    data.FILTERS: """
        BF.ADD key {1}
        BF.MADD key five-members
        BF.INSERT key ITEMS five-members
        BF.EXISTS key member
        BF.MEXISTS key five-members
        BF.CARD key
        BF.INFO key
        BF.RESERVE spare 0.01 count ; DEL spare
        BF.SCANDUMP key 0
        BF.LOADCHUNK spare first-chunk
    """,
}
