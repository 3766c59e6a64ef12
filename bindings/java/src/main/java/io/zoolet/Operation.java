package io.zoolet;

/** What the native library can be asked for. Its {@code operation.rs} has the same names. */
enum Operation {
  RESUME,
  CANCEL_CALL,
  NEW_DISPATCHER,
  DIGEST_ACL,
  ERROR_CODES,
  AWAIT_CALLBACKS,
  RUN_CALLBACKS,
  FLUSH,
  CLOSE_DISPATCHER,
  NEW_LOGGER,
  CANCEL_LOGGER,
  CANCEL_LISTENER,
  CANCEL_WATCH,
  OPEN_SERVER,
  RECOVER,
  CONNECT(Kind.STEPS),
  OPEN_CLUSTER,
  OPEN_SESSION(Kind.STEPS),
  WARNINGS,
  STATUS,
  ON_EVENT,
  CLIENT_ADDRESS,
  RECONFIGURE_SERVER,
  EXPIRE_SESSION,
  CLOSE_SERVER,
  CLUSTER_HOSTS,
  CLUSTER_ADDRESS,
  CLUSTER_SERVER,
  CLUSTER_LEADER,
  CLUSTER_STOP,
  CLUSTER_RESTART,
  CLUSTER_PARTITION,
  CLUSTER_EXPIRE,
  CLOSE_CLUSTER,
  STATE,
  IS_CONNECTED,
  CONNECTED(Kind.STEPS),
  ON_STATE,
  WITH_DEFAULT_ACL,
  DEFAULT_ACL,
  ADD_AUTH,
  CLOSE_SESSION,
  BEGIN_CLOSING,
  GET(Kind.READ),
  EXISTS(Kind.READ),
  CHILDREN(Kind.READ),
  CHILDREN_AND_STAT(Kind.READ),
  GET_ACL(Kind.READ),
  COUNT_DESCENDANTS(Kind.READ),
  EPHEMERALS,
  WHO_AM_I(Kind.READ),
  MULTI_READ(Kind.READ),
  SYNC,
  WALK(Kind.STEPS),
  CREATE,
  CREATE_WITH,
  CREATE_ALL(Kind.STEPS),
  ENSURE_PATH(Kind.STEPS),
  SET,
  UPDATE(Kind.STEPS),
  DELETE,
  DELETE_ALL(Kind.STEPS),
  SET_ACL,
  MULTI,
  RECONFIGURE,
  WATCH(Kind.WATCH),
  SUBSCRIBE(Kind.STEPS),
  GET_AND_WATCH(Kind.WATCH),
  EXISTS_AND_WATCH(Kind.WATCH),
  CHILDREN_AND_WATCH(Kind.WATCH),
  ADD_WATCH(Kind.WATCH),
  RECEIVE(Kind.STEPS),
  CANCEL_SUBSCRIPTION,
  LOCK(Kind.STEPS),
  TRY_LOCK(Kind.STEPS),
  TAKE_PERMIT(Kind.STEPS),
  TRY_TAKE_PERMIT(Kind.STEPS),
  RAISE_BARRIER(Kind.STEPS),
  LOWER_BARRIER(Kind.STEPS),
  PASS_BARRIER(Kind.STEPS),
  MEET(Kind.STEPS),
  GET_COUNTER(Kind.STEPS),
  ADD_TO_COUNTER(Kind.STEPS),
  NEW_ELECTION,
  NEW_GROUP,
  CAMPAIGN(Kind.STEPS),
  LEADER(Kind.STEPS),
  LEADER_CHANGED(Kind.STEPS),
  JOIN(Kind.STEPS),
  MEMBERS(Kind.STEPS),
  MEMBERS_CHANGED(Kind.STEPS),
  IS_HELD,
  LOST(Kind.STEPS),
  RELEASE;

  enum Kind {
    /** Once begun, it happens whether or not anyone waits. */
    PLAIN,
    /** It is often answered at once, and then needs no other thread. */
    READ,
    /** It runs only while it is waited for, and can be cancelled. */
    STEPS,
    /** It sets a watch, which must be cancelled if nobody is left to be given it. */
    WATCH
  }

  final Kind kind;
  final int number = Native.numberOf(name());

  Operation() {
    this(Kind.PLAIN);
  }

  Operation(Kind kind) {
    this.kind = kind;
  }
}
