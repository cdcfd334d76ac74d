# The stages of .ci/run. Each starts as soon as those that it needs have passed.
# A command with a + shows its output at once, and the others show theirs when they end.

# In parallel, make gives most commands a broken pipe for their input.
SUBMAKE = env -u MAKEFLAGS -u MAKELEVEL make </dev/null
# Tests often leave a core idle. Work that has no deadline takes that time, and no other.
WHEN_IDLE = chrt --idle 0

# Debian's Python is quicker than one that pyenv built, which may come first in PATH.
FLAGS = -DWEFT_WERROR=ON -DPython3_EXECUTABLE=/usr/bin/python3
PLAIN = $(SUBMAKE) CMAKE_FLAGS="$(FLAGS)"
SANITIZED = env KILLS=20 CC=clang CXX=clang++ $(SUBMAKE) BUILD=build-$* CMAKE_FLAGS="$(FLAGS) \
	-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG='-O1 -g1' -DWEFT_SANITIZE=$(SANITIZERS_$*)"

SANITIZERS_asan = address,undefined
SANITIZERS_tsan = thread
# These spend their time in a browser or a compiler, and other tests run the same code of weft's.
COMPILING = released|gen_platforms|gen_tracer|conformance.gen
OUTSIDE_WEFT = view.view\$$\$$|view_(agreement|parts|states)|live_page|guides|$(COMPILING)
# These take long, and only the plain build runs them all. cut_corpus reads the suites' files too.
LONG = pipeline.jobs|store.cache|reports.diff|slow_tails|capture.samples|conformance.(ctf|json|perf)
SWEEPS = sql.pushdown|follow_sweeps|round_trips|perf_report|formats.judged
TESTS_asan = --exclude-regex '$(OUTSIDE_WEFT)|$(LONG)|$(SWEEPS)'
TESTS_tsan = --tests-regex '^record|jobs|long_files|view_server|live_server'

HAS_MICROMAMBA := $(shell command -v micromamba)

.PHONY: all packages engines build lint plain frames build-asan build-tsan asan tsan

all: lint asan tsan

packages:
	+scripts/install-packages build test lint sanitize browser install firmware

engines:
ifdef HAS_MICROMAMBA
	$(SUBMAKE) engines
endif

build: packages
	+$(PLAIN) build-tests

lint: build
	$(WHEN_IDLE) scripts/lint build

plain: build
	+$(PLAIN) test test-install test-firmware

frames: plain engines
ifdef HAS_MICROMAMBA
	+$(PLAIN) test-frames
else
	@echo "Skipped: make test-frames needs micromamba"
endif

build-asan build-tsan: build-%: build
	$(WHEN_IDLE) $(SANITIZED) build-tests

# These two run side by side, so that neither ends with one long test on one core.
asan: %: build-% frames
	+$(SANITIZED) test CTEST_FLAGS="$(TESTS_$*)"

tsan: %: build-% frames
	$(SANITIZED) test CTEST_FLAGS="$(TESTS_$*)" JOBS=$$((($$(nproc) + 1) / 2))
