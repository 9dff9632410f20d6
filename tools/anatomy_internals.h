/* Implements anatomy.h inside library.c, by driving the reader's own steps one at a time. */
#include "allocation.h"
#include "anatomy.h"

const char *buffer_role(arrow_ipc_type stored_type, bool indices, int buffer) {
    const aipc_layout *layout = &aipc_layouts[stored_type];
    if (buffer < layout->first || buffer >= layout->end) return NULL;
    if (!buffer) return "validity";
    switch (layout->shape) {
    case AIPC_SHAPE_STRING: return buffer == 1 ? "offsets" : "data";
    case AIPC_SHAPE_VIEW: return "views";
    case AIPC_SHAPE_LIST:
    case AIPC_SHAPE_LIST_VIEW: return buffer == 1 ? "offsets" : "sizes";
    case AIPC_SHAPE_SPARSE:
    case AIPC_SHAPE_DENSE: return buffer == 1 ? "type ids" : "offsets";
    default: return indices ? "indices" : "values";
    }
}

size_t buffer_item_size(const arrow_ipc_array *array, int buffer) {
    const aipc_layout *layout = aipc_layout_of(array);
    if (aipc_buffer_role(layout, buffer) == AIPC_ROLE_BITS) return 0;
    return aipc_item_width(array->field, layout, buffer);
}

int64_t buffer_integer(const arrow_ipc_array *array, int buffer, int64_t item) {
    const void *items = array->buffers[buffer].data;
    size_t width = buffer_item_size(array, buffer);
    if (aipc_layout_of(array)->kind == ARROW_IPC_KIND_UINT)
        return (int64_t)aipc_uint_at(items, (size_t)item, width);
    return aipc_int_at(items, (size_t)item, width);
}

int64_t run_of_slot(const arrow_ipc_array *array, int64_t slot) {
    return aipc_find_run(array->field, array, array->offset + slot);
}

bool is_big_endian(const arrow_ipc_reader *reader) { return reader->swap != AIPC_BIG_ENDIAN; }

static bool starts_like_arrow(arrow_ipc_reader *reader) {
    if (reader->is_file || reader->state != AIPC_AT_START) return true;
    aipc_source_look(&reader->source, 0);
    return reader->source.has >= 4 && aipc_load32(reader->source.bytes) == AIPC_CONTINUATION;
}

/* Files that are joined cannot be opened either, but each of them is sound. */
static bool has_damage_to_show(arrow_ipc_reader *reader) {
    bool unread = reader->core.status == ARROW_IPC_IO || reader->core.status == ARROW_IPC_NO_MEMORY;
    if (unread || !starts_like_arrow(reader)) return false;
    return reader->core.status != ARROW_IPC_UNSUPPORTED ||
           !aipc_check_not_joined(reader, reader->at, reader->footer_at, NULL);
}

arrow_ipc_reader *open_for_anatomy(const char *path, const arrow_ipc_read_options *options,
                                   arrow_ipc_error *error) {
    arrow_ipc_reader *reader = aipc_reader_new(options, error);
    if (!reader) return NULL;
    if (path)
        reader->core.status = aipc_reader_use_path(reader, path);
    else
        aipc_reader_use_stdio(reader, stdin);
    if (!reader->core.status) reader->core.status = aipc_reader_start(reader, &reader->core.error);
    if (!reader->core.status || has_damage_to_show(reader)) return reader;
    aipc_reader_close(reader, error);
    return NULL;
}

/* -- pieces --------------------------------------------------------------------------------- */

/* A place in the lists of an open batch, which are known to be long enough. */
typedef struct {
    const arrow_ipc_batch *batch;
    const anatomy_visitor *visitor;
    size_t node, buffer, view;
    piece seen;
} piece_walk;

