//! Small, ordinary values that are valid for a schema.

use fastrand::Rng;
use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::{
    compile,
    guess::guess,
    kinds,
    merge::{flatten, size},
    number::number,
    resolve, text,
};
use crate::{
    input::error::{Result, refuse},
    protocol::{Tool, negotiate::strings},
};

const ATTEMPTS: u64 = 24;
/// The most schema and output that one attempt handles, counted in JSON values.
const BUDGET: usize = 50_000;
/// What reading a description takes from the budget.
const GUESS_COST: usize = 16;
/// From here on, values are as small as the schema allows.
const SHALLOW_DEPTH: usize = 5;
const MAX_DEPTH: usize = 24;

/// A value that is valid for `schema`, and the same for the same seed. See [`Generator`].
pub fn generate(schema: &Value, seed: u64) -> Result<Value> {
    Generator::new(schema).value(seed)
}

/// Makes values for one schema. An object gets its required properties. A value is its schema's
/// `const`, `default`, first example or first `enum` value, or else `true`, or a small random one.
///
/// Each value is validated, unless the schema is recursive, huge or refers outside itself.
pub struct Generator<'a> {
    schema: &'a Value,
    validator: Option<Validator>,
    manual: Option<&'a str>,
}

impl<'a> Generator<'a> {
    pub fn new(schema: &'a Value) -> Self {
        Self { schema, validator: compile(schema, true).ok(), manual: None }
    }

    /// Makes a tool's arguments. Strings are guessed from names and descriptions only for a
    /// read-only tool: a guess names something real, which another tool might change.
    pub fn for_tool(tool: &'a Tool) -> Self {
        let manual = tool.is_read_only().then(|| tool.description.as_deref().unwrap_or_default());
        Self { manual, ..Self::new(&tool.input_schema) }
    }

    pub fn value(&self, seed: u64) -> Result<Value> {
        let (mut rng, mut why) = (Rng::with_seed(seed), String::new());
        for attempt in 0..ATTEMPTS {
            let mut draft =
                Draft { manual: self.manual, ..Draft::new(self.schema, rng.fork(), attempt) };
            let value = draft.value(self.schema, 0);
            let invalid = self.validator.as_ref().and_then(|check| check.validate(&value).err());
            why = match invalid {
                _ if draft.is_spent() => "it asks for a value that is too large or endless".into(),
                Some(error) => {
                    format!("{} at {:?}", error.masked(), error.instance_path().as_str())
                }
                None => return Ok(value),
            };
        }
        let why: String = why.chars().take(200).flat_map(char::escape_debug).collect();
        refuse!("no valid value was found for the schema: {}", why.replace("\\\"", "\""))
    }
}

/// One attempt at a value. Later attempts stray further from the obvious choices.
pub struct Draft<'a> {
    root: &'a Value,
    rng: Rng,
    adventurous: bool,
    budget: usize,
    /// The tool's description, if strings may be guessed.
    manual: Option<&'a str>,
    /// For the strings of the property that is being made.
    guess: Option<String>,
}

impl<'a> Draft<'a> {
    pub fn new(root: &'a Value, rng: Rng, attempt: u64) -> Self {
        Self { root, rng, adventurous: attempt > 0, budget: BUDGET, manual: None, guess: None }
    }

    pub fn value(&mut self, schema: &Value, depth: usize) -> Value {
        self.budget = if depth > MAX_DEPTH { 0 } else { self.budget.saturating_sub(1) };
        let shallow = depth >= SHALLOW_DEPTH;
        let schema = flatten(schema, self.root, shallow, &mut self.rng, &mut self.budget);
        if let Some(value) = self.suggested(&schema) {
            return value.clone();
        }
        let value = match self.kind(&schema) {
            "object" => return self.object(&schema, depth),
            "array" => return self.array(&schema, depth),
            "boolean" => Value::Bool(!self.strays()),
            "integer" => number(&schema, true, &mut self.rng),
            "number" => number(&schema, false, &mut self.rng),
            "null" => Value::Null,
            _ => Value::String(match self.guess.clone() {
                Some(guess) if schema.get("format").is_none() && !self.strays() => guess,
                _ => self.string(&schema),
            }),
        };
        self.budget = self.budget.saturating_sub(size(&value));
        value
    }

