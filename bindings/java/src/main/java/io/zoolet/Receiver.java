package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import java.util.function.Function;

/** What the native library calls back, always on a thread that came from Java. */
abstract class Receiver {
  /** Called from the native library, with null if the heap had no room for the message. */
  private byte[] receive(byte[] message) {
    try {
      if (message == null) {
        throw new OutOfMemoryError("no room for a message from Zoolet");
      }
      return answer(new Reply(message));
    } catch (Throwable thrown) {
      failed(thrown);
      return null;
    } finally {
      Threads.forgetInterruptOfDaemon();
    }
  }

  abstract byte[] answer(Reply message);

  void failed(Throwable thrown) {
    Log.error("a listener threw", thrown);
  }

  static <T> Receiver of(Function<Reply, T> decoder, Consumer<? super T> listener) {
    requireNonNull(listener, "listener");
    return new Receiver() {
      @Override
      byte[] answer(Reply message) {
        listener.accept(decoder.apply(message.checked()));
        return null;
      }
    };
  }
}
