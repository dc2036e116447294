//! One lock covers numbering, retaining, fanning out and attaching. That is what makes the seam exact.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use tokio::sync::mpsc::{self, error::TrySendError};

use crate::{
    ClientId, Envelope, Farewell, Interest, PROTOCOL, Published, Subscription, Transport, client::Filter, envelope,
};

/// How a hub is set up.
#[derive(Debug, Clone)]
pub struct Options {
    /// Give each start a new one, so that consumers can tell a restart from a replay.
    pub server_id: String,
    /// How many events are retained for replay.
    pub buffer_size: usize,
    /// How many live events may wait for one client before it is dropped.
    pub client_queue_size: usize,
}

/// The hub. Share it by reference or in an `Arc`.
pub struct Hub<E> {
    server_id: Arc<str>,
    options: Options,
    state: Mutex<State<E>>,
}

struct State<E> {
    seq: u64,
    buffer: VecDeque<Arc<Published<E>>>,
    clients: Vec<Client<E>>,
    attached_ever: u64,
    is_closed: bool,
}

struct Client<E> {
    id: ClientId,
    filter: Filter<E>,
    queue: mpsc::Sender<Arc<Published<E>>>,
    farewell: Arc<OnceLock<Farewell>>,
}

impl Options {
    /// A buffer of 500 events, and a queue of 4,096 for each client.
    pub fn named(server_id: impl Into<String>) -> Self {
        Self { server_id: server_id.into(), buffer_size: 500, client_queue_size: 4_096 }
    }
}

impl<E> Hub<E> {
    /// An empty hub.
    pub fn new(options: Options) -> Self {
        let state = State { seq: 0, buffer: VecDeque::new(), clients: Vec::new(), attached_ever: 0, is_closed: false };
        Self { server_id: options.server_id.as_str().into(), options, state: Mutex::new(state) }
    }

    /// Returns the event's sequence number, or `None` if the hub is closed.
    pub fn publish(&self, event: E) -> Option<u64> {
        let mut state = self.state.lock();
        if state.is_closed {
            return None;
        }
        state.seq += 1;
        let at = jiff::Timestamp::now().as_millisecond();
        let published = Arc::new(Published { seq: state.seq, at, event, server_id: self.server_id.clone() });
        state.clients.retain(|client| client.offer(&published));
        state.buffer.push_back(published);
        if state.buffer.len() > self.options.buffer_size {
            state.buffer.pop_front();
        }
        Some(state.seq)
    }

    /// Leaves out one sequence number. A jump is how the protocol says that events were lost.
    pub fn mark_loss(&self) {
        self.state.lock().seq += 1;
    }

    /// On a closed hub the client gets nothing but its farewell.
    pub fn attach(&self, Interest { last_event_id, filter }: Interest<E>) -> Subscription<E> {
        let (queue, live) = mpsc::channel(self.options.client_queue_size.max(1));
        let (farewell, mut opening) = (Arc::<OnceLock<_>>::default(), Vec::new());
        let mut state = self.state.lock();
        state.attached_ever += 1;
        let id = ClientId(state.attached_ever);
        if !state.is_closed {
            let since = format!("{:.3}", jiff::Timestamp::now());
            opening.push(Envelope::Hello { protocol: PROTOCOL, server_id: self.server_id.clone(), since });
            let seen = last_event_id.and_then(|id| envelope::sequence_in(&id, &self.server_id));
            let seen = seen.filter(|seen| *seen <= state.seq).unwrap_or(0);
            let replay = state.buffer.iter().filter(|published| published.seq > seen && filter(&published.event));
            opening.extend(replay.cloned().map(Envelope::AgentEvent));
            opening.push(Envelope::ReplayEnd { seq: state.seq });
            state.clients.retain(|client| !client.queue.is_closed());
            state.clients.push(Client { id, filter, queue, farewell: Arc::clone(&farewell) });
        }
        Subscription { id, opening: opening.into_iter(), live, farewell }
    }

    /// Starts a thread that pushes into `transport` until the client is detached or dropped.
    pub fn attach_transport(&self, interest: Interest<E>, transport: impl Transport<E>) -> ClientId
    where
        E: Send + Sync + 'static,
    {
        let subscription = self.attach(interest);
        let id = subscription.id();
        std::thread::spawn(move || subscription.pump(transport));
        id
    }

    /// The client still gets what was published before. Detaching twice does nothing.
    pub fn detach(&self, id: ClientId) {
        for client in self.state.lock().clients.extract_if(.., |client| client.id == id) {
            _ = client.farewell.set(Farewell::Detached);
        }
    }

    /// Ends every client and empties the buffer. Later events are dropped.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.clients.clear();
        state.buffer.clear();
    }

    /// The retained events, oldest first.
    pub fn buffer(&self) -> Vec<Arc<Published<E>>> {
        self.state.lock().buffer.iter().cloned().collect()
    }

    /// Whether anyone is attached.
    pub fn has_clients(&self) -> bool {
        self.state.lock().clients.iter().any(|client| !client.queue.is_closed())
    }
}

impl<E> Client<E> {
    /// Returns whether the client stays.
    fn offer(&self, published: &Arc<Published<E>>) -> bool {
        if !(self.filter)(&published.event) {
            return true;
        }
        let sent = self.queue.try_send(published.clone());
        if let Err(TrySendError::Full(_)) = sent {
            _ = self.farewell.set(Farewell::TooSlow);
        }
        sent.is_ok()
    }
}
