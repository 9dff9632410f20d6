/* Implements render.h inside library.c, where the library's number writers can be inlined.
 * The position in the output travels as an argument and a result, so that it stays in a register.
 * Each function may assume a number's room there, and one that loops makes more.
 */
#include "allocation.h"
#include "render.h"
#include "unicode.h"

typedef enum { AS_JSON, AS_JSON_IN_CSV, AS_CSV, AS_CELL } notation;

enum { COLUMNS_AHEAD = 16 };
enum { BLOCK = 32 }; /* text is searched and copied in steps of this size */

/* What one value needs, gathered from its array and field. */
typedef struct {
    const arrow_ipc_array *array;
    const uint8_t *validity, *values;
    const char *bytes;
    size_t byte_count, offset, width;
    arrow_ipc_type type;
    bool indices;
    int fraction_digits;
} column_view;

/* A dictionary's value, rendered once for all the rows that use it. */
typedef struct {
    char text[2 * BLOCK - 1];
    uint8_t size; /* above that of `text` if the value did not fit */
} rendered;

typedef struct {
    column_view view;
    rendered *entries;   /* NULL unless the column's dictionary is small */
    size_t key_size;     /* 0 if the key is too long to keep */
    char key[2 * BLOCK]; /* what stands before the value in JSON: ,"name": */
} row_column;

struct row_printer {
    output *out;
    bool csv, guard;
    bool careful; /* for a terminal: every character is looked at, and hidden ones are spelled */
    const arrow_ipc_schema *schema;
    row_column *columns;
};

static char *render_any(const row_printer *printer, char *at, const arrow_ipc_array *array,
                        int64_t slot, notation as);

AIPC_INLINE char *make_room(const row_printer *printer, char *at) {
    return AIPC_LIKELY(at < printer->out->end) ? at : output_drain(printer->out, at);
}

AIPC_INLINE char *render_word(char *at, const char *word) {
    size_t size = strlen(word);
    memcpy(at, word, size + 1);
    return at + size;
}

/* The quote around a JSON string, as it must be written. */
AIPC_INLINE char *render_quote(char *at, notation as) {
    at[0] = at[1] = '"';
    return at + (as == AS_JSON ? 1 : as == AS_JSON_IN_CSV ? 2 : 0);
}

/* -- text ----------------------------------------------------------------------------------- */

/* Whether any of the first `size` bytes of a block is a control, a quote or `other`. */
AIPC_INLINE bool block_is_special(const char *block, size_t size, char other) {
#if AIPC_X86
    uint64_t found = 0;
    for (int i = 0; i < BLOCK; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)(block + i));
        __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
        __m128i mark = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                    _mm_cmpeq_epi8(bytes, _mm_set1_epi8(other)));
        found |= (uint64_t)_mm_movemask_epi8(_mm_or_si128(control, mark)) << i;
    }
    return aipc_low_bit(found | (uint64_t)1 << BLOCK) < size;
#else
    /* A borrow marks the first byte that is below a bound, and perhaps later ones. */
    const uint64_t ones = 0x0101010101010101u;
    for (size_t i = 0; i < size; i += 8) {
        uint64_t word = aipc_load64(block + i);
        uint64_t borrows = (word - ones * 0x20) | ((word ^ ones * '"') - ones) |
                           ((word ^ ones * (uint8_t)other) - ones);
        uint64_t found = borrows & ~word & ones << 7;
        if (found) return i + aipc_low_bit(found) / 8 < size;
    }
    return false;
#endif
}

static char *render_character(const row_printer *printer, char *at, const char *bytes,
                              character next, notation as) {
    bool json = as != AS_CSV;
    if (next.broken) return render_word(at, "\xEF\xBF\xBD"); /* only a name can be */
    if (next.hidden && (printer->careful || (json && next.code < 0x20)))
        return at + spell_character(at, next);
    if (json && (next.code == '"' || next.code == '\\')) *at++ = '\\';
    if (as != AS_JSON && next.code == '"') *at++ = '"';
    for (size_t i = 0; i < next.size; i++) *at++ = bytes[i];
    return at;
}

