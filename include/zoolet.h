/*
 * Zoolet: ZooKeeper as a library.
 *
 * - A function that can fail returns a zoolet_status, and zoolet_last_error() then says why.
 * - Inputs come first. Outputs are written only on ZOOLET_OK.
 * - A handle is released once, by its own _free function, when no other call is using it. Handles
 *   may be closed and freed in any order. Freeing NULL does nothing.
 * - Any other pointer must be valid until the call returns, and is not retained. Strings are
 *   NUL-terminated UTF-8. NULL gives ZOOLET_BAD_ARGUMENTS, except where a comment allows it.
 * - A struct that starts with `size` may gain fields at its end.
 * - A forked child must not use or free the handles that it inherits.
 */

#ifndef ZOOLET_H
#define ZOOLET_H

/* Generated from bindings/c by `make format`. Do not edit. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * As an expected version, matches every version.
 */
#define ZOOLET_ANY_VERSION -1

/**
 * An access control list. Threads may share it while none adds to it.
 */
typedef struct zoolet_acl zoolet_acl;

/**
 * How a server is set up. Only one thread at a time may use it.
 */
typedef struct zoolet_config zoolet_config;

/**
 * Bytes that belong to the caller: a znode's data, or its path. They never change.
 */
typedef struct zoolet_data zoolet_data;

/**
 * The servers of an ensemble at one moment, in order of id. It never changes.
 */
typedef struct zoolet_members zoolet_members;

/**
 * The parts of a transaction, in order. Threads may share it while none adds to it.
 */
typedef struct zoolet_multi zoolet_multi;

/**
 * The names of a znode's children. They belong to the caller, and never change.
 */
typedef struct zoolet_names zoolet_names;

/**
 * What each part of a multi did. It never changes.
 */
typedef struct zoolet_results zoolet_results;

/**
 * One replica of a znode tree, on threads of its own. Any number of threads may use it at once.
 */
typedef struct zoolet_server zoolet_server;

/**
 * A ZooKeeper session. Any number of threads may use it at once, and so may callbacks.
 */
typedef struct zoolet_session zoolet_session;

/**
 * The means to cancel a watch. Any number of threads may use it at once.
 */
typedef struct zoolet_watch zoolet_watch;

/**
 * `ZOOLET_OK`, or a negative code. Those above -1000 are ZooKeeper's own numbers.
 */
typedef int32_t zoolet_status;

/**
 * A set of ZooKeeper's permission bits.
 */
typedef int32_t zoolet_perms;

/**
 * A znode's metadata. ZooKeeper's protocol fixes these fields, so this struct never grows.
 */
typedef struct zoolet_stat {
  /**
   * The transaction that created the znode.
   */
  uint64_t czxid;
  /**
   * The transaction that last set its data.
   */
  uint64_t mzxid;
  /**
   * The transaction that last added or removed a child.
   */
  uint64_t pzxid;
  /**
   * When it was created, in milliseconds since 1970.
   */
  int64_t ctime_ms;
  /**
   * When its data was last set.
   */
  int64_t mtime_ms;
  /**
   * The session that owns it, or 0 unless it is ephemeral.
   */
  uint64_t ephemeral_owner;
  /**
   * How often its data was set.
   */
  int32_t version;
  /**
   * How often a child was added or removed.
   */
  int32_t cversion;
  /**
   * How often its ACL was set.
   */
  int32_t aversion;
  int32_t data_length;
  int32_t num_children;
} zoolet_stat;

/**
 * One server of an ensemble.
 */
typedef struct zoolet_member {
  /**
   * The caller sets this to the size of the struct.
   */
  size_t size;
  uint64_t id;
  /**
   * The "host:port" at which its peers reach it.
   */
  const char *peer_address;
  /**
   * Where clients reach it; NULL unless its `server.N` line says so.
   */
  const char *client_address;
  /**
   * The second port of that line, which is unused; 0 if it has none.
   */
  uint32_t election_port;
  /**
   * 1 if it follows the leader but counts in no quorum, and otherwise 0.
   */
  int32_t observer;
} zoolet_member;

