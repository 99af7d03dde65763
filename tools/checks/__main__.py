"""Runs each checker on the files that it understands, and fails if any of them does."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from checks.includes import include_faults
from checks.layers import layer_faults
from checks.names import name_faults
from checks.tidy import tidy
from testbed.dependencies import carry_on_without

ROOT = Path(__file__).resolve().parents[2]
CPP = (".cc", ".h")


def project_files() -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.check_output(command, text=True).split("\0")
    return sorted({file for file in listed if os.path.isfile(file)})


def is_script(file: str, interpreter: bytes) -> bool:
    with open(file, "rb") as stream:
        line = stream.readline(100)
    return line.startswith(b"#!") and interpreter in line


def program(*command: str) -> Callable[[list[str]], bool]:
    return lambda files: subprocess.run([*command, *files]).returncode == 0


def rules(files: list[str]) -> bool:
    texts = {f: Path(f).read_text(errors="replace") for f in project_files() if f.endswith(CPP)}
    found = [*include_faults(texts), *layer_faults(texts), *name_faults(texts)]
    faults = [f"{path}: {message}" for path, message in found if path in files]
    for fault in faults:
        print(fault)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/lint", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out clang-tidy")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; by default, all")
    options = parser.parse_args()
    wanted = [path.resolve() for path in options.paths] or [ROOT]
    os.chdir(ROOT)
    everything = project_files()
    files: list[str] = []
    for path in wanted:
        found = [file for file in everything if (ROOT / file).is_relative_to(path)]
        if not found:
            parser.error(f"the project has no file at {path}")
        files += [file for file in found if file not in files]

    cpp = [file for file in files if file.endswith(CPP)]
    python = [file for file in files if file.endswith(".py")]
    typed = [file for file in python if not file.startswith("tests/")]
    checkers = [
        ("clang-format", program("clang-format", "--dry-run", "--Werror"), cpp),
        ("includes, layers and type names", rules, cpp),
        ("shellcheck", program("shellcheck"), [file for file in files if is_script(file, b"sh")]),
        ("mypy", program(sys.executable, "-m", "mypy", "--no-error-summary"), typed),
    ]
    if shutil.which("ruff"):
        checkers.append(("ruff check", program("ruff", "check", "--quiet"), python))
        checkers.append(("ruff format", program("ruff", "format", "--diff", "--quiet"), python))
    else:
        carry_on_without("ruff")
        print("ruff is not installed, so the style of Python files goes unchecked.")
    if not options.quick:
        checkers.append(("clang-tidy", tidy, cpp))

    failed = [name for name, check, its_files in checkers if its_files and not check(its_files)]
    print(f"Failed: {', '.join(failed)}" if failed else f"{len(files)} files are clean.")
    return 1 if failed else 0


sys.exit(main())
