/* What the C and C++ drivers share: the znodes, the clock and the output. See __init__.py. */
#ifndef HARNESS_H
#define HARNESS_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SMALL = 100, LARGE = 100000, FEW = 10, MANY = 1000, PARTS = 5, MAX_SAMPLES = 100000 };

static double seconds;
/* `path` holds `size` bytes of `value`, or has `size` children. `spare` does not exist. */
static char root[32], path[64], spare[64], value[LARGE];
static int size;
/* Posted by a callback, for the main thread. */
static sem_t arrived;

static inline void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void begin(int argc, char **argv) {
    if (argc < 3 || argc > 5) fail("usage: DRIVER SECONDS TARGET...");
    seconds = atof(argv[1]);
    sprintf(root, "/%d", (int)getpid());
    sprintf(spare, "%s/spare", root);
    for (int i = 0; i < LARGE; i++) value[i] = (char)rand();
    sem_init(&arrived, 0, 0);
}

static inline void choose(int chosen) { sprintf(path, "%s/%d", root, size = chosen); }

static inline const char *child(int number) {
    static char name[96];
    sprintf(name, "%s/child-%d", path, number);
    return name;
}

static inline int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median. Quick steps are timed in batches, so that reading the clock does not count. */
static inline void measure(const char *call, void (*step)(void)) {
    static double times[MAX_SAMPLES];
    size_t count = 0, batch = 1;
    for (double end = now() + seconds; count < 3 || (now() < end && count < MAX_SAMPLES);) {
        double start = now();
        for (size_t i = 0; i < batch; i++) step();
        double time = now() - start;
        if (time < 50e-6) {
            batch *= 2;
        } else {
            times[count++] = time / (double)batch;
        }
    }
    qsort(times, count, sizeof *times, ascending);
    printf("%s %d %f\n", call, size, times[count / 2] * 1e6);
}

/* A pipeline: each completion calls `completed`, which submits again until the time is up. */
static void (*submit)(void);
static double pipeline_end;
static long pipeline_done;

static inline void completed(void) {
    pipeline_done++;
    if (now() < pipeline_end) {
        submit();
    } else {
        sem_post(&arrived);
    }
}

/* The time for each call, up to the last reply. */
static inline void pipeline(const char *call, void (*start_one)(void), int outstanding) {
    double start = now();
    submit = start_one;
    pipeline_end = start + 2 * seconds;
    pipeline_done = 0;
    for (int i = 0; i < outstanding; i++) submit();
    for (int i = 0; i < outstanding; i++) sem_wait(&arrived);
    printf("%s %d %f\n", call, size, (now() - start) / (double)pipeline_done * 1e6);
}

static inline void pipelines(void (*get_one)(void), void (*set_one)(void)) {
    pipeline("get-100", get_one, 100);
    pipeline("set-100", set_one, 100);
    if (size == SMALL) pipeline("set-1000", set_one, 1000);
}

#endif
