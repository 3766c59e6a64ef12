package io.zoolet;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The programs that are alive and have joined, each with some data, such as its address. */
public final class Group {
  private final Session session;
  private final Handle handle;
  private final Series<List<Participant>> changes;

  /** Does nothing to the znode yet. */
  public Group(Session session, String path) {
    this.session = session;
    handle =
        Handle.collected(
            session.calls.handle.ask(Operation.NEW_GROUP, Arguments.of(path)).number(), null);
    changes = new Series<>(Operation.MEMBERS_CHANGED, handle, session.delivery(), Group::read);
  }

  /** Is a member until the result is closed or the session ends. */
  public Held join(byte[] data) throws InterruptedException {
    return joining(data).await();
  }

  /** As {@link #join}. */
  public CompletableFuture<Held> joinAsync(byte[] data) {
    return joining(data).submit();
  }

  /** In the order of joining. */
  public List<Participant> members() throws InterruptedException {
    return asking().await();
  }

  /** As {@link #members}. */
  public CompletableFuture<List<Participant>> membersAsync() {
    return asking().submit();
  }

  /**
   * The first time, as {@link #members}. After that it waits until they differ from what it last
   * gave.
   */
  public List<Participant> changed() throws InterruptedException {
    return changes.next();
  }

  /** As {@link #changed}. */
  public CompletableFuture<List<Participant>> changedAsync() {
    return changes.nextAsync();
  }

  private Call<Held> joining(byte[] data) {
    return Held.call(session, handle, Operation.JOIN, null, data);
  }

  private Call<List<Participant>> asking() {
    return new Call<>(Operation.MEMBERS, handle, session.delivery(), null, Group::read);
  }

  private static List<Participant> read(Reply reply) {
    return reply.list(Participant::read);
  }
}
