"""The command line of holdfast-chaos."""

import argparse
import os
import secrets
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .page import render_page
from .plan import Plan, SetupError
from .report import Report
from .sandbox import require_sandbox, run_in_sandbox
from .scenarios import SCENARIOS
from .systems import SYSTEMS

_CLEAN, _VIOLATED, _COULD_NOT_RUN, _INTERRUPTED = 0, 1, 2, 130


def _between(lowest: int, highest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise argparse.ArgumentTypeError(f"must be from {lowest} to {highest}")
        return int(text)

    return integer


def _parser() -> argparse.ArgumentParser:
    rows = "".join(f"  {name:15}{scenario.summary}\n" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="holdfast-chaos",
        description="Runs a replica group or a cluster under faults, in a private network, and\n"
        "checks what its clients saw.",
        epilog=f"scenarios:\n{rows}  {'all':15}each of these in turn\n\n"
        "exit status: 0 clean, 1 a check failed, 2 could not run",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("scenarios", nargs="*", default=["mixed"], metavar="SCENARIO", help="default: mixed")
    add("--against", choices=SYSTEMS, default="holdfast", help="default: holdfast")
    add("--server", metavar="PATH", help="default: holdfast-server beside this, or redis-server")
    add("--server-args", type=shlex.split, default=[], metavar="'ARGS'", help="for every server")
    add("--seed", type=int, default=secrets.randbelow(10**6), metavar="N", help="default: random")
    add("--out", type=Path, metavar="DIR", help="new or empty (default: a temporary folder)")
    add("--nodes", type=int, choices=(3, 5), default=3, help="default: 3")
    for flag, default, lowest, highest, meaning in (
        ("--duration", 60, 0, 86400, "seconds in which new faults start, per scenario"),
        ("--rate", 300, 10, 100_000, "operations per second, over all clients"),
        ("--keys", 1000, 0, 10_000_000, "idle keys, to give snapshots work"),
        ("--threads", 2, 1, 64, "shards of each Holdfast node"),
        ("--burn", 0, 0, 256, "busy processes that compete for the cores"),
        ("--max-outage", 30, 1, 3600, "seconds without a primary that fail the run"),
        ("--jobs", 1, 1, 32, "scenarios at a time"),
    ):
        described = f"{meaning} (default: {default})"
        add(flag, type=_between(lowest, highest), default=default, metavar="N", help=described)
    return parser


def _find_server(options: argparse.Namespace) -> Path:
    beside = str(Path(sys.argv[0]).resolve().with_name("holdfast-server"))
    wanted = options.server or (beside if options.against == "holdfast" else "redis-server")
    found = shutil.which(wanted)
    if found is None:
        raise SetupError(f"there is no program {wanted}; name the server with --server")
    return Path(found).absolute()


def _make_output_directory(out: Path | None) -> Path:
    if out is None:
        return Path(tempfile.mkdtemp(prefix="holdfast-chaos-"))
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise SetupError(f"{out} is not empty")
    return out.resolve()


def _run(options: argparse.Namespace, names: list[str]) -> int:
    server = _find_server(options)
    require_sandbox()
    out = _make_output_directory(options.out)
    page = out / "report.html"
    print(f"Seed {options.seed}. Logs go to {out}", flush=True)

    def attempt(name: str) -> Report | SetupError:
        plan = Plan(
            scenario=name,
            against=options.against,
            server=server,
            server_args=tuple(options.server_args),
            directory=out / name,
            seed=options.seed,
            duration=options.duration,
            rate=options.rate,
            nodes=options.nodes,
            threads=options.threads,
            keys=options.keys,
            burn=options.burn,
            max_outage=options.max_outage,
        )
        plan.directory.mkdir()
        try:
            return run_in_sandbox(plan)
        except SetupError as error:
            return SetupError(f"{name}: {error}")

    reports = []
    for result in ThreadPoolExecutor(options.jobs).map(attempt, names):
        if isinstance(result, SetupError):
            print(f"holdfast-chaos: {result}", file=sys.stderr)
            continue
        reports.append(result)
        print(result.text(), flush=True)
        page.write_text(render_page(reports), encoding="utf-8")
    clean = sum(report.clean for report in reports)
    print(f"{clean} of {len(names)} scenarios clean." + (f" Report: {page}" if reports else ""))
    if clean < len(reports):
        return _VIOLATED
    return _CLEAN if clean == len(names) else _COULD_NOT_RUN


def main() -> None:
    parser = _parser()
    options = parser.parse_intermixed_args()
    holdfast = options.against == "holdfast"
    possible = [name for name, each in SCENARIOS.items() if holdfast or not each.holdfast_only]
    for name in options.scenarios:
        if name not in (*SCENARIOS, "all"):
            parser.error(f"there is no scenario {name!r}; --help lists them")
        if name not in (*possible, "all"):
            parser.error(f"{name} runs on Holdfast only")
    names = list(dict.fromkeys(possible if "all" in options.scenarios else options.scenarios))
    try:
        sys.exit(_run(options, names))
    except (SetupError, OSError) as error:
        print(f"holdfast-chaos: {error}", file=sys.stderr)
        sys.exit(_COULD_NOT_RUN)
    except KeyboardInterrupt:
        # Waits for no worker thread: each sandbox dies with this process.
        os._exit(_INTERRUPTED)
