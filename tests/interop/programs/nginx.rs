//! An nginx with a configuration and a directory of its own.

use std::{fs, process::Command};

use super::{Listening, free_port};
use crate::support::command::Workspace;

pub struct Nginx {
    pub server: Listening,
    /// Relative paths in the configuration, such as a log's, lead here.
    pub files: Workspace,
}

impl Nginx {
    /// `http` is the inside of the `http` block. `LISTEN` in it stands for a free loopback address.
    pub fn start(http: &str) -> Self {
        let port = free_port();
        let http = http.replace("LISTEN", &format!("127.0.0.1:{port}"));
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let files = Workspace::new();
        let config = files.0.path().join("nginx.conf");
        let text = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr;
             events {{ worker_connections 1024; }}
             http {{ access_log access.log; {temporary} {http} }}"
        );
        fs::write(&config, text).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-p"]).arg(files.0.path()).arg("-c").arg(config);
        Self { server: Listening::start(&mut command, port), files }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }
}
