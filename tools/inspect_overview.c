/* The whole input: its parts in the order of their offsets, then what each column takes. */
#include "allocation.h"
#include "anatomy.h"
#include "inspect.h"
#include "progress.h"
#include "tensor_text.h"
#include "types.h"

#include <limits.h>

enum { FIRST_PARTS = 16, LAST_PARTS = 6, MOST_DAMAGE_SHOWN = 10 };

typedef struct {
    int64_t rows, nulls, stored, decoded;
} column_total;

typedef struct {
    part facts;
    char *tensor_type;
} kept_part;

typedef struct {
    input *in;
    kept_part *parts;
    size_t part_count, part_capacity;
    column_total *columns;
    int64_t size, damaged_parts;
    bool goes_on; /* a pipe was left unread behind damage */
    int version;
    unsigned codecs; /* a bit for each that was seen */
} overview;

static char *copy_of(arrow_ipc_bytes text) {
    return memcpy(zeroed(text.size + 1, 1), text.data, text.size);
}

static char *damage_text(const char *message) {
    char *text = copy_of(bytes_of(message));
    reword_advice(text);
    return text;
}

static kept_part keep(const part *seen) {
    kept_part kept = {*seen, NULL};
    char buffer[1024];
    output type = output_into(buffer, sizeof buffer);
    if (seen->damage) kept.facts.damage = damage_text(seen->damage);
    if (seen->tensor) {
        put_tensor_type(&type, seen->tensor);
        kept.tensor_type = copy_of(output_text(&type));
    }
    return kept;
}

static void note_part(void *user, const part *seen) {
    overview *all = user;
    if (all->part_count == all->part_capacity)
        all->parts =
            resize(all->parts, all->part_capacity = 2 * all->part_count + 16, sizeof(kept_part));
    all->parts[all->part_count++] = keep(seen);
    all->damaged_parts += seen->damage != NULL;
    all->size = LARGER(all->size, seen->at + LARGER(seen->size, 0));
    all->goes_on |= seen->size < 0;
    all->version = LARGER(all->version, seen->version);
    all->codecs |= 1u << seen->codec;
    if (seen->number < 0 || seen->kind == PART_DICTIONARY) return;
    all->in->batches++;
    all->in->rows = add_counts(all->in->rows, seen->rows);
    progress_show(all->in->name, reader_share(all->in->reader), all->in->rows);
}

static void note_piece(void *user, const piece *seen) {
    column_total *total = &((overview *)user)->columns[seen->column];
    total->stored = add_counts(total->stored, seen->stored);
    total->decoded = add_counts(total->decoded, seen->decoded);
    if (seen->role || seen->depth || seen->in_dictionary) return;
    total->rows = add_counts(total->rows, LARGER(seen->length, 0));
    total->nulls = add_counts(total->nulls, LARGER(seen->nulls, 0));
}

static int compare_parts(const void *a, const void *b) {
    const part *first = &((const kept_part *)a)->facts, *second = &((const kept_part *)b)->facts;
    if (first->at != second->at) return first->at < second->at ? -1 : 1;
    return (first->block > second->block) - (first->block < second->block);
}

static void put_summary(output *out, const overview *all) {
    arrow_ipc_reader *reader = all->in->reader;
    arrow_ipc_reader_info info = arrow_ipc_reader_state(reader);
    put_style(out, BOLD);
    put_shown(out, bytes_of(all->in->name), INT_MAX);
    put_style(out, PLAIN);
    put_format(out, "\n%s, %s%s", info.is_file ? "file" : "stream", all->goes_on ? "at least " : "",
               size_phrase(all->size).text);
    if (all->version) put_format(out, ", V%d", all->version);
    if (is_big_endian(reader)) put(out, ", big-endian");
    for (int codec = ARROW_IPC_CODEC_LZ4; codec <= ARROW_IPC_CODEC_ZSTD; codec++)
        if (all->codecs >> codec & 1) put_format(out, ", %s", codec_name((arrow_ipc_codec)codec));
    if (info.status)
        put(out, ", no readable schema");
    else if (!info.has_tensors)
        put_format(
            out, ", %s",
            count_phrase(arrow_ipc_reader_schema(reader)->field_count, "column", "columns").text);
    put_format(out, ", %s\n", input_totals(all->in).text);
}

static void put_part(output *out, const kept_part *kept, bool has_footer) {
    const part *seen = &kept->facts;
    static const char *const names[] = {"schema",  "dictionary", "batch", "tensor",
                                        "tensor",  "end marker", "magic", "footer",
                                        "skipped", "unreadable"};
    bool has_rows = seen->kind == PART_BATCH || seen->kind == PART_DICTIONARY;
    bool has_body = seen->kind > PART_SCHEMA && seen->kind < PART_MARKER;
    put_format(out, "%12lld %12s %12s  ", (long long)seen->at,
               seen->size < 0 ? "?" : plain_count(seen->size).text,
               has_body ? plain_count(seen->body_size).text : "");
    put_styled(out, seen->damage ? RED : CYAN, seen->is_delta ? "delta" : names[seen->kind]);
    if (seen->kind == PART_DICTIONARY || seen->number >= 0)
        put_format(out, " %lld", (long long)seen->number);
    if (seen->kind == PART_BATCH)
        put_format(out, ", %s", count_phrase(seen->rows, "row", "rows").text);
    if (seen->kind == PART_DICTIONARY)
        put_format(out, ", %s", count_phrase(seen->rows, "value", "values").text);
    if (seen->kind == PART_FOOTER)
        put_format(out, ", %s", count_phrase(seen->rows, "block", "blocks").text);
    if (kept->tensor_type) put_format(out, ", %s", kept->tensor_type);
    if (has_rows && has_footer) {
        put_style(out, DIM);
        put_format(out, seen->block < 0 ? ", in no block" : ", block %lld", (long long)seen->block);
        put_style(out, PLAIN);
    }
    put(out, "\n");
    if (seen->damage) put_damage(out, seen->damage);
}

