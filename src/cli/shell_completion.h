// shell_completion.h: answers `weft --complete WORD... LAST`, which the scripts for bash and zsh
// ask. It prints what LAST may become, a line for each; or COMPLETE_FILES or COMPLETE_FOLDERS.
#pragma once

#include "cli/options.h"

#define COMPLETE_FILES ":files"
#define COMPLETE_FOLDERS ":folders"

void offer_word(const char *typed, const char *word);
// For the words after a command's name, of which there is at least one.
void complete_options(struct option_tables tables, char **words);
