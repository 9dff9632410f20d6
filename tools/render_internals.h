/* Implements render.h on the library's dynamic rows: its getters find each value and its formatter
 * spells it, which leaves quotes and brackets. It is part of library.c so that they can be inlined.
 * The position in the output travels as an argument and a result, so that it stays in a register.
 * Each function may assume a short value's room there, and one that loops makes more.
 */
#include "allocation.h"
#include "render.h"
#include "unicode.h"

typedef enum { AS_JSON, AS_JSON_IN_CSV, AS_CSV, AS_CELL } notation;

enum { COLUMNS_AHEAD = 16, MEMBER_KEYS = 64 };
enum { SHORT_TEXT = OUTPUT_SLACK / 2 }; /* which leaves room for a key, quotes and a block */
enum { BLOCK = 32 };                    /* text is searched and copied in steps of this size */

/* A loop that takes in all it calls, down to the functions that are marked AIPC_NOINLINE. GCC
 * would not do that in a specialised copy. */
#ifdef __clang__
#define FLATTENED [[gnu::flatten]] AIPC_NOINLINE
#else
#define FLATTENED [[gnu::flatten, gnu::noclone]] AIPC_NOINLINE
#endif

/* A value or a key that was rendered ahead, to be copied into place. */
typedef struct {
    char text[2 * BLOCK - 1];
    uint8_t size; /* NOT_KEPT if it has to be rendered in place */
} rendered;

enum { NOT_KEPT = sizeof(rendered) };

typedef struct {
    const arrow_ipc_field *field;
    rendered key;
} member_key;

/* What is settled once for a field, and once for each batch's array of it. */
typedef struct plan {
    const arrow_ipc_array *array;
    arrow_ipc_type type; /* the array's, or ARROW_IPC_NULL to leave its values to render_slot */
    bool clean;          /* none of its text is special */
    rendered *entries;   /* its dictionary's values, or NULL if they are many */
    struct plan *children;
    rendered key;
} plan;

struct row_printer {
    output *out;
    notation as; /* of rows */
    bool guard;
    bool careful; /* for a terminal: every character is looked at, and hidden ones are spelled */
    const arrow_ipc_schema *schema;
    plan *columns;
    member_key *member_keys; /* the last seen, by their field's address; NULL for a lone value */
};

AIPC_NOINLINE char *render_long(const row_printer *printer, char *at, const arrow_ipc_array *array,
                                int64_t slot, notation as);

AIPC_INLINE char *make_room(const row_printer *printer, char *at) {
    return AIPC_LIKELY(at < printer->out->end) ? at : output_drain(printer->out, at);
}

AIPC_INLINE char *render_word(char *at, const char *word) {
    size_t size = strlen(word);
    memcpy(at, word, size + 1);
    return at + size;
}

/* That of the members and items of a value. */
AIPC_INLINE notation inside(notation as) {
    return as == AS_CSV || as == AS_JSON_IN_CSV ? AS_JSON_IN_CSV : AS_JSON;
}

/* The quote around a JSON string, as it must be written. */
AIPC_INLINE char *render_quote(char *at, notation as) {
    at[0] = at[1] = '"';
    return at + (as == AS_JSON ? 1 : as == AS_JSON_IN_CSV ? 2 : 0);
}

/* -- text ----------------------------------------------------------------------------------- */

/* A bit for the first special byte of a block, and with SIMD for all; some may be past `size`.
 * Special are controls, quotes and the marks of the notation: a backslash, or in CSV a comma or
 * the semicolon that many locales have instead. */
AIPC_INLINE uint64_t find_specials(const char *block, [[maybe_unused]] size_t size, notation as) {
    const char one = as == AS_CSV ? ',' : '\\', other = as == AS_CSV ? ';' : one;
#if AIPC_X86
    uint64_t found = 0;
    for (int i = 0; i < BLOCK; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)(block + i));
        __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
        __m128i quote = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"'));
        __m128i mark = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(one)),
                                    _mm_cmpeq_epi8(bytes, _mm_set1_epi8(other)));
        found |= (uint64_t)_mm_movemask_epi8(_mm_or_si128(_mm_or_si128(control, quote), mark)) << i;
    }
    return found;
