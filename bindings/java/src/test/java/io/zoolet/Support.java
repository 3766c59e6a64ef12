package io.zoolet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** What most tests need. The run's own timeout bounds each wait. */
final class Support {
  private Support() {}

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static void eventually(Callable<Boolean> condition) throws Exception {
    while (!condition.call()) {
      Thread.sleep(2);
    }
  }

  static Throwable causeOf(Future<?> future) {
    return assertThrows(ExecutionException.class, future::get).getCause();
  }
}
