//! TLS as a translation of bytes, so that the sockets are handled the same with or without it.

use std::io::{BufRead, ErrorKind, Write};
use std::net::TcpStream;

use rustls::ClientConnection;
use zoolet::Address;
use zoolet::config::security::Tls;

use crate::Outcome;

/// Changes nothing on a plain connection.
#[derive(Default)]
pub struct Cipher(Option<Box<(ClientConnection, Vec<u8>)>>);

impl Cipher {
    pub fn shake_hands(tls: &Tls, server: &str, stream: &mut TcpStream) -> Outcome<Self> {
        let config = tls.configs().client.ok_or("these TLS settings are not a client's")?;
        let mut connection =
            ClientConnection::new(config, server.parse::<Address>()?.host.try_into()?)?;
        connection.complete_io(stream).map_err(|error| format!("no TLS handshake: {error}"))?;
        connection.set_buffer_limit(None);
        Ok(Self(Some(Box::new((connection, Vec::new())))))
    }

    /// What to put into the socket for `bytes`.
    #[inline]
    pub fn seal<'a>(&'a mut self, bytes: &'a [u8]) -> Outcome<&'a [u8]> {
        let Some((connection, sealed)) = self.0.as_deref_mut() else { return Ok(bytes) };
        sealed.clear();
        connection.writer().write_all(bytes)?;
        while connection.wants_write() {
            connection.write_tls(sealed)?;
        }
        Ok(sealed)
    }

    /// Gives `take` what came out of the socket as `bytes`, in any number of pieces.
    #[inline]
    pub fn open(&mut self, mut bytes: &[u8], mut take: impl FnMut(&[u8]) -> Outcome) -> Outcome {
        let Some((connection, _)) = self.0.as_deref_mut() else { return take(bytes) };
        loop {
            let mut reader = connection.reader();
            match reader.fill_buf() {
                Ok([]) => return Ok(()),
                Ok(text) => {
                    let count = text.len();
                    take(text)?;
                    reader.consume(count);
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
                Err(_) if bytes.is_empty() => return Ok(()),
                Err(_) => {
                    connection.read_tls(&mut bytes)?;
                    connection.process_new_packets().map_err(|error| format!("TLS: {error}"))?;
                }
            }
        }
    }
}
