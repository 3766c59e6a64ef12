package io.zoolet;

import java.util.List;

/**
 * A znode's children.
 *
 * @param names in no particular order
 * @param stat the parent's
 */
public record Children(List<String> names, Stat stat) {}
