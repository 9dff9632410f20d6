/* Prints a schema as a struct and its binding, in C that is C++ too. Text from the schema reaches
 * the output only as an identifier of [a-z0-9_], or escaped between quotes. */
#include "gen.h"

enum { NAME_ROOM = 64, LONGEST_STEM = 48, LARGEST_ARRAY = 4096 };

typedef struct {
    char text[NAME_ROOM];
} identifier;

/* -- distinct identifiers -- */

typedef struct {
    identifier name; /* empty in a free entry */
    int scope, uses;
} claim;

typedef struct {
    FILE *out, *notes;
    claim *claims;
    size_t claim_mask;
    int scopes; /* 0 is that of struct tags */
    bool out_of_memory;
} generator;

/* Keywords of C and C++, and the lower-case macros of common compilers and headers. */
static bool is_reserved(const char *name) {
    static const char words[] =
        " alignas alignof and and_eq asm auto bitand bitor bool break case catch cdecl char class"
        " co_await co_return co_yield compl complex concept const const_cast consteval constexpr"
        " constinit continue contract_assert decltype default delete do double dynamic_cast else"
        " enum errno explicit export extern false far float for friend goto i386 if imaginary"
        " inline int interface linux long mips mutable namespace near new noexcept noreturn not"
        " not_eq nullptr operator or or_eq pascal private protected public register"
        " reinterpret_cast requires restrict return short signed sizeof small sparc static"
        " static_assert static_cast std stderr stdin stdout struct sun switch template this"
        " thread_local throw true try typedef typeid typename typeof typeof_unqual union unix"
        " unsigned using va_list virtual void volatile while xor xor_eq d_fileno h_addr "
        "math_errhandling"
        " s6_addr sa_handler sa_sigaction sched_priority si_addr si_pid si_status si_uid si_value"
        " st_atime st_birthtime st_ctime st_mtime ";
    char padded[NAME_ROOM + 2];
    size_t size = strlen(name);
    snprintf(padded, sizeof padded, " %s ", name);
    bool may_be_type = size > 2 && !strcmp(name + size - 2, "_t") && strncmp(name, "has_", 4);
    return may_be_type || strstr(words, padded);
}

/* Lower case keeps clear of most macros. Other characters become single underscores. */
static identifier identifier_from(const char *text) {
    identifier words = {{0}}, name;
    size_t size = 0;
    for (bool gap = false; *text && size < LONGEST_STEM; text++) {
        char c = *text >= 'A' && *text <= 'Z' ? (char)(*text | 32) : *text;
        bool kept = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
        if (kept && gap && size) words.text[size++] = '_';
        if (kept) words.text[size++] = c;
        gap = !kept;
    }
    bool needs_lead = !size || words.text[0] <= '9' || !strncmp(words.text, "arrow_ipc_", 10) ||
                      !strncmp(words.text, "aipc_", 5);
    snprintf(name.text, sizeof name.text, "%s%.*s%s", needs_lead ? size ? "c_" : "column" : "",
             LONGEST_STEM + 1, words.text, is_reserved(words.text) ? "_" : "");
    return name;
}

