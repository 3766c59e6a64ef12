//! How an operation's [`Call`] is waited for: by the caller in slices or between wakeups, or by
//! a dispatcher.

use std::any::Any;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use zoolet::{Call, Dispatcher, Result, Submission};

use crate::answers::{Answer, Reply, answer, pending, reply};
use crate::arguments::{Arguments, malformed};
use crate::handles::{self, Found};
use crate::jvm::Receiver;
use crate::operation::Operation;
use crate::wakeups;

pub enum Mode<'a> {
    /// If this is not long enough, the reply is a handle to [`Operation::Resume`] or to release.
    Wait(Duration),
    /// As waiting for no time, and the sleeper of this number is woken when the call can go on.
    Wake(i64),
    Submit {
        dispatcher: &'a Dispatcher,
        completion: Receiver,
        is_cancellable: bool,
    },
}

/// What comes with an operation, besides its [`Arguments`].
pub struct Request<'a> {
    target: i64,
    timeout: Option<Duration>,
    data: Vec<u8>,
    listener: Option<Receiver>,
    mode: Mode<'a>,
}

/// A call that Java has left for a moment, to see whether its thread was interrupted.
struct Paused(Mutex<Option<Resumption>>);
type Resumption = Box<dyn FnOnce(Mode<'_>) -> Result<Reply> + Send>;

impl<'a> Request<'a> {
    /// A negative timeout is none.
    pub fn new(
        target: i64,
        timeout_nanos: i64,
        data: Vec<u8>,
        listener: Option<Receiver>,
        mode: Mode<'a>,
    ) -> Self {
        let timeout = timeout_nanos.try_into().ok().map(Duration::from_nanos);
        Self { target, timeout, data, listener, mode }
    }

    pub fn target<T: Any>(&self) -> Result<Found<T>> {
        handles::get(self.target)
    }

    fn resumption(&self) -> Result<Resumption> {
        self.target::<Paused>()?.0.lock().take().ok_or_else(malformed)
    }

    /// A znode's data, which crosses by itself so that it is copied once.
    pub fn data(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.data)
    }

    pub fn receiver(&mut self) -> Result<Receiver> {
        self.listener.take().ok_or_else(malformed)
    }

    /// A callback that passes what it hears to Java's listener.
    pub fn listener<T: Answer>(&mut self) -> Result<impl FnMut(T) + Send + use<T>> {
        let receiver = self.receiver()?;
        Ok(move |news: T| drop(receiver.send(&reply(Ok(news)))))
    }

    pub fn run<T: Answer>(self, start: impl FnOnce() -> Call<T>) -> Result<Reply> {
        self.mode.run(|| match self.timeout {
            Some(timeout) => start().timeout(timeout),
            None => start(),
        })
    }
}

impl Mode<'_> {
    pub fn run<T: Answer>(self, start: impl FnOnce() -> Call<T>) -> Result<Reply> {
        match self {
            Self::Wait(slice) => Ok(wait(start(), slice)),
            Self::Wake(sleeper) => Ok(poll(start(), sleeper)),
            Self::Submit { dispatcher, completion, is_cancellable } => {
                let done = move |result| drop(completion.send(&reply(result)));
                let submission = dispatcher.submit(start, done)?;
                if is_cancellable { answer(handles::insert(submission)) } else { Ok(Reply::new()) }
            }
        }
    }
}

fn wait<T: Answer>(mut call: Call<T>, slice: Duration) -> Reply {
    call.wait_for(slice).map(reply).unwrap_or_else(|| pause(call))
}

fn poll<T: Answer>(mut call: Call<T>, sleeper: i64) -> Reply {
    match Pin::new(&mut call).poll(&mut Context::from_waker(&wakeups::waker(sleeper))) {
        Poll::Ready(result) => reply(result),
        Poll::Pending => pause(call),
    }
}

fn pause<T: Answer>(call: Call<T>) -> Reply {
    let resume: Resumption = Box::new(|mode| mode.run(|| call));
    pending(handles::insert(Paused(Mutex::new(Some(resume)))))
}

pub fn on_call(
    operation: Operation,
    request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    match operation {
        Operation::Resume => request.resumption()?(request.mode),
        Operation::ResumeOrWake => request.resumption()?(Mode::Wake(given.long()?)),
        Operation::CancelCall => {
            request.target::<Submission>()?.cancel();
            answer(())
        }
        _ => Err(malformed()),
    }
}
