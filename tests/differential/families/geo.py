from differential import Family
from differential.draw import Key

family = Family()

# Points gather at these: a city, the origin, the date line, and the far north and south.
PLACES = ((13.4, 38.1), (0, 0), (179.9, -16.5), (-40, 70), (100, -84))
UNITS = {"M": 1, "KM": 1000, "FT": 0.3048, "MI": 1609.34}


def key(d):
    """Never an ordinary sorted set, whose members would tie for distance, in no defined order."""
    return Key("string:0" if d.chance(0.04) else f"geo:{d.randrange(3)}")


def destination(d):
    return Key(d.one("found:0", "found:1", "list:0"))


def member(d):
    return f"p{d.randrange(d.one(8, 400))}"


def point(d):
    longitude, latitude = d.choice(PLACES)
    spread = d.one(0.001, 0.1, 1, 1, 60)
    longitude = (longitude + d.uniform(-spread, spread) + 180) % 360 - 180
    return [longitude, max(-85.05112878, min(latitude + d.uniform(-spread, spread), 85.05112878))]


def lengths(d, count):
    unit = d.choice(list(UNITS))
    return [[10 ** d.uniform(1, 7.6) / UNITS[unit] for _ in range(count)], unit]


def area(d):
    centre = d.one(["FROMMEMBER", member(d)], ["FROMLONLAT", point(d)])
    outline = d.one(["BYRADIUS", lengths(d, 1)], ["BYBOX", lengths(d, 2)])
    return d.options(centre, outline, chance=0.97)


def selection(d):
    return d.options(d.one("ASC", "DESC"), ["COUNT", d.count(), d.maybe("ANY")], chance=0.4)


def extras(d, chance=0.4):
    return d.options("WITHCOORD", "WITHDIST", "WITHHASH", chance=chance)


def radius_options(d, store_chance):
    if not d.chance(store_chance):
        return [lengths(d, 1), selection(d), extras(d)]
    store = d.many(lambda: [d.one("STORE", "STOREDIST"), destination(d)], 1, 2)
    return [lengths(d, 1), store, selection(d), extras(d, 0.03)]


@family.command("GEOADD", weight=4)
def _(d):
    points = d.many(lambda: [point(d), member(d)], 1, d.one(2, 2, 2, 80))
    return [key(d), d.options("NX", "XX", "CH", chance=0.15), points]


@family.command("GEOSEARCHSTORE")
def _(d):
    return [destination(d), key(d), area(d), selection(d), d.maybe("STOREDIST"), extras(d, 0.03)]


family.add("DEL", key, weight=0.1)
family.add(["GEOPOS", "GEOHASH"], lambda d: [key(d), d.many(lambda: member(d), 0)])
family.add("GEODIST", lambda d: [key(d), member(d), member(d), d.maybe(d.choice(list(UNITS)))])
family.add("GEOSEARCH", lambda d: [key(d), area(d), selection(d), extras(d)], weight=4)
family.add("GEORADIUS", lambda d: [key(d), point(d), radius_options(d, 0.5)])
family.add("GEORADIUS_RO", lambda d: [key(d), point(d), radius_options(d, 0.05)])
family.add("GEORADIUSBYMEMBER", lambda d: [key(d), member(d), radius_options(d, 0.5)])
family.add("GEORADIUSBYMEMBER_RO", lambda d: [key(d), member(d), radius_options(d, 0.05)])
family.add("ZRANGE", lambda d: [destination(d), 0, -1, "WITHSCORES"])
