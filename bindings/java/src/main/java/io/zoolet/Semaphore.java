package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Lets a number of holders in at once, in the order of asking. It is immutable, and its calls end
 * as a {@link Lock}'s do.
 */
public final class Semaphore {
  private final Session session;
  private final Arguments arguments;
  private final byte[] data;

  /**
   * All who use {@code path} at one time must agree on {@code permits}; one who does not gets an
   * error.
   */
  public Semaphore(Session session, String path, int permits) {
    this(session, Arguments.of(path).integer(permits), new byte[0]);
  }

  private Semaphore(Session session, Arguments arguments, byte[] data) {
    this.session = requireNonNull(session, "session");
    this.arguments = arguments;
    this.data = data;
  }

  /**
   * The same semaphore, whose claims hold {@code data}, to tell others who is waiting or holding.
   */
  public Semaphore withData(byte[] data) {
    return new Semaphore(session, arguments, data.clone());
  }

  /** Waits for a permit. */
  public Held acquire() throws InterruptedException {
    return acquiring().await();
  }

  /** As {@link #acquire}. */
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

  /** Empty if there is no permit within {@code timeout}. With none, it is {@link #tryAcquire()}. */
  public Optional<Held> tryAcquire(Duration timeout) throws InterruptedException {
    return timeout.compareTo(Duration.ZERO) > 0 ? acquiring().awaitFor(timeout) : tryAcquire();
  }

  private Call<Held> acquiring() {
    return Held.call(session, session.calls.handle, Operation.TAKE_PERMIT, arguments, data);
  }

  private Call<Optional<Held>> trying() {
    return Held.attempt(session, Operation.TRY_TAKE_PERMIT, arguments, data);
  }
}
