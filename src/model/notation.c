#include "model/notation.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

// By the numbers of x86 and ARM. Those of the C library that weft runs on may be others.
// clang-format off
static const char *const ERRNO_NAMES[] = {
    NULL, "EPERM", "ENOENT", "ESRCH", "EINTR", "EIO", "ENXIO", "E2BIG", "ENOEXEC", "EBADF",
    "ECHILD", "EAGAIN", "ENOMEM", "EACCES", "EFAULT", "ENOTBLK", "EBUSY", "EEXIST", "EXDEV",
    "ENODEV", "ENOTDIR", "EISDIR", "EINVAL", "ENFILE", "EMFILE", "ENOTTY", "ETXTBSY", "EFBIG",
    "ENOSPC", "ESPIPE", "EROFS", "EMLINK", "EPIPE", "EDOM", "ERANGE", "EDEADLK", "ENAMETOOLONG",
    "ENOLCK", "ENOSYS", "ENOTEMPTY", "ELOOP", NULL, "ENOMSG", "EIDRM", "ECHRNG", "EL2NSYNC",
    "EL3HLT", "EL3RST", "ELNRNG", "EUNATCH", "ENOCSI", "EL2HLT", "EBADE", "EBADR", "EXFULL",
    "ENOANO", "EBADRQC", "EBADSLT", NULL, "EBFONT", "ENOSTR", "ENODATA", "ETIME", "ENOSR",
    "ENONET", "ENOPKG", "EREMOTE", "ENOLINK", "EADV", "ESRMNT", "ECOMM", "EPROTO", "EMULTIHOP",
    "EDOTDOT", "EBADMSG", "EOVERFLOW", "ENOTUNIQ", "EBADFD", "EREMCHG", "ELIBACC", "ELIBBAD",
    "ELIBSCN", "ELIBMAX", "ELIBEXEC", "EILSEQ", "ERESTART", "ESTRPIPE", "EUSERS", "ENOTSOCK",
    "EDESTADDRREQ", "EMSGSIZE", "EPROTOTYPE", "ENOPROTOOPT", "EPROTONOSUPPORT",
    "ESOCKTNOSUPPORT", "EOPNOTSUPP", "EPFNOSUPPORT", "EAFNOSUPPORT", "EADDRINUSE",
    "EADDRNOTAVAIL", "ENETDOWN", "ENETUNREACH", "ENETRESET", "ECONNABORTED", "ECONNRESET",
    "ENOBUFS", "EISCONN", "ENOTCONN", "ESHUTDOWN", "ETOOMANYREFS", "ETIMEDOUT", "ECONNREFUSED",
    "EHOSTDOWN", "EHOSTUNREACH", "EALREADY", "EINPROGRESS", "ESTALE", "EUCLEAN", "ENOTNAM",
    "ENAVAIL", "EISNAM", "EREMOTEIO", "EDQUOT", "ENOMEDIUM", "EMEDIUMTYPE", "ECANCELED",
    "ENOKEY", "EKEYEXPIRED", "EKEYREVOKED", "EKEYREJECTED", "EOWNERDEAD", "ENOTRECOVERABLE",
    "ERFKILL", "EHWPOISON"
};
// clang-format on

static void add_errno(struct buffer *out, int64_t number) {
    const char *name = (uint64_t)number < COUNT_OF(ERRNO_NAMES) ? ERRNO_NAMES[number] : NULL;
    buffer_printf(out, "%s(%" PRId64 ")", name ?: "ERRNO", number);
}

static void add_time(struct buffer *out, int64_t seconds) {
    enum { TM_FIRST_YEAR = 1900 };
    struct tm t;
    if (!gmtime_r(&(time_t){seconds}, &t) || t.tm_year > INT_MAX - TM_FIRST_YEAR)
        return buffer_printf(out, "TIME(%" PRId64 ")", seconds);
    buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d", t.tm_year + TM_FIRST_YEAR, t.tm_mon + 1,
                  t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec);
}

// The number with the fewest digits that gives the same float.
static double shorten_single(double value) {
    // Above a power of two, floats are twice as far apart as below, so more reads back as it. The
    // second try starts from the middle of that range.
    const double tries[] = {value, value * (1 + FLT_EPSILON / 8.0)};
    char text[32];
    for (int digits = isnormal((float)value) ? FLT_DIG : 1; digits <= FLT_DECIMAL_DIG; digits++) {
        for (size_t i = 0; i < COUNT_OF(tries); i++) {
            snprintf(text, sizeof text, "%.*g", digits, tries[i]);
            if (strtof(text, NULL) == (float)value)
                return strtod(text, NULL);
        }
    }
    return value;
}

static void add_real(struct buffer *out, double value) {
    buffer_repeat(out, '-', isnan(value) && signbit(value));
    buffer_add_real(out, value);
}

void notation_format(struct buffer *out, enum notation notation, const struct detail *value) {
    switch (notation) {
    case NOTATION_HEX_TEXT:
        return buffer_printf(out, "0x%" PRIX64, value->data->natural);
    case NOTATION_ERRNO:
        return add_errno(out, value->data->integer);
    case NOTATION_TIME:
        return add_time(out, value->data->integer);
    case NOTATION_SINGLE:
        return add_real(out, shorten_single(value->data->real));
    case NOTATION_DOUBLE:
        return add_real(out, value->data->real);
    default:
        return buffer_add_hex(out, detail_text(value), ' ');
    }
}
