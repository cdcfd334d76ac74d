#include "formats/ftrace/kernel_names.h"

#include <inttypes.h>

#include "formats/ftrace/print_format.h"

enum { RECENT_BITS = 12 };
enum { MAX_NAME = 1024 }; // twice the kernel's KSYM_NAME_LEN
enum { MAX_STRING = 4096 };

struct recent_symbol {
    uint64_t address;
    const struct listed_name *symbol;
};

// Lines. Each gives false if it has no name.

// "ffffffff81000000 T _text", and for a module's a tab and its name. Absolute ones are no code, and
// nor are the marks that Arm's assembler adds.
static bool parse_symbol(struct text line, struct listed_name *symbol) {
    symbol->number = take_digits(&line, 16);
    if (line.size <= strlen(" T ") || !symbol->number || (line.at[1] | ' ') == 'a')
        return false;
    line = text_skip(line, strlen(" T "));
    const char *tab = memchr(line.at, '\t', line.size);
    symbol->name = (struct text){line.at, MIN(tab ? (size_t)(tab - line.at) : line.size, MAX_NAME)};
    return *line.at != '$';
}

// `0xffffffff82000000 : "text\n"`
static bool parse_string(struct text line, struct listed_name *string) {
    line = text_skip(line, text_starts_with(line, "0x") ? 2 : 0);
    string->number = take_digits(&line, 16);
    if (!text_starts_with(line, " : \""))
        return false;
    string->name = text_skip(line, strlen(" : \""));
    string->name.size = MIN(string->name.size, MAX_STRING);
    string->name.size -= text_ends_with(string->name, "\"");
    return true;
}

// "12 name"
static bool parse_task(struct text line, struct listed_name *task) {
    task->number = take_digits(&line, 10);
    task->name = text_skip(line, line.size > 0);
    return text_starts_with(line, " ") && !text_is(task->name, "<...>");
}

// Of several with one number, the first in the text comes last, and so is found.
static int compare_names(const void *a, const void *b, void *context) {
    const struct listed_name *first = a, *second = b;
    (void)context;
    return COMPARE(first->number, second->number) ?: COMPARE(second->name.at, first->name.at);
}

// The last whose number is at most that, or NULL.
static const struct listed_name *find(struct name_list *list, uint64_t number,
                                      bool (*parse)(struct text, struct listed_name *)) {
    if (list->text.size) {
        for (struct listed_name name; list->text.size;)
            if (parse(text_take_line(&list->text), &name))
                *vec_add(&list->sorted) = name;
        vec_sort(&list->sorted, compare_names, NULL);
    }
    size_t low = 0, high = list->sorted.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->sorted.at[middle].number <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &list->sorted.at[low - 1] : NULL;
}

// The list gives no sizes. What is far beyond a symbol is in code that it lacks, such as BPF's.
const struct listed_name *kernel_symbol_at(struct kernel_names *names, uint64_t address) {
    if (unlikely(!names->recent))
        names->recent = allocate_zeroed(sizeof *names->recent << RECENT_BITS);
    struct recent_symbol *recent = &names->recent[hash_word(address) >> (64 - RECENT_BITS)];
    if (recent->address != address) {
        const struct listed_name *before = find(&names->symbols, address, parse_symbol);
        *recent = (struct recent_symbol){address,
                                         before && address - before->number < MIB ? before : NULL};
    }
    return recent->symbol;
}

// The kernel escapes only newlines, tabs and quotes.
bool kernel_string_at(struct kernel_names *names, uint64_t address, struct text *string) {
    const struct listed_name *found = find(&names->strings, address, parse_string);
    if (!found || found->number != address)
        return false;
    names->string.count = 0;
    for (struct text rest = found->name; rest.size;) {
        char escaped = text_starts_with(rest, "\\n")    ? '\n'
                       : text_starts_with(rest, "\\t")  ? '\t'
                       : text_starts_with(rest, "\\\"") ? '"'
                                                        : '\0';
        buffer_add_char(&names->string, escaped ?: *rest.at);
        rest = text_skip(rest, escaped ? 2 : 1);
    }
    *string = buffer_text(&names->string);
    return true;
}

struct text kernel_names_of(struct kernel_names *names, uint64_t address, enum address_use use) {
    struct text string;
    if (use == ADDRESS_OF_STRING && kernel_string_at(names, address, &string))
        return string;
    const struct listed_name *symbol =
        use == ADDRESS_OF_STRING ? NULL : kernel_symbol_at(names, address);
    if (symbol && (use == ADDRESS_OF_FUNCTION || symbol->number == address))
        return symbol->name;
    names->made.count = 0;
    if (symbol) {
        buffer_add_text(&names->made, symbol->name);
        buffer_add_char(&names->made, '+');
    }
    buffer_printf(&names->made, "0x%" PRIx64, address - (symbol ? symbol->number : 0));
    return buffer_text(&names->made);
}

struct text kernel_task_name(struct kernel_names *names, int32_t tid) {
    const struct listed_name *task = find(&names->tasks, tid, parse_task);
    return task && task->number == (uint64_t)tid ? task->name : text_of("");
}

void kernel_names_deinit(struct kernel_names *names) {
    vec_deinit(&names->symbols.sorted);
    vec_deinit(&names->strings.sorted);
    vec_deinit(&names->tasks.sorted);
    free(names->recent);
    buffer_deinit(&names->string);
    buffer_deinit(&names->made);
}
