"""Builds new programs against weft as users get it, and reads what they record."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
PROGRAM = """#include <weft/trace.h>
int main(void) {
    TRACE_SCOPED("app", "greet", TRACE_ARG("answer", 42));
    return 0;
}
"""
SOURCES = {"app.c": "cc", "app.cc": "c++"}
STRICT = ["-Wall", "-Wextra", "-Werror"]


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """It is moved afterwards, as no path may be built in."""
        home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run(["cmake", "--install", BUILD, "--prefix", home / "first"], check=True,
                       stdout=subprocess.DEVNULL)
        cls.prefix = (home / "first").rename(home / "moved")

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for source in SOURCES:
            (self.folder / source).write_text(PROGRAM)

    def output(self, *command, input=None):
        [libraries] = {path.parent for path in self.prefix.rglob("libweft.a")}
        variables = os.environ | {"PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
                                  "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
                                  "LD_LIBRARY_PATH": str(libraries)}
        done = subprocess.run(command, cwd=self.folder, env=variables, text=True, input=input,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, f"{command}: {done.stdout}")
        return done.stdout

    def assert_records(self, program):
        self.output("weft", "record", "-o", "app.fxt", "--", program)
        self.assertEqual(self.output("weft", "query", "--csv", "app.fxt", "-q",
                                     "select name, extract_arg(arg_set_id, 'answer') a from slice"),
                         "name,a\ngreet,42\n")

    def flags(self, package):
        return self.output("pkg-config", "--cflags", "--libs", package).split()

    def build_with_cmake(self, lines, *options):
        (self.folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.20)\nproject(app C CXX)\n{lines}")
        self.output("cmake", "-S", ".", "-B", "out", *options)
        self.output("cmake", "--build", "out", "--parallel")

    def check_pkg_config(self):
        for source, compiler in SOURCES.items():
            self.output(compiler, *STRICT, source, "-o", "app", *self.flags("weft"))
            self.assert_records("./app")
            self.output(compiler, *STRICT, "-x", "c" if compiler == "cc" else "c++",
                        "-fsyntax-only", self.prefix / "include/weft/read.h")
        self.output("cc", ROOT / "examples/outline.c", "-o", "outline", *self.flags("weft-read"))
        self.assertRegex(self.output("./outline", "app.fxt"), "> greet answer=42\n.*< greet\n")

    def test_pkg_config(self):
        self.check_pkg_config()

    def test_the_debian_package(self):
        package = max(BUILD.glob("weft_*.deb"), key=os.path.getmtime)
        self.assertRegex(self.output("dpkg-deb", "--field", package, "Depends"), "libsqlite3-0")
        self.output("dpkg-deb", "--extract", package, "root")
        self.prefix = self.folder / "root/usr"
        self.check_pkg_config()
        script = "import weft; print(list(weft.open('app.fxt').query('select name from slice')))"
        self.assertEqual(self.output("env", "-u", "LD_LIBRARY_PATH",
                                     f"PYTHONPATH={self.prefix}/lib/python3/dist-packages",
                                     "python3", "-B", "-c", script), "[('greet',)]\n")

    def test_find_package(self):
        self.output("weft", "gen", "--init", "tracer.yaml")
        self.build_with_cmake(f"""find_package(weft 0.1 REQUIRED)
            add_executable(static app.c)
            target_link_libraries(static weft::weft)
            add_executable(shared app.cc)
            target_link_libraries(shared weft::shared)
            add_executable(outline {ROOT}/examples/outline.c)
            target_link_libraries(outline weft::read)
            weft_gen(tracer CONFIG tracer.yaml)""", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        for program in ("out/static", "out/shared"):
            self.assert_records(program)
        self.assertTrue((self.folder / "out/libtracer.a").exists())

    def test_fetch_content_builds_only_libweft(self):
        if not (ROOT / ".git").exists():
            self.skipTest("this is no git checkout")
        head = self.output("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        self.build_with_cmake(f"""include(FetchContent)
            FetchContent_Declare(weft GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {head})
            FetchContent_MakeAvailable(weft)
            add_executable(c app.c)
            add_executable(cxx app.cc)
            target_link_libraries(c weft::weft)
            target_link_libraries(cxx weft::weft)""", "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON",
                              "-DCMAKE_DISABLE_FIND_PACKAGE_Python3=ON")
        for program in ("out/c", "out/cxx"):
            self.assert_records(program)

    def test_the_single_file_with_gcc_clang_and_musl(self):
        shutil.copytree(self.prefix / "share/weft/single", self.folder, dirs_exist_ok=True)
        (self.folder / "app.c").write_text(PROGRAM.replace("<weft/trace.h>", '"weft.h"'))
        for compiler in (["gcc"], ["clang"], ["musl-gcc", "-static"]):
            with self.subTest(compiler):
                self.output(*compiler, *STRICT, "-O2", "app.c", "weft.c", "-pthread", "-o", "app")
                self.assert_records("./app")

    def test_the_libraries_export_only_their_versioned_interface(self):
        for library, headers in (("libweft.so.1", "trace*.h"), ("libweft-read.so.0", "read.h")):
            [path] = self.prefix.rglob(library)
            declared = "".join(map(Path.read_text, self.prefix.glob(f"include/weft/{headers}")))
            symbols = re.findall(r" [^A] (\S+)", self.output("nm", "-D", "--defined-only", path))
            self.assertTrue(symbols)
            for symbol in symbols:
                name, _, version = symbol.partition("@@")
                self.assertRegex(version, r"^WEFT_(READ_)?0\.1$")
                self.assertTrue(name in declared or name.startswith("__cyg_profile"), name)

    def test_the_heap_profiler_is_found(self):
        self.output("weft", "record", "--heap", "-o", "heap.fxt", "--", "ls")

    def test_manual_pages(self):
        pages = {path.name: self.output("man", "--warnings", "--local-file", path)
                 for path in self.prefix.glob("share/man/man?/*")}
        self.assertFalse([name for name, text in pages.items() if "warning" in text])
        self.assertRegex(pages["weft-diff.1"], r"--fail-above PERCENT\s+exit with 4")
        header = (self.prefix / "include/weft/read.h").read_text()
        for function in re.findall(r"weft_\w+\(", header):
            self.assertIn(function, pages["libweft-read.3"])

    def test_completion(self):
        """A real shell is given a line and a Tab, and then echoes the line."""
        (self.folder / "traces").mkdir()
        share = self.prefix / "share"
        shells = {"bash --norc": f". {share}/bash-completion/completions/weft",
                  "zsh -f": f"fpath+=({share}/zsh/site-functions); bindkey -e;"
                            " autoload compinit; compinit -u -D"}
        lines = {"di": "diff", "help fl": "help flame", "diff --fa": "diff --fail-above",
                 "convert --to parq": "convert --to parquet",
                 "convert --to=parq": "convert --to=parquet",
                 "sched x --table int": "sched x --table interrupts",
                 "top --symbols tr": "top --symbols traces", "top --name tr": "top --name tr",
                 "top tr": "top traces", "record -- ls --ri": "record -- ls --ri"}
        keys = "".join(f"weft {line}\t\x01echo line:\n" for line in lines)
        for shell, setup in shells.items():
            with self.subTest(shell):
                shown = self.output("script", "--quiet", "--command", shell, "/dev/null",
                                    input=f"{setup}\n{keys}exit\n")
                self.assertEqual(re.findall(r"(?<!echo )line:weft (.*?)/? *\n", shown),
                                 list(lines.values()))

    def test_make_install_with_a_prefix_and_a_staging_folder(self):
        self.output("make", "-C", ROOT, "install", f"BUILD={BUILD}", "PREFIX=/opt/weft",
                    f"DESTDIR={self.folder}")
        staged = self.folder / "opt/weft"
        self.assertEqual({path.relative_to(staged) for path in staged.rglob("*.[ah]")},
                         {path.relative_to(self.prefix) for path in self.prefix.rglob("*.[ah]")})
        self.assertRegex(self.output(staged / "bin/weft", "--version"), r"^weft \d")
