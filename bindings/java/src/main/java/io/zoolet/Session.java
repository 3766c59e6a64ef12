package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * A ZooKeeper session: with the {@link Server} in this process, or across the network by {@link
 * #connect}. Any thread may use it.
 *
 * <p>Operations take effect in the order in which they were called. A write is on the disks of a
 * quorum before it completes. A local session's read is answered from this process's memory, on the
 * calling thread, unless the session has writes in flight. Any read may lag behind writes made
 * through other servers; {@link #sync} first where that matters.
 *
 * <p>Each operation blocks, and has a twin that gives a {@link CompletableFuture}. Failures are
 * {@link ZooletException}s, and after closing {@link IllegalStateException}. After an interrupt or
 * a cancellation, a write may still happen.
 *
 * <p>Listeners run, and futures complete, one at a time and in order on a daemon thread. They may
 * make any blocking call, and may close, but must not wait for a future or for what one has yet to
 * do. What they throw is logged.
 *
 * <p>The session keeps itself alive, through elections and changes of server, until it is closed.
 */
public final class Session implements AutoCloseable {
  /** Matches every version of a znode. */
  public static final int ANY_VERSION = -1;

  final Calls calls;
  private final Shared shared;

  /** What the views of one session have in common. */
  private record Shared(long id, Handle handle, Deliveries deliveries) {}

  private Session(Shared shared, Handle handle, Delivery listeners) {
    this.shared = shared;
    calls = new Calls(handle, shared.deliveries.usual, listeners);
  }

  /**
   * Opens a session with Zoolet or Apache ZooKeeper, at {@code "a:2181,b:2181/chroot"}. {@link
   * Client} has the settings.
   */
  public static Session connect(String hosts) throws InterruptedException {
    return Client.of(hosts).connect();
  }

  static Session read(Reply reply, Delivery delivery) {
    long id = reply.number();
    var handle = new Handle(reply.number(), Operation.CLOSE_SESSION);
    return new Session(new Shared(id, handle, new Deliveries(handle, delivery)), handle, delivery);
  }

  Delivery delivery() {
    return shared.deliveries.usual;
  }

  Handle adopt(Handle other) {
    return shared.handle.adopt(other);
  }

  void belongTo(Handle owner) {
    owner.adopt(shared.handle);
  }

  /** What its ephemeral znodes show as their owner. */
  public long id() {
    return shared.id;
  }

  /** As granted: within the server's limits. It is zero once the session is closed. */
  public Duration timeout() {
    Reply reply = calls.handle.askIfOpen(Operation.TIMEOUT);
    return reply == null ? Duration.ZERO : Duration.ofMillis(reply.number());
  }

  /** Where it stands at this moment. */
  public SessionState state() {
    Reply reply = calls.handle.askIfOpen(Operation.STATE);
    return reply == null ? SessionState.CLOSED : SessionState.read(reply);
  }

  /**
   * Whether the ensemble has heard from it so recently that it cannot have expired. This turns
   * false by two thirds of the timeout, even if the JVM was paused.
   */
  public boolean isConnected() {
    Reply reply = calls.handle.askIfOpen(Operation.IS_CONNECTED);
    return reply != null && reply.flag();
  }

  /** Calls {@code listener} with the present state, and then with each new one. */
  public Registration onState(Consumer<? super SessionState> listener) {
    var receiver = Receiver.of(SessionState::read, listener);
    return new Registration(shared.handle.ask(Operation.ON_STATE, calls.listening(), receiver));
  }

  /**
   * The same session, but listeners that are set through the result run on {@code executor}, still
   * one at a time and in order. Each distinct executor costs a daemon thread until the session
   * closes.
   */
  public Session withExecutor(Executor executor) {
    return new Session(shared, calls.handle, shared.deliveries.through(executor));
  }

  /**
   * What znodes get where no ACL is given, those of recipes too. At first it lets anyone do
   * anything, as in ZooKeeper.
   */
  public List<Acl> defaultAcl() {
    return calls.handle.ask(Operation.DEFAULT_ACL).list(Acl::read);
  }

  /**
   * The same session, but znodes that are created through the result get {@code acl} by default.
   */
  public Session withDefaultAcl(List<Acl> acl) {
    long view = shared.handle.ask(Operation.WITH_DEFAULT_ACL, new Arguments().acl(acl)).number();
    return new Session(shared, Handle.collected(view, null), calls.listeners);
  }

  /** Waits until it is connected, which it usually is. */
  public void awaitConnected() throws InterruptedException {
    calls.connected().await();
  }

  /** Completes once it is connected. */
  public CompletableFuture<Void> connected() {
    return calls.connected().submit();
  }

  /**
   * Adds an identity for ACLs to match, on every later connection too. In the {@code digest}
   * scheme, {@code secret} is {@code user:password}.
   */
  public void addAuth(String scheme, byte[] secret) throws InterruptedException {
    calls.addAuth(scheme, secret).await();
  }

  /** As {@link #addAuth}. */
  public CompletableFuture<Void> addAuthAsync(String scheme, byte[] secret) {
    return calls.addAuth(scheme, secret).submit();
  }

  /** A znode's data and {@link Stat}. */
  public Znode get(String path) throws InterruptedException {
    Threads.checkInterrupt();
    Object found = Scratch.read(calls.handle, path, true);
    return found instanceof Znode znode ? znode : calls.get(path).await((Reply) found);
  }

  /** As {@link #get}. */
  public CompletableFuture<Znode> getAsync(String path) {
    Object found = Scratch.read(calls.handle, path, true);
    return found instanceof Znode znode
        ? CompletableFuture.completedFuture(znode)
        : calls.get(path).submit((Reply) found);
  }

  /** A znode's {@link Stat}, if it exists. */
  public Optional<Stat> exists(String path) throws InterruptedException {
    Threads.checkInterrupt();
    Object found = Scratch.read(calls.handle, path, false);
    if (found instanceof Stat stat) {
      return Optional.of(stat);
    }
    return found == Scratch.ABSENT ? Optional.empty() : calls.exists(path).await((Reply) found);
  }

  /** As {@link #exists}. */
  public CompletableFuture<Optional<Stat>> existsAsync(String path) {
    return calls.exists(path).submit();
  }

  /** The names of a znode's children, in no particular order. */
  public List<String> children(String path) throws InterruptedException {
    return calls.children(path).await();
  }

  /** As {@link #children}. */
  public CompletableFuture<List<String>> childrenAsync(String path) {
    return calls.children(path).submit();
  }

  /** As {@link #children}, with the parent's {@link Stat}. */
  public Children childrenAndStat(String path) throws InterruptedException {
    return calls.childrenAndStat(path).await();
  }

  /** As {@link #childrenAndStat}. */
  public CompletableFuture<Children> childrenAndStatAsync(String path) {
    return calls.childrenAndStat(path).submit();
  }

  /** A znode's access control list. */
  public AclStat getAcl(String path) throws InterruptedException {
    return calls.getAcl(path).await();
  }

  /** As {@link #getAcl}. */
  public CompletableFuture<AclStat> getAclAsync(String path) {
    return calls.getAcl(path).submit();
  }

  /** How many znodes there are below {@code path}, at any depth. */
  public long countDescendants(String path) throws InterruptedException {
    return calls.countDescendants(path).await();
  }

  /** As {@link #countDescendants}. */
  public CompletableFuture<Long> countDescendantsAsync(String path) {
    return calls.countDescendants(path).submit();
  }

  /** The paths of this session's ephemeral znodes that begin with {@code prefix}, in order. */
  public List<String> ephemerals(String prefix) throws InterruptedException {
    return calls.ephemerals(prefix).await();
  }

  /** As {@link #ephemerals}. */
  public CompletableFuture<List<String>> ephemeralsAsync(String prefix) {
    return calls.ephemerals(prefix).submit();
  }

  /** Each identity that the session has proved. */
  public List<Identity> whoAmI() throws InterruptedException {
    return calls.whoAmI().await();
  }

  /** As {@link #whoAmI}. */
  public CompletableFuture<List<Identity>> whoAmIAsync() {
    return calls.whoAmI().submit();
  }

  /** Several reads in one request, each with its own result, from one state of Zoolet's tree. */
  public List<ReadResult> multiRead(List<ReadOp> ops) throws InterruptedException {
    return calls.multiRead(ops).await();
  }

  /** As {@link #multiRead}. */
  public CompletableFuture<List<ReadResult>> multiReadAsync(List<ReadOp> ops) {
    return calls.multiRead(ops).submit();
  }

  /** Makes later reads see every write that any client had completed before this call. */
  public void sync() throws InterruptedException {
    calls.sync().await();
  }

  /** As {@link #sync}. */
  public CompletableFuture<Void> syncAsync() {
    return calls.sync().submit();
  }

  /**
   * Saves the whole tree to a file, for {@link Server#restore(Config, Path)}. Writes go on
   * meanwhile. The file is verified and owner-only, and replaces an earlier backup but no other
   * kind of file. A remote session must be the super user's, and with Zoolet.
   *
   * @return the zxid of the state in it
   */
  public long backup(Path file) throws InterruptedException {
    return calls.backup(file).await();
  }

  /** As {@link #backup}. */
  public CompletableFuture<Long> backupAsync(Path file) {
    return calls.backup(file).submit();
  }

  /**
   * A znode and all below it, level by level. Others may write meanwhile; for one state of the
   * tree, use a {@link Feed}.
   */
  public List<PathStat> walk(String path) throws InterruptedException {
    return calls.walk(path).await();
  }

  /** As {@link #walk}. */
  public CompletableFuture<List<PathStat>> walkAsync(String path) {
    return calls.walk(path).submit();
  }

  /** Creates a persistent znode with the default ACL, and gives its path. */
  public String create(String path, byte[] data) throws InterruptedException {
    return calls.create(path, data, CreateMode.PERSISTENT).await();
  }

  /** As {@link #create(String, byte[])}. */
  public CompletableFuture<String> createAsync(String path, byte[] data) {
    return calls.create(path, data, CreateMode.PERSISTENT).submit();
  }

  /** Creates a znode, and gives its path, which ends in a number if the mode is sequential. */
  public String create(String path, byte[] data, CreateMode mode) throws InterruptedException {
    return calls.create(path, data, mode).await();
  }

  /** As {@link #create(String, byte[], CreateMode)}. */
  public CompletableFuture<String> createAsync(String path, byte[] data, CreateMode mode) {
    return calls.create(path, data, mode).submit();
  }

  /** Creates a znode with an ACL of its own, and gives its {@link Stat} too. */
  public PathStat createWith(String path, byte[] data, CreateMode mode, List<Acl> acl)
      throws InterruptedException {
    return calls.createWith(path, data, mode, acl).await();
  }

  /** As {@link #createWith}. */
  public CompletableFuture<PathStat> createWithAsync(
      String path, byte[] data, CreateMode mode, List<Acl> acl) {
    return calls.createWith(path, data, mode, acl).submit();
  }

  /** Creates a znode, and first any missing parents: empty and persistent. */
  public PathStat createAll(String path, byte[] data, CreateMode mode) throws InterruptedException {
    return calls.createAll(path, data, mode, null).await();
  }

  /** As {@link #createAll(String, byte[], CreateMode)}. */
  public CompletableFuture<PathStat> createAllAsync(String path, byte[] data, CreateMode mode) {
    return calls.createAll(path, data, mode, null).submit();
  }

  /** Creates a znode, and first any missing parents, all with {@code acl}. */
  public PathStat createAll(String path, byte[] data, CreateMode mode, List<Acl> acl)
      throws InterruptedException {
    return calls.createAll(path, data, mode, requireNonNull(acl, "acl")).await();
  }

  /** As {@link #createAll(String, byte[], CreateMode, List)}. */
  public CompletableFuture<PathStat> createAllAsync(
      String path, byte[] data, CreateMode mode, List<Acl> acl) {
    return calls.createAll(path, data, mode, requireNonNull(acl, "acl")).submit();
  }

  /** Creates whichever of {@code path} and its parents are missing, empty. */
  public void ensurePath(String path) throws InterruptedException {
    calls.ensurePath(path).await();
  }

  /** As {@link #ensurePath}. */
  public CompletableFuture<Void> ensurePathAsync(String path) {
    return calls.ensurePath(path).submit();
  }

  /** Replaces a znode's data. */
  public Stat set(String path, byte[] data) throws InterruptedException {
    return calls.set(path, data, ANY_VERSION).await();
  }

  /** As {@link #set(String, byte[])}. */
  public CompletableFuture<Stat> setAsync(String path, byte[] data) {
    return calls.set(path, data, ANY_VERSION).submit();
  }

  /** Replaces a znode's data, if its {@link Stat#version} is {@code version}. */
  public Stat set(String path, byte[] data, int version) throws InterruptedException {
    return calls.set(path, data, version).await();
  }

  /** As {@link #set(String, byte[], int)}. */
  public CompletableFuture<Stat> setAsync(String path, byte[] data, int version) {
    return calls.set(path, data, version).submit();
  }

  /**
   * Replaces a znode's data by what {@code change} makes of it, calling that again whenever another
   * write comes between. What it throws is thrown here.
   */
  public Znode update(String path, UnaryOperator<byte[]> change) throws InterruptedException {
    return calls.update(path, change).await();
  }

  /** As {@link #update}. */
  public CompletableFuture<Znode> updateAsync(String path, UnaryOperator<byte[]> change) {
    return calls.update(path, change).submit();
  }

  /** Deletes a znode that has no children. */
  public void delete(String path) throws InterruptedException {
    calls.delete(path, ANY_VERSION).await();
  }

  /** As {@link #delete(String)}. */
  public CompletableFuture<Void> deleteAsync(String path) {
    return calls.delete(path, ANY_VERSION).submit();
  }

  /** Deletes a znode, if its {@link Stat#version} is {@code version}. */
  public void delete(String path, int version) throws InterruptedException {
    calls.delete(path, version).await();
  }

  /** As {@link #delete(String, int)}. */
  public CompletableFuture<Void> deleteAsync(String path, int version) {
    return calls.delete(path, version).submit();
  }

  /**
   * Deletes a znode, if there is one, and all below it, and says how many that was. It is not one
   * transaction: after an error, part may be gone.
   */
  public long deleteAll(String path) throws InterruptedException {
    return calls.deleteAll(path).await();
  }

  /** As {@link #deleteAll}. */
  public CompletableFuture<Long> deleteAllAsync(String path) {
    return calls.deleteAll(path).submit();
  }

  /** Replaces a znode's ACL, if its {@link Stat#aversion} is {@code aversion}. */
  public Stat setAcl(String path, List<Acl> acl, int aversion) throws InterruptedException {
    return calls.setAcl(path, acl, aversion).await();
  }

  /** As {@link #setAcl}. */
  public CompletableFuture<Stat> setAclAsync(String path, List<Acl> acl, int aversion) {
    return calls.setAcl(path, acl, aversion).submit();
  }

  /** Does all of {@code ops}, or none: see {@link ZooletException#failedPart}. */
  public List<OpResult> multi(List<Op> ops) throws InterruptedException {
    return calls.multi(ops).await();
  }

  /** As {@link #multi}. */
  public CompletableFuture<List<OpResult>> multiAsync(List<Op> ops) {
    return calls.multi(ops).submit();
  }

  /** Collects writes for one {@link #multi}. */
  public Transaction transaction() {
    return new Transaction(this);
  }

  /**
   * ZooKeeper's {@code reconfig}, which needs {@code reconfigEnabled} and WRITE on {@code
   * /zookeeper/config}, and gives that znode. {@code fromVersion} is the membership's version, or
   * {@link #ANY_VERSION}.
   */
  public Znode reconfigure(Map<Long, String> joining, Collection<Long> leaving, long fromVersion)
      throws InterruptedException {
    return calls.reconfigure(joining, leaving, fromVersion).await();
  }

  /** As {@link #reconfigure}. */
  public CompletableFuture<Znode> reconfigureAsync(
      Map<Long, String> joining, Collection<Long> leaving, long fromVersion) {
    return calls.reconfigure(joining, leaving, fromVersion).submit();
  }

  /** Calls {@code listener} with every change to a znode, as {@link Feed#znode} gives them. */
  public Watch watch(String path, Consumer<? super Event> listener) throws InterruptedException {
    return calls.watch(Feed.znode(path), listener).await();
  }

  /** As {@link #watch(String, Consumer)}. */
  public CompletableFuture<Watch> watchAsync(String path, Consumer<? super Event> listener) {
    return calls.watch(Feed.znode(path), listener).submit();
  }

  /**
   * Calls {@code listener} with each event of a feed. Apache ZooKeeper has none: see {@link
   * #addWatch}.
   */
  public Watch watch(Feed feed, Consumer<? super Event> listener) throws InterruptedException {
    return calls.watch(feed, listener).await();
  }

  /** As {@link #watch(Feed, Consumer)}. */
  public CompletableFuture<Watch> watchAsync(Feed feed, Consumer<? super Event> listener) {
    return calls.watch(feed, listener).submit();
  }

  /** A feed whose events the program reads when it likes. */
  public Subscription subscribe(Feed feed) throws InterruptedException {
    return calls.subscribe(this, feed).await();
  }

  /** As {@link #subscribe}. */
  public CompletableFuture<Subscription> subscribeAsync(Feed feed) {
    return calls.subscribe(this, feed).submit();
  }

  /** As {@link #get}, with a one-shot watch for the next change or the deletion. */
  public Watched<Znode> getAndWatch(String path, Consumer<? super Event> listener)
      throws InterruptedException {
    return calls.getAndWatch(path, listener).await();
  }

  /** As {@link #getAndWatch}. */
  public CompletableFuture<Watched<Znode>> getAndWatchAsync(
      String path, Consumer<? super Event> listener) {
    return calls.getAndWatch(path, listener).submit();
  }

  /** As {@link #exists}, with a one-shot watch that also hears of the creation. */
  public Watched<Optional<Stat>> existsAndWatch(String path, Consumer<? super Event> listener)
      throws InterruptedException {
    return calls.existsAndWatch(path, listener).await();
  }

  /** As {@link #existsAndWatch}. */
  public CompletableFuture<Watched<Optional<Stat>>> existsAndWatchAsync(
      String path, Consumer<? super Event> listener) {
    return calls.existsAndWatch(path, listener).submit();
  }

  /** As {@link #childrenAndStat}, with a one-shot watch for the next child to come or go. */
  public Watched<Children> childrenAndWatch(String path, Consumer<? super Event> listener)
      throws InterruptedException {
    return calls.childrenAndWatch(path, listener).await();
  }

  /** As {@link #childrenAndWatch}. */
  public CompletableFuture<Watched<Children>> childrenAndWatchAsync(
      String path, Consumer<? super Event> listener) {
    return calls.childrenAndWatch(path, listener).submit();
  }

  /**
   * Sets ZooKeeper's persistent watch. Its events have no data, and those that happen while the
   * session is suspended or the listener far behind become one {@link Event.Kind#MISSED}.
   */
  public Watch addWatch(String path, WatchMode mode, Consumer<? super Event> listener)
      throws InterruptedException {
    return calls.addWatch(path, mode, listener).await();
  }

  /** As {@link #addWatch}. */
  public CompletableFuture<Watch> addWatchAsync(
      String path, WatchMode mode, Consumer<? super Event> listener) {
    return calls.addWatch(path, mode, listener).submit();
  }

  /**
   * Ends the session after the calls already made, which deletes its ephemeral znodes. Events that
   * are queued get up to a second to be delivered; once this returns, none of its listeners is
   * running or will run. Closing again is harmless, and so is closing from a listener.
   */
  @Override
  public void close() {
    shared.handle.close();
  }

  /**
   * As {@link #close}. It completes on a thread of its own once no listener is running, so a
   * listener cannot wait for it.
   */
  public CompletableFuture<Void> closeAsync() {
    calls.of(Operation.BEGIN_CLOSING, null, Reply::nothing).submit();
    var closed = new CallFuture<Void>(shared.deliveries);
    Threads.start(
        "zoolet-call",
        () -> {
          try {
            close();
            closed.succeed(null);
          } catch (RuntimeException | Error failure) {
            closed.fail(failure);
          }
        });
    return closed;
  }

  @Override
  public String toString() {
    return "Session[0x" + Long.toHexString(shared.id) + "]";
  }
}
