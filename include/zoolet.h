// Zoolet: ZooKeeper as a library. Generated from bindings/c by `make format`: do not edit.
//
// Errors
// - A function that can fail returns a zoolet_status, and zoolet_last_error() then says why.
// - Inputs come first. Outputs are written only on ZOOLET_OK, and may be NULL if not wanted, unless
//   they are all that the function makes.
//
// Operations
// - A function that takes a zoolet_how is an operation. With NULL for it, it blocks. It can also be
//   given a timeout, and a completion in place of blocking.
// - The words that its comment quotes after "gives" are fields of zoolet_result, or outputs of the
//   same name. A completion gets them all in its result, and a handle by zoolet_result_take_*.
//
// Ownership
// - A handle or result is released once, by its own _free function, when no other call is using it.
//   They may be closed and freed in any order. Freeing NULL does nothing.
// - Any other pointer must be valid until the function returns, and is not retained. Strings are
//   NUL-terminated UTF-8. Data and arrays may be NULL if their length is 0. Any other NULL gives
//   ZOOLET_BAD_ARGUMENTS, except where a comment allows it.
// - A forked child must not use or free the handles that it inherits.
//
// Callbacks
// - They run one at a time, on a dispatcher, perhaps before the function that set them has returned
//   or written its outputs. They may call any function, and must return: no exception, no longjmp.
// - Closing, cancelling and freeing wait for a callback that is running, so hold no lock that it
//   takes.
// - `user_data` is retained. Unless NULL, its destructor is called exactly once, when no callback
//   can follow, even if the function fails. That is on the dispatcher, or within a call of yours.
//   Only a zoolet_how with an impossible `size` is left alone, since none of it can be read.
//
// Stability
// - Functions, numbers and fields are only ever added. A struct that starts with `size` may gain
//   fields at its end; no other struct ever changes.

#ifndef ZOOLET_H
#define ZOOLET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Options, for C: ZOOLET_HOW(.timeout_ms = 500), ZOOLET_CREATE(.mode = ZOOLET_EPHEMERAL).
#define ZOOLET_HOW(...) (&(const zoolet_how){.size = sizeof(zoolet_how), __VA_ARGS__})
#define ZOOLET_CREATE(...) (&(const zoolet_create){.size = sizeof(zoolet_create), __VA_ARGS__})
#define ZOOLET_FEED(...) (&(const zoolet_feed){.size = sizeof(zoolet_feed), __VA_ARGS__})

// The version of this header, as `zoolet_version_number` counts.
#define ZOOLET_VERSION_NUMBER 1000

// As a znode's expected version, this matches every version.
#define ZOOLET_ANY_VERSION -1

// Where a `zoolet_change` puts the new data.
typedef struct zoolet_buffer zoolet_buffer;

// How to open a session across the network, with Zoolet or Apache ZooKeeper.
typedef struct zoolet_client zoolet_client;

// How a server is set up.
typedef struct zoolet_config zoolet_config;

// Runs callbacks, one at a time and in order. Each server and remote session has its own, with a
// thread that starts with the first callback, unless it is given one of these.
typedef struct zoolet_dispatcher zoolet_dispatcher;

// Chooses one leader among the programs that stand: the one that has stood longest.
typedef struct zoolet_election zoolet_election;

// Servers in this process, with ids from 1, temporary directories and client ports on loopback.
typedef struct zoolet_ensemble zoolet_ensemble;

// The programs that are alive and have joined, each with some data.
typedef struct zoolet_group zoolet_group;

// A lock, a leadership, a semaphore's permit or a place in a group.
typedef struct zoolet_held zoolet_held;

// Sends the log of chosen servers and remote sessions to a callback. Without one they are silent.
typedef struct zoolet_logger zoolet_logger;

// Writes that are to happen together or not at all.
typedef struct zoolet_multi zoolet_multi;

// One replica of a znode tree, on threads of its own.
typedef struct zoolet_server zoolet_server;

// A ZooKeeper session, with a server in this process or across the network. Its operations take
// effect in the order in which they were called.
typedef struct zoolet_session zoolet_session;

// An operation that was given a completion.
typedef struct zoolet_submission zoolet_submission;

// A feed that the program reads when it likes.
typedef struct zoolet_subscription zoolet_subscription;

// The means to cancel a callback that is called again and again.
typedef struct zoolet_watch zoolet_watch;

// `ZOOLET_OK`, or a negative code. Those above -1000 are ZooKeeper's own numbers.
typedef int32_t zoolet_status;

// A znode's metadata, as ZooKeeper defines it.
typedef struct zoolet_stat {
  // The transactions that created it, last set its data, and last added or removed a child.
  uint64_t czxid;
  uint64_t mzxid;
  uint64_t pzxid;
  // When it was created and last set, in milliseconds since 1970.
  int64_t ctime;
  int64_t mtime;
  // The id of the session that owns it; 0 unless it is ephemeral.
  uint64_t ephemeral_owner;
  // How often its data, its children and its ACL have changed.
  int32_t version;
  int32_t cversion;
  int32_t aversion;
  int32_t data_length;
  int32_t num_children;
} zoolet_stat;

// A set of `ZOOLET_PERM_` bits.
typedef int32_t zoolet_perms;

// One entry of an access control list.
typedef struct zoolet_acl {
  zoolet_perms perms;
  // Such as "world" (whose id is "anyone"), "auth", "digest" or "ip".
  const char *scheme;
  const char *id;
} zoolet_acl;

// A `ZOOLET_EVENT_` constant. Ignore one that you do not know.
typedef int32_t zoolet_event_kind;

// One change, with all that it left behind.
typedef struct zoolet_event {
  size_t size;
  zoolet_event_kind kind;
  // This is a feed's last event of `zxid`, so a feed that starts from that misses nothing.
  bool is_checkpoint;
  // The transaction; 0 where it is not known.
  uint64_t zxid;
  const char *path;
  // `length` bytes, with no NUL after them. Only a feed has any, and not for a znode that is gone.
  const void *data;
  size_t length;
  // NULL where there is no data to give.
  const struct zoolet_stat *stat;
} zoolet_event;

// What an operation gave. Its comment names the fields that it sets; the rest are 0 or NULL. Only
// the library makes one, and all that it points to lasts as long as it does.
typedef struct zoolet_result {
  size_t size;
  // Other than `ZOOLET_OK` only in a completion, and in the items of a multi-read.
  zoolet_status status;
  // For operations that may find nothing without failing.
  bool found;
  // If it failed: why, and in `number` the part of a multi that did, or else -1.
  const char *message;
  int64_t number;
  const char *path;
  // `length` bytes, with no NUL after them.
  const void *data;
  size_t length;
  struct zoolet_stat stat;
  // The length of whichever of `names`, `acl` and `items` is set.
  size_t count;
  const char *const *names;
  const struct zoolet_acl *acl;
  const struct zoolet_result *const *items;
  const struct zoolet_event *event;
} zoolet_result;

