//! Making gangs in the namespace `default`, and seeing what became of them.

use super::*;

pub const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";

/// The object with `patch` merged into it. Lists are replaced, except that a map patches a list's first item.
pub fn with(mut object: Value, patch: Value) -> Value {
    match (&mut object, patch) {
        (Value::Object(fields), Value::Object(patch)) => {
            for (key, value) in patch {
                let field = fields.entry(key).or_insert(Value::Null);
                *field = with(field.take(), value);
            }
        }
        (Value::Array(items), patch @ Value::Object(_)) => items[0] = with(items[0].take(), patch),
        (_, patch) => return patch,
    }
    object
}

/// A Job whose pods are in the group of the same name.
pub fn job(name: &str, parallelism: u32, completions: u32, gpus: u32) -> Value {
    let pod = pod(name, name, gpus);
    let template = json!({"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]});
    let ignore_disruptions =
        json!({"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]});
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"parallelism": parallelism, "completions": completions, "podFailurePolicy": ignore_disruptions, "template": template},
    })
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// The condition of this type, or null.
pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    status["conditions"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|it| it["type"] == kind)
        .unwrap_or(&Value::Null)
}

pub(super) fn contains(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => fields.iter().all(|(key, value)| contains(&actual[key], value)),
        _ => actual == expected,
    }
}

impl Cluster {
    /// A PodGroup, and bare pods named `name-0` and up.
    pub async fn gang(&self, name: &str, size: u32, gpus: u32) -> Result<()> {
        self.gang_with(name, json!({"minMember": size}), size, |pod| pod, gpus).await
    }

    pub async fn gang_in(&self, queue: &str, name: &str, size: u32, gpus: u32) -> Result<()> {
        self.gang_with(name, json!({"minMember": size, "queue": queue}), size, |pod| pod, gpus).await
    }

    /// With pods that have a controller, which spares them the dry run.
    pub async fn owned_gang(&self, name: &str, size: u32, gpus: u32) -> Result<()> {
        self.gang_with(name, json!({"minMember": size}), size, |pod| owned(pod, name, name), gpus).await
    }

    pub async fn gang_with(
        &self,
        name: &str,
        spec: Value,
        pods: u32,
        edit: impl Fn(Value) -> Value,
        gpus: u32,
    ) -> Result<()> {
        self.api.create(POD_GROUPS, &pod_group(name, spec)).await?;
        self.api.create_all(PODS, (0..pods).map(|n| edit(pod(&format!("{name}-{n}"), name, gpus)))).await
    }

    pub async fn members(&self, group: &str) -> Result<Vec<Value>> {
        self.api.list(&format!("{PODS}?labelSelector=muster.dev/pod-group%3D{group}")).await
    }

    /// The nodes of the members that are bound and have not ended, sorted.
    pub async fn nodes_of(&self, group: &str) -> Result<Vec<String>> {
        let mut members = self.members(group).await?;
        members.retain(|pod| matches!(pod["status"]["phase"].as_str(), Some("Pending" | "Running")));
        let mut nodes: Vec<_> =
            members.iter().filter_map(|pod| pod["spec"]["nodeName"].as_str().map(String::from)).collect();
        nodes.sort();
        Ok(nodes)
    }

    pub async fn bound(&self, group: &str, count: usize) -> Result<Vec<String>> {
        eventually(&format!("{count} pods of {group} to be bound"), async || {
            let nodes = self.nodes_of(group).await?;
            assert_same(nodes.len(), count).map(|()| nodes)
        })
        .await
    }

    pub async fn node_of_pod(&self, name: &str) -> Result<String> {
        eventually(&format!("pod {name} to be bound"), async || {
            let pod = self.api.get(&format!("{PODS}/{name}")).await?;
            pod["spec"]["nodeName"].as_str().map(String::from).with_context(|| pod["status"].to_string())
        })
        .await
    }

    /// Waits until the object's status has these fields, and returns all of it.
    pub async fn status_at(&self, path: &str, expected: Value) -> Result<Value> {
        eventually(&format!("{path} to show {expected}"), async || {
            let status = self.api.get(path).await?["status"].take();
            ensure!(contains(&status, &expected), "it shows {status}");
            Ok(status)
        })
        .await
    }

    pub async fn status(&self, group: &str, expected: Value) -> Result<Value> {
        self.status_at(&format!("{POD_GROUPS}/{group}"), expected).await
    }

    pub async fn queue_status(&self, queue: &str, expected: Value) -> Result<Value> {
        self.status_at(&format!("{QUEUES}/{queue}"), expected).await
    }

