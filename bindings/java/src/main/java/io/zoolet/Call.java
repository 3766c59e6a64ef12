package io.zoolet;

import static java.util.Objects.requireNonNull;

import io.zoolet.Operation.Kind;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** An operation with its arguments, to be made once: blocking, or for a future. */
final class Call<T> {
  static final long NO_TIMEOUT = -1;

  /** A wait in the native library cannot be interrupted, so it comes back this often to look. */
  private static final long SLICE_NANOS = 20_000_000;

  private final Operation operation;
  private final Handle target;
  private final Delivery delivery;
  private final byte[] arguments;
  private final Function<Reply, T> decoder;
  private byte[] data;
  private Receiver listener;
  private long timeoutNanos = NO_TIMEOUT;
  private Consumer<? super T> discard;
  private UnaryOperator<Throwable> explain;
  private Runnable afterwards;
  private boolean isDoneIfClosed;

  Call(
      Operation operation,
      Handle target,
      Delivery delivery,
      Arguments arguments,
      Function<Reply, T> decoder) {
    this.operation = operation;
    this.target = target;
    this.delivery = delivery;
    this.arguments = arguments == null ? null : arguments.toBytes();
    this.decoder = decoder;
  }

  Call<T> data(byte[] data) {
    this.data = requireNonNull(data, "data");
    return this;
  }

  Call<T> listener(Receiver listener) {
    this.listener = listener;
    return this;
  }

  /** What to do with a result that came just as the caller gave up, such as a lock. */
  Call<T> ifUnwanted(Consumer<? super T> discard) {
    this.discard = discard;
    return this;
  }

  /** What to run once a future's call has ended, which may be after the future was given up. */
  Call<T> whenOver(Runnable afterwards) {
    this.afterwards = afterwards;
    return this;
  }

  /** What to throw in place of a failure. */
  Call<T> explaining(UnaryOperator<Throwable> explain) {
    this.explain = explain;
    return this;
  }

  /** For a call with no result, whose aim closing has reached too. */
  Call<T> doneIfClosed() {
    isDoneIfClosed = true;
    return this;
  }

  T await() throws InterruptedException {
    return await(null);
  }

  /** Empty if the time ran out, which cancels the call. */
  Optional<T> awaitFor(Duration timeout) throws InterruptedException {
    timeoutNanos = timeout.isNegative() ? 0 : Arguments.nanos(timeout);
    try {
      return Optional.of(await());
    } catch (ZooletException.OperationTimeoutException late) {
      return Optional.empty();
    }
  }

  /** Goes on from the first reply, or if that is null begins. */
  T await(Reply first) throws InterruptedException {
    Reply reply = first;
    if (reply == null) {
      Threads.checkInterrupt();
      reply = start(Threads.isVirtual() ? 0 : SLICE_NANOS);
    }
    return result(reply.pending() == 0 ? reply : finish(reply.pending()));
  }

  CompletableFuture<T> submit() {
    return operation.kind == Kind.READ ? submit(start(0)) : dispatch();
  }

  /** For a future that the delivery thread completes, even if the result is there at once. */
  CallFuture<T> dispatch() {
    try {
      return submit(operation, target.id);
    } finally {
      Reference.reachabilityFence(target);
    }
  }

  /** Goes on from the first reply, or if that is null begins. */
  CompletableFuture<T> submit(Reply first) {
    if (first == null) {
      return submit();
    }
    if (first.pending() != 0) {
      return resume(first.pending());
    }
    try {
      return CompletableFuture.completedFuture(result(first));
    } catch (RuntimeException failure) {
      return CompletableFuture.failedFuture(failure);
    }
  }

  private Reply start(long sliceNanos) {
    try {
      return new Reply(
          Native.call(
              operation.number, target.id, arguments, data, listener, timeoutNanos, sliceNanos));
    } finally {
      Reference.reachabilityFence(target);
    }
  }

  private T result(Reply reply) {
    try {
      reply.checked();
    } catch (RuntimeException failure) {
      if (isDoneIfClosed && isClosing(failure)) {
        return null;
      }
      throw explain == null ? failure : Threads.unchecked(explain.apply(failure));
    }
    return decoder.apply(reply);
  }

  /** A dispatcher that closes cancels the calls that are left. */
  private static boolean isClosing(RuntimeException failure) {
    return failure instanceof IllegalStateException
        || failure instanceof ZooletException.CancelledException;
  }

  /** Gives a paused call's last reply. Releasing it before that cancels it. */
  private static Reply finish(long first) throws InterruptedException {
    long paused = first;
    try (Sleeper sleeper = Threads.isVirtual() ? new Sleeper() : null) {
      Operation resume = sleeper == null ? Operation.RESUME : Operation.RESUME_OR_WAKE;
      byte[] given = sleeper == null ? null : new Arguments().number(sleeper.number).toBytes();
      while (true) {
        Threads.checkInterrupt();
        var reply =
            new Reply(
                Native.call(resume.number, paused, given, null, null, NO_TIMEOUT, SLICE_NANOS));
        Native.release(paused);
        paused = reply.pending();
        if (paused == 0) {
          return reply;
        }
        if (sleeper != null) {
          sleeper.sleep();
        }
      }
    } finally {
      Native.release(paused);
    }
  }

  private CompletableFuture<T> resume(long paused) {
    try {
      return submit(Operation.RESUME, paused);
    } finally {
      Native.release(paused);
    }
  }

  private CallFuture<T> submit(Operation first, long id) {
    var future = new CallFuture<T>(delivery);
    Receiver completion =
        new Receiver() {
          @Override
          byte[] answer(Reply reply) {
            T value = result(reply);
            if (!future.succeed(value) && discard != null) {
              discard.accept(value);
            }
            over();
            return null;
          }

          @Override
          void failed(Throwable thrown) {
            future.fail(thrown);
            over();
          }
        };
    byte[] given = data;
    // It is copied now, so need not be kept from the garbage collector while the call is in flight.
    data = null;
    byte[] reply =
        Native.submit(
            first.number,
            id,
            arguments,
            given,
            listener,
            timeoutNanos,
            delivery.handle.id,
            completion,
            operation.kind == Kind.CANCELLABLE);
    try {
      if (reply != null) {
        future.cancelsWith(new Reply(reply).checked().number());
      }
    } catch (RuntimeException refusal) {
      if (isDoneIfClosed && isClosing(refusal)) {
        future.succeed(null);
      } else {
        future.fail(refusal);
      }
      over();
    }
    return future;
  }

  private void over() {
    if (afterwards != null) {
      afterwards.run();
    }
  }
}
