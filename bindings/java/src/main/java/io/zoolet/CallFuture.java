package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/**
 * The future of a call. If the program completes it, as by cancelling or by {@code orTimeout}, the
 * call is cancelled too.
 */
final class CallFuture<T> extends CompletableFuture<T> {
  /** The threads that must get on for a future to complete. */
  interface Completers {
    boolean includeThisThread();
  }

  private final Completers completers;

  /** The call's own future: this one, or that of which it is a later stage. */
  private final CallFuture<?> origin;

  /** The handle that cancels the call, or 0. */
  private volatile long submission;

  private volatile boolean isGivenUp;

  CallFuture(Completers completers) {
    this.completers = completers;
    origin = this;
  }

  private CallFuture(CallFuture<?> earlier) {
    completers = earlier.completers;
    origin = earlier.origin;
  }

  void cancelsWith(long handle) {
    submission = handle;
    if (isGivenUp || isDone()) {
      forgetCall(true);
    }
  }

  /** Whether the program has completed it, or is about to. Its call's outcome is then unwanted. */
  boolean isGivenUp() {
    return isGivenUp;
  }

  boolean succeed(T value) {
    boolean isFirst = !isGivenUp && super.complete(value);
    forgetCall(false);
    return isFirst;
  }

  void fail(Throwable failure) {
    if (!isGivenUp) {
      super.completeExceptionally(failure);
    }
    forgetCall(false);
  }

  @Override
  public boolean complete(T value) {
    return giveUp(() -> super.complete(value));
  }

  @Override
  public boolean completeExceptionally(Throwable failure) {
    requireNonNull(failure);
    return giveUp(() -> super.completeExceptionally(failure));
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return giveUp(() -> super.cancel(mayInterruptIfRunning));
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    return new CallFuture<>(this);
  }

  @Override
  public T join() {
    refuseDeadlock();
    return super.join();
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    refuseDeadlock();
    return super.get();
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    refuseDeadlock();
    return super.get(timeout, unit);
  }

  private void refuseDeadlock() {
    if (!isDone() && !origin.isDone() && completers.includeThisThread()) {
      throw new IllegalStateException(
          "that future needs this thread, which so cannot wait for it: make the blocking call"
              + " instead");
    }
  }

  /** The call is cancelled first, since completing runs stages, which may wait for its place. */
  private boolean giveUp(BooleanSupplier completion) {
    if (!isDone()) {
      isGivenUp = true;
      forgetCall(true);
    }
    return completion.getAsBoolean();
  }

  private void forgetCall(boolean cancels) {
    long handle = submission;
    if (handle != 0) {
      new Handle(handle, cancels ? Operation.CANCEL_CALL : null).close();
    }
  }
}
