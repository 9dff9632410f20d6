/* Number and calendar text, and wide arithmetic, against the C library and schoolbook digits. */
#define __USE_MINGW_ANSI_STDIO 1 /* conversions that round correctly */
#include "check.h"

#ifndef ROUNDS
#define ROUNDS 20000
#endif

static uint64_t seed = 1;
static char room[AIPC_NUMBER_ROOM], expected[1400];

static const char *ended(char *end) {
    *end = 0;
    return room;
}
#define PUT(kind, ...) ended(aipc_put_##kind(room, __VA_ARGS__))
#define PRINTED(...) (snprintf(expected, sizeof expected, __VA_ARGS__), expected)

static uint64_t any_magnitude(void) { return random_next(&seed) >> random_below(&seed, 64); }
static int64_t any_int(void) { return (int64_t)(any_magnitude() ^ (0 - random_next(&seed) % 2)); }

static double double_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static bool same_double(double a, double b) { return aipc_host64(&a) == aipc_host64(&b); }

static void writes_integers(void) {
    CHECK_TEXT(PUT(int, INT64_MIN), "-9223372036854775808");
    CHECK_TEXT(PUT(uint, UINT64_MAX), "18446744073709551615");
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t x =
            round < 40 ? aipc_power_of_10(round / 2) - (uint64_t)round % 2 : any_magnitude();
        int64_t y = any_int();
        CHECK_TEXT(PUT(uint, x), PRINTED("%llu", (unsigned long long)x));
        CHECK_TEXT(PUT(int, y), PRINTED("%lld", (long long)y));
    }
}

static void lays_floats_out_like_python(void) {
    static const char *const both[] = {
        "0.0",     "-0.0",  "1.0",      "-1.5",  "0.1",        "0.0001",   "1e-05",
        "1.5e-07", "1e+16", "1.25e+30", "100.0", "16777216.0", "0.001234", "1000000000000000.0"};
    static const char *const doubles[] = {"5e-324",
                                          "1e-323",
                                          "1e+23",
                                          "1.7976931348623157e+308",
                                          "2.2250738585072014e-308",
                                          "0.30000000000000004",
                                          "123456789.125",
                                          "12345678.87654321",
                                          "9007199254740992.0",
                                          "8388607.99999999",
                                          "1234567890123456.8"};
    for (size_t i = 0; i < AIPC_COUNT(both); i++) {
        CHECK_TEXT(PUT(double, strtod(both[i], NULL)), both[i]);
        CHECK_TEXT(PUT(float, strtof(both[i], NULL)), both[i]);
    }
    for (size_t i = 0; i < AIPC_COUNT(doubles); i++)
        CHECK_TEXT(PUT(double, strtod(doubles[i], NULL)), doubles[i]);
    CHECK_TEXT(PUT(float, float_of(1)), "1e-45");
    CHECK_TEXT(PUT(float, float_of(0x7F7FFFFF)), "3.4028235e+38");
    CHECK_TEXT(PUT(float, float_of(0x7F800000)), "Infinity");
    CHECK_TEXT(PUT(float, float_of(0xFFC00000)), "NaN");
    CHECK_TEXT(PUT(double, double_of(0xFFF0000000000000u)), "-Infinity");
    CHECK_TEXT(PUT(double, double_of(0x7FF8000000000001u)), "NaN");
}

/* A decimal as an integer without trailing zeros and a power of ten. */
static aipc_float parse_decimal(const char *text) {
    aipc_float found = {0, 0};
    for (bool after_point = false; *text && *text != 'e'; text++) {
        if (*text != '.') found.significand = found.significand * 10 + (uint64_t)(*text - '0');
        found.exponent -= after_point;
        after_point |= *text == '.';
    }
    if (*text) found.exponent += (int)strtol(text + 1, NULL, 10);
    for (; found.significand % 10 == 0; found.significand /= 10) found.exponent++;
    return found;
}

static bool reads_back(uint64_t significand, int exponent, double x, bool single) {
    const char *text = PRINTED("%llue%d", (unsigned long long)significand, exponent);
    return same_double(single ? strtof(text, NULL) : strtod(text, NULL), x);
}

static void check_shortest(double x, bool single) {
    aipc_float got = parse_decimal(single ? PUT(float, (float)x) : PUT(double, x));
    uint64_t shorter = got.significand / 10;
    bool right = reads_back(got.significand, got.exponent, x, single) &&
                 !(shorter && (reads_back(shorter, got.exponent + 1, x, single) ||
                               reads_back(shorter + 1, got.exponent + 1, x, single)));
    int digits = (int)strlen(PRINTED("%llu", (unsigned long long)got.significand));
    aipc_float nearest = parse_decimal(PRINTED("%.*e", digits - 1, x));
    if (reads_back(nearest.significand, nearest.exponent, x, single))
        right &= nearest.significand == got.significand && nearest.exponent == got.exponent;
    if (!right) CHECK_TEXT(room, PRINTED("the shortest form of %.17g", x));
}

