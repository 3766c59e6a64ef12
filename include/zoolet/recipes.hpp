// Locks and their kin. Include <zoolet.hpp>.
#ifndef ZOOLET_RECIPES_HPP
#define ZOOLET_RECIPES_HPP

#include "session.hpp"

namespace zoolet {

// A lock, a leadership, a semaphore's permit or a place in a group. Destroying it releases it.
struct [[nodiscard]] Held : detail::Handle<zoolet_held, zoolet_held_free> {
    using Handle::Handle;
    const char *path() const { return zoolet_held_path(native()); }
    std::uint64_t token() const { return zoolet_held_token(native()); }
    bool is_held() const { return zoolet_held_is_held(native()); }
    // Completes when it is lost or released.
    template <class How = Block> auto lost(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_held_lost, native());
    }
    template <class How = Block> auto release(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_held_release, native());
    }
};

namespace detail {

inline std::optional<Held> perhaps_held(zoolet_held *held) {
    return held ? std::optional(Held(held)) : std::nullopt;
}

// A recipe that is only a name. Its session must outlive it, but may be moved.
class Named {
public:
    Named(const Session &zk, const Text &path) : zk_(zk.native()), path_(path.c_str()) {}
    Named(Session &&, const Text &) = delete;

protected:
    const zoolet_session *zk_;
    std::string path_;
};

// A lock with its flags, or a semaphore with its permits.
template <class Kind, auto Acquire, auto TryAcquire> class Claimable : Named {
public:
    Claimable(const Session &zk, const Text &path, Kind kind = 0, std::string_view data = {})
        : Named(zk, path), kind_(kind), data_(data) {}
    Claimable(Session &&, const Text &, Kind = 0, std::string_view = {}) = delete;

    // -> Held
    template <class How = Block> auto acquire(How how = {}) const {
        return call_for<Held, zoolet_held *>(std::move(how), Acquire, zk_, path_.c_str(), kind_,
                                             data_.data(), data_.size());
    }
    // -> std::optional<Held>, which is empty if it would have to wait for someone
    template <class How = Block> auto try_acquire(How how = {}) const {
        return call<zoolet_held *>(std::move(how), perhaps_held, TryAcquire, zk_, path_.c_str(),
                                   kind_, data_.data(), data_.size());
    }

private:
    Kind kind_;
    std::string data_;
};

} // namespace detail

// Lock(zk, path, flags = 0, data = ""), with `acquire` and `try_acquire`.
using Lock = detail::Claimable<zoolet_lock_flags, zoolet_lock_acquire, zoolet_lock_try_acquire>;
// Semaphore(zk, path, permits, data = ""), with the same.
using Semaphore =
    detail::Claimable<std::size_t, zoolet_semaphore_acquire, zoolet_semaphore_try_acquire>;

struct Election : detail::Handle<zoolet_election, zoolet_election_free> {
    Election(const Session &zk, const Text &path)
        : Handle(detail::make<zoolet_election *>(zoolet_election_new, zk.native(), path.c_str())) {}

    // -> Held, once it leads
    template <class How = Block> auto campaign(std::string_view data, How how = {}) const {
        return detail::call_for<Held, zoolet_held *>(std::move(how), zoolet_election_campaign,
                                                     native(), data.data(), data.size());
    }
    // -> std::optional<Participant>
    template <class How = Block> auto leader(How how = {}) const {
        return detail::call_and_read<detail::leader_of>(std::move(how), zoolet_election_leader,
                                                        native());
    }
    // The same, once that differs from what this last gave.
    template <class How = Block> auto changed(How how = {}) const {
        return detail::call_and_read<detail::leader_of>(std::move(how), zoolet_election_changed,
                                                        native());
    }
};

struct Group : detail::Handle<zoolet_group, zoolet_group_free> {
    Group(const Session &zk, const Text &path)
        : Handle(detail::make<zoolet_group *>(zoolet_group_new, zk.native(), path.c_str())) {}

    // -> Held
    template <class How = Block> auto join(std::string_view data, How how = {}) const {
        return detail::call_for<Held, zoolet_held *>(std::move(how), zoolet_group_join, native(),
                                                     data.data(), data.size());
    }
    // -> std::vector<Participant>
    template <class How = Block> auto members(How how = {}) const {
        return detail::call_and_read<detail::items_of<detail::participant_of>>(
            std::move(how), zoolet_group_members, native());
    }
    // The same, once that differs from what this last gave.
    template <class How = Block> auto changed(How how = {}) const {
        return detail::call_and_read<detail::items_of<detail::participant_of>>(
            std::move(how), zoolet_group_changed, native());
    }
};

// Barrier(zk, path)
struct Barrier : detail::Named {
    using Named::Named;
    template <class How = Block> auto raise(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_barrier_raise, zk_, path_.c_str());
    }
    template <class How = Block> auto lower(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_barrier_lower, zk_, path_.c_str());
    }
    template <class How = Block> auto pass(How how = {}) const {
        return detail::call_only(std::move(how), zoolet_barrier_pass, zk_, path_.c_str());
    }
};

// Rendezvous(zk, path)
struct Rendezvous : detail::Named {
    using Named::Named;
    template <class How = Block> auto meet(std::size_t parties, How how = {}) const {
        return detail::call_only(std::move(how), zoolet_rendezvous_meet, zk_, path_.c_str(),
                                 parties);
    }
};

// Counter(zk, path). Both give a std::int64_t.
struct Counter : detail::Named {
    using Named::Named;
    template <class How = Block> auto get(How how = {}) const {
        return detail::call_for<std::int64_t>(std::move(how), zoolet_counter_get, zk_,
                                              path_.c_str());
    }
    template <class How = Block> auto add(std::int64_t amount, How how = {}) const {
        return detail::call_for<std::int64_t>(std::move(how), zoolet_counter_add, zk_,
                                              path_.c_str(), amount);
    }
};

} // namespace zoolet

#endif