/* Text in quotes. `careful` is also for names, which nothing has validated. */
static char *render_quoted(const row_printer *printer, char *at, arrow_ipc_bytes text, notation as,
                           bool careful, const char *prefix) {
    notation quotes = as == AS_CSV ? AS_JSON : as;
    at = render_word(render_quote(at, quotes), prefix);
    for (const char *from = text.data, *end = from + text.size; from < end;) {
        at = make_room(printer, at);
        if (printer->out->full) break;
        size_t left = (size_t)(end - from);
        if (!careful && left >= BLOCK && !block_is_special(from, BLOCK, '\\')) {
            memcpy(at, from, BLOCK);
            at += BLOCK, from += BLOCK;
            continue;
        }
        for (const char *stop = from + SMALLER(left, BLOCK); from < stop;) {
            uint8_t byte = (uint8_t)*from;
            if (byte >= 0x20 && byte != '"' && byte != '\\' && (byte < 0x7F || !careful)) {
                *at++ = *from++;
                continue;
            }
            character next = character_at((arrow_ipc_bytes){from, (size_t)(end - from)});
            at = render_character(printer, at, from, next, as);
            from += next.size;
        }
    }
    return render_quote(make_room(printer, at), quotes);
}

static char *render_verbatim(const row_printer *printer, char *at, arrow_ipc_bytes text) {
    printer->out->at = at;
    put_bytes(printer->out, text);
    return printer->out->at;
}

/* Spreadsheets skip blanks before they decide that a cell is a formula, and some take the
 * full-width signs for the plain ones. */
static bool looks_like_formula(arrow_ipc_bytes text) {
    if (text.size && (text.data[0] == '\t' || text.data[0] == '\r')) return true;
    for (character next; text.size; text.data += next.size, text.size -= next.size) {
        uint32_t code = (next = character_at(text)).code;
        if (code > 0xFF00 && code <= 0xFF20) code -= 0xFF00 - ' ';
        if (code == '=' || code == '+' || code == '-' || code == '@') return true;
        if (code > ' ' && code != 0xA0 && code != 0xFEFF && code != 0x3000) break;
    }
    return false;
}

static bool needs_csv_quotes(arrow_ipc_bytes text) {
    char last[BLOCK] = {0};
    if (!text.size) return true;                        /* to differ from null */
    if (memchr(text.data, ';', text.size)) return true; /* the separator in many locales */
    for (; text.size > BLOCK; text.data += BLOCK, text.size -= BLOCK)
        if (block_is_special(text.data, BLOCK, ',')) return true;
    memcpy(last, text.data, text.size);
    return block_is_special(last, text.size, ',');
}

static bool has_hidden(arrow_ipc_bytes text) {
    for (character next; text.size; text.data += next.size, text.size -= next.size)
        if ((next = character_at(text)).hidden) return true;
    return false;
}

static bool could_be_misread(const output *out, arrow_ipc_bytes text) {
    if (!text.size || text.data[0] == '"' || text.data[0] == ' ' ||
        text.data[text.size - 1] == ' ' || same_bytes(text, bytes_of("null")))
        return true;
    size_t seen = SMALLER(text.size, (size_t)(out->end - out->data));
    while (seen < text.size && (text.data[seen] & 0xC0) == 0x80) seen++;
    return has_hidden((arrow_ipc_bytes){text.data, seen});
}

static char *render_any_text(const row_printer *printer, char *at, arrow_ipc_bytes text,
                             notation as, bool careful) {
    bool guarded = as == AS_CSV && printer->guard && looks_like_formula(text), bare = false;
    if (as == AS_CSV) bare = !guarded && !needs_csv_quotes(text) && !(careful && has_hidden(text));
    if (as == AS_CELL) bare = !could_be_misread(printer->out, text);
    if (bare) return render_verbatim(printer, at, text);
    return render_quoted(printer, at, text, as == AS_CELL ? AS_JSON : as, careful,
                         guarded ? "'" : "");
}

