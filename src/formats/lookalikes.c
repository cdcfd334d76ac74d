#include "formats/lookalikes.h"

#include "base/buffer.h"
#include "base/lines.h"

#define ALONE ", which weft opens only as a TRACE of its own, and not with --follow"
#define GO_TEXT "a profile of Go as text; fetch it without `debug=`"
#define UNPACK_IT "; unpack it first"

// clang-format off
#define AT(offset, bytes) {offset, {bytes, sizeof(bytes) - 1}}
static const struct {
    const char *what;
    struct magic {
        size_t offset;
        struct text bytes;
    } magics[2];
} BINARIES[] = {
    {"a core dump",                               {AT(0, "\177ELF"), AT(16, "\4\0")}},
    {"a core dump",                               {AT(0, "\177ELF"), AT(16, "\0\4")}},
    {"an ELF program or library; `weft record` traces one", {AT(0, "\177ELF")}},
    {"a packet capture (pcap)",                   {AT(0, "\xd4\xc3\xb2\xa1")}},
    {"a packet capture (pcap)",                   {AT(0, "\xa1\xb2\xc3\xd4")}},
    {"a packet capture (pcap)",                   {AT(0, "\x4d\x3c\xb2\xa1")}},
    {"a packet capture (pcap)",                   {AT(0, "\xa1\xb2\x3c\x4d")}},
    {"a packet capture (pcapng)",                 {AT(0, "\n\r\r\n"), AT(8, "\x4d\x3c\x2b\x1a")}},
    {"a packet capture (pcapng)",                 {AT(0, "\n\r\r\n"), AT(8, "\x1a\x2b\x3c\x4d")}},
    // The header of the first event, after that of the first buffer.
    {"a Windows event trace (ETL)",               {AT(72, "\2\0\2\xc0"), AT(78, "\0\0")}},
    {"a Windows event trace (ETL)",               {AT(72, "\2\0\1\xc0"), AT(78, "\0\0")}},
    {"a Java Flight Recorder file (JFR)",         {AT(0, "FLR\0")}},
    {"a .NET trace (nettrace); `dotnet-trace convert --format Chromium` makes one that it reads",
                                                  {AT(0, "Nettrace")}},
    {"a Tracy capture",                           {AT(0, "tr\xfdP")}},
    {"a Tracy capture",                           {AT(0, "tlZ\4")}},
    {"a Tracy capture",                           {AT(0, "tZst")}},
    {"an execution trace of Go; `go tool trace -pprof=sched` makes a profile that it reads",
                                                  {AT(0, "go 1."), AT(7, " trace\0")}},
    // A marshalled dictionary, whose first key is a tuple of three.
    {"a profile of Python's cProfile, which has no stacks; `py-spy record -f raw` records them",
                                                  {AT(0, "\xfb"), AT(2, "\3")}},
    {"an SQLite database",                        {AT(0, "SQLite format 3\0")}},
    {"a Parquet table",                           {AT(0, "PAR1")}},
    {"a PNG image",                               {AT(0, "\x89PNG\r\n")}},
    {"a JPEG image",                              {AT(0, "\xff\xd8\xff")}},
    {"a PDF document",                            {AT(0, "%PDF-")}},
    {"compressed with xz" UNPACK_IT,              {AT(0, "\xfd" "7zXZ\0")}},
    {"compressed with bzip2" UNPACK_IT,           {AT(0, "BZh"), AT(4, "1AY&SY")}},
    {"compressed with LZ4" UNPACK_IT,             {AT(0, "\x04\x22\x4d\x18")}},
    {"a zip archive" ALONE,                       {AT(0, "PK\3\4")}},
    {"a tar archive" ALONE,                       {AT(257, "ustar")}},
    {"a 7-Zip archive" UNPACK_IT,                 {AT(0, "7z\xbc\xaf\x27\x1c")}},
    {"OTLP that a collector compressed request by request; turn off its `compression`",
                                                  {AT(0, "\0"), AT(4, "\x28\xb5\x2f\xfd")}},
};