#else
    /* A borrow marks the first byte that is below a bound, and perhaps later ones. */
    const uint64_t ones = 0x0101010101010101u;
    for (size_t i = 0; i < size; i += 8) {
        uint64_t word = aipc_load64(block + i);
        uint64_t borrows = (word - ones * 0x20) | ((word ^ ones * '"') - ones) |
                           ((word ^ ones * (uint8_t)one) - ones) |
                           ((word ^ ones * (uint8_t)other) - ones);
        uint64_t found = borrows & ~word & ones << 7;
        if (found) return (uint64_t)1 << (i + aipc_low_bit(found) / 8);
    }
    return 0;
#endif
}

AIPC_INLINE bool block_is_special(const char *block, size_t size, notation as) {
    return aipc_low_bit(find_specials(block, size, as) | (uint64_t)1 << BLOCK) < size;
}

/* A quote or a backslash. */
AIPC_INLINE char *render_mark(char *at, char mark, notation as) {
    *at = '\\';
    at += as != AS_CSV;
    at[0] = at[1] = mark;
    return at + 1 + (as != AS_JSON && mark == '"');
}

/* Takes a block, or its text up to its last mark or its first control. Reads two blocks. */
AIPC_INLINE char *render_block(char *at, const char **from, notation as) {
    const char *block = *from;
    uint64_t specials = find_specials(block, BLOCK, AS_JSON);
    size_t done = 0;
    if (!specials) return memcpy(at, block, BLOCK), *from += BLOCK, at + BLOCK;
    for (; specials; specials &= specials - 1) {
        size_t place = aipc_low_bit(specials);
        memcpy(at, block + done, BLOCK);
        at += place - done;
        if ((uint8_t)block[done = place] < 0x20) break;
        at = render_mark(at, block[done++], as);
    }
    *from += done;
    return at;
}

static char *render_character(const row_printer *printer, char *at, const char *bytes,
                              character next, notation as) {
    bool json = as != AS_CSV;
    if (next.broken) return render_word(at, "\xEF\xBF\xBD"); /* only a name can be */
    if (next.hidden && (printer->careful || (json && next.code < 0x20)))
        return at + spell_character(at, next);
    for (size_t i = 0; i < next.size; i++) *at++ = bytes[i];
    return at;
}

