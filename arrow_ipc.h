#ifndef ARROW_IPC_H
#define ARROW_IPC_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define ARROW_IPC_API extern
typedef enum arrow_ipc_status {
    ARROW_IPC_OK = 0,
    ARROW_IPC_MALFORMED,
    ARROW_IPC_TRUNCATED,
    ARROW_IPC_UNSUPPORTED,
    ARROW_IPC_LIMIT,
    ARROW_IPC_NO_MEMORY,
    ARROW_IPC_IO,
    ARROW_IPC_MISMATCH,
    ARROW_IPC_MISUSE
} arrow_ipc_status;
typedef struct arrow_ipc_error {
    arrow_ipc_status status;
    char message[256];
    int64_t offset;
    size_t needed;
} arrow_ipc_error;
typedef struct arrow_ipc_buffer {
    const void *data;
    size_t size;
} arrow_ipc_buffer;
typedef void (*arrow_ipc_job_fn)(void *context, int index);
typedef struct arrow_ipc_jobs {
    void (*run)(void *user, arrow_ipc_job_fn job, void *context, int count);
    void *user;
    int count;
} arrow_ipc_jobs;

#endif /* ARROW_IPC_H */

#if defined(ARROW_IPC_IMPLEMENTATION) && !defined(AIPC_IMPLEMENTED)
#define AIPC_IMPLEMENTED

/* == platform ==================================================================================
 * What differs between compilers and processors: attributes, atomics, bit counts, CPU features.
 */

#include <stdarg.h>
#include <string.h>
#ifndef ARROW_IPC_NO_MALLOC
#include <stdlib.h>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define AIPC_GNU 1
#else
#define AIPC_GNU 0
#endif

/* A build for size leaves out the fast paths that only repeat a general one. */
#ifdef __OPTIMIZE_SIZE__
#define AIPC_FOR_SPEED 0
#else
#define AIPC_FOR_SPEED 1
#endif

/* AIPC_SHARED marks a helper that some combination of switches leaves without a caller. */
#if AIPC_GNU
#define AIPC_SHARED static __attribute__((unused))
#define AIPC_NOINLINE static __attribute__((noinline, unused))
#define AIPC_COLD static __attribute__((noinline, cold, unused))
#define AIPC_LIKELY(x) __builtin_expect(!!(x), 1)
#define AIPC_UNLIKELY(x) __builtin_expect(!!(x), 0)
#else
#define AIPC_SHARED static
#define AIPC_NOINLINE static
#define AIPC_COLD static
#define AIPC_LIKELY(x) (x)
#define AIPC_UNLIKELY(x) (x)
#endif

#if AIPC_GNU && AIPC_FOR_SPEED && defined(__OPTIMIZE__)
#define AIPC_INLINE static inline __attribute__((always_inline, unused))
#elif AIPC_GNU
#define AIPC_INLINE static inline __attribute__((unused))
#elif defined(_MSC_VER)
#define AIPC_INLINE static __forceinline
#else
#define AIPC_INLINE static inline
#endif

#if defined(__BYTE_ORDER__) && defined(__ORDER_BIG_ENDIAN__) && \
    __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define AIPC_BIG_ENDIAN 1
#else
#define AIPC_BIG_ENDIAN 0
#endif

#if !defined(ARROW_IPC_NO_SIMD) && !defined(__TINYC__) && !defined(_M_ARM64EC) && \
    ((AIPC_GNU && defined(__x86_64__) && defined(__SSE2__)) || defined(_M_X64))
#define AIPC_X86 1
#include <immintrin.h>
#else
#define AIPC_X86 0
#endif

#if !defined(ARROW_IPC_NO_SIMD) && !defined(__TINYC__) && !AIPC_BIG_ENDIAN && \
    ((defined(__aarch64__) && defined(__ARM_NEON)) || defined(_M_ARM64))
#define AIPC_NEON 1
#include <arm_neon.h>
#else
#define AIPC_NEON 0
#endif

#ifdef _MSC_VER
#include <intrin.h>
#elif AIPC_X86
#include <cpuid.h>
#endif

