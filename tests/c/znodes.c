/* Children, the modes that expire, ACLs and multi. */
#define _POSIX_C_SOURCE 200809L

#include <time.h>

#include "check.h"

static const zoolet_status bad = ZOOLET_BAD_ARGUMENTS;

static void await_deletion(zoolet_session *zk, const char *path) {
    const struct timespec pause = {0, 5 * 1000 * 1000};
    while (zoolet_session_exists(zk, path, NULL) == ZOOLET_OK) nanosleep(&pause, NULL);
    FAILS(zoolet_session_exists(zk, path, NULL), ZOOLET_NO_NODE, path);
}

static void children(zoolet_session *zk) {
    zoolet_names *names;
    int x;
    OK(zoolet_session_create(zk, "/c", NULL, 0, ZOOLET_PERSISTENT, NULL));
    OK(zoolet_session_create(zk, "/c/x", NULL, 0, ZOOLET_PERSISTENT, NULL));
    OK(zoolet_session_create(zk, "/c/y", NULL, 0, ZOOLET_PERSISTENT, NULL));
    FAILS(zoolet_session_children(zk, "/none", &names), ZOOLET_NO_NODE, "/none");
    FAILS(zoolet_session_children(zk, "/c", NULL), bad, "names");
    OK(zoolet_session_children(zk, "/c", &names));
    CHECK(zoolet_names_count(names) == 2 && zoolet_names_get(names, 2) == NULL);
    x = strcmp(zoolet_names_get(names, 0), "x") != 0;
    CHECK(!strcmp(zoolet_names_get(names, x), "x") && !strcmp(zoolet_names_get(names, !x), "y"));
    CHECK(zoolet_names_count(NULL) == 0 && zoolet_names_get(NULL, 0) == NULL);
    zoolet_names_free(names);
}

static void modes(zoolet_session *zk) {
    zoolet_data *path;
    OK(zoolet_session_create_with(zk, "/hour", "", 0, ZOOLET_TTL, 3600000, NULL, NULL));
    OK(zoolet_session_create(zk, "/box", "", 0, ZOOLET_CONTAINER, NULL));
    OK(zoolet_session_create_with(zk, "/box/t", "", 0, ZOOLET_TTL_SEQUENTIAL, 1, NULL, &path));
    CHECK(strcmp(zoolet_data_bytes(path), "/box/t0000000000") == 0);
    await_deletion(zk, "/box");
    OK(zoolet_session_exists(zk, "/hour", NULL));
    FAILS(zoolet_session_create(zk, "/t", "", 0, ZOOLET_TTL, NULL), bad, "needs a `ttl_ms`");
    FAILS(zoolet_session_create_with(zk, "/t", "", 0, ZOOLET_EPHEMERAL, 1, NULL, NULL), bad, "be 0");
    zoolet_data_free(path);
}

