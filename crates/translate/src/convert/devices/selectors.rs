//! Compiles CEL selectors into tests that are sure to end soon, and that remember their verdicts.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use cel::Value;
use cel::common::ast::{EntryExpr, Expr, IdedExpr, operators};
use muster_engine::{Device, DeviceTest, DeviceTrouble, Name, Shared};
use rustc_hash::FxHashMap;

use super::library;
use crate::convert::text::{device_trouble, one_line};

/// The most steps that a selector may take for one device.
const MAX_COST: u64 = 10_000;
/// Evaluation recurses, on the engine's stack.
const MAX_DEPTH: u16 = 48;
/// The parser's frames are large: unoptimized, that depth overflows a thread's usual 2 MiB.
const PARSER_STACK: usize = 64 << 20;
/// No string or map of a device has more parts.
const USUAL_LENGTH: u64 = 64;
/// A pattern is compiled at each call.
const PATTERN_COST: u64 = 1000;
const MAX_COMPILED: usize = 1024;
const MAX_VERDICTS: usize = 1 << 17;

#[derive(Default)]
pub struct Selectors(BTreeMap<Name, Result<DeviceTest, DeviceTrouble>>);

impl Selectors {
    pub fn compile(&mut self, source: &str) -> Result<DeviceTest, DeviceTrouble> {
        if self.0.len() >= MAX_COMPILED {
            self.0.clear();
        }
        self.0.entry(source.into()).or_insert_with_key(compile).clone()
    }

    /// A selector that cannot be compiled fails on every device.
    pub fn compile_or_fail(&mut self, source: &str) -> DeviceTest {
        self.compile(source).unwrap_or_else(|trouble| {
            let error = Name::from(format!("its DeviceClass {}", device_trouble(&trouble)));
            DeviceTest { source: source.into(), run: Arc::new(move |_| Err(error.clone())) }
        })
    }
}

fn invalid(problem: impl std::fmt::Display) -> DeviceTrouble {
    DeviceTrouble::Invalid(one_line(&format!("its CEL selector {problem}")).into())
}

fn parse(source: &str) -> Result<IdedExpr, String> {
    let parse =
        || library::ENV.parser().max_recursion_depth(MAX_DEPTH).parse(source).map_err(|it| it.to_string());
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, parse);
        parser.map_err(|error| error.to_string())?.join().map_err(|_| "the parser failed")?
    })
}

fn compile(source: &Name) -> Result<DeviceTest, DeviceTrouble> {
    let mut expression = parse(source).map_err(|error| invalid(format!("cannot be read: {error}")))?;
    // Only a list that is written out can be longer than usual, and its commas bound it.
    let length = USUAL_LENGTH.max(source.matches(',').count() as u64 + 1);
    let cost = prepare(&mut expression, length, &[], 0)?;
    if cost > MAX_COST {
        return Err(invalid(format!(
            "is too costly: it may take {cost} steps for one device, and the limit is {MAX_COST}"
        )));
    }
    let verdicts = Mutex::new(FxHashMap::<Shared<Device>, Result<bool, Name>>::default());
    let run = move |device: &Shared<Device>| {
        let mut verdicts = verdicts.lock().unwrap_or_else(PoisonError::into_inner);
        if verdicts.len() >= MAX_VERDICTS {
            verdicts.clear();
        }
        verdicts.entry(device.clone()).or_insert_with(|| judge(&expression, device)).clone()
    };
    Ok(DeviceTest { source: source.clone(), run: Arc::new(run) })
}

fn judge(expression: &IdedExpr, device: &Device) -> Result<bool, Name> {
    match library::evaluate(expression, device) {
        Ok(Value::Bool(verdict)) => Ok(verdict),
        Ok(_) => Err("it gives neither true nor false".into()),
        Err(error) => Err(one_line(&error.to_string()).into()),
    }
}

