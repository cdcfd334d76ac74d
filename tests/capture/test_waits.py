"""`weft record --off-cpu` and `record -p`, set against what the programs and the kernel know."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from support import TIMEOUT, TRACE, USAGE, WEFT
from test_samples import SamplerTest

SLOW_TAIL = os.environ["EXAMPLE_SLOW_TAIL"]
BLOCKING_FUNCTIONS = """select distinct thread.name, f.name
    from thread_state join thread using (utid), stack_frames(callsite_id) f where state = 'S'"""
WAKERS = """select distinct woken.name, waker.name from thread_state join thread woken using (utid)
    join thread waker on waker.utid = waker_utid where irq_context = 0"""

# The kernel counts a switch as the next thread's time, and a busy machine has many.
SWITCH_SECONDS = 30e-6

# Each thread works and sleeps in its own rhythm, and then prints the kernel's count.
WORKERS = """#include <sys/resource.h>
static void *work(void *number) {
    for (long i = 0, n = (long)number; i < 12 / n; i++) burn(0.008 * n), usleep(1000 * n);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    printf("%d %.9f %ld\\n", gettid(), seconds(CLOCK_THREAD_CPUTIME_ID), usage.ru_nivcsw);
    return 0;
}
int main(void) {
    pthread_t threads[3];
    for (long i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, (void *)(i + 1));
    for (long i = 0; i < 3; i++) pthread_join(threads[i], 0);
}"""
# It blocks 1,600 times, which takes 50 MiB of a ring, while its recorder is stopped.
BLOCKS_UNWATCHED = """#include <signal.h>
#include <sys/resource.h>
int main(void) {
    kill(getppid(), SIGSTOP);
    for (struct rusage usage = {0}; usage.ru_nvcsw < 1600; getrusage(RUSAGE_SELF, &usage))
        usleep(20);
    kill(getppid(), SIGCONT);
}"""
# For each line, it starts a thread, and answers when that has slept and ended.
SERVER = """APART static void doze(void) { usleep(2000); }
APART static void *serve(void *nothing) {
    pthread_setname_np(pthread_self(), "late");
    doze();
    return nothing;
}
APART static int await_line(void) { return getchar(); }
int main(void) {
    for (pthread_t thread; puts("ready"), fflush(stdout), await_line() != EOF;)
        pthread_create(&thread, 0, serve, 0), pthread_join(thread, 0);
}"""
# Runs a command for which perf_event_open fails as it does at Debian's perf_event_paranoid of 3.
FORBID = """#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
int main(int argc, char **argv) {
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EACCES),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) ||
           execvp(argv[1], argv + 1);
}"""
LAMBDAS = """#include <condition_variable>
#include <future>
#include <thread>
int main() {
    std::promise<void> promise;
    std::thread sleeper([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        promise.set_value();
    });
    promise.get_future().wait();
    sleeper.join();
}
extern "C" int __real_nanosleep(const timespec *, timespec *);
extern "C" int __wrap_nanosleep(const timespec *time, timespec *left) {
    return __real_nanosleep(time, left) ? -1 : 0;
}"""


def stolen_seconds():
    """What the kernel leaves out of threads' time: interrupts, and a virtual machine's host."""
    irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[6:9])
    return (irq + softirq + steal) / os.sysconf("SC_CLK_TCK")


class WaitTest(SamplerTest):
    def need_wakers(self, said):
        if "are missing" in said:
            self.skipTest(said)

    def run_under(self, *command):
        result = subprocess.run(list(map(str, command)), text=True, timeout=TIMEOUT,
                                **self.process_options())
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def need_to_run(self, *command):
        if subprocess.run([*command, "true"], capture_output=True).returncode:
            self.skipTest(f"{command} fails here")

    def why(self, name="request"):
        [answer] = json.loads(self.weft("why", "--json", "--name", name, TRACE).stdout)
        return answer


class OffCpu(WaitTest):
    def test_no_stack_is_lost_while_weft_is_kept_from_a_cpu(self):
        if os.cpu_count() > 2 or os.geteuid() != 0:
            self.skipTest("only root gets the largest rings, and only on two CPUs")
        program = self.compile(BLOCKS_UNWATCHED)
        self.need_wakers(self.weft("record", "--off-cpu", "-o", TRACE, program).stderr)
        [(stacks,)] = self.rows("select count(*) from thread_state where callsite_id")
        self.assertGreaterEqual(stacks, 1500)

    def test_running_time_agrees_with_the_kernels_count(self):
        program, before = self.compile(WORKERS), stolen_seconds()
        counts = self.weft("record", "--off-cpu", "-o", TRACE, program).stdout.splitlines()
        stolen = stolen_seconds() - before
        running = dict(self.rows("""select tid, sum(dur) / 1e9
            from thread_state join thread using (utid) where state = 'Running' group by 1"""))
        self.assertEqual(len(counts), 3)
        for tid, count, preemptions in map(bytes.split, counts):
            switching = int(preemptions) * SWITCH_SECONDS
            self.assertGreater(running[int(tid)], 0.98 * float(count) - switching)
            self.assertLess(running[int(tid)], 1.02 * float(count) + stolen)

    def test_stacks_and_wakers_beside_the_other_profiles(self):
        self.need_wakers(self.weft("record", "--off-cpu", "--cpu", "--heap", "-o", TRACE,
                                   self.compile(SERVER), input=b"\n" * 20).stderr)
        self.assertIn(("late", "doze"), self.rows(BLOCKING_FUNCTIONS))
        self.assertIn(("late", "app"), self.rows(WAKERS))
        self.assertEqual(self.rows("select distinct name from process where pid"), [("app",)])
        rows = json.loads(self.weft("top", "--json", "--of", "blocked", TRACE).stdout)
        self.assertEqual([row for row in rows if row["self"] and "schedule" in row["function"]], [])

    def test_calls_in_cxx_are_named_as_their_author_knows_them(self):
        self.need("g++")
        program = self.build("-O2", "-pthread", "-Wl,--wrap=nanosleep", compiler="g++",
                             source=LAMBDAS, file="app.cc")
        self.need_wakers(self.weft("record", "--off-cpu", "-o", TRACE, program).stderr)
        [(pid, ts, dur)] = self.rows("""select tid, ts, dur from thread_state join thread
            using (utid) where is_main_thread and state = 'S' order by dur desc limit 1""")
        [(other,)] = self.rows(f"select tid from thread where tid not in (0, {pid})")
        span = {"ph": "X", "pid": pid, "ts": ts / 1e3, "dur": dur / 1e3}
        self.write(json.dumps([
            span | {"name": "request", "tid": pid}, span | {"name": "nap", "tid": other},
            {"ph": "M", "name": "thread_name", "pid": pid, "tid": other, "args": {"name": "given"}},
        ]).encode(), "spans.json")
        story = self.weft("why", "--name", "request", TRACE, "spans.json").stdout.decode()
        self.assertRegex(story, r"blocked in std::\S*future<void>::wait < main\n")
        self.assertRegex(story, r'"given" in nap, blocked in nanosleep < lambda at app.cc:7\n')

    def test_root_needs_no_tracefs_and_mounts_none(self):
        self.need_to_run("unshare", "--mount", "sh", "-c", "mount -t tracefs none /mnt")
        result = self.run_under("unshare", "--mount", "sh", "-c", """
            umount -a -l -t tracefs,debugfs; "$@" && cat /proc/mounts""", "sh",
                                WEFT, "record", "--off-cpu", "-o", TRACE, SLOW_TAIL, "reply")
        self.assertNotIn("tracefs", result.stdout + result.stderr)
        self.assertIn(("answerer", "server"), self.rows(WAKERS))

    def test_without_privilege_there_are_states(self):
        """In a user namespace, root too is without it."""
        self.need_to_run("unshare", "--user")
        said = self.run_under("unshare", "--user", WEFT, "record", "--off-cpu", "-o", TRACE,
                              SLOW_TAIL, "sleep").stderr
        if "states are missing" in said or "missing" not in said:
            self.skipTest(f"perf_event_paranoid is not 0, 1 or 2: {said}")
        self.assertRegex(said, r"(?m)^weft: .*wakers are missing: .*perf_event_paranoid=")
        self.assertIn(("request > back off", "S"),
                      [(each["span"], each.get("state")) for each in self.why()["causes"]])

    def test_where_all_is_forbidden_there_are_spans(self):
        said = self.run_under(self.compile(FORBID), WEFT, "record", "--off-cpu", "-o", TRACE,
                              SLOW_TAIL, "sleep").stderr
        self.assertRegex(said, r"\Aweft: threads' states are missing: .*forbids.*\n\Z")
        self.assertEqual(self.why()["count"], 200)

    def test_a_duration_ends_a_program(self):
        self.weft("record", "--off-cpu", "--duration", "300ms", "-o", TRACE, "sleep", TIMEOUT,
                  status=(0, -signal.SIGTERM))
        self.assertIn(("sleep",),
                      self.rows("select name from thread_state join thread using (utid)"))


class Attaching(WaitTest):
    def launch(self, *command, **variables):
        options = self.process_options(stdin=subprocess.PIPE, bufsize=0)
        options["env"] |= variables
        process = self.enterContext(subprocess.Popen(command, **options))
        self.addCleanup(process.kill)
        return process

    def attach(self, process):
        recorder = self.start("record", "-p", process.pid, "-o", TRACE)
        said = b""
        while b"until Ctrl-C" not in said:
            said += recorder.stderr.readline() or self.fail(said)
        self.need_wakers(said.decode())
        return recorder

    def finish(self, recorder):
        said = recorder.communicate(timeout=TIMEOUT)[1].decode()
        self.assertEqual(recorder.returncode, 0, said)
        return said

    def ask(self, server):
        server.stdin.write(b"\n")
        self.assertEqual(server.stdout.readline(), b"ready\n")

    def test_threads_that_wait_already_and_those_to_come(self):
        server = self.launch(self.compile(SERVER))
        server.stdout.readline()
        recorder = self.attach(server)
        for _ in range(5):
            self.ask(server)
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)
        self.ask(server)
        self.assertLessEqual({("app", "await_line"), ("late", "doze")},
                             set(self.rows(BLOCKING_FUNCTIONS)))
        self.assertEqual(self.rows("select count(*) from thread where name = 'late'"), [(5,)])
        self.assertEqual(self.rows("select distinct pid from process where pid"), [(server.pid,)])

    def test_a_thread_that_never_runs_has_its_stack(self):
        server = self.launch(self.compile(SERVER))
        server.stdout.readline()
        while not re.search(r"State:\tS", Path(f"/proc/{server.pid}/status").read_text()):
            os.sched_yield()
        self.need_wakers(self.weft("record", "--off-cpu", "-p", server.pid, "--duration", "100ms",
                                   "-o", TRACE).stderr)
        rows = json.loads(self.weft("top", "--json", "--of", "blocked", TRACE).stdout)
        self.assertGreaterEqual({row["function"]: row["total"] for row in rows}["await_line"], 1e8)

    def test_the_process_ends_first(self):
        server = self.launch(self.compile(SERVER))
        server.stdout.readline()
        recorder = self.attach(server)
        self.ask(server)
        server.stdin.close()
        self.assertIn(f"process {server.pid} has ended", self.finish(recorder))
        self.assertIn(("late", "doze"), self.rows(BLOCKING_FUNCTIONS))

    def test_its_spans_are_taken_in(self):
        server = self.launch(SLOW_TAIL, "sleep", "1", "1000000", WEFT_TRACE="own.fxt")
        while not (self.folder / "own.fxt").exists():
            os.sched_yield()
        self.need_wakers(self.weft("record", "-p", server.pid, "--duration", "500ms", "-o",
                                   TRACE).stderr)
        self.assertIsNone(server.poll())
        self.assertIn("blocked in usleep < back_off", [c["text"] for c in self.why()["causes"]])
        self.assert_refused(["record", "-p", server.pid, "-o", "own.fxt"], "own recording")

    def test_what_is_refused(self):
        self.assert_refused(["record", "-p", 2**31 - 1], "there is no process")
        for options in (["-p", "one"], ["-p", os.getpid(), "true"], ["-p", os.getpid(), "--heap"],
                        ["--duration", 5, "true"]):
            self.weft("record", *options, status=USAGE)
        self.assertEqual(self.files(), ["probe"])
