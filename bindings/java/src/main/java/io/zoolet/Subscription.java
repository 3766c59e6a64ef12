package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Iterator;
import java.util.Objects;
import java.util.Optional;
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
  private final Handle handle;
  private final String path;
  private final Series<Event> events;

  Subscription(Session session, Reply reply, String path) {
    handle = session.adopt(new Handle(reply.number(), Operation.CANCEL_SUBSCRIPTION));
    this.path = path;
    events = new Series<>(Operation.RECEIVE, handle, session.delivery(), Event::read);
  }

  /** What it follows. */
  public String path() {
    return path;
  }

  /** Waits for the next event. */
  public Event receive() throws InterruptedException {
    return events.next();
  }

  /** The next event, if there is one within {@code timeout}. */
  public Optional<Event> poll(Duration timeout) throws InterruptedException {
    return events.next(requireNonNull(timeout, "timeout"));
  }

  /** As {@link #receive}. */
  public CompletableFuture<Event> receiveAsync() {
    return events.nextAsync();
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
    events.clear();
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

  @Override
  public String toString() {
    return "Subscription[" + path + "]";
  }
}
