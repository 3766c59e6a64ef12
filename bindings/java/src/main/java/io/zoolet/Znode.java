package io.zoolet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/**
 * What a znode held at one moment. Two are equal if their contents are.
 *
 * @param data the caller's own copy
 * @param stat its metadata at the same moment
 */
public record Znode(byte[] data, Stat stat) {
  /** The data, read as UTF-8. */
  public String text() {
    return new String(data, UTF_8);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Znode that && Arrays.equals(data, that.data) && stat.equals(that.stat);
  }

  @Override
  public int hashCode() {
    return stat.hashCode();
  }

  /** Leaves the data out, since it may be large or secret. */
  @Override
  public String toString() {
    return "Znode[" + data.length + " bytes, " + stat + "]";
  }
}
