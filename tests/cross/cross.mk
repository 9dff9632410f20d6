# Other processors and systems, and the sizes on a microcontroller. docs/embedding.md has the results.

BARE := -DARROW_IPC_NO_STDIO -DARROW_IPC_NO_MALLOC
NO_CODECS := -DARROW_IPC_NO_LZ4 -DARROW_IPC_NO_ZSTD
HEADER_AS_C := -DARROW_IPC_IMPLEMENTATION -x c arrow_ipc.h

# -- the test suite elsewhere --

# Each platform has a compiler and a runner. The suite pins hashes of the writer's and the encoders'
# output, so a platform passes only if it writes the same bytes as x86-64.
PLATFORMS := aarch64 s390x i686 wasi mingw tcc musl
CROSS := $(BUILD)/cross
CROSS_CFLAGS ?= -O1
on_linux = CC=$1-linux-gnu-gcc LDFLAGS=-static RUNNER=qemu-$2
on_aarch64 = $(call on_linux,aarch64,aarch64)
on_s390x = $(call on_linux,s390x,s390x)
on_i686 = $(call on_linux,i686,i386)
# Debian's wasi-libc is filed under this name of the target, which Clang has deprecated.
on_wasi = CC="$(CLANG) --target=wasm32-wasi -Wno-deprecated" THREADS= \
    LDFLAGS=-Wl,-z,stack-size=1048576 RUNNER="node --no-warnings $(abspath tests/cross/wasi.mjs)"
on_mingw = CC=x86_64-w64-mingw32-gcc THREADS= RUNNER="sh $(abspath tests/cross/wine.sh)"
on_tcc = CC=tcc THREADS=
# Only the C library is new here, so the optimiser's time is saved.
on_musl = CC=musl-gcc LDFLAGS=-static
cross/musl: CROSS_CFLAGS = -O0 -DAIPC_TUNED=1

LINKED := x86_64-macos aarch64-macos x86_64-freebsd x86_64-netbsd
CROSS_CHECKS := $(addprefix cross/,$(PLATFORMS) $(LINKED) tool large-file bare two-copies firmware)

.PHONY: cross cross-warnings $(CROSS_CHECKS)
cross: $(CROSS_CHECKS) ## test on other processors and systems, and without a heap

$(PLATFORMS:%=cross/%): cross/%:
	@echo "== $*"
	@$(MAKE) --no-print-directory $(if $(filter tcc,$*),,cross-warnings) test BUILD=$(CROSS)/$* \
	    STANDARD=c99 SHELL_TESTS= $(on_$*) \
	    CFLAGS="$(CROSS_CFLAGS)" CPPFLAGS="$(CPPFLAGS) -DARROW_IPC_STATIC="

cross-warnings:
	$(COMPILE) -Wconversion -Wcast-align -Werror -fsyntax-only -UARROW_IPC_STATIC $(HEADER_AS_C)

cross/large-file:
	@mkdir -p $(CROSS)
	i686-linux-gnu-gcc -std=c99 $(WARNINGS) -I. -static tests/cross/large_file.c -o $(CROSS)/large_file
	@sh tests/run.sh one $(CROSS)/logs/large_file qemu-i386 $(abspath $(CROSS))/large_file
	@sh tests/run.sh total $(CROSS)/logs/large_file

cross/tool: $(BUILD)/arrowipc
	@$(MAKE) --no-print-directory BUILD=$(CROSS)/tool-s390x $(on_s390x) CFLAGS="-O0 -Werror"
	@$(MAKE) --no-print-directory BUILD=$(CROSS)/tool-mingw $(on_mingw) CFLAGS="-O0 -Werror"
	@ARROWIPC=$(ARROWIPC) CROSS=$(abspath $(CROSS)) \
	    sh tests/run.sh one $(CROSS)/logs/tool sh $(abspath tests/cross/tool.sh)
	@sh tests/run.sh total $(CROSS)/logs/tool

cross/two-copies:
	@mkdir -p $(CROSS)
	$(COMPILE) -O0 $(BARE) $(NO_CODECS) -c tests/cross/two_copies.c -o $(CROSS)/bare_copy.o
	$(COMPILE) -O0 tests/cross/two_copies.c $(CROSS)/bare_copy.o -o $(CROSS)/two_copies
	$(CROSS)/two_copies
	@echo "ok   two copies"

# -- macOS and the BSDs: linked against Zig's copies of their headers and symbols, but not run --

ZIG_ENV ?= $(BUILD)/zig-env
ZIG_CC = ZIG_GLOBAL_CACHE_DIR=$(CROSS)/zig ZIG_LOCAL_CACHE_DIR=$(CROSS)/zig $(ZIG_ENV)/bin/zig cc \
    -target $* -O0 -g0 -fno-sanitize=all -pthread $(WARNINGS) -Werror -I.
ZIG_HEADER = $(ZIG_CC) -Wconversion -Wcast-align -o $(CROSS)/$*/linked

