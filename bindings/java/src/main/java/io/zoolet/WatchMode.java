package io.zoolet;

/** The two kinds of ZooKeeper's persistent watch. */
public enum WatchMode {
  /** One znode, and the comings and goings of its children. */
  PERSISTENT,
  /** A znode and all below it. */
  RECURSIVE
}
