//! Defaults, and the checks that compare one setting with another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Config, Dirs, Secret, Settings, bad, file, keys, shown};
use crate::model::{Address, DigestSettings, Member, Membership, Result, ServerId};

impl Config {
    /// Checks the settings against each other, and reads the files they name. Writes nothing.
    #[doc(hidden)]
    pub fn check(&self) -> Result<Settings> {
        if let Some(mistake) = self.mistakes.values().next() {
            return Err(mistake.clone());
        }
        self.clone().into_settings().map_err(|error| {
            let place = self.file.as_ref().map(|path| format!("{path:?}: ")).unwrap_or_default();
            // A misspelt key is often why a setting is missing, and its warning is never logged.
            let unknown = self.warnings.keys().filter(|key| !keys::is_known(key));
            let hint = match unknown.take(8).map(|key| shown(key)).collect::<Vec<_>>() {
                names if names.is_empty() => String::new(),
                names => format!(" (unknown keys were ignored: {})", names.join(", ")),
            };
            bad(format!("{place}{error}{hint}"))
        })
    }

    fn into_settings(mut self) -> Result<Settings> {
        if let Some(path) = self.given.members_file.take() {
            self.load_members(&path)?;
        }
        let listed = Membership::new(self.given.members.values().cloned().collect());
        listed.check().map_err(bad)?;
        let dirs = self.dirs()?;
        let lone = self.is_lone();
        let id = self.own_id(dirs.as_ref(), lone)?;
        let own = if lone { listed.members().first() } else { listed.get(id) };

        let join = self.given.join.unwrap_or(false);
        if join && (lone || listed.voters() == [id]) {
            return Err(bad("join=true needs the server.N lines of the running ensemble"));
        }
        if own.zip(self.given.observer).is_some_and(|(own, observer)| own.observer != observer) {
            self.warnings.insert("peerType".into(), format!("overruled by server.{id}"));
        }

        let peer_listen = own.filter(|_| !lone).map(|own| self.peer_listen(own));
        let client_listen = self.client_listen(own)?;
        if let (Some(peer), Some(client)) = (&peer_listen, &client_listen)
            && peer.port == client.port
            && hosts_overlap(peer, client)
        {
            return Err(bad(format!("clientPort={} is the peer port of server.{id}", peer.port)));
        }

        let (min_session_timeout, max_session_timeout) = self.session_timeout_bounds()?;
        let (secret, mut warnings) = (self.peer_secret()?, self.warning_lines());
        let keys = std::mem::take(&mut self.given.security);
        let security = keys.check(self.default_host(), !lone, &mut warnings).map_err(bad)?;
        let http = self.http(client_listen.as_ref(), own, &mut warnings);
        let tick = self.tick();
        let given = self.given;
        let read_only_mode = given.read_only_mode.unwrap_or(false);
        Ok(Settings {
            dirs,
            id,
            membership: if lone { Membership::default() } else { listed },
            peer_listen,
            secret,
            client_listen,
            join,
            election_timeout: given.election_timeout.unwrap_or(Duration::from_millis(600)),
            tick,
            min_session_timeout,
            max_session_timeout,
            max_request_bytes: given.max_request_bytes.unwrap_or(0xf_ffff),
            max_connections_per_address: given.max_connections_per_address.unwrap_or(60),
            max_connections: given.max_connections.unwrap_or(50_000),
            history_bytes: given.history_bytes.unwrap_or(16 << 20),
            max_watches_per_client: given.max_watches_per_client.unwrap_or(2_000_000),
            snapshot_after_bytes: given.snapshot_after_bytes.unwrap_or(128 << 20),
            retain_snapshots: given.retain_snapshots.unwrap_or(2),
            reconfig_enabled: given.reconfig_enabled.unwrap_or(false),
            super_digest: given.super_digest.map(|id| String::from_utf8_lossy(&id.0).into_owned()),
            // Read-only clients look for a better server with `isro`.
            word_whitelist: given
                .word_whitelist
                .unwrap_or_default()
                .with(read_only_mode.then_some("isro")),
            security,
            http,
            read_only_mode,
            enforce_quota: given.enforce_quota.unwrap_or(false),
            reap_interval: given.reap_interval.unwrap_or(Duration::from_secs(1)),
            digest: DigestSettings {
                mode: given.digest_mode.unwrap_or_default(),
                hash: given.digest_hash.unwrap_or_default(),
            },
            scrub_interval: given.scrub_interval.unwrap_or(Duration::from_secs(60)),
            warnings,
        })
    }

    fn dirs(&self) -> Result<Option<Dirs>> {
        let (data, log) = (self.given.data_dir.as_deref(), self.given.log_dir.as_deref());
        if !self.in_memory {
            let data = data.ok_or_else(|| bad("dataDir is not set"))?;
            let log = log.unwrap_or(data);
            Ok(Some(Dirs { data: absolute("dataDir", data)?, log: absolute("dataLogDir", log)? }))
        } else if let Some(dir) = data.or(log) {
            Err(bad(format!("a server in memory has no dataDir or dataLogDir, but got {dir:?}")))
        } else if self.given.members.len() > 1 {
            Err(bad("a server in memory cannot have other members, since it would forget what it \
                     acknowledged to them; give it a directory"))
        } else {
            Ok(None)
        }
    }

