package io.zoolet;

/** What one {@link Op} did. */
public sealed interface OpResult {
  /**
   * A znode was created.
   *
   * @param path with its sequence number, if it has one
   * @param stat its metadata
   */
  record Created(String path, Stat stat) implements OpResult {}

  /**
   * A znode's data was set.
   *
   * @param stat its new metadata
   */
  record Changed(Stat stat) implements OpResult {}

  /** A znode was deleted. */
  record Deleted() implements OpResult {}

  /** A znode had the version that was asked for. */
  record Checked() implements OpResult {}
}
