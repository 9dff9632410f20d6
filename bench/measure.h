/* What the benchmark's jobs share: their input, the stopwatch and the checks. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "arrow_ipc.h"

#include <arrow/api.h>
#include <arrow/io/api.h>
#include <arrow/ipc/api.h>

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

using Bytes = std::shared_ptr<arrow::Buffer>;
using Action = std::function<void()>;

/* -- failures: any of them ends the job, and the run reports it -- */

inline void require(bool holds, const char *complaint) {
    if (!holds) throw std::runtime_error(complaint);
}
inline void must(const arrow::Status &status) {
    if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T> T must(arrow::Result<T> result) {
    must(result.status());
    return std::move(result).ValueUnsafe();
}

/* Where every call to the header reports. */
extern arrow_ipc_error failure;
inline void must(arrow_ipc_status status) { require(!status, failure.message); }

/* -- the stopwatch -- */

struct Contest {
    Action ours, peer;
    Action floor = nullptr;  /* a bare copy of the same bytes, where that bounds the job */
    bool wall_clock = false; /* for threads; otherwise the process's CPU time counts */
};

struct Side {
    double seconds = 0; /* the best of one run */
    int64_t memory = 0; /* how far a run raised the resident size */
    int64_t size = 0;   /* of the output, where that matters */
};

struct Outcome {
    Side ours, peer, floor;
    int64_t values = 0; /* for figures per value */
};

/* Runs the sides in turn until the time for one figure is spent. */
Outcome race(const Contest &contest);

/* -- inputs -- */

/* A table as both libraries hold it. Our batches are valid and point into `bytes`. */
struct Table {
    explicit Table(Bytes stream);
    Table(const Table &) = delete;
    Table &operator=(const Table &) = delete;
    ~Table();

    /* The stream as Arrow C++ compresses it by default. */
    const Bytes &compressed(arrow_ipc_codec codec);

    Bytes bytes;
    std::shared_ptr<arrow::Schema> schema;
    arrow::RecordBatchVector batches;
    int64_t rows = 0;
    arrow_ipc_reader *reader = nullptr;
    const arrow_ipc_schema *our_schema = nullptr;
    std::vector<arrow_ipc_batch *> our_batches;
    std::map<arrow_ipc_codec, Bytes> streams;
};

/* Batches of int64 columns, each of which holds the row's number. */
arrow::RecordBatchVector counting_batches(int count, int rows, int columns);
arrow::RecordBatchVector batch_of(const std::shared_ptr<arrow::Array> &column); /* named "x" */

/* A job takes a path to a table, or the name of a case that it makes itself. */
using Job = std::function<Outcome(const std::string &input)>;
using Jobs = std::map<std::string, Job>;
Job on_table(const std::function<Outcome(Table &)> &job);

Jobs table_jobs();
Jobs codec_jobs();
Jobs io_jobs();
Jobs value_jobs();
Jobs row_jobs();
Jobs exchange_jobs();

std::string scratch_path(const char *name);
Bytes load(const std::string &path);
Bytes ready_memory(int64_t size); /* its pages are already mapped */
void copy_into(const Bytes &room, const Bytes &bytes);

/* -- whole tables, through each library -- */

using Format = arrow_ipc_format;
using ArrowReader = std::shared_ptr<arrow::RecordBatchReader>;
using OpenOurs = std::function<arrow_ipc_reader *()>;

arrow::ipc::IpcReadOptions peer_reading(bool threads = false);
arrow::ipc::IpcWriteOptions peer_writing(arrow_ipc_codec codec = ARROW_IPC_CODEC_NONE);
ArrowReader peer_open(const Bytes &stream, bool threads = false);
int64_t peer_fetch(const arrow::RecordBatch &batch, bool validate);
int64_t peer_drain(const ArrowReader &reader, bool validate);
void peer_write(const arrow::RecordBatchVector &batches, arrow::io::OutputStream *sink,
                const arrow::ipc::IpcWriteOptions &options = peer_writing(),
                Format format = ARROW_IPC_FORMAT_STREAM);
Bytes peer_encode(const arrow::RecordBatchVector &batches,
                  const arrow::ipc::IpcWriteOptions &options = peer_writing(),
                  Format format = ARROW_IPC_FORMAT_STREAM);

arrow_ipc_reader *our_open(const Bytes &stream, const arrow_ipc_read_options &options = {});
int64_t our_fetch(arrow_ipc_reader *reader); /* the rows of every column that is ready */
int64_t our_drain(arrow_ipc_reader *reader); /* fetches, then closes */
void our_write(const Table &table, arrow_ipc_writer *writer);
Bytes our_encode(const Table &table, const arrow_ipc_write_options &options, const Bytes &room);
Bytes our_copy(arrow_ipc_reader *reader); /* what it reads, as a plain stream; closes it */

/* Arrow C++ validates the stream and finds the same values as in `batches`. */
void check_equal(const Bytes &stream, const arrow::RecordBatchVector &batches);

/* Races two ways to read the table. Each run must give every row, and ours the right values. */
Outcome race_reading(const Table &table, const OpenOurs &open, const std::function<int64_t()> &peer,
                     const Action &floor = nullptr);

#endif
