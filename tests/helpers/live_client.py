"""Asks the server of a timeline that is followed what its page would."""

import http.client
import json
from urllib.parse import urlsplit

from following import wait_until
from support import TIMEOUT

NEVER = 2**62


class Client:
    def __init__(self, test, address):
        self.test, self.address = test, urlsplit(address)

    def request(self, route, body="", prefix=None, **headers):
        connection = http.client.HTTPConnection(self.address.netloc, timeout=TIMEOUT)
        try:
            connection.request("POST", (prefix or self.address.path) + route, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def ask(self, route, body=""):
        status, text = self.request(route, body)
        self.test.assertEqual(status, 200, text)
        return json.loads(text)

    def wait_for_events(self, count):
        wait_until(lambda: self.ask("news", f"{count - 1} {NEVER} {NEVER}")["events"] >= count)

    def wait_for_stage(self, stage):
        wait_until(lambda: self.ask("news", f"{NEVER} {NEVER} {stage - 1}")["stage"] >= stage)

    def edition(self, length=0):
        return self.ask("edition", str(length))

    def rows(self, edition, sql):
        return [tuple(value["real"] if isinstance(value, dict) else value for value in row)
                for row in self.ask(f"{edition['number']}/query", sql)["rows"]]
