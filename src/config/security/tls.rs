//! ZooKeeper's `ssl.*` keys, and what rustls is made to do by them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustls::crypto::{CryptoProvider, ring};
use rustls::server::NoServerSessionStorage;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ServerConfig, SupportedCipherSuite, SupportedProtocolVersion};

use super::certificate;
use super::store::{Store, with_point};
use super::trust::Trust;
use crate::config::Secret;
use crate::config::value::{self, Parsed, flag};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum ClientAuth {
    #[default]
    Need,
    Want,
    None,
}

/// The keys under one prefix: `ssl.` or `ssl.quorum.`.
#[derive(Clone, Debug, Default)]
pub(in crate::config) struct TlsKeys {
    key_store: Store,
    trust_store: Store,
    pub(super) client_auth: ClientAuth,
    checks_names: Option<bool>,
    checks_client_names: Option<bool>,
    is_at_most_1_2: bool,
    versions: Option<Vec<&'static SupportedProtocolVersion>>,
    suites: Option<Vec<SupportedCipherSuite>>,
}

/// Which ends of connections the keys are for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    ClientPort,
    Peers,
    Session,
}

impl TlsKeys {
    /// `name` is the key without its prefix. False if there is no such key.
    pub(super) fn set(&mut self, name: &str, value: &str) -> Parsed<bool> {
        let text = value.trim();
        match name.split_once('.').unwrap_or((name, "")) {
            ("keyStore", part) => return set_store(&mut self.key_store, part, value),
            ("trustStore", part) => return set_store(&mut self.trust_store, part, value),
            ("clientAuth", "") => self.client_auth = client_auth(text)?,
            ("hostnameVerification", "") => self.checks_names = Some(flag(text)?),
            ("clientHostnameVerification", "") => self.checks_client_names = Some(flag(text)?),
            ("protocol", "") if matches!(text, "TLS" | "TLSv1.2" | "TLSv1.3") => {
                self.is_at_most_1_2 = text == "TLSv1.2";
            }
            ("protocol", "") => return Err("expected TLSv1.2 or TLSv1.3".into()),
            ("enabledProtocols", "") => self.versions = versions(text)?,
            ("ciphersuites", "") => self.suites = suites(text)?,
            ("crl" | "ocsp", "") if flag(text)? => {
                return Err("checking for revoked certificates is not supported".into());
            }
            ("context", "supplier.class") => return Err("Java classes cannot be loaded".into()),
            ("authProvider", "") if text != "x509" => return Err("only x509 is supported".into()),
            ("crl" | "ocsp" | "authProvider" | "allowReverseDnsLookup", "")
            | ("handshakeDetectionTimeoutMillis" | "sslProvider", "") => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn names_a_store(&self) -> bool {
        self.key_store.location.is_some() || self.trust_store.location.is_some()
    }

    fn files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let stores = [&mut self.key_store, &mut self.trust_store].into_iter();
        stores.flat_map(|store| [&mut store.location, &mut store.password_file]).flatten()
    }

    fn build(&self, purpose: Purpose) -> Parsed<Configs> {
        let prefix = if purpose == Purpose::Peers { "ssl.quorum" } else { "ssl" };
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is small")]
        let mut provider = ring::default_provider();
        if let Some(suites) = &self.suites {
            provider.cipher_suites.clone_from(suites);
        }
        let usual = if self.is_at_most_1_2 { vec![&TLS12] } else { vec![&TLS13, &TLS12] };
        let mut versions = self.versions.clone().unwrap_or(usual);
        versions.retain(|&version| provider.cipher_suites.iter().any(|it| it.version() == version));
        let no_suite = |_| format!("none of {prefix}.ciphersuites suits an enabled protocol");
        let (provider, key) = (Arc::new(provider), format!("{prefix}.keyStore.location"));
        let own = self.own_key(&provider).map_err(|why| key.clone() + &why)?;
        if own.is_none() && purpose != Purpose::Session {
            return Err(format!("{key} is not set"));
        }
        let trust = match (purpose, self.client_auth) {
            (Purpose::ClientPort, ClientAuth::None) => None,
            _ => Some(
                self.trust(&provider, purpose)
                    .map_err(|why| format!("{prefix}.trustStore.location{why}"))?,
            ),
        };

        // Sessions are not resumed, so that every connection has its certificate judged.
        let mut configs = Configs::default();
        if let Some(own) = own.clone().filter(|_| purpose != Purpose::Session) {
            let builder = ServerConfig::builder_with_provider(provider.clone());
            let builder = builder.with_protocol_versions(&versions).map_err(no_suite)?;
            let mut config = match trust.clone().filter(|_| self.client_auth != ClientAuth::None) {
                Some(trust) => builder.with_client_cert_verifier(trust).with_cert_resolver(own),
                None => builder.with_no_client_auth().with_cert_resolver(own),
            };
            config.session_storage = Arc::new(NoServerSessionStorage {});
            config.send_tls13_tickets = 0;
            configs.server = Some(config.into());
        }
        if let Some(trust) = trust.filter(|_| purpose != Purpose::ClientPort) {
            let builder = ClientConfig::builder_with_provider(provider);
            let builder = builder.with_protocol_versions(&versions).map_err(no_suite)?;
            let builder = builder.dangerous().with_custom_certificate_verifier(trust);
            let mut config = match own {
                Some(own) => builder.with_client_cert_resolver(own),
                None => builder.with_no_client_auth(),
            };
            config.resumption = rustls::client::Resumption::disabled();
            configs.client = Some(config.into());
        }
        Ok(configs)
    }

    /// An error is to follow the name of the key.
    fn own_key(&self, provider: &CryptoProvider) -> Parsed<Option<Arc<SingleCertAndKey>>> {
        let Some(path) = &self.key_store.location else { return Ok(None) };
        let refuse = |why: &str| format!("={path:?}: {why}");
        let (key, chain) = self.key_store.read_key(path).map_err(|why| refuse(&why))?;
        let first =
            certificate::parse(&chain[0]).map_err(|_| refuse("its certificate is malformed"))?;
        let key = with_point(&key, &first.public_key().subject_public_key.data).unwrap_or(key);
        let key = provider.key_provider.load_private_key(key).map_err(|_| {
            refuse(
                "its key must be that of its first certificate, and RSA of 2048 to 4096 bits, \
                 ECDSA on P-256 or P-384, or Ed25519",
            )
        })?;
        if key.public_key().is_some_and(|public| *public != *first.public_key().raw) {
            return Err(refuse("its key must be that of its first certificate"));
        }
        Ok(Some(Arc::new(CertifiedKey::new(chain, key).into())))
    }

    /// An error is to follow the name of the key.
    fn trust(&self, provider: &CryptoProvider, purpose: Purpose) -> Parsed<Arc<Trust>> {
        let (trusted, if_none) = match &self.trust_store.location {
            Some(path) => (
                self.trust_store.read_trusted(path).map_err(|why| format!("={path:?}: {why}"))?,
                format!("={path:?}: its certificates are malformed"),
            ),
            None if purpose == Purpose::Session => (
                rustls_native_certs::load_native_certs().certs,
                " is not set, and the system has no trusted certificates".into(),
            ),
            // The system's authorities would vouch for anyone who owns a domain.
            None => return Err(" is not set, so no certificate could be checked".into()),
        };
        let mut trust =
            Trust::new(trusted, provider.signature_verification_algorithms).ok_or(if_none)?;
        trust.checks_server_name = self.checks_names.unwrap_or(true);
        trust.needs_client_certificate = self.client_auth == ClientAuth::Need;
        Ok(trust.into())
    }
}

fn set_store(store: &mut Store, part: &str, value: &str) -> Parsed<bool> {
    let text = value.trim();
    let path = || (!text.is_empty()).then(|| value::path(text)).transpose();
    match part {
        "location" => store.location = path()?,
        "passwordPath" => store.password_file = path()?,
        "password" => store.password = Some(Secret(value.into())),
        "type" if matches!(&*text.to_uppercase(), "" | "PEM" | "JKS" | "PKCS12") => {}
        "type" => return Err("only PEM, JKS and PKCS12 are supported".into()),
        _ => return Ok(false),
    }
    Ok(true)
}

fn client_auth(text: &str) -> Parsed<ClientAuth> {
    match &*text.to_lowercase() {
        "need" | "" => Ok(ClientAuth::Need),
        "want" => Ok(ClientAuth::Want),
        "none" => Ok(ClientAuth::None),
        _ => Err("expected need, want or none".into()),
    }
}

/// Those of `known` that a list names. Going without the others lets nobody in.
fn chosen<T: Copy>(list: &str, known: &[(String, T)]) -> Parsed<Option<Vec<T>>> {
    let find = |name: &str| known.iter().find(|it| it.0 == name.trim()).map(|it| it.1);
    match list.split(',').filter_map(find).collect::<Vec<_>>() {
        _ if list.is_empty() => Ok(None),
        found if !found.is_empty() => Ok(Some(found)),
        _ => {
            let names: Vec<_> = known.iter().map(|it| &*it.0).collect();
            Err(format!("expected at least one of {}", names.join(", ")))
        }
    }
}

fn versions(list: &str) -> Parsed<Option<Vec<&'static SupportedProtocolVersion>>> {
    chosen(list, &[("TLSv1.3".into(), &TLS13), ("TLSv1.2".into(), &TLS12)])
}