// Hears how an operation ended. `result` is lent until it returns.
typedef void (*zoolet_completion)(void *user_data, struct zoolet_result *result);

// Lets go of a `user_data`.
typedef void (*zoolet_destructor)(void *user_data);

// How an operation is to run. NULL, like all zeroes, blocks with no limit. See `ZOOLET_HOW`.
typedef struct zoolet_how {
  size_t size;
  // Unless 0, it fails with `ZOOLET_OPERATION_TIMEOUT` after this long. A write may still happen.
  uint64_t timeout_ms;
  // Unless NULL, the function returns at once and writes no output. If it returns `ZOOLET_OK`,
  // this is called exactly once, even on closing, with the outputs in its result. If not, never.
  zoolet_completion done;
  void *user_data;
  zoolet_destructor destructor;
  // Unless NULL, an operation with `done` puts a handle here, for the caller to free. It is there
  // before `done` is called.
  struct zoolet_submission **submission;
} zoolet_how;

// A member to add or replace.
typedef struct zoolet_joiner {
  uint64_t id;
  // The value of its `server.N` line, such as "host:port" or "host:port:observer".
  const char *address;
} zoolet_joiner;

// A `ZOOLET_ROLE_` constant.
typedef int32_t zoolet_role;

// A `ZOOLET_DIGEST_` constant.
typedef int32_t zoolet_digest_mode;

// A `ZOOLET_HASH_` constant.
typedef int32_t zoolet_digest_hash;

// One server of an ensemble.
typedef struct zoolet_member {
  size_t size;
  uint64_t id;
  // The second port of its `server.N` line, which is unused; 0 if it has none.
  uint16_t election_port;
  // It follows the leader, but counts in no quorum.
  bool is_observer;
  // The "host:port" at which its peers reach it.
  const char *peer_address;
  // Where clients reach it; NULL unless that line says so.
  const char *client_address;
} zoolet_member;

// A server's state at one moment. Only the library makes one.
typedef struct zoolet_server_state {
  size_t size;
  uint64_t id;
  // The leader's id, or 0 if there is none.
  uint64_t leader;
  zoolet_role role;
  // Whether its role is one that answers sessions.
  bool is_serving;
  // Whether quorums count on it. A new or damaged server does not until it has caught up.
  bool votes;
  // The last transaction applied, and the digest then, which all healthy replicas share.
  uint64_t zxid;
  uint64_t digest;
  zoolet_digest_mode digest_mode;
  zoolet_digest_hash digest_hash;
  // How often since it was opened it has found its digest wrong, and served again after that.
  uint64_t divergences;
  uint64_t repairs;
  // Why it has stopped; `ZOOLET_OK` and "" if it has not failed.
  zoolet_status failure;
  const char *failure_message;
  // In order of id. A lone server has none.
  size_t member_count;
  const struct zoolet_member *const *members;
} zoolet_server_state;

// A `ZOOLET_SERVER_` constant. Ignore one that you do not know.
typedef int32_t zoolet_server_event_kind;

// News of a server. Fields that its kind does not name are 0 or "".
typedef struct zoolet_server_event {
  size_t size;
  zoolet_server_event_kind kind;
  zoolet_role role;
  zoolet_status failure;
  // The leader's id, or 0 if there is none.
  uint64_t leader;
  uint64_t zxid;
  const char *description;
} zoolet_server_event;

// `event` is lent until it returns.
typedef void (*zoolet_server_callback)(void *user_data, const struct zoolet_server_event *event);

// A `ZOOLET_STATE_` constant.
typedef int32_t zoolet_state;

typedef void (*zoolet_state_callback)(void *user_data, zoolet_state state);

// `ZOOLET_PERSISTENT`, or a constant after it.
typedef int32_t zoolet_create_mode;

// What kind of znode to create. NULL, like all zeroes, is a persistent one with the session's
// default ACL. See `ZOOLET_CREATE`.
typedef struct zoolet_create {
  size_t size;
  zoolet_create_mode mode;
  // Unless 0, missing parents are created first: empty, persistent and with the same ACL.
  int32_t parents;
  // For the TTL modes, and only for them.
  uint64_t ttl_ms;
  // NULL for the default.
  const struct zoolet_acl *acl;
  size_t acl_count;
} zoolet_create;

// Appends the new data to `buffer`, which starts empty; or gives up, with any status but
// `ZOOLET_OK`. Both pointers are lent until it returns.
typedef zoolet_status (*zoolet_change)(void *user_data,
                                       const void *old,
                                       size_t length,
                                       struct zoolet_buffer *buffer);

// A `ZOOLET_READ_` constant.
typedef int32_t zoolet_read_kind;

// One part of a multi-read.
typedef struct zoolet_read {
  zoolet_read_kind kind;
  const char *path;
} zoolet_read;

// A `ZOOLET_FROM_` constant.
typedef int32_t zoolet_feed_start;

// Which changes a feed gives. NULL, like all zeroes, is those of one znode from now on. See
// `ZOOLET_FEED`.
typedef struct zoolet_feed {
  size_t size;
  // Unless 0, those of all the znodes below it too.
  int32_t recursive;
  zoolet_feed_start start;
  uint64_t zxid;
} zoolet_feed;

// `event` is lent until it returns.
typedef void (*zoolet_event_callback)(void *user_data, const struct zoolet_event *event);

// A `ZOOLET_WATCH_` constant.
typedef int32_t zoolet_watch_mode;

// A set of `ZOOLET_LOCK_` bits; 0 for an exclusive lock.
typedef uint32_t zoolet_lock_flags;

// A `ZOOLET_LOG_` constant.
typedef int32_t zoolet_log_level;

// `message` is one line, with users' text escaped. It is lent until this returns.
typedef void (*zoolet_log_callback)(void *user_data, zoolet_log_level level, const char *message);

// A zoo.cfg key and its value.
typedef struct zoolet_setting {
  const char *key;
  const char *value;
} zoolet_setting;

// # Status codes: zoolet_status
//
// success
#define ZOOLET_OK 0

// internal error
#define ZOOLET_SYSTEM_ERROR -1

// not attempted, because an earlier part of the multi failed
#define ZOOLET_RUNTIME_INCONSISTENCY -2

// this replica's data differs from the leader's
#define ZOOLET_DATA_INCONSISTENCY -3

// contact with the ensemble was lost; a write may or may not have happened
#define ZOOLET_CONNECTION_LOSS -4

// malformed request
#define ZOOLET_MARSHALLING_ERROR -5

// operation not supported
#define ZOOLET_UNIMPLEMENTED -6

// timed out; a write may or may not have happened
#define ZOOLET_OPERATION_TIMEOUT -7

// invalid argument
#define ZOOLET_BAD_ARGUMENTS -8

// the server does not know this session
#define ZOOLET_UNKNOWN_SESSION -12

// too few voters of the new membership are connected and up to date
#define ZOOLET_NEW_CONFIG_NO_QUORUM -13

// another change of membership is in progress
#define ZOOLET_RECONFIG_IN_PROGRESS -14

