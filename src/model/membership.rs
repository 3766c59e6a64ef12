use std::fmt::{self, Write};

use super::codec::{Decoded, Encode, Reader};
use super::{ServerId, Zxid};

/// A host, by name or number, and a port. A name is resolved each time it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Without brackets, even for IPv6.
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (self.host.escape_debug(), self.port);
        if self.host.contains(':') {
            write!(f, "[{host}]:{port}")
        } else {
            write!(f, "{host}:{port}")
        }
    }
}

impl Address {
    fn encode(&self, out: &mut Vec<u8>) {
        out.text(&self.host);
        out.varint(self.port.into());
    }

    fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
        Ok(Self { host: reader.text()?.to_owned(), port: reader.number()? })
    }
}

/// One server of an ensemble.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: ServerId,
    /// Where its peers reach it.
    pub peer: Address,
    /// The second port of a `server.N` line. Unused, but clients that parse such lines expect it.
    pub election_port: Option<u16>,
    /// Where clients reach it, if its line says so.
    pub client: Option<Address>,
    /// An observer follows the leader but counts in no quorum.
    pub observer: bool,
}

/// The servers of an ensemble, in order of id. A lone server's is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Membership(Vec<Member>);

impl Membership {
    pub fn new(mut members: Vec<Member>) -> Self {
        members.sort_by_key(|member| member.id);
        Self(members)
    }

    pub fn members(&self) -> &[Member] {
        &self.0
    }

    pub fn get(&self, id: ServerId) -> Option<&Member> {
        self.0.iter().find(|member| member.id == id)
    }

    pub fn voters(&self) -> Vec<ServerId> {
        self.0.iter().filter(|member| !member.observer).map(|member| member.id).collect()
    }

    /// The contents of `/zookeeper/config`.
    pub fn config_text(&self, version: Zxid) -> String {
        let mut text = String::new();
        for Member { id, peer, election_port, client, observer } in &self.0 {
            let role = if *observer { "observer" } else { "participant" };
            let client = client.as_ref().map(|client| format!(";{client}")).unwrap_or_default();
            let second_port = election_port.unwrap_or(peer.port);
            let _ = writeln!(text, "server.{id}={peer}:{second_port}:{role}{client}");
        }
        if !self.0.is_empty() {
            let _ = write!(text, "version={:x}", version.0);
        }
        text
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.varint(self.0.len() as u64);
        for member in &self.0 {
            out.varint(member.id.0);
            member.peer.encode(out);
            out.varint(member.election_port.unwrap_or(0).into());
            out.push(member.observer.into());
            out.push(member.client.is_some().into());
            member.client.iter().for_each(|client| client.encode(out));
        }
    }

    pub fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
        let member = |reader: &mut Reader<'_>| {
            Ok(Member {
                id: ServerId(reader.varint()?),
                peer: Address::decode(reader)?,
                election_port: Some(reader.number()?).filter(|&port| port != 0),
                observer: reader.flag()?,
                client: reader.flag()?.then(|| Address::decode(reader)).transpose()?,
            })
        };
        reader.list(member).map(Self::new)
    }
}
