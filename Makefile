# `make` and `make test` need only make and a C23 cc. `make help` lists the other targets.

CFLAGS ?= -O2
BUILD ?= build
PREFIX ?= /usr/local

VERSION := $(shell sed -n 's/^.define ARROW_IPC_VERSION "\(.*\)"/\1/p' arrow_ipc.h)
# C23, in the spelling that the cross compilers know too. Builds of the header alone may ask for C99.
STANDARD ?= c2x
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow
THREADS ?= -pthread
LLVM := 22
CLANG := clang-$(LLVM)
COMPILE = $(CC) -std=$(STANDARD) $(WARNINGS) $(CPPFLAGS) -I. $(CFLAGS) $(THREADS)
ARROWIPC := $(abspath $(BUILD))/arrowipc

.PHONY: all demo help clean FORCE
.DELETE_ON_ERROR:
.SUFFIXES:

all: $(BUILD)/arrowipc ## build the arrowipc tool

demo: ## write a small Arrow file, read it back and print it
	@$(MAKE) -s all $(BUILD)/examples/trips $(BUILD)/examples/mean
	$(BUILD)/examples/trips $(BUILD)/trips.arrow
	$(BUILD)/arrowipc cat $(BUILD)/trips.arrow
	$(BUILD)/examples/mean $(BUILD)/trips.arrow fare

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1 /p' $(MAKEFILE_LIST) | \
	    while read -r name text; do printf '%-14s %s\n' "$$name" "$$text"; done

clean: ## remove everything that was built
	rm -rf $(BUILD)

# -- installing --

TARBALL := $(BUILD)/arrow_ipc-$(VERSION).tar.gz
INSTALLED := include/arrow_ipc.h bin/arrowipc share/man/man1/arrowipc.1 share/pkgconfig/arrow_ipc.pc
TARGET := $(DESTDIR)$(PREFIX)

.PHONY: install uninstall dist
install: $(BUILD)/arrowipc ## put the header, the tool, its man page and arrow_ipc.pc under PREFIX
	install -d $(foreach file,$(INSTALLED),"$(TARGET)/$(dir $(file))")
	install -m 644 arrow_ipc.h "$(TARGET)/include"
	install -m 755 $< "$(TARGET)/bin"
	install -m 644 tools/arrowipc.1 "$(TARGET)/share/man/man1"
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' tools/arrow_ipc.pc.in >$(BUILD)/arrow_ipc.pc
	install -m 644 $(BUILD)/arrow_ipc.pc "$(TARGET)/share/pkgconfig"

uninstall: ## remove what install put there
	rm -f $(foreach file,$(INSTALLED),"$(TARGET)/$(file)")

dist: ## pack the last commit as a tarball in BUILD
	@mkdir -p $(BUILD)
	git archive --prefix=arrow_ipc-$(VERSION)/ -o $(TARBALL) HEAD

# -- the tool --

$(BUILD)/arrowipc: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tools/*.c))
	$(CC) $(CFLAGS) $(THREADS) $(LDFLAGS) $^ -o $@

$(BUILD)/tools/%.o: tools/%.c arrow_ipc.h $(wildcard tools/*.h)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# -- tests --

C_TESTS := $(patsubst tests/%.c,%,$(wildcard tests/test_*.c))
SHELL_TESTS := $(patsubst tests/%.sh,%,$(wildcard tests/test_*.sh))
TESTS ?= $(C_TESTS) $(SHELL_TESTS)
TEST_HEADERS := arrow_ipc.h $(wildcard tests/*.h tests/*/*.h)
EXAMPLES := $(patsubst docs/%.c,$(BUILD)/%,$(wildcard docs/examples/*.c))
LOGS := $(BUILD)/logs

.PHONY: test
test: $(TESTS:%=$(LOGS)/%) ## run the tests, the examples and the README's code; TESTS= picks some
	@sh tests/run.sh total $^

$(C_TESTS:%=$(LOGS)/%): $(LOGS)/%: $(BUILD)/tests/% FORCE
	@sh tests/run.sh one $@ $(RUNNER) $(abspath $<)

$(SHELL_TESTS:%=$(LOGS)/%): $(LOGS)/%: tests/%.sh $(BUILD)/arrowipc FORCE
	@ARROWIPC=$(ARROWIPC) EXAMPLES=$(abspath $(BUILD))/examples CC="$(CC)" \
	    sh tests/run.sh one $@ sh $(abspath $<)

$(LOGS)/test_docs: $(EXAMPLES)

# A static API lets the compiler drop what a test does not call before optimising it.
$(BUILD)/tests/%: tests/%.c $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -DARROW_IPC_STATIC= $(LDFLAGS) $< -o $@ -lm

$(BUILD)/examples/%: docs/examples/%.c arrow_ipc.h $(wildcard docs/examples/*.h)
	@mkdir -p $(@D)
	$(COMPILE) -O0 $(LDFLAGS) $< -o $@

# -- other implementations, from conda-forge --

ENV ?= $(BUILD)/env
FLIGHT_ENV ?= $(BUILD)/flight-env
PYTHON := $(abspath $(ENV))/bin/python
FLIGHT_PYTHON := $(abspath $(FLIGHT_ENV))/bin/python
PYTEST = ARROWIPC=$(ARROWIPC) CC="$(CC)" $1 -B -m pytest -q -p no:cacheprovider $(PYTEST_FLAGS)

$(PYTHON):
	micromamba create -y -q -p $(abspath $(ENV)) -f tests/interop/environment.yml

$(FLIGHT_PYTHON):
	micromamba create -y -q -p $(abspath $(FLIGHT_ENV)) -f tests/interop/flight/environment.yml

.PHONY: env interop interop-ipc interop-flight
env: $(PYTHON) ## create the conda-forge environment in ENV

interop: interop-ipc interop-flight ## test against pyarrow, pandas, Polars, DuckDB, liblz4, libzstd and Flight

interop-ipc: $(PYTHON) $(BUILD)/arrowipc
	$(call PYTEST,$<) tests/interop --ignore tests/interop/flight

interop-flight: $(FLIGHT_PYTHON) $(BUILD)/arrowipc
	$(call PYTEST,$<) tests/interop/flight

include tests/checks.mk
-include bench/bench.mk fuzz/fuzz.mk tests/cross/cross.mk
