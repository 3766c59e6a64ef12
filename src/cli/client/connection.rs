//! Which ensemble to talk to and as whom, from the arguments, the environment and a file.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use zoolet::Client;

use super::failure::{Done, Failure};

const DEFAULT_SERVER: &str = "127.0.0.1:2181";

#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Connection {
    /// Servers with commas between them, and perhaps a path to take as the root
    /// [env: ZOOLET_SERVER] [default: 127.0.0.1:2181]
    #[arg(short, long, value_name = "HOSTS")]
    server: Option<String>,
    /// An identity, such as digest:USER:PASSWORD. Other users can see arguments, so prefer the
    /// variable or --settings [env: ZOOLET_AUTH]
    #[arg(long, value_name = "SCHEME:SECRET")]
    auth: Vec<String>,
    /// A client setting, as for TLS or SASL [env: ZOOLET_WITH, one to a line]
    #[arg(long, value_name = "KEY=VALUE")]
    with: Vec<String>,
    /// A file of KEY=VALUE lines: server, auth and client settings [env: ZOOLET_SETTINGS]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// How long to look for a server
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Print JSON, one value to a line; errors too
    #[arg(long)]
    pub json: bool,
}

/// All three sources together.
pub struct Settings {
    pub hosts: String,
    pub patience: Duration,
    pub identities: Vec<(String, String)>,
    others: Vec<(String, String)>,
}

impl Connection {
    /// Arguments count over the environment, and that over the file. Identities add up.
    pub fn settings(&self) -> Done<Settings> {
        let (hosts, patience) = (DEFAULT_SERVER.into(), self.timeout);
        let mut all = Settings { hosts, patience, identities: Vec::new(), others: Vec::new() };
        if let Some(file) = self.settings.clone().or(variable("ZOOLET_SETTINGS")?.map(Into::into)) {
            let unreadable = |cause| Failure::Usage(format!("cannot read {file:?}: {cause}"));
            all.add_lines(&fs::read_to_string(&file).map_err(unreadable)?, &format!("{file:?}"))?;
        }
        all.add_lines(&variable("ZOOLET_WITH")?.unwrap_or_default(), "ZOOLET_WITH")?;
        for (key, name) in [("server", "ZOOLET_SERVER"), ("auth", "ZOOLET_AUTH")] {
            variable(name)?.map_or(Ok(()), |value| all.add(key, &value))?;
        }
        self.with.iter().try_for_each(|setting| all.add_pair(setting, "--with"))?;
        self.server.iter().try_for_each(|hosts| all.add("server", hosts))?;
        self.auth.iter().try_for_each(|identity| all.add("auth", identity))?;
        Ok(all)
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Done<Option<String>> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    let text = value.map(|value| value.into_string()).transpose();
    text.map_err(|_| Failure::Usage(format!("{name} is not UTF-8")))
}

/// Errors never repeat the text, which may be a secret.
pub fn identity(text: &str) -> Done<(String, String)> {
    match text.split_once(':') {
        Some((scheme, secret)) if scheme != "digest" || secret.contains(':') => {
            Ok((scheme.into(), secret.into()))
        }
        _ => Err(Failure::Usage("an identity is SCHEME:SECRET, as digest:USER:PASSWORD".into())),
    }
}

impl Settings {
    fn add_lines(&mut self, text: &str, source: &str) -> Done {
        let lines = text.lines().map(str::trim).zip(1..);
        lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).try_for_each(
            |(line, number)| self.add_pair(line, &format!("line {number} of {source}")),
        )
    }

    fn add_pair(&mut self, pair: &str, source: &str) -> Done {
        let no_pair = || Failure::Usage(format!("{source} is not KEY=VALUE"));
        let (key, value) = pair.split_once('=').ok_or_else(no_pair)?;
        self.add(key.trim(), value.trim_start())
    }

    fn add(&mut self, key: &str, value: &str) -> Done {
        match key {
            "server" => self.hosts = value.into(),
            "auth" => self.identities.push(identity(value)?),
            _ => {
                self.others.retain(|(earlier, _)| earlier != key);
                self.others.push((key.into(), value.into()));
            }
        }
        Ok(())
    }

    /// The hosts, without the path that may follow them.
    pub fn hosts_alone(&self) -> &str {
        self.hosts.split('/').next().unwrap_or_default()
    }

    /// Whether the session will be somebody, by a password or a certificate.
    pub fn has_identity(&self) -> bool {
        let proofs = ["sasl.user", "auth.login.config", "ssl.keyStore.location"];
        let is_proof = |key: &str| proofs.iter().any(|proof| key.ends_with(proof));
        !self.identities.is_empty() || self.others.iter().any(|(key, _)| is_proof(key))
    }

    pub fn has_chroot(&self) -> bool {
        !matches!(&self.hosts[self.hosts_alone().len()..], "" | "/")
    }

    pub fn client(&self, hosts: &str) -> Client {
        let client = Client::new(hosts).patience(self.patience);
        let client =
            self.others.iter().fold(client, |client, (key, value)| client.with(key, value));
        self.identities
            .iter()
            .fold(client, |client, (scheme, secret)| client.auth(scheme, &**secret))
    }
}
