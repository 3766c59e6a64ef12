package io.zoolet;

import static io.zoolet.Support.bytes;
import static io.zoolet.Support.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.zoolet.ZooletException.BadConfigException;
import io.zoolet.ZooletException.NoLeaderException;
import java.io.Closeable;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServersTest {
  @TempDir Path directory;

  @Test
  void aBackupAndADirectoryAreRestored() throws Exception {
    Path old = directory.resolve("old");
    Path file = directory.resolve("backup");
    long first;
    long changed;
    try (var server = Server.open(Config.of(old));
        var zk = server.session()) {
      zk.create("/a", bytes("1"));
      first = zk.backup(file);
      changed = zk.set("/a", bytes("2")).mzxid();
      assertEquals(changed, zk.backupAsync(file).get());
    }
    var latest = Config.of(directory.resolve("latest"));
    var earlier = Config.of(directory.resolve("earlier"));
    assertEquals(changed, Server.restore(latest, file));
    assertEquals(first, Server.restore(earlier, old, first));
    assertThrows(BadConfigException.class, () -> Server.restore(latest, file));
    for (var restored : Map.of(latest, 1, earlier, 0).entrySet()) {
      try (var server = Server.open(restored.getKey());
          var zk = server.session()) {
        assertEquals(restored.getValue(), zk.get("/a").stat().version());
      }
    }
  }

  @Test
  void dataOutlivesTheServerAndTheDirectoryIsLockedMeanwhile() throws Exception {
    var config = Config.of(directory.resolve("data")).logDirectory(directory.resolve("log"));
    long zxid;
    try (var server = Server.open(config);
        var zk = server.sessionAsync().get()) {
      zk.create("/a", bytes("kept"));
      assertThrows(ZooletException.DirectoryLockedException.class, () -> Server.open(config));
      Status status = server.status();
      zxid = zk.get("/a").stat().czxid();
      assertEquals(
          new Status(
              status.id(),
              Role.STANDALONE,
              true,
              OptionalLong.of(status.id()),
              true,
              List.of(),
              zxid,
              status.digest(),
              "realtime",
              "xxh3",
              0,
              0,
              Optional.empty()),
          status);
      assertEquals(Optional.empty(), server.clientAddress());
    }
    assertTrue(Server.recover(config) >= zxid);
    Path file =
        Files.writeString(
            directory.resolve("zoo.cfg"),
            "dataDir=%s/data%ndataLogDir=%<s/log".formatted(directory));
    try (var server = Server.fromConfig(file)) {
      assertEquals("kept", server.session().get("/a").text());
    }
  }

  @Test
  void settingsTakeEffectAndMistakesAreNamed() throws Exception {
    var config =
        Config.inMemory()
            .sessionTimeouts(Duration.ofSeconds(1), Duration.ofSeconds(2))
            .with("tickTme", 5);
    var mistake =
        assertThrows(BadConfigException.class, () -> Server.open(config.with("tickTime", "soon")));
    assertTrue(mistake.getMessage().contains("soon"));
    assertThrows(
        IllegalArgumentException.class, () -> config.electionTimeout(Duration.ofSeconds(-1)));
    try (var server = Server.open(config)) {
      assertEquals(Duration.ofSeconds(2), server.session().timeout());
      assertEquals(
          Duration.ofSeconds(1), server.session(Duration.ZERO, Duration.ofDays(1 << 20)).timeout());
      assertTrue(server.warnings().get(0).contains("tickTime"));
    }
    assertThrows(
        BadConfigException.class, Client.of("127.0.0.1:1").with("jute.maxbuffer", "x")::connect);
  }

  @Test
  void metricsAreServedOnlyWhenAskedFor() throws Exception {
    try (var quiet = Server.inMemory();
        var server = Server.open(Config.inMemory().with("admin.serverPort", 0))) {
      assertEquals(Optional.empty(), quiet.httpAddress());
      var page = URI.create("http://127.0.0.1:" + server.httpAddress().orElseThrow().getPort());
      try (var metrics = page.resolve("/metrics").toURL().openStream()) {
        assertTrue(new String(metrics.readAllBytes(), UTF_8).contains("# TYPE "));
      }
    }
  }

  @Test
  void anEmojiCrossesAsRealUtf8() throws Exception {
    String emoji = "\ud83e\udd92";
    var mistake =
        assertThrows(
            BadConfigException.class, () -> Server.open(Config.inMemory().with("tickTime", emoji)));
    assertTrue(mistake.getMessage().contains(emoji), mistake.getMessage());
    try (var server = Server.inMemory();
        var zk = server.session()) {
      zk.addAuth("digest", bytes(emoji + ":" + emoji));
      zk.createWith(
          "/a",
          bytes(emoji),
          CreateMode.PERSISTENT,
          List.of(Acl.digest(Permission.ALL, emoji, emoji)));
      assertEquals(emoji, zk.get("/a").text());
      assertTrue(zk.whoAmI().contains(new Identity("digest", emoji)));
    }
  }

  @Test
  void theLogGoesToSystemLogger() throws Exception {
    BlockingQueue<LogRecord> records = new LinkedBlockingQueue<>();
    Handler handler =
        new Handler() {
          @Override
          public void publish(LogRecord record) {
            records.add(record);
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        };
    Logger logger = Logger.getLogger("io.zoolet");
    logger.addHandler(handler);
    try {
      Server.open(Config.inMemory().with("noSuchKey", 1)).close();
    } finally {
      logger.removeHandler(handler);
    }
    assertTrue(
        records.stream()
            .anyMatch(
                each ->
                    each.getLevel() == Level.WARNING && each.getMessage().contains("noSuchKey")));
  }

  @Test
  void aTestingServerKeepsItsPortAndDataAcrossARestart() throws Exception {
    try (var server = new TestingServer(Map.of("maxSessionTimeout", 7000));
        var zk = Session.connect(server.getConnectString())) {
      assertEquals("127.0.0.1:" + server.getPort(), server.getConnectString());
      assertEquals(Duration.ofSeconds(7), zk.timeout());
      zk.create("/a", bytes("kept"));
      Session local = server.server().session();
      server.stop();
      assertEquals(SessionState.CLOSED, local.state());
      assertThrows(
          NoLeaderException.class,
          Client.of(server.getConnectString()).patience(Duration.ofMillis(50))::connect);
      server.restart();
      zk.awaitConnected();
      assertEquals("kept", zk.get("/a").text());
      server.expireSession(zk.id());
      eventually(() -> zk.state() == SessionState.EXPIRED);
    }
  }

  @Test
  void aTestingServerTakesAPortAndADirectory() throws Exception {
    int port;
    try (var first = new TestingServer(-1, directory.toFile())) {
      port = first.getPort();
      first.server().session().create("/a", bytes("kept"));
      var taken = assertThrows(ZooletException.class, () -> new TestingServer(port));
      assertTrue(taken.getMessage().contains(":" + port), taken.getMessage());
    }
    try (var second = new TestingServer(port, directory.toFile());
        var zk = Session.connect("127.0.0.1:" + port)) {
      assertEquals(port, second.getPort());
      assertEquals("kept", zk.get("/a").text());
    }
    for (int wrong : new int[] {-2, 65536}) {
      assertThrows(ZooletException.BadArgumentsException.class, () -> new TestingServer(wrong));
    }
  }

  @Test
  void startStartsOnlyWhatIsStopped() throws Exception {
    var server = new TestingServer(false);
    try (Closeable asCuratorHasIt = server) {
      assertSame(server, asCuratorHasIt);
      assertThrows(IllegalStateException.class, server::server);
      server.start();
      Session zk = server.server().session();
      server.start();
      assertEquals("/a", zk.create("/a", bytes("")));
      server.server().close();
      server.start();
      assertTrue(server.server().session().exists("/a").isPresent());
    }
    assertThrows(IllegalStateException.class, server::start);
  }

  @Test
  void aClusterSurvivesItsLeaderAndAPartition() throws Exception {
    assertThrows(ZooletException.BadArgumentsException.class, () -> new TestingCluster(0));
    String root = Acl.digest(Permission.ALL, "super", "secret").id();
    try (var cluster =
        new TestingCluster(
            3, Map.of("reconfigEnabled", true, "DigestAuthenticationProvider.superDigest", root))) {
      long first = cluster.leader();
      long other = first % 3 + 1;
      Session zk = cluster.server(other).session();
      BlockingQueue<ServerEvent> news = new LinkedBlockingQueue<>();
      cluster.server(other).onEvent(news::add, Runnable::run);
      Member member = cluster.server(other).status().members().get(0);
      assertEquals(cluster.address(1).getPort(), member.clientAddress().orElseThrow().getPort());

      cluster.stop(first);
      zk.create("/a", bytes("after"));
      assertInstanceOf(ServerEvent.RoleChanged.class, news.take());
      cluster.restart(first);
      eventually(
          () ->
              cluster.server(first).status().votes() && cluster.server(first).status().isServing());
      long second = cluster.leader();
      assertNotEquals(first, second);

      cluster.partition(second);
      assertNotEquals(second, cluster.leader());
      cluster.heal();
      eventually(() -> cluster.server(second).status().role() == Role.FOLLOWER);
      Server leader = cluster.server(cluster.leader());
      Session admin = leader.session();
      admin.addAuth("digest", bytes("super:secret"));
      assertThrows(
          ZooletException.BadVersionException.class,
          () -> admin.reconfigure(Map.of(), List.of(second), 12345));
      leader.reconfigure(Map.of(), List.of(second));
      assertEquals(
          cluster.ids().stream().filter(id -> id != second).toList(),
          leader.status().members().stream().map(Member::id).toList());
    }
  }
}
