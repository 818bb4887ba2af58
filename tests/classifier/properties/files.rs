//! The files that users write and keep.

use mcpvolley::{
    protocol::Tool,
    report,
    result::Document,
    scenario::{Flags, Plan},
    workload::Vars,
};
use serde_json::{Value, json};

/// A scenario gives an error that says something, or a plan whose requests are JSON on one line.
/// A byte order mark and CRLF change nothing.
pub fn scenario(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    // An input must not get to read files outside its own folder.
    let names_a_file = |line: &str| {
        ["file", "config", "ca ", "ca=", "cert", "key"].iter().any(|key| line.contains(key))
    };
    if text.lines().any(|line| names_a_file(line) && line.contains(['/', '\\'])) {
        return;
    }
    let folder = tempfile::tempdir().expect("a temporary folder");
    let plan = |bytes: &[u8]| {
        let path = folder.path().join("scenario.toml");
        std::fs::write(&path, bytes).expect("a temporary file");
        std::fs::write(folder.path().join("rows.csv"), "name,age\nAda,36\n")
            .expect("a temporary file");
        Plan::new(Some(&path), Flags::default())
    };
    let plain = match plan(data) {
        Ok(plan) => plan,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    if str::from_utf8(data).is_ok() && !text.contains(['\r', '\u{feff}']) {
        let windows = plan(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes());
        assert_eq!(windows.expect("the same scenario").describe(), plain.describe());
    }
    let properties =
        json!({"message": {"type": "string", "x-mcp-header": "M"}, "n": {"type": "integer"}});
    let input_schema = json!({"type": "object", "properties": properties});
    let echo = Tool { name: "echo".into(), input_schema, ..Tool::default() };
    let Ok(script) = plain.workload.bind(&[echo], true, 1) else { return };
    let mut vars = Vars::default();
    let first = script.begin(0, &mut vars).start;
    let (mut params, mut headers) = (vec![b'{'], Vec::new());
    script.steps[first].render(&mut vars, &mut params, &mut headers);
    params.push(b'}');
    assert!(!params.contains(&b'\n'));
    serde_json::from_slice::<Value>(&params).expect("params are JSON");
}

/// A result that loads can be shown, and loads the same once saved again.
pub fn result(data: &[u8]) {
    for document in Document::parse_all(&String::from_utf8_lossy(data)).unwrap_or_default() {
        let saved = document.to_json();
        let again = Document::parse_all(&saved).expect("what was saved loads");
        assert_eq!(again.iter().map(Document::to_json).collect::<Vec<_>>(), [saved]);
        assert!(!report::terminal(&document).contains('\x1b'));
    }
}
