//! A relay on loopback between a client and its servers, which can lose or hold up what it carries.

#![allow(dead_code, reason = "each test program uses part of it")]

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Open,
    /// Requests arrive, but whatever the server sends is lost.
    LosesReplies,
    /// Nothing moves, as if the client were paused.
    Frozen,
    /// Connections are closed as they come.
    Refuses,
}

#[derive(Default)]
struct State {
    mode: Mode,
    streams: Vec<TcpStream>,
    lost_bytes: usize,
}

#[derive(Clone)]
pub struct Proxy {
    pub hosts: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Proxy {
    pub fn to(servers: &[SocketAddr]) -> Self {
        let bind = |_| TcpListener::bind("127.0.0.1:0").unwrap();
        let listeners: Vec<_> = servers.iter().map(bind).collect();
        let hosts: Vec<_> =
            listeners.iter().map(|one| one.local_addr().unwrap().to_string()).collect();
        let proxy = Self { hosts: hosts.join(","), shared: Arc::default() };
        for (listener, &server) in listeners.into_iter().zip(servers) {
            let proxy = proxy.clone();
            thread::spawn(move || {
                listener.incoming().flatten().for_each(|one| proxy.join(one, server))
            });
        }
        proxy
    }

    pub fn set(&self, mode: Mode) {
        self.shared.0.lock().mode = mode;
        self.shared.1.notify_all();
    }

    /// Breaks every connection, and goes on in `mode`.
    pub fn cut(&self, mode: Mode) {
        let mut state = self.shared.0.lock();
        state.streams.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        (state.mode, state.lost_bytes) = (mode, 0);
        self.shared.1.notify_all();
    }

    pub fn lost_bytes(&self) -> usize {
        self.shared.0.lock().lost_bytes
    }

    fn join(&self, client: TcpStream, server: SocketAddr) {
        let mut state = self.shared.0.lock();
        let Some(Ok(server)) = (state.mode != Mode::Refuses).then(|| TcpStream::connect(server))
        else {
            return;
        };
        let copy = |stream: &TcpStream| stream.try_clone().unwrap();
        state.streams.extend([copy(&client), copy(&server)]);
        for (from, to, is_reply) in [(copy(&client), copy(&server), false), (server, client, true)]
        {
            let proxy = self.clone();
            thread::spawn(move || proxy.pump(from, to, is_reply));
        }
    }

    fn pump(&self, mut from: TcpStream, mut to: TcpStream, is_reply: bool) {
        let _ = to.set_nodelay(true);
        let mut buffer = vec![0; 64 << 10];
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            let mut state = self.shared.0.lock();
            self.shared.1.wait_while(&mut state, |state| state.mode == Mode::Frozen);
            let is_lost = is_reply && state.mode == Mode::LosesReplies;
            state.lost_bytes += if is_lost { count } else { 0 };
            drop(state);
            if count == 0 || !is_lost && to.write_all(&buffer[..count]).is_err() {
                return [from, to].iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
            }
        }
    }
}
