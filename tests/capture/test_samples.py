"""What `weft record --cpu` accounts for and loses, set against the programs' own CPU clocks."""

import signal
import subprocess
import time

from perf_builder import Perf
from support import PARTIAL, TIMEOUT, UNUSABLE, WEFT
from symbol_programs import SymbolTest

PRELUDE = """#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noipa))
static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
static inline __attribute__((always_inline)) void spin(double length) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + length;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 20000; i++) {}
}
APART void burn(double length) { spin(length); }
void report(void) { printf("%f\\n", seconds(CLOCK_PROCESS_CPUTIME_ID)); }
"""
# Works for 0.2 s each time that it is sent a line, and answers.
ON_DEMAND = """int main(void) {
    for (int c = 0; c != EOF; c = getchar()) burn(0.2), report(), fflush(stdout);
}"""
BY_FUNCTION = """select f.name, count(distinct s.id)
    from perf_sample s, stack_frames(callsite_id) f group by 1"""
NOT_SAMPLED = "(not sampled)"
PERF_RECORD_THROTTLE = 5


class SamplerTest(SymbolTest):
    def setUp(self):
        super().setUp()
        result = self.weft("record", "--cpu", "-o", "probe", "true", status=(0, UNUSABLE))
        if result.returncode:
            self.assertRegex(result.stderr, "forbids|CONFIG_PERF_EVENTS")
            self.skipTest(result.stderr)

    def compile(self, source, *flags, **options):
        return self.build("-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-pthread",
                          *flags, source=PRELUDE + source, **options)

    def record(self, *command, rate=1000):
        return self.weft("record", f"--cpu={rate}", "-o", "trace", *command).stdout

    def samples(self, *source):
        """By function, with the number of all under None."""
        return dict(self.rows(BY_FUNCTION + " union all select null, count(*) from perf_sample",
                              *source))

    def assert_near(self, samples, seconds, rate=1000):
        """A busy host takes time from a virtual CPU, which the two clocks count differently."""
        self.assertTrue(0.7 < samples / (float(seconds) * rate) < 1.6, (samples, seconds))


