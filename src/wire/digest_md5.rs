//! Both sides of SASL's DIGEST-MD5 (RFC 2831), as ZooKeeper uses it: to authenticate, and to
//! protect nothing afterwards.
//!
//! The server sends a challenge, the client a response that proves the password, and the server a
//! confirmation that proves it too. No error holds anything that the other side sent.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use md5::{Digest, Md5};
use subtle::ConstantTimeEq;

const REALM: &str = "zk-sasl-md5";
const URI: &str = "zookeeper/zk-sasl-md5";
const FIRST_USE: &str = "00000001";
/// The RFC's limit on a response. A challenge is shorter still.
const MAX_TOKEN_BYTES: usize = 4096;

/// Random bytes, used once.
pub type Nonce = [u8; 24];
type Outcome<T> = Result<T, &'static str>;

/// The `name=value` pairs of a token, with names in lower case.
struct Directives(BTreeMap<String, String>);

impl Directives {
    fn parse(token: &[u8]) -> Outcome<Self> {
        const MALFORMED: &str = "its token is not DIGEST-MD5";
        let text = str::from_utf8(token).ok().filter(|text| text.len() <= MAX_TOKEN_BYTES);
        let (mut rest, mut all) = (text.ok_or(MALFORMED)?, BTreeMap::new());
        loop {
            rest = rest.trim_start_matches([',', ' ', '\t', '\r', '\n']);
            if rest.is_empty() {
                return Ok(Self(all));
            }
            let (name, after) = rest.split_once('=').ok_or(MALFORMED)?;
            let value;
            (value, rest) = match after.trim_start().strip_prefix('"') {
                Some(quoted) => unquote(quoted).ok_or(MALFORMED)?,
                None => {
                    let (word, rest) = after.split_once(',').unwrap_or((after, ""));
                    (word.trim().to_owned(), rest)
                }
            };
            if all.insert(name.trim().to_ascii_lowercase(), value).is_some() {
                return Err(MALFORMED);
            }
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn need(&self, name: &str) -> Outcome<&str> {
        self.get(name).ok_or("its token lacks a part that DIGEST-MD5 requires")
    }
}

/// The text up to the closing quote, and what follows that.
fn unquote(text: &str) -> Option<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' => value.push(chars.next()?),
            other => value.push(other),
        }
    }
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The RFC hashes text as ISO-8859-1 where that can hold it.
fn hashed_form(text: &str) -> Cow<'_, [u8]> {
    let narrow: Result<Vec<u8>, _> = text.chars().map(u8::try_from).collect();
    narrow.map_or(text.as_bytes().into(), Cow::Owned)
}

fn md5(parts: &[&[u8]]) -> [u8; 16] {
    Md5::digest(parts.join(&b':')).into()
}

fn hex(hash: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(hash))
}

/// What both sides know of one exchange.
struct Terms<'a> {
    user: &'a str,
    realm: &'a str,
    password: &'a str,
    nonce: &'a str,
    client_nonce: &'a str,
    acting_as: Option<&'a str>,
    uri: &'a str,
}

impl Terms<'_> {
    fn response(&self) -> String {
        self.proof("AUTHENTICATE")
    }

    fn confirmation(&self) -> String {
        self.proof("")
    }

    fn proof(&self, method: &str) -> String {
        let [user, realm, password] = [self.user, self.realm, self.password].map(hashed_form);
        let secret = md5(&[&user, &realm, &password]);
        let mut session = vec![&secret[..], self.nonce.as_bytes(), self.client_nonce.as_bytes()];
        session.extend(self.acting_as.map(str::as_bytes));
        let (key, aim) = (hex(md5(&session)), hex(md5(&[method.as_bytes(), self.uri.as_bytes()])));
        hex(md5(&[&key, self.nonce, FIRST_USE, self.client_nonce, "auth", &aim].map(str::as_bytes)))
    }
}

pub fn challenge(nonce: &Nonce) -> String {
    let nonce = BASE64_STANDARD_NO_PAD.encode(nonce);
    format!("realm=\"{REALM}\",nonce=\"{nonce}\",charset=utf-8,algorithm=md5-sess")
}