/* MinGW's strtod takes some decimals for a power of two that are nearer the double below it. */
static bool can_judge_powers_of_two(void) {
    return same_double(strtod("3.839223843572815e-239", NULL),
                       double_of(((uint64_t)231 << 52) - 1));
}

static void writes_floats_at_the_edges_of_each_exponent(void) {
    for (uint32_t i = 1; i < 2047; i++) {
        uint64_t power = (uint64_t)i << 52;
        if (can_judge_powers_of_two()) {
            check_shortest(double_of(power - 1), false);
            check_shortest(double_of(power), false);
        }
        check_shortest(double_of(power + 1), false);
        check_shortest(double_of(i), false);
        check_shortest(float_of(i), true);
    }
    for (uint32_t i = 0; i < 254 * 3; i++)
        check_shortest(float_of(((i / 3 + 1) << 23) - 1 + i % 3), true);
}

static void writes_the_shortest_nearest_digits(void) {
    for (int round = 0; round < ROUNDS; round++) {
        check_shortest(double_of(1 + random_next(&seed) % 0x7FEFFFFFFFFFFFFFu), false);
        check_shortest(float_of((uint32_t)(1 + random_below(&seed, 0x7F7FFFFF))), true);
        unsigned long long digits = any_magnitude() | 1;
        double x = strtod(PRINTED("%llue%d", digits, 4 - (int)random_below(&seed, 24)), NULL);
        check_shortest(x, false);
        check_shortest(double_of(aipc_host64(&x) + (round % 2 ? 1 : UINT64_MAX)), false);
        check_shortest(strtof(PRINTED("%.17g", x), NULL), true);
    }
}

/* The sparse table against powers computed in full. */
static void derives_every_power_of_10(void) {
    for (int exponent = -297; exponent <= 350; exponent++) {
        int shift = 127 + exponent - aipc_log2_of_power_of_10(exponent);
        int limbs = shift / 32 - (shift < 0); /* 5^exponent times 2^shift has 128 bits */
        aipc_big big = {{0}, AIPC_MAX(limbs, 0) + 1};
        big.limbs[big.count - 1] = 1;
        aipc_big_multiply(&big, 65536u >> (32 - (shift - 32 * limbs) + 1) / 2);
        aipc_big_multiply(&big, 65536u >> (32 - (shift - 32 * limbs)) / 2);
        aipc_big_scale(&big, false, exponent);
        const uint32_t *top = big.limbs + big.count - 4;
        aipc_uint128 got = aipc_leading_bits_of_power_of_10(exponent);
        CHECK(got.high == ((uint64_t)top[3] << 32 | top[2]));
        CHECK(got.low == ((uint64_t)top[1] << 32 | top[0]) + (exponent < 0 || exponent > 55));
    }
}

static void walks_the_calendar(void) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int64_t days = -135140;
    for (int year = 1600; year < 2410; year++) {
        bool leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
        for (int month = 1; month <= 12; month++)
            for (int day = 1; day <= lengths[month - 1] + (leap && month == 2); day++, days++)
                if (day < 3 || day > 27 || year == 1970)
                    CHECK_TEXT(PUT(date, days), PRINTED("%04d-%02d-%02d", year, month, day));
    }
    for (days = -800000; days < 3000000; days += 997) {
        strcpy(expected, PUT(date, days + 146097));
        CHECK_INT((int)strtol(PUT(date, days), NULL, 10) + 400, (int)strtol(expected, NULL, 10));
        CHECK_TEXT(strchr(room + 1, '-'), strchr(expected + 1, '-'));
    }
    CHECK_TEXT(PUT(date, -719528), "0000-01-01");
    CHECK_TEXT(PUT(date, -719529), "-0001-12-31");
    CHECK_TEXT(PUT(date, 2932896), "9999-12-31");
    CHECK_TEXT(PUT(date, 2932897), "+10000-01-01");
    CHECK_TEXT(PUT(date, INT64_MAX), "+25252734927768524-07-27");
    CHECK_TEXT(PUT(date, INT64_MIN), "-25252734927764585-06-07");
}

