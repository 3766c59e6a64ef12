package io.zoolet;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A barrier that lets a number of parties through together, once all have come. It can be used
 * again at once, so meeting before and after some work makes a double barrier.
 */
public final class Rendezvous {
  private final Calls calls;
  private final Arguments arguments;

  /** Does nothing to the znode yet. */
  public Rendezvous(Session session, String path, int parties) {
    calls = session.calls;
    arguments = Arguments.of(path).integer(parties);
  }

  /** Waits for the others. One that gives up, or whose session ends, no longer counts. */
  public void meet() throws InterruptedException {
    calls.of(Operation.MEET, arguments, Reply::nothing).await();
  }

  /** As {@link #meet()}, but false if they have not come within {@code timeout}. */
  public boolean meet(Duration timeout) throws InterruptedException {
    return calls.of(Operation.MEET, arguments, reply -> true).awaitFor(timeout).isPresent();
  }

  /** As {@link #meet()}. */
  public CompletableFuture<Void> meetAsync() {
    return calls.of(Operation.MEET, arguments, Reply::nothing).submit();
  }
}