static void put_parts(output *out, const overview *all, bool every) {
    bool has_footer = arrow_ipc_reader_state(all->in->reader).batch_count >= 0;
    int64_t passed = 0, damage_seen = 0;
    every |= all->part_count <= FIRST_PARTS + LAST_PARTS + 1;
    put_styled(out, BOLD, "\n      offset        bytes         body  part\n");
    for (size_t i = 0; i < all->part_count; i++) {
        bool notable = all->parts[i].facts.damage && damage_seen++ < MOST_DAMAGE_SHOWN;
        if (!every && !notable && i >= FIRST_PARTS && i + LAST_PARTS < all->part_count) {
            passed++;
            continue;
        }
        if (passed) {
            put_style(out, DIM);
            put_format(out, "%12s %27s%s more; --all lists them\n", "...", "",
                       plain_count(passed).text);
            put_style(out, PLAIN);
        }
        passed = 0;
        put_part(out, &all->parts[i], has_footer);
    }
}

static void put_bar(output *out, double share, int width) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    int length = (int)(SMALLER(share, 1) * width * 8 + 0.5);
    put_format(out, " %4.0f%%%s", 100 * share, length ? " " : "");
    put_style(out, GREEN);
    put_repeated(out, "█", length / 8);
    put(out, eighths[length % 8]);
    put_style(out, PLAIN);
}

static void put_columns(output *out, const overview *all) {
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(all->in->reader);
    enum { SIZES_WIDTH = 27, LEAST_BAR = 8, MOST_BAR = 40 };
    char type[TYPE_TEXT_MOST];
    int rows_width = LARGER((int)strlen(plain_count(all->in->rows).text), 4), nulls_width = 5;
    int name_width = 6, type_width = 4;
    for (int i = 0; i < schema->field_count; i++) {
        name_width = LARGER(name_width, shown_width(name_of(&schema->fields[i]), 60));
        type_width = LARGER(type_width, shown_width(short_type_text(&schema->fields[i], type), 40));
        nulls_width = LARGER(nulls_width, (int)strlen(plain_count(all->columns[i].nulls).text));
    }
    int room = page_width(out) - SIZES_WIDTH - rows_width - nulls_width - 6;
    while (name_width + type_width > LARGER(room - LEAST_BAR, 12))
        *(name_width > 2 * type_width - 4 ? &name_width : &type_width) -= 1;
    put_style(out, BOLD);
    put_format(out, "\n%-*s  %-*s  %*s  %*s    stored   decoded share\n", name_width, "column",
               type_width, "type", rows_width, "rows", nulls_width, "nulls");
    put_style(out, PLAIN);
    for (int i = 0; i < schema->field_count; i++) {
        const column_total *total = &all->columns[i];
        put_padded(out, name_of(&schema->fields[i]), name_width, false);
        put(out, "  ");
        put_style(out, CYAN);
        put_padded(out, short_type_text(&schema->fields[i], type), type_width, false);
        put_style(out, PLAIN);
        put_format(out, "  %*s  %*s %9s %9s", rows_width, plain_count(total->rows).text,
                   nulls_width, plain_count(total->nulls).text, size_phrase(total->stored).text,
                   size_phrase(total->decoded).text);
        put_bar(out, (double)total->stored / (double)all->size,
                SMALLER(LARGER(room - name_width - type_width, LEAST_BAR), MOST_BAR));
        put(out, "\n");
    }
}

static void complain_of_damage(const overview *all) {
    const kept_part *first = all->parts;
    while (!first->facts.damage) first++;
    input_fail(all->in, "the damage starts at byte %lld", (long long)first->facts.at);
}

void inspect_overview(output *out, input *in, bool all) {
    int column_count = arrow_ipc_reader_schema(in->reader)->field_count;
    overview seen = {.in = in, .columns = zeroed((size_t)column_count, sizeof(column_total))};
    anatomy_of_input(in->reader, &(anatomy_visitor){note_part, note_piece, &seen});
    qsort(seen.parts, seen.part_count, sizeof *seen.parts, compare_parts);
    put_summary(out, &seen);
    put_parts(out, &seen, all);
    if (column_count) put_columns(out, &seen);
    if (seen.damaged_parts) complain_of_damage(&seen);
    for (size_t i = 0; i < seen.part_count; i++) {
        free((void *)seen.parts[i].facts.damage);
        free(seen.parts[i].tensor_type);
    }
    free(seen.parts);
    free(seen.columns);
}