    /// ZooKeeper disregards a single `server.N` line, and files such as its container image's rely
    /// on that. Anyone else who names one member means an ensemble that can grow.
    fn is_lone(&self) -> bool {
        let disregards_one = self.file.is_some()
            && self.given.standalone.unwrap_or(true)
            && self.given.reconfig_enabled != Some(true);
        self.given.members.len() <= usize::from(disregards_one)
    }

    fn own_id(&self, dirs: Option<&Dirs>, lone: bool) -> Result<ServerId> {
        let path = dirs.map_or_else(|| "myid".into(), |dirs| dirs.data.join("myid"));
        // What is wrong with the directory itself is said when it is opened.
        let is_listable = dirs.is_some_and(|dirs| !lone || dirs.data.read_dir().is_ok());
        let on_disk = if is_listable { file::read_myid(&path)? } else { None };
        let (id, source) = match (self.given.id, on_disk) {
            (Some(given), Some(on_disk)) if given != on_disk => {
                return Err(bad(format!("the id is set to {given}, but {path:?} holds {on_disk}")));
            }
            (Some(id), _) => (id, String::new()),
            (None, Some(id)) => (id, format!(" (from {path:?})")),
            (None, None) if lone => return Ok(ServerId(1)),
            (None, None) if dirs.is_none() => return Err(bad("a member needs an id")),
            (None, None) => {
                return Err(bad(format!("a member needs an id: set one, or write it in {path:?}")));
            }
        };
        if lone || self.given.members.contains_key(&id) {
            return Ok(id);
        }
        let ids: Vec<_> = self.given.members.keys().map(ServerId::to_string).collect();
        Err(bad(format!("id {id}{source} is not among the members, which are {}", ids.join(", "))))
    }

    fn peer_listen(&self, own: &Member) -> Address {
        if self.given.peers_on_all_interfaces != Some(true) {
            return own.peer.clone();
        }
        let host = if own.peer.host.contains(':') { "::" } else { Address::ANY_HOST };
        Address { host: host.into(), port: own.peer.port }
    }

    /// Joins `clientPort` and `clientPortAddress` with the client part of this server's own line.
    fn client_listen(&self, own: Option<&Member>) -> Result<Option<Address>> {
        let (host, port) = (self.given.client_host.clone(), self.given.client_port);
        if let Some(Member { id, client: Some(line), .. }) = own {
            let host = host.unwrap_or_else(|| line.host.clone());
            let keyed = Address { host, port: port.unwrap_or(line.port) };
            if keyed.port != line.port || !hosts_overlap(&keyed, line) {
                return Err(bad(format!(
                    "clientPort and clientPortAddress say {keyed}, but server.{id} says {line}"
                )));
            }
            // Where one says all interfaces and the other names one, open the less.
            return Ok(Some(if keyed.is_wildcard() { line.clone() } else { keyed }));
        }
        let default_host = self.default_host();
        match (host, port) {
            (None, None) => Ok(None),
            (Some(host), None) => Err(bad(format!("clientPortAddress={host} needs a clientPort"))),
            (host, Some(port)) => {
                Ok(Some(Address { host: host.unwrap_or(default_host.into()), port }))
            }
        }
    }

    fn default_host(&self) -> &'static str {
        if self.file.is_some() { Address::ANY_HOST } else { "127.0.0.1" }
    }

    fn peer_secret(&self) -> Result<Option<Secret>> {
        match (&self.given.secret, &self.given.secret_file) {
            (Some(_), Some(_)) => Err(bad("set peerSecret or peerSecretFile, not both")),
            (None, Some(path)) => file::read_secret(path).map(Some),
            (secret, None) => Ok(secret.clone()),
        }
    }

    fn tick(&self) -> Duration {
        self.given.tick.unwrap_or(Duration::from_secs(3))
    }

    fn session_timeout_bounds(&self) -> Result<(Duration, Duration)> {
        let tick = self.tick();
        let min = self.given.min_session_timeout.unwrap_or(tick * 2);
        let max = self.given.max_session_timeout.unwrap_or(tick * 20);
        if min > max {
            let (min, max, tick) = (min.as_millis(), max.as_millis(), tick.as_millis());
            return Err(bad(format!(
                "minSessionTimeout={min} exceeds maxSessionTimeout={max} \
                 (unless set, they are 2 and 20 times tickTime={tick})"
            )));
        }
        Ok((min, max))
    }

    /// One line for each thing to say, led by the keys it concerns.
    fn warning_lines(&self) -> Vec<String> {
        let mut keys_by_warning = BTreeMap::<_, Vec<_>>::new();
        for (key, warning) in &self.warnings {
            keys_by_warning.entry(warning).or_default().push(shown(key));
        }
        let line = |(warning, keys): (_, Vec<_>)| format!("{}: {warning}", keys.join(", "));
        keys_by_warning.into_iter().map(line).collect()
    }
}

fn absolute(key: &str, path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| bad(format!("{key}={path:?}: {error}")))
}

fn hosts_overlap(a: &Address, b: &Address) -> bool {
    a.is_wildcard() || b.is_wildcard() || a.canonical_host() == b.canonical_host()
}
