# Other processors and systems, and the sizes on a microcontroller. docs/embedding.md has the results.

BARE := -DARROW_IPC_NO_STDIO -DARROW_IPC_NO_MALLOC
HEADER_AS_C := -DARROW_IPC_IMPLEMENTATION -x c -c arrow_ipc.h

# -- Cortex-M4 --

M4 := $(BUILD)/m4
M4_CC = arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -Os -ffunction-sections -fdata-sections \
    -std=c99 $(WARNINGS) $(CPPFLAGS) -I. $(BARE)
M4_LINK := tests/cross/board.c --specs=nano.specs --specs=rdimon.specs \
    -Wl,--gc-sections,--section-start=.vectors=0,--undefined=vectors
M4_RUN := timeout 120 qemu-system-arm -M mps2-an386 -semihosting -display none -kernel

# A folder of $(M4) is named for its switches: plain or codecs, then terse or wordy.
M4_BUILDS := $(addprefix $(M4)/,plain-terse plain-wordy codecs-terse codecs-wordy)
M4_SWITCHES = $(if $(findstring plain,$*),-DARROW_IPC_NO_LZ4 -DARROW_IPC_NO_ZSTD) \
    $(if $(findstring terse,$*),-DARROW_IPC_NO_MESSAGES)
M4_JOBS := tests/cross/jobs.c tests/cross/jobs.h

.PHONY: size
size: $(M4)/empty $(foreach file,read_job write_job stack.txt,$(M4_BUILDS:=/$(file))) ## flash and stack on a Cortex-M4
	@sh tests/cross/size.sh $(M4)

$(M4_BUILDS:=/arrow_ipc.o): $(M4)/%/arrow_ipc.o: arrow_ipc.h
	@mkdir -p $(@D)
	$(M4_CC) $(M4_SWITCHES) -fstack-usage $(HEADER_AS_C) -o $@

$(M4)/empty.o:
	@mkdir -p $(@D)
	echo 'int main(void) { return 0; }' | $(M4_CC) -x c -c - -o $@

$(M4)/empty: $(M4)/empty.o
	$(M4_CC) $^ $(M4_LINK) -o $@

# The empty program again, with one job and all that it calls kept in.
M4_KEEP_JOB = $(M4_CC) $(filter-out %.h,$^) $(M4_LINK) -Wl,--undefined=$(@F) -o $@

$(M4)/%/read_job: $(M4)/%/arrow_ipc.o $(M4)/empty.o $(M4_JOBS)
	$(M4_KEEP_JOB)

$(M4)/%/write_job: $(M4)/%/arrow_ipc.o $(M4)/empty.o $(M4_JOBS)
	$(M4_KEEP_JOB)

$(M4)/%/stack.txt: $(M4)/%/arrow_ipc.o tests/cross/stack.c $(M4_JOBS)
	$(M4_CC) $(M4_SWITCHES) $(filter-out %.h,$^) $(M4_LINK) -o $(@D)/stack
	$(M4_RUN) $(@D)/stack >$@ || { cat $@; exit 1; }
