package io.zoolet;

import java.util.OptionalInt;

/**
 * A failure of a call or of a server. Each {@link ErrorCode} has a subclass here, to catch.
 *
 * <p>A call on something that is closed throws {@link IllegalStateException}, with a {@link
 * ClosedException} as its cause.
 */
public abstract sealed class ZooletException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What went wrong. */
  private final ErrorCode code;

  /** Which part of a multi failed, or -1. */
  private int failedPart = -1;

  /** Whether a write may have happened. */
  private boolean isOutcomeUnknown;

  private ZooletException(ErrorCode code, String message) {
    super(message);
    this.code = code;
  }

  static ZooletException read(Reply reply) {
    ZooletException error = ErrorCode.of(reply.integer()).exception(reply.text());
    error.failedPart = reply.flag() ? (int) reply.number() : -1;
    error.isOutcomeUnknown = reply.flag();
    return error;
  }

  /** What went wrong. The message names the path, setting, file or limit concerned. */
  public ErrorCode code() {
    return code;
  }

  /** Which operation of a {@linkplain Session#multi multi} failed, counting from 0. */
  public OptionalInt failedPart() {
    return failedPart < 0 ? OptionalInt.empty() : OptionalInt.of(failedPart);
  }

  /** Whether a write that failed with this may have happened all the same. If not, it did not. */
  public boolean isOutcomeUnknown() {
    return isOutcomeUnknown;
  }

  /** Internal error. */
  public static final class SystemErrorException extends ZooletException {
    private static final long serialVersionUID = 1;

    SystemErrorException(String message) {
      super(ErrorCode.SYSTEM_ERROR, message);
    }
  }

  /** Not attempted, because an earlier part of the multi failed. */
  public static final class RuntimeInconsistencyException extends ZooletException {
    private static final long serialVersionUID = 1;

    RuntimeInconsistencyException(String message) {
      super(ErrorCode.RUNTIME_INCONSISTENCY, message);
    }
  }

  /** This replica's data differs from the leader's. */
  public static final class DataInconsistencyException extends ZooletException {
    private static final long serialVersionUID = 1;

    DataInconsistencyException(String message) {
      super(ErrorCode.DATA_INCONSISTENCY, message);
    }
  }

  /** Contact with the ensemble was lost; a write may or may not have happened. */
  public static final class ConnectionLossException extends ZooletException {
    private static final long serialVersionUID = 1;

    ConnectionLossException(String message) {
      super(ErrorCode.CONNECTION_LOSS, message);
    }
  }

  /** Malformed request. */
  public static final class MarshallingErrorException extends ZooletException {
    private static final long serialVersionUID = 1;

    MarshallingErrorException(String message) {
      super(ErrorCode.MARSHALLING_ERROR, message);
    }
  }

  /** Operation not supported. */
  public static final class UnimplementedException extends ZooletException {
    private static final long serialVersionUID = 1;

    UnimplementedException(String message) {
      super(ErrorCode.UNIMPLEMENTED, message);
    }
  }

  /** Timed out; a write may or may not have happened. */
  public static final class OperationTimeoutException extends ZooletException {
    private static final long serialVersionUID = 1;

    OperationTimeoutException(String message) {
      super(ErrorCode.OPERATION_TIMEOUT, message);
    }
  }

  /** Invalid argument. */
  public static final class BadArgumentsException extends ZooletException {
    private static final long serialVersionUID = 1;

    BadArgumentsException(String message) {
      super(ErrorCode.BAD_ARGUMENTS, message);
    }
  }

  /** The server does not know this session. */
  public static final class UnknownSessionException extends ZooletException {
    private static final long serialVersionUID = 1;

    UnknownSessionException(String message) {
      super(ErrorCode.UNKNOWN_SESSION, message);
    }
  }

  /** Too few voters of the new membership are connected and up to date. */
  public static final class NewConfigNoQuorumException extends ZooletException {
    private static final long serialVersionUID = 1;

    NewConfigNoQuorumException(String message) {
      super(ErrorCode.NEW_CONFIG_NO_QUORUM, message);
    }
  }

  /** Another change of membership is in progress. */
  public static final class ReconfigInProgressException extends ZooletException {
    private static final long serialVersionUID = 1;

    ReconfigInProgressException(String message) {
      super(ErrorCode.RECONFIG_IN_PROGRESS, message);
    }
  }

  /** No such znode. */
  public static final class NoNodeException extends ZooletException {
    private static final long serialVersionUID = 1;

    NoNodeException(String message) {
      super(ErrorCode.NO_NODE, message);
    }
  }

  /** Not permitted by the ACL. */
  public static final class NoAuthException extends ZooletException {
    private static final long serialVersionUID = 1;

    NoAuthException(String message) {
      super(ErrorCode.NO_AUTH, message);
    }
  }

  /** Version does not match. */
  public static final class BadVersionException extends ZooletException {
    private static final long serialVersionUID = 1;

    BadVersionException(String message) {
      super(ErrorCode.BAD_VERSION, message);
    }
  }

  /** An ephemeral znode cannot have children. */
  public static final class NoChildrenForEphemeralsException extends ZooletException {
    private static final long serialVersionUID = 1;

    NoChildrenForEphemeralsException(String message) {
      super(ErrorCode.NO_CHILDREN_FOR_EPHEMERALS, message);
    }
  }

  /** Znode already exists. */
  public static final class NodeExistsException extends ZooletException {
    private static final long serialVersionUID = 1;

    NodeExistsException(String message) {
      super(ErrorCode.NODE_EXISTS, message);
    }
  }

  /** Znode has children. */
  public static final class NotEmptyException extends ZooletException {
    private static final long serialVersionUID = 1;

    NotEmptyException(String message) {
      super(ErrorCode.NOT_EMPTY, message);
    }
  }

  /** Session expired. */
  public static final class SessionExpiredException extends ZooletException {
    private static final long serialVersionUID = 1;

    SessionExpiredException(String message) {
      super(ErrorCode.SESSION_EXPIRED, message);
    }
  }

  /** Invalid ACL. */
  public static final class InvalidAclException extends ZooletException {
    private static final long serialVersionUID = 1;

    InvalidAclException(String message) {
      super(ErrorCode.INVALID_ACL, message);
    }
  }

  /** Authentication failed. */
  public static final class AuthFailedException extends ZooletException {
    private static final long serialVersionUID = 1;

    AuthFailedException(String message) {
      super(ErrorCode.AUTH_FAILED, message);
    }
  }

  /** The session has moved to another server; nothing was done. */
  public static final class SessionMovedException extends ZooletException {
    private static final long serialVersionUID = 1;

    SessionMovedException(String message) {
      super(ErrorCode.SESSION_MOVED, message);
    }
  }

  /** This server is read-only. */
  public static final class NotReadOnlyException extends ZooletException {
    private static final long serialVersionUID = 1;

    NotReadOnlyException(String message) {
      super(ErrorCode.NOT_READ_ONLY, message);
    }
  }

  /** A local session of Apache ZooKeeper cannot own a znode. */
  public static final class EphemeralOnLocalSessionException extends ZooletException {
    private static final long serialVersionUID = 1;

    EphemeralOnLocalSessionException(String message) {
      super(ErrorCode.EPHEMERAL_ON_LOCAL_SESSION, message);
    }
  }

  /** No such watch. */
  public static final class NoWatcherException extends ZooletException {
    private static final long serialVersionUID = 1;

    NoWatcherException(String message) {
      super(ErrorCode.NO_WATCHER, message);
    }
  }

  /** Reconfiguration is disabled. */
  public static final class ReconfigDisabledException extends ZooletException {
    private static final long serialVersionUID = 1;

    ReconfigDisabledException(String message) {
      super(ErrorCode.RECONFIG_DISABLED, message);
    }
  }

  /** The server requires authentication. */
  public static final class AuthRequiredException extends ZooletException {
    private static final long serialVersionUID = 1;

    AuthRequiredException(String message) {
      super(ErrorCode.AUTH_REQUIRED, message);
    }
  }

  /** A limit was exceeded. */
  public static final class QuotaExceededException extends ZooletException {
    private static final long serialVersionUID = 1;

    QuotaExceededException(String message) {
      super(ErrorCode.QUOTA_EXCEEDED, message);
    }
  }

  /** The server is overloaded; nothing was done. */
  public static final class ThrottledException extends ZooletException {
    private static final long serialVersionUID = 1;

    ThrottledException(String message) {
      super(ErrorCode.THROTTLED, message);
    }
  }

  /** Invalid configuration. */
  public static final class BadConfigException extends ZooletException {
    private static final long serialVersionUID = 1;

    BadConfigException(String message) {
      super(ErrorCode.BAD_CONFIG, message);
    }
  }

  /** Data directory is in use. */
  public static final class DirectoryLockedException extends ZooletException {
    private static final long serialVersionUID = 1;

    DirectoryLockedException(String message) {
      super(ErrorCode.DIRECTORY_LOCKED, message);
    }
  }

  /** Cannot listen on the address. */
  public static final class CannotListenException extends ZooletException {
    private static final long serialVersionUID = 1;

    CannotListenException(String message) {
      super(ErrorCode.CANNOT_LISTEN, message);
    }
  }

  /** Disk operation failed. */
  public static final class StorageException extends ZooletException {
    private static final long serialVersionUID = 1;

    StorageException(String message) {
      super(ErrorCode.STORAGE, message);
    }
  }

  /** Stored data is damaged. */
  public static final class CorruptException extends ZooletException {
    private static final long serialVersionUID = 1;

    CorruptException(String message) {
      super(ErrorCode.CORRUPT, message);
    }
  }

  /** No leader could be reached; nothing was done. */
  public static final class NoLeaderException extends ZooletException {
    private static final long serialVersionUID = 1;

    NoLeaderException(String message) {
      super(ErrorCode.NO_LEADER, message);
    }
  }

  /** Closed; nothing was done. */
  public static final class ClosedException extends ZooletException {
    private static final long serialVersionUID = 1;

    ClosedException(String message) {
      super(ErrorCode.CLOSED, message);
    }
  }

  /** Cancelled; a write may or may not have happened. */
  public static final class CancelledException extends ZooletException {
    private static final long serialVersionUID = 1;

    CancelledException(String message) {
      super(ErrorCode.CANCELLED, message);
    }
  }
}
