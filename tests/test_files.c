/* Reading, replacing and appending to real files, in a scratch directory of the test's own.
 * No feature macro is defined, so that a strict build hides what it hides from a user. */
#include <stdio.h>

#include "check.h"

#include <sys/stat.h>
#ifdef _WIN32
#include <direct.h>
#define mkdir(path, mode) _mkdir(path)
#define chdir _chdir
#define rmdir _rmdir
#elif !defined(__wasi__)
#define HAS_POSIX
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#ifdef __linux__
AIPC_EXTERN int make_link(const char *target, const char *path) __asm__("symlink");
AIPC_EXTERN FILE *stream_of(int file, const char *mode) __asm__("fdopen");
#else
#define make_link symlink
#define stream_of fdopen
#endif
#endif

static arrow_ipc_error error;
static aipc_output output;
static char names[16384];

static bool begin(const char *path, bool always_stage) {
    return aipc_output_names_size(path) <= sizeof names &&
           !aipc_output_open(&output, path, always_stage, names, &error);
}

static bool put(const char *text) {
    arrow_ipc_buffer piece = {text, strlen(text)};
    return !aipc_output_write(&output, &piece, 1, &error);
}

static bool finish(bool keep) { return !aipc_output_finish(&output, keep, &error); }

static bool save(const char *path, const char *text) {
    return begin(path, false) && put(text) && finish(true);
}

static const char *read_at(aipc_file *file, int64_t at) {
    static char text[64];
    size_t got;
    CHECK(!aipc_file_read(file, at, text, sizeof text - 1, &got, &error));
    text[got] = 0;
    return text;
}

static const char *content(const char *path) {
    aipc_file file;
    int64_t size;
    if (aipc_file_open(&file, path, &size, &error)) return "(absent)";
    const char *text = read_at(&file, 0);
    CHECK_INT(size, strlen(text));
    aipc_file_close(&file);
    return text;
}

static void erase(const char *path) { aipc_os_remove(AIPC_OS_HERE, path); }

static void reads_in_order_at_offsets_and_mapped(void) {
    aipc_file file;
    int64_t size;
    if (!CHECK(save("a", "one\r\n\x1Atwo") && !aipc_file_open(&file, "a", &size, &error))) return;
    CHECK_TEXT(read_at(&file, -1), "one\r\n\x1Atwo");
    CHECK_TEXT(read_at(&file, -1), "");
    CHECK_TEXT(read_at(&file, 6), "two");
    CHECK_TEXT(read_at(&file, 100), "");
    CHECK(!aipc_file_map(&file, 0));
    const void *mapped = aipc_file_map(&file, 9);
    aipc_file_close(&file);
#ifndef __wasi__
    if (CHECK(mapped)) CHECK(!memcmp(mapped, "one\r\n\x1Atwo", 9));
#endif
    if (mapped) aipc_file_unmap(mapped, 9);
    size_t got;
    CHECK_INT(aipc_file_read(&file, 0, names, 1, &got, &error), ARROW_IPC_IO);
    CHECK_CONTAINS(error.message, "cannot read the file: ");
    erase("a");
}

static void names_the_path_and_the_cause(void) {
    char long_path[600] = "";
    CHECK_TEXT(content("nowhere"), "(absent)");
    CHECK_TEXT(error.message, WORDING("cannot open \"nowhere\": No such file or directory"));
    CHECK_TEXT(content("."), "(absent)");
    CHECK_TEXT(error.message, WORDING("cannot open \".\": Is a directory"));
    CHECK(!begin(".", false) && !begin("", true) && !begin("nowhere/a", true));
    CHECK_TEXT(error.message, WORDING("cannot create \"nowhere/a\": No such file or directory"));
    CHECK_INT(aipc_output_resume(&output, "nowhere", 0, &error), ARROW_IPC_IO);
    CHECK_CONTAINS(error.message, "cannot append to \"nowhere\"");
    for (int i = 0; i < 70; i++) strcat(long_path, "nowhere/");
    CHECK(!begin(long_path, false));
    CHECK_CONTAINS(error.message, "\": ");
}

