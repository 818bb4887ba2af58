use crate::support::*;

#[test]
fn a_mistake_in_a_scenario_is_named_with_its_line() {
    let flow = "[[flow]]\n[[flow.step]]\ntool = 'any'\n";
    for (scenario, message) in [
        (
            "[load]\nconcurency = 1".into(),
            "2: unknown key \"concurency\"; did you mean \"concurrency\"?",
        ),
        ("\nwarmup = '1s'".into(), "2: the key \"warmup\" belongs under [load]"),
        ("[call]\ntool = 'echo'".into(), "1: expected a list here"),
        ("name = “a”".into(), "typographic"),
        ("[load]\n\nrate = 0".into(), "3: rate must be from"),
        ("[load]\nduration = 10".into(), "2: \"10\" is not a time with a unit"),
        (
            "[load]\narrivals = 'poison'".into(),
            "2: unknown value \"poison\"; did you mean \"poisson\"?",
        ),
        ("[load]\nrate = 1\nconcurrency = 1".into(), "1: give only one of"),
        (
            "load.stages = [\n{ duration = '1s', rate = 1 },\n{ duration = '1s' }]".into(),
            "3: give every stage",
        ),
        (
            format!("load.thresholds = ['p99{{ecko}}<1s']\n{ECHO}"),
            "1: the threshold p99{ecko}<1s names no call; did you mean \"echo\"?",
        ),
        (
            format!("[target.headers]\nA = '${{MCPVOLLEY_UNSET}}'\n{ECHO}"),
            "2: the environment variable MCPVOLLEY_UNSET is not set",
        ),
        (
            format!("{ECHO}[[call]]\ntool = 'ecoh'"),
            "4: the server has no tool \"ecoh\"; did you mean \"echo\"?",
        ),
        (
            "[[call]]\ntool = 'misannotated'".into(),
            "1: the tool \"misannotated\" cannot be called over HTTP",
        ),
        (format!("{ECHO}prompt = 'p'"), "1: a call needs exactly one of"),
        (format!("{ECHO}weight = -1"), "3: weight must be from 0"),
        (format!("{ECHO}weight = 0"), "nothing to call"),
        (format!("{ECHO}name = 'a'\n{ECHO}name = 'a'"), "6: another call is already named \"a\""),
        (
            format!("{ECHO}[call.args]\na = 1\nb = '{{{{uid}}}}'"),
            "5: unknown placeholder {{uid}}; did you mean \"uuid\"?",
        ),
        (format!("{ECHO}args.a = '{{{{int 5 1}}}}'"), "3: {{int 5 1}} should be like"),
        (format!("{ECHO}args.a = '{{{{string 9999MB}}}}'"), "at most 64MiB"),
        (format!("{ECHO}args.a = '{{{{seq'"), "3: a {{ has no closing }}"),
        (format!("{ECHO}args = [1]"), "3: the arguments must be an object"),
        (format!("{ECHO}expect.text = '{{{{args.mesage}}}}'"), "3: {{args.mesage}} is not written"),
        (format!("{ECHO}expect.regex = '('"), "3: invalid regular expression: unclosed group"),
        (format!("{ECHO}capture.id = 'id'"), "3: \"id\" is not a JSON pointer"),
        (format!("{ECHO}capture.seq = '/a'"), "3: {{seq}} already has a meaning"),
        (format!("{ECHO}cancel = {{ share = 10, after = '1s' }}"), "3: share must be from 0 to 1"),
        (
            format!("{flow}capture.id = '/a'\n{flow}args.a = '{{{{id}}}}'"),
            "8: unknown placeholder {{id}}",
        ),
        (format!("{flow}weight = 2"), "4: a weight belongs to the flow"),
        (format!("{ECHO}[[answer]]\ntext = 'a'"), "4: text needs to = \"sampling\""),
        (
            format!("{ECHO}[[fault]]\nat = '1m'\naction = 'kill'"),
            "3: this fault comes after the end",
        ),
        (format!("data.d.file = 'absent.csv'\n{ECHO}"), "1: cannot read"),
    ] {
        let scenario: String = scenario;
        let place = if message.starts_with(char::is_numeric) { "s.toml:" } else { "" };
        assert_refused(Folder::new().script(&scenario), &format!("{place}{message}"));
    }
}

#[test]
fn a_mistake_in_a_flag_gets_one_message_that_shows_no_secret() {
    for (flags, message) in [
        (&["--rate", "0"][..], "rate must be from"),
        (&["--rate", "NaN"], "rate must be from"),
        (&["--rate", "-5"], "rate must be from"),
        (&["--concurrency", "99999999999"], "concurrency must be from 1 to 1000000"),
        (&["--rate", "1", "--concurrency", "1"], "cannot be used with"),
        (&["--duration", "0s"], "above zero"),
        (&["--duration", "5M"], "write minutes as m"),
        (&["--timeout", "999y"], "limit of a year"),
        (&["--calls", "0"], "calls must be from 1"),
        (&["--threads", "0"], "threads must be from 1"),
        (&["--arrivals", "poisson"], "arrivals need a rate"),
        (&["--shard", "4/4"], "I from 0 to N-1"),
        (&["--start-at", "2027-01-01 09:00"], "with a zone"),
        (&["--protocol", "2026-01-01"], "is not an MCP revision"),
        (&["--tool", "echo"], "\"echo\" is given twice"),
        (&["--args", "{message: 1}"], "not valid JSON"),
        (&["--args", "[]"], "must be a JSON object"),
        (&["--args", "{}", "--args", "{}"], "given twice"),
        (&["--url", "localhost:8080/mcp"], "must start with http://"),
        (&["--url", "ws://me:hidden@localhost"], "not \"ws\""),
        (&["--url", "http://me:hidden@localhost:99999/?k=hidden"], "invalid port"),
        (&["--url", "http://me:hidden@localhost"], "the same credentials"),
        (&["-H", "A: hidden\r\nB: 1"], "line break"),
        (&["-H", "Authorization Bearer hidden"], "no colon"),
        (&["-H", "Authorization Basic hidden:1"], "may hold only"),
        (&["-H", "Content-Length: 1"], "cannot be given"),
        (&["-H", "Authorization: hidden", "--bearer-env", "CARGO_PKG_NAME"], "only one of"),
        (&["--bearer-env", "hidden.token"], "name of an environment variable"),
        (&["--oauth-client-id", "a"], "needs both"),
        (&["--ca", "absent.pem"], "cannot read absent.pem"),
        (&["--", "server"], "in only one way"),
    ] {
        let result = from_flags(&[&["--url", URL, "--tool", "echo"], flags].concat());
        assert!(!format!("{:?}", result.as_ref().err()).contains("hidden"), "{flags:?}");
        assert_refused(result, message);
    }
    assert_refused(from_flags(&["--tool", "echo"]), "name a server");
    assert_refused(from_flags(&["--url", URL]), "nothing to call");
}

#[test]
fn a_flags_mistake_is_not_blamed_on_the_line_that_it_overrides() {
    let scenario = format!("load.rate = 5\n{ECHO}");
    let message = Folder::new().plan(&scenario, &["--url", URL, "--rate", "0"]).unwrap_err();
    assert!(message.starts_with("rate must be"), "{message}");
}
