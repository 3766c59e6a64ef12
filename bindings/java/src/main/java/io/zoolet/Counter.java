package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;

/** A number that many programs add to. It starts at 0, and is kept as decimal text. */
public final class Counter {
  private final Calls calls;
  private final String path;

  /** Does nothing to the znode yet. */
  public Counter(Session session, String path) {
    calls = session.calls;
    this.path = requireNonNull(path, "path");
  }

  /** Its value. */
  public long get() throws InterruptedException {
    return getting().await();
  }

  /** As {@link #get}. */
  public CompletableFuture<Long> getAsync() {
    return getting().submit();
  }

  /**
   * Gives the new value. If the connection is lost meanwhile, it fails with the outcome unknown
   * rather than risk adding twice.
   */
  public long add(long amount) throws InterruptedException {
    return adding(amount).await();
  }

  /** As {@link #add}. */
  public CompletableFuture<Long> addAsync(long amount) {
    return adding(amount).submit();
  }

  private Call<Long> getting() {
    return calls.of(Operation.GET_COUNTER, Arguments.of(path), Reply::number);
  }

  private Call<Long> adding(long amount) {
    return calls.of(Operation.ADD_TO_COUNTER, Arguments.of(path).number(amount), Reply::number);
  }
}
