/* Schemas as text: the grammar, its errors, and that printing and parsing agree. */
#include "random_table.h"

static arrow_ipc_error error;
static char printed[1 << 16];

static const char *print(const arrow_ipc_schema *schema) {
    size_t size = arrow_ipc_schema_to_text(schema, printed, sizeof printed);
    CHECK_INT(strlen(printed), size);
    return printed;
}

/* The text as it is printed after parsing, or else the error. */
static const char *reprint(const char *text) {
    arrow_ipc_schema *schema = arrow_ipc_schema_from_text(text, NULL, &error);
    CHECK_INT(!schema, error.status != ARROW_IPC_OK);
    if (!schema) return error.message;
    print(schema);
    arrow_ipc_schema_free(schema);
    return printed;
}

static const char *const canonical[] = {
    "",
    "a: null, b: bool, c: int8, d: int16, e: int32, f: int64 not null",
    "a: uint8, b: uint16, c: uint32, d: uint64, e: float16, f: float32, g: float64",
    "a: decimal32(9, 2), b: decimal64(18, -3), c: decimal256(76, -2147483648)",
    "a: date32, b: date64, c: time32(s), d: time64(ns), e: duration(ms), f: decimal128(1, 0)",
    "a: timestamp(us), b: timestamp(ns, \"Europe/Paris\"), c: timestamp(s, \"+01:00\")",
    "a: interval_months, b: interval_day_time, c: interval_month_day_nano",
    "a: utf8, b: large_utf8, c: utf8_view, d: binary, e: large_binary, f: binary_view",
    "a: fixed_binary(0), b: fixed_list<float32 not null>(3), c: list<element: list<null>>",
    "a: large_list<bool>, b: list_view<\"\": int8>, c: large_list_view<list: int8>",
    "a: map<utf8, bool>, b: map<k: int8, v: int8 not null>(sorted), c: map<null, null>",
    "a: map<key_value: struct<key: utf8 not null, value: int8>>",
    "a: struct<>, b: struct<x: int8, x: struct<y: utf8>> not null {\"k\": \"\"}",
    "a: sparse_union<>, b: dense_union<x: int8, y: utf8>(127, 0), c: run_end<int16, utf8>",
    "a: dictionary<utf8>(int8, ordered), b: dictionary<list<dictionary<bool>(uint64)>>(int32)",
    "a: dictionary<utf8>(int8, id=1), b: dictionary<utf8>(int16, ordered, id=1)",
    "not: null, null: null not null, metadata: int8, dictionary: int8, 1st: int8",
    "\"a b\": int8, \"\\\"\\\\\\n\\r\\t\\x00\\x1b\\x7f\": int8, \"caf\xC3\xA9\": int8",
    "\"\\xc2\\x9b \\xe2\\x80\\xae\": int8 {\"\\xff\": \"\\xc3\"}",
    "a: int8, metadata {\"k\": \"v\", \"k\": \"w\"}, footer_metadata {\"f\": \"\"}",
    "metadata {\"k\": \"v\"}"};

static void canonical_text_prints_as_it_is(void) {
    for (size_t i = 0; i < AIPC_COUNT(canonical); i++)
        CHECK_TEXT(reprint(canonical[i]), canonical[i]);
}

static void text_sets_the_members(void) {
    arrow_ipc_schema *schema = must(arrow_ipc_schema_from_text(
        "\"a\\x00b\": timestamp(us, UTC) not null {k: v}, m: map<utf8, decimal64(10, 2)>(sorted),"
        "d: dictionary<fixed_binary(5)>(uint8, ordered), u: dense_union<x: bool>(9)",
        NULL, NULL));
    const arrow_ipc_field *f = schema->fields, *value = &f[1].children->children[1];
    CHECK_INT(schema->field_count, 4);
    CHECK(f->name_size == 3 && !memcmp(f->name, "a\0b", 4) && f->required && !f[1].required);
    CHECK(f->type == ARROW_IPC_TIMESTAMP && f->unit == ARROW_IPC_MICROSECONDS);
    CHECK_TEXT(f->time_zone, "UTC");
    CHECK(f->metadata.count == 1 && *f->metadata.pairs->value.data == 'v');
    CHECK(f[1].keys_sorted && f[1].children->required && f[1].children->children->required);
    CHECK(value->type == ARROW_IPC_DECIMAL64 && value->precision == 10 && value->scale == 2);
    CHECK_TEXT(value->name, "value");
    CHECK(f[2].type == ARROW_IPC_FIXED_BINARY && f[2].size == 5 && f[2].ordered);
    CHECK(f[2].index_type == ARROW_IPC_UINT8 && f[3].type_ids[0] == 9);
    arrow_ipc_schema_free(schema);
    arrow_ipc_schema_free(NULL);
}

