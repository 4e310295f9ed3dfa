//! Headless Chromium, driven through WebDriver.

use std::process::Command;

use muster_local::{Process, free_port};

use crate::harness::*;

pub const NARROW: u32 = 390;
const WIDE: u32 = 1300;
/// WebDriver's codes for these keys.
pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";

/// The status and body of a request on loopback.
pub async fn fetch(request: axum::http::Request<String>) -> Result<(u16, String)> {
    let send = move || {
        let mut response = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent()
            .run(request)?;
        Ok((response.status().as_u16(), response.body_mut().with_config().limit(u64::MAX).read_to_string()?))
    };
    tokio::task::spawn_blocking(send).await?
}

pub struct Browser {
    session: String,
    _driver: Process,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub async fn start() -> Result<Self> {
        let (port, profile) = (free_port()?, tempfile::tempdir()?);
        let mut command = Command::new("chromedriver");
        let driver = Process::spawn(command.arg(format!("--port={port}")), &profile.path().join("log"));
        let driver = driver.context("install Chromium and chromedriver")?;
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            // It then ends with its driver, however the test does.
            "--remote-debugging-pipe",
            "--window-size=1300,1000",
        ];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let data = format!("--user-data-dir={}", profile.path().join("data").display());
        let arguments = [flags, vec![&data]].concat();
        let wishes = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": arguments}}}});
        let mut browser =
            Self { session: format!("http://127.0.0.1:{port}/session"), _driver: driver, _profile: profile };
        let session = eventually("Chromium", async || browser.post("", wishes.clone()).await).await?;
        browser.session += &format!("/{}", session["sessionId"].as_str().context("no session")?);
        Ok(browser)
    }

    async fn send(&self, method: &str, path: &str, body: String) -> Result<Value> {
        let (status, text) = fetch(
            axum::http::Request::builder()
                .method(method)
                .uri(format!("{}{path}", self.session))
                .body(body)?,
        )
        .await?;
        ensure!(status == 200, "{text}");
        Ok(serde_json::from_str::<Value>(&text)?["value"].take())
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send("POST", path, body.to_string()).await
    }

    pub async fn open(&self, url: &str) -> Result<()> {
        self.post("/url", json!({"url": url})).await.map(drop)
    }

    /// The driver may run a script where the page may not.
    pub async fn evaluate(&self, expression: &str) -> Result<Value> {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    pub async fn count(&self, selector: &str) -> Result<Value> {
        self.evaluate(&format!("document.querySelectorAll({selector:?}).length")).await
    }

    /// Waits, with no reload but the page's own.
    pub async fn shows(&self, selector: &str, words: &[&str]) -> Result<()> {
        eventually(&format!("{selector} to show {words:?}"), async || {
            let text = self.evaluate(&format!("document.querySelector({selector:?}).innerText")).await?;
            ensure!(
                words.iter().all(|word| text.as_str().is_some_and(|text| text.contains(word))),
                "it shows {text}"
            );
            Ok(())
        })
        .await
    }

    /// It tries again if the page has just refreshed itself.
    pub async fn click(&self, selector: &str) -> Result<()> {
        eventually(selector, async || {
            let found = self.post("/element", json!({"using": "css selector", "value": selector})).await?;
            let id = found.as_object().and_then(|it| it.values().next()?.as_str()).context("no element")?;
            self.post(&format!("/element/{id}/click"), json!({})).await.map(drop)
        })
        .await
    }

    /// Types into whatever has the focus.
    pub async fn press(&self, keys: &str) -> Result<()> {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Value::from_iter(strokes)});
        self.post("/actions", json!({"actions": [keyboard]})).await.map(drop)
    }

    async fn command(&self, name: &str, parameters: Value) -> Result<Value> {
        self.post("/goog/cdp/execute", json!({"cmd": name, "params": parameters})).await
    }

    pub async fn resize(&self, width: u32) -> Result<()> {
        let metrics = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.command("Emulation.setDeviceMetricsOverride", metrics).await.map(drop)
    }

    /// Checks that the page fits a phone and a desktop. Pictures of it go into the folder that `MUSTER_SCREENSHOTS` names, if any.
    pub async fn look_at(&self, name: &str) -> Result<()> {
        for width in [NARROW, WIDE] {
            self.resize(width).await?;
            let size = self
                .evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
                .await?;
            ensure!(
                size[0].as_u64() <= Some(width.into()),
                "{name} is {} px wide in a window of {width}",
                size[0]
            );
            let Some(folder) = std::env::var_os("MUSTER_SCREENSHOTS") else { continue };
            for scheme in ["dark", "light"] {
                let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
                self.command("Emulation.setEmulatedMedia", features).await?;
                let clip = json!({"x": 0, "y": 0, "width": width, "height": size[1].as_u64().unwrap_or(0).min(1800), "scale": 1});
                let mut shot = self
                    .command("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true}))
                    .await?;
                let image: k8s_openapi::ByteString = serde_json::from_value(shot["data"].take())?;
                std::fs::write(
                    std::path::Path::new(&folder).join(format!("{name}-{width}-{scheme}.png")),
                    image.0,
                )?;
            }
        }
        Ok(())
    }
}
