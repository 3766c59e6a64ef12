package io.zoolet;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * A native object, with those that end when it does. The native library checks the id at each use,
 * so nothing here needs to keep closing and calling apart.
 */
final class Handle {
  /** The target of the operations that have none. */
  static final Handle NONE = new Handle(0, null);

  final long id;
  private final Operation closing;
  private volatile Handle owner;
  private Cleaner.Cleanable cleanable;

  /** Null once it is closed. */
  private Set<Handle> owned = Set.of();

  private static final class Lazy {
    static final Cleaner CLEANER = Cleaner.create();
  }

  /** One that lasts until it or its owner is closed, which begins with {@code closing}, if any. */
  Handle(long id, Operation closing) {
    this.id = id;
    this.closing = closing;
  }

  /** One that is also freed, without {@code closing}, once it is unreachable. */
  static Handle collected(long id, Operation closing) {
    var handle = new Handle(id, closing);
    handle.cleanable = Lazy.CLEANER.register(handle, () -> Native.release(id));
    return handle;
  }

  /** Has {@code other} closed when this is, which may be now. */
  Handle adopt(Handle other) {
    other.owner = this;
    synchronized (this) {
      if (owned != null) {
        owned = owned.isEmpty() ? new LinkedHashSet<>() : owned;
        owned.add(other);
        return other;
      }
    }
    other.close();
    return other;
  }

  Reply ask(Operation operation) {
    return ask(operation, null, null);
  }

  Reply ask(Operation operation, Arguments arguments) {
    return ask(operation, arguments, null);
  }

  /** For the operations that the native library finishes before it returns. */
  Reply ask(Operation operation, Arguments arguments, Receiver listener) {
    return send(operation, arguments, listener).checked();
  }

  /** For one that takes no arguments, and fails only if this is closed: then the result is null. */
  Reply askIfOpen(Operation operation) {
    Reply reply = send(operation, null, null);
    return reply.succeeded() ? reply : null;
  }

  /** As {@link #ask}, for those that may wait long for other servers: on a thread of its own. */
  CompletableFuture<Reply> askAside(Operation operation, Arguments arguments) {
    return CompletableFuture.supplyAsync(
        () -> ask(operation, arguments), task -> Threads.start("zoolet-call", task));
  }

  private Reply send(Operation operation, Arguments arguments, Receiver listener) {
    byte[] given = arguments == null ? null : arguments.toBytes();
    try {
      return new Reply(
          Native.call(operation.number, id, given, null, listener, Call.NO_TIMEOUT, 0));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Closing again is harmless. No lock is held meanwhile, since listeners may run and close too.
   */
  void close() {
    if (closing != null) {
      askIfOpen(closing);
    }
    List<Handle> others;
    synchronized (this) {
      others = owned == null ? List.of() : new ArrayList<>(owned);
      owned = null;
    }
    for (int i = others.size() - 1; i >= 0; i--) {
      others.get(i).close();
    }
    if (cleanable != null) {
      cleanable.clean();
    } else {
      Native.release(id);
    }
    if (owner != null) {
      owner.disown(this);
    }
  }

  private synchronized void disown(Handle other) {
    if (owned != null && !owned.isEmpty()) {
      owned.remove(other);
    }
  }
}