/* Most text is short and plain. `readable` counts the bytes that exist from its start on. */
AIPC_INLINE char *render_text(const row_printer *printer, char *at, arrow_ipc_bytes text,
                              size_t readable, notation as) {
    const uint64_t formula_starts = 0x1FFFFFFFFu | 1ull << '+' | 1ull << '-' | 1ull << '=';
    bool quick = text.size <= BLOCK && readable >= BLOCK && !printer->careful && as != AS_CELL &&
                 !block_is_special(text.data, text.size, as == AS_CSV ? ',' : '\\');
    if (quick && as == AS_CSV) {
        unsigned first = (uint8_t)text.data[0];
        quick = text.size && !block_is_special(text.data, text.size, ';') &&
                !((first == '@') | (first == 0xC2) | (first == 0xE3) | (first == 0xEF) |
                  ((first < 64) & (formula_starts >> (first & 63))));
    }
    if (AIPC_UNLIKELY(!quick)) return render_any_text(printer, at, text, as, printer->careful);
    at = render_quote(at, as);
    memcpy(at, text.data, BLOCK);
    return render_quote(at + text.size, as);
}

AIPC_INLINE char *render_offset_text(const row_printer *printer, char *at, const column_view *view,
                                     size_t item, size_t width, notation as) {
    size_t start = (size_t)aipc_uint_at(view->values, item, width);
    size_t end = (size_t)aipc_uint_at(view->values, item + 1, width);
    return render_text(printer, at, (arrow_ipc_bytes){view->bytes + start, end - start},
                       view->byte_count - start, as);
}

AIPC_INLINE char *render_view_text(const row_printer *printer, char *at, const column_view *view,
                                   size_t item, notation as) {
    const uint8_t *entry = view->values + 16 * item;
    size_t size = aipc_host32(entry), start = 16 * item + 4;
    const arrow_ipc_buffer *holder = &view->array->buffers[1];
    if (size > 12) {
        holder = &view->array->view_buffers[aipc_host32(entry + 8)];
        start = aipc_host32(entry + 12);
    }
    return render_text(printer, at, (arrow_ipc_bytes){(const char *)holder->data + start, size},
                       holder->size - start, as);
}

static char *render_key(const row_printer *printer, char *at, const arrow_ipc_field *field,
                        notation as) {
    at = render_quoted(printer, at, name_of(field), as, true, "");
    *at = ':';
    return at + 1;
}

/* -- values that are not worth inlining ----------------------------------------------------- */

static char *render_hex(const row_printer *printer, char *at, arrow_ipc_bytes bytes, notation as) {
    if (!bytes.size && as >= AS_CSV) return render_word(at, "\"\"");
    at = render_quote(at, as);
    for (size_t i = 0; i < bytes.size && !printer->out->full; i++) {
        at = make_room(printer, at);
        *at++ = "0123456789abcdef"[(uint8_t)bytes.data[i] >> 4];
        *at++ = "0123456789abcdef"[bytes.data[i] & 15];
    }
    return render_quote(at, as);
}

static char *render_decimal(const row_printer *printer, char *at, const column_view *view,
                            size_t item, notation as) {
    char longest[1000 + AIPC_NUMBER_ROOM];
    size_t width = view->width;
    int32_t scale = view->array->field->scale;
    bool in_place = scale >= -40 && scale <= 100;
    at = render_quote(at, as);
    aipc_text text = {in_place ? at : longest, 0, in_place ? AIPC_NUMBER_ROOM : sizeof longest};
    aipc_text_put_decimal(&text, aipc_wide_load(view->values + item * width, width), scale);
    at = in_place ? at + text.size
                  : render_verbatim(printer, at, (arrow_ipc_bytes){longest, text.size});
    return render_quote(at, as);
}

