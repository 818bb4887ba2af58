use serde_json::{Value, json};

use crate::support::*;

const CALL: &str = "[[call]]\ntool = 'typed'\nargs = { zip = '{{d.zip}}', count = '{{d.count}}', paid = '{{d.paid}}' }";

/// The arguments of three flows, and the description that results are compared by.
fn run(name: &str, content: impl AsRef<[u8]>) -> Result<(Vec<Value>, Value), String> {
    let folder = Folder::new();
    folder.write(name, content);
    let plan = folder.plan(&format!("data.d.file = '{name}'\n{CALL}"), &["--url", URL])?;
    Ok((arguments(&bind(&plan)?, 3), plan.describe().into()))
}

fn expected() -> Vec<Value> {
    let first = json!({"zip": "00123", "count": 1, "paid": true});
    vec![first.clone(), json!({"zip": "é, \"x\"", "count": 20, "paid": false}), first]
}

#[test]
fn a_csv_file_gives_the_same_run_however_it_was_saved() {
    let clean = "zip,count,paid\n00123,1,true\n\"é, \"\"x\"\"\",20,false\n";
    let reference = run("d.csv", clean).unwrap();
    assert_eq!(reference.0, expected());
    let with =
        |delimiter: &str| clean.replace(", ", "~").replace(',', delimiter).replace('~', ", ");
    for variant in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.trim_end().into(),
        with(";"),
        with("\t"),
        format!("sep=;\n{}", with(";")),
        format!("Orders, January\nzip\n\n{clean}"),
        format!("Orders;;\n;;\n{}", with(";")),
        clean.replace('\n', "\n\n,,\n"),
        clean.replace('\n', ",,\n"),
        clean.replace("zip,count", " Zip , COUNT").replace(",1,", ", 1 ,"),
        clean.replace("true\n", "true\nzip,count,paid\n"),
    ] {
        assert_eq!(run("d.csv", &variant).as_ref(), Ok(&reference), "{variant:?}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(run("d.csv", utf16).unwrap(), reference);
    assert_eq!(
        run("d.csv", clean.replace("true", "TRUE").replace("20", "20.0")).unwrap().0,
        expected()
    );
    assert_ne!(run("d.csv", clean.replace("20", "21")).unwrap().1, reference.1);
}

#[test]
fn a_doubtful_csv_file_is_refused_with_its_line() {
    for (content, message) in [
        (
            &b"zip,count,paid\r\n\r\n1,2,true\r\n1,\"1,5\",true"[..],
            "d.csv:4: \"1,5\" in the column \"count\"",
        ),
        (
            b"zip;count;paid\n1;1.000;true",
            "d.csv:2: \"1.000\" in the column \"count\" is ambiguous",
        ),
        (b"zip,count,paid\n1,2,yes", "must be true or false"),
        (
            b"zip,count,paid\n1,2,true\nTotal\n",
            "d.csv:3: the header has 3 cells, and this row has 1",
        ),
        (b"zip,count,paid\na,b,2,true\n", "d.csv:2: the header has 3 cells, and this row has 4"),
        (b"count,paid,zip\n1,true,\"a\n2,true,b\n", "d.csv:2: a quote opens here"),
        (b"zip,count,paid\n\xe9,2,true", "d.csv:2: this is not UTF-8"),
        (b"zipcode,count,paid\n1,2,true", "did you mean \"zipcode\"?"),
        (b"zip,count,paid,zip\n1,2,true,3", "two columns named \"zip\""),
        (
            b"zip,count,paid,note\n1,2,true,\nTotal,2,true,\n",
            "d.csv:3: the last row looks like a total",
        ),
        (b"```csv\nzip,count,paid\n", "d.csv:1: remove the Markdown fence"),
        (b"zip,count,paid\n", "no rows"),
        (b"", "is empty"),
    ] {
        assert_refused(run("d.csv", content), message);
    }
}

#[test]
fn json_lines_keep_their_types() {
    let rows = expected();
    let clean = format!("{}\n{}\n", rows[0], rows[1]);
    for variant in [
        clean.clone(),
        clean.replace("20", "\"20\""),
        format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n\r\n")),
    ] {
        assert_eq!(run("d.jsonl", variant).unwrap().0, rows);
    }
    assert_refused(
        run("d.jsonl", format!("{clean}{{\"zip\": 1,}}")),
        "d.jsonl:3: each line must be JSON",
    );
    assert_refused(
        run("d.jsonl", format!("{clean}\n{{\"Zip\": 1}}")),
        "d.jsonl:4: this row has no \"zip\"",
    );
    assert_refused(run("d.json", json!(rows).to_string()), "one object on each line");
}

#[test]
fn a_flow_takes_one_whole_row_by_its_number_or_at_random() {
    let folder = Folder::new();
    let rows: String = (0..100).map(|n| format!("{n},{n},true\n")).collect();
    folder.write("d.csv", format!("zip,count,paid\n{rows}"));
    let rows = |order: &str| -> Vec<u64> {
        let scenario = format!("data.d = {{ file = 'd.csv', order = '{order}' }}\n{CALL}");
        let all = arguments(&folder.script(&scenario).unwrap(), 2000);
        assert!(all.iter().all(|row| row["zip"].as_str() == Some(&row["count"].to_string())));
        all.iter().map(|row| row["count"].as_u64().unwrap()).collect()
    };
    assert!(rows("sequential").into_iter().eq((0..2000).map(|n| n % 100)));
    let random = rows("random");
    assert!(!random[..100].is_sorted() && (0..100).all(|row| random.contains(&row)));
}