/* Marks a function that runs only when aipc_cpu() is AIPC_CPU_AVX2. */
#if AIPC_X86 && AIPC_GNU
#define AIPC_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#else
#define AIPC_AVX2
#endif

#define AIPC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define AIPC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define AIPC_COUNT(items) (sizeof(items) / sizeof((items)[0]))

/* aipc_atomic_add returns the value before. A target without atomics has no threads either. */
#if defined(__GCC_ATOMIC_POINTER_LOCK_FREE) && __GCC_ATOMIC_POINTER_LOCK_FREE == 2
AIPC_INLINE size_t aipc_atomic_load(const size_t *word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}
AIPC_INLINE void aipc_atomic_store(size_t *word, size_t value) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}
AIPC_INLINE size_t aipc_atomic_add(size_t *word, size_t amount) {
    return __atomic_fetch_add(word, amount, __ATOMIC_ACQ_REL);
}
#elif defined(_MSC_VER)
AIPC_INLINE size_t aipc_atomic_add(size_t *word, size_t amount) {
#ifdef _WIN64
    return (size_t)_InterlockedExchangeAdd64((volatile __int64 *)word, (__int64)amount);
#else
    return (size_t)_InterlockedExchangeAdd((volatile long *)word, (long)amount);
#endif
}
AIPC_INLINE size_t aipc_atomic_load(const size_t *word) {
#if defined(_M_X64) || defined(_M_IX86)
    return *(const volatile size_t *)word;
#else
    return aipc_atomic_add((size_t *)word, 0);
#endif
}
AIPC_INLINE void aipc_atomic_store(size_t *word, size_t value) {
    _InterlockedExchangePointer((void *volatile *)word, (void *)value);
}
#else
AIPC_INLINE size_t aipc_atomic_load(const size_t *word) { return *word; }
AIPC_INLINE void aipc_atomic_store(size_t *word, size_t value) { *word = value; }
AIPC_INLINE size_t aipc_atomic_add(size_t *word, size_t amount) {
    return (*word += amount) - amount;
}
#endif

