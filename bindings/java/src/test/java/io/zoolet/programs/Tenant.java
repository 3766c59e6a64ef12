package io.zoolet.programs;

import io.zoolet.Event;
import io.zoolet.Server;
import io.zoolet.ZooletException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** What {@link TwoLoaders} runs in each loader: a call, a watch and an error. */
public final class Tenant implements Callable<String>, AutoCloseable {
  private final Server server = Server.inMemory();

  @Override
  public String call() throws Exception {
    try (var zk = server.session()) {
      var event = new CompletableFuture<Event>();
      zk.watch("/", event::complete);
      zk.set("/", new byte[1]);
      var error = zk.deleteAsync("/none").handle((nothing, failure) -> (ZooletException) failure);
      return event.get().kind() + " " + error.get().code();
    }
  }

  @Override
  public void close() {
    server.close();
  }
}
