/* Times Zoolet's C interface. */
#include "harness.h"

#include <zoolet.h>

#define ANY ZOOLET_ANY_VERSION
/* A step that gives a result, which it frees. */
#define READ(name, call) \
    static void name(void) { \
        zoolet_result *out; \
        check(call); \
        zoolet_result_free(out); \
    }

static zoolet_server *server;
static zoolet_session *zk;
static zoolet_read reads[PARTS];
static zoolet_stat stat;
static int64_t number;
static bool found;
static const zoolet_acl anyone = {ZOOLET_PERM_ALL, "world", "anyone"};

static void check(zoolet_status status) {
    if (status != ZOOLET_OK) fail(zoolet_last_error());
}

static zoolet_status same(void *unused, const void *old, size_t length, zoolet_buffer *buffer) {
    (void)unused;
    return zoolet_buffer_append(buffer, old, length);
}

READ(get, zoolet_session_get(zk, path, NULL, &out))
READ(get_shared, zoolet_session_get_shared(zk, path, NULL, &out))
READ(get_acl, zoolet_session_get_acl(zk, path, NULL, &out))
READ(multi_read, zoolet_session_multi_read(zk, reads, PARTS, NULL, &out))
READ(update, zoolet_session_update(zk, path, same, NULL, NULL, NULL, &out))
READ(children, zoolet_session_children(zk, path, NULL, &out))
READ(walk, zoolet_session_walk(zk, path, NULL, &out))
READ(ephemerals, zoolet_session_ephemerals(zk, path, NULL, &out))

static void exists(void) { check(zoolet_session_exists(zk, path, NULL, &found, &stat)); }
static void count(void) { check(zoolet_session_count_descendants(zk, path, NULL, &number)); }
static void synchronise(void) { check(zoolet_session_sync(zk, NULL)); }
static void set(void) { check(zoolet_session_set(zk, path, value, size, ANY, NULL, &stat)); }
static void set_acl(void) { check(zoolet_session_set_acl(zk, path, &anyone, 1, ANY, NULL, &stat)); }
static void add(void) { check(zoolet_counter_add(zk, "/counter", 1, NULL, &number)); }

static void create_and_delete(void) {
    check(zoolet_session_create(zk, spare, value, size, NULL, NULL, NULL));
    check(zoolet_session_delete(zk, spare, ANY, NULL));
}

static void multi(void) {
    zoolet_multi *parts;
    zoolet_result *out;
    check(zoolet_multi_new(&parts));
    for (int i = 0; i < PARTS; i++) check(zoolet_multi_set(parts, path, value, size, ANY));
    check(zoolet_session_multi(zk, parts, NULL, &out));
    zoolet_result_free(out);
    zoolet_multi_free(parts);
}

static void lock(void) {
    zoolet_held *held;
    check(zoolet_lock_acquire(zk, "/lock", 0, NULL, 0, NULL, &held));
    check(zoolet_held_release(held, NULL));
    zoolet_held_free(held);
}

static void open_and_close(void) {
    zoolet_session *session;
    check(zoolet_server_session(server, 0, NULL, &session));
    zoolet_session_free(session);
}

static void on_done(void *unused, zoolet_result *result) {
    (void)unused;
    if (result->status != ZOOLET_OK) fail(result->message);
    completed();
}

static void get_one(void) { check(zoolet_session_get(zk, path, ZOOLET_HOW(.done = on_done), NULL)); }

static void set_one(void) {
    check(zoolet_session_set(zk, path, value, size, ANY, ZOOLET_HOW(.done = on_done), NULL));
}

static void on_event(void *unused, const zoolet_event *event) {
    (void)unused;
    if (event->kind == ZOOLET_EVENT_CHANGED) sem_post(&arrived);
}

static void notify(void) {
    set();
    sem_wait(&arrived);
}

static void one_shot(void) {
    check(zoolet_session_exists_and_watch(zk, path, on_event, NULL, NULL, NULL, NULL));
    notify();
}

static void time_values(int bytes) {
    zoolet_watch *watch;
    choose(bytes);
    check(zoolet_session_create(zk, path, value, size, NULL, NULL, NULL));
    for (int i = 0; i < PARTS; i++) reads[i] = (zoolet_read){ZOOLET_READ_DATA, path};
    measure("get", get);
    measure("get-shared", get_shared);
    measure("multi-read", multi_read);
    measure("set", set);
    measure("create", create_and_delete);
    measure("multi", multi);
    measure("update", update);
    measure("one-shot", one_shot);
    pipelines(get_one, set_one);
    check(zoolet_session_watch(zk, path, NULL, on_event, NULL, NULL, NULL, &watch));
    measure("feed", notify);
    check(zoolet_watch_cancel(watch));
    zoolet_watch_free(watch);
}

static void time_children(int many) {
    const zoolet_create *ephemeral = ZOOLET_CREATE(.mode = ZOOLET_EPHEMERAL);
    zoolet_multi *parts;
    choose(many);
    check(zoolet_multi_new(&parts));
    check(zoolet_multi_create(parts, path, NULL, 0, NULL));
    for (int i = 0; i < size; i++) check(zoolet_multi_create(parts, child(i), NULL, 0, ephemeral));
    check(zoolet_session_multi(zk, parts, NULL, NULL));
    zoolet_multi_free(parts);
    measure("children", children);
    measure("count", count);
    measure("walk", walk);
    measure("ephemerals", ephemerals);
}

int main(int argc, char **argv) {
    zoolet_server *servers[3];
    begin(argc, argv);
    for (int i = 0; i < argc - 2; i++) {
        zoolet_config *config;
        check(zoolet_config_from_file(argv[2 + i], &config));
        check(zoolet_server_open(config, &servers[i]));
        zoolet_config_free(config);
    }
    for (int i = 0; i < argc - 2; i++) {
        /* A server that gives a session knows its role. */
        zoolet_server_state *state;
        check(zoolet_server_session(servers[i], 0, NULL, &zk));
        zoolet_session_free(zk);
        check(zoolet_server_status(servers[i], &state));
        if (state->role != ZOOLET_ROLE_LEADER) server = servers[i];
        zoolet_server_state_free(state);
    }
    check(zoolet_server_session(server, 0, NULL, &zk));
    check(zoolet_session_ensure_path(zk, root, NULL));

    time_values(SMALL);
    measure("exists", exists);
    measure("get-acl", get_acl);
    measure("set-acl", set_acl);
    measure("sync", synchronise);
    measure("lock", lock);
    measure("counter", add);
    measure("session", open_and_close);
    time_values(LARGE);
    time_children(FEW);
    time_children(MANY);

    zoolet_session_free(zk);
    for (int i = 0; i < argc - 2; i++) zoolet_server_free(servers[i]);
    return 0;
}
