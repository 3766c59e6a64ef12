package io.zoolet;

import static io.zoolet.Support.bytes;
import static io.zoolet.Support.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.zoolet.Event.Kind;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WatchesTest extends WithSession {
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();

  @Test
  void aWatchGivesEveryChangeUntilItIsClosed() throws Exception {
    Watch watch = zk.watch("/a", events::add);
    zk.create("/a", bytes("1"));
    Stat stat = zk.set("/a", bytes("2"));
    zk.setAcl("/a", zk.defaultAcl(), 0);
    zk.delete("/a");
    assertEquals(Kind.CREATED, events.take().kind());
    assertEquals(
        new Event(Kind.CHANGED, "/a", stat.mzxid(), bytes("2"), Optional.of(stat), true),
        events.take());
    assertEquals(Kind.ACL_CHANGED, events.take().kind());
    assertEquals(Kind.DELETED, events.take().kind());

    watch.close();
    watch.close();
    zk.watchAsync("/later", events::add).get();
    zk.create("/a", EMPTY);
    zk.create("/later", EMPTY);
    assertEquals("/later", events.take().path());
  }

  @Test
  void aWatchOutlivesItsObjectAndLetsGoOfItsListenerWhenOver() throws Exception {
    Consumer<Event> listener = events::add;
    var weak = new WeakReference<>(listener);
    var watch = new WeakReference<>(zk.existsAndWatch("/a", listener).watch());
    listener = null;
    eventually(() -> isCollected(watch));
    zk.create("/a", EMPTY);
    assertEquals(Kind.CREATED, events.take().kind());
    eventually(() -> isCollected(weak));
  }

  private static boolean isCollected(Reference<?> reference) {
    System.gc();
    return reference.get() == null;
  }

  @Test
  void aWatchWhoseCallIsCancelledIsTakenOff() throws Exception {
    try (var remote = Session.connect(hosts())) {
      Consumer<Event> listener = events::add;
      var weak = new WeakReference<>(listener);
      for (int i = 0; i < 200; i++) {
        var arming = remote.watchAsync("/a", listener);
        LockSupport.parkNanos(i * 1000);
        if (!arming.cancel(false)) {
          arming.get().close();
        }
      }
      listener = null;
      eventually(() -> isCollected(weak));
    }
  }

  @Test
  void zooKeepersOwnWatchesWork() throws Exception {
    zk.create("/a", bytes("1"));
    assertEquals("1", zk.getAndWatch("/a", events::add).value().text());
    assertEquals(List.of(), zk.childrenAndWatchAsync("/a", events::add).get().value().names());
    zk.set("/a", EMPTY);
    zk.set("/a", EMPTY);
    zk.create("/a/b", EMPTY);
    assertEquals(Kind.CHANGED, events.take().kind());
    assertEquals(Kind.CHILDREN_CHANGED, events.take().kind());

    zk.addWatch("/a", WatchMode.RECURSIVE, events::add);
    zk.set("/a/b", EMPTY);
    assertEquals("/a/b", events.take().path());
  }

  @Test
  void aFeedListsAndResumes() throws Exception {
    long zxid = zk.createAll("/a/b", EMPTY, CreateMode.PERSISTENT).stat().czxid();
    Subscription listing = zk.subscribe(Feed.tree("/a").withState());
    zk.delete("/a/b");
    List<Kind> kinds = new ArrayList<>();
    for (Event event : listing) {
      kinds.add(event.kind());
      if (event.kind() == Kind.DELETED) {
        listing.close();
      }
    }
    assertEquals(List.of(Kind.RESET, Kind.PRESENT, Kind.PRESENT, Kind.LISTED, Kind.DELETED), kinds);
    assertThrows(IllegalStateException.class, listing::receive);
    try (var resumed = zk.subscribeAsync(Feed.tree("/a").after(zxid)).get()) {
      assertEquals(Kind.DELETED, resumed.receiveAsync().get().kind());
      assertEquals(Optional.empty(), resumed.poll(MOMENT));
    }
  }

  @Test
  void cancelledReadsLoseNoEventAndKeepTheOrder() throws Exception {
    zk.create("/a", EMPTY);
    Subscription feed = zk.subscribe(Feed.znode("/a"));
    for (int version = 1; version <= 3000; version++) {
      zk.setAsync("/a", EMPTY);
      var read = feed.receiveAsync();
      LockSupport.parkNanos(version % 100 * 500);
      Event event =
          !read.cancel(false)
              ? read.get()
              : version % 2 == 0 ? feed.receive() : feed.receiveAsync().get();
      assertEquals(version, event.stat().orElseThrow().version());
    }
  }

  @Test
  void anExecutorRunsListenersInOrderAndHoldsUpNoOthers() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(4, task -> new Thread(task, "mine"));
    BlockingQueue<String> heard = new LinkedBlockingQueue<>();
    zk.create("/a", EMPTY);
    zk.withExecutor(pool)
        .watch(
            "/a",
            event -> {
              zk.syncAsync().join();
              heard.add(Thread.currentThread().getName() + event.stat().orElseThrow().version());
            });
    IntStream.range(0, 300).forEach(i -> zk.setAsync("/a", EMPTY));
    for (int version = 1; version <= 300; version++) {
      assertEquals("mine" + version, heard.take());
    }
    zk.close();
    pool.shutdown();
  }

  @Test
  void eventsWaitForAnExecutorThatRefuses() throws Exception {
    var tries = new AtomicInteger();
    Executor busy =
        task -> {
          if (tries.incrementAndGet() == 1) {
            throw new RejectedExecutionException("as the test intends");
          }
          task.run();
        };
    zk.withExecutor(busy).watch("/a", events::add);
    zk.create("/a", EMPTY);
    assertEquals(Kind.CREATED, events.take().kind());
  }

  @Test
  void anExpiredSessionTellsItsListeners() throws Exception {
    BlockingQueue<SessionState> states = new LinkedBlockingQueue<>();
    zk.awaitConnected();
    zk.onState(states::add);
    zk.watch("/a", events::add);
    assertEquals(SessionState.CONNECTED, states.take());
    server.expireSession(zk.id());
    assertEquals(SessionState.EXPIRED, states.take());
    assertEquals(Kind.ENDED, events.take().kind());
    assertFalse(zk.isConnected());
    assertThrows(ZooletException.SessionExpiredException.class, () -> zk.get("/"));
  }
}
