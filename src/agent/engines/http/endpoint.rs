//! Where a key may go, and the key itself.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::header::HeaderValue;
use reqwest::{Client, Url};

use crate::record::{Stop, StopKind};

pub struct Endpoint {
    base: Url,
    client: OnceLock<Result<Client, String>>,
}

impl Endpoint {
    /// Errors never repeat the URL, in case a key was pasted into it.
    pub fn new(base: &str) -> Result<Self> {
        let base = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base =
            base.context("--base-url is not a URL; write it like https://host/v1 or http://127.0.0.1:8080/v1")?;
        let bare = base.username().is_empty() && base.password().is_none() && base.query().is_none();
        ensure!(
            bare,
            "--base-url has a login or a query in it; leave them out, and put the key in the engine's variable"
        );
        let endpoint = Self { base, client: OnceLock::new() };
        ensure!(
            endpoint.base.scheme() == "https" || endpoint.is_loopback(),
            "--base-url is plain HTTP, which is for loopback only; use https://"
        );
        Ok(endpoint)
    }

    fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default();
        host == "localhost"
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// The URL of a route. People give the base with and without its `/v1`.
    pub fn url(&self, route: &str, always_versioned: bool) -> String {
        let base = self.base.as_str().trim_end_matches('/');
        let lacks_version = if always_versioned { !base.ends_with("/v1") } else { self.base.path() == "/" };
        format!("{base}{}{route}", if lacks_version { "/v1" } else { "" })
    }

    pub(super) fn client(&self) -> Result<&Client, Stop> {
        let build = || {
            // A redirect would carry the key to somewhere that the user did not choose, and so would a proxy over HTTP.
            let builder = Client::builder().redirect(reqwest::redirect::Policy::none());
            let builder = if self.is_loopback() { builder.no_proxy() } else { builder };
            // Plain HTTP needs no certificates, and a machine without any must still reach a local model.
            let builder = if self.base.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
            let builder = builder
                .connect_timeout(Duration::from_secs(30))
                .user_agent(concat!("failif/", env!("CARGO_PKG_VERSION")));
            builder.build().map_err(|error| format!("{:#}", anyhow::Error::from(error)))
        };
        self.client
            .get_or_init(build)
            .as_ref()
            .map_err(|error| Stop::new(StopKind::EngineUnusable, format!("cannot set up HTTP: {error}")))
    }

    /// The variable's value as a header that no debug output shows.
    pub fn key(variable: &str, prefix: &str) -> Result<HeaderValue, Stop> {
        let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
        let key = key.ok_or_else(|| Stop::new(StopKind::BadKey, format!("{variable} is not set")))?;
        let mut header = HeaderValue::from_str(&format!("{prefix}{}", key.trim()))
            .map_err(|_| Stop::new(StopKind::BadKey, format!("{variable} holds a character that no key has")))?;
        header.set_sensitive(true);
        Ok(header)
    }
}
