//! A relay on loopback that carries all traffic between servers, and can cut it in either direction.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};

/// The start of a dialler's greeting: eight bytes of magic, then its id.
const GREETING_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Nothing gets through, not even the end of a connection. As with TCP, it arrives on healing.
    Blackhole,
    Reset,
}

/// Servers are known by their index, which is also their id.
#[derive(Default)]
pub struct Relay {
    cuts: Mutex<BTreeMap<(usize, usize), Cut>>,
    healed: Condvar,
}

impl Relay {
    /// From now on, whoever dials `public` reaches server `to` at `hidden`.
    pub fn stand_in(self: &Arc<Self>, to: usize, public: SocketAddr, hidden: SocketAddr) {
        let (listener, relay) = (TcpListener::bind(public).unwrap(), self.clone());
        thread::spawn(move || {
            for dialler in listener.incoming().flatten() {
                let relay = relay.clone();
                thread::spawn(move || relay.join(dialler, to, hidden));
            }
        });
    }

    pub fn cut(&self, from: usize, to: usize, how: Cut) {
        self.cuts.lock().insert((from, to), how);
    }

    pub fn heal(&self) {
        self.cuts.lock().clear();
        self.healed.notify_all();
    }

    fn join(&self, mut dialler: TcpStream, to: usize, hidden: SocketAddr) -> io::Result<()> {
        let mut greeting = [0; GREETING_BYTES];
        dialler.read_exact(&mut greeting)?;
        let from = u64::from_le_bytes(*greeting.last_chunk().unwrap()) as usize;
        self.pass(from, to)?;
        let mut server = TcpStream::connect(hidden)?;
        server.write_all(&greeting)?;
        thread::scope(|scope| {
            scope.spawn(|| self.pump((to, &server), (from, &dialler)));
            self.pump((from, &dialler), (to, &server));
        });
        Ok(())
    }

    fn pump(&self, (from, mut source): (usize, &TcpStream), (to, mut sink): (usize, &TcpStream)) {
        let _ = sink.set_nodelay(true);
        let mut buffer = vec![0; 64 << 10];
        loop {
            let count = source.read(&mut buffer).unwrap_or(0);
            let passed = self.pass(from, to).and_then(|()| sink.write_all(&buffer[..count]));
            if count == 0 || passed.is_err() {
                break;
            }
        }
        for stream in [source, sink] {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn pass(&self, from: usize, to: usize) -> io::Result<()> {
        let mut cuts = self.cuts.lock();
        self.healed.wait_while(&mut cuts, |cuts| cuts.get(&(from, to)) == Some(&Cut::Blackhole));
        match cuts.contains_key(&(from, to)) {
            true => Err(io::ErrorKind::ConnectionReset.into()),
            false => Ok(()),
        }
    }
}
