#!/usr/bin/env python3
"""Prints how fast ftrace's text loads, on a trace shaped like an Android system's.

TRACE_PROCESSOR may give the path of Perfetto's trace_processor. md5sum is the yardstick without it.
"""

import os
import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from binder_threads import CPUS, switches, thread_name
from measure import Command, compare, option_parser, verdict

TIMES_FASTER = 8
QUERY = "select (select count(*) from sched) + (select count(*) from slice) as n"
WITH_FIELDS = "select count(*) from args"


def events_of_cpu(cpu: int, rng: random.Random) -> Iterator[tuple[int, str]]:
    """The running thread, and the rest of its line."""
    name = partial(thread_name, cpu)
    for running, woken, tid in switches(cpu, rng):
        if not running:
            yield 0, f"cpu_idle: state=4294967295 cpu_id={cpu}"
            yield 0, "irq_handler_entry: irq=5 name=arch_timer"
        if tid:
            for event in ("sched_waking", "sched_wakeup"):
                yield running, f"{event}: comm={name(tid)} pid={tid} prio=120 target_cpu={cpu:03}"
        if not running:
            yield 0, "irq_handler_exit: irq=5 ret=handled"
        for _ in range(rng.randrange(3) if running else 0):
            yield running, f"tracing_mark_write: B|{running // 10 * 10}|step {rng.randrange(200)}"
            yield running, (f"binder_transaction: transaction={rng.randrange(10**6)} dest_node=88 "
                            f"dest_proc={woken} dest_thread=0 reply=0 flags=0x10 code=0x3")
            yield running, f"tracing_mark_write: E|{running // 10 * 10}"
        yield running, (f"sched_switch: prev_comm={name(running)} prev_pid={running} prev_prio=120 "
                        f"prev_state={rng.choice('SSSRD') if running else 'R'} ==> "
                        f"next_comm={name(tid)} next_pid={tid} next_prio=120")
        if not tid:
            yield 0, f"cpu_idle: state=1 cpu_id={cpu}"


def write_trace(path: Path, size: int) -> None:
    rng = random.Random(1)
    cpus = [events_of_cpu(cpu, rng) for cpu in range(CPUS)]
    us = 500 * 10**6
    with path.open("w") as file:
        size -= file.write("# tracer: nop\n#\n")
        while size > 0:
            cpu = rng.randrange(CPUS)
            tid, rest = next(cpus[cpu])
            us += rng.randrange(1, 9)
            task = (f"{f'Binder:{tid // 10}_{tid % 10}':>16}-{tid:<5} ({tid // 10 * 10:5})" if tid
                    else "          <idle>-0     (-----)")
            size -= file.write(f"{task} [{cpu:03}] d..2 {us // 10**6:5}.{us % 10**6:06}: {rest}\n")


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--megabytes", type=int, default=250)
    options = parser.parse_args()
    weft = options.build.resolve() / "weft"
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        trace = Path(folder) / "trace.txt"
        write_trace(trace, options.megabytes * 10**6)
        commands: dict[str, Command] = {"load": [weft, "query", "--csv", "-q", QUERY, trace],
                                        "with fields": [weft, "query", "-q", WITH_FIELDS, trace],
                                        "md5sum": ["md5sum", trace]}
        if peer := os.environ.get("TRACE_PROCESSOR"):
            commands["peer"] = [peer, "-Q", QUERY, trace]
        costs = compare(commands, options.rounds)
    for what in ("load", "with fields"):
        cost = costs[what]
        print(f"ftrace text, {options.megabytes} MB, {what}: {cost.seconds:.2f} s,"
              f" {options.megabytes / cost.seconds:.0f} MB/s, {cost.megabytes:.0f} MB;"
              f" {cost.seconds / costs['md5sum'].seconds:.2f} x md5sum")
    if "peer" in costs:
        ratio = costs["peer"].seconds / costs["load"].seconds
        print(f"  {ratio:.1f} x as fast as trace_processor; target {TIMES_FASTER}:"
              f" {verdict(ratio >= TIMES_FASTER)}")


if __name__ == "__main__":
    main()
