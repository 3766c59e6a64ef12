package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A lock that is granted in the order of asking. It is immutable, and threads can share it.
 *
 * <pre>{@code
 * try (Held held = new Lock(zk, "/locks/report").acquire()) {
 *   zk.multi(List.of(held.check(), Op.set("/report", bytes))); // Only if it is still held.
 * }
 * }</pre>
 *
 * <p>It is not reentrant, and belongs to no thread. It can share a path with Curator's {@code
 * InterProcessMutex}. A call that times out, is interrupted or is cancelled leaves no claim behind.
 */
public final class Lock {
  private final Session session;
  private final String path;
  private final String kind;
  private final boolean isTemporary;
  private final byte[] data;

  /** An exclusive lock. */
  public Lock(Session session, String path) {
    this(session, path, "exclusive", false, new byte[0]);
  }

  private Lock(Session session, String path, String kind, boolean isTemporary, byte[] data) {
    this.session = requireNonNull(session, "session");
    this.path = requireNonNull(path, "path");
    this.kind = kind;
    this.isTemporary = isTemporary;
    this.data = data;
  }

  /**
   * The shared half of a read-write lock, named as Curator's {@code InterProcessReadWriteLock}
   * does.
   */
  public static Lock forReading(Session session, String path) {
    return new Lock(session, path, "reading", false, new byte[0]);
  }

  /** The exclusive half of a read-write lock. */
  public static Lock forWriting(Session session, String path) {
    return new Lock(session, path, "writing", false, new byte[0]);
  }

  /** The same lock, whose claims hold {@code data}, to tell others who is waiting or holding. */
  public Lock withData(byte[] data) {
    return new Lock(session, path, kind, isTemporary, data.clone());
  }

  /**
   * The same lock, whose znode is deleted whenever nobody holds or wants it. That suits a lock for
   * each of many keys.
   */
  public Lock temporary() {
    return new Lock(session, path, kind, true, data);
  }

  /** Waits for its turn. */
  public Held acquire() throws InterruptedException {
    return acquiring().await();
  }

  /**
   * As {@link #acquire}. Cancelling the future, or its {@code orTimeout}, leaves the queue. A
   * {@code get} that times out does not, nor does cancelling a later stage.
   */
  public CompletableFuture<Held> acquireAsync() {
    return acquiring().submit();
  }

  /** Empty if it would have to wait for someone. */
  public Optional<Held> tryAcquire() throws InterruptedException {
    return trying().await();
  }

  /** As {@link #tryAcquire()}. */
  public CompletableFuture<Optional<Held>> tryAcquireAsync() {
    return trying().submit();
  }

  /**
   * Empty if its turn does not come within {@code timeout}. With none, it is {@link #tryAcquire()}.
   */
  public Optional<Held> tryAcquire(Duration timeout) throws InterruptedException {
    return timeout.compareTo(Duration.ZERO) > 0 ? acquiring().awaitFor(timeout) : tryAcquire();
  }

  private Call<Held> acquiring() {
    return Held.call(session, session.calls.handle, Operation.LOCK, arguments(), data);
  }

  private Call<Optional<Held>> trying() {
    return Held.attempt(session, Operation.TRY_LOCK, arguments(), data);
  }

  private Arguments arguments() {
    return Arguments.of(path).text(kind).flag(isTemporary);
  }
}
