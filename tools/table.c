#include "table.h"

#include "allocation.h"
#include "render.h"
#include "types.h"

#include <limits.h>

enum {
    GAP = 2,
    PAGE_ROWS = 1000,
    PAGE_CELLS = 100000,
    CELL_BYTES = 4096,
    USUAL_CELL = 60,     /* the widest text when the table has no width to fill */
    NARROWEST_CELL = 16, /* text is not shortened below this to make room for more columns */
    WIDEST_TYPE = 24,    /* a longer type shows only as far as the values make room */
    WIDEST_NUMBER = 80
};

typedef struct {
    size_t start, size; /* in the page's text */
    bool null;
} cell;

typedef struct {
    const arrow_ipc_field *field;
    bool to_right;
    bool keep_whole;                /* numbers and times, which mislead when they are cut */
    int heading_width, value_width; /* what they would like */
    int width;
} column;

struct table {
    output *out;
    int width;
    column *columns;
    int column_count, shown_count;
    bool has_heading;
    cell *cells;
    size_t row_count, page_rows;
    char *text;
    size_t text_size, text_capacity;
};

static int widest_cell(const table *self) {
    return self->width ? SMALLER(self->width, CELL_BYTES / 4 - 1) : USUAL_CELL;
}

static column column_for(const table *self, const arrow_ipc_field *field) {
    char type[TYPE_TEXT_MOST];
    const arrow_ipc_field *values = field->type == ARROW_IPC_RUN_END ? &field->children[1] : field;
    bool number = values->type >= ARROW_IPC_INT8 && values->type <= ARROW_IPC_DECIMAL256;
    int name_width = shown_width(name_of(field), widest_cell(self));
    int type_width = shown_width(short_type_text(field, type), WIDEST_TYPE);
    return (column){.field = field,
                    .to_right = number || values->type == ARROW_IPC_DURATION,
                    .keep_whole = values->type <= ARROW_IPC_DURATION,
                    .heading_width = LARGER(name_width, type_width)};
}

table *table_open(output *out, const arrow_ipc_schema *schema, int width) {
    size_t count = (size_t)schema->field_count;
    table *self = zeroed(1, sizeof *self);
    *self = (table){.out = out, .width = width, .column_count = schema->field_count};
    self->shown_count = width ? SMALLER(self->column_count, width / GAP) : self->column_count;
    self->page_rows = SMALLER(PAGE_ROWS, PAGE_CELLS / ((size_t)self->shown_count + 1) + 1);
    self->cells = zeroed(self->page_rows * (size_t)self->shown_count, sizeof(cell));
    self->columns = zeroed(count, sizeof(column));
    for (size_t i = 0; i < count; i++) self->columns[i] = column_for(self, &schema->fields[i]);
    return self;
}

/* The width of a column if text may take `most`. */
static int width_within(const column *of, int most) {
    int values = of->keep_whole ? of->value_width : SMALLER(of->value_width, most);
    return LARGER(values, SMALLER(of->heading_width, most));
}

static int64_t total_width(const table *self, int most) {
    int64_t total = -GAP;
    for (int i = 0; i < self->shown_count; i++)
        total += GAP + width_within(&self->columns[i], most);
    return total;
}

/* Shortens the widest text first, then drops columns from the right. Returns whether that
 * changed the layout. */
static bool lay_out(table *self) {
    int most = widest_cell(self), shown_before = self->shown_count;
    if (self->width) {
        int64_t total = total_width(self, NARROWEST_CELL);
        while (self->shown_count > 1 && total > self->width)
            total -= GAP + width_within(&self->columns[--self->shown_count], NARROWEST_CELL);
        while (most > NARROWEST_CELL && total_width(self, most) > self->width) most--;
    }
    bool changed = self->shown_count != shown_before;
    for (int i = 0; i < self->shown_count; i++) {
        int width = width_within(&self->columns[i], most);
        changed |= width != self->columns[i].width;
        self->columns[i].width = width;
    }
    return changed;
}