/**
 * A member to add or replace. This struct never grows.
 */
typedef struct zoolet_joiner {
  uint64_t id;
  /**
   * The value of its `server.N` line, such as "host:port" or "host:port:observer".
   */
  const char *address;
} zoolet_joiner;

/**
 * How long a new znode lives, and whether a number is appended to its name.
 */
typedef int32_t zoolet_create_mode;

/**
 * What a server is doing.
 */
typedef int32_t zoolet_role;

/**
 * How replicas check their state against each other: the setting "digest.mode".
 */
typedef int32_t zoolet_digest_mode;

/**
 * What digests are made of: the setting "digest.hash".
 */
typedef int32_t zoolet_digest_hash;

/**
 * A server's state at one moment.
 */
typedef struct zoolet_server_state {
  /**
   * The caller sets this to the size of the struct.
   */
  size_t size;
  uint64_t id;
  /**
   * The leader's id, or 0 if there is none.
   */
  uint64_t leader;
  /**
   * The last transaction applied.
   */
  uint64_t zxid;
  /**
   * Of the state at `zxid`. It is the same on every healthy replica.
   */
  uint64_t digest;
  zoolet_role role;
  /**
   * Why it has stopped, or `ZOOLET_OK` if it has not failed.
   */
  zoolet_status failure;
  /**
   * How often since it was opened it has found its digest wrong.
   */
  uint64_t divergences;
  /**
   * How often it has served again after that.
   */
  uint64_t repairs;
  /**
   * The ensemble's, as of `zxid`.
   */
  zoolet_digest_mode digest_mode;
  zoolet_digest_hash digest_hash;
  /**
   * 1 if quorums count on it. A new or damaged server does not vote until it has caught up.
   */
  int32_t votes;
  /**
   * 1 if its role is one that answers sessions.
   */
  int32_t is_serving;
} zoolet_server_state;

/**
 * What a server event says. Ignore a kind that you do not know.
 */
typedef int32_t zoolet_server_event_kind;

/**
 * Fields that its kind does not name are 0 or "". It is lent until the callback returns.
 */
typedef struct zoolet_server_event {
  /**
   * The size of the struct, as the library knows it.
   */
  size_t size;
  zoolet_server_event_kind kind;
  zoolet_role role;
  /**
   * The leader's id, or 0 if there is none.
   */
  uint64_t leader;
  uint64_t zxid;
  const char *description;
  zoolet_status failure;
} zoolet_server_event;

/**
 * It runs on the same thread as the server's watch callbacks, under the same rules.
 */
typedef void (*zoolet_server_callback)(void *user_data, const struct zoolet_server_event *event);

/**
 * Releases a callback's `user_data`. It may run on any thread.
 */
typedef void (*zoolet_destructor)(void *user_data);

/**
 * What an event says. Ignore a kind that you do not know.
 */
typedef int32_t zoolet_event_kind;

/**
 * One change, with all that it left behind. It and its pointers are lent until the callback returns.
 */
typedef struct zoolet_event {
  /**
   * The size of the struct, as the library knows it.
   */
  size_t size;
  zoolet_event_kind kind;
  /**
   * The transaction.
   */
  uint64_t zxid;
  const char *path;
  /**
   * Never NULL, and followed by a NUL that `length` does not count.
   */
  const char *data;
  size_t length;
  /**
   * NULL unless the kind is created, changed or present.
   */
  const struct zoolet_stat *stat;
} zoolet_event;

/**
 * A server's callbacks run one at a time, in order, on a thread that does nothing else. They may
 * make any call, but must not throw or longjmp.
 */
typedef void (*zoolet_watch_callback)(void *user_data, const struct zoolet_event *event);

