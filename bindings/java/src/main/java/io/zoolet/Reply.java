package io.zoolet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;

/** Reads what the native library's {@code answers.rs} wrote. */
final class Reply {
  static final int STAT_BYTES = 88;

  private static final byte DONE = 0;
  private static final byte PENDING = 2;

  private final ByteBuffer buffer;

  Reply(byte[] bytes) {
    buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** The handle of a call that has yet to finish, or 0. */
  long pending() {
    return buffer.get(0) == PENDING ? buffer.getLong(1) : 0;
  }

  /** Whether a result follows, rather than an error. */
  boolean succeeded() {
    return buffer.get() == DONE;
  }

  /** Moves on to the result, or throws the error. */
  Reply checked() {
    if (succeeded()) {
      return this;
    }
    ZooletException error = ZooletException.read(this);
    throw error.code() == ErrorCode.CLOSED
        ? new IllegalStateException(error.getMessage(), error)
        : error;
  }

  Void nothing() {
    return null;
  }

  boolean flag() {
    return buffer.get() != 0;
  }

  int integer() {
    return buffer.getInt();
  }

  long number() {
    return buffer.getLong();
  }

  OptionalLong optionalNumber() {
    return flag() ? OptionalLong.of(number()) : OptionalLong.empty();
  }

  byte[] bytes() {
    int length = integer();
    int start = skip(length);
    return Arrays.copyOfRange(buffer.array(), start, start + length);
  }

  String text() {
    int length = integer();
    return new String(buffer.array(), skip(length), length, UTF_8);
  }

  <T> Optional<T> optional(Function<Reply, T> read) {
    return flag() ? Optional.of(read.apply(this)) : Optional.empty();
  }

  <T> List<T> list(Function<Reply, T> read) {
    int size = integer();
    List<T> items = new ArrayList<>(size);
    for (int i = 0; i < size; i++) {
      items.add(read.apply(this));
    }
    return Collections.unmodifiableList(items);
  }

  List<String> texts() {
    return list(Reply::text);
  }

  Stat stat() {
    return Stat.at(buffer, skip(STAT_BYTES));
  }

  Optional<Stat> optionalStat() {
    return optional(Reply::stat);
  }

  Znode znode() {
    return new Znode(bytes(), stat());
  }

  PathStat pathStat() {
    return new PathStat(text(), stat());
  }

  Children children() {
    return new Children(texts(), stat());
  }

  /** An IP address, so nothing is looked up. */
  InetSocketAddress socketAddress() {
    return new InetSocketAddress(text(), integer());
  }

  private int skip(int length) {
    int start = buffer.position();
    buffer.position(start + length);
    return start;
  }
}
