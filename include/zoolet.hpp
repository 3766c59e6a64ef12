// Zoolet for C++17: a header-only layer over zoolet.h, whose comments say what each call does.
//
//   zoolet::Server server{zoolet::Config("data")};
//   zoolet::Session zk = server.session();
//   zk.ensure_path("/config");
//   zoolet::Watch watch = zk.watch("/config", [](const zoolet::Event &event) { ... });
//   zk.set("/config", "v2");
//
// Handles can be moved but not copied, and may be destroyed in any order. Failures throw
// zoolet::Error. zoolet/call.hpp shows how to give any operation a timeout, a future or a lambda.
#ifndef ZOOLET_HPP
#define ZOOLET_HPP

#include "zoolet/recipes.hpp"
#include "zoolet/session.hpp"

namespace zoolet {

inline std::string_view version() { return zoolet_version(); }

// Sends the log of chosen servers and clients to a callback, until it is destroyed.
struct Logger : detail::Handle<zoolet_logger, zoolet_logger_free> {
    // `callback` takes a zoolet_log_level and a const char *.
    template <class F>
    Logger(zoolet_log_level least, F callback, const Dispatcher *dispatcher = nullptr)
        : Handle(detail::make<zoolet_logger *>(
              zoolet_logger_new, dispatcher ? dispatcher->native() : nullptr, least,
              detail::invoke<F, zoolet_log_level, const char *>, new F(std::move(callback)),
              detail::destroy<F>)) {}
};

struct Config : detail::Handle<zoolet_config, zoolet_config_free> {
    using Handle::Handle;
    // A lone server that keeps its data in `directory` and opens no socket.
    explicit Config(const Text &directory)
        : Handle(detail::make<zoolet_config *>(zoolet_config_new, directory.c_str())) {}
    static Config in_memory() {
        return Config(detail::make<zoolet_config *>(zoolet_config_in_memory));
    }
    static Config from_file(const Text &file) {
        return Config(detail::make<zoolet_config *>(zoolet_config_from_file, file.c_str()));
    }

    // Any zoo.cfg key.
    Config &set(const Text &key, const Text &value) & {
        return detail::check(zoolet_config_set(native(), key.c_str(), value.c_str())), *this;
    }
    Config &log_to(const Logger &logger) & {
        return detail::check(zoolet_config_set_logger(native(), logger.native())), *this;
    }

    // The same on a temporary, so that a chain can be kept.
    Config set(const Text &key, const Text &value) && { return std::move(set(key, value)); }
    Config log_to(const Logger &logger) && { return std::move(log_to(logger)); }
};

// A zoolet_server_state: status->role.
struct Status : detail::Handle<zoolet_server_state, zoolet_server_state_free> {
    using Handle::Handle;
    const zoolet_server_state *operator->() const { return native(); }
};

// One replica. Destroying it closes it.
struct Server : detail::Handle<zoolet_server, zoolet_server_free> {
    using Handle::Handle;
    explicit Server(const Config &config)
        : Handle(detail::make<zoolet_server *>(zoolet_server_open, config.native())) {}
    // The last resort: see zoolet_server_recover. Gives the last zxid kept.
    static std::uint64_t recover(const Config &config) {
        return detail::make<std::uint64_t>(zoolet_server_recover, config.native());
    }
    // From a backup or a stopped server's directory: see zoolet_server_restore. Gives its zxid.
    static std::uint64_t restore(const Config &config, const Text &source, std::uint64_t to = 0) {
        return detail::make<std::uint64_t>(zoolet_server_restore, config.native(), source.c_str(),
                                           to);
    }

