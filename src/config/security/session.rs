//! How a remote session proves who it is and checks its server, by the Java client's properties.

use std::path::PathBuf;
use std::sync::Arc;

use super::jaas;
use super::keys::{KERBEROS, jaas_path};
use super::tls::{Purpose, Tls, TlsKeys};
use crate::config::Secret;
use crate::config::keys::bare;
use crate::config::value::{Parsed, flag};

/// Each setting as it was given.
#[derive(Default)]
pub struct SessionKeys {
    is_secure: Option<bool>,
    reloads_stores: bool,
    tls: TlsKeys,
    uses_sasl: Option<bool>,
    jaas_file: Option<PathBuf>,
    jaas_section: Option<String>,
    user: Option<String>,
    password: Option<String>,
}

#[derive(Clone, Default)]
pub struct SessionSecurity {
    pub tls: Option<Arc<Tls>>,
    pub login: Option<Login>,
}

/// For SASL.
#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: Secret,
}

impl SessionKeys {
    /// False if there is no such key. An error never shows the value.
    pub fn set(&mut self, key: &str, value: &str) -> Parsed<bool> {
        let (key, text) = (bare(key), value.trim());
        match key {
            "client.secure" => self.is_secure = Some(flag(text)?),
            "client.certReload" => self.reloads_stores = flag(text)?,
            "sasl.client" => self.uses_sasl = Some(flag(text)?),
            "java.security.auth.login.config" => self.jaas_file = Some(jaas_path(text)?),
            "sasl.clientconfig" => self.jaas_section = Some(text.into()),
            "sasl.user" => self.user = Some(value.into()),
            "sasl.password" => self.password = Some(value.into()),
            // The Java client needs these for TLS and for DIGEST-MD5.
            "clientCnxnSocket" | "fips-mode" => {}
            "sasl.client.username"
            | "sasl.client.canonicalize.hostname"
            | "server.principal"
            | "server.realm"
            | "java.security.krb5.conf" => return Err(KERBEROS.into()),
            _ => {
                return key
                    .strip_prefix("ssl.")
                    .map_or(Ok(false), |name| self.tls.set(name, value));
            }
        }
        Ok(true)
    }

    /// Reads the files.
    pub fn check(self) -> Parsed<SessionSecurity> {
        let login = if self.uses_sasl == Some(false) { None } else { self.login()? };
        let tls = match self.is_secure {
            Some(true) => Some(Tls::load(self.tls, Purpose::Session, self.reloads_stores)?),
            None if self.tls.names_a_store() => {
                return Err("ssl.* has no effect without client.secure=true".into());
            }
            _ => None,
        };
        Ok(SessionSecurity { tls, login })
    }

    fn login(&self) -> Parsed<Option<Login>> {
        let (user, password) = match (&self.jaas_file, self.user.clone(), self.password.clone()) {
            (None, None, None) if self.jaas_section.is_none() => return Ok(None),
            (None, Some(user), Some(password)) => (user, password),
            (Some(path), None, None) => {
                let name = self.jaas_section.as_deref().unwrap_or("Client");
                let mut options = jaas::read_section(path, name)?.unwrap_or_default();
                options.remove("username").zip(options.remove("password")).ok_or_else(|| {
                    format!("{path:?} has no section {name:?} with a username and a password")
                })?
            }
            _ => {
                return Err("SASL needs either java.security.auth.login.config, or sasl.user and \
                            sasl.password"
                    .into());
            }
        };
        Ok(Some(Login { user, password: Secret(password.into()) }))
    }
}
