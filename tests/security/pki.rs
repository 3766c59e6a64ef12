//! Certificates and stores, made by the tools that operators use.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

pub const PASSWORD: &str = "store-hunter2";
pub const LOOPBACK: &str = "subjectAltName=IP:127.0.0.1";
const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

/// A directory with an authority, `ca`. For each `name` there is a `name.key`, a `name.crt`, and a
/// `name.pem` that holds both.
pub struct Pki(TempDir);

impl Pki {
    pub fn new() -> Self {
        let pki = Self(TempDir::new().unwrap());
        pki.self_signed("ca", "/CN=Authority");
        pki
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn join(&self, name: &str, parts: &[&str]) -> String {
        let parts = parts.iter().map(|part| fs::read(self.path(part)).unwrap());
        self.write(name, parts.collect::<Vec<_>>().concat())
    }

    /// `line` is split at blanks, and `more` is not.
    pub fn run_with(&self, line: &str, more: &[&str]) -> String {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        let output =
            command.args(words).args(more).current_dir(self.0.path()).output().expect(line);
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn run(&self, line: &str) {
        self.run_with(line, &[]);
    }

    pub fn keytool(&self, line: &str) {
        self.run(&format!(
            "keytool -J-XX:TieredStopAtLevel=1 -noprompt -storepass {PASSWORD} {line}"
        ));
    }

    /// `openssl` marks it as an authority's.
    pub fn self_signed(&self, name: &str, subject: &str) {
        let line = format!("openssl req -x509 {NEW_KEY} -keyout {name}.key -out {name}.crt -subj");
        self.run_with(&line, &[subject]);
        self.join(&format!("{name}.pem"), &[&format!("{name}.key"), &format!("{name}.crt")]);
    }

    pub fn issue(&self, name: &str, subject: &str, extensions: &str) {
        self.issue_by("ca", name, subject, extensions, 2);
    }

    /// With no `extensions`, OpenSSL before 3.2 makes a certificate of version 1.
    pub fn issue_by(&self, issuer: &str, name: &str, subject: &str, extensions: &str, days: i32) {
        let request =
            format!("openssl req {NEW_KEY} -utf8 -keyout {name}.key -out {name}.csr -subj");
        self.run_with(&request, &[subject]);
        self.write("extensions", extensions);
        let extend = if extensions.is_empty() { "" } else { "-extfile extensions" };
        self.run(&format!(
            "openssl x509 -req -in {name}.csr -CA {issuer}.crt -CAkey {issuer}.key -days {days} \
             {extend} -out {name}.crt"
        ));
        self.join(&format!("{name}.pem"), &[&format!("{name}.key"), &format!("{name}.crt")]);
    }

    /// `ca`, with `server` for the loopback address, and a client, `alice`.
    pub fn usual() -> Self {
        let pki = Self::new();
        pki.issue("server", "/CN=server", LOOPBACK);
        pki.issue("alice", "/O=Example/CN=alice", "extendedKeyUsage=clientAuth");
        pki
    }
}
