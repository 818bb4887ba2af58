//! The client's TLS settings.

use std::{io, path::Path, sync::Arc};

use rustls::{
    AlertDescription, CertificateError, ClientConfig, RootCertStore,
    client::Resumption,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use rustls_platform_verifier::{BuilderVerifierExt, Verifier};

use super::SetupError;
use crate::targets::Tls;

pub fn config(tls: &Tls, http2: bool) -> Result<Arc<ClientConfig>, SetupError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?;
    let builder = match &tls.ca {
        None => builder.with_platform_verifier()?,
        Some(path) if tls.keeps_system_roots => {
            let verifier = Verifier::new_with_extra_roots(certificates(path)?, provider)
                .map_err(|error| unreadable(path, error))?;
            // rustls calls every verifier but its own dangerous. This one makes the system's checks.
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        Some(path) => {
            let mut roots = RootCertStore::empty();
            certificates(path)?
                .into_iter()
                .try_for_each(|root| roots.add(root).map_err(|error| unreadable(path, error)))?;
            builder.with_root_certificates(roots)
        }
    };
    let mut config = match &tls.identity {
        None => builder.with_no_client_auth(),
        Some((chain, key)) => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
            builder
                .with_client_auth_cert(certificates(chain)?, key)
                .map_err(|error| unreadable(chain, error))?
        }
    };
    config.alpn_protocols = vec![if http2 { b"h2".to_vec() } else { b"http/1.1".to_vec() }];
    // Each connection stands for another client, and resuming would spare the server its handshake.
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

/// What the user can do about a connection that TLS has refused.
pub fn remedy(error: &io::Error) -> Option<&'static str> {
    match error.get_ref()?.downcast_ref()? {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            Some("; name its authority with --ca")
        }
        rustls::Error::AlertReceived(AlertDescription::CertificateRequired) => {
            Some("; pass a client certificate with --cert")
        }
        _ => None,
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => {
            Err(unreadable(path, "it holds no certificate in PEM form"))
        }
        found => found.map_err(|error| unreadable(path, error)),
    }
}

fn unreadable(path: &Path, why: impl ToString) -> SetupError {
    SetupError::Pem { path: path.to_owned(), why: why.to_string() }
}
