/* Times the C interface, for `make bench`. __init__.py describes its arguments and output. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <zoolet.h>

enum { MAX_SERVERS = 3, MAX_SIZE = 1000000, MAX_SAMPLES = 1000000, WAIT_MS = 30000 };

static zoolet_session *zk;
static char path[32], value[MAX_SIZE];
static size_t size;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static double arrival; /* 0 until the callback has run */

static void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static void check(zoolet_status status) {
    if (status != ZOOLET_OK) fail(zoolet_last_error());
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void on_event(void *user_data, const zoolet_event *event) {
    double time = now();
    (void)user_data;
    if (event->kind != ZOOLET_EVENT_CHANGED) return;
    pthread_mutex_lock(&lock);
    arrival = time;
    pthread_cond_signal(&arrived);
    pthread_mutex_unlock(&lock);
}

/* Each step returns when its work was done. */

static double get(void) {
    zoolet_data *data;
    zoolet_stat stat;
    check(zoolet_session_get(zk, path, &data, &stat));
    zoolet_data_free(data);
    return now();
}

static double set(void) {
    zoolet_stat stat;
    check(zoolet_session_set(zk, path, value, size, ZOOLET_ANY_VERSION, &stat));
    return now();
}

static double notify(void) {
    set();
    pthread_mutex_lock(&lock);
    while (arrival == 0) pthread_cond_wait(&arrived, &lock);
    double time = arrival;
    arrival = 0;
    pthread_mutex_unlock(&lock);
    return time;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void report(const char *call, double (*step)(void), double seconds) {
    static double times[MAX_SAMPLES];
    size_t count = 0;
    double start, end = now() + seconds;
    do {
        start = now();
        times[count++] = step() - start;
    } while (start < end && count < MAX_SAMPLES);
    qsort(times, count, sizeof *times, ascending);
    printf("%s %zu %f\n", call, size, times[count / 2] * 1e6);
}

int main(int argc, char **argv) {
    int count = argc - 3;
    if (count < 1 || count > MAX_SERVERS) fail("usage: driver SECONDS SIZE,... CONFIG...");
    double seconds = atof(argv[1]);

    zoolet_server *servers[MAX_SERVERS];
    for (int i = 0; i < count; i++) {
        zoolet_config *config;
        check(zoolet_config_from_file(argv[3 + i], &config));
        check(zoolet_server_open(config, &servers[i]));
        zoolet_config_free(config);
    }
    for (int i = 0; i < count; i++) {
        /* A server that gives a session knows its role. */
        zoolet_session *session;
        zoolet_server_state state = {.size = sizeof state};
        check(zoolet_server_session(servers[i], 0, WAIT_MS, &session));
        check(zoolet_server_status(servers[i], &state));
        if (zk == NULL && state.role != ZOOLET_ROLE_LEADER) {
            zk = session;
        } else {
            zoolet_session_free(session);
        }
    }

    for (size_t i = 0; i < MAX_SIZE; i++) value[i] = (char)rand();
    for (char *word = strtok(argv[2], ","); word != NULL; word = strtok(NULL, ",")) {
        size = strtoul(word, NULL, 10);
        if (size > MAX_SIZE) fail("a size is above 1 MB");
        snprintf(path, sizeof path, "/%zu", size);
        check(zoolet_session_create(zk, path, value, size, ZOOLET_PERSISTENT, NULL));
        report("get", get, seconds);
        report("set", set, seconds);
        check(zoolet_session_watch(zk, path, on_event, NULL, NULL, NULL));
        report("watch", notify, seconds);
    }

    zoolet_session_free(zk);
    for (int i = 0; i < count; i++) zoolet_server_free(servers[i]);
    return 0;
}
