package io.zoolet;

import static java.util.Objects.requireNonNull;

/**
 * Which changes {@link Session#watch(Feed, Consumer)} or {@link Session#subscribe} is to give. It
 * is immutable.
 *
 * <p>A feed gives every change, once and in order, with the data and {@link Stat} that it left, and
 * goes on across elections and reconnections. One that falls behind what the servers remember
 * ({@code changeHistoryBytes}) gets an {@link Event.Kind#RESET} and the present state. Znodes that
 * the session may not read are left out.
 */
public final class Feed {
  private final String path;
  private final boolean isTree;
  private final boolean listsState;
  private final Long after;

  private Feed(String path, boolean isTree, boolean listsState, Long after) {
    this.path = requireNonNull(path, "path");
    this.isTree = isTree;
    this.listsState = listsState;
    this.after = after;
  }

  /** The changes to one znode, which need not exist, from now on. */
  public static Feed znode(String path) {
    return new Feed(path, false, false, null);
  }

  /** The changes to a znode and to all below it, from now on. */
  public static Feed tree(String path) {
    return new Feed(path, true, false, null);
  }

  /** The same, but starting with the first change after {@code zxid}. */
  public Feed after(long zxid) {
    return new Feed(path, isTree, false, zxid);
  }

  /** The same, but starting with a listing of one state, which the changes then follow on from. */
  public Feed withState() {
    return new Feed(path, isTree, true, null);
  }

  /** The znode, or the root of the tree. */
  public String path() {
    return path;
  }

  Arguments writeTo(Arguments to) {
    return to.flag(isTree).text(path).flag(listsState).optional(after, Arguments::number);
  }

  @Override
  public String toString() {
    return "Feed[" + (isTree ? "tree " : "znode ") + path + "]";
  }
}
