package io.zoolet;

import static io.zoolet.Support.bytes;
import static io.zoolet.Support.causeOf;
import static io.zoolet.Support.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class RecipesTest extends WithSession {
  @Test
  void aLockIsHandedOnWithAHigherToken() throws Exception {
    var lock = new Lock(zk, "/lock").withData(bytes("me"));
    Held first = lock.tryAcquire(Duration.ZERO).orElseThrow();
    assertEquals("me", zk.get(first.path()).text());
    assertEquals(Optional.empty(), lock.tryAcquire());
    assertEquals(Optional.empty(), lock.tryAcquire(MOMENT));
    var second = lock.acquireAsync();
    var lost = first.lost();
    zk.multi(List.of(first.check()));
    assertTrue(first.isHeld());
    assertFalse(lost.isDone());
    first.close();
    first.release();
    lost.get();
    first.awaitLoss();
    assertFalse(first.isHeld());
    assertTrue(second.get().token() > first.token());
    assertThrows(ZooletException.NoNodeException.class, () -> zk.multi(List.of(first.check())));
  }

  @Test
  void givingUpLeavesNoClaim() throws Exception {
    var lock = new Lock(zk, "/lock");
    Held held = lock.acquire();
    var cancelled = lock.acquireAsync();
    var blocked = new FutureTask<>(lock::acquire);
    var thread = new Thread(blocked);
    thread.start();
    eventually(() -> zk.children("/lock").size() == 3);
    cancelled.cancel(false);
    thread.interrupt();
    assertInstanceOf(InterruptedException.class, causeOf(blocked));
    assertInstanceOf(
        TimeoutException.class, causeOf(lock.acquireAsync().orTimeout(20, TimeUnit.MILLISECONDS)));
    eventually(() -> zk.children("/lock").size() == 1);
    held.releaseAsync().get();

    // Some of these are granted just as they are cancelled.
    for (int i = 0; i < 500; i++) {
      var racing = lock.acquireAsync();
      LockSupport.parkNanos(i * 1000);
      if (!racing.cancel(false)) {
        racing.get().close();
      }
    }
    assertTrue(lock.acquire().isHeld());
  }

  @Test
  void theGarbageCollectorReleasesNothingButClosingDoes() throws Exception {
    Session other = server.session();
    new Lock(other, "/lock").temporary().acquire();
    System.gc();
    assertEquals(Optional.empty(), new Lock(zk, "/lock").tryAcquire(MOMENT));
    other.close();
    assertTrue(new Lock(zk, "/lock").tryAcquireAsync().get().isPresent());
  }

  @Test
  void readersShareAndPermitsAreCounted() throws Exception {
    Lock.forReading(zk, "/table").acquire();
    assertTrue(Lock.forReading(zk, "/table").tryAcquire().isPresent());
    assertFalse(Lock.forWriting(zk, "/table").tryAcquire().isPresent());

    var semaphore = new Semaphore(zk, "/permits", 2).withData(bytes("me"));
    Held first = semaphore.acquire();
    assertEquals("me", zk.get(semaphore.acquireAsync().get().path()).text());
    assertFalse(semaphore.tryAcquire().isPresent());
    first.close();
    assertTrue(semaphore.tryAcquire(Duration.ofMinutes(1)).isPresent());
    assertThrows(ZooletException.BadArgumentsException.class, new Semaphore(zk, "/p", -1)::acquire);
  }

  @Test
  void anElectionAndAGroupTellOfChanges() throws Exception {
    var election = new Election(zk, "/election");
    assertEquals(Optional.empty(), election.changed());
    var changed = election.changedAsync();
    Held leadership = election.campaign(bytes("a"));
    assertEquals(leadership.token(), changed.get().orElseThrow().token());
    var next = election.campaignAsync(bytes("b"));
    leadership.close();
    next.get();
    assertEquals("b", election.leader().orElseThrow().text());

    var group = new Group(zk, "/group");
    Held member = group.join(bytes("a"));
    group.joinAsync(bytes("b")).get();
    assertEquals(List.of("a", "b"), group.changed().stream().map(Participant::text).toList());
    member.close();
    assertEquals(1, group.changedAsync().get().size());
    assertEquals(group.members(), group.membersAsync().get());
  }

  @Test
  void aCancelledWaitForAChangeMissesNone() throws Exception {
    var group = new Group(zk, "/group");
    group.changed();
    for (int size = 1; size <= 200; size++) {
      group.join(EMPTY);
      var change = group.changedAsync();
      LockSupport.parkNanos(size * 2000);
      assertEquals(size, (change.cancel(false) ? group.changed() : change.get()).size());
    }
  }

  @Test
  void barriersHoldUpAndCountersAdd() throws Exception {
    var barrier = new Barrier(zk, "/barrier");
    barrier.raise();
    var passing = barrier.passAsync();
    assertFalse(barrier.pass(MOMENT));
    assertFalse(passing.isDone());
    barrier.lower();
    passing.get();

    assertFalse(new Rendezvous(zk, "/alone", 2).meet(MOMENT));
    var rendezvous = new Rendezvous(zk, "/start", 2);
    var other = rendezvous.meetAsync();
    rendezvous.meet();
    other.get();

    var counter = new Counter(zk, "/counter");
    assertEquals(5_000_000_000L, counter.add(5_000_000_000L));
    assertEquals(-1, counter.addAsync(-5_000_000_001L).get());
    assertEquals(-1, counter.get());
  }
}
