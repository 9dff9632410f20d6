/* A game records its events as they happen, and replays them later. One table serves both.
 *
 * $ telemetry record run.arrow
 * $ telemetry replay run.arrow
 * frame 0: scout is idle at 0.0 1.5 0.0
 * frame 1: scout is run at 0.5 1.5 0.0, 16667 us
 * frame 2: scout is dead at 1.0 1.5 0.0
 * ...
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    uint32_t frame;
    float pos[3];
    char name[16];
    uint8_t state;
    bool has_time;
    int64_t time;
} event;

static const char *const states[] = {"idle", "run", "dead", NULL};
static const arrow_ipc_member event_members[] = {
    ARROW_IPC_MEMBER(event, frame, UINT32),
    ARROW_IPC_MEMBER_ARRAY(event, pos, FLOAT32),
    ARROW_IPC_MEMBER(event, name, CHARS),
    ARROW_IPC_MEMBER(event, state, ENUM(states)),
    ARROW_IPC_MEMBER_OPTIONAL(event, time, TIMESTAMP_US, has_time),
};
static const arrow_ipc_binding events = ARROW_IPC_BINDING(event, event_members);

/* Stand-ins for the game. */
static event play(uint32_t frame) {
    return (event){frame,     {(float)frame / 2, 1.5f, 0}, "scout", (uint8_t)(frame % 3),
                   frame % 2, frame * INT64_C(16667)};
}

static void show(const event *e) {
    printf("frame %u: %s is %s at %.1f %.1f %.1f", (unsigned)e->frame, e->name, states[e->state],
           e->pos[0], e->pos[1], e->pos[2]);
    if (e->has_time) printf(", %lld us", (long long)e->time);
    putchar('\n');
}

static arrow_ipc_status record(const char *path, arrow_ipc_error *error) {
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(path, &events.schema, NULL, error);
    for (uint32_t frame = 0; frame < 1000; frame++) {
        event now = play(frame);
        arrow_ipc_write_rows(writer, &events, &now, 1);
        if (frame % 600 == 599)
            arrow_ipc_flush_rows(writer); /* a crash loses ten seconds at most */
    }
    return arrow_ipc_writer_close(writer, error);
}

static arrow_ipc_status replay(const char *path, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, NULL, error);
    event some[256];
    for (size_t count; (count = arrow_ipc_read_rows(reader, &events, some, 256));)
        for (size_t i = 0; i < count; i++) show(&some[i]);
    return arrow_ipc_reader_close(reader, error);
}

int main(int argc, char **argv) {
    bool recording = argc == 3 && !strcmp(argv[1], "record");
    if (argc != 3 || (!recording && strcmp(argv[1], "replay")))
        return fputs("usage: telemetry record|replay FILE\n", stderr), 2;
    arrow_ipc_error error;
    if ((recording ? record : replay)(argv[2], &error))
        return fprintf(stderr, "%s\n", error.message), 1;
    return 0;
}
