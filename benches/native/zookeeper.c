/* Times Apache ZooKeeper's C client, libzookeeper_mt, on those operations that it has. */
#include "harness.h"

#define THREADED
#include <zookeeper/zookeeper.h>

static const char *hosts;
static zhandle_t *zk;
static struct Stat found;

static void check(int status) {
    if (status != ZOK) fail(zerror(status));
}

static void on_event(zhandle_t *handle, int type, int state, const char *name, void *context) {
    (void)handle, (void)name, (void)context;
    if (type == ZOO_CHANGED_EVENT || (type == ZOO_SESSION_EVENT && state == ZOO_CONNECTED_STATE))
        sem_post(&arrived);
}

static zhandle_t *open_session(void) {
    zhandle_t *handle = zookeeper_init(hosts, on_event, 10000, NULL, NULL, 0);
    if (handle == NULL) fail("zookeeper_init failed");
    sem_wait(&arrived);
    return handle;
}

static void open_and_close(void) { check(zookeeper_close(open_session())); }

static char buffer[LARGE];

static void get(void) {
    int length = LARGE;
    check(zoo_get(zk, path, 0, buffer, &length, &found));
}

static void exists(void) { check(zoo_exists(zk, path, 0, &found)); }
static void set(void) { check(zoo_set2(zk, path, value, size, -1, &found)); }
static void set_acl(void) { check(zoo_set_acl(zk, path, -1, &ZOO_OPEN_ACL_UNSAFE)); }

static void create(const char *name, int length) {
    check(zoo_create(zk, name, value, length, &ZOO_OPEN_ACL_UNSAFE, 0, NULL, 0));
}

static void create_and_delete(void) {
    create(spare, size);
    check(zoo_delete(zk, spare, -1));
}

static void update(void) {
    get();
    check(zoo_set2(zk, path, buffer, size, found.version, &found));
}

static void get_acl(void) {
    struct ACL_vector acl;
    check(zoo_get_acl(zk, path, &acl, &found));
    deallocate_ACL_vector(&acl);
}

static void children(void) {
    struct String_vector names;
    check(zoo_get_children2(zk, path, 0, &names, &found));
    deallocate_String_vector(&names);
}

static void multi(void) {
    zoo_op_t parts[PARTS];
    zoo_op_result_t results[PARTS];
    for (int i = 0; i < PARTS; i++) zoo_set_op_init(&parts[i], path, value, size, -1, &found);
    check(zoo_multi(zk, PARTS, parts, results));
}

static void on_synced(int status, const char *name, const void *context) {
    (void)name, (void)context;
    check(status);
    sem_post(&arrived);
}

static void synchronise(void) {
    check(zoo_async(zk, "/", on_synced, NULL));
    sem_wait(&arrived);
}

static void one_shot(void) {
    check(zoo_exists(zk, path, 1, &found));
    set();
    sem_wait(&arrived);
}

static void on_set(int status, const struct Stat *stat, const void *context) {
    (void)stat, (void)context;
    check(status);
    completed();
}

static void on_got(int status, const char *data, int length, const struct Stat *stat,
                   const void *context) {
    (void)data, (void)length;
    on_set(status, stat, context);
}

static void get_one(void) { check(zoo_aget(zk, path, 0, on_got, NULL)); }
static void set_one(void) { check(zoo_aset(zk, path, value, size, -1, on_set, NULL)); }

static void time_values(int bytes) {
    choose(bytes);
    create(path, size);
    measure("get", get);
    measure("set", set);
    measure("create", create_and_delete);
    measure("multi", multi);
    measure("update", update);
    measure("one-shot", one_shot);
    pipelines(get_one, set_one);
}

static void time_children(int many) {
    choose(many);
    create(path, 0);
    for (int i = 0; i < size; i++)
        check(zoo_acreate(zk, child(i), "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_EPHEMERAL,
                          on_synced, NULL));
    for (int i = 0; i < size; i++) sem_wait(&arrived);
    measure("children", children);
}

int main(int argc, char **argv) {
    begin(argc, argv);
    zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
    hosts = argv[2];
    zk = open_session();
    create(root, 0);

    time_values(SMALL);
    measure("exists", exists);
    measure("get-acl", get_acl);
    measure("set-acl", set_acl);
    measure("sync", synchronise);
    measure("session", open_and_close);
    time_values(LARGE);
    time_children(FEW);
    time_children(MANY);
    check(zookeeper_close(zk));
    return 0;
}
