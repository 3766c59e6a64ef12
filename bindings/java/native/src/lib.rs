//! The native half of `io.zoolet`: the methods of its class `Native`.
//!
//! Java names an [`Operation`] and its target by number, and arguments and answers cross as bytes.
//! So this side knows no Java class but `Receiver`, builds no Java object but arrays, and attaches no
//! thread: callbacks run on Java's own threads, when those ask for them.

mod answers;
mod arguments;
mod delivery;
mod handles;
mod jvm;
mod operation;
mod recipes;
mod request;
mod scratch;
mod server;
mod session;
mod wakeups;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use jni_sys::{jboolean, jclass, jint, jlong, jobject};
use zoolet::{Dispatcher, Error, ErrorCode, Result};

use crate::answers::{Reply, reply};
use crate::arguments::Arguments;
use crate::jvm::{Bytes, Env, Local};
use crate::operation::Operation;
use crate::request::{Mode, Request};

/// A panic must not unwind into the JVM.
fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let why = owned.or(panic.downcast_ref().copied()).unwrap_or("a panic");
        Err(Error::new(ErrorCode::SystemError, format!("internal error: {why}")))
    })
}

fn to_java(env: Env<'_>, outcome: Result<Reply>) -> Bytes<'_> {
    env.new_bytes(&outcome.unwrap_or_else(|error| reply::<()>(Err(error))))
}

/// Gives the version, and the names of the operations in the order of their numbers.
#[unsafe(no_mangle)]
extern "system" fn Java_io_zoolet_Native_initialize<'a>(
    env: Env<'a>,
    _: jclass,
    receiver_class: Local<'a>,
) -> Bytes<'a> {
    if !env.initialize(receiver_class) {
        return Bytes::NULL;
    }
    let names: Vec<_> = Operation::ALL.iter().map(|each| format!("{each:?}")).collect();
    env.new_bytes(format!("{} {}", env!("CARGO_PKG_VERSION"), names.join(" ")).as_bytes())
}

/// Does an operation, and waits for it for at most `slice_nanos`.
#[unsafe(no_mangle)]
extern "system" fn Java_io_zoolet_Native_call<'a>(
    env: Env<'a>,
    _: jclass,
    operation: jint,
    target: jlong,
    arguments: Bytes<'a>,
    data: Bytes<'a>,
    listener: Local<'a>,
    timeout_nanos: jlong,
    slice_nanos: jlong,
) -> Bytes<'a> {
    let body = || {
        let (arguments, data) = (env.read_bytes(arguments), env.read_bytes(data));
        let mode = Mode::Wait(Duration::from_nanos(slice_nanos.unsigned_abs()));
        let request = Request::new(target, timeout_nanos, data, env.receiver(listener), mode);
        Operation::of(operation)?.perform(request, &mut Arguments::new(&arguments))
    };
    to_java(env, guard(body))
}

/// Starts an operation whose reply goes to `completion`. Gives null if there is no more to say,
/// else an error or the handle that cancels it.
#[unsafe(no_mangle)]
extern "system" fn Java_io_zoolet_Native_submit<'a>(
    env: Env<'a>,
    _: jclass,
    operation: jint,
    target: jlong,
    arguments: Bytes<'a>,
    data: Bytes<'a>,
    listener: Local<'a>,
    timeout_nanos: jlong,
    dispatcher: jlong,
    completion: Local<'a>,
    is_cancellable: jboolean,
) -> Bytes<'a> {
    let body = || {
        let (arguments, data) = (env.read_bytes(arguments), env.read_bytes(data));
        let dispatcher = handles::get::<Dispatcher>(dispatcher)?;
        let completion = env.receiver(completion).ok_or_else(arguments::malformed)?;
        let mode = Mode::Submit { dispatcher: &dispatcher, completion, is_cancellable };
        let request = Request::new(target, timeout_nanos, data, env.receiver(listener), mode);
        Operation::of(operation)?.perform(request, &mut Arguments::new(&arguments))
    };
    match guard(body) {
        Ok(reply) if reply.is_empty() => Bytes::NULL,
        outcome => to_java(env, outcome),
    }
}

/// Drops what a handle stands for. One that is not in use is ignored.
#[unsafe(no_mangle)]
extern "system" fn Java_io_zoolet_Native_release(_: Env<'_>, _: jclass, handle: jlong) {
    let _ = catch_unwind(|| handles::release(handle));
}

/// The memory that [`Java_io_zoolet_Native_read`] works in, as a direct `ByteBuffer`.
#[unsafe(no_mangle)]
extern "system" fn Java_io_zoolet_Native_scratch(env: Env<'_>, _: jclass) -> jobject {
    let (start, length) = scratch::memory();
    // SAFETY: that memory is static, and the library is never unloaded.
    unsafe { env.new_direct_buffer(start, length) }
}

/// `get` or `exists`, with no call back into the JVM where the answer fits the slot.
///
/// # Safety
/// The caller has claimed `slot`.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_io_zoolet_Native_read<'a>(
    env: Env<'a>,
    _: jclass,
    session: jlong,
    slot: jint,
    path_length: jint,
    wants_data: jboolean,
) -> Bytes<'a> {
    let read = || {
        // SAFETY: as required above.
        let slot = unsafe { scratch::slot(slot) };
        scratch::read(env, session, slot, path_length as usize, wants_data)
    };
    guard(read).unwrap_or_else(|error| to_java(env, Err(error)))
}