fn suites(list: &str) -> Parsed<Option<Vec<SupportedCipherSuite>>> {
    let named = |suite: &SupportedCipherSuite| {
        (suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_"), *suite)
    };
    chosen(list, &ring::ALL_CIPHER_SUITES.iter().map(named).collect::<Vec<_>>())
}

/// For the ends of connections that a [`Tls`] is meant for.
#[derive(Clone, Default)]
pub struct Configs {
    pub server: Option<Arc<ServerConfig>>,
    pub client: Option<Arc<ClientConfig>>,
}

/// When each file was written, and its length.
type Stamps = Vec<Option<(SystemTime, u64)>>;

/// Loaded stores, and the rules for using them.
pub struct Tls {
    keys: TlsKeys,
    purpose: Purpose,
    files: Vec<PathBuf>,
    loaded: Mutex<(Configs, Stamps)>,
    /// Changed files are to be read again.
    pub reloads: bool,
    /// The accepting side also checks whom a certificate names.
    pub checks_client_names: bool,
}

impl Tls {
    pub(super) fn load(mut keys: TlsKeys, purpose: Purpose, reloads: bool) -> Parsed<Arc<Self>> {
        // The host program may change its working directory.
        for path in keys.files() {
            *path = std::path::absolute(&path).map_err(|error| format!("{path:?}: {error}"))?;
        }
        let files: Vec<_> = keys.files().map(|path| path.clone()).collect();
        let stamps = stamps(&files);
        let loaded = Mutex::new((keys.build(purpose)?, stamps));
        let checks_client_names = keys.checks_names.unwrap_or(true)
            && keys.checks_client_names.unwrap_or(purpose == Purpose::Peers);
        Ok(Arc::new(Self { keys, purpose, files, loaded, reloads, checks_client_names }))
    }

    pub fn configs(&self) -> Configs {
        self.loaded.lock().0.clone()
    }

    /// Reads the stores again if their files have changed, and says whether they had. After an
    /// error the former ones stay in use.
    pub fn reload(&self) -> Result<bool, String> {
        let now = stamps(&self.files);
        if std::mem::replace(&mut self.loaded.lock().1, now.clone()) == now {
            return Ok(false);
        }
        let configs = self.keys.build(self.purpose)?;
        self.loaded.lock().0 = configs;
        Ok(true)
    }
}

fn stamps(files: &[PathBuf]) -> Stamps {
    let stamp = |path: &PathBuf| path.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok();
    files.iter().map(stamp).collect()
}
