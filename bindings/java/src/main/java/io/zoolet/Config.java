package io.zoolet;

import java.nio.file.Path;
import java.time.Duration;

/**
 * How a server is set up: in code, from a {@code zoo.cfg}, or first the one and then the other.
 *
 * <pre>{@code
 * Server.open(Config.of(Path.of("data"))
 *     .id(1).member(1, "a:2888").member(2, "b:2888").member(3, "c:2888")
 *     .secret(secret)
 *     .listen("127.0.0.1:2181"));
 * }</pre>
 *
 * <p>It is immutable: each method gives a new one, in which the last value for a setting wins. A
 * mistake is reported when the server is opened, as a {@link ZooletException.BadConfigException}.
 */
public final class Config {
  final Arguments steps;

  private Config(Arguments steps) {
    this.steps = steps;
  }

  /** A lone server that keeps its data in {@code directory} and opens no socket. */
  public static Config of(Path directory) {
    return new Config(new Arguments().text("of").file(directory));
  }

  /** A lone server that writes nothing to disk, and loses everything when it closes. */
  public static Config inMemory() {
    return new Config(new Arguments().text("inMemory"));
  }

  /** What a {@code zoo.cfg} says when the server is opened. The file is never written. */
  public static Config fromFile(Path file) {
    return new Config(new Arguments().text("fromFile").file(file));
  }

  /** This server's id, in place of a {@code myid} file. */
  public Config id(long id) {
    return new Config(then("id").number(id));
  }

  /**
   * Names a server of the ensemble, by {@code host:port} or anything else that a {@code server.N}
   * line may hold. Every server lists all, itself included.
   */
  public Config member(long id, String address) {
    return new Config(then("member").number(id).text(address));
  }

  /** What the servers of an ensemble prove to each other that they know. */
  public Config secret(byte[] secret) {
    return new Config(then("secret").bytes(secret));
  }

  /** As {@link #secret(byte[])}, in UTF-8. */
  public Config secret(String secret) {
    return new Config(then("secret").text(secret));
  }

  /** Opens a port for ZooKeeper clients at {@code host:port}. Port 0 means any free one. */
  public Config listen(String address) {
    return new Config(then("listen").text(address));
  }

  /** Keeps the journal there, perhaps on a disk of its own, and not in the data directory. */
  public Config logDirectory(Path directory) {
    return new Config(then("logDirectory").file(directory));
  }

  /** How long a silent peer is waited for. The default is 600 ms. */
  public Config electionTimeout(Duration timeout) {
    return new Config(then("electionTimeout").duration(timeout));
  }

  /** The least and the most that a session's timeout may be. The default is 6 s to 60 s. */
  public Config sessionTimeouts(Duration least, Duration most) {
    return new Config(then("sessionTimeouts").duration(least).duration(most));
  }

  /** Says that this server is new to a running ensemble, and must never found one. */
  public Config join(boolean join) {
    return new Config(then("join").flag(join));
  }

  /**
   * Sets any {@code zoo.cfg} key to the {@code toString} of a value. An unknown key is one of the
   * {@link Server#warnings}.
   */
  public Config with(String key, Object value) {
    return new Config(then("with").text(key).text(value.toString()));
  }

  private Arguments then(String method) {
    return steps.copy().text(method);
  }
}
