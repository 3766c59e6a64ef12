package io.zoolet;

/** Where a {@link Session} stands. */
public enum SessionState {
  // In the order of the native library's numbers, from 1.
  /** In touch with the ensemble. */
  CONNECTED,
  /**
   * Out of touch, and trying to get back. Calls wait until two thirds of the timeout have passed
   * since it was last in touch, and then fail with {@link ErrorCode#NO_LEADER}.
   */
  SUSPENDED,
  /**
   * The ensemble has ended it. Its ephemeral znodes, watches and locks are gone: close it, and open
   * another.
   */
  EXPIRED,
  /** The program has closed it, or its server. */
  CLOSED;

  static SessionState read(Reply reply) {
    return values()[reply.integer() - 1];
  }
}