// no such znode
#define ZOOLET_NO_NODE -101

// not permitted by the ACL
#define ZOOLET_NO_AUTH -102

// version does not match
#define ZOOLET_BAD_VERSION -103

// an ephemeral znode cannot have children
#define ZOOLET_NO_CHILDREN_FOR_EPHEMERALS -108

// znode already exists
#define ZOOLET_NODE_EXISTS -110

// znode has children
#define ZOOLET_NOT_EMPTY -111

// session expired
#define ZOOLET_SESSION_EXPIRED -112

// invalid ACL
#define ZOOLET_INVALID_ACL -114

// authentication failed
#define ZOOLET_AUTH_FAILED -115

// the session has moved to another server; nothing was done
#define ZOOLET_SESSION_MOVED -118

// this server is read-only
#define ZOOLET_NOT_READ_ONLY -119

// a local session of Apache ZooKeeper cannot own a znode
#define ZOOLET_EPHEMERAL_ON_LOCAL_SESSION -120

// no such watch
#define ZOOLET_NO_WATCHER -121

// reconfiguration is disabled
#define ZOOLET_RECONFIG_DISABLED -123

// the server requires authentication
#define ZOOLET_AUTH_REQUIRED -124

// a limit was exceeded
#define ZOOLET_QUOTA_EXCEEDED -125

// the server is overloaded; nothing was done
#define ZOOLET_THROTTLED -127

// invalid configuration
#define ZOOLET_BAD_CONFIG -1001

// data directory is in use
#define ZOOLET_DIRECTORY_LOCKED -1002

// cannot listen on the address
#define ZOOLET_CANNOT_LISTEN -1003

// disk operation failed
#define ZOOLET_STORAGE -1004

// stored data is damaged
#define ZOOLET_CORRUPT -1005

// no leader could be reached; nothing was done
#define ZOOLET_NO_LEADER -1006

// closed; nothing was done
#define ZOOLET_CLOSED -1007

// cancelled; a write may or may not have happened
#define ZOOLET_CANCELLED -1008

// # What a server is doing: zoolet_role
//
// Electing a leader, or catching up with one.
#define ZOOLET_ROLE_LOOKING 0

// Serving, with no peers.
#define ZOOLET_ROLE_STANDALONE 1

#define ZOOLET_ROLE_LEADER 2

#define ZOOLET_ROLE_FOLLOWER 3

// Serving, but not a voter.
#define ZOOLET_ROLE_OBSERVER 4

// Closed, or failed.
#define ZOOLET_ROLE_STOPPED 5

// Not serving while its digest is in doubt.
#define ZOOLET_ROLE_REPAIRING 6

// # The setting "digest.mode": zoolet_digest_mode
#define ZOOLET_DIGEST_REALTIME 0

#define ZOOLET_DIGEST_ONLINE 1

#define ZOOLET_DIGEST_OFF 2

// # The setting "digest.hash": zoolet_digest_hash
#define ZOOLET_HASH_XXH3 0

#define ZOOLET_HASH_CRC32 1

#define ZOOLET_HASH_SHA256 2

// # News of a server: zoolet_server_event_kind
//
// Its role or its leader has changed: see `role` and `leader`.
#define ZOOLET_SERVER_ROLE_CHANGED 1

// Its digest was wrong at `zxid`, as `description` says. It is repairing itself, and not answering.
#define ZOOLET_SERVER_DIVERGED 2

// It serves again, with a state that agrees as of `zxid`.
#define ZOOLET_SERVER_REPAIRED 3

// It has stopped, and keeps trying to start again: see `failure` and `description`.
#define ZOOLET_SERVER_FAILED 4

// It has stopped for good: see `failure` and `description`. Open it again once the cause is mended.
#define ZOOLET_SERVER_GAVE_UP 5

// # Where a session stands: zoolet_state
#define ZOOLET_STATE_CONNECTED 1

// Out of touch with the ensemble, and trying to get back.
#define ZOOLET_STATE_SUSPENDED 2

// The ensemble has ended it. Its ephemeral znodes, watches and locks are gone: open another.
#define ZOOLET_STATE_EXPIRED 3

#define ZOOLET_STATE_CLOSED 4

// # How long a znode lives, and whether its name gets a number: zoolet_create_mode
#define ZOOLET_PERSISTENT 0

// Deleted when its session ends.
#define ZOOLET_EPHEMERAL 1

#define ZOOLET_PERSISTENT_SEQUENTIAL 2

#define ZOOLET_EPHEMERAL_SEQUENTIAL 3

// Deleted once its last child is.
#define ZOOLET_CONTAINER 4

// Deleted once it has no children and has not been set for `ttl_ms`.
#define ZOOLET_TTL 5

#define ZOOLET_TTL_SEQUENTIAL 6

// # What to read of a znode: zoolet_read_kind
#define ZOOLET_READ_DATA 1

#define ZOOLET_READ_CHILDREN 2

// # ZooKeeper's permissions: zoolet_perms
#define ZOOLET_PERM_READ 1

#define ZOOLET_PERM_WRITE 2

#define ZOOLET_PERM_CREATE 4

#define ZOOLET_PERM_DELETE 8

#define ZOOLET_PERM_ADMIN 16

#define ZOOLET_PERM_ALL 31

// # What happened to a znode: zoolet_event_kind
#define ZOOLET_EVENT_CREATED 1

#define ZOOLET_EVENT_DELETED 2

#define ZOOLET_EVENT_CHANGED 3

// Only from ZooKeeper's watches.
#define ZOOLET_EVENT_CHILDREN_CHANGED 4

// Only from feeds.
#define ZOOLET_EVENT_ACL_CHANGED 5

// A feed starts afresh, because it was asked to or fell behind the history. Forget what you knew: a
// PRESENT follows for each znode, and then LISTED.
#define ZOOLET_EVENT_RESET 6

#define ZOOLET_EVENT_PRESENT 7

#define ZOOLET_EVENT_LISTED 8

// One of ZooKeeper's persistent watches may have missed events: read what you need again.
#define ZOOLET_EVENT_MISSED 9

// The session has expired, or the watch cannot go on. No event follows.
#define ZOOLET_EVENT_ENDED 10

// # Where a feed starts: zoolet_feed_start
#define ZOOLET_FROM_NOW 0

// With a listing of one state of the tree, which the changes then follow on from.
#define ZOOLET_FROM_STATE 1

// With the first change after `zxid`.
#define ZOOLET_FROM_ZXID 2

// # ZooKeeper's persistent watches: zoolet_watch_mode
//
// One znode, and the comings and goings of its children.
#define ZOOLET_WATCH_PERSISTENT 0

// A znode and all below it.
#define ZOOLET_WATCH_RECURSIVE 1

// # Kinds of lock: zoolet_lock_flags
//
// The shared half of a read-write lock, and its exclusive half.
#define ZOOLET_LOCK_READ 1

#define ZOOLET_LOCK_WRITE 2

// Its znode, and the parents made for it, go whenever nobody holds or wants the lock.
#define ZOOLET_LOCK_TEMPORARY 4

