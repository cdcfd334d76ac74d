#include "base/pieces.h"

#include "base/workers.h"

enum { MAX_PIECES = 32 }; // bounds memory; by then the owner's own thread is the limit

struct piece_task {
    struct task task;
    void (*work)(void *piece);
    max_align_t piece[];
};

static void run(struct task *task) {
    struct piece_task *own = (struct piece_task *)task;
    own->work(own->piece);
}

// Enough that no worker runs dry while the owner is busy with one.
static size_t most_pieces(void) {
    unsigned jobs = workers_jobs();
    return jobs == 1 ? 1 : MIN(2 * jobs + 2, MAX_PIECES);
}

// Moves the piece that the caller has had to the end of the queue.
static void take_back(struct pieces *p) {
    struct piece_task *done = p->queue.at[0];
    memmove(p->queue.at, p->queue.at + 1, (p->queue.count - 1) * sizeof(struct piece_task *));
    *vec_last(&p->queue) = done;
    p->busy--;
}

// One for each that is taken, so that a small input costs little memory and no thread.
static void add_piece(struct pieces *p) {
    struct piece_task *added = allocate_zeroed(sizeof *added + p->steps->size);
    added->task.run = run;
    added->work = p->steps->work;
    *vec_add(&p->queue) = added;
}

void *pieces_next(struct pieces *p) {
    if (p->busy)
        take_back(p);
    if (!p->has_ended && p->queue.count < most_pieces())
        add_piece(p);
    while (!p->has_ended && p->busy < p->queue.count) {
        struct piece_task *next = p->queue.at[p->busy];
        p->has_ended = !p->steps->cut(p->owner, next->piece);
        if (p->has_ended)
            break;
        if (p->busy++ == 0)
            run(&next->task);
        else
            task_start_ahead(&next->task);
    }
    if (p->busy == 0)
        return NULL;
    task_wait(&p->queue.at[0]->task);
    return p->queue.at[0]->piece;
}

void pieces_deinit(struct pieces *p) {
    vec_each (each, &p->queue) {
        task_wait(&(*each)->task);
        p->steps->deinit((*each)->piece);
        free(*each);
    }
    vec_deinit(&p->queue);
    p->busy = 0;
}
