"""Lines of ftrace's text, laid out by the kernel's and trace-cmd's own format strings."""


def seconds(us):
    return f"{us // 10**6:5}.{us % 10**6:06}"


# Each takes a name, a tid, a pid, a CPU, flags, microseconds and the rest of the line.
COLUMNS = {
    "plain": lambda n, t, p, c, f, us, rest: f"{n:>16}-{t:<7} [{c:03}] {f} {seconds(us)}: {rest}",
    "tgid": lambda n, t, p, c, f, us, rest:
        f"{n:>16}-{t:<7} ({p or '-------':>7}) [{c:03}] {f} {seconds(us)}: {rest}",
    "no flags": lambda n, t, p, c, f, us, rest: f"{n:>16}-{t:<5} [{c:03}] {seconds(us)}: {rest}",
    "latency": lambda n, t, p, c, f, us, rest: f"{n:>8}-{t:<7} {c:3}{f} {us:4}us+: {rest}",
    "trace-cmd -l": lambda n, t, p, c, f, us, rest: f"{n:>8}-{t:<5} {c:3}{f} {seconds(us)}: {rest}",
    "trace-cmd -t": lambda n, t, p, c, f, us, rest:
        f"{n:>16}-{t:<5} [{c:03}] {seconds(us)}000: {rest}",
}


def line(us, rest, tid=11, cpu=0, name="app", pid=10, flags="d..2.", form="tgid"):
    return COLUMNS[form](name if tid else "<idle>", tid, pid if tid else 0, cpu, flags, us, rest)


def switch(us, prev, state, tid, name="app", prev_name="app", **columns):
    return line(us, f"sched_switch: prev_comm={prev_name} prev_pid={prev} prev_prio=120 prev_state="
                f"{state} ==> next_comm={name} next_pid={tid} next_prio=110", prev, **columns)


def marker(us, text, **columns):
    return line(us, f"tracing_mark_write: {text}", **columns)


def text(*lines):
    return "".join(f"{each}\n" for each in lines).encode()


def page(content):
    return (b'<!DOCTYPE html>\n<html>\n<title>Android System Trace</title>\n<script>\n'
            b'x = "<script class=\\"trace-data\\"";\n</script>\n'
            b'  <script class="trace-data" type="application/text">\n' + content + b'  </script>\n'
            b'  <script class="trace-data" type="application/text">\n'
            b'{"traceEvents": []}  </script>\n')


EVENTS = text(
    "# tracer: nop", "#", "# entries-in-buffer/entries-written: 9/12   #P:2",
    switch(1, 0, "R", 11), marker(2, "B|10|draw"), marker(3, "S|10|load|7"), marker(3, "C|10|n|4"),
    line(4, "sys_read(fd: 3, buf: 7ffd0, count: 10)"),
    line(5, "irq_handler_entry: irq=9 name=acpi"),
    line(6, "sched_waking: comm=b pid=12 prio=120 target_cpu=001", flags="d.h2."),
    line(7, "irq_handler_exit: irq=9 ret=handled"), line(8, "sys_read -> 0xfffffffffffffff5"),
    line(8, "<stack trace>"), " => ksys_read", " => do_syscall_64", marker(9, "E"),
    line(9, "cpu_idle: state=1 cpu_id=1", tid=0, cpu=1), "CPU:1 [LOST 4 EVENTS]",
    line(10, "sched_switch:         a:12 [120] S ==> b:13 [120]", cpu=1, form="trace-cmd -l"),
    line(11, "mutex_unlock <-rb_simple_write", form="latency"),
    line(12, "task_newtask: pid=12 comm=c clone_flags=1200000 oom_score_adj=0"))

GRAPH = text(
    "# tracer: function_graph",
    "  360.000010 |   0)    app-11     |               |  vfs_read() {",
    "  360.000010 |   0)    app-11     |   0.250 us    |    rw_verify_area(); /* = 0x0 */",
    "  360.000010 |   0)    app-11     |               |    pipe_read() {",
    "  360.000011 |   0)    app-11     |               |      /* seen: n=3 */",
    "  360.000011 |   0)    app-11     |   ==========> |",
    "  360.000011 |   0)    app-11     |   1.500 us    |      tick [timers]();",
    "  360.000012 |   0)    app-11     |   <========== |",
    "  360.000022 |   0)    app-11     | + 12.125 us   |    } /* pipe_read = -11 */",
    "  360.000023 |   0)    app-11     | + 13.004 us   |  }")

PROCESSES = text(
    "PROCESS DUMP",
    "USER           PID  PPID     VSZ    RSS WCHAN              PC S NAME             COMM",
    "root            13     2       0      0 worker_thread       0 S [kworker/0:1]    kworker/0:1",
    "u0_a7           10     1 4311624  98212 SyS_epoll_wait      0 S com.example.shop example.shop",
    "root            99     1   60276   2700 SyS_epoll_wait      0 S unseen           unseen",
    "USER           PID   TID CMD", "root            13    13 kworker/0:1",
    "u0_a7           10    12 Jit thread pool", "root            99    99 unseen")

ALL = [EVENTS, GRAPH, page(PROCESSES) + page(EVENTS)]
