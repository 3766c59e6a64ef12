package io.zoolet;

import java.util.List;

/** What one {@link ReadOp} found. */
public sealed interface ReadResult {
  /**
   * The answer to {@link ReadOp#get}.
   *
   * @param znode the data and metadata
   */
  record Data(Znode znode) implements ReadResult {}

  /**
   * The answer to {@link ReadOp#children}.
   *
   * @param names in no particular order
   */
  record Names(List<String> names) implements ReadResult {}

  /**
   * This part failed, which the others need not have.
   *
   * @param error why
   */
  record Failed(ZooletException error) implements ReadResult {}
}
