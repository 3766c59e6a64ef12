/* Keeps the ledger that ../clients.py describes, with ZooKeeper's C client. */
#define _POSIX_C_SOURCE 200809L

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zookeeper/zookeeper.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
/* Makes the call until it has an answer, which is left in `code`. */
#define INSIST(call) \
    for (attempts = 1; (code = (call)) == ZCONNECTIONLOSS; attempts++) { \
    }

enum { TEXT = 64, READS = 5 };

static zhandle_t *zk;
static int code, attempts;
static sem_t connected, changed, signalled, answered;

static void fail(const char *condition, int line) {
    fprintf(stderr, "line %d: not %s; the last result was: %s\n", line, condition, zerror(code));
    exit(1);
}

static void on_session(zhandle_t *handle, int type, int state, const char *path, void *context) {
    (void)handle, (void)path, (void)context;
    CHECK(type == ZOO_SESSION_EVENT && state != ZOO_EXPIRED_SESSION_STATE);
    if (state == ZOO_CONNECTED_STATE) sem_post(&connected);
}

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *semaphore) {
    (void)handle, (void)state;
    if (type == ZOO_SESSION_EVENT) return;
    if (semaphore == &changed) CHECK(type == ZOO_CHANGED_EVENT && !strcmp(path, "/count"));
    if (semaphore == &signalled) CHECK(type == ZOO_CREATED_EVENT && !strcmp(path, "/signal"));
    sem_post(semaphore);
}

static int is(const char *data, int length, const char *text) {
    return length == (int)strlen(text) && !memcmp(data, text, (size_t)length);
}

static void on_data(int result, const char *data, int length, const struct Stat *stat,
                    const void *expected) {
    (void)stat;
    CHECK(result == ZCONNECTIONLOSS || (result == ZOK && is(data, length, expected)));
    sem_post(&answered);
}

/* `watched`, if given, is posted at the next change. */
static struct Stat expect(const char *path, const char *text, sem_t *watched) {
    char data[TEXT];
    int length = sizeof data;
    struct Stat stat;
    INSIST(zoo_wget(zk, path, watched ? on_event : NULL, watched, data, &length, &stat));
    CHECK(code == ZOK && is(data, length, text));
    return stat;
}

static void step(int entry) {
    char before[TEXT], text[TEXT], path[TEXT], created[TEXT];
    snprintf(before, TEXT, "%d", entry - 1);
    snprintf(path, TEXT, "/entries/%010d", entry - 1);
    int length = snprintf(text, TEXT, "%d", entry);
    CHECK(expect("/count", before, &changed).version == entry - 1);

    zoo_op_t ops[2];
    zoo_op_result_t results[2];
    struct Stat stat;
    zoo_set_op_init(&ops[0], "/count", text, length, entry - 1, &stat);
    zoo_create_op_init(&ops[1], "/entries/", text, length, &ZOO_OPEN_ACL_UNSAFE,
                       ZOO_PERSISTENT_SEQUENTIAL, created, TEXT);
    INSIST(zoo_multi(zk, 2, ops, results));
    if (code != ZBADVERSION || attempts == 1) {
        CHECK(code == ZOK && stat.version == entry && !strcmp(created, path));
    }
    sem_wait(&changed);

    expect(path, text, NULL);
    for (int i = 0; i < READS; i++) CHECK(zoo_aget(zk, path, 0, on_data, text) == ZOK);
    for (int i = 0; i < READS; i++) sem_wait(&answered);
    expect("/private", "secret", NULL);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    setvbuf(stdout, NULL, _IOLBF, 0);
    sem_t *semaphores[] = {&connected, &changed, &signalled, &answered};
    for (int i = 0; i < 4; i++) sem_init(semaphores[i], 0, 0);
    zoo_set_debug_level(ZOO_LOG_LEVEL_WARN);
    CHECK((zk = zookeeper_init(arguments[1], on_session, 30000, NULL, NULL, 0)));
    sem_wait(&connected);

    struct Stat stat;
    const char *secret = "user:password";
    CHECK(zoo_add_auth(zk, "digest", secret, (int)strlen(secret), NULL, NULL) == ZOK);
    CHECK(zoo_create(zk, "/private", "secret", 6, &ZOO_CREATOR_ALL_ACL, 0, NULL, 0) == ZOK);
    code = zoo_create2(zk, "/alive", "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_EPHEMERAL, NULL, 0, &stat);
    CHECK(code == ZOK && stat.ephemeralOwner == zoo_client_id(zk)->client_id);
    CHECK(zoo_wexists(zk, "/signal", on_event, &signalled, &stat) == ZNONODE);
    puts("ready");

    int entries = 0;
    char command[TEXT] = "";
    while (fgets(command, TEXT, stdin) && !strcmp(command, "step\n")) {
        step(++entries);
        puts("ok");
    }
    CHECK(!strcmp(command, "finish\n"));
    sem_wait(&signalled);
    CHECK(expect("/alive", "", NULL).ephemeralOwner == zoo_client_id(zk)->client_id);
    printf("%d\n", entries);
    return zookeeper_close(zk) != ZOK;
}
