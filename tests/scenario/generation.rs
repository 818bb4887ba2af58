use mcpvolley::{
    json_schema::{Generator, generate},
    protocol::Tool,
};
use serde_json::{Map, Value, json};

#[track_caller]
fn assert_generates(schema: Value) {
    let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    let generator = Generator::new(&schema);
    for seed in 0..20 {
        let value = generator.value(seed).unwrap_or_else(|error| panic!("{schema}: {error}"));
        assert!(validator.is_valid(&value), "{value} is not valid for {schema}");
    }
    assert_eq!(generator.value(3).unwrap(), generate(&schema, 3).unwrap());
}

#[test]
fn numbers_keep_their_bounds() {
    for schema in [
        json!({"type": "integer", "exclusiveMinimum": 10, "exclusiveMaximum": 12}),
        json!({"type": "integer", "maximum": -1000, "multipleOf": 7}),
        json!({"type": "integer", "minimum": -9007199254740991i64, "maximum": 9007199254740991i64}),
        json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
        json!({"type": "number", "minimum": 0.25, "maximum": 0.25}),
        json!({"type": "number", "minimum": 1, "multipleOf": 0.01}),
        json!({"type": "integer", "minimum": 5, "default": 0}),
        json!({"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer", "minimum": 0, "maximum": 1, "exclusiveMaximum": true}),
    ] {
        assert_generates(schema);
    }
    let delay = json!({"type": "integer", "minimum": 0, "maximum": 60000});
    assert!((0..50).all(|seed| generate(&delay, seed).unwrap().as_u64().unwrap() <= 10));
}

#[test]
fn strings_keep_their_format_pattern_and_length() {
    let formats = "date-time date time duration email hostname ipv4 ipv6 uri uri-reference uuid json-pointer regex";
    for format in formats.split(' ') {
        assert_generates(json!({"type": "string", "format": format}));
    }
    for pattern in [
        r"^[A-Z]{2}-\d{4,6}$",
        r"^(feat|fix)\/[\w.-]+$",
        r"^\+?[1-9]\d{1,14}$",
        r"^#(?:[0-9a-fA-F]{3}){1,2}$",
        r"^[^/\s]+/[^/\s]+\.json$",
        r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$",
    ] {
        assert_generates(json!({"type": "string", "pattern": pattern}));
    }
    assert_generates(
        json!({"type": "string", "pattern": "^[a-f]+$", "minLength": 40, "maxLength": 40}),
    );
    assert_generates(json!({"type": "string", "pattern": "^sk_", "minLength": 20}));
    assert_generates(json!({"type": "string", "maxLength": 2}));
}

