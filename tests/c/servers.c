/* Configuration, status, the log, membership, and sessions across failures. */
#include "check.h"

static zoolet_server_state *state;

static const zoolet_server_state *status_of(const zoolet_server *server) {
    zoolet_server_state_free(state);
    OK(zoolet_server_status(server, &state));
    return state;
}

static void on_line(void *user_data, zoolet_log_level level, const char *message) {
    CHECK(level >= ZOOLET_LOG_WARNING);
    if (strstr(message, "tickTim")) tally_call(user_data, level);
}

static void on_state(void *user_data, zoolet_state now) { tally_call(user_data, now); }

static void on_news(void *user_data, const zoolet_server_event *event) {
    if (event->kind == ZOOLET_SERVER_ROLE_CHANGED) tally_call(user_data, event->role);
}

static void a_directory_is_locked_logged_and_recovered(void) {
    struct tally lines = {0};
    zoolet_config *config;
    zoolet_server *server, *second;
    zoolet_logger *logger;
    uint64_t kept;
    FAILS(zoolet_config_from_file("zoo.cfg", &config), ZOOLET_BAD_CONFIG, "zoo.cfg");
    FILE *file = fopen("zoo.cfg", "w");
    CHECK(fputs("dataDir=data\ntickTim=5\ndigest.hash=sha256\n", file) > 0 && fclose(file) == 0);
    OK(zoolet_config_from_file("zoo.cfg", &config));
    FAILS(zoolet_config_set(config, "clientPort", "many"), ZOOLET_BAD_CONFIG, "clientPort");
    OK(zoolet_logger_new(NULL, ZOOLET_LOG_WARNING, on_line, &lines, tally_end, &logger));
    OK(zoolet_config_set_logger(config, logger));
    OK(zoolet_server_open(config, &server));
    zoolet_logger_free(logger);
    CHECK(lines.calls == 1 && lines.last == ZOOLET_LOG_WARNING && lines.destroyed);
    CHECK(strstr(zoolet_server_warnings(server), "tickTime") != NULL);
    CHECK(!zoolet_server_client_address(server) && !zoolet_server_secure_client_address(server));
    FAILS(zoolet_server_open(config, &second), ZOOLET_DIRECTORY_LOCKED, "data");

    zoolet_session *zk = open_session(server);
    OK(zoolet_session_ensure_path(zk, "/kept", NULL));
    CHECK(status_of(server)->role == ZOOLET_ROLE_STANDALONE && state->is_serving && state->votes);
    CHECK(state->digest_hash == ZOOLET_HASH_SHA256 && state->digest_mode == ZOOLET_DIGEST_REALTIME);
    CHECK(state->digest != 0 && state->member_count == 0 && !*state->failure_message);
    zoolet_server_free(server);
    zoolet_session_free(zk);
    OK(zoolet_server_recover(config, &kept));
    CHECK(kept >= state->zxid);
    OK(zoolet_server_open(config, &server));
    zk = open_session(server);
    OK(zoolet_session_get(zk, "/kept", NULL, NULL));
    OK(zoolet_server_expire_session(server, zoolet_session_id(zk)));
    UNTIL(zoolet_session_state(zk) == ZOOLET_STATE_EXPIRED);
    OK(zoolet_server_close(server));
    CHECK(status_of(server)->role == ZOOLET_ROLE_STOPPED);
    zoolet_session_free(zk);
    zoolet_server_free(server);
    zoolet_config_free(config);
    zoolet_server_state_free(state);
}

static void count_line(void *user_data, zoolet_log_level level, const char *message) {
    CHECK(strstr(message, "hunter2") == NULL);
    tally_call(user_data, level);
}

