// Times Zoolet's C++ interface.
#include "harness.h"

#include <zoolet.hpp>

using namespace zoolet;

static const Server *server;
static const Session *zk;

static std::string_view data() { return {value, static_cast<std::size_t>(size)}; }

// Keeps the compiler from leaving out the making of a result.
template <class T> static void use(const T &result) { asm volatile("" : : "r"(&result) : "memory"); }

template <class T> static void on_done(Outcome<T> result) {
    if (!result) fail(result.error().what());
    completed();
}

static void on_event(const Event &event) {
    if (event.kind == ZOOLET_EVENT_CHANGED) sem_post(&arrived);
}

static void notify() {
    zk->set(path, data());
    sem_wait(&arrived);
}

static void time_values(int bytes) {
    choose(bytes);
    zk->create(path, data());
    measure("get", [] { use(zk->get(path)); });
    measure("get-shared", [] { use(zk->get_shared(path)); });
    measure("multi-read", [] { use(zk->multi_read(std::vector(PARTS, Read::data(path)))); });
    measure("set", [] { zk->set(path, data()); });
    measure("create", [] { zk->remove(zk->create(spare, data()).path); });
    measure("multi", [] {
        Multi parts;
        for (int i = 0; i < PARTS; i++) parts.set(path, data());
        use(zk->multi(parts));
    });
    measure("update", [] { zk->update(path, [](std::string_view old) { return old; }); });
    measure("one-shot", [] {
        auto watched = zk->exists_and_watch(path, on_event);
        notify();
    });
    pipelines([] { zk->get(path, on_done<Znode>); }, [] { zk->set(path, data(), on_done<Stat>); });
    Watch watch = zk->watch(path, on_event);
    measure("feed", notify);
}

static void time_children(int many) {
    choose(many);
    Multi parts;
    parts.create(path, "");
    for (int i = 0; i < size; i++) parts.create(child(i), "", ZOOLET_EPHEMERAL);
    zk->multi(parts);
    measure("children", [] { use(zk->children(path)); });
    measure("count", [] { use(zk->count_descendants(path)); });
    measure("walk", [] { use(zk->walk(path)); });
    measure("ephemerals", [] { use(zk->ephemerals(path)); });
}

int main(int argc, char **argv) try {
    begin(argc, argv);
    std::vector<Server> servers;
    for (int i = 2; i < argc; i++) servers.emplace_back(Config::from_file(argv[i]));
    for (const Server &each : servers) {
        each.session(); // A server that gives a session knows its role.
        if (each.status()->role != ZOOLET_ROLE_LEADER) server = &each;
    }
    Session session = server->session();
    zk = &session;
    zk->ensure_path(root);

    time_values(SMALL);
    measure("exists", [] { use(zk->exists(path)); });
    measure("get-acl", [] { use(zk->get_acl(path)); });
    measure("set-acl", [] { zk->set_acl(path, {Acl::anyone(ZOOLET_PERM_ALL)}); });
    measure("sync", [] { zk->sync(); });
    measure("lock", [] { Lock(*zk, "/lock").acquire().release(); });
    measure("counter", [] { Counter(*zk, "/counter").add(1); });
    measure("session", [] { server->session(); });
    time_values(LARGE);
    time_children(FEW);
    time_children(MANY);
} catch (const Error &error) {
    fail(error.what());
}
