//! Series of runs, and runs over replicas. Other tests share the machine, so a capacity is held
//! tightly only from above: noise can lower it, and nothing may raise it.

#[path = "../support/mod.rs"]
mod support;

mod ab;
mod capacity;
mod faults;
mod resources;
mod routing;
mod scale;
mod servers;
mod spawn;