// # How much a line of the log matters: zoolet_log_level
#define ZOOLET_LOG_DEBUG 1

#define ZOOLET_LOG_INFO 2

#define ZOOLET_LOG_WARNING 3

#define ZOOLET_LOG_ERROR 4

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// # Versions and errors
//
// The library's version, such as "1.2.3". The string is static. Any thread.
const char *zoolet_version(void);

// The same as a number: 1002003 for 1.2.3. Any thread.
uint32_t zoolet_version_number(void);

// Why this thread's latest failed call failed, naming the path, setting or file; "" if none has.
// The string is lent until another call fails on this thread.
const char *zoolet_last_error(void);

// If this thread's latest failed call was a multi, the part that failed, from 0. Otherwise -1.
int64_t zoolet_last_failed_part(void);

// What a status means, or "unknown status". The string is static. Any thread.
const char *zoolet_status_text(zoolet_status status);

// Whether a write that failed with `status` may have happened all the same. Any thread.
bool zoolet_status_is_outcome_unknown(zoolet_status status);

// # Results
//
// Releases a result that a blocking operation gave, but never one that is lent. Any thread.
void zoolet_result_free(struct zoolet_result *result);

// Moves all that a completion's result holds into a new one, for the caller to free; NULL for NULL.
// Nothing is copied, and `result` is left empty. Only on the completion's thread.
struct zoolet_result *zoolet_result_keep(struct zoolet_result *result);

// Takes the session out of a result, for the caller to free; NULL if there is none. A handle that
// is not taken is freed with its result. One thread at a time.
struct zoolet_session *zoolet_result_take_session(struct zoolet_result *result);

// Likewise a watch, for the caller to free. One thread at a time.
struct zoolet_watch *zoolet_result_take_watch(struct zoolet_result *result);

// Likewise a subscription, for the caller to free. One thread at a time.
struct zoolet_subscription *zoolet_result_take_subscription(struct zoolet_result *result);

// Likewise a lock or its kin, for the caller to free. One thread at a time.
struct zoolet_held *zoolet_result_take_held(struct zoolet_result *result);

// Gives up on an operation. Unless it has run or is about to, its completion gets
// `ZOOLET_CANCELLED`; a write may still happen, but a lock is not taken. Any thread.
zoolet_status zoolet_submission_cancel(const struct zoolet_submission *submission);

// Releases the handle. The operation goes on. Any thread.
void zoolet_submission_free(struct zoolet_submission *submission);

// # Servers
//
// Describes a lone server that keeps its data in `directory` and opens no socket. The caller frees
// `*out`. Any thread.
zoolet_status zoolet_config_new(const char *directory, struct zoolet_config **out);

// Describes a lone server that stores nothing. The caller frees `*out`. Any thread.
zoolet_status zoolet_config_in_memory(struct zoolet_config **out);

// Reads a zoo.cfg. The caller frees `*out`. Any thread.
zoolet_status zoolet_config_from_file(const char *file, struct zoolet_config **out);

// Sets any zoo.cfg key, such as "myid", "server.1", "peerSecret" or "clientPort". A bad value
// gives `ZOOLET_BAD_CONFIG` and changes nothing. Both strings are copied. One thread at a time.
zoolet_status zoolet_config_set(struct zoolet_config *config, const char *key, const char *value);

// Has the servers opened with it log to `logger`, until that is freed. One thread at a time.
zoolet_status zoolet_config_set_logger(struct zoolet_config *config,
                                       const struct zoolet_logger *logger);

// Releases the handle. Servers that were opened with it go on. Any thread.
void zoolet_config_free(struct zoolet_config *config);

// Starts a server. Blocks until its directory and ports are its own, but not for a leader. The
// caller frees `*out`. Any thread.
zoolet_status zoolet_server_open(const struct zoolet_config *config, struct zoolet_server **out);

// Opens a session, once there is a leader. It expires if this server is cut off for
// `session_timeout_ms` (0 for 10 s). With no leader in the timeout of `how` (0 for 10 s), this
// gives `ZOOLET_NO_LEADER`. The caller frees `*out`. Any thread.
zoolet_status zoolet_server_session(const struct zoolet_server *server,
                                    uint64_t session_timeout_ms,
                                    const struct zoolet_how *how,
                                    struct zoolet_session **out);

// Where it listens for ZooKeeper clients, as "host:port"; NULL if it does not. The string is lent
// until `server` is freed. Any thread.
const char *zoolet_server_client_address(const struct zoolet_server *server);

// Likewise for clients that use TLS. The string is lent until `server` is freed. Any thread.
const char *zoolet_server_secure_client_address(const struct zoolet_server *server);

// The settings that were not understood or not honoured, a line each; NULL if there are none. The
// string is lent until `server` is freed. Any thread.
const char *zoolet_server_warnings(const struct zoolet_server *server);

// Has `dispatcher` run the callbacks of the sessions opened, and the event callbacks set, from now
// on. The server does not close it. Any thread.
zoolet_status zoolet_server_use_dispatcher(const struct zoolet_server *server,
                                           const struct zoolet_dispatcher *dispatcher);

// Changes the ensemble's members in one step, and blocks until that is committed. A new voter
// should be running already, with "join" set to "true". `leaving` holds ids. Any thread.
zoolet_status zoolet_server_reconfigure(const struct zoolet_server *server,
                                        const struct zoolet_joiner *joining,
                                        size_t joining_count,
                                        const uint64_t *leaving,
                                        size_t leaving_count);

// Ends a session as its timeout would, whichever server it is with. Blocks. Any thread.
zoolet_status zoolet_server_expire_session(const struct zoolet_server *server, uint64_t session_id);

// The last resort, for a stopped server whose ensemble has lost a majority of its voters' data, or
// that is alone and damaged. It keeps what is sound, up to `*zxid`. When next opened, the server
// founds a new ensemble with the members of `config`, which must start empty and with "join".
// Writes that only the lost servers held are gone, even if acknowledged. Blocks. Any thread.
zoolet_status zoolet_server_recover(const struct zoolet_config *config, uint64_t *zxid);

// Makes the directory of `config`, a new ensemble's first server, with the state at `*zxid`.
// `source` is a backup, or a stopped server's directory, which is taken back `to` a zxid in its
// journal unless that is 0. All sessions end, with their ephemeral znodes. The other members must
// start empty and with "join". Blocks. Any thread.
zoolet_status zoolet_server_restore(const struct zoolet_config *config,
                                    const char *source,
                                    uint64_t to,
                                    uint64_t *zxid);

// Closes its sessions, its ports and its directory. Waiting operations fail. Once it returns no
// watch is called, nor any completion, except on a dispatcher of the program's. The handle stays
// valid. Any thread, even a callback's, any number of times.
zoolet_status zoolet_server_close(const struct zoolet_server *server);

// Closes the server and releases the handle. Its sessions' handles stay valid, and their operations
// give `ZOOLET_CLOSED`. Any thread.
void zoolet_server_free(struct zoolet_server *server);

