package io.zoolet;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * How to open a session across the network, with Zoolet or with Apache ZooKeeper.
 *
 * <pre>{@code
 * try (var zk = Client.of("a:2181,b:2181/app").sessionTimeout(Duration.ofSeconds(30)).connect()) {
 *   zk.ensurePath("/jobs");
 * }
 * }</pre>
 *
 * <p>It is immutable: each method gives a new one. A mistake is reported on connecting.
 */
public final class Client {
  private final Arguments steps;

  private Client(Arguments steps) {
    this.steps = steps;
  }

  /**
   * {@code hosts} is {@code host:port}s with commas between them; the port is 2181 unless given. If
   * a path follows, the session sees that znode as its root.
   */
  public static Client of(String hosts) {
    return new Client(new Arguments().text(hosts));
  }

  /**
   * How long the session outlives its last contact. The default is 10 s, and the server brings it
   * within its limits.
   */
  public Client sessionTimeout(Duration timeout) {
    return new Client(then("sessionTimeout").duration(timeout));
  }

  /** How long connecting looks for a server. The default is 10 s. */
  public Client patience(Duration patience) {
    return new Client(then("patience").duration(patience));
  }

  /** As {@link Session#addAuth}, before anything else. */
  public Client auth(String scheme, byte[] secret) {
    return new Client(then("auth").text(scheme).bytes(secret));
  }

  /**
   * Sets one of the properties of ZooKeeper's Java client that Zoolet knows, such as {@code
   * jute.maxbuffer}, to the {@code toString} of a value.
   */
  public Client with(String key, Object value) {
    return new Client(then("with").text(key).text(value.toString()));
  }

  /**
   * Waits until a server has granted a session.
   *
   * @throws ZooletException.NoLeaderException if none did in time; it says what each host did
   */
  public Session connect() throws InterruptedException {
    var delivery = new Delivery(null);
    try {
      return call(delivery).await();
    } catch (Throwable failure) {
      delivery.handle.close();
      throw failure;
    }
  }

  /** As {@link #connect}. */
  public CompletableFuture<Session> connectAsync() {
    var delivery = new Delivery(null);
    CompletableFuture<Session> future = call(delivery).submit();
    future.whenComplete(
        (session, failure) -> {
          if (session == null || session.delivery() != delivery) {
            delivery.handle.close();
          }
        });
    return future;
  }

  private Call<Session> call(Delivery delivery) {
    Function<Reply, Session> decoder =
        reply -> {
          var session = Session.read(reply, delivery);
          session.adopt(delivery.handle);
          return session;
        };
    return new Call<>(Operation.CONNECT, Log.open(delivery, Log.wanted()), delivery, steps, decoder)
        .ifUnwanted(Session::close);
  }

  private Arguments then(String method) {
    return steps.copy().text(method);
  }
}
