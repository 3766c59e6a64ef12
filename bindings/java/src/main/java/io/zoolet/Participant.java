package io.zoolet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/**
 * A member of a {@link Group}, or the leader of an {@link Election}. Two are equal if their
 * contents are.
 *
 * @param name of its znode, which no other ever has
 * @param data what it joined or stood with
 * @param token its {@link Held#token}
 */
public record Participant(String name, byte[] data, long token) {
  static Participant read(Reply reply) {
    return new Participant(reply.text(), reply.bytes(), reply.number());
  }

  /** The data, read as UTF-8. */
  public String text() {
    return new String(data, UTF_8);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Participant that
        && name.equals(that.name)
        && Arrays.equals(data, that.data)
        && token == that.token;
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }

  @Override
  public String toString() {
    return "Participant[" + name + ", " + data.length + " bytes, token " + token + "]";
  }
}