class Accounting(SamplerTest):
    def test_threads_shorter_than_a_period(self):
        total = self.record(self.compile("""
            APART void *request(void *nothing) {
                pthread_setname_np(pthread_self(), "short");
                spin(0.004);
                return nothing;
            }
            int main(void) {
                for (pthread_t thread, i = 0; i < 200; i++)
                    pthread_create(&thread, 0, request, 0), pthread_join(thread, 0);
                burn(0.2);
                report();
            }"""), rate=100)
        self.assert_near(self.samples()[None], total, rate=100)
        [(of_short,)] = self.rows("""select count(*) from perf_sample join thread using (utid)
            where thread.name = 'short'""")
        self.assert_near(of_short, 200 * 0.004, rate=100)

    def test_threads_that_take_turns_are_counted_once(self):
        total = self.record(self.compile("""int there[2], back[2];
            APART void *echo(void *nothing) {
                for (char c; read(there[0], &c, 1) == 1 && write(back[1], &c, 1) == 1;) spin(1e-4);
                return nothing;
            }
            int main(void) {
                pthread_t thread;
                if (pipe(there) || pipe(back) || pthread_create(&thread, 0, echo, 0)) return 1;
                for (char c = 0; seconds(CLOCK_PROCESS_CPUTIME_ID) < 0.5; spin(1e-4))
                    if (write(there[1], &c, 1) != 1 || read(back[0], &c, 1) != 1) return 1;
                report();
            }"""))
        self.assert_near(self.samples()[None], total)

    def test_time_in_a_kernel_that_may_not_be_sampled(self):
        """In a user namespace, root too is without that privilege."""
        self.compile("""int main(void) {
            static char bytes[1 << 20];
            int fd = open("/dev/urandom", O_RDONLY);
            while (seconds(CLOCK_THREAD_CPUTIME_ID) < 0.3 && read(fd, bytes, sizeof bytes) > 0) {}
            burn(0.1);
        }""")
        result = subprocess.run(["unshare", "--user", WEFT, "record", "--cpu=1000", "-o", "trace",
                                 "./app"], timeout=TIMEOUT, **self.process_options())
        if result.returncode or self.rows("select 1 from perf_sample where cpu_mode = 'kernel'"):
            self.skipTest(f"the kernel cannot be kept from being sampled: {result.stderr}")
        self.assert_near(self.samples()[None], 0.4)
        self.assertGreater(self.samples()[NOT_SAMPLED], 0.7 * 300)

    def test_the_heap_profilers_time_is_left_out(self):
        """The deep stack makes an allocation cost the profiler far more than it costs libc."""
        total = self.record("--heap", self.compile("""void *volatile kept;
            APART void allocate(int depth) {
                if (depth) return allocate(depth - 1);
                while (seconds(CLOCK_THREAD_CPUTIME_ID) < 1)
                    for (int i = 0; i < 1000; i++) free(kept = malloc(32));
            }
            int main(void) { burn(0.2); allocate(100); report(); }"""), rate=2000)
        samples, left_out = self.samples(), self.stats()["heap_profiler_samples"]
        self.assertGreater(samples["burn"], 2 * samples["allocate"])
        self.assert_near(samples[None] + left_out, total, rate=2000)
        modules = {name.rpartition("/")[2] for name, in self.rows("""select distinct m.name
            from perf_sample s join stack_profile_callsite c on c.id = s.callsite_id
            join stack_profile_frame f on f.id = frame_id
            join stack_profile_mapping m on m.id = f.mapping where m.name is not null""")}
        self.assertNotIn("libweft-heap.so", modules)

    def test_the_allocators_time_stays_under_its_caller(self):
        library = self.compile("""void *__libc_malloc(size_t size);
            void *malloc(size_t size) { if (size == 77) burn(0.2); return __libc_malloc(size); }""",
                               "-shared", "-fPIC", name="slow.so")
        self.compile("void *volatile kept; int main(void) { kept = malloc(77); }",
                     "-Wl,--no-as-needed", library)
        for option in ("--heap", "--heap=1G"):
            self.record(option, "./app")
            folded = self.lines("convert", "trace", "--to", "folded", "-o", "-")
            self.assert_near(sum(int(line.split()[-1]) for line in folded
                                 if ";main;malloc;burn" in line), 0.2)

    def test_callers_above_a_large_frame(self):
        self.record(self.compile("""
            APART void large(void) { volatile char room[1 << 17]; *room = 0; burn(0.1); *room = 1; }
            APART void caller(void) { large(); }
            int main(void) { caller(); }""", "-fno-omit-frame-pointer"))
        samples = self.samples()
        self.assertGreater(min(samples["caller"], samples["main"]), 0.5 * samples["large"])


class Losses(SamplerTest):
    def start_program(self, rate):
        self.compile(ON_DEMAND)
        weft = self.start("record", f"--cpu={rate}", "-o", "trace", "./app", stdin=subprocess.PIPE)
        weft.stdout.readline()
        return weft

    def work(self, weft, times):
        weft.stdin.write(b"\n" * times)
        weft.stdin.flush()
        for _ in range(times):
            weft.stdout.readline()

    def assert_kept(self, name, least=1):
        self.weft("convert", "trace", "-o", "trace.pftrace")
        self.weft("convert", "trace.pftrace", "-o", "again.fxt")
        counts = {self.stats(trace)[name] for trace in ("trace", "trace.pftrace", "again.fxt")}
        self.assertEqual(len(counts), 1)
        self.assertGreaterEqual(min(counts), least)
        self.weft("info", "--strict", "again.fxt", status=PARTIAL)

    def test_a_run_that_loses_nothing_says_nothing(self):
        self.record(self.compile("int main(void) { burn(0.05); }"), rate=100)
        self.assertFalse({"sampling_cut_off", "events_dropped"} & set(self.stats()))

    def test_samples_that_are_lost_while_weft_is_stopped(self):
        """The kernel tells of a loss with its next record, and there may be none."""
        for goes_on in (True, False):
            weft = self.start_program(10000)
            weft.send_signal(signal.SIGSTOP)
            self.work(weft, 5)
            if goes_on:
                weft.send_signal(signal.SIGCONT)
                self.work(weft, 1)
            weft.stdin.close()
            time.sleep(0.2)
            weft.send_signal(signal.SIGCONT)
            self.assertEqual(weft.wait(TIMEOUT), 0)
            self.assert_kept("events_dropped")
            self.assertLess(self.stats()["events_dropped"], 1.6 * 1.4 * 10000)

    def test_stacks_that_are_cut_short(self):
        self.record(self.compile("""
            APART void large(void) { volatile char room[1 << 17]; *room = 0; burn(0.1); *room = 1; }
            int main(void) { large(); }"""))
        self.assert_kept("stacks_cut_short", least=self.samples()["large"])

    def test_throttling(self):
        """No test may lower the kernel's limit, so this is perf_event_open(2)'s record of it."""
        perf = Perf()
        perf.sample(perf.event(), 1)
        perf.add_timed(PERF_RECORD_THROTTLE, 2, perf.pack("QQQ", 2, 1, 1))
        self.weft("convert", self.write(perf.file(), "perf.data"), "-o", "trace", "--to", "fxt")
        self.assert_kept("perf_throttles")

    def test_samples_survive_a_kill(self):
        weft = self.start_program(1000)
        [folder] = self.folder.glob("trace.parts-*")
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline and (
                self.weft("query", "--csv", "-q", "select count(*) > 100 from perf_sample", folder,
                          status=(0, UNUSABLE, PARTIAL)).stdout.split()[-1:] != [b"1"]):
            time.sleep(0.05)
        weft.kill()
        weft.communicate(timeout=TIMEOUT)
        self.weft("convert", folder, "-o", "trace", "--to", "fxt")
        self.assertGreater(self.samples()["main"], 90)
        self.assert_kept("sampling_cut_off")


