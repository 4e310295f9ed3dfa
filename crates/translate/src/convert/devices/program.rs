//! Compiles a CEL selector into a program that is sure to end soon.

use cel::Value;
use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, operators};
use muster_engine::{Device, DeviceTrouble, Name};

use super::library::{self, Pattern};
use crate::convert::text::one_line;

/// The most steps that a selector may take for one device.
const MAX_COST: u64 = 10_000;
/// Evaluation recurses.
const MAX_DEPTH: u16 = 48;
/// The parser's frames are large: unoptimized, that depth overflows a thread's usual 2 MiB.
const PARSER_STACK: usize = 64 << 20;
/// No string or map of a device has more parts.
const USUAL_LENGTH: u64 = 64;
/// What a call of `matches` counts as. That is twice as much if its pattern is not written out, and so is compiled each time.
const PATTERN_COST: u64 = 500;
const REPLACE_COST: u64 = 100;
/// Patterns in a loop over nothing would cost nothing, and still be compiled.
const MAX_PATTERNS: usize = 10;

pub struct Program {
    expression: IdedExpr,
    /// The patterns that are written out, compiled, by the variable that stands for each.
    patterns: Vec<(String, Value)>,
    /// Some pattern is not written out, so each device costs a compilation.
    pub computes_patterns: bool,
}

impl Program {
    pub fn compile(source: &str) -> Result<Self, DeviceTrouble> {
        let mut expression = parse(source).map_err(|error| invalid(format!("cannot be read: {error}")))?;
        // Only a list that is written out can be longer than usual, and its commas bound it.
        let length = USUAL_LENGTH.max(source.matches(',').count() as u64 + 1);
        let mut preparation = Preparation { length, patterns: Vec::new(), computes_patterns: false };
        let cost = preparation.prepare(&mut expression, &[], 0)?;
        if cost > MAX_COST {
            return Err(invalid(format!(
                "is too costly: it may take {cost} steps for one device, and the limit is {MAX_COST}"
            )));
        }
        if preparation.patterns.len() > MAX_PATTERNS {
            return Err(DeviceTrouble::TooCostly(format!("it has more than {MAX_PATTERNS} patterns").into()));
        }
        let compile = |(variable, text): (String, String)| match Pattern::compile(&text) {
            Err(regex::Error::CompiledTooBig(_)) => {
                let why =
                    format!("the pattern {text:?} is too large; use smaller counts and character classes");
                Err(DeviceTrouble::TooCostly(one_line(&why).into()))
            }
            // A pattern that is malformed fails only where it is used.
            compiled => Ok((variable, compiled.unwrap_or_else(|_| text.into()))),
        };
        Ok(Self {
            expression,
            computes_patterns: preparation.computes_patterns,
            patterns: preparation.patterns.into_iter().map(compile).collect::<Result<_, _>>()?,
        })
    }

    pub fn pattern_count(&self) -> usize {
        self.patterns.len()
    }

    pub fn judge(&self, device: &Device) -> Result<bool, Name> {
        match library::evaluate(&self.expression, device, &self.patterns) {
            Ok(Value::Bool(verdict)) => Ok(verdict),
            Ok(_) => Err("it gives neither true nor false".into()),
            Err(error) => Err(one_line(&error.to_string()).into()),
        }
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

struct Preparation {
    /// The most parts that a list may have.
    length: u64,
    patterns: Vec<(String, String)>,
    computes_patterns: bool,
}

impl Preparation {
    /// Puts the library's function in place of indexing by domain, and a variable in place of each pattern. Returns the most
    /// steps that evaluation can take.
    ///
    /// No value is larger than its cost, as each use of a name in `bound` costs as much as its value did.
    fn prepare(
        &mut self,
        expression: &mut IdedExpr,
        bound: &[(&str, u64)],
        depth: u16,
    ) -> Result<u64, DeviceTrouble> {
        if depth > MAX_DEPTH {
            return Err(invalid(format!("is too costly: it nests more than {MAX_DEPTH} deep")));
        }
        let unsupported =
            |what: &str| Err(DeviceTrouble::Unsupported(format!("{what} in a CEL selector").into()));
        match &mut expression.expr {
            Expr::Ident(name) => Ok(bound.iter().rfind(|(it, _)| it == name).map_or(1, |(_, cost)| *cost)),
            Expr::Literal(_) => Ok(1),
            Expr::Select(select) => self.sum([&mut *select.operand], bound, depth),
            Expr::List(list) => self.sum(&mut list.elements, bound, depth),
            Expr::Map(map) => {
                let parts = map.entries.iter_mut().flat_map(|entry| match &mut entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                    EntryExpr::StructField(field) => vec![&mut field.value],
                });
                self.sum(parts, bound, depth)
            }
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
                let mut own = 0;
                if call.func_name == "matches" {
                    call.func_name = library::MATCHES.into();
                    call.args.splice(..0, call.target.take().map(|target| *target));
                    own = call.args.iter_mut().skip(1).map(|pattern| self.set_aside(pattern)).sum();
                } else if call.func_name == "replace" {
                    (call.func_name, own) = (library::REPLACE.into(), REPLACE_COST);
                    call.args.splice(..0, call.target.take().map(|target| *target));
                    let no_limit =
                        IdedExpr { id: expression.id, expr: Expr::Literal(LiteralValue::Int((-1).into())) };
                    call.args.extend((call.args.len() == 3).then_some(no_limit));
                }
                Ok(self
                    .sum(call.target.as_deref_mut().into_iter().chain(&mut call.args), bound, depth)?
                    .saturating_add(own))
            }
            Expr::Comprehension(it) => {
                let (rounds, item, range) = if let Expr::List(list) = &mut it.iter_range.expr {
                    let costs = list.elements.iter_mut().map(|item| self.prepare(item, bound, depth + 1));
                    let costs = costs.collect::<Result<Vec<_>, _>>()?;
                    let range = costs.iter().copied().fold(1, u64::saturating_add);
                    (costs.len() as u64, costs.into_iter().max().unwrap_or(1), range)
                } else {
                    let range = self.prepare(&mut it.iter_range, bound, depth + 1)?;
                    (self.length.max(range), range, range)
                };
                let first = self.prepare(&mut it.accu_init, bound, depth + 1)?;
                let inner = [bound, &[(&it.iter_var, item), (&it.accu_var, first)]].concat();
                let parts = [(rounds, &mut it.loop_cond), (rounds, &mut it.loop_step), (1, &mut it.result)];
                parts.into_iter().try_fold(range.saturating_add(first), |sum, (times, part)| {
                    Ok(sum.saturating_add(self.prepare(part, &inner, depth + 1)?.saturating_mul(times)))
                })
            }
            Expr::Struct(_) | Expr::Unspecified => unsupported("a message"),
        }
    }

