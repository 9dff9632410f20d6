/* What the two decoder targets share. The input is a run of frames. Every CPU level must give the
 * same answer, in ample room and in exact room, and so must the reference library where both
 * accept. Buffers are allocated to size, so that the sanitizers see any access outside them. */
#ifndef FRAME_CHECK_H
#define FRAME_CHECK_H

#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdlib.h>
#include <string.h>

enum { AMPLE_ROOM = 3 << 17 };

/* Returns whether the input was accepted. */
typedef bool (*frame_decoder)(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity,
                              size_t *written);

static void require(bool held) {
    if (!held) abort();
}

static void require_same(frame_decoder decode, const uint8_t *src, size_t size, size_t capacity,
                         const uint8_t *content, size_t content_size) {
    uint8_t *dst = capacity ? malloc(capacity) : NULL;
    size_t written;
    bool accepted = decode(src, size, dst, capacity, &written);
    require(accepted == (content && content_size <= capacity));
    require(!accepted || (written == content_size && (!written || !memcmp(dst, content, written))));
    free(dst);
}

static void check_frames(frame_decoder ours, frame_decoder reference, const uint8_t *src,
                         size_t size) {
    static uint8_t first[AMPLE_ROOM], theirs[AMPLE_ROOM];
    size_t written = 0, their_size;
    size_t best_level = aipc_cpu_level = aipc_detect_cpu();
    const uint8_t *content = ours(src, size, first, AMPLE_ROOM, &written) ? first : NULL;
    if (content && reference(src, size, theirs, AMPLE_ROOM, &their_size))
        require(their_size == written && !memcmp(first, theirs, written));
    size_t room = content ? written : 2 * size % AMPLE_ROOM;
    if (room) require_same(ours, src, size, room - 1, content, written);
    for (aipc_cpu_level = AIPC_CPU_PORTABLE; aipc_cpu_level <= best_level; aipc_cpu_level++)
        require_same(ours, src, size, room, content, written);
}

#endif