static void writes_times_and_timestamps(void) {
    CHECK_TEXT(PUT(time, 86400, 0), "24:00:00");
    CHECK_TEXT(PUT(time, -1, 3), "-00:00:00.001");
    CHECK_TEXT(PUT(time, INT64_MIN, 0), "-2562047788015215:30:08");
    CHECK_TEXT(PUT(timestamp, -1, 6), "1969-12-31T23:59:59.999999");
    CHECK_TEXT(PUT(timestamp, INT64_MIN, 9), "1677-09-21T00:12:43.145224192");
    CHECK_TEXT(PUT(timestamp, INT64_MAX, 0), "+292277026596-12-04T15:30:07");
    for (int round = 0; round < ROUNDS; round++) {
        int digits = round % 4 * 3;
        long long unit = (long long)aipc_power_of_10(digits), day = 86400 * unit;
        long long ticks = (long long)(any_magnitude() / 2), seconds = ticks / unit;
        CHECK_TEXT(PUT(time, ticks, digits),
                   PRINTED("%02lld:%02lld:%02lld%s%.*lld", seconds / 3600, seconds / 60 % 60,
                           seconds % 60, digits ? "." : "", digits, ticks % unit));
        ticks = any_int();
        strcat(strcpy(expected, PUT(date, ticks / day - (ticks % day < 0))), "T");
        strcat(expected, PUT(time, (ticks % day + day) % day, digits));
        CHECK_TEXT(PUT(timestamp, ticks, digits), expected);
    }
}

static aipc_wide any_wide(void) {
    size_t top = random_below(&seed, 2) ? 0 : random_below(&seed, 4);
    aipc_wide x = aipc_wide_from_int(any_int());
    x.words[top] = x.words[0];
    while (top--) x.words[top] = random_below(&seed, 4) ? random_next(&seed) : 0;
    return x;
}

static const char *decimal(aipc_wide x, int32_t scale) {
    static char text[1200];
    aipc_text out = {text, 0, sizeof text - 1};
    aipc_text_put_decimal(&out, x, scale);
    text[out.size] = 0;
    return text;
}

/* Doubles a row of digits once for each bit. */
static const char *schoolbook_text(aipc_wide x) {
    static char text[80];
    int negative = (int)(x.words[3] >> 63);
    memset(text, '0', 79);
    for (int bit = 255; bit >= 0; bit--) {
        int carry = (int)(x.words[bit / 64] >> bit % 64 & 1) ^ negative;
        if (!bit) carry += negative;
        for (int i = 78; i >= 0; i--, carry /= 10)
            text[i] = (char)('0' + (carry += 2 * (text[i] - '0')) % 10);
    }
    char *first = text + AIPC_MIN(strspn(text, "0"), 78);
    if (negative) *--first = '-';
    return first;
}

static const aipc_wide lowest = {{0, 0, 0, (uint64_t)1 << 63}};

static void writes_decimals(void) {
    CHECK_TEXT(decimal(aipc_wide_from_int(-12345), 2), "-123.45");
    CHECK_TEXT(decimal(aipc_wide_from_int(-12345), 5), "-0.12345");
    CHECK_TEXT(decimal(aipc_wide_from_int(7), 20), "0.00000000000000000007");
    CHECK_TEXT(decimal(aipc_wide_from_int(0), 3), "0.000");
    CHECK_TEXT(decimal(aipc_wide_from_int(0), -3), "0");
    CHECK_TEXT(decimal(aipc_wide_from_int(-12), -3), "-12000");
    CHECK_TEXT(decimal(aipc_wide_from_int(12), 1001), "12e-1001");
    CHECK_TEXT(decimal(aipc_wide_from_int(-12), INT32_MIN), "-12e+2147483648");
    CHECK_INT(strlen(decimal(lowest, -1000)), 1078);
    for (int round = 0; round < 500; round++) {
        aipc_wide x = round ? any_wide() : lowest;
        CHECK_TEXT(decimal(x, 0), schoolbook_text(x));
    }
}

static void loads_and_stores_each_width(void) {
    for (int round = 0; round < ROUNDS; round++) {
        size_t width = (size_t)4 << round % 4;
        aipc_wide x = any_wide();
        uint8_t bytes[32], stored[32];
        for (size_t i = 0; i < 32; i++) bytes[i] = (uint8_t)(x.words[i / 8] >> i % 8 * 8);
        bool fits = true;
        for (size_t i = width; i < 32; i++) fits &= bytes[i] == (bytes[width - 1] >> 7) * 255;
        if (!CHECK_INT(aipc_wide_store(stored, width, x), fits) || !fits) continue;
        aipc_wide loaded = aipc_wide_load(stored, width);
        CHECK(!memcmp(&loaded, &x, sizeof x));
        if (AIPC_BIG_ENDIAN) aipc_swap_items(stored, stored, 1, width);
        CHECK(!memcmp(stored, bytes, width));
    }
}

