//! Tries each valid request once, to learn which can be mutated and what each needs.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, future::join_all, stream};
use serde_json::{Value, json};

use super::{
    Error,
    case::{Step, Twist},
    corpus::{Corpus, CorpusEntry},
    findings::{Gap, Subject, Untested},
    link::{Answer, End, capability},
    peer::{Peer, WaitPolicy},
    profile::ServerProfile,
};
use crate::{
    mutate::{Base, Catalogue},
    protocol::{Revision, classify::Capability, code, rules::Reason},
};

/// A request that takes longer than this would slow every case that starts from it.
const SLOW: Duration = Duration::from_secs(2);
const MAX_ROUNDS: usize = 6;
const MANY_TOOLS: usize = 100;

impl ServerProfile {
    pub async fn calibrate(&mut self) -> Result<(), Error> {
        let newest =
            |is_modern| self.revisions.iter().copied().find(|one| one.is_modern() == is_modern);
        let revisions: Vec<_> = [newest(true), newest(false)].into_iter().flatten().collect();
        let outcomes = match self.lanes_together(&revisions).await {
            Some(outcomes) => outcomes,
            None => {
                self.copies.is_exclusive = true;
                let line = "Several processes at once: a second copy of the server did not start \
                    beside the first, so one ran at a time.";
                self.omissions.push(line.to_owned());
                let each = async |revision| corpus(Peer::open(self, revision).await?).await;
                stream::iter(revisions.iter().copied()).then(&each).collect().await
            }
        };
        for (revision, outcome) in revisions.into_iter().zip(outcomes) {
            match outcome {
                Ok((corpus, gaps)) => {
                    self.corpora.push(corpus);
                    self.gaps.extend(gaps);
                }
                Err(why) if self.corpora.is_empty() => {
                    return Err(Error::Unusable(self.target.secrets.excerpt(&why.detail)));
                }
                Err(why) => self.gaps.push(why.of(Subject::Revision(revision))),
            }
        }
        Ok(())
    }

    /// The corpus of each revision, unless the server is a process that cannot run twice at once.
    async fn lanes_together(&self, revisions: &[Revision]) -> Option<Vec<Calibrated>> {
        let count = if self.is_stdio() { 2 } else { revisions.len() };
        let copies = revisions.iter().cycle().take(count);
        let mut peers = join_all(copies.map(|revision| started(self, *revision))).await;
        let mut failures = peers.iter().filter_map(|peer| peer.as_ref().err());
        let is_absent =
            |why: &Untested| matches!(why.reason, Reason::ServerDown | Reason::TimedOut);
        if self.is_stdio() && failures.any(is_absent) {
            return None;
        }
        peers.truncate(revisions.len());
        Some(join_all(peers.into_iter().map(async |peer| corpus(peer?).await)).await)
    }
}

type Calibrated = Result<(Corpus, Vec<Gap>), Untested>;

/// A peer whose process, if it has one, has answered. In the modern era no handshake shows that.
async fn started(profile: &ServerProfile, revision: Revision) -> Result<Peer<'_>, Untested> {
    let mut peer = Peer::open(profile, revision).await?;
    if profile.is_stdio() && revision.is_modern() {
        let discover = Step::plain(Base::new("server/discover", json!({})));
        let judged = peer.step(&discover, WaitPolicy::Within(profile.target.timeout)).await;
        if let Some(judged) = judged.filter(|judged| !judged.answer.shows_life()) {
            return Err(judged.failure("server/discover"));
        }
    }
    Ok(peer)
}

