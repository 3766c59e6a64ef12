package io.zoolet;

import static io.zoolet.Support.bytes;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Needs ZooKeeper's jars: {@code make build/zookeeper/ready}. */
class ApacheTest {
  @TempDir Path directory;

  @Test
  void aSessionWorksOnZooKeeper() throws Exception {
    int port;
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    String settings = "dataDir=data%nclientPort=%d%nclientPortAddress=127.0.0.1%npreAllocSize=64";
    Files.writeString(directory.resolve("zoo.cfg"), settings.formatted(port));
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
      BlockingQueue<Event> events = new LinkedBlockingQueue<>();
      assertEquals(
          "first", zk.getAndWatch(zk.create("/a", bytes("first")), events::add).value().text());
      try (Held held = new Lock(zk, "/lock").acquire()) {
        zk.transaction().add(held.check()).set("/a", bytes("second")).commit();
      }
      assertEquals(Event.Kind.CHANGED, events.take().kind());
      assertEquals("second", zk.getAsync("/a").get().text());
    } finally {
      apache.destroyForcibly().waitFor();
    }
  }
}
