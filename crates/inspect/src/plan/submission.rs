//! Turns manifests into the facts that the engine would get, were they applied.

use anyhow::{Context, Result, bail};
use muster_engine::{Fact, GroupId, Objects, Uid};
use muster_translate::{Kind, Translator, uid_text, wire, workloads};
use serde::Deserialize;
use serde_json::{Value, json};

use super::additions::{self, Remarks};
use super::manifests::Manifest;
use super::pods::{self, Batch};
use super::train_job;
use crate::reader::{check_name, path_of};
use crate::{Reader, Scope};

const MUSTER: &str = "muster.dev/v1alpha1";
const TRAINER: &str = "trainer.kubeflow.org/v1alpha1";
const DEVICES: &str = "resource.k8s.io/v1";
const NO_RIGHT: &str = "cannot create resource";
const PASSED_OVER: &str = "is of no kind that Muster knows, and was passed over";

/// The facts are left in the translator's effects.
pub struct Submission<'a> {
    pub reader: &'a Reader,
    pub translator: &'a mut Translator,
    pub scheduler_names: &'a [String],
    /// Those that exist.
    pub objects: &'a Objects,
    pub manifests: &'a [Manifest],
    pub groups: Vec<GroupId>,
    pub remarks: Remarks,
}

impl Submission<'_> {
    /// Pods come last, whatever the order of the files, as controllers take a moment to make them.
    pub async fn add_all(&mut self) -> Result<()> {
        let mut batches = Vec::new();
        for manifest in self.manifests {
            let made = self.add(manifest).await.with_context(|| manifest.title())?;
            batches.extend(made.into_iter().map(|batch| (manifest, batch)));
        }
        let is_ours = |batch: &Batch| {
            batch.pod["spec"]["schedulerName"]
                .as_str()
                .is_some_and(|name| self.scheduler_names.iter().any(|it| it == name))
        };
        let any_names_muster = batches.iter().any(|(_, batch)| is_ours(batch));
        for (manifest, batch) in batches {
            self.add_pods(batch).await.with_context(|| manifest.title())?;
        }
        if self.groups.is_empty() && !any_names_muster {
            let passed_over = self.remarks.notes.iter().filter(|note| note.ends_with(PASSED_OVER));
            let passed_over: String = passed_over.flat_map(|note| ["; ", note]).collect();
            bail!(
                "there is no pod to plan: no template has schedulerName: {}{passed_over}",
                self.scheduler_names.join(" or ")
            );
        }
        Ok(())
    }

    async fn add(&mut self, manifest: &Manifest) -> Result<Vec<Batch>> {
        let here = Scope::Namespace(manifest.text("/metadata/namespace"));
        match (manifest.text("/apiVersion"), manifest.text("/kind")) {
            ("v1", "Pod") => {
                return Ok(vec![Batch { pod: manifest.object.clone(), patch: Value::Null, indexes: 0..1 }]);
            }
            ("v1", "Namespace") => {
                self.add_plain::<wire::Namespace>(&manifest.object, Scope::Cluster).await?
            }
            ("v1", "PersistentVolumeClaim") => self.add_plain::<wire::Claim>(&manifest.object, here).await?,
            ("scheduling.k8s.io/v1", "PriorityClass") => {
                self.add_plain::<wire::PriorityClass>(&manifest.object, Scope::Cluster).await?
            }
            (DEVICES, "ResourceClaim") => {
                self.add_plain::<wire::ResourceClaim>(&manifest.object, here).await?
            }
            (DEVICES, "ResourceClaimTemplate") => {
                self.add_plain::<wire::ResourceClaimTemplate>(&manifest.object, here).await?
            }
            (DEVICES, "DeviceClass") => {
                self.add_plain::<wire::DeviceClass>(&manifest.object, Scope::Cluster).await?
            }
            (MUSTER, "PodGroup") => self.add_plain::<wire::PodGroup>(&manifest.object, here).await?,
            (MUSTER, "Queue") => self.add_plain::<wire::Queue>(&manifest.object, Scope::Cluster).await?,
            ("batch/v1", "CronJob") => return self.add_foreign(&pods::job_of_cron_job(manifest)).await,
            ("ray.io/v1", "RayService") => {
                return self.add_foreign(&pods::cluster_of_ray_service(manifest)).await;
            }
            (TRAINER, "TrainJob") => {
                let runtime = self.runtime_of(manifest).await?;
                return self.add_foreign(&train_job::job_set(manifest, &runtime)?).await;
            }
            _ => return self.add_foreign(manifest).await,
        }
        Ok(Vec::new())
    }

    /// A claim that exists already stays as it is. For other kinds the file's word counts, as it would once applied.
    async fn add_plain<K: Kind>(&mut self, object: &Value, scope: Scope<'_>) -> Result<()> {
        let stored = self.with_defaults(&path_of::<K>(scope), object).await?;
        if stored.is_some() || !K::PLURAL.ends_with("claims") {
            self.emit::<K>(stored.unwrap_or_else(|| with_uid(object.clone())))?;
        }
        Ok(())
    }

    async fn add_foreign(&mut self, manifest: &Manifest) -> Result<Vec<Batch>> {
        let catalog = self.translator.catalog();
        let mut kinds = catalog.kinds().iter().enumerate();
        let Some((index, kind)) = kinds.find(|(_, it)| manifest.is(&it.api_version, &it.kind)) else {
            // A ConfigMap or a Service needs no word, but a mistyped PodGroup or job does.
            let is_ours =
                manifest.text("/apiVersion").starts_with("muster.dev/") && !manifest.is(MUSTER, "Booking");
            if is_ours || manifest.object.to_string().contains("\"containers\":") {
                self.remarks.notes.insert(format!("{} {PASSED_OVER}", manifest.title()));
            }
            return Ok(Vec::new());
        };
        let namespace = if kind.is_namespaced() { manifest.text("/metadata/namespace") } else { "" };
        let mut object = manifest.object.clone();
        object["metadata"]["namespace"] = namespace.into();
        let mut object = match (self.with_defaults(&kind.path(namespace), &object).await?, kind.workload()) {
            (Some(stored), _) => stored,
            (None, Some(_)) => bail!("it exists already; see muster explain, or give it another name"),
            (None, None) => with_uid(object),
        };
        additions::apply(&mut object, self.objects, self.scheduler_names, &mut self.remarks);
        let foreign = wire::Foreign::deserialize(&object)?;
        self.translator.put_foreign(index, (&foreign.metadata).into(), Some(&foreign));
        kind.workload().map_or(Ok(Vec::new()), |kind| pods::of_job(kind, &object))
    }

    async fn add_pods(&mut self, Batch { pod, patch, indexes }: Batch) -> Result<()> {
        let namespace = pod["metadata"]["namespace"].as_str().unwrap_or_default().to_owned();
        let (name, is_bare) = (
            pod["metadata"]["name"].as_str().unwrap_or_default().to_owned(),
            pod["metadata"]["ownerReferences"].is_null(),
        );
        let stored = self.with_defaults(&path_of::<wire::Pod>(Scope::Namespace(&namespace)), &pod).await?;
        let mut pod = match stored {
            None if is_bare => bail!("it exists already; see muster explain, or give it another name"),
            stored => stored.unwrap_or(pod),
        };
        additions::merge(&mut pod, &patch);
        // It is a no-op after a dry run.
        workloads::request_limits(&mut pod["spec"]);
        pod["metadata"]["creationTimestamp"] = json!(jiff::Timestamp::now());
        for index in indexes {
            let mut pod = with_uid(pod.clone());
            pod["metadata"]["name"] = if is_bare { name.clone() } else { format!("{name}-{index}") }.into();
            self.add_claims(&mut pod, &namespace).await?;
            if let Fact::Pod(_, Some(pod)) = self.emit::<wire::Pod>(pod)? {
                let group = pod.group().filter(|_| pod.template.other_scheduler.is_none());
                self.groups.extend(group.filter(|group| self.groups.last() != Some(group)));
            }
        }
        Ok(())
    }

    /// Those that Kubernetes would make from the pod's templates.
    async fn add_claims(&mut self, pod: &mut Value, namespace: &str) -> Result<()> {
        let owners = pods::owned_by(pod);
        let prefix = pod["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let claim = |api_version: &str, kind: &str, part: &Value, spec: &Value| {
            let metadata = json!({"name": format!("{prefix}-{}", part["name"].as_str().unwrap_or_default()), "namespace": namespace, "ownerReferences": owners});
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
        };
        for volume in
            pod["spec"]["volumes"].as_array().into_iter().flatten().filter(|it| it["ephemeral"].is_object())
        {
            let claim = claim(
                "v1",
                "PersistentVolumeClaim",
                volume,
                &volume["ephemeral"]["volumeClaimTemplate"]["spec"],
            );
            self.add_plain::<wire::Claim>(&claim, Scope::Namespace(namespace)).await?;
        }
        let mut statuses = Vec::new();
        for entry in pod["spec"]["resourceClaims"].as_array().into_iter().flatten() {
            let Some(name) = entry["resourceClaimTemplateName"].as_str() else { continue };
            let template = self.find(DEVICES, "ResourceClaimTemplate", Some(namespace), name).await?;
            let claim = with_uid(claim(DEVICES, "ResourceClaim", entry, &template["spec"]["spec"]));
            statuses.push(json!({"name": entry["name"], "resourceClaimName": claim["metadata"]["name"]}));
            self.emit::<wire::ResourceClaim>(claim)?;
        }
        pod["status"] = json!({"resourceClaimStatuses": statuses});
        Ok(())
    }

    async fn runtime_of(&self, job: &Manifest) -> Result<Value> {
        let name = job.text("/spec/runtimeRef/name");
        match job.text("/spec/runtimeRef/kind") {
            "TrainingRuntime" => {
                self.find(TRAINER, "TrainingRuntime", Some(job.text("/metadata/namespace")), name).await
            }
            _ => self.find(TRAINER, "ClusterTrainingRuntime", None, name).await,
        }
    }

    /// In the files, else in the cluster.
    async fn find(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Value> {
        let is_it = |it: &&Manifest| {
            it.is(api_version, kind)
                && it.text("/metadata/name") == name
                && namespace.is_none_or(|own| it.text("/metadata/namespace") == own)
        };
        if let Some(manifest) = self.manifests.iter().find(is_it) {
            return Ok(manifest.object.clone());
        }
        check_name(kind, name)?;
        let scope = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        let path = format!("/apis/{api_version}{scope}/{}s/{name}", kind.to_lowercase());
        self.reader.get(&path).await.with_context(|| format!("cannot read {kind} {name}"))
    }

    /// `None` if an object of that name exists. Where no dry run can be had, the object is taken as it is written.
    async fn with_defaults(&mut self, path: &str, object: &Value) -> Result<Option<Value>> {
        match self.reader.dry_run(path, object).await {
            Ok(stored) => Ok(Some(stored)),
            Err(error) if error.code() == Some(409) => Ok(None),
            Err(error) if self.is_no_verdict(error.code(), &error.to_string()) => {
                let (kind, verdict) = (
                    object["kind"].as_str().unwrap_or_default(),
                    if error.code() == Some(403) { "was forbidden" } else { "failed" },
                );
                if kind == "Pod" && error.to_string().contains(NO_RIGHT) {
                    self.remarks
                        .unchecked
                        .insert("what the server adds to pods, such as default requests, or refuses".into());
                }
                self.remarks.notes.insert(format!(
                    "a dry run of a {kind} {verdict}, so the server's defaults are missing: {error}"
                ));
                Ok(Some(with_uid(object.clone())))
            }
            Err(error) => bail!("{error}"),
        }
    }

    /// Admission answers 403 too, and a missing namespace 404. Those are refusals, unless the files add what is missing.
    fn is_no_verdict(&self, code: Option<u16>, words: &str) -> bool {
        let is_supplied = self.manifests.iter().any(|it| {
            let (kind, name) = (it.text("/kind").to_lowercase(), it.text("/metadata/name"));
            ["namespace", "priorityclass", "runtimeclass", "serviceaccount"].contains(&&*kind)
                && words.to_lowercase().replace(' ', "").contains(&kind)
                && words.contains(name)
        });
        match code {
            Some(403) => is_supplied || words.contains(NO_RIGHT),
            Some(404) => is_supplied || !words.contains("namespaces \""),
            _ => false,
        }
    }

    fn emit<K: Kind>(&mut self, object: Value) -> Result<Fact> {
        let fact = K::deserialize(object)?.translate(self.translator);
        self.translator.emit(fact.clone());
        Ok(fact)
    }
}

fn with_uid(mut object: Value) -> Value {
    object["metadata"]["uid"] = uid_text(Uid(fastrand::u128(..))).into();
    object
}
