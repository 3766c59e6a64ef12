package io.zoolet;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * A native dispatcher, with the daemon thread that waits for its callbacks and has them run. Their
 * order, the bound on the queue and the rules for cancelling are the dispatcher's.
 */
final class Delivery implements Runnable, CallFuture.Completers {
  private static final long PAUSE_MILLIS = 100;

  final Handle handle =
      new Handle(Handle.NONE.ask(Operation.NEW_DISPATCHER).number(), Operation.CLOSE_DISPATCHER);

  /** Null if callbacks run on the daemon thread itself. */
  private final Executor executor;

  private final Thread thread;

  /** The executor's thread, while it runs callbacks. */
  private volatile Thread borrowed;

  Delivery(Executor executor) {
    this.executor = executor;
    thread = Threads.start("zoolet-delivery", this);
  }

  @Override
  public boolean includeThisThread() {
    return Thread.currentThread() == thread || Thread.currentThread() == borrowed;
  }

  @Override
  public void run() {
    while (true) {
      try {
        if (!awaitCallbacks()) {
          return;
        }
        if (executor == null) {
          runCallbacks();
        } else {
          handOver();
        }
      } catch (InterruptedException | OutOfMemoryError passing) {
        // Only closing may end this thread, or futures would be left waiting.
        continue;
      }
    }
  }

  /** False once it is closed. */
  private boolean awaitCallbacks() {
    Reply reply = handle.askIfOpen(Operation.AWAIT_CALLBACKS);
    return reply != null && reply.flag();
  }

  private void runCallbacks() {
    handle.askIfOpen(Operation.RUN_CALLBACKS);
  }

  /** One task at a time, so events keep their order, and wait in the bounded native queue. */
  private void handOver() throws InterruptedException {
    var finished = new CountDownLatch(1);
    Runnable task =
        () -> {
          borrowed = Thread.currentThread();
          try {
            runCallbacks();
          } finally {
            borrowed = null;
            finished.countDown();
          }
        };
    boolean isAccepted = false;
    boolean hasComplained = false;
    do {
      try {
        if (!isAccepted) {
          executor.execute(task);
          isAccepted = true;
        }
      } catch (RuntimeException refusal) {
        if (!hasComplained) {
          Log.error(
              "an executor refused listeners' events, which wait until it takes them", refusal);
        }
        hasComplained = true;
      }
    } while (!finished.await(PAUSE_MILLIS, TimeUnit.MILLISECONDS) && awaitCallbacks());
  }
}
