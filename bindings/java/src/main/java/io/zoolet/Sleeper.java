package io.zoolet;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;

/**
 * A virtual thread in a blocking call. If it waited in the native library it would keep its carrier
 * from all others, so it sleeps here, and a daemon thread that runs none of the program's code
 * wakes it. That thread ends when nobody sleeps, so that the class loader can be collected.
 */
final class Sleeper implements AutoCloseable {
  private static final Duration LINGER = Duration.ofSeconds(1);

  // The map's monitor guards all three.
  private static final Map<Long, Sleeper> ALL = new HashMap<>();
  private static long count;
  private static boolean hasWaker;

  /** What the native library knows it by. */
  final long number;

  private final Semaphore wakeups = new Semaphore(0);

  Sleeper() {
    synchronized (ALL) {
      if (!hasWaker) {
        Threads.start("zoolet-waker", Sleeper::keepWaking);
        hasWaker = true;
      }
      number = ++count;
      ALL.put(number, this);
    }
  }

  /** Until its call may be able to go on. */
  void sleep() throws InterruptedException {
    wakeups.acquire();
  }

  @Override
  public void close() {
    synchronized (ALL) {
      ALL.remove(number);
    }
  }

  private static void keepWaking() {
    for (boolean hasMissedSome = false; ; ) {
      try {
        if (!wakeThoseDue(hasMissedSome)) {
          return;
        }
        hasMissedSome = false;
      } catch (OutOfMemoryError passing) {
        hasMissedSome = true;
      }
    }
  }

  /** False if the thread is to end. */
  private static boolean wakeThoseDue(boolean wakesAll) {
    List<Long> due =
        Handle.NONE
            .ask(Operation.AWAIT_WAKEUPS, new Arguments().duration(LINGER))
            .list(Reply::number);
    synchronized (ALL) {
      for (long number : wakesAll ? ALL.keySet() : due) {
        Sleeper sleeper = ALL.get(number);
        if (sleeper != null) {
          sleeper.wakeups.release();
        }
      }
      hasWaker = !due.isEmpty() || !ALL.isEmpty();
      return hasWaker;
    }
  }
}
