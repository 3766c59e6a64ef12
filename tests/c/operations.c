/* Every operation, on a local session and a remote one. This is also built on the frozen 1.0 header,
 * so tests of later additions go elsewhere. */
#include "check.h"

static zoolet_result *r;

/* Frees the last result, and gives the place for the next. */
static zoolet_result **next(void) {
    zoolet_result_free(r);
    r = NULL;
    return &r;
}

static zoolet_status exclaim(void *user_data, const void *old, size_t length, zoolet_buffer *new) {
    if (user_data != NULL) return ZOOLET_BAD_VERSION;
    OK(zoolet_buffer_append(new, old, length));
    return zoolet_buffer_append(new, "!", 1);
}

static void znodes(zoolet_session *zk) {
    zoolet_stat stat;
    int64_t number;
    bool found;
    OK(zoolet_session_connected(zk, NULL));
    CHECK(zoolet_session_state(zk) == ZOOLET_STATE_CONNECTED);
    CHECK(zoolet_session_timeout_ms(zk) == 10000);
    OK(zoolet_session_create(zk, "/a", "o\0e", 3, NULL, NULL, next()));
    SAME(r->path, "/a");
    CHECK(r->size >= sizeof *r && r->stat.data_length == 3 && r->stat.czxid != 0);
    FAILS(zoolet_session_create(zk, "/a", NULL, 0, NULL, NULL, NULL), ZOOLET_NODE_EXISTS, "/a");
    OK(zoolet_session_get(zk, "/a", NULL, next()));
    CHECK(r->length == 3 && memcmp(r->data, "o\0e", 3) == 0);
    OK(zoolet_session_set(zk, "/a", "two", 3, 0, NULL, &stat));
    CHECK(stat.version == 1 && stat.mzxid > stat.czxid && stat.mtime >= stat.ctime);
    FAILS(zoolet_session_set(zk, "/a", "", 0, 0, NULL, NULL), ZOOLET_BAD_VERSION, "/a");
    OK(zoolet_session_update(zk, "/a", exclaim, NULL, NULL, NULL, next()));
    HOLDS(r, "two!");
    FAILS(zoolet_session_update(zk, "/a", exclaim, zk, 0, 0, 0), ZOOLET_BAD_VERSION, "gave up");
    OK(zoolet_session_get_shared(zk, "/a", NULL, next()));
    OK(zoolet_session_delete(zk, "/a", 2, NULL));
    HOLDS(r, "two!");
    OK(zoolet_session_exists(zk, "/a", NULL, &found, &stat));
    CHECK(!found && stat.czxid == 0);

    const zoolet_create *kind = ZOOLET_CREATE(.mode = ZOOLET_EPHEMERAL_SEQUENTIAL, .parents = 1);
    OK(zoolet_session_create(zk, "/t/u/\xc3\xa9-", NULL, 0, kind, NULL, next()));
    SAME(r->path, "/t/u/\xc3\xa9-0000000000");
    OK(zoolet_session_exists(zk, r->path, NULL, &found, &stat));
    CHECK(found && stat.ephemeral_owner == zoolet_session_id(zk) && stat.ephemeral_owner != 0);
    OK(zoolet_session_ephemerals(zk, "/t", NULL, next()));
    CHECK(r->count == 1 && strstr(r->names[0], "/t/u/"));
    kind = ZOOLET_CREATE(.mode = ZOOLET_TTL, .ttl_ms = 600000);
    OK(zoolet_session_create(zk, "/t/ttl", NULL, 0, kind, NULL, NULL));
    OK(zoolet_session_ensure_path(zk, "/t/v/w", NULL));
    OK(zoolet_session_sync(zk, NULL));
    OK(zoolet_session_children(zk, "/t", NULL, next()));
    CHECK(r->count == 3 && r->stat.num_children == 3);
    CHECK(strlen(r->names[0]) + strlen(r->names[1]) + strlen(r->names[2]) == 5);
    OK(zoolet_session_count_descendants(zk, "/t", NULL, &number));
    CHECK(number == 5);
    OK(zoolet_session_walk(zk, "/t/v", NULL, next()));
    CHECK(r->count == 2 && r->items[0]->stat.num_children == 1);
    SAME(r->items[1]->path, "/t/v/w");
    OK(zoolet_session_delete_all(zk, "/t", NULL, &number));
    CHECK(number == 6);
}

