use axum::http::Request;
use muster_local::Process;

use super::browser::{Browser, fetch};
use super::*;

const MARKUP: &str = "<img src=x onerror=alert(1)><script>document.title='taken'</script>";

async fn serve(cluster: &Cluster) -> Result<(Process, String)> {
    let mut command = muster_command(&["dashboard"]);
    let process = Process::spawn(
        command.env("KUBECONFIG", cluster.plane.kubeconfig()),
        &cluster.plane.file("dashboard.log"),
    )?;
    let address = async || {
        process
            .log()
            .split(' ')
            .find(|word| word.starts_with("http://"))
            .map(String::from)
            .with_context(|| process.log())
    };
    let url = eventually("the dashboard's address", address).await?;
    Ok((process, url))
}

/// Sixteen nodes, with room held for a late member and room reserved for a large gang.
async fn fill(cluster: &Cluster) -> Result<()> {
    cluster.api.create_all(NODES, (4..=16).map(|n| node(&format!("n{n}"), 8))).await?;
    let late = json!([{"name": "eval", "minMember": 1, "late": {"resources": {GPU: 4}}}]);
    cluster
        .gang_with("whisper", json!({"minMember": 4, "queue": "speech", "roles": late}), 3, |pod| pod, 8)
        .await?;
    cluster.bound("whisper", 3).await?;
    for (name, size, gpus) in
        [("bert", 4, 8), ("dlrm", 6, 2), ("clip", 2, 8), ("sweep", 5, 1), ("probe", 1, 3)]
    {
        cluster.gang(name, size, gpus).await?;
        cluster.bound(name, size as usize).await?;
    }
    cluster.gang("llama", 5, 8).await?;
    cluster.status("llama", json!({"reservation": {"resources": {GPU: "40"}}})).await.map(drop)
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn the_dashboard_shows_a_live_cluster_in_a_browser() -> Result<()> {
    let (cluster, muster) = busy_cluster().await?;
    fill(&cluster).await?;
    let ((_dashboard, url), browser) = (serve(&cluster).await?, Browser::start().await?);
    browser.open(&url).await?;
    browser
        .shows("#line", &["default/vit", "QuotaExceeded", "default/llama", "InsufficientCapacity"])
        .await?;
    browser.shows("#queues", &["└─ vision", "nvidia.com/gpu"]).await?;
    browser.open(&format!("{url}?paused")).await?;
    assert_eq!([browser.count(".map .node").await?, browser.count(".map .held").await?], [16, 1]);
    assert!(browser.count(".map .reserved").await?.as_u64() > Some(0));
    assert_eq!(
        browser.evaluate("performance.getEntriesByType('resource').map(it => it.name)").await?,
        json!([format!("{url}style.css")])
    );
    browser.photograph("dashboard").await?;

    browser.click(".map a[href='/groups/default/whisper'] rect").await?;
    browser.shows("#pods", &["whisper-0", "whisper-2"]).await?;
    browser.shows("#facts", &["speech", "28 nvidia.com/gpu"]).await?;
    browser.photograph("group").await?;

    browser.click("header a").await?;
    let annotations = json!({"metadata": {"annotations": {"muster.dev/min-member": MARKUP}}});
    cluster.api.create(PODS, &with(pod("sly-0", "sly", 1), annotations)).await?;
    browser.shows("#line", &["default/sly", MARKUP]).await?;
    eventually("a steady page", async || assert_same(browser.count("img, script").await?, 0)).await?;

    assert_eq!(fetch(Request::get(&url).header("host", "example.com").body(String::new())?).await?.0, 403);
    assert_eq!(fetch(Request::post(&url).body(String::new())?).await?.0, 405);
    let (status, page) =
        fetch(Request::get(format!("{url}groups/default/%3Cb%3E")).body(String::new())?).await?;
    assert_eq!((status, page.contains("default/&lt;b&gt;"), page.contains("<b>")), (404, true, false));

    drop(muster);
    shows_five_thousand_nodes(&cluster, &browser, &url).await
}

async fn shows_five_thousand_nodes(cluster: &Cluster, browser: &Browser, url: &str) -> Result<()> {
    browser.open("about:blank").await?;
    cluster.api.create_all(NODES, (17..=5000).map(|n| node(&format!("w{n:04}"), 8))).await?;
    let bound = |n: u32| {
        with(
            pod(&format!("p{n}"), &format!("g{}", n / 50), 8 - n / 50 % 3 * 2),
            json!({"spec": {"nodeName": format!("w{n:04}")}}),
        )
    };
    cluster.api.create_all(PODS, (17..1517).map(bound)).await?;
    eventually("every node and pod to be drawn", async || {
        browser.open(&format!("{url}?paused")).await?;
        assert_same(
            [browser.count(".map .node").await?, browser.count(".map a[href^='/groups/default/g']").await?],
            [5000, 1500],
        )
    })
    .await?;
    browser.photograph("large").await?;
    browser.click(".map a[href='/groups/default/g7'] rect").await?;
    browser.shows("#pods", &["p350", "w0399"]).await
}
