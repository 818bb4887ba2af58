//! A user's folders, with a server that writes down how it was started.

use std::{fs, path::PathBuf};

use crate::support::command::{BINARY, Ran, Workspace};

pub const KEY: &str = "letmein-42";
/// Writes down its folder, its key and its arguments, and then serves.
const SERVER: &str = r#"printf '%s\0' "$(pwd -P)" "$FIELD_KEY" "$@" > "$ROOT/started"
exec "$BINARY" serve --stdio"#;

/// A folder with `home`, the project `app`, and `here`, in which the command runs.
pub struct Machine {
    workspace: Workspace,
    pub root: PathBuf,
}

impl Machine {
    pub fn new() -> Self {
        let workspace = Workspace::new().with_file("server.sh", SERVER);
        let machine = Self { root: workspace.0.path().canonicalize().unwrap(), workspace };
        for folder in ["home", "app/sub", "here"] {
            fs::create_dir_all(machine.root.join(folder)).unwrap();
        }
        machine.write("app/.env", format!("FIELD_KEY={KEY}\nFROM_FILE={KEY}\n"));
        machine.write("home/key.txt", format!("{KEY}\n"));
        machine
    }

    /// In `text`, `<root>` is the folder, and `<sh>` is how most hosts start the server's script.
    pub fn write(&self, path: &str, text: impl AsRef<str>) {
        let text =
            text.as_ref().replace("<sh>", r#""command": "sh", "args": ["<root>/server.sh"]"#);
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("<root>", self.root.to_str().unwrap())).unwrap();
    }

    /// `file` is a path from the root, which further flags may follow.
    pub fn run(&self, file: &str, text: impl AsRef<str>) -> Ran {
        self.write(file.split(' ').next().unwrap(), text);
        let line = format!("run --json --tool echo --calls 1 --config ../{file}");
        let mut command = self.workspace.command(&line);
        command.current_dir(self.root.join("here"));
        command.env("HOME", self.root.join("home")).env("ROOT", &self.root);
        command.envs([("BINARY", BINARY), ("MY_KEY", KEY), ("MCPVOLLEY_INPUT_API_KEY", KEY)]);
        command.output().unwrap().into()
    }

    /// The server's folder, key and arguments, with the root written as `<root>`.
    #[track_caller]
    pub fn start(&self, file: &str, text: impl AsRef<str>) -> Vec<String> {
        let ran = self.run(file, text);
        assert_eq!(ran.result(0)["totals"]["ok"], 1);
        assert!(!ran.stdout.contains(KEY) && !ran.stderr.contains(KEY), "{ran:?}");
        let started = self.workspace.read("started").replace(self.root.to_str().unwrap(), "<root>");
        started.split_terminator('\0').map(str::to_owned).collect()
    }
}
