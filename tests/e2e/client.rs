//! Muster as a client: of a busy server, over a dead connection, and with credentials that expire.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use muster_local::Settings;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

use crate::harness::*;

const POD_WATCH: &str = "/api/v1/pods?watch";

#[tokio::test]
async fn lists_and_watches_wait_as_long_as_the_server_asks() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let (proxy, times) = (Proxy::start(&cluster).await?, Arc::new(Mutex::new([Vec::new(), Vec::new()])));
    let seen = times.clone();
    proxy.set(move |_, path| {
        let Some(kind) = ["/api/v1/pods?limit", POD_WATCH].iter().position(|it| path.starts_with(it)) else {
            return Fault::None;
        };
        let times = &mut seen.lock().unwrap()[kind];
        times.push(Instant::now());
        if times.len() <= 2 { Fault::Reject(429) } else { Fault::None }
    });
    let _muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?.ready().await?;
    eventually("the third watch", async || assert_same(times.lock().unwrap()[1].len().min(3), 3)).await?;
    for pair in times.lock().unwrap().iter().flat_map(|times| times[..3].windows(2)) {
        assert!(pair[1] - pair[0] >= Duration::from_secs(1), "the proxy asked for a second");
    }
    Ok(())
}

#[tokio::test]
async fn watches_are_short_and_out_of_step_and_a_dead_one_is_replaced() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let (proxy, watches) = (Proxy::start(&cluster).await?, Arc::new(Mutex::new(Vec::<String>::new())));
    let seen = watches.clone();
    proxy.set(move |_, path| {
        let mut seen = seen.lock().unwrap();
        let is_first = path.starts_with(POD_WATCH) && !seen.iter().any(|it| it.starts_with(POD_WATCH));
        seen.extend(path.contains("?watch").then(|| path.to_owned()));
        if is_first { Fault::Silence } else { Fault::None }
    });
    let _muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?.ready().await?;
    cluster.gang("a", 2, 1).await?;
    cluster.bound("a", 2).await?;

    let watches = watches.lock().unwrap();
    let of_core =
        watches.iter().filter(|path| path.starts_with("/api/v1/") || path.contains("storage.k8s.io"));
    let seconds = of_core.map(|path| path.split(['=', '&']).skip_while(|it| *it != "timeoutSeconds").nth(1));
    let seconds = BTreeSet::from_iter(seconds.map(|it| it.unwrap().parse::<u32>().unwrap()));
    assert!(seconds.len() > 1 && seconds.last() <= Some(&20), "{seconds:?}");
    Ok(())
}

#[tokio::test]
async fn a_certificate_from_an_exec_plugin_is_renewed() -> Result<()> {
    let (folder, key) = (tempfile::tempdir()?, KeyPair::generate()?);
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    std::fs::write(folder.path().join("ca"), authority.self_signed(&key)?.pem())?;
    let (issuer, credential) = (Issuer::new(authority, key), folder.path().join("credential"));
    let issue = |end: SystemTime| {
        let (key, mut params) = (KeyPair::generate()?, CertificateParams::default());
        params.distinguished_name.push(DnType::CommonName, format!("system:serviceaccount:{HOME}:muster"));
        params.not_after = end.into();
        let status = json!({
            "clientCertificateData": params.signed_by(&key, &issuer)?.pem(),
            "clientKeyData": key.serialize_pem(),
            "expirationTimestamp": jiff::Timestamp::try_from(end)?.to_string(),
        });
        let object = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
        std::fs::write(credential.with_extension("new"), object.to_string())?;
        Ok::<_, anyhow::Error>(std::fs::rename(credential.with_extension("new"), &credential)?)
    };

    let flag = format!("--client-ca-file={}/ca", folder.path().display());
    let cluster = Cluster::bare(Settings { api_server_flags: vec![flag], ..Settings::default() }).await?;
    cluster.install(&[]).await?;
    cluster.api.create(NODES, &node("n1", 8)).await?;
    let kubeconfig = cluster.kubeconfig_for(HOME, "muster").await?;
    let mut config: Value = serde_json::from_slice(&std::fs::read(&kubeconfig)?)?;
    config["users"][0]["user"] = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "cat",
        "args": [credential],
        "interactiveMode": "Never",
    }});
    std::fs::write(&kubeconfig, config.to_string())?;

    let end = SystemTime::now() + Duration::from_secs(20);
    issue(end)?;
    let muster = cluster.spawn_muster(&kubeconfig, &[]).await?;
    muster.logs("starting").await?;
    issue(end + Duration::from_secs(3600))?;
    eventually("the first certificate to expire", async || assert_same(SystemTime::now() > end, true))
        .await?;
    cluster.gang("a", 2, 1).await?;
    cluster.bound("a", 2).await.map(drop)
}

#[tokio::test]
async fn reads_name_muster_as_their_agent() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[]).await?;
    let entries = cluster.audit_entries()?;
    let lists = entries.iter().filter(|entry| entry["verb"] == "list");
    let agents = BTreeSet::from_iter(lists.map(|entry| entry["userAgent"].as_str()));
    assert_eq!(agents, [Some(concat!("muster/", env!("CARGO_PKG_VERSION")))].into());
    Ok(())
}
