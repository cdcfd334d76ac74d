"""Drives a headless Chromium as a user would, through its DevTools protocol on a pair of pipes."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time

CHROMIUM = shutil.which("chromium")
PATIENCE = 120  # seconds; only so that a hang ends
FLAGS = ["--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
CTRL, SHIFT = 2, 8
NAMED_KEYS = {"Enter": 13, "Escape": 27, "Tab": 9, "ArrowLeft": 37, "ArrowUp": 38,
              "ArrowRight": 39, "ArrowDown": 40}
# A few frames pass with nothing to wait for.
SETTLED = """(async () => {
  for (let calm = 0; calm < 3; calm++) {
    await new Promise(requestAnimationFrame);
    if (document.querySelector("[aria-busy=true]")) calm = -1;
  }
})()"""


class Browser:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *FLAGS,
             *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={self.profile.name}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        self.received, self.calls, self.session, self.target = b"", 0, None, None
        self.errors, self.has_loaded = [], False

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        with self.process:
            pass
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.received:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
            more = ready and self.process.stdout.read(1 << 20)
            if not more:
                raise TimeoutError(f"Chromium does not answer: {self.errors}")
            self.received += more
        text, _, self.received = self.received.partition(b"\0")
        message = json.loads(text)
        method = message.get("method")
        if method == "Runtime.exceptionThrown" or (
                method == "Log.entryAdded" and message["params"]["entry"]["source"] == "security"):
            self.errors.append(message["params"])
        self.has_loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params}
        if not method.startswith(("Target.", "SystemInfo.")):
            message["sessionId"] = self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.calls:
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def new_tab(self, width=1280, height=800, theme="light", scale=1):
        if self.target:
            self.call("Target.closeTarget", targetId=self.target)
        self.target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=self.target,
                                 flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)
        self.set_theme(theme)

    def set_theme(self, theme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": theme}])

    def call_and_load(self, method, **params):
        self.has_loaded = False
        self.call(method, **params)
        while not self.has_loaded:
            self.receive()

    def load(self, address):
        self.call_and_load("Page.navigate", url=address)

    def reload(self):
        self.call_and_load("Page.reload")
        self.settle()

    def open(self, address, **tab):
        self.new_tab(**tab)
        self.load(address)
        self.settle()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["exceptionDetails"])
        return answer["result"].get("value")

    def settle(self):
        self.value(SETTLED)

    def wait_for(self, expression):
        deadline = time.monotonic() + PATIENCE / 4
        while not (found := self.value(expression)):
            if time.monotonic() > deadline:
                raise TimeoutError(expression)
            time.sleep(0.02)
        return found

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          ".map((one) => one.textContent)")

    def bounds(self, selector, text=None):
        """Of the first that matches, and has that text. It is scrolled into view."""
        return self.value(f"""(() => {{
            const one = [...document.querySelectorAll({json.dumps(selector)})]
              .find(({{ textContent }}) => textContent === ({json.dumps(text)} ?? textContent));
            if (!one.closest(".screen")) one.scrollIntoView({{ block: "nearest" }});
            return one.getBoundingClientRect().toJSON(); }})()""")

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def drag(self, start, end, modifiers=0):
        held = {"button": "left", "modifiers": modifiers}
        self.mouse("Moved", *start)
        self.mouse("Pressed", *start, clickCount=1, **held)
        self.mouse("Moved", *end, buttons=1, **held)
        self.mouse("Released", *end, clickCount=1, **held)
        self.settle()

    def click_at(self, x, y):
        self.drag((x, y), (x, y))

    def double_click_at(self, x, y, is_slow=False):
        """Unless it is slow, the page has no time in between to get an answer."""
        for count in 1, 2:
            if is_slow:
                self.settle()
            for kind in "Pressed", "Released":
                self.mouse(kind, x, y, clickCount=count, button="left")
        self.settle()

    def click(self, selector, text=None):
        box = self.bounds(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + min(box["height"] / 2, 10))

    def wheel(self, x, y, down=0, right=0, modifiers=0):
        self.mouse("Wheel", x, y, deltaX=right, deltaY=down, modifiers=modifiers)
        self.settle()

    def press(self, *keys, modifiers=0):
        for key in keys:
            event = {"key": key, "modifiers": modifiers,
                     "code": f"Key{key.upper()}" if len(key) == 1 and key.isalpha() else key,
                     "windowsVirtualKeyCode": NAMED_KEYS.get(key, 0)}
            text = {"Enter": "\r"}.get(key, "" if key in NAMED_KEYS else key)
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
            self.settle()

    def type(self, text):
        """In place of what the field with the focus has."""
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
