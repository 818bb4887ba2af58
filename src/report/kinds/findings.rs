//! The findings of `check`, `fuzz` and `replay`, and the release record.

use std::collections::BTreeMap;

use crate::{
    protocol::rules::{Level, Reason, RuleOutcome},
    report::outline::{self, Cell, Outline, Table, Tone},
    result::{FeatureOutcome, Finding, Release, Validation},
    stats::Unit,
};

pub fn describe(command: &str, validation: &Validation, outline: &mut Outline) {
    let Validation { target, cases, elapsed_s, seed, findings, fixed, untested, .. } = validation;
    outline.title = command.into();
    outline.headline = headline(validation).into();
    super::describe_target(target, outline);
    if let Some(seed) = seed {
        outline.fact("seed", seed.to_string());
    }
    outline.figure("cases", Cell::count(*cases));
    outline.figure("time", Cell::number(Unit::Microseconds, elapsed_s * 1e6));
    for level in [Level::Must, Level::Should, Level::Note] {
        let count = findings.iter().filter(|one| one.level == level && !one.accepted).count();
        outline.figure(&level.to_string(), Cell::count(count as u64).tone_if_any(tone(level)));
    }
    if let Some(release) = &validation.release {
        describe_release(release, outline);
    }
    if let Some(audit) = &validation.audit {
        let counts = [(audit.replicas as u64, "replica"), (audit.crossings, "crossing")]
            .map(|(n, noun)| Unit::count(n, noun));
        let text = format!(
            "{}, with {} told apart and {}. {}",
            audit.status, counts[0], counts[1], audit.message
        );
        outline.section("Statelessness audit").paragraph(&text);
        outline.case("statelessness audit", audit.status.into(), text);
    }

    let section = outline.section("Missing evidence");
    for line in &validation.missing_evidence {
        section.paragraph(line);
    }
    if !validation.missing_evidence.is_empty() {
        outline.case("evidence", Tone::Doubtful, validation.missing_evidence.join(" "));
    }

    let mut data =
        Table::new(["id", "rule", "level", "accepted", "message", "expected", "observed"]);
    for one in findings {
        let (level, accepted) = (one.level.to_string(), one.accepted.to_string());
        data.row(
            [&one.id, &one.rule, &level, &accepted, &one.message, &one.expected, &one.observed]
                .map(Cell::text),
        );
        let fails = one.fails_by_default();
        let message = format!(
            "{}: {} Expected {}, but saw {}",
            one.level, one.message, one.expected, one.observed
        );
        outline.case(&one.id, if fails { Tone::Bad } else { Tone::Muted }, message).output =
            Some(one.safe_reproducer().into());
    }
    outline.data = Some(data).filter(|data| !data.rows.is_empty());
    let section = outline.section("Findings");
    for one in findings.iter().filter(|one| !one.accepted) {
        section.finding(finding(one));
    }
    let accepted: Vec<_> =
        findings.iter().filter(|one| one.accepted).map(|one| one.id.clone()).collect();
    for (title, ids) in [("Accepted", &accepted), ("No longer found", fixed)] {
        if !ids.is_empty() {
            outline.section(title).paragraph(ids.join(", "));
        }
    }
    let mut dismissed = Table::new(["id", "reason"]);
    for (id, reason) in &validation.dismissed {
        dismissed.row([id, reason].map(Cell::text));
    }
    if !dismissed.rows.is_empty() {
        outline.section("Seen, and not reported").page_only().table(dismissed);
    }
    if command != "replay" {
        describe_rules(validation, outline);
    }
    let section = outline.section("Not tested");
    for line in untested.iter().filter(|line| !validation.missing_evidence.contains(line)) {
        section.paragraph(line);
    }
}

fn headline(validation: &Validation) -> String {
    let Validation { findings, cases, audit, fixed, rules, missing_evidence, .. } = validation;
    let new = || findings.iter().filter(|finding| !finding.accepted);
    let firmest = new().map(|finding| finding.level).max();
    let tested = rules.iter().filter(|rule| rule.cases > 0).count();
    let cases =
        format!("{}, which tested {tested} of {} rules", Unit::count(*cases, "case"), rules.len());
    let mut text = match firmest {
        None if findings.is_empty() => format!("No finding in {cases}."),
        None => format!("No new finding in {cases}."),
        Some(level) => {
            let ids: Vec<_> =
                new().filter(|one| one.level == level).map(|one| one.id.clone()).collect();
            let count = Unit::count(ids.len() as u64, &format!("{level} finding"));
            format!("{count} in {cases}: {}.", super::first_few(ids))
        }
    };
    if new().any(Finding::is_crash) {
        text = format!("The server crashed or stopped answering. {text}");
    } else if !missing_evidence.is_empty() {
        text = format!("Evidence is missing. {text}");
    }
    if !fixed.is_empty() {
        text += &format!(" {} no longer found.", Unit::count(fixed.len() as u64, "finding"));
    }
    text + &audit
        .as_ref()
        .map(|audit| format!(" Statelessness audit: {}.", audit.status))
        .unwrap_or_default()
}