async fn corpus(mut peer: Peer<'_>) -> Calibrated {
    let (profile, revision) = (peer.profile, peer.subject.revision);
    let (mut served, mut unserved, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
    let mut bases = peer.subject.harmless_bases();
    let named = named_reads(&mut peer, &bases).await;
    // Most mutations are tried on the first base, which must not cost megabytes each time.
    if profile.probed.survey.tools.len() > MANY_TOOLS {
        bases.sort_by_key(|base| base.method == "tools/list");
    }
    // The first base is the one that reproducers use where they can, and calls have most rules.
    bases.splice(bases.len().min(1)..bases.len().min(1), profile.calls());
    let (mut latency, mut asking_tools) = (Duration::ZERO, Vec::new());
    for base in bases.into_iter().chain(named) {
        let outcome = rounds(&mut peer, &base, &mut latency).await;
        let is_declined = match &outcome {
            Ok((_, is_tool_error)) => *is_tool_error,
            Err(answer) => answer.as_ref().is_some_and(|answer| answer.obstacle().is_none()),
        };
        let named = profile.tool(&base).filter(|tool| profile.named.contains_key(&tool.name));
        let asking = match named.filter(|_| is_declined && !revision.is_modern()) {
            Some(tool) if succeeds_with_answers(&mut peer, &base).await => Some(tool),
            _ => None,
        };
        match (outcome, asking) {
            (_, Some(tool)) => {
                asking_tools.push(tool.name.clone());
                unserved.push(Step { twist: Some(Twist::Undeclared), ..Step::plain(base.clone()) });
                served.push((base.clone(), vec![base]));
            }
            (Ok((rounds, _)), _) => served.push((base, rounds)),
            (Err(None), _) => {}
            (Err(Some(answer)), _) => {
                gaps.push(unmutated(profile, revision, &base, &answer));
                // Where there are arguments, they may be what is refused or slow.
                if base.params == json!({}) {
                    unserved.push(Step::plain(base));
                } else if !matches!(answer.end, End::Hang) {
                    unserved.push(Step::doubtful(base, Vec::new()));
                }
            }
        }
        if peer.is_spent {
            let subject = peer.subject.clone();
            peer.make_way();
            peer = Peer::open(profile, revision).await?;
            peer.subject.policy = subject.policy;
        }
    }
    let subject = peer.subject.clone();
    peer.close().await;
    let mut entries = Vec::new();
    for (base, rounds) in served {
        entries.extend(rounds.iter().enumerate().map(|(round, request)| CorpusEntry {
            base: base.clone(),
            round,
            rounds: rounds.len(),
            catalogue: Catalogue::new(&subject, vec![request.clone()]),
        }));
    }
    Ok((Corpus { subject, entries, unserved, asking_tools, latency }, gaps))
}

/// Whether a call succeeds in a legacy session that takes the server's questions, as a host's does.
async fn succeeds_with_answers(beside: &mut Peer<'_>, base: &Base) -> bool {
    let (profile, revision) = (beside.profile, beside.subject.revision);
    beside.make_way();
    let Ok(mut peer) = Peer::open_with(profile, revision, true).await else { return false };
    let judged = peer.ask(&Step::plain(base.clone()), WaitPolicy::Within(SLOW)).await;
    peer.close().await;
    judged.is_some_and(|judged| judged.answer.result().is_some() && !judged.answer.is_tool_error())
}

fn unmutated(profile: &ServerProfile, revision: Revision, base: &Base, answer: &Answer) -> Gap {
    let name = base.params["name"].as_str().unwrap_or(&base.method);
    let is_named = profile.tool(base).is_some() && profile.named.contains_key(name);
    let mut why = answer.failure("it");
    if matches!(answer.end, End::Hang) && base.params != json!({}) && SLOW < profile.target.timeout
    {
        why = Untested::new(Reason::TooSlow, format!("it took over {SLOW:?}"));
    }
    if profile.tool(base).is_some() && !why.reason.is_obstacle() {
        why.detail += "; --tool with --args gives it other arguments";
    }
    let of = profile.target.secrets.redact(name).to_string();
    why.of(Subject::Mutations { of, revision, is_named })
}

/// The first resource, and the first prompt that needs no arguments.
async fn named_reads(peer: &mut Peer<'_>, listings: &[Base]) -> Vec<Base> {
    let mut bases = Vec::new();
    for listing in listings {
        let page = peer.result(listing).await.unwrap_or_default();
        let uri = page["resources"][0]["uri"].as_str();
        bases.extend(uri.map(|uri| Base::new("resources/read", json!({"uri": uri}))));
        let is_bare = |prompt: &&Value| prompt["arguments"].as_array().is_none_or(Vec::is_empty);
        let prompt = page["prompts"].as_array().and_then(|prompts| prompts.iter().find(is_bare));
        bases
            .extend(prompt.map(|prompt| Base::new("prompts/get", json!({"name": prompt["name"]}))));
    }
    bases
}

/// The request of each round of a call and whether the last gave a tool error, or the answer that
/// was no result. It learns on the way which capabilities a tool needs.
async fn rounds(
    peer: &mut Peer<'_>,
    base: &Base,
    latency: &mut Duration,
) -> Result<(Vec<Base>, bool), Option<Answer>> {
    let mut rounds = vec![base.clone()];
    for _ in 0..2 * MAX_ROUNDS {
        let began = Instant::now();
        let request = Step::plain(rounds[rounds.len() - 1].clone());
        // A listing is worth having however slow it is, as there may be nothing else.
        let wait_policy =
            if base.params == json!({}) { WaitPolicy::Full } else { WaitPolicy::Within(SLOW) };
        let answer = peer.ask(&request, wait_policy).await.ok_or(None)?.answer;
        // A rate limit may come as a tool error, which is a result.
        let result = answer.result().filter(|_| answer.obstacle().is_none());
        if learn(peer, base, &answer, result.as_ref()) {
            continue;
        }
        let Some(result) = result else {
            // A later round may fail only because another replica took it, which is the audit's to say.
            return if rounds.len() > 1 { Ok((rounds, false)) } else { Err(Some(answer)) };
        };
        *latency = began.elapsed().max(*latency);
        match peer.retry(base, &result).filter(|_| rounds.len() < MAX_ROUNDS) {
            Some(retry) => rounds.push(retry),
            None => return Ok((rounds, answer.is_tool_error())),
        }
    }
    Ok((rounds, false))
}

/// Whether the answer shows that the tool needs a capability that was not yet declared for it.
fn learn(peer: &mut Peer<'_>, base: &Base, answer: &Answer, result: Option<&Value>) -> bool {
    let missing = answer.error().filter(|error| error.code == code::MISSING_CLIENT_CAPABILITY);
    let required = missing.map_or(&Value::Null, |error| &error.data["requiredCapabilities"]);
    let elicitation = if required["elicitation"]["url"].is_object() {
        Capability::UrlElicitation
    } else {
        Capability::FormElicitation
    };
    let known = [elicitation, Capability::Sampling, Capability::Roots];
    let known = known.into_iter().filter(|one| required[one.path().0].is_object());
    let extensions = required["extensions"].as_object().into_iter().flat_map(|all| all.keys());
    let asked = result.and_then(|result| result["inputRequests"].as_object()).into_iter().flatten();
    let asked = asked.filter_map(|(_, one)| capability(one["method"].as_str()?, &one["params"]));
    let needed = known.chain(extensions.take(8).cloned().map(Capability::Extension)).chain(asked);

    let mut tools = peer.subject.policy.tools.iter_mut().filter(|_| base.method == "tools/call");
    let Some(tool) = tools.find(|tool| base.params["name"] == tool.name.as_str()) else {
        return false;
    };
    let before = tool.requires.len();
    for capability in needed {
        tool.requires.extend((!tool.requires.contains(&capability)).then_some(capability));
    }
    tool.requires.len() > before
}