#[test]
fn structures_follow_references_and_combinators() {
    let pet = |kind: &str| json!({"properties": {"kind": {"const": kind}, kind: {"type": "integer"}}, "required": ["kind", kind]});
    for schema in [
        json!({"$defs": {"a b": {"enum": [1, 2]}}, "properties": {"a": {"$ref": "#/$defs/a%20b"}}, "required": ["a"]}),
        json!({"type": "object", "oneOf": [pet("cat"), pet("dog")]}),
        json!({"allOf": [pet("cat"), {"properties": {"cat": {"minimum": 50}}}, {"required": ["other"]}]}),
        json!({"anyOf": [{"type": "null"}, {"type": "string", "format": "date"}], "default": null}),
        json!({"type": ["null", "array"], "items": {"enum": ["a", "b", "c"]}, "minItems": 3, "uniqueItems": true}),
        json!({"type": "array", "prefixItems": [{"type": "integer"}, {"type": "boolean"}], "items": false}),
        json!({"type": "array", "items": {"type": "integer"}, "contains": {"minimum": 100}}),
        json!({"type": "object", "minProperties": 2, "additionalProperties": {"type": "number"}}),
        json!({"type": "object", "minProperties": 1, "patternProperties": {"^x-\\d$": {"const": 1}}, "additionalProperties": false}),
        json!({"required": ["a"], "dependentRequired": {"a": ["b"]}, "if": {"required": ["a"]}, "then": {"required": ["c"]}}),
        json!({"type": "string", "enum": ["a", "b"], "not": {"const": "a"}}),
        json!({"properties": {"children": {"type": "array", "items": {"$ref": "#"}}}, "required": ["children"]}),
        json!({"properties": {"next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}, "required": ["next"]}),
        mcpvolley::scenario::schema(),
    ] {
        assert_generates(schema);
    }
}

#[test]
fn impossible_and_exploding_schemas_are_refused() {
    let doubling = |keyword: &str| {
        let level = |n: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
            let both = json!({"properties": {"a": next, "b": next}, "required": ["a", "b"]});
            (n.to_string(), if keyword == "allOf" { json!({"allOf": [next, next]}) } else { both })
        };
        json!({"$ref": "#/$defs/0", "$defs": (0..60).map(level).collect::<Map<_, _>>()})
    };
    for schema in [
        json!({"type": "integer", "minimum": 2, "maximum": 1}),
        json!({"type": "string", "minLength": 1_000_000_000}),
        json!({"type": "string", "pattern": "^((a{1000}){1000}){1000}$"}),
        json!({"type": "array", "minItems": 1_000_000_000}),
        json!({"properties": {"next": {"$ref": "#"}}, "required": ["next"]}),
        doubling("properties"),
    ] {
        assert!(generate(&schema, 1).is_err(), "{schema}");
    }
    // These constrain nothing, and only have to end.
    assert!(generate(&doubling("allOf"), 1).is_ok());
    assert!(generate(&json!({"$ref": "#"}), 1).is_ok());
}

/// The generated value of a tool's one argument.
fn argument(name: &str, property: Value, manual: &str, read_only: bool) -> Value {
    let tool = Tool {
        description: Some(manual.into()),
        input_schema: json!({"properties": {name: property}, "required": [name]}),
        annotations: json!({"readOnlyHint": read_only}),
        ..Tool::default()
    };
    Generator::for_tool(&tool).value(1).unwrap()[name].take()
}

fn described(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

#[test]
fn a_read_only_tool_gets_the_strings_that_its_words_suggest() {
    for (name, description, wanted) in [
        ("a", "The user's zone (e.g., 'Asia/Tokyo', 'UTC'). Use 'local' if none.", "Asia/Tokyo"),
        ("a", r#"One of: "open", "closed""#, "open"),
        ("a", "A filter such as `is:open label:bug`", "is:open label:bug"),
        ("a", "Two letters (e.g. CA, NY)", "CA"),
        ("a", "A place, for example San Francisco. Case is ignored.", "San Francisco"),
        ("a", "In 24-hour format (HH:MM)", "12:01"),
        ("date", "As dd/mm/yyyy", "15/01/2026"),
        ("since", "An ISO 8601 instant", "2026-01-15T12:00:00Z"),
        ("sourceTimeZone", "", "UTC"),
        ("start_date", "", "2026-01-15"),
        ("repo_path", "Where to look, e.g. the folder that you work in", "."),
    ] {
        assert_eq!(argument(name, described(description), "", true), wanted, "{description}");
    }
    let docstring =
        "Gets alerts.\n\nArgs:\n    states: Many (e.g. TX)\n    state (str): Code (e.g. CA)";
    assert_eq!(argument("state", json!({"type": "string"}), docstring, true), "CA");
    let list = json!({"type": "array", "items": {"type": "string"}, "description": "E.g. ['bug']"});
    assert_eq!(argument("labels", list, "", true), json!(["bug"]));
}

#[test]
fn a_guess_gives_way_to_the_schema_and_never_names_what_could_be_harmed() {
    let random = argument("a", described(""), "", true);
    for (name, description, read_only) in [
        ("path", "What to delete, e.g. 'src'", false),
        ("page", "E.g. 'https://wiki.invalid/a'", true),
        ("server", "For example db.invalid", true),
        ("server", "Such as '198.51.100.7'", true),
        ("update", "Looks like the user's last one", true),
    ] {
        assert_eq!(argument(name, described(description), "", read_only), random, "{description}");
    }
    let text = |property| argument("timezone", property, "", true).as_str().unwrap().to_owned();
    assert_eq!(text(json!({"description": "E.g. 'a'", "default": "b"})), "b");
    assert_eq!(text(json!({"description": "E.g. 'a'", "enum": ["c"]})), "c");
    assert!(text(json!({"description": "E.g. 'a'", "pattern": "^[+]0[0-9]$"})).starts_with("+0"));
    assert_eq!(argument("host", described("E.g. 'localhost'"), "", true), "host.example");
}
