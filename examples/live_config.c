/*
 * Live configuration: follows every setting under /settings, and then changes one.
 *
 *   live_config DIRECTORY [NAME VALUE]
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <zoolet.h>

static void check(zoolet_status status) {
    if (status != ZOOLET_OK) {
        fprintf(stderr, "live_config: %s\n", zoolet_last_error());
        exit(1);
    }
}

/* It hears the settings as they are, and then each change, with nothing missed in between. */
static void on_setting(void *user_data, const zoolet_event *event) {
    (void)user_data;
    if (strcmp(event->path, "/settings") == 0) return;
    if (event->kind == ZOOLET_EVENT_DELETED) {
        printf("%s is gone\n", event->path);
    } else if (event->stat != NULL) {
        printf("%s %s %.*s\n", event->path, event->kind == ZOOLET_EVENT_PRESENT ? "was" : "is now",
               (int)event->length, (const char *)event->data);
    }
}

int main(int argc, char **argv) {
    if ((argc != 2 && argc != 4) || argv[1][0] == '-') {
        fputs("usage: live_config DIRECTORY [NAME VALUE]\n", stderr);
        return 2;
    }
    const char *name = argc == 4 ? argv[2] : "colour", *value = argc == 4 ? argv[3] : "green";
    char path[256];
    if (snprintf(path, sizeof path, "/settings/%s", name) >= (int)sizeof path) {
        fputs("live_config: the name is too long\n", stderr);
        return 2;
    }

    zoolet_config *config;
    zoolet_server *server;
    zoolet_session *zk;
    check(zoolet_config_new(argv[1], &config));
    check(zoolet_server_open(config, &server));
    zoolet_config_free(config);
    check(zoolet_server_session(server, 0, NULL, &zk));

    const zoolet_feed *everything = ZOOLET_FEED(.recursive = 1, .start = ZOOLET_FROM_STATE);
    check(zoolet_session_watch(zk, "/settings", everything, on_setting, NULL, NULL, NULL, NULL));

    size_t length = strlen(value);
    zoolet_status status =
        zoolet_session_create(zk, path, value, length, ZOOLET_CREATE(.parents = 1), NULL, NULL);
    if (status == ZOOLET_NODE_EXISTS)
        status = zoolet_session_set(zk, path, value, length, ZOOLET_ANY_VERSION, NULL, NULL);
    check(status);

    zoolet_session_free(zk); /* The events that are queued are delivered first. */
    zoolet_server_free(server);
    return 0;
}
