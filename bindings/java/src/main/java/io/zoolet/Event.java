package io.zoolet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;

/**
 * One change, with all that it left behind. Two are equal if their contents are.
 *
 * @param kind what happened
 * @param path to which znode
 * @param zxid the transaction, which all the events of a multi share; 0 where it is not known
 * @param data empty unless there is a {@code stat}
 * @param stat from a feed, with {@code CREATED}, {@code CHANGED}, {@code ACL_CHANGED} and {@code
 *     PRESENT}
 * @param isCheckpoint whether this is a feed's last event of {@code zxid}, so that {@link
 *     Feed#after} that misses nothing
 */
public record Event(
    Kind kind, String path, long zxid, byte[] data, Optional<Stat> stat, boolean isCheckpoint) {
  private static final Kind[] KINDS = Kind.values();

  /** What an event says. */
  public enum Kind {
    // In the order of the native library's numbers, from 1.
    /** The znode was created. */
    CREATED,
    /** The znode was deleted. */
    DELETED,
    /** The data was set. */
    CHANGED,
    /** A child was added or removed. Only ZooKeeper's watches say this. */
    CHILDREN_CHANGED,
    /** The ACL was set. Only feeds say this. */
    ACL_CHANGED,
    /** A feed starts afresh: forget what you knew. {@link #PRESENT} and {@link #LISTED} follow. */
    RESET,
    /** One znode of the state at a reset. */
    PRESENT,
    /** That state is complete. */
    LISTED,
    /** One of ZooKeeper's persistent watches may have missed events: read what you need again. */
    MISSED,
    /** The session has expired, or the watch cannot go on. No event follows. */
    ENDED
  }

  static Event read(Reply reply) {
    return new Event(
        KINDS[reply.integer() - 1],
        reply.text(),
        reply.number(),
        reply.bytes(),
        reply.optionalStat(),
        reply.flag());
  }

  /** The data, read as UTF-8. */
  public String text() {
    return new String(data, UTF_8);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Event that
        && kind == that.kind
        && path.equals(that.path)
        && zxid == that.zxid
        && Arrays.equals(data, that.data)
        && stat.equals(that.stat)
        && isCheckpoint == that.isCheckpoint;
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind, path, zxid);
  }

  /** Leaves the data out, since it may be large or secret. */
  @Override
  public String toString() {
    String left =
        stat.isEmpty() ? "" : ", " + data.length + " bytes, version " + stat.get().version();
    return "Event[" + kind + " " + path + " at 0x" + Long.toHexString(zxid) + left + "]";
  }
}
