//! What Kubernetes adds to CEL for device selectors: the variable `device`, quantities, versions and `cel.bind`.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{ComprehensionExpr, Expr, IdedExpr, ListExpr, LiteralValue};
use cel::extractors::This;
use cel::objects::Opaque;
use cel::parser::Macro;
use cel::{Context, DeclarationError, Env, ExecutionError, Value};
use muster_api::Quantity;
use muster_engine::{Device, Trait};

/// Every function that a selector may call. None of them makes a value much larger than its arguments.
pub const FUNCTIONS: &str = "add asApproximateFloat asInteger bool charAt compareTo contains double dyn endsWith hasValue \
    includes indexOf int isGreaterThan isInteger isLessThan isQuantity isSemver lastIndexOf lowerAscii major matches minor or orValue \
    patch quantity replace semver sign size split startsWith string sub substring trim type uint upperAscii value";
/// Stands in for indexing `attributes` or `capacity`, where a domain that the device lacks is an empty map.
pub const DOMAIN: &str = "@domain";

/// Stands in for `matches`, and takes a pattern that is compiled already too.
pub const MATCHES: &str = "@matches";
/// Stands in for `replace`, whose result must stay small. It always has the fourth argument, the most replacements.
pub const REPLACE: &str = "@replace";
/// In bytes. No attribute has more than 64.
const MAX_REPLACED: usize = 1024;
/// In bytes. Tenants choose the patterns, and each is kept for as long as its selector is.
const MAX_COMPILED_PATTERN: usize = 2 << 20;

pub static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(environment().expect("its names differ")));

thread_local! {
    static ROOT: Context<'static, 'static> = functions().expect("its names differ");
}

pub fn evaluate(
    expression: &IdedExpr,
    device: &Device,
    patterns: &[(String, Value)],
) -> Result<Value, ExecutionError> {
    ROOT.with(|root| {
        let mut scope = root.new_inner_scope();
        scope.add_variable_from_value("device", variable(device));
        patterns.iter().for_each(|(name, pattern)| scope.add_variable_from_value(name, pattern.clone()));
        scope.resolve(expression)
    })
}

#[derive(Debug, PartialEq, Eq)]
struct Nanos(i128);

#[derive(Debug, PartialEq, Eq)]
struct Version(semver::Version);

#[derive(Debug)]
pub struct Pattern(regex::Regex);

