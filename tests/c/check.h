/* What the C tests share. Each program runs the one case that its argument names. */
#ifndef CHECK_H
#define CHECK_H

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <zoolet.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) CHECK((call) == ZOOLET_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(zoolet_last_error(), (words)))
#define SAME(left, right) CHECK(strcmp((left), (right)) == 0)
#define HOLDS(it, text) \
    CHECK((it)->length == strlen(text) && !memcmp((it)->data, text, strlen(text)))
/* The runner's timeout ends a wait that does not. */
#define UNTIL(condition) while (!(condition)) usleep(500)
#define BUMP(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_SEQ_CST)
#define LOAD(counter) __atomic_load_n(&(counter), __ATOMIC_SEQ_CST)
#define ANY ZOOLET_ANY_VERSION
#define CASE(name) if (argc == 2 && strcmp(argv[1], #name) == 0) return name(), 0

static inline void check(int holds, const char *condition, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, zoolet_last_error());
        _exit(1);
    }
}

/* In memory, with a client port. */
static inline zoolet_server *open_server(void) {
    zoolet_config *config;
    zoolet_server *server;
    OK(zoolet_config_in_memory(&config));
    OK(zoolet_config_set(config, "clientPortAddress", "127.0.0.1"));
    OK(zoolet_config_set(config, "clientPort", "0"));
    OK(zoolet_config_set(config, "maxClientCnxns", "0"));
    OK(zoolet_server_open(config, &server));
    zoolet_config_free(config);
    return server;
}

static inline zoolet_session *open_session(const zoolet_server *server) {
    zoolet_session *zk;
    OK(zoolet_server_session(server, 0, NULL, &zk));
    return zk;
}

static inline zoolet_session *connect_to(const char *hosts) {
    zoolet_client *client;
    zoolet_session *zk;
    OK(zoolet_client_new(hosts, &client));
    OK(zoolet_client_connect(client, 0, NULL, &zk));
    zoolet_client_free(client);
    return zk;
}

/* A `user_data` that counts what happens to it. `last` is a status, a state or a kind of event. */
struct tally {
    int calls, destroyed, last;
};

static inline void tally_call(void *user_data, int what) {
    struct tally *tally = user_data;
    CHECK(LOAD(tally->destroyed) == 0);
    __atomic_store_n(&tally->last, what, __ATOMIC_SEQ_CST);
    BUMP(tally->calls);
}

static inline void tally_event(void *user_data, const zoolet_event *event) {
    tally_call(user_data, event->kind);
}

static inline void tally_done(void *user_data, zoolet_result *result) {
    tally_call(user_data, result->status);
}

static inline void tally_end(void *user_data) {
    CHECK(BUMP(((struct tally *)user_data)->destroyed) == 1);
}

#define TALLY(tally, ...) \
    ZOOLET_HOW(.done = tally_done, .destructor = tally_end, .user_data = &(tally), __VA_ARGS__)

#endif
