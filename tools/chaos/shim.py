"""Controls one node's wall clock and disk syncs, through the library built from shim.c."""

import os
import struct
from pathlib import Path

_CLOCK_OFFSET, _DISK_STALLED = range(2)
_FIELD = struct.Struct("q")


class Shim:
    def __init__(self, stem: Path, library: bytes) -> None:
        """Its files' names start with `stem`."""
        self._library = Path(f"{stem}-shim.so")
        self._library.write_bytes(library)
        self._controls = self._library.with_suffix(".controls")
        self._controls.write_bytes(bytes(2 * _FIELD.size))

    def environment(self) -> dict[str, str]:
        return {
            "LD_PRELOAD": str(self._library),
            "HOLDFAST_CHAOS_CONTROLS": str(self._controls),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def shift_clock(self, seconds: int) -> None:
        self._set(_CLOCK_OFFSET, seconds)

    def stall_disk(self, stalled: bool) -> None:
        self._set(_DISK_STALLED, stalled)

    def _set(self, index: int, value: int) -> None:
        with self._controls.open("r+b") as file:
            file.seek(index * _FIELD.size)
            file.write(_FIELD.pack(value))