// Gives its role, its position and its ensemble's members. The caller frees `*out`. Any thread.
zoolet_status zoolet_server_status(const struct zoolet_server *server,
                                   struct zoolet_server_state **out);

// Releases the state and all that it points to. Any thread.
void zoolet_server_state_free(struct zoolet_server_state *state);

// Calls `callback` with each of the server's events from now until it closes. The caller frees
// `*watch`. Any thread.
zoolet_status zoolet_server_on_event(const struct zoolet_server *server,
                                     zoolet_server_callback callback,
                                     void *user_data,
                                     zoolet_destructor destructor,
                                     struct zoolet_watch **watch);

// # Sessions across the network
//
// `hosts` is "a:2181,b:2181", with a path after it if the session is to see that znode as its
// root. The caller frees `*out`. Any thread.
zoolet_status zoolet_client_new(const char *hosts, struct zoolet_client **out);

// Sets a property of ZooKeeper's Java client, such as "jute.maxbuffer". A mistake gives
// `ZOOLET_BAD_CONFIG` on connecting. Both strings are copied. One thread at a time.
zoolet_status zoolet_client_set(struct zoolet_client *client, const char *key, const char *value);

// As `zoolet_session_add_auth`, before anything else. `data` is copied. One thread at a time.
zoolet_status zoolet_client_add_auth(struct zoolet_client *client,
                                     const char *scheme,
                                     const void *data,
                                     size_t length);

// Has the sessions opened with it log to `logger`, until that is freed. One thread at a time.
zoolet_status zoolet_client_set_logger(struct zoolet_client *client,
                                       const struct zoolet_logger *logger);

// Has `dispatcher` run the callbacks of the sessions opened with it, and the completion of
// connecting. They do not close it. One thread at a time.
zoolet_status zoolet_client_use_dispatcher(struct zoolet_client *client,
                                           const struct zoolet_dispatcher *dispatcher);

// Opens a session that outlives its last contact by `session_timeout_ms` (0 for 10 s). With no
// server in the timeout of `how` (0 for 10 s), this gives `ZOOLET_NO_LEADER` and says what each
// host did. The caller frees `*out`. Any thread.
zoolet_status zoolet_client_connect(const struct zoolet_client *client,
                                    uint64_t session_timeout_ms,
                                    const struct zoolet_how *how,
                                    struct zoolet_session **out);

// Releases the handle. Sessions that were opened with it go on. Any thread.
void zoolet_client_free(struct zoolet_client *client);

// # Sessions
//
// What its ephemeral znodes show as their owner; 0 for NULL. Any thread.
uint64_t zoolet_session_id(const struct zoolet_session *session);

// Its timeout as granted, within the server's limits; 0 for NULL. Any thread.
uint64_t zoolet_session_timeout_ms(const struct zoolet_session *session);

// Where it stands; closed for NULL. It stops being connected before it can have expired, even if
// the process was paused. Any thread.
zoolet_state zoolet_session_state(const struct zoolet_session *session);

// Calls `callback` with the present state, and then with each new one. The caller frees `*watch`.
// Any thread.
zoolet_status zoolet_session_on_state(const struct zoolet_session *session,
                                      zoolet_state_callback callback,
                                      void *user_data,
                                      zoolet_destructor destructor,
                                      struct zoolet_watch **watch);

// Completes once the session is connected, which it usually is. Any thread.
zoolet_status zoolet_session_connected(const struct zoolet_session *session,
                                       const struct zoolet_how *how);

// Gives a second handle to the session, whose callbacks `dispatcher` runs. The caller frees `*out`,
// which does not close the session. Any thread.
zoolet_status zoolet_session_with_dispatcher(const struct zoolet_session *session,
                                             const struct zoolet_dispatcher *dispatcher,
                                             struct zoolet_session **out);

// Ends the session after the operations already made, which deletes its ephemeral znodes. Unlike
// `zoolet_session_close`, it does not wait for callbacks. Any thread.
zoolet_status zoolet_session_end(const struct zoolet_session *session,
                                 const struct zoolet_how *how);

// Ends the session, and blocks until its watches are cancelled and the completions due on this
// handle's dispatcher have run; from a callback, those follow it. A manual dispatcher that another
// thread runs gets a second for that, and keeps what is left. The handle stays valid. Any thread,
// any number of times.
zoolet_status zoolet_session_close(const struct zoolet_session *session);

// Closes the session, unless this is a second handle to it, and releases the handle. Any thread.
void zoolet_session_free(struct zoolet_session *session);

// # Reads
//
// Gives a znode's `data`, `length` and `stat`. A local session reads this process's memory, on the
// calling thread, unless it has writes in flight. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_get(const struct zoolet_session *session,
                                 const char *path,
                                 const struct zoolet_how *how,
                                 struct zoolet_result **out);

// As `zoolet_session_get`, but a local session lends a large value's own bytes, which later writes
// and closing leave as they are, and copies none of them. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_get_shared(const struct zoolet_session *session,
                                        const char *path,
                                        const struct zoolet_how *how,
                                        struct zoolet_result **out);

// Gives whether a znode was `found`, and its `stat`, which is all zeroes if not. Any thread.
zoolet_status zoolet_session_exists(const struct zoolet_session *session,
                                    const char *path,
                                    const struct zoolet_how *how,
                                    bool *found,
                                    struct zoolet_stat *stat);

// Gives the `names` of a znode's children, in no order, and its `stat`. The caller frees `*out`.
// Any thread.
zoolet_status zoolet_session_children(const struct zoolet_session *session,
                                      const char *path,
                                      const struct zoolet_how *how,
                                      struct zoolet_result **out);

// Gives the `number` of znodes below `path`, at any depth. Any thread.
zoolet_status zoolet_session_count_descendants(const struct zoolet_session *session,
                                               const char *path,
                                               const struct zoolet_how *how,
                                               int64_t *number);

// Gives as `names` the paths of this session's ephemeral znodes that begin with `prefix`, in
// order. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_ephemerals(const struct zoolet_session *session,
                                        const char *prefix,
                                        const struct zoolet_how *how,
                                        struct zoolet_result **out);

// Gives `items` with the `path` and `stat` of a znode and of all below it, level by level. Others
// may write meanwhile. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_walk(const struct zoolet_session *session,
                                  const char *path,
                                  const struct zoolet_how *how,
                                  struct zoolet_result **out);

// Makes the reads that follow see every write that any client had completed. Any thread.
zoolet_status zoolet_session_sync(const struct zoolet_session *session,
                                  const struct zoolet_how *how);

// Saves the whole tree to `file`, verified and owner-only, for `zoolet_server_restore`. Gives the
// `zxid` of the state in it, which a completion finds in `number`. Writes go on meanwhile. It
// replaces an earlier backup, but no other kind of file. A remote session must be the super
// user's, and with Zoolet. Any thread.
zoolet_status zoolet_session_backup(const struct zoolet_session *session,
                                    const char *file,
                                    const struct zoolet_how *how,
                                    uint64_t *zxid);

