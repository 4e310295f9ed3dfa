use std::collections::BTreeSet;
use std::process::Command;

use axum::http::Request;
use muster_local::{Process, free_port};

use super::browser::fetch;
use super::*;
use crate::chart::render;

const VALUES: &str = "metrics.grafanaDashboard.enabled=true,metrics.alerts.enabled=true,\
    metrics.alerts.longWaitSeconds=1,metrics.alerts.evictionsPerHour=0";

async fn ask_prometheus(port: u16, path: &str, query: &str) -> Result<Value> {
    let form: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let (status, text) = fetch(
        Request::get(format!("http://127.0.0.1:{port}/api/v1/{path}?query={form}")).body(String::new())?,
    )
    .await?;
    ensure!(status == 200, "{query}: {text}");
    Ok(serde_json::from_str::<Value>(&text)?["data"].take())
}

async fn alerts_include(port: u16, names: &[&str]) -> Result<()> {
    eventually(&format!("the alerts {names:?}"), async || {
        let alerts = ask_prometheus(port, "alerts", "").await?;
        let active: BTreeSet<_> = alerts["alerts"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| it["labels"]["alertname"].as_str())
            .collect();
        ensure!(names.iter().all(|name| active.contains(name)), "only {active:?} are active");
        Ok(())
    })
    .await
}

/// Of eight nodes, five have one health signal and one has another. A Booking asks for more than there are.
async fn break_hardware(cluster: &Cluster) -> Result<()> {
    let signals =
        json!([{"type": "XfsShutdown", "status": "True"}, {"type": "KernelDeadlock", "status": "True"}]);
    let broken = |n| {
        with(
            node(&format!("broken{n}"), 0),
            json!({"status": {"conditions": if n == 0 { signals.clone() } else { json!([signals[0]]) }}}),
        )
    };
    cluster.api.create_all(NODES, (0..5).map(broken)).await?;
    let spec = json!({"nodes": 9, "start": "2100-01-01T00:00:00Z", "end": "2100-01-02T00:00:00Z"});
    cluster.submit(&object("muster.dev/v1alpha1", "Booking", "large", spec)).await.map(drop)
}

/// A misspelt quota, a member lost, a pod deleted at its time limit, and a Binding refused.
async fn cause_trouble(cluster: &Cluster) -> Result<()> {
    cluster.api.create(QUEUES, &queue("typo", json!({"quota": {"nvidia.com/gpus": 8}}))).await?;
    cluster.gang_with("brief", json!({"minMember": 1, "maxRuntimeSeconds": 1}), 1, |pod| pod, 1).await?;
    cluster.evicted("brief-0", "MaxRuntimeExceeded").await?;
    cluster.set_phase("resnet-1", "Failed").await?;
    cluster.api.apply_yaml(REFUSAL).await?;
    eventually("the policy to apply", async || {
        let name = format!("denied-{}", fastrand::u32(..));
        cluster
            .api
            .create(PODS, &with(pod(&name, "", 0), json!({"spec": {"schedulerName": "other"}})))
            .await?;
        let binding = json!({"metadata": {"name": name}, "target": {"name": "n1"}});
        ensure!(cluster.api.create(&format!("{PODS}/{name}/binding?dryRun=All"), &binding).await.is_err());
        Ok(())
    })
    .await?;
    cluster.api.create(PODS, &pod("denied", "", 0)).await.map(drop)
}

const REFUSAL: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: refuse}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
  validations: [{expression: 'false'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: refuse}
spec: {policyName: refuse, validationActions: [Deny]}
";

#[tokio::test]
#[ignore = "needs Prometheus; .ci/run runs it"]
async fn prometheus_evaluates_every_panel_and_raises_every_alert() -> Result<()> {
    let ((cluster, muster), objects) = (busy_cluster().await?, render(VALUES).await?);
    let of_kind = |kind: &str| objects.iter().find(|it| it["kind"] == kind).context(kind.to_owned());
    let (rules, port, file) =
        (&of_kind("PrometheusRule")?["spec"], free_port()?, |name| cluster.plane.file(name));
    let scrape = json!({"job_name": "muster", "static_configs": [{"targets": [format!("127.0.0.1:{}", muster.port)]}]});
    let pace = json!({"scrape_interval": "500ms", "scrape_timeout": "500ms", "evaluation_interval": "500ms"});
    std::fs::write(file("rules.yaml"), rules.to_string())?;
    std::fs::write(
        file("prometheus.yaml"),
        json!({"global": pace, "rule_files": ["rules.yaml"], "scrape_configs": [scrape]}).to_string(),
    )?;
    let mut command = Command::new("prometheus");
    command.current_dir(file("")).args([
        "--config.file=prometheus.yaml",
        "--storage.tsdb.path=tsdb",
        &format!("--web.listen-address=127.0.0.1:{port}"),
    ]);
    let _prometheus = Process::spawn(&mut command, &file("prometheus.log")).context("install Prometheus")?;

    // Counters must be seen before they rise.
    let has_data = async |query: &str| {
        let check = async || {
            ask_prometheus(port, "query", query).await?["result"]
                .get(0)
                .map(drop)
                .context("it gives no series")
        };
        eventually(query, check).await
    };
    has_data(r#"muster_evictions_total{queue="default"}"#).await?;
    cause_trouble(&cluster).await?;
    break_hardware(&cluster).await?;
    let dashboard: Value =
        serde_json::from_str(of_kind("ConfigMap")?["data"]["muster.json"].as_str().context("no dashboard")?)?;
    let queries: Vec<_> = dashboard["panels"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|it| it["targets"].as_array())
        .flatten()
        .collect();
    assert!(queries.len() > 10);
    for query in queries {
        has_data(&query["expr"].as_str().context("no query")?.replace("$queue", ".*")).await?;
    }
    let names: Vec<_> = rules["groups"][0]["rules"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["alert"].as_str())
        .collect();
    let (no_leader, others) = names.split_first().context("no alerts")?;
    alerts_include(port, others).await?;
    assert_eq!(
        ask_prometheus(port, "query", rules["groups"][0]["rules"][0]["expr"].as_str().unwrap()).await?["result"],
        json!([])
    );

    std::fs::write(file("metrics.txt"), muster.get("/metrics").await?.1)?;
    for arguments in [&["check", "metrics"][..], &["check", "rules", "rules.yaml"]] {
        let mut promtool = Command::new("promtool");
        promtool.current_dir(file("")).args(arguments).stdin(std::fs::File::open(file("metrics.txt"))?);
        succeed(promtool).await?;
    }
    drop(muster);
    alerts_include(port, &[no_leader]).await
}
