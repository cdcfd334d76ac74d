#include "base/codec.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/cursor.h"

enum {
    // Added to zlib's window bits.
    WRITE_GZIP = 16,
    READ_GZIP_OR_ZLIB = 32,
    GZIP_LEVEL = 3, // twice as fast as the default, for a few percent on traces
    GZIP_MEMORY_LEVEL = 8,
};

struct codec {
    enum compression compression;
    bool encodes, at_boundary;
    z_stream gzip;
    ZSTD_DCtx *zstd_decoder;
    ZSTD_CCtx *zstd_encoder;
};

enum compression compression_of_content(struct text head) {
    if (text_starts_with(head, "\x1f\x8b"))
        return COMPRESSION_GZIP;
    uint32_t magic = head.size >= COMPRESSION_MAGIC_SIZE ? load_le32(head.at) : 0;
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || skippable ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

enum compression compression_of_name(const char *path, struct text *stem) {
    static const struct {
        const char *ending;
        enum compression compression;
    } ENDINGS[] = {
        {".gz", COMPRESSION_GZIP}, {".zst", COMPRESSION_ZSTD}, {".zstd", COMPRESSION_ZSTD}};
    *stem = text_of(path);
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        if (text_ends_with(*stem, ENDINGS[i].ending)) {
            stem->size -= strlen(ENDINGS[i].ending);
            return ENDINGS[i].compression;
        }
    }
    return COMPRESSION_NONE;
}

const char *compression_name(enum compression compression) {
    static const char *const NAMES[] = {"none", "gzip", "zstd"};
    return NAMES[compression];
}

static void advance(struct codec_flow *flow, size_t read, size_t written) {
    flow->in.at += read;
    flow->in.size -= read;
    flow->out += written;
    flow->room -= written;
}

static int run_zlib(z_stream *z, int (*step)(z_stream *, int), int flush, struct codec_flow *flow) {
    z->next_in = (const Bytef *)flow->in.at;
    z->avail_in = MIN(flow->in.size, UINT_MAX);
    z->next_out = (Bytef *)flow->out;
    z->avail_out = MIN(flow->room, UINT_MAX);
    int status = step(z, flush);
    advance(flow, (const char *)z->next_in - flow->in.at, (char *)z->next_out - flow->out);
    return status;
}

struct codec *decoder_open(enum compression compression) {
    struct codec *codec = NEW(struct codec);
    codec->compression = compression;
    if (compression == COMPRESSION_ZSTD)
        codec->zstd_decoder = ZSTD_createDCtx();
    if (compression == COMPRESSION_ZSTD
            ? !codec->zstd_decoder
            : inflateInit2(&codec->gzip, MAX_WBITS + READ_GZIP_OR_ZLIB) != Z_OK)
        out_of_memory();
    return codec;
}

static const char *inflate_step(struct codec *codec, struct codec_flow *flow) {
    if (codec->at_boundary) {
        while (flow->in.size && flow->in.at[0] == 0) // gzip(1) allows padding after a stream
            advance(flow, 1, 0);
        if (flow->in.size == 0)
            return NULL;
        inflateReset(&codec->gzip);
    }
    int status = run_zlib(&codec->gzip, inflate, Z_NO_FLUSH, flow);
    codec->at_boundary = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return NULL;
    return codec->gzip.msg ? codec->gzip.msg : zError(status);
}

const char *decoder_step(struct codec *codec, struct codec_flow *flow) {
    if (codec->compression == COMPRESSION_GZIP)
        return inflate_step(codec, flow);
    ZSTD_inBuffer in = {flow->in.at, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t status = ZSTD_decompressStream(codec->zstd_decoder, &out, &in);
    advance(flow, in.pos, out.pos);
    if (in.pos || out.pos)
        codec->at_boundary = status == 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

bool decoder_at_boundary(const struct codec *codec) {
    return codec->at_boundary;
}

struct codec *encoder_open(enum compression compression) {
    struct codec *codec = NEW(struct codec);
    codec->compression = compression;
    codec->encodes = true;
    if (compression == COMPRESSION_ZSTD) {
        codec->zstd_encoder = ZSTD_createCCtx();
        if (!codec->zstd_encoder)
            out_of_memory();
        ZSTD_CCtx_setParameter(codec->zstd_encoder, ZSTD_c_checksumFlag, 1);
    } else if (deflateInit2(&codec->gzip, GZIP_LEVEL, Z_DEFLATED, MAX_WBITS + WRITE_GZIP,
                            GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        out_of_memory();
    }
    return codec;
}

bool encoder_step(struct codec *codec, struct codec_flow *flow, bool last) {
    if (codec->compression == COMPRESSION_GZIP) {
        int status = run_zlib(&codec->gzip, deflate, last ? Z_FINISH : Z_NO_FLUSH, flow);
        return last ? status == Z_STREAM_END : flow->in.size == 0;
    }
    ZSTD_inBuffer in = {flow->in.at, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t left =
        ZSTD_compressStream2(codec->zstd_encoder, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left))
        out_of_memory(); // nothing else can fail with these parameters
    advance(flow, in.pos, out.pos);
    return last ? left == 0 : flow->in.size == 0;
}

void codec_close(struct codec *codec) {
    if (!codec)
        return;
    if (codec->compression == COMPRESSION_GZIP)
        (codec->encodes ? deflateEnd : inflateEnd)(&codec->gzip);
    ZSTD_freeDCtx(codec->zstd_decoder);
    ZSTD_freeCCtx(codec->zstd_encoder);
    free(codec);
}