// # Writes
//
// Creates a znode, and gives its `path` and `stat`. Like every write, it copies `data` and
// completes once a quorum has it on disk. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_create(const struct zoolet_session *session,
                                    const char *path,
                                    const void *data,
                                    size_t length,
                                    const struct zoolet_create *create,
                                    const struct zoolet_how *how,
                                    struct zoolet_result **out);

// Creates whichever of `path` and its parents are missing. Any thread.
zoolet_status zoolet_session_ensure_path(const struct zoolet_session *session,
                                         const char *path,
                                         const struct zoolet_how *how);

// Replaces a znode's data if that is at `version`, and gives the new `stat`. Any thread.
zoolet_status zoolet_session_set(const struct zoolet_session *session,
                                 const char *path,
                                 const void *data,
                                 size_t length,
                                 int32_t version,
                                 const struct zoolet_how *how,
                                 struct zoolet_stat *stat);

// Replaces a znode's data by what `change` makes of it, calling that again whenever another write
// comes between: on this thread, or with a completion on the dispatcher's. Gives the new `data`,
// `length` and `stat`. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_update(const struct zoolet_session *session,
                                    const char *path,
                                    zoolet_change change,
                                    void *user_data,
                                    zoolet_destructor destructor,
                                    const struct zoolet_how *how,
                                    struct zoolet_result **out);

// Copies `data` to the end of `buffer`. Only on the thread of the `zoolet_change` that was lent it.
zoolet_status zoolet_buffer_append(struct zoolet_buffer *buffer, const void *data, size_t length);

// Deletes a znode if its data is at `version`. Any thread.
zoolet_status zoolet_session_delete(const struct zoolet_session *session,
                                    const char *path,
                                    int32_t version,
                                    const struct zoolet_how *how);

// Deletes a znode, if there is one, and all below it, and gives the `number` of them. It is not one
// transaction: after an error, part may be gone. Any thread.
zoolet_status zoolet_session_delete_all(const struct zoolet_session *session,
                                        const char *path,
                                        const struct zoolet_how *how,
                                        int64_t *number);

// ZooKeeper's `reconfig`, which needs "reconfigEnabled" and WRITE on /zookeeper/config. Unless
// `from_version` is `ZOOLET_ANY_VERSION`, it must be that of the present membership. Gives that
// znode's new `data`, `length` and `stat`. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_reconfigure(const struct zoolet_session *session,
                                         const struct zoolet_joiner *joining,
                                         size_t joining_count,
                                         const uint64_t *leaving,
                                         size_t leaving_count,
                                         int64_t from_version,
                                         const struct zoolet_how *how,
                                         struct zoolet_result **out);

// # Multi
//
// Makes one with no parts. The caller frees `*out`. Any thread.
zoolet_status zoolet_multi_new(struct zoolet_multi **out);

// Adds a create, which cannot have `parents`. All is copied. One thread at a time.
zoolet_status zoolet_multi_create(struct zoolet_multi *multi,
                                  const char *path,
                                  const void *data,
                                  size_t length,
                                  const struct zoolet_create *create);

// Adds a set. All is copied. One thread at a time.
zoolet_status zoolet_multi_set(struct zoolet_multi *multi,
                               const char *path,
                               const void *data,
                               size_t length,
                               int32_t version);

// Adds a delete. `path` is copied. One thread at a time.
zoolet_status zoolet_multi_delete(struct zoolet_multi *multi, const char *path, int32_t version);

// Adds a part that fails unless the znode is there, at `version`. With the path of a `zoolet_held`,
// it fences the multi. `path` is copied. One thread at a time.
zoolet_status zoolet_multi_check(struct zoolet_multi *multi, const char *path, int32_t version);

// Releases the handle. Any thread.
void zoolet_multi_free(struct zoolet_multi *multi);

// Does all the parts in one transaction, or none. Gives `items`, one for each: a create's has its
// `path` and `stat`, a set's its `stat`. An error is that of the first part to fail. `multi` is
// copied, and can be used again. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_multi(const struct zoolet_session *session,
                                   const struct zoolet_multi *multi,
                                   const struct zoolet_how *how,
                                   struct zoolet_result **out);

// Reads several znodes from one state of the tree. Gives `items`, each with its own `status`, and
// with `data`, `length` and `stat`, or with `names`. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_multi_read(const struct zoolet_session *session,
                                        const struct zoolet_read *reads,
                                        size_t count,
                                        const struct zoolet_how *how,
                                        struct zoolet_result **out);

// # Access control
//
// Gives an `acl` of one entry, which grants `perms` to whoever authenticates in the "digest" scheme
// as "user:password". It holds only the password's hash. The caller frees `*out`. Any thread.
zoolet_status zoolet_acl_digest(zoolet_perms perms,
                                const char *user,
                                const char *password,
                                struct zoolet_result **out);

// Gives a znode's `acl` and `stat`. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_get_acl(const struct zoolet_session *session,
                                     const char *path,
                                     const struct zoolet_how *how,
                                     struct zoolet_result **out);

// Replaces a znode's ACL if that is at `aversion`, and gives the new `stat`. Any thread.
zoolet_status zoolet_session_set_acl(const struct zoolet_session *session,
                                     const char *path,
                                     const struct zoolet_acl *acl,
                                     size_t count,
                                     int32_t aversion,
                                     const struct zoolet_how *how,
                                     struct zoolet_stat *stat);

// Adds an identity for ACLs to match: in the "digest" scheme, `data` is "user:password". It is
// copied. Any thread.
zoolet_status zoolet_session_add_auth(const struct zoolet_session *session,
                                      const char *scheme,
                                      const void *data,
                                      size_t length,
                                      const struct zoolet_how *how);

// Gives as `acl`, with no `perms`, the scheme and user of each identity that the session has
// proved. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_who_am_i(const struct zoolet_session *session,
                                      const struct zoolet_how *how,
                                      struct zoolet_result **out);

// Gives the `acl` that znodes get where none is given, those of recipes too. At first it lets
// anyone do anything. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_default_acl(const struct zoolet_session *session,
                                         struct zoolet_result **out);

// Gives a second handle to the session, whose default is a copy of `acl`. The caller frees `*out`,
// which does not close the session. Any thread.
zoolet_status zoolet_session_with_default_acl(const struct zoolet_session *session,
                                              const struct zoolet_acl *acl,
                                              size_t count,
                                              struct zoolet_session **out);

// # Feeds and watches
//
// Calls `callback` with every change, once and in order, with the data that it left. The feed goes
// on across elections and reconnections. Apache ZooKeeper has none. The caller frees `*watch`. Any
// thread.
zoolet_status zoolet_session_watch(const struct zoolet_session *session,
                                   const char *path,
                                   const struct zoolet_feed *feed,
                                   zoolet_event_callback callback,
                                   void *user_data,
                                   zoolet_destructor destructor,
                                   const struct zoolet_how *how,
                                   struct zoolet_watch **watch);

