/* The C ABI, as a program uses it. The argument is an empty directory. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "check.h"

/* A server in memory with the znode /a, a session, and what a watch has told them. */
typedef struct {
    zoolet_server *server;
    zoolet_session *zk;
    zoolet_watch *watch;
    sem_t called, destroyed;
    char told[256];
    uint64_t zxid;
} fixture;

static void set_up(fixture *f) {
    zoolet_config *config;
    memset(f, 0, sizeof *f);
    sem_init(&f->called, 0, 0);
    sem_init(&f->destroyed, 0, 0);
    OK(zoolet_config_in_memory(&config));
    OK(zoolet_server_open(config, &f->server));
    zoolet_config_free(config);
    OK(zoolet_server_session(f->server, 0, 0, &f->zk));
    OK(zoolet_session_create(f->zk, "/a", NULL, 0, ZOOLET_PERSISTENT, NULL));
}

static void tear_down(fixture *f) {
    zoolet_watch_free(f->watch);
    zoolet_session_free(f->zk);
    zoolet_server_free(f->server);
}

static int count(sem_t *semaphore) {
    int value;
    sem_getvalue(semaphore, &value);
    return value;
}

static void record(void *user_data, const zoolet_event *event) {
    fixture *f = user_data;
    size_t used = strlen(f->told);
    CHECK(event->size == sizeof *event && event->zxid > f->zxid);
    CHECK(event->length == strlen(event->data));
    CHECK(event->stat == NULL || event->stat->mzxid == event->zxid);
    snprintf(f->told + used, sizeof f->told - used, "%d %s '%s' %d;", (int)event->kind, event->path,
             event->data, event->stat ? (int)event->stat->version : -1);
    f->zxid = event->zxid;
    sem_post(&f->called);
}

static void destroy(void *user_data) { sem_post(&((fixture *)user_data)->destroyed); }

static void operations(void) {
    fixture f;
    zoolet_data *data, *path;
    zoolet_stat stat;
    zoolet_session *other;
    set_up(&f);
    OK(zoolet_session_set(f.zk, "/a", "x\0y", 3, 0, &stat));
    CHECK(stat.version == 1 && stat.data_length == 3 && stat.mzxid > stat.czxid);
    FAILS(zoolet_session_set(f.zk, "/a", "z", 1, 0, NULL), ZOOLET_BAD_VERSION, "/a");
    OK(zoolet_session_sync(f.zk));
    OK(zoolet_session_get(f.zk, "/a", &data, NULL));

    OK(zoolet_server_session(f.server, 0, 0, &other));
    OK(zoolet_session_create(other, "/a/e-", "", 0, ZOOLET_EPHEMERAL_SEQUENTIAL, &path));
    CHECK(strcmp(zoolet_data_bytes(path), "/a/e-0000000000") == 0);
    OK(zoolet_session_exists(f.zk, zoolet_data_bytes(path), &stat));
    CHECK(stat.ephemeral_owner != 0 && stat.ephemeral_owner == zoolet_session_id(other));
    FAILS(zoolet_session_delete(f.zk, "/a", ANY), ZOOLET_NOT_EMPTY, "/a");
    zoolet_session_free(other);
    FAILS(zoolet_session_exists(f.zk, zoolet_data_bytes(path), NULL), ZOOLET_NO_NODE, "/a/e-");
    OK(zoolet_session_delete(f.zk, "/a", 1));
    tear_down(&f);

    CHECK(zoolet_data_length(data) == 3 && memcmp(zoolet_data_bytes(data), "x\0y", 4) == 0);
    zoolet_data_free(data);
    zoolet_data_free(path);
}

