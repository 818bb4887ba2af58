//! Running a load, and reading its result.

use std::{
    collections::HashSet,
    fmt::Debug,
    fs::File,
    hash::Hash,
    io::{self, Seek},
    os::unix::process::CommandExt,
    panic::{AssertUnwindSafe, catch_unwind},
    process::{Child, Command},
    sync::Mutex,
};

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, kill_process, setrlimit, waitid,
};
use serde_json::{Value, json};

pub use crate::support::{
    command::{Ran, Workspace, mcpvolley, warning},
    each,
    mock::{Transport::*, *},
    serve,
};

/// A script in a table.
pub type Act = fn(&Request, &Peer) -> io::Result<()>;

/// Gives each call its number, for [`Request::number`].
pub const NUMBERED: &str = r#"--args '{"n": "{{seq}}"}'"#;

/// Every command that has a target, at its briefest.
pub const COMMANDS: [&str; 9] = [
    "probe",
    "check",
    "fuzz --seed 1 --cases 10",
    concat!("replay '", env!("CARGO_MANIFEST_DIR"), "/tests/load/findings.json'"),
    "init",
    "run --tool echo --rate 100 --calls 8",
    "capacity --tool echo --rate 40 --max-rate 40 --duration 200ms",
    "scale --tool echo --replicas 1 --rate 40 --max-rate 40 --duration 200ms",
    "ab --tool echo --rate 100 --calls 4 --repeat 2",
];

/// Those of [`COMMANDS`] that can use the transport.
pub fn commands(transport: Transport) -> Vec<&'static str> {
    COMMANDS.into_iter().filter(|line| transport == Http || name(line) != "scale").collect()
}

pub fn every_command_on_each_transport() -> impl Iterator<Item = (Transport, &'static str)> {
    TRANSPORTS.into_iter().flat_map(|transport| pairs(&[transport], &commands(transport)))
}

pub fn name(command: &str) -> &str {
    command.split(' ').next().unwrap()
}

pub fn is_load(command: &str) -> bool {
    command.contains("--rate")
}

pub fn saved(workspace: &Workspace, name: &str) -> Value {
    serde_json::from_str(&workspace.read(name)).unwrap()
}

/// One of [`COMMANDS`] as a whole line.
pub fn aim(command: &str, flags: &str, mock: &Mock) -> String {
    aim_at(command, flags, mock.transport, &mock.address)
}

pub fn aim_at(command: &str, flags: &str, transport: Transport, address: &str) -> String {
    let quoted = shell_words::quote(address);
    let target = if name(command) == "ab" {
        format!("--base {quoted} --new {quoted}")
    } else {
        transport.target(address)
    };
    format!("{command} {flags} {target}")
}

/// Loads the tool `echo`.
pub fn load(flags: &str, target: &str) -> Ran {
    mcpvolley(&format!("run --json --tool echo {flags} {target}"))
}

pub fn play(scenario: &str, flags: &str, target: &str) -> Ran {
    let workspace = Workspace::new().with_file("scenario.toml", scenario);
    workspace.run(&format!("run scenario.toml --json {flags} {target}"))
}

/// The reference server on each transport, for as long as `test` runs.
pub fn on_reference(era: mcpvolley::protocol::Era, test: impl Fn(&str) + Sync) {
    let server = serve(era);
    let targets = [format!("--url {}", server.url()), format!("-- SELF serve --stdio --era {era}")];
    each(targets, |target| test(&target));
}

/// As [`each`], for rows that keep a core busy.
pub fn few_at_once<T: Debug + Send>(rows: Vec<T>, test: impl Fn(T) + Sync) {
    let (rows, failures) = (Mutex::new(rows.into_iter()), Mutex::new(Vec::new()));
    let next = || rows.lock().unwrap().next();
    each(0..8, |_| {
        while let Some(row) = next() {
            let name = format!("{row:?}");
            if catch_unwind(AssertUnwindSafe(|| each([row], &test))).is_err() {
                failures.lock().unwrap().push(name);
            }
        }
    });
    assert_eq!(failures.into_inner().unwrap(), [""; 0]);
}