#define ZOOLET_PERM_READ 1

#define ZOOLET_PERM_WRITE 2

#define ZOOLET_PERM_CREATE 4

#define ZOOLET_PERM_DELETE 8

#define ZOOLET_PERM_ADMIN 16

#define ZOOLET_PERM_ALL 31

/**
 * Electing a leader, or catching up with one.
 */
#define ZOOLET_ROLE_LOOKING 0

/**
 * Serving, with no peers.
 */
#define ZOOLET_ROLE_STANDALONE 1

#define ZOOLET_ROLE_LEADER 2

#define ZOOLET_ROLE_FOLLOWER 3

/**
 * Serving, but not a voter.
 */
#define ZOOLET_ROLE_OBSERVER 4

/**
 * Closed, or failed.
 */
#define ZOOLET_ROLE_STOPPED 5

/**
 * Not serving while its digest is in doubt.
 */
#define ZOOLET_ROLE_REPAIRING 6

#define ZOOLET_DIGEST_REALTIME 0

#define ZOOLET_DIGEST_ONLINE 1

#define ZOOLET_DIGEST_OFF 2

#define ZOOLET_HASH_XXH3 0

#define ZOOLET_HASH_CRC32 1

#define ZOOLET_HASH_SHA256 2

/**
 * Its role or its leader has changed: see `role` and `leader`.
 */
#define ZOOLET_SERVER_ROLE_CHANGED 1

/**
 * Its digest was wrong at `zxid`, as `description` says. It is repairing itself, and not answering.
 */
#define ZOOLET_SERVER_DIVERGED 2

/**
 * It serves again, with a state that agrees as of `zxid`.
 */
#define ZOOLET_SERVER_REPAIRED 3

/**
 * It has stopped, and keeps trying to start again: see `failure` and `description`.
 */
#define ZOOLET_SERVER_FAILED 4

/**
 * It has stopped for good: see `failure` and `description`. Open it again once the cause is mended.
 */
#define ZOOLET_SERVER_GAVE_UP 5

#define ZOOLET_PERSISTENT 0

/**
 * Deleted when its session ends.
 */
#define ZOOLET_EPHEMERAL 1

#define ZOOLET_PERSISTENT_SEQUENTIAL 2

#define ZOOLET_EPHEMERAL_SEQUENTIAL 3

/**
 * Deleted once its last child is.
 */
#define ZOOLET_CONTAINER 4

/**
 * Deleted once it has no children and its data has not been set for `ttl_ms`.
 */
#define ZOOLET_TTL 5

#define ZOOLET_TTL_SEQUENTIAL 6

/**
 * success
 */
#define ZOOLET_OK 0

/**
 * internal error
 */
#define ZOOLET_SYSTEM_ERROR -1

/**
 * not attempted, because an earlier part of the multi failed
 */
#define ZOOLET_RUNTIME_INCONSISTENCY -2

/**
 * this replica's data differs from the leader's
 */
#define ZOOLET_DATA_INCONSISTENCY -3

/**
 * contact with the ensemble was lost; a write may or may not have happened
 */
#define ZOOLET_CONNECTION_LOSS -4

/**
 * malformed request
 */
#define ZOOLET_MARSHALLING_ERROR -5

/**
 * operation not supported
 */
#define ZOOLET_UNIMPLEMENTED -6

/**
 * timed out; a write may or may not have happened
 */
#define ZOOLET_OPERATION_TIMEOUT -7

/**
 * invalid argument
 */
#define ZOOLET_BAD_ARGUMENTS -8

/**
 * too few voters of the new membership are connected and up to date
 */
#define ZOOLET_NEW_CONFIG_NO_QUORUM -13

/**
 * another change of membership is in progress
 */
#define ZOOLET_RECONFIG_IN_PROGRESS -14

/**
 * no such znode
 */
#define ZOOLET_NO_NODE -101

/**
 * not permitted by the ACL
 */