AIPC_INLINE unsigned aipc_popcount(uint64_t x) {
    /* GCC and Clang turn this into one instruction where the target has it. */
    x -= (x >> 1) & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + ((x >> 2) & 0x3333333333333333u);
    return (unsigned)((((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u) >> 56);
}

/* Position of the lowest set bit of x, which is not zero. */
AIPC_INLINE unsigned aipc_low_bit(uint64_t x) {
#if AIPC_GNU
    return (unsigned)__builtin_ctzll(x);
#elif defined(_MSC_VER) && defined(_WIN64)
    unsigned long at;
    _BitScanForward64(&at, x);
    return at;
#else
    return aipc_popcount(~x & (x - 1));
#endif
}

/* Position of the highest set bit of x, which is not zero. */
AIPC_INLINE unsigned aipc_high_bit(uint32_t x) {
#if AIPC_GNU
    return 31u - (unsigned)__builtin_clz(x);
#elif defined(_MSC_VER)
    unsigned long at;
    _BitScanReverse(&at, x);
    return at;
#else
    unsigned at = 0;
    while (x >>= 1) at++;
    return at;
#endif
}

/* AIPC_CPU_VECTOR is SSE2 or NEON. AIPC_CPU_AVX2 includes BMI1, BMI2, LZCNT and POPCNT. */
enum { AIPC_CPU_PORTABLE = 1, AIPC_CPU_VECTOR, AIPC_CPU_AVX2 };

#if AIPC_X86
static void aipc_cpuid(unsigned leaf, unsigned out[4]) {
#ifdef _MSC_VER
    __cpuidex((int *)out, (int)leaf, 0);
#else
    __cpuid_count(leaf, 0, out[0], out[1], out[2], out[3]);
#endif
}

static bool aipc_system_saves_avx(void) {
#if AIPC_GNU
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & 6) == 6;
#else
    return (_xgetbv(0) & 6) == 6;
#endif
}

AIPC_COLD size_t aipc_detect_cpu(void) {
    const unsigned popcnt_osxsave_avx = 1u << 23 | 1u << 27 | 1u << 28;
    const unsigned bmi1_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8, lzcnt = 1u << 5;
    unsigned top[4], basic[4], more[4], extended[4];
    aipc_cpuid(0, top);
    aipc_cpuid(1, basic);
    if (top[0] < 7 || (~basic[2] & popcnt_osxsave_avx) || !aipc_system_saves_avx())
        return AIPC_CPU_VECTOR;
    aipc_cpuid(7, more);
    aipc_cpuid(0x80000001u, extended);
    return (~more[1] & bmi1_avx2_bmi2) || !(extended[2] & lzcnt) ? AIPC_CPU_VECTOR : AIPC_CPU_AVX2;
}
#else
AIPC_INLINE size_t aipc_detect_cpu(void) { return AIPC_NEON ? AIPC_CPU_VECTOR : AIPC_CPU_PORTABLE; }
#endif

/* The only mutable global: cpuid costs a microsecond in a virtual machine. Tests lower it. */
static size_t aipc_cpu_level;

AIPC_INLINE size_t aipc_cpu(void) {
    size_t level = aipc_atomic_load(&aipc_cpu_level);
    if (AIPC_UNLIKELY(!level)) aipc_atomic_store(&aipc_cpu_level, level = aipc_detect_cpu());
    return level;
}

/* == bytes =====================================================================================
 * Little-endian loads and stores at any alignment, and integers of any width in host order.
 */

AIPC_INLINE uint16_t aipc_swap16(uint16_t x) { return (uint16_t)(x << 8 | x >> 8); }
AIPC_INLINE uint32_t aipc_swap32(uint32_t x) {
    return x << 24 | (x & 0xFF00u) << 8 | (x >> 8 & 0xFF00u) | x >> 24;
}
AIPC_INLINE uint64_t aipc_swap64(uint64_t x) {
    return (uint64_t)aipc_swap32((uint32_t)x) << 32 | aipc_swap32((uint32_t)(x >> 32));
}

/* Firmware is often built with -ffreestanding, where a plain memcpy stays a call. */
#if AIPC_GNU
#define AIPC_COPY __builtin_memcpy
#else
#define AIPC_COPY memcpy
#endif

/* Defines aipc_loadN and aipc_storeN (little-endian), aipc_hostN and aipc_set_hostN. */
#define AIPC_DEFINE_ACCESS(bits) \
    AIPC_INLINE uint##bits##_t aipc_host##bits(const void *at) { \
        uint##bits##_t x; \
        AIPC_COPY(&x, at, sizeof x); \
        return x; \
    } \
    AIPC_INLINE void aipc_set_host##bits(void *at, uint##bits##_t x) { \
        AIPC_COPY(at, &x, sizeof x); \
    } \
    AIPC_INLINE uint##bits##_t aipc_load##bits(const void *at) { \
        return AIPC_BIG_ENDIAN ? aipc_swap##bits(aipc_host##bits(at)) : aipc_host##bits(at); \
    } \
    AIPC_INLINE void aipc_store##bits(void *at, uint##bits##_t x) { \
        aipc_set_host##bits(at, AIPC_BIG_ENDIAN ? aipc_swap##bits(x) : x); \
    }
AIPC_DEFINE_ACCESS(16)
AIPC_DEFINE_ACCESS(32)
AIPC_DEFINE_ACCESS(64)

/* Item `index` of host-order integers that are 1, 2, 4 or 8 bytes wide. */
AIPC_INLINE uint64_t aipc_uint_at(const void *items, size_t index, size_t width) {
    const uint8_t *at = (const uint8_t *)items + index * width;
    if (width == 4) return aipc_host32(at);
    return width == 8 ? aipc_host64(at) : width == 2 ? aipc_host16(at) : *at;
}

AIPC_INLINE int64_t aipc_int_at(const void *items, size_t index, size_t width) {
    const uint8_t *at = (const uint8_t *)items + index * width;
    if (width == 4) return (int32_t)aipc_host32(at);
    if (width == 8) return (int64_t)aipc_host64(at);
    return width == 2 ? (int16_t)aipc_host16(at) : (int8_t)*at;
}

