package io.zoolet;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * The future of a call. If the program completes it, as by cancelling or by {@code orTimeout}, the
 * call is cancelled too.
 */
final class CallFuture<T> extends CompletableFuture<T> {
  private final Delivery delivery;

  /** The call's own future: this one, or that of which it is a later stage. */
  private final CallFuture<?> origin;

  /** The handle that cancels the call, or 0. */
  private volatile long submission;

  CallFuture(Delivery delivery) {
    this.delivery = delivery;
    origin = this;
  }

  private CallFuture(CallFuture<?> earlier) {
    delivery = earlier.delivery;
    origin = earlier.origin;
  }

  void cancelsWith(long handle) {
    submission = handle;
    if (isDone()) {
      forgetCall(true);
    }
  }

  boolean succeed(T value) {
    boolean isFirst = super.complete(value);
    forgetCall(false);
    return isFirst;
  }

  void fail(Throwable failure) {
    super.completeExceptionally(failure);
    forgetCall(false);
  }

  @Override
  public boolean complete(T value) {
    return cancelling(super.complete(value));
  }

  @Override
  public boolean completeExceptionally(Throwable failure) {
    return cancelling(super.completeExceptionally(failure));
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return cancelling(super.cancel(mayInterruptIfRunning));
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
    if (delivery.isOwnThread() && !isDone() && !origin.isDone()) {
      throw new IllegalStateException(
          "this thread completes that future, so cannot wait for it: make the blocking call"
              + " instead");
    }
  }

  private boolean cancelling(boolean result) {
    forgetCall(true);
    return result;
  }

  private void forgetCall(boolean cancels) {
    long handle = submission;
    if (handle != 0) {
      new Handle(handle, cancels ? Operation.CANCEL_CALL : null).close();
    }
  }
}
