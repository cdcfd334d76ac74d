"""`weft record --heap` on programs with no frame pointers, whose allocations are known."""

import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

from judge import TRACE_PROCESSOR
from support import PARTIAL, TIMEOUT, UNUSABLE, USAGE, WEFT
from symbol_programs import SymbolTest

PRELUDE = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noipa))
void *volatile kept;
"""
THREE_WAYS = """
APART void leak(void) { for (int i = 0; i < 10; i++) kept = malloc(100); }
APART void churn(void) { for (int i = 0; i < 5000; i++) free(kept = malloc(64)); }
APART void spike(void) { free(kept = malloc(1 << 20)); }
APART void late(void) { kept = malloc(7); }
APART void work(void) { leak(); churn(); spike(); churn(); late(); kept = 0; }
"""
BY_FUNCTION = """select f.name, sum(max(count, 0)), sum(max(size, 0)), sum(size)
    from heap_profile_allocation, stack_frames(callsite_id) f group by 1"""
SPLIT_AND_LEAK = """
static double cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
static inline __attribute__((always_inline)) void spin(double seconds) {
    for (double end = cpu_time() + seconds; cpu_time() < end;)
        for (volatile int i = 0; i < 100000; i++) {}
}
APART void long_part(void) { spin(0.3); }
APART void short_part(void) { spin(0.1); }
int main(void) { long_part(); short_part(); work(); return 0; }
"""
# Each allocates 64 bytes, and frees them or not.
OPERATORS = """#include <new>
const std::align_val_t WIDE{64};
#define PAIR(name, made, ...) \\
    APART void kept_##name() { kept = operator made; } \\
    APART void freed_##name() { kept = operator made; operator __VA_ARGS__; }
