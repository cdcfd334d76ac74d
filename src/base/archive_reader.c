// Unpacks an archive with libarchive. That is loaded only here: with the XML and Unicode libraries
// that it needs, it would triple the start-up time of every command.
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>

#include "base/archive.h"
#include "base/file.h"
#include "base/input.h"

#define LIBRARY "libarchive.so.13"
#define MAX_NAMES_SIZE (64 * MIB)
#define ZEROS_AT_ONCE MIB

enum { MAX_ENTRIES = 1 << 18, MAX_NAME_SIZE = 4096, MAX_PROBLEMS = 20 };
enum { TAR_MAGIC_AT = 257, TAR_MAGIC_SIZE = 8 };

// The library.

// clang-format off
#define EACH_FUNCTION(apply)                                                                       \
    apply(read_new) apply(read_free) apply(read_support_format_tar) apply(read_support_format_zip) \
    apply(read_support_filter_xz) apply(read_support_filter_bzip2) apply(read_set_seek_callback)   \
    apply(read_open) apply(read_next_header) apply(read_data_block) apply(error_string)            \
    apply(entry_pathname) apply(entry_filetype) apply(entry_hardlink) apply(entry_symlink)         \
    apply(entry_size)
// clang-format on
#define DECLARE(name) __typeof__(archive_##name) *name;
#define LOAD(name) &&(u->lib.name = dlsym(library, "archive_" #name))

enum wrapping {
    NO_ARCHIVE,
    ZIP,
    TAR,
    PERHAPS_TAR, // in a compression that only the library has
};

struct link {
    char *name, *target;
};

struct unpacking {
    struct {
        EACH_FUNCTION(DECLARE)
    } lib;
    struct unpacked_archive *to;
    struct input *in;
    struct archive *reader;
    VEC(struct link) links;
    size_t entries, names_size;
    bool is_over_limit;
    bool has_given_up; // the library, at the data of an entry
};

static bool load_library(struct unpacking *u, struct error *err) {
    void *library = dlopen(LIBRARY, RTLD_NOW); // it stays loaded
    return (library EACH_FUNCTION(LOAD)) ||
           fail(err, "%s: reading an archive needs libarchive: %s", u->in->name, dlerror());
}

// The bytes go through `input`, which has gzip and zstd with their limits and messages.
static la_ssize_t give_bytes(struct archive *reader, void *input, const void **bytes) {
    (void)reader;
    input_fill(input, 1);
    struct text window = input_window(input);
    input_consume(input, window.size);
    *bytes = window.at;
    return (la_ssize_t)window.size;
}

static la_int64_t seek(struct archive *reader, void *input, la_int64_t offset, int whence) {
    (void)reader;
    struct input *in = input;
    uint64_t from = whence == SEEK_SET ? 0 : whence == SEEK_END ? in->size : input_offset(in);
    return input_seek(in, from + offset) ? (la_int64_t)input_offset(in) : ARCHIVE_FATAL;
}

// Entries.

static void add_problem(struct unpacking *u, const char *name, const char *cause) {
    if (u->to->problems.count < MAX_PROBLEMS)
        *vec_add(&u->to->problems) = format_string("%s%s%s: %.*s", u->to->path, *name ? "/" : "",
                                                   name, (int)strcspn(cause, "\n"), cause);
}

// A fault of the bytes is the cause of whatever the library then finds.
static void add_librarys_problem(struct unpacking *u, const char *name) {
    add_problem(u, name,
                u->in->problem.failed ? u->in->problem.message
                                     : u->lib.error_string(u->reader) ?: "it is cut short or damaged");
    u->in->problem = (struct error){0};
}

// False if that is too much.
static bool spend(struct unpacking *u, const char *name, uint64_t size) {
    struct unpacked_archive *to = u->to;
    to->packed_size = MAX(u->in->size, u->in->position); // a pipe has no size
    to->unpacked_size += MIN(size, INT64_MAX);
    if (!u->is_over_limit && is_unpacked_too_far(to->unpacked_size, to->packed_size)) {
        add_problem(u, name, UNPACKED_TOO_FAR);
        u->is_over_limit = true;
    }
    return !u->is_over_limit;
}

// A sparse file has holes.
static bool add_zeros(struct unpacking *u, struct archive_member *member, la_int64_t until) {
    uint64_t left = until > 0 ? (uint64_t)until - MIN(member->size, (uint64_t)until) : 0;
    if (!spend(u, member->name, left))
        return false;
    member->size += left;
    for (size_t step; (step = MIN(left, ZEROS_AT_ONCE)); left -= step)
        memset(spool_extend(&u->to->bytes, step), 0, step);
    return true;
}

