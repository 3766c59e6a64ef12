//! How two servers prove to each other that they know the ensemble's secret, inside TLS if they
//! use it.
//!
//! Each sends a greeting with its id and a nonce. Then each sends an HMAC over its role and both
//! greetings, the dialler first: a stranger who connects learns nothing to guess the secret from.

use std::io;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::stream::Stream;
use super::sys;
use super::tls::Handshaker;
use crate::config::Secret;
use crate::config::security::{PeerTls, is_for_host, subject_of};
use crate::model::codec::{Encode, Reader};
use crate::model::{Address, ServerId};

const MAGIC: &[u8; 7] = b"ZOOLETP";
/// Of this handshake and of every message after it.
const VERSION: u8 = 1;
const GREETING_BYTES: usize = 40;

/// A server that has proved itself.
#[derive(Clone, Copy)]
pub(super) struct Peer {
    pub id: ServerId,
    pub instance: u64,
}

#[derive(Clone)]
pub(super) struct Identity {
    pub id: ServerId,
    /// Drawn at each start, so that two processes with one id can be told apart.
    pub instance: u64,
    pub secret: Option<Secret>,
    pub timeout: Duration,
    pub tls: Option<(Handshaker, PeerTls)>,
}

impl Identity {
    /// `dialled` is the server that this one dialled, if it did, and where.
    pub async fn shake_hands(
        &self,
        tcp: TcpStream,
        dialled: Option<(ServerId, &Address)>,
    ) -> io::Result<(Peer, Stream)> {
        let steps = async {
            tcp.set_nodelay(true)?;
            let mut stream = match (&self.tls, dialled) {
                (Some((tls, rules)), None) => tls.accept(tcp, rules.accepts_plain).await?,
                (Some((tls, rules)), Some((_, at))) if rules.dials => {
                    tls.connect(tcp, &at.host).await?
                }
                _ => tcp.into(),
            };
            Ok((self.exchange(&mut stream, dialled.map(|(id, _)| id)).await?, stream))
        };
        let timed = tokio::time::timeout(self.timeout, steps).await;
        timed.unwrap_or_else(|_| Err(io::Error::new(io::ErrorKind::TimedOut, "it did not answer")))
    }

    /// Whether a server that dialled this one has a certificate for the id that it gave, which is
    /// known at `addresses`. The same authority may have vouched for many that are no members.
    pub fn check_caller<'a>(
        &self,
        stream: &Stream,
        addresses: impl Iterator<Item = &'a Address>,
    ) -> Result<(), String> {
        let is_checked = self.tls.as_ref().is_some_and(|(_, rules)| rules.tls.checks_client_names);
        let Some(certificate) = stream.certificate().filter(|_| is_checked) else { return Ok(()) };
        let subject = || subject_of(certificate).unwrap_or_default();
        match &addresses.map(|address| &*address.host).collect::<Vec<_>>()[..] {
            // A server that is about to join has only the secret to show that it belongs.
            [] if self.secret.is_some() => Ok(()),
            [] => Err("it is not a member; add it by reconfig, as an observer at first".into()),
            hosts if hosts.iter().any(|host| is_for_host(certificate, host)) => Ok(()),
            [host, ..] => Err(format!("its certificate, of {:?}, is not for {host}", subject())),
        }
    }

    async fn exchange(&self, stream: &mut Stream, expected: Option<ServerId>) -> io::Result<Peer> {
        let mut ours = [&MAGIC[..], &[VERSION]].concat();
        ours.fixed(self.id.0);
        ours.fixed(self.instance);
        ours.extend(sys::random::<16>()?);
        stream.write_all(&ours).await?;
        let mut theirs = [0; GREETING_BYTES];
        stream.read_exact(&mut theirs).await?;
        let peer = self.check_greeting(&theirs, expected).map_err(refused)?;

        let dialled = expected.is_some();
        let greetings: [&[u8]; 2] = if dialled { [&ours, &theirs] } else { [&theirs, &ours] };
        let proof = self.mac(dialled, greetings).finalize().into_bytes();
        let wrong_secret =
            || refused(format!("server {} does not have the same peerSecret", peer.id));
        if dialled {
            stream.write_all(&proof).await?;
        }
        let mut their_proof = [0; 32];
        stream.read_exact(&mut their_proof).await.map_err(|error| match dialled {
            true => {
                io::Error::new(error.kind(), "it hung up; check that it has the same peerSecret")
            }
            false => error,
        })?;
        self.mac(!dialled, greetings).verify_slice(&their_proof).map_err(|_| wrong_secret())?;
        if !dialled {
            stream.write_all(&proof).await?;
        }
        Ok(peer)
    }

    fn check_greeting(&self, greeting: &[u8], expected: Option<ServerId>) -> Result<Peer, String> {
        let stranger =
            || "it is not a Zoolet server's peer port, or differs in sslQuorum".to_owned();
        let mut reader = Reader(greeting.strip_prefix(MAGIC).ok_or_else(stranger)?);
        match (reader.byte(), reader.fixed().map(ServerId), expected) {
            (Ok(VERSION), Ok(peer), _) if peer == self.id => {
                Err(format!("it also has the id {peer}"))
            }
            (Ok(VERSION), Ok(peer), Some(expected)) if peer != expected => {
                Err(format!("it is server {peer}"))
            }
            (Ok(VERSION), Ok(id), _) => {
                reader.fixed().map(|instance| Peer { id, instance }).map_err(|_| stranger())
            }
            (Ok(version), ..) => {
                Err(format!("it speaks version {version} of the peer protocol, not {VERSION}"))
            }
            _ => Err(stranger()),
        }
    }

    fn mac(&self, of_dialler: bool, greetings: [&[u8]; 2]) -> Hmac<Sha256> {
        let key = self.secret.as_ref().map_or(&[][..], Secret::as_bytes);
        let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes keys of any length");
        mac.chain_update([u8::from(of_dialler)])
            .chain_update(greetings[0])
            .chain_update(greetings[1])
    }
}

fn refused(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}
