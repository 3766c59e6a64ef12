package io.zoolet;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * A call that gives the next of something each time. The native library loses none when a call is
 * cancelled, but a future can be cancelled after its call has finished: that result goes to the
 * next reader.
 */
final class Series<T> {
  private final Operation operation;
  private final Handle target;
  private final Delivery delivery;
  private final Function<Reply, T> decoder;
  private final Queue<T> returned = new ArrayDeque<>();
  private CompletableFuture<T> latest;

  /** Whether a result may be on its way back, by the delivery thread. */
  private volatile boolean mayReturn;

  Series(Operation operation, Handle target, Delivery delivery, Function<Reply, T> decoder) {
    this.operation = operation;
    this.target = target;
    this.delivery = delivery;
    this.decoder = decoder;
  }

  T next() throws InterruptedException {
    return next(null).orElseThrow();
  }

  /** Null stands for no timeout. */
  Optional<T> next(Duration timeout) throws InterruptedException {
    if (mayReturn) {
      mayReturn = false;
      delivery.handle.askIfOpen(Operation.FLUSH);
    }
    synchronized (this) {
      if (!returned.isEmpty()) {
        return Optional.of(returned.remove());
      }
    }
    try {
      return timeout == null ? Optional.of(call().await()) : call().awaitFor(timeout);
    } catch (InterruptedException interrupt) {
      if (Threads.isVirtual()) {
        mayReturn = true;
      }
      throw interrupt;
    }
  }

  synchronized CompletableFuture<T> nextAsync() {
    mayReturn = true;
    latest =
        returned.isEmpty() ? call().submit() : CompletableFuture.completedFuture(returned.remove());
    return latest;
  }

  synchronized void clear() {
    returned.clear();
  }

  private Call<T> call() {
    return new Call<>(operation, target, delivery, null, decoder).ifUnwanted(this::giveBack);
  }

  /** This runs on the delivery thread, and so before a later future can get a later result. */
  private void giveBack(T result) {
    CompletableFuture<T> reader;
    do {
      synchronized (this) {
        reader = latest;
        if (reader == null || reader.isDone()) {
          returned.add(result);
          return;
        }
      }
    } while (!reader.complete(result));
  }
}
