//! Where a command's result goes: its file, its reports and the terminal.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, anyhow, bail};

use super::overwrite;
use crate::{
    input::Secrets,
    report::{self, Format, printable},
    result::{Document, Status, check_writable, is_stream, redacted, write_atomically, write_new},
};

pub const DEFAULT_DIRECTORY: &str = "results/runs";
const MAX_WIDTH: usize = 110;
const CHECKPOINT_EVERY: Duration = Duration::from_secs(10);

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Save the result here [default: a new file under results/runs/]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Print the result, and nothing else, on stdout
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reports: ReportArgs,
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub struct ReportArgs {
    /// Write a self-contained page with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write Markdown for a pull request or a job summary
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write the figures as CSV
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Write an HdrHistogram interval log
    #[arg(long, value_name = "FILE")]
    pub hlog: Option<PathBuf>,
}

/// Destinations that were writable before the command began.
pub struct Output {
    args: OutputArgs,
    /// The name of a default file, without its extension.
    stem: String,
    /// `--out`, or the default file once it has been written.
    path: OnceLock<PathBuf>,
    /// The time of the last checkpoint, or of the start.
    saved: Mutex<Instant>,
}

impl OutputArgs {
    /// Call this before any traffic, with every file that the command reads. It creates nothing.
    pub fn prepare(&self, kind: &str, inputs: &[PathBuf]) -> anyhow::Result<Output> {
        match &self.out {
            Some(path) if path == "-" => bail!("--out takes a file; --json prints the result"),
            Some(_) => {}
            None => {
                let mut nearest = Path::new(DEFAULT_DIRECTORY).ancestors();
                let existing = nearest.find(|path| path.exists()).unwrap_or(Path::new("."));
                check_writable(&existing.join(kind).with_extension("json")).with_context(|| {
                    format!("cannot save under {DEFAULT_DIRECTORY}/ (name another file with --out)")
                })?;
            }
        }
        if self.json && self.reports.takes_stdout() {
            bail!("--json needs stdout for itself, so a report cannot go to `-`");
        }
        self.reports.check(self.out.as_deref(), inputs)?;
        Ok(Output {
            args: self.clone(),
            stem: stem(kind),
            path: self.out.clone().map(OnceLock::from).unwrap_or_default(),
            saved: Mutex::new(Instant::now()),
        })
    }
}

impl Output {
    /// Saves what there is so far, if that is due, in case the command never reaches [`Self::finish`].
    pub fn checkpoint(&self, secrets: &Secrets, so_far: impl FnOnce() -> Document) {
        let mut saved = self.saved.lock().expect("no holder panics");
        // A pipe or a device cannot take back an earlier version.
        if saved.elapsed() < CHECKPOINT_EVERY || self.path.get().is_some_and(|path| is_stream(path))
        {
            return;
        }
        if let Ok(document) = redacted(&so_far(), secrets) {
            // If the disk is full, the final save says so, and finds room elsewhere.
            let _ = self.save(&document.to_json());
        }
        // Saving takes several copies of the result, which grows through a long run.
        crate::system::platform::trim_heap();
        *saved = Instant::now();
    }

    /// Saves the result, writes the reports and prints. One failing does not stop the others.
    pub fn finish(&self, document: Document, secrets: &Secrets) -> anyhow::Result<Status> {
        let document = redacted(&document, secrets)?;
        let json = document.to_json();
        let saved = self.save(&json);
        let printed = match (self.args.json, self.args.reports.takes_stdout()) {
            (true, _) => print(&json),
            (false, false) => print_summary(&document),
            (false, true) => Ok(()),
        };
        let saved = saved.map(|path| announce("result", path)).map_err(|e| self.rescue(&json, e));
        let reported = self.args.reports.write(&document);
        saved.and(reported).and(printed).map(|()| document.status)
    }

    fn save(&self, json: &str) -> anyhow::Result<&Path> {
        if let Some(path) = self.path.get() {
            write_atomically(path, json.as_bytes()).with_context(|| cannot_write(path))?;
            return Ok(path);
        }
        let directory = Path::new(DEFAULT_DIRECTORY);
        let path = write_new(directory, &self.stem, json.as_bytes());
        let path = path.with_context(|| cannot_write(directory))?;
        Ok(self.path.get_or_init(|| path))
    }