    fn sum<'e>(
        &mut self,
        parts: impl IntoIterator<Item = &'e mut IdedExpr>,
        bound: &[(&str, u64)],
        depth: u16,
    ) -> Result<u64, DeviceTrouble> {
        parts
            .into_iter()
            .try_fold(1_u64, |sum, part| Ok(sum.saturating_add(self.prepare(part, bound, depth + 1)?)))
    }

    /// A pattern that is written out is compiled once. Returns what each call with it costs.
    fn set_aside(&mut self, pattern: &mut IdedExpr) -> u64 {
        if let Expr::Literal(LiteralValue::String(text)) = &pattern.expr {
            let variable = format!("@pattern{}", self.patterns.len());
            self.patterns.push((variable.clone(), text.inner().to_string()));
            pattern.expr = Expr::Ident(variable);
            PATTERN_COST
        } else {
            self.computes_patterns = true;
            2 * PATTERN_COST
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_engine::{DeviceId, Shared, Trait};

    use super::*;
    use crate::convert::text::device_trouble;

    fn verdict(source: &str) -> Result<bool, Name> {
        let traits = [
            ("d.com/model", Trait::Text("H100".into())),
            ("d.com/index", Trait::Int(3)),
            ("d.com/cuda", Trait::Version("12.10.0".into())),
            ("d.com/memory", Trait::Capacity(80 * 1_000_000_000)),
        ];
        let id = Shared::new(DeviceId { driver: "d.com".into(), ..DeviceId::default() });
        let traits = traits.map(|(name, value)| Shared::new((name.into(), value))).into();
        let program = Program::compile(source).map_err(|trouble| device_trouble(&trouble))?;
        program.judge(&Device { id, traits, ..Device::default() })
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
            "matches(device.driver, '^d' + '.') && !device.driver.matches('^x')",
            "device.driver.replace('.', '-') == 'd-com' && 'aaa'.replace('a', 'bb', 2) == 'bbbba'",
            "device.capacity['d.com'].memory.sign() == 1 && sign(quantity('1').sub(2)) == -1",
            "device.attributes['d.com'].model.includes('H100') && [1, 2].includes(2) && !'ab'.includes('a')",
            &["device.driver.matches('^d')"; 10].join(" && "),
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
            ("[device.driver].join() == ''", "the function join"),
            (&format!("'a'{} == ''", ".replace('', 'abcdefgh')".repeat(9)), "more than 1024 bytes"),
            (nested, "too costly"),
            (r"device.driver.matches('\\pL{200}')", "is too large; use smaller counts"),
            (&format!("[].all(x, [{}] == [])", "x.matches('a'),".repeat(11)), "more than 10 patterns"),
            ("device.driver.matches('(')", "unclosed group"),
            (&format!("{}1 == 0", "1 + ".repeat(2500)), "its CEL selector"),
            (&format!("{}true{}", "(".repeat(5000), ")".repeat(5000)), "its CEL selector"),
        ] {
            let error = verdict(source).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}
