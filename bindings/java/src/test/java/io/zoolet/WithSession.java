package io.zoolet;

import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a server in memory, and a session with it. */
abstract class WithSession {
  static final byte[] EMPTY = new byte[0];
  static final Duration MOMENT = Duration.ofMillis(30);

  Server server;
  Session zk;

  @BeforeEach
  void open() throws InterruptedException {
    server = Server.open(Config.inMemory().listen("127.0.0.1:0"));
    zk = server.session();
  }

  @AfterEach
  void close() {
    server.close();
  }

  String hosts() {
    return "127.0.0.1:" + server.clientAddress().orElseThrow().getPort();
  }
}
