//! How a legacy session begins.

use std::{future::poll_fn, rc::Rc};

use super::{Said, Session, answer::answer_all};
use crate::{
    client::RequestError,
    protocol::{
        Dialect, Failure, Revision, call::Call, dialect::INITIALIZED, negotiate::after_initialize,
    },
    transport::{self, Background, Link, Request},
};

impl Session {
    pub async fn initialize(&self) -> Result<Said, transport::Error> {
        self.ask("initialize", &self.dialect.initialize()).await
    }

    /// Sends `initialize` in a legacy dialect down a pipe that is not yet legacy, and waits for any answer.
    pub async fn nudge(&self, legacy: &Dialect) {
        let Link::Stdio(process) = &self.link else { return };
        let id = self.context.next_id();
        process.write_line(Call::of("initialize", &legacy.initialize()).request(legacy, id).1);
        let mut answer = process.channel().expect(id);
        let _ = poll_fn(|context| answer.poll_advance(context)).await;
    }

    /// Completes the handshake that `said` answers.
    pub async fn establish(
        mut self,
        said: &Said,
        pinned: Option<Revision>,
    ) -> Result<Rc<Self>, RequestError> {
        let revision =
            after_initialize(&said.heard, pinned).map_err(|why| Failure::new(said.class(), why))?;
        self.dialect = Dialect::new(revision, self.dialect.capabilities().clone());
        self.headers = self.dialect.version_header().to_vec();
        if let Some(id) = said.head.as_ref().and_then(|head| head.get("mcp-session-id")) {
            self.headers.extend_from_slice(format!("Mcp-Session-Id: {id}\r\n").as_bytes());
            self.has_id = true;
        }
        if let (Some(channel), Revision::V2025_03_26) = (self.link.channel(), revision) {
            channel.take_batches();
        }
        let questions = self.questions.take();
        let session = Rc::new(self);
        session.tell(&Request::post(&[session.headers()], INITIALIZED)).await?;
        if let Some(questions) = questions {
            session.keep(answer_all(Rc::downgrade(&session), questions));
        }
        Ok(session)
    }

    pub(super) fn keep(&self, task: impl Future<Output = ()> + 'static) {
        self.tasks.borrow_mut().push(Background::spawn(task));
    }
}
