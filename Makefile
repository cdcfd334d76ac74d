# A front for CMake. Each target first installs the Debian packages that it lacks, and one from npm.
BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
MAKEFLAGS += --no-print-directory

WEFT = $(BUILD)/weft
ENGINES ?= $(abspath $(BUILD))/engines
WHEEL_TOOLS ?= $(abspath $(BUILD))/wheel-tools
DEMO = $(BUILD)/demo.fxt
DEMO_TAIL = $(BUILD)/slow_tail.fxt
DEMO_QUERY = select request.name as request, step.name as failed_step, step.result, count(*) as times \
from slice step, ancestor_span(step.id) request \
where step.result != 0 and step.depth > 0 and request.parent_span is null group by 1, 2, 3 order by times desc

configure = scripts/install-packages $(1) && scripts/fetch-sqlite-wasm $(BUILD) && \
	cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) --parallel $(JOBS) --target $(1)
compile_quietly = echo "Building, which takes a few minutes the first time. $(BUILD)/log has the details." && \
	$(call compile,$(1)) >$(BUILD)/log 2>&1 || { tail -n 30 $(BUILD)/log && false; }
ctest = ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)

.PHONY: all demo demo-timeline install package build-tests test judge test-install test-firmware engines \
	test-frames test-fleet test-firefox test-wheel test-kernel test-arm64 test-armhf fuzz bench lint format clean

test-%: export WEFT_CACHE = off

all:
	@$(call configure,build)
	@$(call compile,weft_installed)

demo:
	@$(call configure,build)
	@$(call compile_quietly,weft_program example_server example_slow_tail)
	@echo
	$(WEFT) record -o $(DEMO) -- $(BUILD)/examples/example_server
	@echo
	$(WEFT) top $(DEMO)
	@echo
	$(WEFT) tree $(DEMO) | head -n 22
	@echo
	$(WEFT) query -q "$(DEMO_QUERY)" $(DEMO)
	@echo
	$(WEFT) record --off-cpu -o $(DEMO_TAIL) -- $(BUILD)/examples/example_slow_tail lock
	@echo
	$(WEFT) why --name request $(DEMO_TAIL)

demo-timeline: all
	@$(call compile,example_timeline)
	@examples/timeline/run $(BUILD)

build-tests:
	@$(call configure,build test)
	@$(call compile,all)

test: build-tests
	@rm -rf $(BUILD)/skipped && mkdir $(BUILD)/skipped
	$(ctest) --label-exclude real_time
	$(ctest) --label-regex real_time --repeat until-pass:2
	@find $(BUILD)/skipped -type f -exec cat {} + | sort

# Renews the answers that tests keep from outside judges.
judge: build-tests
	@test -x "$(TRACE_PROCESSOR)" && command -v go || { echo "This needs TRACE_PROCESSOR and go" && false; }
	rm -rf tests/fixtures/judged
	KEEP_ANSWERS=1 $(ctest) --tests-regex 'formats.(judged|pprof)$$'

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

package: all
	@scripts/install-packages install
	cd $(BUILD) && cpack

test-install: package
	BUILD=$(abspath $(BUILD)) python3 -B -m unittest -v tests/install/test_install.py

test-firmware: all
	@scripts/install-packages firmware
	cmake -S examples/firmware -B $(BUILD)/firmware --log-level=WARNING --no-warn-unused-cli \
		-DCMAKE_TOOLCHAIN_FILE=cortex-m3.cmake -DWEFT_EXECUTABLE=$(abspath $(WEFT))
	cmake --build $(BUILD)/firmware
	examples/firmware/run $(BUILD)/firmware
	$(WEFT) top $(BUILD)/firmware/uart
	WEFT=$(abspath $(WEFT)) FIRMWARE=$(abspath $(BUILD)/firmware) PYTHONPATH=tests/helpers \
		python3 -B -m unittest -v tests/firmware/test_firmware.py

engines: $(ENGINES)

$(ENGINES):
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge \
		pyspark python-duckdb pandas pyarrow polars openjdk=21

test-frames: all engines
	@$(call compile,weft_python)
	WEFT=$(abspath $(WEFT)) PYTHONPATH=tests/helpers:tests/fleet:$(abspath $(BUILD))/python \
		$(ENGINES)/bin/python -B -m unittest -v test_frames test_fleet.Tables