static void writes_a_new_file_in_place(void) {
    CHECK(begin("a", false) && put("early") && !aipc_output_sync(&output, &error));
    CHECK_TEXT(content("a"), "early");
    CHECK(!aipc_output_publish(&output, &error) && finish(false));
    CHECK_TEXT(content("a"), "early");
    erase("a");
}

static void stages_a_new_file_on_request(void) {
    CHECK(begin("a", true) && put("dropped") && finish(false));
    CHECK(begin("a", true) && put("kept"));
    CHECK_TEXT(content("a"), "(absent)");
    CHECK(finish(true));
    CHECK_TEXT(content("a"), "kept");
    erase("a");
}

static void replaces_only_at_the_end_even_while_read(void) {
    aipc_file reading;
    int64_t size;
    if (!CHECK(save("a", "old text") && !aipc_file_open(&reading, "a", &size, &error))) return;
    CHECK(begin("a", false) && put("dropped") && finish(false));
    CHECK(begin("a", false) && put("new"));
    CHECK_TEXT(content("a"), "old text");
    CHECK(finish(true));
    CHECK_TEXT(content("a"), "new");
    CHECK_TEXT(read_at(&reading, 0), "old text");
    aipc_file_close(&reading);
    erase("a");
}

static void publishes_early_and_writes_on(void) {
    CHECK(save("a", "old") && begin("a", false) && put("one "));
    CHECK(!aipc_output_sync(&output, &error) && !aipc_output_publish(&output, &error));
    CHECK(put("two") && !aipc_output_sync(&output, &error) && finish(false));
    CHECK_TEXT(content("a"), "one two");
    CHECK(!aipc_output_resume(&output, "a", 4, &error) && put("2"));
    CHECK(!aipc_output_sync(&output, &error) && finish(true));
    CHECK_TEXT(content("a"), "one 2");
    erase("a");
}

static void removes_the_staged_file_when_it_cannot_be_published(void) {
    CHECK(begin("a", true) && put("text") && !mkdir("a", 0777));
    CHECK(!finish(true));
    CHECK_CONTAINS(error.message, "cannot replace \"a\"");
    CHECK(!rmdir("a"));
}

static void stages_two_replacements_at_once(void) {
    static char other_names[sizeof names];
    aipc_output other;
    CHECK(begin("a", true) && !aipc_output_open(&other, "a", true, other_names, &error));
    CHECK(!aipc_output_finish(&other, true, &error) && put("last") && finish(true));
    CHECK_TEXT(content("a"), "last");
    erase("a");
}

static void takes_long_and_foreign_names_and_survives_chdir(void) {
    char longest[256] = "";
    memset(longest, 'n', AIPC_OS_SEPARATOR == '/' ? 255 : 100);
    const char *const paths[] = {longest, "\xC3\xA9\xE6\x97\xA5\xF0\x9F\x8F\xB9"};
    for (size_t i = 0; i < AIPC_COUNT(paths); i++) {
        CHECK(save(paths[i], "old") && begin(paths[i], false) && put("new"));
        CHECK(!mkdir("d", 0777) && !chdir("d") && finish(true) && !chdir("..") && !rmdir("d"));
        CHECK_TEXT(content(paths[i]), "new");
        erase(paths[i]);
    }
}

enum { PIECES = 2000 };
static uint8_t noise[1 << 20], copy[sizeof noise + 1];
static arrow_ipc_buffer pieces[PIECES];

/* Cuts noise into pieces that are empty, small or large. Returns their total size. */
static size_t make_pieces(void) {
    uint64_t seed = 7;
    size_t total = 0;
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (uint8_t)random_next(&seed);
    for (size_t i = 0; i < PIECES; i++) {
        pieces[i].size = i % 400 == 7 ? 100000 : i % 3 ? random_below(&seed, 200) : 0;
        pieces[i].data = pieces[i].size ? noise + total : NULL;
        total += pieces[i].size;
    }
    return total;
}

