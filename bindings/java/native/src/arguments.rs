//! Reads what Java's `Arguments` wrote.

use std::time::Duration;

use zoolet::{
    Acl, Client, Config, CreateMode, Error, ErrorCode, Feed, Op, Perms, ReadOp, Result, Zxid,
};

pub struct Arguments<'a>(&'a [u8]);

/// Only a fault in the binding itself leads here.
#[cold]
pub fn malformed() -> Error {
    Error::new(ErrorCode::SystemError, "internal error: the jar and its native library disagree")
}

impl<'a> Arguments<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    fn chunk<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (chunk, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        self.0 = rest;
        Ok(*chunk)
    }

    pub fn int(&mut self) -> Result<i32> {
        self.chunk().map(i32::from_le_bytes)
    }

    pub fn long(&mut self) -> Result<i64> {
        self.chunk().map(i64::from_le_bytes)
    }

    /// Java has no unsigned numbers, so an id crosses as its bits.
    pub fn id(&mut self) -> Result<u64> {
        self.chunk().map(u64::from_le_bytes)
    }

    pub fn count(&mut self) -> Result<usize> {
        let count = self.int()?;
        let negative = |_| Error::new(ErrorCode::BadArguments, format!("a count of {count}"));
        count.try_into().map_err(negative)
    }

    pub fn port(&mut self) -> Result<u16> {
        let port = self.int()?;
        let wrong = |_| Error::new(ErrorCode::BadArguments, format!("there is no port {port}"));
        port.try_into().map_err(wrong)
    }

    pub fn flag(&mut self) -> Result<bool> {
        self.chunk().map(|[byte]| byte != 0)
    }

    pub fn duration(&mut self) -> Result<Duration> {
        self.id().map(Duration::from_nanos)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        self.0.split_off(..length).ok_or_else(malformed)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| malformed())
    }

    pub fn optional<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.flag()?.then(|| read(self)).transpose()
    }

    pub fn list<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| read(self)).collect()
    }

    pub fn acl(&mut self) -> Result<Vec<Acl>> {
        self.list(|given| Ok(Acl::new(Perms(given.int()?), given.text()?, given.text()?)))
    }

    pub fn create_mode(&mut self) -> Result<CreateMode> {
        Ok(CreateMode::from_flags(self.int()?, self.optional(Self::duration)?)?)
    }

    pub fn joining(&mut self) -> Result<Vec<(u64, &'a str)>> {
        self.list(|given| Ok((given.id()?, given.text()?)))
    }

    pub fn settings(&mut self) -> Result<Vec<(&'a str, &'a str)>> {
        self.list(|given| Ok((given.text()?, given.text()?)))
    }

    pub fn op(&mut self) -> Result<Op> {
        let (kind, path) = (self.text()?, self.text()?);
        Ok(match kind {
            "create" => Op::create_as(path, self.bytes()?, self.create_mode()?),
            "createWith" => Op::create_with(path, self.bytes()?, self.create_mode()?, &self.acl()?),
            "set" => Op::set_if(path, self.bytes()?, self.int()?),
            "delete" => Op::delete_if(path, self.int()?),
            "check" => Op::check(path, self.int()?),
            _ => return Err(malformed()),
        })
    }

    pub fn read_op(&mut self) -> Result<ReadOp> {
        let make = if self.flag()? { ReadOp::children } else { ReadOp::get };
        self.text().map(make)
    }

    pub fn feed(&mut self) -> Result<Feed> {
        let make = if self.flag()? { Feed::tree } else { Feed::znode };
        let feed = make(self.text()?);
        let feed = if self.flag()? { feed.with_state() } else { feed };
        Ok(self.optional(Self::id)?.into_iter().map(Zxid).fold(feed, Feed::after))
    }

    /// How it began, and then each method that was called on it, to the end of the arguments.
    pub fn config(&mut self) -> Result<Config> {
        let mut config = match self.text()? {
            "of" => Config::new(self.text()?),
            "inMemory" => Config::in_memory(),
            "fromFile" => Config::from_file(self.text()?)?,
            _ => return Err(malformed()),
        };
        while !self.0.is_empty() {
            config = match self.text()? {
                "id" => config.id(self.id()?),
                "member" => config.member(self.id()?, self.text()?),
                "secret" => config.secret(self.bytes()?),
                "listen" => config.listen(self.text()?),
                "logDirectory" => config.log_dir(self.text()?),
                "electionTimeout" => config.election_timeout(self.duration()?),
                "sessionTimeouts" => config.session_timeouts(self.duration()?, self.duration()?),
                "join" => config.join(self.flag()?),
                "with" => config.with(self.text()?, self.text()?),
                _ => return Err(malformed()),
            };
        }
        Ok(config)
    }

    /// As [`Arguments::config`].
    pub fn client(&mut self) -> Result<Client> {
        let mut client = Client::new(self.text()?);
        while !self.0.is_empty() {
            client = match self.text()? {
                "sessionTimeout" => client.session_timeout(self.duration()?),
                "patience" => client.patience(self.duration()?),
                "auth" => client.auth(self.text()?, self.bytes()?),
                "with" => client.with(self.text()?, self.text()?),
                _ => return Err(malformed()),
            };
        }
        Ok(client)
    }
}
