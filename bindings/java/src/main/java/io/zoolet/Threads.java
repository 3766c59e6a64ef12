package io.zoolet;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** What the binding needs of threads. */
final class Threads {
  private Threads() {}

  /** {@code Thread.isVirtual}, which came with Java 21. */
  private static final class Lazy {
    static final MethodHandle IS_VIRTUAL = find();

    private static MethodHandle find() {
      try {
        return MethodHandles.publicLookup()
            .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
      } catch (ReflectiveOperationException absent) {
        return null;
      }
    }
  }

  /** So that the JVM exits when the program's own threads are done. */
  private static final class Daemon extends Thread {
    Daemon(String name, Runnable task) {
      super(null, task, name, 0, false);
      setDaemon(true);
    }
  }

  static Thread start(String name, Runnable task) {
    var thread = new Daemon(name, task);
    thread.start();
    return thread;
  }

  static boolean isVirtual() {
    try {
      return Lazy.IS_VIRTUAL != null
          && (boolean) Lazy.IS_VIRTUAL.invokeExact(Thread.currentThread());
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
  }

  /** On our own threads, an interrupt that one callback leaves behind must not fail the next. */
  static void forgetInterruptOfDaemon() {
    if (Thread.currentThread() instanceof Daemon) {
      Thread.interrupted();
    }
  }

  static void checkInterrupt() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  /** Waits, and throws what the future failed with as it is. */
  static <T> T await(CompletableFuture<T> future) throws InterruptedException {
    try {
      return future.get();
    } catch (ExecutionException failure) {
      throw unchecked(failure.getCause());
    }
  }

  static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException plain ? plain : new CompletionException(thrown);
  }
}