AIPC_INLINE void aipc_set_int_at(void *items, size_t index, size_t width, uint64_t value) {
    uint8_t *at = (uint8_t *)items + index * width;
    if (width == 4) aipc_set_host32(at, (uint32_t)value);
    if (width == 8) aipc_set_host64(at, value);
    if (width == 2) aipc_set_host16(at, (uint16_t)value);
    if (width == 1) *at = (uint8_t)value;
}

/* The largest signed integer of `width` bytes. */
AIPC_INLINE int64_t aipc_int_max(size_t width) { return INT64_MAX >> (64 - 8 * width); }

AIPC_INLINE bool aipc_bit(const void *bits, uint64_t index) {
    return ((const uint8_t *)bits)[index >> 3] >> (index & 7) & 1;
}

AIPC_INLINE size_t aipc_pad8(size_t size) { return (size + 7) & ~(size_t)7; }

/* Sums and products that stop at the top, so that a later comparison refuses them. */
AIPC_INLINE size_t aipc_add_sizes(size_t a, size_t b) { return a + b < a ? SIZE_MAX : a + b; }
AIPC_INLINE size_t aipc_clamp_size(uint64_t size) {
    return (size_t)size == size ? (size_t)size : SIZE_MAX;
}
AIPC_INLINE uint64_t aipc_times(uint64_t count, uint32_t width) {
    uint64_t low = (count & 0xFFFFFFFFu) * width, high = (count >> 32) * width + (low >> 32);
    return high >> 32 ? UINT64_MAX : count * width;
}

AIPC_SHARED size_t aipc_text_size(const char *text) {
#ifdef ARROW_IPC_NO_MALLOC
    const volatile char *end = text; /* volatile, or the compiler calls strlen for the loop */
    while (*end) end++;
    return (size_t)(end - text);
#else
    return strlen(text);
#endif
}

/* Stands in for padding and for the one offset of an empty array. */
static const uint64_t aipc_zeros[8] = {0};

/* == errors ====================================================================================
 * Filling an arrow_ipc_error, which may be NULL everywhere.  Uses: bytes.
 * A failure is described where it is found; callers put the place in front on the way out.
 * Formats know %s, %.*s, %c, %d, %u, %x, %lld, %llu and %zu. Text arguments may come from a
 * file, so their control characters and broken UTF-8 are escaped.
 */

/* Length of the well-formed UTF-8 character at `text`, or 0. `size` is at least 1. */
AIPC_SHARED size_t aipc_character_size(const uint8_t *text, size_t size) {
    unsigned lead = text[0];
    if (lead < 0x80) return 1;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || length > size) return 0;
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (text[1] < low || text[1] > high) return 0;
    for (size_t i = 2; i < length; i++)
        if ((text[i] & 0xC0) != 0x80) return 0;
    return length;
}

/* Text with room for `capacity` bytes and a NUL. `size` keeps counting past the capacity. */
typedef struct {
    char *data;
    size_t size, capacity;
} aipc_text;

AIPC_SHARED void aipc_text_put(aipc_text *out, const void *bytes, size_t size) {
    if (size && out->size < out->capacity)
        memcpy(out->data + out->size, bytes, AIPC_MIN(size, out->capacity - out->size));
    out->size += size;
}

AIPC_SHARED void aipc_text_put_number(aipc_text *out, uint64_t value, unsigned base) {
    char digits[20];
    size_t at = sizeof digits;
    do digits[--at] = "0123456789abcdef"[value % base];
    while (value /= base);
    aipc_text_put(out, digits + at, sizeof digits - at);
}

AIPC_SHARED void aipc_text_put_signed(aipc_text *out, int64_t value) {
    if (value < 0) aipc_text_put(out, "-", 1);
    aipc_text_put_number(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 10);
}

AIPC_SHARED arrow_ipc_status aipc_set_error(arrow_ipc_error *error, arrow_ipc_status status) {
    if (!error) return status;
    error->status = status;
    error->message[0] = 0;
    error->offset = -1;
    error->needed = 0;
    return status;
}