# Spark takes minutes, so .ci/run leaves it out.
test-fleet: test-frames
	PATH="$(ENGINES)/bin:$$PATH" JAVA_HOME=$(ENGINES)/lib/jvm SPARK_LOCAL_IP=127.0.0.1 \
		SPARK_LOCAL_HOSTNAME=localhost WEFT=$(abspath $(WEFT)) PYTHONPATH=tests/helpers \
		python -B -W ignore::ResourceWarning -m unittest -v tests/fleet/test_fleet.py

test-firefox: all
	@scripts/install-packages browser firefox
	WEFT=$(abspath $(WEFT)) PYTHONPATH=tests/helpers python3 -B -m unittest -v tests/firefox/test_firefox.py

$(WHEEL_TOOLS):
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge \
		scikit-build-core python-duckdb pandas pyarrow polars

# Compiles all of libweft-read twice more, so .ci/run leaves it out.
test-wheel: all $(WHEEL_TOOLS)
	WEFT=$(abspath $(WEFT)) $(WHEEL_TOOLS)/bin/python -B -m unittest -v tests/install/test_wheel.py

# The kernel hands these programs to qemu-user. Tests that build programs for the host are left out,
# and so are those that need what qemu-user lacks.
TRIPLET_arm64 = aarch64-linux-gnu
TRIPLET_armhf = arm-linux-gnueabihf
NOT_EMULATED = python|gen|heap|symbol|unwinding|pprof|view|diff|guides|released|limits|usage|record.header|record.strands|sampling|field
test-arm64 test-armhf: test-%:
	@scripts/install-packages $*
	CC=$(TRIPLET_$*)-gcc CXX=$(TRIPLET_$*)-g++ \
		PKG_CONFIG_LIBDIR=/usr/lib/$(TRIPLET_$*)/pkgconfig:/usr/share/pkgconfig \
		$(MAKE) test BUILD=$(BUILD)-$* CTEST_FLAGS="--exclude-regex '$(NOT_EMULATED)' $(CTEST_FLAGS)"

test-kernel:
	@$(call configure,build kernel)
	@$(call compile,kernel_test)

fuzz: BUILD = build-fuzz
fuzz: CMAKE_FLAGS += -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug \
	-DCMAKE_C_FLAGS=-O1 -DWEFT_SANITIZE=address,undefined,fuzzer-no-link
fuzz:
	@$(call configure,build sanitize)
	@$(call compile,fuzzer)
	PYTHONPATH=tests/helpers python3 -B tests/fuzz/run.py $(BUILD) $(FUZZ_FLAGS)

bench: engines
	@$(call configure,build bench)
	@$(call compile,weft weft_program weft_python)
	python3 bench/record/run.py $(BUILD)
	python3 bench/real.py $(BUILD)
	python3 bench/read.py $(BUILD)
	python3 bench/trace_dat.py $(BUILD)
	python3 bench/cache.py $(BUILD)
	python3 bench/queries.py $(BUILD)
	python3 bench/time_queries.py $(BUILD)
	PYTHONPATH=$(BUILD)/python $(ENGINES)/bin/python -B bench/arrow.py $(BUILD)
	python3 bench/generate.py $(BUILD)
	python3 bench/samples.py $(BUILD)
	python3 bench/waits.py $(BUILD)
	python3 bench/why.py $(BUILD)
	python3 bench/otlp.py $(BUILD)
	python3 bench/scheduling.py $(BUILD)
	python3 bench/ftrace_text.py $(BUILD)
	python3 bench/perfetto_kernel.py $(BUILD)
	python3 bench/heap.py $(BUILD)
	python3 bench/follow_top.py $(BUILD)
	python3 bench/follow.py $(BUILD)
	python3 bench/shapes.py $(BUILD)
	PYTHONPATH=tests/helpers python3 -B bench/view.py $(BUILD)
	PYTHONPATH=tests/helpers python3 -B bench/follow_view.py $(BUILD)

lint:
	@$(call configure,build test lint)
	@$(call compile,sensor) # an example includes its generated headers
	scripts/lint $(BUILD)

format:
	git ls-files '*.c' '*.cc' '*.h' | xargs clang-format -i

clean:
	rm -rf $(BUILD)
