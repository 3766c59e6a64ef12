package io.zoolet;

import static io.zoolet.Support.bytes;
import static io.zoolet.Support.causeOf;
import static io.zoolet.Support.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.zoolet.ZooletException.BadArgumentsException;
import io.zoolet.ZooletException.BadVersionException;
import io.zoolet.ZooletException.NoAuthException;
import io.zoolet.ZooletException.NoNodeException;
import io.zoolet.ZooletException.NodeExistsException;
import io.zoolet.ZooletException.NotEmptyException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ZnodesTest extends WithSession {
  @Test
  void everyFieldOfAStatArrivesInItsPlace() throws Exception {
    long before = System.currentTimeMillis();
    long created =
        zk.createWith("/a", EMPTY, CreateMode.PERSISTENT, zk.defaultAcl()).stat().czxid();
    zk.create("/a/kept", EMPTY, CreateMode.EPHEMERAL);
    zk.create("/a/gone", EMPTY);
    zk.delete("/a/gone");
    for (int version = 0; version < 4; version++) {
      zk.setAcl("/a", zk.defaultAcl(), version);
    }
    zk.set("/a", EMPTY);
    Stat stat = zk.set("/a", bytes("hello"), 1);
    assertEquals(
        new Stat(created, created + 9, created + 3, stat.ctime(), stat.mtime(), 2, 3, 4, 0, 5, 1),
        stat);
    assertTrue(before - 1000 <= stat.ctime() && stat.ctime() <= stat.mtime());
    assertEquals(new Znode(bytes("hello"), stat), zk.get("/a"));
    assertEquals(Optional.of(stat), zk.exists("/a"));
    assertEquals(new Children(List.of("kept"), stat), zk.childrenAndStat("/a"));
    assertEquals(zk.id(), zk.get("/a/kept").stat().ephemeralOwner());
  }

  @Test
  void dataOfEverySizeComesBackByEveryWay() throws Exception {
    try (var remote = Session.connect(hosts())) {
      for (String path :
          List.of("/plain", "/größe", "/" + "x".repeat(4087), "/" + "x".repeat(4088))) {
        zk.create(path, EMPTY);
        for (int size : new int[] {0, 1, 3999, 4000, 4001, 1_000_000}) {
          byte[] data = new byte[size];
          new Random(size).nextBytes(data);
          var written = zk.setAsync(path, data);
          Znode behindTheWrite = zk.get(path);
          var expected = new Znode(data, written.get());
          assertEquals(expected, behindTheWrite);
          for (Session session : List.of(zk, remote)) {
            assertEquals(expected, session.get(path));
            assertEquals(expected, session.getAsync(path).get());
            assertEquals(Optional.of(expected.stat()), session.exists(path));
          }
        }
      }
      assertEquals(Optional.empty(), zk.exists("/none"));
      assertEquals(Optional.empty(), remote.exists("/none"));
    }
  }

  @Test
  void moreThreadsThanScratchSlotsEachReadTheirOwn() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(150);
    List<Callable<Void>> readers = new ArrayList<>();
    for (int i = 0; i < 150; i++) {
      String path = zk.create("/" + i, bytes("/" + i));
      readers.add(
          () -> {
            for (int round = 0; round < 2000; round++) {
              assertEquals(path, zk.get(path).text());
            }
            return null;
          });
    }
    for (var reader : pool.invokeAll(readers)) {
      reader.get();
    }
    pool.shutdown();
  }

  @Test
  void eachErrorHasItsClassAndNamesItsCause() throws Exception {
    zk.ensurePath("/a/b");
    var missing = assertThrows(NoNodeException.class, () -> zk.get("/none"));
    assertTrue(missing.getMessage().contains("/none"));
    assertEquals(ErrorCode.NO_NODE, missing.code());
    assertFalse(missing.isOutcomeUnknown());
    assertEquals(OptionalInt.empty(), missing.failedPart());
    assertThrows(NodeExistsException.class, () -> zk.create("/a", EMPTY));
    assertThrows(NotEmptyException.class, () -> zk.delete("/a"));
    assertThrows(BadVersionException.class, () -> zk.delete("/a/b", 3));
    assertThrows(BadArgumentsException.class, () -> zk.get("a"));
    assertThrows(BadArgumentsException.class, () -> zk.exists("/a\0"));
    assertThrows(BadArgumentsException.class, () -> zk.set("/a", new byte[2 << 20]));
    assertThrows(IllegalArgumentException.class, () -> zk.create("/\ud800", EMPTY));
    assertThrows(NullPointerException.class, () -> zk.set("/a", null));
    assertThrows(NullPointerException.class, () -> zk.get(null));
    assertInstanceOf(NoNodeException.class, causeOf(zk.getAsync("/none")));
    assertInstanceOf(BadVersionException.class, causeOf(zk.setAsync("/a", EMPTY, 3)));
  }

  @Test
  void theErrorCodesAreThoseOfTheNativeLibrary() {
    var expected =
        Handle.NONE
            .ask(Operation.ERROR_CODES)
            .list(reply -> reply.integer() + " " + reply.text() + "Exception");
    var errors = Stream.of(ErrorCode.values()).map(code -> code.exception(""));
    assertEquals(
        expected,
        errors
            .map(error -> error.code().number() + " " + error.getClass().getSimpleName())
            .toList());
  }

  @Test
  void modesDecideNameAndLifetime() throws Exception {
    Session other = server.session();
    assertTrue(other.create("/s", EMPTY, CreateMode.PERSISTENT_SEQUENTIAL).matches("/s\\d{10}"));
    String ephemeral = other.createAsync("/e", EMPTY, CreateMode.EPHEMERAL_SEQUENTIAL).get();
    assertEquals(List.of(ephemeral), other.ephemerals("/e"));
    other.closeAsync().get();
    assertEquals(Optional.empty(), zk.exists(ephemeral));
    try (var reaping = Server.open(Config.inMemory().with("znode.container.checkIntervalMs", 10))) {
      Session session = reaping.session();
      session.create("/box", EMPTY, CreateMode.CONTAINER);
      session.delete(session.create("/box/in", EMPTY));
      session.create("/ttl", EMPTY, CreateMode.withTtl(MOMENT));
      assertTrue(
          session
              .create("/ttl", EMPTY, CreateMode.sequentialWithTtl(MOMENT))
              .matches("/ttl\\d{10}"));
      eventually(() -> session.children("/").equals(List.of("zookeeper")));
    }
  }

  @Test
  void aTransactionIsAllOrNothing() throws Exception {
    var results =
        zk.transaction()
            .create("/a", bytes("1"))
            .set("/a", bytes("2"))
            .check("/a", 1)
            .create("/b", EMPTY)
            .delete("/b")
            .commit();
    assertEquals("/a", ((OpResult.Created) results.get(0)).path());
    assertEquals(new OpResult.Changed(zk.get("/a").stat()), results.get(1));
    assertEquals(new OpResult.Checked(), results.get(2));
    assertEquals(new OpResult.Deleted(), results.get(4));

    var failure = causeOf(zk.transaction().set("/a", EMPTY).delete("/a", 7).commitAsync());
    assertEquals(
        OptionalInt.of(1), assertInstanceOf(BadVersionException.class, failure).failedPart());
    var reads = zk.multiRead(List.of(ReadOp.get("/a"), ReadOp.get("/b"), ReadOp.children("/a")));
    assertEquals("2", ((ReadResult.Data) reads.get(0)).znode().text());
    assertInstanceOf(NoNodeException.class, ((ReadResult.Failed) reads.get(1)).error());
    assertEquals(new ReadResult.Names(List.of()), reads.get(2));
  }

  @Test
  void subtreesAreMadeWalkedAndDeleted() throws Exception {
    PathStat leaf = zk.createAll("/a/b/c", bytes("x"), CreateMode.PERSISTENT);
    zk.ensurePathAsync("/a/d").get();
    zk.sync();
    assertEquals(
        List.of("/a", "/a/b", "/a/d", "/a/b/c"),
        zk.walk("/a").stream().map(PathStat::path).toList());
    assertEquals(List.of(leaf), zk.walkAsync("/a/b/c").get());
    assertEquals(3, zk.countDescendants("/a"));
    assertEquals(4, zk.deleteAllAsync("/a").get());
  }

  @Test
  void updateTriesAgainAndPassesOnWhatItsFunctionThrows() throws Exception {
    zk.create("/a", bytes("a"));
    var tries = new AtomicInteger();
    Znode updated =
        zk.update(
            "/a",
            old -> {
              if (tries.incrementAndGet() == 1) {
                zk.setAsync("/a", bytes("b")).join();
              }
              return bytes(new String(old, UTF_8) + "c");
            });
    assertEquals("bc", updated.text());
    assertEquals(2, tries.get());

    var refusal = new ArithmeticException();
    UnaryOperator<byte[]> refuse =
        old -> {
          throw refusal;
        };
    assertSame(refusal, assertThrows(ArithmeticException.class, () -> zk.update("/a", refuse)));
    assertSame(refusal, causeOf(zk.updateAsync("/a", refuse)));
    assertThrows(NullPointerException.class, () -> zk.update("/a", old -> null));
    assertEquals(updated, zk.get("/a"));
  }

  @Test
  void anAclKeepsOthersOut() throws Exception {
    var acl =
        List.of(Acl.digest(Permission.ALL, "ann", "secret"), Acl.anyone(Set.of(Permission.WRITE)));
    Session guarded = zk.withDefaultAcl(acl);
    assertEquals(acl, guarded.defaultAcl());
    assertEquals(List.of(Acl.anyone(Permission.ALL)), zk.defaultAcl());
    guarded.create("/a", EMPTY);
    zk.multi(List.of(Op.createWith("/b", EMPTY, CreateMode.PERSISTENT, acl)));
    zk.set("/a", bytes("written"));
    assertThrows(NoAuthException.class, () -> zk.get("/a"));
    assertThrows(NoAuthException.class, () -> zk.get("/b"));
    zk.addAuth("digest", bytes("ann:secret"));
    assertEquals(acl, zk.getAcl("/a").acl());
    assertTrue(zk.whoAmI().contains(new Identity("digest", "ann")));
    try (var remote = Client.of(hosts()).auth("digest", bytes("ann:secret")).connectAsync().get()) {
      assertEquals("written", remote.get("/a").text());
    }
  }

  @Test
  void pipelinedWritesKeepTheirOrder() throws Exception {
    zk.create("/a", EMPTY);
    var writes =
        IntStream.range(0, 5000).mapToObj(version -> zk.setAsync("/a", EMPTY, version)).toList();
    for (int i = 0; i < writes.size(); i++) {
      assertEquals(i + 1, writes.get(i).get().version());
    }
  }
}
