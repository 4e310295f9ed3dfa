//! Seeing what becomes of pods that do not carry Muster's label, and of the PodGroup that is generated for them.

use super::*;

pub struct Generated<'a> {
    cluster: &'a Cluster,
    pub path: String,
}

impl Cluster {
    pub fn group(&self, name: &str) -> Generated<'_> {
        self.group_in("default", name)
    }

    pub fn group_in(&self, namespace: &str, name: &str) -> Generated<'_> {
        let path = format!("/apis/muster.dev/v1alpha1/namespaces/{namespace}/podgroups/{name}");
        Generated { cluster: self, path }
    }

    /// Waits until every pod is bound, and returns their nodes.
    pub async fn all_bound(&self, pods: &[Value]) -> Result<Vec<String>> {
        let mut nodes = Vec::new();
        for path in pods.iter().map(path_of) {
            let node = async || {
                let pod = self.api.get(&path).await?;
                pod["spec"]["nodeName"].as_str().map(String::from).with_context(|| pod["status"].to_string())
            };
            nodes.push(eventually(&format!("{path} to be bound"), node).await?);
        }
        Ok(nodes)
    }

    pub async fn none_bound(&self, pods: &[Value]) -> Result<()> {
        for path in pods.iter().map(path_of) {
            ensure!(self.api.get(&path).await?["spec"]["nodeName"].is_null(), "{path} is bound");
        }
        Ok(())
    }

    /// Creates the pods, and waits until they are bound.
    pub async fn place(&self, pods: &[Value]) -> Result<Vec<String>> {
        self.submit_in_order(pods).await?;
        self.all_bound(pods).await
    }

    /// Waits until each pod shows the reason and has an Event with the words, and checks that none is bound.
    pub async fn held_back(&self, pods: &[Value], reason: &str, words: &[&str]) -> Result<()> {
        for pod in pods {
            let name = name_of(pod);
            self.pod_waits_in(namespace_of(pod), name, reason).await?;
            let path = format!(
                "/api/v1/events?fieldSelector=involvedObject.name%3D{name},reason%3DFailedScheduling"
            );
            eventually(&format!("an Event on {name} with {words:?}"), async || {
                let events = self.api.list(&path).await?;
                let notes = Vec::from_iter(events.iter().filter_map(|event| event["message"].as_str()));
                ensure!(
                    notes.iter().any(|note| words.iter().all(|word| note.contains(word))),
                    "it has {notes:?}"
                );
                Ok(())
            })
            .await?;
        }
        self.none_bound(pods).await
    }

    pub async fn move_to(&self, phase: &str, pods: &[Value]) -> Result<()> {
        for pod in pods {
            muster_local::kubelets::set_phase(&self.api, &path_of(pod), json!({}), phase).await?;
        }
        Ok(())
    }

    pub async fn remove(&self, pods: &[Value]) -> Result<()> {
        for pod in pods {
            self.api.delete_with(&path_of(pod), &json!({"gracePeriodSeconds": 0})).await?;
        }
        Ok(())
    }
}

impl Generated<'_> {
    pub async fn shows(&self, status: Value) -> Result<()> {
        self.cluster.status_at(&self.path, status).await.map(drop)
    }

    async fn meets(&self, what: &str, check: impl Fn(&Value) -> Result<()>) -> Result<()> {
        eventually(&format!("{} to {what}", self.path), async || {
            let group = self.cluster.api.get(&self.path).await?;
            check(&group).with_context(|| format!("spec {}, status {}", group["spec"], group["status"]))
        })
        .await
    }

    pub async fn specifies(&self, fields: Value) -> Result<()> {
        self.meets(&format!("specify {fields}"), |group| assert_same(contains(&group["spec"], &fields), true))
            .await
    }

    pub async fn says(&self, words: &[&str]) -> Result<()> {
        self.meets(&format!("say {words:?}"), |group| {
            let message = group["status"]["message"].as_str().unwrap_or_default();
            assert_same(words.iter().all(|word| message.contains(word)), true)
        })
        .await
    }

    /// Waits for this minimum and these roles, in the order of their names, each as `2 worker` or `1 late launcher`.
    pub async fn needs(&self, min_member: u32, roles: &[&str]) -> Result<()> {
        self.meets("have its size", |group| {
            let mut given = group["spec"]["roles"].as_array().cloned().unwrap_or_default();
            given.sort_by_key(|role| role["name"].to_string());
            let describe = |role: &Value| {
                let late = if role["late"].is_null() { "" } else { "late " };
                format!("{} {late}{}", role["minMember"], role["name"].as_str().unwrap_or_default())
            };
            assert_same(&group["spec"]["minMember"], min_member)?;
            assert_same(Vec::from_iter(given.iter().map(describe)), roles)
        })
        .await
    }

    pub async fn is_owned_by(&self, owner: &Value) -> Result<()> {
        let reference = json!({
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": name_of(owner),
            "uid": owner["metadata"]["uid"],
        });
        self.meets("have its owner", |group| {
            assert_same(&group["metadata"]["ownerReferences"], &json!([reference]))
        })
        .await
    }

    /// Waits until the group has seen these pods and wants more, and checks that none is bound.
    pub async fn waits_with(&self, pods: &[Value]) -> Result<()> {
        self.shows(json!({"phase": "Pending", "reason": "WaitingForMembers", "waiting": pods.len()})).await?;
        self.cluster.none_bound(pods).await
    }

    /// Creates the pods in order. None may be bound until the last exists, and then all must be.
    pub async fn starts_whole(&self, pods: &[Value]) -> Result<()> {
        let (last, others) = pods.split_last().context("no pods")?;
        if !others.is_empty() {
            self.cluster.submit_in_order(others).await?;
            self.waits_with(others).await?;
        }
        self.cluster.submit(last).await?;
        self.cluster.all_bound(pods).await?;
        self.shows(json!({"phase": "Scheduled", "bound": pods.len()})).await
    }

    /// Waits until room on nodes is held for so many members of the role, and for nothing else.
    pub async fn holds(&self, role: &str, count: usize) -> Result<()> {
        self.meets(&format!("hold room for {count} of {role}"), |group| {
            let holds = group["status"]["holds"].as_array().context("it holds none")?;
            ensure!(holds.iter().all(|hold| hold["role"] == role && hold["node"].is_string()));
            assert_same(holds.iter().filter_map(|hold| hold["count"].as_u64()).sum::<u64>(), count as u64)
        })
        .await
    }

    /// Room must be held for the pods before they are created, and they must use it up.
    pub async fn takes_late(&self, role: &str, pods: &[Value]) -> Result<()> {
        self.holds(role, pods.len()).await?;
        self.cluster.place(pods).await?;
        self.shows(json!({"holds": null, "waiting": 0})).await
    }
}
