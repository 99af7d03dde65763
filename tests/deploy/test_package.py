"""Runs on_debian.py."""

from deploy.programs import run, run_sandboxed
from harness import BUILD_DIR


def test_the_deb_installs_and_serves():
    run_sandboxed("on_debian.py")


def test_cmake_installs_programs_that_run(tmp_path):
    run("cmake", "--install", BUILD_DIR / "deploy", "--prefix", tmp_path)
    for name in ("holdfast", "holdfast-server", "holdfast-chaos"):
        assert name in run(tmp_path / "bin" / name, "--help", cwd="/")
    assert (tmp_path / "lib/systemd/system/holdfast.service").exists()
