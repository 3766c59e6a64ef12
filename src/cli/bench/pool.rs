//! Many connections on one thread. They share one read buffer, which so stays in the CPU's cache.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use zoolet::model::Request;
use zoolet::wire;

use super::MAX_REPLY;
use super::client::{CLOSED, Client, blame, explain};
use super::tls::Cipher;
use crate::Outcome;

const READ_SIZE: usize = 256 << 10;
/// The longest that [`Pool::wait`] blocks, so that its caller can look at the clock.
const TICK: Duration = Duration::from_millis(50);

pub struct Pool {
    poll: Poll,
    events: Events,
    links: Vec<Link>,
    buffer: Vec<u8>,
    /// Links that may have more to read, of which the poll would not tell again.
    unfinished: Vec<usize>,
    silence: Duration,
    timeout: Duration,
}

struct Link {
    server: String,
    stream: TcpStream,
    cipher: Cipher,
    frames: Reassembler,
    /// What the socket had no room for, and how much of that it has since taken.
    backlog: Vec<u8>,
    flushed: usize,
    /// The end of the stream is waiting to be read.
    ending: bool,
    ended: bool,
}

impl Pool {
    pub fn new(timeout: Duration) -> Outcome<Self> {
        Ok(Self {
            poll: Poll::new()?,
            events: Events::with_capacity(1024),
            links: Vec::new(),
            buffer: vec![0; READ_SIZE],
            unfinished: Vec::new(),
            silence: Duration::ZERO,
            timeout,
        })
    }

    /// Links are numbered from 0, in the order that they are added.
    pub fn add(&mut self, Client { server, stream, cipher, .. }: Client) -> Outcome {
        stream.set_nonblocking(true)?;
        let mut stream = TcpStream::from_std(stream);
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut stream, Token(self.links.len()), interest)?;
        let (frames, backlog) = Default::default();
        let (ending, ended) = (false, false);
        self.links.push(Link {
            server,
            stream,
            cipher,
            frames,
            backlog,
            flushed: 0,
            ending,
            ended,
        });
        Ok(())
    }

    /// Fills `ready` with the links to call [`Pool::receive`] on, which may be none.
    pub fn wait(&mut self, ready: &mut Vec<usize>) -> Outcome {
        ready.clear();
        ready.append(&mut self.unfinished);
        let patience = if ready.is_empty() { TICK } else { Duration::ZERO };
        match self.poll.poll(&mut self.events, Some(patience)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            other => other?,
        }
        let carried_over = ready.len();
        for event in &self.events {
            let Token(index) = event.token();
            let link = &mut self.links[index];
            link.ending |= event.is_read_closed() || event.is_error();
            if event.is_writable() && !link.ending {
                link.flush().map_err(|error| link.fault(error))?;
            }
            if (event.is_readable() || link.ending) && !ready[..carried_over].contains(&index) {
                ready.push(index);
            }
        }
        self.silence = if ready.is_empty() && self.events.is_empty() {
            self.silence + TICK
        } else {
            Duration::ZERO
        };
        if self.silence >= self.timeout {
            return Err(format!("no server answered for {:?} (--timeout)", self.timeout).into());
        }
        Ok(())
    }

    /// Reads once, and gives each whole frame to `take`.
    #[inline]
    pub fn receive(&mut self, index: usize, mut take: impl FnMut(&[u8]) -> Outcome) -> Outcome {
        let count = self.read(index).map_err(|error| self.links[index].fault(error))?;
        let link = &mut self.links[index];
        let feed = |text: &[u8]| link.frames.feed(text, &mut take);
        link.cipher.open(&self.buffer[..count], feed).map_err(|error| blame(&link.server, error))
    }

    fn read(&mut self, index: usize) -> io::Result<usize> {
        let link = &mut self.links[index];
        let error = match link.stream.read(&mut self.buffer) {
            Ok(0) => ErrorKind::UnexpectedEof.into(),
            Ok(count) => {
                // A short read has emptied the socket, which saves the call that would say so.
                if count == self.buffer.len() || link.ending {
                    self.unfinished.push(index);
                }
                return Ok(count);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(0),
            Err(error) => error,
        };
        link.ended = true;
        Err(error)
    }

    /// Writes at most once. What does not fit goes out when there is room.
    pub fn send(&mut self, index: usize, bytes: &[u8]) -> Outcome {
        let link = &mut self.links[index];
        let bytes = link.cipher.seal(bytes)?;
        let written = match link.backlog.is_empty() {
            true => write_some(&link.stream, bytes)
                .map_err(|error| blame(&link.server, explain(error, CLOSED)))?,
            false => 0,
        };
        link.backlog.extend_from_slice(&bytes[written..]);
        Ok(())
    }

    /// Ends every session, and waits until the servers hang up: nothing is in flight after that.
    pub fn close(mut self) -> Outcome {
        let mut request = Vec::new();
        wire::encode_request(&mut request, i32::MAX, &Request::Close)
            .map_err(zoolet::Error::from)?;
        for index in 0..self.links.len() {
            self.links[index].ended |= self.send(index, &request).is_err();
        }
        // A failed turn may have left links unread, so begin with them all.
        let mut ready: Vec<_> = (0..self.links.len()).collect();
        loop {
            for &index in &ready {
                // Only the end of the stream matters, and `read` notes it in the link.
                let _ = self.read(index);
            }
            if self.links.iter().all(|link| link.ended) {
                return Ok(());
            }
            self.wait(&mut ready)?;
        }
    }
}

