//! The arguments that several commands share: TARGET, TOOL and LOAD.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, error::ErrorKind};
use serde_json::Value;

use crate::{
    input::Secrets,
    scenario::{Defaults, Flags, LoadSettings, Plan},
    targets::{Address, Target, TargetSettings},
    workload::parse_template,
};

#[derive(Clone, Debug, Args)]
pub struct TargetArgs {
    #[command(flatten)]
    pub settings: TargetSettings,
}

impl TargetArgs {
    /// These flags and no others, for a plan whose secrets are added to `secrets`.
    pub fn flags(&self, secrets: &Secrets) -> Flags {
        Flags { target: self.settings.clone(), secrets: secrets.clone(), ..Flags::default() }
    }

    pub fn target(&self, secrets: &Secrets) -> anyhow::Result<Target> {
        let target = self.flags(secrets).into_target()?;
        self.warn_of_unused(&target);
        Ok(target)
    }

    fn warn_of_unused(&self, target: &Target) {
        let given = &self.settings;
        let (kind, unused): (_, &[_]) = match target.address {
            Address::Http(_) => (
                "an HTTP",
                &[
                    ("--env", !given.env.is_empty()),
                    ("--cwd", given.cwd.is_some()),
                    ("--processes", given.processes.is_some()),
                ],
            ),
            Address::Stdio(_) => (
                "a stdio",
                &[
                    ("--header", !given.headers.is_empty()),
                    ("--bearer-env", given.bearer_env.is_some()),
                    ("--oauth-client-id", given.oauth_client_id.is_some()),
                    ("--http2", given.http2),
                    ("--new-connection-per-call", given.new_connection_per_call),
                ],
            ),
        };
        for (flag, _) in unused.iter().filter(|(_, is_given)| *is_given) {
            anstream::eprintln!("warning: {flag} has no effect on {kind} server");
        }
    }
}

#[derive(Clone, Debug, Args)]
pub struct PlanArgs {
    /// A TOML file that can say all that the flags can, and more; flags override it
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub tools: ToolArgs,
    #[command(flatten)]
    pub load: LoadSettings,
}

impl PlanArgs {
    pub fn plan(&self) -> anyhow::Result<Plan> {
        self.plan_with(None, Defaults::default(), &Secrets::default())
    }

    /// For commands that bring their own address or defaults.
    pub fn plan_with(
        &self,
        address: Option<Address>,
        defaults: Defaults,
        secrets: &Secrets,
    ) -> anyhow::Result<Plan> {
        let (load, tools) = (self.load.clone(), self.tools.0.clone());
        let flags = Flags { load, tools, address, defaults, ..self.target.flags(secrets) };
        Ok(Plan::new(self.scenario.as_deref(), flags)?)
    }
}

/// Each `--tool`, with the `--args` that follows it. clap's derive cannot pair two flags.
#[derive(Clone, Debug, Default)]
pub struct ToolArgs(pub Vec<(String, Option<Value>)>);

impl Args for ToolArgs {
    fn augment_args(command: Command) -> Command {
        let flag = |name| Arg::new(name).long(name).action(ArgAction::Append).help_heading("Tools");
        command
            .arg(flag("tool").value_name("NAME").help("A tool to call; repeat it for several"))
            .arg(flag("args").value_name("JSON").requires("tool").help(
                "That tool's arguments, which may hold placeholders such as \"{{uuid}}\" \
                 [default: generated from its inputSchema]",
            ))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ToolArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name| {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let refuse = |message: String| clap::Error::raw(ErrorKind::ValueValidation, message);
        let mut tools: Vec<_> = given("tool").map(|(_, name)| (name.clone(), None)).collect();
        for (position, text) in given("args") {
            let before = given("tool").filter(|(tool, _)| *tool < position).count();
            let (name, arguments) = &mut tools[before.saturating_sub(1)];
            let value = match parse_template(text) {
                Ok(object @ Value::Object(_)) => object,
                // One placeholder may stand for all the arguments.
                _ if text.starts_with("{{") => Value::from(text.as_str()),
                Ok(_) => return Err(refuse(format!("--args for {name:?} must be a JSON object"))),
                Err(error) => {
                    return Err(refuse(format!(
                        "--args for {name:?} is not valid JSON: {error}; keys, strings and \
                         placeholders need double quotes, as in '{{\"n\": \"{{{{seq}}}}\"}}'"
                    )));
                }
            };
            if arguments.replace(value).is_some() {
                return Err(refuse(format!("--args is given twice for the tool {name:?}")));
            }
        }
        Ok(Self(tools))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