fn finding(one: &Finding) -> outline::Finding {
    let details = [
        ("rule", &one.rule),
        ("expected", &one.expected),
        ("observed", &one.observed),
        ("see", &one.specification),
    ];
    outline::Finding {
        level: one.level.to_string().into(),
        tone: tone(one.level),
        title: (&one.id).into(),
        message: (&one.message).into(),
        details: details.map(|(label, text)| (label.into(), text.into())).into(),
        reproducer: Some(one.safe_reproducer().into()),
    }
}

fn describe_release(release: &Release, outline: &mut Outline) {
    let hosts = Some(release.host_builds.join(", ")).filter(|hosts| !hosts.is_empty());
    for (label, value) in
        [("build", &release.server_build), ("SDK", &release.sdk_version), ("hosts", &hosts)]
    {
        outline.fact(label, value.as_deref().unwrap_or("not given"));
    }
    outline.fact("lifecycle", release.lifecycle.join("; "));
    let supports = &release.revisions;
    let mut table = Table::new(
        std::iter::once(String::new()).chain(supports.iter().map(|one| one.revision.to_string())),
    );
    let yes = |is: Option<bool>| Cell::text(is.map_or("-", |is| if is { "yes" } else { "no" }));
    let mut row =
        |name: &str, cells: Vec<Cell>| table.row(std::iter::once(Cell::text(name)).chain(cells));
    // A legacy server has nowhere to advertise.
    if release.protocol_revision.is_modern() {
        row("advertised", supports.iter().map(|one| yes(Some(one.advertised))).collect());
    }
    row("accepted", supports.iter().map(|one| yes(Some(one.accepted))).collect());
    let works = |one: &crate::result::Support| match one.works {
        None if !one.features.is_empty() => Cell::text("unknown").tone(Tone::Doubtful),
        works => yes(works),
    };
    row("works", supports.iter().map(works).collect());
    let (mut names, mut details) =
        (Vec::new(), Table::new(["revision", "feature", "outcome", "detail"]));
    for (support, feature) in
        supports.iter().flat_map(|one| one.features.iter().map(move |feature| (one, feature)))
    {
        names.extend(
            (feature.outcome != FeatureOutcome::Untested && !names.contains(&&feature.name))
                .then_some(&feature.name),
        );
        details.row([
            Cell::text(support.revision.as_str()),
            Cell::text(&feature.name),
            outcome(feature.outcome),
            Cell::text(&feature.detail),
        ]);
    }
    for name in names {
        let cell = |support: &crate::result::Support| {
            support
                .features
                .iter()
                .find(|one| one.name == *name)
                .map_or(yes(None), |one| outcome(one.outcome))
        };
        row(&format!("  {name}"), supports.iter().map(cell).collect());
    }
    outline.section("Revisions").table(table);
    outline.section("Features").page_only().table(details);
    for support in supports.iter().filter(|support| !support.sequence.is_empty()) {
        outline
            .section(format!("Requests in {}", support.revision))
            .page_only()
            .code(support.sequence.join("\n"));
    }
}

fn describe_rules(Validation { rules, findings, .. }: &Validation, outline: &mut Outline) {
    let (tested, idle): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.cases > 0);
    let mut text = format!("{} of {} rules were tested.", tested.len(), rules.len());
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for rule in idle {
        let reason = match rule.outcome {
            Some(RuleOutcome::NotTested(reason)) => reason,
            Some(RuleOutcome::Broken) => continue,
            _ => Reason::NotApplicable,
        };
        by_reason.entry(reason).or_default().push(rule.rule.as_str());
    }
    for (reason, ids) in by_reason {
        text += &format!(" These were {}: {}.", reason.describe(), ids.join(", "));
    }
    outline.section("Rules").paragraph(text);
    let mut table = Table::new(["rule", "level", "cases"]);
    for rule in tested {
        table.row([
            Cell::text(&rule.rule),
            Cell::text(rule.level.to_string()),
            Cell::count(rule.cases),
        ]);
        let has_held = rule.outcome.is_none_or(|outcome| outcome == RuleOutcome::Held);
        if has_held && findings.iter().all(|finding| finding.rule != rule.rule) {
            outline.case(&rule.rule, Tone::Good, Unit::count(rule.cases, "case"));
        }
    }
    outline.section("Cases by rule").page_only().table(table);
}

fn outcome(outcome: FeatureOutcome) -> Cell {
    Cell::text(outcome.to_string()).tone(match outcome {
        FeatureOutcome::Works => Tone::Good,
        FeatureOutcome::Flawed => Tone::Doubtful,
        FeatureOutcome::Fails => Tone::Bad,
        FeatureOutcome::Untested => Tone::Muted,
    })
}

fn tone(level: Level) -> Tone {
    match level {
        Level::Must => Tone::Bad,
        Level::Should => Tone::Doubtful,
        Level::Note => Tone::Muted,
    }
}
