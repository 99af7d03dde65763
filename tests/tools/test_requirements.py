"""Configuring names all that the build lacks, in one message."""

import os
import subprocess
from pathlib import Path

from harness import ROOT


def test_an_old_compiler_and_missing_or_old_libraries_make_one_error(tmp_path):
    modules = tmp_path / "pkgconfig"
    modules.mkdir()
    search = subprocess.check_output(["pkgconf", "--variable=pc_path", "pkg-config"], text=True)
    found = {
        pc.name: pc for folder in search.strip().split(":") for pc in Path(folder).glob("*.pc")
    }
    for name in found.keys() - {"rocksdb.pc", "jemalloc.pc"}:
        (modules / name).symlink_to(found[name])
    (modules / "jemalloc.pc").write_text("Name: jemalloc\nDescription: Old\nVersion: 4.5.0\n")
    as_gcc_11 = ["-DCMAKE_CXX_COMPILER=g++", "-DCMAKE_CXX_FLAGS=-U__GNUC__ -D__GNUC__=11"]

    result = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja", *as_gcc_11],
        env=os.environ | {"PKG_CONFIG_LIBDIR": str(modules), "PKG_CONFIG_PATH": ""},
        capture_output=True,
        text=True,
        check=False,
    )

    assert result.returncode == 1 and result.stderr.count("CMake Error") == 1, result.stderr
    compiler, *libraries = (
        line.strip() for line in result.stderr.splitlines() if "(Debian:" in line
    )
    assert compiler.startswith("GCC 12 or later: found 11.")
    assert libraries == [
        "rocksdb 7.8 or later: not found (Debian: librocksdb-dev)",
        "jemalloc 5.3 or later: found 4.5.0 (Debian: libjemalloc-dev)",
    ]
    assert "tools/setup build" in result.stderr
