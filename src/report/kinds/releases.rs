//! Two release records against each other.

use crate::{
    report::outline::{Cell, Outline, Table, Tone},
    result::compare::{Build, ReleaseComparison},
    stats::Unit,
};

pub fn describe(comparison: &ReleaseComparison, outline: &mut Outline) {
    let ReleaseComparison {
        verdict,
        base_build,
        new_build,
        protocol_changes,
        tool_changes,
        missing_evidence,
    } = comparison;
    let all = || protocol_changes.iter().chain(tool_changes);
    let breaking: Vec<_> =
        all().filter(|one| one.breaking).map(|one| one.subject.clone()).collect();
    outline.title = "compare releases".into();
    outline.verdict = verdict.to_string().into();
    outline.headline = match breaking.len() as u64 {
        0 if !missing_evidence.is_empty() => {
            "Evidence is missing, so a breaking change may have gone unseen.".to_owned()
        }
        0 => format!("{}, none of them breaking.", Unit::count(all().count() as u64, "change")),
        count => {
            format!("{}: {}.", Unit::count(count, "breaking change"), super::first_few(breaking))
        }
    }
    .into();
    outline.fact("base", build(base_build));
    outline.fact("new", build(new_build));

    let section = outline.section("Missing evidence");
    for line in missing_evidence {
        section.paragraph(line);
    }

    let mut data = Table::new(["area", "subject", "change", "breaking"]);
    for (title, changes) in [("Protocol changes", protocol_changes), ("Tool changes", tool_changes)]
    {
        let mut table = Table::new(["subject", "change", "breaking"]);
        for one in changes {
            let (word, tone) = if one.breaking { ("yes", Tone::Bad) } else { ("no", Tone::Plain) };
            let row =
                [Cell::text(&one.subject), Cell::text(&one.change), Cell::text(word).tone(tone)];
            data.row([Cell::text(title)].into_iter().chain(row.clone()));
            table.row(row);
            outline.case(&one.subject, tone, &one.change);
        }
        outline.section(title).table(table);
    }
    outline.data = Some(data);
}

fn build(Build { server_build, sdk_version, host_builds }: &Build) -> String {
    let sdk = sdk_version.as_ref().map(|version| format!(", on {version}"));
    let hosts =
        (!host_builds.is_empty()).then(|| format!(", tested with {}", host_builds.join(", ")));
    format!(
        "{}{}{}",
        server_build.as_deref().unwrap_or("an unnamed build"),
        sdk.unwrap_or_default(),
        hosts.unwrap_or_default()
    )
}
