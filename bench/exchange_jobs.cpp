/* What travels beside tables: the C Stream Interface, tensors and Flight's frames. */
#include "measure.h"

#include <arrow/c/bridge.h>
#include <arrow/sparse_tensor.h>
#include <arrow/tensor.h>

namespace {

/* -- C streams -- */

int64_t count_rows(ArrowArrayStream &stream) {
    ArrowSchema schema{};
    require(!stream.get_schema(&stream, &schema), "the stream has no schema");
    schema.release(&schema);
    int64_t rows = 0;
    for (ArrowArray array{}; !stream.get_next(&stream, &array) && array.release;) {
        rows += array.length;
        array.release(&array);
    }
    stream.release(&stream);
    return rows;
}

Outcome export_stream(Table &table) {
    ArrowArrayStream stream{};
    arrow_ipc_read_options options{};
    options.trusted = true;
    auto ours = [&] { must(arrow_ipc_export_stream(our_open(table.bytes, options), &stream)); };
    auto peer = [&] { must(arrow::ExportRecordBatchReader(peer_open(table.bytes), &stream)); };
    auto drain = [&] { require(count_rows(stream) == table.rows, "rows were lost"); };
    ours();
    auto imported = must(must(arrow::ImportRecordBatchReader(&stream))->ToRecordBatches());
    check_equal(peer_encode(imported), table.batches);
    return race({.ours = [&] { ours(), drain(); }, .peer = [&] { peer(), drain(); }});
}

/* A producer that costs nothing: it lends structs that were exported beforehand. */
class Lender {
  public:
    explicit Lender(const Table &table) {
        must(arrow::ExportSchema(*table.schema, &schema_));
        for (const auto &batch : table.batches)
            must(arrow::ExportRecordBatch(*batch, &arrays_.emplace_back()));
    }
    Lender(const Lender &) = delete;
    Lender &operator=(const Lender &) = delete;
    ~Lender() {
        schema_.release(&schema_);
        for (ArrowArray &array : arrays_) array.release(&array);
    }
    ArrowArrayStream *stream() {
        next_ = 0;
        stream_ = {get_schema, get_next, [](ArrowArrayStream *) { return ""; }, forget, this};
        return &stream_;
    }

  private:
    template <typename Struct> static void forget(Struct *lent) { lent->release = nullptr; }
    static int get_schema(ArrowArrayStream *stream, ArrowSchema *out) {
        *out = static_cast<Lender *>(stream->private_data)->schema_;
        out->release = forget;
        return 0;
    }
    static int get_next(ArrowArrayStream *stream, ArrowArray *out) {
        auto *self = static_cast<Lender *>(stream->private_data);
        out->release = nullptr;
        if (self->next_ == self->arrays_.size()) return 0;
        *out = self->arrays_[self->next_++];
        out->release = forget;
        return 0;
    }

    ArrowSchema schema_{};
    std::vector<ArrowArray> arrays_;
    ArrowArrayStream stream_{};
    size_t next_ = 0;
};

Outcome import_stream(Table &table) {
    Lender lender(table);
    return race_reading(
        table, [&] { return arrow_ipc_import_stream(lender.stream(), nullptr, &failure); },
        [&] { return peer_drain(must(arrow::ImportRecordBatchReader(lender.stream())), false); });
}

/* -- tensors -- */

/* A square matrix of doubles, of which one in eight is not zero. */
std::shared_ptr<arrow::Tensor> matrix(int64_t side) {
    std::vector<double> values(size_t(side * side));
    for (size_t i = 7; i < values.size(); i += 8) values[i] = double(i);
    return must(arrow::Tensor::Make(arrow::float64(), arrow::Buffer::FromVector(std::move(values)),
                                    {side, side}));
}

/* The input is "dense" or "csr", a hyphen and the length of a side. */
class TensorCase {
  public:
    explicit TensorCase(const std::string &input)
        : dense_(matrix(std::stoi(input.substr(input.find('-') + 1)))) {
        if (input.starts_with("csr")) sparse_ = must(arrow::SparseCSRMatrix::Make(*dense_));
        auto sink = must(arrow::io::BufferOutputStream::Create());
        peer_write(sink.get());
        bytes = must(sink->Finish());
    }
    void peer_write(arrow::io::OutputStream *sink) const {
        int32_t metadata_size = 0;
        int64_t body_size = 0;
        must(sparse_ ? arrow::ipc::WriteSparseTensor(*sparse_, sink, &metadata_size, &body_size)
                     : arrow::ipc::WriteTensor(*dense_, sink, &metadata_size, &body_size));
    }
    void peer_read(const Bytes &message, bool compare) const {
        arrow::io::BufferReader source(message);
        if (sparse_) {
            auto found = must(arrow::ipc::ReadSparseTensor(&source));
            require(!compare || must(found->ToTensor())->Equals(*dense_), "other values");
        } else {
            auto found = must(arrow::ipc::ReadTensor(&source));
            require(!compare || found->Equals(*dense_), "other values");
        }
    }
    /* Arrow C++ does not check a sparse tensor's indices, so neither do we. */
    void our_read() const {
        arrow_ipc_read_options options{};
        options.trusted = sparse_ != nullptr;
        arrow_ipc_reader *reader = our_open(bytes, options);
        const arrow_ipc_tensor *tensor = arrow_ipc_next_tensor(reader);
        double last = tensor ? arrow_ipc_get_double(&tensor->values, tensor->count - 1) : 0;
        must(arrow_ipc_reader_close(reader, &failure));
        require(last == double(dense_->size() - 1), "we read another value");
    }