static char *render_part(char *at, char before, const char *name, int64_t count, notation as) {
    *at = before;
    at = render_quote(render_word(render_quote(at + 1, as), name), as);
    *at = ':';
    return aipc_put_int(at + 1, count);
}

static char *render_interval(char *at, const arrow_ipc_array *array, int64_t slot, notation as) {
    arrow_ipc_interval value = arrow_ipc_get_interval(array, slot);
    if (array->stored_type == ARROW_IPC_INTERVAL_DAY_TIME) {
        at = render_part(at, '{', "days", value.days, as);
        at = render_part(at, ',', "milliseconds", value.nanoseconds / 1000000, as);
    } else {
        at = render_part(at, '{', "months", value.months, as);
    }
    if (array->stored_type == ARROW_IPC_INTERVAL_MONTH_DAY_NANO) {
        at = render_part(at, ',', "days", value.days, as);
        at = render_part(at, ',', "nanoseconds", value.nanoseconds, as);
    }
    return render_word(at, "}");
}

/* A struct as an object, or without `keys` a map's entry as a pair. */
static char *render_members(const row_printer *printer, char *at, const arrow_ipc_array *array,
                            int64_t slot, bool keys, notation as) {
    *at++ = keys ? '{' : '[';
    for (int i = 0; i < array->child_count && !printer->out->full; i++) {
        at = make_room(printer, at);
        if (i) *at++ = ',';
        if (keys) at = render_key(printer, at, &array->field->children[i], as);
        at = render_any(printer, at, &array->children[i], array->offset + slot, as);
    }
    return render_word(make_room(printer, at), keys ? "}" : "]");
}

static char *render_items(const row_printer *printer, char *at, arrow_ipc_list list, bool pairs,
                          notation as);

static char *render_composite(const row_printer *printer, char *at, const arrow_ipc_array *array,
                              int64_t slot, notation as) {
    arrow_ipc_type type = array->stored_type;
    notation inner = as == AS_CSV ? AS_JSON_IN_CSV : as == AS_CELL ? AS_JSON : as;
    if (as == AS_CSV) *at++ = '"';
    if (type == ARROW_IPC_STRUCT)
        at = render_members(printer, at, array, slot, true, inner);
    else if (type <= ARROW_IPC_INTERVAL_MONTH_DAY_NANO)
        at = render_interval(at, array, slot, inner);
    else
        at = render_items(printer, at, arrow_ipc_get_list(array, slot), type == ARROW_IPC_MAP,
                          inner);
    if (as == AS_CSV) *at++ = '"';
    return at;
}

AIPC_INLINE char *render_null(char *at, notation as) {
    return as == AS_CSV ? at : render_word(at, "null");
}

/* -- the switch over types ------------------------------------------------------------------ */

AIPC_INLINE column_view view_of(const arrow_ipc_array *array) {
    const char *bytes = array->buffers[2].data;
    return (column_view){.array = array,
                         .validity = array->null_count ? array->buffers[0].data : NULL,
                         .values = array->buffers[1].data,
                         .bytes = bytes ? bytes : "",
                         .byte_count = array->buffers[2].size,
                         .offset = (size_t)array->offset,
                         .width = aipc_layout_of(array)->width,
                         .type = array->stored_type,
                         .indices = array->dictionary != NULL,
                         .fraction_digits = 3 * (int)array->field->unit};
}

/* NaN and the infinities are strings in JSON. */
AIPC_INLINE char *render_float(char *at, uint64_t bits, bool single, notation as) {
    bool finite = single ? (~bits & 0x7F800000u) != 0 : (~bits >> 52 & 0x7FF) != 0;
    if (AIPC_UNLIKELY(!finite)) at = render_quote(at, as);
    at = aipc_float_put(at, bits, single);
    return AIPC_LIKELY(finite) ? at : render_quote(at, as);
}

static char *render_half(char *at, uint16_t half, notation as) {
    float value = aipc_half_to_float(half);
    return render_float(at, aipc_host32(&value), true, as);
}

