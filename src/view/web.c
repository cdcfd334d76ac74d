#include "view/web.h"

const struct web_file WEB_FILES[] = {
#include "embedded/web.h"
    {0},
};

const struct web_file *web_file_find(const char *name) {
    for (const struct web_file *file = WEB_FILES; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}