// A text is known by how it starts, in any case, and by up to two things that it holds.
static const struct text_kind {
    const char *what, *start, *holds[2];
} TEXTS[] = {
    {"a Git LFS pointer; `git lfs pull` fetches the file", "version https://git-lfs."},
    {GO_TEXT,                                     "goroutine profile: total "},
    {GO_TEXT,                                     "--- contention:\ncycles/second="},
    {GO_TEXT,                                     "--- mutex:\ncycles/second="},
    {"a heap profile as text; `pprof -proto` makes one that it reads", "heap profile: "},
    {"the log of V8's --prof; --cpu-prof writes a profile that it reads", "v8-version,"},
    {"a profile of Callgrind",                    "# callgrind format"},
    {"an SVG image",                              "<", {"<svg"}},
    {"an HTML page, such as a server's error in place of a download", "<!doctype html"},
    {"an HTML page, such as a server's error in place of a download", "<html"},
    {"an XML document",                           "<?xml"},
    {0},
}, JSONS[] = {
    {"a speedscope profile",                      "{", {"speedscope.app/file-format-schema"}},
    {"a Firefox profile",                         "{", {"\"meta\"", "\"stackwalk\""}},
    {"a Firefox profile",                         "{", {"\"meta\"", "\"preprocessedProfileVersion\""}},
    {"Jaeger's own JSON; its /api/v3/traces gives OTLP", "{", {"\"traceID\"", "\"spanID\""}},
    {"Zipkin's JSON",                             "[", {"\"traceId\"", "\"localEndpoint\""}},
    {"Zipkin's JSON",                             "[", {"\"traceId\"", "\"binaryAnnotations\""}},
    {"a heap profile of V8",                      "{", {"\"head\"", "\"selfSize\""}},
    {"the answer of Profiler.stop; its member `profile` is a .cpuprofile",
                                                  "{", {"\"profile\"", "\"callFrame\""}},
    {"a heap snapshot of V8",                     "{", {"\"snapshot\"", "\"node_fields\""}},
    {0},
};
// clang-format on

static bool has_magic(struct text head, struct magic magic) {
    return head.size >= magic.offset + magic.bytes.size &&
           text_equal((struct text){head.at + magic.offset, magic.bytes.size}, magic.bytes);
}

static const char *as_text(struct buffer *text, struct text head) {
    const char *start = head_as_text(head, text).at;
    return start + strspn(start, " \t\r\n");
}

static const char *kind_of_text(const struct text_kind *kind, const char *text) {
    for (; kind->what; kind++)
        if (strncasecmp(text, kind->start, strlen(kind->start)) == 0 &&
            strstr(text, kind->holds[0] ?: "") && strstr(text, kind->holds[1] ?: ""))
            break;
    return kind->what;
}

const char *json_lookalike_of(struct text head) {
    SCOPED(buffer_deinit) struct buffer buffer = {0};
    const char *text = as_text(&buffer, head);
    return strstr(text, "\"ph\"") || strstr(text, "\"traceEvents\"") ? NULL
                                                                     : kind_of_text(JSONS, text);
}

const char *lookalike_of(struct text head) {
    for (size_t i = 0; i < COUNT_OF(BINARIES); i++)
        if (has_magic(head, BINARIES[i].magics[0]) && has_magic(head, BINARIES[i].magics[1]))
            return BINARIES[i].what;
    SCOPED(buffer_deinit) struct buffer buffer = {0};
    return kind_of_text(TEXTS, as_text(&buffer, head)) ?: json_lookalike_of(head);
}

bool seems_text(struct text head) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    as_text(&text, head);
    vec_each (c, &text)
        if ((uint8_t)*c < ' ' && (!*c || !strchr("\t\n\r\f\033", *c)))
            return false;
    return true;
}
