package io.zoolet;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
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

  /** In the order of asking, until their calls have ended. */
  private final Set<Reader> readers = new LinkedHashSet<>();

  private final class Reader {
    final CountDownLatch over = new CountDownLatch(1);
    CallFuture<T> future;

    void end() {
      synchronized (Series.this) {
        readers.remove(this);
      }
      over.countDown();
    }
  }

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
    long start = System.nanoTime();
    long patience = timeout == null ? Long.MAX_VALUE : Math.max(0, NANOSECONDS.convert(timeout));
    while (true) {
      Optional<Reader> leaving;
      synchronized (this) {
        if (!returned.isEmpty()) {
          return Optional.of(returned.remove());
        }
        leaving = leaving();
      }
      long left = patience - (System.nanoTime() - start);
      if (leaving.isEmpty()) {
        return timeout == null
            ? Optional.of(call().await())
            : call().awaitFor(Duration.ofNanos(left));
      }
      if (!leaving.get().over.await(left, NANOSECONDS)) {
        return Optional.empty();
      }
    }
  }

  synchronized CompletableFuture<T> nextAsync() {
    if (!returned.isEmpty()) {
      return CompletableFuture.completedFuture(returned.remove());
    }
    var reader = new Reader();
    reader.future = call().whenOver(reader::end).dispatch();
    if (reader.over.getCount() > 0) {
      readers.add(reader);
    }
    return reader.future;
  }

  synchronized void clear() {
    returned.clear();
  }

  private Call<T> call() {
    return new Call<>(operation, target, delivery, null, decoder).ifUnwanted(this::giveBack);
  }

  /** One that was given up, and whose result may be on its way back by another thread. */
  private Optional<Reader> leaving() {
    return readers.isEmpty() || delivery.includeThisThread()
        ? Optional.empty()
        : readers.stream().filter(reader -> reader.future.isGivenUp()).findFirst();
  }

  /** This runs on the delivery thread, and so before a later future can get a later result. */
  private void giveBack(T result) {
    Optional<Reader> next;
    do {
      synchronized (this) {
        next = readers.stream().filter(reader -> !reader.future.isDone()).findFirst();
        if (next.isEmpty()) {
          returned.add(result);
          return;
        }
      }
    } while (!next.get().future.complete(result));
  }
}