#define ZOOLET_NO_AUTH -102

/**
 * version does not match
 */
#define ZOOLET_BAD_VERSION -103

/**
 * an ephemeral znode cannot have children
 */
#define ZOOLET_NO_CHILDREN_FOR_EPHEMERALS -108

/**
 * znode already exists
 */
#define ZOOLET_NODE_EXISTS -110

/**
 * znode has children
 */
#define ZOOLET_NOT_EMPTY -111

/**
 * session expired
 */
#define ZOOLET_SESSION_EXPIRED -112

/**
 * invalid ACL
 */
#define ZOOLET_INVALID_ACL -114

/**
 * authentication failed
 */
#define ZOOLET_AUTH_FAILED -115

/**
 * no such watch
 */
#define ZOOLET_NO_WATCHER -121

/**
 * reconfiguration is disabled
 */
#define ZOOLET_RECONFIG_DISABLED -123

/**
 * a limit was exceeded
 */
#define ZOOLET_QUOTA_EXCEEDED -125

/**
 * invalid configuration
 */
#define ZOOLET_BAD_CONFIG -1001

/**
 * data directory is in use
 */
#define ZOOLET_DIRECTORY_LOCKED -1002

/**
 * cannot listen on the address
 */
#define ZOOLET_CANNOT_LISTEN -1003

/**
 * disk operation failed
 */
#define ZOOLET_STORAGE -1004

/**
 * stored data is damaged
 */
#define ZOOLET_CORRUPT -1005

/**
 * no leader could be reached; nothing was done
 */
#define ZOOLET_NO_LEADER -1006

/**
 * closed; nothing was done
 */
#define ZOOLET_CLOSED -1007

#define ZOOLET_EVENT_CREATED 1

#define ZOOLET_EVENT_DELETED 2

/**
 * The data was set.
 */
#define ZOOLET_EVENT_CHANGED 3

/**
 * Changes were missed. Forget what you knew: `ZOOLET_EVENT_PRESENT` follows for each znode there is.
 */
#define ZOOLET_EVENT_RESET 4

/**
 * After a reset: this znode exists.
 */
#define ZOOLET_EVENT_PRESENT 5

/**
 * The session has expired, or its server has failed for good. No event follows.
 */
#define ZOOLET_EVENT_ENDED 6

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The library's version, such as "1.2.3". The string is static. Any thread.
 */
const char *zoolet_version(void);

/**
 * Makes an empty list. The caller releases `*out` with `zoolet_acl_free`. Any thread.
 */
zoolet_status zoolet_acl_new(struct zoolet_acl **out);

/**
 * Grants `perms` to `id` in `scheme`: "world" (whose id is "anyone"), "auth", "digest" or "ip".
 * Both strings are copied, and checked when the list is used. One thread at a time.
 */
zoolet_status zoolet_acl_add(struct zoolet_acl *acl,
                             zoolet_perms perms,
                             const char *scheme,
                             const char *id);

/**
 * Grants `perms` to whoever authenticates in the "digest" scheme as "user:password". Only the
 * password's hash is kept. One thread at a time.
 */
zoolet_status zoolet_acl_add_digest(struct zoolet_acl *acl,
                                    zoolet_perms perms,
                                    const char *user,
                                    const char *password);

/**
 * How many entries there are; 0 for NULL. Any thread.
 */
size_t zoolet_acl_count(const struct zoolet_acl *acl);

/**
 * Gives the entry at `index`, from 0. Each output may be NULL. The strings are lent until `acl` is
 * freed. Any thread.
 */
zoolet_status zoolet_acl_get(const struct zoolet_acl *acl,
                             size_t index,
                             zoolet_perms *perms,
                             const char **scheme,
                             const char **id);

/**
 * Releases the handle and its strings. Any thread.
 */
void zoolet_acl_free(struct zoolet_acl *acl);

