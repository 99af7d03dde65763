"""Runs on_kubernetes.py. HOLDFAST_KUBERNETES_TESTS chooses its tests, as pytest's -k does."""

import os
from concurrent.futures import ThreadPoolExecutor

from deploy.programs import program, run_sandboxed


def test_the_chart_runs_under_real_controllers():
    program("kube-apiserver")
    program("haproxy")
    chosen = os.environ.get("HOLDFAST_KUBERNETES_TESTS")
    # They mostly wait, so they run side by side.
    selections = [chosen] if chosen else ["test_a_group", "test_a_cluster"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: run_sandboxed("on_kubernetes.py", "-k", each), selections))
