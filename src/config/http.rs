//! The settings for HTTP: ZooKeeper's `admin.*` and `metricsProvider.*`, and two of our own.

use super::Config;
use super::keys::{Rule, When, store};
use super::value::{Parsed, flag, number};
use crate::model::{Address, Member};

const LOOPBACK: &str = "127.0.0.1";
const PROMETHEUS: &str = "org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider";

/// Each setting as it was given.
#[derive(Clone, Debug, Default)]
pub(super) struct HttpKeys {
    is_on_by_default: bool,
    is_enabled: Option<bool>,
    host: Option<String>,
    port: Option<u16>,
    commands_path: Option<String>,
    allowed_hosts: Option<Vec<String>>,
    shows_znodes: Option<bool>,
    forces_https: Option<bool>,
    needs_certificates: Option<bool>,
    is_prometheus: Option<bool>,
    metrics_host: Option<String>,
    metrics_port: Option<u16>,
    secure_metrics_port: Option<u16>,
}

#[derive(Clone, Debug)]
pub struct Http {
    pub admin: Option<HttpPort>,
    /// Where ZooKeeper's Prometheus provider would listen.
    pub metrics: Option<HttpPort>,
    /// Begins with a slash, and does not end with one.
    pub commands_path: String,
    /// In lower case: the names that a request's `Host` may have, beside any IP address.
    pub allowed_hosts: Vec<String>,
    /// Whether any znode's path or data may be shown.
    pub shows_znodes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpPort {
    pub address: Address,
    /// Otherwise the server starts without it if it is taken, as one of ZooKeeper's ensemble does.
    pub is_required: bool,
}

#[rustfmt::skip]
pub(super) const KEYS: &[(&str, Rule)] = {
    use Rule::{Ignore, Set, SetNearest, Warn};
    &[
        ("admin.enableServer", Set(store!(http.is_enabled, flag))),
        ("admin.serverAddress", Set(store!(http.host, Address::parse_host))),
        ("admin.serverPort", Set(store!(http.port, port))),
        ("admin.commandURL", Set(store!(http.commands_path, url_path))),
        ("admin.allowedHosts", Set(store!(http.allowed_hosts, hosts))),
        ("admin.showZnodes", Set(store!(http.shows_znodes, flag))),
        ("admin.forceHttps", Set(store!(http.forces_https, flag))),
        ("admin.needClientAuth", Set(store!(http.needs_certificates, flag))),
        ("admin.portUnification", Warn(When::Flag(true), "the HTTP port takes no TLS")),
        ("admin.snapshot.enabled admin.restore.enabled",
            Warn(When::Flag(true), "backups are not made or restored over HTTP")),
        ("metricsProvider.className", SetNearest(|given, name| {
            given.http.is_prometheus = Some(name == PROMETHEUS);
            let is_known = name == PROMETHEUS || name.starts_with("org.apache.zookeeper.metrics.impl.");
            Ok((!is_known).then(|| "the only provider is ZooKeeper's for Prometheus".into()))
        })),
        ("metricsProvider.httpHost", Set(store!(http.metrics_host, Address::parse_host))),
        ("metricsProvider.httpPort", Set(store!(http.metrics_port, port))),
        ("metricsProvider.httpsPort", Set(store!(http.secure_metrics_port, port))),
        ("admin.idleTimeout admin.httpVersion admin.rateLimiterIntervalInMS admin.ssl.* \
          metricsProvider.exportJvmInfo metricsProvider.numWorkerThreads metricsProvider.ssl.* \
          metricsProvider.maxQueueSize metricsProvider.workerShutdownTimeoutMs \
          metricsProvider.httpVersion", Ignore),
    ]
};

fn port(text: &str) -> Parsed<u16> {
    number(text, 0..=65_535)
}

fn url_path(text: &str) -> Parsed<String> {
    let path = text.trim_end_matches('/');
    let is_plain = path.bytes().all(|it| it.is_ascii_alphanumeric() || b"/-_.".contains(&it));
    let is_sound = is_plain && path.starts_with('/') && !path.contains("//");
    is_sound.then(|| path.into()).ok_or("expected a path such as /commands".into())
}

fn hosts(text: &str) -> Parsed<Vec<String>> {
    let host = |name: &str| match name {
        "*" => Ok(name.into()),
        _ if name.contains([':', '/', '*']) => {
            Err("expected * or host names, without ports, with commas between them".into())
        }
        _ => Address::parse_host(name),
    };
    text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(host).collect()
}

fn is_loopback(address: &Address) -> bool {
    address.host == "localhost"
        || address.host.parse().is_ok_and(|ip| std::net::IpAddr::is_loopback(&ip))
}

impl Config {
    /// Opens the HTTP port unless a setting turns it off, as a program that is only a server does.
    #[doc(hidden)]
    pub fn http_by_default(mut self) -> Self {
        self.given.http.is_on_by_default = true;
        self
    }

    pub(super) fn http(
        &self,
        clients: Option<&Address>,
        own: Option<&Member>,
        warnings: &mut Vec<String>,
    ) -> Http {
        let keys = &self.given.http;
        let listen = |host: &Option<String>, port: Option<u16>, usual| HttpPort {
            address: Address {
                host: host.as_deref().unwrap_or(LOOPBACK).into(),
                port: port.unwrap_or(usual),
            },
            is_required: self.file.is_none() && !keys.is_on_by_default,
        };
        let is_asked_for = keys.is_on_by_default || keys.port.is_some() || keys.host.is_some();
        let mut admin =
            (keys.is_enabled.unwrap_or(is_asked_for)).then(|| listen(&keys.host, keys.port, 8080));
        let mut metrics = (keys.is_prometheus.unwrap_or(keys.metrics_port.is_some()))
            .then(|| listen(&keys.metrics_host, keys.metrics_port, 7000));

        // Plain HTTP in place of what was asked for would let anybody in.
        if [keys.forces_https, keys.needs_certificates].contains(&Some(true))
            && admin.take().is_some()
        {
            let keys = "admin.forceHttps, admin.needClientAuth";
            warnings.push(format!("{keys}: HTTPS is not supported, so the HTTP port stays closed"));
        }
        if keys.secure_metrics_port.is_some() {
            metrics.take_if(|_| keys.metrics_port.is_none());
            let why = "HTTPS is not supported, so that port stays closed";
            warnings.push(format!("metricsProvider.httpsPort: {why}"));
        }
        if !cfg!(feature = "http") && admin.take().or(metrics.take()).is_some() {
            let why = "this build lacks the cargo feature `http`, so their ports stay closed";
            warnings.push(format!("admin.*, metricsProvider.*: {why}"));
        }

        // By default, only to those who could read the same on the plain client port.
        let reaches_clients = admin.as_ref().zip(clients).is_some_and(|(admin, clients)| {
            clients.is_wildcard()
                || is_loopback(&admin.address)
                || admin.address.host == clients.host
        });
        let addresses = admin.iter().chain(&metrics).map(|port| &port.address);
        let named = addresses.chain(clients).chain(own.map(|own| &own.peer)).map(|it| &*it.host);
        let listed = keys.allowed_hosts.iter().flatten().map(String::as_str);
        let allowed_hosts =
            named.chain(listed).chain(["localhost"]).map(str::to_ascii_lowercase).collect();
        Http {
            admin,
            metrics,
            commands_path: keys.commands_path.as_deref().unwrap_or("/commands").into(),
            allowed_hosts,
            shows_znodes: keys.shows_znodes.unwrap_or(reaches_clients),
        }
    }
}