static claim *find_claim(generator *gen, int scope, const identifier *name) {
    uint64_t hash = (uint64_t)scope + (uintptr_t)gen->claims; /* so that no input suits every run */
    for (const char *c = name->text; *c; c++) {
        hash = (hash ^ (uint8_t)*c) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
    for (;; hash++) {
        claim *entry = &gen->claims[hash & gen->claim_mask];
        if (!entry->uses || (entry->scope == scope && !strcmp(entry->name.text, name->text)))
            return entry;
    }
}

/* An identifier for `first` and `second` together, numbered if the scope has it already. */
static identifier claim_name(generator *gen, int scope, const char *first, const char *second) {
    char joined[4 * NAME_ROOM];
    snprintf(joined, sizeof joined, "%.*s %.*s", 2 * NAME_ROOM, first, NAME_ROOM, second);
    identifier stem = identifier_from(joined), name = stem;
    int size = (int)strlen(stem.text);
    size -= stem.text[size - 1] == '_';
    claim *plain = find_claim(gen, scope, &name), *entry = plain;
    while (entry->uses) {
        snprintf(name.text, sizeof name.text, "%.*s_%d", SMALLER(size, LONGEST_STEM + 3), stem.text,
                 ++plain->uses);
        entry = find_claim(gen, scope, &name);
    }
    *entry = (claim){name, scope, 1};
    return name;
}

/* -- the C form of a field -- */

typedef struct member {
    const arrow_ipc_field *field, *item;
    const struct member *parent;
    const char *problem; /* why it has no C form */
    arrow_ipc_place place;
    identifier name, length, flag, tag;
    const char *c_type, *what;
    size_t size; /* roughly, of one item */
} member;

/* Runs are a way to store their values, as a dictionary is. */
static const arrow_ipc_field *values_of(const arrow_ipc_field *field) {
    while (field->type == ARROW_IPC_RUN_END) field = &field->children[1];
    return field;
}

static bool is_list(arrow_ipc_type type) { return type >= ARROW_IPC_LIST && type <= ARROW_IPC_MAP; }

static void choose_scalar(member *m) {
    static const struct {
        const char *c_type, *what;
        size_t size;
    } forms[] = {[ARROW_IPC_BOOL] = {"bool", "BOOL", 1},
                 [ARROW_IPC_INT8] = {"int8_t", "INT8", 1},
                 [ARROW_IPC_INT16] = {"int16_t", "INT16", 2},
                 [ARROW_IPC_INT32] = {"int32_t", "INT32", 4},
                 [ARROW_IPC_INT64] = {"int64_t", "INT64", 8},
                 [ARROW_IPC_UINT8] = {"uint8_t", "UINT8", 1},
                 [ARROW_IPC_UINT16] = {"uint16_t", "UINT16", 2},
                 [ARROW_IPC_UINT32] = {"uint32_t", "UINT32", 4},
                 [ARROW_IPC_UINT64] = {"uint64_t", "UINT64", 8},
                 [ARROW_IPC_FLOAT16] = {"uint16_t", "FLOAT16", 2},
                 [ARROW_IPC_FLOAT32] = {"float", "FLOAT32", 4},
                 [ARROW_IPC_FLOAT64] = {"double", "FLOAT64", 8},
                 [ARROW_IPC_DECIMAL64] = {"int64_t", "DECIMAL", 8},
                 [ARROW_IPC_DECIMAL256] = {"arrow_ipc_int256", "DECIMAL", 32},
                 [ARROW_IPC_DATE32] = {"int32_t", "DATE32", 4},
                 [ARROW_IPC_DATE64] = {"int64_t", "DATE64", 8},
                 [ARROW_IPC_TIME32] = {"int32_t", "TIME", 4},
                 [ARROW_IPC_TIME64] = {"int64_t", "TIME", 8},
                 [ARROW_IPC_TIMESTAMP] = {"int64_t", "TIMESTAMP", 8},
                 [ARROW_IPC_DURATION] = {"int64_t", "DURATION", 8},
                 [ARROW_IPC_INTERVAL_MONTHS] = {"int32_t", "INTERVAL_MONTHS", 4},
                 [ARROW_IPC_INTERVAL_DAY_TIME] = {"arrow_ipc_interval", "INTERVAL", 16},
                 [ARROW_IPC_INTERVAL_MONTH_DAY_NANO] = {"arrow_ipc_interval", "INTERVAL", 16},
                 [ARROW_IPC_UTF8] = {"arrow_ipc_bytes", "UTF8", 16},
                 [ARROW_IPC_BINARY] = {"arrow_ipc_bytes", "BINARY", 16},
                 [ARROW_IPC_FIXED_BINARY] = {"uint8_t", "FIXED_BINARY", 0}};
    const arrow_ipc_field *item = m->item;
    arrow_ipc_type type = item->type;
    bool inline_bytes = type == ARROW_IPC_FIXED_BINARY && !m->place && item->size > 0 &&
                        item->size <= LARGEST_ARRAY;
    if (item->precision) type = item->precision > 18 ? ARROW_IPC_DECIMAL256 : ARROW_IPC_DECIMAL64;
    if (type >= ARROW_IPC_UTF8 && !inline_bytes)
        type = type < ARROW_IPC_BINARY ? ARROW_IPC_UTF8 : ARROW_IPC_BINARY;
    m->c_type = forms[type].c_type;
    m->what = forms[type].what;
    m->size = inline_bytes ? (size_t)item->size : forms[type].size;
}

static size_t print_struct(generator *gen, const arrow_ipc_field *fields, int count,
                           const member *owner);

/* Decides a member's form, and prints the struct that it needs, if any. */
static void choose_form(generator *gen, member *m) {
    const arrow_ipc_field *values = values_of(m->field);
    m->place = is_list(values->type) ? ARROW_IPC_PLACE_LIST : ARROW_IPC_PLACE_ONE;
    m->item = m->place ? values_of(values->children) : values;
    if (is_list(m->item->type)) {
        m->problem = "it is a list of lists";
    } else if (m->item->type > ARROW_IPC_STRUCT) {
        m->problem = "it holds a union";
    } else if (m->item->type == ARROW_IPC_NULL) {
        m->problem = "it holds only nulls";
    } else if (m->item->type == ARROW_IPC_STRUCT) {
        m->tag = claim_name(gen, 0, m->parent->tag.text, m->name.text);
        m->size = print_struct(gen, m->item->children, m->item->child_count, m);
        if (!m->size) m->problem = "none of its members has one";
    } else {
        choose_scalar(m);
    }
    if (!m->problem && values->type == ARROW_IPC_FIXED_LIST && values->size > 0 &&
        (uint64_t)values->size * m->size <= LARGEST_ARRAY)
        m->place = ARROW_IPC_PLACE_ARRAY;
}

static int compare_names(const void *a, const void *b) {
    arrow_ipc_bytes x = name_of((*(member *const *)a)->field);
    arrow_ipc_bytes y = name_of((*(member *const *)b)->field);
    return x.size != y.size ? x.size < y.size ? -1 : 1 : memcmp(x.data, y.data, x.size);
}

/* Members find their columns by a C string. */
static void refuse_unfindable(member **sorted, int count) {
    qsort(sorted, (size_t)count, sizeof *sorted, compare_names);
    for (int i = 0; i < count; i++) {
        arrow_ipc_bytes name = name_of(sorted[i]->field);
        if (memchr(name.data, 0, name.size)) sorted[i]->problem = "its name has a NUL";
        if (i && !compare_names(&sorted[i - 1], &sorted[i]))
            sorted[i - 1]->problem = sorted[i]->problem = "another column has the same name";
    }
}

/* -- printing -- */

/* The inside of a C string, which can stand in a comment or on a terminal too. */
static void print_escaped(FILE *out, arrow_ipc_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c > '~' || c == '*')
            fprintf(out, "\\%03o", c);
        else
            fprintf(out, c == '"' || c == '\\' || c == '?' ? "\\%c" : "%c", c);
    }
}

