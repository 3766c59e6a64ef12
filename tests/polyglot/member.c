/* One server of an ensemble. test_polyglot.py describes what it reads and prints. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <zoolet.h>

static zoolet_session *zk;

static void check(zoolet_status status) {
    if (status != ZOOLET_OK) {
        fprintf(stderr, "member: %s\n", zoolet_last_error());
        exit(1);
    }
}

static void on_news(void *user_data, const zoolet_event *event) {
    (void)user_data;
    printf("heard %.*s\n", (int)event->length, (const char *)event->data);
}

static void set(const char *path, const char *text) {
    check(zoolet_session_set(zk, path, text, strlen(text), ZOOLET_ANY_VERSION, NULL, NULL));
}

static zoolet_held *lock(void) {
    zoolet_held *held;
    check(zoolet_lock_acquire(zk, "/lock", 0, NULL, 0, NULL, &held));
    return held;
}

static void add_one(void) {
    char text[32];
    zoolet_result *old;
    zoolet_held *held = lock();
    check(zoolet_session_get(zk, "/count", NULL, &old));
    snprintf(text, sizeof text, "%.*s", (int)old->length, (const char *)old->data);
    zoolet_result_free(old);
    snprintf(text, sizeof text, "%d", atoi(text) + 1);
    set("/count", text);
    zoolet_held_free(held);
}

int main(int argc, char **argv) {
    char command[32], argument[32];
    zoolet_config *config;
    zoolet_server *server;
    zoolet_held *held = NULL;
    setvbuf(stdout, NULL, _IOLBF, 0);
    check(zoolet_config_from_file(argv[argc - 1], &config));
    check(zoolet_server_open(config, &server));
    zoolet_config_free(config);
    check(zoolet_server_session(server, 0, ZOOLET_HOW(.timeout_ms = 60000), &zk));
    check(zoolet_session_watch(zk, "/news", NULL, on_news, NULL, NULL, NULL, NULL));
    puts("ready");

    while (scanf("%31s", command) == 1) {
        if (strcmp(command, "lock") == 0) {
            held = lock();
            printf("token %" PRIu64 "\n", zoolet_held_token(held));
        } else if (strcmp(command, "unlock") == 0) {
            zoolet_held_free(held);
        } else if (strcmp(command, "say") == 0 && scanf("%31s", argument) == 1) {
            set("/news", argument);
        } else if (strcmp(command, "count") == 0 && scanf("%31s", argument) == 1) {
            for (int left = atoi(argument); left > 0; left--) add_one();
            puts("counted");
        }
    }
    zoolet_session_free(zk);
    zoolet_server_free(server);
    return 0;
}
