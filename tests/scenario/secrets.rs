use base64::{Engine, prelude::BASE64_STANDARD};
use mcpvolley::{
    input::{Context, Secrets},
    scenario::Target,
};
use serde_json::json;

use crate::support::*;

const TOKEN: &str = "t0k/en\"+ 9f8e7d6c5b4a";

fn secrets() -> Secrets {
    let secrets = Secrets::default();
    secrets.clone().add("TOKEN", TOKEN);
    secrets
}

#[test]
fn a_secret_is_found_in_each_spelling() {
    let secrets = secrets();
    assert_eq!(secrets.redact(&format!("a{TOKEN}{TOKEN}b")), "a$TOKEN$TOKENb");
    assert_eq!(secrets.redact(&json!([TOKEN]).to_string()), r#"["$TOKEN"]"#);
    assert_eq!(secrets.redact("?k=t0k%2Fen%22%2B%209f8e7d6c5b4a"), "?k=$TOKEN");
    for prefix in ["", "a", "ab", "user:"] {
        let redacted =
            secrets.redact(&BASE64_STANDARD.encode(format!("{prefix}{TOKEN}!"))).into_owned();
        assert!(redacted.contains("$TOKEN") && redacted.len() <= 22, "{redacted}");
    }
    assert!(!format!("{secrets:?}").contains("9f8e"));
}

#[test]
fn an_excerpt_never_ends_in_part_of_a_secret() {
    let secrets = secrets();
    for padding in 270..310 {
        let excerpt =
            secrets.excerpt(&format!("{}{TOKEN}{}", "é".repeat(padding), "x".repeat(5000)));
        assert!(!excerpt.contains("t0") && excerpt.chars().count() == 301, "{excerpt}");
    }
    let long = "s3cr3t".repeat(400);
    secrets.add("LONG", &long);
    assert_eq!(secrets.excerpt(&format!("a{long}{long}")), "a$LONG…");
}

#[test]
fn plain_values_leave_other_text_alone() {
    let secrets = Secrets::default();
    for (name, value) in [
        ("PORT", "8080"),
        ("DEBUG", "true"),
        ("TOOL", "echo"),
        ("API_KEY", "x"),
        ("PASSWORD", "pass"),
    ] {
        secrets.add(name, value);
    }
    let text = "echo on 8080 passed: true, x";
    assert_eq!(secrets.redact(text), text);
    assert_eq!(secrets.redact("wrong: 'pass'"), "wrong: '$PASSWORD'");
}

#[test]
fn all_that_a_target_is_given_is_secret() {
    let http = [
        "--url",
        "http://me:hidden%401@127.0.0.1:1/mcp?key=hidden2",
        "-H",
        "Cookie: a=hidden3; b=hidden4",
        "-H",
        "X-Api-Key: hidden5",
    ];
    let stdio = [
        "--env",
        "DB=hidden1",
        "--",
        "server",
        "--token",
        "hidden2",
        "--api-key=hidden3",
        "pg://me:hidden4@db/x",
        "API_KEY=hidden5 run",
    ];
    for (flags, first) in [(&http[..], "hidden@1"), (&stdio, "hidden1")] {
        let plan =
            from_flags(&[&["--tool", "echo", "--args", r#"{"a":"hidden2"}"#], flags].concat())
                .unwrap();
        let redacted = plan
            .target
            .secrets
            .redact(&format!("{first} hidden2 hidden3 hidden4 hidden5"))
            .into_owned();
        assert!(!redacted.contains("hidden"), "{redacted}");
        assert!(!json!(plan.describe()).to_string().contains("hidden"));
    }
}

#[test]
fn a_command_gives_up_the_secrets_in_its_first_word_and_in_json_settings() {
    let words = [
        "API_KEY=first1234",
        "--config",
        r#"{"db": {"password": "nested5678"}, "name": "visible90"}"#,
    ];
    let target = Target::command(words).unwrap();
    assert_eq!(
        target.secrets.redact("first1234 nested5678 visible90"),
        "$API_KEY $PASSWORD visible90"
    );
}

/// Whether a target with these flags hides `value` when a server repeats it alone.
fn is_hidden(flags: &[&str], value: &str) -> bool {
    let secrets = from_flags(&[&["--tool", "echo"], flags].concat()).unwrap().target.secrets;
    secrets.redact(&format!("got {value} here")).starts_with("got $")
}

#[test]
fn a_name_tells_a_secret_argument_from_a_harmless_one() {
    let hides = |name: &str| {
        let arguments = json!({"a": [{name: "v4lue-1"}]}).to_string();
        is_hidden(&["--args", &arguments, "--url", URL], "v4lue-1")
    };
    let secret = "password api_key apiKey client_secret accessToken PGPASSWORD db.pwd x-auth pin \
                  secret_key_base stripe_key api_keys credentials";
    let harmless = "max_tokens token_count author keyword key sort_key pageToken monkey passenger \
                    key_points password_file token_url tokenizer secretary path compass";
    assert_eq!(secret.split(' ').find(|name| !hides(name)), None);
    assert_eq!(harmless.split(' ').find(|name| hides(name)), None);
}

#[test]
fn a_url_gives_up_its_tokens_and_keeps_its_words() {
    let hides = |segment: &str| is_hidden(&["--url", &format!("{URL}/{segment}/sse")], segment);
    let tokens =
        ["3f2b8c1e-9d4a-4b7e-8c55-0a1b2c3d4e5f", "sk-ak-Zx81kQm2Lp", "aGVsbG8gd29ybGQhIQ=="];
    let words = ["v1", "v1beta1", "2025-06-18", "my-weather-server-v2", "getWeatherForecast"];
    assert_eq!(tokens.into_iter().find(|token| !hides(token)), None);
    assert_eq!(words.into_iter().find(|word| hides(word)), None);
}

#[test]
fn a_command_gives_up_a_password_however_it_is_written() {
    for (word, password) in [
        ("Server=db;PWD=two words;Port=1", "two words"),
        ("Driver=x;Pwd={semi;colon}", "semi;colon"),
        ("host=db password=s3cr3t dbname=app", "s3cr3t"),
        ("--dsn-of=mysql://app:sl/ash@t@db:3306/app", "sl/ash@t"),
        ("redis://:p%40ss1@cache", "p@ss1"),
        ("jdbc:postgresql://db/app?user=a&password=s3cr3t&ssl=true", "s3cr3t"),
        ("-Ddb.password=s3cr3t", "s3cr3t"),
        ("curl -u al:s3cr3t x", "s3cr3t"),
        ("server --pin 482193", "482193"),
    ] {
        assert!(is_hidden(&["--", "server", word], password), "{word}");
    }
    for (word, harmless) in [
        ("server --max-tokens 4096", "4096"),
        ("PWD=/srv/app1", "/srv/app1"),
        ("ssh://git@host.example/repo", "git"),
        ("http://host.example:8080/users/a@b", "8080/users/a"),
    ] {
        assert!(!is_hidden(&["--", "server", word], harmless), "{word}");
    }
}

#[test]
fn a_short_header_value_is_hidden_and_a_standard_one_is_not() {
    let headers = ["X-Api-Key: ab", "X-Pin: 4821", "X-Tenant: acme", "Accept-Encoding: gzip"];
    let flags: Vec<_> = headers.into_iter().flat_map(|header| ["-H", header]).collect();
    let arguments = ["--tool", "echo", "--args", r#"{"tenant": "acme"}"#, "--url", URL];
    let plan = from_flags(&[&flags[..], &arguments].concat()).unwrap();
    assert_eq!(
        plan.target.secrets.redact("{'x-api-key': 'ab'} ab 4821 0.4821 acme gzip"),
        "{'x-api-key': '$X_API_KEY'} ab $X_PIN 0.4821 $X_TENANT gzip"
    );
    assert_eq!(plan.target.secrets.redact("ab"), "$X_API_KEY");
    assert_eq!(plan.describe()["calls"][0]["args"], json!({"tenant": "acme"}));
}

#[test]
fn a_secret_is_found_as_other_languages_escape_and_shorten_it() {
    let secrets = Secrets::default();
    secrets.add("P", "pä'ss&<w0rd> 😀-long-enough");
    for spelling in [
        r"p\u00e4'ss\u0026\u003cw0rd\u003e \ud83d\ude00-long-enough",
        r"p\\u00e4'ss&<w0rd> \\ud83d\\ude00-long-enough",
        r"p\xc3\xa4\'ss&<w0rd> \xf0\x9f\x98\x80-long-enough",
        "pä&#x27;ss&amp;&lt;w0rd&gt; 😀-long-enough",
        "p%c3%a4%27ss%26%3cw0rd%3e+%f0%9f%98%80-long-enough",
        "p%25C3%25A4'ss%2526<w0rd>%2520😀-long-enough",
        "Pä'SS&<W0RD> 😀-LONG-ENOUGH",
    ] {
        assert_eq!(secrets.redact(&format!("\\t%20[{spelling}]")), "\\t%20[$P]");
    }
    assert_eq!(secrets.redact("input_value='pä'ss&<w0...😀-long-enough'"), "input_value='$P...$P'");
    assert_eq!(secrets.redact("pä'ss&<w0\nrd> 😀-long-enough"), "$P\n$P");
}

#[test]
fn a_token_that_only_the_server_knows_is_hidden_by_its_name() {
    let secrets = Secrets::default();
    assert_eq!(
        secrets
            .excerpt(r#"in: {"access_token": "at-81f3c9", "text": "{\"apiKey\":\"k-77e0b1\"}"}"#),
        r#"in: {"access_token": "$ACCESS_TOKEN", "text": "{\"apiKey\":\"$APIKEY\"}"}"#
    );
    let harmless = r#"invalid token: expired-2 {"password": "is required", "max_tokens": 123456}"#;
    assert_eq!(secrets.excerpt(harmless), harmless);
}

#[test]
fn an_ordinary_word_is_hidden_only_where_it_may_be_the_secret() {
    let secrets = Secrets::default();
    secrets.add("PASSWORD", "server");
    let text = r#"the server said {"server": "server"} in server-info"#;
    let redacted = |context| secrets.redact_as(context, text);
    assert_eq!(redacted(Context::Name), text);
    assert_eq!(
        redacted(Context::Prose),
        r#"the server said {"server": "$PASSWORD"} in server-info"#
    );
    let everywhere = r#"the $PASSWORD said {"server": "$PASSWORD"} in server-info"#;
    assert_eq!(redacted(Context::Quote), everywhere);
    assert_eq!(secrets.redact(everywhere), everywhere);
}

#[test]
fn a_workload_is_described_without_its_secrets_and_otherwise_as_written() {
    let scenario = r#"
        vars.shared = "abcd"
        [[call]]
        tool = "admin"
        capture.token = "/structuredContent/token"
        [call.args]
        password = "admin"
        pin = 4821
        secret = "{{shared}}"
        api_key = "{{choice k1 k2}}"
        token = "Bearer t0ken-{{seq}}"
        auth = { type = "basic", value = "dXNlcjpwdw" }
        max_tokens = 4821
    "#;
    let described = json!(Folder::new().plan(scenario, &["--url", URL]).unwrap().describe());
    let arguments = json!({
        "password": "$PASSWORD",
        "pin": "$PIN|number",
        "secret": "{{shared}}",
        "api_key": "{{choice $API_KEY $API_KEY}}",
        "token": "Bearer $TOKEN{{seq}}",
        "auth": {"type": "basic", "value": "$AUTH"},
        "max_tokens": 4821,
    });
    let capture = json!({"token": "/structuredContent/token"});
    assert_eq!(
        described["calls"],
        json!([{"tool": "admin", "args": arguments, "capture": capture}])
    );
    assert_eq!(described["vars"], json!({"shared": "$SECRET"}));
}

#[test]
fn every_row_of_a_secret_column_is_hidden_and_no_other_column() {
    let rows: String = (0..5000).map(|n| format!("user{n},pw-{n}-x\n")).collect();
    let folder = Folder::new();
    folder.write("u.csv", format!("user,password\nal,hello\n{rows}"));
    let call = "args = { message = 'hello', a = '{{u.user}}', b = '{{u.password}}' }";
    let scenario = format!("data.u.file = 'u.csv'\n{ECHO}{call}");
    let plan = folder.plan(&scenario, &["--url", URL]).unwrap();
    let encoded = BASE64_STANDARD.encode("user17:pw-17-x");
    assert_eq!(
        plan.target.secrets.redact(&format!("user0 pw-0-x pw-4999-x pw-5000-x hello {encoded}")),
        "user0 $PASSWORD $PASSWORD pw-5000-x $PASSWORD dXNlcjE3O$PASSWORD="
    );
    assert_eq!(plan.describe()["calls"][0]["args"]["message"], "hello");

    let mistake =
        folder.plan(&scenario.replace("password}}", "password|number}}"), &["--url", URL]);
    assert!(mistake.unwrap_err().contains(r#"u.csv:2: the value in the column "password""#));

    folder.write("u.csv", "al,pw-0-x\n");
    let mistake = folder.plan(&scenario.replace("u.user", "seq"), &["--url", URL]).unwrap_err();
    assert!(mistake.contains("must name the columns") && !mistake.contains("pw-0"), "{mistake}");
    let mistake = folder.plan(&scenario, &["--url", URL]).unwrap_err();
    assert!(mistake.contains(r#"choose from "al""#) && !mistake.contains("pw-0"), "{mistake}");
}

#[test]
fn of_endless_issued_secrets_the_first_and_the_latest_are_remembered() {
    let secrets = Secrets::default();
    (0..300_001).for_each(|n| secrets.add_issued("token", &format!("t0ken{n:06}")));
    assert_eq!(
        secrets.redact("t0ken000000 t0ken150000 t0ken200000 t0ken300000"),
        "$TOKEN t0ken150000 $TOKEN $TOKEN"
    );
}

#[test]
fn no_text_around_a_secret_saves_it_or_causes_a_panic() {
    let pieces = [
        "\\",
        "\\u00e9",
        "\\ud83d",
        "%",
        "%c3",
        "&#",
        "&amp;",
        ";",
        "+",
        "é",
        "…",
        "...",
        "\n",
        "=",
        ":",
        "://",
        "@",
        "\"",
        "'",
        "{",
        "token",
        "Pwd",
        " ",
        "QUJD",
        "$",
        "é-s3cré",
        "t-long",
    ];
    let (secrets, mut rng) = (Secrets::default(), fastrand::Rng::with_seed(1));
    secrets.add("A", "é-s3crét-long");
    secrets.add_row("B", "row-s3cret");
    for _ in 0..2000 {
        let mut noise =
            || -> String { (0..rng.usize(..8)).map(|_| *rng.choice(&pieces).unwrap()).collect() };
        let text = format!("{}é-s3crét-long{} row-s3cret{}", noise(), noise(), noise());
        for redacted in [secrets.excerpt(&text), secrets.redact_error(&text).into_owned()] {
            assert!(!redacted.contains("s3crét-l") && !redacted.contains("s3cret"), "{text:?}");
        }
        Secrets::default().find_in_words(&[text]);
    }
}

#[test]
fn a_literal_is_hidden_even_if_it_looks_like_a_variable_or_a_placeholder() {
    for (key, written, sent) in [
        ("password", "$UMMER2024", "$UMMER2024"),
        ("password", "a{{{{UMMER2024", "a{{UMMER2024"),
        ("value", "Bearer xUMMER2024", "Bearer xUMMER2024"),
    ] {
        let arguments = json!({key: written, "note": "Bearer bonds"}).to_string();
        let plan = from_flags(&["--url", URL, "--tool", "any", "--args", &arguments]).unwrap();
        let shown = format!("{} {}", json!(plan.describe()), plan.target.secrets.redact(sent));
        assert!(!shown.contains("UMMER") && shown.contains("Bearer bonds"), "{shown}");
    }
}
