package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One replica of a znode tree, running in this process, on threads of its own that do not keep the
 * JVM from exiting.
 *
 * <pre>{@code
 * try (var server = Server.open(Path.of("data")); var zk = server.session()) {
 *   zk.ensurePath("/config");
 *   zk.watch("/config", event -> System.out.println(event));
 *   zk.set("/config", bytes);
 *   byte[] data = zk.get("/config").data();
 * }
 * }</pre>
 *
 * <p>It runs until it is closed, whether or not it is referred to. Any thread may use it.
 */
public final class Server implements AutoCloseable {
  private final Handle handle;
  private final Deliveries deliveries;

  Server(Handle handle, Delivery delivery) {
    this.handle = handle;
    deliveries = new Deliveries(handle, delivery);
  }

  /** Opens a lone server on a directory, which is created if need be. It opens no socket. */
  public static Server open(Path directory) {
    return open(Config.of(directory));
  }

  /** Opens the server that a {@code zoo.cfg} describes. */
  public static Server fromConfig(Path file) {
    return open(Config.fromFile(file));
  }

  /** Opens a lone server that stores nothing. */
  public static Server inMemory() {
    return open(Config.inMemory());
  }

  /**
   * Returns once the directory and the ports are this server's and its state is loaded. It does not
   * wait for a leader; {@link #session()} does.
   */
  public static Server open(Config config) {
    var delivery = new Delivery(null);
    try {
      Reply reply = Log.open(delivery, Log.wanted()).ask(Operation.OPEN_SERVER, config.steps);
      var handle = new Handle(reply.number(), Operation.CLOSE_SERVER);
      handle.adopt(delivery.handle);
      return new Server(handle, delivery);
    } catch (Throwable failure) {
      delivery.handle.close();
      throw failure;
    }
  }

  /**
   * The last resort, for a stopped server whose ensemble has lost a majority of its voters' data,
   * or that is alone and damaged. It keeps what is sound; the server then founds a new ensemble
   * with the members of {@code config}, which must start empty and with {@link Config#join}. Writes
   * that only the lost servers held are gone, even if they were acknowledged.
   *
   * @return the last zxid that was kept
   */
  public static long recover(Config config) {
    return whileStopped(Operation.RECOVER, config.steps);
  }

  /**
   * Makes the directory of a new ensemble's first server, from a file that {@link Session#backup}
   * wrote or from a stopped server's directory. All sessions end, with their ephemeral znodes. The
   * other members of {@code config} must start empty and with {@link Config#join}.
   *
   * @return the zxid of the state that was restored
   */
  public static long restore(Config config, Path source) {
    return restore(config, new Arguments().file(source).flag(false));
  }

  /** As {@link #restore(Config, Path)}, back to a zxid that the directory's journal holds. */
  public static long restore(Config config, Path source, long to) {
    return restore(config, new Arguments().file(source).flag(true).number(to));
  }

  private static long restore(Config config, Arguments origin) {
    return whileStopped(Operation.RESTORE, origin.append(config.steps.toBytes()));
  }

  private static long whileStopped(Operation operation, Arguments arguments) {
    var delivery = new Delivery(null);
    try {
      return Log.open(delivery, Log.wanted()).ask(operation, arguments).number();
    } finally {
      delivery.handle.close();
    }
  }

  /** Opens a session with a timeout of 10 s, waiting as long for a leader. */
  public Session session() throws InterruptedException {
    return opening(null, null).await();
  }

  /** As {@link #session()}. */
  public CompletableFuture<Session> sessionAsync() {
    return opening(null, null).submit();
  }

  /**
   * Opens a session that expires if this server is cut off for {@code timeout}, which is brought
   * within the configured limits.
   *
   * @throws ZooletException.NoLeaderException if there is no leader within {@code patience}
   */
  public Session session(Duration timeout, Duration patience) throws InterruptedException {
    return opening(requireNonNull(timeout), requireNonNull(patience)).await();
  }

  /** As {@link #session(Duration, Duration)}. */
  public CompletableFuture<Session> sessionAsync(Duration timeout, Duration patience) {
    return opening(requireNonNull(timeout), requireNonNull(patience)).submit();
  }

  /** The settings that were not understood or not honoured. They are also logged. */
  public List<String> warnings() {
    return handle.ask(Operation.WARNINGS).texts();
  }

  /** Its state at this moment. */
  public Status status() {
    return Status.read(handle.ask(Operation.STATUS));
  }

