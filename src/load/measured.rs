//! What one run gives.

use crate::result::{Measurement, Warning};

#[derive(Clone, Debug)]
pub struct Measured {
    pub measurement: Measurement,
    pub warnings: Vec<Warning>,
    pub was_interrupted: bool,
}
