//! Scenarios and flags: from the user's words to each call's bytes, and through the command.

mod answers;
mod data;
mod examples;
mod expectations;
mod generation;
mod init;
mod mistakes;
mod numbers;
mod plans;
mod secret_pairs;
mod secrets;
mod support;
mod targets;
mod templates;
