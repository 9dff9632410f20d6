/* Rows in and out: structs beside hand-written loops, and builders beside Arrow C++'s. */
#include "measure.h"
#include "structs.h"

#include <random>

namespace {

/* -- structs -- */

/* The input is "point" or "event", a hyphen and the number of rows. */
class Structs {
  public:
    explicit Structs(const std::string &input)
        : kind_(input.starts_with("point") ? point_case : event_case),
          count_(std::stoul(input.substr(input.find('-') + 1))), size_(kind_.binding->size),
          rows_(count_ * size_), loaded_(rows_),
          room_(ready_memory(int64_t(rows_.size()) + 65536)) {
        for (size_t i = 0; i < count_; i++) kind_.make(&rows_[i * size_], uint32_t(i));
    }
    Bytes write(bool by_hand) {
        size_t size = 0;
        arrow_ipc_writer *writer =
            arrow_ipc_writer_to_buffer(room_->mutable_data(), size_t(room_->size()), &size,
                                       &kind_.binding->schema, nullptr, &failure);
        if (!by_hand) arrow_ipc_write_rows(writer, kind_.binding, rows_.data(), count_);
        for (size_t at = 0; by_hand && at < count_; at += HAND_BATCH_ROWS)
            kind_.write(writer, &rows_[at * size_], std::min<size_t>(count_ - at, HAND_BATCH_ROWS));
        must(arrow_ipc_writer_close(writer, &failure));
        return arrow::SliceBuffer(room_, 0, int64_t(size));
    }
    void read(const Bytes &stream, bool by_hand) {
        arrow_ipc_reader *reader = our_open(stream);
        for (size_t at = 0, got = 1; got && at < count_; at += got)
            got = by_hand ? read_batch(reader, at)
                          : arrow_ipc_read_rows(reader, kind_.binding, &loaded_[at * size_],
                                                count_ - at);
        must(arrow_ipc_reader_close(reader, &failure));
    }
    /* Each side reads what the other wrote. */
    void check() {
        for (bool by_hand : {false, true}) {
            loaded_.assign(loaded_.size(), 0);
            read(write(by_hand), !by_hand);
            require(loaded_ == rows_, "other structs came back");
        }
    }

  private:
    size_t read_batch(arrow_ipc_reader *reader, size_t at) {
        arrow_ipc_batch *batch = arrow_ipc_next_batch(reader);
        require(batch && kind_.read(batch, &loaded_[at * size_]), "a batch did not load");
        return size_t(arrow_ipc_batch_length(batch));
    }

    const struct_case &kind_;
    size_t count_, size_;
    std::vector<char> rows_, loaded_;
    Bytes room_;
};

Outcome write_structs(const std::string &input) {
    Structs structs(input);
    structs.check();
    return race({.ours = [&] { structs.write(false); }, .peer = [&] { structs.write(true); }});
}

Outcome read_structs(const std::string &input) {
    Structs structs(input);
    structs.check();
    Bytes stream = structs.write(false);
    return race({.ours = [&] { structs.read(stream, false); },
                 .peer = [&] { structs.read(stream, true); }});
}

/* -- builders: each is kept from one batch to the next -- */

const int batch_rows = 65'536;

Bytes written(const arrow_ipc_schema *schema, const arrow_ipc_array *columns) {
    arrow_ipc_memory output{};
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(&output, schema, nullptr, &failure);
    arrow_ipc_write_columns(writer, columns, nullptr);
    must(arrow_ipc_writer_close(writer, &failure));
    std::string stream(static_cast<char *>(output.data), output.size);
    free(output.data);
    return arrow::Buffer::FromString(std::move(stream));
}

/* Both sides start each batch with an empty dictionary. */
template <typename Builder> void reset(Builder &builder) {
    if constexpr (requires { builder.ResetFull(); }) builder.ResetFull();
}

/* Each of `ours` and `theirs` appends one row. */
template <typename Builder, typename Ours, typename Theirs>
Outcome race_builders(const char *column_text, Builder &&peer, Ours ours, Theirs theirs) {
    arrow_ipc_schema *schema = arrow_ipc_schema_from_text(column_text, nullptr, &failure);
    arrow_ipc_builder *builder = arrow_ipc_builder_open(schema, nullptr, &failure);
    arrow_ipc_builder *column = arrow_ipc_builder_child_at(builder, 0);
    auto build = [&] {
        arrow_ipc_builder_reset(builder);
        for (int row = 0; row < batch_rows; row++) ours(column, row);
        return arrow_ipc_builder_columns(builder);
    };
    auto peer_build = [&] {
        reset(peer);
        for (int row = 0; row < batch_rows; row++) must(theirs(peer, row));
        return must(peer.Finish());
    };
    Outcome outcome = race({.ours = build, .peer = peer_build});
    check_equal(written(schema, build()), batch_of(peer_build()));
    must(arrow_ipc_builder_close(builder, &failure));
    arrow_ipc_schema_free(schema);
    return outcome;
}

std::vector<std::string> words(unsigned distinct) {
    std::minstd_rand random;
    std::vector<std::string> all(batch_rows);
    for (std::string &word : all) word = "word " + std::to_string(random() % distinct * 7919);
    return all;
}

template <typename Builder>
Outcome build_text(const char *column_text, Builder &&peer, const std::vector<std::string> &text) {
    return race_builders(
        column_text, peer,
        [&](auto *column, int row) {
            arrow_ipc_append_bytes(column, text[row].data(), text[row].size());
        },
        [&](auto &column, int row) { return column.Append(text[row]); });
}

Outcome build_lists() {
    auto items = std::make_shared<arrow::Int32Builder>();
    return race_builders(
        "x: list<int32>", arrow::ListBuilder(arrow::default_memory_pool(), items),
        [](auto *column, int row) {
            arrow_ipc_builder *child = arrow_ipc_builder_child_at(column, 0);
            for (int i = 0; i < row % 8; i++) arrow_ipc_append_int64(child, i);
            arrow_ipc_append_nested(column);
        },
        [&](auto &column, int row) {
            arrow::Status status = column.Append();
            for (int i = 0; i < row % 8; i++) must(items->Append(i));
            return status;
        });
}

Outcome build(const std::string &input) {
    if (input == "utf8") return build_text("x: utf8", arrow::StringBuilder(), words(batch_rows));
    if (input == "views")
        return build_text("x: utf8_view", arrow::StringViewBuilder(), words(batch_rows));
    if (input == "lists") return build_lists();
    if (input == "int64")
        return race_builders(
            "x: int64", arrow::Int64Builder(),
            [](auto *column, int row) { arrow_ipc_append_int64(column, row); },
            [](auto &column, int row) { return column.Append(row); });
    return race_builders(
        "x: float64", arrow::DoubleBuilder(),
        [](auto *column, int row) {
            row % 10 ? arrow_ipc_append_double(column, row) : arrow_ipc_append_null(column);
        },
        [](auto &column, int row) { return row % 10 ? column.Append(row) : column.AppendNull(); });
}

} // namespace

Jobs row_jobs() {
    return {{"structs-write", write_structs},
            {"structs-read", read_structs},
            {"builders", build},
            {"dictionary-build", [](const std::string &distinct) {
                 return build_text("x: dictionary<utf8>(int32)", arrow::StringDictionary32Builder(),
                                   words(unsigned(std::stoi(distinct))));
             }}};
}
