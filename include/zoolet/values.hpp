// What operations take and give. Include <zoolet.hpp>.
#ifndef ZOOLET_VALUES_HPP
#define ZOOLET_VALUES_HPP

#include <optional>
#include <vector>

#include "call.hpp"

namespace zoolet {

inline constexpr std::int32_t any_version = ZOOLET_ANY_VERSION;

// A znode's data and Stat. It owns the bytes, which were not copied to make it.
struct Znode : detail::Result {
    using Handle::Handle;
    std::string_view data() const & {
        return {static_cast<const char *>(native()->data), native()->length};
    }
    // A temporary gives a copy, since a view would dangle.
    std::string data() const && { return std::string(data()); }
    Stat stat() const { return native()->stat; }
};

// From a create, a walk or a multi.
struct Entry {
    std::string path;
    Stat stat;
};

struct Children {
    std::vector<std::string> names;
    Stat stat;
};

struct Acl {
    zoolet_perms perms;
    std::string scheme, id;

    static Acl anyone(zoolet_perms perms) { return {perms, "world", "anyone"}; }
    // For whoever authenticates in the "digest" scheme as "user:password".
    static Acl digest(zoolet_perms perms, const Text &user, const Text &password) {
        detail::Result made(detail::make<zoolet_result *>(zoolet_acl_digest, perms, user.c_str(),
                                                          password.c_str()));
        return {perms, made.native()->acl->scheme, made.native()->acl->id};
    }
};

struct Acls {
    std::vector<Acl> entries;
    Stat stat;
};

// What kind of znode to create: Create(ZOOLET_EPHEMERAL).with_parents().
struct Create {
    zoolet_create_mode mode;
    Milliseconds ttl;
    bool parents = false;
    std::optional<std::vector<Acl>> acl;

    Create(zoolet_create_mode kind = ZOOLET_PERSISTENT, Milliseconds life = {})
        : mode(kind), ttl(life) {}
    Create with_parents() && { return parents = true, std::move(*this); }
    Create with_acl(std::vector<Acl> entries) && {
        return acl = std::move(entries), std::move(*this);
    }
};

// One part of a multi-read, and what that found.
struct Read {
    zoolet_read_kind kind;
    std::string path;

    static Read data(std::string path) { return {ZOOLET_READ_DATA, std::move(path)}; }
    static Read children(std::string path) { return {ZOOLET_READ_CHILDREN, std::move(path)}; }
};

struct ReadResult {
    std::string data;
    Stat stat;
    std::vector<std::string> names;
};

// A member to add or replace, with what its server.N line would hold.
struct Joiner {
    std::uint64_t id;
    std::string address;
};

// Which changes to follow: Feed::tree("/app").with_state().
struct Feed {
    std::string path;
    zoolet_feed options{sizeof(zoolet_feed), 0, ZOOLET_FROM_NOW, 0};

    Feed(const char *name) : path(name) {}
    Feed(std::string name) : path(std::move(name)) {}
    Feed(std::string_view name) : path(name) {}
    static Feed tree(std::string_view name) {
        Feed feed(name);
        feed.options.recursive = 1;
        return feed;
    }
    Feed with_state() && { return options.start = ZOOLET_FROM_STATE, std::move(*this); }
    Feed after(std::uint64_t zxid) && {
        options.start = ZOOLET_FROM_ZXID;
        options.zxid = zxid;
        return std::move(*this);
    }
};

struct OwnedEvent;

// One change. In a callback its views last until that returns.
struct Event {
    zoolet_event_kind kind;
    std::uint64_t zxid;
    std::string_view path, data;
    std::optional<Stat> stat;
    bool is_checkpoint;

