//! The commands for people, and the chart's monitoring.

mod browser;
mod dashboard;
mod explain;
mod jobs;
mod listings;
mod monitoring;
mod near_misses;
mod nodes;
mod plan;
mod plan_additions;

use std::path::Path;

use crate::harness::*;

struct Answer {
    status: i32,
    text: String,
    errors: String,
}

async fn ask(kubeconfig: &Path, arguments: &[&str]) -> Result<Answer> {
    let mut command = muster_command(arguments);
    command.env("KUBECONFIG", kubeconfig);
    let output = output(command).await?;
    let (text, errors) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    Ok(Answer { status: output.status.code().context("it was killed")?, text, errors })
}

async fn says(kubeconfig: &Path, arguments: &[&str], words: &[&str]) -> Result<String> {
    eventually(&format!("{arguments:?} to say {words:?}"), async || {
        let Answer { text, errors, .. } = ask(kubeconfig, arguments).await?;
        let joined = Vec::from_iter(text.split_whitespace()).join(" ");
        ensure!(words.iter().all(|it| joined.contains(it)), "it says:\n{text}{errors}");
        Ok(joined)
    })
    .await
}

/// An Indexed Job whose containers give only limits.
fn indexed(name: &str, size: u32, gpus: u32, queue: &str) -> Value {
    let spec = json!({"completionMode": "Indexed", "parallelism": size, "completions": size, "template": {"spec": pod("", "", gpus)["spec"]}});
    with(object("batch/v1", "Job", name, spec), json!({"metadata": {"labels": {"muster.dev/queue": queue}}}))
}

fn annotated(object: Value, annotations: Value) -> Value {
    with(object, json!({"metadata": {"annotations": annotations}}))
}

fn labelled(object: Value, labels: Value) -> Value {
    with(object, json!({"metadata": {"labels": labels}}))
}

impl Answer {
    /// It has ended with this status, and has printed these words.
    #[track_caller]
    fn is(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, status, "{}{}", self.text, self.errors);
        assert_mentions(&self.text, words);
    }

    fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.text).with_context(|| format!("{}{}", self.text, self.errors))
    }

    /// It has failed with one line, which has these words.
    #[track_caller]
    fn complains(&self, words: &[&str]) {
        assert_eq!((self.status, self.errors.lines().count(), &*self.text), (1, 1, ""), "{}", self.errors);
        assert_mentions(&self.errors, words);
    }
}

impl Cluster {
    async fn ask(&self, arguments: &[&str]) -> Result<Answer> {
        ask(&self.plane.kubeconfig(), arguments).await
    }

    /// Waits until the command prints all these words, and returns its text with single spaces between the words.
    async fn says(&self, arguments: &[&str], words: &[&str]) -> Result<String> {
        says(&self.plane.kubeconfig(), arguments, words).await
    }

    async fn plan_as(&self, kubeconfig: &Path, text: &str, flags: &[&str]) -> Result<Answer> {
        let file = self.plane.file(&format!("job-{}.yaml", fastrand::u64(..)));
        std::fs::write(&file, text)?;
        ask(kubeconfig, &[&["plan", "-f", file.to_str().unwrap()], flags].concat()).await
    }

    async fn plan(&self, objects: &[&Value], flags: &[&str]) -> Result<Answer> {
        self.plan_as(
            &self.plane.kubeconfig(),
            &String::from_iter(objects.iter().map(|it| format!("---\n{it}\n"))),
            flags,
        )
        .await
    }

    /// The kubeconfig of an account that has only these verbs on these resources, in the namespace or else everywhere.
    async fn account_with(
        &self,
        name: &str,
        namespace: Option<&str>,
        verbs: &[&str],
        resources: &[&str],
    ) -> Result<std::path::PathBuf> {
        let (rbac, metadata) =
            ("rbac.authorization.k8s.io/v1", json!({"name": name, "namespace": namespace}));
        let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
        let rules = json!([{"apiGroups": ["*"], "verbs": verbs, "resources": resources}]);
        let subjects = json!([{"kind": "ServiceAccount", "name": name, "namespace": "default"}]);
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name});
        for object in [
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}),
            json!({"apiVersion": rbac, "kind": kind, "metadata": metadata, "rules": rules}),
            json!({"apiVersion": rbac, "kind": format!("{kind}Binding"), "metadata": metadata, "roleRef": role, "subjects": subjects}),
        ] {
            self.api.apply(&object).await?;
        }
        self.kubeconfig_for("default", name).await
    }
}

/// On three nodes of 8 GPUs: `vision` borrows, a group waits for its quota, and one waits for the nodes.
async fn busy_cluster() -> Result<(Cluster, Muster)> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    let queues = [
        queue("lab", json!({"quota": {GPU: 64}})),
        queue("vision", json!({"parent": "lab", "quota": {GPU: 12}, "guaranteed": {GPU: 4}})),
        queue("speech", json!({"parent": "lab", "quota": {GPU: 32}})),
    ];
    cluster.api.create_all(QUEUES, queues).await?;
    cluster.gang_in("vision", "resnet", 2, 4).await?;
    cluster.bound("resnet", 2).await?;
    cluster.gang_in("vision", "vit", 3, 2).await?;
    cluster.waits("vit", "QuotaExceeded").await?;
    Ok((cluster, muster))
}

#[tokio::test]
async fn a_waiting_job_is_explained_to_whoever_may_read_it() -> Result<()> {
    let (cluster, _muster) = busy_cluster().await?;
    listings::queues_are_a_tree_with_bars(&cluster).await?;
    listings::groups_have_kubectls_habits(&cluster).await?;
    listings::a_watch_prints_each_change(&cluster).await?;
    listings::failures_get_one_line(&cluster).await?;
    explain::a_job_is_diagnosed_and_the_advice_starts_it(&cluster).await?;
    explain::a_tenant_learns_nothing_of_other_namespaces(&cluster).await?;
    assert_mentions(cluster.ask(&["explain", "vit"]).await?.text, &["give the PodGroup spec.queue: default"]);
    explain::a_gang_too_large_is_told_what_fits(&cluster).await?;
    explain::a_misspelt_scheduler_is_named(&cluster).await?;
    explain::claimed_devices_are_part_of_the_need(&cluster).await
}

#[tokio::test]
async fn plan_predicts_what_then_happens() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    plan::every_example_kind_is_planned(&cluster).await?;
    plan::followers_find_their_planned_leaders(&cluster).await?;
    let _kubelets = cluster.start_controllers().await?;
    plan::a_start_with_only_limits(&cluster).await?;
    plan::a_wait_for_a_default_request(&cluster).await?;
    plan::a_preemption(&cluster).await?;
    plan::bad_input_and_missing_rights(&cluster).await
}
