package io.zoolet;

import java.util.Map;

/**
 * For programs' own tests: a {@link TestingCluster} of one server, with the method names of
 * Curator's class of this name.
 *
 * <pre>{@code
 * try (var server = new TestingServer()) {
 *   var client = new ZooKeeper(server.getConnectString(), 10_000, watcher);
 * }
 * }</pre>
 */
public final class TestingServer implements AutoCloseable {
  private static final long ID = 1;

  private final TestingCluster cluster;

  /** Starts it, and returns once it serves. */
  public TestingServer() {
    this(Map.of());
  }

  /** As {@link #TestingServer()}, with {@code zoo.cfg} keys and their values. */
  public TestingServer(Map<String, ?> settings) {
    cluster = new TestingCluster(1, settings);
  }

  /** Its {@code host:port}. */
  public String getConnectString() {
    return cluster.getConnectString();
  }

  /** Its client port, which stays the same when it restarts. */
  public int getPort() {
    return cluster.address(ID).getPort();
  }

  /** The running server, for local sessions and its status. It is closed when it is stopped. */
  public Server server() {
    return cluster.server(ID);
  }

  /** Stops it, and keeps its data. */
  public void stop() {
    cluster.stop(ID);
  }

  /** Stops it if it is running, and returns once it serves again with the data that it had. */
  public void restart() throws InterruptedException {
    cluster.restart(ID);
    cluster.leader();
  }

  /** Ends a session as its timeout would, whichever client has it. */
  public void expireSession(long sessionId) throws InterruptedException {
    cluster.expireSession(sessionId);
  }

  /** Stops it and deletes its data. Closing again is harmless. */
  @Override
  public void close() {
    cluster.close();
  }

  @Override
  public String toString() {
    return "TestingServer[" + getConnectString() + "]";
  }
}