/**
 * Reads a znode's ACL. The caller releases `*acl` with `zoolet_acl_free`. `stat` may be NULL.
 * Any thread.
 */
zoolet_status zoolet_session_get_acl(const struct zoolet_session *session,
                                     const char *path,
                                     struct zoolet_acl **acl,
                                     struct zoolet_stat *stat);

/**
 * Replaces a znode's ACL if that is at `aversion`, or that is `ZOOLET_ANY_VERSION`. Blocks until a
 * quorum has it on disk. `acl` is copied. `stat` may be NULL. Any thread.
 */
zoolet_status zoolet_session_set_acl(const struct zoolet_session *session,
                                     const char *path,
                                     const struct zoolet_acl *acl,
                                     int32_t aversion,
                                     struct zoolet_stat *stat);

/**
 * Adds an identity for ACLs to match: in the "digest" scheme, `data` is "user:password". It is
 * copied, and may be NULL if `length` is 0. Any thread.
 */
zoolet_status zoolet_session_add_auth(const struct zoolet_session *session,
                                      const char *scheme,
                                      const void *data,
                                      size_t length);

/**
 * Describes a lone server that keeps its data in `directory` and opens no socket.
 * The caller releases `*out` with `zoolet_config_free`. Any thread.
 */
zoolet_status zoolet_config_new(const char *directory, struct zoolet_config **out);

/**
 * Describes a lone server that stores nothing.
 * The caller releases `*out` with `zoolet_config_free`. Any thread.
 */
zoolet_status zoolet_config_in_memory(struct zoolet_config **out);

/**
 * Reads a zoo.cfg. The caller releases `*out` with `zoolet_config_free`. Any thread.
 */
zoolet_status zoolet_config_from_file(const char *file, struct zoolet_config **out);

/**
 * Sets any zoo.cfg key, such as "myid", "server.1", "peerSecret" or "clientPort". A bad value
 * gives `ZOOLET_BAD_CONFIG` and changes nothing. Both strings are copied. One thread at a time.
 */
zoolet_status zoolet_config_set(struct zoolet_config *config, const char *key, const char *value);

/**
 * Releases the handle. Servers that were opened with it are not affected. Any thread.
 */
void zoolet_config_free(struct zoolet_config *config);

/**
 * The bytes, followed by a NUL that their length does not count; "" for NULL.
 * They are lent until `data` is freed. Any thread.
 */
const char *zoolet_data_bytes(const struct zoolet_data *data);

/**
 * How many bytes there are; 0 for NULL. Any thread.
 */
size_t zoolet_data_length(const struct zoolet_data *data);

/**
 * Releases the handle and its bytes. Any thread.
 */
void zoolet_data_free(struct zoolet_data *data);

/**
 * How many there are; 0 for NULL. Any thread.
 */
size_t zoolet_names_count(const struct zoolet_names *names);

/**
 * The name at `index`, from 0; NULL if there is none. It is lent until `names` is freed. Any thread.
 */
const char *zoolet_names_get(const struct zoolet_names *names,
                             size_t index);

/**
 * Releases the handle and its names. Any thread.
 */
void zoolet_names_free(struct zoolet_names *names);

/**
 * Lists the members as this server knows them; a lone server has none. The caller releases `*out`
 * with `zoolet_members_free`. Any thread.
 */
zoolet_status zoolet_server_members(const struct zoolet_server *server,
                                    struct zoolet_members **out);

/**
 * How many there are; 0 for NULL. Any thread.
 */
size_t zoolet_members_count(const struct zoolet_members *members);

/**
 * Fills in the caller's `*member`, whose `size` must be set, with the one at `index`, from 0. Its
 * strings are lent until `members` is freed. Any thread.
 */
zoolet_status zoolet_members_get(const struct zoolet_members *members,
                                 size_t index,
                                 struct zoolet_member *member);

/**
 * Releases the handle and its strings. Any thread.
 */
void zoolet_members_free(struct zoolet_members *members);