    /// A measurement may have taken hours, so it goes wherever there is room.
    fn rescue(&self, json: &str, error: anyhow::Error) -> anyhow::Error {
        let stem = format!("mcpvolley-{}", self.stem);
        match write_new(&std::env::temp_dir(), &stem, json.as_bytes()) {
            Ok(path) => anyhow!("{error:#}; the result is in {} instead", path.display()),
            Err(_) if self.args.json || print(json).is_ok() => {
                anyhow!("{error:#}; the result was printed on stdout instead")
            }
            Err(_) => error,
        }
    }
}

impl ReportArgs {
    pub fn takes_stdout(&self) -> bool {
        self.requested().any(|(_, _, path)| path == "-" || path == "/dev/stdout")
    }

    /// Checks that the `result` and every report can be written, each to a file that is its own
    /// and none of the `inputs`.
    pub fn check(&self, result: Option<&Path>, inputs: &[PathBuf]) -> anyhow::Result<()> {
        let reports = self.requested().map(|(_, flag, path)| (flag, path));
        let mut outputs = Vec::from_iter(result.map(|path| ("--out", path)));
        outputs.extend(reports.filter(|(_, path)| *path != "-"));
        overwrite::check(&outputs, inputs)?;
        outputs
            .iter()
            .try_for_each(|(_, path)| check_writable(path).with_context(|| cannot_write(path)))
    }

    pub fn write(&self, document: &Document) -> anyhow::Result<()> {
        let write = |(format, _, path): (Format, &str, &Path)| {
            let text = format.render(document);
            if path == "-" {
                return print(&text);
            }
            write_atomically(path, text.as_bytes()).with_context(|| cannot_write(path))?;
            announce("report", path);
            Ok(())
        };
        self.requested().map(write).collect::<Vec<_>>().into_iter().collect()
    }

    /// Each report that was asked for, with its flag and its path.
    fn requested(&self) -> impl Iterator<Item = (Format, &str, &Path)> {
        let paths = [
            ("--html", &self.html),
            ("--markdown", &self.markdown),
            ("--junit", &self.junit),
            ("--csv", &self.csv),
            ("--hlog", &self.hlog),
        ];
        let reports = Format::ALL.into_iter().zip(paths);
        reports.filter_map(|(format, (flag, path))| Some((format, flag, path.as_deref()?)))
    }
}

/// The name of a new result of this kind.
pub fn stem(kind: &str) -> String {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    format!("{kind}-{}", now.replace(['-', ':'], ""))
}

/// Reads the result that a command was given, less any secret that it holds.
pub fn load(path: &Path) -> anyhow::Result<Document> {
    without_secrets(load_as_saved(path)?)
}

pub fn load_as_saved(path: &Path) -> anyhow::Result<Document> {
    Document::load(path).with_context(|| format!("cannot use {}", path.display()))
}

/// Results of earlier releases may hold a password, which must not spread to reports, nor set them
/// apart from a result in which it is hidden.
pub fn without_secrets(saved: Document) -> anyhow::Result<Document> {
    let secrets = Secrets::default();
    saved.find_secrets(&secrets);
    Ok(if secrets.is_empty() { saved } else { redacted(&saved, &secrets)? })
}

pub fn print_summary(document: &Document) -> anyhow::Result<()> {
    let width = io::stdout().is_terminal().then(|| textwrap::termwidth().min(MAX_WIDTH));
    write_stdout(anstream::stdout(), &report::styled(document, width))
}

pub fn print(text: &str) -> anyhow::Result<()> {
    write_stdout(io::stdout(), text)
}

fn write_stdout(mut stdout: impl Write, text: &str) -> anyhow::Result<()> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader that has seen enough, like `head`, is no failure.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Names a file to open later. A stream is none, and in a container's log, which joins stdout and
/// stderr in pieces, the line could land inside the result.
fn announce(what: &str, path: &Path) {
    if !is_stream(path) {
        let _ = writeln!(io::stderr(), "{what}: {}", printable(&path.to_string_lossy()));
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
