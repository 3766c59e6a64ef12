package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** A session's operations, each described once for its blocking method and for that one's twin. */
final class Calls {
  final Handle handle;

  /** What completes its futures, and what runs its listeners. */
  private final Delivery futures;

  final Delivery listeners;

  Calls(Handle handle, Delivery futures, Delivery listeners) {
    this.handle = handle;
    this.futures = futures;
    this.listeners = listeners;
  }

  <T> Call<T> of(Operation operation, Arguments arguments, Function<Reply, T> decoder) {
    return new Call<>(operation, handle, futures, arguments, decoder);
  }

  Call<Void> connected() {
    return of(Operation.CONNECTED, null, Reply::nothing);
  }

  Call<Void> addAuth(String scheme, byte[] secret) {
    return of(Operation.ADD_AUTH, new Arguments().text(scheme).bytes(secret), Reply::nothing);
  }

  Call<Znode> get(String path) {
    return of(Operation.GET, Arguments.of(path), Reply::znode);
  }

  Call<Optional<Stat>> exists(String path) {
    return of(Operation.EXISTS, Arguments.of(path), Reply::optionalStat);
  }

  Call<List<String>> children(String path) {
    return of(Operation.CHILDREN, Arguments.of(path), Reply::texts);
  }

  Call<Children> childrenAndStat(String path) {
    return of(Operation.CHILDREN_AND_STAT, Arguments.of(path), Reply::children);
  }

  Call<AclStat> getAcl(String path) {
    return of(
        Operation.GET_ACL,
        Arguments.of(path),
        reply -> new AclStat(reply.list(Acl::read), reply.stat()));
  }

  Call<Long> countDescendants(String path) {
    return of(Operation.COUNT_DESCENDANTS, Arguments.of(path), Reply::number);
  }

  Call<List<String>> ephemerals(String prefix) {
    return of(Operation.EPHEMERALS, Arguments.of(prefix), Reply::texts);
  }

  Call<List<Identity>> whoAmI() {
    return of(
        Operation.WHO_AM_I,
        null,
        reply -> reply.list(each -> new Identity(each.text(), each.text())));
  }

  Call<List<ReadResult>> multiRead(List<ReadOp> ops) {
    return of(
        Operation.MULTI_READ,
        new Arguments().list(ops, ReadOp::write),
        reply -> reply.list(Calls::readResult));
  }

  Call<Void> sync() {
    return of(Operation.SYNC, null, Reply::nothing);
  }

  Call<Long> backup(Path file) {
    return of(Operation.BACKUP, new Arguments().file(file), Reply::number);
  }

  Call<List<PathStat>> walk(String path) {
    return of(Operation.WALK, Arguments.of(path), reply -> reply.list(Reply::pathStat));
  }

  Call<String> create(String path, byte[] data, CreateMode mode) {
    return of(Operation.CREATE, Arguments.of(path).mode(mode), Reply::text).data(data);
  }

  Call<PathStat> createWith(String path, byte[] data, CreateMode mode, List<Acl> acl) {
    return of(Operation.CREATE_WITH, Arguments.of(path).mode(mode).acl(acl), Reply::pathStat)
        .data(data);
  }

  /** Null stands for the default ACL. */
  Call<PathStat> createAll(String path, byte[] data, CreateMode mode, List<Acl> acl) {
    return of(
            Operation.CREATE_ALL,
            Arguments.of(path).mode(mode).optional(acl, Arguments::acl),
            Reply::pathStat)
        .data(data);
  }

  Call<Void> ensurePath(String path) {
    return of(Operation.ENSURE_PATH, Arguments.of(path), Reply::nothing);
  }

  Call<Stat> set(String path, byte[] data, int version) {
    return of(Operation.SET, Arguments.of(path).integer(version), Reply::stat).data(data);
  }

  Call<Znode> update(String path, UnaryOperator<byte[]> change) {
    requireNonNull(change, "change");
    var thrown = new AtomicReference<Throwable>();
    Receiver function =
        new Receiver() {
          @Override
          byte[] answer(Reply message) {
            return requireNonNull(change.apply(message.checked().bytes()), "the new data");
          }

          @Override
          void failed(Throwable failure) {
            thrown.set(failure);
          }
        };
    return of(Operation.UPDATE, Arguments.of(path), Reply::znode)
        .listener(function)
        .explaining(failure -> Objects.requireNonNullElse(thrown.get(), failure));
  }

