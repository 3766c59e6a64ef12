/* Bad arguments, structs of other sizes, and whose error is whose. */
#include "check.h"

#define REFUSED(call, words) FAILS(call, ZOOLET_BAD_ARGUMENTS, words)

static zoolet_session *zk;

static void bad_arguments_are_named(void) {
    zoolet_server *server = open_server();
    zoolet_result *untouched = (zoolet_result *)server;
    zoolet_held *held;
    zoolet_config *config;
    zoolet_multi *multi;
    zoolet_logger *logger;
    zk = open_session(server);
    REFUSED(zoolet_session_get(NULL, "/", NULL, &untouched), "`session` is NULL");
    REFUSED(zoolet_session_get(zk, NULL, NULL, &untouched), "`path` is NULL");
    REFUSED(zoolet_session_get(zk, "/\xff", NULL, &untouched), "`path` is not UTF-8");
    REFUSED(zoolet_session_get(zk, "a", NULL, &untouched), "invalid path");
    CHECK(untouched == (zoolet_result *)server && zoolet_last_failed_part() == -1);
    REFUSED(zoolet_session_set(zk, "/", NULL, 1, ANY, NULL, NULL), "`data` is NULL");
    REFUSED(zoolet_session_set(zk, "/", NULL, (size_t)-1, ANY, NULL, NULL), "negative");
    REFUSED(zoolet_session_create(zk, "/a", "", 0, ZOOLET_CREATE(.mode = 9), NULL, NULL), "mode");
    REFUSED(zoolet_session_create(zk, "/a", "", 0, ZOOLET_CREATE(.ttl_ms = 9), NULL, NULL), "ttl");
    REFUSED(zoolet_session_create(zk, "/a", "", 0, ZOOLET_CREATE(.acl_count = 1), 0, 0), "acl");
    REFUSED(zoolet_session_set_acl(zk, "/", &(zoolet_acl){1, "ip", "\xc3"}, 1, ANY, NULL, NULL),
            "`acl[].id` is not UTF-8");
    REFUSED(zoolet_session_multi_read(zk, &(zoolet_read){0, "/"}, 1, NULL, NULL), "kind");
    REFUSED(zoolet_session_watch(zk, "/", ZOOLET_FEED(.zxid = 1), tally_event, 0, 0, 0, 0), "start");
    REFUSED(zoolet_session_add_watch(zk, "/", 2, tally_event, NULL, NULL, NULL, NULL), "mode");
    REFUSED(zoolet_session_update(zk, "/", NULL, NULL, NULL, NULL, NULL), "`callback` is NULL");
    REFUSED(zoolet_lock_acquire(zk, "/l", 3, NULL, 0, NULL, &held), "flags");
    REFUSED(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, NULL, NULL), "`out` is NULL");
    REFUSED(zoolet_logger_new(NULL, 0, NULL, NULL, NULL, &logger), "level");
    REFUSED(zoolet_server_reconfigure(server, &(zoolet_joiner){1, NULL}, 1, NULL, 0), "address");
    REFUSED(zoolet_config_new("\x80", &config), "`directory` is not UTF-8");
    OK(zoolet_multi_new(&multi));
    REFUSED(zoolet_multi_create(multi, "/a", "", 0, ZOOLET_CREATE(.parents = 1)), "parents");
    zoolet_multi_free(multi);
    CHECK(zoolet_status_is_outcome_unknown(ZOOLET_CONNECTION_LOSS));
    CHECK(!zoolet_status_is_outcome_unknown(ZOOLET_NO_LEADER));
    zoolet_server_free(server);
    CHECK(zoolet_session_sync(zk, NULL) == ZOOLET_CLOSED);
    zoolet_session_free(zk);
}

static void a_struct_may_come_from_a_newer_header(void) {
    zoolet_server *server = open_server();
    struct {
        zoolet_how how;
        uint64_t later;
    } newer = {.how.size = sizeof newer};
    zk = open_session(server);
    OK(zoolet_session_sync(zk, &newer.how));
    struct tally tally = {0};
    newer.how.user_data = &tally;
    newer.how.destructor = tally_end;
    newer.later = 1;
    FAILS(zoolet_session_sync(zk, &newer.how), ZOOLET_UNIMPLEMENTED, "newer");
    CHECK(tally.destroyed);
    newer.how.size = 0;
    REFUSED(zoolet_session_sync(zk, &newer.how), "`size`");
    newer.how.size = (size_t)-1;
    REFUSED(zoolet_session_sync(zk, &newer.how), "`size`");
    CHECK(zoolet_version_number() == ZOOLET_VERSION_NUMBER);
    zoolet_session_free(zk);
    zoolet_server_free(server);
}

#define ENDS_WITH(type, field) \
    CHECK(offsetof(type, field) + sizeof(((type *)0)->field) == sizeof(type))

/* A new field could hide there without changing `size`. */
static void no_struct_that_may_grow_ends_in_padding(void) {
    ENDS_WITH(zoolet_how, submission);
    ENDS_WITH(zoolet_create, acl_count);
    ENDS_WITH(zoolet_feed, zxid);
    ENDS_WITH(zoolet_result, event);
    ENDS_WITH(zoolet_event, stat);
    ENDS_WITH(zoolet_member, client_address);
    ENDS_WITH(zoolet_server_state, members);
    ENDS_WITH(zoolet_server_event, description);
}

static void empty_data_is_a_real_pointer(void) {
    zoolet_server *server = open_server();
    zoolet_subscription *events;
    zoolet_result *copied, *shared, *received;
    zk = open_session(server);
    OK(zoolet_session_subscribe(zk, "/a", NULL, NULL, &events));
    OK(zoolet_session_ensure_path(zk, "/a", NULL));
    OK(zoolet_session_get(zk, "/a", NULL, &copied));
    OK(zoolet_session_get_shared(zk, "/a", NULL, &shared));
    OK(zoolet_subscription_receive(events, NULL, &received));
    SAME(copied->data, "");
    SAME(shared->data, "");
    SAME(received->event->data, "");
    zoolet_result_free(copied);
    zoolet_result_free(shared);
    zoolet_result_free(received);
    zoolet_subscription_free(events);
    zoolet_session_free(zk);
    zoolet_server_free(server);
}

static void *miss(void *path) {
    SAME(zoolet_last_error(), "");
    for (int i = 0; i < 20000; i++)
        FAILS(zoolet_session_get(zk, path, NULL, NULL), ZOOLET_NO_NODE, path);
    return NULL;
}

static void each_thread_has_its_own_error(void) {
    zoolet_server *server = open_server();
    char *paths[] = {"/one", "/two", "/three", "/four"};
    pthread_t threads[4];
    zk = open_session(server);
    CHECK(zoolet_session_get(zk, "/mine", NULL, NULL) == ZOOLET_NO_NODE);
    const char *mine = zoolet_last_error();
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, miss, paths[i]) == 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    zoolet_session_free(zk);
    zoolet_server_free(server);
    CHECK(strstr(mine, "/mine") != NULL);
}

int main(int argc, char **argv) {
    CASE(bad_arguments_are_named);
    CASE(a_struct_may_come_from_a_newer_header);
    CASE(no_struct_that_may_grow_ends_in_padding);
    CASE(empty_data_is_a_real_pointer);
    CASE(each_thread_has_its_own_error);
    return 2;
}
