/* When callbacks run, and when they no longer do. */
#include "check.h"

#include <poll.h>

static zoolet_server *server;
static zoolet_session *zk;

static void start(int is_remote) {
    server = open_server();
    zk = is_remote ? connect_to(zoolet_server_client_address(server)) : open_session(server);
    OK(zoolet_session_ensure_path(zk, "/a", NULL));
}

static void finish(void) {
    zoolet_session_free(zk);
    zoolet_server_free(server);
}

static void in_order(void *user_data, zoolet_result *result) {
    CHECK(result->status == ZOOLET_OK && result->stat.version == BUMP(*(int *)user_data));
}

static void keep(void *user_data, zoolet_result *result) {
    __atomic_store_n((zoolet_result **)user_data, zoolet_result_keep(result), __ATOMIC_SEQ_CST);
    CHECK(result->data == NULL && result->message == NULL);
}

static void completions_come_in_order_and_can_be_kept(void) {
    zoolet_result *found = NULL, *missing = NULL;
    int count = 0;
    start(0);
    for (int i = 0; i < 1000; i++)
        OK(zoolet_session_set(zk, "/a", "x", 1, ANY,
                              ZOOLET_HOW(.done = in_order, .user_data = &count), NULL));
    OK(zoolet_session_get(zk, "/a", ZOOLET_HOW(.done = keep, .user_data = &found), NULL));
    OK(zoolet_session_get(zk, "/b", ZOOLET_HOW(.done = keep, .user_data = &missing), NULL));
    finish();
    CHECK(count == 1000 && found->stat.version == 1000);
    HOLDS(found, "x");
    CHECK(missing->status == ZOOLET_NO_NODE && strstr(missing->message, "/b"));
    CHECK(missing->number == -1);
    zoolet_result_free(found);
    zoolet_result_free(missing);
}

static void a_waiting_operation_completes_once(void) {
    for (int is_remote = 0; is_remote < 2; is_remote++) {
        struct tally timed = {0}, cancelled = {0}, closed = {0}, untaken = {0};
        zoolet_submission *submission;
        zoolet_held *held;
        start(is_remote);
        /* A lock that its completion does not take is released. */
        OK(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, TALLY(untaken, ), NULL));
        UNTIL(LOAD(untaken.destroyed));
        OK(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, NULL, &held));
        OK(zoolet_barrier_raise(zk, "/b", NULL));
        OK(zoolet_barrier_pass(zk, "/b", TALLY(closed, )));
        OK(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, TALLY(timed, .timeout_ms = 10), NULL));
        OK(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, TALLY(cancelled, .submission = &submission),
                               NULL));
        OK(zoolet_submission_cancel(submission));
        UNTIL(LOAD(timed.destroyed) && LOAD(cancelled.destroyed));
        OK(zoolet_submission_cancel(submission));
        zoolet_submission_free(submission);
        OK(zoolet_session_close(zk));
        CHECK(untaken.calls == 1 && untaken.last == ZOOLET_OK);
        CHECK(timed.calls == 1 && timed.last == ZOOLET_OPERATION_TIMEOUT);
        CHECK(cancelled.calls == 1 && cancelled.last == ZOOLET_CANCELLED);
        CHECK(closed.calls == 1 && closed.last == ZOOLET_CLOSED && closed.destroyed);
        finish();
        zoolet_held_free(held);
    }
}

struct request {
    zoolet_submission *submission;
    int *finished;
};

static void end_request(void *user_data, zoolet_result *result) {
    struct request *request = user_data;
    (void)result;
    OK(zoolet_submission_cancel(request->submission));
    zoolet_submission_free(request->submission);
    BUMP(*request->finished);
    free(request);
}

static void a_completion_may_free_its_own_submission(void) {
    int finished = 0;
    start(0);
    for (int i = 0; i < 5000; i++) {
        struct request *request = calloc(1, sizeof *request);
        request->finished = &finished;
        OK(zoolet_session_get(zk, "/a",
                              ZOOLET_HOW(.done = end_request, .user_data = request,
                                         .submission = &request->submission),
                              NULL));
        /* A dispatcher that has slept is the likeliest to overtake its caller. */
        if (i % 10 == 0) usleep(100);
    }
    finish();
    CHECK(finished == 5000);
}

