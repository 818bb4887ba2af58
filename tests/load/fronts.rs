//! What can stand between a client and an HTTP/1.1 server: TLS, or HTTP/2.

use std::{net::SocketAddr, sync::Arc, thread};

use hyper::{body::Incoming, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::{ServerConfig, pki_types::PrivateKeyDer, server::danger::ClientCertVerifier};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::{CancellationToken, DropGuard};

pub type Authority = CertifiedIssuer<'static, KeyPair>;
pub type Failure = anyhow::Error;

/// Listens until it is dropped.
pub struct Front {
    pub address: SocketAddr,
    _stop: DropGuard,
}

impl Front {
    pub fn new<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, stop) = (listener.local_addr().unwrap(), CancellationToken::new());
        let accept = stop.clone().run_until_cancelled_owned(async move {
            while let Ok((socket, _)) = listener.accept().await {
                socket.set_nodelay(true).unwrap();
                tokio::spawn(serve(socket));
            }
        });
        thread::spawn(move || runtime.block_on(accept));
        Self { address, _stop: stop.drop_guard() }
    }

    pub fn tls(config: ServerConfig, upstream: SocketAddr) -> Self {
        let acceptor = TlsAcceptor::from(Arc::new(config));
        Self::new(move |socket| {
            let handshake = acceptor.accept(socket);
            async move {
                let (mut outer, mut inner) = (handshake.await?, connect(upstream).await?);
                Ok(tokio::io::copy_bidirectional(&mut outer, &mut inner).await.map(drop)?)
            }
        })
    }

    /// Takes cleartext HTTP/2, and passes each stream on over a connection of its own.
    pub fn http2(upstream: SocketAddr) -> Self {
        let pass_on = move |request: http::Request<Incoming>| async move {
            let socket = TokioIo::new(connect(upstream).await?);
            let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await?;
            tokio::spawn(connection);
            Ok::<_, Failure>(sender.send_request(request).await?)
        };
        Self::new(move |socket| async move {
            let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            Ok(server.serve_connection(TokioIo::new(socket), service_fn(pass_on)).await?)
        })
    }
}

pub async fn connect(upstream: SocketAddr) -> std::io::Result<TcpStream> {
    let socket = TcpStream::connect(upstream).await?;
    socket.set_nodelay(true).map(|()| socket)
}

pub fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

pub fn issue(authority: &Authority, name: &str) -> (rcgen::Certificate, KeyPair) {
    let (params, key) = (CertificateParams::new([name.into()]), KeyPair::generate().unwrap());
    (params.unwrap().signed_by(&key, authority).unwrap(), key)
}

pub fn identity(
    authority: &Authority,
    name: &str,
    clients: Arc<dyn ClientCertVerifier>,
) -> ServerConfig {
    let (own, key) = issue(authority, name);
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_client_cert_verifier(clients);
    config.with_single_cert(vec![own.der().clone()], key).unwrap()
}
