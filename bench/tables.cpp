/* Whole tables through each library, and the checks on what comes out. */
#include "measure.h"

#include <arrow/util/compression.h>

Table::Table(Bytes stream) : bytes(std::move(stream)) {
    ArrowReader peer = peer_open(bytes);
    schema = peer->schema();
    batches = must(peer->ToRecordBatches());
    require(!batches.empty() && schema->num_fields(), "the table is empty");
    for (const auto &batch : batches) rows += batch->num_rows();
    reader = our_open(bytes);
    our_schema = arrow_ipc_reader_schema(reader);
    while (arrow_ipc_batch *batch = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader)))
        our_batches.push_back(batch);
    if (our_batches.size() == batches.size()) return;
    must(arrow_ipc_reader_close(reader, &failure));
    require(false, "the libraries count different batches");
}

Table::~Table() {
    for (arrow_ipc_batch *batch : our_batches) arrow_ipc_batch_release(batch, nullptr);
    std::ignore = arrow_ipc_reader_close(reader, nullptr);
}

const Bytes &Table::compressed(arrow_ipc_codec codec) {
    if (!streams[codec]) streams[codec] = codec ? peer_encode(batches, peer_writing(codec)) : bytes;
    return streams[codec];
}

arrow::RecordBatchVector counting_batches(int count, int rows, int columns) {
    arrow::Int64Builder builder;
    for (int i = 0; i < count * rows; i++) must(builder.Append(i));
    auto numbers = must(builder.Finish());
    arrow::FieldVector fields;
    for (int i = 0; i < columns; i++)
        fields.push_back(arrow::field(std::to_string(i), numbers->type()));
    arrow::ArrayVector arrays(fields.size(), numbers);
    arrow::TableBatchReader slicer(arrow::Table::Make(arrow::schema(fields), arrays));
    slicer.set_chunksize(rows);
    return must(slicer.ToRecordBatches());
}

arrow::RecordBatchVector batch_of(const std::shared_ptr<arrow::Array> &column) {
    auto schema = arrow::schema({arrow::field("x", column->type())});
    return {arrow::RecordBatch::Make(schema, column->length(), {column})};
}

/* -- Arrow C++ -- */

arrow::ipc::IpcReadOptions peer_reading(bool threads) {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = threads;
    return options;
}

arrow::ipc::IpcWriteOptions peer_writing(arrow_ipc_codec codec) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    auto kind =
        codec == ARROW_IPC_CODEC_LZ4 ? arrow::Compression::LZ4_FRAME : arrow::Compression::ZSTD;
    options.use_threads = false;
    if (codec) options.codec = must(arrow::util::Codec::Create(kind));
    return options;
}

ArrowReader peer_open(const Bytes &stream, bool threads) {
    auto source = std::make_shared<arrow::io::BufferReader>(stream);
    return must(arrow::ipc::RecordBatchStreamReader::Open(source, peer_reading(threads)));
}

/* column_data is the cheapest way to a column: it makes no Array object. */
int64_t peer_fetch(const arrow::RecordBatch &batch, bool validate) {
    int64_t slots = 0;
    if (validate) must(batch.ValidateFull());
    for (const auto &column : batch.column_data()) slots += column->length;
    return slots;
}

int64_t peer_drain(const ArrowReader &reader, bool validate) {
    int64_t slots = 0;
    while (auto batch = must(reader->Next())) slots += peer_fetch(*batch, validate);
    return slots;
}

void peer_write(const arrow::RecordBatchVector &batches, arrow::io::OutputStream *sink,
                const arrow::ipc::IpcWriteOptions &options, Format format) {
    const auto &schema = batches[0]->schema();
    auto writer =
        must(format == ARROW_IPC_FORMAT_FILE ? arrow::ipc::MakeFileWriter(sink, schema, options)
                                             : arrow::ipc::MakeStreamWriter(sink, schema, options));
    for (const auto &batch : batches) must(writer->WriteRecordBatch(*batch));
    must(writer->Close());
}

Bytes peer_encode(const arrow::RecordBatchVector &batches,
                  const arrow::ipc::IpcWriteOptions &options, Format format) {
    auto sink = must(arrow::io::BufferOutputStream::Create());
    peer_write(batches, sink.get(), options, format);
    return must(sink->Finish());
}

/* -- the header -- */

arrow_ipc_reader *our_open(const Bytes &stream, const arrow_ipc_read_options &options) {
    return arrow_ipc_reader_from_memory(stream->data(), size_t(stream->size()), &options, &failure);
}

int64_t our_fetch(arrow_ipc_reader *reader) {
    int64_t slots = 0;
    while (arrow_ipc_batch *batch = arrow_ipc_next_batch(reader)) {
        int columns = arrow_ipc_reader_schema(reader)->field_count;
        for (int i = 0; i < columns; i++) slots += arrow_ipc_column_at(batch, i)->length;
    }
    return slots;
}

int64_t our_drain(arrow_ipc_reader *reader) {
    int64_t slots = our_fetch(reader);
    must(arrow_ipc_reader_close(reader, &failure));
    return slots;
}

void our_write(const Table &table, arrow_ipc_writer *writer) {
    for (arrow_ipc_batch *batch : table.our_batches) arrow_ipc_write_batch(writer, batch);
    must(arrow_ipc_writer_close(writer, &failure));
}

Bytes our_encode(const Table &table, const arrow_ipc_write_options &options, const Bytes &room) {
    size_t size = 0;
    our_write(table, arrow_ipc_writer_to_buffer(room->mutable_data(), size_t(room->size()), &size,
                                                table.our_schema, &options, &failure));
    return arrow::SliceBuffer(room, 0, int64_t(size));
}

Bytes our_copy(arrow_ipc_reader *reader) {
    arrow::BufferBuilder output;
    auto append = [](void *user, const void *bytes, size_t size) -> int {
        return !static_cast<arrow::BufferBuilder *>(user)->Append(bytes, int64_t(size)).ok();
    };
    require(reader, failure.message);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_callback(
        append, &output, arrow_ipc_reader_schema(reader), nullptr, &failure);
    while (arrow_ipc_batch *batch = arrow_ipc_next_batch(reader))
        arrow_ipc_write_batch(writer, batch);
    must(arrow_ipc_reader_close(reader, &failure));
    must(arrow_ipc_writer_close(writer, &failure));
    return must(output.Finish());
}

/* -- checks -- */

void check_equal(const Bytes &stream, const arrow::RecordBatchVector &batches) {
    auto found = must(peer_open(stream)->ToRecordBatches());
    require(found.size() == batches.size(), "the output has another number of batches");
    for (size_t i = 0; i < found.size(); i++) {
        must(found[i]->ValidateFull());
        require(found[i]->Equals(*batches[i], arrow::EqualOptions::Defaults().nans_equal(true)),
                "the output has other values");
    }
}

Outcome race_reading(const Table &table, const OpenOurs &open, const std::function<int64_t()> &peer,
                     const Action &floor) {
    const int64_t slots = table.rows * table.schema->num_fields();
    check_equal(our_copy(open()), table.batches);
    return race({.ours = [&] { require(our_drain(open()) == slots, "we lost rows"); },
                 .peer = [&] { require(peer() == slots, "the peer lost rows"); },
                 .floor = floor});
}