pub fn pairs<A: Clone, B: Clone>(left: &[A], right: &[B]) -> Vec<(A, B)> {
    left.iter().flat_map(|a| right.iter().map(move |b| (a.clone(), b.clone()))).collect()
}

/// The number at a JSON pointer. A count that is left out is zero.
pub fn figure(result: &Value, pointer: &str) -> u64 {
    result.pointer(pointer).map_or(0, |number| number.as_u64().unwrap())
}

pub fn milliseconds(result: &Value, pointer: &str) -> u64 {
    result.pointer(pointer).unwrap().as_u64().unwrap() / 1000
}

/// How the calls ended, with each error class on its own and no zeros. Checks that the totals add up.
#[track_caller]
pub fn outcomes(result: &Value) -> Value {
    let total = |name: &str| result["totals"][name].as_u64().unwrap();
    let mut outcomes = result["errors"].as_object().unwrap().clone();
    assert_eq!(outcomes.values().filter_map(Value::as_u64).sum::<u64>(), total("failed"));
    outcomes.extend(["ok", "dropped", "cancelled"].map(|name| (name.into(), json!(total(name)))));
    assert_eq!(outcomes.values().filter_map(Value::as_u64).sum::<u64>(), total("scheduled"));
    outcomes.retain(|_, count| *count != 0);
    outcomes.into()
}

/// The result, given that the calls ended in these ways, and the exit code follows from them.
#[track_caller]
pub fn ended(ran: Ran, expected: Value) -> Value {
    assert!(matches!(ran.code, Some(0 | 1 | 3)), "{ran:?}");
    let result = ran.result(ran.code.unwrap());
    assert_eq!(outcomes(&result), expected, "{}", result["samples"]);
    let error_rate = figure(&result, "/totals/failed") * 100 / figure(&result, "/totals/scheduled");
    let unless_failed = if figure(&result, "/totals/ok") == 0 { 3 } else { 0 };
    assert_eq!(ran.code, Some(if error_rate >= 1 { 1 } else { unless_failed }));
    result
}

#[track_caller]
pub fn says(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in: {text}");
}

#[track_caller]
pub fn warns(result: &Value, code: &str, expected: &str) {
    says(warning(result, code).unwrap_or(&result["warnings"].to_string()), expected);
}

pub fn distinct<T: Eq + Hash>(items: impl IntoIterator<Item = T>) -> usize {
    items.into_iter().collect::<HashSet<_>>().len()
}

/// A command that is still running. It is killed if it lasts too long, or its test fails.
pub struct Running {
    child: Child,
    outputs: [File; 2],
}

impl Running {
    pub fn start(workspace: &Workspace, line: &str) -> Self {
        Self::spawn(workspace.command(line))
    }

    pub fn limited(workspace: &Workspace, line: &str, resource: Resource, limit: u64) -> Self {
        let (mut command, limit) = (workspace.command(line), Some(limit));
        let lower = move || Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(lower) };
        Self::spawn(command)
    }

    fn spawn(mut command: Command) -> Self {
        let outputs = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = outputs.each_ref().map(|file| file.try_clone().unwrap());
        Self { child: command.stdout(stdout).stderr(stderr).spawn().unwrap(), outputs }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Returns once every thread has stopped, which on a busy machine is well after the signal.
    pub fn stop(&self) {
        self.signal(Signal::STOP);
        let options = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(Pid::from_child(&self.child)), options).unwrap();
    }

    #[track_caller]
    pub fn wait(self) -> Ran {
        self.wait_minutes(1)
    }

    #[track_caller]
    pub fn wait_minutes(mut self, minutes: u64) -> Ran {
        let code = within_minutes(minutes, || self.child.try_wait().unwrap()).code();
        let [stdout, stderr] = self.outputs.each_mut().map(|file| {
            file.rewind().unwrap();
            io::read_to_string(file).unwrap()
        });
        Ran { code, stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Whether the process is alive. One that waits to be reaped is not.
pub fn is_alive(pid: u32) -> bool {
    use sysinfo::{ProcessStatus, ProcessesToUpdate, System};
    let (mut system, pid) = (System::new().unwrap(), sysinfo::Pid::from_u32(pid));
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}