/// Puts the library's function in place of indexing by domain, and returns the most steps that evaluation can take.
///
/// No value is larger than its cost, as each use of a name in `bound` costs as much as its value did.
fn prepare(
    expression: &mut IdedExpr,
    length: u64,
    bound: &[(&str, u64)],
    depth: u16,
) -> Result<u64, DeviceTrouble> {
    if depth > MAX_DEPTH {
        return Err(invalid(format!("is too costly: it nests more than {MAX_DEPTH} deep")));
    }
    let sum = |parts: &mut dyn Iterator<Item = &mut IdedExpr>| {
        parts
            .map(|part| prepare(part, length, bound, depth + 1))
            .try_fold(1_u64, |sum, cost| Ok(sum.saturating_add(cost?)))
    };
    let unsupported =
        |what: &str| Err(DeviceTrouble::Unsupported(format!("{what} in a CEL selector").into()));
    match &mut expression.expr {
        Expr::Ident(name) => Ok(bound.iter().rfind(|(it, _)| it == name).map_or(1, |(_, cost)| *cost)),
        Expr::Literal(_) => Ok(1),
        Expr::Select(select) => sum(&mut [&mut *select.operand].into_iter()),
        Expr::List(list) => sum(&mut list.elements.iter_mut()),
        Expr::Map(map) => sum(&mut map.entries.iter_mut().flat_map(|entry| match &mut entry.expr {
            EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
            EntryExpr::StructField(field) => vec![&mut field.value],
        })),
        Expr::Call(call) => {
            let is_operator = !call.func_name.starts_with(|c: char| c.is_ascii_alphabetic());
            if !is_operator && !library::FUNCTIONS.split_whitespace().any(|name| name == call.func_name) {
                return unsupported(&format!("the function {}", call.func_name));
            }
            if call.func_name == operators::INDEX
                && let Some(Expr::Select(select)) = call.args.first().map(|it| &it.expr)
                && ["attributes", "capacity"].contains(&select.field.as_str())
                && matches!(&select.operand.expr, Expr::Ident(name) if name == "device")
            {
                call.func_name = library::DOMAIN.into();
            }
            let own = if call.func_name == "matches" { PATTERN_COST } else { 0 };
            Ok(sum(&mut call.target.as_deref_mut().into_iter().chain(&mut call.args))?.saturating_add(own))
        }
        Expr::Comprehension(it) => {
            let (rounds, item, range) = if let Expr::List(list) = &mut it.iter_range.expr {
                let costs = list.elements.iter_mut().map(|item| prepare(item, length, bound, depth + 1));
                let costs = costs.collect::<Result<Vec<_>, _>>()?;
                let range = costs.iter().copied().fold(1, u64::saturating_add);
                (costs.len() as u64, costs.into_iter().max().unwrap_or(1), range)
            } else {
                let range = prepare(&mut it.iter_range, length, bound, depth + 1)?;
                (length.max(range), range, range)
            };
            let first = prepare(&mut it.accu_init, length, bound, depth + 1)?;
            let inner = [bound, &[(&it.iter_var, item), (&it.accu_var, first)]].concat();
            let parts = [(rounds, &mut it.loop_cond), (rounds, &mut it.loop_step), (1, &mut it.result)];
            parts.into_iter().try_fold(range.saturating_add(first), |sum, (times, part)| {
                Ok(sum.saturating_add(prepare(part, length, &inner, depth + 1)?.saturating_mul(times)))
            })
        }
        Expr::Struct(_) | Expr::Unspecified => unsupported("a message"),
    }
}

#[cfg(test)]
mod tests {
    use muster_engine::{DeviceId, Trait};

    use super::*;

    fn verdict(source: &str) -> Result<bool, Name> {
        let traits = [
            ("d.com/model", Trait::Text("H100".into())),
            ("d.com/index", Trait::Int(3)),
            ("d.com/cuda", Trait::Version("12.10.0".into())),
            ("d.com/memory", Trait::Capacity(80 * 1_000_000_000)),
        ];
        let id = Shared::new(DeviceId { driver: "d.com".into(), ..DeviceId::default() });
        let traits = traits.map(|(name, value)| Shared::new((name.into(), value))).into();
        (Selectors::default().compile_or_fail(source).run)(&Shared::new(Device {
            id,
            traits,
            unsupported: None,
        }))
    }

    #[test]
    fn selectors_have_kubernetes_own_functions() {
        for source in [
            "device.driver == 'd.com' && device.attributes['d.com'].model.lowerAscii().matches('^h1')",
            "cel.bind(d, device.attributes['d.com'], d.index in [1, 3] && d.model == 'H100')",
            "device.capacity['d.com'].memory.compareTo(quantity('40').add(40)) == 0",
            "device.capacity['d.com'].memory == quantity('80') && quantity('1Ki').asInteger() == 1024",
            "device.attributes['d.com'].cuda.isGreaterThan(semver('12.9.0')) && semver('1.2.3').minor() == 2",
            "!has(device.attributes['other.com'].model) && !('other.com' in device.attributes)",
            "device.attributes['d.com'].?absent.orValue(7) == 7",
            "['A100', 'H100'].exists(model, device.attributes['d.com'].model == model)",
        ] {
            assert_eq!(
                (verdict(source), verdict(&format!("!({source})"))),
                (Ok(true), Ok(false)),
                "{source}"
            );
        }
    }

    #[test]
    fn the_deepest_selector_runs_on_a_usual_stack() {
        let depth = usize::from(MAX_DEPTH) - 1;
        assert_eq!(verdict(&format!("{}true{}", "dyn(".repeat(depth), ")".repeat(depth))), Ok(true));
        assert_eq!(verdict(&format!("{}1 > 0", "1 + ".repeat(depth))), Ok(true));
    }

    #[test]
    fn a_selector_that_fails_or_could_run_long_says_so() {
        let nested = "device.attributes.all(a, device.attributes.all(b, device.attributes.all(c, true)))";
        let grow = format!("cel.bind(a, a{}, ", " + a".repeat(9));
        let growing = format!("cel.bind(a, [1], {}a.size() > 0{}", grow.repeat(5), ")".repeat(6));
        for (source, words) in [
            (&*growing, "too costly: it may take"),
            ("device.attributes['d.com'].absent == 1", "No such key: absent"),
            ("device.driver", "neither true nor false"),
            ("device.driver ==", "cannot be read"),
            ("device.driver.replace('a', 'b') == ''", "the function replace"),
            (nested, "too costly"),
            (&format!("{}1 == 0", "1 + ".repeat(2500)), "its CEL selector"),
            (&format!("{}true{}", "(".repeat(5000), ")".repeat(5000)), "its CEL selector"),
        ] {
            let error = verdict(source).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}