static void servers(const char *directory) {
    zoolet_config *config;
    zoolet_server *server, *second = NULL;
    zoolet_session *zk;
    zoolet_server_state state = {0};
    FAILS(zoolet_config_from_file("missing.cfg", &config), ZOOLET_BAD_CONFIG, "missing.cfg");
    OK(zoolet_config_new(directory, &config));
    FAILS(zoolet_config_set(config, "clientPort", "many"), ZOOLET_BAD_CONFIG, "clientPort");
    OK(zoolet_config_set(config, "clientPortAddress", "127.0.0.1"));
    OK(zoolet_config_set(config, "clientPort", "0"));
    OK(zoolet_server_open(config, &server));
    FAILS(zoolet_server_open(config, &second), ZOOLET_DIRECTORY_LOCKED, directory);
    CHECK(second == NULL && strstr(zoolet_server_client_address(server), "127.0.0.1:"));
    OK(zoolet_server_session(server, 0, 0, &zk));
    OK(zoolet_session_create(zk, "/kept", "", 0, ZOOLET_PERSISTENT, NULL));
    zoolet_session_free(zk);

    FAILS(zoolet_server_status(server, &state), ZOOLET_BAD_ARGUMENTS, "size");
    state.size = offsetof(zoolet_server_state, role); /* As if built with an older header. */
    state.role = -1;
    OK(zoolet_server_status(server, &state));
    CHECK(state.id == 1 && state.leader == 1 && state.zxid > 0 && state.role == -1);
    state.size = sizeof state;
    OK(zoolet_server_status(server, &state));
    CHECK(state.role == ZOOLET_ROLE_STANDALONE);
    OK(zoolet_server_close(server));
    OK(zoolet_server_status(server, &state));
    CHECK(state.role == ZOOLET_ROLE_STOPPED && state.failure == ZOOLET_OK);

    OK(zoolet_server_open(config, &second));
    OK(zoolet_server_session(second, 0, 0, &zk));
    OK(zoolet_session_exists(zk, "/kept", NULL));
    zoolet_server_free(server);
    zoolet_server_free(second);
    zoolet_session_free(zk);
    zoolet_config_free(config);
}

static void bad_arguments(void) {
    const zoolet_status bad = ZOOLET_BAD_ARGUMENTS;
    fixture f;
    zoolet_data *data = NULL;
    set_up(&f);
    FAILS(zoolet_server_open(NULL, &f.server), bad, "config");
    FAILS(zoolet_server_status(f.server, NULL), bad, "state");
    FAILS(zoolet_session_get(NULL, "/a", &data, NULL), bad, "session");
    FAILS(zoolet_session_get(f.zk, NULL, &data, NULL), bad, "path");
    FAILS(zoolet_session_get(f.zk, "/\xff", &data, NULL), bad, "UTF-8");
    FAILS(zoolet_session_get(f.zk, "a", &data, NULL), bad, "invalid path");
    FAILS(zoolet_session_get(f.zk, "/a", NULL, NULL), bad, "data");
    FAILS(zoolet_session_set(f.zk, "/a", NULL, 1, ANY, NULL), bad, "NULL");
    FAILS(zoolet_session_set(f.zk, "/a", "", (size_t)-1, ANY, NULL), bad, "length");
    FAILS(zoolet_session_create(f.zk, "/b", "", 0, 99, &data), bad, "mode");
    FAILS(zoolet_session_watch(f.zk, "/a", NULL, &f, destroy, NULL), bad, "callback");
    FAILS(zoolet_session_watch(f.zk, "a", record, &f, destroy, NULL), bad, "invalid path");
    FAILS(zoolet_watch_cancel(NULL), bad, "watch");
    CHECK(data == NULL && count(&f.destroyed) == 2);
    CHECK(zoolet_server_client_address(f.server) == NULL && zoolet_data_length(NULL) == 0);
    zoolet_config_free(NULL);
    zoolet_server_free(NULL);
    zoolet_session_free(NULL);
    zoolet_data_free(NULL);
    tear_down(&f);
}

