//! A connection string, and the paths under its chroot.

use std::borrow::Cow;
use std::net::Ipv6Addr;
use std::str::FromStr;

use crate::model::{Address, Change, Page, Query, Read, Reply, Request, Write, path};

const DEFAULT_PORT: u16 = 2181;

/// `host:port,host:port/chroot`
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub hosts: Vec<Address>,
    pub chroot: Chroot,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.contains("://") {
            return Err("expected host:port,host:port/chroot, with no scheme before it".into());
        }
        let (hosts, chroot) = text.split_at(text.find('/').unwrap_or(text.len()));
        let chroot = chroot.strip_suffix('/').unwrap_or(chroot);
        if !chroot.is_empty() {
            path::check(chroot).map_err(|why| format!("its chroot is no path: {why}"))?;
        }
        let hosts = hosts.split(',').map(str::trim).filter(|host| !host.is_empty());
        let hosts: Vec<_> = hosts.map(parse_host).collect::<Result<_, _>>()?;
        if hosts.is_empty() {
            return Err("it names no host".into());
        }
        Ok(Self { hosts, chroot: Chroot(chroot.to_owned()) })
    }
}

fn parse_host(text: &str) -> Result<Address, String> {
    if !text.contains(':') || text.ends_with(']') || text.parse::<Ipv6Addr>().is_ok() {
        return Ok(Address { host: Address::parse_host(text)?, port: DEFAULT_PORT });
    }
    text.parse()
}

/// Empty for none.
#[derive(Clone, Debug, PartialEq)]
pub struct Chroot(String);

impl Chroot {
    #[inline]
    pub fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// The server's name for one of the program's paths.
    fn outside(&self, path: &str) -> String {
        if path == "/" { self.0.clone() } else { [&self.0, path].concat() }
    }

    pub fn inside<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.0).map_or(path, |rest| if rest.is_empty() { "/" } else { rest })
    }

    fn inside_bytes<'a>(&self, path: &'a [u8]) -> &'a [u8] {
        str::from_utf8(path).map_or(path, |path| self.inside(path).as_bytes())
    }

    pub fn request<'a>(&self, request: &Request<'a>) -> Request<'a> {
        let mut request = request.clone();
        match &mut request {
            Request::Read(read) => self.read(read),
            Request::Write(write) => self.write(write),
            Request::Multi(writes) => writes.iter_mut().for_each(|write| self.write(write)),
            _ => {}
        }
        request
    }

    fn read(&self, Read { path, query }: &mut Read<'_>) {
        *path = match query {
            // A prefix, which must not match the chroot's siblings.
            Query::Ephemerals => [&self.0, &**path].concat(),
            _ => self.outside(path),
        }
        .into();
        match query {
            Query::Multi(parts) => parts.iter_mut().for_each(|part| self.read(part)),
            Query::SetWatches(held) => {
                let held = &mut **held;
                let lasting = [&mut held.persistent, &mut held.recursive];
                let lists = [&mut held.data, &mut held.exist, &mut held.children];
                let paths = lists.into_iter().chain(lasting).flatten();
                paths.for_each(|path| *path = self.outside(path));
            }
            _ => {}
        }
    }

    fn write(&self, write: &mut Write<'_>) {
        match write {
            Write::Create { path, mode, .. } if mode.is_sequential() => {
                *path = [&self.0, &**path].concat().into();
            }
            Write::Create { path, .. }
            | Write::Delete { path, .. }
            | Write::SetData { path, .. }
            | Write::SetAcl { path, .. }
            | Write::Check { path, .. } => *path = self.outside(path).into(),
        }
    }

    pub fn reply(&self, reply: &mut Reply<'_>) {
        match reply {
            Reply::Created(path, _) => *path = self.inside(path),
            Reply::Paths(paths) => {
                paths.iter_mut().for_each(|path| *path = self.inside_bytes(path))
            }
            Reply::Multi(parts) => parts.iter_mut().for_each(|part| self.reply(part)),
            Reply::Page(page) => self.page(page),
            _ => {}
        }
    }

    pub fn page(&self, page: &mut Page<'_>) {
        let mut changes = Vec::with_capacity(page.changes.len());
        for change in Change::each_in(&page.changes) {
            Change { path: self.inside_bytes(change.path), ..change }.encode(&mut changes);
        }
        page.changes = Cow::Owned(changes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connection_strings_are_read_as_people_type_them() {
        let read = |text: &str| {
            let Target { hosts, chroot } = text.parse().unwrap();
            (hosts.iter().map(Address::to_string).collect::<Vec<_>>().join(" "), chroot.0)
        };
        assert_eq!(read("a:1, b ,/x/y/\n"), ("a:1 b:2181".into(), "/x/y".into()));
        assert_eq!(read("[::1]:7,[::2],::3/"), ("[::1]:7 [::2]:2181 [::3]:2181".into(), "".into()));
        for bad in ["", "/x", "a:port", "a:70000", "zk://a", "a//b", "a b"] {
            assert!(bad.parse::<Target>().is_err(), "{bad}");
        }
    }
}
