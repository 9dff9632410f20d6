/* Whole tables from memory to memory: plain, compressed, and on two threads. */
#include "measure.h"

#include <arrow/util/compression.h>
#include <arrow/util/thread_pool.h>

static Bytes room_for(const Table &table) { return ready_memory(2 * table.bytes->size() + 65536); }

static arrow_ipc_write_options our_writing(arrow_ipc_codec codec) {
    arrow_ipc_write_options options{};
    options.codec = codec;
    options.trusted = true; /* Arrow C++ does not validate what it writes */
    return options;
}

static int64_t peer_write_into(const Bytes &room, const Table &table,
                               const arrow::ipc::IpcWriteOptions &options) {
    arrow::io::FixedSizeBufferWriter sink(room);
    peer_write(table.batches, &sink, options);
    return must(sink.Tell());
}

static Outcome read(Table &table, const Bytes &ours, const Bytes &theirs, bool validate) {
    arrow_ipc_read_options options{};
    options.trusted = !validate;
    return race_reading(
        table, [&] { return our_open(ours, options); },
        [&] { return peer_drain(peer_open(theirs), validate); });
}

static Job read_theirs(arrow_ipc_codec codec, bool validate) {
    return on_table([=](Table &table) {
        return read(table, table.compressed(codec), table.compressed(codec), validate);
    });
}

static Job read_own(arrow_ipc_codec codec) {
    return on_table([=](Table &table) {
        Bytes ours = our_encode(table, our_writing(codec), room_for(table));
        return read(table, ours, table.compressed(codec), true);
    });
}

static Job peer_reads_ours(arrow_ipc_codec codec) {
    return on_table([=](Table &table) {
        Bytes ours = our_encode(table, our_writing(codec), room_for(table));
        check_equal(ours, table.batches);
        return race({.ours = [&] { peer_drain(peer_open(ours), true); },
                     .peer = [&] { peer_drain(peer_open(table.compressed(codec)), true); }});
    });
}

/* Every side writes to the same memory, so none finds more of it in the cache. */
static Outcome write(const Table &table, const arrow_ipc_write_options &ours,
                     const arrow::ipc::IpcWriteOptions &theirs) {
    Bytes room = room_for(table);
    Action copy = [&] { copy_into(room, table.bytes); };
    Outcome outcome = race({.ours = [&] { our_encode(table, ours, room); },
                            .peer = [&] { peer_write_into(room, table, theirs); },
                            .floor = ours.codec ? nullptr : copy,
                            .wall_clock = theirs.use_threads});
    outcome.peer.size = peer_write_into(room, table, theirs);
    Bytes output = our_encode(table, ours, room);
    outcome.ours.size = output->size();
    check_equal(output, table.batches);
    return outcome;
}

static Job write_default(arrow_ipc_codec codec) {
    return on_table(
        [=](Table &table) { return write(table, our_writing(codec), peer_writing(codec)); });
}

static Outcome write_compact(Table &table) {
    auto ours = our_writing(ARROW_IPC_CODEC_ZSTD);
    auto theirs = peer_writing();
    ours.level = ARROW_IPC_LEVEL_COMPACT;
    theirs.codec = must(arrow::util::Codec::Create(arrow::Compression::ZSTD, 3));
    return write(table, ours, theirs);
}

/* -- two threads, against our one or against Arrow C++'s two -- */

enum class Rival { one_thread, arrow };

static const arrow_ipc_jobs *two_threads() {
    static const arrow_ipc_jobs *pool = arrow_ipc_pool_open(2);
    must(arrow::SetCpuThreadPoolCapacity(2));
    require(pool, "no threads");
    return pool;
}

static Job write_threaded(arrow_ipc_codec codec, Rival rival) {
    return on_table([=](Table &table) {
        auto one = our_writing(codec), two = one;
        auto theirs = peer_writing(codec);
        two.jobs = two_threads();
        theirs.use_threads = true;
        if (rival == Rival::arrow) return write(table, two, theirs);
        Bytes room = room_for(table);
        require(our_encode(table, one, room)->Equals(*our_encode(table, two, room_for(table))),
                "threads change the output");
        return race({.ours = [&] { our_encode(table, two, room); },
                     .peer = [&] { our_encode(table, one, room); },
                     .wall_clock = true});
    });
}

static void load_whole_batches(arrow_ipc_reader *reader) {
    while (arrow_ipc_batch *batch = arrow_ipc_next_batch(reader)) arrow_ipc_all_columns(batch);
    must(arrow_ipc_reader_close(reader, &failure));
}

static Job read_threaded(arrow_ipc_codec codec, Rival rival) {
    return on_table([=](Table &table) {
        const Bytes &stream = table.compressed(codec);
        arrow_ipc_read_options options{};
        options.jobs = two_threads();
        check_equal(our_copy(our_open(stream, options)), table.batches);
        Action alone = [&] { load_whole_batches(our_open(stream)); };
        Action peer = [&] { peer_drain(peer_open(stream, true), true); };
        return race({.ours = [&] { load_whole_batches(our_open(stream, options)); },
                     .peer = rival == Rival::arrow ? peer : alone,
                     .wall_clock = true});
    });
}

Jobs table_jobs() {
    Jobs jobs = {{"open", read_theirs(ARROW_IPC_CODEC_NONE, false)},
                 {"read", read_theirs(ARROW_IPC_CODEC_NONE, true)},
                 {"write", write_default(ARROW_IPC_CODEC_NONE)},
                 {"zstd-compact", on_table(write_compact)}};
    for (arrow_ipc_codec codec : {ARROW_IPC_CODEC_LZ4, ARROW_IPC_CODEC_ZSTD}) {
        std::string name = codec == ARROW_IPC_CODEC_LZ4 ? "lz4" : "zstd";
        jobs[name + "-read"] = read_theirs(codec, true);
        jobs[name + "-write"] = write_default(codec);
        jobs[name + "-own"] = read_own(codec);
        jobs[name + "-trusted"] = read_theirs(codec, false);
        jobs[name + "-by-arrow"] = peer_reads_ours(codec);
        jobs["threads-" + name + "-read"] = read_threaded(codec, Rival::one_thread);
        jobs["threads-" + name + "-write"] = write_threaded(codec, Rival::one_thread);
        jobs["threads-" + name + "-read-arrow"] = read_threaded(codec, Rival::arrow);
        jobs["threads-" + name + "-write-arrow"] = write_threaded(codec, Rival::arrow);
    }
    return jobs;
}
