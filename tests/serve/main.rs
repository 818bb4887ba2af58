//! The reference server, as a client sees it on the wire.

mod client;
mod command;
mod features;
mod legacy;
mod rounds;
mod stdio;
mod tasks;
mod tools;
mod transport;
