/* Every source and sink other than ready memory. Files are in the page cache, and both libraries
 * validate what they read. */
#include "measure.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

namespace {

const size_t bare_piece = 256 << 10; /* a bare read's buffer, which stays in the cache */

void save(const std::string &path, const Bytes &bytes) {
    unlink(path.c_str());
    auto file = must(arrow::io::FileOutputStream::Open(path));
    must(file->Write(bytes));
    must(file->Close());
}

std::string saved(const arrow::RecordBatchVector &batches, Format format) {
    std::string path = scratch_path("input");
    save(path, peer_encode(batches, peer_writing(), format));
    return path;
}

void bare_read(const std::string &path) {
    static std::vector<char> piece(bare_piece);
    int file = open(path.c_str(), O_RDONLY);
    while (read(file, piece.data(), piece.size()) > 0) continue;
    close(file);
}

void bare_copy(const Bytes &bytes) {
    static std::vector<char> piece(bare_piece);
    for (size_t at = 0, size = size_t(bytes->size()); at < size; at += piece.size())
        memcpy(piece.data(), bytes->data() + at, std::min(piece.size(), size - at));
}

/* -- paths -- */

arrow_ipc_reader *our_path(const std::string &path, bool map) {
    arrow_ipc_read_options options{};
    options.map = map;
    return arrow_ipc_reader_from_path(path.c_str(), &options, &failure);
}

auto peer_path(const std::string &path, bool map, const std::vector<int> &columns = {}) {
    std::shared_ptr<arrow::io::RandomAccessFile> file;
    if (map) file = must(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
    if (!map) file = must(arrow::io::ReadableFile::Open(path));
    auto options = peer_reading();
    options.included_fields = columns;
    return must(arrow::ipc::RecordBatchFileReader::Open(file, options));
}

int64_t peer_drain_file(arrow::ipc::RecordBatchFileReader &reader) {
    int64_t slots = 0;
    for (int i = 0; i < reader.num_record_batches(); i++)
        slots += peer_fetch(*must(reader.ReadRecordBatch(i)), true);
    return slots;
}

Job read_path(bool map) {
    return on_table([=](Table &table) {
        std::string path = saved(table.batches, ARROW_IPC_FORMAT_FILE);
        return race_reading(
            table, [&] { return our_path(path, map); },
            [&] { return peer_drain_file(*peer_path(path, map)); },
            map ? Action() : [&] { bare_read(path); });
    });
}

Job read_one_column(bool map) {
    return on_table([=](Table &table) {
        std::string path = saved(table.batches, ARROW_IPC_FORMAT_FILE);
        const int column = table.schema->num_fields() / 2;
        const std::string &name = table.schema->field(column)->name();
        auto ours = [&] {
            arrow_ipc_reader *reader = our_path(path, map);
            int64_t rows = 0;
            while (arrow_ipc_batch *batch = arrow_ipc_next_batch(reader))
                rows += arrow_ipc_column(batch, name.c_str())->length;
            must(arrow_ipc_reader_close(reader, &failure));
            require(rows == table.rows, "we lost rows");
        };
        auto peer = [&] {
            require(peer_drain_file(*peer_path(path, map, {column})) == table.rows, "lost rows");
        };
        return race({.ours = ours, .peer = peer});
    });
}

Job read_one_batch(bool map) {
    return [=](const std::string &count) {
        auto batches = counting_batches(std::stoi(count), 8, 1);
        std::string path = saved(batches, ARROW_IPC_FORMAT_FILE);
        const int index = int(batches.size() * 3 / 4);
        auto ours = [&] {
            arrow_ipc_reader *reader = our_path(path, map);
            arrow_ipc_batch *batch = arrow_ipc_batch_at(reader, index);
            int64_t first = arrow_ipc_get_int64(arrow_ipc_column_at(batch, 0), 0);
            must(arrow_ipc_reader_close(reader, &failure));
            require(first == int64_t{8} * index, "we read another batch");
        };
        auto peer = [&] { peer_fetch(*must(peer_path(path, map)->ReadRecordBatch(index)), true); };
        return race({.ours = ours, .peer = peer});
    };
}

/* -- sources that hand over bytes -- */

/* Arrow C++'s counterpart of a read callback. */
class CallbackStream : public arrow::io::InputStream {
  public:
    CallbackStream(arrow_ipc_read_fn read, void *user) : read_(read), user_(user) {}
    arrow::Status Close() override { return {}; }
    bool closed() const override { return false; }
    arrow::Result<int64_t> Tell() const override { return position_; }
    arrow::Result<int64_t> Read(int64_t size, void *out) override {
        int64_t got = read_(user_, out, size_t(size));
        position_ += got;
        return got;
    }
    arrow::Result<Bytes> Read(int64_t size) override {
        Bytes bytes = must(arrow::AllocateBuffer(size));
        return arrow::SliceBuffer(bytes, 0, must(Read(size, bytes->mutable_data())));
    }

  private:
    arrow_ipc_read_fn read_;
    void *user_;
    int64_t position_ = 0;
};

int64_t peer_drain_callback(arrow_ipc_read_fn read, void *user) {
    CallbackStream source(read, user);
    return peer_drain(must(arrow::ipc::RecordBatchStreamReader::Open(&source, peer_reading())),
                      true);
}

Outcome read_stdio(Table &table) {
    std::string path = saved(table.batches, ARROW_IPC_FORMAT_STREAM);
    std::shared_ptr<FILE> file(fopen(path.c_str(), "rb"), fclose);
    auto rewound = [&] { return rewind(file.get()), file.get(); };
    auto read = [](void *user, void *bytes, size_t size) {
        return ptrdiff_t(fread(bytes, 1, size, static_cast<FILE *>(user)));
    };
    return race_reading(
        table, [&] { return arrow_ipc_reader_from_stdio(rewound(), nullptr, &failure); },
        [&] { return peer_drain_callback(read, rewound()); }, [&] { bare_read(path); });
}

Outcome read_callback(Table &table) {
    std::string_view rest;
    auto rewound = [&] { return &(rest = std::string_view(*table.bytes)); };
    auto read = [](void *user, void *bytes, size_t size) {
        auto *left = static_cast<std::string_view *>(user);
        left->remove_prefix(size = left->copy(static_cast<char *>(bytes), size));
        return ptrdiff_t(size);
    };
    return race_reading(
        table, [&] { return arrow_ipc_reader_from_callback(read, rewound(), nullptr, &failure); },
        [&] { return peer_drain_callback(read, rewound()); }, [&] { bare_copy(table.bytes); });
}

struct Counter : arrow::ipc::Listener {
    arrow::Status OnRecordBatchDecoded(std::shared_ptr<arrow::RecordBatch> batch) override {
        slots += peer_fetch(*batch, true);
        return {};
    }
    int64_t slots = 0;
};

Job read_pushes(int64_t fragment) {
    return on_table([=](Table &table) {
        const uint8_t *bytes = table.bytes->data();
        const int64_t size = table.bytes->size(), slots = table.rows * table.schema->num_fields();
        auto ours = [&] {
            arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(nullptr, &failure);
            int64_t found = 0;
            for (int64_t at = 0; at < size; at += fragment) {
                arrow_ipc_push(reader, bytes + at, size_t(std::min(fragment, size - at)));
                found += our_fetch(reader);
            }
            arrow_ipc_push_end(reader);
            require(found + our_drain(reader) == slots, "we lost rows");
        };
        auto peer = [&] {
            auto counter = std::make_shared<Counter>();
            arrow::ipc::StreamDecoder decoder(counter, peer_reading());
            for (int64_t at = 0; at < size; at += fragment)
                must(decoder.Consume(bytes + at, std::min(fragment, size - at)));
            require(counter->slots == slots, "the peer lost rows");
        };
        return race({.ours = ours, .peer = peer, .floor = [&] { bare_copy(table.bytes); }});
    });
}

/* -- sinks, with default options: we validate the arrays and Arrow C++ does not -- */

void write_arrays(const Table &table, arrow_ipc_writer *writer) {
    for (arrow_ipc_batch *batch : table.our_batches)
        arrow_ipc_write_columns(writer, arrow_ipc_all_columns(batch), nullptr);
    must(arrow_ipc_writer_close(writer, &failure));
}

Outcome write_path(Table &table) {
    const std::string path = scratch_path("output.arrows");
    auto ours = [&] {
        unlink(path.c_str());
        write_arrays(table,
                     arrow_ipc_writer_to_path(path.c_str(), table.our_schema, nullptr, &failure));
    };
    auto peer = [&] {
        unlink(path.c_str());
        auto file = must(arrow::io::FileOutputStream::Open(path));
        peer_write(table.batches, file.get());
        must(file->Close());
    };
    ours();
    check_equal(load(path), table.batches);
    return race({.ours = ours, .peer = peer, .floor = [&] { save(path, table.bytes); }});
}

Job write_growing(bool reuse) {
    return on_table([=](Table &table) {
        arrow_ipc_memory output{};
        auto write = [&] {
            write_arrays(table,
                         arrow_ipc_writer_to_memory(&output, table.our_schema, nullptr, &failure));
        };
        auto afresh = [&] { write(), free(std::exchange(output, {}).data); };
        Bytes room = ready_memory(table.bytes->size());
        Outcome outcome = race({.ours = reuse ? Action(write) : afresh,
                                .peer = [&] { peer_encode(table.batches); },
                                .floor = [&] { copy_into(room, table.bytes); }});
        write();
        check_equal(arrow::Buffer::Wrap((const char *)output.data, output.size), table.batches);
        free(output.data);
        return outcome;
    });
}

} // namespace

Jobs io_jobs() {
    return {{"path-read", read_path(false)},
            {"map-read", read_path(true)},
            {"path-column", read_one_column(false)},
            {"map-column", read_one_column(true)},
            {"path-batch", read_one_batch(false)},
            {"map-batch", read_one_batch(true)},
            {"stdio", on_table(read_stdio)},
            {"callback", on_table(read_callback)},
            {"push-64", read_pushes(64)},
            {"push-64k", read_pushes(64 << 10)},
            {"path-write", on_table(write_path)},
            {"grow", write_growing(false)},
            {"grow-reused", write_growing(true)}};
}