static void looser_text_is_accepted(void) {
    CHECK_TEXT(reprint(" a :int8\r\n\tnot: list< item : utf8, >,\n"), "a: int8, not: list<utf8>");
    CHECK_TEXT(reprint("a:dictionary<utf8>,b:decimal32(5)"),
               "a: dictionary<utf8>(int32), b: decimal32(5, 0)");
    CHECK_TEXT(reprint("caf\xC3\xA9: sparse_union<\"\\x4A\": int8>(0) {}"),
               "\"caf\xC3\xA9\": sparse_union<J: int8>");
}

static void errors_give_the_position(void) {
    static const char *const cases[][2] = {
        {"a int8", "position 3: expected ':', not 'int8'"},
        {"a: int8,\n  \xC3\xA9: string", "line 2, position 6: expected a type"},
        {"a: int8 b: int8", "position 9: expected ',', not 'b'"},
        {"a: int88", "position 4: expected a type, such as int64, float64 or utf8, not 'int88'"},
        {"a: list<int8", "position 13: expected ',' or '>', but the text ends"},
        {"a: list<int8, int8>", "position 4: list takes 1 children, not 2"},
        {"a: struct<int8>", "position 15: expected ':'"},
        {"a: timestamp", "position 13: expected a unit"},
        {"a: duration(h)", "position 13: expected s, ms, us or ns, not 'h'"},
        {"a: time32(ns)", "position 4: the unit of time32"},
        {"a: timestamp(s, \"\\x00\")", "position 17: a time zone cannot hold a NUL"},
        {"a: decimal32(10, 0)", "position 4: the precision of decimal32"},
        {"a: fixed_binary(2147483648)", "position 17: expected a 32-bit number"},
        {"a: fixed_binary(-21474836480)", "position 17: expected a 32-bit number"},
        {"a: fixed_binary(-1)", "position 4: the fixed size -1 is negative"},
        {"a: dense_union<x: bool>(256)", "position 4: union type ids must be"},
        {"a: dense_union<x: bool>(1, 2)", "position 26: expected ')'"},
        {"a: map<utf8>", "position 4: the child of a map"},
        {"a: map<utf8, utf8>(x)", "position 20: expected 'sorted'"},
        {"a: run_end<utf8, utf8>", "position 4: run ends must be"},
        {"a: dictionary<utf8>(bool)", "position 21: expected an integer type"},
        {"a: dictionary<dictionary<utf8>>", "position 15: expected a type"},
        {"\"a: int8\\", "position 1: the quote is never closed"},
        {"\"a\\x1\": int8", "position 3: the escapes are"},
        {"\"\\xff\": int8", "position 1: the name is not valid UTF-8"},
        {"a: int8 {k: v w}", "position 15: expected ',' or '}'"},
        {"metadata {}, metadata {}", "this metadata was given before"},
        {"\x1b[2J", "position 1: expected a name, not '\\x1b'"},
        {"a: dictionary<utf8>(int8, id=1), b: dictionary<bool>(int8, id=1)",
         "column \"b\": it shares"},
        {NULL, "is NULL"}};
    for (size_t i = 0; i < AIPC_COUNT(cases); i++)
        CHECK_CONTAINS(reprint(cases[i][0]), cases[i][1]);
    reprint("\xC3\xA9: what");
    CHECK(error.status == ARROW_IPC_MALFORMED && error.offset == OFFSET(4));
}

