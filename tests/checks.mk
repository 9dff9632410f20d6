# Checks beyond `make test`: lint, sanitizers, coverage, large inputs and the install.

# -- lint --

SOURCE_FOLDERS := $(wildcard tools tests fuzz bench docs)
C_SOURCES := $(sort $(shell find $(SOURCE_FOLDERS) -name '*.c'))
FORMATTED := arrow_ipc.h $(C_SOURCES) $(shell find $(SOURCE_FOLDERS) -name '*.h' -o -name '*.cc' -o -name '*.cpp')
SCRIPTS := $(wildcard .ci/run) $(shell find $(SOURCE_FOLDERS) -name '*.sh')
PYTHON_SOURCES := $(shell find $(filter-out tests,$(SOURCE_FOLDERS)) -name '*.py')
FORMAT := clang-format-$(LLVM)
TIDY := clang-tidy-$(LLVM) --quiet
TIDY_FLAGS := -std=$(STANDARD) $(WARNINGS) $(CPPFLAGS) -I. -Itests

.PHONY: lint lint-format lint-tidy lint-warnings lint-scripts lint-python format compilers
lint: lint-format lint-tidy lint-warnings lint-scripts lint-python ## formatting, static analysis and strict warnings

format: $(PYTHON) ## format all code in place
	$(FORMAT) -i $(FORMATTED)
	$(PYTHON) -m ruff format .

lint-format:
	$(FORMAT) --dry-run -Werror $(FORMATTED)

lint-tidy: tidy/arrow_ipc.h $(C_SOURCES:%=tidy/%)

tidy/arrow_ipc.h: FORCE
	$(TIDY) arrow_ipc.h -- -x c-header $(TIDY_FLAGS) -std=c99 -DAIPC_TUNED=1 \
	    -DARROW_IPC_IMPLEMENTATION -DARROW_IPC_THREADS

# Path analysis would walk the whole implementation again from every program that includes it.
tidy/%.c: FORCE
	$(TIDY) $(if $(filter tools/%,$*),,'--checks=-clang-analyzer-*') $*.c -- $(TIDY_FLAGS)

lint-warnings: warnings/gcc warnings/$(CLANG)

warnings/%: FORCE
	sh tests/warnings.sh $*

lint-scripts:
	shellcheck -x -P SCRIPTDIR $(SCRIPTS)

lint-python: $(PYTHON)
	$(PYTHON) -m ruff check --no-cache .
	$(PYTHON) -m ruff format --no-cache --check .
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES)

# Each name is a conda-forge package and its version.
COMPILERS ?= gcc-9 clang-9 clang-23
COMPILER_ENVS ?= $(BUILD)/compilers

compilers: $(COMPILERS:%=compiler/%) ## strict warnings with an old GCC and Clang, and the newest Clang

compiler/%: FORCE
	test -d $(COMPILER_ENVS)/$* || micromamba create -y -q -p $(abspath $(COMPILER_ENVS))/$* \
	    -c conda-forge $(patsubst gcc=%,gxx=%,$(subst -,=,$*))
	sh tests/warnings.sh $(COMPILER_ENVS)/$*/bin/$(firstword $(subst -, ,$*))

# -- sanitizers --

THREADED_TESTS := $(basename $(notdir $(shell grep -lE 'ARROW_IPC_THREADS|--threads' tests/test_*)))
SANITIZED = $(MAKE) --no-print-directory test BUILD=$(BUILD)/$@ CC=$(CLANG)
# Optimising the instrumented header for each test takes longer than it saves.
SANITIZE := -O0 -DAIPC_TUNED=1 -gline-tables-only -fno-sanitize-recover=all -fsanitize

.PHONY: sanitize asan msan tsan
sanitize: asan msan tsan ## the tests under ASan with UBSan, MSan and TSan

asan:
	+$(SANITIZED) CFLAGS="$(SANITIZE)=address,undefined"

msan:
	+$(SANITIZED) CFLAGS="$(SANITIZE)=memory"

tsan:
	+$(SANITIZED) CFLAGS="$(SANITIZE)=thread" TESTS="$(THREADED_TESTS)"

# -- a build for size --

.PHONY: test-small
test-small: ## the C tests on the code that firmware gets: C99 at -Os, without messages
	$(MAKE) --no-print-directory test BUILD=$(BUILD)/small CFLAGS="-Os -DARROW_IPC_NO_MESSAGES" \
	    STANDARD=c99 SHELL_TESTS=

# -- coverage --

.PHONY: coverage
coverage: ## the share of the header's lines and branches that `make test` reaches
	rm -rf $(BUILD)/coverage
	$(MAKE) --no-print-directory test BUILD=$(BUILD)/coverage CC=gcc \
	    CFLAGS="-O0 -DAIPC_TUNED=1 --coverage -fprofile-update=atomic"
	sh tests/coverage.sh $(BUILD)/coverage

# -- large inputs --

.PHONY: test-large
test-large: ## buffers over 4 GB, batches of more than 2^31 rows, and 10 GB through a pipe
	$(MAKE) --no-print-directory test C_TESTS=large SHELL_TESTS=large_pipe

$(LOGS)/large_pipe: $(BUILD)/examples/shards

# -- the install --

.PHONY: check-install
check-install: dist ## install from the tarball and from a clone, and use the result
	@TARBALL=$(abspath $(TARBALL)) sh tests/run.sh one $(LOGS)/install sh $(abspath tests/install.sh)
	@sh tests/run.sh total $(LOGS)/install

.PHONY: compile-time
compile-time: SHELL := bash
compile-time: ## time the implementation's compilation
	@gcc --version | head -n 1
	@mkdir -p $(BUILD)
	@for level in -O0:1 -O2:6; do \
	    TIMEFORMAT="%2R s at $${level%:*}, the least of 5 (target: $${level#*:} s)"; \
	    for run in 1 2 3 4 5; do \
	        time gcc $${level%:*} -x c -c -DARROW_IPC_IMPLEMENTATION arrow_ipc.h -o $(BUILD)/timed.o; \
	    done 2>&1 | sort -n | head -n 1; \
	done
