"""What a released version stored opens whole. Each archive here is of one, and never changes.

To add that of a new format: HOLDFAST_ARCHIVE=tests/released/format-N.tar.gz tools/test -k released
"""

import json
import os
import tarfile
from pathlib import Path

import pytest

from harness.cli import succeeds
from released import sample

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.gz"))


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def write_archive(server, folder, path):
    sample.fill(server.client())
    (folder / "contents.json").write_text(json.dumps(sample.describe(server), indent=1))
    server.kill()
    with tarfile.open(path, "w:gz") as archive:
        archive.add(server.dir, "data", filter=anonymous)
        # After that, since a backup takes a snapshot.
        succeeds("backup", folder / "backup", node=server.start())
        for name in "backup", "contents.json":
            archive.add(folder / name, name, filter=anonymous)


@pytest.fixture(params=[*ARCHIVES, None], ids=lambda path: path.name if path else "this build")
def stored(request, start_server, tmp_path):
    """A folder with a killed server's `data`, its `backup`, and the `contents.json` of both."""
    path = request.param or Path(os.environ.get("HOLDFAST_ARCHIVE", tmp_path / "archive"))
    if request.param is None:
        write_archive(start_server(), tmp_path, path)
    with tarfile.open(path) as archive:
        archive.extractall(tmp_path / "stored")
    return tmp_path / "stored"


def contents_in(stored):
    return json.loads((stored / "contents.json").read_text())


def test_a_data_directory_opens_whole_and_can_be_stored_again(stored, start_server):
    server = start_server("--dir", stored / "data", "--threads", 3)
    assert sample.describe(server) == contents_in(stored)
    server.client().must("SAVE")
    assert sample.describe(server.restart()) == contents_in(stored)
    server.client().must("HDEL", "log:hash:600", "f599")
    assert sample.describe(server) != contents_in(stored)


def test_a_backup_restores_all_but_the_holders_of_locks(stored, make_server):
    server = make_server()
    succeeds("restore", stored / "backup", "--dir", server.dir)
    contents = contents_in(stored)
    del contents["snapshot lock"], contents["log lock"]
    assert sample.describe(server.start()) == contents
