// The C++ layer. It runs the one case that its argument names.
#include <cstdlib>
#include <iostream>
#include <thread>

#include <zoolet.hpp>

#define CHECK(condition) check(static_cast<bool>(condition), #condition, __LINE__)
#define THROWS(code, status) CHECK(status_thrown_by([&] { static_cast<void>(code); }) == (status))
#define CASE(name) if (argc == 2 && std::string_view(argv[1]) == #name) return name(), 0

using namespace std::literals;
using namespace zoolet;

static void check(bool holds, const char *condition, int line) {
    if (!holds) {
        std::cerr << "line " << line << ": " << condition << std::endl;
        std::_Exit(1);
    }
}

template <class F> static zoolet_status status_thrown_by(F code) {
    try {
        return code(), ZOOLET_OK;
    } catch (const Error &error) {
        return error.status();
    }
}

template <class F> static void until(F is_done) {
    while (!is_done()) std::this_thread::sleep_for(500us);
}

template <class T> static auto settle(std::future<T> promised) { return promised.get(); }
template <class T> static T settle(T value) { return value; }

// Run once blocking and once with futures, which take their values from C by different routes.
template <class How> static void every_operation(const Session &zk, How how) {
    CHECK(settle(zk.create("/a"s, "x\0y"sv, {}, how)).path == "/a");
    CHECK(settle(zk.get("/a/b"sv.substr(0, 2), how)).data() == "x\0y"sv);
    CHECK(settle(zk.set("/a", "1", how)).version == 1);
    THROWS(settle(zk.set_if("/a", "2", 0, how)), ZOOLET_BAD_VERSION);
    auto doubled = [](std::string_view old) { return std::string(old) += old; };
    CHECK(settle(zk.update("/a", doubled, how)).stat().version == 2);
    CHECK(settle(zk.get_shared("/a", how)).data() == "11");
    CHECK(settle(zk.exists("/a", how))->version == 2 && !settle(zk.exists("/b", how)));
    zk.create("/a/b/c", "", Create(ZOOLET_EPHEMERAL).with_parents());
    CHECK(settle(zk.children("/a", how)).names == std::vector{"b"s});
    CHECK(settle(zk.ephemerals("/", how)) == std::vector{"/a/b/c"s});
    CHECK(settle(zk.count_descendants("/a", how)) == 2);
    CHECK(settle(zk.walk("/a", how)).back().path == "/a/b/c");
    auto read =
        settle(zk.multi_read({Read::data("/a"), Read::children("/a"), Read::data("/b")}, how));
    CHECK(read[0].value().data == "11" && read[1].value().names.size() == 1);
    CHECK(read[2].status() == ZOOLET_NO_NODE);
    CHECK(settle(zk.remove_all("/a", how)) == 3);

    Multi parts;
    parts.check("/").create("/m", "", {ZOOLET_TTL, 1h}).set("/m", "1").create("/n", "").remove("/n");
    CHECK(settle(zk.multi(parts, how))[2].stat.version == 1);
    CHECK(zk.multi(parts, outcome).error().failed_part() == 1);

    THROWS(zk.create("/p", "", Create().with_acl({})), ZOOLET_INVALID_ACL);
    Session guarded = zk.with_default_acl({Acl::digest(ZOOLET_PERM_ALL, "ann", "pw")});
    guarded.ensure_path("/p");
    THROWS(zk.get("/p"), ZOOLET_NO_AUTH);
    zk.add_auth("digest", "ann:pw");
    CHECK(!settle(zk.who_am_i(how)).empty());
    CHECK(settle(zk.get_acl("/p", how)).entries[0].id == guarded.default_acl()[0].id);
    CHECK(settle(zk.set_acl("/p", {Acl::anyone(ZOOLET_PERM_ALL)}, 0, how)).aversion == 1);

    std::atomic<int> heard = 0;
    auto hear = [&](const Event &) { heard++; };
    auto data = settle(zk.get_and_watch("/m", hear, how));
    auto absent = settle(zk.exists_and_watch("/m/x", hear, how));
    auto children = settle(zk.children_and_watch("/m", hear, how));
    Watch lasting = settle(zk.add_watch("/m", ZOOLET_WATCH_RECURSIVE, hear, how));
    Watch feed = settle(zk.watch(Feed::tree("/m"), hear, how));
    Subscription events = settle(zk.subscribe(Feed("/m").after(data.value.stat().mzxid), how));
    CHECK(data.value.data() == "1" && !absent.value && children.value.names.empty());
    zk.multi(Multi().set("/m", "2").create("/m/x", ""));
    until([&] { return heard == 7; });
    OwnedEvent event = settle(events.receive(how));
    events.cancel();
    CHECK(event.path == "/m" && event.data == "2" && event.stat->version == 2);

    Held held = settle(Lock(zk, "/l").acquire(how));
    CHECK(held.is_held() && !settle(Lock(zk, "/l", ZOOLET_LOCK_READ).try_acquire(how)));
    CHECK(settle(Semaphore(zk, "/s", 1).try_acquire(how))->token() > held.token());
    Election election(zk, "/e");
    CHECK(!settle(election.changed(how)));
    Held leadership = settle(election.campaign("me", how));
    CHECK(settle(election.leader(how))->token == leadership.token());
    Group group(zk, "/g");
    Held member = settle(group.join("here", how));
    CHECK(settle(group.members(how)).at(0).data == "here" && settle(group.changed(how)).size() == 1);
    CHECK(settle(Counter(zk, "/c").add(2, how)) == 2 && Counter(zk, "/c").get() == 2);
}