    /// Whether the schema asked for more than the limits allow, so that the values are not valid.
    pub fn is_spent(&self) -> bool {
        self.budget == 0
    }

    fn string(&mut self, schema: &Value) -> String {
        text::string(schema, &mut self.rng, &mut self.budget)
    }

    fn strays(&mut self) -> bool {
        self.adventurous && self.rng.bool()
    }

    fn suggested<'s>(&mut self, schema: &'s Value) -> Option<&'s Value> {
        let options = schema["enum"].as_array();
        let hint = [&schema["default"], &schema["examples"][0]].into_iter().find(|v| !v.is_null());
        match schema.get("const") {
            Some(value) => Some(value),
            None if self.strays() => self.rng.choice(options?),
            None => hint.or_else(|| options?.first()),
        }
    }

    fn kind<'s>(&mut self, schema: &'s Value) -> &'s str {
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
        match kinds(schema)[..] {
            [] if has(&["type"]) => "null",
            [] if has(&["properties", "required"]) => "object",
            [] if has(&["items", "prefixItems", "minItems"]) => "array",
            [] if has(&["minimum", "maximum", "multipleOf"]) => "number",
            [] => "string",
            ref named if self.strays() => named[self.rng.usize(..named.len())],
            [first, ..] => first,
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let mut wanted = strings(&schema["required"]);
        for dependencies in [&schema["dependentRequired"], &schema["dependencies"]] {
            let more: Vec<_> =
                wanted.iter().flat_map(|name| strings(&dependencies[name])).collect();
            wanted.extend(more.into_iter().take(self.budget));
        }
        let (mut wanted, mut object) = (wanted.into_iter(), Map::new());
        let mut optional =
            schema["properties"].as_object().into_iter().flat_map(Map::keys).cloned();
        let patterned = schema["patternProperties"].as_object().and_then(|map| map.iter().next());
        while self.budget > 0 {
            let too_few = (object.len() as u64) < schema["minProperties"].as_u64().unwrap_or(0);
            let name = match (wanted.next(), patterned) {
                (Some(name), _) => name,
                _ if !too_few => break,
                _ if let Some(name) = optional.next() => name,
                (_, Some((pattern, _))) => self.string(&json!({"pattern": pattern})),
                _ => self.string(&schema["propertyNames"]),
            };
            let declared = schema["properties"].get(&name).or(patterned.map(|(_, schema)| schema));
            let declared = declared.unwrap_or(&schema["additionalProperties"]);
            let description = [declared, resolve(declared, self.root)]
                .into_iter()
                .find_map(|schema| schema["description"].as_str());
            self.guess = self.manual.and_then(|manual| guess(&name, description, manual));
            self.budget = self.budget.saturating_sub(self.manual.map_or(0, |_| GUESS_COST));
            object.insert(name, self.value(declared, depth + 1));
        }
        self.guess = None;
        Value::Object(object)
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        let tuple = schema["prefixItems"].as_array().or(schema["items"].as_array());
        let usual = tuple.map_or(u64::from(depth < SHALLOW_DEPTH), |tuple| tuple.len() as u64);
        let length = usual
            .max(schema["minItems"].as_u64().unwrap_or(0))
            .min(schema["maxItems"].as_u64().unwrap_or(u64::MAX));
        let (mut items, adventurous) = (Vec::new(), self.adventurous);
        while (items.len() as u64) < length && self.budget > 0 {
            let item = tuple.and_then(|tuple| tuple.get(items.len())).unwrap_or(&schema["items"]);
            let mut item = match schema.get("contains").filter(|_| items.is_empty()) {
                Some(contained) => json!({"allOf": [contained, item]}),
                None => item.clone(),
            };
            // Each item of a list of titled constants takes the next constant.
            for keyword in ["anyOf", "oneOf", "enum"] {
                let options = item.get_mut(keyword).and_then(Value::as_array_mut);
                if let Some(options) = options.filter(|options| items.len() < options.len()) {
                    options.rotate_left(items.len());
                }
            }
            self.budget = self.budget.saturating_sub(size(&item) + items.len() / 16);
            let value = self.value(&item, depth + 1);
            if schema["uniqueItems"] == true && items.contains(&value) {
                self.adventurous = true;
            } else {
                items.push(value);
            }
        }
        self.adventurous = adventurous;
        Value::Array(items)
    }
}
