import static java.nio.charset.StandardCharsets.UTF_8;

import io.zoolet.Held;
import io.zoolet.Lock;
import io.zoolet.Server;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Scanner;

/** One server of an ensemble. test_polyglot.py describes what it reads and prints. */
public final class Member {
  public static void main(String[] args) throws InterruptedException {
    try (var server = Server.fromConfig(Path.of(args[0]));
        var zk = server.session(Duration.ofSeconds(10), Duration.ofMinutes(1));
        var input = new Scanner(System.in)) {
      zk.watch("/news", event -> System.out.println("heard " + event.text()));
      System.out.println("ready");
      var lock = new Lock(zk, "/lock");
      Held held = null;
      while (input.hasNext()) {
        switch (input.next()) {
          case "lock" -> {
            held = lock.acquire();
            System.out.println("token " + held.token());
          }
          case "unlock" -> held.release();
          case "say" -> zk.set("/news", input.next().getBytes(UTF_8));
          case "count" -> {
            for (int left = input.nextInt(); left > 0; left--) {
              held = lock.acquire();
              int count = Integer.parseInt(zk.get("/count").text());
              zk.set("/count", Integer.toString(count + 1).getBytes(UTF_8));
              held.release();
            }
            System.out.println("counted");
          }
          default -> throw new IllegalArgumentException("no such command");
        }
      }
    }
  }
}
