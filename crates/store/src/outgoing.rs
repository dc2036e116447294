//! How every outgoing HTTP call is set up. It lives here as the object store is the lowest layer that makes one.

use std::net::IpAddr;

use ureq::{
    Agent,
    config::ConfigBuilder,
    http::Uri,
    tls::{PemItem, RootCerts, TlsConfig, parse_pem},
    typestate::AgentScope,
};

/// For calls to this URL. They follow no redirect, and reach this machine without a proxy.
pub fn config_for(url: &str) -> ConfigBuilder<AgentScope> {
    let config = Agent::config_builder().max_redirects(0);
    let config = if is_local(url) { config.proxy(None) } else { config };
    // Hooks come this way, and have no time to read authorities that they will not need.
    if url.starts_with("http:") { config } else { config.tls_config(trusted_authorities()) }
}

pub fn is_local(url: &str) -> bool {
    url.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_local_host))
}

pub(crate) fn is_local_host(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Those in `SSL_CERT_FILE`, for a company's own; else the public ones.
fn trusted_authorities() -> TlsConfig {
    let Some(path) = std::env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()) else {
        return TlsConfig::default();
    };
    let pem = std::fs::read(path).inspect_err(|error| tracing::warn!(%error, "cannot read SSL_CERT_FILE"));
    let pem = pem.unwrap_or_default();
    let authorities = parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    TlsConfig::builder().root_certs(RootCerts::new_with_certs(&authorities.collect::<Vec<_>>())).build()
}

#[cfg(test)]
mod tests {
    use super::is_local;

    #[test]
    fn only_this_machine_is_local() {
        for url in ["http://localhost", "http://127.0.0.2:80/a", "https://[::1]:4318"] {
            assert!(is_local(url), "{url}");
        }
        for url in ["http://localhost.example", "http://a.example//127.0.0.1:1", "http://localhost:1@a.example", ""] {
            assert!(!is_local(url), "{url}");
        }
    }
}