    Bytes bytes;

  private:
    std::shared_ptr<arrow::Tensor> dense_;
    std::shared_ptr<arrow::SparseTensor> sparse_;
};

Outcome read_tensor(const std::string &input) {
    TensorCase tensor(input);
    return race({.ours = [&] { tensor.our_read(); },
                 .peer = [&] { tensor.peer_read(tensor.bytes, false); }});
}

Outcome write_tensor(const std::string &input) {
    TensorCase source(input);
    Bytes room = ready_memory(source.bytes->size() + 1024);
    arrow_ipc_reader *reader = our_open(source.bytes);
    const arrow_ipc_tensor *tensor = arrow_ipc_next_tensor(reader);
    arrow_ipc_write_options options{};
    options.format = ARROW_IPC_FORMAT_TENSORS;
    options.trusted = true;
    auto ours = [&] {
        arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(
            room->mutable_data(), size_t(room->size()), nullptr, nullptr, &options, &failure);
        arrow_ipc_write_tensor(writer, tensor);
        must(arrow_ipc_writer_close(writer, &failure));
    };
    auto peer = [&] {
        arrow::io::FixedSizeBufferWriter sink(room);
        source.peer_write(&sink);
    };
    ours();
    source.peer_read(room, true);
    Outcome outcome =
        race({.ours = ours, .peer = peer, .floor = [&] { copy_into(room, source.bytes); }});
    must(arrow_ipc_reader_close(reader, &failure));
    return outcome;
}

/* -- Flight -- */

/* Each ends at a multiple of 8 bytes, which aligns its body. */
struct Frame {
    std::string storage;
    size_t start;
};
using Frames = std::vector<Frame>;

/* Joins each frame's pieces, as gRPC would, in memory that is kept from run to run. */
void write_frames(const Table &table, Frames &frames) {
    std::pair<Frames &, size_t> sink(frames, 0);
    auto send = [](void *user, const arrow_ipc_buffer *pieces, size_t count, size_t size) {
        auto &[all, next] = *static_cast<decltype(sink) *>(user);
        if (next == all.size()) all.emplace_back();
        auto &[frame, start] = all[next++];
        frame.assign(start = (0 - size) % 8, 0);
        frame.reserve(start + size);
        for (size_t i = 0; i < count; i++)
            frame.append((const char *)pieces[i].data, pieces[i].size);
        return 0;
    };
    our_write(table, arrow_ipc_writer_to_flight(send, &sink, nullptr, table.our_schema, nullptr,
                                                &failure));
}

void read_frames(const Frames &frames, const Table &table) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(nullptr, &failure);
    int64_t slots = 0;
    for (const auto &[frame, start] : frames) {
        arrow_ipc_push_flight(reader, &frame[start], frame.size() - start, nullptr);
        slots += our_fetch(reader);
    }
    arrow_ipc_push_end(reader);
    require(slots + our_drain(reader) == table.rows * table.schema->num_fields(), "we lost rows");
}

Outcome write_flight(Table &table) {
    Frames frames;
    Bytes room = ready_memory(table.bytes->size() + 65536);
    Outcome outcome = race({.ours = [&] { write_frames(table, frames); },
                            .peer =
                                [&] {
                                    arrow::io::FixedSizeBufferWriter sink(room);
                                    peer_write(table.batches, &sink);
                                },
                            .floor = [&] { copy_into(room, table.bytes); }});
    read_frames(frames, table);
    return outcome;
}

Outcome read_flight(Table &table) {
    Frames frames;
    write_frames(table, frames);
    return race({.ours = [&] { read_frames(frames, table); },
                 .peer = [&] { peer_drain(peer_open(table.bytes), true); }});
}

/* A body of 32 MB is "ours", and one of 512 bytes its peer. */
Outcome open_large_body(const std::string &input) {
    if (input == "tensor") {
        TensorCase large("dense-2000"), small("dense-8");
        return race({.ours = [&] { large.our_read(); }, .peer = [&] { small.our_read(); }});
    }
    Table large(peer_encode(counting_batches(1, 4'000'000, 1)));
    Table small(peer_encode(counting_batches(1, 64, 1)));
    Frames large_frames, small_frames;
    write_frames(large, large_frames);
    write_frames(small, small_frames);
    return race({.ours = [&] { read_frames(large_frames, large); },
                 .peer = [&] { read_frames(small_frames, small); }});
}

} // namespace

Jobs exchange_jobs() {
    return {{"c-export", on_table(export_stream)},  {"c-import", on_table(import_stream)},
            {"tensor-read", read_tensor},           {"tensor-write", write_tensor},
            {"flight-read", on_table(read_flight)}, {"flight-write", on_table(write_flight)},
            {"large-body", open_large_body}};
}
