// last_words.h: a line for stderr, in case Ctrl-C, a closed pipe or the like ends weft.
#pragma once

// The text is borrowed until the next call. NULL takes it back.
void set_last_words(const char *text);
