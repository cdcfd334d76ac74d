"""The header compiles without a warning under each compiler and standard."""

import os
import shutil
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

HERE = Path(__file__).parent
FLAGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wsign-conversion", "-Wpedantic",
         "-Werror", f"-I{HERE.parent}/helpers", f"-I{HERE.parent.parent}/include"]


class Header(unittest.TestCase):
    def check(self, compiler: str, language: str, source: str, standards: list[str]) -> None:
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        oldest, newest = (f"-std={standard}" for standard in standards)
        variants = [
            [oldest, "-O0", str(HERE / source)],
            [newest, "-O2", str(HERE / source)],
            [oldest, "-O2", "-DWEFT_DISABLE", str(HERE / "disabled.c")],
        ]
        if language == "c++":
            variants += [[oldest, str(HERE / "openscreen.cc")],
                         [newest, str(HERE / "openscreen.cc")]]

        def complaints(variant: list[str]) -> str:
            result = subprocess.run([compiler, "-x", language, *FLAGS, "-c", "-o", os.devnull,
                                     *variant], capture_output=True, text=True)
            return result.stderr or "failed" * (result.returncode != 0)

        with ThreadPoolExecutor() as pool:
            for text in pool.map(complaints, variants):
                self.assertFalse(text, text)

    def test_the_released_forms(self) -> None:
        compilers = [name for name in ("g++", "clang++") if shutil.which(name)]
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

        def build_and_run(options: tuple[str, str]) -> None:
            program = folder / "".join(options)
            subprocess.run([*options, "-std=c++20", "-O1", *FLAGS, HERE / "released.cc",
                            os.environ["CAPTURE"], os.environ["LIBWEFT"], "-pthread", "-o",
                            program], check=True)
            subprocess.run([program], check=True)

        with ThreadPoolExecutor() as pool:
            list(pool.map(build_and_run,
                          product(compilers, ("-DWITH_COROUTINES", "-UWITH_COROUTINES"))))
        if len(compilers) < 2:
            self.skipTest(f"only {compilers} is installed")

    def test_gcc(self) -> None:
        self.check("gcc", "c", "macros.c", ["c11", "c2x"])

    def test_clang(self) -> None:
        self.check("clang", "c", "macros.c", ["c11", "c2x"])

    def test_gxx(self) -> None:
        self.check("g++", "c++", "macros_cxx.cc", ["c++11", "c++20"])

    def test_clangxx(self) -> None:
        self.check("clang++", "c++", "macros_cxx.cc", ["c++11", "c++20"])