static void a_failed_call_lets_go_of_its_user_data(void) {
    struct tally t[6] = {{0}};
    start(0);
    CHECK(zoolet_session_get(zk, NULL, TALLY(t[0], ), NULL) == ZOOLET_BAD_ARGUMENTS);
    CHECK(zoolet_session_watch(NULL, "/a", NULL, tally_event, &t[1], tally_end, TALLY(t[2], ), 0));
    CHECK(zoolet_session_watch(zk, "/a", NULL, NULL, &t[3], tally_end, NULL, NULL));
    CHECK(zoolet_session_get_and_watch(zk, "/none", tally_event, &t[4], tally_end, NULL, NULL));
    OK(zoolet_session_sync(zk, ZOOLET_HOW(.user_data = &t[5], .destructor = tally_end)));
    for (int i = 0; i < 6; i++) CHECK(t[i].calls == 0 && t[i].destroyed == 1);
    finish();
}

static void a_watch_that_was_given_up_stays_silent(void) {
    struct tally heard = {0}, done = {0};
    zoolet_dispatcher *loop;
    zoolet_session *looped;
    zoolet_submission *submission;
    start(0);
    OK(zoolet_dispatcher_manual(&loop));
    OK(zoolet_session_with_dispatcher(zk, loop, &looped));
    OK(zoolet_session_watch(looped, "/a", NULL, tally_event, &heard, tally_end,
                            TALLY(done, .submission = &submission), NULL));
    OK(zoolet_submission_cancel(submission));
    OK(zoolet_session_set(zk, "/a", "x", 1, ANY, NULL, NULL));
    OK(zoolet_session_sync(zk, NULL));
    OK(zoolet_dispatcher_run_pending(loop));
    CHECK(done.last == ZOOLET_CANCELLED && heard.calls == 0 && heard.destroyed);
    zoolet_submission_free(submission);
    zoolet_session_free(looped);
    zoolet_dispatcher_free(loop);
    finish();
}

static void slowly(void *user_data, const zoolet_event *event) {
    tally_event(user_data, event);
    usleep(300);
    tally_event(user_data, event);
}

static void cancel_waits_for_the_callback(void) {
    start(0);
    for (int round = 0; round < 100; round++) {
        struct tally *tally = calloc(1, sizeof *tally);
        zoolet_watch *watch;
        OK(zoolet_session_watch(zk, "/a", NULL, slowly, tally, tally_end, NULL, &watch));
        for (int i = 0; i < 3; i++) OK(zoolet_session_set(zk, "/a", "x", 1, ANY, NULL, NULL));
        UNTIL(LOAD(tally->calls));
        OK(zoolet_watch_cancel(watch));
        CHECK(tally->destroyed && tally->calls % 2 == 0);
        free(tally);
        zoolet_watch_free(watch);
    }
    finish();
}

enum { THREADS = 16 };
static int accepted, completed, destroyed, running;

static void count_done(void *user_data, zoolet_result *result) {
    (void)result;
    CHECK(++*(int *)user_data == 1);
    BUMP(completed);
}

static void count_end(void *user_data) {
    free(user_data);
    BUMP(destroyed);
}

static void ignore(void *user_data, const zoolet_event *event) {
    (void)event;
    ++*(int *)user_data;
}

/* Gives how many `user_data` it handed over. */
static void *call_until_closed(void *unused) {
    size_t given = 0;
    zoolet_status status = ZOOLET_OK;
    (void)unused;
    BUMP(running);
    while (status == ZOOLET_OK) {
        zoolet_result *result = NULL;
        zoolet_watch *watch = NULL;
        const zoolet_how *how =
            ZOOLET_HOW(.done = count_done, .user_data = calloc(1, 4), .destructor = count_end);
        if (zoolet_session_set(zk, "/a", "x", 1, ANY, how, NULL) == ZOOLET_OK) BUMP(accepted);
        zoolet_session_watch(zk, "/a", NULL, ignore, calloc(1, 4), count_end, NULL, &watch);
        given += 2;
        status = zoolet_session_get(zk, "/a", NULL, &result);
        zoolet_result_free(result);
        zoolet_watch_cancel(watch);
        zoolet_watch_free(watch);
    }
    CHECK(status == ZOOLET_CLOSED || status == ZOOLET_CONNECTION_LOSS);
    OK(zoolet_session_close(zk));
    return (void *)given;
}

