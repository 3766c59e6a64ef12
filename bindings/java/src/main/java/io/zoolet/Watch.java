package io.zoolet;

/**
 * A watch with a listener. It stays armed until it is closed or its session ends, even if this
 * object is dropped.
 */
public final class Watch implements AutoCloseable {
  private final Handle handle;
  private final String path;

  Watch(Reply reply, String path) {
    handle = Handle.collected(reply.number(), Operation.CANCEL_WATCH);
    this.path = path;
  }

  /** What it watches. */
  public String path() {
    return path;
  }

  /**
   * Once this returns, the listener is not running and will not run. From within the listener, it
   * returns at once.
   */
  @Override
  public void close() {
    handle.close();
  }

  @Override
  public String toString() {
    return "Watch[" + path + "]";
  }
}
