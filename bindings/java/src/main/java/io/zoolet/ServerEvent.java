package io.zoolet;

import java.util.OptionalLong;

/** News of a server, for {@link Server#onEvent(Consumer)}. */
public sealed interface ServerEvent {
  /**
   * Its role or its leader has changed.
   *
   * @param role what it is doing now
   * @param leader the leader's id, if it has one
   */
  record RoleChanged(Role role, OptionalLong leader) implements ServerEvent {}

  /**
   * Its digest was wrong. It has stopped answering, and is repairing itself.
   *
   * @param zxid where
   * @param description how
   */
  record Diverged(long zxid, String description) implements ServerEvent {}

  /**
   * It serves again.
   *
   * @param zxid as of which its state agrees
   */
  record Repaired(long zxid) implements ServerEvent {}

  /**
   * It has stopped, as for a full disk, and keeps trying to start again.
   *
   * @param error why
   */
  record Failed(ZooletException error) implements ServerEvent {}

  /**
   * It has stopped for good. Close it, and open it again once the cause is mended.
   *
   * @param error why
   */
  record GaveUp(ZooletException error) implements ServerEvent {}
}