// As `zoolet_session_watch`, but the program reads the events. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_subscribe(const struct zoolet_session *session,
                                       const char *path,
                                       const struct zoolet_feed *feed,
                                       const struct zoolet_how *how,
                                       struct zoolet_subscription **out);

// Gives the next `event`; once there can be no more, an error that says why. A timeout loses no
// event. The caller frees `*out`. Any thread.
zoolet_status zoolet_subscription_receive(const struct zoolet_subscription *subscription,
                                          const struct zoolet_how *how,
                                          struct zoolet_result **out);

// Ends it, and wakes those who wait on it. The handle stays valid. Any thread.
zoolet_status zoolet_subscription_cancel(const struct zoolet_subscription *subscription);

// Cancels it and releases the handle. Any thread.
void zoolet_subscription_free(struct zoolet_subscription *subscription);

// As `zoolet_session_get`, and sets ZooKeeper's one-shot watch, which hears, with no data, of the
// next change or the deletion. The result holds the watch. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_get_and_watch(const struct zoolet_session *session,
                                           const char *path,
                                           zoolet_event_callback callback,
                                           void *user_data,
                                           zoolet_destructor destructor,
                                           const struct zoolet_how *how,
                                           struct zoolet_result **out);

// Gives `found` and `stat`, and sets a one-shot watch that also hears of the znode's creation. The
// result holds the watch. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_exists_and_watch(const struct zoolet_session *session,
                                              const char *path,
                                              zoolet_event_callback callback,
                                              void *user_data,
                                              zoolet_destructor destructor,
                                              const struct zoolet_how *how,
                                              struct zoolet_result **out);

// As `zoolet_session_children`, and sets a one-shot watch that hears of the next child to come or
// go, or of the deletion. The result holds the watch. The caller frees `*out`. Any thread.
zoolet_status zoolet_session_children_and_watch(const struct zoolet_session *session,
                                                const char *path,
                                                zoolet_event_callback callback,
                                                void *user_data,
                                                zoolet_destructor destructor,
                                                const struct zoolet_how *how,
                                                struct zoolet_result **out);

// Sets ZooKeeper's persistent watch, whose events have no data. The caller frees `*watch`. Any
// thread.
zoolet_status zoolet_session_add_watch(const struct zoolet_session *session,
                                       const char *path,
                                       zoolet_watch_mode mode,
                                       zoolet_event_callback callback,
                                       void *user_data,
                                       zoolet_destructor destructor,
                                       const struct zoolet_how *how,
                                       struct zoolet_watch **watch);

// Once this returns, the callback is not running and its destructor has run. From the callback
// itself it returns at once, and the destructor follows. The handle stays valid. Any thread.
zoolet_status zoolet_watch_cancel(const struct zoolet_watch *watch);

// Releases the handle. Unless it was cancelled, the watch lasts as long as its session or server.
// Any thread.
void zoolet_watch_free(struct zoolet_watch *watch);

// # Recipes
//
// Waits for a lock, which is granted in the order of asking and is not reentrant. `data` tells
// others who wants it. Like all recipes, it creates its znodes, rides out elections, and leaves no
// claim behind if it times out or is cancelled. The caller frees `*out`. Any thread.
zoolet_status zoolet_lock_acquire(const struct zoolet_session *session,
                                  const char *path,
                                  zoolet_lock_flags flags,
                                  const void *data,
                                  size_t length,
                                  const struct zoolet_how *how,
                                  struct zoolet_held **out);

// As `zoolet_lock_acquire`, but `*out` is NULL if it would have to wait for someone. The caller
// frees `*out`. Any thread.
zoolet_status zoolet_lock_try_acquire(const struct zoolet_session *session,
                                      const char *path,
                                      zoolet_lock_flags flags,
                                      const void *data,
                                      size_t length,
                                      const struct zoolet_how *how,
                                      struct zoolet_held **out);

// Waits for one of `permits`, on which all who use `path` must agree. The caller frees `*out`. Any
// thread.
zoolet_status zoolet_semaphore_acquire(const struct zoolet_session *session,
                                       const char *path,
                                       size_t permits,
                                       const void *data,
                                       size_t length,
                                       const struct zoolet_how *how,
                                       struct zoolet_held **out);

// As `zoolet_semaphore_acquire`, but `*out` is NULL if it would have to wait for someone. The
// caller frees `*out`. Any thread.
zoolet_status zoolet_semaphore_try_acquire(const struct zoolet_session *session,
                                           const char *path,
                                           size_t permits,
                                           const void *data,
                                           size_t length,
                                           const struct zoolet_how *how,
                                           struct zoolet_held **out);

// Its znode, for `zoolet_multi_check`. The string is lent until `held` is freed. Any thread.
const char *zoolet_held_path(const struct zoolet_held *held);

// The fencing token, which is higher for each holder of an exclusive lock; 0 for NULL. Any thread.
uint64_t zoolet_held_token(const struct zoolet_held *held);

// False from the moment that it is released or lost, which is before anyone else can get it, even
// if the process was paused. Any thread.
bool zoolet_held_is_held(const struct zoolet_held *held);

// Completes when it is lost or released. Any thread.
zoolet_status zoolet_held_lost(const struct zoolet_held *held, const struct zoolet_how *how);

// Gives it up, and completes once the ensemble knows. The handle stays valid. Any thread.
zoolet_status zoolet_held_release(const struct zoolet_held *held, const struct zoolet_how *how);

// Gives it up, without waiting, and releases the handle. Any thread.
void zoolet_held_free(struct zoolet_held *held);

// Names an election. The caller frees `*out`. Any thread.
zoolet_status zoolet_election_new(const struct zoolet_session *session,
                                  const char *path,
                                  struct zoolet_election **out);

// Stands, and waits until it leads. Others see `data`. The caller frees `*out`. Any thread.
zoolet_status zoolet_election_campaign(const struct zoolet_election *election,
                                       const void *data,
                                       size_t length,
                                       const struct zoolet_how *how,
                                       struct zoolet_held **out);

// Gives whether a leader was `found`, with its znode's name as `path`, its `data` and `length`, and
// its token as `number`. The caller frees `*out`. Any thread.
zoolet_status zoolet_election_leader(const struct zoolet_election *election,
                                     const struct zoolet_how *how,
                                     struct zoolet_result **out);

// As `zoolet_election_leader`, but after the first time it waits until the answer differs from the
// last that it gave. The caller frees `*out`. Any thread.
zoolet_status zoolet_election_changed(const struct zoolet_election *election,
                                      const struct zoolet_how *how,
                                      struct zoolet_result **out);

// Releases the handle. A leadership goes on. Any thread.
void zoolet_election_free(struct zoolet_election *election);

// Names a group. The caller frees `*out`. Any thread.
zoolet_status zoolet_group_new(const struct zoolet_session *session,
                               const char *path,
                               struct zoolet_group **out);

