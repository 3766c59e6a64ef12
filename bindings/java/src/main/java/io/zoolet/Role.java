package io.zoolet;

import java.util.Locale;

/** What a server is doing. */
public enum Role {
  /** Electing a leader, or catching up with one. */
  LOOKING,
  /** Serving, with no peers. */
  STANDALONE,
  /** Serving, and ordering the ensemble's writes. */
  LEADER,
  /** Serving, as a voter. */
  FOLLOWER,
  /** Serving, but not a voter. */
  OBSERVER,
  /** Not serving while its digest is in doubt. */
  REPAIRING,
  /** Not serving because of {@link Status#failure}. */
  STOPPED;

  static Role read(Reply reply) {
    return valueOf(reply.text().toUpperCase(Locale.ROOT).replace('-', '_'));
  }
}