    explicit Event(const zoolet_event &event)
        : kind(event.kind), zxid(event.zxid), path(event.path),
          data(static_cast<const char *>(event.data), event.length),
          stat(event.stat ? std::optional(*event.stat) : std::nullopt),
          is_checkpoint(event.is_checkpoint) {}
    // Its views would dangle: keep the OwnedEvent.
    Event(OwnedEvent &&) = delete;
    Event &operator=(OwnedEvent &&) = delete;
};

// An event that owns what it views.
struct OwnedEvent : Event, private detail::Result {
    explicit OwnedEvent(zoolet_result *result) : Event(*result->event), Handle(result) {}
};

// A member of a group, or the leader of an election.
struct Participant {
    std::string name, data;
    std::uint64_t token;
};

namespace detail {

inline std::string data_of(const zoolet_result &result) {
    if (result.length == 0) return {};
    return {static_cast<const char *>(result.data), result.length};
}

inline Entry entry_of(const zoolet_result &result) {
    return {result.path ? result.path : "", result.stat};
}

inline std::vector<std::string> names_of(const zoolet_result &result) {
    return {result.names, result.names + result.count};
}

inline Children children_of(const zoolet_result &result) { return {names_of(result), result.stat}; }

inline std::optional<Stat> stat_of(const zoolet_result &result) {
    return result.found ? std::optional(result.stat) : std::nullopt;
}

inline std::vector<Acl> acl_of(const zoolet_result &result) {
    std::vector<Acl> entries;
    for (const zoolet_acl *entry = result.acl; entry != result.acl + result.count; entry++)
        entries.push_back({entry->perms, entry->scheme, entry->id});
    return entries;
}

inline Acls acls_of(const zoolet_result &result) { return {acl_of(result), result.stat}; }

inline Outcome<ReadResult> read_result_of(const zoolet_result &result) {
    if (result.status != ZOOLET_OK) return Error(result.status, result.message);
    return ReadResult{data_of(result), result.stat, names_of(result)};
}

inline Participant participant_of(const zoolet_result &result) {
    return {result.path, data_of(result), static_cast<std::uint64_t>(result.number)};
}

inline std::optional<Participant> leader_of(const zoolet_result &result) {
    return result.found ? std::optional(participant_of(result)) : std::nullopt;
}

template <auto read> auto items_of(const zoolet_result &result) {
    std::vector<decltype(read(result))> items;
    items.reserve(result.count);
    for (std::size_t i = 0; i < result.count; i++) items.push_back(read(*result.items[i]));
    return items;
}

// These point into their arguments.

inline const char *lend(const std::string &text) { return Text(text).c_str(); }

inline std::vector<zoolet_acl> lend(const std::vector<Acl> &acl) {
    std::vector<zoolet_acl> lent;
    // An empty list must not be NULL, which would stand for the default.
    lent.reserve(acl.size() + 1);
    for (const Acl &entry : acl) lent.push_back({entry.perms, lend(entry.scheme), lend(entry.id)});
    return lent;
}

inline std::vector<zoolet_joiner> lend(const std::vector<Joiner> &joining) {
    std::vector<zoolet_joiner> lent;
    for (const Joiner &joiner : joining) lent.push_back({joiner.id, lend(joiner.address)});
    return lent;
}

struct LentCreate {
    std::vector<zoolet_acl> acl;
    zoolet_create options;

    explicit LentCreate(const Create &create)
        : acl(create.acl ? lend(*create.acl) : std::vector<zoolet_acl>()),
          options{sizeof options, create.mode, create.parents,
                  static_cast<std::uint64_t>(create.ttl.count()),
                  create.acl ? acl.data() : nullptr, acl.size()} {}
};

} // namespace detail

// Writes that are to happen together or not at all.
class Multi : public detail::Handle<zoolet_multi, zoolet_multi_free> {
public:
    Multi() : Handle(detail::make<zoolet_multi *>(zoolet_multi_new)) {}

    Multi &create(const Text &path, std::string_view data, const Create &kind = {}) & {
        detail::LentCreate lent(kind);
        return added(
            zoolet_multi_create(native(), path.c_str(), data.data(), data.size(), &lent.options));
    }
    Multi &set(const Text &path, std::string_view data, std::int32_t version = any_version) & {
        return added(zoolet_multi_set(native(), path.c_str(), data.data(), data.size(), version));
    }
    Multi &remove(const Text &path, std::int32_t version = any_version) & {
        return added(zoolet_multi_delete(native(), path.c_str(), version));
    }
    // With the path of a Held, this fences the multi.
    Multi &check(const Text &path, std::int32_t version = any_version) & {
        return added(zoolet_multi_check(native(), path.c_str(), version));
    }

    // The same on a temporary, so that a chain can be kept.
    Multi create(const Text &path, std::string_view data, const Create &kind = {}) && {
        return std::move(create(path, data, kind));
    }
    Multi set(const Text &path, std::string_view data, std::int32_t version = any_version) && {
        return std::move(set(path, data, version));
    }
    Multi remove(const Text &path, std::int32_t version = any_version) && {
        return std::move(remove(path, version));
    }
    Multi check(const Text &path, std::int32_t version = any_version) && {
        return std::move(check(path, version));
    }

private:
    Multi &added(zoolet_status status) { return detail::check(status), *this; }
};

} // namespace zoolet

#endif
