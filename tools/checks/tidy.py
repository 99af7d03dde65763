"""clang-tidy on every core."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks.includes import LAYERS

DIAGNOSTIC_START = re.compile(r"^(?=\S.*: (?:error|warning): )", re.MULTILINE)


def tidy(files: list[str]) -> bool:
    """Run from the root. A header is checked through the source files that include it."""
    compiled = _prepare_build()
    sources = [file for file in files if Path(file).resolve() in compiled]
    # The slowest first, so that no core idles at the end. Size is a fair guess.
    sources.sort(key=os.path.getsize, reverse=True)
    seen: set[str] = set()
    passed = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for result in pool.map(_run, sources):
            if result.returncode == 0:
                continue
            passed = False
            for diagnostic in DIAGNOSTIC_START.split(result.stdout or result.stderr):
                if (headline := diagnostic.partition("\n")[0]) not in seen:
                    seen.add(headline)
                    print(diagnostic, end="", flush=True)
    return passed


def _prepare_build() -> set[Path]:
    """Makes the compilation database and the generated headers, and returns what is compiled."""
    if not Path("build/build.ninja").exists():
        _output("cmake", "--preset", "release")
    _output("ninja", "-C", "build", "build.ninja")
    targets = _output("ninja", "-C", "build", "-t", "targets", "all")
    if generated := re.findall(r"^([^/\n].*\.h): CUSTOM_COMMAND$", targets, re.MULTILINE):
        _output("ninja", "-C", "build", *generated)
    database = json.loads(Path("build/compile_commands.json").read_bytes())
    return {Path(entry["file"]).resolve() for entry in database}


def _output(*command: str) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{result.stdout}{' '.join(command)} failed")
    return result.stdout


def _run(source: str) -> subprocess.CompletedProcess[str]:
    ours = f"^{re.escape(os.getcwd())}/({'|'.join(LAYERS)}|tools|tests)/"
    command = ["clang-tidy", "-p", "build", "--quiet", f"--header-filter={ours}", source]
    command.append("--extra-arg=-Wno-unknown-warning-option")
    return subprocess.run(command, capture_output=True, text=True, errors="replace")