    // -> Session. A `session_timeout` of zero is the default.
    template <class How = Block>
    auto session(Milliseconds session_timeout = {}, How how = {}) const {
        return detail::call_for<Session, zoolet_session *>(
            std::move(how), zoolet_server_session, native(),
            static_cast<std::uint64_t>(session_timeout.count()));
    }
    Status status() const {
        return Status(detail::make<zoolet_server_state *>(zoolet_server_status, native()));
    }
    // These are empty if there is none.
    std::string client_address() const { return text(zoolet_server_client_address(native())); }
    std::string secure_client_address() const {
        return text(zoolet_server_secure_client_address(native()));
    }
    std::string warnings() const { return text(zoolet_server_warnings(native())); }
    // `callback` takes a const zoolet_server_event &.
    template <class F> Watch on_event(F callback) const {
        auto hear = [callback = std::move(callback)](const zoolet_server_event *event) mutable {
            callback(*event);
        };
        using Hear = decltype(hear);
        return Watch(detail::make<zoolet_watch *>(
            zoolet_server_on_event, native(), detail::invoke<Hear, const zoolet_server_event *>,
            new Hear(std::move(hear)), detail::destroy<Hear>));
    }
    void use_dispatcher(const Dispatcher &dispatcher) const {
        detail::check(zoolet_server_use_dispatcher(native(), dispatcher.native()));
    }
    void reconfigure(const std::vector<Joiner> &joining,
                     const std::vector<std::uint64_t> &leaving) const {
        detail::check(zoolet_server_reconfigure(native(), detail::lend(joining).data(),
                                                joining.size(), leaving.data(), leaving.size()));
    }
    void expire_session(std::uint64_t id) const {
        detail::check(zoolet_server_expire_session(native(), id));
    }
    void close() const { detail::check(zoolet_server_close(native())); }

private:
    static std::string text(const char *lent) { return lent ? lent : ""; }
};

// How to open a session across the network, with Zoolet or Apache ZooKeeper.
struct Client : detail::Handle<zoolet_client, zoolet_client_free> {
    explicit Client(const Text &hosts)
        : Handle(detail::make<zoolet_client *>(zoolet_client_new, hosts.c_str())) {}

    // A property of ZooKeeper's Java client.
    Client &set(const Text &key, const Text &value) & {
        return done(zoolet_client_set(native(), key.c_str(), value.c_str()));
    }
    Client &add_auth(const Text &scheme, std::string_view secret) & {
        return done(zoolet_client_add_auth(native(), scheme.c_str(), secret.data(), secret.size()));
    }
    Client &log_to(const Logger &logger) & {
        return done(zoolet_client_set_logger(native(), logger.native()));
    }
    Client &use_dispatcher(const Dispatcher &dispatcher) & {
        return done(zoolet_client_use_dispatcher(native(), dispatcher.native()));
    }

    // The same on a temporary, so that a chain can be kept.
    Client set(const Text &key, const Text &value) && { return std::move(set(key, value)); }
    Client add_auth(const Text &scheme, std::string_view secret) && {
        return std::move(add_auth(scheme, secret));
    }
    Client log_to(const Logger &logger) && { return std::move(log_to(logger)); }
    Client use_dispatcher(const Dispatcher &dispatcher) && {
        return std::move(use_dispatcher(dispatcher));
    }

    // -> Session. A `session_timeout` of zero is the default.
    template <class How = Block>
    auto connect(Milliseconds session_timeout = {}, How how = {}) const {
        return detail::call_for<Session, zoolet_session *>(
            std::move(how), zoolet_client_connect, native(),
            static_cast<std::uint64_t>(session_timeout.count()));
    }

private:
    Client &done(zoolet_status status) { return detail::check(status), *this; }
};

inline Session connect(const Text &hosts) { return Client(hosts).connect(); }

// For programs' own tests: servers in this process, with ids from 1.
class Ensemble : public detail::Handle<zoolet_ensemble, zoolet_ensemble_free> {
public:
    using Settings = std::vector<std::pair<std::string, std::string>>;

    explicit Ensemble(std::size_t size, const Settings &settings = {},
                      const Logger *logger = nullptr)
        : Handle(detail::make<zoolet_ensemble *>(zoolet_ensemble_start, size, lend(settings).data(),
                                                 settings.size(),
                                                 logger ? logger->native() : nullptr)) {}

    const char *hosts() const { return zoolet_ensemble_hosts(native()); }
    // NULL if there is no such server.
    const char *address(std::uint64_t id) const { return zoolet_ensemble_address(native(), id); }
    // Destroying the result does not close that server.
    Server server(std::uint64_t id) const {
        return Server(detail::make<zoolet_server *>(zoolet_ensemble_server, native(), id));
    }
    std::uint64_t leader() const {
        return detail::make<std::uint64_t>(zoolet_ensemble_leader, native());
    }
    void stop(std::uint64_t id) const { detail::check(zoolet_ensemble_stop(native(), id)); }
    void restart(std::uint64_t id) const { detail::check(zoolet_ensemble_restart(native(), id)); }
    void partition(const std::vector<std::uint64_t> &apart) const {
        detail::check(zoolet_ensemble_partition(native(), apart.data(), apart.size()));
    }
    void heal() const { detail::check(zoolet_ensemble_heal(native())); }
    void expire_session(std::uint64_t id) const {
        detail::check(zoolet_ensemble_expire_session(native(), id));
    }

private:
    static std::vector<zoolet_setting> lend(const Settings &settings) {
        std::vector<zoolet_setting> lent;
        for (const auto &[key, value] : settings)
            lent.push_back({detail::lend(key), detail::lend(value)});
        return lent;
    }
};

} // namespace zoolet

#endif