static int64_t position_of(FILE *stream) {
    int64_t at;
    bool moved;
    return aipc_stdio_measure(stream, &at, &moved) < 0 ? -1 : at;
}

static void writes_any_number_of_pieces(void) {
    size_t total = make_pieces();
    CHECK(begin("a", false) && !aipc_output_write(&output, NULL, 0, &error));
    CHECK(!aipc_output_write(&output, pieces, PIECES, &error) && finish(true));
    FILE *stream = fopen("a", "r+");
    if (!CHECK(stream)) return;
    aipc_stdio_binary(stream);
    CHECK_INT(fread(copy, 1, sizeof copy, stream), total);
    CHECK(!memcmp(copy, noise, total));
    CHECK_INT(position_of(stream), total);
    CHECK(aipc_stdio_seek(stream, 0, SEEK_SET) && aipc_stdio_sync(stream));
    CHECK(!aipc_stdio_seek(stream, -1, SEEK_SET));
    fclose(stream);
    erase("a");
}

#ifndef _WIN32 /* where files are not sparse unless asked */
static void reaches_past_4_gigabytes(void) {
    const int64_t far_away = (int64_t)5 << 30;
    aipc_file file;
    int64_t size;
    CHECK(save("a", "") && !aipc_output_resume(&output, "a", far_away, &error));
    CHECK(put("far") && finish(true));
    if (!CHECK(!aipc_file_open(&file, "a", &size, &error))) return;
    CHECK_INT(size, far_away + 3);
    CHECK_TEXT(read_at(&file, far_away + 1), "ar");
#ifdef HAS_POSIX
    FILE *stream = stream_of(dup((int)file.handle), "rb");
#else
    FILE *stream = fopen("a", "rb");
#endif
    CHECK(aipc_stdio_seek(stream, far_away, SEEK_SET) && getc(stream) == 'f');
    CHECK_INT(position_of(stream), far_away + 1);
    fclose(stream);
    aipc_file_close(&file);
    CHECK(save("a", "small"));
    CHECK_TEXT(content("a"), "small");
    erase("a");
}
#endif

#ifdef HAS_POSIX
static void follows_links(void) {
    CHECK(!mkdir("d", 0777) && !make_link("d/hop", "link") && !make_link("real", "d/hop"));
    CHECK(save("link", "made") && save("link", "replaced"));
    CHECK_TEXT(content("d/real"), "replaced");
    erase("d/real");
    CHECK(begin("link", true) && put("staged") && finish(true));
    CHECK_TEXT(content("d/real"), "staged");
    CHECK(!make_link("loop", "loop") && !begin("loop", false));
    erase("loop"), erase("link"), erase("d/hop"), erase("d/real");
    CHECK(!rmdir("d"));
}

static void keeps_permissions_and_owner(void) {
    aipc_os_facts facts = {0, false, 0, 0, 0};
    CHECK(save("a", "old") && !chmod("a", 0662));
    bool given_away = !chown("a", 12345, 54321);
    CHECK(begin("a", false) && aipc_os_describe(output.handle, &facts));
    CHECK(fcntl((int)output.handle, F_GETFD) & FD_CLOEXEC);
    CHECK_INT(facts.mode, 0662);
    CHECK(!given_away || (facts.owner == 12345 && facts.group == 54321));
    CHECK(finish(true));
    erase("a");
}

/* Runs a case in a process whose user or limits it may change. */
static void in_child(void (*test)(void)) {
    int status = -1;
    pid_t child = fork();
    if (!child) test(), fflush(stdout), _exit(check_failures != 0);
    CHECK(waitpid(child, &status, 0) == child && !status);
}