static void operations_block() {
    Server server(Config::in_memory());
    every_operation(server.session(), Block{});
}

static void operations_give_futures() {
    Ensemble ensemble(1, {{"maxClientCnxns", "5"}});
    every_operation(Client(ensemble.hosts()).connect(20s, future).get(), within(1min, future));
}

static void waits_time_out_and_are_cancelled() {
    Server server(Config::in_memory());
    Session zk = server.session({}, future).get();
    Barrier barrier(zk, "/b");
    barrier.raise();
    THROWS(barrier.pass(0ms), ZOOLET_OPERATION_TIMEOUT);
    THROWS(barrier.pass(within(100us, future)).get(), ZOOLET_OPERATION_TIMEOUT);
    CHECK(barrier.pass(within(1ms, outcome)).error().is_outcome_unknown());
    std::atomic<zoolet_status> status = 1;
    barrier.pass([&, moves = std::make_unique<int>()](Outcome<void> it) { status = it.status(); })
        .cancel();
    until([&] { return status == ZOOLET_CANCELLED; });
    std::future<void> passed = barrier.pass(future), met = Rendezvous(zk, "/r").meet(2, future);
    barrier.lower();
    Rendezvous(zk, "/r").meet(2);
    passed.get();
    met.get();
    std::future<void> lost;
    {
        Held held = Lock(zk, "/l").acquire();
        lost = held.lost(future);
    }
    lost.get();
    Lock(zk, "/l").acquire().release();
    zk.remove("/l");
    std::future<void> abandoned = Rendezvous(zk, "/r").meet(2, future);
    zk.close();
    THROWS(abandoned.get(), ZOOLET_CLOSED);
}

static std::atomic<int> caught;

static void no_exception_crosses_the_abi() {
    on_callback_exception = [](std::exception_ptr) noexcept { caught++; };
    Server server(Config::in_memory());
    Session zk = server.session();
    Watch watch = zk.watch("/a", [](const Event &) { throw 1; });
    Watch states = zk.on_state([](zoolet_state) { throw 2; });
    zk.create("/a", "", {}, [](Outcome<Entry>) { throw 3; });
    zk.set("/a", "");
    until([] { return caught == 4; });
    auto refuse = [](std::string_view) -> std::string { throw Error(ZOOLET_CORRUPT, "mine"); };
    THROWS(zk.update("/a", refuse), ZOOLET_CORRUPT);
    THROWS(zk.update("/a", refuse, within(1min, outcome)), ZOOLET_CORRUPT);
    CHECK(caught == 4);
    THROWS(zk.update("/a", refuse, future).get(), ZOOLET_BAD_ARGUMENTS);
    CHECK(caught == 5);
    THROWS(zk.get("/a\0b"s), ZOOLET_BAD_ARGUMENTS);
    THROWS(zk.get("/\xff", future), ZOOLET_BAD_ARGUMENTS);
    Session moved = std::move(zk);
    THROWS(zk.sync(), ZOOLET_BAD_ARGUMENTS);
    THROWS(zk.watch("/a", [](const Event &) {}, [](Outcome<Watch>) {}), ZOOLET_BAD_ARGUMENTS);
}