static void put_aligned(const table *self, int index, arrow_ipc_bytes text, style chosen) {
    const column *of = &self->columns[index];
    bool last = index == self->shown_count - 1;
    if (chosen != PLAIN) put_style(self->out, chosen);
    if (last && !of->to_right)
        put_shown(self->out, text, of->width);
    else
        put_padded(self->out, text, of->width, of->to_right);
    if (chosen != PLAIN) put_style(self->out, PLAIN);
    put(self->out, last ? "\n" : "  ");
}

static void put_heading(table *self) {
    char type[TYPE_TEXT_MOST];
    if (self->has_heading) put(self->out, "\n");
    self->has_heading = true;
    for (int i = 0; i < self->shown_count; i++)
        put_aligned(self, i, name_of(self->columns[i].field), BOLD);
    for (int i = 0; i < self->shown_count; i++)
        put_aligned(self, i, short_type_text(self->columns[i].field, type), CYAN);
    put_style(self->out, DIM);
    for (int i = 0; i < self->shown_count; i++) {
        if (i) put(self->out, "  ");
        put_repeated(self->out, "─", self->columns[i].width);
    }
    put_style(self->out, PLAIN);
    put(self->out, "\n");
}

void table_flush(table *self) {
    if (!self->row_count) return;
    size_t stride = (size_t)self->shown_count;
    if (lay_out(self) || !self->has_heading) put_heading(self);
    for (size_t row = 0; row < self->row_count; row++) {
        for (int i = 0; i < self->shown_count; i++) {
            const cell *at = &self->cells[row * stride + (size_t)i];
            put_aligned(self, i, (arrow_ipc_bytes){self->text + at->start, at->size},
                        at->null ? DIM : PLAIN);
        }
    }
    self->row_count = self->text_size = 0;
}

static cell gather_cell(table *self, column *of, const arrow_ipc_array *array, int64_t slot) {
    const size_t room = CELL_BYTES + OUTPUT_SLACK;
    if (self->text_capacity - self->text_size < room) {
        self->text_capacity = 2 * self->text_capacity + room;
        self->text = resize(self->text, self->text_capacity, 1);
    }
    output into = output_into(self->text + self->text_size, room);
    put_cell(&into, array, slot);
    arrow_ipc_bytes text = output_text(&into);
    if (into.full) {
        do text.size--;
        while ((text.data[text.size] & 0xC0) == 0x80);
        memcpy(into.data + text.size, "…", sizeof "…");
        text.size += sizeof "…" - 1;
    }
    int width = shown_width(text, of->keep_whole ? WIDEST_NUMBER : widest_cell(self));
    of->value_width = LARGER(of->value_width, width);
    cell gathered = {self->text_size, text.size, same_bytes(text, bytes_of("null"))};
    self->text_size += text.size;
    return gathered;
}

void table_add(table *self, const arrow_ipc_array *rows, int64_t count) {
    for (int64_t slot = 0; slot < count && self->column_count; slot++) {
        cell *row = self->cells + self->row_count * (size_t)self->shown_count;
        for (int i = 0; i < self->shown_count; i++)
            row[i] = gather_cell(self, &self->columns[i], &rows->children[i], rows->offset + slot);
        if (++self->row_count == self->page_rows) table_flush(self);
    }
}

static void name_hidden_columns(const table *self) {
    char buffer[CELL_BYTES + OUTPUT_SLACK];
    output note = output_into(buffer, sizeof buffer);
    int hidden = self->column_count - self->shown_count;
    put_format(&note, "+ %s (see --columns, --width): ",
               count_phrase(hidden, "more column", "more columns").text);
    for (int i = self->shown_count; i < self->column_count; i++) {
        if (i > self->shown_count) put(&note, ", ");
        put_bytes(&note, name_of(self->columns[i].field));
    }
    put_style(self->out, DIM);
    put_shown(self->out, output_text(&note), widest_cell(self));
    put_style(self->out, PLAIN);
    put(self->out, "\n");
}

void table_close(table *self) {
    table_flush(self);
    if (!self->column_count) {
        put_styled(self->out, DIM, "(no columns)\n");
    } else if (!self->has_heading) {
        lay_out(self);
        put_heading(self);
    }
    if (self->shown_count < self->column_count) name_hidden_columns(self);
    free(self->text);
    free(self->cells);
    free(self->columns);
    free(self);
}