#ifndef ARROW_IPC_NO_MESSAGES
#if AIPC_GNU && defined(__MINGW32__) && !defined(__clang__)
#define AIPC_PRINTF(index) __attribute__((format(gnu_printf, index, index + 1)))
#elif AIPC_GNU
#define AIPC_PRINTF(index) __attribute__((format(printf, index, index + 1)))
#else
#define AIPC_PRINTF(index)
#endif

static void aipc_text_put_escaped(aipc_text *out, const char *text, size_t size) {
    const uint8_t *at = (const uint8_t *)text;
    for (size_t step; size && out->size < out->capacity; at += step, size -= step) {
        step = aipc_character_size(at, size);
        bool control = at[0] < 0x20 || at[0] == 0x7F || (step && at[0] == 0xC2 && at[1] < 0xA0);
        if (step && !control) {
            if (step > out->capacity - out->size) out->capacity = out->size; /* never half of one */
            aipc_text_put(out, at, step);
            continue;
        }
        aipc_text_put(out, "\\x0", at[0] < 16 ? 3 : 2);
        aipc_text_put_number(out, at[0], 16);
        step = 1;
    }
}

/* Writes one conversion, whose letters start at `format`. Returns its last letter. */
static const char *aipc_text_convert(aipc_text *out, const char *format, va_list *arguments) {
    if (*format == '.') {
        int size = va_arg(*arguments, int);
        aipc_text_put_escaped(out, va_arg(*arguments, const char *), (size_t)size);
        return format + 2;
    }
    if (*format == 's') {
        const char *text = va_arg(*arguments, const char *);
        aipc_text_put_escaped(out, text, aipc_text_size(text));
    } else if (*format == 'c') {
        char letter = (char)va_arg(*arguments, int);
        aipc_text_put_escaped(out, &letter, 1);
    } else if (*format == 'z') {
        aipc_text_put_number(out, va_arg(*arguments, size_t), 10);
        format++;
    } else if (*format == 'l') {
        format += 2;
        if (*format == 'd') aipc_text_put_signed(out, va_arg(*arguments, long long));
        if (*format == 'u') aipc_text_put_number(out, va_arg(*arguments, unsigned long long), 10);
    } else if (*format == 'd') {
        aipc_text_put_signed(out, va_arg(*arguments, int));
    } else {
        aipc_text_put_number(out, va_arg(*arguments, unsigned), *format == 'x' ? 16 : 10);
    }
    return format;
}

/* Adds formatted text to the message, in front of it or behind it. */
AIPC_PRINTF(3)
AIPC_COLD void aipc_say(arrow_ipc_error *error, bool before, const char *format, ...) {
    if (!error) return;
    char joined[sizeof error->message];
    aipc_text out = {joined, 0, sizeof joined - 1};
    size_t old_size = aipc_text_size(error->message);
    if (!before) aipc_text_put(&out, error->message, old_size);
    if (before) out.capacity -= old_size; /* the cause matters more than a long place */
    va_list arguments;
    va_start(arguments, format);
    for (; *format; format++) {
        if (*format == '%')
            format = aipc_text_convert(&out, format + 1, &arguments);
        else
            aipc_text_put(&out, format, 1);
    }
    va_end(arguments);
    size_t size = AIPC_MIN(out.size, out.capacity);
    if (before) memmove(error->message + size, error->message, old_size + 1);
    if (!before) error->message[size] = 0;
    memcpy(error->message, joined, size);
}
#define AIPC_SAY(error, ...) aipc_say(error, false, __VA_ARGS__)
#define AIPC_SAY_BEFORE(error, ...) aipc_say(error, true, __VA_ARGS__)
#else
/* Never called: naming the arguments inside sizeof keeps them from counting as unused. */
AIPC_SHARED int aipc_unsaid(const void *error, const char *format, ...) { return error && format; }
#define AIPC_SAY(error, ...) ((void)sizeof(aipc_unsaid(error, __VA_ARGS__)))
#define AIPC_SAY_BEFORE AIPC_SAY
#endif

