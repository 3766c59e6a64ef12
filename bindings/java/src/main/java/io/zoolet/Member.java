package io.zoolet;

import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * One server of an ensemble. Its addresses are as configured, and not resolved.
 *
 * @param id the {@code N} of its {@code server.N} line
 * @param peerAddress where its peers reach it
 * @param electionPort the second port of its line, which is unused
 * @param clientAddress where clients reach it, if its line says so
 * @param isObserver whether it counts in no quorum
 */
public record Member(
    long id,
    InetSocketAddress peerAddress,
    OptionalInt electionPort,
    Optional<InetSocketAddress> clientAddress,
    boolean isObserver) {
  static Member read(Reply reply) {
    return new Member(
        reply.number(),
        address(reply),
        reply.flag() ? OptionalInt.of(reply.integer()) : OptionalInt.empty(),
        reply.optional(Member::address),
        reply.flag());
  }

  private static InetSocketAddress address(Reply reply) {
    return InetSocketAddress.createUnresolved(reply.text(), reply.integer());
  }
}
