package io.zoolet;

import java.nio.ByteBuffer;

/**
 * A znode's metadata, as ZooKeeper defines it.
 *
 * @param czxid the transaction that created it
 * @param mzxid the transaction that last set its data
 * @param pzxid the transaction that last added or removed a child
 * @param ctime when it was created, in milliseconds since 1970 on the leader's clock
 * @param mtime when its data was last set
 * @param version how often its data was set
 * @param cversion how often a child was added or removed
 * @param aversion how often its ACL was set
 * @param ephemeralOwner the {@link Session#id} of its owner, or 0 unless it is ephemeral
 * @param dataLength the size of its data, in bytes
 * @param numChildren how many children it has
 */
public record Stat(
    long czxid,
    long mzxid,
    long pzxid,
    long ctime,
    long mtime,
    int version,
    int cversion,
    int aversion,
    long ephemeralOwner,
    int dataLength,
    int numChildren) {
  /** Every field takes eight bytes there, with the low ones first. */
  static Stat at(ByteBuffer buffer, int start) {
    return new Stat(
        buffer.getLong(start),
        buffer.getLong(start + 8),
        buffer.getLong(start + 16),
        buffer.getLong(start + 24),
        buffer.getLong(start + 32),
        buffer.getInt(start + 40),
        buffer.getInt(start + 48),
        buffer.getInt(start + 56),
        buffer.getLong(start + 64),
        buffer.getInt(start + 72),
        buffer.getInt(start + 80));
  }
}
