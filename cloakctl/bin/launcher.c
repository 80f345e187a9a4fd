/* `cloakctl`, where there was a compiler: cloakctl/cli/hot.py without the interpreter's start.
 *
 * It hands its arguments to a live keeper, in the frames of cloakctl/wire.py, and prints the answer. For anything
 * else it becomes `cloakctl-py`, which lies beside it. hatch_build.py defines VERSION and the lists of words.
 */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#define PYTHON_LAUNCHER "cloakctl-py"
#define HEADER_BYTES 5
#define SILENCE_SECONDS 10.0
#define BEAT_SECONDS 1.0
#define MAX_TEXT_BYTES (20 << 20) /* Python refuses more. */
#define SMALL_BATCH_BYTES (1 << 20)
#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})
#define OUTPUT_FLAGS "--json", "--toon", "--verbose"

static char **arguments;
static int keeper = -1;
static int accepted; /* After the keeper's first beat, the call must not be sent again. */
static volatile sig_atomic_t interrupted;

static int own_path(char *path) {
#ifdef __APPLE__
    char given[PATH_MAX];
    uint32_t size = sizeof given;
    return !_NSGetExecutablePath(given, &size) && realpath(given, path);
#else
    return realpath("/proc/self/exe", path) != NULL;
#endif
}

/* `failure` tells it to word an error, and not to make the call. */
static _Noreturn void run_python(const char *failure) {
    char path[PATH_MAX + sizeof PYTHON_LAUNCHER];
    if (keeper >= 0) close(keeper);
    if (interrupted) failure = "interrupted";
    if (failure) setenv("_CLOAKCTL_FAILURE", failure, 1);
    if (own_path(path)) {
        strcpy(strrchr(path, '/') + 1, PYTHON_LAUNCHER);
        execv(path, arguments);
    }
    execvp(PYTHON_LAUNCHER, arguments);
    puts("{\"error\":\"" PYTHON_LAUNCHER " or its Python is missing.\",\"code\":\"not_found\","
         "\"hint\":\"Install cloakctl again. Link to the command, and do not copy it.\"}");
    exit(1);
}

static _Noreturn void give_up(void) {
    int timed_out = errno == EAGAIN || errno == EWOULDBLOCK;
    run_python(timed_out ? "silent" : accepted ? "died" : NULL);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static int is_among(const char *word, const char *const *words) {
    while (*words && strcmp(word, *words)) words++;
    return *words != NULL;
}

/* The second word, if this may be a keeper's call. */
static const char *profile_name(void) {
    const char *words[2];
    int found = 0;
    for (char **word = arguments + 1; *word && found < 2; word++)
        if (!IS_AMONG(*word, OUTPUT_FLAGS)) words[found++] = *word;
    if (found < 2 || words[0][0] == '-' || IS_AMONG(words[0], PYTHON_VERBS) || strchr(words[1], '/')) return NULL;
    return getenv("CLOAKCTL_SERVER") ? NULL : words[1];
}

static struct timeval silence_limit(void) {
    double seconds = SILENCE_SECONDS;
    for (char **word = arguments + 1; *word && word[1]; word++)
        if (!strcmp(*word, "--timeout")) {
            double given = strtod(word[1], NULL);
            if (given > 0 && given < seconds) seconds = given;
            break;
        }
    seconds += 2 * BEAT_SECONDS;
    return (struct timeval){(time_t)seconds, (suseconds_t)((seconds - (time_t)seconds) * 1e6)};
}

/* Links, which may lead to another home's keeper, are left to Python. So are homes that must be expanded. */
static int connect_to(const char *profile) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval limit = silence_limit();
    struct stat found;
    const char *home = variable("CLOAKCTL_HOME"), *folder = *home ? "" : "/.cloakctl";
    size_t length = snprintf(address.sun_path, sizeof address.sun_path, "%s%s/runtime/%s.sock",
                             *home ? home : variable("HOME"), folder, profile);
    if (length >= sizeof address.sun_path || address.sun_path[0] != '/' || strstr(address.sun_path, "/../")) return 0;
    if (lstat(address.sun_path, &found) || !S_ISSOCK(found.st_mode)) return 0;
    if (found.st_nlink > 1 || found.st_uid != geteuid()) return 0;
    keeper = socket(AF_UNIX, SOCK_STREAM, 0);
    return keeper > STDERR_FILENO && !setsockopt(keeper, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) &&
           !setsockopt(keeper, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) &&
           !connect(keeper, (struct sockaddr *)&address, sizeof address);
}

static int reads_stdin(void) {
    int words = 0;
    for (char **word = arguments + 1; *word; word++) {
        if (IS_AMONG(*word, OUTPUT_FLAGS)) continue;
        if (++words == 1 ? !IS_AMONG(*word, STDIN_VERBS) : words > 2 && !IS_AMONG(*word, STDIN_FLAGS)) return 0;
    }
    return 1;
}