  Call<Void> delete(String path, int version) {
    return of(Operation.DELETE, Arguments.of(path).integer(version), Reply::nothing);
  }

  Call<Long> deleteAll(String path) {
    return of(Operation.DELETE_ALL, Arguments.of(path), Reply::number);
  }

  Call<Stat> setAcl(String path, List<Acl> acl, int aversion) {
    return of(Operation.SET_ACL, Arguments.of(path).acl(acl).integer(aversion), Reply::stat);
  }

  Call<List<OpResult>> multi(List<Op> ops) {
    return of(
        Operation.MULTI,
        new Arguments().list(ops, Op::write),
        reply -> reply.list(Calls::opResult));
  }

  Call<Znode> reconfigure(Map<Long, String> joining, Collection<Long> leaving, long fromVersion) {
    Long version = fromVersion == Session.ANY_VERSION ? null : fromVersion;
    return of(
        Operation.RECONFIGURE,
        new Arguments().membershipChange(joining, leaving).optional(version, Arguments::number),
        Reply::znode);
  }

  Call<Subscription> subscribe(Session session, Feed feed) {
    return of(
            Operation.SUBSCRIBE,
            feed.writeTo(new Arguments()),
            reply -> new Subscription(session, reply, feed.path()))
        .ifUnwanted(Subscription::close);
  }

  Call<Watch> watch(Feed feed, Consumer<? super Event> listener) {
    return arm(Operation.WATCH, feed.writeTo(listening()), feed.path(), listener);
  }

  Call<Watch> addWatch(String path, WatchMode mode, Consumer<? super Event> listener) {
    return arm(
        Operation.ADD_WATCH,
        listening().text(path).flag(mode.equals(WatchMode.RECURSIVE)),
        path,
        listener);
  }

  Call<Watched<Znode>> getAndWatch(String path, Consumer<? super Event> listener) {
    return readAndArm(Operation.GET_AND_WATCH, path, listener, Reply::znode);
  }

  Call<Watched<Optional<Stat>>> existsAndWatch(String path, Consumer<? super Event> listener) {
    return readAndArm(Operation.EXISTS_AND_WATCH, path, listener, Reply::optionalStat);
  }

  Call<Watched<Children>> childrenAndWatch(String path, Consumer<? super Event> listener) {
    return readAndArm(Operation.CHILDREN_AND_WATCH, path, listener, Reply::children);
  }

  /** The first argument of an operation that has a listener. */
  Arguments listening() {
    return new Arguments().number(listeners.handle.id);
  }

  private Call<Watch> arm(
      Operation operation, Arguments arguments, String path, Consumer<? super Event> listener) {
    return of(operation, arguments, reply -> new Watch(reply, path))
        .listener(Receiver.of(Event::read, listener))
        .ifUnwanted(Watch::close);
  }

  private <T> Call<Watched<T>> readAndArm(
      Operation operation,
      String path,
      Consumer<? super Event> listener,
      Function<Reply, T> decoder) {
    return of(
            operation,
            listening().text(path),
            reply -> new Watched<>(decoder.apply(reply), new Watch(reply, path)))
        .listener(Receiver.of(Event::read, listener))
        .ifUnwanted(watched -> watched.watch().close());
  }

  private static OpResult opResult(Reply reply) {
    return switch (reply.integer()) {
      case 0 -> new OpResult.Created(reply.text(), reply.stat());
      case 1 -> new OpResult.Changed(reply.stat());
      case 2 -> new OpResult.Deleted();
      default -> new OpResult.Checked();
    };
  }

  private static ReadResult readResult(Reply reply) {
    if (!reply.succeeded()) {
      return new ReadResult.Failed(ZooletException.read(reply));
    }
    return reply.flag() ? new ReadResult.Names(reply.texts()) : new ReadResult.Data(reply.znode());
  }
}
