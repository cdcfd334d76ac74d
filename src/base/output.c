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

static void start_encoder(struct output *out) {
    struct text stem;
    enum compression compression = compression_of_name(out->name, &stem);
    out->encoder = compression == COMPRESSION_NONE ? NULL : encoder_open(compression);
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

struct output *output_member(struct output *folder, const char *name) {
    vec_each (member, &folder->members)
        if (strcmp(member->member_name, name) == 0)
            return member;
    return NULL;
}

static bool has_other_files(struct output *folder) {
    DIR *entries = opendir(folder->target);
    if (!entries)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(entries)))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !output_member(folder, entry->d_name))
            break;
    closedir(entries);
    return entry;
}

// Until the end, it is beside the folder if that is not there yet.
static void open_member(struct output *member, const char *folder) {
    member->target =
        format_string("%s%c%s", folder, access(folder, F_OK) == 0 ? '/' : '.', member->member_name);
    if ((member->fd = open_unnamed(member)) < 0)
        member->failure = errno;
}

bool output_open_folder(struct output *out, const char *path, struct text names,
                        struct error *err) {
    *out = (struct output){.name = path, .fd = -1};
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)))
        return fail(err, "%s: this format is written as a folder", path);
    int size = (int)strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    out->target = realpath(path, NULL) ?: format_string("%.*s", size, path);
    buffer_add_text(&out->member_names, names);
    for (size_t at = 0; at < names.size; at += strlen(names.at + at) + 1)
        *vec_add(&out->members) =
            (struct output){.name = path, .member_name = out->member_names.at + at, .fd = -1};
    if (has_other_files(out))
        return fail(err, "%s: the folder has other files in it", path);
    vec_each (member, &out->members)
        open_member(member, out->target);
    return output_ok(out, err);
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

void output_take(struct output *out, struct buffer *bytes) {
    if (out->name && !out->encoder && bytes->count >= OUTPUT_BUFFER / 8) {
        output_flush(out);
        write_out(out, bytes->at, bytes->count);
    } else {
        buffer_add_text(&out->bytes, buffer_text(bytes));
        output_drain(out);
    }
    bytes->count = 0;
}

bool output_ok(const struct output *out, struct error *err) {
    int failure = out->failure;
    vec_each (member, &out->members)
        failure = failure ?: member->failure;
    return !failure || fail(err, "%s: cannot write: %s", out->name, strerror(failure));
}

// A link cannot replace a file, so the way there is by a rename.
static bool move_file(struct output *out, const char *path) {
    if (!out->provisional) {
        out->provisional = provisional_name(out);
        if (!link_unnamed_file(out->fd, AT_FDCWD, out->provisional))
            return false;
    }
    int fd = out->fd;
    out->fd = -1;
    if (close(fd) != 0 || rename(out->provisional, path) != 0)
        return false;
    free(out->provisional);
    out->provisional = NULL;
    return true;
}

static void remove_folder(const struct output *out, const char *folder) {
    int failure = errno;
    vec_each (member, &out->members) {
        SCOPED(free_string) char *path = format_string("%s/%s", folder, member->member_name);
        unlink(path);
    }
    rmdir(folder);
    errno = failure;
}

static bool move_members(struct output *out, const char *folder) {
    vec_each (member, &out->members) {
        SCOPED(free_string) char *path = format_string("%s/%s", folder, member->member_name);
        if (!move_file(member, path))
            return false;
    }
    return true;
}

// A new folder appears in one step. One that is there already stays, with its owner and its mode.
static bool move_folder(struct output *out) {
    if (access(out->target, F_OK) == 0)
        return move_members(out, out->target);
    SCOPED(free_string) char *folder = provisional_name(out);
    if (mkdir(folder, NEW_FOLDER_MODE) != 0)
        return false;
    if (move_members(out, folder) && rename(folder, out->target) == 0)
        return true;
    remove_folder(out, folder);
    return false;
}

bool output_finish(struct output *out, struct error *err) {
    vec_each (member, &out->members)
        output_flush(member);
    output_flush(out);
    if (out->encoder)
        compress_out(out, true);
    if (output_ok(out, err) && out->target &&
        !(out->members.count ? move_folder(out) : move_file(out, out->target)))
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
    vec_each (member, &out->members)
        output_deinit(member);
    vec_deinit(&out->members);
    buffer_deinit(&out->member_names);
    *out = (struct output){0};
}