impl Pattern {
    pub fn compile(text: &str) -> Result<Value, regex::Error> {
        let regex = regex::RegexBuilder::new(text).size_limit(MAX_COMPILED_PATTERN).build()?;
        Ok(Value::Opaque(Arc::new(Self(regex))))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Pattern {}

impl Opaque for Pattern {
    fn runtime_type_name(&self) -> &str {
        "muster.Pattern"
    }
}

impl Opaque for Nanos {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

impl Opaque for Version {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Semver"
    }
}

type Answer<T = Value> = Result<T, ExecutionError>;
const UNIT: i128 = 1_000_000_000;

fn wrong(function: &str, message: impl ToString) -> ExecutionError {
    ExecutionError::function_error(function, message)
}

fn quantity(text: &str) -> Answer {
    let nanos =
        Quantity::new(text).nanos().map_err(|error| wrong("quantity", format!("{text:?} {error}")))?;
    Ok(Value::Opaque(Arc::new(Nanos(nanos))))
}

fn version(text: &str) -> Answer {
    let mut version = semver::Version::parse(text).map_err(|error| wrong("semver", error))?;
    version.build = semver::BuildMetadata::EMPTY;
    Ok(Value::Opaque(Arc::new(Version(version))))
}

fn inner<T: Opaque>(value: &Value) -> Option<&T> {
    if let Value::Opaque(opaque) = value { opaque.downcast_ref() } else { None }
}

fn nanos(value: &Value) -> Answer<i128> {
    let whole = if let Value::Int(whole) = value { Some(i128::from(*whole) * UNIT) } else { None };
    inner::<Nanos>(value).map(|it| it.0).or(whole).ok_or_else(|| wrong("quantity", "this is not a quantity"))
}

fn compare(a: &Value, b: &Value) -> Answer<Ordering> {
    let quantities = || Some(inner::<Nanos>(a)?.0.cmp(&inner::<Nanos>(b)?.0));
    let versions = || Some(inner::<Version>(a)?.0.cmp(&inner::<Version>(b)?.0));
    quantities().or_else(versions).ok_or_else(|| wrong("compareTo", "needs two quantities or two versions"))
}

fn functions() -> Result<Context<'static, 'static>, DeclarationError> {
    let mut root = Context::with_env(ENV.clone());
    root.add_function(DOMAIN, |domains: Value, name: Arc<String>| -> Answer {
        let found = if let Value::Map(domains) = &domains {
            domains.map.get(&cel::objects::Key::from(name)).cloned()
        } else {
            None
        };
        Ok(found.unwrap_or_else(|| HashMap::<String, Value>::new().into()))
    })?;
    root.add_function(MATCHES, |text: Arc<String>, pattern: Value| -> Answer<bool> {
        let pattern = match pattern {
            Value::String(source) => Pattern::compile(&source).map_err(|error| wrong("matches", error))?,
            compiled => compiled,
        };
        Ok(inner::<Pattern>(&pattern)
            .ok_or_else(|| wrong("matches", "this is not a pattern"))?
            .0
            .is_match(&text))
    })?;
    root.add_function(
        REPLACE,
        |text: Arc<String>, old: Arc<String>, new: Arc<String>, most: i64| -> Answer {
            let count = text.matches(&**old).take(usize::try_from(most).unwrap_or(usize::MAX)).count();
            if text.len() - count * old.len() + count * new.len() > MAX_REPLACED {
                return Err(wrong("replace", format!("its result has more than {MAX_REPLACED} bytes")));
            }
            Ok(text.replacen(&**old, &new, count).into())
        },
    )?;
    // A selector that may meet a list of values uses this for a single one too.
    root.add_function("includes", |This(it): This<Value>, wanted: Value| match &it {
        Value::List(items) => items.contains(&wanted),
        single => *single == wanted,
    })?;
    root.add_function("sign", |This(it): This<Value>| nanos(&it).map(|it| it.signum() as i64))?;
    root.add_function("quantity", |text: Arc<String>| quantity(&text))?;
    root.add_function("isQuantity", |text: Arc<String>| quantity(&text).is_ok())?;
    root.add_function("semver", |text: Arc<String>| version(&text))?;
    root.add_function("isSemver", |text: Arc<String>| version(&text).is_ok())?;
    root.add_function("compareTo", |This(a): This<Value>, b: Value| {
        compare(&a, &b).map(|order| order as i64)
    })?;
    root.add_function("isGreaterThan", |This(a): This<Value>, b: Value| {
        compare(&a, &b).map(Ordering::is_gt)
    })?;
    root.add_function("isLessThan", |This(a): This<Value>, b: Value| compare(&a, &b).map(Ordering::is_lt))?;
    for (name, sign) in [("add", 1), ("sub", -1)] {
        root.add_function(name, move |This(a): This<Value>, b: Value| -> Answer {
            Ok(Value::Opaque(Arc::new(Nanos(nanos(&a)?.saturating_add(nanos(&b)?.saturating_mul(sign))))))
        })?;
    }
    let whole = |value: &Value| {
        nanos(value).map(|it| if it % UNIT == 0 { i64::try_from(it / UNIT).ok() } else { None })
    };
    root.add_function("isInteger", move |This(it): This<Value>| whole(&it).map(|it| it.is_some()))?;
    root.add_function("asInteger", move |This(it): This<Value>| {
        whole(&it)?.ok_or_else(|| wrong("asInteger", "it is not whole"))
    })?;
    root.add_function("asApproximateFloat", |This(it): This<Value>| {
        nanos(&it).map(|it| it as f64 / UNIT as f64)
    })?;
    for (index, name) in ["major", "minor", "patch"].into_iter().enumerate() {
        root.add_function(name, move |This(it): This<Value>| -> Answer<i64> {
            let Version(version) = inner(&it).ok_or_else(|| wrong(name, "this is not a version"))?;
            Ok([version.major, version.minor, version.patch][index] as i64)
        })?;
    }
    Ok(root)
}

fn environment() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib().with_optional_support(true);
    env.add_extension(cel::extensions::strings)?;
    // A loop over nothing, whose accumulator is the name that is bound.
    env.add_macro(Macro::receiver("bind", 3, |helper, _, arguments| {
        let [IdedExpr { expr: Expr::Ident(name), .. }, value, body] = &mut arguments[..] else {
            return Ok(None);
        };
        let bound = ComprehensionExpr {
            iter_range: helper.next_expr(Expr::List(ListExpr::default())),
            iter_var: "#unused".into(),
            iter_var2: None,
            accu_var: name.clone(),
            accu_init: std::mem::take(value),
            loop_cond: helper.next_expr(Expr::Literal(LiteralValue::Boolean(false.into()))),
            loop_step: helper.next_expr(Expr::Ident(name.clone())),
            result: std::mem::take(body),
        };
        Ok(Some(helper.next_expr(Expr::Comprehension(Box::new(bound)))))
    }))?;
    Ok(env)
}

fn variable(device: &Device) -> Value {
    let [mut attributes, mut capacity] = <[HashMap<&str, HashMap<&str, Value>>; 2]>::default();
    for (name, value) in device.traits.iter().map(|it| &**it) {
        let (domains, value) = match value {
            Trait::Bool(value) => (&mut attributes, Value::Bool(*value)),
            Trait::Int(value) => (&mut attributes, Value::Int(*value)),
            Trait::Text(text) => (&mut attributes, Value::from(&**text)),
            Trait::Version(text) => (&mut attributes, version(text).unwrap_or(Value::Null)),
            Trait::Capacity(nanos) => (&mut capacity, Value::Opaque(Arc::new(Nanos(*nanos)))),
        };
        let (domain, name) = name.split_once('/').unwrap_or_default();
        domains.entry(domain).or_default().insert(name, value);
    }
    HashMap::from([
        ("driver", Value::from(&*device.id.driver)),
        ("allowMultipleAllocations", Value::Bool(device.usage.is_shareable)),
        ("attributes", attributes.into()),
        ("capacity", capacity.into()),
    ])
    .into()
}
