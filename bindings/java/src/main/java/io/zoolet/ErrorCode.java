package io.zoolet;

import java.util.function.Function;

/** What went wrong. Numbers above -1000 are ZooKeeper's, and the rest Zoolet's own. */
public enum ErrorCode {
  /** Internal error. */
  SYSTEM_ERROR(-1, ZooletException.SystemErrorException::new),
  /** Not attempted, because an earlier part of the multi failed. */
  RUNTIME_INCONSISTENCY(-2, ZooletException.RuntimeInconsistencyException::new),
  /** This replica's data differs from the leader's. */
  DATA_INCONSISTENCY(-3, ZooletException.DataInconsistencyException::new),
  /** Contact with the ensemble was lost; a write may or may not have happened. */
  CONNECTION_LOSS(-4, ZooletException.ConnectionLossException::new),
  /** Malformed request. */
  MARSHALLING_ERROR(-5, ZooletException.MarshallingErrorException::new),
  /** Operation not supported. */
  UNIMPLEMENTED(-6, ZooletException.UnimplementedException::new),
  /** Timed out; a write may or may not have happened. */
  OPERATION_TIMEOUT(-7, ZooletException.OperationTimeoutException::new),
  /** Invalid argument. */
  BAD_ARGUMENTS(-8, ZooletException.BadArgumentsException::new),
  /** The server does not know this session. */
  UNKNOWN_SESSION(-12, ZooletException.UnknownSessionException::new),
  /** Too few voters of the new membership are connected and up to date. */
  NEW_CONFIG_NO_QUORUM(-13, ZooletException.NewConfigNoQuorumException::new),
  /** Another change of membership is in progress. */
  RECONFIG_IN_PROGRESS(-14, ZooletException.ReconfigInProgressException::new),
  /** No such znode. */
  NO_NODE(-101, ZooletException.NoNodeException::new),
  /** Not permitted by the ACL. */
  NO_AUTH(-102, ZooletException.NoAuthException::new),
  /** Version does not match. */
  BAD_VERSION(-103, ZooletException.BadVersionException::new),
  /** An ephemeral znode cannot have children. */
  NO_CHILDREN_FOR_EPHEMERALS(-108, ZooletException.NoChildrenForEphemeralsException::new),
  /** Znode already exists. */
  NODE_EXISTS(-110, ZooletException.NodeExistsException::new),
  /** Znode has children. */
  NOT_EMPTY(-111, ZooletException.NotEmptyException::new),
  /** Session expired. */
  SESSION_EXPIRED(-112, ZooletException.SessionExpiredException::new),
  /** Invalid ACL. */
  INVALID_ACL(-114, ZooletException.InvalidAclException::new),
  /** Authentication failed. */
  AUTH_FAILED(-115, ZooletException.AuthFailedException::new),
  /** The session has moved to another server; nothing was done. */
  SESSION_MOVED(-118, ZooletException.SessionMovedException::new),
  /** This server is read-only. */
  NOT_READ_ONLY(-119, ZooletException.NotReadOnlyException::new),
  /** A local session of Apache ZooKeeper cannot own a znode. */
  EPHEMERAL_ON_LOCAL_SESSION(-120, ZooletException.EphemeralOnLocalSessionException::new),
  /** No such watch. */
  NO_WATCHER(-121, ZooletException.NoWatcherException::new),
  /** Reconfiguration is disabled. */
  RECONFIG_DISABLED(-123, ZooletException.ReconfigDisabledException::new),
  /** The server requires authentication. */
  AUTH_REQUIRED(-124, ZooletException.AuthRequiredException::new),
  /** A limit was exceeded. */
  QUOTA_EXCEEDED(-125, ZooletException.QuotaExceededException::new),
  /** The server is overloaded; nothing was done. */
  THROTTLED(-127, ZooletException.ThrottledException::new),
  /** Invalid configuration. */
  BAD_CONFIG(-1001, ZooletException.BadConfigException::new),
  /** Data directory is in use. */
  DIRECTORY_LOCKED(-1002, ZooletException.DirectoryLockedException::new),
  /** Cannot listen on the address. */
  CANNOT_LISTEN(-1003, ZooletException.CannotListenException::new),
  /** Disk operation failed. */
  STORAGE(-1004, ZooletException.StorageException::new),
  /** Stored data is damaged. */
  CORRUPT(-1005, ZooletException.CorruptException::new),
  /** No leader could be reached; nothing was done. */
  NO_LEADER(-1006, ZooletException.NoLeaderException::new),
  /** Closed; nothing was done. */
  CLOSED(-1007, ZooletException.ClosedException::new),
  /** Cancelled; a write may or may not have happened. */
  CANCELLED(-1008, ZooletException.CancelledException::new);

  private final int number;
  private final Function<String, ZooletException> exception;

  ErrorCode(int number, Function<String, ZooletException> exception) {
    this.number = number;
    this.exception = exception;
  }

  /** The number, which is the same in every language. */
  public int number() {
    return number;
  }

  ZooletException exception(String message) {
    return exception.apply(message);
  }

  static ErrorCode of(int number) {
    for (ErrorCode code : values()) {
      if (code.number == number) {
        return code;
      }
    }
    return SYSTEM_ERROR;
  }
}