static int64_t decoded_size(const arrow_ipc_batch *batch, int64_t at, int64_t stored) {
    uint8_t prefix[8] = {0};
    if (!batch->codec || stored < 8) return stored;
    if (batch->body)
        memcpy(prefix, batch->body + at, 8);
    else
        aipc_source_copy(&batch->reader->source, batch->body_at + at, prefix, 8, NULL);
    int64_t declared = (int64_t)aipc_load64(prefix);
    return declared < 0 ? stored - 8 : declared;
}

static void walk_buffer(piece_walk *walk, const char *role, int buffer) {
    const uint8_t *entry = walk->batch->buffers + 16 * walk->buffer++;
    piece *seen = &walk->seen;
    seen->role = role;
    seen->buffer = buffer;
    seen->stored = (int64_t)aipc_load64(entry + 8);
    int64_t at = seen->stored ? (int64_t)aipc_load64(entry) : 0;
    seen->at = walk->batch->body_at + at;
    seen->decoded = decoded_size(walk->batch, at, seen->stored);
    walk->visitor->on_piece(walk->visitor->user, seen);
}

static void walk_field(piece_walk *walk, const arrow_ipc_field *field, const arrow_ipc_array *array,
                       int depth) {
    bool indices = field->index_type && (depth || !walk->seen.in_dictionary);
    arrow_ipc_type type = aipc_stored_type(field, !indices);
    const aipc_layout *layout = &aipc_layouts[type];
    const uint8_t *node = walk->batch->nodes + 16 * walk->node++;
    piece *seen = &walk->seen;
    *seen = (piece){.field = field,
                    .array = array,
                    .column = seen->column,
                    .depth = depth,
                    .in_dictionary = seen->in_dictionary,
                    .length = (int64_t)aipc_load64(node),
                    .nulls = array ? array->null_count : (int64_t)aipc_load64(node + 8)};
    walk->visitor->on_piece(walk->visitor->user, seen);
    if (walk->batch->old_version && layout->shape >= AIPC_SHAPE_SPARSE)
        walk_buffer(walk, "validity", 0);
    for (int i = layout->first; i < layout->end; i++)
        walk_buffer(walk, buffer_role(type, indices, i), i);
    if (layout->shape == AIPC_SHAPE_VIEW) {
        const uint32_t *starts = walk->batch->view_starts + walk->view++;
        for (uint32_t i = 0; i < starts[1] - starts[0]; i++) walk_buffer(walk, "data", 3 + (int)i);
    }
    for (int i = 0; i < aipc_child_count(field, layout); i++)
        walk_field(walk, &field->children[i], array ? &array->children[i] : NULL, depth + 1);
}

bool anatomy_of_column(arrow_ipc_batch *batch, int column, const anatomy_visitor *visitor,
                       arrow_ipc_error *damage) {
    const aipc_counts *start = &batch->reader->starts[column];
    piece_walk walk = {batch,          visitor,      start->nodes,
                       start->buffers, start->views, {.column = column}};
    if (batch->old_version) walk.buffer += start->old_bitmaps;
    if (batch->view_starts) walk.buffer += batch->view_starts[start->views];
    bool sound = batch->loaded[column] || aipc_load_column(batch, column, damage) == ARROW_IPC_OK;
    walk_field(&walk, &batch->reader->schema.root.children[column],
               sound ? &batch->arrays[column] : NULL, 0);
    return sound;
}

/* -- parts ---------------------------------------------------------------------------------- */

typedef struct {
    arrow_ipc_reader *reader;
    const anatomy_visitor *visitor;
    int *dictionary_columns; /* by slot: a column that uses it */
    bool lacks_schema;       /* so messages are only framed; the reader's error says why */
    arrow_ipc_error error;
} part_walk;

static void note_dictionary_users(part_walk *walk, const arrow_ipc_field *field, int column) {
    if (field->index_type) walk->dictionary_columns[field->dictionary_slot] = column;
    for (int i = 0; i < field->child_count; i++)
        note_dictionary_users(walk, &field->children[i], column);
}

