// The declarations of the 1.0 ABI, which programs built on it rely on. Never edit this.
#ifndef ZOOLET_H
#define ZOOLET_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define ZOOLET_HOW(...) (&(const zoolet_how){.size = sizeof(zoolet_how), __VA_ARGS__})
#define ZOOLET_CREATE(...) (&(const zoolet_create){.size = sizeof(zoolet_create), __VA_ARGS__})
#define ZOOLET_FEED(...) (&(const zoolet_feed){.size = sizeof(zoolet_feed), __VA_ARGS__})
#define ZOOLET_VERSION_NUMBER 1000
#define ZOOLET_ANY_VERSION -1
typedef struct zoolet_buffer zoolet_buffer;
typedef struct zoolet_client zoolet_client;
typedef struct zoolet_config zoolet_config;
typedef struct zoolet_dispatcher zoolet_dispatcher;
typedef struct zoolet_election zoolet_election;
typedef struct zoolet_ensemble zoolet_ensemble;
typedef struct zoolet_group zoolet_group;
typedef struct zoolet_held zoolet_held;
typedef struct zoolet_logger zoolet_logger;
typedef struct zoolet_multi zoolet_multi;
typedef struct zoolet_server zoolet_server;
typedef struct zoolet_session zoolet_session;
typedef struct zoolet_submission zoolet_submission;
typedef struct zoolet_subscription zoolet_subscription;
typedef struct zoolet_watch zoolet_watch;
typedef int32_t zoolet_status;
typedef struct zoolet_stat {
  uint64_t czxid;
  uint64_t mzxid;
  uint64_t pzxid;
  int64_t ctime;
  int64_t mtime;
  uint64_t ephemeral_owner;
  int32_t version;
  int32_t cversion;
  int32_t aversion;
  int32_t data_length;
  int32_t num_children;
} zoolet_stat;
typedef int32_t zoolet_perms;
typedef struct zoolet_acl {
  zoolet_perms perms;
  const char *scheme;
  const char *id;
} zoolet_acl;
typedef int32_t zoolet_event_kind;
typedef struct zoolet_event {
  size_t size;
  zoolet_event_kind kind;
  bool is_checkpoint;
  uint64_t zxid;
  const char *path;
  const void *data;
  size_t length;
  const struct zoolet_stat *stat;
} zoolet_event;
typedef struct zoolet_result {
  size_t size;
  zoolet_status status;
  bool found;
  const char *message;
  int64_t number;
  const char *path;
  const void *data;
  size_t length;
  struct zoolet_stat stat;
  size_t count;
  const char *const *names;
  const struct zoolet_acl *acl;
  const struct zoolet_result *const *items;
  const struct zoolet_event *event;
} zoolet_result;
typedef void (*zoolet_completion)(void *user_data, struct zoolet_result *result);
typedef void (*zoolet_destructor)(void *user_data);
typedef struct zoolet_how {
  size_t size;
  uint64_t timeout_ms;
  zoolet_completion done;
  void *user_data;
  zoolet_destructor destructor;
  struct zoolet_submission **submission;
} zoolet_how;
typedef struct zoolet_joiner {
  uint64_t id;
  const char *address;
} zoolet_joiner;
typedef int32_t zoolet_role;
typedef int32_t zoolet_digest_mode;
typedef int32_t zoolet_digest_hash;
typedef struct zoolet_member {
  size_t size;
  uint64_t id;
  uint16_t election_port;
  bool is_observer;
  const char *peer_address;
  const char *client_address;
} zoolet_member;
typedef struct zoolet_server_state {
  size_t size;
  uint64_t id;
  uint64_t leader;
  zoolet_role role;
  bool is_serving;
  bool votes;
  uint64_t zxid;
  uint64_t digest;
  zoolet_digest_mode digest_mode;
  zoolet_digest_hash digest_hash;
  uint64_t divergences;
  uint64_t repairs;
  zoolet_status failure;
  const char *failure_message;
  size_t member_count;
  const struct zoolet_member *const *members;
} zoolet_server_state;
typedef int32_t zoolet_server_event_kind;
typedef struct zoolet_server_event {
  size_t size;
  zoolet_server_event_kind kind;
  zoolet_role role;
  zoolet_status failure;
  uint64_t leader;
  uint64_t zxid;
  const char *description;
} zoolet_server_event;
typedef void (*zoolet_server_callback)(void *user_data, const struct zoolet_server_event *event);
typedef int32_t zoolet_state;
typedef void (*zoolet_state_callback)(void *user_data, zoolet_state state);
typedef int32_t zoolet_create_mode;
typedef struct zoolet_create {
  size_t size;
  zoolet_create_mode mode;
  int32_t parents;
  uint64_t ttl_ms;
  const struct zoolet_acl *acl;
  size_t acl_count;
} zoolet_create;
typedef zoolet_status (*zoolet_change)(void *user_data,
                                       const void *old,
                                       size_t length,
                                       struct zoolet_buffer *buffer);