$(ZIG_ENV)/bin/zig:
	micromamba create -y -q -p $(abspath $(ZIG_ENV)) -c conda-forge zig=0.15

$(LINKED:%=cross/%): cross/%: $(ZIG_ENV)/bin/zig
	@mkdir -p $(CROSS)/$*
	$(ZIG_HEADER) -std=c99 tests/cross/linked.c
	$(ZIG_HEADER) -std=c99 -D_POSIX_C_SOURCE=200809L tests/cross/linked.c
	$(ZIG_HEADER) -std=c++11 -x c++ tests/cross/linked.c
	$(ZIG_CC) -std=$(STANDARD) tools/*.c -o $(CROSS)/$*/arrowipc
	@echo "ok   $* links"

# -- Cortex-M4 --

M4 := $(BUILD)/m4
M4_CC = arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -Os -ffunction-sections -fdata-sections \
    -std=c99 $(WARNINGS) $(CPPFLAGS) -I.
M4_LINK := tests/cross/board.c --specs=nano.specs --specs=rdimon.specs \
    -Wl,--gc-sections,--section-start=.vectors=0,--undefined=vectors
M4_RUN := timeout 120 qemu-system-arm -M mps2-an386 -semihosting -display none -kernel

# A folder of $(M4) is named for its switches: plain or codecs, then terse or wordy.
# Those that start with "lean" have no dictionaries and no extra layouts.
M4_FULL := $(addprefix $(M4)/,plain-terse plain-wordy codecs-terse codecs-wordy)
M4_BUILDS := $(M4_FULL) $(M4_FULL:$(M4)/%=$(M4)/lean-%)
M4_SWITCHES = $(BARE) $(if $(findstring plain,$*),$(NO_CODECS)) \
    $(if $(findstring terse,$*),-DARROW_IPC_NO_MESSAGES) \
    $(if $(findstring lean,$*),-DARROW_IPC_NO_DICTIONARIES -DARROW_IPC_NO_EXTRA_LAYOUTS)
M4_JOBS := tests/cross/jobs.c tests/cross/jobs.h

.PHONY: size size-held
size: $(M4)/empty $(M4_BUILDS:=/read_job) $(M4_FULL:=/stack.txt) ## flash and stack on a Cortex-M4
	@sh tests/cross/size.sh $(M4)

size-held: $(M4)/empty $(M4_BUILDS:=/read_job) $(M4_FULL:=/stack.txt) ## the same; a missed target fails only on growth
	@sh tests/cross/size.sh $(M4) held

$(M4_BUILDS:=/arrow_ipc.o): $(M4)/%/arrow_ipc.o: arrow_ipc.h
	@mkdir -p $(@D)
	$(M4_CC) $(M4_SWITCHES) -c $(HEADER_AS_C) -o $@

$(M4)/empty.o:
	@mkdir -p $(@D)
	echo 'int main(void) { return 0; }' | $(M4_CC) -x c -c - -o $@

$(M4)/empty: $(M4)/empty.o
	$(M4_CC) $^ $(M4_LINK) -o $@

# The empty program again, each time with one job and all that it calls kept in.
$(addprefix $(M4)/%/,read_job write_job receive_job send_job): $(M4)/%/arrow_ipc.o $(M4)/empty.o $(M4_JOBS)
	for job in read_job write_job receive_job send_job; do \
	    $(M4_CC) $(filter-out %.h,$^) $(M4_LINK) -Wl,--undefined=$$job -o $(@D)/$$job || exit; \
	done

$(M4)/%/stack.txt: $(M4)/%/arrow_ipc.o tests/cross/stack.c $(M4_JOBS)
	$(M4_CC) $(M4_SWITCHES) $(filter-out %.h,$^) $(M4_LINK) -o $(@D)/stack
	$(M4_RUN) $(@D)/stack >$@ || { cat $@; exit 1; }

cross/firmware: $(PYTHON)
	@mkdir -p $(M4)
	$(M4_CC) -DARROW_IPC_STATIC docs/examples/firmware_link.c $(M4_LINK) -o $(M4)/firmware_link
	BOARD="$(M4_RUN) $(abspath $(M4))/firmware_link" $(PYTHON) -B -m pytest -q -p no:cacheprovider tests/cross

# The Cortex-M4 gets 64-bit division and floating point from the compiler's own library.
cross/bare: $(M4)/codecs-wordy/arrow_ipc.o
	@mkdir -p $(CROSS)
	$(M4_CC) -r -nostdlib $< -lgcc -o $(CROSS)/cortex-m4.o
	gcc -O1 -fno-pie -fno-stack-protector $(BARE) -c $(HEADER_AS_C) -o $(CROSS)/gcc.o
	$(CLANG) -Os -ffreestanding $(BARE) -c $(HEADER_AS_C) -o $(CROSS)/clang.o
	@sh tests/cross/only_mem.sh $(addprefix $(CROSS)/,cortex-m4.o gcc.o clang.o)
