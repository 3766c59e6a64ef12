/* Status, events, membership and recovery. Run in an empty directory, with two free addresses. */
#define _POSIX_C_SOURCE 200809L

#include <semaphore.h>

#include "check.h"

static sem_t follows;
static int destroyed;

static void note_following(void *user_data, const zoolet_server_event *event) {
    CHECK(event->size == sizeof *event && event->kind == ZOOLET_SERVER_ROLE_CHANGED);
    CHECK(event->failure == ZOOLET_OK && event->description[0] == '\0');
    if (event->role == ZOOLET_ROLE_FOLLOWER && event->leader == 1) sem_post(user_data);
}

static void destroy(void *user_data) { destroyed += user_data == &follows; }

/* Its directory is named after its id. */
static zoolet_config *configure(const char *id, const char *first_address) {
    zoolet_config *config;
    OK(zoolet_config_new(id, &config));
    OK(zoolet_config_set(config, "myid", id));
    OK(zoolet_config_set(config, "server.1", first_address));
    OK(zoolet_config_set(config, "reconfigEnabled", "true"));
    OK(zoolet_config_set(config, "digest.mode", "online"));
    OK(zoolet_config_set(config, "digest.hash", "sha256"));
    return config;
}

static size_t count_members(const zoolet_server *server) {
    zoolet_members *members;
    size_t count;
    OK(zoolet_server_members(server, &members));
    count = zoolet_members_count(members);
    zoolet_members_free(members);
    return count;
}

int main(int argc, char **argv) {
    const zoolet_status bad = ZOOLET_BAD_ARGUMENTS;
    const uint64_t leaving = 2;
    zoolet_config *config, *joining;
    zoolet_server *first, *second;
    zoolet_session *zk, *other;
    zoolet_members *members;
    zoolet_member member = {.size = sizeof member};
    zoolet_server_state state = {.size = sizeof state, .divergences = 9, .repairs = 9};
    zoolet_joiner joiner = {2, NULL};
    uint64_t zxid;
    CHECK(argc == 3);
    sem_init(&follows, 0, 0);

    config = configure("1", argv[1]);
    FAILS(zoolet_server_recover(config, &zxid), ZOOLET_BAD_CONFIG, "holds no data");
    OK(zoolet_server_open(config, &first));
    OK(zoolet_server_session(first, 0, 0, &zk));
    OK(zoolet_session_create(zk, "/kept", "", 0, ZOOLET_PERSISTENT, NULL));
    OK(zoolet_server_status(first, &state));
    CHECK(state.votes == 1 && state.is_serving == 1 && !state.divergences && !state.repairs);
    CHECK(state.digest_mode == ZOOLET_DIGEST_ONLINE && state.digest_hash == ZOOLET_HASH_SHA256);

    joining = configure("2", argv[1]);
    OK(zoolet_config_set(joining, "server.2", argv[2]));
    OK(zoolet_config_set(joining, "join", "true"));
    OK(zoolet_server_open(joining, &second));
    OK(zoolet_server_session(second, 0, 0, &other));
    zoolet_session_free(other);
    FAILS(zoolet_server_on_event(second, NULL, &follows, destroy), bad, "callback");
    OK(zoolet_server_on_event(second, note_following, &follows, destroy));
    FAILS(zoolet_server_reconfigure(first, NULL, 1, NULL, 0), bad, "joining");
    FAILS(zoolet_server_reconfigure(first, &joiner, 1, NULL, 0), bad, "address");
    joiner.address = argv[2];
    OK(zoolet_server_reconfigure(first, &joiner, 1, NULL, 0));
    sem_wait(&follows);

    OK(zoolet_server_members(first, &members));
    OK(zoolet_members_get(members, 1, &member));
    CHECK(member.id == 2 && !strcmp(member.peer_address, argv[2]));
    CHECK(!member.observer && member.client_address == NULL);
    FAILS(zoolet_members_get(members, 2, &member), bad, "index");
    zoolet_members_free(members);
    OK(zoolet_server_reconfigure(first, NULL, 0, &leaving, 1));
    CHECK(count_members(first) == 1);
    OK(zoolet_server_reconfigure(first, &joiner, 1, NULL, 0));

    /* The second voter is lost, and with it the majority. */
    FAILS(zoolet_server_recover(config, &zxid), ZOOLET_DIRECTORY_LOCKED, "1");
    zoolet_session_free(zk);
    CHECK(destroyed == 1);
    zoolet_server_free(second);
    CHECK(destroyed == 2);
    zoolet_server_free(first);
    OK(zoolet_server_recover(config, &zxid));
    CHECK(zxid > state.zxid);
    OK(zoolet_server_open(config, &first));
    OK(zoolet_server_session(first, 0, 0, &zk));
    OK(zoolet_session_exists(zk, "/kept", NULL));
    CHECK(count_members(first) == 1);

    zoolet_session_free(zk);
    zoolet_server_free(first);
    zoolet_config_free(config);
    zoolet_config_free(joining);
    return 0;
}