static void rescales_exactly_or_refuses(void) {
    char limit[80];
    strcpy(limit, decimal(lowest, 0) + 1);
    aipc_wide zero = aipc_wide_from_int(0), one = aipc_wide_from_int(1);
    CHECK(aipc_wide_rescale(&zero, INT64_MIN) && aipc_wide_has_precision(zero, 0));
    CHECK(!aipc_wide_rescale(&one, INT64_MAX) && !aipc_wide_rescale(&one, INT64_MIN));
    CHECK(aipc_wide_has_precision(lowest, INT32_MAX) && !aipc_wide_has_precision(one, -1));
    for (int round = 0; round < ROUNDS; round++) {
        aipc_wide x = any_wide(), scaled = x;
        int by = (int)random_below(&seed, 80);
        const char *digits = strcpy(expected, decimal(x, -by)) + aipc_wide_negative(&x);
        int count = (int)strlen(digits);
        bool fits = count < 77 || (count == 77 && strcmp(digits, limit) < 0);
        if (!CHECK_INT(aipc_wide_rescale(&scaled, by), fits) || !fits || *digits == '0') continue;
        CHECK_TEXT(decimal(scaled, 0), expected);
        CHECK(aipc_wide_has_precision(scaled, count) &&
              !aipc_wide_has_precision(scaled, count - 1));
        CHECK(aipc_wide_rescale(&scaled, -by) && !memcmp(&scaled, &x, sizeof x));
        CHECK_INT(aipc_wide_rescale(&scaled, -1), digits[count - by - 1] == '0');
    }
}

static void rounds_decimals_to_the_nearest_double(void) {
    CHECK(same_double(aipc_wide_to_double(lowest, INT32_MAX), -0.0));
    CHECK(same_double(aipc_wide_to_double(lowest, INT32_MIN), double_of(0xFFF0000000000000u)));
    for (int round = 0; round < ROUNDS; round++) {
        aipc_wide x = any_wide();
        int scale = round % 2 ? (int)random_below(&seed, 25) : (int)random_below(&seed, 740) - 320;
        if (round % 5 == 0) { /* halfway between two doubles, or just past that */
            x = aipc_wide_from_int((int64_t)(random_next(&seed) >> 10 | (uint64_t)1 << 53 | 1));
            aipc_wide_rescale(&x, scale = (int)random_below(&seed, 60));
            x.words[0] += random_below(&seed, 2);
        }
        double want = strtod(PRINTED("%se%d", decimal(x, 0), -scale), NULL);
        if (!same_double(aipc_wide_to_double(x, scale), want))
            CHECK_TEXT(PUT(double, aipc_wide_to_double(x, scale)), expected);
    }
}

static void converts_every_half(void) {
    double value = 0, gap = 1.0 / (1 << 24);
    for (uint16_t half = 0; half < 0x7C00; half++, value += gap) {
        if (half >= 0x800 && half % 0x400 == 0) gap *= 2;
        double halfway = value + gap / 2;
        CHECK(same_double(aipc_half_to_float(half), value));
        CHECK(same_double(aipc_half_to_float(half | 0x8000), -value));
        CHECK_INT(aipc_half_from_double(-value), half | 0x8000);
        CHECK_INT(aipc_half_from_double(halfway), half + half % 2);
        CHECK_INT(aipc_half_from_double(double_of(aipc_host64(&halfway) - 1)), half);
        CHECK_INT(aipc_half_from_double(double_of(aipc_host64(&halfway) + 1)), half + 1);
    }
    CHECK_TEXT(PUT(float, aipc_half_to_float(aipc_half_from_double(-1e300))), "-Infinity");
    CHECK_TEXT(PUT(float, aipc_half_to_float(aipc_half_from_double(aipc_half_to_float(0x7C01)))),
               "NaN");
    CHECK_INT(aipc_half_from_double(aipc_half_to_float(0x7C00)), 0x7C00);
}

int main(void) {
    RUN(writes_integers);
    RUN(lays_floats_out_like_python);
    RUN(writes_floats_at_the_edges_of_each_exponent);
    RUN(writes_the_shortest_nearest_digits);
    RUN(derives_every_power_of_10);
    RUN(walks_the_calendar);
    RUN(writes_times_and_timestamps);
    RUN(writes_decimals);
    RUN(loads_and_stores_each_width);
    RUN(rescales_exactly_or_refuses);
    RUN(rounds_decimals_to_the_nearest_double);
    RUN(converts_every_half);
    return check_summary();
}
