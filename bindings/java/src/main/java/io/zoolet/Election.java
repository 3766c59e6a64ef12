package io.zoolet;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Chooses one leader among the programs that stand: the one that has stood longest. */
public final class Election {
  private final Session session;
  private final Handle handle;
  private final Series<Optional<Participant>> changes;

  /** Does nothing to the znode yet. */
  public Election(Session session, String path) {
    this.session = session;
    handle =
        Handle.collected(
            session.calls.handle.ask(Operation.NEW_ELECTION, Arguments.of(path)).number(), null);
    changes = new Series<>(Operation.LEADER_CHANGED, handle, session.delivery(), Election::read);
  }

  /**
   * Stands, and waits until it leads. Others see {@code data} as the leader's. Lead until the
   * result is {@linkplain Held#lost lost}, then close it and stand again.
   */
  public Held campaign(byte[] data) throws InterruptedException {
    return standing(data).await();
  }

  /** As {@link #campaign}. Cancelling the future withdraws. */
  public CompletableFuture<Held> campaignAsync(byte[] data) {
    return standing(data).submit();
  }

  /** Who leads, if anyone does. */
  public Optional<Participant> leader() throws InterruptedException {
    return asking().await();
  }

  /** As {@link #leader}. */
  public CompletableFuture<Optional<Participant>> leaderAsync() {
    return asking().submit();
  }

  /**
   * The first time, as {@link #leader}. After that it waits until there is another leader, or none,
   * than it last gave.
   */
  public Optional<Participant> changed() throws InterruptedException {
    return changes.next();
  }

  /** As {@link #changed}. */
  public CompletableFuture<Optional<Participant>> changedAsync() {
    return changes.nextAsync();
  }

  private Call<Held> standing(byte[] data) {
    return Held.call(session, handle, Operation.CAMPAIGN, null, data);
  }

  private Call<Optional<Participant>> asking() {
    return new Call<>(Operation.LEADER, handle, session.delivery(), null, Election::read);
  }

  private static Optional<Participant> read(Reply reply) {
    return reply.optional(Participant::read);
  }
}
