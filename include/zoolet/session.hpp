// Sessions, and their callbacks. Include <zoolet.hpp>.
#ifndef ZOOLET_SESSION_HPP
#define ZOOLET_SESSION_HPP

#include "values.hpp"

namespace zoolet {

// Runs callbacks, one at a time and in order. Destroying it closes it.
struct Dispatcher : detail::Handle<zoolet_dispatcher, zoolet_dispatcher_free> {
    using Handle::Handle;
    // With a thread of its own.
    Dispatcher() : Handle(detail::make<zoolet_dispatcher *>(zoolet_dispatcher_new)) {}
    // For the program's own loop.
    static Dispatcher manual() {
        return Dispatcher(detail::make<zoolet_dispatcher *>(zoolet_dispatcher_manual));
    }

    // For `poll`: readable while callbacks are due.
    int descriptor() const { return detail::make<int>(zoolet_dispatcher_descriptor, native()); }
    // Blocks until a callback is due. False once it is closed.
    bool wait() const { return zoolet_dispatcher_wait(native()) == ZOOLET_OK; }
    void run_pending() const { detail::check(zoolet_dispatcher_run_pending(native())); }
    bool is_current() const { return zoolet_dispatcher_is_current(native()); }
    void flush() const { detail::check(zoolet_dispatcher_flush(native())); }
    void close() const { detail::check(zoolet_dispatcher_close(native())); }
};

namespace detail {
inline void cancel_and_free(zoolet_watch *watch) {
    zoolet_watch_cancel(watch);
    zoolet_watch_free(watch);
}
} // namespace detail

// A callback that is armed. Destroying this cancels it.
struct [[nodiscard]] Watch : detail::Handle<zoolet_watch, detail::cancel_and_free> {
    using Handle::Handle;
    // Afterwards the callback is not running, unless that is the caller, and never will again.
    // It keeps the handle, which another thread may be using or destroying.
    void cancel() const noexcept { zoolet_watch_cancel(native()); }
    // Leaves it armed for as long as its session or server lasts.
    void detach() noexcept { zoolet_watch_free(disown()); }
};

// What a read gave, and its one-shot watch.
template <class T> struct [[nodiscard]] Watched {
    T value;
    Watch watch;
};

// A feed that the program reads when it likes. Destroying it cancels it.
struct Subscription : detail::Handle<zoolet_subscription, zoolet_subscription_free> {
    using Handle::Handle;
    // -> OwnedEvent
    template <class How = Block> auto receive(How how = {}) const {
        return detail::call_for<OwnedEvent, zoolet_result *>(std::move(how),
                                                             zoolet_subscription_receive, native());
    }
    void cancel() const { detail::check(zoolet_subscription_cancel(native())); }
};

// A ZooKeeper session, which any number of threads may use. Destroying it closes it. See call.hpp
// for `how`, and zoolet.h for what each operation does; `->` names what it gives.
class Session : public detail::Handle<zoolet_session, zoolet_session_free> {
public:
    using Handle::Handle;

