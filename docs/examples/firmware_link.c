/* Sensor readings cross a serial line, with no heap and no stdio at either end. A file stands in
 * for the line. `make cross` runs this on a Cortex-M4.
 *
 * $ firmware_link send line.arrows
 * $ firmware_link receive line.arrows
 * 0 ms: sensor 0 reads 3300 mV
 * 10 ms: sensor 1 reads 3299 mV, fault
 * ...
 */
#define ARROW_IPC_NO_MALLOC
#define ARROW_IPC_NO_STDIO
#define ARROW_IPC_NO_LZ4
#define ARROW_IPC_NO_ZSTD
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

typedef struct {
    uint32_t time;
    int16_t millivolts;
    uint8_t sensor;
    bool fault;
} reading;

/* The board provides these. */
static int uart_write(void *uart, const void *bytes, size_t size);
static size_t uart_read(void *uart, void *bytes, size_t capacity);
static bool measure(reading *now);
static void act_on(const reading *got);

static const arrow_ipc_member members[] = {
    ARROW_IPC_MEMBER(reading, time, UINT32), ARROW_IPC_MEMBER(reading, millivolts, INT16),
    ARROW_IPC_MEMBER(reading, sensor, UINT8), ARROW_IPC_MEMBER(reading, fault, BOOL)};
static const arrow_ipc_binding readings = ARROW_IPC_BINDING(reading, members);

static void *block[1024]; /* 4 KB on a 32-bit processor */

static arrow_ipc_status send(void *uart, arrow_ipc_error *error) {
    arrow_ipc_write_options options = {.memory = block, .memory_size = sizeof block};
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_callback(uart_write, uart, &readings.schema, &options, error);
    for (reading now; measure(&now) && !arrow_ipc_write_rows(writer, &readings, &now, 1);) continue;
    return arrow_ipc_writer_close(writer, error);
}

static arrow_ipc_status receive(void *uart, arrow_ipc_error *error) {
    arrow_ipc_read_options options = {.memory = block, .memory_size = sizeof block};
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(&options, error);
    uint8_t fragment[13];
    while (arrow_ipc_reader_state(reader).needs_more) { /* false at the end and after a failure */
        size_t size = uart_read(uart, fragment, sizeof fragment);
        if (size) arrow_ipc_push(reader, fragment, size);
        if (!size) arrow_ipc_push_end(reader); /* the line went down */
        for (reading got; arrow_ipc_read_rows(reader, &readings, &got, 1);) act_on(&got);
    }
    return arrow_ipc_reader_close(reader, error);
}

/* -- stand-ins for the board -- */

#include <stdio.h>
#include <string.h>

static int uart_write(void *uart, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, uart) != size;
}

static size_t uart_read(void *uart, void *bytes, size_t capacity) {
    return fread(bytes, 1, capacity, uart);
}

static bool measure(reading *now) {
    static uint32_t tick;
    *now = (reading){tick * 10, (int16_t)(3300 - tick), (uint8_t)(tick % 3), tick % 50 == 1};
    return tick++ < 1000;
}

static void act_on(const reading *got) {
    printf("%lu ms: sensor %d reads %d mV%s\n", (unsigned long)got->time, got->sensor,
           got->millivolts, got->fault ? ", fault" : "");
}

int main(int argc, char **argv) {
    bool sending = argc == 3 && !strcmp(argv[1], "send");
    if (argc != 3 || (!sending && strcmp(argv[1], "receive")))
        return fputs("usage: firmware_link send|receive FILE\n", stderr), 2;
    FILE *line = fopen(argv[2], sending ? "wb" : "rb");
    if (!line) return perror(argv[2]), 1;
    arrow_ipc_error error;
    if ((sending ? send : receive)(line, &error)) return fprintf(stderr, "%s\n", error.message), 1;
    return fclose(line) != 0;
}
