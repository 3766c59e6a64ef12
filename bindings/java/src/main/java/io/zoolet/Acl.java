package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/**
 * One entry of a znode's access control list.
 *
 * @param permissions what it allows
 * @param scheme {@code world}, {@code auth}, {@code digest}, {@code ip} or another that the server
 *     knows
 * @param id whom it allows that, in the scheme's terms
 */
public record Acl(Set<Permission> permissions, String scheme, String id) {
  /** Copies the set. */
  public Acl {
    Set<Permission> ordered = EnumSet.noneOf(Permission.class);
    ordered.addAll(permissions);
    permissions = Collections.unmodifiableSet(ordered);
    requireNonNull(scheme, "scheme");
    requireNonNull(id, "id");
  }

  /** For everybody. */
  public static Acl anyone(Set<Permission> permissions) {
    return new Acl(permissions, "world", "anyone");
  }

  /**
   * For whoever {@linkplain Session#addAuth authenticates} in the {@code digest} scheme as {@code
   * user:password}.
   */
  public static Acl digest(Set<Permission> permissions, String user, String password) {
    var arguments = new Arguments().integer(Permission.bits(permissions)).text(user).text(password);
    return read(Handle.NONE.ask(Operation.DIGEST_ACL, arguments));
  }

  static Acl read(Reply reply) {
    return new Acl(Permission.of(reply.integer()), reply.text(), reply.text());
  }
}