static part bare_part(part_kind kind, int64_t at, int64_t end) {
    return (part){
        .kind = kind, .at = at, .size = end < 0 ? -1 : end - at, .number = -1, .block = -1};
}

static void report_part(part_walk *walk, part seen, bool damaged) {
    seen.damage = damaged ? walk->error.message : NULL;
    if (seen.size || damaged) walk->visitor->on_part(walk->visitor->user, &seen);
}

static part part_of_message(aipc_message *message) {
    part seen = bare_part((part_kind)(message->type - AIPC_MESSAGE_SCHEMA), message->at,
                          message->body_at + message->body_size);
    if (seen.kind == PART_MARKER) return seen;
    aipc_table data = message->header;
    seen.body_size = message->body_size;
    seen.version = message->version + 1;
    if (seen.kind == PART_DICTIONARY) {
        seen.number = aipc_flat_long(&message->flat, &message->header, 0);
        seen.is_delta = aipc_flat_int(&message->flat, &message->header, 2, 1) != 0;
        data = aipc_flat_table(&message->flat, &message->header, 1);
    }
    if (seen.kind == PART_DICTIONARY || seen.kind == PART_BATCH)
        seen.rows = AIPC_MAX(aipc_flat_long(&message->flat, &data, 0), 0);
    return seen;
}

part part_of_batch(const arrow_ipc_batch *batch) {
    part seen = bare_part(PART_BATCH, batch->at, batch->body_at + batch->body_size);
    seen.body_size = batch->body_size;
    seen.number = batch->index;
    seen.rows = batch->root.length;
    seen.codec = batch->codec;
    return seen;
}

/* Opens a dictionary's message on the side, as the reader keeps no delta. */
static void walk_dictionary(part_walk *walk, aipc_message *message, part *seen) {
    arrow_ipc_reader *reader = walk->reader;
    size_t slot;
    if (aipc_find_dictionary(&reader->schema, seen->number, &slot, NULL)) return;
    const aipc_counts *counts = &reader->dictionaries[slot].counts;
    aipc_table data = aipc_flat_table(&message->flat, &message->header, 1);
    arrow_ipc_batch *batch = aipc_batch_new(reader, 0, 1, NULL);
    if (batch && !aipc_batch_open(batch, message, &data, counts, NULL)) {
        piece_walk pieces = {
            .batch = batch,
            .visitor = walk->visitor,
            .seen = {.column = walk->dictionary_columns[slot], .in_dictionary = true}};
        walk_field(&pieces, aipc_dictionary_field(&reader->schema, slot), NULL, 0);
        seen->codec = batch->codec;
    }
    aipc_batch_release(batch);
}

static bool walk_batch(part_walk *walk, arrow_ipc_batch *batch) {
    arrow_ipc_error later;
    bool sound = true;
    for (int i = 0; i < batch->root.child_count; i++)
        sound &= anatomy_of_column(batch, i, walk->visitor, sound ? &walk->error : &later);
    return sound;
}

static void walk_message(part_walk *walk, aipc_message *message, int64_t block) {
    arrow_ipc_reader *reader = walk->reader;
    part seen = part_of_message(message);
    seen.block = block;
    if (seen.kind == PART_BATCH) seen.number = reader->next_index;
    if (walk->lacks_schema) {
        reader->next_index += seen.kind == PART_BATCH;
        report_part(walk, seen, false);
        return;
    }
    if (seen.kind == PART_DICTIONARY) walk_dictionary(walk, message, &seen);
    bool sound = !aipc_accept_message(reader, message, !reader->source.read, &walk->error);
    if (sound && seen.kind == PART_BATCH) {
        seen.codec = reader->batch->codec;
        sound = walk_batch(walk, reader->batch);
    }
    aipc_batch_end(&reader->batch);
    report_part(walk, seen, !sound);
}

