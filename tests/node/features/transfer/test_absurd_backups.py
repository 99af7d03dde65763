"""Backups whose checksums are right, and whose contents no node would have written."""

import ctypes
import ctypes.util
import struct

import pytest

from harness import slot_of
from harness.cli import fails, succeeds

END_OF_9999_MS = 253_402_300_799_999
HIGHEST_COUNTER = (2**63 - 1) // 2 * 3 // 2
SET_STRING, PATCH_STRING, DELETE = 1, 2, 3
FENCING_DB, LOWEST_DB = -3, -8
NEVER = b"\0"
# The name of slot 0's fencing counter: the last such pair of bytes.
TAGS = (b"{%b}" % pair.to_bytes(2) for pair in reversed(range(1 << 16)))
COUNTER = next(tag for tag in TAGS if tag.count(b"}") == 1 and slot_of(tag) == 0)


def xxh3(data, seed):
    function = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits_withSeed
    function.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    function.restype = ctypes.c_uint64
    return function(data, len(data), seed)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def signed(number):
    return varint(2 * number if number >= 0 else -2 * number - 1)


def sized(data):
    return varint(len(data)) + data


def effect(kind, payload, db=0, key=b"k"):
    front = struct.pack("<BH", kind, slot_of(key)) + varint(db - LOWEST_DB) + sized(key)
    return front + struct.pack("<I", len(payload)) + payload


def counter(value):
    return effect(SET_STRING, NEVER + signed(value), FENCING_DB, COUNTER)


def backup(folder, chunk=None, unix_ms=1_700_000_000_000):
    chunk = chunk or effect(SET_STRING, NEVER + b"v")
    piece = b"\x10" + varint(len(chunk)) + b"\x22" + sized(chunk)  # A stored::Piece.
    data, chained = b"HOLDFAST BACKUP 1\n", 0
    for frame in signed(unix_ms) + sized(b"0-16383"), piece, b"":
        chained = xxh3(frame, chained)
        data += struct.pack("<I", len(frame)) + frame + struct.pack("<Q", chained)
    (folder / "backup").write_bytes(data)
    return folder / "backup"


def assert_refused(path, cause):
    assert cause in fails("restore", path, "--check")
    assert cause in fails("restore", path, "--dir", path.parent / "restored")
    assert not list((path.parent / "restored").iterdir())


@pytest.mark.parametrize("unix_ms", [-(2**63), -1, END_OF_9999_MS + 1, 2**63 - 1])
def test_a_time_that_would_overflow_is_refused(tmp_path, unix_ms):
    assert_refused(backup(tmp_path, unix_ms=unix_ms), "does not say when it was taken")


@pytest.mark.parametrize("value", [HIGHEST_COUNTER + 1, 2**63 - 1])
def test_a_fencing_counter_that_would_overflow_is_refused(tmp_path, value):
    assert_refused(backup(tmp_path, counter(value)), "fencing counter that is out of range")


@pytest.mark.parametrize("unix_ms", [0, END_OF_9999_MS])
def test_tokens_go_on_growing_from_the_highest_counter(make_server, tmp_path, unix_ms):
    server = make_server()
    chunk = counter(HIGHEST_COUNTER) + effect(SET_STRING, NEVER + b"v")
    succeeds("restore", backup(tmp_path, chunk, unix_ms), "--dir", server.dir)
    client = server.start().client()
    assert client("GET", "k") == b"v"
    assert client("LOCK.ACQUIRE", COUNTER, "owner", 1000) > HIGHEST_COUNTER


@pytest.mark.parametrize(
    "chunk",
    [effect(PATCH_STRING, varint(4_000_000_000) + b"x"), effect(DELETE, b"")],
    ids=["a patch 4 GB into a string", "a deletion"],
)
def test_an_effect_that_no_snapshot_holds_is_refused(tmp_path, chunk):
    assert_refused(backup(tmp_path, chunk), "the snapshot is malformed")
