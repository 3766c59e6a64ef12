package io.zoolet;

import static java.util.Objects.requireNonNull;

/** One part of a {@linkplain Session#multiRead multiRead}. */
public final class ReadOp {
  private final String path;
  private final boolean wantsChildren;

  private ReadOp(String path, boolean wantsChildren) {
    this.path = requireNonNull(path, "path");
    this.wantsChildren = wantsChildren;
  }

  /** Gives a {@link ReadResult.Data}. */
  public static ReadOp get(String path) {
    return new ReadOp(path, false);
  }

  /** Gives a {@link ReadResult.Names}. */
  public static ReadOp children(String path) {
    return new ReadOp(path, true);
  }

  static void write(Arguments to, ReadOp op) {
    to.flag(op.wantsChildren).text(op.path);
  }

  @Override
  public String toString() {
    return "ReadOp[" + (wantsChildren ? "children " : "get ") + path + "]";
  }
}
