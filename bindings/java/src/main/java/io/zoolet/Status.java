package io.zoolet;

import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A server's state at one moment.
 *
 * @param id its own
 * @param role what it is doing
 * @param isServing whether it answers sessions in that role
 * @param leader the leader's id, if it has one
 * @param votes whether quorums count on it: a new or damaged server does not vote until it has
 *     caught up
 * @param members in order of id; empty for a lone server
 * @param zxid the last transaction applied
 * @param digest of the state at {@code zxid}, which is the same on every healthy replica
 * @param digestMode the ensemble's {@code digest.mode}
 * @param digestHash the ensemble's {@code digest.hash}
 * @param divergences how often since it was opened it has found its digest wrong
 * @param repairs how often it has served again after that
 * @param failure why it has stopped
 */
public record Status(
    long id,
    Role role,
    boolean isServing,
    OptionalLong leader,
    boolean votes,
    List<Member> members,
    long zxid,
    long digest,
    String digestMode,
    String digestHash,
    long divergences,
    long repairs,
    Optional<ZooletException> failure) {
  static Status read(Reply reply) {
    return new Status(
        reply.number(),
        Role.read(reply),
        reply.flag(),
        reply.optionalNumber(),
        reply.flag(),
        reply.list(Member::read),
        reply.number(),
        reply.number(),
        reply.text(),
        reply.text(),
        reply.number(),
        reply.number(),
        reply.optional(ZooletException::read));
  }
}