static void walk_tensor(part_walk *walk, aipc_message *message) {
    part seen = part_of_message(message);
    seen.number = walk->reader->next_index;
    walk->reader->at = message->at; /* the step that reads a tensor frames it too */
    bool damaged = aipc_next_tensor(walk->reader, &seen.tensor, &walk->error) != ARROW_IPC_OK;
    walk->reader->at = seen.at + seen.size;
    walk->reader->next_index = seen.number + 1;
    report_part(walk, seen, damaged);
}

/* Names what lies where a file's footer points to nothing: its first schema, deltas, the marker. */
static void walk_unlisted(part_walk *walk, int64_t at, int64_t end) {
    aipc_message message;
    while (at < end && !aipc_reader_frame(walk->reader, at, &message, NULL) &&
           message.type <= AIPC_MESSAGE_MARKER && message.body_size <= end - message.body_at &&
           (message.type != AIPC_MESSAGE_MARKER || message.body_at == end)) {
        report_part(walk, part_of_message(&message), false);
        at = message.body_at + message.body_size;
    }
    if (at < end) report_part(walk, bare_part(PART_SKIPPED, at, end), false);
}

typedef struct {
    int64_t at, end;
} extent;

static int compare_extents(const void *a, const void *b) {
    int64_t first = ((const extent *)a)->at, second = ((const extent *)b)->at;
    return (first > second) - (first < second);
}

static void walk_blocks(part_walk *walk, aipc_flat_list blocks, int type, extent *extents) {
    for (uint32_t i = 0; i < blocks.count; i++) {
        const uint8_t *block = blocks.items + AIPC_BLOCK_SIZE * (size_t)i;
        aipc_message message;
        extents[i].at = (int64_t)aipc_load64(block);
        extents[i].end =
            extents[i].at + (int64_t)(aipc_load32(block + 8) + aipc_load64(block + 16));
        walk->reader->next_index = i;
        if (aipc_frame_block(walk->reader, blocks, i, type, &message, &walk->error))
            report_part(walk, bare_part(PART_UNREADABLE, extents[i].at, extents[i].end), true);
        else
            walk_message(walk, &message, i);
    }
}

/* Returns where the first message starts: some writers pad the magic further than to 8 bytes. */
static int64_t walk_magic(part_walk *walk, int64_t limit) {
    int64_t at = AIPC_MIN(AIPC_FILE_HEAD, walk->reader->source.size);
    uint8_t word[4];
    while (at < 64 && at + 4 <= limit &&
           !aipc_source_copy(&walk->reader->source, at, word, 4, NULL) && !aipc_load32(word))
        at += 4;
    report_part(walk, bare_part(PART_MAGIC, 0, at), false);
    return at;
}

static void walk_file(part_walk *walk) {
    arrow_ipc_reader *reader = walk->reader;
    /* The reader may have put this check off. */
    bool damaged = aipc_check_blocks(reader, 0, &walk->error) != ARROW_IPC_OK;
    if (damaged) reader->blocks.count = reader->dictionary_blocks.count = 0;
    size_t dictionaries = reader->dictionary_blocks.count,
           count = dictionaries + reader->blocks.count;
    extent *extents = zeroed(count + 1, sizeof *extents);
    part footer =
        bare_part(damaged ? PART_UNREADABLE : PART_FOOTER, reader->footer_at, reader->source.size);
    footer.rows = (int64_t)count;
    walk_blocks(walk, reader->dictionary_blocks, AIPC_MESSAGE_DICTIONARY, extents);
    walk_blocks(walk, reader->blocks, AIPC_MESSAGE_BATCH, extents + dictionaries);
    extents[count] = (extent){footer.at, reader->source.size};
    qsort(extents, count + 1, sizeof *extents, compare_extents);
    int64_t at = walk_magic(walk, extents[0].at);
    for (size_t i = 0; i <= count; i++) {
        walk_unlisted(walk, at, extents[i].at);
        at = AIPC_MAX(at, extents[i].end);
    }
    if (walk->lacks_schema) walk->error = reader->core.error;
    report_part(walk, footer, damaged || walk->lacks_schema);
    free(extents);
}

