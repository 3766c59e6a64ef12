package io.zoolet;

/** The means to remove a listener. Dropping this object does not remove it. */
public final class Registration implements AutoCloseable {
  private final Handle handle;

  Registration(Reply reply) {
    handle = Handle.collected(reply.number(), Operation.CANCEL_LISTENER);
  }

  /**
   * Once this returns, the listener is not running and will not run. From within the listener, it
   * returns at once.
   */
  @Override
  public void close() {
    handle.close();
  }
}
