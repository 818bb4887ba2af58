//! The mock as a child process: a shell that joins its stdin and stdout to this one by named pipes.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::Path,
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use tempfile::TempDir;

use super::{Peer, Request, Shared, peer::Wire};

/// Each process announces its id at the door. It ends when its outgoing pipe is closed.
const BRIDGE: &str = r#"cd "$(dirname "$0")" && mkfifo $$.in $$.out && echo $$ > door || exit
exec 3<&0
cat <&3 > $$.in 2> /dev/null &
exec cat $$.out
"#;

pub(super) fn listen(shared: Arc<Shared>) -> (String, Box<dyn Fn() + Send + Sync>) {
    let directory = TempDir::new().unwrap();
    let (bridge, door) = (directory.path().join("bridge"), directory.path().join("door"));
    fs::write(&bridge, BRIDGE).unwrap();
    assert!(Command::new("mkfifo").arg(&door).status().unwrap().success());
    let door = File::options().read(true).write(true).open(door).unwrap();
    let (arrivals, pipes) =
        (BufReader::new(door.try_clone().unwrap()), directory.path().to_owned());
    thread::spawn(move || {
        for pid in arrivals.lines().map_while(|line| line.ok()?.parse().ok()) {
            let (pipes, shared) = (pipes.clone(), Arc::clone(&shared));
            thread::spawn(move || converse(&pipes, pid, shared));
        }
    });
    let knock = move || {
        let _kept_until_now = &directory;
        writeln!(&door).unwrap();
    };
    (shell_words::join(["sh", bridge.to_str().unwrap()]), Box::new(knock))
}

fn converse(pipes: &Path, pid: u32, shared: Arc<Shared>) -> io::Result<()> {
    let input = BufReader::new(File::open(pipes.join(format!("{pid}.in")))?);
    let output = File::options().write(true).open(pipes.join(format!("{pid}.out")))?;
    let peer = Peer::new(Wire::Pipe(Mutex::new(Some(output))), shared);
    for line in input.split(b'\n') {
        let (request, peer) = (Request::new(String::new(), &line?, pid), peer.clone());
        peer.shared.record(&request);
        let waits = !request.id().is_null() && request.method() != "answer";
        let follow_script = move || (peer.shared.script)(&request, &peer).or_else(|_| peer.close());
        if waits {
            thread::spawn(follow_script);
        } else {
            follow_script()?;
        }
    }
    peer.close()
}
