package io.zoolet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;

/** The native library's methods. Its {@code lib.rs} describes them. */
final class Native {
  /** The library's version, and then its operations. */
  private static final List<String> MANIFEST;

  static {
    NativeLibrary.load();
    String manifest = new String(initialize(Receiver.class), UTF_8);
    MANIFEST = List.of(manifest.toUpperCase(Locale.ROOT).split(" "));
    String version = Native.class.getPackage().getImplementationVersion();
    if (version != null && !version.equalsIgnoreCase(MANIFEST.get(0))) {
      throw mismatch("it is version " + MANIFEST.get(0) + ", not " + version);
    }
  }

  private Native() {}

  static int numberOf(String operation) {
    int place = MANIFEST.indexOf(operation.replace("_", ""));
    if (place < 0) {
      throw mismatch("it lacks " + operation);
    }
    return place - 1;
  }

  private static LinkageError mismatch(String why) {
    return new UnsatisfiedLinkError("Zoolet's native library does not belong to this jar: " + why);
  }

  private static native byte[] initialize(Class<Receiver> receiverClass);

  static native byte[] call(
      int operation,
      long target,
      byte[] arguments,
      byte[] data,
      Receiver listener,
      long timeoutNanos,
      long sliceNanos);

  static native byte[] submit(
      int operation,
      long target,
      byte[] arguments,
      byte[] data,
      Receiver listener,
      long timeoutNanos,
      long dispatcher,
      Receiver completion,
      boolean isCancellable);

  static native void release(long handle);

  static native ByteBuffer scratch();

  static native byte[] read(long session, int slot, int pathLength, boolean wantsData);
}