/* An expression of value ARROW_IPC_<kind>: return AIPC_FAIL(error, MALFORMED, "why", ...). */
#define AIPC_FAIL(error, kind, ...) \
    (aipc_set_error(error, ARROW_IPC_##kind), AIPC_SAY(error, __VA_ARGS__), ARROW_IPC_##kind)

#define AIPC_TRY(call) \
    do { \
        arrow_ipc_status aipc_tried = (call); \
        if (AIPC_UNLIKELY(aipc_tried)) return aipc_tried; \
    } while (0)

/* == codec settings ============================================================================
 * What the writer tells an encoder. The bytes written depend on the input and on this alone.
 */

/* What a buffer holds. Reader, writer and swapper describe a type's buffers by the same roles. */
enum {
    AIPC_ROLE_NONE,
    AIPC_ROLE_BITS,    /* a validity or boolean bitmap */
    AIPC_ROLE_VALUES,  /* integers, decimals, times, indices or fixed-size binary */
    AIPC_ROLE_FLOATS,  /* floating-point numbers */
    AIPC_ROLE_OFFSETS, /* length + 1 integers that never fall */
    AIPC_ROLE_VIEWS,   /* 16-byte string views */
    AIPC_ROLE_BYTES    /* text, binary or anything unknown */
};

typedef struct {
    uint32_t width; /* bytes per element, at least 1; the size need not be a multiple of it */
    uint8_t role;
    bool compact; /* ARROW_IPC_LEVEL_COMPACT */
    bool small_tables;
    bool checksum;
} aipc_encoding;

/* == checksums =================================================================================
 * XXH32 for LZ4 frames and XXH64 for Zstd frames, both with seed 0.  Uses: bytes.
 * `data` may be NULL when `size` is 0.
 */

#ifndef ARROW_IPC_NO_LZ4
#define AIPC_XXH32_1 0x9E3779B1u
#define AIPC_XXH32_2 0x85EBCA77u
#define AIPC_XXH32_3 0xC2B2AE3Du
#define AIPC_XXH32_4 0x27D4EB2Fu
#define AIPC_XXH32_5 0x165667B1u

AIPC_INLINE uint32_t aipc_rotate32(uint32_t x, unsigned by) { return x << by | x >> (32 - by); }

AIPC_INLINE uint32_t aipc_xxh32_round(uint32_t lane, const uint8_t *word) {
    return aipc_rotate32(lane + aipc_load32(word) * AIPC_XXH32_2, 13) * AIPC_XXH32_1;
}

AIPC_SHARED uint32_t aipc_xxh32(const uint8_t *data, size_t size) {
    uint32_t hash = AIPC_XXH32_5;
    size_t left = size;
    if (left >= 16) {
        uint32_t a = AIPC_XXH32_1 + AIPC_XXH32_2, b = AIPC_XXH32_2, c = 0, d = 0 - AIPC_XXH32_1;
        for (; left >= 16; data += 16, left -= 16) {
            a = aipc_xxh32_round(a, data);
            b = aipc_xxh32_round(b, data + 4);
            c = aipc_xxh32_round(c, data + 8);
            d = aipc_xxh32_round(d, data + 12);
        }
        hash =
            aipc_rotate32(a, 1) + aipc_rotate32(b, 7) + aipc_rotate32(c, 12) + aipc_rotate32(d, 18);
    }
    hash += (uint32_t)size;
    for (; left >= 4; data += 4, left -= 4)
        hash = aipc_rotate32(hash + aipc_load32(data) * AIPC_XXH32_3, 17) * AIPC_XXH32_4;
    for (; left; data++, left--)
        hash = aipc_rotate32(hash + *data * AIPC_XXH32_5, 11) * AIPC_XXH32_1;
    hash = (hash ^ hash >> 15) * AIPC_XXH32_2;
    hash = (hash ^ hash >> 13) * AIPC_XXH32_3;
    return hash ^ hash >> 16;
}
#endif /* ARROW_IPC_NO_LZ4 */

#ifndef ARROW_IPC_NO_ZSTD
#define AIPC_XXH64_1 UINT64_C(0x9E3779B185EBCA87)
#define AIPC_XXH64_2 UINT64_C(0xC2B2AE3D27D4EB4F)
#define AIPC_XXH64_3 UINT64_C(0x165667B19E3779F9)
#define AIPC_XXH64_4 UINT64_C(0x85EBCA77C2B2AE63)
#define AIPC_XXH64_5 UINT64_C(0x27D4EB2F165667C5)

AIPC_INLINE uint64_t aipc_rotate64(uint64_t x, unsigned by) { return x << by | x >> (64 - by); }

AIPC_INLINE uint64_t aipc_xxh64_round(uint64_t lane, uint64_t word) {
    return aipc_rotate64(lane + word * AIPC_XXH64_2, 31) * AIPC_XXH64_1;
}

AIPC_INLINE uint64_t aipc_xxh64_merge(uint64_t hash, uint64_t lane) {
    return (hash ^ aipc_xxh64_round(0, lane)) * AIPC_XXH64_1 + AIPC_XXH64_4;
}

AIPC_SHARED uint64_t aipc_xxh64(const uint8_t *data, size_t size) {
    uint64_t hash = AIPC_XXH64_5;
    size_t left = size;
    if (left >= 32) {
        uint64_t a = AIPC_XXH64_1 + AIPC_XXH64_2, b = AIPC_XXH64_2, c = 0, d = 0 - AIPC_XXH64_1;
        for (; left >= 32; data += 32, left -= 32) {
            a = aipc_xxh64_round(a, aipc_load64(data));
            b = aipc_xxh64_round(b, aipc_load64(data + 8));
            c = aipc_xxh64_round(c, aipc_load64(data + 16));
            d = aipc_xxh64_round(d, aipc_load64(data + 24));
        }
        hash =
            aipc_rotate64(a, 1) + aipc_rotate64(b, 7) + aipc_rotate64(c, 12) + aipc_rotate64(d, 18);
        hash = aipc_xxh64_merge(aipc_xxh64_merge(hash, a), b);
        hash = aipc_xxh64_merge(aipc_xxh64_merge(hash, c), d);
    }
    hash += size;
    for (; left >= 8; data += 8, left -= 8) {
        hash ^= aipc_xxh64_round(0, aipc_load64(data));
        hash = aipc_rotate64(hash, 27) * AIPC_XXH64_1 + AIPC_XXH64_4;
    }
    for (; left >= 4; data += 4, left -= 4) {
        hash ^= aipc_load32(data) * AIPC_XXH64_1;
        hash = aipc_rotate64(hash, 23) * AIPC_XXH64_2 + AIPC_XXH64_3;
    }
    for (; left; data++, left--)
        hash = aipc_rotate64(hash ^ *data * AIPC_XXH64_5, 11) * AIPC_XXH64_1;
    hash = (hash ^ hash >> 33) * AIPC_XXH64_2;
    hash = (hash ^ hash >> 29) * AIPC_XXH64_3;
    return hash ^ hash >> 32;
}
#endif /* ARROW_IPC_NO_ZSTD */

/* == zstd format ===============================================================================
 * The numbers and tables of RFC 8878 that decoder and encoder share.  Uses: bytes.
 * Off: ARROW_IPC_NO_ZSTD.
 */
#ifndef ARROW_IPC_NO_ZSTD

#define AIPC_ZSTD_MAGIC 0xFD2FB528u
#define AIPC_ZSTD_BLOCK_MAX ((size_t)128 << 10)

enum {
    AIPC_ZSTD_MIN_MATCH = 3,
    AIPC_ZSTD_MAX_CODES = 53,      /* in the largest alphabet of a sequence's fields */
    AIPC_ZSTD_LONG_COUNT = 0x7F00, /* the first sequence count that takes three bytes */
    AIPC_HUFFMAN_MAX_BITS = 11,
    AIPC_HUFFMAN_WEIGHT_LOG = 6, /* the largest FSE table for Huffman weights */
    AIPC_FSE_MIN_LOG = 5,
    AIPC_FSE_MAX_LOG = 9
};

enum { AIPC_ZSTD_BLOCK_RAW, AIPC_ZSTD_BLOCK_RLE, AIPC_ZSTD_BLOCK_COMPRESSED };
enum {
    AIPC_ZSTD_LITERALS_RAW,
    AIPC_ZSTD_LITERALS_RLE,
    AIPC_ZSTD_LITERALS_HUFFMAN,
    AIPC_ZSTD_LITERALS_TREELESS
};
enum { AIPC_ZSTD_MODE_PREDEFINED, AIPC_ZSTD_MODE_RLE, AIPC_ZSTD_MODE_FSE, AIPC_ZSTD_MODE_REPEAT };

/* A sequence's fields, in the order of their tables: literal length, offset, match length. */
enum { AIPC_ZSTD_LL, AIPC_ZSTD_OF, AIPC_ZSTD_ML, AIPC_ZSTD_FIELDS };

/* A length code stands for its base plus that many extra bits. Offset code n has base 1 << n. */
static const uint32_t aipc_zstd_ll_base[36] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,   9,   10,  11,   12,   13,   14,   15,    16,    18,
    20, 22, 24, 28, 32, 40, 48, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536};
static const uint8_t aipc_zstd_ll_bits[36] = {0, 0, 0, 0, 0, 0,  0,  0,  0,  0,  0,  0,
                                              0, 0, 0, 0, 1, 1,  1,  1,  2,  2,  3,  3,
                                              4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
static const uint32_t aipc_zstd_ml_base[53] = {
    3,  4,  5,  6,  7,  8,  9,  10,  11,  12,  13,   14,   15,   16,   17,    18,    19,   20,
    21, 22, 23, 24, 25, 26, 27, 28,  29,  30,  31,   32,   33,   34,   35,    37,    39,   41,
    43, 47, 51, 59, 67, 83, 99, 131, 259, 515, 1027, 2051, 4099, 8195, 16387, 32771, 65539};
static const uint8_t aipc_zstd_ml_bits[53] = {
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,  0,  0,  0,  0,  0,  0, 0,
    0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

/* How the 1 << log cells of an FSE table are shared out. A count of -1 marks a rare symbol, which
 * takes one cell. */
typedef struct {
    uint8_t log, symbols;
    int16_t counts[AIPC_ZSTD_MAX_CODES];
} aipc_fse_distribution;

typedef struct {
    uint8_t max_log, max_code;
    aipc_fse_distribution predefined;
} aipc_zstd_field;

static const aipc_zstd_field aipc_zstd_fields[AIPC_ZSTD_FIELDS] = {
    {9, 35, {6, 36, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
                     2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}}},
    {8, 31, {5, 29, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1,  1,  1,  1,  1, 1,
                     1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}}},
    {9, 52, {6, 53, {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}}}};

/* Gives each of the table's cells its symbol. The counts must add up to the number of cells. */
AIPC_SHARED void aipc_fse_spread(const aipc_fse_distribution *distribution, uint8_t *cells) {
    uint8_t in_order[(1 << AIPC_FSE_MAX_LOG) + 8], rare[AIPC_ZSTD_MAX_CODES + 1];
    size_t size = (size_t)1 << distribution->log, common_cells = 0, rare_cells = 0;
    for (unsigned symbol = 0; symbol < distribution->symbols; symbol++) {
        int count = distribution->counts[symbol], done = 0;
        do aipc_set_host64(in_order + common_cells + done, symbol * UINT64_C(0x0101010101010101));
        while ((done += 8) < count);
        common_cells += (size_t)AIPC_MAX(count, 0);
        rare[rare_cells] = (uint8_t)symbol;
        rare_cells += count < 0;
    }
    /* The walk visits every cell once. Those at the top are then given to the rare symbols. */
    size_t step = (size >> 1) + (size >> 3) + 3, at = 0;
    for (size_t visited = 0, next = 0; visited < size; visited++, at = (at + step) & (size - 1)) {
        cells[at] = in_order[next];
        next += at < common_cells;
    }
    for (size_t i = 0; i < rare_cells; i++) cells[size - 1 - i] = rare[i];
}
#endif /* ARROW_IPC_NO_ZSTD */

#endif /* ARROW_IPC_IMPLEMENTATION */