static void write_as_a_plain_user(void) {
    bool dropped = !chmod(".", 0777) && !setgid(12345) && !setuid(12345);
    aipc_os_facts facts = {0, false, 0, 0, 0};
    CHECK(begin("shared", false) && aipc_os_describe(output.handle, &facts) && finish(false));
    CHECK_INT(facts.mode, dropped && facts.group != 54321 ? 0622 : 0662);
    if (!geteuid()) return; /* a root that cannot become anyone else may write anything */
    CHECK(!begin("a", false));
    CHECK_TEXT(error.message, WORDING("cannot write \"a\": Permission denied"));
    CHECK(!mkdir("d", 0300) && save("d/a", "old") && begin("d/a", false));
    CHECK(!aipc_output_sync(&output, &error) && finish(true));
    CHECK(!chmod("d", 0500) && !begin("d/a", false) && !chmod("d", 0700));
    CHECK_TEXT(error.message,
               WORDING("cannot create a replacement for \"d/a\": Permission denied"));
    erase("d/a");
    CHECK(!rmdir("d"));
}

static void respects_permissions(void) {
    CHECK(save("a", "old") && !chmod("a", 0444) && save("shared", "") && !chmod("shared", 0662));
    if (chown("shared", 0, 54321)) CHECK(errno == EPERM || errno == EINVAL);
    in_child(write_as_a_plain_user);
    CHECK_TEXT(content("a"), "old");
    erase("a"), erase("shared");
}

static void write_past_the_size_limit(void) {
    struct rlimit limit = {1 << 16, 1 << 16};
    signal(SIGXFSZ, SIG_IGN);
    make_pieces();
    CHECK(!setrlimit(RLIMIT_FSIZE, &limit) && begin("a", false));
    CHECK_INT(aipc_output_write(&output, pieces, PIECES, &error), ARROW_IPC_IO);
    CHECK_TEXT(error.message, WORDING("cannot write \"a\": File too large"));
    CHECK(finish(false));
}

static void reports_a_failed_write_and_keeps_the_old_file(void) {
    CHECK(save("a", "old"));
    in_child(write_past_the_size_limit);
    CHECK_TEXT(content("a"), "old");
    erase("a");
}

static void refuses_impossible_names_and_sizes(void) {
    static char path[5000];
    aipc_handle directory = AIPC_OS_HERE;
    for (size_t size = 300; size < sizeof path; size *= 4) {
        CHECK(!aipc_os_locate((char *)memset(path, 'n', size), -1, &directory, names));
        CHECK_INT(errno, ENAMETOOLONG);
    }
    CHECK(!make_link("loop", "loop") && !aipc_os_locate("loop", -1, &directory, names));
    CHECK_INT(errno, ELOOP);
    CHECK(aipc_os_close(directory) && !begin("absent/", false));
    CHECK_CONTAINS(error.message, "Is a directory");
    CHECK(save("a", "old") && aipc_output_resume(&output, "a", -1, &error) && finish(false));
    CHECK_TEXT(content("a"), "old");
    erase("loop"), erase("a");
}

static void keeps_the_old_file_when_closing_fails(void) {
    CHECK(save("a", "old") && begin("a", false) && put("new") && aipc_os_close(output.handle));
    CHECK_INT(aipc_output_sync(&output, &error), ARROW_IPC_IO);
    CHECK_CONTAINS(error.message, "cannot sync \"a\"");
    CHECK(!finish(true));
    CHECK_CONTAINS(error.message, "cannot finish writing \"a\"");
    CHECK_TEXT(content("a"), "old");
    erase("a");
}

static void reports_a_name_that_cannot_be_synced(void) {
    CHECK(begin("a", false) && aipc_os_close(output.directory));
    CHECK_INT(aipc_output_sync(&output, NULL), ARROW_IPC_IO);
    CHECK(finish(true));
    erase("a");
}