static void acls(zoolet_session *zk) {
    zoolet_acl *acl, *read;
    zoolet_data *data;
    zoolet_perms perms;
    zoolet_stat stat;
    const char *scheme, *id;
    OK(zoolet_acl_new(&acl));
    FAILS(zoolet_session_set_acl(zk, "/", acl, ANY, NULL), ZOOLET_INVALID_ACL, "ACL");
    FAILS(zoolet_session_set_acl(zk, "/", NULL, ANY, NULL), bad, "acl");
    FAILS(zoolet_acl_add(acl, ZOOLET_PERM_READ, NULL, ""), bad, "scheme");
    OK(zoolet_acl_add_digest(acl, ZOOLET_PERM_ALL, "ann", "secret"));
    OK(zoolet_session_create_with(zk, "/p", "x", 1, ZOOLET_PERSISTENT, 0, acl, NULL));
    FAILS(zoolet_session_get(zk, "/p", &data, NULL), ZOOLET_NO_AUTH, "/p");
    OK(zoolet_session_add_auth(zk, "digest", "ann:secret", 10));

    OK(zoolet_acl_add(acl, ZOOLET_PERM_READ | ZOOLET_PERM_WRITE, "world", "anyone"));
    FAILS(zoolet_session_set_acl(zk, "/p", acl, 5, NULL), ZOOLET_BAD_VERSION, "/p");
    OK(zoolet_session_set_acl(zk, "/p", acl, 0, &stat));
    CHECK(stat.aversion == 1);
    zoolet_acl_free(acl);

    OK(zoolet_session_get_acl(zk, "/p", &read, &stat));
    CHECK(zoolet_acl_count(read) == 2 && stat.data_length == 1);
    OK(zoolet_acl_get(read, 0, &perms, &scheme, &id));
    CHECK(perms == 31 && !strcmp(scheme, "digest") && !strncmp(id, "ann:", 4));
    OK(zoolet_acl_get(read, 1, &perms, NULL, &id));
    CHECK(perms == 3 && !strcmp(id, "anyone"));
    FAILS(zoolet_acl_get(read, 2, &perms, &scheme, &id), bad, "index");
    zoolet_acl_free(read);
    FAILS(zoolet_session_add_auth(zk, "unknown", NULL, 0), ZOOLET_AUTH_FAILED, "unknown");
}

static void multis(zoolet_session *zk) {
    zoolet_multi *multi;
    zoolet_results *results;
    zoolet_stat stat;
    OK(zoolet_session_create(zk, "/m", "", 0, ZOOLET_PERSISTENT, NULL));
    OK(zoolet_session_create(zk, "/old", "", 0, ZOOLET_PERSISTENT, NULL));
    OK(zoolet_multi_new(&multi));
    OK(zoolet_multi_create(multi, "/m/n", "abc", 3, ZOOLET_PERSISTENT_SEQUENTIAL, 0, NULL));
    OK(zoolet_multi_check(multi, "/m", 0));
    OK(zoolet_multi_set(multi, "/m", "x", 1, ANY));
    OK(zoolet_multi_delete(multi, "/old", 0));
    FAILS(zoolet_multi_set(multi, "/m", NULL, 1, ANY), bad, "data");
    FAILS(zoolet_multi_check(NULL, "/m", 0), bad, "multi");

    OK(zoolet_session_multi(zk, multi, &results));
    CHECK(zoolet_results_count(results) == 4);
    CHECK(strcmp(zoolet_results_path(results, 0), "/m/n0000000000") == 0);
    CHECK(zoolet_results_stat(results, 0)->data_length == 3);
    CHECK(zoolet_results_stat(results, 2)->mzxid == zoolet_results_stat(results, 0)->czxid);
    CHECK(!zoolet_results_path(results, 2) && !zoolet_results_stat(results, 1));
    CHECK(!zoolet_results_path(results, 4) && !zoolet_results_stat(results, 4));
    CHECK(zoolet_session_exists(zk, "/old", NULL) == ZOOLET_NO_NODE);
    zoolet_results_free(results);

    FAILS(zoolet_session_multi(zk, multi, NULL), ZOOLET_BAD_VERSION, "part 1");
    OK(zoolet_session_exists(zk, "/m", &stat));
    CHECK(stat.num_children == 1 && stat.version == 1);
    zoolet_multi_free(multi);
}

int main(void) {
    zoolet_config *config;
    zoolet_server *server;
    zoolet_session *zk;
    OK(zoolet_config_in_memory(&config));
    OK(zoolet_config_set(config, "znode.container.checkIntervalMs", "10"));
    OK(zoolet_server_open(config, &server));
    OK(zoolet_server_session(server, 12000, 0, &zk));
    CHECK(zoolet_session_timeout_ms(zk) == 12000);
    CHECK(zoolet_server_warnings(NULL) == NULL);
    CHECK(zoolet_session_is_connected(zk) && !zoolet_session_is_connected(NULL));
    children(zk);
    modes(zk);
    multis(zk);
    acls(zk);
    zoolet_session_free(zk);
    zoolet_server_free(server);
    zoolet_config_free(config);
    return 0;
}
