/* The process in which both libraries are timed. run.py starts it.
 *
 * usage: measure SECONDS SCRATCH_DIR
 * With 0 for SECONDS it measures memory instead of time.
 * Each line of input is a job, a space and the job's input. Each gets one line of JSON in reply.
 */
#include "measure.h"

#include <malloc.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <fstream>
#include <iomanip>
#include <iostream>

arrow_ipc_error failure;
static double seconds_per_figure;
static std::string scratch_folder;

static double now(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return double(time.tv_sec) + double(time.tv_nsec) * 1e-9;
}

static double seconds_per_run(const Action &action, int runs, clockid_t clock) {
    double start = now(clock);
    for (int run = 0; run < runs; run++) action();
    return (now(clock) - start) / runs;
}

static int64_t peak_resident_size() {
    std::ifstream status("/proc/self/status");
    int64_t kilobytes = 0;
    for (std::string word; status >> word;)
        if (word == "VmHWM:") status >> kilobytes;
    return kilobytes * 1024;
}

/* The allocator first gives back what it has cached, so that the action pays for all it uses. */
static int64_t peak_memory(const Action &action) {
    action(); /* brings its code in */
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << "5"; /* resets the peak */
    int64_t before = peak_resident_size();
    action();
    return std::max<int64_t>(peak_resident_size() - before, 0);
}

Outcome race(const Contest &contest) {
    const double shortest_sample = 300e-6; /* long enough to hide the cost of the clock */
    const int fewest_rounds = 5;
    const clockid_t clock = contest.wall_clock ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
    Outcome outcome;
    std::vector<std::pair<const Action *, Side *>> sides = {{&contest.ours, &outcome.ours},
                                                            {&contest.peer, &outcome.peer}};
    if (contest.floor) sides.emplace_back(&contest.floor, &outcome.floor);
    for (auto [action, side] : sides) {
        if (seconds_per_figure == 0) side->memory = peak_memory(*action);
        if (seconds_per_figure != 0) side->seconds = seconds_per_run(*action, 1, clock);
    }
    if (seconds_per_figure == 0) return outcome;
    double end = now(clock) + seconds_per_figure;
    for (int round = 0; round < fewest_rounds || now(clock) < end; round++) {
        for (auto [action, side] : sides) {
            int runs = 1 + int(shortest_sample / side->seconds);
            side->seconds = std::min(side->seconds, seconds_per_run(*action, runs, clock));
        }
        /* So that no side always finds the caches as another left them. */
        std::reverse(sides.begin(), sides.end());
    }
    return outcome;
}

std::string scratch_path(const char *name) { return scratch_folder + "/" + name; }

Bytes load(const std::string &path) {
    auto file = must(arrow::io::ReadableFile::Open(path));
    return must(file->Read(must(file->GetSize())));
}

Bytes ready_memory(int64_t size) {
    Bytes memory = must(arrow::AllocateBuffer(size));
    memset(memory->mutable_data(), 1, size_t(size));
    return memory;
}

void copy_into(const Bytes &room, const Bytes &bytes) {
    memcpy(room->mutable_data(), bytes->data(), size_t(bytes->size()));
}

Job on_table(const std::function<Outcome(Table &)> &job) {
    return [job](const std::string &path) {
        static std::map<std::string, Table> tables;
        if (!tables.contains(path)) tables.emplace(path, load(path));
        return job(tables.at(path));
    };
}

static std::ostream &operator<<(std::ostream &out, const Side &side) {
    return out << '[' << side.seconds << ',' << side.memory << ',' << side.size << ']';
}

int main(int argc, char **argv) {
    if (argc != 3) return std::cerr << "usage: measure SECONDS SCRATCH_DIR\n", 2;
    seconds_per_figure = strtod(argv[1], nullptr);
    scratch_folder = argv[2];
    Jobs jobs;
    for (auto group : {table_jobs, codec_jobs, io_jobs, value_jobs, row_jobs, exchange_jobs})
        jobs.merge(group());
    for (std::string job, input; std::cin >> job >> std::ws && getline(std::cin, input);) {
        try {
            require(jobs.contains(job), "no such job");
            Outcome outcome = jobs.at(job)(input);
            std::cout << R"({"ours":)" << outcome.ours << R"(,"peer":)" << outcome.peer
                      << R"(,"floor":)" << outcome.floor << R"(,"values":)" << outcome.values;
        } catch (const std::exception &problem) {
            std::cout << R"({"error":)" << std::quoted(problem.what());
        }
        std::cout << '}' << std::endl;
    }
}