static char *render_date64(char *at, int64_t milliseconds) {
    const int64_t day = 86400000;
    return aipc_put_date(at, milliseconds / day - (milliseconds % day < 0));
}

AIPC_INLINE char *render_value(const row_printer *printer, char *at, const column_view *view,
                               int64_t slot, notation as) {
    const arrow_ipc_array *array = view->array;
    const uint8_t *values = view->values;
    size_t item = view->offset + (size_t)slot;
    if (view->validity && !aipc_bit(view->validity, item)) return render_null(at, as);
    if (view->indices)
        return render_any(printer, at, array->dictionary,
                          (int64_t)aipc_uint_at(values, item, view->width), as);
    switch (view->type) {
    case ARROW_IPC_NULL: return render_null(at, as);
    case ARROW_IPC_BOOL: {
        size_t set = aipc_bit(values, item);
        memcpy(at, &"false\0\0\0true\0\0\0"[8 * set], 8);
        return at + 5 - set;
    }
    case ARROW_IPC_INT8: return aipc_put_int(at, aipc_int_at(values, item, 1));
    case ARROW_IPC_INT16: return aipc_put_int(at, aipc_int_at(values, item, 2));
    case ARROW_IPC_INT32: return aipc_put_int(at, aipc_int_at(values, item, 4));
    case ARROW_IPC_INT64:
    case ARROW_IPC_DURATION: return aipc_put_int(at, aipc_int_at(values, item, 8));
    case ARROW_IPC_UINT8: return aipc_put_uint(at, aipc_uint_at(values, item, 1));
    case ARROW_IPC_UINT16: return aipc_put_uint(at, aipc_uint_at(values, item, 2));
    case ARROW_IPC_UINT32: return aipc_put_uint(at, aipc_uint_at(values, item, 4));
    case ARROW_IPC_UINT64: return aipc_put_uint(at, aipc_uint_at(values, item, 8));
    case ARROW_IPC_FLOAT16: return render_half(at, aipc_host16(values + 2 * item), as);
    case ARROW_IPC_FLOAT32: return render_float(at, aipc_uint_at(values, item, 4), true, as);
    case ARROW_IPC_FLOAT64: return render_float(at, aipc_uint_at(values, item, 8), false, as);
    case ARROW_IPC_DECIMAL32:
    case ARROW_IPC_DECIMAL64:
    case ARROW_IPC_DECIMAL128:
    case ARROW_IPC_DECIMAL256: return render_decimal(printer, at, view, item, as);
    case ARROW_IPC_DATE32:
        return render_quote(aipc_put_date(render_quote(at, as), aipc_int_at(values, item, 4)), as);
    case ARROW_IPC_DATE64:
        return render_quote(render_date64(render_quote(at, as), aipc_int_at(values, item, 8)), as);
    case ARROW_IPC_TIME32:
    case ARROW_IPC_TIME64: {
        int64_t ticks = aipc_int_at(values, item, view->width);
        return render_quote(aipc_put_time(render_quote(at, as), ticks, view->fraction_digits), as);
    }
    case ARROW_IPC_TIMESTAMP:
        at = aipc_put_timestamp(render_quote(at, as), aipc_int_at(values, item, 8),
                                view->fraction_digits);
        *at = 'Z';
        return render_quote(at + (array->field->time_zone != NULL), as);
    case ARROW_IPC_UTF8: return render_offset_text(printer, at, view, item, 4, as);
    case ARROW_IPC_LARGE_UTF8: return render_offset_text(printer, at, view, item, 8, as);
    case ARROW_IPC_UTF8_VIEW: return render_view_text(printer, at, view, item, as);
    case ARROW_IPC_BINARY:
    case ARROW_IPC_LARGE_BINARY:
    case ARROW_IPC_BINARY_VIEW:
    case ARROW_IPC_FIXED_BINARY:
        return render_hex(printer, at, arrow_ipc_get_bytes(array, slot), as);
    case ARROW_IPC_SPARSE_UNION:
    case ARROW_IPC_DENSE_UNION:
    case ARROW_IPC_RUN_END: {
        arrow_ipc_value value = arrow_ipc_get(array, slot);
        if (value.kind == ARROW_IPC_KIND_NULL) return render_null(at, as);
        return render_any(printer, at, value.array, value.slot, as);
    }
    default: return render_composite(printer, at, array, slot, as);
    }
}

