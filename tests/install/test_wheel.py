"""Installs the package as pip builds it, into fresh environments outside the checkout.

They see the packages of the Python that runs this, which has the build's back end and the readers.
"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OFFLINE = ["--no-index", "--no-build-isolation", "--check-build-dependencies", "--no-cache-dir"]


class Pip(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.python = self.folder / "environment/bin/python"
        subprocess.run([sys.executable, "-m", "venv", "--system-site-packages",
                        self.folder / "environment"], check=True)

    def run_python(self, *words, **variables):
        return subprocess.run([self.python, "-B", *words], cwd=self.folder, text=True,
                              env=os.environ | {"PYTHONPATH": ""} | variables,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def output(self, *words, **variables):
        done = self.run_python(*words, **variables)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def check_installing(self, source):
        self.output("-m", "pip", "install", *OFFLINE, source)
        told = self.output("-c", "import weft; print(open('/proc/self/maps').read())")
        self.assertRegex(told, f"{self.folder}/environment/.*/libweft-read")
        [_] = self.folder.glob("environment/lib/*/site-packages/weft/py.typed")
        self.output("-m", "unittest", "test_frames",
                    PYTHONPATH=f"{ROOT}/tests/helpers:{ROOT}/tests/fleet")

    def test_a_wheel(self):
        self.output("-m", "pip", "wheel", *OFFLINE, ROOT)
        [wheel] = self.folder.glob("weft-*-py3-none-*.whl")
        self.check_installing(wheel)

    def test_a_git_url(self):
        if not (ROOT / ".git").exists():
            self.skipTest("this is no git checkout")
        head = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
        self.check_installing(f"git+{ROOT.as_uri()}@{head}")

    def test_missing_packages_are_named(self):
        done = self.run_python("-m", "pip", "wheel", *OFFLINE, ROOT,
                               PKG_CONFIG_LIBDIR=str(self.folder))
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stdout, "apt install libsqlite3-dev .* libdw-dev")