// Is a member, with `data`, until the caller frees `*out` or the session ends. Any thread.
zoolet_status zoolet_group_join(const struct zoolet_group *group,
                                const void *data,
                                size_t length,
                                const struct zoolet_how *how,
                                struct zoolet_held **out);

// Gives `items` in the order of joining, each with its znode's name as `path`, its `data` and
// `length`, and its token as `number`. The caller frees `*out`. Any thread.
zoolet_status zoolet_group_members(const struct zoolet_group *group,
                                   const struct zoolet_how *how,
                                   struct zoolet_result **out);

// As `zoolet_group_members`, but after the first time it waits until the answer differs from the
// last that it gave. The caller frees `*out`. Any thread.
zoolet_status zoolet_group_changed(const struct zoolet_group *group,
                                   const struct zoolet_how *how,
                                   struct zoolet_result **out);

// Releases the handle. Memberships go on. Any thread.
void zoolet_group_free(struct zoolet_group *group);

// Holds up all who want to pass, until someone lowers it. It outlasts the session. Any thread.
zoolet_status zoolet_barrier_raise(const struct zoolet_session *session,
                                   const char *path,
                                   const struct zoolet_how *how);

// Lets them pass. Any thread.
zoolet_status zoolet_barrier_lower(const struct zoolet_session *session,
                                   const char *path,
                                   const struct zoolet_how *how);

// Waits until the barrier is not raised. Any thread.
zoolet_status zoolet_barrier_pass(const struct zoolet_session *session,
                                  const char *path,
                                  const struct zoolet_how *how);

// Waits until `parties` have come, this one included. It can be used again at once. Any thread.
zoolet_status zoolet_rendezvous_meet(const struct zoolet_session *session,
                                     const char *path,
                                     size_t parties,
                                     const struct zoolet_how *how);

// Gives the `number` that a counter holds. It starts at 0. Any thread.
zoolet_status zoolet_counter_get(const struct zoolet_session *session,
                                 const char *path,
                                 const struct zoolet_how *how,
                                 int64_t *number);

// Adds to a counter, never twice, and gives the new `number`. Any thread.
zoolet_status zoolet_counter_add(const struct zoolet_session *session,
                                 const char *path,
                                 int64_t amount,
                                 const struct zoolet_how *how,
                                 int64_t *number);

// # Dispatchers
//
// Makes one with a thread of its own. The caller frees `*out`. Any thread.
zoolet_status zoolet_dispatcher_new(struct zoolet_dispatcher **out);

// Makes one for the program's own loop. The caller frees `*out`. Any thread.
zoolet_status zoolet_dispatcher_manual(struct zoolet_dispatcher **out);

// Gives a descriptor for `poll` and its kin, which is readable while callbacks are due. It is lent
// until `dispatcher` is freed: never read it or close it. On the loop's thread.
zoolet_status zoolet_dispatcher_descriptor(const struct zoolet_dispatcher *dispatcher, int *out);

// Blocks until a callback is due; `ZOOLET_CLOSED` once it is closed. On the loop's thread.
zoolet_status zoolet_dispatcher_wait(const struct zoolet_dispatcher *dispatcher);

// Runs the callbacks that are due now, on this thread, without waiting for more. From a callback,
// or while another thread is at it, it does nothing.
zoolet_status zoolet_dispatcher_run_pending(const struct zoolet_dispatcher *dispatcher);

// Whether the caller is one of its callbacks. Any thread.
bool zoolet_dispatcher_is_current(const struct zoolet_dispatcher *dispatcher);

// Returns once the callbacks that are due now have run: here, if this is the loop's thread. From a
// callback it does nothing. Any thread.
zoolet_status zoolet_dispatcher_flush(const struct zoolet_dispatcher *dispatcher);

// Runs what is due, and completes unfinished operations with `ZOOLET_CANCELLED`. No callback runs
// after that. From a callback it returns at once, and this follows. Any thread.
zoolet_status zoolet_dispatcher_close(const struct zoolet_dispatcher *dispatcher);

// Closes it and releases the handle. Any thread.
void zoolet_dispatcher_free(struct zoolet_dispatcher *dispatcher);

// # Logging
//
// Has `callback` hear the lines from `least` up, through `dispatcher` or, for NULL, on a thread of
// its own. Lines are dropped while that is far behind. The caller frees `*out`. Any thread.
zoolet_status zoolet_logger_new(const struct zoolet_dispatcher *dispatcher,
                                zoolet_log_level least,
                                zoolet_log_callback callback,
                                void *user_data,
                                zoolet_destructor destructor,
                                struct zoolet_logger **out);

// Ends the logging, as `zoolet_watch_cancel` ends a watch, and releases the handle. A thread of its
// own delivers the lines that it has first. Any thread.
void zoolet_logger_free(struct zoolet_logger *logger);

// # An ensemble for tests
//
// Starts `size` servers, each with `settings`, and blocks until all serve. `logger` may be NULL.
// The caller frees `*out`. Any thread.
zoolet_status zoolet_ensemble_start(size_t size,
                                    const struct zoolet_setting *settings,
                                    size_t settings_count,
                                    const struct zoolet_logger *logger,
                                    struct zoolet_ensemble **out);

// The connection string for all its servers. It is lent until `ensemble` is freed. Any thread.
const char *zoolet_ensemble_hosts(const struct zoolet_ensemble *ensemble);

// One server's client port, as "host:port"; NULL if there is no such server. It is lent until
// `ensemble` is freed. Any thread.
const char *zoolet_ensemble_address(const struct zoolet_ensemble *ensemble, uint64_t id);

// Gives a running server. The caller frees `*out`, which does not close that server. Any thread.
zoolet_status zoolet_ensemble_server(const struct zoolet_ensemble *ensemble,
                                     uint64_t id,
                                     struct zoolet_server **out);

// Blocks until a server leads that a majority follows, and gives its id. Any thread.
zoolet_status zoolet_ensemble_leader(const struct zoolet_ensemble *ensemble, uint64_t *id);

// Closes a server. Its local sessions end; its network clients move to another. Any thread.
zoolet_status zoolet_ensemble_stop(const struct zoolet_ensemble *ensemble, uint64_t id);

// Stops a server if it is running, and starts it with the data that it had. Any thread.
zoolet_status zoolet_ensemble_restart(const struct zoolet_ensemble *ensemble, uint64_t id);

// Cuts the servers `apart` off from the others, in place of any earlier partition. Clients can
// still reach them all. Any thread.
zoolet_status zoolet_ensemble_partition(const struct zoolet_ensemble *ensemble,
                                        const uint64_t *apart,
                                        size_t count);

// Ends the partition. Any thread.
zoolet_status zoolet_ensemble_heal(const struct zoolet_ensemble *ensemble);

// Ends a session as its timeout would, whichever client has it. Blocks. Any thread.
zoolet_status zoolet_ensemble_expire_session(const struct zoolet_ensemble *ensemble,
                                             uint64_t session_id);

// Stops every server, deletes the data and releases the handle. Any thread.
void zoolet_ensemble_free(struct zoolet_ensemble *ensemble);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ZOOLET_H */
