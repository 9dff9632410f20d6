/* The codecs alone, beside liblz4 and libzstd, on each buffer of a table in turn. Both sides keep
 * their working memory from one buffer to the next. */
#include "measure.h"

#include <lz4frame.h>
#include <zstd.h>

#include <span>

namespace {

struct Piece {
    Bytes plain;
    size_t item_size;
};

void collect(const arrow::ArrayData &array, std::vector<Piece> &pieces) {
    auto layout = array.type->layout().buffers;
    for (size_t i = 0; i < array.buffers.size(); i++) {
        int64_t width = i < layout.size() ? layout[i].byte_width : 1;
        if (array.buffers[i] && array.buffers[i]->size())
            pieces.push_back({array.buffers[i], size_t(std::max<int64_t>(width, 1))});
    }
    for (const auto &child : array.child_data) collect(*child, pieces);
}

std::vector<Piece> pieces_of(const Table &table) {
    std::vector<Piece> pieces;
    for (const auto &batch : table.batches)
        for (const auto &column : batch->column_data()) collect(*column, pieces);
    return pieces;
}

/* Turns its input into bytes at the start of `room`, and returns their size. */
using Room = std::span<uint8_t>;
using Coder = std::function<size_t(const arrow::Buffer &input, size_t item_size, Room room)>;

Coder our_coder(arrow_ipc_codec codec, decltype(arrow_ipc_compress) *code) {
    Bytes work = ready_memory(16 << 20);
    return [=](const arrow::Buffer &input, size_t item_size, Room room) {
        arrow_ipc_codec_options options{};
        options.item_size = item_size;
        options.memory = work->mutable_data();
        options.memory_size = size_t(work->size());
        size_t size = 0;
        must(code(codec, input.data(), size_t(input.size()), room.data(), room.size(), &size,
                  &options, &failure));
        return size;
    };
}

size_t liblz4_encode(const arrow::Buffer &input, size_t, Room room) {
    size_t size =
        LZ4F_compressFrame(room.data(), room.size(), input.data(), size_t(input.size()), nullptr);
    require(!LZ4F_isError(size), "liblz4 failed");
    return size;
}

size_t liblz4_decode(const arrow::Buffer &input, size_t, Room room) {
    static LZ4F_dctx *context;
    if (!context) LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
    LZ4F_decompressOptions_t options{};
    options.stableDst = 1;
    size_t size = room.size(), taken = size_t(input.size());
    require(!LZ4F_decompress(context, room.data(), &size, input.data(), &taken, &options),
            "liblz4 failed");
    return size;
}

size_t libzstd_encode(const arrow::Buffer &input, size_t, Room room) {
    static ZSTD_CCtx *context = ZSTD_createCCtx();
    size_t size =
        ZSTD_compressCCtx(context, room.data(), room.size(), input.data(), size_t(input.size()), 1);
    require(!ZSTD_isError(size), "libzstd failed");
    return size;
}

size_t libzstd_decode(const arrow::Buffer &input, size_t, Room room) {
    static ZSTD_DCtx *context = ZSTD_createDCtx();
    size_t size =
        ZSTD_decompressDCtx(context, room.data(), room.size(), input.data(), size_t(input.size()));
    require(!ZSTD_isError(size), "libzstd failed");
    return size;
}

Bytes run(const Coder &coder, const arrow::Buffer &input, const Piece &piece) {
    std::string room(size_t(2 * piece.plain->size() + 1024), 0);
    room.resize(coder(input, piece.item_size, {(uint8_t *)room.data(), room.size()}));
    return arrow::Buffer::FromString(std::move(room));
}

Outcome encode(const Table &table, const Coder &ours, const Coder &peer, const Coder &decoder) {
    auto pieces = pieces_of(table);
    std::vector<uint8_t> room(size_t(2 * table.bytes->size() + 1024));
    auto encode_all = [&](const Coder &coder) {
        size_t size = 0;
        for (const Piece &piece : pieces) size += coder(*piece.plain, piece.item_size, room);
        return int64_t(size);
    };
    for (const Piece &piece : pieces)
        require(run(decoder, *run(ours, *piece.plain, piece), piece)->Equals(*piece.plain),
                "our frame decodes to other bytes");
    Outcome outcome = race({.ours = [&] { encode_all(ours); }, .peer = [&] { encode_all(peer); }});
    outcome.ours.size = encode_all(ours);
    outcome.peer.size = encode_all(peer);
    return outcome;
}

/* The frames are the peer's, and each gets exactly the room it needs, as in a batch. */
Outcome decode(const Table &table, const Coder &ours, const Coder &peer, const Coder &encoder) {
    auto pieces = pieces_of(table);
    std::vector<uint8_t> room(size_t(table.bytes->size()));
    std::vector<Bytes> frames;
    for (const Piece &piece : pieces) {
        frames.push_back(run(encoder, *piece.plain, piece));
        require(run(ours, *frames.back(), piece)->Equals(*piece.plain), "we decode other bytes");
    }
    auto decode_all = [&](const Coder &coder) {
        for (size_t i = 0; i < pieces.size(); i++)
            coder(*frames[i], 0, Room(room).first(size_t(pieces[i].plain->size())));
    };
    return race({.ours = [&] { decode_all(ours); }, .peer = [&] { decode_all(peer); }});
}

void add(Jobs &jobs, const std::string &name, arrow_ipc_codec codec, const Coder &encoder,
         const Coder &decoder) {
    jobs[name + "-encode"] = on_table([=](Table &table) {
        return encode(table, our_coder(codec, arrow_ipc_compress), encoder, decoder);
    });
    jobs[name + "-decode"] = on_table([=](Table &table) {
        return decode(table, our_coder(codec, arrow_ipc_decompress), decoder, encoder);
    });
}

} // namespace

Jobs codec_jobs() {
    Jobs jobs;
    add(jobs, "lz4", ARROW_IPC_CODEC_LZ4, liblz4_encode, liblz4_decode);
    add(jobs, "zstd", ARROW_IPC_CODEC_ZSTD, libzstd_encode, libzstd_decode);
    return jobs;
}
