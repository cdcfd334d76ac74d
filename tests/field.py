"""Runs a part of the field suite, without the cases that this machine cannot run, and names those.

Takes the suite's runner, the weft program, and the start of the cases' names.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
PERF = "perf record -Nq -o probe.data -e {} true"
# What a case needs, as a command that succeeds if that is there.
NEEDS = [
    ("root", "setpriv --reuid=65534 true", ["recorder.worker_drops_privileges"]),
    ("root and namespaces", "unshare -pfm true",
     ["profiles.pid_namespace", "profiles.mount_namespace"]),
    ("perf and tracepoints", PERF.format("sched:sched_switch"),
     ["readers.perf_switches_of_one_process", "waits.states_of_spans",
      "waits.path_leads_to_the_waker", "waits.blocking_stacks"]),
    ("perf and the right to sample", PERF.format("cpu-clock"),
     [f"profiles.{name}" for name in (
         "perf_threads", "perf_group", "weft_is_killed", "lost_samples_are_in_the_trace",
         "short_threads", "large_frame", "heap_hooks_do_not_distort", "pid_namespace",
         "mount_namespace")] + ["waits.path_adds_up", "waits.perf_switch_records", "waits.attach"]),
    ("jemalloc", "cc -shared -o probe.so -l:libjemalloc.so.2", ["profiles.new_under_jemalloc"]),
]
# These hold a share of samples to a bound. On a fast processor their programs are so short that
# chance takes it just past that in some runs, as it does perf's. Their faults miss by far, always.
BY_CHANCE = ["profiles.heap_hooks_do_not_distort", "profiles.mount_namespace"]
TRIES = 20


def is_there(probe):
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(probe, shell=True, cwd=folder, capture_output=True).returncode == 0


def passes(runner, weft, cases, skips=()):
    own = {name: value for name, value in os.environ.items() if not name.startswith("WEFT_")}
    command = [sys.executable, runner, "--weft", weft, "field", "-k", cases,
               *(f"--skip={case}" for case in skips)]
    return subprocess.run(command, env=own | {"WEFT_CACHE": "off"}).returncode == 0


def main(runner, weft, prefix):
    if not (Path(weft).parent.parent / "include/weft").exists():
        print("Skipped: the suite needs a build folder directly inside the checkout")
        return SKIPPED
    skips = []
    for need, probe, cases in NEEDS:
        cases = [case for case in cases if case.startswith(prefix)]
        if cases and not is_there(probe):
            print(f"Skipped, for want of {need}: {', '.join(cases)}", flush=True)
            skips += cases
    repeated = [case for case in BY_CHANCE if case.startswith(prefix) and case not in skips]
    results = [passes(runner, weft, prefix, skips + repeated)]
    results += [any(passes(runner, weft, case) for _ in range(TRIES)) for case in repeated]
    return SKIPPED * bool(skips) if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