static void multis(zoolet_session *zk) {
    zoolet_multi *multi;
    OK(zoolet_multi_new(&multi));
    OK(zoolet_multi_check(multi, "/", ANY));
    OK(zoolet_multi_create(multi, "/m", "1", 1, NULL));
    OK(zoolet_multi_create(multi, "/m/n", NULL, 0, ZOOLET_CREATE(.mode = ZOOLET_CONTAINER)));
    OK(zoolet_multi_set(multi, "/m", "2", 1, 0));
    OK(zoolet_multi_delete(multi, "/m/n", 0));
    OK(zoolet_session_multi(zk, multi, NULL, next()));
    CHECK(r->count == 5 && r->items[0]->path == NULL && r->items[3]->stat.version == 1);
    SAME(r->items[2]->path, "/m/n");
    FAILS(zoolet_session_multi(zk, multi, NULL, NULL), ZOOLET_NODE_EXISTS, "part 1");
    CHECK(zoolet_last_failed_part() == 1);
    zoolet_multi_free(multi);

    zoolet_read reads[] = {
        {ZOOLET_READ_DATA, "/m"}, {ZOOLET_READ_DATA, "/none"}, {ZOOLET_READ_CHILDREN, "/"}};
    OK(zoolet_session_multi_read(zk, reads, 3, NULL, next()));
    HOLDS(r->items[0], "2");
    CHECK(r->items[1]->status == ZOOLET_NO_NODE && strstr(r->items[1]->message, "/none"));
    CHECK(r->count == 3 && r->items[2]->count == 2);
}

static void acls(zoolet_session *zk) {
    zoolet_result *owner;
    zoolet_session *private;
    zoolet_stat stat;
    OK(zoolet_acl_digest(ZOOLET_PERM_ALL, "ann", "secret", &owner));
    CHECK(owner->count == 1 && !strstr(owner->acl->id, "secret"));
    OK(zoolet_session_with_default_acl(zk, owner->acl, 1, &private));
    OK(zoolet_session_default_acl(private, next()));
    SAME(r->acl->id, owner->acl->id);
    OK(zoolet_session_create(private, "/p", NULL, 0, NULL, NULL, NULL));
    zoolet_session_free(private);
    const zoolet_create *kind = ZOOLET_CREATE(.acl = owner->acl, .acl_count = 1);
    OK(zoolet_session_create(zk, "/q", NULL, 0, kind, NULL, NULL));
    zoolet_result_free(owner);
    FAILS(zoolet_session_get(zk, "/p", NULL, NULL), ZOOLET_NO_AUTH, "/p");
    FAILS(zoolet_session_get(zk, "/q", NULL, NULL), ZOOLET_NO_AUTH, "/q");
    OK(zoolet_session_add_auth(zk, "digest", "ann:secret", 10, NULL));
    OK(zoolet_session_who_am_i(zk, NULL, next()));
    int named = 0;
    for (size_t i = 0; i < r->count; i++) named += strcmp(r->acl[i].id, "ann") == 0;
    CHECK(named == 1);
    OK(zoolet_session_set_acl(zk, "/p", &(zoolet_acl){ZOOLET_PERM_READ, "world", "anyone"}, 1, 0,
                              NULL, &stat));
    OK(zoolet_session_get_acl(zk, "/p", NULL, next()));
    CHECK(stat.aversion == 1 && r->count == 1 && r->acl->perms == ZOOLET_PERM_READ);
    SAME(r->acl->scheme, "world");
}

