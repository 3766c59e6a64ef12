package io.zoolet;

import java.util.EnumSet;
import java.util.Set;

/** What an {@link Acl} may allow. */
public enum Permission {
  // In the order of ZooKeeper's bits.
  /** Getting the data, and listing the children. */
  READ,
  /** Setting the data. */
  WRITE,
  /** Creating children. */
  CREATE,
  /** Deleting children. */
  DELETE,
  /** Setting the ACL. */
  ADMIN;

  /** All five. */
  public static final Set<Permission> ALL = Set.of(values());

  static int bits(Set<Permission> permissions) {
    int bits = 0;
    for (Permission each : permissions) {
      bits |= 1 << each.ordinal();
    }
    return bits;
  }

  static Set<Permission> of(int bits) {
    Set<Permission> permissions = EnumSet.allOf(Permission.class);
    permissions.removeIf(each -> (bits & 1 << each.ordinal()) == 0);
    return permissions;
  }
}