/**
 * Changes the ensemble's members in one step, and blocks until that is committed. A new voter should
 * be running already, with "join" set to "true". `leaving` holds ids. An array may be NULL if its
 * count is 0. Nothing is retained. Any thread.
 */
zoolet_status zoolet_server_reconfigure(const struct zoolet_server *server,
                                        const struct zoolet_joiner *joining,
                                        size_t joining_count,
                                        const uint64_t *leaving,
                                        size_t leaving_count);

/**
 * Makes a multi with no parts. The caller releases `*out` with `zoolet_multi_free`. Any thread.
 */
zoolet_status zoolet_multi_new(struct zoolet_multi **out);

/**
 * Adds a part that does as `zoolet_session_create_with`. All is copied. One thread at a time.
 */
zoolet_status zoolet_multi_create(struct zoolet_multi *multi,
                                  const char *path,
                                  const void *data,
                                  size_t length,
                                  zoolet_create_mode mode,
                                  uint64_t ttl_ms,
                                  const struct zoolet_acl *acl);

/**
 * Adds a part that does as `zoolet_session_set`. All is copied. One thread at a time.
 */
zoolet_status zoolet_multi_set(struct zoolet_multi *multi,
                               const char *path,
                               const void *data,
                               size_t length,
                               int32_t version);

/**
 * Adds a part that does as `zoolet_session_delete`. `path` is copied. One thread at a time.
 */
zoolet_status zoolet_multi_delete(struct zoolet_multi *multi, const char *path, int32_t version);

/**
 * Adds a part that fails the multi unless the znode exists and is at `version`. `path` is copied.
 * One thread at a time.
 */
zoolet_status zoolet_multi_check(struct zoolet_multi *multi, const char *path, int32_t version);

/**
 * Releases the handle. Any thread.
 */
void zoolet_multi_free(struct zoolet_multi *multi);

/**
 * Does all the parts in one transaction, or none; the status is then that of the first to fail.
 * Blocks until a quorum has it on disk. `multi` is not retained, and can be used again. Unless
 * `results` is NULL, the caller releases `*results` with `zoolet_results_free`. Any thread.
 */
zoolet_status zoolet_session_multi(const struct zoolet_session *session,
                                   const struct zoolet_multi *multi,
                                   struct zoolet_results **results);

/**
 * How many parts there were; 0 for NULL. Any thread.
 */
size_t zoolet_results_count(const struct zoolet_results *results);

/**
 * The path that part `index`, from 0, created, with any sequence number; NULL unless there is such
 * a part and it was a create. It is lent until `results` is freed. Any thread.
 */
const char *zoolet_results_path(const struct zoolet_results *results, size_t index);

/**
 * The stat that part `index` left; NULL unless there is such a part and it was a create or a set.
 * It is lent until `results` is freed. Any thread.
 */
const struct zoolet_stat *zoolet_results_stat(const struct zoolet_results *results, size_t index);

/**
 * Releases the handle, its paths and its stats. Any thread.
 */
void zoolet_results_free(struct zoolet_results *results);

/**
 * Starts a server. Blocks until its directory and ports are its own, but not for a leader.
 * `config` is not retained. The caller releases `*out` with `zoolet_server_free`. Any thread.
 */
zoolet_status zoolet_server_open(const struct zoolet_config *config, struct zoolet_server **out);

/**
 * The last resort, for a stopped server whose ensemble has lost a majority of its voters' data, or
 * that is alone and damaged. It keeps what is sound; when next opened, the server founds a new
 * ensemble with the members of `config`, which must start empty and with `join`.
 * Writes that only the lost servers
 * held are gone, even if they were acknowledged.
 *
 * Unless `zxid` is NULL, it gets the last transaction kept. `config` is not retained. Any thread.
 */
zoolet_status zoolet_server_recover(const struct zoolet_config *config, uint64_t *zxid);