AIPC_NOINLINE char *render_viewed(const row_printer *printer, char *at, const column_view *view,
                                  int64_t slot, notation as) {
    return render_value(printer, make_room(printer, at), view, slot, as);
}

static char *render_any(const row_printer *printer, char *at, const arrow_ipc_array *array,
                        int64_t slot, notation as) {
    column_view view = view_of(array);
    return render_viewed(printer, at, &view, slot, as);
}

static char *render_items(const row_printer *printer, char *at, arrow_ipc_list list, bool pairs,
                          notation as) {
    if (!list.length) return render_word(at, "[]");
    column_view view = view_of(list.items);
    for (int64_t i = 0; i < list.length && !printer->out->full; i++) {
        at = make_room(printer, at);
        *at++ = i ? ',' : '[';
        at = pairs ? render_members(printer, at, list.items, list.start + i, false, as)
                   : render_viewed(printer, at, &view, list.start + i, as);
    }
    return render_word(make_room(printer, at), "]");
}

/* -- rows ----------------------------------------------------------------------------------- */

static void keep_key(const row_printer *printer, int index) {
    row_column *column = &printer->columns[index];
    char buffer[sizeof column->key + OUTPUT_SLACK];
    output key = output_into(buffer, sizeof buffer);
    row_printer keeper = {.out = &key, .careful = printer->careful};
    buffer[0] = index ? ',' : '{';
    size_t size =
        (size_t)(render_key(&keeper, buffer + 1, &printer->schema->fields[index], AS_JSON) -
                 buffer);
    if (size <= sizeof column->key) memcpy(column->key, buffer, column->key_size = size);
}

row_printer *row_printer_open(output *out, const arrow_ipc_schema *schema, bool csv, bool guard) {
    row_printer *printer = zeroed(1, sizeof *printer);
    *printer = (row_printer){out,    csv,
                             guard,  out->width > 0,
                             schema, zeroed((size_t)schema->field_count, sizeof(row_column))};
    for (int i = 0; !csv && i < schema->field_count; i++) keep_key(printer, i);
    return printer;
}

void row_printer_close(row_printer *printer) {
    for (int i = 0; i < printer->schema->field_count; i++) free(printer->columns[i].entries);
    free(printer->columns);
    free(printer);
}

void print_csv_header(row_printer *printer) {
    output *out = printer->out;
    for (int i = 0; i < printer->schema->field_count; i++) {
        if (i) put(out, ",");
        out->at = render_any_text(printer, make_room(printer, out->at),
                                  name_of(&printer->schema->fields[i]), AS_CSV, true);
    }
    put(out, "\r\n");
}

AIPC_INLINE char *render_row_key(const row_printer *printer, char *at, const row_column *column) {
    if (AIPC_UNLIKELY(!column->key_size)) {
        *at = column == printer->columns ? '{' : ',';
        return render_key(printer, at + 1, column->view.array->field, AS_JSON);
    }
    memcpy(at, column->key, BLOCK);
    if (column->key_size > BLOCK) memcpy(at + BLOCK, column->key + BLOCK, BLOCK);
    return at + column->key_size;
}

