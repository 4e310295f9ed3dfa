//! The cluster of `muster demo --keep`: three teams on four racks, with a past, a sweep and a gang that waits.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use muster_api::keys;
use muster_local::objects::{self, GPU, NODES, QUEUES};
use muster_local::{Api, wait_for};
use serde_json::{Value, json};

const RACK: &str = "example.com/rack";
const MODEL: &str = "nvidia.com/gpu.product";
const H100: &str = "NVIDIA-H100-80GB-HBM3";
const L4: &str = "NVIDIA-L4";
const PATIENCE: Duration = Duration::from_secs(90);
const NEW_JOB_EVERY: Duration = Duration::from_secs(15);
const PAST_DAYS: u32 = 28;

struct Team {
    /// Of its namespace and its queue.
    name: &'static str,
    guaranteed: u32,
    users: [&'static str; 2],
}

const TEAMS: [Team; 3] = [
    Team { name: "language", guaranteed: 96, users: ["pretraining", "alignment"] },
    Team { name: "vision", guaranteed: 48, users: ["detection", "video"] },
    Team { name: "speech", guaranteed: 16, users: ["recognition", "synthesis"] },
];

/// Call it before Muster starts, as only a new leader reads the queues' past.
pub async fn build(api: &Api) -> Result<()> {
    api.create_all(NODES, (0..24).map(node)).await?;
    api.create(QUEUES, &objects::queue("lab", json!({}))).await?;
    for team in &TEAMS {
        let labels = json!({keys::QUEUE: team.name});
        api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team.name, "labels": labels}})).await?;
        let (guaranteed, quota) = (json!({GPU: team.guaranteed}), json!({GPU: team.guaranteed + 48}));
        let spec = json!({"parent": "lab", "guaranteed": guaranteed, "quota": quota, "perUser": {"fairShare": true}});
        api.create(QUEUES, &objects::queue(team.name, spec)).await?;
        api.patch(&format!("{QUEUES}/{}/status", team.name), &json!({"status": {"usage": past(team)}}))
            .await?;
    }
    add_roles(api).await?;
    // These two are as in the guides.
    let open = json!({"matchExpressions": [{"key": keys::QUEUE, "operator": "Exists"}]});
    api.create(
        QUEUES,
        &objects::queue("shared", json!({"parent": "lab", "reclaimable": true, "namespaceSelector": open})),
    )
    .await?;
    api.apply(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 100})).await?;
    let start =
        Timestamp::from_second(Timestamp::now().as_second() / 3600 * 3600)? + SignedDuration::from_hours(72);
    let spec = json!({"nodeSelector": {RACK: "rack-4"}, "nodes": 2, "start": start, "end": start + SignedDuration::from_hours(4)});
    api.apply(&json!({"apiVersion": "muster.dev/v1alpha1", "kind": "Booking", "metadata": {"name": "firmware"}, "spec": spec})).await
}

/// The rights that the chart gives to tenants, so that the guide for researchers can be followed as one.
async fn add_roles(api: &Api) -> Result<()> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let rule = |resource: &str, verbs: &[&str]| json!({"apiGroups": ["muster.dev"], "resources": [resource], "verbs": verbs});
    let (read, write) = (["get", "list", "watch"], ["create", "update", "patch", "delete"]);
    let lease = json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": ["muster"], "verbs": ["list"]});
    for (name, labels, rules) in [
        (
            "muster-view",
            json!({format!("{RBAC}/aggregate-to-view"): "true"}),
            json!([rule("podgroups", &read)]),
        ),
        (
            "muster-edit",
            json!({format!("{RBAC}/aggregate-to-edit"): "true"}),
            json!([rule("podgroups", &write)]),
        ),
        ("muster-queue-reader", json!({}), json!([rule("queues", &read), lease])),
    ] {
        let metadata = json!({"name": name, "labels": labels});
        api.apply(&json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": metadata, "rules": rules})).await?;
    }
    api.apply(&json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "muster-queue-reader"},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "muster-queue-reader"},
        "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": "system:authenticated"}],
    }))
    .await
}

/// The last rack has smaller GPUs. One node is broken, and one is cordoned.
fn node(number: u32) -> Value {
    let (rack, mut node) = (number / 6 + 1, objects::node(&format!("gpu-{}", number + 1), 8));
    node["metadata"]["labels"][RACK] = format!("rack-{rack}").into();
    node["metadata"]["labels"][MODEL] = if rack < 4 { H100 } else { L4 }.into();
    match number {
        16 => {
            node["status"]["conditions"] =
                json!([{"type": "Ready", "status": "True"}, {"type": "GpuMemWatch", "status": "True"}])
        }
        23 => node["spec"] = json!({"unschedulable": true}),
        _ => {}
    }
    node
}

