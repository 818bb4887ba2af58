use std::{fs, path::Path};

use mcpvolley::{
    input::Secrets,
    report,
    report::Format,
    result::{Document, redacted},
    scenario::Shard,
};
use serde_json::Value;

use crate::{
    synthetic::{calls, document, run, timeline},
    workspace::Workspace,
};

fn sample() -> Document {
    let measurement = timeline(1.0, [calls("echo", 1000..1100), calls("echo", 2000..2100)]);
    document(run(vec![measurement], Shard::default(), &["p99<1500ms"]))
}

fn with_sample() -> Workspace {
    let here = Workspace::new();
    here.save("a.json", &sample());
    here
}

#[test]
fn every_kept_format_1_file_opens_renders_and_fits_the_schema() {
    let schema: Value =
        serde_json::from_str(&Workspace::new().run("schema result").stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let mut kept = Vec::new();
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/results/format-1");
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let saved: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(validator.iter_errors(&saved).next().map(|e| e.to_string()), None, "{path:?}");
        let document = Document::load(&path).unwrap();
        let kind = saved["kind"].as_str().unwrap();
        assert!(report::terminal(&document).lines().next().unwrap().contains(kind), "{path:?}");
        assert!(Format::ALL.iter().all(|format| format.render(&document).lines().count() > 1));
        kept.push(saved["kind"].clone());
    }
    for variant in schema["oneOf"].as_array().unwrap() {
        let kind = &variant["properties"]["kind"]["const"];
        assert!(kept.contains(kind), "save a result of kind {kind} in tests/results/format-1/");
    }
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    let (here, json) = (Workspace::new(), sample().to_json());
    let last_histogram = json.rfind("HISTF").unwrap();
    let flipped = [&json[..last_histogram + 30], "AAAA", &json[last_histogram + 34..]].concat();
    for (content, reason) in [
        (String::new(), "is empty"),
        (json[..json.len() / 2].to_owned(), "is truncated"),
        (json[..6].to_owned(), "is truncated"),
        (r#"{"name": "a-package"}"#.to_owned(), "not an mcpvolley result"),
        ("a,b\n1,2\n".to_owned(), "not an mcpvolley result"),
        ("[".repeat(100_000), "not an mcpvolley result"),
        (json.replace("\"format\": 1", "\"format\": 2"), "format 2, which is newer"),
        (json.replacen("\"ok\": 200", "\"ok\": 201", 1), "totals do not add up"),
        (json.replace("\"totals\"", "\"sums\""), "missing field `totals`"),
        (flipped, "histogram"),
    ] {
        here.write("bad.json", content);
        here.refuses("report bad.json", reason);
    }
    here.refuses("compare absent.json bad.json", "cannot use absent.json");
}

#[test]
fn a_file_as_windows_or_a_formatter_saves_it_reads_the_same() {
    let here = with_sample();
    let (json, clean) = (here.read("a.json"), here.run("report a.json").stdout);
    let compared = here.run("compare a.json a.json --csv -").stdout;
    assert!(compared.contains("p50"), "{compared}");
    let mut sorted: Value = serde_json::from_str(&json).unwrap();
    sorted.sort_all_objects();
    let local = json.replace("2027-01-01T12:00:00Z", "2027-01-01T17:30:00+05:30");
    let windows = format!("\u{feff}{}", local.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in
        [windows.into_bytes(), utf16, sorted.to_string().replace(".0,", ",").into_bytes()]
    {
        here.write("b.json", content);
        assert_eq!(here.run("report b.json").stdout, clean);
        assert_eq!(here.run("compare a.json b.json --csv -").stdout, compared);
    }
}

#[test]
fn a_default_file_never_replaces_another_and_equals_what_is_printed() {
    let here = with_sample();
    for count in 1..=3 {
        let ended = here.run("merge a.json --json");
        assert_eq!(here.read(ended.stderr.trim().strip_prefix("result: ").unwrap()), ended.stdout);
        assert_eq!(here.entries("results/runs"), count);
    }
}

#[test]
fn a_bad_destination_is_refused_before_any_work() {
    let here = with_sample();
    here.refuses("merge a.json --html absent/page.html", "no directory absent");
    here.refuses("merge a.json --out .", "is a directory");
    here.refuses("merge a.json --out x --csv ./x", "named twice");
    here.refuses("report a.json --html a.json", "is an input");
    assert_eq!(here.entries("."), 1);
}

#[test]
fn a_closed_stdout_loses_neither_the_result_nor_the_exit_code() {
    let here = with_sample();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = here.command("merge a.json --threshold p99<1ms --out b.json");
    assert_eq!(command.stdout(writer).output().unwrap().status.code(), Some(1));
    Document::load(&here.path("b.json")).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_that_finds_the_disk_full_is_kept_elsewhere() {
    let here = with_sample();
    let ended = here.run("merge a.json --out /dev/full --csv b.csv");
    let (_, rescued) = ended.stderr.split_once("the result is in ").unwrap();
    Document::load(Path::new(rescued.trim().strip_suffix(" instead").unwrap())).unwrap();
    assert!(ended.code == 2 && ended.stdout.starts_with("PASSED") && here.path("b.csv").exists());
}

#[test]
fn secrets_leave_every_text_but_cannot_break_the_format() {
    let mut leaky = sample();
    let json = leaky.to_json();
    let in_a_histogram = &json[json.find("HISTF").unwrap()..][..12];
    let secrets = Secrets::default();
    for value in ["hunter2-hunter2", "passed", "1500ms", "2027-01-01", in_a_histogram] {
        secrets.add("TOKEN", value);
    }
    leaky.warnings.push(mcpvolley::result::Warning::new("code", "it said hunter2-hunter2"));
    let clean = redacted(&leaky, &secrets).unwrap().to_json();
    assert!(clean.contains("it said $TOKEN") && !clean.contains("hunter2"));
    Document::parse_all(&clean).unwrap();
}

/// A result of this kind, as the first release saved it.
fn first_release(kind: &str) -> String {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/results/format-1");
    fs::read_to_string(directory.join(kind).with_extension("json")).unwrap()
}

#[test]
fn a_saved_reproducer_is_shown_unless_a_server_could_have_put_a_command_in_it() {
    let here = Workspace::new();
    let mut saved: Value = serde_json::from_str(&first_release("check")).unwrap();
    for (header, is_safe) in [
        ("'Mcp-Param-a'`marker`';'", false),
        ("'Mcp-Param-a'|marker|';'", false),
        (r#""Mcp-Param-`marker`: $S""#, false),
        (r#""Mcp-Param-$marker: $S""#, false),
        ("'Mcp-Param-`marker`;'", true),
        (r"'Mcp-Param-a'\''`marker`'\'';'", true),
        (r#""Mcp-Session-Id: $S" -H 'marker;'"#, true),
    ] {
        let reproducer = format!("curl -si -m 10 http://127.0.0.1:1/mcp -H {header}");
        saved["findings"][0]["reproducer"] = reproducer.as_str().into();
        here.write("old.json", saved.to_string());
        for flags in ["", " --html -", " --markdown -", " --junit -"] {
            let shown = here.run(&format!("report old.json{flags}")).stdout;
            let is_withheld = shown.contains("not safe to paste");
            assert_eq!(
                (shown.contains("marker"), is_withheld),
                (is_safe, !is_safe),
                "{header}{flags}"
            );
        }
        assert!(Document::load(&here.path("old.json")).unwrap().to_json().contains("marker"));
    }
}

#[test]
fn a_password_in_a_saved_command_reaches_no_report_of_any_kind() {
    let here = Workspace::new();
    for kind in ["ab", "capacity", "check", "compare", "probe", "run", "scale"] {
        let command = r#""addresses": ["server 'Host=db;Pwd=zq7-old'", "#;
        here.write("old.json", first_release(kind).replace(r#""addresses": ["#, command));
        let shown = here.run("report old.json --html -").stdout;
        assert!(shown.contains("Pwd=$PASSWORD") && !shown.contains("zq7"), "{kind}");
    }
}
