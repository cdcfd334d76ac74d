"""Drives a headless Firefox through Marionette, on a port of the loopback that Firefox chooses."""

import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from following import wait_until

PREFERENCES = {"marionette.port": 0, "network.proxy.type": 0, "network.dns.disabled": True,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False}


class Firefox:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        folder = Path(self.profile.name)
        (folder / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--profile", folder, "--width", "1280",
             "--height", "900"], env=os.environ | {"HOME": str(folder)}, start_new_session=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        port = folder / "MarionetteActivePort"
        wait_until(lambda: port.exists() and port.read_text(), lambda: "Firefox does not start")
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as link:
            self.stream = link.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.stream.close()
        self.profile.cleanup()

    def receive(self):
        size = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(size)))

    def call(self, command, **parameters):
        text = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(text), text))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error}")
        return result

    def value(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def act(self, kind, *actions):
        self.call("WebDriver:PerformActions",
                  actions=[{"type": kind, "id": kind, "actions": actions}])

    def type(self, keys):
        self.act("key", *({"type": way, "value": key} for key in keys
                          for way in ("keyDown", "keyUp")))

    def click(self, selector):
        box = self.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        self.act("pointer", {"type": "pointerMove", "x": int(box["x"]) + 5, "y": int(box["y"]) + 5},
                 {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})
