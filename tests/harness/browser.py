"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import base64
import contextlib
import http.client
import json
import os
import shutil
import subprocess

from harness.ports import ReservedPort
from harness.waiting import PATIENCE, wait_until

# It is to talk to nothing but the page's server.
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Browser:
    def __init__(self):
        self._port = ReservedPort()
        self._path = ""
        self._driver = subprocess.Popen(
            ["chromedriver", f"--port={self._port.number}"], stdout=subprocess.DEVNULL
        )

    def start(self):
        def listens():
            with contextlib.suppress(ConnectionRefusedError):
                return self._send("GET", "/status")["ready"]

        wait_until(listens, "ChromeDriver")
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": FLAGS},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        session = self._send("POST", "/session", capabilities={"alwaysMatch": wanted})
        self._path = f"/session/{session['sessionId']}"

    def close(self):
        try:
            if self._path:
                self._send("DELETE", "")
        finally:
            self._driver.terminate()
            self._driver.wait()
            self._port.release()

    def open(self, url):
        self._send("POST", "/url", url=url)

    def run(self, script, *arguments):
        return self._send("POST", "/execute/sync", script=script, args=arguments)

    def text(self, selector):
        """What is visible of the first element that matches."""
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def wait_for(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def type(self, selector, text):
        found = self._send("POST", "/element", using="css selector", value=selector)
        (element,) = found.values()
        self._send("POST", f"/element/{element}/value", text=text)

    def console(self):
        """The messages since the last call."""
        return [entry["message"] for entry in self._send("POST", "/se/log", type="browser")]

    def devtools(self, command, **parameters):
        return self._send("POST", "/goog/cdp/execute", cmd=command, params=parameters)

    def screenshot(self):
        return base64.b64decode(self._send("GET", "/screenshot"))

    def _send(self, method, path, **body):
        link = http.client.HTTPConnection("127.0.0.1", self._port.number, 2 * PATIENCE)
        with contextlib.closing(link):
            link.request(method, self._path + path, json.dumps(body) if body else None)
            response = link.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value
