// The single file. The page's modules and the trace are one JSON object, in gzip and base64, so
// nothing of a trace is ever read as HTML. The policy lets only web/unpack.js run, and what it
// loads.
#include "base/base64.h"
#include "base/codec.h"
#include "base/json_out.h"
#include "view/contents.h"
#include "view/sqlite_wasm.h"
#include "view/web.h"

enum { SHA256_SIZE = 32 };

static void add_hash_source(struct buffer *out, const struct web_file *file) {
    char hash[SHA256_SIZE];
    for (size_t i = 0; i < SHA256_SIZE; i++)
        hash[i] =
            (char)strtoul((char[]){file->sha256[2 * i], file->sha256[2 * i + 1], 0}, NULL, 16);
    buffer_add_string(out, "'sha256-");
    base64_encode(out, (struct text){hash, sizeof hash});
    buffer_add_char(out, '\'');
}

static void add_packed(struct buffer *out, const char *id, struct text content) {
    SCOPED(buffer_deinit) struct buffer packed = {0};
    struct codec *encoder = encoder_open(COMPRESSION_GZIP);
    struct codec_flow flow = {content};
    for (bool is_done = false; !is_done; packed.count += OUTPUT_BUFFER - flow.room) {
        flow.out = buffer_room(&packed, flow.room = OUTPUT_BUFFER);
        is_done = encoder_step(encoder, &flow, true);
    }
    codec_close(encoder);
    buffer_printf(out, "<script type=\"text/plain\" id=\"%s\">", id);
    base64_encode(out, buffer_text(&packed));
    buffer_add_string(out, "</script>\n");
}

static void add_page(struct buffer *out, struct text json) {
    const struct web_file *style = web_file_find("style.css"), *script = web_file_find("unpack.js");
    buffer_add_string(out,
                      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                      "img-src data:; base-uri 'none'; form-action 'none'; "
                      "require-trusted-types-for 'script'; style-src ");
    add_hash_source(out, style);
    buffer_add_string(out, "; script-src blob: 'wasm-unsafe-eval' ");
    add_hash_source(out, script);
    buffer_printf(
        out,
        "\">\n<meta name=\"viewport\" content=\"width=device-width\">\n<title>weft</title>\n"
        "<style>%s</style>\n<body><p class=\"notice\" aria-busy=\"true\">"
        "Opening the trace, which takes JavaScript…</p>\n",
        style->content);
    add_packed(out, "trace", json);
    if (sqlite_wasm().binary.size) {
        add_packed(out, "sqlite-script", sqlite_wasm().script);
        add_packed(out, "sqlite-binary", sqlite_wasm().binary);
    }
    buffer_printf(out, "<script type=\"module\">%s</script>\n", script->content);
}

bool viewer_export(struct viewer *viewer, struct output *out, bool *is_whole, struct error *err) {
    SCOPED(buffer_deinit) struct buffer json = {0};
    put_open(&json, NULL, '{');
    put_open(&json, "modules", '{');
    for (const struct web_file *file = WEB_FILES; file->name; file++)
        if (text_ends_with(text_of(file->name), ".js"))
            put_string(&json, file->name, file->content);
    put_close(&json, '}');
    if (!put_contents(&json, viewer, is_whole, err))
        return false;
    put_close(&json, '}');
    add_page(&out->bytes, buffer_text(&json));
    return true;
}