/* Text in quotes. `careful` is also for names, which nothing has validated. */
static char *render_quoted(const row_printer *printer, char *at, arrow_ipc_bytes text, notation as,
                           bool careful, const char *prefix) {
    notation quotes = as == AS_CSV ? AS_JSON : as;
    char tail[4 * BLOCK] = {0}; /* the end of the text, and controls to stop at */
    bool in_tail = false;
    at = render_word(render_quote(at, quotes), prefix);
    for (const char *from = text.data, *end = from + text.size; from < end;) {
        at = make_room(printer, at);
        if (printer->out->full) break;
        size_t left = (size_t)(end - from);
        if (!careful && left < (size_t)2 * BLOCK && !in_tail) {
            from = memcpy(tail, from, left);
            end = from + left;
            in_tail = true;
        }
        if (!careful) {
            at = render_block(at, &from, as);
            left = from < end && (uint8_t)*from < 0x20;
        }
        for (const char *stop = from + SMALLER(left, BLOCK); from < stop;) {
            uint8_t byte = (uint8_t)*from;
            if (byte >= 0x20 && byte != '"' && byte != '\\' && (byte < 0x7F || !careful)) {
                *at++ = *from++;
                continue;
            }
            if (byte == '"' || byte == '\\') {
                at = render_mark(at, *from++, as);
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

AIPC_INLINE bool has_special(arrow_ipc_bytes text, notation as) {
    char last[BLOCK] = {0};
    for (; text.size > BLOCK; text.data += BLOCK, text.size -= BLOCK)
        if (block_is_special(text.data, BLOCK, as)) return true;
    if (text.size) memcpy(last, text.data, text.size);
    return block_is_special(last, text.size, as);
}

/* Empty text must differ from null. */
static bool needs_csv_quotes(arrow_ipc_bytes text) {
    return !text.size || has_special(text, AS_CSV);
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

/* -- short values: these need no more room, and give NULL for what they leave to others ------ */

/* Whether a whole block can be read from anywhere in a value's text. */
AIPC_INLINE bool has_block(const arrow_ipc_value *value, arrow_ipc_bytes text) {
    const arrow_ipc_array *array = value->array;
    const arrow_ipc_buffer *holder = &array->buffers[2];
    if (array->stored_type == ARROW_IPC_UTF8_VIEW) {
        const uint8_t *view = aipc_items(array, 1) + 16 * aipc_item_of(value);
        holder = text.size > AIPC_VIEW_INLINE_MAX ? &array->view_buffers[aipc_host32(view + 8)]
                                                  : &array->buffers[1];
    }
    return holder->data &&
           (uintptr_t)text.data + text.size + BLOCK <= (uintptr_t)holder->data + holder->size;
}

/* Whether looks_like_formula need be asked. */
AIPC_INLINE bool may_start_formula(uint8_t first) {
    static const bool starts[256] = {[' '] = 1, ['+'] = 1,  ['-'] = 1,  ['='] = 1,
                                     ['@'] = 1, [0xC2] = 1, [0xE3] = 1, [0xEF] = 1};
    return starts[first];
}

/* `clean` says that the text is known to have no special byte. */
AIPC_INLINE char *render_plain_text(char *at, arrow_ipc_value value, bool clean, notation as) {
    arrow_ipc_bytes text = arrow_ipc_get_bytes(value.array, value.slot);
    if (AIPC_UNLIKELY(text.size > SHORT_TEXT || !has_block(&value, text) ||
                      (as == AS_CSV && (!text.size || may_start_formula((uint8_t)text.data[0])))))
        return NULL;
    at = render_quote(at, as);
    size_t done = 0;
    do {
        if (!clean &&
            AIPC_UNLIKELY(block_is_special(text.data + done, SMALLER(text.size - done, BLOCK), as)))
            return NULL;
        memcpy(at + done, text.data + done, BLOCK);
    } while (AIPC_UNLIKELY((done += BLOCK) < text.size));
    return render_quote(at + text.size, as);
}

FLATTENED char *render_wide_decimal(char *at, const uint8_t *place, size_t width, int32_t scale,
                                    notation as) {
    aipc_text text = {render_quote(at, as), 0, AIPC_NUMBER_ROOM};
    aipc_text_put_decimal(&text, aipc_wide_load(place, width), scale);
    return text.size <= text.capacity ? render_quote(text.data + text.size, as) : NULL;
}

/* Most decimals fit 64 bits and have few places. Those need no call. */
AIPC_INLINE char *render_decimal(char *at, arrow_ipc_value value, notation as) {
    size_t width;
    const uint8_t *place = aipc_place_of(&value, &width);
    aipc_wide number = aipc_wide_load(place, width);
    int32_t scale = value.array->field->scale;
    if (AIPC_UNLIKELY(scale < 1 || scale > 8 || !aipc_wide_fits(&number, 8)))
        return render_wide_decimal(at, place, width, scale, as);
    at = aipc_put_short_decimal(render_quote(at, as), (int64_t)number.words[0], (int)scale);
    return render_quote(at, as);
}

/* The formatter, told the kind as a constant so that only that case is inlined. */
AIPC_INLINE char *render_kind(char *at, arrow_ipc_value value, arrow_ipc_kind kind) {
    value.kind = kind;
    return aipc_put_value(at, &value);
}

/* NaN and the infinities need quotes in JSON. */
AIPC_INLINE char *render_float(char *at, arrow_ipc_value value, notation as) {
    double number = as < AS_CSV ? arrow_ipc_get_double(value.array, value.slot) : 0;
    if (AIPC_UNLIKELY((aipc_host64(&number) >> 52 & 0x7FF) == 0x7FF)) return NULL;
    return render_kind(at, value, ARROW_IPC_KIND_FLOAT);
}

/* A date64's part of a day is left out. */
AIPC_INLINE char *render_date(char *at, arrow_ipc_value value) {
    const int clock = sizeof "T00:00:00.000" - 1;
    char *end = render_kind(at, value, ARROW_IPC_KIND_DATE);
    return value.array->stored_type == ARROW_IPC_DATE64 && end - at > clock && end[-clock] == 'T'
               ? end - clock
               : end;
}

AIPC_INLINE char *render_bool(char *at, size_t set) {
    memcpy(at, &"false\0\0\0true\0\0\0"[8 * set], 8);
    return at + 5 - set;
}

AIPC_INLINE char *render_short(char *at, arrow_ipc_value value, bool clean, notation as) {
    switch (value.kind) {
    case ARROW_IPC_KIND_NULL: return as == AS_CSV ? at : render_word(at, "null");
    case ARROW_IPC_KIND_BOOL: return render_bool(at, arrow_ipc_get_bool(value.array, value.slot));
    case ARROW_IPC_KIND_DURATION: /* without its unit */
    case ARROW_IPC_KIND_INT: return render_kind(at, value, ARROW_IPC_KIND_INT);
    case ARROW_IPC_KIND_UINT: return render_kind(at, value, ARROW_IPC_KIND_UINT);
    case ARROW_IPC_KIND_FLOAT: return render_float(at, value, as);
    case ARROW_IPC_KIND_DECIMAL: return render_decimal(at, value, as);
    case ARROW_IPC_KIND_DATE: return render_quote(render_date(render_quote(at, as), value), as);
    case ARROW_IPC_KIND_TIME:
        return render_quote(render_kind(render_quote(at, as), value, ARROW_IPC_KIND_TIME), as);
    case ARROW_IPC_KIND_TIMESTAMP:
        return render_quote(render_kind(render_quote(at, as), value, ARROW_IPC_KIND_TIMESTAMP), as);
    case ARROW_IPC_KIND_TEXT: return render_plain_text(at, value, clean, as);
    default: return NULL;
    }
}

/* -- any value ------------------------------------------------------------------------------ */

AIPC_INLINE char *render_value(const row_printer *printer, char *at, arrow_ipc_value value,
                               notation as) {
    bool looked_at = printer->careful && value.kind == ARROW_IPC_KIND_TEXT;
    char *end = looked_at ? NULL : render_short(at, value, false, as);
    return end ? end : render_long(printer, at, value.array, value.slot, as);
}

FLATTENED char *render_slot(const row_printer *printer, char *at, const arrow_ipc_array *array,
                            int64_t slot, notation as) {
    return render_value(printer, make_room(printer, at), arrow_ipc_get(array, slot), as);
}

AIPC_NOINLINE char *render_key(const row_printer *printer, char *at, const arrow_ipc_field *field,
                               notation as) {
    return render_word(render_quoted(printer, at, name_of(field), as, true, ""), ":");
}

/* Renders the key of `field`, or without one the value at `slot`. */
AIPC_NOINLINE void keep(const row_printer *printer, rendered *kept, const arrow_ipc_field *field,
                        const arrow_ipc_array *array, int64_t slot, notation as) {
    char buffer[sizeof *kept + OUTPUT_SLACK];
    output text = output_into(buffer, sizeof buffer);
    row_printer keeper = *printer;
    keeper.out = &text;
    char *end = field ? render_key(&keeper, buffer, field, as)
                      : render_slot(&keeper, buffer, array, slot, as);
    memcpy(kept, buffer, sizeof *kept);
    kept->size = (uint8_t)SMALLER(end - buffer, NOT_KEPT);
}

AIPC_INLINE char *render_kept(char *at, const rendered *kept) {
    size_t size = kept->size;
    memcpy(at, kept, BLOCK);
    if (AIPC_UNLIKELY(size > BLOCK)) memcpy(at, kept, sizeof *kept);
    return at + size;
}

AIPC_INLINE char *render_kept_key(const row_printer *printer, char *at, const rendered *key,
                                  const arrow_ipc_field *field, notation as) {
    return AIPC_LIKELY(key->size < NOT_KEPT) ? render_kept(at, key)
                                             : render_key(printer, at, field, as);
}

AIPC_INLINE char *render_member_key(const row_printer *printer, char *at,
                                    const arrow_ipc_field *field, notation as) {
    if (!printer->member_keys) return render_key(printer, at, field, as);
    member_key *last = &printer->member_keys[(uintptr_t)field / sizeof *field % MEMBER_KEYS];
    if (AIPC_UNLIKELY(last->field != field))
        keep(printer, &last->key, last->field = field, NULL, 0, as);
    return render_kept_key(printer, at, &last->key, field, as);
}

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

/* A number that JSON holds as a string. A decimal's scale of up to 1,000 is written out. */
AIPC_NOINLINE char *render_spelled(const row_printer *printer, char *at,
                                   const arrow_ipc_array *array, int64_t slot, notation as) {
    char text[1000 + AIPC_NUMBER_ROOM];
    arrow_ipc_bytes spelled = {text, arrow_ipc_get_formatted(array, slot, text, sizeof text)};
    return render_quote(render_verbatim(printer, render_quote(at, as), spelled), as);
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
FLATTENED char *render_members(const row_printer *printer, char *at, const arrow_ipc_array *array,
                               int64_t slot, bool keys, notation as) {
    *at++ = keys ? '{' : '[';
    for (int i = 0; i < array->child_count && !printer->out->full; i++) {
        at = make_room(printer, at);
        if (i) *at++ = ',';
        if (keys) at = render_member_key(printer, at, &array->field->children[i], as);
        at = render_value(printer, at, arrow_ipc_get_member_at(array, slot, i), as);
    }
    return render_word(make_room(printer, at), keys ? "}" : "]");
}

static char *render_items(const row_printer *printer, char *at, arrow_ipc_list list, bool pairs,
                          notation as) {
    if (!list.length) return render_word(at, "[]");
    for (int64_t i = 0; i < list.length && !printer->out->full; i++) {
        at = make_room(printer, at);
        *at++ = i ? ',' : '[';
        at = pairs ? render_members(printer, at, list.items, list.start + i, false, as)
                   : render_slot(printer, at, list.items, list.start + i, as);
    }
    return render_word(make_room(printer, at), "]");
}

/* What render_short leaves. The value is stored at `slot`, and is not null. */
AIPC_NOINLINE char *render_long(const row_printer *printer, char *at, const arrow_ipc_array *array,
                                int64_t slot, notation as) {
    arrow_ipc_kind kind = (arrow_ipc_kind)aipc_layout_of(array)->kind;
    if (kind == ARROW_IPC_KIND_TEXT)
        return render_any_text(printer, at, arrow_ipc_get_bytes(array, slot), as, printer->careful);
    if (kind == ARROW_IPC_KIND_BINARY)
        return render_hex(printer, at, arrow_ipc_get_bytes(array, slot), as);
    if (kind <= ARROW_IPC_KIND_DECIMAL) return render_spelled(printer, at, array, slot, as);
    notation inner = inside(as);
    if (as == AS_CSV) *at++ = '"';
    if (kind == ARROW_IPC_KIND_STRUCT)
        at = render_members(printer, at, array, slot, true, inner);
    else if (kind == ARROW_IPC_KIND_INTERVAL)
        at = render_interval(at, array, slot, inner);
    else
        at = render_items(printer, at, arrow_ipc_get_list(array, slot), kind == ARROW_IPC_KIND_MAP,
                          inner);
    if (as == AS_CSV) *at++ = '"';
    return at;
}

/* -- plans ---------------------------------------------------------------------------------- */

static plan *open_plans(const row_printer *printer, const arrow_ipc_field *fields, int count,
                        notation as) {
    plan *plans = count ? zeroed((size_t)count, sizeof *plans) : NULL;
    for (int i = 0; i < count; i++) {
        if (as != AS_CSV) keep(printer, &plans[i].key, &fields[i], NULL, 0, as);
        plans[i].children =
            open_plans(printer, fields[i].children, fields[i].child_count, inside(as));
    }
    return plans;
}

static void close_plans(plan *plans, const arrow_ipc_field *fields, int count) {
    for (int i = 0; i < count; i++) {
        free(plans[i].entries);
        close_plans(plans[i].children, fields[i].children, fields[i].child_count);
    }
    free(plans);
}

/* Rendering a dictionary ahead pays when the rows use each value a few times. */
static void keep_entries(const row_printer *printer, plan *of, int64_t rows, notation as) {
    const arrow_ipc_array *values = of->array->dictionary;
    free(of->entries);
    of->entries = NULL;
    if (values->length > AIPC_MIN(rows / 4, 16384)) return;
    of->entries = resize(NULL, (size_t)values->length, sizeof(rendered));
    for (int64_t i = 0; i < values->length; i++)
        keep(printer, &of->entries[i], NULL, values, i, as);
}

static void bind_plans(const row_printer *printer, plan *plans, const arrow_ipc_array *parent,
                       int64_t rows, notation as) {
    for (int i = 0; i < parent->child_count; i++) {
        plan *of = &plans[i];
        const arrow_ipc_array *array = of->array = &parent->children[i];
        arrow_ipc_bytes data = {array->buffers[2].data, array->buffers[2].size};
        const aipc_layout *layout = aipc_layout_of(array);
        bool text = layout->kind == ARROW_IPC_KIND_TEXT;
        bool by_getters = array->dictionary || (text && printer->careful);
        of->type = by_getters ? ARROW_IPC_NULL : array->stored_type;
        of->clean = text && layout->shape == AIPC_SHAPE_STRING && !has_special(data, as);
        if (array->dictionary) keep_entries(printer, of, SMALLER(rows, array->length), as);
        bind_plans(printer, of->children, array, rows, inside(as));
    }
}

/* -- rows: the same text as render_slot gives, by a plan ------------------------------------- */

AIPC_INLINE char *render_entry(char *at, const plan *of, int64_t item) {
    if (!of->entries) return NULL;
    size_t width = aipc_layout_of(of->array)->width;
    const rendered *entry =
        &of->entries[aipc_uint_at(aipc_items(of->array, 1), (size_t)item, width)];
    return entry->size < NOT_KEPT ? render_kept(at, entry) : NULL;
}

/* A valid item of a constant `type`. As a slice of its own, it shows the compiler which of the
 * library's tests can be dropped. */
AIPC_INLINE char *render_plain(const row_printer *printer, char *at, const plan *of,
                               arrow_ipc_type type, int64_t item, notation as) {
    const arrow_ipc_array *array = of->array;
    arrow_ipc_array known = {.length = 1,
                             .offset = item,
                             .buffers = {{0}, array->buffers[1], array->buffers[2]},
                             .view_buffers = array->view_buffers,
                             .field = array->field,
                             .stored_type = type};
    arrow_ipc_value value = {&known, 0, (arrow_ipc_kind)aipc_layouts[type].kind};
    (void)printer;
    return render_short(at, value, of->clean, as);
}

FLATTENED char *render_object(const row_printer *printer, char *at, const plan *of, int64_t item,
                              notation as);
FLATTENED char *render_array(const row_printer *printer, char *at, const plan *items, int64_t start,
                             int64_t count, notation as);

AIPC_INLINE char *render_nested(const row_printer *printer, char *at, const plan *of,
                                arrow_ipc_type type, int64_t item, notation as) {
    if (as == AS_CSV) *at++ = '"';
    if (type == ARROW_IPC_STRUCT) {
        at = render_object(printer, at, of, item, as);
    } else {
        arrow_ipc_list list = aipc_list_at(of->array->field, &aipc_layouts[type], of->array, item);
        at = render_array(printer, at, of->children, list.start, list.length, as);
    }
    if (as == AS_CSV) *at++ = '"';
    return at;
}

/* The commonest types, or else NULL. */
AIPC_INLINE char *render_common(const row_printer *printer, char *at, const plan *of, int64_t item,
                                notation as) {
#define CASE(type, render) \
    case type: return render(printer, at, of, type, item, as)
    switch (of->type) {
        CASE(ARROW_IPC_BOOL, render_plain);
        CASE(ARROW_IPC_INT16, render_plain);
        CASE(ARROW_IPC_INT32, render_plain);
        CASE(ARROW_IPC_INT64, render_plain);
        CASE(ARROW_IPC_UINT32, render_plain);
        CASE(ARROW_IPC_FLOAT32, render_plain);
        CASE(ARROW_IPC_FLOAT64, render_plain);
        CASE(ARROW_IPC_DECIMAL128, render_plain);
        CASE(ARROW_IPC_DATE32, render_plain);
        CASE(ARROW_IPC_TIMESTAMP, render_plain);
        CASE(ARROW_IPC_UTF8, render_plain);
        CASE(ARROW_IPC_LARGE_UTF8, render_plain);
        CASE(ARROW_IPC_UTF8_VIEW, render_plain);
        CASE(ARROW_IPC_STRUCT, render_nested);
        CASE(ARROW_IPC_LIST, render_nested);
        CASE(ARROW_IPC_LARGE_LIST, render_nested);
        CASE(ARROW_IPC_LIST_VIEW, render_nested);
        CASE(ARROW_IPC_LARGE_LIST_VIEW, render_nested);
        CASE(ARROW_IPC_FIXED_LIST, render_nested);
    default: return render_entry(at, of, item);
    }
#undef CASE
}

/* Adds a comma, which the last value's caller takes back. */
AIPC_INLINE char *render_planned(const row_printer *printer, char *at, const plan *of, int64_t slot,
                                 notation as) {
    int64_t item = of->array->offset + slot;
    char *end = aipc_is_set(of->array, item) ? render_common(printer, at, of, item, as)
                                             : render_short(at, aipc_null_value, false, as);
    at = make_room(printer, AIPC_LIKELY(end) ? end : render_slot(printer, at, of->array, slot, as));
    *at = ',';
    return at + 1;
}

/* A row of a wide table touches more lines than the processor can follow by itself. */
AIPC_INLINE void prefetch_value(const arrow_ipc_array *array, int64_t slot) {
    size_t ahead = (size_t)slot * aipc_layout_of(array)->width;
    __builtin_prefetch((const void *)((uintptr_t)array->buffers[1].data + ahead));
}

/* A row, or the members of a struct. */
AIPC_INLINE char *render_fields(const row_printer *printer, char *at, const plan *of, int count,
                                int64_t slot, notation as) {
    at = make_room(printer, at);
    if (as != AS_CSV) *at++ = '{';
    for (int left = count; left; left--, of++) {
        if (as != AS_CSV) at = render_kept_key(printer, at, &of->key, of->array->field, as);
        if (left > COLUMNS_AHEAD) prefetch_value(of[COLUMNS_AHEAD].array, slot);
        at = render_planned(printer, at, of, slot, as);
    }
    at -= count != 0;
    return as != AS_CSV ? render_word(at, "}") : at;
}

FLATTENED char *render_object(const row_printer *printer, char *at, const plan *of, int64_t item,
                              notation as) {
    return render_fields(printer, at, of->children, of->array->child_count, item, inside(as));
}

FLATTENED char *render_array(const row_printer *printer, char *at, const plan *items, int64_t start,
                             int64_t count, notation as) {
    at = render_word(make_room(printer, at), "[");
    for (int64_t slot = start; slot < start + count; slot++)
        at = render_planned(printer, at, items, slot, inside(as));
    return render_word(at - (count != 0), "]");
}

AIPC_INLINE void render_rows(const row_printer *printer, int64_t start, int64_t end, notation as) {
    char *at = printer->out->at;
    for (int64_t slot = start; slot < end; slot++) {
        at = render_fields(printer, at, printer->columns, printer->schema->field_count, slot, as);
        at = render_word(at, as == AS_CSV ? "\r\n" : "\n");
    }
    printer->out->at = at;
}

FLATTENED void render_csv_rows(const row_printer *printer, int64_t start, int64_t end) {
    render_rows(printer, start, end, AS_CSV);
}

FLATTENED void render_json_rows(const row_printer *printer, int64_t start, int64_t end) {
    render_rows(printer, start, end, AS_JSON);
}

void print_rows(row_printer *printer, const arrow_ipc_array *rows, int64_t start, int64_t count) {
    if (!count) return;
    bind_plans(printer, printer->columns, rows, count, printer->as);
    start += rows->offset;
    (printer->as == AS_CSV ? render_csv_rows : render_json_rows)(printer, start, start + count);
}

row_printer *row_printer_open(output *out, const arrow_ipc_schema *schema, bool csv, bool guard) {
    row_printer *printer = zeroed(1, sizeof *printer);
    *printer = (row_printer){.out = out,
                             .as = csv ? AS_CSV : AS_JSON,
                             .guard = guard,
                             .careful = out->width > 0,
                             .schema = schema,
                             .member_keys = zeroed(MEMBER_KEYS, sizeof(member_key))};
    printer->columns = open_plans(printer, schema->fields, schema->field_count, printer->as);
    return printer;
}

void row_printer_close(row_printer *printer) {
    close_plans(printer->columns, printer->schema->fields, printer->schema->field_count);
    free(printer->member_keys);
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

void put_cell(output *out, const arrow_ipc_array *array, int64_t slot) {
    row_printer printer = {.out = out, .careful = true};
    out->at = render_slot(&printer, out->at, array, slot, AS_CELL);
}

void put_json_value(output *out, const arrow_ipc_array *array, int64_t slot) {
    row_printer printer = {.out = out, .careful = true};
    out->at = render_slot(&printer, out->at, array, slot, AS_JSON);
}

void put_json_text(output *out, arrow_ipc_bytes text) {
    row_printer printer = {.out = out, .careful = true};
    out->at = render_quoted(&printer, make_room(&printer, out->at), text, AS_JSON, true, "");
}

void put_json_numbers(output *out, arrow_ipc_list items) {
    row_printer printer = {.out = out, .careful = true};
    plan numbers = {.array = items.items, .type = items.items->stored_type};
    out->at = render_array(&printer, out->at, &numbers, items.start, items.length, AS_JSON);
}
