package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.File;
import java.nio.file.Path;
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
public final class TestingServer implements Closeable {
  private static final long ID = 1;
  private static final int ANY_PORT = 0;

  private final TestingCluster cluster;

  /** Starts it, and returns once it serves. */
  public TestingServer() {
    this(Map.of());
  }

  /** As {@link #TestingServer()}, with {@code zoo.cfg} keys and their values. */
  public TestingServer(Map<String, ?> settings) {
    this(ANY_PORT, settings);
  }

  /** As {@link #TestingServer()}, but unless {@code start} it is stopped until {@link #start}. */
  public TestingServer(boolean start) {
    this(ANY_PORT, start);
  }

  /** On a given port of 127.0.0.1. As in Curator, 0 and -1 mean any that is free. */
  public TestingServer(int port) {
    this(port, Map.of());
  }

  /** As {@link #TestingServer(int)} and {@link #TestingServer(boolean)}. */
  public TestingServer(int port, boolean start) {
    this(port);
    if (!start) {
      stop();
    }
  }

  /** As {@link #TestingServer(int)} and {@link #TestingServer(Map)}. */
  public TestingServer(int port, Map<String, ?> settings) {
    this(port, null, settings);
  }

  /**
   * As {@link #TestingServer(int)}, with its data under {@code directory}. Unlike Curator's, it
   * never deletes that, so a later server there has the same znodes.
   */
  public TestingServer(int port, File directory) {
    this(port, requireNonNull(directory, "directory").toPath(), Map.of());
  }

  /** Null stands for a temporary directory. */
  private TestingServer(int port, Path directory, Map<String, ?> settings) {
    var place =
        new Arguments().integer(port == -1 ? ANY_PORT : port).optional(directory, Arguments::file);
    cluster = new TestingCluster(1, Operation.OPEN_CLUSTER_OF_ONE, place, settings);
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

  /** Starts it if it is stopped, and returns once it serves. */
  public void start() throws InterruptedException {
    cluster.start();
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

  /** Stops it and deletes its temporary directory. Closing again is harmless. */
  @Override
  public void close() {
    cluster.close();
  }

  @Override
  public String toString() {
    return "TestingServer[" + getConnectString() + "]";
  }
}
