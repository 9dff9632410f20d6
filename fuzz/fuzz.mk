# The libFuzzer targets, under ASan and UBSan. Needs Clang, liblz4 and libzstd.
#
#   make fuzz                              every target, on 2,500 inputs from a fixed seed
#   make fuzz/stream FUZZ_SECONDS=1800     one, for a time, with a fresh seed
#
# Each target keeps its corpus, its log and any finding in $(BUILD)/fuzz/NAME.work, and the next timed
# run goes on from there. `$(BUILD)/fuzz/NAME FILE` replays a finding.

FUZZ := $(BUILD)/fuzz
FUZZ_TARGETS := $(patsubst fuzz/fuzz_%.c,%,$(wildcard fuzz/fuzz_*.c))
FUZZ_HEADERS := $(wildcard fuzz/*.h) $(TEST_HEADERS)
FUZZ_COMPILE = $(CLANG) -std=$(STANDARD) $(WARNINGS) $(CPPFLAGS) -I. -O1 -gline-tables-only \
    -fsanitize=address,undefined -fno-sanitize-recover=all

# The codec targets call internal functions. The others share one copy of the implementation.
FUZZ_CODECS := $(addprefix $(FUZZ)/,encode lz4_decode zstd_decode)
FUZZ_READERS := $(filter-out $(FUZZ_CODECS),$(FUZZ_TARGETS:%=$(FUZZ)/%))

.PHONY: fuzz fuzz-build
fuzz: $(FUZZ_TARGETS:%=fuzz/%) ## run every fuzz target briefly, or for FUZZ_SECONDS

fuzz-build: $(FUZZ_TARGETS:%=$(FUZZ)/%) $(FUZZ)/seeds

$(FUZZ_TARGETS:%=fuzz/%): fuzz/%: $(FUZZ)/% $(FUZZ)/seeds FORCE
	@sh fuzz/run.sh $(abspath $<) $(FUZZ_SECONDS)

$(FUZZ)/arrow_ipc.o: arrow_ipc.h
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -fsanitize=fuzzer-no-link -DARROW_IPC_IMPLEMENTATION -x c -c $< -o $@

# Their own code is left out of the coverage that guides the search.
$(FUZZ_READERS): $(FUZZ)/%: fuzz/fuzz_%.c $(FUZZ)/arrow_ipc.o $(FUZZ_HEADERS)
	$(FUZZ_COMPILE) -DAIPC_IMPLEMENTED -c $< -o $@.o
	$(FUZZ_COMPILE) -fsanitize=fuzzer $@.o $(FUZZ)/arrow_ipc.o -o $@

$(FUZZ_CODECS): $(FUZZ)/%: fuzz/fuzz_%.c $(FUZZ_HEADERS)
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -fsanitize=fuzzer -DARROW_IPC_STATIC $< -o $@ -llz4 -lzstd

$(FUZZ)/seeds: $(patsubst fuzz/%.c,$(FUZZ)/%,$(wildcard fuzz/seed_*.c))
	rm -rf $@ && mkdir $@
	cd $@ && for program in $(abspath $^); do $$program || exit; done

$(FUZZ)/seed_%: fuzz/seed_%.c $(FUZZ_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -O0 $< -o $@