typedef int32_t zoolet_read_kind;
typedef struct zoolet_read {
  zoolet_read_kind kind;
  const char *path;
} zoolet_read;
typedef int32_t zoolet_feed_start;
typedef struct zoolet_feed {
  size_t size;
  int32_t recursive;
  zoolet_feed_start start;
  uint64_t zxid;
} zoolet_feed;
typedef void (*zoolet_event_callback)(void *user_data, const struct zoolet_event *event);
typedef int32_t zoolet_watch_mode;
typedef uint32_t zoolet_lock_flags;
typedef int32_t zoolet_log_level;
typedef void (*zoolet_log_callback)(void *user_data, zoolet_log_level level, const char *message);
typedef struct zoolet_setting {
  const char *key;
  const char *value;
} zoolet_setting;
#define ZOOLET_OK 0
#define ZOOLET_SYSTEM_ERROR -1
#define ZOOLET_RUNTIME_INCONSISTENCY -2
#define ZOOLET_DATA_INCONSISTENCY -3
#define ZOOLET_CONNECTION_LOSS -4
#define ZOOLET_MARSHALLING_ERROR -5
#define ZOOLET_UNIMPLEMENTED -6
#define ZOOLET_OPERATION_TIMEOUT -7
#define ZOOLET_BAD_ARGUMENTS -8
#define ZOOLET_UNKNOWN_SESSION -12
#define ZOOLET_NEW_CONFIG_NO_QUORUM -13
#define ZOOLET_RECONFIG_IN_PROGRESS -14
#define ZOOLET_NO_NODE -101
#define ZOOLET_NO_AUTH -102
#define ZOOLET_BAD_VERSION -103
#define ZOOLET_NO_CHILDREN_FOR_EPHEMERALS -108
#define ZOOLET_NODE_EXISTS -110
#define ZOOLET_NOT_EMPTY -111
#define ZOOLET_SESSION_EXPIRED -112
#define ZOOLET_INVALID_ACL -114
#define ZOOLET_AUTH_FAILED -115
#define ZOOLET_SESSION_MOVED -118
#define ZOOLET_NOT_READ_ONLY -119
#define ZOOLET_EPHEMERAL_ON_LOCAL_SESSION -120
#define ZOOLET_NO_WATCHER -121
#define ZOOLET_RECONFIG_DISABLED -123
#define ZOOLET_AUTH_REQUIRED -124
#define ZOOLET_QUOTA_EXCEEDED -125
#define ZOOLET_THROTTLED -127
#define ZOOLET_BAD_CONFIG -1001
#define ZOOLET_DIRECTORY_LOCKED -1002
#define ZOOLET_CANNOT_LISTEN -1003
#define ZOOLET_STORAGE -1004
#define ZOOLET_CORRUPT -1005
#define ZOOLET_NO_LEADER -1006
#define ZOOLET_CLOSED -1007
#define ZOOLET_CANCELLED -1008
#define ZOOLET_ROLE_LOOKING 0
#define ZOOLET_ROLE_STANDALONE 1
#define ZOOLET_ROLE_LEADER 2
#define ZOOLET_ROLE_FOLLOWER 3
#define ZOOLET_ROLE_OBSERVER 4
#define ZOOLET_ROLE_STOPPED 5
#define ZOOLET_ROLE_REPAIRING 6
#define ZOOLET_DIGEST_REALTIME 0
#define ZOOLET_DIGEST_ONLINE 1
#define ZOOLET_DIGEST_OFF 2
#define ZOOLET_HASH_XXH3 0
#define ZOOLET_HASH_CRC32 1
#define ZOOLET_HASH_SHA256 2
#define ZOOLET_SERVER_ROLE_CHANGED 1
#define ZOOLET_SERVER_DIVERGED 2
#define ZOOLET_SERVER_REPAIRED 3
#define ZOOLET_SERVER_FAILED 4
#define ZOOLET_SERVER_GAVE_UP 5
#define ZOOLET_STATE_CONNECTED 1
#define ZOOLET_STATE_SUSPENDED 2
#define ZOOLET_STATE_EXPIRED 3
#define ZOOLET_STATE_CLOSED 4
#define ZOOLET_PERSISTENT 0
#define ZOOLET_EPHEMERAL 1
#define ZOOLET_PERSISTENT_SEQUENTIAL 2
#define ZOOLET_EPHEMERAL_SEQUENTIAL 3
#define ZOOLET_CONTAINER 4
#define ZOOLET_TTL 5
#define ZOOLET_TTL_SEQUENTIAL 6
#define ZOOLET_READ_DATA 1
#define ZOOLET_READ_CHILDREN 2
#define ZOOLET_PERM_READ 1
#define ZOOLET_PERM_WRITE 2
#define ZOOLET_PERM_CREATE 4
#define ZOOLET_PERM_DELETE 8
#define ZOOLET_PERM_ADMIN 16
#define ZOOLET_PERM_ALL 31
#define ZOOLET_EVENT_CREATED 1
#define ZOOLET_EVENT_DELETED 2
#define ZOOLET_EVENT_CHANGED 3
#define ZOOLET_EVENT_CHILDREN_CHANGED 4
#define ZOOLET_EVENT_ACL_CHANGED 5
#define ZOOLET_EVENT_RESET 6
#define ZOOLET_EVENT_PRESENT 7
#define ZOOLET_EVENT_LISTED 8
#define ZOOLET_EVENT_MISSED 9
#define ZOOLET_EVENT_ENDED 10
#define ZOOLET_FROM_NOW 0
#define ZOOLET_FROM_STATE 1
#define ZOOLET_FROM_ZXID 2
#define ZOOLET_WATCH_PERSISTENT 0
#define ZOOLET_WATCH_RECURSIVE 1
#define ZOOLET_LOCK_READ 1
#define ZOOLET_LOCK_WRITE 2
#define ZOOLET_LOCK_TEMPORARY 4
#define ZOOLET_LOG_DEBUG 1
#define ZOOLET_LOG_INFO 2
#define ZOOLET_LOG_WARNING 3
#define ZOOLET_LOG_ERROR 4
#ifdef __cplusplus
extern "C" {
#endif // __cplusplus
const char *zoolet_version(void);
uint32_t zoolet_version_number(void);
const char *zoolet_last_error(void);
int64_t zoolet_last_failed_part(void);
const char *zoolet_status_text(zoolet_status status);
bool zoolet_status_is_outcome_unknown(zoolet_status status);
void zoolet_result_free(struct zoolet_result *result);
struct zoolet_result *zoolet_result_keep(struct zoolet_result *result);
struct zoolet_session *zoolet_result_take_session(struct zoolet_result *result);
struct zoolet_watch *zoolet_result_take_watch(struct zoolet_result *result);
struct zoolet_subscription *zoolet_result_take_subscription(struct zoolet_result *result);
struct zoolet_held *zoolet_result_take_held(struct zoolet_result *result);
zoolet_status zoolet_submission_cancel(const struct zoolet_submission *submission);
void zoolet_submission_free(struct zoolet_submission *submission);
zoolet_status zoolet_config_new(const char *directory, struct zoolet_config **out);
zoolet_status zoolet_config_in_memory(struct zoolet_config **out);
zoolet_status zoolet_config_from_file(const char *file, struct zoolet_config **out);
zoolet_status zoolet_config_set(struct zoolet_config *config, const char *key, const char *value);
zoolet_status zoolet_config_set_logger(struct zoolet_config *config,
                                       const struct zoolet_logger *logger);
void zoolet_config_free(struct zoolet_config *config);
zoolet_status zoolet_server_open(const struct zoolet_config *config, struct zoolet_server **out);
zoolet_status zoolet_server_session(const struct zoolet_server *server,
                                    uint64_t session_timeout_ms,
                                    const struct zoolet_how *how,
                                    struct zoolet_session **out);
const char *zoolet_server_client_address(const struct zoolet_server *server);
const char *zoolet_server_secure_client_address(const struct zoolet_server *server);
const char *zoolet_server_warnings(const struct zoolet_server *server);
zoolet_status zoolet_server_use_dispatcher(const struct zoolet_server *server,
                                           const struct zoolet_dispatcher *dispatcher);
zoolet_status zoolet_server_reconfigure(const struct zoolet_server *server,
                                        const struct zoolet_joiner *joining,
                                        size_t joining_count,
                                        const uint64_t *leaving,
                                        size_t leaving_count);
zoolet_status zoolet_server_expire_session(const struct zoolet_server *server, uint64_t session_id);
zoolet_status zoolet_server_recover(const struct zoolet_config *config, uint64_t *zxid);
zoolet_status zoolet_server_close(const struct zoolet_server *server);
void zoolet_server_free(struct zoolet_server *server);
zoolet_status zoolet_server_status(const struct zoolet_server *server,
                                   struct zoolet_server_state **out);
void zoolet_server_state_free(struct zoolet_server_state *state);
zoolet_status zoolet_server_on_event(const struct zoolet_server *server,
                                     zoolet_server_callback callback,
                                     void *user_data,
                                     zoolet_destructor destructor,
                                     struct zoolet_watch **watch);
zoolet_status zoolet_client_new(const char *hosts, struct zoolet_client **out);
zoolet_status zoolet_client_set(struct zoolet_client *client, const char *key, const char *value);
zoolet_status zoolet_client_add_auth(struct zoolet_client *client,
                                     const char *scheme,
                                     const void *data,
                                     size_t length);
zoolet_status zoolet_client_set_logger(struct zoolet_client *client,
                                       const struct zoolet_logger *logger);
zoolet_status zoolet_client_use_dispatcher(struct zoolet_client *client,
                                           const struct zoolet_dispatcher *dispatcher);
zoolet_status zoolet_client_connect(const struct zoolet_client *client,
                                    uint64_t session_timeout_ms,
                                    const struct zoolet_how *how,
                                    struct zoolet_session **out);
void zoolet_client_free(struct zoolet_client *client);
uint64_t zoolet_session_id(const struct zoolet_session *session);
uint64_t zoolet_session_timeout_ms(const struct zoolet_session *session);
zoolet_state zoolet_session_state(const struct zoolet_session *session);
zoolet_status zoolet_session_on_state(const struct zoolet_session *session,
                                      zoolet_state_callback callback,
                                      void *user_data,
                                      zoolet_destructor destructor,
                                      struct zoolet_watch **watch);
zoolet_status zoolet_session_connected(const struct zoolet_session *session,
                                       const struct zoolet_how *how);
zoolet_status zoolet_session_with_dispatcher(const struct zoolet_session *session,
                                             const struct zoolet_dispatcher *dispatcher,
                                             struct zoolet_session **out);
zoolet_status zoolet_session_end(const struct zoolet_session *session,
                                 const struct zoolet_how *how);
zoolet_status zoolet_session_close(const struct zoolet_session *session);
void zoolet_session_free(struct zoolet_session *session);
zoolet_status zoolet_session_get(const struct zoolet_session *session,
                                 const char *path,
                                 const struct zoolet_how *how,
                                 struct zoolet_result **out);
zoolet_status zoolet_session_get_shared(const struct zoolet_session *session,
                                        const char *path,
                                        const struct zoolet_how *how,
                                        struct zoolet_result **out);
zoolet_status zoolet_session_exists(const struct zoolet_session *session,
                                    const char *path,
                                    const struct zoolet_how *how,
                                    bool *found,
                                    struct zoolet_stat *stat);
zoolet_status zoolet_session_children(const struct zoolet_session *session,
                                      const char *path,
                                      const struct zoolet_how *how,
                                      struct zoolet_result **out);
zoolet_status zoolet_session_count_descendants(const struct zoolet_session *session,
                                               const char *path,
                                               const struct zoolet_how *how,
                                               int64_t *number);
zoolet_status zoolet_session_ephemerals(const struct zoolet_session *session,
                                        const char *prefix,
                                        const struct zoolet_how *how,
                                        struct zoolet_result **out);
zoolet_status zoolet_session_walk(const struct zoolet_session *session,
                                  const char *path,
                                  const struct zoolet_how *how,
                                  struct zoolet_result **out);
zoolet_status zoolet_session_sync(const struct zoolet_session *session,
                                  const struct zoolet_how *how);
zoolet_status zoolet_session_create(const struct zoolet_session *session,
                                    const char *path,
                                    const void *data,
                                    size_t length,
                                    const struct zoolet_create *create,
                                    const struct zoolet_how *how,
                                    struct zoolet_result **out);
zoolet_status zoolet_session_ensure_path(const struct zoolet_session *session,
                                         const char *path,
                                         const struct zoolet_how *how);
zoolet_status zoolet_session_set(const struct zoolet_session *session,
                                 const char *path,
                                 const void *data,
                                 size_t length,
                                 int32_t version,
                                 const struct zoolet_how *how,
                                 struct zoolet_stat *stat);
zoolet_status zoolet_session_update(const struct zoolet_session *session,
                                    const char *path,
                                    zoolet_change change,
                                    void *user_data,
                                    zoolet_destructor destructor,
                                    const struct zoolet_how *how,
                                    struct zoolet_result **out);
zoolet_status zoolet_buffer_append(struct zoolet_buffer *buffer, const void *data, size_t length);
zoolet_status zoolet_session_delete(const struct zoolet_session *session,
                                    const char *path,
                                    int32_t version,
                                    const struct zoolet_how *how);
zoolet_status zoolet_session_delete_all(const struct zoolet_session *session,
                                        const char *path,
                                        const struct zoolet_how *how,
                                        int64_t *number);
zoolet_status zoolet_session_reconfigure(const struct zoolet_session *session,
                                         const struct zoolet_joiner *joining,
                                         size_t joining_count,
                                         const uint64_t *leaving,
                                         size_t leaving_count,
                                         int64_t from_version,
                                         const struct zoolet_how *how,
                                         struct zoolet_result **out);
zoolet_status zoolet_multi_new(struct zoolet_multi **out);
zoolet_status zoolet_multi_create(struct zoolet_multi *multi,
                                  const char *path,
                                  const void *data,
                                  size_t length,
                                  const struct zoolet_create *create);
zoolet_status zoolet_multi_set(struct zoolet_multi *multi,
                               const char *path,
                               const void *data,
                               size_t length,
                               int32_t version);
zoolet_status zoolet_multi_delete(struct zoolet_multi *multi, const char *path, int32_t version);
zoolet_status zoolet_multi_check(struct zoolet_multi *multi, const char *path, int32_t version);
void zoolet_multi_free(struct zoolet_multi *multi);
zoolet_status zoolet_session_multi(const struct zoolet_session *session,
                                   const struct zoolet_multi *multi,
                                   const struct zoolet_how *how,
                                   struct zoolet_result **out);
zoolet_status zoolet_session_multi_read(const struct zoolet_session *session,
                                        const struct zoolet_read *reads,
                                        size_t count,
                                        const struct zoolet_how *how,
                                        struct zoolet_result **out);
zoolet_status zoolet_acl_digest(zoolet_perms perms,
                                const char *user,
                                const char *password,
                                struct zoolet_result **out);
zoolet_status zoolet_session_get_acl(const struct zoolet_session *session,
                                     const char *path,
                                     const struct zoolet_how *how,
                                     struct zoolet_result **out);
zoolet_status zoolet_session_set_acl(const struct zoolet_session *session,
                                     const char *path,
                                     const struct zoolet_acl *acl,
                                     size_t count,
                                     int32_t aversion,
                                     const struct zoolet_how *how,
                                     struct zoolet_stat *stat);
zoolet_status zoolet_session_add_auth(const struct zoolet_session *session,
                                      const char *scheme,
                                      const void *data,
                                      size_t length,
                                      const struct zoolet_how *how);
zoolet_status zoolet_session_who_am_i(const struct zoolet_session *session,
                                      const struct zoolet_how *how,
                                      struct zoolet_result **out);
zoolet_status zoolet_session_default_acl(const struct zoolet_session *session,
                                         struct zoolet_result **out);
zoolet_status zoolet_session_with_default_acl(const struct zoolet_session *session,
                                              const struct zoolet_acl *acl,
                                              size_t count,
                                              struct zoolet_session **out);
zoolet_status zoolet_session_watch(const struct zoolet_session *session,
                                   const char *path,
                                   const struct zoolet_feed *feed,
                                   zoolet_event_callback callback,
                                   void *user_data,
                                   zoolet_destructor destructor,
                                   const struct zoolet_how *how,
                                   struct zoolet_watch **watch);
zoolet_status zoolet_session_subscribe(const struct zoolet_session *session,
                                       const char *path,
                                       const struct zoolet_feed *feed,
                                       const struct zoolet_how *how,
                                       struct zoolet_subscription **out);
zoolet_status zoolet_subscription_receive(const struct zoolet_subscription *subscription,
                                          const struct zoolet_how *how,
                                          struct zoolet_result **out);
zoolet_status zoolet_subscription_cancel(const struct zoolet_subscription *subscription);
void zoolet_subscription_free(struct zoolet_subscription *subscription);
zoolet_status zoolet_session_get_and_watch(const struct zoolet_session *session,
                                           const char *path,
                                           zoolet_event_callback callback,
                                           void *user_data,
                                           zoolet_destructor destructor,
                                           const struct zoolet_how *how,
                                           struct zoolet_result **out);
zoolet_status zoolet_session_exists_and_watch(const struct zoolet_session *session,
                                              const char *path,
                                              zoolet_event_callback callback,
                                              void *user_data,
                                              zoolet_destructor destructor,
                                              const struct zoolet_how *how,
                                              struct zoolet_result **out);
zoolet_status zoolet_session_children_and_watch(const struct zoolet_session *session,
                                                const char *path,
                                                zoolet_event_callback callback,
                                                void *user_data,
                                                zoolet_destructor destructor,
                                                const struct zoolet_how *how,
                                                struct zoolet_result **out);
zoolet_status zoolet_session_add_watch(const struct zoolet_session *session,
                                       const char *path,
                                       zoolet_watch_mode mode,
                                       zoolet_event_callback callback,
                                       void *user_data,
                                       zoolet_destructor destructor,
                                       const struct zoolet_how *how,
                                       struct zoolet_watch **watch);
zoolet_status zoolet_watch_cancel(const struct zoolet_watch *watch);
void zoolet_watch_free(struct zoolet_watch *watch);
zoolet_status zoolet_lock_acquire(const struct zoolet_session *session,
                                  const char *path,
                                  zoolet_lock_flags flags,
                                  const void *data,
                                  size_t length,
                                  const struct zoolet_how *how,
                                  struct zoolet_held **out);
zoolet_status zoolet_lock_try_acquire(const struct zoolet_session *session,
                                      const char *path,
                                      zoolet_lock_flags flags,
                                      const void *data,
                                      size_t length,
                                      const struct zoolet_how *how,
                                      struct zoolet_held **out);
zoolet_status zoolet_semaphore_acquire(const struct zoolet_session *session,
                                       const char *path,
                                       size_t permits,
                                       const void *data,
                                       size_t length,
                                       const struct zoolet_how *how,
                                       struct zoolet_held **out);
zoolet_status zoolet_semaphore_try_acquire(const struct zoolet_session *session,
                                           const char *path,
                                           size_t permits,
                                           const void *data,
                                           size_t length,
                                           const struct zoolet_how *how,
                                           struct zoolet_held **out);
const char *zoolet_held_path(const struct zoolet_held *held);
uint64_t zoolet_held_token(const struct zoolet_held *held);
bool zoolet_held_is_held(const struct zoolet_held *held);
zoolet_status zoolet_held_lost(const struct zoolet_held *held, const struct zoolet_how *how);
zoolet_status zoolet_held_release(const struct zoolet_held *held, const struct zoolet_how *how);
void zoolet_held_free(struct zoolet_held *held);
zoolet_status zoolet_election_new(const struct zoolet_session *session,
                                  const char *path,
                                  struct zoolet_election **out);
zoolet_status zoolet_election_campaign(const struct zoolet_election *election,
                                       const void *data,
                                       size_t length,
                                       const struct zoolet_how *how,
                                       struct zoolet_held **out);
zoolet_status zoolet_election_leader(const struct zoolet_election *election,
                                     const struct zoolet_how *how,
                                     struct zoolet_result **out);
zoolet_status zoolet_election_changed(const struct zoolet_election *election,
                                      const struct zoolet_how *how,
                                      struct zoolet_result **out);
void zoolet_election_free(struct zoolet_election *election);
zoolet_status zoolet_group_new(const struct zoolet_session *session,
                               const char *path,
                               struct zoolet_group **out);
zoolet_status zoolet_group_join(const struct zoolet_group *group,
                                const void *data,
                                size_t length,
                                const struct zoolet_how *how,
                                struct zoolet_held **out);
zoolet_status zoolet_group_members(const struct zoolet_group *group,
                                   const struct zoolet_how *how,
                                   struct zoolet_result **out);
zoolet_status zoolet_group_changed(const struct zoolet_group *group,
                                   const struct zoolet_how *how,
                                   struct zoolet_result **out);
void zoolet_group_free(struct zoolet_group *group);
zoolet_status zoolet_barrier_raise(const struct zoolet_session *session,
                                   const char *path,
                                   const struct zoolet_how *how);
zoolet_status zoolet_barrier_lower(const struct zoolet_session *session,
                                   const char *path,
                                   const struct zoolet_how *how);
zoolet_status zoolet_barrier_pass(const struct zoolet_session *session,
                                  const char *path,
                                  const struct zoolet_how *how);
zoolet_status zoolet_rendezvous_meet(const struct zoolet_session *session,
                                     const char *path,
                                     size_t parties,
                                     const struct zoolet_how *how);
zoolet_status zoolet_counter_get(const struct zoolet_session *session,
                                 const char *path,
                                 const struct zoolet_how *how,
                                 int64_t *number);
zoolet_status zoolet_counter_add(const struct zoolet_session *session,
                                 const char *path,
                                 int64_t amount,
                                 const struct zoolet_how *how,
                                 int64_t *number);
zoolet_status zoolet_dispatcher_new(struct zoolet_dispatcher **out);
zoolet_status zoolet_dispatcher_manual(struct zoolet_dispatcher **out);
zoolet_status zoolet_dispatcher_descriptor(const struct zoolet_dispatcher *dispatcher, int *out);
zoolet_status zoolet_dispatcher_wait(const struct zoolet_dispatcher *dispatcher);
zoolet_status zoolet_dispatcher_run_pending(const struct zoolet_dispatcher *dispatcher);
bool zoolet_dispatcher_is_current(const struct zoolet_dispatcher *dispatcher);
zoolet_status zoolet_dispatcher_flush(const struct zoolet_dispatcher *dispatcher);
zoolet_status zoolet_dispatcher_close(const struct zoolet_dispatcher *dispatcher);
void zoolet_dispatcher_free(struct zoolet_dispatcher *dispatcher);
zoolet_status zoolet_logger_new(const struct zoolet_dispatcher *dispatcher,
                                zoolet_log_level least,
                                zoolet_log_callback callback,
                                void *user_data,
                                zoolet_destructor destructor,
                                struct zoolet_logger **out);
void zoolet_logger_free(struct zoolet_logger *logger);
zoolet_status zoolet_ensemble_start(size_t size,
                                    const struct zoolet_setting *settings,
                                    size_t settings_count,
                                    const struct zoolet_logger *logger,
                                    struct zoolet_ensemble **out);
const char *zoolet_ensemble_hosts(const struct zoolet_ensemble *ensemble);
const char *zoolet_ensemble_address(const struct zoolet_ensemble *ensemble, uint64_t id);
zoolet_status zoolet_ensemble_server(const struct zoolet_ensemble *ensemble,
                                     uint64_t id,
                                     struct zoolet_server **out);
zoolet_status zoolet_ensemble_leader(const struct zoolet_ensemble *ensemble, uint64_t *id);
zoolet_status zoolet_ensemble_stop(const struct zoolet_ensemble *ensemble, uint64_t id);
zoolet_status zoolet_ensemble_restart(const struct zoolet_ensemble *ensemble, uint64_t id);
zoolet_status zoolet_ensemble_partition(const struct zoolet_ensemble *ensemble,
                                        const uint64_t *apart,
                                        size_t count);
zoolet_status zoolet_ensemble_heal(const struct zoolet_ensemble *ensemble);
zoolet_status zoolet_ensemble_expire_session(const struct zoolet_ensemble *ensemble,
                                             uint64_t session_id);
void zoolet_ensemble_free(struct zoolet_ensemble *ensemble);
#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
#endif  /* ZOOLET_H */
