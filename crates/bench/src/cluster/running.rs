//! A scheduler while it runs, and what it uses.

use std::time::Duration;

use anyhow::{Result, ensure};
use muster_local::{Process, peak_memory, wait_for};
use rustix::process::Signal;

/// A scheduler that uses fewer CPU seconds than this in a second has nothing left to do.
const AT_REST: f64 = 0.03;

/// A scheduler's processes. The figures are their sums.
pub struct Running(pub Vec<Process>);

impl Running {
    pub fn check_alive(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(Process::check_alive)
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        self.0.iter().try_for_each(|process| process.signal(signal))
    }

    pub fn log(&self) -> String {
        self.0.iter().map(Process::log).collect()
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        self.0.iter().map(Process::cpu_seconds).sum()
    }

    /// After a pause, so that what a scheduler writes after its binds is counted too.
    pub async fn settled_cpu_seconds(&mut self) -> Result<f64> {
        tokio::time::sleep(Duration::from_secs(2)).await;
        self.check_alive()?;
        self.cpu_seconds()
    }

    pub fn peak_mib(&self) -> Result<f64> {
        Ok(self.0.iter().map(|it| peak_memory(it.id())).sum::<Result<u64>>()? as f64 / f64::from(1 << 20))
    }

    pub async fn logs(&self, words: &str) -> Result<()> {
        let has_logged = async || {
            ensure!(self.log().contains(words), "it has not logged that");
            Ok(())
        };
        wait_for(words, Duration::from_secs(900), has_logged).await
    }

    /// Waits until it has logged the words, and has then been idle for three seconds.
    pub async fn come_to_rest(&mut self, words: &str) -> Result<()> {
        self.logs(words).await?;
        let (mut idle, mut used) = (0, self.cpu_seconds()?);
        while idle < 3 {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.check_alive()?;
            let before = std::mem::replace(&mut used, self.cpu_seconds()?);
            idle = if used - before < AT_REST { idle + 1 } else { 0 };
        }
        Ok(())
    }
}
