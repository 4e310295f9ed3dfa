//! Time limits, and the limits of what Muster reads.

use muster_api::Quantity;

use crate::harness::*;

#[tokio::test]
async fn max_wait_says_so_or_fails_or_relaxes() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    for choice in ["Wait", "Fail", "Relax"] {
        let name = choice.to_lowercase();
        let spec = json!({"minMember": 2, "maxWaitSeconds": 1, "onMaxWait": choice});
        cluster.gang_with(&name, spec, 2, |pod| owned(pod, &name, &name), 8).await?;
    }
    assert_mentions(cluster.event("wait", "TimedOut").await?, &["past maxWaitSeconds: needs 2 pods"]);
    cluster.waits("wait", "InsufficientCapacity").await?;
    cluster.status("relax", json!({"phase": "Scheduled", "bound": 1, "waiting": 1})).await?;

    let status = cluster.status("fail", json!({"phase": "Failed", "waiting": 0})).await?;
    assert_eq!(condition(&status, "Admitted")["reason"], "TimedOut");
    cluster.gone(&format!("{PODS}/fail-0")).await?;
    cluster.event("fail", "MaxWaitExceeded").await.map(drop)
}

#[tokio::test]
async fn max_runtime_ends_a_run_for_good_until_its_spec_changes() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster
        .gang_with("a", json!({"minMember": 2, "maxRuntimeSeconds": 2}), 2, |pod| owned(pod, "a", "a"), 1)
        .await?;
    cluster.evicted("a-0", "MaxRuntimeExceeded").await?;
    cluster.evicted("a-1", "MaxRuntimeExceeded").await?;
    cluster.reap_all("a").await?;
    cluster.status("a", json!({"phase": "Failed", "reason": "TimedOut", "charged": null})).await?;

    let _muster = cluster.restart(muster).await?;
    cluster.api.create_all(PODS, ["a-2", "a-3"].map(|name| owned(pod(name, "a", 1), "a", "a"))).await?;
    assert_mentions(cluster.pod_waits("a-2", "TimedOut").await?, &["maxRuntimeSeconds"]);
    cluster.api.patch(&format!("{POD_GROUPS}/a"), &json!({"spec": {"maxRuntimeSeconds": 9999}})).await?;
    cluster.bound("a", 2).await.map(drop)
}

/// The API server's canonical form: a number with no more than nine decimals, and a suffix.
fn canonical_nanos(text: &str) -> i128 {
    let (digits, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let place = |all: &str| all.split(' ').position(|known| known == suffix).map(|place| place as u32);
    let scale = match (place("n u m  k M G T P E"), place("- Ki Mi Gi Ti Pi Ei")) {
        (Some(thousands), _) => 1000_i128.pow(thousands),
        (_, Some(kibis)) => 1024_i128.pow(kibis) * 1_000_000_000,
        _ => 10_i128.pow((suffix[1..].parse::<i32>().unwrap() + 9) as u32),
    };
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len() as u32);
    digits.replace('.', "").parse::<i128>().unwrap() * scale / 10_i128.pow(decimals)
}

#[tokio::test]
async fn random_quantities_read_as_the_api_server_reads_them() -> Result<()> {
    let cluster = Cluster::bare(muster_local::Settings::default()).await?;
    // Unlike a resource list, this field is stored without rounding.
    let server_reads = async |text: &str| {
        let volumes = json!([{"name": "v", "emptyDir": {"sizeLimit": text}}]);
        let stored = cluster
            .api
            .create(
                &format!("{PODS}?dryRun=All"),
                &with(pod("p", "", 0), json!({"spec": {"volumes": volumes}})),
            )
            .await;
        Some(
            stored.ok()?["spec"]["volumes"][0]["emptyDir"]["sizeLimit"]
                .as_str()?
                .trim_start_matches('+')
                .to_owned(),
        )
    };
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut same, mut refused) = (0, 0);
    for _ in 0..1500 {
        let digits = |rng: &mut fastrand::Rng, count: std::ops::Range<usize>| {
            (0..rng.usize(count)).map(|_| rng.digit(10)).collect::<String>()
        };
        let (whole, fraction) = (digits(&mut rng, 1..12), digits(&mut rng, 0..14));
        let number = [
            whole.clone(),
            format!("{whole}.{fraction}"),
            format!(".{whole}"),
            format!("{whole}..{fraction}"),
        ];
        let suffixes = [
            "", "", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e3", "E-4", "e+2", "e-12",
            "K", "ki", "Mb", "e", "e1.5",
        ];
        let text = format!(
            "{}{}{}",
            ["", "", "", "+", "-"][rng.usize(..5)],
            number[rng.usize(..7) / 2],
            rng.choice(suffixes).unwrap()
        );
        match (Quantity::new(&text).nanos(), server_reads(&text).await) {
            (Err(_), None) => refused += 1,
            // The server has no one form for what is beyond 2^63.
            (Ok(Quantity::MAX_NANOS), Some(_)) => {}
            (Ok(ours), Some(theirs)) => {
                assert_eq!(ours, canonical_nanos(&theirs), "{text} is {theirs} to the server");
                same += 1;
            }
            (ours, theirs) => panic!("{text} is {ours:?} to Muster and {theirs:?} to the server"),
        }
    }
    assert!(same > 500 && refused > 200, "{same} read the same and {refused} were refused");
    Ok(())
}
