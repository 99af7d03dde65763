"""clang-tidy on every core."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from checks.batches import batches_of
from checks.includes import LAYERS

DIAGNOSTIC_START = re.compile(r"^(?=\S.*: (?:error|warning): )", re.MULTILINE)


def tidy(files: list[str]) -> bool:
    """Run from the root. A header is checked through the source files that include it."""
    flags = _prepare_build()
    by_flags: dict[str, dict[str, str]] = {}
    for file in files:
        if (path := Path(file).resolve()) in flags:
            by_flags.setdefault(flags[path], {})[file] = path.read_text(errors="replace")
    # Most of the time goes to system headers, so files are checked together first.
    batches = [batch for texts in by_flags.values() for batch in batches_of(texts)]
    # The slowest first, so that no core idles at the end. Size is a fair guess.
    batches.sort(key=lambda batch: sum(map(os.path.getsize, batch)), reverse=True)
    seen: set[str] = set()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for failure in chain.from_iterable(pool.map(_failures, batches)):
            for diagnostic in DIAGNOSTIC_START.split(failure):
                if (headline := diagnostic.partition("\n")[0]) not in seen:
                    seen.add(headline)
                    print(diagnostic, end="", flush=True)
    return not seen


def _failures(batch: list[str]) -> list[str]:
    """A fault counts only if a file has it alone."""
    result = _run(batch)
    if result.returncode == 0:
        return []
    if len(batch) == 1:
        return [result.stdout or result.stderr]
    return [failure for file in batch for failure in _failures([file])]


def _prepare_build() -> dict[Path, str]:
    """Makes the compilation database and the generated headers, and returns each file's flags."""
    if not Path("build/build.ninja").exists():
        _output("cmake", "--preset", "release")
    _output("ninja", "-C", "build", "build.ninja")
    targets = _output("ninja", "-C", "build", "-t", "targets", "all")
    if generated := re.findall(r"^([^/\n].*\.h): CUSTOM_COMMAND$", targets, re.MULTILINE):
        _output("ninja", "-C", "build", *generated)
    database = json.loads(Path("build/compile_commands.json").read_bytes())
    return {Path(e["file"]).resolve(): e["command"].partition(" -o ")[0] for e in database}


def _output(*command: str) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{result.stdout}{' '.join(command)} failed")
    return result.stdout


def _run(batch: list[str]) -> subprocess.CompletedProcess[str]:
    *included, source = batch
    ours = f"^{re.escape(os.getcwd())}/({'|'.join(LAYERS)}|tools|tests)/"
    command = ["clang-tidy", "-p", "build", "--quiet", f"--header-filter={ours}", source]
    command.append("--extra-arg=-Wno-unknown-warning-option")
    command += [f"--extra-arg=-include{os.path.abspath(file)}" for file in included]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")
