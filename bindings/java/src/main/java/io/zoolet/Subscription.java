package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * A {@link Feed} to read when the program likes. A read that times out, is interrupted or is
 * cancelled loses no event.
 *
 * <p>It lasts until it or its session is closed. Once there can be no more events, a read throws
 * what says why.
 */
public final class Subscription implements AutoCloseable, Iterable<Event> {
  private final Session session;
  private final Handle handle;
  private final String path;

  /** Events that came just as their reader gave up. It is also the lock for {@link #latest}. */
  private final Queue<Event> returned = new ArrayDeque<>();

  private CompletableFuture<Event> latest;

  /** Whether a read was made whose event, if it is given up, comes back by the delivery thread. */
  private volatile boolean mayReturn;

  Subscription(Session session, Reply reply, String path) {
    this.session = session;
    handle = session.adopt(new Handle(reply.number(), Operation.CANCEL_SUBSCRIPTION));
    this.path = path;
  }

  /** What it follows. */
  public String path() {
    return path;
  }

  /** Waits for the next event. */
  public Event receive() throws InterruptedException {
    return next(null).orElseThrow();
  }

  /** The next event, if there is one within {@code timeout}. */
  public Optional<Event> poll(Duration timeout) throws InterruptedException {
    return next(requireNonNull(timeout, "timeout"));
  }

  /** As {@link #receive}. */
  public CompletableFuture<Event> receiveAsync() {
    mayReturn = true;
    synchronized (returned) {
      latest =
          returned.isEmpty()
              ? call().submit()
              : CompletableFuture.completedFuture(returned.remove());
      return latest;
    }
  }

  /**
   * Waits for each event. It ends when this or its session is closed, or the thread is interrupted,
   * which it then still is. A feed that ends by itself gives {@link Event.Kind#ENDED} as its last.
   */
  @Override
  public Iterator<Event> iterator() {
    return Stream.generate(this::nextOrNull).takeWhile(Objects::nonNull).iterator();
  }

  /** Ends it, for readers on other threads too. */
  @Override
  public void close() {
    handle.close();
    synchronized (returned) {
      returned.clear();
    }
  }

  private Event nextOrNull() {
    try {
      return receive();
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      return null;
    } catch (IllegalStateException | ZooletException ended) {
      return null;
    }
  }

  private Optional<Event> next(Duration timeout) throws InterruptedException {
    if (mayReturn) {
      mayReturn = false;
      session.delivery().handle.askIfOpen(Operation.FLUSH);
    }
    synchronized (returned) {
      if (!returned.isEmpty()) {
        return Optional.of(returned.remove());
      }
    }
    try {
      return timeout == null ? Optional.of(call().await()) : call().awaitFor(timeout);
    } catch (InterruptedException interrupt) {
      mayReturn = Threads.isVirtual();
      throw interrupt;
    }
  }

  private Call<Event> call() {
    return new Call<>(Operation.RECEIVE, handle, session.delivery(), null, Event::read)
        .ifUnwanted(this::giveBack);
  }

  /** This runs on the delivery thread, and so before a later future can get a later event. */
  private void giveBack(Event event) {
    CompletableFuture<Event> reader;
    do {
      synchronized (returned) {
        reader = latest;
        if (reader == null || reader.isDone()) {
          returned.add(event);
          return;
        }
      }
    } while (!reader.complete(event));
  }

  @Override
  public String toString() {
    return "Subscription[" + path + "]";
  }
}
