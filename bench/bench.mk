# The benchmark. Arrow C++, liblz4 and libzstd come from ENV, and the real tables from npm.

BENCH := $(BUILD)/bench
VEGA ?= $(BENCH)/package/data
BENCH_OBJECTS := $(patsubst bench/%,$(BENCH)/%.o,$(basename $(wildcard bench/*.c bench/*.cpp)))
BENCH_FLAGS := -O2 -DARROW_IPC_THREADS $(CPPFLAGS) -I. -Wall -Wextra
BENCH_RUN = $(PYTHON) -B bench/run.py $(BENCH) $(ARROWIPC) \
    $(if $(JOBS),--jobs '$(JOBS)') $(if $(TABLES),--tables '$(TABLES)') \
    $(if $(FOLDER),--folder '$(FOLDER)') $(if $(SECONDS_EACH),--seconds $(SECONDS_EACH))

.PHONY: bench bench-docs
bench: $(BENCH)/measure $(BENCH)/tables $(BUILD)/arrowipc ## time against Arrow C++; JOBS=, TABLES= and FOLDER= pick
	@$(BENCH_RUN)

bench-docs: $(BENCH)/measure $(BENCH)/tables $(BUILD)/arrowipc ## run all of bench and put its figures in docs/
	@$(BENCH_RUN) --docs docs

$(BENCH)/measure: $(BENCH_OBJECTS)
	$(CXX) $(LDFLAGS) $^ -o $@ -pthread -L$(ENV)/lib -Wl,-rpath,$(abspath $(ENV))/lib -larrow -llz4 -lzstd

# The header is built as its users build it, whatever CFLAGS says.
$(BENCH)/%.o: bench/%.c bench/%.h arrow_ipc.h $(wildcard $(CPPFLAGS:-I%=%/arrow_ipc.h))
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) -c $< -o $@

# These are slow to compile and use only the header's API, so a change below it leaves them alone.
$(BENCH)/%.o: bench/%.cpp $(wildcard bench/*.h) $(BENCH)/api.txt | $(PYTHON)
	$(CXX) -std=c++23 -DNDEBUG $(BENCH_FLAGS) -isystem $(ENV)/include -c $< -o $@

$(BENCH)/api.txt: arrow_ipc.h
	@mkdir -p $(@D)
	@$(CC) -E -P -x c -DARROW_IPC_THREADS -dD $< >$@.new; cmp -s $@.new $@ || mv $@.new $@

$(BENCH)/tables: bench/make_tables.py | $(VEGA) $(PYTHON)
	$(PYTHON) $< $(VEGA) $@
	@touch $@

$(BENCH)/package/data:
	@mkdir -p $(BENCH)
	cd $(BENCH) && tar -xzf "$$(npm pack --silent vega-datasets@3.3.1)"
