//! Who may read what: no page of another origin, and no more of the tree than a client could.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{AUTHORIZATION, HOST};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;

use super::site::{Outcome, Refusal};
use crate::config::Settings;
use crate::model::Credentials;

/// On every answer. Trusted Types make it an error for the console to parse any string as markup.
pub(super) const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a [u8]> {
    request.headers.get(name).map(|value| value.as_bytes())
}

/// A page can have its own name resolve to this server, and is then of the same origin. So only
/// addresses and known names are answered. A request with no `Host` is from no browser.
pub(super) fn check_host(request: &Parts, allowed: &[String]) -> Outcome<()> {
    let Some(given) = header(request, HOST.as_str()) else { return Ok(()) };
    let is_allowed = Authority::try_from(given).is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        host.parse::<IpAddr>().is_ok()
            || allowed.iter().any(|name| name == "*" || name.eq_ignore_ascii_case(host))
    });
    let why = "this server is not known by that name: use its address, or list the name in \
               admin.allowedHosts";
    is_allowed.then_some(()).ok_or_else(|| Refusal::forbidden(why))
}

/// Another origin could not read the answer, but could time it. It may only link here.
pub(super) fn check_origin(request: &Parts) -> Outcome<()> {
    let is_foreign =
        matches!(header(request, "sec-fetch-site"), Some(b"cross-site" | b"same-site"));
    if is_foreign && header(request, "sec-fetch-dest") != Some(b"document") {
        return Err(Refusal::forbidden("a page of another origin may not ask this server"));
    }
    Ok(())
}

/// The identities that a request proves. Its address is not one: it may be a proxy's or a tunnel's.
pub(super) fn identify(request: &Parts, settings: &Settings) -> Outcome<Credentials> {
    let (mut who, security) = (Credentials::default(), &settings.security);
    if let Some(authorization) = header(request, AUTHORIZATION.as_str()) {
        let unusable =
            || Refusal::bad_request("expected Authorization: Basic, or digest USER:PASSWORD");
        let (user, password) = login(authorization).ok_or_else(unusable)?;
        let secret = format!("{user}:{password}");
        who.authenticate("digest", secret.as_bytes(), settings.super_digest.as_deref())
            .map_err(|_| unusable())?;
        let known = security.sasl_users.as_ref().and_then(|users| users.get(&user));
        if known.is_some_and(|known| known.as_bytes().ct_eq(password.as_bytes()).into()) {
            let is_super = security.sasl_super_users.contains(&user);
            who.grant("sasl", &user, is_super).map_err(|_| unusable())?;
        }
    }
    let required = &security.required_schemes;
    // Every client has an address, so requiring one keeps nobody out.
    if required.is_empty() || required.iter().any(|it| it == "ip" || who.view().has_scheme(it)) {
        return Ok(who);
    }
    let schemes = required.join(" or ");
    Err(Refusal::forbidden(format!("this server shows znodes only after a login by {schemes}")))
}

/// The user and password, as browsers and curl send them or as ZooKeeper's AdminServer takes them.
fn login(authorization: &[u8]) -> Option<(String, String)> {
    let (scheme, given) = str::from_utf8(authorization).ok()?.split_once(' ')?;
    let both = match &*scheme.to_ascii_lowercase() {
        "basic" => String::from_utf8(BASE64_STANDARD.decode(given).ok()?).ok()?,
        "digest" => given.into(),
        _ => return None,
    };
    both.split_once(':').map(|(user, password)| (user.into(), password.into()))
}
