#include "structs.h"

#include <string.h>

#define COLUMN(count, values) \
    { \
        .length = (int64_t)(count), .buffers[1] = { values, sizeof(values) } \
    }

static const void *values_of(arrow_ipc_batch *batch, int column) {
    return arrow_ipc_column_at(batch, column)->buffers[1].data;
}

static void write_columns(arrow_ipc_writer *writer, const arrow_ipc_array *columns, int count) {
    arrow_ipc_array all = {.length = columns->length, .children = columns, .child_count = count};
    arrow_ipc_write_columns(writer, &all, NULL);
}

/* -- numbers alone -- */

typedef struct {
    int64_t id;
    double x, y;
    float weight;
    int32_t group;
} point;

static const arrow_ipc_member point_members[] = {
    ARROW_IPC_MEMBER(point, id, INT64), ARROW_IPC_MEMBER(point, x, FLOAT64),
    ARROW_IPC_MEMBER(point, y, FLOAT64), ARROW_IPC_MEMBER(point, weight, FLOAT32),
    ARROW_IPC_MEMBER(point, group, INT32)};
static const arrow_ipc_binding points = ARROW_IPC_BINDING(point, point_members);

static void make_point(void *row, uint32_t number) {
    *(point *)row = (point){number, number * 0.5, number * 0.25, 1.5f, (int32_t)(number % 100)};
}

static void write_points(arrow_ipc_writer *writer, const void *rows, size_t count) {
    static int64_t id[HAND_BATCH_ROWS];
    static double x[HAND_BATCH_ROWS], y[HAND_BATCH_ROWS];
    static float weight[HAND_BATCH_ROWS];
    static int32_t group[HAND_BATCH_ROWS];
    const point *row = rows;
    for (size_t i = 0; i < count; i++, row++) {
        id[i] = row->id;
        x[i] = row->x;
        y[i] = row->y;
        weight[i] = row->weight;
        group[i] = row->group;
    }
    arrow_ipc_array columns[] = {COLUMN(count, id), COLUMN(count, x), COLUMN(count, y),
                                 COLUMN(count, weight), COLUMN(count, group)};
    write_columns(writer, columns, 5);
}

static bool read_points(arrow_ipc_batch *batch, void *rows) {
    const int64_t *id = values_of(batch, 0), count = arrow_ipc_batch_length(batch);
    const double *x = values_of(batch, 1), *y = values_of(batch, 2);
    const float *weight = values_of(batch, 3);
    const int32_t *group = values_of(batch, 4);
    for (int64_t i = 0; i < count; i++)
        ((point *)rows)[i] = (point){id[i], x[i], y[i], weight[i], group[i]};
    return true;
}

const struct_case point_case = {&points, make_point, write_points, read_points};

/* -- a game's event: an array, text, an enum and an optional time -- */

typedef struct {
    uint32_t frame;
    float pos[3];
    char name[16];
    uint8_t state;
    int64_t time;
    bool has_time;
} event;

static const char *const states[] = {"idle", "run", "dead", NULL};
static const arrow_ipc_member event_members[] = {
    ARROW_IPC_MEMBER(event, frame, UINT32), ARROW_IPC_MEMBER_ARRAY(event, pos, FLOAT32),
    ARROW_IPC_MEMBER(event, name, CHARS), ARROW_IPC_MEMBER(event, state, ENUM(states)),
    ARROW_IPC_MEMBER_OPTIONAL(event, time, TIMESTAMP_US, has_time)};
static const arrow_ipc_binding events = ARROW_IPC_BINDING(event, event_members);

static void make_event(void *row, uint32_t number) {
    event *made = row;
    uint32_t chance = (number ^ number >> 7) * 2654435761u >> 12;
    made->frame = number / 128;
    for (int axis = 0; axis < 3; axis++) made->pos[axis] = (float)(chance >> axis);
    snprintf(made->name, sizeof made->name, "unit %u", number % 128);
    made->state = (uint8_t)(chance % 3);
    made->has_time = chance % 10 != 0;
    made->time = made->has_time ? number : 0;
}

static void write_events(arrow_ipc_writer *writer, const void *rows, size_t count) {
    static const int32_t state_offsets[] = {0, 4, 7, 11};
    static uint32_t frame[HAND_BATCH_ROWS];
    static float pos[HAND_BATCH_ROWS][3];
    static int32_t ends[HAND_BATCH_ROWS + 1];
    static char names[HAND_BATCH_ROWS * 16];
    static uint8_t state[HAND_BATCH_ROWS], has_time[HAND_BATCH_ROWS / 8];
    static int64_t time[HAND_BATCH_ROWS];
    const event *row = rows;
    memset(has_time, 0, (count + 7) / 8);
    for (size_t i = 0; i < count; i++, row++) {
        frame[i] = row->frame;
        memcpy(pos[i], row->pos, sizeof row->pos);
        memcpy(names + ends[i], row->name, sizeof row->name);
        ends[i + 1] = ends[i] + (int32_t)strlen(row->name);
        state[i] = row->state;
        time[i] = row->has_time ? row->time : 0;
        has_time[i / 8] |= (uint8_t)(row->has_time << i % 8);
    }
    arrow_ipc_array coordinates = COLUMN(3 * count, pos), state_names = COLUMN(3, state_offsets);
    arrow_ipc_array columns[] = {
        COLUMN(count, frame),
        {.length = (int64_t)count, .children = &coordinates, .child_count = 1},
        COLUMN(count, ends),
        COLUMN(count, state),
        COLUMN(count, time)};
    state_names.buffers[2] = (arrow_ipc_buffer){"idlerundead", 11};
    columns[2].buffers[2] = (arrow_ipc_buffer){names, sizeof names};
    columns[3].dictionary = &state_names;
    columns[4].buffers[0] = (arrow_ipc_buffer){has_time, sizeof has_time};
    write_columns(writer, columns, 5);
}

static bool read_events(arrow_ipc_batch *batch, void *rows) {
    const uint32_t *frame = values_of(batch, 0);
    const float *pos = arrow_ipc_column_at(batch, 1)->children->buffers[1].data;
    const int32_t *ends = values_of(batch, 2);
    const char *names = arrow_ipc_column_at(batch, 2)->buffers[2].data;
    const uint8_t *state = values_of(batch, 3);
    const uint8_t *has_time = arrow_ipc_column_at(batch, 4)->buffers[0].data;
    const int64_t *time = values_of(batch, 4), count = arrow_ipc_batch_length(batch);
    event *row = rows;
    for (int64_t i = 0; i < count; i++, row++) {
        size_t size = (size_t)(ends[i + 1] - ends[i]);
        if (size >= sizeof row->name) return false;
        row->frame = frame[i];
        memcpy(row->pos, pos + 3 * i, sizeof row->pos);
        memset(row->name, 0, sizeof row->name);
        memcpy(row->name, names + ends[i], size);
        row->state = state[i];
        row->has_time = !has_time || has_time[i / 8] >> i % 8 & 1;
        row->time = row->has_time ? time[i] : 0;
    }
    return true;
}

const struct_case event_case = {&events, make_event, write_events, read_events};
