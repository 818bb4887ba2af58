//! The HTTP+SSE transport: messages are posted, and a script answers on their session's stream.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    thread,
};

use super::{Mock, Peer, Request, Script, Transport, chunk};

impl Mock {
    /// `script` gets every posted message. Clients are told to post to `endpoint`, with a query.
    pub fn over_sse(endpoint: &str, script: impl Script) -> Self {
        let (endpoint, script) = (endpoint.to_owned(), Arc::new(script));
        let streams = Mutex::new(HashMap::new());
        Self::new(Transport::Http, move |request: &Request, peer: &Peer| {
            if request.method() == "GET" {
                let address = format!("{endpoint}?session={}", request.link);
                let stream = Peer { is_streaming: true, ..peer.clone() };
                streams.lock().unwrap().insert(address.clone(), stream);
                peer.open_stream()?;
                return peer.write(chunk(format!("event: endpoint\ndata: {address}\n\n")));
            }
            let Some(stream) = streams.lock().unwrap().get(request.path()).cloned() else {
                return peer.respond(405, "", "");
            };
            peer.respond(202, "", "Accepted")?;
            if !request.id().is_null() && request.method() != "answer" {
                let (script, request) = (Arc::clone(&script), request.clone());
                thread::spawn(move || script(&request, &stream).or_else(|_| stream.close()));
            }
            Ok(())
        })
    }
}