/* Outer names are cut, as they stand once for each member. */
static void print_path(FILE *out, const member *m, size_t most) {
    arrow_ipc_bytes name = name_of(m->field);
    if (m->parent->field) print_path(out, m->parent, LONGEST_STEM), fputc('.', out);
    print_escaped(out, (arrow_ipc_bytes){name.data, SMALLER(name.size, most)});
}

static void print_problem(FILE *out, const member *m, const char *before, const char *after) {
    fprintf(out, "%scolumn \"", before);
    print_path(out, m, SIZE_MAX);
    fprintf(out, "\" has no C form: %s%s", m->problem, after);
}

static void print_declaration(FILE *out, const member *m) {
    bool pointer = m->place == ARROW_IPC_PLACE_LIST;
    fprintf(out, "    %s%s%s %s%s", pointer ? "const " : "", m->c_type ? m->c_type : "struct ",
            m->tag.text, pointer ? "*" : "", m->name.text);
    if (m->place == ARROW_IPC_PLACE_ARRAY || (m->what && !strcmp(m->what, "FIXED_BINARY")))
        fprintf(out, "[%d]", (int)values_of(m->field)->size);
    fputs(";\n", out);
    if (pointer) fprintf(out, "    size_t %s;\n", m->length.text);
}

static void print_what(FILE *out, const member *m) {
    static const char *const units[] = {"SECONDS", "MILLISECONDS", "MICROSECONDS", "NANOSECONDS"};
    static const char *const short_units[] = {"S", "MS", "US", "NS"};
    const arrow_ipc_field *item = m->item;
    if (item->type == ARROW_IPC_STRUCT) {
        fprintf(out, "STRUCT(%s_members)", m->tag.text);
    } else if (item->precision) {
        fprintf(out, "DECIMAL(%d, %d)", (int)item->precision, (int)item->scale);
    } else if (item->time_zone) {
        fprintf(out, "ZONED(%s, \"", units[item->unit]);
        print_escaped(out, bytes_of(item->time_zone));
        fputs("\")", out);
    } else if (item->type >= ARROW_IPC_TIME32 && item->type <= ARROW_IPC_DURATION) {
        fprintf(out, "%s_%s", m->what, short_units[item->unit]);
    } else {
        fputs(m->what, out);
    }
}