static void watches(zoolet_session *zk) {
    static struct tally feed, created, changed, children, lasting;
    zoolet_subscription *events;
    zoolet_watch *watch;
    zoolet_stat stat;
    OK(zoolet_session_watch(zk, "/w", NULL, tally_event, &feed, tally_end, NULL, &watch));
    OK(zoolet_session_add_watch(zk, "/w", ZOOLET_WATCH_RECURSIVE, tally_event, &lasting, tally_end,
                                NULL, NULL));
    OK(zoolet_session_exists_and_watch(zk, "/w", tally_event, &created, tally_end, NULL, next()));
    CHECK(!r->found);
    OK(zoolet_session_create(zk, "/w", "1", 1, NULL, NULL, NULL));
    OK(zoolet_session_get_and_watch(zk, "/w", tally_event, &changed, tally_end, NULL, next()));
    HOLDS(r, "1");
    zoolet_watch *once = zoolet_result_take_watch(r);
    CHECK(once && !zoolet_result_take_watch(r) && !zoolet_result_take_held(r));
    zoolet_watch_free(once);
    OK(zoolet_session_children_and_watch(zk, "/w", tally_event, &children, tally_end, NULL, next()));
    OK(zoolet_session_set(zk, "/w", "2", 1, ANY, NULL, &stat));
    OK(zoolet_session_create(zk, "/w/x", "3", 1, NULL, NULL, NULL));
    UNTIL(LOAD(feed.calls) == 2 && LOAD(lasting.calls) == 3 && LOAD(children.destroyed));
    CHECK(created.last == ZOOLET_EVENT_CREATED && changed.last == ZOOLET_EVENT_CHANGED);
    CHECK(children.last == ZOOLET_EVENT_CHILDREN_CHANGED && changed.calls == 1);
    OK(zoolet_watch_cancel(watch));
    CHECK(feed.destroyed);
    zoolet_watch_free(watch);

    const zoolet_feed *since =
        ZOOLET_FEED(.recursive = 1, .start = ZOOLET_FROM_ZXID, .zxid = stat.mzxid);
    OK(zoolet_session_subscribe(zk, "/w", since, NULL, &events));
    OK(zoolet_subscription_receive(events, NULL, next()));
    SAME(r->event->path, "/w/x");
    HOLDS(r->event, "3");
    CHECK(r->event->is_checkpoint && r->event->zxid == r->event->stat->czxid);
    CHECK(zoolet_subscription_receive(events, ZOOLET_HOW(.timeout_ms = 1), NULL) ==
          ZOOLET_OPERATION_TIMEOUT);
    OK(zoolet_subscription_cancel(events));
    FAILS(zoolet_subscription_receive(events, NULL, NULL), ZOOLET_CLOSED, "cancelled");
    zoolet_subscription_free(events);
    OK(zoolet_session_subscribe(zk, "/w", ZOOLET_FEED(.start = ZOOLET_FROM_STATE), NULL, &events));
    for (int kind = ZOOLET_EVENT_RESET; kind <= ZOOLET_EVENT_LISTED; kind++) {
        OK(zoolet_subscription_receive(events, NULL, next()));
        CHECK(r->event->kind == kind && !r->event->stat == (kind != ZOOLET_EVENT_PRESENT));
    }
    zoolet_subscription_free(events);
}

static void locks(zoolet_session *zk) {
    static struct tally lost;
    zoolet_held *first, *second, *third;
    OK(zoolet_lock_acquire(zk, "/l", 0, "me", 2, NULL, &first));
    OK(zoolet_session_get(zk, zoolet_held_path(first), NULL, next()));
    HOLDS(r, "me");
    OK(zoolet_lock_try_acquire(zk, "/l", 0, NULL, 0, NULL, &second));
    CHECK(second == NULL && zoolet_held_is_held(first));
    CHECK(zoolet_lock_acquire(zk, "/l", 0, NULL, 0, ZOOLET_HOW(.timeout_ms = 20), &second) ==
          ZOOLET_OPERATION_TIMEOUT);
    OK(zoolet_held_lost(first, TALLY(lost, )));
    OK(zoolet_held_release(first, NULL));
    UNTIL(LOAD(lost.destroyed));
    OK(zoolet_lock_acquire(zk, "/l", ZOOLET_LOCK_READ | ZOOLET_LOCK_TEMPORARY, "", 0, NULL,
                           &second));
    CHECK(!zoolet_held_is_held(first) && zoolet_held_token(second) > zoolet_held_token(first));
    zoolet_held_free(first);
    OK(zoolet_lock_try_acquire(zk, "/l", ZOOLET_LOCK_READ, NULL, 0, NULL, &first));
    OK(zoolet_lock_try_acquire(zk, "/l", ZOOLET_LOCK_WRITE, NULL, 0, NULL, &third));
    CHECK(first != NULL && third == NULL);
    zoolet_held_free(first);
    zoolet_held_free(second);

    OK(zoolet_semaphore_acquire(zk, "/s", 2, NULL, 0, NULL, &first));
    OK(zoolet_semaphore_try_acquire(zk, "/s", 2, NULL, 0, NULL, &second));
    OK(zoolet_semaphore_try_acquire(zk, "/s", 2, NULL, 0, NULL, &third));
    CHECK(second != NULL && third == NULL);
    zoolet_held_free(first);
    zoolet_held_free(second);
}

