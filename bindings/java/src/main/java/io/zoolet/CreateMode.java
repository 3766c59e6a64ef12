package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/** How long a new znode lives, and whether a sequence number is appended to its name. */
public final class CreateMode {
  /** Stays until it is deleted. */
  public static final CreateMode PERSISTENT = new CreateMode("PERSISTENT", 0, null);

  /** Is deleted when the session that created it ends. */
  public static final CreateMode EPHEMERAL = new CreateMode("EPHEMERAL", 1, null);

  /** As {@link #PERSISTENT}, with a number. */
  public static final CreateMode PERSISTENT_SEQUENTIAL =
      new CreateMode("PERSISTENT_SEQUENTIAL", 2, null);

  /** As {@link #EPHEMERAL}, with a number. */
  public static final CreateMode EPHEMERAL_SEQUENTIAL =
      new CreateMode("EPHEMERAL_SEQUENTIAL", 3, null);

  /** Is deleted once its last child is. */
  public static final CreateMode CONTAINER = new CreateMode("CONTAINER", 4, null);

  private final String name;
  private final int flags;
  private final Duration ttl;

  private CreateMode(String name, int flags, Duration ttl) {
    this.name = name;
    this.flags = flags;
    this.ttl = ttl;
  }

  /** Is deleted once it has no children and its data has not been set for {@code ttl}. */
  public static CreateMode withTtl(Duration ttl) {
    return new CreateMode("TTL", 5, requireNonNull(ttl, "ttl"));
  }

  /** As {@link #withTtl}, with a number. */
  public static CreateMode sequentialWithTtl(Duration ttl) {
    return new CreateMode("TTL_SEQUENTIAL", 6, requireNonNull(ttl, "ttl"));
  }

  /** The time to live, in the modes that have one. */
  public Optional<Duration> ttl() {
    return Optional.ofNullable(ttl);
  }

  /** ZooKeeper's number for it. */
  int flags() {
    return flags;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof CreateMode that && flags == that.flags && Objects.equals(ttl, that.ttl);
  }

  @Override
  public int hashCode() {
    return Objects.hash(flags, ttl);
  }

  @Override
  public String toString() {
    return ttl == null ? name : name + "(" + ttl + ")";
  }
}
