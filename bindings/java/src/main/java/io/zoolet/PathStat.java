package io.zoolet;

/**
 * A znode that was created or found.
 *
 * @param path with its sequence number, if it has one
 * @param stat its metadata
 */
public record PathStat(String path, Stat stat) {}
