//! Which path gives what.

use std::net::SocketAddr;
use std::sync::Arc;

use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};
use serde_json::Value;

use super::chronicle::{Annals, Chronicle};
use super::disk::{Files, Surveyor};
use super::engine::Lane;
use super::{browse, commands, guard, metrics, overview};
use crate::config::Settings;
use crate::runtime::Handle;
use crate::runtime::vitals::Vitals;

const TEXT: &str = "text/plain; charset=utf-8";
const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const JSON: &str = "application/json";
const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";

const CONSOLE: [(&str, &str, &str); 8] = [
    ("/", HTML, include_str!("console/index.html")),
    ("/console/style.css", "text/css; charset=utf-8", include_str!("console/style.css")),
    ("/console/icon.svg", "image/svg+xml", include_str!("console/icon.svg")),
    ("/console/main.js", SCRIPT, include_str!("console/main.js")),
    ("/console/page.js", SCRIPT, include_str!("console/page.js")),
    ("/console/chart.js", SCRIPT, include_str!("console/chart.js")),
    ("/console/overview.js", SCRIPT, include_str!("console/overview.js")),
    ("/console/tree.js", SCRIPT, include_str!("console/tree.js")),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Port {
    Admin,
    /// It stands in for ZooKeeper's Prometheus provider, and has only metrics and health checks.
    Metrics,
}

impl Port {
    pub fn announcement(self, address: SocketAddr) -> String {
        match self {
            Self::Admin => format!("the console and /metrics are at http://{address}/"),
            Self::Metrics => format!("the metrics are at http://{address}/metrics"),
        }
    }
}

pub(super) struct Refusal {
    status: StatusCode,
    why: String,
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, why: why.into() }
    }

    pub fn forbidden(why: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, why)
    }

    pub fn bad_request(why: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }
}

pub(super) type Outcome<T> = Result<T, Refusal>;

/// All that is known of the server at one moment.
pub(super) struct Reading {
    pub vitals: Vitals,
    pub files: Files,
    pub annals: Annals,
}

pub(super) struct Site {
    pub settings: Settings,
    pub engine: Lane,
    /// So that a health check never waits behind other requests.
    probes: Lane,
    surveyor: Surveyor,
    chronicle: Arc<Chronicle>,
}

impl Site {
    pub fn new(settings: Settings, engine: Arc<Handle>, chronicle: Arc<Chronicle>) -> Self {
        let (probes, engine) = (Lane::new(engine.clone()), Lane::new(engine));
        Self { settings, engine, probes, surveyor: Surveyor::default(), chronicle }
    }

    pub async fn answer(&self, port: Port, request: &Parts) -> Response<String> {
        let (status, kind, body) = match self.route(port, request).await {
            Ok((kind, body)) => (StatusCode::OK, kind, body),
            Err(Refusal { status, why }) => (status, TEXT, why + "\n"),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        let own = [(CONTENT_TYPE, kind), (ALLOW, "GET, HEAD")];
        for (name, value) in own {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        for (name, value) in guard::HEADERS {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    /// The content type and the body.
    async fn route(&self, port: Port, request: &Parts) -> Outcome<(&'static str, String)> {
        if !matches!(request.method, Method::GET | Method::HEAD) {
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this port only reads"));
        }
        guard::check_origin(request)?;
        let (path, http) = (request.uri.path(), &self.settings.http);
        // Load balancers send any name, and these two tell nothing but up or down.
        if let "/healthz" | "/readyz" = path {
            return self.probe(path == "/readyz").await.map(|()| (TEXT, "ok\n".into()));
        }
        guard::check_host(request, &http.allowed_hosts)?;
        let json = |value: Value| (JSON, value.to_string());
        let not_found = || Refusal::new(StatusCode::NOT_FOUND, "there is nothing at this path");
        match (port, path) {
            (_, "/metrics") => Ok((PROMETHEUS, metrics::text(&self.read().await?, port))),
            (Port::Metrics, _) => Err(not_found()),
            (_, "/api/overview") => Ok(json(overview::of(&self.read().await?))),
            (_, "/api/znode") => browse::znode(self, request).await.map(json),
            (_, "/api/children") => browse::children(self, request).await.map(json),
            _ => match path.strip_prefix(&http.commands_path) {
                Some("" | "/") => Ok((HTML, commands::index(&http.commands_path))),
                Some(rest) if let Some(name) = rest.strip_prefix('/') => {
                    Ok((JSON, format!("{:#}\n", commands::run(self, name).await?)))
                }
                _ => {
                    let file = CONSOLE.into_iter().find(|file| file.0 == path);
                    file.map(|(_, kind, text)| (kind, text.into())).ok_or_else(not_found)
                }
            },
        }
    }

    async fn probe(&self, must_serve: bool) -> Outcome<()> {
        let asking = self.probes.ask(|_, engine| (engine.status().role, engine.has_given_up()));
        let why = match asking.await? {
            (_, true) => "stopped for good".into(),
            (role, _) if must_serve && !role.is_serving() => format!("not serving: {role}"),
            _ => return Ok(()),
        };
        Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why))
    }

    pub async fn read(&self) -> Outcome<Reading> {
        let files = self.surveyor.files(&self.settings.dirs).await;
        let mut vitals = self.engine.ask(|source, engine| source.vitals(engine.status())).await?;
        vitals.load.open_files = files.open;
        Ok(Reading { vitals, files, annals: self.chronicle.read() })
    }
}
