package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Collects writes that are to happen together or not at all. It is for one thread. */
public final class Transaction {
  private final Session session;
  private final List<Op> ops = new ArrayList<>();

  Transaction(Session session) {
    this.session = session;
  }

  /** Adds any {@link Op}. The other methods add the one of their name. */
  public Transaction add(Op op) {
    ops.add(requireNonNull(op, "op"));
    return this;
  }

  /** See {@link Op#create(String, byte[])}. */
  public Transaction create(String path, byte[] data) {
    return add(Op.create(path, data));
  }

  /** See {@link Op#create(String, byte[], CreateMode)}. */
  public Transaction create(String path, byte[] data, CreateMode mode) {
    return add(Op.create(path, data, mode));
  }

  /** See {@link Op#set(String, byte[])}. */
  public Transaction set(String path, byte[] data) {
    return add(Op.set(path, data));
  }

  /** See {@link Op#set(String, byte[], int)}. */
  public Transaction set(String path, byte[] data, int version) {
    return add(Op.set(path, data, version));
  }

  /** See {@link Op#delete(String)}. */
  public Transaction delete(String path) {
    return add(Op.delete(path));
  }

  /** See {@link Op#delete(String, int)}. */
  public Transaction delete(String path, int version) {
    return add(Op.delete(path, version));
  }

  /** See {@link Op#check}. */
  public Transaction check(String path, int version) {
    return add(Op.check(path, version));
  }

  /** Makes one {@link Session#multi} of what was added. */
  public List<OpResult> commit() throws InterruptedException {
    return session.multi(ops);
  }

  /** As {@link #commit}. */
  public CompletableFuture<List<OpResult>> commitAsync() {
    return session.multiAsync(ops);
  }
}
