//! A plain client for a local control plane.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, TryStreamExt};
use http::{Method, Request, header};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::{Value, json};

use crate::wait_for;

/// Untyped access to one cluster, by path. It reads only the kubeconfig that it is given.
#[derive(Clone)]
pub struct Api {
    pub client: Client,
}

impl Api {
    pub async fn new(kubeconfig: &Path) -> Result<Self> {
        let config =
            Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &KubeConfigOptions::default())
                .await?;
        Ok(Self { client: Client::try_from(config)? })
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        self.send(Method::GET, path, "application/json", None).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.text(path).await?)?)
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(path).await?["items"].take())?)
    }

    pub async fn create(&self, path: &str, object: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.send(Method::POST, path, "application/json", Some(object)).await?)?)
    }

    /// Creates the objects in any order, several at a time.
    pub async fn create_all(&self, path: &str, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        let create =
            async |object| self.send(Method::POST, path, "application/json", Some(&object)).await.map(drop);
        futures::stream::iter(objects).map(create).buffer_unordered(32).try_collect().await
    }

    /// A JSON merge patch.
    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Value> {
        Ok(serde_json::from_str(
            &self.send(Method::PATCH, path, "application/merge-patch+json", Some(patch)).await?,
        )?)
    }

    /// A strategic merge patch, which merges a pod's conditions by type.
    pub async fn patch_strategic(&self, path: &str, patch: &Value) -> Result<()> {
        self.send(Method::PATCH, path, "application/strategic-merge-patch+json", Some(patch)).await.map(drop)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.delete_with(path, &json!({"propagationPolicy": "Background"})).await
    }

    pub async fn delete_with(&self, path: &str, options: &Value) -> Result<()> {
        self.send(Method::DELETE, path, "application/json", Some(options)).await.map(drop)
    }

    /// Applies each document of a YAML file. Objects that name no namespace go to `default`.
    pub async fn apply_yaml(&self, yaml: &str) -> Result<()> {
        for object in serde_saphyr::from_multiple::<Value>(yaml)? {
            self.apply(&object).await?;
        }
        Ok(())
    }

    pub async fn apply(&self, object: &Value) -> Result<()> {
        let text = |pointer| {
            object
                .pointer(pointer)
                .and_then(Value::as_str)
                .with_context(|| format!("no {pointer} in {object}"))
        };
        let (version, kind) = (text("/apiVersion")?, text("/kind")?);
        let base = if version == "v1" { "/api/v1".into() } else { format!("/apis/{version}") };
        let resource =
            wait_for(&format!("the API server to serve {kind}"), Duration::from_secs(30), async || {
                let served: Vec<Value> = serde_json::from_value(self.get(&base).await?["resources"].take())?;
                served.into_iter().find(|resource| resource["kind"] == kind).context("it is not listed")
            })
            .await?;
        let scope = match resource["namespaced"] == true {
            true => format!("/namespaces/{}", text("/metadata/namespace").unwrap_or("default")),
            false => String::new(),
        };
        let (plural, name) = (resource["name"].as_str().unwrap_or_default(), text("/metadata/name")?);
        let path = format!("{base}{scope}/{plural}/{name}?fieldManager=muster-local&force=true");
        self.send(Method::PATCH, &path, "application/apply-patch+yaml", Some(object)).await.map(drop)
    }

    /// Installs Muster's CRDs, and waits until they are served.
    pub async fn install_crds(&self) -> Result<()> {
        for crd in muster_api::crds() {
            self.apply(&json!(crd)).await?;
        }
        self.wait_for_crds().await
    }

    pub async fn wait_for_crds(&self) -> Result<()> {
        wait_for("Muster's CRDs", Duration::from_secs(60), async || {
            let served = self.text("/apis/muster.dev/v1alpha1").await?;
            for plural in ["podgroups", "queues", "bookings"] {
                anyhow::ensure!(served.contains(plural), "{plural} is not listed");
                self.get(&format!("/apis/muster.dev/v1alpha1/{plural}")).await?;
            }
            Ok(())
        })
        .await
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<String> {
        let request = Request::builder().method(&method).uri(path).header(header::CONTENT_TYPE, content_type);
        let request = request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default())?;
        self.client.request_text(request).await.map_err(|error| match error {
            kube::Error::Api(status) => anyhow!("{method} {path}: {} {}", status.code, status.message),
            error => anyhow!("{method} {path}: {error}"),
        })
    }
}
