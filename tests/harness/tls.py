"""Certificates that are made on the spot, and a server that speaks only TLS."""

import ctypes
import itertools
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.server import Server

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
# Python 3.13 insists on it.
SIGNS = "keyUsage=critical,keyCertSign"
_clear_errors = ctypes.CDLL("libcrypto.so.3").ERR_clear_error


class _Socket(ssl.SSLSocket):
    """Python blames one socket's reset on the next that has to wait: python/cpython#148594."""

    def read(self, *arguments):
        _clear_errors()
        return super().read(*arguments)

    def send(self, *arguments):
        _clear_errors()
        return super().send(*arguments)


def openssl(*words, given=None):
    done = subprocess.run(["openssl", *map(str, words)], input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@dataclass(frozen=True)
class Pair:
    cert: Path
    key: Path

    def flags(self, prefix="--tls-"):
        return [f"{prefix}cert-file", self.cert, f"{prefix}key-file", self.key]


class Authority:
    """`root` is the file to trust. With a `parent`, it is an intermediate authority."""

    def __init__(self, folder, name="authority", parent=None):
        self._folder = Path(folder) / name
        self._folder.mkdir()
        self._numbers = itertools.count()
        if parent is None:
            self._own = Pair(self._folder / "ca.crt", self._folder / "ca.key")
            files = ("-keyout", self._own.key, "-out", self._own.cert, "-addext", SIGNS)
            openssl("req", "-x509", *NEW_KEY, "-nodes", "-subj", f"/CN={name}", *files)
        else:
            self._own = parent.issue(name, extension="basicConstraints=critical,CA:TRUE")
        self.root = parent.root if parent else self._own.cert

    def issue(self, name, hosts="IP:127.0.0.1", days=2, passphrase=None, extension=None):
        stem = self._folder / str(next(self._numbers))
        pair = Pair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        request = ["req", "-new", *NEW_KEY, "-subj", f"/CN={name}", "-keyout", pair.key]
        request += ["-passout", f"pass:{passphrase}"] if passphrase else ["-nodes"]
        request += ["-addext", f"subjectAltName={hosts}"]
        request += ["-addext", extension] if extension else []
        request += ["-addext", SIGNS] if "CA:TRUE" in (extension or "") else []
        sign = ["x509", "-req", "-CA", self._own.cert, "-CAkey", self._own.key, "-days", days]
        signed = openssl(*sign, "-copy_extensions", "copy", given=openssl(*request))
        chain = b"" if self._own.cert == self.root else self._own.cert.read_bytes()
        pair.cert.write_bytes(signed + chain)
        return pair

    def context(self, pair=None):
        """For a client that trusts this authority, and shows `pair`."""
        context = ssl.create_default_context(cafile=self.root)
        context.sslsocket_class = _Socket
        if pair is not None:
            context.load_cert_chain(pair.cert, pair.key)
        return context


class TlsServer(Server):
    """`port` is its TLS port, and it has no other for clients."""

    def __init__(self, folder, *flags, authority, pair, **options):
        super().__init__(folder, **options)
        self.flags += ["--port", 0, "--tls-port", self.port, *pair.flags()]
        self.flags += ["--tls-ca-cert-file", authority.root, *flags]
        self.tls = authority.context(pair)