static void nesting_has_a_limit(void) {
    for (int depth = 64; depth < 100000; depth = depth == 64 ? 65 : depth * 1000) {
        row_text text = {0};
        text_say(&text, "a: ");
        for (int i = 0; i <= 2 * depth; i++)
            text_say(&text, i < depth ? "list<" : i == depth ? "bool" : ">");
        CHECK_CONTAINS(reprint(text.data),
                       depth == 64 ? text.data : "position 329: nesting is deeper");
        free(text.data);
    }
}

static void random_schemas_come_back(void) {
    for (uint64_t seed = 0; seed < 2000 && !check_failures; seed++) {
        random_table table;
        random_table_open(&table, seed);
        arrow_ipc_schema *schema = arrow_ipc_schema_from_text(print(&table.schema), NULL, &error);
        if (!CHECK(schema && same_schema(schema, &table.schema) &&
                   same_metadata(schema->footer_metadata, table.schema.footer_metadata)))
            printf("%s\n%s\n", printed, error.message);
        arrow_ipc_schema_free(schema);
        random_table_close(&table);
    }
}

/* Whatever damaged text still parses must print safely, as text that means the same. */
static void damaged_text_is_refused_or_stable(void) {
    uint64_t state = 1;
    int accepted = 0;
    for (size_t round = 0; round < 50000 && !check_failures; round++) {
        const char *source = canonical[1 + round % (AIPC_COUNT(canonical) - 1)];
        size_t size = round % 5 ? strlen(source) : 1 + random_below(&state, strlen(source));
        char *text = memcpy(must(calloc(size + 1, 1)), source, size), first[512];
        text[random_below(&state, size)] =
            round % 2 ? (char)random_next(&state) : source[random_below(&state, size)];
        snprintf(first, sizeof first, "%.500s", reprint(text));
        for (const char *at = first; *at; at++) CHECK((uint8_t)*at >= 0x20 && *at != 0x7F);
        CHECK(error.offset <= (int64_t)size);
        if (!error.status) accepted += CHECK_TEXT(reprint(first), first);
        free(text);
    }
    CHECK(accepted > 1000);
}

static void printing_is_cut_like_snprintf(void) {
    arrow_ipc_field fields[] = {{.name = "abc", .type = ARROW_IPC_INT8},
                                {.type = (arrow_ipc_type)60}};
    arrow_ipc_schema schema = {.field_count = 1, .fields = fields};
    char text[6] = "#####";
    CHECK_INT(arrow_ipc_schema_to_text(&schema, NULL, 0), 9);
    CHECK_INT(arrow_ipc_schema_to_text(&schema, text, 4), 9);
    CHECK(!memcmp(text, "abc\0#", 6));
    schema.field_count = 2;
    CHECK_TEXT(print(&schema), "abc: int8, \"\": ?");
    CHECK_TEXT(print(NULL), "");
}

static void a_block_of_any_size_works_or_says_so(void) {
    static char block[1 << 14];
    for (size_t i = 0; i < AIPC_COUNT(canonical); i++) {
        arrow_ipc_memory_options options = {.memory = block, .memory_size = 1};
        arrow_ipc_schema *schema;
        while (!(schema = arrow_ipc_schema_from_text(canonical[i], &options, &error))) {
            if (!CHECK(error.status == ARROW_IPC_NO_MEMORY && error.needed > options.memory_size &&
                       error.needed <= sizeof block))
                return;
            options.memory_size = error.needed;
        }
        CHECK_TEXT(print(schema), canonical[i]);
        arrow_ipc_schema_free(schema);
    }
}

int main(void) {
    RUN(canonical_text_prints_as_it_is);
    RUN(text_sets_the_members);
    RUN(looser_text_is_accepted);
    RUN(errors_give_the_position);
    RUN(nesting_has_a_limit);
    RUN(random_schemas_come_back);
    RUN(damaged_text_is_refused_or_stable);
    RUN(printing_is_cut_like_snprintf);
    RUN(a_block_of_any_size_works_or_says_so);
    return check_summary();
}
