//! Objects put straight into the test's own etcd, so that they keep their UIDs, times and status.

use k8s_openapi::ByteString;

use super::*;

impl Cluster {
    /// Stores the objects as they are, as a restored backup would, and waits until they are served.
    pub async fn restore(&self, objects: &[Value]) -> Result<()> {
        let url = format!("{}/v3/kv/put", self.etcd_url()?);
        for object in objects {
            // The API server reads JSON from etcd, even for the kinds that it writes as protobuf.
            let [key, value] = [key_of(object), object.to_string()].map(|text| ByteString(text.into_bytes()));
            let (url, body) = (url.clone(), json!({"key": key, "value": value}).to_string());
            let put = move || {
                let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
                agent.post(url).send(body).map(drop)
            };
            tokio::task::spawn_blocking(put).await??;
        }
        for object in objects {
            // Version 0 asks the API server's cache, which may lag behind etcd.
            let path = format!("{}?resourceVersion=0", path_of(object));
            eventually(&path, async || {
                assert_same(&self.api.get(&path).await?["metadata"]["uid"], &object["metadata"]["uid"])
            })
            .await?;
        }
        Ok(())
    }

    /// The control plane does not tell etcd's address, but etcd logs it.
    fn etcd_url(&self) -> Result<String> {
        let log = std::fs::read_to_string(self.plane.file("etcd.log"))?;
        // The first wording is that of etcd 3.4.
        let wordings = ["serving insecure client requests", "serving client traffic insecurely"];
        let mut lines = log.lines().filter(|line| wordings.iter().any(|words| line.contains(words)));
        let port = lines.find_map(|line| line.split_once("127.0.0.1:")?.1.split([',', '"']).next());
        Ok(format!("http://127.0.0.1:{}", port.context("etcd has not logged its address")?))
    }
}

fn key_of(object: &Value) -> String {
    let resource = match object["kind"].as_str().unwrap_or_default() {
        "Node" => "minions".into(),
        kind @ ("PodGroup" | "Queue") => format!("muster.dev/{}", plural(kind)),
        kind => plural(kind),
    };
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("/registry/{resource}/{namespace}/{}", name_of(object)),
        None => format!("/registry/{resource}/{}", name_of(object)),
    }
}
