package io.zoolet;

import static io.zoolet.Support.causeOf;
import static io.zoolet.Support.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Phaser;
import org.junit.jupiter.api.Test;

/** Handles, interrupts and the delivery thread. {@link ProcessTest} has what could crash a JVM. */
class ClosingTest extends WithSession {
  @Test
  void useAfterCloseThrowsAndClosingAgainIsHarmless() throws Exception {
    Session view = zk.withDefaultAcl(zk.defaultAcl());
    var election = new Election(zk, "/election");
    var feed = zk.subscribe(Feed.tree("/quiet"));
    var watch = zk.watch("/quiet", event -> {});
    Held held = new Lock(zk, "/lock").acquire();
    var waiting = List.of(feed.receiveAsync(), new Lock(zk, "/lock").acquireAsync());
    server.close();
    waiting.forEach(future -> assertTrue(future.isCompletedExceptionally()));

    // These take the places that were freed, which the old handles must not find.
    try (var next = Server.inMemory();
        var fresh = next.session()) {
      List<Callable<?>> uses =
          List.of(
              () -> zk.get("/"),
              () -> zk.exists("/"),
              () -> zk.set("/", EMPTY),
              () -> view.get("/"),
              () -> zk.watch("/", event -> {}),
              () -> zk.withExecutor(Runnable::run).onState(state -> {}),
              election::leader,
              feed::receive,
              server::status,
              server::session);
      uses.forEach(use -> assertThrows(IllegalStateException.class, use::call));
      assertInstanceOf(IllegalStateException.class, causeOf(zk.setAsync("/", EMPTY)));
      assertInstanceOf(IllegalStateException.class, causeOf(zk.getAsync("/")));
      assertEquals(SessionState.CLOSED, zk.state());
      assertFalse(held.isHeld());
      for (AutoCloseable each : List.of(zk, view, feed, watch, held, server)) {
        each.close();
      }
      assertTrue(fresh.exists("/").isPresent());
    }
  }

  @Test
  void aHandleOfAnotherKindOrOfNothingIsRefused() {
    for (long id :
        new long[] {
          0, -1, Long.MAX_VALUE, 1L << 31, zk.calls.handle.id, zk.calls.handle.id + (1L << 32)
        }) {
      assertThrows(IllegalStateException.class, () -> new Handle(id, null).ask(Operation.STATUS));
    }
  }

  @Test
  void anInterruptedThreadStartsNothing() throws Exception {
    Thread.currentThread().interrupt();
    assertThrows(InterruptedException.class, () -> zk.create("/a", EMPTY));
    Thread.currentThread().interrupt();
    assertThrows(InterruptedException.class, () -> zk.get("/"));
    assertEquals(Optional.empty(), zk.exists("/a"));
  }

  @Test
  void aListenerMayBlockAndClose() throws Exception {
    for (AutoCloseable closed : List.of(Session.connect(hosts()), server.session(), server)) {
      Session session = closed instanceof Session own ? own : zk;
      var listening =
          new FutureTask<>(
              () -> {
                new Lock(session, "/lock").acquire().close();
                closed.close();
                return session.state();
              });
      session.onState(state -> listening.run());
      assertEquals(SessionState.CLOSED, listening.get());
    }
  }

  @Test
  void listenersOnTwoThreadsMayCloseAtOnce() throws Exception {
    for (AutoCloseable closed : List.of(Session.connect(hosts()), server.session(), server)) {
      Session session = closed instanceof Session own ? own : zk;
      var both = new CyclicBarrier(2);
      Callable<SessionState> closing =
          () -> {
            both.await();
            closed.close();
            return session.state();
          };
      var first = new FutureTask<>(closing);
      var second = new FutureTask<>(closing);
      session.onState(state -> first.run());
      session.withExecutor(Runnable::run).onState(state -> second.run());
      assertEquals(SessionState.CLOSED, first.get());
      assertEquals(SessionState.CLOSED, second.get());
    }
  }

