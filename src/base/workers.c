#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>

#include "base/crew.h"

struct crew {
    pthread_mutex_t hiring; // keeps a new hire apart from the joining of the last one's threads
    pthread_mutex_t lock;   // for the rest, and for the private part of each task
    pthread_cond_t has_work, has_finished;
    struct task *first, **end;
    unsigned hires, jobs, started, idle, queued;
    unsigned working; // threads that are in a task, or in crew_run's work
    bool has_given_up;
    pthread_t threads[MAX_JOBS];
};

#define NEW_CREW(crew)                                                                             \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,            \
            PTHREAD_COND_INITIALIZER, .end = &(crew).first                                         \
    }

static struct crew programs_crew = NEW_CREW(programs_crew);

// With any other model, a thread's first use could allocate, and end the process if that fails.
#define THREADS_OWN _Thread_local __attribute__((tls_model("initial-exec")))
static THREADS_OWN struct crew *pool = &programs_crew;
static THREADS_OWN jmp_buf *way_out;

// Takes the task out of the queue, and runs it with the lock released.
static void run_queued(struct task *task) {
    struct task **link = &pool->first;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    pool->end = task->next ? pool->end : link;
    pool->queued--;
    task->state = TASK_RUNNING;
    locale_t own = uselocale(task->locale);
    pthread_mutex_unlock(&pool->lock);
    task->run(task);
    uselocale(own);
    pthread_mutex_lock(&pool->lock);
    task->state = TASK_IDLE;
    pthread_cond_broadcast(&pool->has_finished);
}

static void take_tasks(void) {
    pthread_mutex_lock(&pool->lock);
    while (pool->hires) {
        if (pool->first && !pool->has_given_up) {
            pool->idle--;
            pool->working++;
            run_queued(pool->first);
            pool->working--;
            pool->idle++;
        } else {
            pthread_cond_wait(&pool->has_work, &pool->lock);
        }
    }
    pool->idle--;
    pthread_mutex_unlock(&pool->lock);
}

static void *run_worker(void *crew) {
    pool = crew;
    jmp_buf start;
    way_out = &start;
    if (setjmp(start) == 0)
        take_tasks();
    way_out = NULL;
    return NULL;
}

// Signals are for the program's own threads. If none can be started, the waiters do the work.
static void start_thread(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&pool->threads[pool->started], NULL, run_worker, pool) == 0) {
        pool->started++;
        pool->idle++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void enqueue(struct task *task, bool is_last) {
    pthread_mutex_lock(&pool->lock);
    struct task **place = is_last ? pool->end : &pool->first;
    assert(task->state == TASK_IDLE);
    *task = (struct task){task->run, task->waits, TASK_QUEUED, *place, uselocale(NULL)};
    *place = task;
    pool->end = task->next ? pool->end : &task->next;
    if (++pool->queued > pool->idle && pool->started + 1 < pool->jobs)
        start_thread();
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_work);
}

void task_start(struct task *task) {
    enqueue(task, false);
}

void task_start_ahead(struct task *task) {
    enqueue(task, true);
}

void task_wait(struct task *task) {
    pthread_mutex_lock(&pool->lock);
    while (task->state != TASK_IDLE && !pool->has_given_up) {
        if (task->state == TASK_QUEUED)
            run_queued(task);
        else if (pool->queued > pool->idle && !pool->first->waits)
            run_queued(pool->first);
        else
            pthread_cond_wait(&pool->has_finished, &pool->lock);
    }
    bool has_given_up = pool->has_given_up;
    pthread_mutex_unlock(&pool->lock);
    if (has_given_up)
        crew_give_up();
}

struct numbered_task {
    struct task task;
    void (*work)(void *context, size_t number);
    void *context;
    size_t number;
};

static void run_numbered(struct task *task) {
    struct numbered_task *numbered = (struct numbered_task *)task;
    numbered->work(numbered->context, numbered->number);
}

void parallel_for(size_t count, void (*work)(void *context, size_t number), void *context) {
    struct numbered_task *tasks = reallocate(NULL, count, sizeof *tasks);
    for (size_t number = 0; number < count; number++) {
        tasks[number] = (struct numbered_task){{run_numbered}, work, context, number};
        task_start_ahead(&tasks[number].task);
    }
    for (size_t number = 0; number < count; number++)
        task_wait(&tasks[number].task);
    free(tasks);
}

static unsigned usable_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

void workers_hire(unsigned jobs) {
    jobs = jobs ?: usable_cpus();
    pthread_mutex_lock(&pool->hiring);
    pthread_mutex_lock(&pool->lock);
    pool->hires++;
    pool->jobs = MAX(pool->jobs, MIN(jobs, MAX_JOBS));
    pthread_mutex_unlock(&pool->lock);
    pthread_mutex_unlock(&pool->hiring);
}

void workers_dismiss(void) {
    pthread_mutex_lock(&pool->hiring);
    pthread_mutex_lock(&pool->lock);
    unsigned leaving = 0;
    if (--pool->hires == 0) {
        leaving = pool->started;
        pool->jobs = pool->started = 0;
        pthread_cond_broadcast(&pool->has_work);
    }
    pthread_mutex_unlock(&pool->lock);
    while (leaving)
        pthread_join(pool->threads[--leaving], NULL);
    pthread_mutex_unlock(&pool->hiring);
}

unsigned workers_jobs(void) {
    pthread_mutex_lock(&pool->lock);
    unsigned jobs = MAX(pool->jobs, 1);
    pthread_mutex_unlock(&pool->lock);
    return jobs;
}

// ---- Crews ----

struct crew *crew_open(void) {
    struct crew *crew = malloc(sizeof *crew);
    if (crew)
        *crew = (struct crew)NEW_CREW(*crew);
    return crew;
}

void crew_close(struct crew *crew) {
    free(crew);
}

// With the lock held.
static void stop_working(void) {
    pool->working--;
    pthread_cond_broadcast(&pool->has_finished);
}

void crew_give_up(void) {
    if (pool == &programs_crew)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->has_given_up = true;
    stop_working();
    while (pool->working)
        pthread_cond_wait(&pool->has_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    longjmp(*way_out, 1);
}

static void work_or_give_up(void (*work)(void *context), void *context) {
    jmp_buf start;
    way_out = &start;
    pool->working = 1;
    if (setjmp(start) == 0) {
        work(context);
        pthread_mutex_lock(&pool->lock);
        stop_working();
        pthread_mutex_unlock(&pool->lock);
    }
    way_out = NULL;
}

bool crew_run(struct crew *crew, void (*work)(void *context), void *context) {
    if (crew->has_given_up)
        return false;
    struct crew *outer = pool;
    jmp_buf *outer_way = way_out;
    pool = crew;
    work_or_give_up(work, context);
    while (crew->hires)
        workers_dismiss();
    pool = outer;
    way_out = outer_way;
    return !crew->has_given_up;
}