/* Rendering a dictionary ahead pays when the rows use each value a few times. */
static void view_column(const row_printer *printer, row_column *column,
                        const arrow_ipc_array *array, int64_t rows) {
    const arrow_ipc_array *values = array->dictionary;
    column->view = view_of(array);
    if (!values) return;
    free(column->entries);
    column->entries = NULL;
    if (values->length > AIPC_MIN(rows / 4, 16384)) return;
    column->entries = resize(NULL, (size_t)values->length, sizeof(rendered));
    for (int64_t i = 0; i < values->length; i++) {
        char buffer[sizeof(rendered) + OUTPUT_SLACK];
        output text = output_into(buffer, sizeof buffer);
        row_printer keeper = *printer;
        keeper.out = &text;
        size_t size =
            (size_t)(render_any(&keeper, buffer, values, i, printer->csv ? AS_CSV : AS_JSON) -
                     buffer);
        column->entries[i].size = (uint8_t)AIPC_MIN(size, sizeof(rendered));
        memcpy(column->entries[i].text, buffer, AIPC_MIN(size, sizeof(rendered) - 1));
    }
}

AIPC_INLINE char *render_column(const row_printer *printer, char *at, const row_column *column,
                                int64_t slot, notation as) {
    const column_view *view = &column->view;
    size_t item = view->offset + (size_t)slot;
    if (column->entries && (!view->validity || aipc_bit(view->validity, item))) {
        const rendered *entry = &column->entries[aipc_uint_at(view->values, item, view->width)];
        memcpy(at, entry, sizeof *entry);
        if (AIPC_LIKELY(entry->size < sizeof *entry)) return at + entry->size;
    }
    return render_value(printer, at, view, slot, as);
}

/* A row of a wide table touches more lines than the processor can follow by itself. */
AIPC_INLINE void prefetch_value(const column_view *view, int64_t slot) {
#if AIPC_GNU
    __builtin_prefetch((const void *)((uintptr_t)view->values + (size_t)slot * view->width));
#endif
    (void)view, (void)slot;
}

AIPC_INLINE void render_rows(const row_printer *printer, int64_t start, int64_t end, notation as) {
    const row_column *first = printer->columns, *last = first + printer->schema->field_count;
    char *at = printer->out->at;
    for (int64_t slot = start; slot < end; slot++) {
        for (const row_column *column = first; column < last; column++) {
            at = make_room(printer, at);
            if (as == AS_JSON) at = render_row_key(printer, at, column);
            if (last - column > COLUMNS_AHEAD) prefetch_value(&column[COLUMNS_AHEAD].view, slot);
            at = render_column(printer, at, column, slot, as);
            if (as == AS_CSV) *at++ = ',';
        }
        if (first == last) at = render_word(make_room(printer, at), as == AS_JSON ? "{" : ",");
        at = as == AS_JSON ? render_word(at, "}\n") : render_word(at - 1, "\r\n");
    }
    printer->out->at = at;
}

void print_rows(row_printer *printer, const arrow_ipc_array *rows, int64_t start, int64_t count) {
    if (!count) return;
    for (int i = 0; i < rows->child_count; i++)
        view_column(printer, &printer->columns[i], &rows->children[i], count);
    start += rows->offset;
    if (printer->csv)
        render_rows(printer, start, start + count, AS_CSV);
    else
        render_rows(printer, start, start + count, AS_JSON);
}

void put_cell(output *out, const arrow_ipc_array *array, int64_t slot) {
    row_printer printer = {.out = out, .careful = true};
    out->at = render_any(&printer, out->at, array, slot, AS_CELL);
}

void put_json_value(output *out, const arrow_ipc_array *array, int64_t slot) {
    row_printer printer = {.out = out, .careful = true};
    out->at = render_any(&printer, out->at, array, slot, AS_JSON);
}

void put_json_text(output *out, arrow_ipc_bytes text) {
    row_printer printer = {.out = out, .careful = true};
    out->at = render_quoted(&printer, make_room(&printer, out->at), text, AS_JSON, true, "");
}

void put_json_items(output *out, arrow_ipc_list items) {
    row_printer printer = {.out = out, .careful = true};
    out->at = render_items(&printer, make_room(&printer, out->at), items, false, AS_JSON);
}