/* With the shortest macro that can say it. */
static void print_table_entry(FILE *out, const member *m) {
    static const char *const places[] = {"ONE", "ARRAY", "LIST"};
    bool optional = m->flag.text[0], list = m->place == ARROW_IPC_PLACE_LIST;
    bool brief = same_bytes(name_of(m->field), bytes_of(m->name.text)) && !(optional && m->place);
    const char *variant = optional ? "OPTIONAL" : brief && m->place ? places[m->place] : "";
    fprintf(out, "    ARROW_IPC_%s%s%s(struct %s, ", brief ? "MEMBER" : "COLUMN",
            *variant ? "_" : "", variant, m->parent->tag.text);
    if (brief) {
        fprintf(out, "%s, ", m->name.text);
    } else {
        fputc('"', out);
        print_escaped(out, name_of(m->field));
        fprintf(out, "\", %s(%s%s%s), ", places[m->place], m->name.text, list ? ", " : "",
                m->length.text);
    }
    print_what(out, m);
    if (optional || (brief && list)) fprintf(out, ", %s", optional ? m->flag.text : m->length.text);
    fputs("),\n", out);
}

static void print_members(FILE *out, const member *members, int count) {
    const char *tag = members->parent->tag.text;
    fprintf(out, "\nstruct %s {\n", tag);
    for (int i = 0; i < count; i++)
        if (!members[i].problem) print_declaration(out, &members[i]);
    for (int i = 0; i < count; i++) /* together, so that they need no padding */
        if (members[i].flag.text[0]) fprintf(out, "    bool %s;\n", members[i].flag.text);
    fprintf(out, "};\n\nstatic const arrow_ipc_member %s_members[] = {\n", tag);
    for (int i = 0; i < count; i++)
        if (!members[i].problem) print_table_entry(out, &members[i]);
    fputs("};\n", out);
}

/* Prints the struct of `owner` after those inside it. Returns its rough size, or 0 if it is empty. */
static size_t print_struct(generator *gen, const arrow_ipc_field *fields, int count,
                           const member *owner) {
    member *members = calloc((size_t)count + 1, sizeof *members);
    member **sorted = calloc((size_t)count + 1, sizeof *sorted);
    if (!members || !sorted) gen->out_of_memory = true, count = 0;
    int scope = ++gen->scopes;
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        *(sorted[i] = &members[i]) = (member){.field = &fields[i], .parent = owner};
        members[i].name = claim_name(gen, scope, name_of(&fields[i]).data, "");
    }
    if (count) refuse_unfindable(sorted, count);
    for (member *m = members; count && m < members + count; m++) {
        if (!m->problem) choose_form(gen, m);
        if (m->problem) {
            print_problem(gen->out, m, "/* ", " */\n");
            print_problem(gen->notes, m, "", "\n");
            continue;
        }
        if (m->place == ARROW_IPC_PLACE_LIST)
            m->length = claim_name(gen, scope, m->name.text, "count");
        if (!m->field->required) m->flag = claim_name(gen, scope, "has", m->name.text);
        size_t each = m->place == ARROW_IPC_PLACE_ARRAY ? (size_t)values_of(m->field)->size : 1;
        size = SMALLER(size + each * m->size, 2 * LARGEST_ARRAY);
    }
    if (size) print_members(gen->out, members, count);
    free(members);
    free(sorted);
    return size;
}

static size_t count_fields(const arrow_ipc_field *fields, int count) {
    size_t total = (size_t)count;
    for (int i = 0; i < count; i++)
        total += count_fields(fields[i].children, fields[i].child_count);
    return total;
}

arrow_ipc_status gen_print(const arrow_ipc_schema *schema, const char *struct_name, FILE *out,
                           FILE *notes) {
    /* A field claims at most three names for members and one for a tag. */
    size_t room = 8, needed = 5 * count_fields(schema->fields, schema->field_count) + 2;
    while (room < needed) room *= 2;
    generator gen = {out, notes, calloc(room, sizeof(claim)), room - 1, 0, false};
    if (!gen.claims) return ARROW_IPC_NO_MEMORY;
    member root = {.tag = claim_name(&gen, 0, struct_name, "")};
    fputs("#include \"arrow_ipc.h\"\n", out);
    size_t size = print_struct(&gen, schema->fields, schema->field_count, &root);
    const char *tag = root.tag.text;
    if (size)
        fprintf(out,
                "\nstatic const arrow_ipc_binding %s_binding = ARROW_IPC_BINDING(struct %s, "
                "%s_members);\n",
                tag, tag, tag);
    free(gen.claims);
    return gen.out_of_memory ? ARROW_IPC_NO_MEMORY : size ? ARROW_IPC_OK : ARROW_IPC_MISMATCH;
}
