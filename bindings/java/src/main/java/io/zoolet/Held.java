package io.zoolet;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A lock, a leadership, a semaphore's permit or a place in a group. It lasts until it or its
 * session is closed, whether or not it is referred to.
 *
 * <p>It is lost if its session is out of touch with the ensemble for two thirds of its timeout,
 * which is before anyone else can get it; or if its znode is deleted. Once lost it stays lost, and
 * should be closed. A JVM can pause between looking and acting, so only a write that is fenced, by
 * {@link #check} or {@link #token}, is certain never to come from a former holder.
 */
public final class Held implements AutoCloseable {
  private final Session session;
  private final String path;
  private final long token;
  private final Handle handle;

  private Held(Session session, Reply reply) {
    this.session = session;
    path = reply.text();
    token = reply.number();
    handle = session.adopt(new Handle(reply.number(), null));
  }

  /** A call that waits for one. */
  static Call<Held> call(
      Session session, Handle target, Operation operation, Arguments arguments, byte[] data) {
    return new Call<>(
            operation, target, session.delivery(), arguments, reply -> new Held(session, reply))
        .data(data)
        .ifUnwanted(Held::releaseAsync);
  }

  /** A call that gives one if that takes no waiting for others. */
  static Call<Optional<Held>> attempt(
      Session session, Operation operation, Arguments arguments, byte[] data) {
    return session
        .calls
        .of(operation, arguments, reply -> reply.optional(rest -> new Held(session, rest)))
        .data(data)
        .ifUnwanted(held -> held.ifPresent(Held::releaseAsync));
  }

  /** Its znode. */
  public String path() {
    return path;
  }

  /**
   * The fencing token. Whoever holds an exclusive lock has a higher one than all who held it
   * before.
   */
  public long token() {
    return token;
  }

  /**
   * A part for a multi, which then fails with {@link ErrorCode#NO_NODE} unless this is still held.
   */
  public Op check() {
    return Op.check(path, Session.ANY_VERSION);
  }

  /** False from the moment that it is lost or released, even if the process was paused. */
  public boolean isHeld() {
    Reply reply = handle.askIfOpen(Operation.IS_HELD);
    return reply != null && reply.flag();
  }

  /** Waits until it is lost or released. */
  public void awaitLoss() throws InterruptedException {
    call(Operation.LOST).await();
  }

  /** Completes when it is lost or released. */
  public CompletableFuture<Void> lost() {
    return call(Operation.LOST).submit();
  }

  /**
   * Gives it up, and waits until the ensemble has taken note or the session is over. An interrupt
   * ends only the waiting. Releasing again is harmless.
   */
  public void release() throws InterruptedException {
    try {
      call(Operation.RELEASE).await();
    } finally {
      handle.close();
    }
  }

  /** As {@link #release}. */
  public CompletableFuture<Void> releaseAsync() {
    try {
      return call(Operation.RELEASE).submit();
    } finally {
      handle.close();
    }
  }

  /** As {@link #release}, but an interrupted thread stays so and nothing is thrown. */
  @Override
  public void close() {
    try {
      release();
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
    }
  }

  /** What is closed is released, and lost, already. */
  private Call<Void> call(Operation operation) {
    return new Call<>(operation, handle, session.delivery(), null, Reply::nothing).doneIfClosed();
  }

  @Override
  public String toString() {
    return "Held[" + path + ", token " + token + "]";
  }
}
