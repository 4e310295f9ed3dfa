use axum::http::Request;
use muster_local::Process;

use super::browser::{Browser, ENTER, NARROW, TAB, fetch};
use super::*;

const RACK: &str = "example.com/rack";
const LONG_NAME: &str = "gke-research-cluster-h100-pool-7f3a9c1d-x7q2";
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

/// Sixteen nodes in racks, with room held for a late member, room reserved for a large gang, and a cordoned node.
async fn fill(cluster: &Cluster) -> Result<()> {
    for n in 1..=16 {
        cluster
            .api
            .apply(&labelled(node(&format!("n{n}"), 8), json!({RACK: format!("r{}", (n + 3) / 4)})))
            .await?;
    }
    cluster.api.create(NODES, &with(node(LONG_NAME, 8), json!({"spec": {"unschedulable": true}}))).await?;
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
    cluster.status("llama", json!({"reservation": {"resources": {GPU: "40"}}})).await?;
    cluster.api.create(POD_GROUPS, &pod_group("podless", json!({"minMember": 2}))).await?;
    cluster.submit(&pod("orphan-0", "orphan", 1)).await?;
    cluster.submit(&pod("notebook", "", 8)).await.map(drop)
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn the_dashboard_shows_a_live_cluster_in_a_browser() -> Result<()> {
    let (mut cluster, mut muster) = busy_cluster().await?;
    fill(&cluster).await?;
    let ((dashboard, url), browser) = (serve(&cluster).await?, Browser::start().await?);
    the_overview_adds_up(&browser, &url).await?;
    every_page_says_its_part(&browser, &url).await?;
    a_refresh_keeps_focus_and_scroll_and_names_stay_text(&cluster, &browser, &url).await?;
    strangers_are_refused(&url).await?;

    muster.terminate().await?;
    cluster.gang("unseen", 1, 1).await?;
    browser.open(&format!("{url}jobs")).await?;
    browser.shows("main", &["No scheduler leads", "default/unseen"]).await?;
    cluster.plane.stop_api_server();
    browser.shows("#alarm", &["This page is out of date"]).await?;
    browser.look_at("stale").await?;
    drop(dashboard);
    eventually("a line on the cut connection", async || {
        assert_same(browser.count("#cut:not([hidden])").await?, 1)
    })
    .await
}

async fn the_overview_adds_up(browser: &Browser, url: &str) -> Result<()> {
    browser.open(url).await?;
    let line = [
        "default/vit",
        "QuotaExceeded",
        "default/llama",
        "default/podless",
        "default/orphan",
        "default/notebook",
    ];
    browser.shows("#line", &line).await?;
    browser.shows("#queues", &["└─ vision", "nvidia.com/gpu"]).await?;
    let texts =
        |selector: &str| format!("[...document.querySelectorAll({selector:?})].map(it => it.innerText)");
    let figures = browser.evaluate(&texts(".figures dd")).await?;
    assert_eq!(figures, json!(["136", "100", "4", "24", "0", "8", "0"]));
    assert_eq!(
        browser.evaluate(&texts(".domain:nth-child(3) .name")).await?,
        json!(["n9", "n10", "n11", "n12"])
    );
    browser.shows(".map", &["r4", LONG_NAME, "Cordoned"]).await?;
    let sources = browser.evaluate("performance.getEntriesByType('resource').map(it => it.name)").await?;
    assert!(sources.as_array().unwrap().iter().all(|it| it.as_str().unwrap().starts_with(url)), "{sources}");
    browser.shows("#as-of", &["as of 2", "UTC"]).await?;
    browser.look_at("cluster").await
}

async fn every_page_says_its_part(browser: &Browser, url: &str) -> Result<()> {
    for (name, path, words) in [
        ("jobs", "jobs?state=running&queue=lab", &["2 of 12", "default/whisper", "default/resnet"][..]),
        (
            "gang",
            "jobs/default/podgroup/llama",
            &["InsufficientCapacity", "default/bert has 32", "To start", "llama-4", "n16"],
        ),
        (
            "lone",
            "jobs/default/pod/notebook",
            &["BehindReservation", "default/llama has 24 nvidia.com/gpu reserved"],
        ),
        ("group", "groups/default/whisper", &["speech", "whisper-2", "Nodes that it uses"]),
        ("nodes", "nodes?state=unusable", &["1 of 17", LONG_NAME]),
        ("node", "nodes/n1", &["default/resnet", "example.com/rack=r1"]),
        ("queues", "queues", &["└─ vision"]),
        ("queue", "queues/vision", &["Use over time", "Hours of nvidia.com/gpu", "Users", "default/vit"]),
        ("search", "search?q=llama-3", &["default/llama"]),
        ("absent", "no/such/page", &["There is nothing at /no/such/page", "Back to the cluster"]),
    ] {
        browser.open(&format!("{url}{path}")).await?;
        browser.shows("main", words).await?;
        browser.look_at(name).await?;
    }
    Ok(())
}

async fn a_refresh_keeps_focus_and_scroll_and_names_stay_text(
    cluster: &Cluster,
    browser: &Browser,
    url: &str,
) -> Result<()> {
    browser.resize(NARROW / 2).await?;
    browser.open(&format!("{url}jobs")).await?;
    let state = "[document.activeElement.getAttribute('href'), scrollY, document.querySelector('.scroll').scrollLeft]";
    browser.evaluate("document.querySelector('a[href$=bert]').focus(), document.querySelector('.scroll').scrollLeft = 20, scrollTo(0, 150)").await?;
    let before = browser.evaluate(state).await?;
    assert_eq!(before, json!(["/jobs/default/podgroup/bert", 150, 20]));
    let sly = annotated(
        pod("sly-0", "sly", 1),
        json!({"muster.dev/min-member": MARKUP, "muster.dev/user": MARKUP}),
    );
    cluster.api.create(PODS, &sly).await?;
    browser.shows("#jobs", &["default/sly"]).await?;
    assert_eq!(browser.evaluate(state).await?, before);

    browser.resize(1300).await?;
    browser.press(&format!("/sly{ENTER}")).await?;
    browser.shows("#title", &["Search"]).await?;
    eventually("the keyboard to reach the job", async || {
        browser.press(TAB).await?;
        assert_same(
            browser.evaluate("document.activeElement.getAttribute('href')").await?,
            "/jobs/default/podgroup/sly",
        )
    })
    .await?;
    browser.press(ENTER).await?;
    browser.shows("#facts", &["InvalidSpec", MARKUP]).await?;
    assert_same(browser.count("main img, main script").await?, 0)
}

async fn strangers_are_refused(url: &str) -> Result<()> {
    assert_eq!(fetch(Request::get(url).header("host", "example.com").body(String::new())?).await?.0, 403);
    assert_eq!(fetch(Request::post(url).body(String::new())?).await?.0, 405);
    for path in ["groups/default/%3Cb%3E", "nodes/%3Cb%3E", "queues/%FF%3Cb%3E", "%3Cb%3E?page=-1&q=%FF"] {
        let (status, page) = fetch(Request::get(format!("{url}{path}")).body(String::new())?).await?;
        assert_eq!((status, page.contains("&lt;b&gt;"), page.contains("<b>")), (404, true, false), "{path}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn any_of_5000_nodes_and_2000_waiting_jobs_is_two_actions_away() -> Result<()> {
    let cluster = Cluster::with_nodes(&[]).await?;
    let name = |n: u32| format!("gke-research-cluster-h100-pool-{n}");
    let racked = |n| labelled(node(&name(n), 8), json!({RACK: format!("r{}", n / 18)}));
    cluster.api.create_all(NODES, (0..5000).map(racked)).await?;
    let bound = |n: u32| {
        with(
            pod(&format!("p{n}"), &format!("g{}", n / 50), 8 - n / 50 % 3 * 2),
            json!({"spec": {"nodeName": name(n * 3)}}),
        )
    };
    cluster.api.create_all(PODS, (0..1500).map(bound)).await?;
    cluster.api.create_all(PODS, (0..2000).map(|n| pod(&format!("wait-{n}"), "", 16))).await?;
    let ((_dashboard, url), browser) = (serve(&cluster).await?, Browser::start().await?);

    let (_, overview) = fetch(Request::get(&url).body(String::new())?).await?;
    assert!(overview.len() < 1_000_000, "the overview has {} bytes", overview.len());
    browser.open(&url).await?;
    browser.shows("main", &["40000", "2000 waiting"]).await?;
    let drawn =
        "[...document.querySelectorAll('.cells')].reduce((sum, it) => sum + Number(it.dataset.nodes), 0)";
    assert_eq!(browser.evaluate(drawn).await?, 5000);
    browser.look_at("large").await?;
    browser.click(".map a[href$='r277']").await?;
    browser.shows("main", &["14 of 5000", &name(4999)]).await?;
    // Each of these is also the beginning of many other names.
    for (wanted, list) in
        [("wait-1".to_owned(), "#jobs"), ("wait-1999".to_owned(), "#jobs"), (name(4), "#nodes")]
    {
        browser.open(&url).await?;
        browser.press(&format!("/{wanted}{ENTER}")).await?;
        browser.shows("#title", &["Search"]).await?;
        browser.click(&format!("{list} tbody a")).await?;
        eventually(&wanted, async || {
            let title = browser.evaluate("document.querySelector('h1').innerText").await?;
            assert_same(title.as_str().and_then(|it| it.rsplit('/').next()), Some(&*wanted))
        })
        .await?;
    }
    browser.open(&format!("{url}jobs?state=waiting")).await?;
    browser.click(".pages a:last-child").await?;
    browser.shows("#jobs", &["1901 to 2000 of 2000", "wait-1999"]).await?;
    browser.look_at("large-jobs").await
}
