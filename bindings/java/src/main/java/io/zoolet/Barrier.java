package io.zoolet;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A gate, which holds up all who wait at it while its znode exists. Curator's {@code
 * DistributedBarrier} is the same.
 */
public final class Barrier {
  private final Calls calls;
  private final Arguments path;

  /** Does nothing to the znode yet. */
  public Barrier(Session session, String path) {
    calls = session.calls;
    this.path = Arguments.of(path);
  }

  /** Closes the way, until someone lowers it. It outlasts the session. */
  public void raise() throws InterruptedException {
    call(Operation.RAISE_BARRIER).await();
  }

  /** As {@link #raise}. */
  public CompletableFuture<Void> raiseAsync() {
    return call(Operation.RAISE_BARRIER).submit();
  }

  /** Opens the way. */
  public void lower() throws InterruptedException {
    call(Operation.LOWER_BARRIER).await();
  }

  /** As {@link #lower}. */
  public CompletableFuture<Void> lowerAsync() {
    return call(Operation.LOWER_BARRIER).submit();
  }

  /** Waits until it is not raised. */
  public void pass() throws InterruptedException {
    call(Operation.PASS_BARRIER).await();
  }

  /** As {@link #pass()}, but false if it has not seen that within {@code timeout}. */
  public boolean pass(Duration timeout) throws InterruptedException {
    return calls.of(Operation.PASS_BARRIER, path, reply -> true).awaitFor(timeout).isPresent();
  }

  /** As {@link #pass()}. */
  public CompletableFuture<Void> passAsync() {
    return call(Operation.PASS_BARRIER).submit();
  }

  private Call<Void> call(Operation operation) {
    return calls.of(operation, path, Reply::nothing);
  }
}
