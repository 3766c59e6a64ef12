//! Where a watch's events go: to a callback, or to a queue that the program reads.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::{Mutex, MutexGuard};

use super::callback::Callback;
use super::event::{Event, EventKind};
use crate::model::{Error, ErrorCode, Result, Zxid};

/// Beyond this much in unread events, a subscription's feed pauses.
const STREAM_BYTES: usize = 16 << 20;

pub(super) enum Parcel {
    Changes(Vec<u8>),
    Event(Event),
    /// Ours, to be run once all before it has been taken.
    Reached(Box<dyn FnOnce() + Send>),
}

impl Parcel {
    fn weight(&self) -> usize {
        match self {
            Self::Changes(changes) => changes.len(),
            Self::Event(event) => size_of::<Event>() + event.path.len(),
            Self::Reached(_) => 0,
        }
    }
}

#[derive(Clone)]
pub(super) enum Outlet {
    Callback(Arc<Callback<Event>>),
    Stream(Arc<Stream>),
}

impl Outlet {
    pub fn has_room(&self) -> bool {
        match self {
            Self::Callback(callback) => callback.has_room(),
            Self::Stream(stream) => stream.0.lock().bytes < STREAM_BYTES,
        }
    }

    pub fn send(&self, parcel: Parcel) {
        match self {
            Self::Callback(callback) => callback.queue(parcel.weight(), |callback| match parcel {
                Parcel::Changes(changes) => callback.run(Event::each_in(&changes)),
                Parcel::Event(event) => callback.run([event]),
                Parcel::Reached(next) => next(),
            }),
            Self::Stream(stream) => stream.change(|unread| {
                if unread.end.is_none() {
                    unread.bytes += parcel.weight() + size_of::<Parcel>();
                    unread.parcels.push_back(parcel);
                }
            }),
        }
    }

    /// Nothing follows what was sent. Unless the program has closed it, it is told so.
    pub fn end(&self, path: &str, why: Error) {
        if why.code() != ErrorCode::Closed {
            self.send(Parcel::Event(Event::bare(EventKind::Ended, path, Zxid::ZERO)));
        }
        match self {
            Self::Callback(callback) => callback.end(),
            Self::Stream(stream) => stream.change(|unread| _ = unread.end.get_or_insert(why)),
        }
    }

    /// Drops what was sent, too. Call only on the program's side.
    pub fn cancel(&self) {
        match self {
            Self::Callback(callback) => callback.listener().cancel(),
            Self::Stream(stream) => stream.change(|unread| {
                let end = Some(Error::new(ErrorCode::Closed, "the subscription was cancelled"));
                *unread = Unread {
                    end,
                    readers: std::mem::take(&mut unread.readers),
                    ..Unread::default()
                };
            }),
        }
    }
}

#[derive(Default)]
pub(super) struct Stream(Mutex<Unread>);

#[derive(Default)]
struct Unread {
    /// Of the parcel that is being read.
    events: VecDeque<Event>,
    parcels: VecDeque<Parcel>,
    bytes: usize,
    readers: Vec<Waker>,
    end: Option<Error>,
}

impl Stream {
    fn change(&self, change: impl FnOnce(&mut Unread)) {
        let mut unread = self.0.lock();
        change(&mut unread);
        let readers = std::mem::take(&mut unread.readers);
        drop(unread);
        readers.into_iter().for_each(Waker::wake);
    }

    /// `waiting` is what this reader left here the last time, to be taken back.
    pub fn poll(&self, context: &Context<'_>, waiting: &mut Option<Waker>) -> Poll<Result<Event>> {
        let mut unread = self.0.lock();
        unread.forget(waiting);
        loop {
            if let Some(event) = unread.events.pop_front() {
                return Poll::Ready(Ok(event));
            }
            let Some(parcel) = unread.parcels.pop_front() else { break };
            unread.bytes -= parcel.weight() + size_of::<Parcel>();
            match parcel {
                Parcel::Changes(changes) => unread.events.extend(Event::each_in(&changes)),
                Parcel::Event(event) => unread.events.push_back(event),
                Parcel::Reached(next) => MutexGuard::unlocked(&mut unread, next),
            }
        }
        if let Some(end) = &unread.end {
            return Poll::Ready(Err(end.clone()));
        }
        unread.readers.push(waiting.insert(context.waker().clone()).clone());
        Poll::Pending
    }

    /// The next event. Dropping this loses none.
    pub async fn next(self: Arc<Self>) -> Result<Event> {
        let mut reader = Reader(&self, None);
        std::future::poll_fn(|context| self.poll(context, &mut reader.1)).await
    }
}

impl Unread {
    fn forget(&mut self, waiting: &mut Option<Waker>) {
        let place = |waker: Waker| self.readers.iter().position(|other| other.will_wake(&waker));
        if let Some(place) = waiting.take().and_then(place) {
            self.readers.swap_remove(place);
        }
    }
}

/// So that reads that time out, however many, leave nothing behind.
struct Reader<'a>(&'a Stream, Option<Waker>);

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        if self.1.is_some() {
            self.0.0.lock().forget(&mut self.1);
        }
    }
}