#ifdef MFD_CLOEXEC
static _Noreturn void fail_to_read(void) {
    puts("{\"error\":\"Standard input could not be read, so nothing was run.\",\"code\":\"usage\","
         "\"hint\":\"Save the commands to a file, and redirect from that.\"}");
    exit(2);
}

/* As one more argument, a JSON string. A copy in memory takes its place, in case Python has to read it again. */
static void add_stdin(FILE *stream) {
    static unsigned char text[SMALL_BATCH_BYTES];
    int copy = isatty(STDIN_FILENO) ? -1 : memfd_create("batch", 0);
    size_t size = 0;
    ssize_t got = 0;
    if (copy < 0) run_python(NULL);
    fcntl(STDIN_FILENO, F_SETFL, fcntl(STDIN_FILENO, F_GETFL) & ~O_NONBLOCK);
    while (size <= MAX_TEXT_BYTES && !interrupted && (got = read(STDIN_FILENO, text, sizeof text)) > 0) {
        if (write(copy, text, got) != got) fail_to_read();
        size += got;
    }
    if (interrupted) run_python(NULL);
    if (got < 0 || dup2(copy, STDIN_FILENO) < 0 || lseek(copy, 0, SEEK_SET)) fail_to_read();
    if (size >= sizeof text || pread(copy, text, size, 0) != (ssize_t)size) run_python(NULL);
    if (text[0] >= 0x80) run_python(NULL); /* It may be a byte order mark. */
    fprintf(stream, "%c\"", 0);
    for (unsigned char *at = text; at < text + size; at++)
        fprintf(stream, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    fputc('"', stream);
}
#else
static void add_stdin(FILE *stream) { run_python(NULL); }
#endif

static void send_call(void) {
    char cwd[PATH_MAX], *frame;
    size_t size;
    FILE *stream = open_memstream(&frame, &size);
    if (!stream || !getcwd(cwd, sizeof cwd)) run_python(NULL);
    fprintf(stream, "A....%s%c%s%c%s%c%s", VERSION, 0, cwd, 0, variable("CLOAKCTL_TAB"), 0, variable("CLOAKCTL_OWNER"));
    for (char **word = arguments + 1; *word; word++) fprintf(stream, "%c%s", 0, *word);
    if (reads_stdin()) add_stdin(stream);
    if (fclose(stream)) run_python(NULL);
    for (int place = 1; place < HEADER_BYTES; place++) frame[place] = (size - HEADER_BYTES) >> 8 * (4 - place);
    for (ssize_t sent; size; frame += sent, size -= sent)
        if ((sent = write(keeper, frame, size)) < 0 || interrupted) give_up();
}

static void receive(unsigned char *into, size_t size) {
    while (size) {
        errno = 0;
        ssize_t got = interrupted ? 0 : read(keeper, into, size);
        if (got > 0) into += got, size -= got;
        else if (errno != EINTR) give_up(); /* Ctrl-Z and `fg` interrupt a read too. */
    }
}

/* A reader that has left, such as `head`, is no failure. */
static void print(int descriptor, const unsigned char *text, size_t size) {
    while (size) {
        ssize_t written = write(descriptor, text, size);
        if (interrupted) {
            interrupted = 0;
            run_python("printing");
        }
        if (written >= 0) text += written, size -= written;
        else if (errno == EPIPE) return;
        else if (errno == EAGAIN) poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR) {
            fprintf(stderr, "error: The command ran, but its output could not be written: %s.\n"
                            "help: Send the output somewhere else.\n", strerror(errno));
            exit(1);
        }
    }
}

static void note_interrupt(int number) { interrupted = number; }

int main(int count, char **words) {
    arguments = words;
    const char *profile = count > 2 ? profile_name() : NULL;
    if (!profile || !connect_to(profile)) run_python(NULL);
    signal(SIGPIPE, SIG_IGN);
    if (signal(SIGINT, SIG_IGN) != SIG_IGN) /* A shell's background job goes on ignoring it. */
        sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    send_call();

    unsigned char header[HEADER_BYTES];
    for (receive(header, sizeof header); header[0] == 'B'; receive(header, sizeof header)) accepted = 1;
    size_t size = (size_t)header[1] << 24 | header[2] << 16 | header[3] << 8 | header[4];
    unsigned char *answer = header[0] == 'P' && size >= 2 ? malloc(size) : NULL;
    if (!answer) run_python(accepted ? "died" : NULL);
    receive(answer, size);
    print(answer[1], answer + 2, size - 2);
    return answer[0];
}
