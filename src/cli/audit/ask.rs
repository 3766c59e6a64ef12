//! Asking servers for their digest logs, and reading answers that nobody vouches for.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use zoolet::{Address, Zxid};

/// Three times the longest log that a server keeps.
const MAX_REPLY_BYTES: usize = 256 << 10;
const QUOTED_BYTES: usize = 80;

/// A server's digests, never empty, or why there are none.
pub type Answer = Result<BTreeMap<Zxid, i64>, String>;

pub async fn ask_all(servers: &[Address], timeout: Duration) -> Vec<Answer> {
    let start =
        |server: &Address| tokio::spawn(tokio::time::timeout(timeout, ask(server.clone(), "hash")));
    let calls: Vec<_> = servers.iter().map(start).collect();
    let (mut answers, mut reached) = (Vec::new(), Vec::new());
    for call in calls {
        answers.push(match call.await.map_err(io::Error::from) {
            Ok(Ok(Ok((peer, _)))) if reached.contains(&peer) => {
                Err(format!("it is {peer}, which is given under another name too"))
            }
            Ok(Ok(Ok((peer, reply)))) => {
                reached.push(peer);
                parse(&reply)
            }
            Ok(Ok(Err(error))) | Err(error) => Err(format!("it cannot be reached: {error}")),
            Ok(Err(_)) => Err(format!("it did not answer within {timeout:?}")),
        });
    }
    answers
}

/// Sends a four-letter word. Also gives the address that answered.
pub async fn ask(server: Address, word: &str) -> io::Result<(SocketAddr, Vec<u8>)> {
    let mut stream = TcpStream::connect((server.host.as_str(), server.port)).await?;
    let (peer, mut reply) = (stream.peer_addr()?, Vec::new());
    stream.write_all(word.as_bytes()).await?;
    stream.take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut reply).await?;
    Ok((peer, reply))
}

pub fn parse(reply: &[u8]) -> Answer {
    if reply.len() > MAX_REPLY_BYTES {
        return Err(format!("its answer is longer than {MAX_REPLY_BYTES} bytes"));
    }
    if reply.starts_with(b"hash is not executed") {
        return Err("hash is not in its 4lw.commands.whitelist".into());
    }
    let mut log = BTreeMap::new();
    for line in reply.split_inclusive(|&byte| byte == b'\n') {
        let quoted = line.trim_ascii_end();
        let quoted = quoted[..quoted.len().min(QUOTED_BYTES)].escape_ascii();
        let (zxid, digest) =
            parse_line(line).ok_or_else(|| format!("it answered \"{quoted}\", not a digest"))?;
        if log.insert(zxid, digest).is_some_and(|earlier| earlier != digest) {
            return Err(format!("it gave two digests for zxid {zxid}"));
        }
    }
    // All empty servers are alike.
    log.remove(&Zxid::ZERO);
    if log.is_empty() {
        return Err("it has no digests: they are off, or it has applied too little".into());
    }
    Ok(log)
}

/// A line without its end may have lost digits.
fn parse_line(line: &[u8]) -> Option<(Zxid, i64)> {
    let (zxid, digest) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(": ")?;
    Some((Zxid(u64::from_str_radix(zxid, 16).ok()?), digest.trim_end().parse().ok()?))
}