// What comes before damage is kept. Gives the library's last status.
static int add_file(struct unpacking *u, const char *name) {
    struct archive_member *member = vec_add(&u->to->members);
    *member = (struct archive_member){format_string("%s", name), spool_size(&u->to->bytes)};
    for (;;) {
        const void *bytes = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        int status = u->lib.read_data_block(u->reader, &bytes, &size, &offset);
        if (status < ARCHIVE_WARN)
            size = offset = 0;
        if (!add_zeros(u, member, offset) || !spend(u, name, size))
            return ARCHIVE_FATAL;
        spool_append(&u->to->bytes, bytes, size);
        member->size += size;
        if (status < ARCHIVE_OK)
            add_librarys_problem(u, name);
        u->has_given_up = status == ARCHIVE_FATAL;
        if (status != ARCHIVE_OK || u->to->bytes.failure)
            return status;
    }
}

// macOS puts a file's attributes in these.
static bool is_of_finder(const char *name) {
    return text_starts_with(text_of(basename(name)), "._") ||
           text_starts_with(text_of(name), "__MACOSX/");
}

static int add_entry(struct unpacking *u, struct archive_entry *entry) {
    SCOPED(free_string) char *name = archive_plain_name(u->lib.entry_pathname(entry) ?: "");
    const char *hard = u->lib.entry_hardlink(entry), *soft = u->lib.entry_symlink(entry);
    if (!*name || strlen(name) > MAX_NAME_SIZE) {
        free(name);
        name = format_string("entry %zu", u->entries);
    }
    u->names_size += strlen(name) + strlen(hard ?: soft ?: "");
    if (++u->entries > MAX_ENTRIES || u->names_size > MAX_NAMES_SIZE) {
        add_problem(u, "", "it has over 262,144 entries or 64 MiB of names; the rest are left out");
        return ARCHIVE_FATAL;
    }
    if (!is_of_finder(name) && !hard && u->lib.entry_filetype(entry) == AE_IFREG)
        return add_file(u, name);
    if (!is_of_finder(name) && (hard || (soft && *soft != '/')))
        *vec_add(&u->links) = (struct link){
            format_string("%s", name), format_string("%s/%s%s%s", u->to->path, hard ? "" : name,
                                                     hard ? "" : "/../", hard ?: soft)};
    return spend(u, name, MAX(u->lib.entry_size(entry), 0)) ? ARCHIVE_OK : ARCHIVE_FATAL;
}

// The library would start a program for a compression that it was built without.
static bool start_reader(struct unpacking *u, enum wrapping wrapping, bool may_seek) {
    u->reader = u->lib.read_new();
    if (!u->reader)
        out_of_memory();
    (wrapping == ZIP ? u->lib.read_support_format_zip : u->lib.read_support_format_tar)(u->reader);
    if (may_seek)
        u->lib.read_set_seek_callback(u->reader, seek);
    if (wrapping == PERHAPS_TAR && (u->lib.read_support_filter_xz(u->reader) != ARCHIVE_OK ||
                                    u->lib.read_support_filter_bzip2(u->reader) != ARCHIVE_OK))
        return false;
    return input_seek(u->in, 0) &&
           u->lib.read_open(u->reader, u->in, NULL, give_bytes, NULL) == ARCHIVE_OK;
}

// Goes on after the entries that have been read. A tar's damaged header is passed over a block at a
// time, with one message for all.
static void read_entries(struct unpacking *u, enum wrapping wrapping, bool may_seek) {
    bool goes_on = start_reader(u, wrapping, may_seek);
    if (!goes_on)
        add_librarys_problem(u, "");
    struct archive_entry *entry;
    for (size_t i = 0; goes_on && i < u->entries; i++)
        goes_on = u->lib.read_next_header(u->reader, &entry) != ARCHIVE_FATAL;
    u->has_given_up = false;
    for (int status, last = u->entries ? ARCHIVE_FATAL : ARCHIVE_OK; goes_on; last = status) {
        status = u->lib.read_next_header(u->reader, &entry);
        bool is_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
        if (!is_entry && status != ARCHIVE_EOF && status != last)
            add_librarys_problem(u, "");
        goes_on = is_entry ? add_entry(u, entry) != ARCHIVE_FATAL
                           : status == ARCHIVE_RETRY ||
                                 (status == ARCHIVE_FAILED && ++u->entries < MAX_ENTRIES);
    }
    u->lib.read_free(u->reader);
}

// The whole.

static int compare_members(const void *a, const void *b, void *context) {
    const struct archive_member *first = a, *second = b;
    (void)context;
    return strcmp(first->name, second->name) ?: COMPARE(first->offset, second->offset) ?: COMPARE(first->size, second->size);
}

