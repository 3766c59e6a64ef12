use std::collections::HashMap;
use std::fmt::{self, Write};
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use super::codec::{Decoded, Encode, Reader};
use super::{ServerId, Zxid};

/// A host, by name or number, and a port. A name is resolved each time it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Without brackets, even for IPv6.
    pub host: String,
    /// Zero, in an address to listen on, means any free port.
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

/// Reads `host:port`, with an IPv6 host in brackets. Errors never repeat the text.
impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match split_host(text)? {
            (host, fields) if fields.len() == 1 => Ok(Self { host, port: parse_port(fields[0])? }),
            _ => Err("expected host:port, with an IPv6 host in brackets".into()),
        }
    }
}

/// Splits `host:a:b` into the host and the fields after it.
fn split_host(text: &str) -> Result<(String, Vec<&str>), String> {
    let text = text.trim();
    let host_end = if text.starts_with('[') { text.find(']').ok_or("a ] is missing")? } else { 0 };
    let colon = text[host_end..].find(':').ok_or("expected host:port")? + host_end;
    let fields: Vec<_> = text[colon + 1..].split(':').map(str::trim).collect();
    if host_end == 0 && (text.contains("::") || fields.len() > 3) {
        return Err("too many colons; an IPv6 host goes in brackets".into());
    }
    Ok((Address::parse_host(&text[..colon])?, fields))
}

fn parse_port(text: &str) -> Result<u16, String> {
    text.trim().parse().map_err(|_| "a port is a number up to 65535".into())
}

impl Address {
    /// The host that stands for all interfaces.
    pub(crate) const ANY_HOST: &str = "0.0.0.0";

    /// Reads a name or an IP address, the brackets around IPv6 being optional.
    pub(crate) fn parse_host(text: &str) -> Result<String, String> {
        let is_name = |name: &str| {
            (1..=255).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        };
        let is_ipv6 = |host: &str| match host.split_once('%') {
            Some((ip, zone)) => ip.parse::<Ipv6Addr>().is_ok() && is_name(zone),
            None => host.parse::<Ipv6Addr>().is_ok(),
        };
        let text = text.trim();
        let host = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if is_name(host) || is_ipv6(host) {
            Ok(host.to_owned())
        } else {
            Err("expected a host name or an IP address".into())
        }
    }

    /// Whether the host stands for all interfaces.
    pub fn is_wildcard(&self) -> bool {
        self.host.parse().is_ok_and(|ip: IpAddr| ip.is_unspecified())
    }

    /// The same for all spellings of a host, as far as that can be told without resolving it.
    pub(crate) fn canonical_host(&self) -> String {
        let ip = self.host.parse::<IpAddr>();
        ip.map_or_else(|_| self.host.to_ascii_lowercase(), |ip| ip.to_string())
    }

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
    /// The `N` of its `server.N` line.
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

impl Member {
    /// Reads the value of a `server.N` line:
    /// `host:port[:port][:participant|observer][;[clientHost:]clientPort]`.
    /// Errors never repeat the text.
    pub fn parse(id: ServerId, spec: &str) -> Result<Self, String> {
        const FORM: &str =
            "expected host:port[:port][:participant|observer][;[clientHost:]clientPort]";
        if spec.contains('|') {
            return Err("several addresses for one server are not supported".into());
        }
        let (server, client) = match spec.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            [server] | [server, ""] => (server, None),
            [server, client] if client.contains(':') => (server, Some(client.parse()?)),
            [server, port] => {
                (server, Some(Address { host: Address::ANY_HOST.into(), port: parse_port(port)? }))
            }
            _ => return Err(FORM.into()),
        };
        let (host, mut fields) = split_host(server)?;
        let mut take_role = |role| fields.pop_if(|last| last.eq_ignore_ascii_case(role)).is_some();
        let observer = !take_role("participant") && take_role("observer");
        let (port, election_port) = match fields[..] {
            [port] => (parse_port(port)?, 0),
            [port, second] if !second.starts_with(char::is_alphabetic) => {
                (parse_port(port)?, parse_port(second)?)
            }
            _ => return Err(FORM.into()),
        };
        if port == 0 {
            return Err("the peer port cannot be 0, since the other servers must know it".into());
        }
        let election_port = Some(election_port).filter(|&port| port != 0);
        Ok(Self { id, peer: Address { host, port }, election_port, client, observer })
    }
}

/// The servers of an ensemble, in order of id. A lone server's is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Membership(Vec<Member>);

impl Membership {
    /// Puts `members` in order of id.
    pub fn new(mut members: Vec<Member>) -> Self {
        members.sort_by_key(|member| member.id);
        Self(members)
    }

    /// Voters and observers alike.
    pub fn members(&self) -> &[Member] {
        &self.0
    }

    /// The member with this id.
    pub fn get(&self, id: ServerId) -> Option<&Member> {
        self.0.iter().find(|member| member.id == id)
    }

    /// The members that count in a quorum.
    pub fn voters(&self) -> Vec<ServerId> {
        self.0.iter().filter(|member| !member.observer).map(|member| member.id).collect()
    }

    /// Says why these servers could not work as an ensemble. An empty membership passes.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), String> {
        if let Some(pair) = self.0.windows(2).find(|pair| pair[0].id == pair[1].id) {
            return Err(format!("server.{} is given twice", pair[0].id));
        }
        let mut owners = HashMap::new();
        for Member { id, peer, .. } in &self.0 {
            if let Some(other) = owners.insert((peer.canonical_host(), peer.port), id) {
                return Err(format!(
                    "server.{other} and server.{id} have the same address, {peer}"
                ));
            }
        }
        if !self.0.is_empty() && self.voters().is_empty() {
            return Err("every server.N is an observer; an ensemble needs a voter".into());
        }
        Ok(())
    }

    /// The contents of `/zookeeper/config`.
    pub fn config_text(&self, version: Zxid) -> String {
        let mut text = String::new();
        for Member { id, peer, election_port, client, observer } in &self.0 {
            let role = if *observer { "observer" } else { "participant" };
            let client = client.as_ref().map(|client| format!(";{client}")).unwrap_or_default();
            // Zero is encoded as none, and the text must be the same after decoding.
            let second_port = election_port.filter(|&port| port != 0).unwrap_or(peer.port);
            let _ = writeln!(text, "server.{id}={peer}:{second_port}:{role}{client}");
        }
        if !self.0.is_empty() {
            let _ = write!(text, "version={:x}", version.0);
        }
        text
    }

    #[doc(hidden)]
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

    #[doc(hidden)]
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