static void recipes(zoolet_session *zk) {
    static struct tally met;
    zoolet_election *election;
    zoolet_group *group;
    zoolet_held *held;
    int64_t number;
    OK(zoolet_election_new(zk, "/e", &election));
    OK(zoolet_election_changed(election, NULL, next()));
    CHECK(!r->found);
    OK(zoolet_election_campaign(election, "a", 1, NULL, &held));
    OK(zoolet_election_leader(election, NULL, next()));
    CHECK(r->found && (uint64_t)r->number == zoolet_held_token(held));
    HOLDS(r, "a");
    zoolet_election_free(election);
    zoolet_held_free(held);

    OK(zoolet_group_new(zk, "/g", &group));
    OK(zoolet_group_join(group, "b", 1, NULL, &held));
    OK(zoolet_group_changed(group, NULL, next()));
    CHECK(r->count == 1 && strstr(zoolet_held_path(held), r->items[0]->path));
    HOLDS(r->items[0], "b");
    OK(zoolet_held_release(held, NULL));
    OK(zoolet_group_members(group, NULL, next()));
    CHECK(r->count == 0);
    zoolet_held_free(held);
    zoolet_group_free(group);

    OK(zoolet_barrier_raise(zk, "/b", NULL));
    CHECK(zoolet_barrier_pass(zk, "/b", ZOOLET_HOW(.timeout_ms = 20)) == ZOOLET_OPERATION_TIMEOUT);
    OK(zoolet_barrier_lower(zk, "/b", NULL));
    OK(zoolet_barrier_pass(zk, "/b", NULL));
    OK(zoolet_rendezvous_meet(zk, "/r", 2, TALLY(met, )));
    OK(zoolet_rendezvous_meet(zk, "/r", 2, NULL));
    UNTIL(LOAD(met.destroyed));
    CHECK(met.calls == 1 && met.last == ZOOLET_OK);
    OK(zoolet_counter_add(zk, "/c", -5, NULL, NULL));
    OK(zoolet_counter_get(zk, "/c", NULL, &number));
    CHECK(number == -5);
}

static void everything(zoolet_server *server, zoolet_session *zk) {
    znodes(zk);
    multis(zk);
    acls(zk);
    watches(zk);
    locks(zk);
    recipes(zk);
    OK(zoolet_session_get_shared(zk, "/m", NULL, next()));
    OK(zoolet_session_end(zk, NULL));
    CHECK(zoolet_session_state(zk) == ZOOLET_STATE_CLOSED);
    zoolet_server_free(server);
    zoolet_session_free(zk);
    HOLDS(r, "2");
    next();
}

static void local(void) {
    zoolet_server *server = open_server();
    zoolet_session *zk = open_session(server);
    zoolet_result *again;
    /* The same bytes twice: neither is a copy. */
    static char big[100000];
    OK(zoolet_session_create(zk, "/big", big, sizeof big, NULL, NULL, NULL));
    OK(zoolet_session_get_shared(zk, "/big", NULL, next()));
    OK(zoolet_session_get_shared(zk, "/big", NULL, &again));
    CHECK(r->data == again->data);
    zoolet_result_free(again);
    OK(zoolet_session_delete(zk, "/big", ANY, NULL));
    everything(server, zk);
}

static void remote(void) {
    zoolet_server *server = open_server();
    everything(server, connect_to(zoolet_server_client_address(server)));
}

int main(int argc, char **argv) {
    CASE(local);
    CASE(remote);
    return 2;
}