/// Judges the response to [`challenge`]. Gives the user that it proves, and the confirmation.
///
/// As in ZooKeeper, asking to act as another user changes nothing.
pub fn verify<'a>(
    nonce: &Nonce,
    response: &[u8],
    password_of: impl FnOnce(&str) -> Option<&'a str>,
) -> Outcome<(String, String)> {
    let (given, nonce) = (Directives::parse(response)?, BASE64_STANDARD_NO_PAD.encode(nonce));
    let (user, uri) = (given.need("username")?, given.need("digest-uri")?);
    if given.need("nonce")? != nonce || given.need("nc")? != FIRST_USE {
        return Err("it answered another challenge");
    }
    if given.need("realm")? != REALM || !uri.eq_ignore_ascii_case(URI) {
        return Err("it names another service than zookeeper/zk-sasl-md5");
    }
    if given.get("qop").is_some_and(|protection| protection != "auth") {
        return Err("it asks for protection beyond qop=auth");
    }
    // An unknown user takes as long, and gets the same answer, as a wrong password.
    let password = password_of(user);
    let terms = Terms {
        user,
        realm: REALM,
        password: password.unwrap_or_default(),
        nonce: &nonce,
        client_nonce: given.need("cnonce")?,
        acting_as: given.get("authzid"),
        uri,
    };
    let is_right = terms.response().as_bytes().ct_eq(given.need("response")?.as_bytes());
    match password.is_some() & bool::from(is_right) {
        true => Ok((user.to_owned(), format!("rspauth={}", terms.confirmation()))),
        false => Err("wrong user name or password"),
    }
}

/// A client's answer to a challenge.
pub struct Response {
    pub token: String,
    expected: String,
}

impl Response {
    pub fn new(challenge: &[u8], user: &str, password: &str, random: &Nonce) -> Outcome<Self> {
        let (given, ours) = (Directives::parse(challenge)?, BASE64_STANDARD_NO_PAD.encode(random));
        let (realm, nonce) = (given.get("realm").unwrap_or_default(), given.need("nonce")?);
        let terms =
            Terms { user, realm, password, nonce, client_nonce: &ours, acting_as: None, uri: URI };
        let [user, realm, nonce] = [user, realm, nonce].map(quote);
        let token = format!(
            "charset=utf-8,username={user},realm={realm},nonce={nonce},nc={FIRST_USE},\
             cnonce=\"{ours}\",digest-uri=\"{URI}\",response={},qop=auth",
            terms.response()
        );
        Ok(Self { token, expected: terms.confirmation() })
    }

    pub fn check_confirmation(&self, token: &[u8]) -> Outcome<()> {
        let given = Directives::parse(token)?;
        let is_right = given.need("rspauth")?.as_bytes().ct_eq(self.expected.as_bytes());
        bool::from(is_right).then_some(()).ok_or("it does not know the password")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proofs_are_those_of_the_rfcs_example() {
        let terms = Terms {
            user: "chris",
            realm: "elwood.innosoft.com",
            password: "secret",
            nonce: "OA6MG9tEQGm2hh",
            client_nonce: "OA6MHXh6VqTrRk",
            acting_as: None,
            uri: "imap/elwood.innosoft.com",
        };
        assert_eq!(terms.response(), "d388dad90d4bbd760a152321f2143af7");
        assert_eq!(terms.confirmation(), "ea40f60335c427b5527b84dbabcdfffd");
    }

    #[test]
    fn only_the_password_passes_and_only_once() {
        let (nonce, odd) = ([1; 24], "a\"b\\,é");
        let respond = |user, password| {
            Response::new(challenge(&nonce).as_bytes(), user, password, &[2; 24]).unwrap()
        };
        let judge = |nonce, token: &str| {
            verify(nonce, token.as_bytes(), |user| (user == odd).then_some("пароль"))
        };
        let right = respond(odd, "пароль");
        let (user, confirmation) = judge(&nonce, &right.token).unwrap();
        assert_eq!(user, odd);
        assert_eq!(right.check_confirmation(confirmation.as_bytes()), Ok(()));
        assert!(respond(odd, "x").check_confirmation(confirmation.as_bytes()).is_err());

        assert_eq!(judge(&[3; 24], &right.token), Err("it answered another challenge"));
        for wrong in [respond(odd, "x"), respond(odd, ""), respond("nobody", "")] {
            assert_eq!(judge(&nonce, &wrong.token), Err("wrong user name or password"));
        }
        assert!(judge(&nonce, &format!("{},username=super", right.token)).is_err());
        let proof_ends = right.token.len() - ",qop=auth".len();
        for end in (0..proof_ends).filter(|&end| right.token.is_char_boundary(end)) {
            assert!(judge(&nonce, &right.token[..end]).is_err());
        }
    }
}