/* Says why the footer was passed over at opening. */
static void explain_footer(part_walk *walk) {
    const uint8_t *bytes;
    uint32_t size;
    if (!aipc_find_footer(walk->reader, &bytes, &size, &walk->error))
        (void)AIPC_FAIL(&walk->error, MALFORMED,
                        "the footer is damaged, or does not match the messages");
}

/* The first place after `at` that holds a message, or the end of the input. The search goes back
 * after each false start, so a pipe, of which nothing has been dropped yet, is held whole. If that
 * fails, it is the error to report. */
static int64_t find_message(arrow_ipc_reader *reader, int64_t at, arrow_ipc_error *error) {
    aipc_source *source = &reader->source;
    if (source->size < 0) {
        if (aipc_reader_ask(reader, 0, SIZE_MAX, error)) return (int64_t)source->window_size;
        aipc_source_hold(source, source->window, source->window_size);
    }
    int64_t found = aipc_search_message(reader, at, 0);
    return found < 0 ? source->size : found;
}

/* Reports what stands where the schema should, and moves the reader behind it. */
static void walk_unread_schema(part_walk *walk, int64_t at) {
    arrow_ipc_reader *reader = walk->reader;
    aipc_message message;
    bool framed = !aipc_reader_frame(reader, at, &message, &walk->error);
    bool tried = !reader->is_file || reader->state != AIPC_AT_START; /* else the footer failed */
    if (framed) walk->error = reader->core.error;
    framed = framed && message.type < AIPC_MESSAGE_MARKER;
    part seen = framed ? part_of_message(&message)
                       : bare_part(PART_UNREADABLE, at, find_message(reader, at, &walk->error));
    report_part(walk, seen, tried || !framed);
    reader->at = at + seen.size;
    reader->state = framed || reader->source.size >= 0 ? AIPC_IN_STREAM : AIPC_AT_END;
}

/* Also serves a file whose footer is missing or damaged. */
static void walk_stream(part_walk *walk) {
    arrow_ipc_reader *reader = walk->reader;
    aipc_message message;
    int64_t start = reader->is_file ? walk_magic(walk, reader->source.size) : 0;
    if (walk->lacks_schema)
        walk_unread_schema(walk, start);
    else
        report_part(walk, bare_part(PART_SCHEMA, start, reader->at), false);
    bool damaged;
    for (;;) {
        int64_t at = reader->at;
        damaged = aipc_stream_next(reader, &message, &walk->error) != ARROW_IPC_OK;
        bool ended = damaged || message.type >= AIPC_MESSAGE_MARKER;
        report_part(walk, bare_part(PART_MARKER, at, ended ? reader->at : message.at), false);
        if (ended) break;
        if (reader->has_tensors)
            walk_tensor(walk, &message);
        else
            walk_message(walk, &message, -1);
    }
    int64_t end = reader->at;
    if (!damaged && reader->is_file) {
        damaged = true;
        explain_footer(walk);
    }
    if (damaged || reader->source.size >= 0)
        report_part(walk,
                    bare_part(damaged ? PART_UNREADABLE : PART_SKIPPED, end, reader->source.size),
                    damaged);
}

void anatomy_of_input(arrow_ipc_reader *reader, const anatomy_visitor *visitor) {
    part_walk walk = {
        .reader = reader, .visitor = visitor, .lacks_schema = reader->core.status != 0};
    walk.dictionary_columns = zeroed(aipc_dictionary_count(&reader->schema), sizeof(int));
    for (int i = arrow_ipc_reader_schema(reader)->field_count; i--;)
        note_dictionary_users(&walk, &reader->schema.root.children[i], i);
    reader->options.recover = false; /* it was for opening: from here on a cut is to be shown */
    if (reader->has_footer)
        walk_file(&walk);
    else
        walk_stream(&walk);
    free(walk.dictionary_columns);
}
