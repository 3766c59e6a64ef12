package io.zoolet;

import java.io.Closeable;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;

/**
 * For programs' own tests: a real ensemble in this process, for any ZooKeeper client, and things to
 * do to it.
 *
 * <pre>{@code
 * try (var cluster = new TestingCluster(3)) {
 *   var client = CuratorFrameworkFactory.newClient(cluster.getConnectString(), retries);
 *   cluster.stop(cluster.leader());
 * }
 * }</pre>
 *
 * <p>Its servers have ids from 1, temporary directories and ports on the loopback interface.
 * Sessions may have timeouts from 100 ms, and one address may connect any number of times. It logs
 * only warnings and errors.
 */
public final class TestingCluster implements Closeable {
  private final Delivery delivery = new Delivery(null);
  private final Map<Long, Server> servers = new ConcurrentHashMap<>();
  private final Handle handle;
  private final String connectString;
  private final int size;

  /** Starts {@code size} servers, and returns once all of them serve. */
  public TestingCluster(int size) {
    this(size, Map.of());
  }

  /**
   * As {@link #TestingCluster(int)}, with {@code zoo.cfg} keys and their values for every server.
   */
  public TestingCluster(int size, Map<String, ?> settings) {
    this(size, Operation.OPEN_CLUSTER, new Arguments().integer(size), settings);
  }

  /** The settings are added to {@code arguments}. */
  TestingCluster(int size, Operation opening, Arguments arguments, Map<String, ?> settings) {
    try {
      arguments.integer(settings.size());
      for (var setting : settings.entrySet()) {
        arguments.text(setting.getKey()).text(setting.getValue().toString());
      }
      Reply reply = Log.open(delivery, System.Logger.Level.WARNING).ask(opening, arguments);
      handle = new Handle(reply.number(), Operation.CLOSE_CLUSTER);
    } catch (Throwable failure) {
      delivery.handle.close();
      throw failure;
    }
    handle.adopt(delivery.handle);
    connectString = handle.ask(Operation.CLUSTER_HOSTS).text();
    this.size = size;
  }

  /** The connection string for all its servers, named as in Curator. */
  public String getConnectString() {
    return connectString;
  }

  /** The ids of its servers, from 1. */
  public List<Long> ids() {
    return LongStream.rangeClosed(1, size).boxed().toList();
  }

  /** One server's client port, which stays the same when it restarts. */
  public InetSocketAddress address(long id) {
    return ask(Operation.CLUSTER_ADDRESS, id).socketAddress();
  }

  /** A running server, for local sessions and its status. It is closed when it is stopped. */
  public Server server(long id) {
    return servers.computeIfAbsent(
        id,
        key -> {
          var server =
              new Handle(ask(Operation.CLUSTER_SERVER, id).number(), Operation.CLOSE_SERVER);
          return new Server(handle.adopt(server), delivery);
        });
  }

  /**
   * Waits until a server leads that a majority follows, and gives its id.
   *
   * @throws ZooletException.NoLeaderException if no majority is running and together
   */
  public long leader() throws InterruptedException {
    return Threads.await(handle.askAside(Operation.CLUSTER_LEADER, null)).number();
  }

  /**
   * Starts those of its servers that are stopped, and waits for a leader. Unlike Curator's, a new
   * cluster is running already.
   */
  public void start() throws InterruptedException {
    ids().stream().filter(id -> !isRunning(id)).forEach(this::restart);
    leader();
  }

  /** Closes a server. Its local sessions end, and its network clients move to another. */
  public void stop(long id) {
    ask(Operation.CLUSTER_STOP, id);
    Server stopped = servers.remove(id);
    if (stopped != null) {
      stopped.close();
    }
  }

  /** Stops a server if it is running, and starts it with the data that it had. */
  public void restart(long id) {
    stop(id);
    ask(Operation.CLUSTER_RESTART, id);
  }

  /**
   * Cuts the servers {@code apart} off from the others, in place of any earlier partition. Clients
   * can still reach them all.
   */
  public void partition(long... apart) {
    handle.ask(
        Operation.CLUSTER_PARTITION,
        new Arguments().list(LongStream.of(apart).boxed().toList(), Arguments::number));
  }

  /** Ends the partition. */
  public void heal() {
    partition();
  }

  /** Ends a session as its timeout would, whichever client has it. */
  public void expireSession(long sessionId) throws InterruptedException {
    Threads.checkInterrupt();
    Threads.await(handle.askAside(Operation.CLUSTER_EXPIRE, new Arguments().number(sessionId)));
  }

  /** Stops every server and deletes the data. Closing again is harmless. */
  @Override
  public void close() {
    handle.close();
  }

  private boolean isRunning(long id) {
    try {
      return server(id).status().role() != Role.STOPPED;
    } catch (IllegalStateException stopped) {
      return false;
    }
  }

  private Reply ask(Operation operation, long id) {
    return handle.ask(operation, new Arguments().number(id));
  }

  @Override
  public String toString() {
    return "TestingCluster[" + connectString + "]";
  }
}
