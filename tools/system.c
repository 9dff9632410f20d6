/* No _POSIX_C_SOURCE: macOS and the BSDs show everything unless it is defined. */
#define _GNU_SOURCE /* NOLINT: the name is the system's */
#define _FILE_OFFSET_BITS 64
#include "system.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { USUAL_WIDTH = 80 };

static volatile sig_atomic_t pending_signal;
static void (*volatile interrupt_clean_up)(void);

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#include <shellapi.h>

static HANDLE handle_of(FILE *stream) { return (HANDLE)_get_osfhandle(_fileno(stream)); }

static void allow_escapes(FILE *stream) {
    const DWORD virtual_terminal_processing = 4;
    DWORD mode;
    if (GetConsoleMode(handle_of(stream), &mode))
        SetConsoleMode(handle_of(stream), mode | virtual_terminal_processing);
}

char **system_start(int *count, char **arguments) {
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    SetConsoleOutputCP(CP_UTF8);
    allow_escapes(stdout);
    allow_escapes(stderr);
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), count);
    arguments = wide ? calloc((size_t)*count + 1, sizeof *arguments) : NULL;
    for (int i = 0; arguments && i < *count; i++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);
        if (!(arguments[i] = malloc((size_t)size))) return NULL;
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, arguments[i], size, NULL, NULL);
    }
    return arguments;
}

int terminal_width(FILE *stream) {
    CONSOLE_SCREEN_BUFFER_INFO console;
    if (!GetConsoleScreenBufferInfo(handle_of(stream), &console)) return 0;
    return console.srWindow.Right - console.srWindow.Left + 1;
}

bool would_wait(FILE *stream) {
    DWORD ready;
    return PeekNamedPipe(handle_of(stream), NULL, 0, NULL, &ready, NULL) && !ready;
}

bool adopt_pipe(const char *) { return false; }

int64_t file_size(const char *) { return -1; }

bool same_file(const char *a, const char *b) { return !_stricmp(a, b); }

double seconds_now(void) { return (double)clock() / CLOCKS_PER_SEC; }

void survive_closed_pipe(void) {}

static void note_signal(int number) { pending_signal = number; }

static void defer_signal(int number) {
    if (signal(number, note_signal) == SIG_IGN) signal(number, SIG_IGN);
}

#else
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

char **system_start(int *, char **arguments) {
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is a failed write, with its clean-up */
    return arguments;
}

int terminal_width(FILE *stream) {
    struct winsize size;
    if (!isatty(fileno(stream))) return 0;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) || !size.ws_col ? USUAL_WIDTH : size.ws_col;
}

bool would_wait(FILE *stream) {
    struct pollfd source = {.fd = fileno(stream), .events = POLLIN};
    return poll(&source, 1, 0) == 0;
}

bool adopt_pipe(const char *path) {
    struct stat facts = {0}; /* MemorySanitizer does not see stat64 fill it */
    return !stat(path, &facts) && S_ISFIFO(facts.st_mode) && freopen(path, "rb", stdin);
}

int64_t file_size(const char *path) {
    struct stat facts = {0};
    return !stat(path, &facts) && S_ISREG(facts.st_mode) ? facts.st_size : -1;
}

bool same_file(const char *a, const char *b) {
    struct stat first = {0}, second = {0};
    return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void survive_closed_pipe(void) { signal(SIGPIPE, SIG_IGN); }

/* Closing standard input ends a read that waits on it; the alarm ends any other wait. */
static void note_signal(int number) {
    void (*clean_up)(void) = interrupt_clean_up;
    pending_signal = number;
    if (clean_up) clean_up();
    signal(number, SIG_DFL);
    if (clean_up) raise(number);
    close(STDIN_FILENO);
    alarm(5);
}

/* No second signal may come between the first and its clean-up. */
static void defer_signal(int number) {
    struct sigaction action = {0};
    if (sigaction(number, NULL, &action) || action.sa_handler == SIG_IGN) return;
    action = (struct sigaction){.sa_handler = note_signal};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}
#endif

#if defined(__linux__) && !defined(__ANDROID__)
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/vfs.h>

/* ext4 otherwise accounts for each block as it is written. Btrfs would stop compressing. */
void reserve_blocks(int file, int64_t at, size_t size) {
    enum { EXT4 = 0xEF53, LEAST = 256 << 10 };
    struct statfs system = {0};
    if (size >= LEAST && !fstatfs(file, &system) && system.f_type == EXT4)
        fallocate(file, FALLOC_FL_KEEP_SIZE, at, (off_t)size);
}

/* Those of the whole system, running or ready to. */
static long runnable_threads(void) {
    char text[128] = {0};
    int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    if (file < 0) return LONG_MAX;
    char *count = read(file, text, sizeof text - 1) > 0 ? strchr(text, '/') : NULL;
    close(file);
    while (count && count > text && count[-1] != ' ') count--;
    return count ? strtol(count, NULL, 10) : LONG_MAX;
}

/* A new thread may wait on its parent's core for milliseconds while another is idle. On a busy
 * core it would wait longer still, and hold up the process. */
void spread_threads(const void *handles, int count) {
    cpu_set_t allowed = {0};
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) ||
        runnable_threads() > CPU_COUNT(&allowed))
        return;
    cpu_set_t others = allowed;
    CPU_CLR(here, &others);
    for (const pthread_t *thread = handles; count--; thread++)
        if (!pthread_setaffinity_np(*thread, sizeof others, &others))
            pthread_setaffinity_np(*thread, sizeof allowed, &allowed);
}
#else
void spread_threads(const void *, int) {}
void reserve_blocks(int, int64_t, size_t) {}
#endif

void defer_interrupts(void) {
    defer_signal(SIGINT);
    defer_signal(SIGTERM);
#ifdef SIGHUP
    defer_signal(SIGHUP);
#endif
}

void clean_up_on_interrupt(void (*clean_up)(void)) { interrupt_clean_up = clean_up; }

bool interrupted(void) { return pending_signal != 0; }

void obey_interrupts(void) {
    if (!pending_signal) return;
    signal(pending_signal, SIG_DFL);
    raise(pending_signal);
}
