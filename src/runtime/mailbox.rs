//! The engine's one way in. Sockets, the disk thread and callers all post here, and the engine
//! takes everything at once, so that a burst costs one wake-up.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;

use super::disk::DiskNews;
use super::handshake::Peer;
use super::host::Command;
use super::stream::Stream;
use super::vitals::Inquiry;
use crate::model::ServerId;
use crate::watch::ClientId;

#[derive(Clone, Copy)]
pub(super) enum SocketId {
    Client(ClientId),
    Peer(ServerId),
}

pub(super) enum Letter {
    Ready(Arc<SocketWaker>),
    Accepted(Stream, SocketAddr),
    /// A peer has proved who it is, on a connection that `dialler` made.
    Linked {
        peer: Peer,
        dialler: ServerId,
        stream: Stream,
    },
    DialFailed(ServerId, std::io::Error),
    Disk(DiskNews),
    Command(ClientId, Command),
    Inquiry(Inquiry),
    /// For tests: from now on, these are the peers that cannot be reached.
    CutOff(Vec<ServerId>),
    Stop,
}

#[derive(Default)]
pub(super) struct Mailbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    letters: Vec<Letter>,
    waiter: Option<Waker>,
    is_closed: bool,
}

impl Mailbox {
    /// Once the engine has stopped, `letter` is given back.
    pub fn post(&self, letter: Letter) -> Option<Letter> {
        let mut contents = self.0.lock();
        if contents.is_closed {
            return Some(letter);
        }
        contents.letters.push(letter);
        let waiter = contents.waiter.take();
        drop(contents);
        waiter.into_iter().for_each(Waker::wake);
        None
    }

    /// Swaps the letters into `empty`.
    pub fn collect(&self, empty: &mut Vec<Letter>) {
        std::mem::swap(&mut self.0.lock().letters, empty);
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<()> {
        let mut contents = self.0.lock();
        if contents.letters.is_empty() {
            contents.waiter = Some(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    /// Gives what was still to be read.
    pub fn close(&self) -> Vec<Letter> {
        let mut contents = self.0.lock();
        (contents.is_closed, contents.waiter) = (true, None);
        std::mem::take(&mut contents.letters)
    }

    /// A waker that tells the engine which socket is ready, so that it polls no other.
    pub fn waker(self: &Arc<Self>, socket: SocketId) -> Waker {
        Arc::new(SocketWaker { mailbox: self.clone(), socket, is_posted: false.into() }).into()
    }
}

pub(super) struct SocketWaker {
    mailbox: Arc<Mailbox>,
    pub socket: SocketId,
    /// Each letter leads to another while a socket is busy, so a second one would never go away.
    is_posted: AtomicBool,
}

impl SocketWaker {
    /// Call as its turn begins. Until then, waking it again does nothing.
    pub fn take(&self) -> SocketId {
        self.is_posted.store(false, Ordering::SeqCst);
        self.socket
    }
}

impl Wake for SocketWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.is_posted.swap(true, Ordering::SeqCst) {
            self.mailbox.post(Letter::Ready(self.clone()));
        }
    }
}