/// Four weeks of use that rises and falls, and the run times that forecasts need.
fn past(team: &Team) -> Value {
    let now = Timestamp::now();
    let of_day = |user: u32, day: u32| {
        let level = 0.75
            + 0.3 * f64::from(day + team.guaranteed + 2 * user).sin()
            + 0.15 * (f64::from(day) / 4.0).cos();
        let seconds = if day == 0 { now.as_second() % 86_400 } else { 86_400 };
        (f64::from(team.guaranteed) * level * [0.65, 0.35][user as usize] * seconds as f64) as u64
    };
    let account = |users: &[u32]| {
        let days =
            (0..=PAST_DAYS).map(|day| users.iter().map(|user| of_day(*user, day)).sum::<u64>().to_string());
        json!({"used": {GPU: {"days": Vec::from_iter(days).join(" ")}}})
    };
    // Four steps make a doubling, so these are runs of about 2 to 4 minutes, and of about 1 to 2 hours.
    let run_times = |first_step: usize| "0 ".repeat(first_step) + "5 10 10 5";
    json!({
        "since": format!("{:.6}", now - SignedDuration::from_hours(24 * i64::from(PAST_DAYS + 1))),
        "asOf": format!("{now:.6}"),
        "overall": account(&[0, 1]),
        "users": {team.users[0]: account(&[0]), team.users[1]: account(&[1])},
        "runTimes": {"1": run_times(28), "2": run_times(28), "4": run_times(28), "32": run_times(48), "64": run_times(48)},
    })
}

struct Job<'a> {
    team: &'a Team,
    user: usize,
    name: &'a str,
    pods: u32,
    gpus: u32,
    model: &'a str,
    seconds: u32,
}

impl Job<'_> {
    /// An Indexed Job, and so a gang.
    fn manifest(&self, spec: &str) -> Value {
        let mut pod = objects::pod("", "", self.gpus)["spec"].take();
        pod["containers"][0]["command"] = json!(["sleep", self.seconds.to_string()]);
        pod["nodeSelector"] = json!({MODEL: self.model});
        let annotations = json!({keys::USER: self.team.users[self.user], keys::SPEC: spec});
        json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": self.name, "namespace": self.team.name, "annotations": annotations},
            "spec": {"completionMode": "Indexed", "parallelism": self.pods, "completions": self.pods, "template": {"spec": pod}},
        })
    }

    async fn submit(&self, api: &Api, spec: &str, field: &str, value: &str) -> Result<()> {
        api.apply(&self.manifest(spec)).await?;
        let path =
            format!("/apis/muster.dev/v1alpha1/namespaces/{}/podgroups/job-{}", self.team.name, self.name);
        wait_for(&format!("Job {}", self.name), PATIENCE, async || {
            let status = api.get(&path).await?["status"].take();
            ensure!(status[field] == value, "its status is {status}");
            Ok(())
        })
        .await
    }
}

/// Returns when the gangs run, and the largest waits.
pub async fn fill(api: &Api) -> Result<()> {
    let [language, vision, speech] = &TEAMS;
    let in_one_rack = format!("{{topology: {{required: [{RACK}]}}}}");
    let gang =
        |team, user, name, pods, seconds| Job { team, user, name, pods, gpus: 8, model: H100, seconds };
    for (job, spec) in [
        (gang(language, 0, "mixture", 6, 7200), &*in_one_rack),
        (gang(vision, 1, "diffusion", 4, 5400), &in_one_rack),
        (gang(language, 1, "reward-model", 3, 4800), "{recovery: {spares: 1}}"),
        (Job { gpus: 4, ..gang(speech, 0, "conformer", 3, 3600) }, "{}"),
    ] {
        job.submit(api, spec, "phase", "Running").await?;
    }
    gang(language, 0, "llama", 6, 7200).submit(api, &in_one_rack, "reason", "InsufficientCapacity").await?;
    let mut sweep = Job { team: vision, user: 0, name: "sweep", pods: 40, gpus: 1, model: L4, seconds: 200 }
        .manifest("{}");
    (sweep["spec"]["completions"], sweep["metadata"]["annotations"][keys::GANG]) =
        (2000.into(), "false".into());
    api.apply(&sweep).await
}

/// Submits short jobs for ever, and deletes the oldest, so that the cluster neither empties nor grows.
pub async fn keep_busy(api: &Api) -> Result<()> {
    let job = |number: u32| {
        (
            &TEAMS[number as usize % 3],
            format!("{}-{number}", ["finetune", "evaluate", "distil"][number as usize / 3 % 3]),
        )
    };
    for number in 1.. {
        let ((team, name), gpus) = (job(number), 1 << (number % 3));
        let model = if number % 2 == 0 { H100 } else { L4 };
        // Whoever explores the cluster may have deleted a namespace or a job, which is no cause to stop.
        _ = api
            .apply(
                &Job { team, user: number as usize % 2, name: &name, pods: 1, gpus, model, seconds: 150 }
                    .manifest("{}"),
            )
            .await;
        if let Some((team, name)) = number.checked_sub(40).map(job) {
            let path = format!("/apis/batch/v1/namespaces/{}/jobs/{name}", team.name);
            _ = api.delete_with(&path, &json!({"propagationPolicy": "Background"})).await;
        }
        tokio::time::sleep(NEW_JOB_EVERY).await;
    }
    Ok(())
}
