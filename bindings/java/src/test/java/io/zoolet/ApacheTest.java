package io.zoolet;

import static io.zoolet.Support.bytes;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Needs ZooKeeper's jars: {@code make build/zookeeper/ready}. */
class ApacheTest {
  @TempDir Path directory;

  @Test
  void aSessionWorksOnZooKeeperWhoseDataIsThenImported() throws Exception {
    Path old = directory.resolve("old");
    Znode written = writeToZooKeeper(old);
    var config = Config.of(directory.resolve("new"));
    var source = Import.from(old).logDirectory(directory.resolve("log"));

    var refusal = new ArithmeticException();
    assertSame(
        refusal,
        assertThrows(
            ArithmeticException.class,
            () ->
                source.run(
                    config,
                    progress -> {
                      throw refusal;
                    })));
    assertThrows(
        InterruptedException.class,
        () -> source.run(config, progress -> Thread.currentThread().interrupt()));

    List<Import.Progress> reports = new ArrayList<>();
    Import.Result result = source.run(config, reports::add);
    assertEquals(Import.Stage.WRITING, reports.get(reports.size() - 1).stage());
    assertEquals(written.stat().czxid() + 1, result.zxid());
    assertEquals(0, result.sessions());
    assertEquals(old.resolve("version-2/snapshot.0"), result.snapshot().orElseThrow());
    try (var server = Server.open(config)) {
      assertEquals(written, server.session().get("/moved"));
    }
  }

  private Znode writeToZooKeeper(Path data) throws Exception {
    int port;
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    String settings =
        "dataDir=%s%ndataLogDir=log%nclientPort=%d%nclientPortAddress=127.0.0.1%npreAllocSize=64";
    Files.writeString(directory.resolve("zoo.cfg"), settings.formatted(data, port));
    String jars = Jvm.CHECKOUT + "/build/zookeeper/lib/*";
    Process apache =
        Jvm.own()
            .command(
                directory,
                "-Dzookeeper.admin.enableServer=false",
                "-cp",
                jars,
                "org.apache.zookeeper.server.ZooKeeperServerMain",
                "zoo.cfg")
            .redirectOutput(directory.resolve("output").toFile())
            .start();
    try (var zk = Client.of("127.0.0.1:" + port).patience(Duration.ofMinutes(1)).connect()) {
      assertThrows(ZooletException.UnimplementedException.class, () -> zk.watch("/", event -> {}));
      return zk.get(zk.create("/moved", bytes("whole")));
    } finally {
      apache.destroyForcibly().waitFor();
    }
  }
}