static void watches(void) {
    fixture f;
    set_up(&f);
    OK(zoolet_session_watch_tree(f.zk, "/a", record, &f, destroy, &f.watch));
    OK(zoolet_session_create(f.zk, "/a/b", "one", 3, ZOOLET_PERSISTENT, NULL));
    OK(zoolet_session_set(f.zk, "/a/b", "two", 3, ANY, NULL));
    OK(zoolet_session_delete(f.zk, "/a/b", ANY));
    for (int i = 0; i < 3; i++) sem_wait(&f.called);
    OK(zoolet_watch_cancel(f.watch));
    CHECK(count(&f.destroyed) == 1);
    OK(zoolet_watch_cancel(f.watch));
    OK(zoolet_session_set(f.zk, "/a", "unseen", 6, ANY, NULL));
    tear_down(&f);
    CHECK(strcmp(f.told, "1 /a/b 'one' 0;3 /a/b 'two' 1;2 /a/b '' -1;") == 0);
    CHECK(count(&f.destroyed) == 1);
}

static void freeing_in_any_order(void) {
    const char *orders[] = {"szw", "swz", "zsw", "zws", "wsz", "wzs"};
    for (int i = 0; i < 6; i++) {
        fixture f;
        int has_ended = 0;
        set_up(&f);
        OK(zoolet_session_watch(f.zk, "/a", record, &f, destroy, &f.watch));
        for (const char *next = orders[i]; *next; next++) {
            if (*next == 's') zoolet_server_free(f.server);
            if (*next == 'z' && has_ended) CHECK(zoolet_session_sync(f.zk) == ZOOLET_CLOSED);
            if (*next == 'z') zoolet_session_free(f.zk);
            if (*next == 'w' && has_ended) OK(zoolet_watch_cancel(f.watch));
            if (*next == 'w') zoolet_watch_free(f.watch);
            has_ended |= *next != 'w';
            CHECK(count(&f.destroyed) == has_ended);
        }
    }
}

static void write_and_close(void *user_data, const zoolet_event *event) {
    const struct timespec linger = {0, 50 * 1000 * 1000};
    fixture *f = user_data;
    OK(zoolet_session_set(f->zk, event->path, "again", 5, ANY, NULL));
    OK(zoolet_session_close(f->zk));
    OK(zoolet_server_close(f->server));
    sem_post(&f->called);
    nanosleep(&linger, NULL);
}

/* Whoever closes second must still wait for the callback that closed first. */
static void closing_from_a_callback(int then_the_server) {
    fixture f;
    set_up(&f);
    OK(zoolet_session_watch(f.zk, "/a", write_and_close, &f, destroy, NULL));
    OK(zoolet_session_set(f.zk, "/a", "", 0, ANY, NULL));
    sem_wait(&f.called);
    OK(then_the_server ? zoolet_server_close(f.server) : zoolet_session_close(f.zk));
    CHECK(count(&f.called) == 0 && count(&f.destroyed) == 1);
    tear_down(&f);
}

static void *write_until_closed(void *argument) {
    fixture *f = argument;
    zoolet_status status;
    CHECK(zoolet_last_error()[0] == '\0'); /* The main thread's errors are its own. */
    sem_post(&f->called);
    do status = zoolet_session_set(f->zk, "/a", "x", 1, ANY, NULL);
    while (status == ZOOLET_OK);
    CHECK(status == ZOOLET_CLOSED || status == ZOOLET_CONNECTION_LOSS);
    OK(zoolet_session_close(f->zk));
    return NULL;
}

static void closing_under_other_threads(void) {
    fixture f;
    pthread_t threads[16];
    set_up(&f);
    FAILS(zoolet_session_exists(f.zk, "/none", NULL), ZOOLET_NO_NODE, "/none");
    for (int i = 0; i < 16; i++) CHECK(!pthread_create(&threads[i], NULL, write_until_closed, &f));
    for (int i = 0; i < 16; i++) sem_wait(&f.called);
    OK(zoolet_server_close(f.server));
    for (int i = 0; i < 16; i++) pthread_join(threads[i], NULL);
    CHECK(strstr(zoolet_last_error(), "/none") != NULL);
    tear_down(&f);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    operations();
    servers(argv[1]);
    bad_arguments();
    watches();
    freeing_in_any_order();
    closing_from_a_callback(0);
    closing_from_a_callback(1);
    closing_under_other_threads();
    puts(zoolet_version());
    return 0;
}