  /** Where it listens for clients, if it does. This tells the port that was chosen for port 0. */
  public Optional<InetSocketAddress> clientAddress() {
    return handle.ask(Operation.CLIENT_ADDRESS).optional(Reply::socketAddress);
  }

  /** As {@link #clientAddress}, for {@code secureClientPort}. */
  public Optional<InetSocketAddress> secureClientAddress() {
    return handle.ask(Operation.SECURE_CLIENT_ADDRESS).optional(Reply::socketAddress);
  }

  /** Where it serves metrics and the console, if it does: see {@code admin.serverPort}. */
  public Optional<InetSocketAddress> httpAddress() {
    return handle.ask(Operation.HTTP_ADDRESS).optional(Reply::socketAddress);
  }

  /**
   * Calls {@code listener} with each event until the server closes, under the same rules as a
   * watch's.
   */
  public Registration onEvent(Consumer<? super ServerEvent> listener) {
    return listen(listener, deliveries.usual);
  }

  /** As {@link #onEvent(Consumer)}, one event at a time on {@code executor}. */
  public Registration onEvent(Consumer<? super ServerEvent> listener, Executor executor) {
    return listen(listener, deliveries.through(executor));
  }

  /**
   * Changes the ensemble's members in one step, and waits until that is committed. It needs neither
   * {@code reconfigEnabled} nor a password.
   *
   * @param joining ids with {@code host:port[:observer]}, to add or replace; a new voter should be
   *     running already, with {@link Config#join}
   * @param leaving ids to remove
   */
  public void reconfigure(Map<Long, String> joining, Collection<Long> leaving)
      throws InterruptedException {
    Threads.checkInterrupt();
    Threads.await(reconfigureAsync(joining, leaving));
  }

  /** As {@link #reconfigure}. */
  public CompletableFuture<Void> reconfigureAsync(
      Map<Long, String> joining, Collection<Long> leaving) {
    var change = new Arguments().membershipChange(joining, leaving);
    return handle.askAside(Operation.RECONFIGURE_SERVER, change).thenApply(Reply::nothing);
  }

  /**
   * Ends a session as its timeout would, whichever server it is with. That frees its locks, so
   * unless its writes are fenced, be sure that its program has stopped.
   */
  public void expireSession(long sessionId) throws InterruptedException {
    Threads.checkInterrupt();
    Threads.await(expireSessionAsync(sessionId));
  }

  /** As {@link #expireSession}. */
  public CompletableFuture<Void> expireSessionAsync(long sessionId) {
    return handle
        .askAside(Operation.EXPIRE_SESSION, new Arguments().number(sessionId))
        .thenApply(Reply::nothing);
  }

  /**
   * Closes its sessions, its ports and its directory, which can be opened again as soon as this
   * returns. Calls that still wait fail, and no listener runs afterwards. Closing again is
   * harmless, and so is closing from a listener.
   */
  @Override
  public void close() {
    handle.close();
  }

  private Call<Session> opening(Duration timeout, Duration patience) {
    var arguments =
        new Arguments()
            .optional(timeout, Arguments::duration)
            .optional(patience, Arguments::duration);
    Function<Reply, Session> decoder =
        reply -> {
          var session = Session.read(reply, deliveries.usual);
          session.belongTo(handle);
          return session;
        };
    return new Call<>(Operation.OPEN_SESSION, handle, deliveries.usual, arguments, decoder)
        .ifUnwanted(Session::close);
  }

  private Registration listen(Consumer<? super ServerEvent> listener, Delivery delivery) {
    var receiver = Receiver.of(Server::readEvent, listener);
    synchronized (deliveries) {
      return new Registration(
          handle.ask(Operation.ON_EVENT, new Arguments().number(delivery.handle.id), receiver));
    }
  }

  private static ServerEvent readEvent(Reply reply) {
    String kind = reply.text();
    return switch (kind) {
      case "RoleChanged" -> new ServerEvent.RoleChanged(Role.read(reply), reply.optionalNumber());
      case "Diverged" -> new ServerEvent.Diverged(reply.number(), reply.text());
      case "Repaired" -> new ServerEvent.Repaired(reply.number());
      case "Failed" -> new ServerEvent.Failed(ZooletException.read(reply));
      case "GaveUp" -> new ServerEvent.GaveUp(ZooletException.read(reply));
      default -> throw new IllegalStateException("a server's event has no Java class: " + kind);
    };
  }
}