  @Test
  void waitingForAFutureOnItsOwnThreadIsRefusedRatherThanHanging() throws Exception {
    var joining = new FutureTask<>(() -> zk.syncAsync().thenApply(nothing -> 1).join());
    zk.onState(state -> joining.run());
    assertTrue(causeOf(joining).getMessage().contains("blocking call"));
  }

  @Test
  void aListenerThatWaitsForCloseAsyncIsRefusedRatherThanHanging() throws Exception {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    for (Session session : List.of(zk, server.session().withExecutor(pool))) {
      var joining = new FutureTask<>(() -> session.closeAsync().join());
      session.onState(state -> joining.run());
      assertTrue(causeOf(joining).getMessage().contains("blocking call"));
      session.closeAsync().get();
    }
    pool.shutdown();
  }

  @Test
  void aListenersInterruptDoesNotReachTheNext() throws Exception {
    var reading = new FutureTask<>(() -> zk.exists("/"));
    zk.onState(state -> Thread.currentThread().interrupt());
    zk.onState(state -> reading.run());
    assertTrue(reading.get().isPresent());
  }

  @Test
  void aStuckListenerDoesNotKeepAReadFromTimingOutOrBeingInterrupted() throws Exception {
    Subscription feed = zk.subscribe(Feed.znode("/a"));
    var first = feed.receiveAsync();
    zk.create("/a", EMPTY);
    first.get();
    var stuck = new Phaser(2);
    zk.onState(
        state -> {
          if (state == SessionState.CONNECTED) {
            stuck.arriveAndAwaitAdvance();
            stuck.arriveAndAwaitAdvance();
          }
        });
    stuck.arriveAndAwaitAdvance();
    try {
      zk.set("/a", EMPTY);
      assertEquals(Event.Kind.CHANGED, feed.receive().kind());
      feed.receiveAsync().cancel(false);
      assertEquals(Optional.empty(), feed.poll(MOMENT));
      Thread.currentThread().interrupt();
      assertThrows(InterruptedException.class, feed::receive);
    } finally {
      stuck.arrive();
    }
  }

  @Test
  void aCancelledCallLeavesALocksQueueBeforeItsStagesRun() throws Exception {
    var lock = new Lock(zk, "/lock");
    lock.acquire();
    var waiting = lock.acquireAsync();
    eventually(() -> zk.children("/lock").size() == 2);
    var leaving =
        new FutureTask<>(
            () -> {
              eventually(() -> zk.children("/lock").size() == 1);
              return true;
            });
    waiting.whenComplete((held, failure) -> leaving.run());
    assertTrue(waiting.cancel(false));
    assertTrue(leaving.get());
  }

  @Test
  void aStuckStageHoldsUpNoBlockingCall() throws Exception {
    var stuck = new Phaser(2);
    zk.subscribe(Feed.znode("/a"))
        .receiveAsync()
        .thenRun(
            () -> {
              stuck.arriveAndAwaitAdvance();
              stuck.arriveAndAwaitAdvance();
            });
    zk.create("/a", EMPTY);
    stuck.arriveAndAwaitAdvance();
    assertTrue(new Lock(zk, "/lock").acquire().isHeld());
    stuck.arrive();
  }

  @Test
  void closingAndFailingToOpenLeaveNoThread() throws Exception {
    Session remote = Session.connect(hosts());
    remote.withExecutor(Runnable::run);
    remote.close();
    Client.of(hosts()).connectAsync().thenAccept(Session::close).join();
    assertInstanceOf(
        ZooletException.BadArgumentsException.class, causeOf(Client.of("").connectAsync()));
    assertThrows(ZooletException.class, () -> Server.open(Config.inMemory().listen(hosts())));
    zk.withExecutor(Runnable::run);
    server.close();
    eventually(
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("zoolet")));
  }
}
