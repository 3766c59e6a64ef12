package io.zoolet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** Writes what the native library's {@code arguments.rs} reads. */
final class Arguments {
  private byte[] bytes = new byte[64];
  private int length;

  static Arguments of(String path) {
    return new Arguments().text(requireNonNull(path, "path"));
  }

  /** A span too long for a long, some 292 years, is as good as for ever. */
  static long nanos(Duration span) {
    if (span.isNegative()) {
      throw new IllegalArgumentException("a negative duration: " + span);
    }
    return TimeUnit.NANOSECONDS.convert(span);
  }

  Arguments copy() {
    return new Arguments().append(toBytes());
  }

  byte[] toBytes() {
    return Arrays.copyOf(bytes, length);
  }

  Arguments flag(boolean flag) {
    return littleEndian(flag ? 1 : 0, 1);
  }

  Arguments integer(int number) {
    return littleEndian(number, Integer.BYTES);
  }

  Arguments number(long number) {
    return littleEndian(number, Long.BYTES);
  }

  Arguments duration(Duration span) {
    return number(nanos(span));
  }

  Arguments bytes(byte[] data) {
    return integer(requireNonNull(data, "data").length).append(data);
  }

  /** In real UTF-8. {@link String#getBytes} would quietly make half a surrogate pair a "?". */
  Arguments text(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))) {
        if (!UTF_8.newEncoder().canEncode(text)) {
          throw new IllegalArgumentException("a string has half of a surrogate pair");
        }
        break;
      }
    }
    return bytes(text.getBytes(UTF_8));
  }

  Arguments file(Path path) {
    return text(path.toFile().getAbsolutePath());
  }

  /** {@code value} may be null. */
  <T> Arguments optional(T value, BiConsumer<Arguments, T> write) {
    flag(value != null);
    if (value != null) {
      write.accept(this, value);
    }
    return this;
  }

  <T> Arguments list(Collection<T> items, BiConsumer<Arguments, T> write) {
    List<T> fixed = List.copyOf(items);
    integer(fixed.size());
    for (T item : fixed) {
      write.accept(this, item);
    }
    return this;
  }

  Arguments acl(List<Acl> acl) {
    return list(
        acl,
        (to, each) ->
            to.integer(Permission.bits(each.permissions())).text(each.scheme()).text(each.id()));
  }

  Arguments mode(CreateMode mode) {
    return integer(mode.flags()).optional(mode.ttl().orElse(null), Arguments::duration);
  }

  Arguments membershipChange(Map<Long, String> joining, Collection<Long> leaving) {
    list(joining.entrySet(), (to, each) -> to.number(each.getKey()).text(each.getValue()));
    return list(leaving, Arguments::number);
  }

  Arguments append(byte[] more) {
    makeRoom(more.length);
    System.arraycopy(more, 0, bytes, length, more.length);
    length += more.length;
    return this;
  }

  private Arguments littleEndian(long number, int size) {
    makeRoom(size);
    for (int i = 0; i < size; i++) {
      bytes[length++] = (byte) (number >> 8 * i);
    }
    return this;
  }

  private void makeRoom(int more) {
    int needed = Math.addExact(length, more);
    if (needed > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(needed, 2 * bytes.length));
    }
  }
}
