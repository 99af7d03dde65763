"""The command line of holdfast-chaos."""

import argparse
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from .page import render_page
from .plan import Latency, Plan, SetupError
from .report import Invocation, Report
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
        "exit status: 0 clean, 1 a check failed, 2 could not run, 130 interrupted",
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
    add(
        "--cache-keys",
        type=_between(100_000, 100_000_000),
        default=0,
        metavar="N",
        help="make the group a full cache of about N keys under pipelined load, and judge "
        "its memory, recovery and hit rate too",
    )
    add(
        "--max-recovery",
        type=_between(1, 3600),
        metavar="N",
        help="seconds in which a cache's member must be useful after a repair "
        "(default: 15, or 45 on Redis, and 3 for each million keys)",
    )
    for flag, default, lowest, highest, meaning in (
        ("--duration", 60, 0, 86400, "seconds in which new faults start, per scenario"),
        ("--rate", 300, 10, 100_000, "operations per second, over all clients"),
        ("--keys", 1000, 0, 10_000_000, "idle keys, to give snapshots work"),
        ("--cache-rate", 10_000, 1000, 1_000_000, "commands per second to the cache"),
        ("--delay", 0, 0, 200, "milliseconds of a round trip between sites"),
        ("--jitter", 0, 0, 100, "milliseconds that chance adds to it, at most"),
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


def _describe(options: argparse.Namespace, server: Path, names: list[str]) -> Invocation:
    words = ["holdfast-chaos", *sys.argv[1:]]
    if not any(word.startswith("--seed") for word in words):
        words += ["--seed", str(options.seed)]
    printed = subprocess.run([server, "--version"], capture_output=True, text=True, check=False)
    version = printed.stdout.partition("\n")[0].partition(" sha=")[0] or server.name
    return Invocation(
        shlex.join(words), version, f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC", names
    )


def _run(options: argparse.Namespace, names: list[str]) -> int:
    server = _find_server(options)
    require_sandbox()
    out = _make_output_directory(options.out)
    page = out / "report.html"
    invocation = _describe(options, server, names)
    page.write_text(render_page(invocation, []), encoding="utf-8")
    print(f"Testing {invocation.version} on {invocation.date}: {invocation.command}")
    print(f"Logs go to {out}", flush=True)

    recovery = SYSTEMS[options.against].max_recovery + 3 * options.cache_keys / 1e6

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
            max_recovery=options.max_recovery or recovery,
            cache_keys=options.cache_keys,
            cache_rate=options.cache_rate,
            latency=Latency(options.delay, options.jitter),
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
        page.write_text(render_page(invocation, reports), encoding="utf-8")
        print(result.text(), flush=True)
    clean = sum(report.clean for report in reports)
    print(f"{clean} of {len(names)} scenarios clean." + (f" Report: {page}" if reports else ""))
    if clean < len(reports):
        return _VIOLATED
    return _CLEAN if clean == len(names) else _COULD_NOT_RUN


def main() -> None:
    parser = _parser()
    options = parser.parse_intermixed_args()
    anything = options.against == "holdfast" and not options.cache_keys
    possible = [name for name, each in SCENARIOS.items() if anything or not each.is_special]
    for name in options.scenarios:
        if name not in (*SCENARIOS, "all"):
            parser.error(f"there is no scenario {name!r}; --help lists them")
        if name not in (*possible, "all"):
            parser.error(f"{name} runs on Holdfast only, and without --cache-keys")
    names = list(dict.fromkeys(possible if "all" in options.scenarios else options.scenarios))
    try:
        sys.exit(_run(options, names))
    except (SetupError, OSError) as error:
        print(f"holdfast-chaos: {error}", file=sys.stderr)
        sys.exit(_COULD_NOT_RUN)
    except KeyboardInterrupt:
        print(
            "holdfast-chaos: interrupted, so the report is incomplete", file=sys.stderr, flush=True
        )
        # Waits for no worker thread: each sandbox dies with this process.
        os._exit(_INTERRUPTED)
