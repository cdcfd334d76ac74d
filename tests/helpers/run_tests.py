"""Runs one module's tests for CTest: `run_tests.py MODULE FOLDER`.

CTest has one outcome for a whole module, which is "skipped" only if all its tests were. So each
skipped test is also written to a file in the folder, from which `make test` lists them.
"""

import sys
import unittest
from pathlib import Path

ALL_SKIPPED = 77

module, folder = sys.argv[1], Path(sys.argv[2])
result = unittest.main(module, argv=[module], verbosity=2, exit=False).result
folder.mkdir(exist_ok=True)
(folder / module).write_text("".join(f"Skipped: {test.id()}: {reason}\n"
                                     for test, reason in result.skipped))
if not result.wasSuccessful():
    sys.exit(1)
# A class that skips as it is set up, and a subtest, are not counted among the tests that were run.
whole = [test for test, _ in result.skipped if type(test).__module__ == module]
sys.exit(ALL_SKIPPED if len(whole) == result.testsRun else 0)