static void handles_own_their_callbacks() {
    auto captured = std::make_shared<int>();
    Dispatcher loop = Dispatcher::manual();
    int warnings = 0;
    Logger logger(ZOOLET_LOG_WARNING, [&](zoolet_log_level, const char *) { warnings++; }, &loop);
    Server server(Config("data").set("tickTim", "1").log_to(logger));
    server.use_dispatcher(loop);
    Session zk = server.session();
    CHECK(server.status()->is_serving && server.client_address().empty());
    {
        Watch news = server.on_event([captured](const zoolet_server_event &) {});
        Watch watch = zk.watch("/a", [captured](const Event &) { *captured += 100; });
        CHECK(captured.use_count() == 3);
    }
    CHECK(captured.use_count() == 1);
    zk.watch("/a", [captured](const Event &event) { *captured += event.kind; }).detach();
    zk.ensure_path("/a");
    while (*captured == 0 && loop.wait()) loop.run_pending();
    CHECK(*captured == ZOOLET_EVENT_CREATED && warnings == 1 && !server.warnings().empty());
    server.close();
    CHECK(captured.use_count() == 1 && zk.state() == ZOOLET_STATE_CLOSED);
}

static void a_watch_may_cancel_itself_while_it_is_destroyed() {
    Server server(Config::in_memory());
    Session zk = server.session();
    std::atomic<bool> is_running = false, has_cancelled = false;
    {
        Watch watch = zk.watch("/a", [&](const Event &) {
            is_running = true;
            std::this_thread::sleep_for(100ms);
            watch.cancel();
            has_cancelled = true;
        });
        zk.ensure_path("/a");
        until([&] { return is_running.load(); });
    }
    CHECK(has_cancelled);
}

static void the_longest_timeout_is_not_the_shortest() {
    Server server(Config::in_memory());
    Session zk = server.session();
    Barrier barrier(zk, "/b");
    barrier.raise();
    std::future<void> passed = barrier.pass(within(std::chrono::hours::max(), future));
    THROWS(barrier.pass(20ms), ZOOLET_OPERATION_TIMEOUT);
    THROWS(barrier.pass(std::chrono::hours::min()), ZOOLET_OPERATION_TIMEOUT);
    barrier.lower();
    passed.get();
}

static_assert(!std::is_constructible_v<Event, OwnedEvent> &&
              !std::is_assignable_v<Event &, OwnedEvent> &&
              std::is_move_assignable_v<OwnedEvent> && std::is_copy_assignable_v<Event>);

static void a_chain_of_settings_can_be_kept() {
    Dispatcher dispatcher;
    Logger logger(ZOOLET_LOG_ERROR, [](zoolet_log_level, const char *) {});
    Config config = Config::in_memory().set("clientPortAddress", "127.0.0.1").log_to(logger);
    Server server(config.set("clientPort", "0"));
    const Client &client = Client(server.client_address())
                               .set("jute.maxbuffer", "100000")
                               .add_auth("digest", "ann:pw")
                               .log_to(logger)
                               .use_dispatcher(dispatcher);
    Multi parts = Multi().create("/a", "").set("/a", "1").check("/a", 1).remove("/a");
    CHECK(client.connect().multi(parts).size() == 4);
}

static void an_ensemble_fails_and_changes() {
    Ensemble ensemble(3);
    std::uint64_t first = ensemble.leader();
    ensemble.stop(first);
    ensemble.restart(first);
    ensemble.partition({first});
    Server server = ensemble.server(ensemble.leader());
    Session zk = connect(server.client_address());
    THROWS(zk.reconfigure({{4, "127.0.0.1:1"}}, {}), ZOOLET_RECONFIG_DISABLED);
    server.reconfigure({}, {first});
    CHECK(server.status()->member_count == 2);
    ensemble.heal();
    server.expire_session(zk.id());
    until([&] { return zk.state() == ZOOLET_STATE_EXPIRED; });
}

static void a_backup_is_restored() {
    Server old(Config("old"));
    Session zk = old.session();
    zk.create("/a", "1");
    std::uint64_t first = zk.backup("backup");
    std::uint64_t changed = zk.set("/a", "2").mzxid;
    CHECK(first < changed && zk.backup("backup", future).get() == changed);
    old.close();
    CHECK(Server::restore(Config("new"), "backup") == changed);
    CHECK(Server::restore(Config("earlier"), "old", first) == first);
    Server restored(Config("new")), earlier(Config("earlier"));
    CHECK(restored.session().get("/a").data() == "2" && earlier.session().get("/a").data() == "1");
}

int main(int argc, char **argv) {
    CASE(operations_block);
    CASE(operations_give_futures);
    CASE(waits_time_out_and_are_cancelled);
    CASE(no_exception_crosses_the_abi);
    CASE(handles_own_their_callbacks);
    CASE(a_watch_may_cancel_itself_while_it_is_destroyed);
    CASE(the_longest_timeout_is_not_the_shortest);
    CASE(a_chain_of_settings_can_be_kept);
    CASE(an_ensemble_fails_and_changes);
    CASE(a_backup_is_restored);
    return 2;
}