// Of several with one name the last counts, as when they are unpacked.
static void sort_members(struct unpacked_archive *archive) {
    vec_sort(&archive->members, compare_members, NULL);
    size_t kept = 0;
    vec_each (member, &archive->members) {
        if (member != vec_last(&archive->members) && strcmp(member->name, member[1].name) == 0)
            free(member->name);
        else
            archive->members.at[kept++] = *member;
    }
    archive->members.count = kept;
}

// A link is followed only to a file of the archive.
static void add_links(struct unpacking *u) {
    VEC(struct archive_member) linked = {0};
    vec_each (link, &u->links) {
        const struct archive_member *file = archive_member_at(u->to, link->target);
        if (file && spend(u, link->name, file->size))
            *vec_add(&linked) = (struct archive_member){link->name, file->offset, file->size};
        else
            free(link->name);
        free(link->target);
    }
    vec_each (member, &linked)
        *vec_add(&u->to->members) = *member;
    vec_deinit(&linked);
    vec_deinit(&u->links);
}

// A zip's list of entries is at its end. If that is of no use, they are found from the start. The
// library converts names to the thread's character set, and drops those that it cannot.
static void unpack(struct unpacking *u, enum wrapping wrapping) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    bool may_seek = wrapping == ZIP && !u->in->compression;
    if (may_seek && u->in->is_pipe) { // whose bytes are kept as they pass
        input_skip(u->in, UINT64_MAX);
        u->in->size = u->in->position;
    }
    read_entries(u, wrapping, may_seek);
    if (may_seek && !u->entries)
        read_entries(u, wrapping, false);
    while (may_seek && u->has_given_up && u->to->problems.count < MAX_PROBLEMS)
        read_entries(u, wrapping, true);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    if (wrapping == TAR && u->in->compression && !u->is_over_limit) // its checksum comes last
        input_skip(u->in, UINT64_MAX);
    if (u->in->problem.failed)
        add_librarys_problem(u, "");
    sort_members(u->to);
    add_links(u);
    sort_members(u->to);
    spool_settle(&u->to->bytes);
}

static enum wrapping wrapping_of(struct input *in) {
    input_fill(in, TAR_MAGIC_AT + TAR_MAGIC_SIZE);
    struct text head = input_window(in);
    if (head.size >= TAR_MAGIC_AT + TAR_MAGIC_SIZE &&
        (memcmp(head.at + TAR_MAGIC_AT,
                "ustar\0"
                "00",
                TAR_MAGIC_SIZE) == 0 ||
         memcmp(head.at + TAR_MAGIC_AT, "ustar  ", TAR_MAGIC_SIZE) == 0))
        return TAR;
    if (text_starts_with(head, "PK\3\4") || text_starts_with(head, "PK\5\6"))
        return ZIP;
    return text_starts_with(head, "\3757zXZ") || text_starts_with(head, "BZh") ? PERHAPS_TAR
                                                                               : NO_ARCHIVE;
}

// The regular file that the path names, or takes for a folder; or NULL.
static char *file_on(const char *path) {
    char *start = format_string("%s", path), *slash;
    struct stat status = {0};
    while (stat(start, &status) != 0 && errno == ENOTDIR && (slash = strrchr(start, '/')))
        *slash = '\0';
    if (S_ISREG(status.st_mode) && status.st_size > 0)
        return start;
    free(start);
    return NULL;
}

bool archive_open_input(struct unpacked_archive **archive, struct input *in, struct error *err) {
    struct unpacking u = {.in = in};
    enum wrapping wrapping = wrapping_of(in);
    if (!wrapping || !load_library(&u, err))
        return !err->failed;
    *archive = u.to = NEW(struct unpacked_archive);
    u.to->path = format_string("%s", in->name);
    in->read_size = 0;
    unpack(&u, wrapping);
    if (!spool_ok(&u.to->bytes, err) || (wrapping == PERHAPS_TAR && !u.entries))
        archive_close(archive);
    return !err->failed;
}

bool archive_open(struct unpacked_archive **archive, const char *path, struct error *err) {
    SCOPED(free_string) char *file = strcmp(path, "-") == 0 ? NULL : file_on(path);
    if (!file)
        return true;
    struct stamp stamp = stamp_of(AT_FDCWD, file);
    SCOPED(input_deinit) struct input in = {.read_size = 4 * KIB}; // most files are no archives
    if (input_open(&in, file, &(struct error){0}) && archive_open_input(archive, &in, err) &&
        *archive)
        (*archive)->stamp = stamp;
    return !err->failed;
}

void archive_close(struct unpacked_archive **archive) {
    if (!*archive)
        return;
    vec_each (member, &(*archive)->members)
        free(member->name);
    vec_deinit(&(*archive)->members);
    vec_each (problem, &(*archive)->problems)
        free(*problem);
    vec_deinit(&(*archive)->problems);
    spool_deinit(&(*archive)->bytes);
    free((*archive)->path);
    free(*archive);
    *archive = NULL;
}