class Containers(SamplerTest):
    def record_in_box(self, script, *options, unshare=()):
        """What is moved into box/ is gone for weft."""
        command = ["unshare", "--map-root-user", "--mount", *unshare, "sh", "-c"]
        (self.folder / "box").mkdir(exist_ok=True)
        mount = "mount -t tmpfs none box"
        if subprocess.run([*command, mount], **self.process_options()).returncode:
            self.skipTest("mount namespaces are not allowed")
        self.record(*options, *command, f"{mount} && {script}")

    def test_a_program_and_a_library_that_only_the_container_has(self):
        for flags in ((), ("-Wl,--build-id=none",)):
            self.compile("void *inside(void) { burn(0.3); return malloc(55); }", "-shared", "-fPIC",
                         *flags, name="libinside.so")
            self.compile("void *inside(void); int main(void) { return !inside(); }", *flags,
                         "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-linside")
            self.build(*flags, name="box/app")  # another program, at the same path
            self.record_in_box("mv app libinside.so box && box/app", "--heap")
            samples = self.samples()
            self.assert_near(samples["inside"], 0.3)
            self.assertGreaterEqual(samples["main"], samples["inside"])
            self.assert_rows("""select sum(size) from heap_profile_allocation,
                stack_frames(callsite_id) f where f.name = 'inside'""", [(55,)])

    def test_a_heap_in_other_pid_and_time_namespaces(self):
        self.compile("void *volatile kept; int main(void) { kept = malloc(55); burn(0.3); }")
        self.record_in_box("./app; true", "--heap",
                           unshare=("--pid", "--fork", "--time", "--boottime", "100000"))
        [(apart,)] = self.rows("""select min(abs(h.ts - s.ts)) from heap_profile_allocation h
            join thread using (upid) join perf_sample s using (utid) where size = 55""")
        self.assertLess(apart, TIMEOUT * 1e9)

    def test_a_jit_map_in_the_containers_tmp(self):
        self.compile("""
            __attribute__((section("made"), noipa)) void loop(void) {
                for (volatile int i = 0; i < 100000; i++) {}
            }
            extern char __start_made[], __stop_made[];
            int main(void) {
                FILE *map = fopen("/tmp/perf-1.map", "w");
                size_t size = __stop_made - __start_made;
                char *code = mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                memcpy(code, __start_made, size);
                __builtin___clear_cache(code, code + size);
                fprintf(map, "%lx %zx jitted\\n", (unsigned long)code, size);
                fclose(map);
                while (seconds(CLOCK_THREAD_CPUTIME_ID) < 0.3) ((void (*)(void))code)();
            }""")
        self.record_in_box("mount -t tmpfs none /tmp && exec ./app", unshare=("--pid", "--fork"))
        self.assert_near(self.samples()["jitted"], 0.3)