static void a_session_outlives_its_servers(void) {
    struct tally states = {0}, news = {0}, lines = {0}, client_lines = {0};
    zoolet_ensemble *ensemble;
    zoolet_logger *logger, *client_logger;
    zoolet_dispatcher *dispatcher;
    zoolet_client *client;
    zoolet_session *zk, *other;
    zoolet_server *server;
    uint64_t first, second;
    OK(zoolet_dispatcher_new(&dispatcher));
    OK(zoolet_logger_new(dispatcher, ZOOLET_LOG_INFO, count_line, &lines, tally_end, &logger));
    OK(zoolet_logger_new(NULL, ZOOLET_LOG_DEBUG, count_line, &client_lines, NULL, &client_logger));
    OK(zoolet_ensemble_start(3, &(zoolet_setting){"digest.mode", "online"}, 1, logger, &ensemble));
    OK(zoolet_ensemble_leader(ensemble, &first));
    CHECK(strstr(zoolet_ensemble_hosts(ensemble), zoolet_ensemble_address(ensemble, 3)) != NULL);
    CHECK(zoolet_ensemble_address(ensemble, 0) == NULL);
    OK(zoolet_client_new(zoolet_ensemble_hosts(ensemble), &client));
    OK(zoolet_client_add_auth(client, "digest", "ann:hunter2", 11));
    OK(zoolet_client_set_logger(client, client_logger));
    OK(zoolet_client_connect(client, 20000, NULL, &zk));
    CHECK(zoolet_session_timeout_ms(zk) == 20000);
    OK(zoolet_session_on_state(zk, on_state, &states, tally_end, NULL));
    const zoolet_acl mine = {ZOOLET_PERM_ALL, "auth", ""};
    OK(zoolet_session_create(zk, "/a", "", 0, ZOOLET_CREATE(.acl = &mine, .acl_count = 1), 0, 0));
    OK(zoolet_client_set(client, "no.such", "1"));
    FAILS(zoolet_client_connect(client, 0, NULL, &other), ZOOLET_BAD_CONFIG, "no.such");
    zoolet_client_free(client);

    OK(zoolet_ensemble_server(ensemble, first, &server));
    CHECK(status_of(server)->role == ZOOLET_ROLE_LEADER && state->leader == first);
    CHECK(state->member_count == 3 && state->digest_mode == ZOOLET_DIGEST_ONLINE);
    CHECK(state->members[2]->id == 3 && !state->members[2]->is_observer);
    SAME(state->members[2]->client_address, zoolet_ensemble_address(ensemble, 3));
    OK(zoolet_server_on_event(server, on_news, &news, tally_end, NULL));
    OK(zoolet_ensemble_partition(ensemble, &first, 1));
    OK(zoolet_ensemble_leader(ensemble, &second));
    CHECK(second != first);
    UNTIL(LOAD(news.calls) && LOAD(news.last) == ZOOLET_ROLE_LOOKING);
    FAILS(zoolet_server_session(server, 0, ZOOLET_HOW(.timeout_ms = 20), &other), ZOOLET_NO_LEADER,
          "majority");
    OK(zoolet_ensemble_heal(ensemble));
    UNTIL(LOAD(news.last) == ZOOLET_ROLE_FOLLOWER);
    zoolet_server_free(server);
    OK(zoolet_ensemble_stop(ensemble, first));
    CHECK(news.destroyed && zoolet_ensemble_server(ensemble, first, &server) == ZOOLET_CLOSED);
    OK(zoolet_ensemble_restart(ensemble, first));
    UNTIL(zoolet_session_get(zk, "/a", NULL, NULL) == ZOOLET_OK);
    OK(zoolet_ensemble_expire_session(ensemble, zoolet_session_id(zk)));
    UNTIL(LOAD(states.destroyed));
    CHECK(states.last == ZOOLET_STATE_EXPIRED);

    zoolet_session_free(zk);
    zoolet_ensemble_free(ensemble);
    zoolet_dispatcher_free(dispatcher);
    zoolet_logger_free(logger);
    zoolet_logger_free(client_logger);
    CHECK(lines.calls > 0 && lines.destroyed && client_lines.calls > 0);
    zoolet_server_state_free(state);
}

static void members_leave_and_join(void) {
    zoolet_ensemble *ensemble;
    zoolet_server *server;
    uint64_t leader;
    char address[64];
    zoolet_result *admin, *config;
    OK(zoolet_acl_digest(0, "super", "pw", &admin));
    zoolet_setting settings[] = {{"reconfigEnabled", "true"},
                                 {"DigestAuthenticationProvider.superDigest", admin->acl->id}};
    OK(zoolet_ensemble_start(3, settings, 2, NULL, &ensemble));
    OK(zoolet_ensemble_leader(ensemble, &leader));
    OK(zoolet_ensemble_server(ensemble, leader, &server));
    /* The members are listed once their first record is applied, which a session's follows. */
    zoolet_session *zk = open_session(server);
    CHECK(status_of(server)->member_count == 3);
    uint64_t other = leader % 3 + 1;
    sprintf(address, "%s:observer", status_of(server)->members[other - 1]->peer_address);
    OK(zoolet_server_reconfigure(server, NULL, 0, &other, 1));
    CHECK(status_of(server)->member_count == 2);
    OK(zoolet_server_reconfigure(server, &(zoolet_joiner){other, address}, 1, NULL, 0));
    CHECK(status_of(server)->member_count == 3 && state->members[other - 1]->is_observer);

    OK(zoolet_session_add_auth(zk, "digest", "super:pw", 8, NULL));
    CHECK(zoolet_session_reconfigure(zk, NULL, 0, &other, 1, 1, NULL, NULL) == ZOOLET_BAD_VERSION);
    OK(zoolet_session_reconfigure(zk, NULL, 0, &other, 1, ANY, NULL, &config));
    CHECK(status_of(server)->member_count == 2);
    CHECK(NULL != memmem(config->data, config->length, "server.", 7));
    zoolet_result_free(config);
    zoolet_result_free(admin);
    zoolet_session_free(zk);
    zoolet_ensemble_free(ensemble);
    zoolet_server_free(server);
    zoolet_server_state_free(state);
}

static void a_backup_is_restored(void) {
    zoolet_server *server = open_server();
    zoolet_session *zk = open_session(server);
    zoolet_config *config;
    uint64_t saved = 0, restored = 0;
    OK(zoolet_session_ensure_path(zk, "/before", NULL));
    OK(zoolet_session_backup(zk, "backup", NULL, &saved));
    OK(zoolet_session_ensure_path(zk, "/after", NULL));
    FAILS(zoolet_session_backup(zk, "no/such", NULL, NULL), ZOOLET_STORAGE, "no/such");
    zoolet_session_free(zk);
    zoolet_server_free(server);

    OK(zoolet_config_new("new", &config));
    FAILS(zoolet_server_restore(config, "backup", 1, NULL), ZOOLET_BAD_ARGUMENTS, "only the state");
    OK(zoolet_server_restore(config, "backup", 0, &restored));
    CHECK(saved != 0 && restored == saved);
    OK(zoolet_server_open(config, &server));
    zk = open_session(server);
    OK(zoolet_session_get(zk, "/before", NULL, NULL));
    FAILS(zoolet_session_get(zk, "/after", NULL, NULL), ZOOLET_NO_NODE, "/after");
    zoolet_session_free(zk);
    zoolet_server_free(server);
    zoolet_config_free(config);
}

int main(int argc, char **argv) {
    CASE(a_directory_is_locked_logged_and_recovered);
    CASE(a_session_outlives_its_servers);
    CASE(members_leave_and_join);
    CASE(a_backup_is_restored);
    return 2;
}