    /// Waits until the group shows the reason, checks that none of it is bound, and returns the message.
    pub async fn waits(&self, group: &str, reason: &str) -> Result<String> {
        let status = self.status(group, json!({"phase": "Pending", "reason": reason})).await?;
        let admitted = condition(&status, "Admitted");
        assert_eq!((&admitted["status"], &admitted["reason"]), (&json!("False"), &json!(reason)));
        assert_eq!(self.nodes_of(group).await?, [""; 0], "{group} is bound in part");
        Ok(admitted["message"].as_str().unwrap_or_default().into())
    }

    /// Waits until the pod shows the reason for not being scheduled, and returns the message.
    pub async fn pod_waits(&self, name: &str, reason: &str) -> Result<String> {
        self.pod_waits_in("default", name, reason).await
    }

    pub async fn pod_waits_in(&self, namespace: &str, name: &str, reason: &str) -> Result<String> {
        eventually(&format!("pod {name} to show {reason}"), async || {
            let pod = self.api.get(&format!("/api/v1/namespaces/{namespace}/pods/{name}")).await?;
            let shown = condition(&pod["status"], "PodScheduled");
            ensure!(shown["status"] == "False" && shown["reason"] == reason, "it shows {shown}");
            Ok(shown["message"].as_str().unwrap_or_default().into())
        })
        .await
    }

    /// Waits for an Event on the object, and returns its note.
    pub async fn event(&self, object: &str, reason: &str) -> Result<String> {
        self.event_saying(object, reason, "").await
    }

    /// For an object that gets several Events of one reason, as the job of lone pods does.
    pub async fn event_saying(&self, object: &str, reason: &str, words: &str) -> Result<String> {
        let path = format!("/api/v1/events?fieldSelector=involvedObject.name%3D{object},reason%3D{reason}");
        eventually(&format!("Event {reason} on {object}"), async || {
            let events = self.api.list(&path).await?;
            let notes = Vec::from_iter(events.iter().filter_map(|event| event["message"].as_str()));
            let note = notes.iter().find(|note| note.contains(words));
            note.map(|note| note.to_string()).with_context(|| format!("none of {notes:?} says {words:?}"))
        })
        .await
    }

    /// Waits until Muster has deleted the pod, and checks how.
    pub async fn evicted(&self, name: &str, reason: &str) -> Result<()> {
        let pod = eventually("the pod to be deleted", async || {
            let pod = self.api.get(&format!("{PODS}/{name}")).await?;
            ensure!(pod["metadata"]["deletionTimestamp"].is_string());
            Ok(pod)
        });
        let pod = pod.await?;
        assert_eq!(condition(&pod["status"], "DisruptionTarget")["reason"], reason);
        assert_eq!(
            pod["metadata"]["deletionGracePeriodSeconds"],
            pod["spec"]["terminationGracePeriodSeconds"]
        );
        self.event(name, reason).await.map(drop)
    }

    pub async fn set_phase(&self, pod: &str, phase: &str) -> Result<()> {
        muster_local::kubelets::set_phase(&self.api, &format!("{PODS}/{pod}"), json!({}), phase).await
    }

    /// Sets the phase of every bound member that has not ended.
    pub async fn set_phases(&self, group: &str, phase: &str) -> Result<()> {
        for pod in self.members(group).await? {
            if pod["spec"]["nodeName"].is_string()
                && matches!(pod["status"]["phase"].as_str(), Some("Pending" | "Running"))
            {
                self.set_phase(name_of(&pod), phase).await?;
            }
        }
        Ok(())
    }

    pub async fn finish(&self, group: &str) -> Result<()> {
        self.set_phases(group, "Succeeded").await
    }

    /// Removes the pod at once, as its kubelet would when it has stopped.
    pub async fn reap(&self, pod: &str) -> Result<()> {
        self.api.delete_with(&format!("{PODS}/{pod}"), &json!({"gracePeriodSeconds": 0})).await
    }

    pub async fn reap_all(&self, group: &str) -> Result<()> {
        let members = format!("{PODS}?labelSelector=muster.dev/pod-group%3D{group}");
        self.api.delete_with(&members, &json!({"gracePeriodSeconds": 0})).await
    }

    pub async fn gone(&self, path: &str) -> Result<()> {
        eventually(&format!("{path} to be gone"), async || {
            ensure!(self.api.get(path).await.is_err_and(|error| error.to_string().contains(": 404 ")));
            Ok(())
        })
        .await
    }
}
