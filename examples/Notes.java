import static java.nio.charset.StandardCharsets.UTF_8;

import io.zoolet.CreateMode;
import io.zoolet.Held;
import io.zoolet.Lock;
import io.zoolet.Server;
import java.nio.file.Path;

/**
 * Watches /config, writes a note under /notes, and sets /config under a lock.
 *
 * <pre>java --enable-native-access=ALL-UNNAMED -cp zoolet.jar Notes.java DIRECTORY</pre>
 */
public final class Notes {
  private Notes() {}

  public static void main(String[] args) throws InterruptedException {
    if (args.length != 1) {
      System.err.println("usage: Notes DIRECTORY");
      System.exit(2);
    }
    try (var server = Server.open(Path.of(args[0]));
        var zk = server.session()) {
      zk.ensurePath("/config");
      zk.watch("/config", event -> System.out.println("listener: /config is " + event.text()));

      var note =
          zk.createAll(
              "/notes/java-", "from Java".getBytes(UTF_8), CreateMode.PERSISTENT_SEQUENTIAL);
      System.out.println("wrote " + note.path());

      try (Held held = new Lock(zk, "/locks/config").acquire()) {
        zk.transaction().add(held.check()).set("/config", "hello".getBytes(UTF_8)).commit();
      }
      zk.getAsync("/config")
          .thenAccept(config -> System.out.println("read " + config.text()))
          .join();
    }
  }
}