/**
 * Fills in the caller's `*state`, whose `size` must be set. Any thread.
 */
zoolet_status zoolet_server_status(const struct zoolet_server *server,
                                   struct zoolet_server_state *state);

/**
 * Where it listens for ZooKeeper clients, as "host:port"; NULL if it does not, or `server` is NULL.
 * The string is lent until `server` is freed. Any thread.
 */
const char *zoolet_server_client_address(const struct zoolet_server *server);

/**
 * The settings that were not understood or not honoured, a line each, for the program to show; or
 * NULL if there are none. The text lasts as long as the handle. Any thread.
 */
const char *zoolet_server_warnings(const struct zoolet_server *server);

/**
 * Closes its sessions, its ports and its directory. Calls that are waiting fail, and no callback
 * runs afterwards. The handle stays valid. Any thread, even a callback's, any number of times.
 */
zoolet_status zoolet_server_close(const struct zoolet_server *server);

/**
 * Closes the server and releases the handle. Its sessions' handles stay valid, and their calls give
 * `ZOOLET_CLOSED`. Any thread.
 */
void zoolet_server_free(struct zoolet_server *server);

/**
 * Calls `callback` with each of the server's events from now until it closes.
 *
 * `user_data` is retained. Unless `destructor` is NULL, it is called exactly once, when no callback
 * can follow, even if this call fails. Any thread.
 */
zoolet_status zoolet_server_on_event(const struct zoolet_server *server,
                                     zoolet_server_callback callback,
                                     void *user_data,
                                     zoolet_destructor destructor);

/**
 * Opens a session. Blocks up to `wait_ms` for a leader, then gives `ZOOLET_NO_LEADER`. The session
 * expires if the server is cut off from the ensemble for `timeout_ms`. For both, 0 means 10 s.
 * The caller releases `*out` with `zoolet_session_free`. Any thread.
 */
zoolet_status zoolet_server_session(const struct zoolet_server *server,
                                    uint32_t timeout_ms,
                                    uint32_t wait_ms,
                                    struct zoolet_session **out);

/**
 * What its ephemeral znodes show as their owner; 0 for NULL. Any thread.
 */
uint64_t zoolet_session_id(const struct zoolet_session *session);

/**
 * The session timeout that was granted, within the server's limits; 0 for NULL. Any thread.
 */
uint32_t zoolet_session_timeout_ms(const struct zoolet_session *session);

/**
 * Whether the ensemble has heard from the session so recently that it cannot have expired. This
 * turns false by two thirds of its timeout, so a lock's holder can stop in time. False for NULL.
 * Any thread.
 */
bool zoolet_session_is_connected(const struct zoolet_session *session);

/**
 * Creates a znode that anyone may use. Blocks until a quorum has it on disk. `data` is copied, and
 * may be NULL if `length` is 0. Unless `created` is NULL, it gets the new path, with any sequence
 * number, which the caller releases with `zoolet_data_free`. Any thread.
 */
zoolet_status zoolet_session_create(const struct zoolet_session *session,
                                    const char *path,
                                    const void *data,
                                    size_t length,
                                    zoolet_create_mode mode,
                                    struct zoolet_data **created);

/**
 * As `zoolet_session_create`, in ownership and threads too. `ttl_ms` is 0 except in the TTL modes.
 * `acl` is copied; if it is NULL, anyone may use the znode.
 */
zoolet_status zoolet_session_create_with(const struct zoolet_session *session,
                                         const char *path,
                                         const void *data,
                                         size_t length,
                                         zoolet_create_mode mode,
                                         uint64_t ttl_ms,
                                         const struct zoolet_acl *acl,
                                         struct zoolet_data **created);

/**
 * Reads a znode from this process's memory, after the session's earlier writes. The caller releases
 * `*data` with `zoolet_data_free`. `stat` may be NULL. Any thread.
 */
