/*
 * Zoolet in a program's own event loop. Every callback runs on the main thread, so nothing needs a
 * lock, and no operation blocks.
 *
 *   poll_loop DIRECTORY
 */
#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include <zoolet.h>

struct app {
    zoolet_session *zk;
    int visits_left;
};

static void fail(const char *why) {
    fprintf(stderr, "poll_loop: %s\n", why);
    exit(1);
}

static void check(zoolet_status status) {
    if (status != ZOOLET_OK) fail(zoolet_last_error());
}

static void count_visit(struct app *app);

static void on_counted(void *user_data, zoolet_result *result) {
    struct app *app = user_data;
    if (result->status != ZOOLET_OK) fail(result->message);
    printf("visit %lld\n", (long long)result->number);
    if (--app->visits_left > 0) count_visit(app);
}

static void count_visit(struct app *app) {
    const zoolet_how *how = ZOOLET_HOW(.done = on_counted, .user_data = app, .timeout_ms = 30000);
    check(zoolet_counter_add(app->zk, "/visits", 1, how, NULL));
}

static void on_session(void *user_data, zoolet_result *result) {
    struct app *app = user_data;
    if (result->status != ZOOLET_OK) fail(result->message);
    app->zk = zoolet_result_take_session(result);
    count_visit(app);
}

int main(int argc, char **argv) {
    if (argc != 2 || argv[1][0] == '-') fail("usage: poll_loop DIRECTORY");

    struct app app = {.visits_left = 3};
    struct pollfd source = {.events = POLLIN};
    zoolet_dispatcher *dispatcher;
    zoolet_config *config;
    zoolet_server *server;
    check(zoolet_dispatcher_manual(&dispatcher));
    check(zoolet_dispatcher_descriptor(dispatcher, &source.fd));
    check(zoolet_config_new(argv[1], &config));
    check(zoolet_server_open(config, &server));
    zoolet_config_free(config);
    check(zoolet_server_use_dispatcher(server, dispatcher));
    check(zoolet_server_session(server, 0, ZOOLET_HOW(.done = on_session, .user_data = &app), NULL));

    while (app.visits_left > 0) {
        /* The program's own sockets would be polled here too. */
        if (poll(&source, 1, -1) < 0 && errno != EINTR) fail("poll failed");
        if (source.revents & POLLIN) check(zoolet_dispatcher_run_pending(dispatcher));
    }

    zoolet_session_free(app.zk);
    zoolet_server_free(server);
    zoolet_dispatcher_free(dispatcher);
    return 0;
}