    std::uint64_t id() const { return zoolet_session_id(native()); }
    Milliseconds timeout() const { return Milliseconds(zoolet_session_timeout_ms(native())); }
    zoolet_state state() const { return zoolet_session_state(native()); }
    // `callback` takes a zoolet_state.
    template <class F> Watch on_state(F callback) const {
        return Watch(detail::make<zoolet_watch *>(zoolet_session_on_state, native(),
                                                  detail::invoke<F, zoolet_state>,
                                                  new F(std::move(callback)), detail::destroy<F>));
    }
    template <class How = Block> auto connected(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_session_connected, native());
    }
    template <class How = Block> auto end(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_session_end, native());
    }
    void close() const { detail::check(zoolet_session_close(native())); }

    // The same session with another default. Destroying the result does not close it.

    Session with_dispatcher(const Dispatcher &dispatcher) const {
        return Session(detail::make<zoolet_session *>(zoolet_session_with_dispatcher, native(),
                                                      dispatcher.native()));
    }
    Session with_default_acl(const std::vector<Acl> &acl) const {
        return Session(detail::make<zoolet_session *>(zoolet_session_with_default_acl, native(),
                                                      detail::lend(acl).data(), acl.size()));
    }

    // Reads.

    // -> Znode
    template <class How = Block> auto get(const Text &path, How how = {}) const {
        return detail::call_for<Znode, zoolet_result *>(std::move(how), zoolet_session_get,
                                                        native(), path.c_str());
    }
    // -> Znode, which shares the tree's own bytes
    template <class How = Block> auto get_shared(const Text &path, How how = {}) const {
        return detail::call_for<Znode, zoolet_result *>(std::move(how), zoolet_session_get_shared,
                                                        native(), path.c_str());
    }
    // -> std::optional<Stat>
    template <class How = Block> auto exists(const Text &path, How how = {}) const {
        auto start = [&](const zoolet_how *plan, detail::Found *out) {
            return zoolet_session_exists(native(), path.c_str(), plan, &out->found, &out->stat);
        };
        return detail::run<detail::Found>(std::move(how), start, [](const detail::Found &out) {
            return out.found ? std::optional(out.stat) : std::nullopt;
        });
    }
    // -> Children
    template <class How = Block> auto children(const Text &path, How how = {}) const {
        return detail::call_and_read<detail::children_of>(std::move(how), zoolet_session_children,
                                                          native(), path.c_str());
    }
    // -> std::int64_t
    template <class How = Block> auto count_descendants(const Text &path, How how = {}) const {
        return detail::call_for<std::int64_t>(std::move(how), zoolet_session_count_descendants,
                                              native(), path.c_str());
    }
    // -> std::vector<std::string>
    template <class How = Block> auto ephemerals(const Text &prefix, How how = {}) const {
        return detail::call_and_read<detail::names_of>(std::move(how), zoolet_session_ephemerals,
                                                       native(), prefix.c_str());
    }
    // -> std::vector<Entry>
    template <class How = Block> auto walk(const Text &path, How how = {}) const {
        return detail::call_and_read<detail::items_of<detail::entry_of>>(
            std::move(how), zoolet_session_walk, native(), path.c_str());
    }
    // -> std::vector<Outcome<ReadResult>>
    template <class How = Block>
    auto multi_read(const std::vector<Read> &reads, How how = {}) const {
        std::vector<zoolet_read> lent;
        for (const Read &read : reads) lent.push_back({read.kind, detail::lend(read.path)});
        return detail::call_and_read<detail::items_of<detail::read_result_of>>(
            std::move(how), zoolet_session_multi_read, native(), lent.data(), lent.size());
    }
    template <class How = Block> auto sync(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_session_sync, native());
    }
    // -> the zxid of the state that is saved. See zoolet_session_backup.
    template <class How = Block> auto backup(const Text &file, How how = {}) const {
        return detail::call_for<std::uint64_t>(std::move(how), zoolet_session_backup, native(),
                                               file.c_str());
    }

    // Writes.

    // -> Entry
    template <class How = Block>
    auto create(const Text &path, std::string_view data = {}, const Create &kind = {},
                How how = {}) const {
        detail::LentCreate lent(kind);
        return detail::call_and_read<detail::entry_of>(std::move(how), zoolet_session_create,
                                                       native(), path.c_str(), data.data(),
                                                       data.size(), &lent.options);
    }
    template <class How = Block> auto ensure_path(const Text &path, How how = {}) const {
        return detail::call_only(std::move(how), zoolet_session_ensure_path, native(), path.c_str());
    }
    // -> Stat
    template <class How = Block>
    auto set(const Text &path, std::string_view data, How how = {}) const {
        return set_if(path, data, any_version, std::move(how));
    }
    // -> Stat
    template <class How = Block>
    auto set_if(const Text &path, std::string_view data, std::int32_t version, How how = {}) const {
        return detail::call_for<Stat>(std::move(how), zoolet_session_set, native(), path.c_str(),
                                      data.data(), data.size(), version);
    }
    // -> Znode. `change` makes a std::string of a std::string_view. If it throws, a blocking update
    // throws the same; any other tells on_callback_exception, and fails with ZOOLET_BAD_ARGUMENTS.
    template <class F, class How = Block>
    auto update(const Text &path, F change, How how = {}) const {
        std::exception_ptr thrown;
        using Changer = std::pair<F, std::exception_ptr *>;
        zoolet_change step = [](void *user_data, const void *old, std::size_t length,
                                zoolet_buffer *buffer) noexcept -> zoolet_status {
            auto &changer = *static_cast<Changer *>(user_data);
            try {
                std::string data(
                    changer.first(std::string_view(static_cast<const char *>(old), length)));
                return zoolet_buffer_append(buffer, data.data(), data.size());
            } catch (...) {
                if (changer.second) *changer.second = std::current_exception();
                else detail::report_exception();
                return ZOOLET_BAD_ARGUMENTS;
            }
        };
        auto start = [&](const zoolet_how *plan, zoolet_result **out) {
            bool blocks = plan == nullptr || plan->done == nullptr;
            zoolet_status status =
                zoolet_session_update(native(), path.c_str(), step,
                                      new Changer(std::move(change), blocks ? &thrown : nullptr),
                                      detail::destroy<Changer>, plan, out);
            if (thrown) std::rethrow_exception(thrown);
            return status;
        };
        return detail::run<zoolet_result *>(std::move(how), start,
                                            [](zoolet_result *out) { return Znode(out); });
    }
    template <class How = Block> auto remove(const Text &path, How how = {}) const {
        return remove_if(path, any_version, std::move(how));
    }
    template <class How = Block>
    auto remove_if(const Text &path, std::int32_t version, How how = {}) const {
        return detail::call_only(std::move(how), zoolet_session_delete, native(), path.c_str(),
                                 version);
    }
    // -> std::int64_t
    template <class How = Block> auto remove_all(const Text &path, How how = {}) const {
        return detail::call_for<std::int64_t>(std::move(how), zoolet_session_delete_all, native(),
                                              path.c_str());
    }
    // -> std::vector<Entry>
    template <class How = Block> auto multi(const Multi &parts, How how = {}) const {
        return detail::call_and_read<detail::items_of<detail::entry_of>>(
            std::move(how), zoolet_session_multi, native(), parts.native());
    }
    // -> Znode
    template <class How = Block>
    auto reconfigure(const std::vector<Joiner> &joining, const std::vector<std::uint64_t> &leaving,
                     std::int64_t from_version = any_version, How how = {}) const {
        return detail::call_for<Znode, zoolet_result *>(
            std::move(how), zoolet_session_reconfigure, native(), detail::lend(joining).data(),
            joining.size(), leaving.data(), leaving.size(), from_version);
    }

    // Access control.

    // -> Acls
    template <class How = Block> auto get_acl(const Text &path, How how = {}) const {
        return detail::call_and_read<detail::acls_of>(std::move(how), zoolet_session_get_acl,
                                                      native(), path.c_str());
    }
    // -> Stat
    template <class How = Block>
    auto set_acl(const Text &path, const std::vector<Acl> &acl, std::int32_t aversion = any_version,
                 How how = {}) const {
        return detail::call_for<Stat>(std::move(how), zoolet_session_set_acl, native(),
                                      path.c_str(), detail::lend(acl).data(), acl.size(), aversion);
    }
    template <class How = Block>
    auto add_auth(const Text &scheme, std::string_view secret, How how = {}) const {
        return detail::call_only(std::move(how), zoolet_session_add_auth, native(), scheme.c_str(),
                                 secret.data(), secret.size());
    }
    // -> std::vector<Acl>, with no perms
    template <class How = Block> auto who_am_i(How how = {}) const {
        return detail::call_and_read<detail::acl_of>(std::move(how), zoolet_session_who_am_i,
                                                     native());
    }
    std::vector<Acl> default_acl() const {
        detail::Result found(detail::make<zoolet_result *>(zoolet_session_default_acl, native()));
        return detail::acl_of(*found.native());
    }

    // Feeds and watches. Each `callback` takes a const Event &.

    // -> Watch
    template <class F, class How = Block>
    auto watch(const Feed &feed, F callback, How how = {}) const {
        return arm<zoolet_watch *>(std::move(how), own, std::move(callback), zoolet_session_watch,
                                   detail::lend(feed.path), &feed.options);
    }
    // -> Subscription
    template <class How = Block> auto subscribe(const Feed &feed, How how = {}) const {
        return detail::call_for<Subscription, zoolet_subscription *>(
            std::move(how), zoolet_session_subscribe, native(), detail::lend(feed.path),
            &feed.options);
    }
    // -> Watch
    template <class F, class How = Block>
    auto add_watch(const Text &path, zoolet_watch_mode mode, F callback, How how = {}) const {
        return arm<zoolet_watch *>(std::move(how), own, std::move(callback),
                                   zoolet_session_add_watch, path.c_str(), mode);
    }
    // -> Watched<Znode>
    template <class F, class How = Block>
    auto get_and_watch(const Text &path, F callback, How how = {}) const {
        auto convert = [](zoolet_result *out) {
            return Watched<Znode>{Znode(out), own(zoolet_result_take_watch(out))};
        };
        return arm<zoolet_result *>(std::move(how), convert, std::move(callback),
                                    zoolet_session_get_and_watch, path.c_str());
    }
    // -> Watched<std::optional<Stat>>
    template <class F, class How = Block>
    auto exists_and_watch(const Text &path, F callback, How how = {}) const {
        return arm<zoolet_result *>(std::move(how), watched<detail::stat_of>, std::move(callback),
                                    zoolet_session_exists_and_watch, path.c_str());
    }
    // -> Watched<Children>
    template <class F, class How = Block>
    auto children_and_watch(const Text &path, F callback, How how = {}) const {
        return arm<zoolet_result *>(std::move(how), watched<detail::children_of>,
                                    std::move(callback), zoolet_session_children_and_watch,
                                    path.c_str());
    }

private:
    static Watch own(zoolet_watch *watch) { return Watch(watch); }

    template <auto read> static auto watched(zoolet_result *out) -> Watched<decltype(read(*out))> {
        detail::Result owner(out);
        Watch watch(zoolet_result_take_watch(out));
        return {read(*out), std::move(watch)};
    }

    template <class Out, class How, class Convert, class F, class Function, class... Arguments>
    auto arm(How how, Convert convert, F callback, Function function, Arguments... given) const {
        auto hear = [callback = std::move(callback)](const zoolet_event *event) mutable {
            callback(Event(*event));
        };
        using Hear = decltype(hear);
        auto start = [&](const zoolet_how *plan, Out *out) {
            return function(native(), given..., detail::invoke<Hear, const zoolet_event *>,
                            new Hear(std::move(hear)), detail::destroy<Hear>, plan, out);
        };
        return detail::run<Out>(std::move(how), start, convert);
    }
};

} // namespace zoolet

#endif
