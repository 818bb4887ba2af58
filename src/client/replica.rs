//! One address or process of a target, and the sessions that are open to it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use futures_util::future::{FutureExt, LocalBoxFuture, Shared};

use super::{Context, Negotiated, RequestError, session::Session};
use crate::{
    protocol::{ErrorClass, Failure},
    result::Event,
    transport::{self, Background, Http, Link},
};

/// How often one process is started again after it has ended.
const MAX_RESTARTS: u32 = 20;
const RECOVERY_POLL: Duration = Duration::from_millis(50);

type Opening = Shared<LocalBoxFuture<'static, Result<Rc<Session>, RequestError>>>;

pub(super) struct Replica {
    context: Rc<Context>,
    pub negotiated: Negotiated,
    /// Its index in [`Context::replica_names`].
    pub name: usize,
    /// For HTTP: the connections that all its sessions share.
    pub direct: Option<Link>,
    /// The one session that every call shares: a process, or stateless HTTP.
    pub shared: RefCell<Option<Rc<Session>>>,
    /// Legacy HTTP sessions, each for one caller at a time.
    pub idle: RefCell<Vec<Rc<Session>>>,
    /// The start of the shared session, which outlives any call that gives up waiting for it.
    opening: RefCell<Option<Opening>>,
    restarts: Cell<u32>,
    /// While it refuses connections: the task that waits for it to return.
    recovery: RefCell<Option<Background>>,
    /// Its host name no longer has its address.
    is_retired: Cell<bool>,
}

impl Replica {
    pub fn new(context: &Rc<Context>, negotiated: Negotiated, name: &str) -> Rc<Self> {
        let direct = negotiated
            .transport
            .endpoint()
            .map(|endpoint| Link::Http(Http::new(Arc::clone(endpoint))));
        let (shared, idle, opening, restarts, recovery, is_retired) = Default::default();
        let name = context.name_replica(name).unwrap_or_default();
        Rc::new(Self {
            context: Rc::clone(context),
            negotiated,
            name,
            direct,
            shared,
            idle,
            opening,
            restarts,
            recovery,
            is_retired,
        })
    }

    pub fn http(&self) -> Option<&Rc<Http>> {
        self.direct.as_ref()?.http()
    }

    /// Whether each caller needs a session of its own.
    #[inline]
    pub fn has_private_sessions(&self) -> bool {
        self.direct.is_some() && !self.negotiated.dialect.revision().is_modern()
    }

    /// A session that takes no waiting, if there is one.
    #[inline]
    pub fn check_out_now(&self) -> Option<Rc<Session>> {
        let shared = self.shared.borrow().as_ref().filter(|session| session.is_usable()).cloned();
        shared.or_else(|| {
            std::iter::from_fn(|| self.idle.borrow_mut().pop()).find(|session| session.is_usable())
        })
    }

    pub async fn check_out(&self) -> Result<Rc<Session>, RequestError> {
        if self.has_private_sessions() {
            return self.open().await;
        }
        if let Some(session) = self.check_out_now() {
            return Ok(session);
        }
        let opening = self.opening.borrow_mut().get_or_insert_with(|| self.start()).clone();
        let opened = opening.clone().await;
        if self.opening.borrow_mut().take_if(|current| current.ptr_eq(&opening)).is_some()
            && let Ok(session) = &opened
        {
            self.shared.replace(Some(Rc::clone(session)));
        }
        opened
    }

    /// Takes back a private session.
    #[inline]
    pub fn check_in(&self, session: Rc<Session>) {
        if session.is_usable()
            && !self.is_retired()
            && self.context.target.session.calls.is_none_or(|limit| session.calls.get() < limit)
        {
            self.idle.borrow_mut().push(session);
        } else {
            session.end();
        }
    }

    /// Opens the shared session, for the first time or after its process has ended.
    fn start(&self) -> Opening {
        let ended = self.shared.borrow().as_ref().and_then(|ended| ended.link.channel().cloned());
        let restarts = self.restarts.get();
        self.restarts.set(MAX_RESTARTS.min(restarts + u32::from(ended.is_some())));
        let (context, open) = (Rc::clone(&self.context), self.open());
        let start = async move {
            if let Some(channel) = ended {
                count_restart(&context, restarts, channel.closed().await)?;
            }
            tokio::time::timeout(context.time_limit(), open).await.unwrap_or_else(|_| {
                Err(Failure::new(ErrorClass::Timeout, "a process did not start in time").into())
            })
        };
        start.boxed_local().shared()
    }

    fn open(&self) -> impl Future<Output = Result<Rc<Session>, RequestError>> + use<> {
        self.negotiated.clone().open(Rc::clone(&self.context), self.http().cloned())
    }

    #[inline]
    pub fn is_down(&self) -> bool {
        self.is_retired() || self.recovery.borrow().is_some()
    }

    #[inline]
    pub fn is_retired(&self) -> bool {
        self.is_retired.get()
    }

    /// A retired replica finishes its flows, and gets no new ones.
    pub fn set_retired(&self, is_retired: bool) {
        self.is_retired.set(is_retired);
        if is_retired {
            self.recovery.take();
            self.idle.take().into_iter().for_each(Session::end);
        }
    }

    /// Leaves the rotation until it accepts a connection again.
    pub fn mark_down(self: &Rc<Self>) {
        let (Some(endpoint), false) =
            (self.negotiated.transport.endpoint().cloned(), self.is_down())
        else {
            return;
        };
        let (replica, time_limit) = (Rc::downgrade(self), self.context.time_limit());
        if let Some(address) = endpoint.pinned() {
            let host = endpoint.url().host_str().unwrap_or_default();
            let message = format!(
                "{address}, an address of {host}, took no connection, so its load went to the others while that lasted."
            );
            self.context.note("address_unreachable", message);
        }
        self.recovery.replace(Some(Background::spawn(async move {
            loop {
                tokio::time::sleep(RECOVERY_POLL).await;
                if let Ok(Ok(_)) = tokio::time::timeout(time_limit, endpoint.connect()).await {
                    return drop(replica.upgrade().map(|replica| replica.recovery.take()));
                }
            }
        })));
    }
}

fn count_restart(
    context: &Context,
    so_far: u32,
    why: transport::Error,
) -> Result<(), transport::Error> {
    if so_far == MAX_RESTARTS {
        return Err(transport::Error::Unreachable(format!(
            "the server was restarted {MAX_RESTARTS} times, the limit: {why}"
        )));
    }
    context.count(Event::ProcessRestarts);
    let why = context.quote(&why);
    context.note("server_restarted", format!("The server was started again during the run: {why}"));
    Ok(())
}