impl Link {
    fn flush(&mut self) -> io::Result<()> {
        self.flushed += write_some(&self.stream, &self.backlog[self.flushed..])?;
        // Waiting for half keeps the copying linear.
        if self.flushed * 2 >= self.backlog.len() {
            self.backlog.drain(..std::mem::take(&mut self.flushed));
        }
        Ok(())
    }

    fn fault(&self, error: io::Error) -> Box<dyn std::error::Error> {
        blame(&self.server, explain(error, CLOSED))
    }
}

fn write_some(mut stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    if bytes.is_empty() {
        return Ok(0);
    }
    match stream.write(bytes) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
        other => other,
    }
}

/// Finds the frames in a stream that comes in pieces. It copies only a frame that spans two.
#[derive(Default)]
struct Reassembler {
    partial: Vec<u8>,
}

impl Reassembler {
    #[inline]
    fn feed(&mut self, mut input: &[u8], mut take: impl FnMut(&[u8]) -> Outcome) -> Outcome {
        while !self.partial.is_empty() && !input.is_empty() {
            let length = self.partial.first_chunk().map_or(0, |prefix| u32::from_be_bytes(*prefix));
            let missing = 4 + length as usize - self.partial.len();
            let (part, rest) = input.split_at(missing.min(input.len()));
            self.partial.extend_from_slice(part);
            input = rest;
            if let Some((frame, _)) = wire::split_frame(&self.partial, MAX_REPLY)? {
                take(frame)?;
                self.partial.clear();
            }
        }
        while let Some((frame, used)) = wire::split_frame(input, MAX_REPLY)? {
            take(frame)?;
            input = &input[used..];
        }
        self.partial.extend_from_slice(input);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_the_same_however_the_stream_is_cut() {
        let stream = b"\0\0\0\x03abc\0\0\0\0\0\0\0\x07defghij\0\0\0\x01k";
        for size in 1..=stream.len() {
            let (mut reassembler, mut frames) = (Reassembler::default(), Vec::new());
            for piece in stream.chunks(size) {
                let keep = |frame: &[u8]| {
                    frames.push(frame.to_vec());
                    Ok(())
                };
                reassembler.feed(piece, keep).unwrap();
            }
            assert_eq!(frames, [&b"abc"[..], b"", b"defghij", b"k"], "pieces of {size}");
        }
    }
}
