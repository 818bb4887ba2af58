//! Numbers are sent as they are written, or else refused.

use mcpvolley::{
    protocol::Raw,
    workload::{Script, Vars},
};

use crate::support::*;

const BIG: &str = "123456789012345678901234567890123456789012345";
const LONG: &str = "-0.12345678901234567890123456789";

/// The params and headers of a flow's first step, as text, since a `Value` would round them.
fn sent(script: &Script, flow: u64) -> (String, String) {
    let (mut vars, mut params, mut headers) = (Vars::default(), Vec::new(), Vec::new());
    let step = script.begin(flow, &mut vars).start;
    script.steps[step].render(&mut vars, &mut params, &mut headers);
    (String::from_utf8(params).unwrap(), String::from_utf8(headers).unwrap())
}

#[track_caller]
fn assert_sends(script: &Script, arguments: &str) {
    let params = sent(script, 0).0;
    assert_eq!(params.split_once(r#""arguments":"#).unwrap().1, arguments);
}

#[test]
fn every_source_of_arguments_keeps_every_digit() {
    let folder = Folder::new();
    for number in [BIG, LONG, "18446744073709551616", "9007199254740993.0", "1e400", "1e-400"] {
        let json = format!(r#"{{"n":[{number}]}}"#);
        let plan = from_flags(&["--url", URL, "--tool", "any", "--args", &json]).unwrap();
        assert_sends(&bind(&plan).unwrap(), &json);

        folder.write("d.csv", format!("n\n{number}"));
        folder.write("d.jsonl", format!(r#"{{"n":{number}}}"#));
        let files = "data.csv.file = 'd.csv'\ndata.lines.file = 'd.jsonl'";
        let quoted = |inside: &str| format!("{{ n = ['{{{{{inside}}}}}'] }}");
        for args in [
            format!("{{ n = [{number}] }}"),
            format!("'{json}'"),
            quoted(number),
            quoted(&format!("choice {number}")),
            quoted("v"),
            quoted("csv.n | number"),
            quoted("lines.n"),
        ] {
            let call = format!("vars.v = {number}\n[[call]]\ntool = 'any'\nargs = {args}");
            assert_sends(&folder.script(&format!("{files}\n{call}")).unwrap(), &json);
        }
    }
    let spelled = "[[call]]\ntool = 'any'\nargs = { n = +100_000_000_000_000_000_001, h = 0xff }";
    assert_sends(&script(spelled), r#"{"n":100000000000000000001,"h":255}"#);
}

#[test]
fn a_mirrored_header_has_the_digits_of_the_body() {
    let folder = Folder::new();
    folder.write("d.csv", format!("n\n{BIG}"));
    for size in [BIG, "'{{d.n}}'"] {
        let call = format!("[[call]]\ntool = 'regional'\nargs.page.size = {size}");
        let (params, headers) =
            sent(&folder.script(&format!("data.d.file = 'd.csv'\n{call}")).unwrap(), 0);
        assert!(params.contains(&format!(r#""size":{BIG}}}"#)), "{params}");
        assert!(headers.contains(&format!("Mcp-Param-Size: {BIG}\r\n")), "{headers}");
    }
}

#[test]
fn a_captured_number_keeps_every_digit() {
    let script = script(
        "[[flow]]\nstep = [\n\
         { tool = 'any', args = {}, capture.n = '/content/0/text/n', capture.m.regex = '(\\d+)' },\n\
         { tool = 'typed', args = { count = '{{m}}', price = '{{n}}' } }]",
    );
    let (mut flow, mut params) = (Flow::begin(&script, 0), Vec::new());
    flow.judge_text(&format!(r#"{{"m": {BIG}, "n": {LONG}}}"#)).unwrap();
    script.steps[1].render(&mut flow.vars, &mut params, &mut Vec::new());
    assert!(params.ends_with(format!(r#"{{"count":{BIG},"price":{LONG}}}"#).as_bytes()));
}

#[test]
fn workloads_differ_by_a_last_digit_and_ordinary_numbers_are_saved_as_numbers() {
    let described = |number: &str| {
        let json = format!(r#"{{"n": {number}}}"#);
        let plan = from_flags(&["--url", URL, "--tool", "any", "--args", &json]).unwrap();
        plan.describe()["calls"][0]["args"]["n"].clone()
    };
    assert_ne!(described(&format!("{BIG}1")), described(&format!("{BIG}2")));
    for number in ["1.10", "1e3", "0.30000000000000004", "18446744073709551615", "-0.0"] {
        assert!(described(number).is_number(), "{number}");
    }
}

#[test]
fn a_number_that_cannot_be_sent_is_refused_with_its_line() {
    for (line, message) in [
        ("args.n = inf", "s.toml:3: JSON has no inf or nan"),
        ("args.n = [-nan]", "s.toml:3: JSON has no inf or nan"),
        ("args.n = 0x1_0000_0000_0000_0000", "s.toml:3: write an integer of over 64 bits in"),
        (&format!("[client]\nextensions.x.n = {BIG}"), "s.toml:4: a capability cannot hold"),
    ] {
        assert_refused(Folder::new().script(&format!("{ECHO}{line}")), message);
    }
    script(&format!("{ECHO}weight = 0.33333333333333333333333"));
}

/// The prices that a file's rows are sent as. `settings` is a line for its `[data]` table.
fn prices(content: &str, settings: &str) -> Result<Vec<String>, String> {
    let folder = Folder::new();
    folder.write("d.csv", content);
    let call = "[[call]]\ntool = 'typed'\nargs.price = '{{d.price}}'";
    let script = folder.script(&format!("[data.d]\nfile = 'd.csv'\n{settings}\n{call}"))?;
    let price = |row| sent(&script, row).0.rsplit(':').next().unwrap().replace('}', "");
    Ok((0..content.lines().count() as u64 - 1).map(price).collect())
}

#[test]
fn a_point_that_may_separate_thousands_is_refused() {
    let message = "d.csv:3: \"1.500\" in the column \"price\" is ambiguous: it may be 1500 or 1.5; \
                   beside the file's name in [data], set decimal = ";
    for content in [
        "a;price\nx;3\nx;1.500",
        "a\tprice\nx\t3\nx\t1.500",
        "a,price\nx,3\nx,1.500",
        "price\n3\n1.500",
    ] {
        assert_refused(prices(content, ""), message);
    }
    assert_refused(prices("a;price\nx;-12.345", ""), "it may be -12345 or -12.345");
    for cell in ["1,5", "1,500", "1.234,5", "1.234.567"] {
        assert_refused(prices(&format!("a;price\nx;{cell}"), ""), "set decimal = ");
    }
}

#[test]
fn a_point_that_can_mean_only_decimals_is_sent() {
    for (delimiter, cells) in [
        (';', ["1.500", "2.25"]),
        (';', ["1.500", "0.125"]),
        (';', ["1234.567", "3"]),
        (',', ["1.500", "3.000"]),
        (',', ["2.125", "3"]),
    ] {
        let rows = cells.map(|cell| format!("\nx{delimiter}{cell}")).concat();
        assert_eq!(prices(&format!("a{delimiter}price{rows}"), "").unwrap(), cells);
    }
}

#[test]
fn the_decimal_mark_settles_what_points_and_commas_mean() {
    let comma = "decimal = ','";
    let german = "a;price\nx;1.500\nx;-1.234.567,89\nx;0,5\nx;1,5E+3";
    assert_eq!(prices(german, comma).unwrap(), ["1500", "-1234567.89", "0.5", "1.5E+3"]);
    let english = "a;price\nx;1.500\nx;1,234.5";
    assert_eq!(prices(english, "decimal = '.'").unwrap(), ["1.500", "1234.5"]);
    for cell in ["1.5", "1,234.5", "0.500"] {
        let message = format!("d.csv:2: \"{cell}\" in the column \"price\" is not a number with");
        assert_refused(prices(&format!("a;price\nx;{cell}"), comma), &message);
    }
}

#[test]
fn a_file_with_decimal_commas_is_read_and_quoted_as_it_is_written() {
    let comma = "decimal = ','";
    assert_eq!(prices("price\n1,5\n\"2,25\"", comma).unwrap(), ["1.5", "2.25"]);
    assert_eq!(prices("a,price\nx,\"1,5\"", comma).unwrap(), ["1.5"]);
    assert_refused(prices("price\n1,5", "decimal = ','\ndelimiter = ','"), "this row has 2");
    for cell in ["1 234,5", "007", "01,5"] {
        let message = format!(
            "\"{cell}\" in the column \"price\" must be a number, with a comma for decimals \
             and no spaces, units or leading zeros"
        );
        assert_refused(prices(&format!("a;price\nx;{cell}"), comma), &message);
    }
    assert_refused(prices("a;price\nx;007", ""), "with a point for decimals");

    let folder = Folder::new();
    folder.write("d.csv", "a;n\nx;1,5");
    let call = "[[call]]\ntool = 'typed'\nargs.count = '{{d.n}}'";
    let script = folder.script(&format!("[data.d]\nfile = 'd.csv'\n{comma}\n{call}"));
    assert_refused(script, r#""1,5" in the column "n" must be a whole number"#);
}

#[test]
fn an_answer_keeps_every_digit() {
    let script = script(&format!("{ECHO}[[answer]]\ncontent.n = {BIG}"));
    let form = Raw::parse(r#"{"requestedSchema": {"properties": {"n": {"type": "integer"}}}}"#);
    let mut answer = Vec::new();
    script.answers.answer("elicitation/create", form, &mut Vars::default(), &mut answer).unwrap();
    assert!(answer.ends_with(format!(r#"{{"n":{BIG}}}}}"#).as_bytes()));
}

#[test]
fn an_expectation_compares_every_digit_in_any_spelling() {
    for (wanted, found, is_equal) in [
        (BIG, BIG, true),
        (BIG, &format!("{BIG}.00"), true),
        (BIG, &BIG.replace("345", "346"), false),
        (BIG, &format!("\"{BIG}\""), false),
        ("18446744073709551616", "18446744073709551617", false),
        ("9007199254740993", "9007199254740992.0", false),
        ("100000000000000000000000", "1E+23", true),
        (LONG, "-0.12345678901234568", false),
        ("123456789012345.67", "123456789012345.68", false),
        ("0.1", "0.10000000000000001", true),
        ("0.1", "0.100000000000000001", false),
        ("0", "-0.0", true),
        ("1", "-1", false),
        ("{ a = [1, 'x'], b = true }", r#"{"b": true, "\u0061": [1.0, "\u0078"]}"#, true),
        ("{ a = [1] }", r#"{"a": [1, 1]}"#, false),
        ("{ a = 1 }", r#"{"b": 1}"#, false),
    ] {
        let script = script(&format!("{ECHO}expect.json.'/content/0/text/n' = {wanted}"));
        let judged = Flow::begin(&script, 0).judge_text(&format!(r#"{{"n": {found}}}"#));
        assert_eq!(judged.is_ok(), is_equal, "{wanted} against {found}");
    }
}

#[test]
fn check_and_fuzz_send_and_save_every_digit() {
    let arguments = format!(r#"{{"message":"hi","n":{BIG},"list":[{LONG}]}}"#);
    let server = ["--", "sh", "-c", r#"tee -a sent | "$0" serve --stdio --era modern"#, BINARY];
    for command in [&["check"][..], &["fuzz", "--seed", "1", "--cases", "200"]] {
        let (folder, tool) = (Folder::new(), ["--json", "--tool", "echo", "--args", &arguments]);
        let output = folder.execute(&[command, &tool, &server].concat());
        let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(result["named_tools"]["echo"]["n"], format!("{{{{{BIG}}}}}"));

        let sent = std::fs::read(folder.0.path().join("sent")).unwrap();
        let sent = String::from_utf8_lossy(&sent);
        assert!(sent.contains(&arguments), "{command:?}");
        assert!(!sent.contains("e+44") && !sent.contains("0.12345678901234568"), "{command:?}");
    }
}
