"""Runs on_kubernetes.py. HOLDFAST_KUBERNETES_TESTS chooses its tests, as pytest's -k does."""

import os

from deploy.programs import program, run_sandboxed


def test_the_chart_runs_under_real_controllers():
    program("kube-apiserver")
    program("haproxy")
    run_sandboxed("on_kubernetes.py", "-k", os.environ.get("HOLDFAST_KUBERNETES_TESTS", "not long"))
