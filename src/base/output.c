#include "base/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { NEW_FILE_MODE = 0666, NEW_FOLDER_MODE = 0777 };
#define STREAM_NAME "stream"
#define METADATA_NAME "metadata"

static char *provisional_name(const struct output *out) {
    return format_string("%s.%d.part", out->target, (int)getpid());
}

// A file is given a name through /proc, which needs no privilege.
static int open_unnamed(struct output *out) {
    SCOPED(free_string) char *folder = format_string("%s", out->target);
    if (access("/proc/self/fd", X_OK) == 0) {
        int fd = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
        if (fd >= 0)
            return fd;
    }
    char *name = provisional_name(out);
    int fd = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (fd >= 0)
        out->provisional = name;
    else
        free(name);
    return fd;
}

static int open_path(struct output *out, const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC); // a device or a pipe is not ours to replace
    char *resolved = realpath(path, NULL);
    out->target = resolved ? resolved : format_string("%s", path);
    return open_unnamed(out);
}

static bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

void output_style(struct output *out, enum text_style style) {
    if (out->has_colour)
        buffer_printf(&out->bytes, "\033[%dm", style);
}

static void start_encoder(struct output *out) {
    struct text stem;
    enum compression compression = compression_of_name(out->name, &stem);
    codec_close(out->encoder);
    out->encoder =
        compression == COMPRESSION_NONE || out->is_folder ? NULL : encoder_open(compression);
}

bool output_open(struct output *out, const char *path, struct error *err) {
    bool is_stdout = strcmp(path, "-") == 0;
    *out = (struct output){.name = is_stdout ? "standard output" : path};
    out->fd = is_stdout ? dup(STDOUT_FILENO) : open_path(out, path);
    if (out->fd < 0)
        out->failure = errno;
    out->is_terminal = isatty(out->fd);
    out->has_colour = out->is_terminal && wants_colour();
    start_encoder(out);
    return output_ok(out, err);
}

static int is_foreign(const struct dirent *entry) {
    struct text name = text_of(entry->d_name);
    return !text_is(name, ".") && !text_is(name, "..") && !text_is(name, STREAM_NAME) &&
           !text_is(name, METADATA_NAME);
}

bool output_open_folder(struct output *out, const char *path, struct error *err) {
    *out = (struct output){.name = path, .fd = -1, .is_folder = true};
    struct dirent **entries = NULL;
    int others = scandir(path, &entries, is_foreign, NULL);
    if (strcmp(path, "-") == 0 || (others < 0 && errno == ENOTDIR))
        return fail(err, "%s: this format is written as a folder", path);
    for (int i = 0; i < others; i++)
        free(entries[i]);
    free(entries);
    if (others > 0)
        return fail(err, "%s: the folder has other files in it", path);
    out->target = others == 0 ? realpath(path, NULL) : NULL;
    if (!out->target)
        out->target =
            format_string("%.*s", (int)(strlen(path) - text_ends_with(text_of(path), "/")), path);
    if ((out->fd = open_unnamed(out)) < 0)
        out->failure = errno;
    return output_ok(out, err);
}

void output_start_over(struct output *out) {
    if (!output_is_provisional(out))
        return;
    out->bytes.count = 0;
    if (ftruncate(out->fd, 0) != 0 || lseek(out->fd, 0, SEEK_SET) != 0)
        out->failure = errno;
    start_encoder(out);
}

static void write_out(struct output *out, const char *bytes, size_t size) {
    if (!out->failure && !write_all(out->fd, bytes, size))
        out->failure = errno;
}

static void compress_out(struct output *out, bool last) {
    struct codec_flow flow = {.in = buffer_text(&out->bytes)};
    for (bool done = !last && flow.in.size == 0; !done;) {
        flow.out = buffer_room(&out->packed, OUTPUT_BUFFER);
        flow.room = OUTPUT_BUFFER;
        done = encoder_step(out->encoder, &flow, last);
        write_out(out, out->packed.at, OUTPUT_BUFFER - flow.room);
    }
}

void output_flush(struct output *out) {
    if (!out->name)
        return;
    if (out->encoder)
        compress_out(out, false);
    else
        write_out(out, out->bytes.at, out->bytes.count);
    out->bytes.count = 0;
}

bool output_ok(const struct output *out, struct error *err) {
    return !out->failure || fail(err, "%s: cannot write: %s", out->name, strerror(out->failure));
}

static void remove_folder(const char *folder) {
    int failure = errno;
    SCOPED(free_string)
    char *stream = format_string("%s/" STREAM_NAME, folder),
         *metadata = format_string("%s/" METADATA_NAME, folder);
    unlink(stream);
    unlink(metadata);
    rmdir(folder);
    errno = failure;
}

static bool write_new_file(const char *path, struct text bytes) {
    int fd = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (fd < 0)
        return false;
    bool is_written = write_all(fd, bytes.at, bytes.size);
    return close(fd) == 0 && is_written;
}

static bool move_folder_into_place(const struct output *out) {
    SCOPED(free_string) char *folder = format_string("%s.folder", out->provisional);
    SCOPED(free_string)
    char *stream = format_string("%s/" STREAM_NAME, folder),
         *metadata = format_string("%s/" METADATA_NAME, folder);
    bool is_ready = mkdir(folder, NEW_FOLDER_MODE) == 0 && rename(out->provisional, stream) == 0 &&
                    write_new_file(metadata, buffer_text(&out->metadata));
    if (is_ready)
        remove_folder(out->target);
    if (is_ready && rename(folder, out->target) == 0)
        return true;
    remove_folder(folder);
    return false;
}

// A link cannot replace a file, so the way to the target is by a rename.
static bool move_into_place(struct output *out) {
    if (!out->provisional) {
        SCOPED(free_string) char *unnamed = format_string("/proc/self/fd/%d", out->fd);
        out->provisional = provisional_name(out);
        if (linkat(AT_FDCWD, unnamed, AT_FDCWD, out->provisional, AT_SYMLINK_FOLLOW) != 0)
            return false;
    }
    int fd = out->fd;
    out->fd = -1;
    if (close(fd) != 0 || (out->is_folder ? !move_folder_into_place(out)
                                          : rename(out->provisional, out->target) != 0))
        return false;
    free(out->provisional);
    out->provisional = NULL;
    return true;
}

bool output_finish(struct output *out, struct error *err) {
    output_flush(out);
    if (out->encoder)
        compress_out(out, true);
    if (!out->failure && out->target && !move_into_place(out))
        out->failure = errno;
    return output_ok(out, err);
}

void output_deinit(struct output *out) {
    if (out->name && out->fd >= 0)
        close(out->fd);
    if (out->provisional)
        unlink(out->provisional);
    free(out->provisional);
    free(out->target);
    codec_close(out->encoder);
    buffer_deinit(&out->packed);
    buffer_deinit(&out->bytes);
    buffer_deinit(&out->metadata);
    *out = (struct output){0};
}
