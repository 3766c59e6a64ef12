package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.Executor;

/**
 * The deliveries of a server or a session: the usual one, and one for each executor it was given.
 */
final class Deliveries implements CallFuture.Completers {
  final Delivery usual;
  private final Handle owner;
  private final Map<Executor, Delivery> byExecutor = new IdentityHashMap<>();

  Deliveries(Handle owner, Delivery usual) {
    this.owner = owner;
    this.usual = usual;
  }

  @Override
  public synchronized boolean includeThisThread() {
    return usual.includeThisThread()
        || byExecutor.values().stream().anyMatch(Delivery::includeThisThread);
  }

  synchronized Delivery through(Executor executor) {
    Delivery delivery = byExecutor.get(requireNonNull(executor, "executor"));
    if (delivery == null) {
      delivery = new Delivery(executor);
      byExecutor.put(executor, delivery);
      owner.adopt(delivery.handle);
    }
    return delivery;
  }
}
