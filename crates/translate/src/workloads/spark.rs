//! Spark builds its pods from settings, so their templates are made up here by its rules.

use serde_json::{Value, json};

use super::outline::{Outline, Role};
use crate::convert::field::Field;

const MIB: u64 = 1 << 20;
const LEAST_OVERHEAD: u64 = 384 * MIB;
const DEFAULT_MEMORY: u64 = 1024 * MIB;

pub fn refine(application: &Field, outline: &mut Outline) -> Result<(), String> {
    let spec = application.at("/spec");
    let setting = |key: &str| spec.at(&format!("/sparkConf/{key}"));
    let count = |field: &str, key| match setting(key).text() {
        Some(text) if !spec.at(field).exists() => text
            .trim()
            .parse()
            .map(Some)
            .map_err(|_| setting(key).problem(format!("{text:?} is not a whole number"))),
        _ => spec.at(field).count(),
    };
    let is_dynamic = *spec.at("/dynamicAllocation/enabled").value() == true
        || setting("spark.dynamicAllocation.enabled").is("true");
    let executors = match is_dynamic {
        true => {
            count("/dynamicAllocation/minExecutors", "spark.dynamicAllocation.minExecutors")?.unwrap_or(0)
        }
        false => count("/executor/instances", "spark.executor.instances")?.unwrap_or(1),
    };
    outline.roles = vec![
        Role::new(Some("driver"), 1, template(&spec, "driver")?),
        Role { is_late: true, ..Role::new(Some("executor"), executors, template(&spec, "executor")?) },
    ];
    Ok(())
}

fn template(spec: &Field, role: &str) -> Result<Value, String> {
    let pod = spec.at(&format!("/{role}"));
    let size = |field: &str| {
        let own = Some(pod.at(&format!("/{field}"))).filter(Field::exists);
        bytes(&own.unwrap_or_else(|| spec.at(&format!("/sparkConf/spark.{role}.{field}"))))
    };
    let heap = size("memory")?.unwrap_or(DEFAULT_MEMORY);
    let usual_factor = if spec.at("/type").is("Python") || spec.at("/type").is("R") { 0.4 } else { 0.1 };
    let factor =
        spec.at("/memoryOverheadFactor").text().and_then(|text| text.parse().ok()).unwrap_or(usual_factor);
    let by_factor = (((heap / MIB) as f64 * factor) as u64).saturating_mul(MIB).max(LEAST_OVERHEAD);
    let memory = heap.saturating_add(size("memoryOverhead")?.unwrap_or(by_factor));

    let cores = pod.at("/cores").count()?.unwrap_or(1).to_string();
    let mut limits = json!({});
    if let Some((name, count)) = pod.at("/gpu/name").text().zip(pod.at("/gpu/quantity").count()?) {
        limits[name] = count.to_string().into();
    }
    let requests =
        json!({"cpu": pod.at("/coreRequest").text().unwrap_or(&cores), "memory": memory.to_string()});
    let mut nodes: serde_json::Map<String, Value> = spec.at("/nodeSelector").read()?;
    nodes.append(&mut pod.at("/nodeSelector").read()?);
    let own = |field: &str| {
        let given = [
            pod.at(field),
            pod.at(&format!("/template/spec{field}")),
            pod.at(&format!("/template/metadata{field}")),
        ];
        given.iter().find(|it| it.exists()).map(Field::value)
    };
    let mut template = json!({
        "metadata": {"labels": own("/labels"), "annotations": own("/annotations")},
        "spec": {
            "schedulerName": spec.at("/batchScheduler").text().or(own("/schedulerName").and_then(Value::as_str)),
            "containers": [{"name": "spark", "image": spec.at("/image").text().unwrap_or("spark"), "resources": {"requests": requests, "limits": limits}}],
            "nodeSelector": nodes,
            "tolerations": own("/tolerations"),
            "affinity": own("/affinity"),
        },
    });
    for part in ["metadata", "spec"] {
        template[part]
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    }
    Ok(template)
}

/// A size as the JVM writes it, such as `512m` or `4g`. A bare number is in MiB.
fn bytes(field: &Field) -> Result<Option<u64>, String> {
    let Some(text) = field.text().map(|text| text.trim().to_lowercase()) else { return Ok(None) };
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit {
        "b" => Some(1),
        "k" | "kb" => Some(1 << 10),
        "" | "m" | "mb" => Some(MIB),
        "g" | "gb" => Some(1 << 30),
        "t" | "tb" => Some(1 << 40),
        _ => None,
    };
    let size = digits.parse::<u64>().ok().zip(unit).map(|(count, unit)| count.saturating_mul(unit));
    size.map(Some).ok_or_else(|| field.problem(format!("{text:?} is not a size such as 512m or 4g")))
}
