#include "cli/last_words.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/file.h"

static const char *_Atomic last_words;

static void say(const char *text) {
    write_all(STDERR_FILENO, text, strlen(text));
}

static void say_and_end(int number) {
    const char *text = atomic_exchange(&last_words, NULL);
    if (text) {
        say("weft: ");
        say(text);
        say("\n");
    }
    signal(number, SIG_DFL);
    raise(number);
}

void set_last_words(const char *text) {
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
    last_words = text;
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        if (signal(SIGNALS[i], text ? say_and_end : SIG_DFL) == SIG_IGN)
            signal(SIGNALS[i], SIG_IGN);
}
