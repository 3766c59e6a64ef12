package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * Makes a new server's directory from that of a stopped Apache ZooKeeper server, with every znode,
 * {@link Stat}, ACL and session. It is immutable: each method gives a new one.
 *
 * <pre>{@code
 * Import.from(Path.of("/var/lib/zookeeper")).run(Config.of(Path.of("data")));
 * }</pre>
 *
 * <p>The new server founds an ensemble with the members of its {@link Config}, which must start
 * empty and with {@link Config#join}.
 */
public final class Import {
  private static final byte[] GO_ON = new byte[0];

  private final Path dataDirectory;
  private final Path logDirectory;
  private final boolean acceptsIncompleteLog;
  private final boolean acceptsWrongDigest;

  /** What an import is doing. */
  public enum Stage {
    /** Counted in bytes of ZooKeeper's files. It starts again if an older snapshot must be used. */
    READING,
    /** Counted in znodes. */
    CONVERTING,
    /** Not counted. */
    WRITING
  }

  /**
   * How far an import has got.
   *
   * @param stage what it is doing
   * @param done how much of that
   * @param total of how much
   */
  public record Progress(Stage stage, long done, long total) {}

  /**
   * What an import brought over.
   *
   * @param zxid ZooKeeper's last transaction
   * @param znodes how many
   * @param sessions how many
   * @param snapshot the one that was read; ZooKeeper 3.4 may have none
   * @param transactions how many were replayed over it
   * @param digestAgreesAt the last zxid at which ZooKeeper had stored a digest, if the znodes
   *     agreed with it there
   * @param warnings what the operator should read before going on
   */
  public record Result(
      long zxid,
      long znodes,
      long sessions,
      Optional<Path> snapshot,
      long transactions,
      OptionalLong digestAgreesAt,
      List<String> warnings) {}

  private Import(
      Path dataDirectory,
      Path logDirectory,
      boolean acceptsIncompleteLog,
      boolean acceptsWrongDigest) {
    this.dataDirectory = dataDirectory;
    this.logDirectory = logDirectory;
    this.acceptsIncompleteLog = acceptsIncompleteLog;
    this.acceptsWrongDigest = acceptsWrongDigest;
  }

  /** From ZooKeeper's {@code dataDir}, or the {@code version-2} in it. */
  public static Import from(Path dataDirectory) {
    return new Import(requireNonNull(dataDirectory), null, false, false);
  }

  /** ZooKeeper's {@code dataLogDir}, if it had one. */
  public Import logDirectory(Path directory) {
    return new Import(
        dataDirectory, requireNonNull(directory), acceptsIncompleteLog, acceptsWrongDigest);
  }

  /** Goes on although there is no transaction log, or one is cut short. Writes may be lost. */
  public Import acceptIncompleteLog(boolean accepts) {
    return new Import(dataDirectory, logDirectory, accepts, acceptsWrongDigest);
  }

  /** Goes on although the znodes differ from ZooKeeper's own digest of them. */
  public Import acceptWrongDigest(boolean accepts) {
    return new Import(dataDirectory, logDirectory, acceptsIncompleteLog, accepts);
  }

  /**
   * Writes the directories of {@code destination}, which must hold no data yet, and syncs them.
   * ZooKeeper's files are only read, and a failure or an interrupt leaves the destination as it
   * was.
   */
  public Result run(Config destination) throws InterruptedException {
    return run(destination, progress -> {});
  }

  /**
   * As {@link #run(Config)}, and calls {@code listener} often, on this thread. What that throws
   * ends the import, and is thrown here.
   */
  public Result run(Config destination, Consumer<? super Progress> listener)
      throws InterruptedException {
    var thrown = new AtomicReference<Throwable>();
    Receiver receiver =
        new Receiver() {
          @Override
          byte[] answer(Reply message) {
            listener.accept(
                new Progress(
                    Stage.valueOf(message.checked().text()), message.number(), message.number()));
            return Thread.currentThread().isInterrupted() ? null : GO_ON;
          }

          @Override
          void failed(Throwable failure) {
            thrown.set(failure);
          }
        };
    var arguments =
        new Arguments()
            .file(dataDirectory)
            .optional(logDirectory, Arguments::file)
            .flag(acceptsIncompleteLog)
            .flag(acceptsWrongDigest)
            .append(destination.steps.toBytes());
    var delivery = new Delivery(null);
    try {
      Reply reply = Log.open(delivery, Log.wanted()).ask(Operation.IMPORT, arguments, receiver);
      return new Result(
          reply.number(),
          reply.number(),
          reply.number(),
          reply.optional(Reply::text).map(Path::of),
          reply.number(),
          reply.optionalNumber(),
          reply.texts());
    } catch (IllegalStateException stopped) {
      Threads.checkInterrupt();
      throw Threads.unchecked(Objects.requireNonNullElse(thrown.get(), stopped));
    } finally {
      delivery.handle.close();
    }
  }
}
