//! The scanner against `serde_json`, on random documents and on their near misses.

use fastrand::Rng;
use serde_json::Value;

use super::*;

const SCALARS: [&str; 14] = [
    "true",
    "false",
    "null",
    "0",
    "-0",
    "17",
    "-1.50",
    "2e+3",
    "1E-2",
    "1.0e10",
    r#""""#,
    r#""a""#,
    r#""\u0062\n""#,
    r#""a string of more than sixteen bytes""#,
];
const KEYS: [&str; 3] = [r#""a""#, r#""b""#, r#""\u0062""#];

fn document(random: &mut Rng, depth: usize) -> String {
    let space = |random: &mut Rng| ["", "", " ", "\r\n\t"][random.usize(..4)];
    let item = |random: &mut Rng| document(random, depth - 1);
    let member = |random: &mut Rng| {
        let key = KEYS[random.usize(..KEYS.len())];
        format!("{}{key}{}:{}", space(random), space(random), item(random))
    };
    let list = |random: &mut Rng, one: &dyn Fn(&mut Rng) -> String| {
        (0..random.usize(..4)).map(|_| one(random)).collect::<Vec<_>>().join(",") + space(random)
    };
    let value = match random.u8(..3) {
        0 if depth > 0 => format!("[{}]", list(random, &item)),
        1 if depth > 0 => format!("{{{}}}", list(random, &member)),
        _ => SCALARS[random.usize(..SCALARS.len())].to_owned(),
    };
    format!("{}{value}{}", space(random), space(random))
}

/// Skipping a value and visiting its parts are two paths, which must agree.
fn scan(text: &str) -> Result<Raw<'_>, Rule> {
    fn visit<'a>(scanner: &mut Scanner<'a>) -> Scan<Raw<'a>> {
        match scanner.peek() {
            Some(b'[') => scanner.array(|scanner| visit(scanner).map(drop)),
            _ => scanner.object(|scanner, _| visit(scanner).map(drop)),
        }
    }
    let skipped = Scanner::whole(text, Scanner::value);
    assert_eq!(skipped, Scanner::whole(text, visit), "{text}");
    skipped
}

fn parsed(raw: Raw<'_>) -> Value {
    serde_json::from_str(raw.text()).unwrap()
}

#[test]
fn it_passes_what_serde_json_parses_and_finds_the_same_parts() {
    let (mut random, mut verdicts) = (Rng::with_seed(1), [0; 2]);
    for _ in 0..10_000 {
        let mut text = document(&mut random, 3);
        if random.bool() {
            let at = random.usize(..text.len());
            let other = random.choice(*b"{}[]:,\"\\ -+.0e1x\x01").filter(|_| random.bool());
            text.replace_range(
                at..at + random.usize(..2),
                &String::from_iter(other.map(char::from)),
            );
        }
        let (ours, theirs) = (scan(&text).ok(), serde_json::from_str::<Value>(&text).ok());
        assert_eq!(ours.map(Raw::text), theirs.as_ref().map(|_| text.trim()), "{text}");
        assert_eq!(Raw::parse(&text), ours, "{text}");
        let mut items = Vec::new();
        let items = Raw::items(&text, |item| items.push(item)).then_some(items);
        let items = items.map(|items| items.into_iter().map(parsed).collect());
        assert_eq!(items.as_ref(), theirs.as_ref().and_then(Value::as_array), "{text}");
        let object = theirs.as_ref().and_then(Value::as_object);
        assert_eq!(
            Raw::pick(&text, ["b"]).map(|[b]| b.map(parsed)),
            object.map(|object| object.get("b").filter(|b| !b.is_null()).cloned()),
            "{text}"
        );
        verdicts[usize::from(ours.is_some())] += 1;
        let Some((raw, value)) = ours.zip(theirs) else { continue };

        assert_eq!((raw.is_object(), raw.as_f64()), (value.is_object(), value.as_f64()));
        assert_eq!(raw.as_str().as_deref(), value.as_str());
        let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
        assert_eq!(raw.is_string_or_integer(), value.is_string() || is_integer);
        assert_eq!(raw.get("b").map(parsed).as_ref(), value.get("b"));
        let mut members = Vec::new();
        raw.members_of_items("a", |member| members.push(parsed(member)));
        let items = value.as_array().into_iter().flatten();
        assert!(members.iter().eq(items.filter_map(|item| item.get("a"))), "{text}");
        let path: Vec<_> =
            (0..random.usize(..3)).map(|_| ["a", "b", "0", "1"][random.usize(..4)]).collect();
        let found =
            Raw::follow(&text, &path).filter(|(raw, rest)| rest.is_empty() || !raw.is_string());
        let pointer: String = path.iter().map(|step| format!("/{step}")).collect();
        assert_eq!(found.map(|(raw, _)| parsed(raw)).as_ref(), value.pointer(&pointer), "{text}");
    }
    assert!(verdicts.iter().all(|&count| count > 1_000), "{verdicts:?}");
}

#[test]
fn each_limit_has_its_rule() {
    let nested =
        |depth| r#"[{"a":"#.repeat(depth / 2) + ["0", "[]"][depth % 2] + &"}]".repeat(depth / 2);
    for (text, rule) in [
        (nested(MAX_DEPTH), None),
        (nested(MAX_DEPTH + 1), Some(Rule::JsonDepth)),
        ("9".repeat(308), None),
        ("9".repeat(309), Some(Rule::JsonValue)),
        ("[1e999, 1e1]".to_owned(), Some(Rule::JsonValue)),
        (r#""\ud800 \u0041""#.to_owned(), Some(Rule::JsonValue)),
        ("[1e999".to_owned(), Some(Rule::JsonSyntax)),
        ("1 2".to_owned(), Some(Rule::JsonSyntax)),
    ] {
        assert_eq!(scan(&text).err(), rule, "{text}");
    }
}

#[test]
fn the_parts_around_a_value_past_the_limit_of_depth_are_found() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let text = format!(r#"{{"a": {deep}, "b": 1}}"#);
    assert_eq!(Raw::pick(&text, ["a", "b"]), Some([Some(Raw(&deep)), Some(Raw("1"))]));
    assert_eq!(Raw::pick(&text.replacen(']', "", 1), ["b"]), None);
}
