/* What closing a session waits for, and what it does not. */
#include "check.h"

enum { WAITERS = 10 };

static void close_amid_waiters(int is_remote, int is_manual) {
    zoolet_server *server = open_server();
    zoolet_session *rival = open_session(server), *zk;
    zoolet_session *first =
        is_remote ? connect_to(zoolet_server_client_address(server)) : open_session(server);
    zoolet_dispatcher *dispatcher;
    zoolet_held *lock, *permit;
    zoolet_election *election;
    zoolet_group *group;
    zoolet_subscription *events;
    struct tally t[WAITERS] = {{0}};
    OK(is_manual ? zoolet_dispatcher_manual(&dispatcher) : zoolet_dispatcher_new(&dispatcher));
    OK(zoolet_session_with_dispatcher(first, dispatcher, &zk));
    OK(zoolet_lock_acquire(rival, "/l", 0, NULL, 0, NULL, &lock));
    OK(zoolet_semaphore_acquire(rival, "/s", 1, NULL, 0, NULL, &permit));
    OK(zoolet_barrier_raise(rival, "/b", NULL));
    OK(zoolet_election_new(zk, "/e", &election));
    OK(zoolet_election_changed(election, NULL, NULL));
    OK(zoolet_group_new(zk, "/g", &group));
    OK(zoolet_group_changed(group, NULL, NULL));
    OK(zoolet_session_subscribe(zk, "/x", NULL, NULL, &events));

    OK(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, TALLY(t[0], ), NULL));
    OK(zoolet_semaphore_acquire(zk, "/s", 1, NULL, 0, TALLY(t[1], ), NULL));
    OK(zoolet_election_changed(election, TALLY(t[2], ), NULL));
    OK(zoolet_group_changed(group, TALLY(t[3], ), NULL));
    OK(zoolet_subscription_receive(events, TALLY(t[4], ), NULL));
    OK(zoolet_barrier_pass(zk, "/b", TALLY(t[5], )));
    OK(zoolet_rendezvous_meet(zk, "/r", 2, TALLY(t[6], .timeout_ms = UINT64_MAX)));
    OK(zoolet_dispatcher_flush(dispatcher));
    OK(zoolet_counter_add(zk, "/c", 1, TALLY(t[7], ), NULL));
    OK(zoolet_session_ensure_path(zk, "/p/q/r", TALLY(t[8], )));
    OK(zoolet_session_delete_all(zk, "/p", TALLY(t[9], ), NULL));
    zoolet_election_free(election);
    zoolet_group_free(group);
    OK(zoolet_session_close(zk));
    for (int i = 0; i < WAITERS; i++) CHECK(LOAD(t[i].calls) == 1 && LOAD(t[i].destroyed));

    zoolet_server_free(server);
    zoolet_subscription_free(events);
    zoolet_dispatcher_free(dispatcher);
    zoolet_session_free(first);
    zoolet_session_free(zk);
    zoolet_session_free(rival);
    zoolet_held_free(lock);
    zoolet_held_free(permit);
}

static void it_completes_every_kind_of_waiter(void) {
    for (int round = 0; round < 20; round++) close_amid_waiters(round & 1, round & 2);
}

static void *run_once(void *loop) {
    OK(zoolet_dispatcher_run_pending(loop));
    return NULL;
}

static void it_returns_when_the_loop_has_gone(void) {
    zoolet_server *server = open_server();
    zoolet_dispatcher *loop;
    struct tally read = {0};
    pthread_t thread;
    OK(zoolet_dispatcher_manual(&loop));
    OK(zoolet_server_use_dispatcher(server, loop));
    zoolet_session *zk = open_session(server);
    CHECK(pthread_create(&thread, NULL, run_once, loop) == 0 && pthread_join(thread, NULL) == 0);
    OK(zoolet_session_get(zk, "/", TALLY(read, ), NULL));
    zoolet_session_free(zk);
    zoolet_server_free(server);
    CHECK(read.calls == 0);
    zoolet_dispatcher_free(loop);
    CHECK(read.calls == 1 && read.destroyed);
}

/* For longer than closing waits for a loop. */
static void dawdle(void *user_data, zoolet_result *result) {
    usleep(1500000);
    tally_done(user_data, result);
}

static void it_outwaits_a_slow_completion(void) {
    zoolet_server *server = open_server();
    zoolet_session *zk = open_session(server);
    struct tally slow = {0};
    OK(zoolet_session_get(zk, "/", ZOOLET_HOW(.done = dawdle, .user_data = &slow), NULL));
    zoolet_session_free(zk);
    CHECK(LOAD(slow.calls) == 1);
    zoolet_server_free(server);
}

int main(int argc, char **argv) {
    CASE(it_completes_every_kind_of_waiter);
    CASE(it_returns_when_the_loop_has_gone);
    CASE(it_outwaits_a_slow_completion);
    return 2;
}
