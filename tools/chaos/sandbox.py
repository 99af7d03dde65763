"""Runs a scenario in a process with its own network, mounts and process IDs.

No packet can leave it, runs cannot collide, and the kernel removes every server, link and mount
when that process ends, however it ends.
"""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

from .cache.run import CacheRun
from .cluster.run import ClusterRun
from .plan import Plan, SetupError
from .report import Report
from .run import Run
from .scenarios import SCENARIOS
from .soak.run import SoakRun

_PACKAGES = {
    "ip": "iproute2",
    "nft": "nftables",
    "mount": "mount",
    "nsenter": "util-linux",
    "setpriv": "util-linux",
    "unshare": "util-linux",
}


def _search_path() -> str:
    return os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])


def sandbox_command() -> list[str]:
    """What to put before a command to run it in a sandbox."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    namespaces = ["--net", "--mount", "--pid", "--mount-proc"]
    return ["setpriv", "--pdeathsig", "KILL", "unshare", *user, *namespaces, "--kill-child"]


def require_sandbox() -> None:
    """Raises a SetupError that says what this machine lacks, if anything."""
    for program, package in _PACKAGES.items():
        if not shutil.which(program, path=_search_path()):
            raise SetupError(f"`{program}` is missing: install the package {package}")
    trial = subprocess.run(
        [*sandbox_command(), "true"], capture_output=True, text=True, check=False
    )
    if trial.returncode != 0:
        raise SetupError(
            f"cannot create namespaces ({trial.stderr.strip()}). Run as root (in a container: "
            "with --privileged), or allow unprivileged user namespaces"
        )


def run_in_sandbox(plan: Plan) -> Report:
    environment = os.environ | {
        "PATH": _search_path(),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    child = subprocess.run(
        [*sandbox_command(), sys.executable, "-P", "-m", f"{__package__}.sandbox"],
        input=pickle.dumps(plan),
        stdout=subprocess.PIPE,
        env=environment,
        check=False,
    )
    if child.returncode != 0:
        raise SetupError(f"the run of {plan.scenario} ended with status {child.returncode}")
    result: Report | SetupError = pickle.loads(child.stdout)
    if isinstance(result, SetupError):
        raise result
    return result


def _serve_parent() -> None:
    if os.getpid() != 1:
        sys.exit("this module changes mounts and routes, so only holdfast-chaos may start it")
    try:
        plan = pickle.load(sys.stdin.buffer)
        scenario = SCENARIOS[plan.scenario]
        usual = CacheRun if plan.cache_keys else Run
        kind = ClusterRun if scenario.move_faults else SoakRun if scenario.soak else usual
        pickle.dump(kind(plan).perform(), sys.stdout.buffer)
    except SetupError as error:
        pickle.dump(error, sys.stdout.buffer)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    _serve_parent()
