/* Getters, byte swapping, dictionaries that grow, and how time grows with the input. */
#include "loops.h"
#include "measure.h"

#include <arrow/array/util.h>

#include <cstring>
#include <random>

namespace {

/* -- getters -- */

template <typename Builder, typename Make> auto column_of(int rows, bool nulls, Make make) {
    std::minstd_rand random;
    Builder builder;
    for (int i = 0; i < rows; i++)
        must(nulls && random() % 10 == 0 ? builder.AppendNull() : builder.Append(make(i)));
    return must(builder.Finish());
}

using Sum = double (*)(const arrow_ipc_array *);

Outcome race_sums(const std::shared_ptr<arrow::Array> &values, Sum got, Sum raw) {
    Table table(peer_encode(batch_of(values)));
    const arrow_ipc_array *column = arrow_ipc_column_at(table.our_batches[0], 0);
    require(got(column) == raw(column) && raw(column) > 0, "the getters give another sum");
    Outcome outcome = race({.ours = [&] { got(column); }, .peer = [&] { raw(column); }});
    outcome.values = table.rows;
    return outcome;
}

/* The input is a type, with "-nulls" after it if a tenth of the slots are null. */
Outcome getters(const std::string &input) {
    const int rows = 1'000'000;
    const bool nulls = input.ends_with("-nulls");
    auto number = [](int i) { return int16_t(i % 1000); };
    if (input.starts_with("float64"))
        return race_sums(column_of<arrow::DoubleBuilder>(rows, nulls, number), sum_got_doubles,
                         sum_raw_doubles);
    if (input.starts_with("int64"))
        return race_sums(column_of<arrow::Int64Builder>(rows, nulls, number), sum_got_integers,
                         sum_raw_integers);
    if (input.starts_with("int16"))
        return race_sums(column_of<arrow::Int16Builder>(rows, nulls, number),
                         sum_got_integers_as_doubles, sum_raw_integers_as_doubles);
    auto text = [](int i) { return std::to_string(i); };
    return race_sums(column_of<arrow::StringBuilder>(rows, nulls, text), sum_got_sizes,
                     sum_raw_sizes);
}

/* -- big-endian input -- */

void overwrite(const arrow::ArrayData &to, const arrow::ArrayData &from) {
    for (size_t i = 0; i < to.buffers.size(); i++)
        if (to.buffers[i] && to.buffers[i] != from.buffers[i])
            memcpy(const_cast<uint8_t *>(to.buffers[i]->data()), from.buffers[i]->data(),
                   size_t(std::min(to.buffers[i]->size(), from.buffers[i]->size())));
    for (size_t i = 0; i < to.child_data.size(); i++)
        overwrite(*to.child_data[i], *from.child_data[i]);
    if (to.dictionary) overwrite(*to.dictionary, *from.dictionary);
}

std::shared_ptr<arrow::ArrayData> swapped(const std::shared_ptr<arrow::ArrayData> &array) {
    auto result = must(arrow::internal::SwapEndianArrayData(array));
    if (array->dictionary) result->dictionary = swapped(array->dictionary);
    return result;
}

/* Arrow C++'s writer reads offsets, so the buffers are swapped once they are in the stream. */
Bytes big_endian_stream(const Table &table) {
    auto schema = table.schema->WithEndianness(arrow::Endianness::Big);
    arrow::RecordBatchVector labelled;
    for (const auto &batch : table.batches)
        labelled.push_back(
            arrow::RecordBatch::Make(schema, batch->num_rows(), batch->column_data()));
    Bytes stream = peer_encode(labelled);
    auto options = peer_reading();
    options.ensure_native_endian = false;
    arrow::io::BufferReader source(stream);
    auto reader = must(arrow::ipc::RecordBatchStreamReader::Open(&source, options));
    auto in_place = must(reader->ToRecordBatches());
    for (size_t i = 0; i < in_place.size(); i++)
        for (int column = 0; column < schema->num_fields(); column++)
            overwrite(*in_place[i]->column_data(column),
                      *swapped(table.batches[i]->column_data(column)));
    return stream;
}

Outcome read_big_endian(Table &table) {
    Bytes stream = big_endian_stream(table);
    return race_reading(
        table, [&] { return our_open(stream); },
        [&] { return peer_drain(peer_open(stream), true); });
}

/* -- a dictionary that gains 100 words with each batch of 1,000 rows -- */

arrow::RecordBatchVector growing_batches(int count) {
    const int gain = 100, rows = 1000;
    auto words = column_of<arrow::StringBuilder>(count * gain, false,
                                                 [](int i) { return "word " + std::to_string(i); });
    arrow::RecordBatchVector batches;
    for (int known = gain; known <= count * gain; known += gain) {
        auto indices =
            column_of<arrow::Int32Builder>(rows, false, [&](int i) { return i * 7919 % known; });
        auto column = arrow::DictionaryArray::FromArrays(indices, words->Slice(0, known));
        batches.push_back(batch_of(must(column))[0]);
    }
    return batches;
}

arrow::ipc::IpcWriteOptions peer_deltas() {
    auto options = peer_writing();
    options.emit_dictionary_deltas = true;
    return options;
}

Outcome read_deltas(const std::string &count) {
    Table table(peer_encode(growing_batches(std::stoi(count)), peer_deltas()));
    return race_reading(
        table, [&] { return our_open(table.bytes); },
        [&] { return peer_drain(peer_open(table.bytes), true); });
}

Outcome write_deltas(const std::string &count) {
    auto batches = growing_batches(std::stoi(count));
    Table table(peer_encode(batches, peer_deltas()));
    Bytes room = ready_memory(2 * table.bytes->size());
    arrow_ipc_write_options options{};
    options.deltas = true;
    check_equal(our_encode(table, options, room), batches);
    return race({.ours = [&] { our_encode(table, options, room); },
                 .peer =
                     [&] {
                         arrow::io::FixedSizeBufferWriter sink(room);
                         peer_write(batches, &sink, peer_deltas());
                     }});
}

/* -- scaling: a copy of ten times the input is "ours", and one of the input is its peer -- */

Bytes scaled_stream(const std::string &dimension, int times) {
    if (dimension == "rows") return peer_encode(counting_batches(1, 20'000 * times, 2));
    if (dimension == "batches") return peer_encode(counting_batches(1000 * times, 16, 2));
    if (dimension == "columns") return peer_encode(counting_batches(2, 16, 1000 * times));
    return peer_encode(growing_batches(50 * times), peer_deltas());
}

void copy(const Bytes &from, arrow_ipc_memory &to, const arrow_ipc_write_options &options) {
    arrow_ipc_reader *reader = our_open(from);
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_memory(&to, arrow_ipc_reader_schema(reader), &options, &failure);
    while (arrow_ipc_batch *batch = arrow_ipc_next_batch(reader))
        arrow_ipc_write_batch(writer, batch);
    must(arrow_ipc_reader_close(reader, &failure));
    must(arrow_ipc_writer_close(writer, &failure));
}

/* Reads a stream, writes it as a file, and reads that. */
Job scale(arrow_ipc_codec codec) {
    return [=](const std::string &dimension) {
        arrow_ipc_write_options options{};
        options.codec = codec;
        options.format = ARROW_IPC_FORMAT_FILE;
        arrow_ipc_memory file{};
        auto round_trip = [&](const Bytes &stream) -> Action {
            return [&, stream, slots = our_drain(our_open(stream))] {
                copy(stream, file, options);
                Bytes bytes = arrow::Buffer::Wrap((const char *)file.data, file.size);
                require(our_drain(our_open(bytes)) == slots, "we lost rows");
            };
        };
        Outcome outcome = race({.ours = round_trip(scaled_stream(dimension, 10)),
                                .peer = round_trip(scaled_stream(dimension, 1))});
        free(file.data);
        return outcome;
    };
}

} // namespace

Jobs value_jobs() {
    return {{"getters", getters},
            {"validate", table_jobs().at("read")},
            {"big-endian", on_table(read_big_endian)},
            {"deltas-read", read_deltas},
            {"deltas-write", write_deltas},
            {"scale", scale(ARROW_IPC_CODEC_NONE)},
            {"scale-lz4", scale(ARROW_IPC_CODEC_LZ4)},
            {"scale-zstd", scale(ARROW_IPC_CODEC_ZSTD)}};
}
