/*
 * Watches /config, and writes notes under /notes.
 *
 *   notes DIRECTORY          alone: writes one note, sets /config and exits
 *   notes --member zoo.cfg   as one server of an ensemble: writes notes until SIGINT or SIGTERM
 */
#define _POSIX_C_SOURCE 200809L

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <zoolet.h>

static volatile sig_atomic_t stopping;

static void stop(int signal_number) {
    (void)signal_number;
    stopping = 1;
}

static void check(zoolet_status status) {
    if (status != ZOOLET_OK) {
        fprintf(stderr, "notes: %s\n", zoolet_last_error());
        exit(1);
    }
}

static void on_config(void *user_data, const zoolet_event *event) {
    (void)user_data;
    if (event->stat != NULL) {
        printf("callback: %s is \"%.*s\" (version %d)\n", event->path, (int)event->length,
               (const char *)event->data, (int)event->stat->version);
    }
}

static void write_note(zoolet_session *zk) {
    const char *text = "from C";
    zoolet_result *note;
    check(zoolet_session_create(zk, "/notes/c-", text, strlen(text),
                                ZOOLET_CREATE(.mode = ZOOLET_PERSISTENT_SEQUENTIAL), NULL, &note));
    printf("wrote %s\n", note->path);
    zoolet_result_free(note);
}

int main(int argc, char **argv) {
    int is_member = argc == 3 && strcmp(argv[1], "--member") == 0;
    if (!is_member && (argc != 2 || argv[1][0] == '-')) {
        fputs("usage: notes DIRECTORY | notes --member zoo.cfg\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);

    zoolet_config *config;
    zoolet_server *server;
    zoolet_session *zk;
    check(is_member ? zoolet_config_from_file(argv[2], &config)
                    : zoolet_config_new(argv[1], &config));
    check(zoolet_server_open(config, &server));
    zoolet_config_free(config);
    check(zoolet_server_session(server, 0, ZOOLET_HOW(.timeout_ms = 60000), &zk));

    check(zoolet_session_watch(zk, "/config", NULL, on_config, NULL, NULL, NULL, NULL));
    check(zoolet_session_ensure_path(zk, "/config", NULL));
    check(zoolet_session_ensure_path(zk, "/notes", NULL));
    write_note(zk);

    if (is_member) {
        const struct timespec interval = {0, 20 * 1000 * 1000};
        signal(SIGINT, stop);
        signal(SIGTERM, stop);
        while (!stopping) {
            nanosleep(&interval, NULL);
            write_note(zk); /* An election only makes this take longer. */
        }
    } else {
        check(zoolet_session_set(zk, "/config", "hello", 5, ZOOLET_ANY_VERSION, NULL, NULL));
    }

    zoolet_session_free(zk);
    zoolet_server_free(server);
    return 0;
}
