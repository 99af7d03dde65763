"""Runs other programs to their end without holding up the clients."""

import asyncio
from asyncio.subprocess import PIPE, STDOUT
from contextlib import suppress
from pathlib import Path

from .plan import SetupError


class ProgramError(SetupError):
    """A program ended with a status other than 0."""


async def run_program(*command: str | Path, stdin: str = "") -> str:
    """Returns what the program printed."""
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
    try:
        printed, _ = await process.communicate(stdin.encode())
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.kill()
        raise
    output = printed.decode(errors="replace").strip()
    if process.returncode != 0:
        raise ProgramError(f"`{' '.join(map(str, command))}` failed: {output}")
    return output