static void write_to_redirected_output(void) {
    int saved = dup(1), file = open("a", O_WRONLY | O_APPEND);
    bool saved_both =
        dup2(file, 1) == 1 && save("/dev/stdout", "two ") && save("/dev/fd/1", "three");
    CHECK(dup2(saved, 1) == 1 && saved_both);
    CHECK(dup2(file, 2) == 2 && save("/dev/stderr", " four") && save("/proc/self/fd/2", "!"));
}

static void writes_to_a_redirection_in_place(void) {
    CHECK(save("a", "one "));
    in_child(write_to_redirected_output);
    CHECK_TEXT(content("a"), "one two three four!");
    CHECK(!begin("/dev/fd/1x", false) && !begin("/dev/fd/", false));
    erase("a");
}

static void ignore_signal(int number) { signal(number, ignore_signal); }

/* Signals cut the writes short while the pipe is full. */
static void write_pipe_under_signals(void) {
    struct itimerval often = {{0, 2000}, {0, 2000}};
    ignore_signal(SIGALRM);
    CHECK(!setitimer(ITIMER_REAL, &often, NULL) && begin("pipe", true));
    CHECK(!aipc_output_write(&output, pieces, PIECES, &error));
    CHECK(!aipc_output_sync(&output, &error) && finish(true));
}

static void passes_through_a_pipe(void) {
    size_t total = make_pieces(), size = 0, got = 1;
    int status = -1;
    int64_t stated = 0;
    aipc_file file;
    if (!CHECK(!mkfifo("pipe", 0600))) return;
    pid_t child = fork();
    if (!child) write_pipe_under_signals(), _exit(check_failures != 0);
    CHECK(!aipc_file_open(&file, "pipe", &stated, &error) && stated == -1);
    CHECK(!aipc_file_map(&file, 1));
    for (; got && !aipc_file_read(&file, -1, copy + size, 4096, &got, &error); size += got)
        if (size < 40000) poll(NULL, 0, 3);
    CHECK(size == total && !memcmp(copy, noise, total));
    CHECK(waitpid(child, &status, 0) == child && !status);
    FILE *stream = stream_of((int)file.handle, "rb");
    CHECK_INT(position_of(stream), -1);
    fclose(stream);
    erase("pipe");
}
#endif

static char scratch[64];

static void leaves_no_temporary_file(void) { CHECK(!chdir("..") && !rmdir(scratch)); }

static bool enter_scratch_directory(void) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        snprintf(scratch, sizeof scratch, "test_files.%d.tmp", attempt);
        if (!mkdir(scratch, 0777)) return !chdir(scratch);
    }
    return false;
}

int main(void) {
    if (!enter_scratch_directory()) return perror("scratch directory"), 1;
    RUN(reads_in_order_at_offsets_and_mapped);
    RUN(names_the_path_and_the_cause);
    RUN(writes_a_new_file_in_place);
    RUN(stages_a_new_file_on_request);
    RUN(replaces_only_at_the_end_even_while_read);
    RUN(publishes_early_and_writes_on);
    RUN(removes_the_staged_file_when_it_cannot_be_published);
    RUN(stages_two_replacements_at_once);
    RUN(takes_long_and_foreign_names_and_survives_chdir);
    RUN(writes_any_number_of_pieces);
#ifndef _WIN32
    RUN(reaches_past_4_gigabytes);
#endif
#ifdef HAS_POSIX
    RUN(follows_links);
    RUN(keeps_permissions_and_owner);
    RUN(respects_permissions);
    RUN(reports_a_failed_write_and_keeps_the_old_file);
    RUN(refuses_impossible_names_and_sizes);
    RUN(keeps_the_old_file_when_closing_fails);
    RUN(reports_a_name_that_cannot_be_synced);
    RUN(writes_to_a_redirection_in_place);
    RUN(passes_through_a_pipe);
#endif
    RUN(leaves_no_temporary_file);
    return check_summary();
}