"""
PAIRS = [(f"new{array}(64{made})", f"delete{array}(kept{freed})") for array in ("", "[]")
         for made, freed in (("", ""), ("", ", 64"), (", std::nothrow",) * 2, (", WIDE",) * 2,
                             (", WIDE", ", 64, WIDE"), (", WIDE, std::nothrow",) * 2)]
ARENA_NEW = """#include <new>
static char arena[1 << 20];
static size_t used;
void *operator new(size_t size) {
    if (size > sizeof arena - used) throw std::bad_alloc();
    return arena + (used += (size + 15) & -16) - ((size + 15) & -16);
}
void operator delete(void *) noexcept {}
"""


class HeapCase(SymbolTest):
    def compile(self, source, *flags, **options):
        return self.build("-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-pthread",
                          *flags, source=PRELUDE + source, **options)

    def record(self, source, option="--heap", status=0, **options):
        return self.weft("record", option, "-o", "trace", self.compile(source, **options),
                         status=status)

    def totals(self, *source, **options):
        """By each function on a stack: allocations, their bytes, and the bytes never freed."""
        return {name: tuple(rest) for name, *rest in self.rows(BY_FUNCTION, *source, **options)}

    def innermost(self, measure):
        table = self.lines("top", "--functions", "--csv", "--of", measure, "trace")
        cells = [dict(zip(table[0].split(","), line.split(","))) for line in table[1:]]
        return {each["function"]: int(each["self"]) for each in cells if int(each["self"])}


class HeapTest(HeapCase):
    def test_allocated_peak_and_leaked_are_exact(self):
        self.record(THREE_WAYS + "int main(void) { work(); }")
        self.assertEqual(self.innermost("allocated"),
                         {"leak": 1000, "churn": 640000, "spike": 1 << 20, "late": 7})
        self.assertEqual(self.innermost("peak"), {"leak": 1000, "spike": 1 << 20})
        self.assertEqual(self.innermost("leaked"), {"leak": 1000, "late": 7})
        self.assertEqual(self.totals()["main"], (10012, 1000 + 640000 + (1 << 20) + 7, 1007))

    def test_every_way_to_allocate(self):
        calls = {"calloc": "kept = calloc(3, 10)", "aligned": "kept = aligned_alloc(64, 128)",
                 "posix": "void *p; if (!posix_memalign(&p, 64, 50)) kept = p",
                 "memalign": "kept = memalign(32, 40)", "valloc": "kept = valloc(60)",
                 "array": "kept = reallocarray(0, 7, 10)",
                 "grown": "kept = malloc(5); kept = realloc(kept, 5000)",
                 "refused": "volatile size_t all = -64; kept = realloc(kept = malloc(9), all)"}
        self.record("".join(f"APART void by_{name}(void) {{ {call}; }}\n"
                            for name, call in calls.items())
                    + "int main(void) {" + "".join(f"by_{name}();" for name in calls) + "}")
        totals = self.totals()
        self.assertEqual({name: totals[f"by_{name}"] for name in calls}, {
            "calloc": (1, 30, 30), "aligned": (1, 128, 128), "posix": (1, 50, 50),
            "memalign": (1, 40, 40), "valloc": (1, 60, 60), "array": (1, 70, 70),
            "grown": (2, 5005, 5000), "refused": (1, 9, 9)})

    def test_new_and_delete_with_nothing_left_by_the_runtime(self):
        self.record("""#include <iostream>
            struct alignas(64) Wide { char bytes[128]; };
            APART void plain() { kept = new long[10]; delete[] (long *)kept; kept = new int; }
            APART void wide() { kept = new Wide; }
            int main() { plain(); wide(); std::cout << 1 << std::endl; }""",
                    compiler="g++", file="app.cc")
        totals = self.totals()
        self.assertEqual((totals["plain"], totals["wide"]), ((2, 84, 4), (1, 128, 128)))
        self.assert_rows("select sum(size) from heap_profile_allocation", [(132,)])

    def test_threads_free_each_others_blocks(self):
        self.record("""void *_Atomic slots[64];
            APART void *swap(void *nothing) {
                for (int i = 0; i < 50000; i++)
                    free(__atomic_exchange_n(&slots[i % 64], malloc(24), __ATOMIC_SEQ_CST));
                return nothing;
            }
            int main(void) {
                pthread_t threads[4];
                for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, swap, 0);
                for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
            }""")
        self.assertEqual(self.totals()["swap"], (200000, 200000 * 24, 64 * 24))

    def test_a_child_has_its_own_heap_and_exec_leaks_nothing(self):
        self.record("""APART void before(void) { kept = malloc(11); }
            APART void child(void) { free(kept); kept = malloc(22); }
            APART void replaced(void) { kept = malloc(33); }
            int main(int argc, char **argv) {
                if (argc > 1) return replaced(), 0;
                before();
                if (!fork()) child(), execl(argv[0], argv[0], "again", NULL);
                wait(0);
            }""")
        totals = self.totals()
        self.assertEqual([totals[name] for name in ("before", "child", "replaced")],
                         [(1, 11, 11), (1, 22, 0), (1, 33, 33)])
        self.assert_rows("""select process.name, sum(size) from heap_profile_allocation
            join process using (upid) group by pid""", [("app", 11), ("app", 33)])

    def test_exec_of_a_program_that_is_not_recorded_leaks_nothing(self):
        """Each shell checks its arguments and its environment."""
        calls = ['execl(SH, LIST)', 'execlp("sh", LIST)', 'execv(SH, args)', 'execvp("sh", args)',
                 'execle(SH, LIST, given)', 'execve(SH, args, given)', 'execvpe("sh", args, given)',
                 'fexecve(open(SH, O_RDONLY), args, given)', 'execveat(-1, SH, args, given, 0)']
        self.record("""#include <fcntl.h>
            #define SH "/bin/sh"
            #define LIST "sh", "-c", "test $FROM = $0", from, NULL
            APART void before(void) { kept = malloc(11); }
            int main(void) {
                char *given[] = {"FROM=given", NULL}, *own[] = {"FROM=own", NULL};
                int status, failed = 0;""" + "".join(f"""
                if (!fork()) {{
                    char *from = "{'given' if 'given' in call else 'own'}", *args[] = {{LIST}};
                    before(), environ = own, {call}, _exit(1);
                }}
                wait(&status), failed |= status;""" for call in calls) + "return failed != 0; }")
        self.assertEqual(self.totals()["before"], (9, 99, 0))

    def test_an_exec_that_fails_or_follows_vfork_frees_nothing(self):
        self.record("""#include <errno.h>
            APART void before(void) { kept = malloc(11); }
            int main(void) {
                before();
                if (execl("missing", "missing", NULL) != -1 || errno != ENOENT) return 1;
                if (!vfork()) execle("/bin/true", "true", NULL, (char *[]){NULL}), _exit(1);
                wait(0);
                raise(SIGKILL);
            }""", status=-signal.SIGKILL)
        self.assertEqual(self.totals()["before"], (1, 11, 11))

    def test_a_killed_program_loses_nothing(self):
        self.record(THREE_WAYS + "int main(void) { work(); raise(SIGKILL); }",
                    status=-signal.SIGKILL)
        self.assertEqual(self.innermost("leaked"), {"leak": 1000, "late": 7})

    def test_stacks_pass_through_signal_handlers(self):
        self.record("""APART void handler(int number) { kept = malloc(number); }
            int main(void) { signal(SIGUSR1, handler); raise(SIGUSR1); return 0; }""")
        self.assertEqual(self.totals()["main"], (1, signal.SIGUSR1, signal.SIGUSR1))

    def test_a_library_in_the_place_of_an_unloaded_one(self):
        for name, size in (("one", 100), ("two", 200)):
            self.compile(f"APART void {name}(void) {{ kept = malloc({size}); }}", "-shared",
                         "-fPIC", name=f"{name}.so")
        self.record("""APART void use(const char *path, const char *name) {
                void *library = dlopen(path, RTLD_NOW);
                ((void (*)(void))dlsym(library, name))();
                dlclose(library);
            }
            int main(void) {
                for (volatile int i = 0; i < 2; i++)
                    use(i ? "./two.so" : "./one.so", i ? "two" : "one");
            }""")
        totals = self.totals()
        self.assertEqual((totals["one"], totals["two"]), ((1, 100, 100), (1, 200, 200)))

    def test_sampling_estimates_the_totals(self):
        """Each estimate rests on 6,000 samples or more, so 10% is over seven deviations."""
        self.record("""
            APART void small(void) { for (int i = 0; i < 1000000; i++) kept = malloc(32); }
            APART void large(void) { for (int i = 0; i < 9000; i++) free(kept = malloc(8192)); }
            int main(void) { small(); large(); }""", "--heap=4K")
        totals = self.totals()
        expected = {"small": (1e6, 32e6, 32e6), "large": (9000, 9000 * 8192, 0)}
        for name, values in expected.items():
            for got, value in zip(totals[name], values):
                self.assertAlmostEqual(got, value, delta=value / 10, msg=name)

    def test_a_part_that_is_cut_anywhere_gives_what_it_has(self):
        program = self.compile(THREE_WAYS + "int main(void) { work(); }")
        (self.folder / "parts").mkdir()
        self.tool("env", f"LD_PRELOAD={Path(WEFT).with_name('libweft-heap.so')}",
                  f"WEFT_HEAP={self.folder}/parts", program)
        [part] = (self.folder / "parts").iterdir()
        self.assertEqual(self.totals(part)["leak"], (10, 1000, 1000))
        content = part.read_bytes().rstrip(b"\0")
        for size in range(8, len(content) - 8, 97):
            result = self.weft("info", self.write(content[:size]), status=(UNUSABLE, PARTIAL))
            self.assertIn("cut short", result.stderr)

    def test_weft_in_a_folder_with_a_space(self):
        (self.folder / "my tools").mkdir()
        for name in ("weft", "libweft-heap.so"):
            shutil.copy(Path(WEFT).with_name(name), self.folder / "my tools")
        self.compile(THREE_WAYS + "int main(void) { work(); }")
        self.tool("my tools/weft", "record", "--heap", "-o", "trace", "./app")
        self.assertEqual(self.totals()["leak"], (10, 1000, 1000))

    def test_refusals(self):
        self.compile("int main(void) { return 0; }", "-static")
        self.assert_refused(["record", "--heap", "./app"], "is it static")
        for size in ("", "x", "-1", "2G"):
            self.assertIn("--heap takes",
                          self.weft("record", f"--heap={size}", "true", status=USAGE).stderr)

    def ship_record_and_symbolize(self):
        self.split(self.compile(THREE_WAYS + SPLIT_AND_LEAK), "symbols/app.debug")
        result = self.weft("record", "--cpu=1000", "--heap", "./app", status=(0, UNUSABLE))
        if result.returncode:
            self.assertRegex(result.stderr, "forbids|CONFIG_PERF_EVENTS")
            self.skipTest(result.stderr)
        self.weft("convert", "trace.fxt", "-o", "field.pftrace")
        self.assertNotIn("leak", self.totals("field.pftrace"))
        self.weft("symbolize", "field.pftrace", "--symbols", "symbols", "-o", "trace")
        shutil.rmtree(self.folder / "symbols")
        (self.folder / "app").unlink()

    def test_a_stripped_program_shows_its_split_and_its_leak(self):
        self.ship_record_and_symbolize()
        samples = dict(self.rows("""select f.name, count(*)
            from perf_sample, stack_frames(callsite_id) f group by 1"""))
        self.assertAlmostEqual(samples["long_part"] / samples["short_part"], 3, delta=1.5)
        self.assertGreater(samples["spin"], 0.9 * samples["main"])
        self.assertEqual(self.innermost("leaked"), {"leak": 1000, "late": 7})

    def test_trace_processor_shows_the_same_names(self):
        if not TRACE_PROCESSOR:
            self.skipTest("TRACE_PROCESSOR is not set")
        self.ship_record_and_symbolize()
        query = """select s.name || ' ' || sum(weight) as line from (
                select callsite_id, 1 as weight from perf_sample union all
                select callsite_id, size from heap_profile_allocation)
            join stack_profile_callsite c on c.id = callsite_id
            join stack_profile_frame f on f.id = frame_id
            join stack_profile_symbol s using (symbol_set_id) group by s.name"""
        theirs = subprocess.run([TRACE_PROCESSOR, "-Q", query, self.folder / "trace"], text=True,
                                capture_output=True, check=True, timeout=TIMEOUT).stdout
        ours = [line for line, in self.rows(query)]
        self.assertIn("leak 1000", ours)
        self.assertEqual(Counter(line.strip('"') for line in theirs.splitlines()[1:] if line),
                         Counter(ours))


class OtherAllocators(HeapCase):
    def compile_cxx(self, source, *flags, **options):
        return self.compile(source, "-std=c++17", "-Wl,--no-as-needed", *flags, compiler="g++",
                            file="app.cc", **options)

    def record_cxx(self, source, *flags, option="--heap"):
        return self.weft("record", option, "-o", "trace", self.compile_cxx(source, *flags))

    def jemalloc(self):
        path = self.tool("gcc", "-print-file-name=libjemalloc.so.2").strip()
        if not Path(path).is_absolute():
            self.skipTest("jemalloc is not installed")
        return path

    def library(self, source):
        return self.compile_cxx(source, "-shared", "-fPIC", name="allocator.so")

    def check_every_operator(self, *flags):
        self.record_cxx(
            OPERATORS + "".join(f"PAIR({n}, {made}, {freed})\n"
                                for n, (made, freed) in enumerate(PAIRS))
            + "int main() {" + "".join(f"kept_{n}(); freed_{n}();" for n in range(len(PAIRS)))
            + "}", *flags)
        totals = self.totals()
        for n, pair in enumerate(PAIRS):
            self.assertEqual((totals[f"kept_{n}"], totals[f"freed_{n}"]),
                             ((1, 64, 64), (1, 64, 0)), pair)
        self.weft("info", "--strict", "trace")

    def test_every_operator_of_the_cxx_library(self):
        self.check_every_operator()

    def test_every_operator_of_jemalloc(self):
        self.check_every_operator(self.jemalloc())

    def test_every_operator_over_a_library_that_replaces_two(self):
        self.check_every_operator(self.library(ARENA_NEW))

    def test_every_operator_of_a_cxx_library_that_is_linked_in(self):
        self.check_every_operator("-static-libstdc++")

    def test_an_operator_that_calls_malloc_counts_once(self):
        """The estimate rests on 7,000 samples, so 10% is over eight deviations."""
        library = self.library("""
            void *operator new(size_t size) { return (char *)malloc(size + 16) + 16; }
            void operator delete(void *block) noexcept { free((char *)block - 16); }""")
        for option, error in (("--heap", 0), ("--heap=1K", 0.1)):
            self.record_cxx("""int main() {
                for (int i = 0; i < 1000000; i++) delete (long *)(kept = new long);
            }""", library, option=option)
            _, size, leaked = self.totals()["main"]
            self.assertAlmostEqual(size, 8e6, delta=8e6 * error)
            self.assertEqual(leaked, 0)

    def test_recording_goes_on_after_bad_alloc(self):
        self.record_cxx("""#include <new>
            APART void later(void) { kept = new int; }
            int main() {
                try { kept = new char[1 << 30]; } catch (const std::bad_alloc &) { later(); }
            }""", self.library(ARENA_NEW))
        self.assertEqual(self.totals()["later"], (1, 4, 4))

    def test_a_cxx_plugin_of_a_c_program(self):
        for flags in ((), ("-static-libstdc++",)):
            self.compile_cxx("""extern "C" void plugged() {
                delete (long *)(kept = new long);
                kept = new int;
            }""", "-shared", "-fPIC", *flags, name="plugin.so")
            self.record("""int main(void) {
                ((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "plugged"))();
                return dlerror() != NULL;
            }""")
            self.assertEqual(self.totals()["plugged"], (2, 12, 4))
            if not flags:  # libstdc++'s pool for exceptions has 71 KiB
                self.assertLess(sum(self.innermost("leaked").values()), 64 << 10)

    def test_sized_frees(self):
        """The library has them even where the allocator does not."""
        self.record("""typedef void sized(void *, ...);
            APART void both(void) {
                ((sized *)dlsym(RTLD_DEFAULT, "free_sized"))(malloc(10), 10ul);
                ((sized *)dlsym(RTLD_DEFAULT, "free_aligned_sized"))(aligned_alloc(64, 64), 64ul,
                                                                     64ul);
                ((sized *)dlsym(RTLD_DEFAULT, "sdallocx"))(malloc(100), 100ul, 0);
            }
            int main(void) { both(); }""")
        self.assertEqual(self.totals()["both"], (3, 174, 0))

    def assert_unseen(self, result, function):
        self.assertIn(f"app allocates through {function}, which --heap cannot see", result.stderr)
        self.weft("convert", "trace", "-o", "trace.pftrace")
        for trace in ("trace", "trace.pftrace"):
            self.assertEqual(self.stats(trace)["allocators_unseen"], 1)
            self.weft("info", "--strict", trace, status=PARTIAL)

    def test_an_allocator_in_the_program_is_reported(self):
        for name in ("malloc", "_rjem_malloc"):
            self.assert_unseen(self.record(f"""static char arena[1 << 20];
                static size_t used;
                APART void *{name}(size_t size) {{ return arena + (used += size) - size; }}
                int main(void) {{ kept = {name}(16); }}"""), name)

    def test_an_operator_in_the_program_is_reported(self):
        self.assert_unseen(self.record_cxx(ARENA_NEW + "int main() { kept = new int; }"),
                           "operator new")

    def test_another_entrance_to_the_allocator_is_reported(self):
        self.assert_unseen(self.record_cxx("""extern "C" void *mallocx(size_t size, int flags);
            int main() { kept = mallocx(16, 0); }""", self.jemalloc()), "mallocx")
