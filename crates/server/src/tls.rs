//! Whom outgoing HTTPS calls trust.

use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

/// The authorities in `SSL_CERT_FILE`, for a company's own; else the public ones.
pub fn config() -> TlsConfig {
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