zoolet_status zoolet_session_get(const struct zoolet_session *session,
                                 const char *path,
                                 struct zoolet_data **data,
                                 struct zoolet_stat *stat);

/**
 * Gives `ZOOLET_OK` if the znode exists, and `ZOOLET_NO_NODE` if not. `stat` may be NULL. Nothing is
 * retained. Any thread.
 */
zoolet_status zoolet_session_exists(const struct zoolet_session *session,
                                    const char *path,
                                    struct zoolet_stat *stat);

/**
 * Lists a znode's children, in no particular order. The caller releases `*names` with
 * `zoolet_names_free`. Any thread.
 */
zoolet_status zoolet_session_children(const struct zoolet_session *session,
                                      const char *path,
                                      struct zoolet_names **names);

/**
 * Sets a znode's data if it is at `version`, or that is `ZOOLET_ANY_VERSION`. Blocks until a quorum
 * has it on disk. `data` is copied, and may be NULL if `length` is 0. `stat` may be NULL. Any thread.
 */
zoolet_status zoolet_session_set(const struct zoolet_session *session,
                                 const char *path,
                                 const void *data,
                                 size_t length,
                                 int32_t version,
                                 struct zoolet_stat *stat);

/**
 * Deletes a znode if it is at `version`, or that is `ZOOLET_ANY_VERSION`. Blocks until a quorum has
 * that on disk. Nothing is retained. Any thread.
 */
zoolet_status zoolet_session_delete(const struct zoolet_session *session,
                                    const char *path,
                                    int32_t version);

/**
 * Blocks until this server has every write that any client had completed before the call.
 * Any thread.
 */
zoolet_status zoolet_session_sync(const struct zoolet_session *session);

/**
 * Ends the session, which deletes its ephemeral znodes. Queued events get up to a second to be
 * delivered; once this returns, no other callback of the session is running or will run. The handle
 * stays valid. Any thread, even a callback's, any number of times.
 */
zoolet_status zoolet_session_close(const struct zoolet_session *session);

/**
 * Closes the session and releases the handle. Its own callbacks may use the handle until this
 * returns. Any thread.
 */
void zoolet_session_free(struct zoolet_session *session);

/**
 * Why this thread's latest failed call failed, naming the path, setting or file; "" if none has.
 * The string is lent until this thread's next call to the library.
 */
const char *zoolet_last_error(void);

/**
 * What a status means, or "unknown status". The string is static. Any thread.
 */
const char *zoolet_status_text(zoolet_status status);

/**
 * Calls `callback` for every change to the znode at `path` from now on, until the watch is cancelled
 * or the session ends. The znode need not exist.
 *
 * `user_data` is retained. Unless `destructor` is NULL, it is called exactly once, when no callback
 * can follow, even if this call fails. Unless `out` is NULL, the caller releases `*out` with
 * `zoolet_watch_free`. Any thread.
 */
zoolet_status zoolet_session_watch(const struct zoolet_session *session,
                                   const char *path,
                                   zoolet_watch_callback callback,
                                   void *user_data,
                                   zoolet_destructor destructor,
                                   struct zoolet_watch **out);

/**
 * As `zoolet_session_watch`, in ownership and threads too, for `path` and everything below it.
 */
zoolet_status zoolet_session_watch_tree(const struct zoolet_session *session,
                                        const char *path,
                                        zoolet_watch_callback callback,
                                        void *user_data,
                                        zoolet_destructor destructor,
                                        struct zoolet_watch **out);

/**
 * Ends the watch. Once this returns, the callback is not running and never will; from within the
 * callback, the destructor runs when that returns. The handle stays valid. Any thread, any number
 * of times.
 */
zoolet_status zoolet_watch_cancel(const struct zoolet_watch *watch);

/**
 * Releases the handle. The watch stays armed, unless it was cancelled. Any thread.
 */
void zoolet_watch_free(struct zoolet_watch *watch);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ZOOLET_H */
