package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * The quick way for {@code get} and {@code exists}: one crossing, with the path and the answer in
 * memory that both sides see. The native library's {@code scratch.rs} has the layout.
 */
final class Scratch {
  /** What {@link #read} gives for a znode that does not exist. */
  static final Object ABSENT = new Object();

  private static final int SLOT_BYTES = 4096;
  private static final int START = 8;
  private static final byte UNANSWERED = 0;
  private static final byte FOUND = 1;

  /** Claims lie this many ints apart, so that no two share a cache line. */
  private static final int SPACING = 32;

  private static final ByteBuffer MEMORY = Native.scratch().order(ByteOrder.LITTLE_ENDIAN);
  private static final int SLOTS = MEMORY.capacity() / SLOT_BYTES;
  private static final AtomicIntegerArray CLAIMS = new AtomicIntegerArray((SLOTS + 1) * SPACING);

  private Scratch() {}

  /**
   * Never waits. Gives a {@link Znode}, or without {@code wantsData} a {@link Stat} or {@link
   * #ABSENT}; else the first {@link Reply} of the call; or null if nothing was done, and it must go
   * the usual way.
   */
  @SuppressWarnings("deprecation") // Thread.threadId came with Java 19.
  static Object read(Handle session, String path, boolean wantsData) {
    int slot = (int) Thread.currentThread().getId() & SLOTS - 1;
    int claim = (slot + 1) * SPACING;
    int length = requireNonNull(path, "path").length();
    if (length > SLOT_BYTES - START || !CLAIMS.compareAndSet(claim, 0, 1)) {
      return null;
    }
    try {
      int base = slot * SLOT_BYTES;
      for (int i = 0; i < length; i++) {
        char letter = path.charAt(i);
        if (letter >= 0x80) {
          return null;
        }
        MEMORY.put(base + START + i, (byte) letter);
      }
      MEMORY.put(base, UNANSWERED);
      byte[] aside = Native.read(session.id, slot, length, wantsData);
      byte outcome = MEMORY.get(base);
      if (outcome != FOUND) {
        return outcome == UNANSWERED ? new Reply(aside) : ABSENT;
      }
      Stat stat = Stat.at(MEMORY, base + START);
      if (!wantsData) {
        return stat;
      }
      if (aside != null) {
        return new Znode(aside, stat);
      }
      byte[] data = new byte[stat.dataLength()];
      MEMORY.get(base + START + Reply.STAT_BYTES, data);
      return new Znode(data, stat);
    } finally {
      CLAIMS.setRelease(claim, 0);
      Reference.reachabilityFence(session);
    }
  }
}