static void close_races_calls_on_16_threads(void) {
    for (int round = 0; round < 30; round++) {
        pthread_t threads[THREADS];
        size_t given = 0;
        accepted = completed = destroyed = running = 0;
        start(round % 3 == 2);
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, call_until_closed, NULL) == 0);
        UNTIL(LOAD(running) == THREADS && LOAD(completed) > 20);
        OK(round % 3 == 0 ? zoolet_server_close(server) : zoolet_session_close(zk));
        for (int i = 0; i < THREADS; i++) {
            void *count;
            pthread_join(threads[i], &count);
            given += (size_t)count;
        }
        finish();
        CHECK(completed == accepted && (size_t)destroyed == given);
    }
}

static int armed;

static void block_and_close(void *user_data, const zoolet_event *event) {
    zoolet_held *held;
    UNTIL(LOAD(armed));
    OK(zoolet_session_set(zk, "/a", "again", 5, ANY, NULL, NULL));
    OK(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, NULL, &held));
    zoolet_held_free(held);
    OK(zoolet_session_close(zk));
    OK(zoolet_server_close(server));
    finish();
    tally_event(user_data, event);
}

static void a_callback_may_block_close_and_free(void) {
    for (int round = 0; round < 20; round++) {
        struct tally tally = {0};
        armed = 0;
        start(round % 2);
        OK(zoolet_session_watch(zk, "/a", NULL, block_and_close, &tally, tally_end, NULL, NULL));
        OK(zoolet_session_set(zk, "/a", "x", 1, ANY, NULL, NULL));
        BUMP(armed);
        UNTIL(LOAD(tally.destroyed));
        CHECK(tally.calls == 1);
    }
}

static zoolet_dispatcher *loop;

static void on_the_loop(void *user_data, zoolet_result *result) {
    CHECK(getpid() == gettid() && zoolet_dispatcher_is_current(loop));
    *(zoolet_session **)user_data = zoolet_result_take_session(result);
}

static void a_loop_runs_callbacks_itself(void) {
    struct tally read = {0}, flushed = {0}, abandoned = {0}, refused = {0};
    struct pollfd source = {.events = POLLIN};
    zoolet_client *client;
    server = open_server();
    OK(zoolet_dispatcher_manual(&loop));
    OK(zoolet_dispatcher_descriptor(loop, &source.fd));
    OK(zoolet_client_new(zoolet_server_client_address(server), &client));
    OK(zoolet_client_use_dispatcher(client, loop));
    OK(zoolet_client_connect(client, 0, ZOOLET_HOW(.done = on_the_loop, .user_data = &zk), NULL));
    zoolet_client_free(client);
    while (zk == NULL) {
        OK(zoolet_dispatcher_wait(loop));
        OK(zoolet_dispatcher_run_pending(loop));
    }
    OK(zoolet_dispatcher_flush(loop));
    CHECK(poll(&source, 1, 0) == 0 && !zoolet_dispatcher_is_current(loop));
    OK(zoolet_session_get(zk, "/", TALLY(read, ), NULL));
    CHECK(poll(&source, 1, -1) == 1 && read.calls == 0);
    OK(zoolet_dispatcher_run_pending(loop));
    CHECK(read.calls == 1 && poll(&source, 1, 0) == 0);
    OK(zoolet_session_sync(zk, TALLY(flushed, )));
    OK(zoolet_barrier_raise(zk, "/b", NULL));
    OK(zoolet_dispatcher_flush(loop));
    CHECK(flushed.calls == 1);
    OK(zoolet_barrier_pass(zk, "/b", TALLY(abandoned, )));
    OK(zoolet_dispatcher_close(loop));
    CHECK(abandoned.last == ZOOLET_CANCELLED && zoolet_dispatcher_wait(loop) == ZOOLET_CLOSED);
    FAILS(zoolet_session_sync(zk, TALLY(refused, )), ZOOLET_CLOSED, "dispatcher");
    CHECK(refused.calls == 0 && refused.destroyed);
    zoolet_dispatcher_free(loop);
    finish();
}

int main(int argc, char **argv) {
    CASE(completions_come_in_order_and_can_be_kept);
    CASE(a_waiting_operation_completes_once);
    CASE(a_completion_may_free_its_own_submission);
    CASE(a_failed_call_lets_go_of_its_user_data);
    CASE(a_watch_that_was_given_up_stays_silent);
    CASE(cancel_waits_for_the_callback);
    CASE(close_races_calls_on_16_threads);
    CASE(a_callback_may_block_close_and_free);
    CASE(a_loop_runs_callbacks_itself);
    return 2;
}
